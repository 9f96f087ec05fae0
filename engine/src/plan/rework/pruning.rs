//! Removes the imports whose last use has gone, unless another file gets the name through them.

use ruff_text_size::TextRange;

use super::lines;
use crate::facts::{Role, Statement, statements};
use crate::index::{Bound, Ctx, ImportForm, ImportId, Index, Kind, NodeId, Resolution, ScopeId};
use crate::names::is_aliased;
use crate::plan::file::Draft;
use crate::plan::transfer;
use crate::workspace::Module;

/// The node of the name that `import` binds.
pub(in crate::plan) fn bound_by(index: &Index, import: ImportId) -> Option<NodeId> {
    index[import].alias.or(match index[import].form {
        ImportForm::Member(member) => Some(member),
        ImportForm::Module => index[index[import].parts].first().copied(),
        ImportForm::Star => None,
    })
}

/// The imports that the name `node` needs. Of `import a.b` and `import a.c`, `a.b.x` needs the first.
pub(in crate::plan) fn serving(index: &Index, node: NodeId) -> Vec<ImportId> {
    let Some(name) = index[node].name() else { return Vec::new() };
    let (scope, outer) = match index.resolve(node) {
        Resolution::In(scope) => (scope, None),
        Resolution::ClassOrModule(class) => (class, Some(ScopeId::MODULE)),
    };
    let bindings = std::iter::once(scope).chain(outer).flat_map(|it| index.bindings(it, name));
    let all: Vec<_> = bindings
        .filter_map(|it| if let Bound::Import(import) = it.bound { Some(import) } else { None })
        .collect();
    let chain: Vec<_> =
        std::iter::once(node).chain(index.attributes_on(node)).map(|it| index[it].name()).collect();
    let depth = |import: ImportId| {
        let is_plain = index[import].form == ImportForm::Module && index[import].alias.is_none();
        let parts: Vec<_> = index[index[import].parts].iter().map(|&it| index[it].name()).collect();
        (is_plain && chain.starts_with(&parts)).then_some(parts.len())
    };
    // With `import a` alone, `a.d.x` may count on what `a.b` imports.
    match all.iter().filter_map(|&it| depth(it)).max().filter(|it| *it > 1) {
        Some(deepest) => all.into_iter().filter(|&it| depth(it) == Some(deepest)).collect(),
        None => all,
    }
}

pub(super) fn prune(draft: &mut Draft) {
    // An emptied `if TYPE_CHECKING:` goes too, and with it a use of that name.
    for _ in 0..2 {
        draft.index.import_ids().for_each(|import| review(draft, import));
        remove_emptied(draft);
    }
}

