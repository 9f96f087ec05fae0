//! The names that are built from a target's words.

use indexmap::IndexMap;

use super::words::Concept;
use super::{definitions, distinct, files_spelling, is_special, ties};
use crate::db::Db;
use crate::family::{Defined, Finder, Named, Problem};
use crate::names::{Former, Names};
use crate::report::{Proposal, SymbolKind};
use crate::request::{Change, ChangeKind, check_name};
use crate::scan::normalize;

/// The renames that follow from `changes`, by path and position. Those with no tie only share words.
pub(crate) fn related(db: &dyn Db, changes: &[Change]) -> Result<Vec<Proposal>, Problem> {
    let names = Names::new(db, Former::NONE);
    let finder = Finder::new(&names);
    let target = |change: &Change| {
        let target =
            finder.find_target(finder.expand(&change.from)?.as_ref().unwrap_or(&change.from))?;
        Ok((Concept::new(&target.spelled, &normalize(&change.to)), target))
    };
    let renames = changes.iter().filter(|it| it.kind == ChangeKind::Rename);
    let targets = renames.map(target).collect::<Result<Vec<_>, _>>()?;
    let is_asked_for = |it: &Named| {
        targets
            .iter()
            .any(|(_, target)| target.name == it.name && target.family(db).has(&it.symbol))
    };
    // A name can be built from several targets.
    let mut all: IndexMap<_, (Defined, Option<String>, Concept)> = IndexMap::new();
    for (concept, target) in &targets {
        for (it, tie) in
            built_from(&finder, target, concept).into_iter().filter(|it| !is_asked_for(&it.0.named))
        {
            let key = (it.named.name.clone(), it.named.symbol.clone());
            let (_, known, joined) = all.entry(key).or_insert((it, None, Concept::default()));
            if known.is_none() {
                (*known, *joined) = (tie, Concept::default());
            } else if tie.is_none() {
                continue;
            }
            joined.add(concept);
        }
    }
    let propose = |(it, tie, concept): (Defined, _, Concept)| {
        Some(Proposal {
            new: concept.respell(&it.named.spelled)?,
            definition: finder.describe(&it),
            tie,
        })
    };
    let mut proposals: Vec<_> = all.into_values().filter_map(propose).collect();
    proposals.sort_by_cached_key(Proposal::place);
    Ok(proposals)
}

/// The other names that have the words of `target`, each with what ties it to that.
fn built_from(
    finder: &Finder,
    target: &Named,
    concept: &Concept,
) -> Vec<(Defined, Option<String>)> {
    let (names, db) = (finder.names(), finder.names().db);
    let (family, kind) = (target.family(db), finder.kind_of(target));
    // The name of a migration's or a script's file need not be an identifier.
    let is_built = |name: &str| {
        !is_special(name) && concept.respell(name).is_some() && check_name(name).is_ok()
    };
    let files = files_spelling(db, |_| true, is_built);
    let mut found = definitions(finder, &files, is_built);
    found.retain(|it| it.named.name != target.name || !family.has(&it.named.symbol));

    // The user chose the target over its namesakes, and so over all that they hold.
    let is_rival = |it: &Defined| {
        (&it.named.spelled, it.kind) == (&target.spelled, kind)
            && !matches!(kind, SymbolKind::Variable | SymbolKind::Parameter)
    };
    let rivals = found.iter().filter(|it| is_rival(it));
    let bodies: Vec<_> = rivals
        .flat_map(|it| it.scope().map(|owner| names.defined_in(owner, &it.named.name)))
        .flatten()
        .collect();
    let is_in_rival = |it: &Defined| {
        let around =
            it.scope().into_iter().flat_map(|own| names.index(it.file).enclosing(own.scope));
        around.map(|scope| it.file.scope(scope)).any(|scope| bodies.contains(&scope))
    };
    let (apart, found): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|it| is_rival(it) || is_in_rival(it));

    let found = distinct(db, found);
    let ties = ties::trace(finder, target, &found, &files);
    found.into_iter().zip(ties).chain(apart.into_iter().map(|it| (it, None))).collect()
}
