//! Changes that have already been made.

use std::sync::Arc;

use super::{Purpose, plan};
use crate::db::Db;
use crate::request::{Change, ChangeKind, Request};
use crate::resolve::{Former, FormerModule, FormerName, Resolver, Subject, Symbol, family};
use crate::scan::normalize;

/// The last name of a dotted target, and what stands before it, with its separator.
fn split(target: &str) -> (&str, &str) {
    target.rfind(['.', ':']).map_or(("", target), |at| target.split_at(at + 1))
}

/// The target that `change` leads to.
fn destination(change: &Change) -> String {
    if change.kind == ChangeKind::Move {
        change.to.clone()
    } else {
        format!("{}{}", split(&change.from).0, change.to)
    }
}

fn is_symbolic(change: &Change) -> bool {
    matches!(change.kind, ChangeKind::Rename | ChangeKind::Move)
}

/// The old names of `changes`, each with what has its new name today.
pub(super) fn former<'a>(db: &dyn Db, changes: impl Iterator<Item = &'a Change>) -> Former {
    let mut changes: Vec<_> = changes.filter(|change| is_symbolic(change)).collect();
    // A method is spelled with the old name of its class, so the class must be known first.
    changes.sort_by_key(|change| change.from.matches(['.', ':']).count());
    changes.dedup();
    let mut former = Former::default();
    for &change in &changes {
        let resolver = Resolver::new(db, &former);
        // The new name may have been renamed again since.
        let same = |a: &str, b: &str| a.replace(':', ".") == b.replace(':', ".");
        let steps = std::iter::successors(Some(change), |last| {
            changes.iter().copied().find(|next| same(&next.from, &destination(last)))
        })
        .take(changes.len());
        let Some(named) =
            steps.into_iter().find_map(|step| resolver.find_target(&destination(step)).ok())
        else {
            continue;
        };
        match named.symbol {
            Symbol::Module(module) => {
                former.modules.push(FormerModule { old: change.from.clone(), module })
            }
            symbol => {
                let symbols = family(
                    db,
                    Subject::new(db, named.name.clone(), vec![symbol], Arc::default(), false),
                )
                .symbols
                .clone();
                let old = named
                    .name
                    .strip_suffix(named.spelled.as_str())
                    .filter(|_| split(&change.from).1.starts_with("__"))
                    .unwrap_or_default()
                    .to_owned()
                    + split(&change.from).1;
                former.names.push(FormerName { old: normalize(&old), new: named.name, symbols });
            }
        }
    }
    former
}

/// Whether the old name of `change` resolves through `former` alone.
pub(super) fn is_gone(db: &dyn Db, change: &Change, former: &Former) -> bool {
    let mut without = former.clone();
    without.modules.retain(|module| module.old != change.from);
    without.names.retain(|name| !name.old.ends_with(split(&change.from).1));
    Resolver::new(db, &without).find_target(&change.from).is_err()
        && Resolver::new(db, former).find_target(&change.from).is_ok()
}

pub(crate) fn has_landed(db: &dyn Db, change: &Change, others: &[Change]) -> bool {
    if is_symbolic(change) {
        return is_gone(db, change, &former(db, std::iter::once(change).chain(others)));
    }
    let matches = |from: &str, to: &str| {
        !plan(db, Arc::new(Request::new([Change::new(change.kind, from, to)])), Purpose::Rename)
            .edits
            .is_empty()
    };
    !matches(&change.from, &change.to) && matches(&change.to, &change.from)
}
