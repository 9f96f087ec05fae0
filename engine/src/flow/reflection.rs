//! What operations by name add to flow: a computed get has callers that no search finds, and a
//! computed set puts values in attributes.

use ruff_python_ast::name::Name;

use super::loss::{Cause, Loss};
use super::shapes::Shape;
use super::{Effort, Flow, Unknown, Values, shapes};
use crate::db::{Db, File};
use crate::facts::{Operation, Owner, files_operating, operations};
use crate::index::{Kind, NodeId, ScopeId, facts};
use crate::models::Action;
use crate::names::{Former, NodeRef, ScopeRef};

/// `setattr(object, "name", value)` and its kin in `file`.
pub(super) fn literal_sets<'db>(
    db: &'db dyn Db,
    file: File,
    name: &'db str,
) -> impl Iterator<Item = &'db Operation> {
    let index = facts(db, file);
    let sets = operations(db, file).iter().filter(|it| it.action == Action::Set);
    sets.filter(move |it| it.key.and_then(|key| index.string(key)) == Some(name))
}

/// An operation whose key is no plain string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Computed {
    action: Action,
    key: NodeRef,
    /// The class whose `self` it works on.
    class: Option<ScopeRef>,
}

#[salsa::tracked]
fn computed_in(db: &dyn Db, file: File) -> Vec<Computed> {
    let index = facts(db, file);
    let computed = |operation: &Operation| {
        let class = match operation.owner {
            Owner::Object(object) => index.class_of_receiver(object).map(|it| file.scope(it)),
            _ => None,
        };
        Some(Computed {
            action: operation.action,
            key: file.node(operation.computed_key(index)?),
            class,
        })
    };
    operations(db, file).iter().filter_map(computed).collect()
}

/// The shapes of the keys in `file` that are built around some text.
#[salsa::tracked]
fn built_keys_in(db: &dyn Db, file: File) -> Vec<(Computed, Shape)> {
    let flow = Flow::without_offsets(db, Former::NONE);
    let built = |&computed: &Computed| {
        let shapes = flow.with_effort(Effort::Local, || shapes::of(&flow, computed.key));
        shapes.into_iter().filter(Shape::is_built).map(move |shape| (computed, shape))
    };
    computed_in(db, file).iter().flat_map(built).collect()
}

/// The built keys that can spell `name`.
#[salsa::tracked]
fn built_for(db: &dyn Db, name: Name, action: Action) -> Vec<Computed> {
    #[salsa::tracked]
    fn built_keys(db: &dyn Db) -> Vec<(Computed, Shape)> {
        let files = files_operating(db, Action::KEYED);
        db.warm(files, |db, file| _ = built_keys_in(db, *file));
        files.iter().flat_map(|&file| built_keys_in(db, file)).cloned().collect()
    }
    let fitting =
        built_keys(db).iter().filter(|(it, shape)| it.action == action && shape.can_spell(&name));
    fitting.map(|(computed, _)| *computed).collect()
}

/// A computed key that `class`, or a class that meets it in a subclass, sets on itself.
#[salsa::tracked(returns(copy))]
fn set_by_relative(
    db: &dyn Db,
    former: Former,
    class: ScopeRef,
) -> Result<Option<NodeRef>, Unknown> {
    let flow = Flow::without_offsets(db, &former);
    let relatives = flow.with_effort(Effort::Flow, || flow.relatives(class))?;
    Ok(flow.on_itself(Action::Set, relatives.iter().copied()))
}

impl Flow<'_> {
    /// A key that is built, as `"on_" + kind` is, and can reach `name` in `scope`.
    fn built_key(&self, action: Action, scope: ScopeRef, name: &str) -> Option<NodeRef> {
        let reaches = |it: &&Computed| {
            it.class
                .is_none_or(|class| scope.scope != ScopeId::MODULE && self.may_meet(class, scope))
        };
        Some(built_for(self.db, name.into(), action).iter().find(reaches)?.key)
    }

    /// A computed key with which one of `classes` does `action` to itself.
    fn on_itself(
        &self,
        action: Action,
        classes: impl Iterator<Item = ScopeRef>,
    ) -> Option<NodeRef> {
        classes.filter(|it| self.names.in_workspace(it.file)).find_map(|class| {
            let mut computed = computed_in(self.db, class.file).iter();
            Some(computed.find(|it| it.action == action && it.class == Some(class))?.key)
        })
    }

    /// A key that is no plain string, and may fetch `name` in `scope`. `files` use that name.
    ///
    /// ```python
    /// getattr(self, "on_" + kind)(event)
    /// for step in ("load", "check"): getattr(job, step)(data)
    /// ```
    pub(super) fn fetched_by_key(
        &self,
        scope: ScopeRef,
        name: &str,
        files: &[File],
    ) -> Option<NodeRef> {
        if matches!(self.effort.get(), Effort::File(_)) {
            return None;
        }
        let is_loose = |&file: &File| {
            let index = self.names.index(file);
            let is_settled = |string: NodeId| {
                operations(self.db, file).iter().any(|it| it.key == Some(string))
                    || index.exports.as_ref().is_some_and(|it| it.entries.contains(&string))
            };
            !index.strings_equal_to(name).into_iter().all(is_settled)
        };
        self.built_key(Action::Get, scope, name).or_else(|| {
            let ancestry = (scope.scope != ScopeId::MODULE).then(|| self.names.ancestry(scope))?;
            self.on_itself(Action::Get, ancestry.order.iter().copied())
                .filter(|_| files.iter().any(is_loose))
        })
    }

    /// What `setattr` and its kin may put in the attribute `name` of a `class`.
    ///
    /// ```python
    /// def __init__(self, **options):
    ///     for key, value in options.items(): setattr(self, key, value)
    /// ```
    pub(super) fn set_by_key(&self, class: ScopeRef, name: &str) -> Result<Values, Unknown> {
        if matches!(self.effort.get(), Effort::File(_)) {
            return Ok(Values::default());
        }
        let is_a_key = |file: &File| {
            let index = self.names.index(*file);
            index.nodes_named(name).iter().any(|&it| matches!(index[it].kind, Kind::Keyword { .. }))
                || !index.strings_equal_to(name).is_empty()
        };
        let own = set_by_relative(self.db, self.names.former().clone(), class)
            .inspect_err(|cause| self.recall(Some(*cause)))?;
        let key = match own {
            Some(key) if self.search(name)?.iter().any(is_a_key) => Some(key),
            _ => self.built_key(Action::Set, class, name),
        };
        let hidden = |key| Values::from(Unknown::Hidden).lost(Loss::new(Cause::Set, key));
        Ok(key.map(hidden).unwrap_or_default())
    }
}
