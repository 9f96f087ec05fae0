//! `--format brief`: JSON whose size does not grow with the plan.
//!
//! Every count is whole. Each list holds its first items, as many as there is room for.

use std::collections::BTreeMap;

use renym_engine::{Residue, Site};
use serde::Serialize;
use serde_json::{Value, json};

use super::json::{Revision, document};
use super::{selection, sites};
use crate::app::report::{Report, State};
use crate::text;

const MAX_BYTES: usize = 4000;

/// The length of a list, of a group's examples and of a text, from the most generous down. The last
/// leaves only counts and words of fixed size.
const CUTS: [Cut; 7] = [
    Cut { items: 20, examples: 3, characters: 1500 },
    Cut { items: 10, examples: 2, characters: 600 },
    Cut { items: 6, examples: 1, characters: 240 },
    Cut { items: 4, examples: 1, characters: 160 },
    Cut { items: 2, examples: 1, characters: 120 },
    Cut { items: 1, examples: 1, characters: 60 },
    Cut { items: 0, examples: 0, characters: 40 },
];

#[derive(Clone, Copy)]
struct Cut {
    items: usize,
    examples: usize,
    characters: usize,
}

impl Cut {
    fn text(self, whole: &str) -> String {
        let head = text::head(whole, self.characters);
        if head.len() < whole.len() { format!("{head}…") } else { head.to_owned() }
    }

    /// The length of `all`, and its first items.
    fn list<T>(self, all: &[T], item: impl Fn(&T) -> Value) -> Value {
        let first: Vec<_> = all.iter().take(self.items).map(item).collect();
        if all.is_empty() { Value::Null } else { json!({ "count": all.len(), "first": first }) }
    }
}

pub(crate) fn render(report: &Report, revision: Option<Revision>) -> Vec<u8> {
    let mut body = of(report);
    if let Some(revision) = revision {
        body["revision"] = revision.revision.into();
    }
    document(body)
}

/// The fields of the report, with room left for a few short ones.
pub(crate) fn of(report: &Report) -> Value {
    let fits = |body: &Value| body.to_string().len() + 100 <= MAX_BYTES;
    let [generous @ .., least] = CUTS;
    let found = generous.into_iter().map(|cut| body(report, cut)).find(fits);
    found.unwrap_or_else(|| body(report, least))
}

fn body(report: &Report, cut: Cut) -> Value {
    let Report { plan, outcome, status, .. } = report;
    let mut files: Vec<_> = plan.edits.chunk_by(|a, b| a.at.path == b.at.path).collect();
    files.sort_by_key(|edits| std::cmp::Reverse(edits.len()));
    let mut groups = sites::groups(plan);
    groups.sort_by_key(|(_, sites)| std::cmp::Reverse(sites.len()));
    let is_failing = |state| !matches!(state, State::Ready | State::Done);
    let entries = report.entries().unwrap_or_default();
    let failing: Vec<_> = entries.iter().filter(|it| is_failing(it.state)).collect();
    let selection = outcome.selection.as_ref();
    let mut body = json!({
        "status": status,
        "summary": plan.summary,
        "refusal": plan.refusal.as_ref().map(|it| json!({ "code": it.code, "message": cut.text(&it.message) })),
        "refusals": cut.list(&plan.refusals, |it| {
            json!({ "target": it.target, "code": it.refusal.code, "message": cut.text(&it.refusal.message) })
        }),
        "targets": cut.list(&plan.targets, |it| json!({ "name": it.name, "new": it.new, "kind": it.kind })),
        "files": cut.list(&files, |edits| json!({ "path": edits[0].at.path, "edits": edits.len() })),
        "moves": cut.list(&plan.moves, |it| json!({ "from": it.from, "to": it.to })),
        "creates": cut.list(&plan.creates, |it| json!(it.path)),
        "deletes": cut.list(&plan.deletes, |it| json!(it)),
        "groups": cut.list(&groups, |(heading, sites)| group(report, heading, sites, cut)),
        "withheld": cut.list(&plan.withheld, |it| json!(it.path)),
        "unchanged": tally(plan.residue.iter().filter(|it| !it.blocking).map(|it| it.reason)),
        "warnings": tally(plan.warnings.iter().map(|it| it.code)),
        "notes": cut.list(&plan.notes, |it| json!(cut.text(it))),
        "entries": tally(entries.iter().map(|it| it.state.as_str())),
        "failing": cut.list(&failing, |it| {
            let stale = it.stale_uses.iter().take(cut.examples).map(|it| it.at.to_string());
            json!({
                "from": it.change.from,
                "state": it.state,
                "refusal": it.refusal.as_ref().map(|it| cut.text(&it.message)),
                "stale_uses": stale.collect::<Vec<_>>(),
            })
        }),
        "chosen": selection.map(|it| it.chosen.len()),
        "skipped": selection.map(selection::skipped_by_reason),
        "run": outcome.run,
        "commit": outcome.branch.as_ref().map(|it| &it.commit),
        "verified": outcome.verify.as_ref().map(|it| it.passed),
        "observed": outcome.observe.as_ref().map(|it| it.failure.is_none()),
        "trial": outcome.upgrade.as_ref().and_then(|it| Some(it.trial.as_ref()?.passed)),
        "fixed": outcome.fixed,
    });
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|name, it| !it.is_null() || name == "refusal");
    }
    body
}

fn tally<T: Ord + Serialize>(words: impl Iterator<Item = T>) -> Option<BTreeMap<T, usize>> {
    let mut counts = BTreeMap::new();
    words.for_each(|it| *counts.entry(it).or_default() += 1);
    (!counts.is_empty()).then_some(counts)
}

fn group(report: &Report, heading: &str, sites: &[&Residue], cut: Cut) -> Value {
    let example = |it: &&Residue| json!({ "site": it.at.to_string(), "text": cut.text(&it.text) });
    let mut answers = Vec::new();
    answers.extend(sites.iter().any(|it| sites::replacement(it).is_some()).then_some("accept"));
    let can_leave = |it: &&Residue| it.remedy.is_some() && sites::can_leave(&report.plan, it);
    answers.extend(sites.iter().all(can_leave).then_some("reject"));
    answers.extend(sites[0].remedy.iter().flat_map(|it| &it.flags).map(String::as_str));
    json!({
        "id": Site::group(heading),
        "reason": sites[0].reason,
        "heading": cut.text(heading),
        "sites": sites.len(),
        "answers": answers,
        "examples": sites.iter().take(cut.examples).map(example).collect::<Vec<_>>(),
    })
}
