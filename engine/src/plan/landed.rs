//! Changes that have already been made.

use std::cell::LazyCell;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::deprecation::{forwards, stands_in};
use super::job::Spec;
use super::{Purpose, plan, transfer};
use crate::db::{Db, catch_panic};
use crate::family::{Finder, Subject, family};
use crate::index::{Binding, Bound, ScopeId};
use crate::names::{Former, FormerHome, FormerModule, FormerName, Names, Renamed, Symbol};
use crate::request::{Change, ChangeKind, Request};
use crate::scan::{Among, normalize, prefetch};
use crate::workspace::Module;

/// The last name of a dotted target, and what stands before it, with its separator.
fn split(target: &str) -> (&str, &str) {
    target.rfind(['.', ':']).map_or(("", target), |at| target.split_at(at + 1))
}

/// The module that stands before the last name of `target`.
fn holder(names: &Names, target: &str) -> Option<Module> {
    Finder::new(names).find_module(split(target).0.trim_end_matches(['.', ':'])).ok()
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
                let old = Finder::new(&names).find_module(&change.from).ok();
                let stand_in = old.filter(|it| stands_in(&names, *it, module));
                renamed.modules.push(FormerModule { old: change.from.clone(), module, stand_in });
                continue;
            }
            if let (ChangeKind::Move, Symbol::In(home)) = (change.kind, &named.symbol) {
                let (left, old) = (holder(&names, &change.from), split(&change.from).1);
                let (old, home, new) = (normalize(old), Module(home.file), named.name.clone());
                renamed.homes.extend(left.map(|left| FormerHome { left, old, home, new }));
                if split(&change.from).1 == named.name {
                    continue;
                }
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

/// Whether the old name of `change` resolves through `former` alone, or only leads to the new one.
fn is_gone(db: &dyn Db, change: &Change, former: &Former) -> bool {
    let resolves = |former| Finder::new(&Names::new(db, former)).find_target(&change.from).is_ok();
    let without = former.without(&change.from);
    (!resolves(&without) && resolves(former)) || is_forwarded(&Names::new(db, &without), change)
}

/// Whether the old name of `change` is an alias or an import of the new one.
fn is_forwarded(names: &Names, change: &Change) -> bool {
    let (finder, to) = (Finder::new(names), destination(change));
    let Ok((new, old)) =
        finder.find_target(&to).and_then(|it| Ok((it, finder.find_target(&change.from)?)))
    else {
        return false;
    };
    match (&old.symbol, &new.symbol) {
        (Symbol::Module(old), Symbol::Module(new)) => stands_in(names, *old, *new),
        (Symbol::In(was), Symbol::In(is)) if change.kind == ChangeKind::Move => {
            let home = Some(names.layout.module_of(names.db, is.file));
            holder(names, &to) == home
                && holder(names, &change.from) != home
                && (old == new || forwards(names, (*was, &old.name), (*is, &new.name)))
        }
        (Symbol::In(was), Symbol::In(is)) => {
            old.name != new.name
                && names.siblings(*was).contains(is)
                && forwards(names, (*was, &old.name), (*is, &new.name))
        }
        _ => false,
    }
}

/// Whether code that has the old name of the landed `change` is out of date.
pub(super) fn can_be_stale(db: &dyn Db, change: &Change, former: &Former) -> bool {
    let (names, name) = (Names::new(db, Former::NONE), split(&change.from).1);
    // A package that offers a moved definition by importing it is as good a way to it as any.
    let offers = |module: Module| {
        let is_imported = |it: &Binding| matches!(it.bound, Bound::Import(_));
        !module.is_namespace(db)
            && (module.is_package(db) || names.lists_in_all(module, name))
            && names.index(module.0).bindings_named(ScopeId::MODULE, name).iter().any(is_imported)
    };
    let is_offered = || holder(&names, &change.from).is_some_and(offers);
    match change.kind {
        ChangeKind::Copy => false,
        ChangeKind::Move
            if Finder::new(&names).find_module(&change.to).is_err() && is_offered() =>
        {
            false
        }
        _ => is_gone(db, change, former),
    }
}

/// For each of `changes`, whether it has landed. The rest of them, and `others`, may have too.
pub(crate) fn have_landed(db: &dyn Db, changes: &[Change], others: &[Change]) -> Vec<bool> {
    let former = LazyCell::new(|| former(db, Landed::new(changes.iter().chain(others))));
    let has_landed = |change: &Change| {
        let names = &Names::new(db, Former::NONE);
        if is_symbolic(change) {
            // An old name that still resolves settles it, without a look at the other entries.
            return match Finder::new(names).find_target(&change.from) {
                Ok(_) => is_forwarded(names, change),
                Err(_) => is_gone(db, change, &former),
            };
        }
        if change.kind == ChangeKind::Copy {
            let donor = Finder::new(names).find_target(&change.from).ok();
            let copy =
                donor.and_then(|it| transfer::resolve(names, &Spec::default(), &it, change).ok());
            return copy.is_some_and(|it| transfer::is_copied(names, &it));
        }
        let matches = |from: &str, to: &str| {
            let request = Request::new([Change::new(change.kind, from, to)]);
            !plan(db, Arc::new(request), Purpose::Rename).edits.is_empty()
        };
        !matches(&change.from, &change.to) && matches(&change.to, &change.from)
    };
    changes.iter().map(|change| catch_panic(db, || has_landed(change)).unwrap_or(false)).collect()
}
