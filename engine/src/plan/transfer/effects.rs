//! What a module does when it is imported, beyond binding its own names.

use ruff_python_ast::name::Name;
use ruff_text_size::TextRange;
use rustc_hash::FxHashSet;

use super::definition::is_plain_import;
use crate::db::{Db, File, Place};
use crate::facts::{Role, global_uses, statements, uses_within};
use crate::index::{Bound, Index, Kind, NodeId, Parent, ScopeId, ScopeKind};
use crate::models::standard::{MUTATORS, TRANSPARENT};
use crate::names::{Former, Names, Record, ScopeRef, is_named_in_code};

/// How many calls deep a function is searched for what it changes.
const DEPTH: usize = 3;

/// The packages whose decorators only wrap or mark what they are given.
const INERT: &[&str] = &[
    "abc",
    "attrs",
    "contextlib",
    "dataclasses",
    "enum",
    "functools",
    "hypothesis",
    "pydantic",
    "pytest",
    "reprlib",
    "six",
    "types",
    "typing",
    "unittest",
    "warnings",
    "django.contrib.auth.decorators",
    "django.db.transaction",
    "django.test",
    "django.utils",
    "django.views.decorators",
    "click",
    "tenacity",
];

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Effect {
    pub(super) range: TextRange,
    /// The variables whose objects it changes. One that holds an import stands for that library.
    pub(super) touched: Vec<(File, Name)>,
    /// Whether it is a definition that registers itself, and no statement that is there to act.
    pub(super) registers: bool,
    /// Whether it may matter in which order its like run.
    pub(super) is_ordered: bool,
}

#[salsa::tracked]
pub(super) fn effects(db: &dyn Db, file: File) -> Vec<Effect> {
    let names = &Names::new(db, Former::NONE);
    let (index, all, mut found) = (names.index(file), statements(db, file), Vec::new());
    let mut note = |range: TextRange, mut touched: Vec<(File, Name)>, registers, is_ordered| {
        touched.retain(|it| it.1 != "__all__");
        if !touched.is_empty() && all.innermost(range.start()).is_some_and(|it| it.guard.is_none())
        {
            found.push(Effect { range, touched, registers, is_ordered });
        }
    };
    for store in index.stores.iter().filter(|it| index[it.target].scope == ScopeId::MODULE) {
        note(index[store.target].range, variable(names, file, store.target), false, true);
    }
    for (node, it) in index.nodes().filter(|(_, it)| it.scope == ScopeId::MODULE) {
        let is_statement = || {
            all.innermost(it.range.start())
                .is_some_and(|own| own.role == Role::Expression && own.range == it.range)
        };
        let mut search = Search { names, seen: FxHashSet::default() };
        match (it.kind, it.parent) {
            (_, Parent::Decorator(_)) => note(it.range, search.decorator(file, node), true, true),
            (Kind::Call { .. }, _) if is_statement() => {
                note(it.range, search.action(file, node), false, true)
            }
            (Kind::Call { .. }, _) => note(it.range, search.call(file, node, DEPTH), true, true),
            _ => {}
        }
    }
    let classes = index
        .scope_ids()
        .filter(|&it| index[it].kind == ScopeKind::Class && index.owner(it) == ScopeId::MODULE);
    for class in classes {
        let Some(name) = index[class].name else { continue };
        let (touched, is_ordered) =
            Search { names, seen: FxHashSet::default() }.hooks(file.scope(class));
        note(index[name].range, touched, true, is_ordered);
    }
    found.sort_by_key(|it| it.range.start());
    found
}

/// The name that an expression starts with.
fn root(index: &Index, node: NodeId) -> NodeId {
    let inner = |&it: &NodeId| match index[it].kind {
        Kind::Attr { value, .. }
        | Kind::Subscript { value, .. }
        | Kind::Call { func: value, .. }
        | Kind::Keyword { value, .. } => Some(value),
        _ => None,
    };
    std::iter::successors(Some(node), inner).last().unwrap_or(node)
}

