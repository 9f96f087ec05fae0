//! Where one file uses its module's variables, and when each use runs.

use ruff_python_ast::name::Name;
use ruff_python_ast::{ExceptHandler, PySourceType, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::statements;
use crate::db::{Db, File};
use crate::index::{Binding, Bound, Ctx, Index, Kind, NodeId, ScopeId, ScopeKind, file_index};
use crate::models::standard::TRANSPARENT;
use crate::names::is_builtin;

/// A later one asks more of the variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum When {
    /// Only a type checker reads it.
    Typing,
    Doctest,
    /// After the module has been imported.
    Call,
    Import,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GlobalUse {
    pub(crate) node: NodeId,
    pub(crate) range: TextRange,
    pub(crate) when: When,
    /// Whether a function rebinds the variable here, under `global`.
    pub(crate) is_write: bool,
}

/// In the order of their positions. Builtins and unbound names are among them.
#[salsa::tracked]
pub(crate) fn global_uses(db: &dyn Db, file: File) -> Vec<GlobalUse> {
    let (index, statements) = (file_index(db, file), statements(db, file));
    let is_stub = file.path(db).ends_with(".pyi");
    let is_postponed = postpones_annotations(index);
    let found = index.nodes().filter_map(|(id, node)| {
        let Kind::Name { ctx, .. } = node.kind else { return None };
        let is_inner = index.enclosing_function(node.scope).is_some();
        (index.may_be_global(id) && (ctx == Ctx::Load || (is_inner && ctx != Ctx::Declare)))
            .then_some(())?;
        let is_guarded = || statements.is_for_typing(node.range.start());
        let is_unevaluated = is_quoted(index, id) || (is_postponed && index.is_annotation(id));
        let when = match () {
            () if index.in_doctest(node.scope) => When::Doctest,
            () if is_stub => When::Call,
            () if is_guarded() || (is_unevaluated && !may_be_read(index, id)) => When::Typing,
            () if is_inner || is_unevaluated => When::Call,
            () => When::Import,
        };
        Some(GlobalUse { node: id, range: node.range, when, is_write: ctx != Ctx::Load })
    });
    let mut found: Vec<_> = found.collect();
    found.sort_by_key(|it| it.range.start());
    found
}

/// Those of `uses` that lie in `range`.
pub(crate) fn uses_within(uses: &[GlobalUse], range: TextRange) -> &[GlobalUse] {
    let rest = &uses[uses.partition_point(|it| it.range.start() < range.start())..];
    &rest[..rest.partition_point(|it| it.range.start() < range.end())]
}

/// Whether the file has `from __future__ import annotations`.
pub(crate) fn postpones_annotations(index: &Index) -> bool {
    index.futures().any(|it| it == "annotations")
}

/// Whether `node` is in a quoted annotation or a type comment.
fn is_quoted(index: &Index, node: NodeId) -> bool {
    let is_string = |it: NodeId| {
        let text = index.text(index[it].range);
        matches!(index[it].kind, Kind::Same(_))
            && text.ends_with(['"', '\''])
            && !text.contains(":=")
    };
    index.in_comment(node)
        || std::iter::successors(Some(node), |&it| index.parent(it)).any(is_string)
}

/// Whether a decorator or a base class may evaluate the annotation that `node` is in.
fn may_be_read(index: &Index, node: NodeId) -> bool {
    let range = index[node].range;
    let holders = index.scope_ids().filter(|&it| index[it].name.is_some());
    let Some(holder) = holders
        .filter(|&it| index[it].range.contains_range(range))
        .max_by_key(|&it| index[it].range.start())
    else {
        return true;
    };
    let is_plain = |&it: &NodeId| index.callee_name(it).is_some_and(|it| TRANSPARENT.contains(&it));
    !index[index[holder].decorators].iter().all(is_plain)
        || (index[holder].kind == ScopeKind::Class && !index[index[holder].bases].is_empty())
}

/// Whether `file` binds its variable `name` only for type checkers.
pub(crate) fn is_typing_only(db: &dyn Db, file: File, name: &str) -> bool {
    let (index, all) = (file_index(db, file), statements(db, file));
    let bindings = index.bindings_named(ScopeId::MODULE, name);
    !bindings.is_empty()
        && bindings.iter().all(|it| all.is_for_typing(index[it.node].range.start()))
}

/// Whether `file` has `name` once it has run, whichever branches it took.
#[salsa::tracked(returns(copy))]
pub(crate) fn is_surely_bound(db: &dyn Db, file: File, name: Name) -> bool {
    let index = file_index(db, file);
    let bindings = index.bindings_named(ScopeId::MODULE, &name);
    let is_deletion =
        |it: &Binding| matches!(index[it.node].kind, Kind::Name { ctx: Ctx::Delete, .. });
    let own = bindings
        .iter()
        .filter(|it| it.bound != Bound::Nothing && index[it.node].scope == ScopeId::MODULE);
    let on_every_branch = || {
        let parsed =
            ruff_python_parser::parse_unchecked_source(index.source.text(), PySourceType::Python);
        binds(
            index,
            parsed.suite(),
            &own.clone().map(|it| index[it.node].range).collect::<Vec<_>>(),
        )
    };
    !bindings.iter().any(is_deletion)
        && (own.clone().any(|it| index.is_unconditional(ScopeId::MODULE, it.reach))
            || on_every_branch())
}

/// Whether each way through `body` that does not raise makes one of the `bindings`.
fn binds(index: &Index, body: &[Stmt], bindings: &[TextRange]) -> bool {
    let block = |body: &[Stmt]| binds(index, body, bindings);
    body.iter().any(|statement| match statement {
        Stmt::If(it) => {
            let others = &it.elif_else_clauses;
            others.last().is_some_and(|it| it.test.is_none())
                && block(&it.body)
                && others.iter().all(|it| block(&it.body))
        }
        Stmt::Try(it) => {
            let recovers = |ExceptHandler::ExceptHandler(it): &ExceptHandler| block(&it.body);
            // This import is guarded for Python 2, and cannot fail.
            let is_safe = |it: &Stmt| {
                it.as_import_from_stmt().is_some_and(|it| {
                    it.level == 0
                        && it.module.as_deref() == Some("builtins")
                        && it.names.iter().all(|it| is_builtin(&it.name))
                })
            };
            let is_caught = it.body.iter().all(is_safe) || it.handlers.iter().all(recovers);
            block(&it.finalbody) || ((block(&it.body) || block(&it.orelse)) && is_caught)
        }
        Stmt::With(it) => {
            block(&it.body) && !it.items.iter().any(|it| index.text(it.range).contains("suppress"))
        }
        Stmt::For(_) | Stmt::While(_) | Stmt::Match(_) => false,
        Stmt::Raise(_) => true,
        _ => bindings.iter().any(|it| statement.range().contains_range(*it)),
    })
}
