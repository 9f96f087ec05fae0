//! What operations by name add to flow: a computed get has callers that no search finds, and a
//! computed set puts values in attributes.

use ruff_python_ast::name::Name;

use super::shapes::Shape;
use super::{Effort, Flow, Unknown, Values, shapes};
use crate::db::{Db, File};
use crate::facts::{Operation, Owner, files_operating, operations};
use crate::index::{Kind, NodeId, ScopeId, file_index};
use crate::models::Action;
use crate::names::{Former, ScopeRef};

/// `setattr(object, "name", value)` and its kin in `file`.
pub(super) fn literal_sets<'db>(
    db: &'db dyn Db,
    file: File,
    name: &'db str,
) -> impl Iterator<Item = &'db Operation> {
    let index = file_index(db, file);
    let sets = operations(db, file).iter().filter(|it| it.action == Action::Set);
    sets.filter(move |it| it.key.and_then(|key| index.string(key)) == Some(name))
}

/// The shapes of the keys in `file` that are built around some text, and the class whose `self`
/// they are used on.
#[salsa::tracked]
fn built_keys_in(db: &dyn Db, file: File) -> Vec<(Action, Option<ScopeRef>, Shape)> {
    let (flow, index) = (Flow::new(db, Former::NONE), file_index(db, file));
    let mut found = Vec::new();
    for operation in operations(db, file) {
        let Some(key) = operation.computed_key(index) else { continue };
        let class = match operation.owner {
            Owner::Object(object) => index.class_of_receiver(object).map(|it| file.scope(it)),
            _ => None,
        };
        let shapes = flow.with_effort(Effort::Local, || shapes::of(&flow, file.node(key)));
        found.extend(
            shapes.into_iter().filter(Shape::is_built).map(|it| (operation.action, class, it)),
        );
    }
    found
}

/// For each built key that can spell `name`, the class whose `self` it is used on.
#[salsa::tracked]
fn built_for(db: &dyn Db, name: Name, action: Action) -> Vec<Option<ScopeRef>> {
    #[salsa::tracked]
    fn built_keys(db: &dyn Db) -> Vec<(Action, Option<ScopeRef>, Shape)> {
        let files = files_operating(db, Action::KEYED);
        db.warm(files, |db, file| _ = built_keys_in(db, *file));
        files.iter().flat_map(|&file| built_keys_in(db, file)).cloned().collect()
    }
    let fitting =
        built_keys(db).iter().filter(|(its, _, shape)| *its == action && shape.can_spell(&name));
    fitting.map(|(_, class, _)| *class).collect()
}

impl Flow<'_> {
    /// Whether a key that is built, as `"on_" + kind` is, can reach `name` in `scope`.
    fn is_built_for(&self, action: Action, scope: ScopeRef, name: &str) -> bool {
        let owners = built_for(self.db, name.into(), action);
        owners.iter().any(|owner| {
            owner.is_none_or(|class| scope.scope != ScopeId::MODULE && self.may_meet(class, scope))
        })
    }

    /// Whether one of `class` and its ancestors does `action` to itself with a computed key.
    fn operates_on_itself(&self, action: Action, class: ScopeRef) -> bool {
        self.names.ancestry(class).order.iter().filter(|it| self.names.in_workspace(it.file)).any(|ancestor| {
            let index = self.names.index(ancestor.file);
            operations(self.db, ancestor.file).iter().any(|it| {
                it.action == action
                    && it.computed_key(index).is_some()
                    && matches!(it.owner, Owner::Object(object) if index.class_of_receiver(object) == Some(ancestor.scope))
            })
        })
    }

    /// Fails if `name` in `scope` may be fetched by a key that is no plain string. `files` use it.
    ///
    /// ```python
    /// getattr(self, "on_" + kind)(event)
    /// for step in ("load", "check"): getattr(job, step)(data)
    /// ```
    pub(super) fn is_only_read_by_name(
        &self,
        scope: ScopeRef,
        name: &str,
        files: &[File],
    ) -> Result<(), Unknown> {
        let is_loose = |&file: &File| {
            let index = self.names.index(file);
            let is_settled = |string: NodeId| {
                operations(self.db, file).iter().any(|it| it.key == Some(string))
                    || index.exports.as_ref().is_some_and(|it| it.entries.contains(&string))
            };
            !index.strings_equal_to(name).into_iter().all(is_settled)
        };
        let is_fetched = !matches!(self.effort.get(), Effort::File(_))
            && (self.is_built_for(Action::Get, scope, name)
                || (scope.scope != ScopeId::MODULE
                    && self.operates_on_itself(Action::Get, scope)
                    && files.iter().any(is_loose)));
        if is_fetched { Err(Unknown::Untraced) } else { Ok(()) }
    }

    /// What `setattr` and its kin may put in the attribute `name` of a `class`.
    ///
    /// ```python
    /// def __init__(self, **options):
    ///     for key, value in options.items(): setattr(self, key, value)
    /// ```
    pub(super) fn set_by_key(&self, class: ScopeRef, name: &str) -> Values {
        if matches!(self.effort.get(), Effort::File(_)) {
            return Values::default();
        }
        let is_a_key = |file: &File| {
            let index = self.names.index(*file);
            index.nodes_named(name).iter().any(|&it| matches!(index[it].kind, Kind::Keyword { .. }))
                || !index.strings_equal_to(name).is_empty()
        };
        let sets_itself = || {
            let subclasses = self.subclasses(class)?;
            Ok(subclasses
                .iter()
                .chain([&class])
                .any(|&it| self.operates_on_itself(Action::Set, it)))
        };
        let is_set =
            sets_itself().and_then(|sets| Ok(sets && self.search(name)?.iter().any(is_a_key)));
        match is_set {
            Err::<_, Unknown>(cause) => cause.into(),
            Ok(is_set) if is_set || self.is_built_for(Action::Set, class, name) => {
                Unknown::Hidden.into()
            }
            Ok(_) => Values::default(),
        }
    }
}
