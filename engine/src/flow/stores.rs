//! What code outside a class or a module assigns to its members.

use ruff_python_ast::name::Name;

use super::loss::Cause;
use super::reflection::literal_sets;
use super::{Exactness, Flow, Unknown, Value, Values};
use crate::db::File;
use crate::facts::{Owner, outside_stores};
use crate::index::{Bound, ScopeId};
use crate::names::ScopeRef;
use crate::report::Evidence;

impl Flow<'_> {
    /// What subclasses, and code outside the class, give the attribute.
    pub(super) fn stored_elsewhere(
        &self,
        class: ScopeRef,
        exactness: Exactness,
        receiver: &Value,
        name: &str,
    ) -> Result<Values, Unknown> {
        let files = self.search_stores(name)?;
        let by_key = self.set_by_key(class, name)?;
        let overriders =
            if exactness == Exactness::Exact { Vec::new() } else { self.overriders(class, name)? };
        let overridden = overriders.into_iter().map(|owner| {
            self.declared_member(owner, receiver, exactness, name).unwrap_or_else(|| {
                self.class_variable(owner, receiver, exactness, name)
                    .with(self.stored_by(owner, owner, name))
            })
        });
        let is_related = |object: &Value| {
            object.class().is_some_and(|other| {
                self.names.derives(class, other)
                    || (exactness != Exactness::Exact && self.names.derives(other, class))
            })
        };
        let stored = files.into_iter().map(|file| {
            self.stored_in(file, name, |objects| objects.any(is_related).is_possible())
        });
        Ok(self.union(std::iter::once(by_key).chain(overridden).chain(stored)))
    }

    /// What `file` puts in the attribute `name` of the objects that `count`.
    fn stored_in(&self, file: File, name: &str, counts: impl Fn(&Values) -> bool) -> Values {
        self.union(self.stores_in(file, name, counts))
    }

    fn stores_in(&self, file: File, name: &str, counts: impl Fn(&Values) -> bool) -> Vec<Values> {
        let index = self.names.index(file);
        let assigned = outside_stores(self.db, file, Name::new(name)).iter().filter_map(|store| {
            Some((index.receiver(store.target)?, store.value?, store.is_augmented))
        });
        let set = literal_sets(self.db, file, name).filter_map(|operation| match operation.owner {
            Owner::Object(object) => Some((object, operation.value?, false)),
            _ => None,
        });
        let stores = assigned
            .chain(set)
            .filter(|&(object, ..)| counts(&self.eval_for_edge(file.node(object))));
        stores
            .map(|(_, value, is_augmented)| {
                if is_augmented {
                    self.added(file.node(value))
                } else {
                    self.eval(file.node(value))
                }
            })
            .collect()
    }

    /// All that is ever assigned to the member `name` of a class or module, apart from a `def`.
    pub(crate) fn assigned_to(&self, owner: ScopeRef, name: &str) -> Result<Vec<Value>, Unknown> {
        let (index, file) = (self.names.index(owner.file), owner.file);
        let bindings = index.bindings_named(owner.scope, name).iter();
        let in_body = bindings.filter(|it| !matches!(it.bound, Bound::Function(_)));
        // A record's constructor takes whatever a field's annotation allows.
        let declared = self.member_annotation(owner, name).map(|it| self.declared(it));
        let fields = index.fields(owner.scope, name).iter().filter_map(|it| it.store.value);
        let may_be_it = |objects: &Values| {
            let is_it = |it: &Value| match *it {
                Value::Module(module) => module.0 == file,
                _ => it
                    .class()
                    .is_some_and(|it| owner.scope != ScopeId::MODULE && self.may_meet(owner, it)),
            };
            objects.any(is_it).is_possible()
        };
        let by_key =
            (owner.scope != ScopeId::MODULE).then(|| self.set_by_key(owner, name)).transpose()?;
        let outside = self
            .search_stores(name)?
            .into_iter()
            .flat_map(|file| self.stores_in(file, name, may_be_it));
        let own = in_body
            .map(|it| self.bound_value(file, it))
            .chain(fields.map(|it| self.eval(file.node(it))));
        let mut all = Vec::new();
        for values in declared.into_iter().chain(by_key).chain(own).chain(outside) {
            // `copy.name = original.name` brings in nothing new.
            let is_copy = values.loss.at.is_some_and(|at| {
                let index = self.names.for_node(at);
                index.receiver(at.node).is_some() && index.name_of(at.node) == Some(name)
            });
            match values.rest {
                Some(cause) if !is_copy || values.is_cut() => return Err(cause),
                _ => all.extend(values.known),
            }
        }
        Ok(all)
    }

    /// What other modules assign to the variable `name` of `module`.
    pub(super) fn set_from_outside(&self, module: File, name: &str) -> Values {
        let is_it = |value: &Value| *value == Value::Module(crate::workspace::Module(module));
        let stored = |file| self.stored_in(file, name, |objects| objects.any(is_it).is_seen());
        match if self.names.in_workspace(module) {
            self.search_stores(name)
        } else {
            Ok(Vec::new())
        } {
            Ok(files) => files
                .into_iter()
                .map(stored)
                .filter(|it| *it != Values::default())
                .map(|it| it.by(Evidence::Flow))
                .collect(),
            Err(cause) => Values::from(cause).because(Cause::Stores),
        }
    }
}
