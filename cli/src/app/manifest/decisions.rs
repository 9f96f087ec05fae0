//! Turning decisions about positions into ones that survive edits.

use std::collections::{BTreeSet, HashMap, HashSet};

use renym_engine::{Answer, Change, Decision, Location, Plan, Residue, Site};

use crate::app::paths::last_name;

/// The decisions that `--save` records.
pub(crate) struct Anchored {
    /// One list for each change.
    pub by_change: Vec<Vec<Decision>>,
    /// Decided sites that no anchor tells from a site with another answer.
    pub unsaved: Vec<Location>,
}

/// Reads the answers off the difference between the plan without decisions and the plan with them.
pub(crate) fn anchored(changes: &[Change], undecided: &Plan, decided: &Plan) -> Anchored {
    let open: BTreeSet<&Location> = decided.blocking().map(|item| &item.at).collect();
    let rejected = decided.residue.iter().filter(|item| item.reason.is_waived());
    let rejected: BTreeSet<&Location> = rejected.map(|item| &item.at).collect();
    let answer = |item: &Residue| match (open.contains(&item.at), rejected.contains(&item.at)) {
        (true, _) => None,
        (false, true) => Some(Answer::Reject),
        (false, false) => Some(Answer::Accept),
    };
    let mut answers: HashMap<Site, HashSet<Option<Answer>>> = HashMap::new();
    for item in undecided.blocking() {
        answers.entry(site(item)).or_default().insert(answer(item));
    }

    let mut result = Anchored { by_change: vec![Vec::new(); changes.len()], unsaved: Vec::new() };
    for item in undecided.blocking() {
        let Some(answer) = answer(item) else { continue };
        let site = site(item);
        if answers.get(&site).is_some_and(|answers| answers.len() > 1) {
            result.unsaved.push(item.at.clone());
            continue;
        }
        let text = item.remedy.as_ref().map_or(&item.text, |remedy| &remedy.anchor.expression);
        let owner =
            (0..changes.len()).rev().max_by_key(|&it| text.rfind(last_name(&changes[it].from)));
        if let Some(owner) = owner {
            result.by_change[owner].push(Decision::new(answer, site));
        }
    }
    result
}

/// A site with no expression, such as a file that does not parse, goes by its file.
fn site(item: &Residue) -> Site {
    match item.remedy.as_ref().filter(|remedy| !remedy.anchor.expression.is_empty()) {
        Some(remedy) => Site::Anchored(item.at.path.to_string(), remedy.anchor.clone()),
        None => Site::Glob(globset::escape(&item.at.path)),
    }
}