/// The module's variable that `node` starts with, here and where it is defined.
fn variable(names: &Names, file: File, node: NodeId) -> Vec<(File, Name)> {
    let index = names.index(file);
    let root = root(index, node);
    let Some((ScopeId::MODULE, name)) = index.root_variable(root) else { return Vec::new() };
    let defined =
        names.definitions(file.node(root)).into_iter().filter(|it| names.in_workspace(it.0));
    let mut all: Vec<_> =
        defined.map(|(file, it)| (file, Name::new(&names.index(file)[it.name]))).collect();
    if all.is_empty() && !names.global(file, &index[name]).is_empty() {
        all.push((file, index[name].into()));
    }
    all.dedup();
    all
}

struct Search<'a, 'db> {
    names: &'a Names<'db>,
    seen: FxHashSet<ScopeRef>,
}

impl Search<'_, '_> {
    /// The workspace's functions and classes that `callee` is, unless it may be anything else.
    fn callees(&self, file: File, callee: NodeId) -> Option<Vec<ScopeRef>> {
        let scope = |(file, binding): (File, &crate::index::Binding)| match binding.bound {
            Bound::Function(it) | Bound::Class(it) if self.names.in_workspace(file) => {
                Some(file.scope(it))
            }
            _ => None,
        };
        let all: Option<Vec<_>> =
            self.names.definitions(file.node(callee)).into_iter().map(scope).collect();
        all.filter(|it| !it.is_empty())
    }

    /// What a call whose result is dropped changes.
    fn action(&mut self, file: File, call: NodeId) -> Vec<(File, Name)> {
        let index = self.names.index(file);
        let is_own = |(there, name): &(File, Name)| !is_plain_import(self.names.db, *there, name);
        let arguments = index
            .arguments(call)
            .iter()
            .flat_map(|&it| variable(self.names, file, it))
            .filter(is_own);
        match self.callees(file, index.callee(call)) {
            Some(_) => arguments.chain(self.call(file, call, DEPTH)).collect(),
            None => arguments.chain(variable(self.names, file, call)).collect(),
        }
    }

    fn decorator(&mut self, file: File, node: NodeId) -> Vec<(File, Name)> {
        let index = self.names.index(file);
        let callee = index.callee(node);
        if self.callees(file, callee).is_some() {
            return self.call(file, node, DEPTH);
        }
        let is_in = |name: &str, package: &str| {
            name.strip_prefix(package).is_some_and(|it| it.starts_with('.'))
        };
        let is_inert = index.name_of(callee).is_some_and(|it| TRANSPARENT.contains(&it))
            || self
                .names
                .qualified(file.node(callee))
                .is_some_and(|name| INERT.iter().any(|it| is_in(&name, it)));
        if is_inert { Vec::new() } else { variable(self.names, file, node) }
    }

    /// What calling the callee of `node` is seen to change.
    fn call(&mut self, file: File, node: NodeId, depth: usize) -> Vec<(File, Name)> {
        let index = self.names.index(file);
        let callee = index.callee(node);
        let Some(scopes) = self.callees(file, callee) else {
            return if is_mutator(index, callee) {
                variable(self.names, file, callee)
            } else {
                Vec::new()
            };
        };
        let names = self.names;
        let run = |it: ScopeRef| match names.for_scope(it)[it.scope].kind {
            ScopeKind::Class => ["__new__", "__init__", "__call__"]
                .iter()
                .flat_map(|name| names.nearest_definitions(it, name))
                .collect(),
            _ => vec![it],
        };
        scopes.into_iter().flat_map(run).flat_map(|it| self.function(it, depth)).collect()
    }

    /// What making `class` changes, and whether the order of that may matter.
    fn hooks(&mut self, class: ScopeRef) -> (Vec<(File, Name)>, bool) {
        let names = self.names;
        let (ancestry, metaclasses) = (names.ancestry(class), names.metaclasses(class));
        let makers = metaclasses.iter().flat_map(|&it| names.ancestry(it).order.clone());
        let made = makers
            .flat_map(|it| ["__new__", "__init__"].map(|name| names.defined_in(it, name)))
            .flatten();
        let told =
            ancestry.order[1..].iter().flat_map(|&it| names.defined_in(it, "__init_subclass__"));
        let (own, foreign): (Vec<_>, Vec<_>) =
            made.chain(told).partition(|it| names.in_workspace(it.file));
        let touched: Vec<_> = own.into_iter().flat_map(|it| self.function(it, DEPTH)).collect();
        if !touched.is_empty() {
            return (touched, true);
        }
        let is_listed = ancestry.order[1..].iter().any(|it| names.in_workspace(it.file))
            && is_listing(names, &ancestry.order[1..]);
        let is_hooked = foreign.iter().any(|it| it.file.place(names.db) != Place::Stdlib)
            || ancestry.misses_an_import;
        let is_known = is_listed || (is_hooked && names.record(class) != Some(Record::Model));
        let bases = names.bases(class).filter(|_| is_known);
        (bases.flat_map(|it| variable(names, class.file, it)).collect(), false)
    }

