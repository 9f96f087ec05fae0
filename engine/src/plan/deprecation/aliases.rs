//! Recognises an old name that only leads to its successor, whoever wrote it.

use ruff_text_size::TextRange;

use crate::facts::{Role, Statement, statements};
use crate::index::{Bound, ImportForm, Index, Kind, NodeId, ParamKind, ScopeId, ScopeKind};
use crate::names::{Names, ScopeRef};
use crate::plan::file::Draft;
use crate::plan::rework::lines;
use crate::workspace::{Module, paths};

fn speaks_of_deprecation(text: &str) -> bool {
    let text = text.to_lowercase();
    ["deprecat", "renamed", "warn", "_follow_override"].iter().any(|it| text.contains(it))
}

/// Whether `node` is `new` by any path: a name, an attribute or a key.
fn mentions(index: &Index, node: NodeId, new: &str) -> bool {
    match index[node].kind {
        Kind::Name { .. } => index.name_of(node) == Some(new),
        Kind::Attr { value, name, .. } => {
            index[name] == *new || (index[name] == *"__get__" && mentions(index, value, new))
        }
        Kind::Subscript { index: key, .. } => index.string(key) == Some(new),
        Kind::Call { func, .. } => {
            index.name_of(func) == Some("__get__") && mentions(index, func, new)
        }
        _ => false,
    }
}

/// Whether `old` of `owner` is there only to lead to `new`, which `successor` has.
pub(in crate::plan) fn forwards(
    names: &Names,
    (owner, old): (ScopeRef, &str),
    (successor, new): (ScopeRef, &str),
) -> bool {
    let (index, all) = (names.index(owner.file), statements(names.db, owner.file));
    let is_aside = |it: &&Statement| match it.role {
        Role::Text | Role::Import | Role::Pass => true,
        Role::Expression => speaks_of_deprecation(index.text(it.range)),
        _ => false,
    };
    let body = |scope: ScopeId| {
        all.innermost(index[scope].range.start())
            .into_iter()
            .flat_map(|it| all.body(it))
            .filter(|it| !is_aside(it))
    };
    let labels = |it: ScopeRef| {
        let index = names.for_scope(it);
        index
            .params(it.scope)
            .iter()
            .map(|it| (&index[it.name], it.default.map(|it| index.text(index[it].range))))
            .collect::<Vec<_>>()
    };
    let passes_on = |function: ScopeId| {
        let [only] = body(function).collect::<Vec<_>>()[..] else { return false };
        let Some(named) = index.nodes().find(|(id, it)| {
            only.range.contains_range(it.range)
                && mentions(index, *id, new)
                && index.parent(*id).is_none_or(|it| !mentions(index, it, new))
        }) else {
            return false;
        };
        let Some(call) = index.call_of(named.0) else {
            return !index[index[function].decorators].is_empty();
        };
        let given = index.arguments(call).iter().map(|&it| match index[it].kind {
            Kind::Star(it) | Kind::DoubleStar(it) | Kind::Keyword { value: it, .. } => {
                index.name_of(it)
            }
            _ => index.name_of(it),
        });
        let (given, params): (Vec<_>, _) = (given.collect(), index.params(function));
        let own = params
            .iter()
            .map(|it| Some(&index[it.name]))
            .skip(params.len().saturating_sub(given.len()).min(1));
        let is_open = params.iter().any(|it| it.kind == ParamKind::Args)
            && params.iter().any(|it| it.kind == ParamKind::Kwargs);
        let is_whole = index.parent(call).is_none_or(|it| matches!(index[it].kind, Kind::Await(_)));
        is_whole
            && own.eq(given.iter().copied())
            && (is_open
                || names
                    .defined_in(successor, new)
                    .into_iter()
                    .any(|it| labels(it) == labels(owner.file.scope(function))))
    };
    let leads_on = |bound: Bound| match bound {
        Bound::Value(value) => {
            let takes_it = |&it: &NodeId| mentions(index, it, new) || index.string(it) == Some(new);
            mentions(index, value, new)
                || (speaks_of_deprecation(index.text(index[index.callee(value)].range))
                    && (index.arguments(value).iter().any(takes_it)))
        }
        Bound::Function(function) => passes_on(function),
        Bound::Class(class) => {
            matches!(index[index[class].bases], [base] if mentions(index, base, new))
                && speaks_of_deprecation(index.text(index[class].range))
                && index.bindings_in(class).iter().all(|it| {
                    matches!(
                        &index[it.name],
                        "__init__" | "__new__" | "__init_subclass__" | "__slots__"
                    )
                })
        }
        Bound::Import(import) => {
            matches!(index[import].form, ImportForm::Member(it) if index.name_of(it) == Some(new))
        }
        _ => false,
    };
    let bindings = index.bindings_named(owner.scope, old);
    !bindings.is_empty() && bindings.iter().all(|it| leads_on(it.bound))
}

