//! Where a value goes, followed forwards from where it is made.

use rustc_hash::FxHashSet;

use super::names::is_aliased;
use super::{NodeRef, Resolver, ScopeRef, Symbol, Value};
use crate::index::{Bound, Ctx, Kind, NodeId, Op, ParamKind, Parent, ScopeId, ScopeKind};

/// A use of a traced value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sink {
    /// This call calls it.
    Called(NodeRef),
    /// It decorates this function or class.
    Decorates(ScopeRef),
    /// This node is one of its attributes.
    Attribute(NodeRef),
    /// This node is a subscript of it.
    Subscripted(NodeRef),
    /// This node tests whether it contains something.
    Searched(NodeRef),
    /// It is compared with something, or used as a key.
    Compared,
    /// This call unpacks it into keywords.
    Unpacked(NodeRef),
    /// This call, or this assignment's target, hands it to code outside the workspace.
    Library(NodeRef),
    /// It becomes something that has this annotation.
    Declared(NodeRef),
    /// It cannot be followed any further.
    Lost,
}

/// Library functions that only look at an argument.
const HARMLESS: &[&str] = &[
    "isinstance",
    "issubclass",
    "len",
    "repr",
    "str",
    "bool",
    "id",
    "hash",
    "callable",
    "hasattr",
    "type",
    "super",
    "any",
    "all",
    "sum",
    "join",
    "format",
    "raises",
    "warns",
];

/// Library functions whose result has their first argument's elements.
const COPYING: &[&str] = &[
    "list",
    "tuple",
    "set",
    "frozenset",
    "sorted",
    "reversed",
    "iter",
    "dict",
    "copy",
    "deepcopy",
    "OrderedDict",
];

struct Trace<'r, 'db> {
    resolver: &'r Resolver<'db>,
    /// Nodes that hold the value, inside this many containers.
    pending: Vec<(NodeRef, u8)>,
    sinks: Vec<Sink>,
}

impl<'db> Resolver<'db> {
    pub(crate) fn trace(&self, start: NodeRef) -> Vec<Sink> {
        self.trace_all([start])
    }

    pub(crate) fn trace_all(&self, starts: impl IntoIterator<Item = NodeRef>) -> Vec<Sink> {
        let mut trace = Trace {
            resolver: self,
            pending: starts.into_iter().map(|start| (start, 0)).collect(),
            sinks: Vec::new(),
        };
        let mut seen = FxHashSet::default();
        while let Some((at, nesting)) = trace.pending.pop() {
            if !self.step() || nesting > 3 {
                trace.sinks.push(Sink::Lost);
            } else if seen.insert((at, nesting)) {
                trace.follow(at, nesting);
            }
        }
        trace.sinks.dedup();
        trace.sinks
    }

