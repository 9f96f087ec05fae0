//! Changes that have already been made.

use std::cell::LazyCell;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Purpose, plan};
use crate::db::{Db, catch_panic};
use crate::family::{Finder, Subject, family};
use crate::names::{Former, FormerModule, FormerName, Names, Renamed, Symbol};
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

fn depth(change: &Change) -> usize {
    change.from.matches(['.', ':']).count()
}

/// Changes that have all been made. It is in the key of the plan for each, so it is cheap to hash.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Landed {
    digest: u64,
    changes: Vec<Change>,
}

impl Landed {
    pub(crate) fn new<'a>(changes: impl Iterator<Item = &'a Change>) -> Arc<Self> {
        let mut changes: Vec<_> = changes.filter(|change| is_symbolic(change)).cloned().collect();
        changes
            .sort_by_cached_key(|change| (depth(change), change.from.clone(), change.to.clone()));
        changes.dedup();
        Arc::new(Self { digest: FxBuildHasher.hash_one(&changes), changes })
    }

    /// Searches for all the old names in one pass, where a plan for each would make one each.
    pub(crate) fn search_ahead(&self, db: &dyn Db) {
        prefetch(
            db,
            &self.changes.iter().map(|it| (split(&it.from).1, Among::All)).collect::<Vec<_>>(),
        );
    }
}

impl Hash for Landed {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

#[salsa::interned]
struct Key<'db> {
    landed: Arc<Landed>,
}

/// The old names, each with what has its new name today.
pub(super) fn former(db: &dyn Db, landed: Arc<Landed>) -> Former {
    former_in_order(db, Key::new(db, landed)).clone()
}

/// One memo serves every entry of a manifest.
#[salsa::tracked]
fn former_in_order<'db>(db: &'db dyn Db, key: Key<'db>) -> Former {
    let changes = &key.landed(db).changes;
    let dotted = |target: &str| target.replace(':', ".");
    let by_old_name: FxHashMap<_, _> =
        changes.iter().rev().map(|it| (dotted(&it.from), it)).collect();
    let new_names: Vec<_> =
        changes.iter().map(|change| (split(&change.to).1, Among::Code)).collect();
    let search = LazyCell::new(|| prefetch(db, &new_names));
    let mut renamed = Renamed::default();
    // A method is spelled with the old name of its class, so the class must be known first.
    for level in changes.chunk_by(|a, b| depth(a) == depth(b)) {
        let outer = Former::from(renamed.clone());
        let names = Names::new(db, &outer);
        for change in level {
            // The new name may have been renamed again since.
            let steps = std::iter::successors(Some(change), |last| {
                by_old_name.get(&dotted(&destination(last))).copied()
            });
            let found = steps
                .take(changes.len())
                .find_map(|step| Finder::new(&names).find_target(&destination(step)).ok());
            let Some(named) = found else { continue };
            if let Symbol::Module(module) = named.symbol {
                renamed.modules.push(FormerModule { old: change.from.clone(), module });
                continue;
            }
            LazyCell::force(&search);
            let subject =
                Subject::new(db, named.name.clone(), vec![named.symbol], Former::default(), false);
            let old = named
                .name
                .strip_suffix(named.spelled.as_str())
                .filter(|_| split(&change.from).1.starts_with("__"))
                .unwrap_or_default()
                .to_owned()
                + split(&change.from).1;
            let symbols = family(db, subject).symbols.clone();
            renamed.names.push(FormerName { old: normalize(&old), new: named.name, symbols });
        }
    }
    renamed.into()
}

/// Whether the old name of `change` resolves through `former` alone.
pub(super) fn is_gone(db: &dyn Db, change: &Change, former: &Former) -> bool {
    let resolves = |former| Finder::new(&Names::new(db, former)).find_target(&change.from).is_ok();
    let without = former.without(&change.from);
    !resolves(&without) && resolves(former)
}

/// For each of `changes`, whether it has landed. The rest of them, and `others`, may have too.
pub(crate) fn have_landed(db: &dyn Db, changes: &[Change], others: &[Change]) -> Vec<bool> {
    let former = LazyCell::new(|| former(db, Landed::new(changes.iter().chain(others))));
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
