//! Where a value goes, followed forwards from where it is made.

use rustc_hash::FxHashSet;

use super::{Call, Flow, Reads, Unknown, Value, Values};
use crate::db::File;
use crate::facts::{Operation, Owner, operations};
use crate::index::{Ctx, Kind, Op, ParamKind, Parent, ScopeId, ScopeKind};
use crate::models::Action;
use crate::models::standard::{
    CALLS_ITS_ARGUMENT, COPYING, LOOKING_BUILTINS, LOOKING_METHODS, RELAYS,
};
use crate::names::{NodeRef, ScopeRef};

/// A use of a traced value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sink {
    /// This call calls it.
    Called(NodeRef),
    /// This call hands it to a library, which calls it with the arguments after it and drops the result.
    Relayed(NodeRef),
    /// It decorates this function or class.
    Decorates(ScopeRef),
    /// This node is one of its attributes.
    Attribute(NodeRef),
    /// This node is a subscript of it.
    Subscripted(NodeRef),
    /// This node tests whether it contains something.
    Searched(NodeRef),
    /// It is compared with this, or looked for in it.
    Compared(NodeRef),
    /// It is stored as a key of this mapping.
    Key(NodeRef),
    /// It is what this operation by name is given as its key.
    Named(NodeRef),
    /// This operation by name works on its names.
    Reflected(NodeRef),
    /// This operator or f-string makes something else of it.
    Combined(NodeRef),
    /// This node is an element of it, or a key.
    Iterated(NodeRef),
    /// `+=` adds this to it.
    Extended(NodeRef),
    /// It becomes a member of a class, perhaps under a name such as `__len__`.
    Member { is_special: bool },
    /// It is a base of this class.
    Derived(ScopeRef),
    /// This call unpacks it into keywords.
    Unpacked(NodeRef),
    /// This call, or this assignment's target, hands it to code outside the workspace.
    Library { at: NodeRef, argument: NodeRef },
    /// It becomes something that has this annotation.
    Declared(NodeRef),
    /// It cannot be followed any further.
    Lost(Unknown),
}

impl Sink {
    /// The weightiest cause for which a value with these `sinks` was lost, if it was.
    pub(crate) fn loss(sinks: &[Self]) -> Option<Unknown> {
        sinks
            .iter()
            .filter_map(|it| if let Self::Lost(cause) = it { Some(*cause) } else { None })
            .max()
    }
}

