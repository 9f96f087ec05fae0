//! What a module does when it is imported, beyond binding its own names.

use ruff_python_ast::name::Name;
use ruff_text_size::TextRange;
use rustc_hash::FxHashSet;

use super::definition::is_plain_import;
use crate::db::{Db, File, Place};
use crate::facts::{GlobalUse, Role, global_uses, statements, uses_within};
use crate::index::{Bound, Ctx, Index, Kind, NodeId, Parent, ScopeId, ScopeKind, file_index};
use crate::models::standard::{MUTATORS, TRANSPARENT};
use crate::names::{Former, Names, NodeRef, Record, ScopeRef, is_named_in_code};
use crate::plan::calls::{self, DEPTH, calls_in, run_by, runs_with};
use crate::scan::{Among, files_with};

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

impl Effect {
    /// Whether it changes anything but the own variables of `file`.
    pub(super) fn is_outward(&self, db: &dyn Db, file: File) -> bool {
        self.is_ordered && self.touched.iter().any(|it| it.0 != file || is_library(db, it))
    }
}

#[salsa::tracked]
pub(super) fn effects(db: &dyn Db, file: File) -> Vec<Effect> {
    let names = &Names::new(db, Former::NONE);
    let (index, all, mut found) = (names.index(file), statements(db, file), Vec::new());
    let mut note = |range: TextRange, mut touched: Vec<(File, Name)>, registers, is_ordered| {
        touched.retain(|it| it.1 != "__all__");
        if !touched.is_empty() && all.guard_at(range.start()).is_none() {
            found.push(Effect { range, touched, registers, is_ordered });
        }
    };
    let runs = |scope| index.enclosing_function(scope).is_none() && !index.in_doctest(scope);
    for store in index.stores().iter().filter(|it| index[it.target].scope == ScopeId::MODULE) {
        note(index[store.target].range, variable(names, file, store.target), false, true);
    }
    for (node, it) in index.nodes().filter(|(_, it)| runs(it.scope)) {
        let is_statement = || {
            all.innermost(it.range.start())
                .is_some_and(|own| own.role == Role::Expression && own.range == it.range)
        };
        let mut search = Search { names, seen: FxHashSet::default() };
        match (it.kind, it.parent) {
            (Kind::Attr { ctx: Ctx::Delete, .. } | Kind::Subscript { ctx: Ctx::Delete, .. }, _) => {
                note(it.range, variable(names, file, node), false, true)
            }
            // A method's decorator mostly works on its class, so only a change that is seen counts.
            (_, Parent::Decorator(_)) if it.scope != ScopeId::MODULE => {
                note(it.range, search.call(file, node, DEPTH), true, true)
            }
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
pub(super) fn variable(names: &Names, file: File, node: NodeId) -> Vec<(File, Name)> {
    let index = names.index(file);
    let root = root(index, node);
    let name = match index[root].kind {
        Kind::Name { name, .. } if index.may_be_global(root) => name,
        _ => return Vec::new(),
    };
    let defined =
        names.definitions(file.node(root)).into_iter().filter(|it| names.in_workspace(it.0));
    let mut all: Vec<_> =
        defined.map(|(file, it)| (file, Name::new(&names.index(file)[it.name]))).collect();
    if all.is_empty() && !names.global(file, &index[name]).is_empty() {
        all.push((file, index[name].into()));
    }
    // A loop's variable stands for each of the variables that it goes through.
    for binding in index.bindings(ScopeId::MODULE, name) {
        if let Bound::Value(value) = binding.bound
            && let Kind::Element(of) = index[value].kind
            && let Kind::Sequence(_, items) = index[of].kind
        {
            let named =
                index[items].iter().filter(|&&it| matches!(index[it].kind, Kind::Name { .. }));
            all.extend(named.filter_map(|&it| Some((file, index.name_of(it)?.into()))));
        }
    }
    all.dedup();
    all
}

struct Search<'a, 'db> {
    names: &'a Names<'db>,
    seen: FxHashSet<ScopeRef>,
}

impl Search<'_, '_> {
    /// What a call whose result is dropped changes.
    fn action(&mut self, file: File, call: NodeId) -> Vec<(File, Name)> {
        let index = self.names.index(file);
        let is_own = |it: &(File, Name)| !is_library(self.names.db, it);
        let arguments = index
            .arguments(call)
            .iter()
            .flat_map(|&it| variable(self.names, file, it))
            .filter(is_own);
        match run_by(self.names, file, call) {
            Some(_) => arguments.chain(self.call(file, call, DEPTH)).collect(),
            None if self.names.refers_to(file.node(index.callee(call)), &["builtins.print"]) => {
                vec![(file, "print".into())]
            }
            None => arguments.chain(variable(self.names, file, call)).collect(),
        }
    }

    fn decorator(&mut self, file: File, node: NodeId) -> Vec<(File, Name)> {
        let index = self.names.index(file);
        let callee = index.callee(node);
        if run_by(self.names, file, node).is_some() {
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
        let (names, index) = (self.names, self.names.index(file));
        let given =
            || index.arguments(node).iter().flat_map(|&it| variable(names, file, it)).collect();
        match run_by(names, file, node) {
            Some(all) => {
                let mut touched: Vec<_> =
                    all.iter().flat_map(|&it| self.function(it, depth)).collect();
                let changed =
                    all.iter().flat_map(|&it| changed_arguments(names, file.node(node), it));
                touched.extend(changed.flat_map(|it| variable(names, file, it)));
                touched
            }
            None if is_mutator(index, index.callee(node)) => variable(names, file, node),
            None if index.callee_name(node) == Some("next") => given(),
            None => Vec::new(),
        }
    }

    /// What making `class` changes, and whether the order of that may matter.
    fn hooks(&mut self, class: ScopeRef) -> (Vec<(File, Name)>, bool) {
        let names = self.names;
        let ancestry = names.ancestry(class);
        let (own, foreign): (Vec<_>, Vec<_>) =
            calls::hooks(names, class).into_iter().partition(|it| names.in_workspace(it.file));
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

    /// What `function` changes that outlives it.
    fn function(&mut self, function: ScopeRef, depth: usize) -> Vec<(File, Name)> {
        let (names, file) = (self.names, function.file);
        if depth == 0 || !names.in_workspace(file) || !self.seen.insert(function) {
            return Vec::new();
        }
        let (index, range) = (names.index(file), names.index(file)[function.scope].range);
        let rebound = uses_within(global_uses(names.db, file), range)
            .iter()
            .filter(|it| it.is_write && runs_with(index, function.scope, it.node));
        let mut touched: Vec<_> = rebound.flat_map(|it| variable(names, file, it.node)).collect();
        for changed in changes_in(names, function) {
            touched.extend(variable(names, file, changed));
            touched.extend(shared_through_class(names, function, changed));
        }
        touched.extend(calls_in(names.db, function).flat_map(|it| self.call(file, it, depth - 1)));
        touched
    }
}

fn is_mutator(index: &Index, callee: NodeId) -> bool {
    let changes = |it: &str| {
        MUTATORS.contains(&it)
            || it.starts_with("pop")
            || it.starts_with("register")
            || it.starts_with("add_")
    };
    index.receiver(callee).is_some() && index.name_of(callee).is_some_and(changes)
}

/// The stores of `function`, and the methods that it calls to change their receivers.
fn changes_in<'db>(
    names: &Names<'db>,
    function: ScopeRef,
) -> impl Iterator<Item = NodeId> + use<'db> {
    let index = names.index(function.file);
    let stored = index
        .stores()
        .iter()
        .map(|it| it.target)
        .filter(move |&it| runs_with(index, function.scope, it));
    let callees = calls_in(names.db, function).map(|it| index.callee(it));
    stored.chain(callees.filter(|&it| is_mutator(index, it)))
}

/// The arguments of `call` whose objects `function` changes.
fn changed_arguments(names: &Names, call: NodeRef, function: ScopeRef) -> Vec<NodeId> {
    let (index, there) = (names.index(call.file), names.index(function.file));
    let is_bound = there.class_of(function.scope).is_some()
        && !there.has_decorator(function.scope, "staticmethod");
    let argument = |changed: NodeId| {
        let name = there.name_of(root(there, changed))?;
        let position =
            there.params(function.scope).iter().position(|it| there[it.name] == *name)?;
        index.argument(call.node, position.checked_sub(is_bound.into())?, name)
    };
    changes_in(names, function).filter_map(argument).collect()
}

/// Whether the workspace lists the subclasses of one of `ancestors`.
fn is_listing(names: &Names, ancestors: &[ScopeRef]) -> bool {
    let files = files_with(names.db, "__subclasses__", Among::Code);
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
    let is_made = index.stores().iter().any(|it| {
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

/// Whether a touched variable stands for an import or a builtin.
pub(super) fn is_library(db: &dyn Db, (file, name): &(File, Name)) -> bool {
    is_plain_import(db, *file, name) || !file_index(db, *file).declares(ScopeId::MODULE, name)
}

/// Whether a function of `file` rebinds its variable `name`.
pub(super) fn is_rebound(names: &Names, file: File, name: &str) -> bool {
    global_uses(names.db, file)
        .iter()
        .any(|it| it.is_write && names.index(file).name_of(it.node) == Some(name))
}

/// Whether any code of `file` is seen to change its variable `name`, or the object in it.
pub(super) fn is_changed(names: &Names, file: File, name: &str) -> bool {
    let index = names.index(file);
    let changes = |it: &GlobalUse| {
        let mut outer = std::iter::successors(Some(it.node), |&it| index.parent(it))
            .take_while(|&outer| root(index, outer) == it.node);
        outer.any(|it| index.store_to(it).is_some() || is_mutator(index, it))
    };
    let mut uses =
        global_uses(names.db, file).iter().filter(|it| index.name_of(it.node) == Some(name));
    uses.any(|it| it.is_write || changes(it))
}