/// Whether the module `old` defines nothing, and hands on all of `new`.
pub(in crate::plan) fn stands_in(names: &Names, old: Module, new: Module) -> bool {
    if old == new || old.is_namespace(names.db) || !names.in_workspace(old.0) {
        return false;
    }
    let index = names.index(old.0);
    let is_own = |it: &crate::index::Binding| match it.bound {
        Bound::Import(_) => false,
        _ => !index[it.name].starts_with("__"),
    };
    let imports_it = |id| {
        names.import_source(old.0, id) == Some(new)
            || names.imported(old.0, id).contains(&crate::names::Symbol::Module(new))
    };
    !index.bindings_in(ScopeId::MODULE).iter().any(is_own) && index.import_ids().any(imports_it)
}

/// The parts of the draft's file that have an old name on purpose.
pub(in crate::plan) fn deliberate(draft: &Draft) -> Vec<TextRange> {
    let (names, index, db) = (&draft.names, draft.index, draft.names.db);
    let (module, all) = (Module(draft.file), statements(db, draft.file));
    let stand_ins = names.former().modules().iter().filter_map(|it| it.stand_in);
    if stand_ins.into_iter().any(|it| paths::below(module.stem(db), it.stem(db)).is_some()) {
        return vec![TextRange::up_to(lines::end(index))];
    }
    let is_hook = |it: &ScopeId| {
        matches!(index.scope_name(*it), Some("__getattr__" | "__init_subclass__"))
            && speaks_of_deprecation(index.text(index[*it].range))
    };
    let mut found: Vec<_> = index.scope_ids().filter(is_hook).map(|it| index[it].range).collect();
    let has_fallback = |name: &str| found.iter().any(|it| index.text(*it).contains(name));
    let mut kept = Vec::new();
    for rename in &draft.renames {
        let (old, new) = (rename.name.as_str(), rename.new.as_str());
        let home = draft.spec.transfer(module, old).and_then(|it| it.home.module);
        let owners = index
            .scope_ids()
            .filter(|&it| index[it].kind != ScopeKind::Function && index.declares(it, old));
        let mut is_offered = has_fallback(old);
        for owner in owners.map(|it| draft.file.scope(it)) {
            let bindings = index.bindings_named(owner.scope, old).iter();
            let is_plain = |it: &crate::index::Binding| matches!(it.bound, Bound::Import(import) if !crate::names::is_aliased(index, import));
            let is_used = || {
                crate::facts::global_uses(db, draft.file)
                    .iter()
                    .any(|it| index.name_of(it.node) == Some(old))
            };
            if bindings.clone().all(is_plain) {
                if old != new
                    && index.declares(owner.scope, new)
                    && !is_used()
                    && !paths::is_test(draft.file.path(db))
                    && is_real(draft, old)
                {
                    kept.extend(bindings.map(|it| lines::around(index, index[it.node].range)));
                    is_offered = true;
                }
            } else if forwards(
                names,
                (owner, old),
                (home.map_or(owner, |it| it.0.scope(ScopeId::MODULE)), new),
            ) {
                kept.extend(
                    bindings
                        .filter_map(|it| all.innermost(index[it.node].range.start()))
                        .map(|it| it.range),
                );
                is_offered = true;
            }
        }
        let is_beside_new = old != new && names.lists_in_all(module, new) && is_real(draft, old);
        let entries =
            index.exports.iter().flat_map(|it| &it.entries).filter(|_| is_offered || is_beside_new);
        kept.extend(
            entries.filter(|&&it| index.string(it) == Some(old)).map(|&it| index[it].range),
        );
    }
    let is_marker = |it: &NodeId| {
        index
            .callee_name(*it)
            .is_some_and(|it| speaks_of_deprecation(it) && !it.starts_with("warn"))
    };
    let calls = index.nodes().filter(|(_, it)| matches!(it.kind, Kind::Call { .. })).map(|it| it.0);
    let marks = calls.filter(is_marker).filter(|&it| {
        draft.renames.iter().all(|rename| index.callee_name(it) != Some(&rename.name))
    });
    let expecting = all.all().iter().filter(|it| {
        let header = index.text(it.range).lines().next().unwrap_or_default();
        it.role == Role::With
            && ["warns(", "Warns", "deprecated_call("].iter().any(|it| header.contains(it))
    });
    found.extend(
        kept.into_iter().chain(marks.map(|it| index[it].range)).chain(expecting.map(|it| it.range)),
    );
    found
}

/// Whether the file's variable `name` leads to a definition that still has that name.
fn is_real(draft: &Draft, name: &str) -> bool {
    let is_bound = |it: &crate::names::Symbol| matches!(it, crate::names::Symbol::In(it) if draft.names.for_scope(*it).declares(it.scope, name));
    draft.names.global(draft.file, name).iter().any(is_bound)
}
