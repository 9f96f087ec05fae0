//! Which names that share a target's words have to do with it.
//!
//! Names that meet in a piece of code are tied, and a tie passes on. It is a judgement of meaning and
//! no proof: it chooses what is proposed, and each proposal is then proved as any rename is.

use std::collections::VecDeque;

use indexmap::{IndexMap, IndexSet};
use ruff_python_ast::name::Name;
use rustc_hash::FxHashMap;

use crate::db::{File, Place};
use crate::family::{Defined, Finder, Named};
use crate::flow::{Effort, Flow, Value, Values};
use crate::index::{Bound, Ctx, Kind, NodeId, ScopeId, ScopeKind};
use crate::names::{Former, Names, NodeRef, ScopeRef, Symbol};
use crate::workspace::paths;

/// The target is the first of the graph's names.
const TARGET: usize = 0;

/// Where names meet.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Meeting {
    /// The definitions of a class, or of the target's own scope.
    Members(ScopeRef),
    /// A function with all that is nested in it, or the body of a class without its methods.
    Code(ScopeRef),
    /// An expression at a module's top level, with what it is assigned to.
    Statement(NodeRef),
}

struct Graph<'a, 'db> {
    finder: &'a Finder<'a, 'db>,
    names: &'a Names<'db>,
    flow: Flow<'db>,
    all: Vec<&'a Named>,
    /// The position in `all` of each symbol's family.
    families: FxHashMap<Name, FxHashMap<Symbol, usize>>,
    meetings: IndexMap<Meeting, IndexSet<usize>>,
    /// Where the target's name means something else.
    foreign: IndexSet<Meeting>,
    /// A place that reads each variable.
    reads: FxHashMap<usize, NodeRef>,
}

/// For each of `found`, what ties it to `target`. `files` are all that spell any of them.
pub(super) fn trace(
    finder: &Finder,
    target: &Named,
    found: &[Defined],
    files: &[File],
) -> Vec<Option<String>> {
    let names = finder.names();
    let mut graph = Graph {
        finder,
        names,
        flow: Flow::new(names.db, Former::NONE),
        all: std::iter::once(target).chain(found.iter().map(|it| &it.named)).collect(),
        families: FxHashMap::default(),
        meetings: IndexMap::new(),
        foreign: IndexSet::new(),
        reads: FxHashMap::default(),
    };
    for (position, named) in graph.all.iter().enumerate() {
        let known = graph.families.entry(named.name.clone()).or_default();
        named
            .family(names.db)
            .symbols
            .iter()
            .for_each(|it| _ = known.entry(it.clone()).or_insert(position));
    }
    graph.add_members();
    files.iter().for_each(|&file| graph.add_uses(file));
    graph.spread().split_off(TARGET + 1)
}

impl Graph<'_, '_> {
    fn position(&self, name: &str, symbol: Symbol) -> Option<usize> {
        self.families.get(name)?.get(&symbol).copied()
    }

    /// The position of the function or class `scope`.
    fn of_scope(&self, scope: ScopeRef) -> Option<usize> {
        let index = self.names.index(scope.file);
        let owner = scope.file.scope(index.owner(scope.scope));
        self.position(index.scope_name(scope.scope)?, Symbol::In(owner))
    }

    /// The positions of the module `file` and of the packages around it.
    fn of_modules(&self, file: File) -> Vec<usize> {
        let (db, layout) = (self.names.db, self.names.layout);
        let stem = layout.module_of(db, file).stem(db);
        let stems = std::iter::once(stem).chain(paths::ancestors(stem));
        let position = |stem: &str| {
            let module = layout.module_at(db, Place::Workspace, stem)?;
            self.position(paths::name(stem), Symbol::Module(module))
        };
        stems
            .filter(|it| self.families.contains_key(paths::name(it)))
            .filter_map(position)
            .collect()
    }

    fn add_members(&mut self) {
        for (position, named) in self.all.iter().enumerate() {
            for scope in
                named.family(self.names.db).scopes().filter(|it| self.names.in_workspace(it.file))
            {
                let is_class = self.names.index(scope.file)[scope.scope].kind == ScopeKind::Class;
                // The target comes first.
                if is_class
                    || position == TARGET
                    || self.meetings.contains_key(&Meeting::Members(scope))
                {
                    self.meetings.entry(Meeting::Members(scope)).or_default().insert(position);
                }
            }
        }
    }

    fn add_uses(&mut self, file: File) {
        let (index, modules) = (self.names.index(file), self.of_modules(file));
        let is_wanted =
            |node: &NodeId| index.name_of(*node).is_some_and(|it| self.families.contains_key(it));
        for node in index.node_ids().filter(is_wanted).collect::<Vec<_>>() {
            let (at, name) = (file.node(node), index.name_of(node).unwrap_or_default());
            let symbols =
                self.flow.with_effort(Effort::Local, || self.finder.referents(&self.flow, at));
            let mut met: Vec<_> =
                symbols.iter().filter_map(|it| self.position(name, it.clone())).collect();
            if symbols.is_empty() && matches!(index[node].kind, Kind::Attr { .. }) {
                met.extend(self.only_member(name));
            }
            let scope = index.scope_at(index[node].focus().start());
            let meetings = self.meetings_at(at, scope);
            if met.is_empty() {
                if !symbols.is_empty() && name == self.all[TARGET].name {
                    self.foreign.extend(meetings);
                }
                continue;
            }
            if matches!(index[node].kind, Kind::Name { ctx: Ctx::Load, .. }) {
                self.reads.entry(met[0]).or_insert(at);
            }
            met.extend(self.parameters_given(at));
            met.extend(index.enclosing(scope).filter_map(|it| self.of_scope(file.scope(it))));
            met.extend(&modules);
            meetings.into_iter().for_each(|it| self.meetings.entry(it).or_default().extend(&met));
        }
    }

