//! The ancestors of a class.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::denotation::Denoted;
use super::{Former, Names, ScopeRef, Sharing};
use crate::db::Db;
use crate::index::{Binding, Bound, Kind, NodeId, ScopeId};
use crate::libraries::{ClassId, catalog};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ancestry {
    /// The class, and then its ancestors in the order in which members are looked up.
    pub(crate) order: Vec<ScopeRef>,
    /// Ancestors that do not resolve, by their imported names or their text.
    pub(crate) unresolved: Vec<String>,
    /// Whether one of those comes from an import, and is not merely held in a variable.
    pub(crate) misses_an_import: bool,
    /// The dotted names of those that are a library's, or are imported as if they were.
    pub(super) imported: Vec<Arc<str>>,
    /// What the libraries' models say of them all.
    pub(super) described: Vec<ClassId>,
}

/// Bases that add no member that a subclass could override.
const MARKERS: &[&str] =
    &["builtins.object", "typing.Generic", "typing.Protocol", "typing.TypedDict", "abc.ABC"];

#[salsa::tracked]
fn shared_ancestry(db: &dyn Db, former: Former, class: ScopeRef) -> Arc<Ancestry> {
    #[salsa::tracked]
    fn parents(db: &dyn Db, former: Former, class: ScopeRef) -> Ancestry {
        Names { sharing: Sharing::Exports, ..Names::without_offsets(db, &former) }.parents(class)
    }
    Arc::new(linearize(class, |class| parents(db, former.clone(), class)))
}

/// A base that several classes share comes after all of them.
fn linearize<P: std::borrow::Borrow<Ancestry>>(
    class: ScopeRef,
    parents: impl Fn(ScopeRef) -> P,
) -> Ancestry {
    let (mut all, mut seen) = (Ancestry::default(), FxHashSet::default());
    let mut pending = vec![(class, false)];
    while let Some((class, has_its_bases)) = pending.pop() {
        if has_its_bases {
            all.order.push(class);
        } else if seen.insert(class) {
            let own = parents(class);
            let own: &Ancestry = own.borrow();
            pending.push((class, true));
            pending.extend(own.order.iter().map(|&base| (base, false)));
            all.unresolved.extend_from_slice(&own.unresolved);
            all.imported.extend_from_slice(&own.imported);
            all.described.extend_from_slice(&own.described);
            all.misses_an_import |= own.misses_an_import;
        }
    }
    all.order.reverse();
    all.unresolved.sort();
    all.unresolved.dedup();
    all.described.sort();
    all.described.dedup();
    all
}

impl<'db> Names<'db> {
    /// The base expressions of `class`, without their type arguments.
    pub(crate) fn bases(&self, class: ScopeRef) -> impl Iterator<Item = NodeId> + use<'db> {
        let index = self.for_scope(class);
        index[index[class.scope].bases].iter().filter_map(|&base| match index[base].kind {
            Kind::Keyword { .. } | Kind::DoubleStar(_) => None,
            Kind::Subscript { value, .. } => Some(value),
            _ => Some(base),
        })
    }

    pub(crate) fn ancestry(&self, class: ScopeRef) -> Arc<Ancestry> {
        if let Some(known) = self.ancestries.borrow().get(&class) {
            return Arc::clone(known);
        }
        let ancestry = if self.sharing == Sharing::Ancestries {
            Arc::clone(shared_ancestry(self.db, self.former.clone(), class))
        } else {
            // A base that is a member of its own subclass finds this.
            let alone = Ancestry { order: vec![class], ..Ancestry::default() };
            self.ancestries.borrow_mut().insert(class, Arc::new(alone));
            Arc::new(linearize(class, |class| self.parents(class)))
        };
        self.ancestries.borrow_mut().insert(class, Arc::clone(&ancestry));
        ancestry
    }

    pub(crate) fn derives(&self, class: ScopeRef, ancestor: ScopeRef) -> bool {
        class == ancestor || self.ancestry(class).order.contains(&ancestor)
    }

    /// The classes that `class` itself names as its bases.
    fn parents(&self, class: ScopeRef) -> Ancestry {
        let (index, mut parents) = (self.for_scope(class), Ancestry::default());
        let mut pending: Vec<_> = self.bases(class).collect();
        if !self.in_workspace(class.file) {
            parents.imported.push(self.dotted_name(class).into());
        }
        // `TypedDict` is no ancestor, so only the bases show that a pack's class is one.
        if self.in_workspace(class.file) || self.is_following_library() {
            let paths = pending.iter().filter_map(|&base| self.qualified(class.file.node(base)));
            parents.imported.extend(paths.map(Arc::from));
        }
        pending.reverse();
        while let Some(base) = pending.pop() {
            let at = class.file.node(base);
            let last = index.name_of(base).unwrap_or_default();
            if MARKERS.iter().any(|marker| marker.rsplit('.').next() == Some(last))
                && self.refers_to(at, MARKERS)
            {
                continue;
            }
            if matches!(index.callee_name(base), Some("with_metaclass")) {
                pending.extend(index.arguments(base).iter().skip(1).rev());
                continue;
            }
            let denoted = self.builtin_base(at).unwrap_or_else(|| self.denoted(at));
            parents.order.extend(denoted.iter().filter_map(|it| match *it {
                Denoted::Class(base) => Some(base),
                _ => None,
            }));
            if denoted.is_empty() || denoted.iter().any(|it| !matches!(it, Denoted::Class(_))) {
                let held = self.in_workspace(class.file).then(|| self.provenance_of_base(at));
                let held = held.unwrap_or_default();
                // A model may list the members of a base that its library makes, as `db.Model`.
                let listed = held.iter().find(|it| self.listed_members(it).is_some()).cloned();
                parents.imported.extend(held.into_iter().map(Arc::from));
                // `self.base` and a parameter are values. A variable of the module may hold any call.
                let root =
                    index.root_variable(base).map(|(scope, name)| index.bindings(scope, name));
                let is_local = |it: &Binding| {
                    it.scope != ScopeId::MODULE && !matches!(it.bound, Bound::Import(_))
                };
                parents.misses_an_import |=
                    !root.is_some_and(|all| !all.is_empty() && all.iter().all(is_local));
                parents.unresolved.push(
                    listed
                        .or_else(|| self.qualified(at))
                        .unwrap_or_else(|| index.text(index[base].range).to_owned()),
                );
            }
        }
        let described = catalog(self.db)
            .classes()
            .filter(|(_, it)| self.lists_base(&parents, &parents.order, &it.base));
        parents.described = described.map(|(id, _)| id).collect();
        parents
    }
}