    /// Every node that may read the variable or member `name` of `scope`, unless they cannot all
    /// be found.
    pub(crate) fn reads(&self, scope: ScopeRef, name: &str) -> Option<Vec<NodeRef>> {
        let index = self.of(scope);
        let is_class = index[scope.scope].kind == ScopeKind::Class;
        if !is_class && scope.scope != ScopeId::MODULE {
            let index = self.index(scope.file);
            let reads = |&node: &NodeId| match index[node].kind {
                Kind::Name { name, ctx: Ctx::Load } => {
                    index.lookup(index[node].scope, name) == scope.scope
                }
                _ => false,
            };
            return Some(
                index
                    .nodes_named_in(name, index[scope.scope].range)
                    .filter(reads)
                    .map(|node| scope.file.node(node))
                    .collect(),
            );
        }
        let origins = self.origins(scope, name);
        let has = |symbols: &[Symbol]| {
            symbols.iter().any(|symbol| *symbol == Symbol::In(scope) || origins.contains(symbol))
        };
        let holds = |owner: &Value| match *owner {
            Value::Module(module) => has(&self.module_member(module, name)),
            Value::AnyModule => !is_class,
            Value::Instance(class, super::Exactness::Exact)
            | Value::Class(class, super::Exactness::Exact)
                if !self.forwards(class) =>
            {
                is_class && self.derives(class, scope)
            }
            Value::Instance(class, _) | Value::Class(class, _) | Value::Super(class) => {
                is_class
                    && (self.forwards(class)
                        || self.is_protocol(class)
                        || self.may_meet(scope, class))
            }
            _ => false,
        };
        let may_hold = |object: NodeRef| {
            let owners = self.eval(object);
            (owners.open && is_class) || owners.known.iter().any(holds)
        };
        let mut found = Vec::new();
        for &file in self.search(name)? {
            let index = self.index(file);
            let nodes = index.nodes_named(name);
            self.spend(nodes.len() as u32 / 4).then_some(())?;
            for node in nodes {
                match index[node].kind {
                    Kind::Name { ctx: Ctx::Load, .. }
                        if has(&self.name_origins(file.node(node))) =>
                    {
                        found.push(file.node(node))
                    }
                    Kind::Attr { value, ctx: Ctx::Load, .. } if may_hold(file.node(value)) => {
                        found.push(file.node(node))
                    }
                    Kind::ImportMember { import, .. }
                        if is_aliased(index, import)
                            && has(&self.imported(file, import))
                            && self.step() =>
                    {
                        let alias = index[index[import].alias?].name()?;
                        found.extend(self.reads(
                            file.scope(index.lookup(index[import].scope, alias)),
                            &index[alias],
                        )?);
                    }
                    _ => {}
                }
            }
            for call in
                index.nodes_named("getattr").into_iter().filter_map(|node| index.call_of(node))
            {
                if index.positional(call, 1).and_then(|key| index.string(key)) == Some(name)
                    && may_hold(file.node(index.positional(call, 0)?))
                {
                    found.push(file.node(call));
                }
            }
        }
        Some(found)
    }
}

impl Trace<'_, '_> {
    fn go(&mut self, nodes: Option<Vec<NodeRef>>, nesting: u8) {
        match nodes {
            Some(nodes) => self.pending.extend(nodes.into_iter().map(|node| (node, nesting))),
            None => self.sinks.push(Sink::Lost),
        }
    }

    fn follow(&mut self, at: NodeRef, nesting: u8) {
        let (resolver, file) = (self.resolver, at.file);
        let index = resolver.index(file);
        match index[at.node].parent {
            Parent::Consumed | Parent::Annotation | Parent::Docstring | Parent::Base(_) => {}
            Parent::Lost => self.sinks.push(Sink::Lost),
            Parent::Decorator(decorated) => self.sinks.push(Sink::Decorates(file.scope(decorated))),
            Parent::Assigned => self.assigned(at, nesting),
            Parent::Default(function) => {
                let param =
                    index.params(function).iter().find(|param| param.default == Some(at.node));
                self.go(
                    param
                        .and_then(|param| resolver.reads(file.scope(function), &index[param.name])),
                    nesting,
                );
            }
            Parent::Returned => {
                let Some(function) = index.enclosing_function(index[at.node].scope) else { return };
                self.sinks.extend(
                    index[function].returns.map(|annotation| Sink::Declared(file.node(annotation))),
                );
                let callers = resolver.callers(file.scope(function));
                self.go(
                    callers.complete.then(|| callers.calls.iter().map(|site| site.call).collect()),
                    nesting,
                );
            }
            Parent::Node(parent) => self.operand(at, file.node(parent), nesting),
        }
    }

    fn assigned(&mut self, at: NodeRef, nesting: u8) {
        let (resolver, file) = (self.resolver, at.file);
        let index = resolver.index(file);
        for binding in index.bindings_of_value(at.node) {
            self.sinks
                .extend(binding.annotation.map(|annotation| Sink::Declared(file.node(annotation))));
            self.go(resolver.reads(file.scope(binding.scope), &index[binding.name]), nesting);
        }
        for store in index.stores.iter().filter(|store| store.value == Some(at.node)) {
            let Kind::Attr { value: object, name, .. } = index[store.target].kind else {
                self.sinks.push(Sink::Lost);
                continue;
            };
            let owners = resolver.eval(file.node(object));
            self.sinks.extend(owners.open.then_some(Sink::Lost));
            for owner in &owners.known {
                match *owner {
                    Value::Instance(class, _) | Value::Class(class, _)
                        if resolver.is_ours(class.file) =>
                    {
                        self.go(resolver.reads(class, &index[name]), nesting)
                    }
                    Value::Module(module) if resolver.is_ours(module.0) => self
                        .go(resolver.reads(module.0.scope(ScopeId::MODULE), &index[name]), nesting),
                    _ => self.sinks.push(Sink::Library(file.node(store.target))),
                }
            }
        }
    }