    /// What `function` changes that outlives it. A wrapper that it makes does not run yet.
    fn function(&mut self, function: ScopeRef, depth: usize) -> Vec<(File, Name)> {
        let (names, file) = (self.names, function.file);
        if depth == 0 || !names.in_workspace(file) || !self.seen.insert(function) {
            return Vec::new();
        }
        let (index, range) = (names.index(file), names.index(file)[function.scope].range);
        let runs = |node: NodeId| {
            let mut inner =
                index.enclosing(index[node].scope).take_while(|it| *it != function.scope);
            range.contains_range(index[node].range) && !inner.any(|it| is_wrapper(index, it))
        };
        let rebound = uses_within(global_uses(names.db, file), range)
            .iter()
            .filter(|it| it.is_write && runs(it.node));
        let mut touched: Vec<_> = rebound.flat_map(|it| variable(names, file, it.node)).collect();
        let calls: Vec<_> = index
            .nodes()
            .filter(|(id, it)| {
                matches!(it.kind, Kind::Call { .. }) && range.contains_range(it.range) && runs(*id)
            })
            .map(|it| it.0)
            .collect();
        let stored = index.stores.iter().map(|it| it.target).filter(|&it| runs(it));
        let mutated = calls.iter().map(|&it| index.callee(it)).filter(|&it| is_mutator(index, it));
        for changed in stored.chain(mutated) {
            touched.extend(variable(names, file, changed));
            touched.extend(shared_through_class(names, function, changed));
        }
        touched.extend(calls.into_iter().flat_map(|it| self.call(file, it, depth - 1)));
        touched
    }
}

fn is_mutator(index: &Index, callee: NodeId) -> bool {
    let changes =
        |it: &str| MUTATORS.contains(&it) || it.starts_with("register") || it.starts_with("add_");
    index.receiver(callee).is_some() && index.name_of(callee).is_some_and(changes)
}

fn is_wrapper(index: &Index, scope: ScopeId) -> bool {
    let takes_any =
        index.params(scope).iter().any(|it| !it.kind.takes_keyword() && !it.kind.takes_position());
    index[scope].kind == ScopeKind::Class || takes_any || index.has_decorator(scope, "wraps")
}

/// Whether the workspace lists the subclasses of one of `ancestors`.
fn is_listing(names: &Names, ancestors: &[ScopeRef]) -> bool {
    let files = crate::scan::files_with(names.db, "__subclasses__", crate::scan::Among::Code);
    let spells_one = |&file: &File| {
        let mut titles =
            ancestors.iter().filter_map(|it| names.for_scope(*it).scope_name(it.scope));
        titles.any(|it| it != "object" && names.index(file).name_id(it).is_some())
    };
    is_named_in_code(names.db, "__subclasses__") && files.iter().any(spells_one)
}

/// The class of the method `function`, if `changed` is in a container that the method got through a
/// parameter, as in `cls.registry[name] = cls`, and did not just make.
fn shared_through_class(
    names: &Names,
    function: ScopeRef,
    changed: NodeId,
) -> Option<(File, Name)> {
    let (index, all) = (names.index(function.file), statements(names.db, function.file));
    let class = index.class_of(function.scope)?;
    let (Kind::Attr { value: container, .. } | Kind::Subscript { value: container, .. }) =
        index[changed].kind
    else {
        return None;
    };
    index.receiver(container).and_then(|it| index.param(function.scope, index.name_of(it)?))?;
    let text = index.text(index[container].range);
    let is_made = index.stores.iter().any(|it| {
        let at = index[it.target].range;
        index.text(at) == text
            && index[function.scope].range.contains_range(at)
            && all
                .innermost(at.start())
                .is_some_and(|it| it.block.contains_range(index[changed].range))
    });
    let outermost = index.enclosing(class).filter_map(|it| index.scope_name(it)).last()?;
    (!is_made).then(|| (function.file, outermost.into()))
}
