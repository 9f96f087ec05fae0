//! The workspace's functions that a call runs, as far as names tell. Code that runs at import is
//! searched with this.

use ruff_text_size::TextSize;

use crate::db::{Db, File};
use crate::index::{Binding, Bound, Index, Kind, NodeId, Parent, ScopeId, ScopeKind, file_index};
use crate::names::{Names, ScopeRef};

/// How many calls deep such code is followed.
pub(super) const DEPTH: usize = 3;

/// Whether `node` is a call or a decorator.
pub(super) fn is_call(index: &Index, node: NodeId) -> bool {
    matches!(index[node].kind, Kind::Call { .. })
        || matches!(index[node].parent, Parent::Decorator(_))
}

/// The functions that the call or decorator `node` runs, unless it may run anything else.
pub(super) fn run_by(names: &Names, file: File, node: NodeId) -> Option<Vec<ScopeRef>> {
    let (index, callee) = (names.index(file), names.index(file).callee(node));
    let scope = |(file, binding): (File, &Binding)| match binding.bound {
        Bound::Function(it) | Bound::Class(it) => Some(file.scope(it)),
        _ => None,
    };
    let called = match index.receiver(callee).and_then(|it| index.class_of_receiver(it)) {
        Some(class) => names.nearest_definitions(file.scope(class), index.name_of(callee)?),
        None => {
            names.definitions(file.node(callee)).into_iter().map(scope).collect::<Option<_>>()?
        }
    };
    let is_own = |it: &ScopeRef| names.in_workspace(it.file);
    (!called.is_empty() && called.iter().all(is_own)).then_some(())?;
    let run = |it: ScopeRef| match names.for_scope(it)[it.scope].kind {
        ScopeKind::Class => ["__new__", "__init__", "__call__"]
            .iter()
            .flat_map(|name| names.nearest_definitions(it, name))
            .collect(),
        _ => vec![it],
    };
    Some(called.into_iter().flat_map(run).filter(is_own).collect())
}

/// The functions that making `class` runs, in the workspace or not.
pub(super) fn hooks(names: &Names, class: ScopeRef) -> Vec<ScopeRef> {
    let makers =
        names.metaclasses(class).into_iter().flat_map(|it| names.ancestry(it).order.clone());
    let made = makers.flat_map(|it| ["__new__", "__init__"].map(|name| names.defined_in(it, name)));
    let ancestry = names.ancestry(class);
    let told = ancestry.order[1..].iter().map(|&it| names.defined_in(it, "__init_subclass__"));
    made.chain(told).flatten().collect()
}

/// Whether `node` runs when `function` does. A wrapper or a class that it makes does not run yet.
pub(super) fn runs_with(index: &Index, function: ScopeId, node: NodeId) -> bool {
    let is_wrapper = |scope: ScopeId| {
        let takes_any = index
            .params(scope)
            .iter()
            .any(|it| !it.kind.takes_keyword() && !it.kind.takes_position());
        index[scope].kind == ScopeKind::Class || takes_any || index.has_decorator(scope, "wraps")
    };
    let scopes = || index.enclosing(index[node].scope);
    scopes().any(|it| it == function) && !scopes().take_while(|it| *it != function).any(is_wrapper)
}

/// The calls and decorators of `file`, each after where it starts, in that order.
#[salsa::tracked]
fn all_calls(db: &dyn Db, file: File) -> Vec<(TextSize, NodeId)> {
    let index = file_index(db, file);
    let found = index.nodes().filter(|(id, _)| is_call(index, *id));
    let mut all: Vec<_> = found.map(|(id, it)| (it.range.start(), id)).collect();
    all.sort_unstable();
    all
}

/// Those that stand in the module or function `code`, at any depth.
pub(super) fn within(db: &dyn Db, code: ScopeRef) -> impl Iterator<Item = NodeId> {
    let (all, range) = (all_calls(db, code.file), file_index(db, code.file)[code.scope].range);
    let rest = all[all.partition_point(|it| it.0 < range.start())..].iter();
    rest.take_while(move |it| it.0 < range.end()).map(|it| it.1)
}

/// Those that run when `function` does.
pub(super) fn calls_in(db: &dyn Db, function: ScopeRef) -> impl Iterator<Item = NodeId> {
    let index = file_index(db, function.file);
    within(db, function).filter(move |&it| runs_with(index, function.scope, it))
}

/// The functions that may run where the value of `node` is used and not called: itself as a
/// callback, or the operators of an instance, or its method or property of the name that is read.
pub(super) fn implied_by(names: &Names, file: File, node: NodeId) -> Vec<ScopeRef> {
    let index = names.index(file);
    let attribute = index.attributes_on(node).next().and_then(|it| index.name_of(it));
    let is_run = |name: &str| match attribute {
        Some(it) => it == name || name.starts_with("__getattr"),
        None => name.starts_with("__") && !matches!(name, "__new__" | "__init__"),
    };
    let methods = |class: ScopeRef| {
        let there = names.for_scope(class);
        there.bindings_in(class.scope).iter().filter_map(move |it| match it.bound {
            Bound::Function(scope) if is_run(&there[it.name]) => Some(class.file.scope(scope)),
            _ => None,
        })
    };
    let mut found = Vec::new();
    for (there, binding) in names.definitions(file.node(node)) {
        match binding.bound {
            Bound::Function(it) if index.call_taking(node).is_some() => found.push(there.scope(it)),
            Bound::Value(value) if let Kind::Call { func, .. } = names.index(there)[value].kind => {
                for (home, made) in names.definitions(there.node(func)) {
                    if let Bound::Class(class) = made.bound {
                        let ancestry = names.ancestry(home.scope(class));
                        let own = ancestry.order.iter().filter(|it| names.in_workspace(it.file));
                        found.extend(own.flat_map(|&it| methods(it)));
                    }
                }
            }
            _ => {}
        }
    }
    found.retain(|it| names.in_workspace(it.file));
    found
}
