//! Follows one keyword from a call to what takes it, through any forwarding.

mod constructors;
mod elimination;

use super::exposure::callables;
use super::verdict::Gap;
use super::{Judge, Tally};
use crate::flow::{Call, Effort, Exactness, Sink, Truth, Unknown, Value, Values};
use crate::index::{Ctx, Kind, ParamKind};
use crate::models::standard::{CALLS_ITS_ARGUMENT, MOCK_ASSERTIONS};
use crate::names::{NodeRef, Record, ScopeRef, Symbol};
use crate::pack::path;
use crate::report::Evidence;
use crate::workspace::Module;

/// One keyword on its way to a parameter.
pub(super) struct Delivery<'j, 'db> {
    judge: &'j Judge<'db>,
    tally: &'j mut Tally,
    /// The functions that it has been passed through, each with the call that passed it.
    route: Vec<(ScopeRef, NodeRef)>,
    /// The calls on the way whose callee is unknown.
    unknown: Vec<NodeRef>,
    /// Whether it was seen to come to a function that has no use for it.
    has_dead_end: bool,
}

/// Whether a use of a mapping reads a key and leaves it there.
pub(super) fn only_looks(judge: &Judge, sink: Sink) -> bool {
    match sink {
        Sink::Subscripted(at) => {
            matches!(judge.names.for_node(at)[at.node].kind, Kind::Subscript { ctx: Ctx::Load, .. })
        }
        Sink::Attribute(at) => judge.names.for_node(at).name_of(at.node) == Some("get"),
        _ => true,
    }
}

impl<'j, 'db> Delivery<'j, 'db> {
    pub(super) fn new(judge: &'j Judge<'db>, tally: &'j mut Tally) -> Self {
        Self { judge, tally, route: Vec::new(), unknown: Vec::new(), has_dead_end: false }
    }

    /// Counts everything that the keyword of `call` can fill.
    pub(super) fn run(mut self, call: NodeRef) {
        self.call(call);
        for callee in std::mem::take(&mut self.unknown) {
            self.by_elimination(callee);
        }
        if self.has_dead_end && !self.tally.target && self.tally.open.is_none() {
            self.tally.other(None);
        }
    }

    fn call(&mut self, call: NodeRef) {
        let judge = self.judge;
        let index = judge.names.for_node(call);
        let callee = index.callee(call.node);
        let argument =
            |position| index.positional(call.node, position).map(|node| call.file.node(node));
        let receiver = match index[callee].kind {
            Kind::Attr { value, .. } => Some(call.file.node(value)),
            _ => None,
        };
        if let Some(spot) = judge.keywords_as_members(call) {
            let owners = judge.owners_at(&spot, "", judge.name);
            return match spot.usage.names == "nothing"
                || judge.family.classes.is_empty()
                || judge.are_strangers(&owners)
            {
                true => self.tally.other(None),
                false => judge.count_members(&owners, self.tally),
            };
        }
        let copied = match index.name_of(callee).unwrap_or_default() {
            "_replace" | "__replace__" => receiver,
            _ if judge.names.refers_to(
                call.file.node(callee),
                &["dataclasses.replace", "copy.replace", "attrs.evolve", "attrs.assoc"],
            ) =>
            {
                argument(0)
            }
            name if MOCK_ASSERTIONS.contains(&name) => {
                return self.callees(
                    &receiver.map_or_else(Values::unknown, |mock| judge.flow.values(mock)),
                    call,
                    receiver,
                );
            }
            "call" if judge.names.refers_to(call.file.node(callee), &["unittest.mock.call"]) => {
                return self.unknown.push(call);
            }
            // The keyword becomes a key, which the convention for keys follows.
            "dict" if judge.names.refers_to(call.file.node(callee), &["builtins.dict"]) => {
                return self.tally.other(None);
            }
            _ => None,
        };
        if let Some(original) = copied {
            let instances = judge.flow.values(original);
            let classes = self.tally.start(&instances).iter().filter_map(Value::class);
            return classes.for_each(|class| self.construct(class, Exactness::Exact, call));
        }
        if let (Some("update"), Some(mapping)) = (index.name_of(callee), receiver)
            && let Some(class) = judge
                .flow
                .seen_classes(judge.flow.eval(mapping))
                .find(|&class| judge.names.record(class) == Some(Record::TypedDict))
        {
            return self.construct(class, Exactness::Exact, call);
        }

        // Inside a function that was given the callee, this call's own argument says which it is.
        let mut callee = call.file.node(callee);
        for &(function, outer) in self.route.iter().rev() {
            let Some(given) = self.argument_for(callee, function, outer) else { break };
            callee = given;
        }
        let callees = judge.flow.values(callee);
        let is_ours = !judge.flow.functions_called(&callees).0.is_empty() && !callees.is_open();
        let handed = CALLS_ITS_ARGUMENT
            .iter()
            .find(|(name, _)| !is_ours && index.callee_name(call.node) == Some(name))
            .and_then(|&(_, position)| argument(position));
        let is_its_own = |callee: &Value| match *callee {
            Value::Function(function) | Value::Method(function, ..) => {
                judge.names.for_scope(function).takes_keyword(function.scope, judge.name)
            }
            _ => false,
        };
        match handed.map(|handed| (handed, judge.flow.values(handed))) {
            Some((handed, functions))
                if callees.any(is_its_own) != Truth::Yes
                    && (!callees.is_open()
                        || !judge.flow.functions_called(&functions).0.is_empty()) =>
            {
                self.tally.rests_on(Evidence::Flow);
                self.callees(&functions, call, Some(handed));
            }
            _ => self.callees(&callees, call, Some(callee)),
        }
    }