struct Trace<'r, 'db> {
    flow: &'r Flow<'db>,
    /// Nodes that hold the value, inside this many containers.
    pending: Vec<(NodeRef, u8)>,
    sinks: Vec<Sink>,
    /// Whether the value is a string, which a [`Sink::Key`] then stands for in its mapping.
    is_text: bool,
    is_cut: bool,
    /// The variables and members whose reads it has gone to.
    holders: FxHashSet<(ScopeRef, &'db str, u8)>,
    /// Those of the file that it was in last.
    operations: (Option<File>, &'db [Operation]),
}

impl<'db> Flow<'db> {
    pub(crate) fn trace(&self, start: NodeRef) -> Vec<Sink> {
        self.shared_uses(start).unwrap_or_else(|| self.trace_all(Reads::all(vec![start])))
    }

    pub(crate) fn trace_all(&self, starts: Reads) -> Vec<Sink> {
        self.trace_nested(starts, 0, false)
    }

    /// The key that a use of a mapping reads, sets or tests for.
    pub(crate) fn key_at(&self, sink: Sink) -> Option<NodeRef> {
        let (Sink::Subscripted(at) | Sink::Searched(at) | Sink::Attribute(at)) = sink else {
            return None;
        };
        let index = self.names.for_node(at);
        let key = match index[at.node].kind {
            Kind::Subscript { index: key, .. } | Kind::Binary { left: key, .. } => key,
            Kind::Attr { name, .. } if matches!(&index[name], "get" | "pop" | "setdefault") => {
                index.positional(index.call_of(at.node)?, 0)?
            }
            _ => return None,
        };
        Some(at.file.node(key))
    }

    /// Follows a value that lies inside `nesting` containers at each start.
    pub(super) fn trace_nested(&self, starts: Reads, nesting: u8, is_text: bool) -> Vec<Sink> {
        let mut trace = Trace {
            flow: self,
            pending: Vec::new(),
            sinks: Vec::new(),
            is_text,
            is_cut: false,
            holders: FxHashSet::default(),
            operations: (None, &[]),
        };
        trace.go(starts, nesting);
        let mut seen = FxHashSet::default();
        let ((), met) = self.watching_limits(|| {
            while let Some((at, nesting)) = trace.pending.pop() {
                // Once a budget has cut it short, the value counts as going anywhere.
                if trace.is_cut {
                    break;
                }
                if !seen.insert((at, nesting)) {
                    continue;
                }
                match self.step() {
                    Err(cause) => trace.lose_to(Some(cause)),
                    // A value that is put in itself, as by `a = [a]`, would never end.
                    Ok(()) if nesting > 3 => trace.lose(),
                    Ok(()) => trace.follow(at, nesting),
                }
            }
        });
        if let Some(limit) =
            met.filter(|_| trace.sinks.iter().any(|it| matches!(it, Sink::Lost(_))))
        {
            trace.sinks.push(Sink::Lost(limit.into()));
        }
        trace.sinks.dedup();
        trace.sinks
    }
}

impl<'db> Trace<'_, 'db> {
    fn go_into(&mut self, scope: ScopeRef, name: &'db str, nesting: u8) {
        if self.holders.insert((scope, name, nesting)) {
            self.go(self.flow.reads(scope, name), nesting);
        }
    }

    fn go(&mut self, reads: Reads, nesting: u8) {
        self.pending.extend(reads.found.into_iter().map(|node| (node, nesting)));
        self.lose_to(reads.rest);
    }

    fn go_to(&mut self, node: Option<NodeRef>, nesting: u8) {
        match node {
            Some(node) => self.pending.push((node, nesting)),
            None => self.lose(),
        }
    }

    fn lose(&mut self) {
        self.sinks.push(Sink::Lost(Unknown::Untraced));
    }

    fn lose_to(&mut self, cause: Option<Unknown>) {
        self.is_cut |= matches!(cause, Some(Unknown::Limit(_)));
        self.sinks.extend(cause.map(Sink::Lost));
    }

    fn follow(&mut self, at: NodeRef, nesting: u8) {
        let (flow, file) = (self.flow, at.file);
        let index = flow.names.index(file);
        if let Some(more) = index.augmentation(at.node) {
            return self.sinks.extend((nesting == 0).then_some(Sink::Extended(file.node(more))));
        }
        if self.operations.0 != Some(file) {
            self.operations = (Some(file), operations(flow.db, file));
        }
        let operations = if nesting == 0 { self.operations.1 } else { &[] };
        let is_key = |it: &&Operation| it.key == Some(at.node) && it.action != Action::Unpack;
        if let Some(operation) = operations.iter().find(is_key) {
            return self.sinks.push(Sink::Named(file.node(operation.at)));
        }
        let on_it = operations.iter().filter(|it| it.owner == Owner::Object(at.node));
        self.sinks.extend(on_it.map(|it| Sink::Reflected(file.node(it.at))));
        match index[at.node].parent {
            Parent::Consumed | Parent::Annotation | Parent::Docstring => {}
            Parent::Base(class) => self.sinks.push(Sink::Derived(file.scope(class))),
            Parent::Lost => self.yielded(at, nesting),
            Parent::Decorator(decorated) => self.sinks.push(Sink::Decorates(file.scope(decorated))),
            Parent::Assigned => self.assigned(at, nesting),
            Parent::Default(function) => {
                let param =
                    index.params(function).iter().find(|param| param.default == Some(at.node));
                match param {
                    Some(param) => self.go_into(file.scope(function), &index[param.name], nesting),
                    None => self.lose(),
                }
            }
            Parent::Returned => {
                let Some(function) = index.enclosing_function(index[at.node].scope) else { return };
                self.sinks.extend(
                    index[function].returns.map(|annotation| Sink::Declared(file.node(annotation))),
                );
                self.go(flow.calls(file.scope(function)), nesting);
                // A decorator may make a property of it, whose reads are its calls.
                let may_be_property = index.class_of(function).is_some()
                    && index.params(function).len() == 1
                    && !index[index[function].decorators].is_empty();
                if may_be_property {
                    self.go(flow.reads_of_definition(file.scope(function)), nesting);
                }
            }
            Parent::Node(parent) => self.operand(at, file.node(parent), nesting),
        }
    }

    /// What a generator yields is an element of its calls, unless a decorator makes more of them.
    fn yielded(&mut self, at: NodeRef, nesting: u8) {
        let index = self.flow.names.index(at.file);
        let generator = index.enclosing_function(index[at.node].scope).filter(|&it| {
            let scope = &index[it];
            scope.is_generator
                && index[scope.results].binary_search(&at.node).is_ok()
                && index[scope.decorators]
                    .iter()
                    .all(|&it| matches!(index.name_of(it), Some("staticmethod" | "classmethod")))
        });
        match generator {
            Some(generator) => self.go(self.flow.calls(at.file.scope(generator)), nesting + 1),
            None => self.lose(),
        }
    }

    fn assigned(&mut self, at: NodeRef, nesting: u8) {
        let (flow, file) = (self.flow, at.file);
        let index = flow.names.index(file);
        let is_bindable =
            nesting == 0 && !self.is_text && index.callee_name(at.node) != Some("staticmethod");
        let member = |name: &str| Sink::Member {
            is_special: name.starts_with("__") && name.ends_with("__"),
        };
        for binding in index.bindings_of_value(at.node) {
            // An enum's own methods read the values of its members.
            if index[binding.scope].kind == ScopeKind::Class
                && flow.names.is_enum(file.scope(binding.scope))
            {
                let reads = index
                    .nodes_named_in("value", index[binding.scope].range)
                    .filter(|&it| index.receiver(it).is_some());
                self.pending.extend(reads.map(|it| (file.node(it), nesting)));
            }
            if index[binding.scope].kind == ScopeKind::Class && is_bindable {
                self.sinks.push(member(&index[binding.name]));
            }
            // As in `filter_backends = [Search]`, which a library's base class reads.
            if index[binding.scope].kind == ScopeKind::Class
                && flow.names.may_have_library_base(file.scope(binding.scope))
            {
                self.sinks.push(Sink::Library { at: file.node(binding.node), argument: at });
            }
            self.sinks
                .extend(binding.annotation.map(|annotation| Sink::Declared(file.node(annotation))));
            self.go_into(file.scope(binding.scope), &index[binding.name], nesting);
        }
        for store in index.stores_of(at.node) {
            let Kind::Attr { value: object, name, .. } = index[store.target].kind else {
                self.lose();
                continue;
            };
            let owners = flow.eval_for_edge(file.node(object));
            self.lose_to(owners.rest);
            if is_bindable
                && (index[name].starts_with("__")
                    || owners.known.iter().any(|it| matches!(it, Value::Class(..))))
            {
                self.sinks.push(member(&index[name]));
            }
            for owner in &owners.known {
                match *owner {
                    Value::Instance(class, _) | Value::Class(class, _)
                        if flow.names.in_workspace(class.file) =>
                    {
                        self.go_into(class, &index[name], nesting)
                    }
                    Value::Module(module) if flow.names.in_workspace(module.0) => {
                        self.go_into(module.0.scope(ScopeId::MODULE), &index[name], nesting)
                    }
                    _ => {
                        self.sinks.push(Sink::Library { at: file.node(store.target), argument: at })
                    }
                }
            }
        }
    }

    fn operand(&mut self, at: NodeRef, parent: NodeRef, nesting: u8) {
        let (flow, file) = (self.flow, at.file);
        let index = flow.names.index(file);
        let grandparent = index.parent(parent.node).map(|node| file.node(node));
        match (index[parent.node].kind, nesting.checked_sub(1)) {
            (Kind::Call { func, .. }, _) if func == at.node => {
                self.sinks.extend((nesting == 0).then_some(Sink::Called(parent)))
            }
            (Kind::Call { .. }, _) => self.argument(at, parent, nesting),
            (Kind::Keyword { .. }, _) => match grandparent {
                Some(call) => self.argument(parent, call, nesting),
                None => self.lose(),
            },
            (Kind::Attr { name, .. }, None) => {
                self.sinks.push(Sink::Attribute(parent));
                if &index[name] == "__class__" {
                    self.pending.push((parent, 0));
                } else if &index[name] == "copy" {
                    self.pending
                        .extend(index.call_of(parent.node).map(|call| (file.node(call), 0)));
                }
            }
            (Kind::Attr { name, .. }, Some(inner)) => {
                let call = index.call_of(parent.node).map(|call| file.node(call));
                match &index[name] {
                    "values" | "keys" | "copy" | "popitem" => self.go_to(call, nesting),
                    "items" => self.go_to(call, nesting + 1),
                    "get" | "pop" | "setdefault" | "popleft" => self.go_to(call, inner),
                    // Any other may give an element, as those of a generator do.
                    _ => self.pending.extend(call.map(|call| (call, inner))),
                }
            }
            (Kind::Subscript { value, ctx, .. }, _) if value != at.node => {
                self.sinks.push(if ctx == Ctx::Store { Sink::Key } else { Sink::Compared }(
                    file.node(value),
                ))
            }
            (Kind::Pair { key, .. }, None) if key == at.node && self.is_text => {
                self.sinks.extend(grandparent.map(Sink::Key))
            }
            (Kind::Element(_) | Kind::Star(_) | Kind::Item { .. }, None) => {
                self.sinks.push(Sink::Iterated(parent))
            }
            (Kind::Subscript { index: key, .. }, None) => {
                self.sinks.push(Sink::Subscripted(parent));
                // A generic class with its arguments is still that class.
                if index.call_of(parent.node).is_some()
                    && matches!(index[key].kind, Kind::Name { .. } | Kind::Subscript { .. })
                    && flow.eval(at).known.iter().any(|value| matches!(value, Value::Class(..)))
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
                self.pending.extend(index.parts_of(at.node).map(|item| (file.node(item), inner)));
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
                _ => self.lose(),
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
            (Kind::Binary { op: Op::Equal | Op::NotEqual | Op::Contains, left, right }, _) => self
                .sinks
                .push(Sink::Compared(file.node(if left == at.node { right } else { left }))),
            (Kind::Sequence(..) | Kind::Dict(_) | Kind::Comprehension { .. }, _) => {
                self.pending.push((parent, nesting + 1))
            }
            // As in `items * 2`, or `names - {"id"}`.
            (Kind::Binary { op: Op::Other, .. }, Some(_)) => self.pending.push((parent, nesting)),
            (Kind::Binary { .. } | Kind::Formatted(_) | Kind::Echo(_), _) => {
                self.sinks.push(Sink::Combined(parent))
            }
            (Kind::InstanceOf(_) | Kind::Not(_), _) => {}
            _ => self.lose(),
        }
    }

    /// `argument` is a positional argument of `call`, or one of its keyword nodes.
    fn argument(&mut self, argument: NodeRef, call: NodeRef, nesting: u8) {
        let flow = self.flow;
        let callees =
            flow.eval_for_edge(call.file.node(flow.names.index(call.file).callee(call.node)));
        let (functions, only_ours) = flow.functions_called(&callees);
        if functions.is_empty() && self.standard_call(argument, call, nesting, &callees) {
            return;
        }
        let is_foreign = |callee: &Value| match callee.definition() {
            // A class of the workspace may inherit its constructor.
            Some(scope) => {
                !flow.names.in_workspace(scope.file) || matches!(callee, Value::Class(..))
            }
            None => matches!(callee, Value::Unresolved(_) | Value::Instance(..)),
        };
        if !only_ours && callees.known.iter().any(is_foreign) {
            self.sinks.push(Sink::Library { at: call, argument });
            // It may hand back an element, as `max` and `random.choice` do.
            self.pending.extend(nesting.checked_sub(1).map(|inner| (call, inner)));
        }
        if callees.is_open()
            || (!only_ours && !callees.known.iter().all(is_foreign))
            || (only_ours && functions.is_empty())
        {
            self.lose_to(callees.rest.or(Some(Unknown::Untraced)));
        }
        for (function, bound) in functions {
            let call = Call::new(&flow.names, call, function, bound);
            let Some(param) = call.parameter_for(argument.node) else {
                // A call that cannot fit this function means another.
                if !call.fails() || callees.known.len() == 1 {
                    self.lose();
                }
                continue;
            };
            let is_packed = matches!(param.kind, ParamKind::Args | ParamKind::Kwargs);
            self.sinks.extend(param.annotation.map(|it| Sink::Declared(function.file.node(it))));
            let name = &flow.names.for_scope(function)[param.name];
            self.go_into(function, name, nesting + u8::from(is_packed));
        }
    }

    /// Follows the rows of the `parametrize` mark to the parameters of its test, if it has only one.
    fn rows(&mut self, mark: NodeRef, nesting: u8) -> bool {
        let (names, index) = (&self.flow.names, self.flow.names.index(mark.file));
        let Parent::Decorator(test) = index[mark.node].parent else { return false };
        let test = mark.file.scope(test);
        if !names.is_test(test) || index.keyword(mark.node, "indirect").is_some() {
            return false;
        }
        let params = index.params(test.scope).iter().map(|it| &index[it.name]);
        let filled: Vec<_> = params
            .filter(|it| names.parametrized(test, it).is_some_and(|it| it.0 == mark))
            .collect();
        let listed =
            index.positional(mark.node, 0).map(|it| index.strings_in(it).0).unwrap_or_default();
        let count = listed
            .iter()
            .filter_map(|&it| index.string(it))
            .flat_map(|it| it.split(','))
            .filter(|it| !it.trim().is_empty())
            .count();
        // A row of one name may be the value itself, or hold it.
        let depths = [nesting.checked_sub(2), (count == 1).then(|| nesting - 1)];
        for (name, depth) in
            filled.iter().flat_map(|name| depths.iter().flatten().map(move |it| (name, *it)))
        {
            self.go_into(test, name, depth);
        }
        // A name that the test does not take goes to a fixture.
        filled.len() == count && depths.iter().any(Option::is_some)
    }

    /// Follows `argument` through a builtin, or a method of a builtin type. False for any other call.
    fn standard_call(
        &mut self,
        argument: NodeRef,
        call: NodeRef,
        nesting: u8,
        callees: &Values,
    ) -> bool {
        let (flow, file) = (self.flow, call.file);
        let index = flow.names.index(file);
        let callee = index.callee(call.node);
        let is_first = index.positional(call.node, 0) == Some(argument.node);
        let receiver = index.receiver(callee).map(|it| file.node(it));
        // A variable that is called `copy` or `len` may hold anything.
        let name = index
            .name_of(callee)
            .filter(|_| receiver.is_some() || !callees.is_open())
            .unwrap_or_default();
        let is_relayed = |&(relay, position): &(&str, usize)| {
            relay == name && index.positional(call.node, position) == Some(argument.node)
        };
        match (name, receiver) {
            _ if nesting == 0
                && !self.is_text
                && RELAYS.contains(&name)
                && CALLS_ITS_ARGUMENT.iter().any(is_relayed) =>
            {
                // On an unknown object, the name may be of a method that does anything.
                let is_known = !callees.is_open()
                    || receiver.is_some_and(|it| index.class_of_receiver(it.node).is_some());
                if is_known { self.sinks.push(Sink::Relayed(call)) } else { self.lose() }
            }
            ("join" | "format", Some(_)) | ("str" | "format", None) if self.is_text => {
                self.sinks.push(Sink::Combined(call))
            }
            (name, _) if name.starts_with("assert") && !name.starts_with("assertRaises") => {
                let others = index.arguments(call.node).iter().filter(|&&it| it != argument.node);
                self.sinks.extend(
                    others
                        .map(|&it| file.node(it))
                        .chain(receiver.filter(|_| name.contains("_call")))
                        .map(Sink::Compared),
                )
            }
            (
                "get" | "pop" | "startswith" | "endswith" | "count" | "index" | "remove"
                | "discard",
                Some(receiver),
            ) if is_first => self.sinks.push(Sink::Compared(receiver)),
            ("setdefault", Some(receiver)) if is_first && self.is_text => {
                self.sinks.push(Sink::Key(receiver))
            }
            ("param" | "parametrize" | "skip" | "skipif" | "xfail", _)
                if matches!(index.name_of(argument.node), Some("id" | "ids" | "reason")) => {}
            ("skipIf" | "skipUnless", _) if self.is_text && !is_first => {}
            ("skip" | "skipTest" | "xfail" | "fail", _)
                if self.is_text
                    && nesting == 0
                    && crate::workspace::paths::is_test(file.path(flow.db)) => {}
            ("param", _)
                if !matches!(index[argument.node].kind, Kind::Keyword { .. })
                    && flow.names.refers_to(file.node(callee), &["pytest.param"]) =>
            {
                self.pending.push((call, nesting + 1))
            }
            ("parametrize", _) if index.positional(call.node, 1) == Some(argument.node) => {
                match nesting {
                    0 => self.sinks.push(Sink::Iterated(call)),
                    _ => return self.rows(call, nesting),
                }
            }
            ("raises" | "warns", _) if self.is_text => self.sinks.push(Sink::Compared(call)),
            ("get" | "pop", Some(_)) | ("getattr" | "next", None) if !is_first => {
                self.pending.push((call, nesting))
            }
            ("next", None) if nesting > 0 => self.pending.push((call, nesting - 1)),
            ("type", None) if index.arguments(call.node).len() > 1 => return false,
            ("type", None)
                if nesting == 0 && !self.is_text && index.arguments(call.node).len() == 1 =>
            {
                self.pending.push((call, 0))
            }
            (name, None) if LOOKING_BUILTINS.contains(&name) => {}
            (name, _) if LOOKING_METHODS.contains(&name) => {}
            ("print", None) if index.name_of(argument.node) != Some("file") => {}
            ("getattr" | "setattr" | "__setattr__" | "__getattribute__", _)
                if is_first && nesting == 0 =>
            {
                self.sinks.push(Sink::Attribute(call))
            }
            (name, _) if COPYING.contains(&name) && is_first => self.pending.push((call, nesting)),
            ("dict", None) => self.pending.push((call, nesting + 1)),
            ("cast" | "staticmethod" | "classmethod", _) if nesting == 0 => {
                self.pending.push((call, 0))
            }
            ("wraps", _) if nesting == 0 => {}
            ("enumerate" | "zip", None) if nesting > 0 => self.pending.push((call, nesting + 1)),
            ("enumerate" | "zip", None) => self.sinks.push(Sink::Iterated(call)),
            // The container now has the argument's items, so its readers are followed.
            ("update" | "extend", Some(container)) if is_first => {
                self.go(flow.holders(container), nesting)
            }
            ("append" | "add", Some(container)) if is_first && callees.is_open() => {
                self.go(flow.holders(container), nesting + 1)
            }
            _ => return false,
        }
        true
    }
}
