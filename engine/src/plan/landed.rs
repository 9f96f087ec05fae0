//! Changes that have already been made.

use std::cell::LazyCell;
use std::sync::Arc;

use super::{Purpose, plan};
use crate::db::{Db, catch_panic};
use crate::family::{Finder, Subject, family};
use crate::names::{Former, FormerModule, FormerName, Names, Symbol};
use crate::request::{Change, ChangeKind, Request};
use crate::scan::{Among, normalize, prefetch};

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
pub(super) fn former<'a>(db: &dyn Db, changes: impl Iterator<Item = &'a Change>) -> Arc<Former> {
    let mut changes: Vec<_> = changes.filter(|change| is_symbolic(change)).cloned().collect();
    // A method is spelled with the old name of its class, so the class must be known first.
    changes.sort_by_cached_key(|change| {
        (change.from.matches(['.', ':']).count(), change.from.clone(), change.to.clone())
    });
    changes.dedup();
    Arc::clone(former_in_order(db, Landed::new(db, changes)))
}

#[salsa::interned]
struct Landed<'db> {
    changes: Vec<Change>,
}

/// One memo serves every entry of a manifest.
#[salsa::tracked]
fn former_in_order<'db>(db: &'db dyn Db, landed: Landed<'db>) -> Arc<Former> {
    let changes = landed.changes(db);
    let mut former = Former::default();
    let new_names: Vec<_> =
        changes.iter().map(|change| (split(&change.to).1, Among::Code)).collect();
    let mut has_searched = false;
    for change in changes {
        let names = Names::new(db, &former);
        // The new name may have been renamed again since.
        let same = |a: &str, b: &str| a.replace(':', ".") == b.replace(':', ".");
        let steps = std::iter::successors(Some(change), |last| {
            changes.iter().find(|next| same(&next.from, &destination(last)))
        })
        .take(changes.len());
        let Some(named) = steps
            .into_iter()
            .find_map(|step| Finder::new(&names).find_target(&destination(step)).ok())
        else {
            continue;
        };
        match named.symbol {
            Symbol::Module(module) => {
                former.modules.push(FormerModule { old: change.from.clone(), module })
            }
            symbol => {
                if !std::mem::replace(&mut has_searched, true) {
                    prefetch(db, &new_names);
                }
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
    Arc::new(former)
}

/// Whether the old name of `change` resolves through `former` alone.
pub(super) fn is_gone(db: &dyn Db, change: &Change, former: &Former) -> bool {
    let mut without = former.clone();
    without.modules.retain(|module| module.old != change.from);
    without.names.retain(|name| !name.old.ends_with(split(&change.from).1));
    Finder::new(&Names::new(db, &without)).find_target(&change.from).is_err()
        && Finder::new(&Names::new(db, former)).find_target(&change.from).is_ok()
}

/// For each of `changes`, whether it has landed. The rest of them, and `others`, may have too.
pub(crate) fn have_landed(db: &dyn Db, changes: &[Change], others: &[Change]) -> Vec<bool> {
    let former = LazyCell::new(|| former(db, changes.iter().chain(others)));
    let has_landed = |change: &Change| {
        if is_symbolic(change) {
            // An old name that still resolves settles it, without a look at the other entries.
            return Finder::new(&Names::new(db, Former::NONE)).find_target(&change.from).is_err()
                && is_gone(db, change, &former);
        }
        let matches = |from: &str, to: &str| {
            let request = Request::new([Change::new(change.kind, from, to)]);
            !plan(db, Arc::new(request), Purpose::Rename).edits.is_empty()
        };
        !matches(&change.from, &change.to) && matches(&change.to, &change.from)
    };
    changes.iter().map(|change| catch_panic(db, || has_landed(change)).unwrap_or(false)).collect()
}