    /// What `call` passes for `read`, if that is a parameter of `function`.
    fn argument_for(&self, read: NodeRef, function: ScopeRef, call: NodeRef) -> Option<NodeRef> {
        let judge = self.judge;
        let position = (function.file == read.file)
            .then(|| judge.flow.parameter_read(function, read.node))??;
        let header = judge.names.for_scope(function);
        let bound = usize::from(header.class_of(function.scope).is_some());
        Call::new(&judge.names, call, function, bound).argument_for(position)
    }

    fn callees(&mut self, callees: &Values, call: NodeRef, written: Option<NodeRef>) {
        self.tally.rests_on(callees.evidence.max(Evidence::Hierarchy));
        let (known, rest) = callees.split();
        self.tally.note_loss(callees);
        if let Some(Unknown::Limit(limit)) = rest {
            self.tally.gap(Gap::Limit(limit));
        }
        // What a library hands out may be an object of the workspace, as `queryset.first()` is.
        let is_unknown = |callee: &Value| matches!(callee, Value::Unresolved(path) if self.judge.may_be_ours(path));
        if rest.is_some()
            || known.iter().any(is_unknown)
            || known.iter().all(|it| matches!(it, Value::None | Value::Mock(_)))
        {
            self.unknown.push(written.unwrap_or(call));
        }
        known.iter().for_each(|callee| self.callee(callee, call));
    }

    pub(super) fn callee(&mut self, callee: &Value, call: NodeRef) {
        let judge = self.judge;
        match *callee {
            Value::Function(function) | Value::Method(function, _, Exactness::Exact) => {
                self.function(function, call)
            }
            Value::Method(function, class, _) => {
                self.function(function, call);
                // An override may name what this one leaves to `**kwargs`, or lacks.
                let name = judge.names.for_scope(function).scope_name(function.scope);
                let is_override = |other: &ScopeRef| {
                    let header = judge.names.for_scope(*other);
                    let owner = header.class_of(other.scope).map(|it| other.file.scope(it));
                    header.scope_name(other.scope) == name
                        && owner.is_some_and(|it| it != class && judge.names.derives(it, class))
                };
                let index = judge.names.for_node(call);
                let through_super = index.text(index[call.node].range).starts_with("super(");
                self.tally.target = self.tally.target
                    || (!through_super
                        && name != Some("__init__")
                        && judge.family.functions.iter().any(is_override));
            }
            Value::Partial(ref inner) => self.callee(inner, call),
            Value::Class(class, exactness) => self.construct(class, exactness, call),
            Value::Instance(class, _)
                if !judge.names.owners(class, "__call__").is_empty()
                    && judge.flow.step().is_ok() =>
            {
                self.callees(&judge.flow.attribute(&callee.clone().into(), "__call__"), call, None)
            }
            // None of these can be called, so flow has taken the callee for something that it is not.
            Value::Instance(..) | Value::Collection(..) | Value::Literal(_) => {
                self.unknown.push(call)
            }
            Value::None | Value::Mock(_) => {}
            Value::Unresolved(ref name)
                if judge.db.shared().library.is_outlined(path::top(name)) =>
            {
                self.enter_library()
            }
            Value::Unresolved(ref path) if judge.may_be_ours(path) => {}
            _ => self.foreign(call),
        }
    }

    /// The library that a pack describes takes the keyword where it cannot be followed.
    fn enter_library(&mut self) {
        self.tally.gap(Gap::Outside(
            "goes to the library, which may pass it on to the changed parameter".to_owned(),
        ));
    }