fn review(draft: &mut Draft, id: ImportId) {
    let (index, work, import) = (draft.index, &draft.rework, &draft.index[id]);
    let is_cut = |range: TextRange| work.removals.iter().any(|it| it.contains_range(range));
    let Some(name) = bound_by(index, id).and_then(|it| index.name_of(it)) else { return };
    if import.embedded
        || work.dropped.contains(&id)
        || work.needed.contains(&id)
        || is_cut(import.statement)
    {
        return;
    }
    let is_read = |it: &NodeId| {
        matches!(index[*it].kind, Kind::Name { ctx: Ctx::Load | Ctx::Delete, .. })
            && serving(index, *it).contains(&id)
    };
    let (gone, left): (Vec<_>, Vec<_>) = (index.nodes_named(name).into_iter().filter(is_read))
        .partition(|it| work.released.contains(it) || is_cut(index[*it].range));
    let is_global = import.scope == ScopeId::MODULE;
    if gone.is_empty()
        || left.iter().any(|&it| !index.is_hidden_from_linters(it))
        || (is_global && work.retained.iter().any(|it| it == name))
    {
        return;
    }
    let (names, module) = (&draft.names, Module(draft.file));
    let is_declared = (import.alias.is_some() && !is_aliased(index, id))
        || (is_global && names.lists_in_all(module, name))
        || lines::tail(index, import.statement).contains("noqa");
    if is_declared {
        return;
    }
    let is_offered = module.is_package(names.db)
        && index.exports.is_none()
        && import.form != ImportForm::Module
        && names.import_source(draft.file, id).is_some_and(|it| {
            crate::workspace::paths::below(it.stem(names.db), module.stem(names.db)).is_some()
        });
    let is_shared = import.form == ImportForm::Module
        && import.alias.is_none()
        && index
            .nodes_named(name)
            .iter()
            .any(|it| matches!(index[*it].kind, Kind::Name { .. }) && !gone.contains(it));
    // Code that lists the module also finds the workspace's definitions that it imports.
    let is_listed = || {
        draft.spec.departing().any(|it| it.source == module && it.stays_listed())
            && import.form != ImportForm::Module
            && names.import_source(draft.file, id).is_some_and(|it| names.in_workspace(it.0))
    };
    let is_taken = || {
        is_offered
            || is_listed()
            || work.handed_on.iter().any(|it| it == name)
            || transfer::is_taken_from(draft, name)
    };
    if !left.is_empty() || (is_global && !is_shared && is_taken()) {
        // The redundant alias tells linters and type checkers that the name is handed on.
        let is_simple = import.alias.is_none() && !index.text(import.entry).contains('.');
        let end = TextRange::empty(import.entry.end());
        if is_simple && draft.replacements.iter().all(|it| it.range != end) {
            let name = draft.edited(import.entry);
            draft.write(end, format!(" as {name}"));
        }
        return;
    }
    // An import under `try` or `if` may be there to see whether it works.
    let all = statements(names.db, draft.file);
    let parent = all.innermost(import.statement.start()).and_then(|it| all.parent(it));
    if parent.is_none_or(|it| it.role != Role::Other) || is_succeeded(draft, import.statement) {
        draft.rework.dropped.push(id);
    }
}

/// Whether a new import is written after `statement`.
fn is_succeeded(draft: &Draft, statement: TextRange) -> bool {
    draft.rework.beside.iter().any(|(it, _)| draft.index[*it].statement == statement)
}

/// Removes the statements that have no entry left.
fn remove_emptied(draft: &mut Draft) {
    let (index, all) = (draft.index, statements(draft.names.db, draft.file));
    let is_empty = |draft: &Draft, it: &Statement| {
        let mut entries = index.import_ids().filter(|&id| index[id].statement == it.range);
        it.role == Role::Import && entries.all(|id| draft.rework.dropped.contains(&id))
    };
    let mut emptied: Vec<_> = (draft.rework.dropped.iter())
        .filter_map(|&it| all.innermost(index[it].statement.start()))
        .filter(|it| is_empty(draft, it))
        .collect();
    emptied.dedup();
    for statement in emptied {
        let range = statement.range;
        if draft.rework.removals.iter().any(|it| it.contains_range(range))
            || draft.replacements.iter().any(|it| it.range == range)
        {
            continue;
        }
        let parent = all.parent(statement);
        let is_last = statement.block.end() == range.end();
        let mut siblings = all.within(statement.block).iter();
        let is_bare = parent.is_some()
            && siblings.all(|it| is_empty(draft, it) && !is_succeeded(draft, it.range));
        let guard = parent.filter(|it| {
            is_bare
                && it.is_top()
                && it.role == Role::TypingGuard
                && it.range.end() == statement.block.end()
        });
        let is_refilled = guard.is_some() && draft.rework.wanted.iter().any(|it| it.is_for_typing);
        match guard.filter(|_| !is_refilled) {
            Some(guard) => draft.rework.removals.push(lines::around(index, guard.range)),
            None if !lines::is_alone(index, range) || (is_bare && is_last && !is_refilled) => {
                draft.write(range, "pass".to_owned());
            }
            None => draft.rework.removals.push(lines::around(index, range)),
        }
    }
}