    /// The family that an attribute of an unknown receiver most likely is.
    fn only_member(&self, name: &str) -> Option<usize> {
        let is_member = |symbol: &Symbol| matches!(symbol, Symbol::In(it) if self.names.for_scope(*it)[it.scope].kind == ScopeKind::Class);
        let mut members =
            self.families.get(name)?.iter().filter(|it| is_member(it.0)).map(|it| *it.1);
        members.next().filter(|&first| members.all(|it| it == first))
    }

    /// `scope` is the innermost function or class around `at`.
    fn meetings_at(&self, at: NodeRef, scope: ScopeId) -> Vec<Meeting> {
        let index = self.names.index(at.file);
        let function =
            index.enclosing(scope).filter(|&it| index[it].kind == ScopeKind::Function).last();
        if scope != ScopeId::MODULE {
            return vec![Meeting::Code(at.file.scope(function.unwrap_or(scope)))];
        }
        let bindings = index.bindings_named(scope, index.name_of(at.node).unwrap_or_default());
        let assigned = bindings.iter().filter(|it| it.node == at.node).flat_map(|it| {
            let value = if let Bound::Value(value) = it.bound { Some(value) } else { None };
            value.into_iter().chain(it.annotation)
        });
        let nodes = assigned.chain([at.node]);
        nodes.map(|it| Meeting::Statement(at.file.node(index.outermost(it)))).collect()
    }

    /// The parameters of the function that is called with `at`, or with one of its attributes.
    fn parameters_given(&self, at: NodeRef) -> Vec<usize> {
        let index = self.names.index(at.file);
        let argument = index.attributes_on(at.node).last().unwrap_or(at.node);
        let Some(call) = index.call_taking(argument) else { return Vec::new() };
        let (functions, _) = self.flow.with_effort(Effort::Local, || {
            self.flow.functions_called(&self.flow.values(at.file.node(index.callee(call))))
        });
        let ours =
            functions.into_iter().map(|it| it.0).filter(|it| self.names.in_workspace(it.file));
        let parameters = |function: ScopeRef| {
            let index = self.names.index(function.file);
            let all = index.params(function.scope).iter();
            all.filter_map(move |it| self.position(&index[it.name], Symbol::In(function)))
        };
        ours.flat_map(parameters).collect()
    }

    /// Breadth first, so each name is told by its shortest way to the target.
    fn spread(mut self) -> Vec<Option<String>> {
        let mut attended = vec![Vec::new(); self.all.len()];
        let mut meetings = std::mem::take(&mut self.meetings);
        meetings.retain(|it, met| met.contains(&TARGET) || !self.foreign.contains(it));
        meetings.iter().for_each(|(it, met)| met.iter().for_each(|&name| attended[name].push(*it)));
        let mut ties = vec![None; self.all.len()];
        ties[TARGET] = Some(String::new());
        let mut pending = VecDeque::from([TARGET]);
        while !pending.is_empty() {
            while let Some(known) = pending.pop_front() {
                for meeting in &attended[known] {
                    for other in meetings.swap_remove(meeting).into_iter().flatten() {
                        if ties[other].is_none() {
                            ties[other] = Some(self.tell(*meeting, known, other));
                            pending.push_back(other);
                        }
                    }
                }
            }
            for position in 0..ties.len() {
                let read = self.reads.get(&position).filter(|_| ties[position].is_none());
                let values =
                    read.map(|&it| self.flow.with_effort(Effort::Flow, || self.flow.values(it)));
                let classes = values.map(|it| self.classes_in(it)).unwrap_or_default();
                if let Some(class) = classes.into_iter().find(|&it| ties[it].is_some()) {
                    ties[position] = Some(format!("holds a `{}`", self.all[class].spelled));
                    pending.push_back(position);
                }
            }
        }
        ties
    }

    fn classes_in(&self, values: Values) -> Vec<usize> {
        let of_value = |value: Value| match value {
            Value::Collection(_, parts) => {
                parts.iter().flat_map(|it| self.classes_in(it.clone())).collect()
            }
            Value::Instance(class, _) | Value::Rows(_, class, _) => {
                Vec::from_iter(self.of_scope(class))
            }
            _ => Vec::new(),
        };
        self.flow.seen(values).flat_map(of_value).collect()
    }

    fn tell(&self, meeting: Meeting, known: usize, other: usize) -> String {
        let name = &self.all[known].spelled;
        let holds_it = |file| self.of_modules(file).contains(&other);
        match meeting {
            Meeting::Code(ScopeRef { file, .. }) | Meeting::Statement(NodeRef { file, .. })
                if holds_it(file) =>
            {
                format!("its code has `{name}`")
            }
            Meeting::Members(scope) => {
                format!("defined beside `{name}` in `{}`", self.names.title(scope))
            }
            Meeting::Code(scope) => format!("meets `{name}` in `{}`", self.names.title(scope)),
            Meeting::Statement(at) => format!("meets `{name}` at {}", self.names.place(at)),
        }
    }
}