    /// A library keeps the keyword, unless it is also given something that takes it.
    fn foreign(&mut self, call: NodeRef) {
        let (judge, index) = (self.judge, self.judge.names.for_node(call));
        let callables = index.arguments(call.node).iter().filter(|&&argument| {
            matches!(index[index.passed(argument)].kind, Kind::Name { .. } | Kind::Attr { .. })
                && index.name_of(argument) != Some(judge.name)
        });
        let is_callable = |value: &Value| {
            matches!(
                value,
                Value::Function(_) | Value::Method(..) | Value::Class(..) | Value::Partial(_)
            )
        };
        let given: Values =
            callables
                .flat_map(|&it| {
                    judge.flow.seen(judge.flow.with_effort(Effort::File(call.file), || {
                        judge.flow.eval(call.file.node(it))
                    }))
                })
                .filter(is_callable)
                .map(Values::from)
                .collect();
        // Without arguments of its own, the probe cannot come back here.
        if judge.calling_fills_target(call.file.node(index.callee(call.node)), given) {
            return self.tally.gap(Gap::Outside(
                "goes to a library that is also given the target's function, and may call it"
                    .to_owned(),
            ));
        }
        self.tally.other(None);
    }

    fn function(&mut self, function: ScopeRef, call: NodeRef) {
        let judge = self.judge;
        let (index, name) =
            (judge.names.for_scope(function), judge.names.current_name(function, judge.name));
        if self.route.iter().any(|(passed, _)| *passed == function) {
            return;
        }
        // A wrapper that names the parameter itself gets the keyword first.
        for &decorator in index[index[function.scope].decorators]
            .iter()
            .filter(|_| judge.names.in_workspace(function.file))
        {
            for (_, wrapper) in
                judge.flow.wrappers(function.file.node(decorator)).unwrap_or_default()
            {
                if judge.names.for_scope(wrapper).takes_keyword(wrapper.scope, name) {
                    judge.count_symbols(&[Symbol::In(wrapper)], self.tally);
                }
            }
        }
        if index.takes_keyword(function.scope, name) {
            return judge.count_symbols(
                &judge
                    .names
                    .origins(function, name)
                    .into_iter()
                    .chain(judge.family.has_scope(function).then_some(Symbol::In(function)))
                    .collect::<Vec<_>>(),
                self.tally,
            );
        }
        if index.params(function.scope).iter().all(|param| param.kind != ParamKind::Kwargs) {
            // The call fails today, unless an override or a decorator takes the keyword.
            return self.has_dead_end = true;
        }
        let Some(sinks) = judge
            .names
            .in_workspace(function.file)
            .then(|| judge.uses_of_kwargs(function))
            .flatten()
        else {
            let top = |scope: ScopeRef| path::top(&Module(scope.file).name(judge.db)).to_owned();
            let is_its_library = judge.names.is_following_library()
                && judge.family.scopes().any(|it| top(it) == top(function));
            return if is_its_library { self.enter_library() } else { self.foreign(call) };
        };
        self.tally.rests_on(Evidence::Flow);
        if let Err(cause) = judge.flow.step() {
            return self.tally.gap(cause.into());
        }
        self.route.push((function, call));
        self.has_dead_end |= !sinks.iter().any(|it| matches!(it, Sink::Unpacked(_)));
        let (mut is_looked_at, implements) = (false, judge.implements_overload(function));
        self.tally.target |= implements;
        for sink in sinks {
            match sink {
                Sink::Unpacked(onward)
                    if judge.names.for_node(onward).keyword(onward.node, judge.name).is_none() =>
                {
                    self.call(onward)
                }
                Sink::Unpacked(_) => self.has_dead_end = true,
                Sink::Lost(_) | Sink::Iterated(_) => self.lost(function, false),
                Sink::Library { .. } => self.lost(function, true),
                _ if judge.flow.key_at(sink).is_some_and(|key| {
                    judge.names.for_node(key).string(key.node) == Some(judge.name)
                }) =>
                {
                    // A key that is only looked at follows the keyword, if that goes on to the
                    // target.
                    if implements || only_looks(judge, sink) {
                        is_looked_at = true
                    } else {
                        self.tally.other(None)
                    }
                }
                _ => {}
            }
        }
        if is_looked_at && !self.tally.target {
            self.tally.other(None);
        }
        self.route.pop();
    }

    /// The keyword is in a mapping that cannot be followed. That matters only if the target is ever
    /// called with such a mapping, which a library that has it can do once it has the function too.
    fn lost(&mut self, function: ScopeRef, is_in_library: bool) {
        let judge = self.judge;
        if !judge.flow.effort().searches() {
            return self.tally.gap(Gap::Untraced);
        }
        self.has_dead_end = true;
        let callables = callables(judge.db, judge.subject);
        if let Some(Unknown::Limit(limit)) = callables.escape {
            self.tally.gap(Gap::Limit(limit));
        } else if !callables.unpacked.is_empty() || (is_in_library && callables.escape.is_some()) {
            self.tally.gap(Gap::Outside(format!(
                "is kept by `{}`, and the target may be called with a mapping of unknown keys",
                judge.names.title(function)
            )));
        }
    }
}