    fn operand(&mut self, at: NodeRef, parent: NodeRef, nesting: u8) {
        let (resolver, file) = (self.resolver, at.file);
        let index = resolver.index(file);
        let grandparent = index.parent(parent.node).map(|node| file.node(node));
        match (index[parent.node].kind, nesting.checked_sub(1)) {
            (Kind::Call { func, .. }, _) if func == at.node => {
                self.sinks.extend((nesting == 0).then_some(Sink::Called(parent)))
            }
            (Kind::Call { .. }, _) => self.argument(at, parent, nesting),
            (Kind::Keyword { .. }, _) => match grandparent {
                Some(call) => self.argument(parent, call, nesting),
                None => self.sinks.push(Sink::Lost),
            },
            (Kind::Attr { name, .. }, None) => {
                self.sinks.push(Sink::Attribute(parent));
                if &index[name] == "copy" {
                    self.pending
                        .extend(index.call_of(parent.node).map(|call| (file.node(call), 0)));
                }
            }
            (Kind::Attr { name, .. }, Some(inner)) => {
                let result = match &index[name] {
                    "get" | "pop" | "setdefault" | "popleft" => inner,
                    "values" | "keys" | "copy" | "popitem" => nesting,
                    "items" => nesting + 1,
                    _ => return,
                };
                self.go(index.call_of(parent.node).map(|call| vec![file.node(call)]), result);
            }
            (Kind::Subscript { value, .. }, _) if value != at.node => {
                self.sinks.push(Sink::Compared)
            }
            (Kind::Subscript { index: key, .. }, None) => {
                self.sinks.push(Sink::Subscripted(parent));
                // A generic class with its arguments is still that class.
                if index.call_of(parent.node).is_some()
                    && matches!(index[key].kind, Kind::Name { .. } | Kind::Subscript { .. })
                    && resolver.eval(at).known.iter().any(|value| matches!(value, Value::Class(..)))
                {
                    self.pending.push((parent, 0));
                }
            }
            (Kind::Subscript { index: key, .. }, Some(_)) if index[key].kind == Kind::Slice => {
                self.pending.push((parent, nesting))
            }
            (Kind::Subscript { .. } | Kind::Element(_) | Kind::Star(_), Some(inner)) => {
                self.pending.push((parent, inner))
            }
            // Only the last of the parts is the node's parent, so all of them are looked up.
            (Kind::Item { .. }, Some(inner)) => {
                let items = index.node_ids().filter(|&node| match index[node].kind {
                    Kind::Item { of, .. } | Kind::Element(of) => of == at.node,
                    _ => false,
                });
                self.pending.extend(items.map(|item| (file.node(item), inner)));
            }
            (Kind::DoubleStar(_), _) => match grandparent {
                Some(call)
                    if matches!(index[call.node].kind, Kind::Call { .. }) && nesting == 0 =>
                {
                    self.sinks.push(Sink::Unpacked(call));
                    if index.callee_name(call.node) == Some("dict") {
                        self.pending.push((call, 0));
                    }
                }
                Some(dict) if matches!(index[dict.node].kind, Kind::Dict(_)) => {
                    self.pending.push((dict, nesting))
                }
                _ => self.sinks.push(Sink::Lost),
            },
            (Kind::Same(_), _) => {
                self.pending.push((parent, nesting));
                self.assigned(at, nesting);
            }
            (Kind::Binary { op: Op::Contains, right, .. }, None) if right == at.node => {
                self.sinks.push(Sink::Searched(parent))
            }
            (
                Kind::Either(..)
                | Kind::Await(_)
                | Kind::Entered(_)
                | Kind::Pair { .. }
                | Kind::Binary { op: Op::Union, .. },
                _,
            )
            | (Kind::Binary { op: Op::Add, .. }, Some(_)) => self.pending.push((parent, nesting)),
            (Kind::Binary { op: Op::Equal | Op::NotEqual | Op::Contains, .. }, _) => {
                self.sinks.push(Sink::Compared)
            }
            (Kind::Sequence(..) | Kind::Dict(_) | Kind::Comprehension { .. }, _) => {
                self.pending.push((parent, nesting + 1))
            }
            _ => {}
        }
    }

