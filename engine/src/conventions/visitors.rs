//! Members that are found by a name which is built from the target's `__name__`, as a visitor
//! finds `visit_Add` for a node of the class `Add`.

use std::cell::Cell;

use super::lookups::{ACCESSORS, files_with_any, lookups};
use super::{Convention, Definition, shapes};
use crate::db::{Db, File};
use crate::index::{ScopeId, ScopeKind};
use crate::resolve::{Exactness, Judge, NodeRef, ScopeRef, Value, declaring_classes};
use crate::scan::{Among, files_with};
use crate::workspace::source;

pub(super) struct Visitors;

#[salsa::tracked(returns(copy))]
fn reads_a_name(db: &dyn Db, file: File) -> bool {
    let text = &source(db, file).text;
    text.contains(".__name__") || text.contains(".__qualname__")
}

#[salsa::tracked]
fn files_to_analyse(db: &dyn Db) -> Vec<File> {
    let mut files = files_with_any(db, ACCESSORS);
    files.retain(|&file| reads_a_name(db, file));
    files
}

/// The files of the workspace's decorators that are given a function, and may read its name.
fn decorating_files(judge: &Judge, definition: &Definition) -> Vec<File> {
    let decorators = definition.decorators(judge).into_iter();
    decorators
        .flat_map(|(decorator, _)| judge.eval(judge.here(judge.index.callee(decorator))).known)
        .filter_map(|decorator| Some(decorator.definition()?.file))
        .filter(|&file| judge.is_ours(file) && reads_a_name(judge.db, file))
        .collect()
}

/// Whether `named` may be `defined`. A class counts unless it is ruled out, and a function only
/// where it is seen to arrive.
fn may_be(judge: &Judge, named: NodeRef, defined: ScopeRef, is_class: bool) -> bool {
    let values = judge.with_effort(judge.speculative_effort(), || judge.eval(named));
    let is_it = |value: &Value| match *value {
        Value::Class(scope, Exactness::Exact)
        | Value::Function(scope)
        | Value::Method(scope, ..) => scope == defined,
        Value::Class(class, _) => class == defined || judge.derives(defined, class),
        _ => false,
    };
    (is_class && (values.open || values.known.is_empty())) || values.known.iter().any(is_it)
}

/// Whether the workspace has something called `name` that the rename leaves as it is.
fn stays_declared(judge: &Judge, name: &str) -> bool {
    files_with(judge.db, name, Among::Code).iter().any(|&file| {
        let classes = declaring_classes(judge.db, file, name.into());
        if name == judge.name {
            classes.iter().any(|&class| !judge.family.has_scope(file.scope(class)))
        } else {
            !classes.is_empty() || judge.outline(file).declares(ScopeId::MODULE, name)
        }
    })
}

impl Convention for Visitors {
    fn rule(&self) -> &'static str {
        "visitor"
    }

    fn contract(&self, judge: &Judge, definition: &Definition) -> Option<String> {
        let defined = definition.defined?;
        let is_class = judge.index[defined.scope].kind == ScopeKind::Class;
        let files = if is_class {
            files_to_analyse(judge.db)
        } else {
            &decorating_files(judge, definition)
        };
        let in_file = |&file: &File| {
            lookups(judge.index(file), file).into_iter().find_map(|lookup| {
                let is_filled = Cell::new(false);
                let shapes = shapes::with_own_name(judge, lookup.key, &|named| {
                    may_be(judge, named, defined, is_class).then(|| {
                        is_filled.set(true);
                        judge.name
                    })
                });
                let built = shapes
                    .iter()
                    .filter_map(shapes::Shape::constant)
                    .filter(|name| name.to_lowercase().contains(&judge.name.to_lowercase()))
                    .find(|name| is_filled.get() && stays_declared(judge, name))?;
                Some(format!(
                    "the lookup at {} finds `{built}` by this name, and would miss it by the new one",
                    lookup.place(judge)
                ))
            })
        };
        files.iter().find_map(in_file)
    }
}
