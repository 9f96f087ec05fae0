//! What a function is passed.

use super::binding::{Call, Given};
use super::callers::{CallSite, Callers};
use super::loss::{Cause, Loss};
use super::memo::Question;
use super::{Exactness, Flow, Sink, Unknown, Value, Values};
use crate::index::{Kind, NodeId, ScopeKind};
use crate::names::{NodeRef, ScopeRef};

impl Callers {
    /// What the callers that were not found pass for the parameter `param`.
    fn unseen(&self, param: NodeRef) -> Values {
        let loss = Loss { at: self.loss.at.or(Some(param)), ..self.loss };
        self.rest.map_or_else(Values::default, Values::from).lost(loss)
    }
}

impl Flow<'_> {
    /// What pytest, a mock or the callers of `function` pass at `position`.
    pub(super) fn argument(&self, function: ScopeRef, position: u32) -> Values {
        let header = self.names.for_scope(function);
        let param = &header.params(function.scope)[position as usize];
        let by_tools = self
            .patched_argument(function, position)
            .or_else(|| self.injected(function, &header[param.name]));
        if let Some(iterable) = self.applied_to(function).filter(|_| position == 0) {
            return self.elements(&self.eval(iterable)).by(crate::report::Evidence::Flow);
        }
        let mut values = match by_tools {
            Some(values) => values.lost(Loss::new(Cause::Hook, function.file.node(param.node))),
            None => self.passed(function, position as usize),
        };
        let is_untyped = |it| self.declared(function.file.node(it)).rest == Some(Unknown::Untyped);
        // ty gives a lambda's parameters the types of its context.
        let is_lambda = header[function.scope].lambda.is_some();
        if values.is_open() && !is_lambda && param.annotation.is_none_or(is_untyped) {
            values.rest = values.rest.max(Some(Unknown::Untyped));
        }
        values
    }

    /// What a builtin applies the lambda `function` to, element by element.
    fn applied_to(&self, function: ScopeRef) -> Option<NodeRef> {
        let index = self.names.for_scope(function);
        let lambda = index[function.scope].lambda?;
        let call = index.call_taking(lambda)?;
        let is_key = index.keyword(call, "key") == Some(lambda);
        let position = match self.names.qualified(function.file.node(index.callee(call)))?.as_str()
        {
            "builtins.sorted" | "builtins.min" | "builtins.max" | "itertools.groupby" if is_key => {
                0
            }
            "builtins.map" | "builtins.filter" if index.positional(call, 0) == Some(lambda) => 1,
            _ => return None,
        };
        let is_last = index.positional(call, position + 1).is_none();
        index.positional(call, position).filter(|_| is_last).map(|it| function.file.node(it))
    }

    /// There must be a caller, and all must be known.
    fn passed(&self, function: ScopeRef, position: usize) -> Values {
        let header = self.names.for_scope(function);
        let param = &header.params(function.scope)[position];
        let at = function.file.node(param.node);
        if !self.effort.get().searches() || !self.names.in_workspace(function.file) {
            return Values::unknown().lost(Loss::new(Cause::Unsearched, at));
        }
        let callers = self.callers(function);
        let mut unseen = callers.unseen(at);
        if callers.calls.is_empty() && callers.decorated.is_empty() {
            unseen.add(Values::unknown().lost(Loss::new(Cause::Uncalled, at)));
        }
        let default = param.default.iter().map(|&it| self.eval(function.file.node(it)));
        let is_first = position == usize::from(header.class_of(function.scope).is_some());
        let decorated =
            callers.decorated.iter().filter(|_| is_first).map(|&decorated| {
                match self.names.for_scope(decorated)[decorated.scope].kind {
                    ScopeKind::Class => Value::Class(decorated, Exactness::Exact).into(),
                    _ => Value::Function(decorated).into(),
                }
            });
        let given = callers.calls.iter().flat_map(|&CallSite { call, bound, is_relayed }| {
            let call = Call::new(&self.names, call, function, bound);
            if is_relayed { call.relayed() } else { call }.given(position)
        });
        let given = given.map(|given| match given {
            Given::Value(argument) => self.eval(argument),
            Given::Entry(mapping) => self.entry(mapping, &header[param.name]),
        });
        self.union(std::iter::once(unseen).chain(default).chain(decorated).chain(given))
    }

    /// The value of the keyword `name` in a `mapping` that is unpacked into a call.
    fn entry(&self, mapping: NodeRef, name: &str) -> Values {
        let mut values = self.eval(mapping).then(|mapping| match *mapping {
            Value::Kwargs(function) => self.answer(Question::Keyword(function, name.into())),
            _ => self.mapped(mapping),
        });
        values.loss.at = values.loss.at.or(values.is_open().then_some(mapping));
        values
    }

    /// Whether this use of a mapping may give it the key `name`.
    fn may_set(&self, sink: Sink, name: &str) -> bool {
        let may_be_it =
            |key: NodeRef| self.names.for_node(key).string(key.node).is_none_or(|it| it == name);
        match sink {
            Sink::Subscripted(at) => {
                self.names.for_node(at).store_to(at.node).is_some()
                    && self.key_at(sink).is_none_or(may_be_it)
            }
            Sink::Attribute(at) => {
                let index = self.names.for_node(at);
                let is_other = |&it: &NodeId| matches!(index[it].kind, Kind::Keyword { name: label, .. } if &index[label] != name);
                match index.name_of(at.node) {
                    Some("setdefault") => self.key_at(sink).is_none_or(may_be_it),
                    Some("update") => index
                        .call_of(at.node)
                        .is_none_or(|it| !index.arguments(it).iter().all(is_other)),
                    _ => false,
                }
            }
            Sink::Extended(_) => true,
            _ => false,
        }
    }

    /// What the `**kwargs` of `function` have under `name`.
    pub(super) fn keyword(&self, function: ScopeRef, name: &str) -> Values {
        let (callers, index) = (self.callers(function), self.names.index(function.file));
        let Some(kwargs) = index.params(function.scope).last() else { return Values::unknown() };
        let mut unseen = callers.unseen(function.file.node(kwargs.node));
        let reads = self.reads_of_kwargs(function).unwrap_or_default().found;
        for sink in reads.into_iter().flat_map(|read| self.trace(read)) {
            let cause = match sink {
                Sink::Lost(cause) => Some(cause),
                _ => self.may_set(sink, name).then_some(Unknown::Untraced),
            };
            let loss = Loss::new(Cause::Filled, function.file.node(kwargs.node));
            unseen.add(cause.map_or_else(Values::default, Values::from).lost(loss));
        }
        let given = callers.calls.iter().flat_map(|&CallSite { call, .. }| {
            let index = self.names.for_node(call);
            index.arguments(call.node).iter().map(move |&argument| match index[argument].kind {
                Kind::Keyword { name: label, value } if &index[label] == name => {
                    self.eval(call.file.node(value))
                }
                Kind::DoubleStar(mapping) => self.entry(call.file.node(mapping), name),
                _ => Values::default(),
            })
        });
        self.union(std::iter::once(unseen).chain(given))
    }
}