    /// `argument` is a positional argument of `call`, or one of its keyword nodes.
    fn argument(&mut self, argument: NodeRef, call: NodeRef, nesting: u8) {
        let resolver = self.resolver;
        let index = resolver.index(call.file);
        let callee = index.callee(call.node);
        let callees = resolver.eval(call.file.node(callee));
        let (functions, only_ours) = resolver.functions_called(&callees);
        if functions.is_empty() {
            let is_first = index.positional(call.node, 0) == Some(argument.node);
            let on_container = || match index[callee].kind {
                Kind::Attr { value, .. } => Some(call.file.node(value)),
                _ => None,
            };
            match index.name_of(callee).unwrap_or_default() {
                name if HARMLESS.contains(&name)
                    || name.starts_with("assert") && !name.starts_with("assertRaises") => {}
                "print" if index.name_of(argument.node) != Some("file") => {}
                "getattr" | "setattr" | "__setattr__" | "__getattribute__"
                    if is_first && nesting == 0 =>
                {
                    self.sinks.push(Sink::Attribute(call))
                }
                name if COPYING.contains(&name) && is_first => self.pending.push((call, nesting)),
                "cast" | "partial" | "wraps" | "staticmethod" | "classmethod"
                    if nesting == 0 && index.name_of(callee) != Some("partial") =>
                {
                    self.pending
                        .extend((index.name_of(callee) != Some("wraps")).then_some((call, nesting)))
                }
                "enumerate" | "zip" if nesting > 0 => self.pending.push((call, nesting + 1)),
                "enumerate" | "zip" => {}
                // The container now has the argument's items, so its readers are followed.
                "update" | "extend" if is_first => {
                    self.go(on_container().and_then(|container| self.holders(container)), nesting)
                }
                "append" | "add" if is_first && callees.open => self
                    .go(on_container().and_then(|container| self.holders(container)), nesting + 1),
                _ => self.sinks.push(if callees.open || only_ours {
                    Sink::Lost
                } else {
                    Sink::Library(call)
                }),
            }
            return;
        }
        if !only_ours {
            self.sinks.push(if callees.open { Sink::Lost } else { Sink::Library(call) });
        }
        for (function, bound) in functions {
            let header = resolver.of(function);
            let params = header.params(function.scope);
            let rest =
                |kind| params.iter().find(|param| param.kind == kind).map(|param| (param, 1));
            let filled = match index[argument.node].kind {
                Kind::Keyword { name, .. } => header
                    .param(function.scope, &index[name])
                    .map(|param| (param, 0))
                    .or_else(|| rest(ParamKind::Kwargs)),
                _ => (0..index.arguments(call.node).len())
                    .find(|&position| index.positional(call.node, position) == Some(argument.node))
                    .and_then(|position| {
                        params
                            .get(position + bound)
                            .filter(|param| param.kind.takes_position())
                            .map(|param| (param, 0))
                            .or_else(|| rest(ParamKind::Args))
                    }),
            };
            match filled {
                Some((param, packed)) => {
                    self.sinks.extend(
                        param
                            .annotation
                            .map(|annotation| Sink::Declared(function.file.node(annotation))),
                    );
                    self.go(resolver.reads(function, &header[param.name]), nesting + packed);
                }
                None => self.sinks.push(Sink::Lost),
            }
        }
    }

    /// The reads of the variable, or attribute of `self`, that `container` names.
    fn holders(&self, container: NodeRef) -> Option<Vec<NodeRef>> {
        let index = self.resolver.index(container.file);
        let scope = match index[container.node].kind {
            Kind::Name { name, .. } => {
                let scope = index.lookup(index[container.node].scope, name);
                let is_own = |binding: &crate::index::Binding| match binding.bound {
                    Bound::Param(position) => {
                        index.params(scope)[position as usize].kind == ParamKind::Kwargs
                    }
                    _ => true,
                };
                index.bindings(scope, name).iter().all(is_own).then_some(scope)?
            }
            Kind::Attr { value, .. } => index.class_of_receiver(value)?,
            _ => return None,
        };
        self.resolver.reads(container.file.scope(scope), index.name_of(container.node)?)
    }
}
