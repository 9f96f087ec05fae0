//! The lines that make up the definition of a module's variable.

use ruff_python_ast::name::Name;
use ruff_text_size::TextRange;

use crate::db::{Db, File};
use crate::facts::{Role, Statement, statements};
use crate::index::{Binding, Bound, Ctx, Index, Kind, ScopeId, file_index};
use crate::plan::rework::lines;

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Definition {
    /// Runs of whole lines.
    pub(super) lines: Vec<TextRange>,
    /// The other variables that those lines bind.
    pub(super) others: Vec<Name>,
    /// Whether it is an import with its fallbacks, as under `try`.
    pub(super) is_fallback: bool,
}

/// The bindings of the module's variables that the module's own statements make.
fn outer_bindings(index: &Index) -> impl Iterator<Item = &Binding> {
    let all = index.bindings_in(ScopeId::MODULE).iter();
    all.filter(|it| index.enclosing_function(index[it.node].scope).is_none())
}

/// Whether `file` gets `name` by imports that could stand in any other file.
pub(super) fn is_plain_import(db: &dyn Db, file: File, name: &str) -> bool {
    let (index, all) = (file_index(db, file), statements(db, file));
    let bindings = index.bindings_named(ScopeId::MODULE, name);
    let each = |test: fn(&Statement) -> bool| {
        bindings.iter().all(|it| {
            matches!(it.bound, Bound::Import(_))
                && all.innermost(index[it.node].range.start()).is_some_and(test)
        })
    };
    !bindings.is_empty() && (each(Statement::is_top) || each(Statement::is_for_typing))
}

/// The definition of `name`, or why it cannot be cut out. It has no lines if `file` has no such name.
#[salsa::tracked]
pub(super) fn definition(db: &dyn Db, file: File, name: Name) -> Result<Definition, String> {
    let (index, all) = (file_index(db, file), statements(db, file));
    let own: Vec<_> = outer_bindings(index).filter(|it| index[it.name] == *name).collect();
    if own.iter().any(|it| matches!(index[it.node].kind, Kind::Name { ctx: Ctx::Delete, .. })) {
        return Err("its module deletes it".to_owned());
    }
    let binds =
        |it: &Statement| own.iter().any(|own| it.range.contains_range(index[own.node].range));
    // As in `view.title = "Home"`, or the docstring of a variable.
    let completes = |it: &Statement, previous: &Statement| match it.role {
        Role::Text => previous.role == Role::Assignment,
        Role::Assignment => index.stores().iter().any(|store| {
            index[store.target].range.start() == it.range.start()
                && index.root_variable(store.target).is_some_and(|(_, root)| index[root] == *name)
        }),
        _ => false,
    };
    let (mut found, mut previous) = (Definition::default(), None);
    for statement in all.top() {
        if !binds(statement) && !previous.is_some_and(|it| completes(statement, it)) {
            previous = None;
            continue;
        }
        if !lines::is_alone(index, statement.range) {
            return Err("it shares its line with another statement".to_owned());
        }
        let lines = lines::with_comments(index, statement.range);
        match found.lines.last_mut().filter(|_| previous.is_some()) {
            Some(last) => *last = last.cover(lines),
            None => found.lines.push(lines),
        }
        previous = Some(statement);
    }
    let holds =
        |it: &&Binding| found.lines.iter().any(|lines| lines.contains_range(index[it.node].range));
    let others = outer_bindings(index).filter(holds).map(|it| Name::new(&index[it.name]));
    found.others = others.filter(|it| *it != name).collect();
    found.others.dedup();
    let inner = || found.lines.iter().flat_map(|it| all.within(*it));
    found.is_fallback = inner().any(|it| it.role == Role::Import)
        && inner().all(|it| !matches!(it.role, Role::Definition | Role::Expression));
    Ok(found)
}
