//! Who calls a function, and what they pass.

use std::rc::Rc;

use super::{Effort, Exactness, Flow, Reads, Sink, Unknown, Value, Values};
use crate::index::{Ctx, Kind, Param, ParamKind, ScopeKind};
use crate::names::{NodeRef, ScopeRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CallSite {
    pub(crate) call: NodeRef,
    /// How many leading parameters the call does not pass, such as a bound `self`.
    bound: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Callers {
    /// Every call that may reach the function.
    pub(crate) calls: Vec<CallSite>,
    /// What the function decorates.
    decorated: Vec<ScopeRef>,
    /// Why something else may call it.
    pub(crate) rest: Option<Unknown>,
}

impl<'db> Flow<'db> {
    pub(crate) fn callers(&self, function: ScopeRef) -> Rc<Callers> {
        let key = (function, self.effort.get());
        if let Some(known) = self.callers.borrow().get(&key) {
            self.recall(known.rest);
            return Rc::clone(known);
        }
        // A search that comes back to this function finds it incomplete.
        self.callers
            .borrow_mut()
            .insert(key, Rc::new(Callers { rest: Some(Unknown::Untraced), ..Callers::default() }));
        let ((mut callers, provisional), met) =
            self.watching_limits(|| self.noting_cycles(|| self.find_callers(function)));
        callers.rest = callers.rest.map(|cause| met.map_or(cause, Unknown::Limit));
        let callers = Rc::new(callers);
        if provisional && callers.rest.is_none() {
            self.callers.borrow_mut().remove(&key);
        } else {
            self.callers.borrow_mut().insert(key, Rc::clone(&callers));
        }
        callers
    }

    fn find_callers(&self, function: ScopeRef) -> Callers {
        let index = self.names.index(function.file);
        let class = index.class_of(function.scope).map(|class| function.file.scope(class));
        let takes_receiver =
            class.is_some() && !index.has_decorator(function.scope, "staticmethod");
        let mut callers = Callers::default();
        let mut is_complete = self.names.in_workspace(function.file) && self.keeps_result(function);
        let mentions = match (index.scope_name(function.scope), class) {
            (None, _) => {
                let lambdas =
                    index.nodes().filter(|(_, node)| node.kind == Kind::Lambda(function.scope));
                Reads::all(lambdas.map(|(node, _)| function.file.node(node)).collect())
            }
            (Some(name @ ("__init__" | "__new__")), Some(class)) => {
                self.constructors_of(class, name)
            }
            (Some(name), Some(class)) => {
                let is_special = name.starts_with("__") && name.ends_with("__");
                let is_property = ["property", "cached_property", "setter"]
                    .iter()
                    .any(|decorator| index.has_decorator(function.scope, decorator));
                is_complete &= !is_special
                    && !is_property
                    && self.names.ancestry(class).unresolved.is_empty()
                    && self
                        .names
                        .owners(class, name)
                        .iter()
                        .all(|owner| self.names.in_workspace(owner.file));
                self.reads(class, name)
            }
            (Some(name), None) => {
                self.reads(function.file.scope(index.owner(function.scope)), name)
            }
        };
        callers.rest = mentions.rest.max((!is_complete).then_some(Unknown::Untraced));
        for mention in mentions.found {
            // `Class.method(instance)` passes the receiver itself, as does a name in the class
            // body.
            let explicit = match self.names.for_node(mention)[mention.node].kind {
                Kind::Attr { value, name, .. }
                    if Some(&self.names.for_node(mention)[name])
                        == index.scope_name(function.scope) =>
                {
                    let on_class = self
                        .eval(mention.file.node(value))
                        .known
                        .iter()
                        .any(|owner| matches!(owner, Value::Class(..)));
                    on_class && !index.has_decorator(function.scope, "classmethod")
                        || index.scope_name(function.scope) == Some("__new__")
                }
                _ => false,
            };
            let bound = usize::from(takes_receiver && !explicit);
            for sink in self.trace(mention) {
                match sink {
                    Sink::Called(call) if !callers.calls.contains(&CallSite { call, bound }) => {
                        callers.calls.push(CallSite { call, bound })
                    }
                    Sink::Decorates(decorated) => callers.decorated.push(decorated),
                    Sink::Lost(cause) => callers.rest = callers.rest.max(Some(cause)),
                    Sink::Library { .. } => {
                        callers.rest = callers.rest.max(Some(Unknown::Untraced))
                    }
                    _ => {}
                }
            }
        }
        callers
    }

    /// The nodes whose value, when called, runs the method `special` of `class`.
    pub(crate) fn constructors_of(&self, class: ScopeRef, special: &str) -> Reads {
        let mut reads = Reads::default();
        let subclasses = self
            .subclasses(class)
            .inspect_err(|cause| reads.rest = Some(*cause))
            .unwrap_or_default();
        for &subclass in std::iter::once(&class).chain(subclasses.iter()) {
            let index = self.names.index(subclass.file);
            if self
                .names
                .owners(subclass, special)
                .first()
                .is_none_or(|&owner| self.names.derives(class, owner))
            {
                reads.add(self.reads_of_definition(subclass));
            }

            for node in index
                .nodes_named_in(special, index[subclass.scope].range)
                .filter(|&node| matches!(index[node].kind, Kind::Attr { .. }))
            {
                let callees = self.eval(subclass.file.node(node));
                let is_it = |callee: &Value| match callee {
                    Value::Function(function) | Value::Method(function, ..) => {
                        function.file == class.file
                            && self.names.for_scope(class).class_of(function.scope)
                                == Some(class.scope)
                    }
                    _ => false,
                };
                // In a mixin, `super()` leads wherever a subclass makes it lead.
                if callees.is_open() || callees.known.iter().any(is_it) {
                    reads.found.push(subclass.file.node(node));
                }
            }
        }
        for &relative in self
            .names
            .ancestry(class)
            .order
            .iter()
            .filter(|ancestor| self.names.in_workspace(ancestor.file))
            .chain(subclasses.iter())
        {
            reads.found.extend(self.own_class_mentions(relative));
        }
        reads
    }

    /// Each `cls`, `type(self)` and `self.__class__` in the methods of `class`.
    pub(crate) fn own_class_mentions(&self, class: ScopeRef) -> Vec<NodeRef> {
        let index = self.names.index(class.file);
        let named = |name| index.nodes_named_in(name, index[class.scope].range);
        let reads = named("cls")
            .filter(|&node| matches!(index[node].kind, Kind::Name { ctx: Ctx::Load, .. }));
        let mentions = reads
            .chain(named("__class__"))
            .chain(named("type").filter_map(|node| index.call_of(node)))
            .map(|node| class.file.node(node));
        mentions
            .filter(|&mention| {
                let values = self.with_effort(Effort::Local, || self.eval(mention));
                values.any(|it| *it == Value::Class(class, Exactness::This)).is_seen()
            })
            .collect()
    }

    /// The workspace functions that calling `callees` runs, each with its number of bound
    /// parameters, and whether those are all that it can run.
    pub(crate) fn functions_called(&self, callees: &Values) -> (Vec<(ScopeRef, usize)>, bool) {
        let (mut functions, mut only_ours) = (Vec::new(), !callees.is_open());
        for callee in &callees.known {
            let method = |class, name| {
                self.names
                    .nearest_definitions(class, name)
                    .into_iter()
                    .map(|function| (function, 1))
                    .collect()
            };
            let found: Vec<_> = match *callee {
                Value::Function(function) => vec![(function, 0)],
                Value::Method(function, _, Exactness::Exact) => vec![(function, 1)],
                Value::Method(function, class, _) => {
                    let name = self
                        .names
                        .for_scope(function)
                        .scope_name(function.scope)
                        .unwrap_or_default();
                    let subclasses = if name.starts_with("__") {
                        Ok(Vec::new().into())
                    } else {
                        self.subclasses(class)
                    };
                    only_ours &= subclasses.is_ok();
                    let subclasses = subclasses.unwrap_or_default();
                    subclasses
                        .iter()
                        .flat_map(|&subclass| self.names.defined_in(subclass, name))
                        .chain([function])
                        .map(|function| (function, 1))
                        .collect()
                }
                Value::Class(class, _) => method(class, "__init__"),
                Value::Instance(class, _) => method(class, "__call__"),
                Value::None => continue,
                _ => Vec::new(),
            };
            let is_ours = |(function, _): &(ScopeRef, usize)| {
                self.names.in_workspace(function.file)
                    && self.names.for_scope(*function)[function.scope].kind == ScopeKind::Function
            };
            only_ours &= !found.is_empty() && found.iter().all(is_ours);
            functions.extend(found.into_iter().filter(is_ours));
        }
        (functions, only_ours)
    }

    /// The parameter of `function` that `argument` of `call` fills, and whether that packs it in a
    /// container. `argument` is a positional one or a keyword, and `bound` parameters are filled.
    pub(super) fn parameter_for(
        &self,
        function: ScopeRef,
        bound: usize,
        call: NodeRef,
        argument: NodeRef,
    ) -> Option<(&'db Param, bool)> {
        let (header, index) = (self.names.for_scope(function), self.names.for_node(call));
        let params = header.params(function.scope);
        let (own, rest) = match index[argument.node].kind {
            Kind::Keyword { name, .. } => {
                (header.param(function.scope, &index[name]), ParamKind::Kwargs)
            }
            _ => {
                let mut positions = 0..index.arguments(call.node).len();
                let position =
                    positions.find(|&it| index.positional(call.node, it) == Some(argument.node))?;
                (
                    params.get(position + bound).filter(|param| param.kind.takes_position()),
                    ParamKind::Args,
                )
            }
        };
        let packed = || params.iter().find(|param| param.kind == rest).map(|param| (param, true));
        own.map(|param| (param, false)).or_else(packed)
    }

    /// What the callers of `function` pass at `position`. There must be one, and all must be known.
    pub(super) fn passed(&self, function: ScopeRef, position: u32) -> Values {
        if !self.effort.get().searches() || !self.names.in_workspace(function.file) {
            return Values::unknown();
        }
        let callers = self.callers(function);
        let header = self.names.for_scope(function);
        let param = &header.params(function.scope)[position as usize];
        let is_uncalled = callers.calls.is_empty() && callers.decorated.is_empty();
        let mut values = Values {
            rest: callers.rest.max(is_uncalled.then_some(Unknown::Untraced)),
            ..Values::default()
        };
        values.add(
            param.default.map(|default| self.eval(function.file.node(default))).unwrap_or_default(),
        );
        for &decorated in callers
            .decorated
            .iter()
            .filter(|_| position == u32::from(header.class_of(function.scope).is_some()))
        {
            let is_class =
                self.names.for_scope(decorated)[decorated.scope].kind == ScopeKind::Class;
            values.add(
                if is_class {
                    Value::Class(decorated, Exactness::Exact)
                } else {
                    Value::Function(decorated)
                }
                .into(),
            );
        }
        for &CallSite { call, bound } in &callers.calls {
            let index = self.names.for_node(call);
            let eval = |node| self.eval(call.file.node(node));
            let place = (position as usize)
                .checked_sub(bound)
                .filter(|_| param.kind != ParamKind::KeywordOnly);
            if param.kind == ParamKind::Args {
                let positional =
                    index.arguments(call.node).iter().enumerate().filter(|(_, argument)| {
                        !matches!(
                            index[**argument].kind,
                            Kind::Keyword { .. } | Kind::DoubleStar(_)
                        )
                    });
                values.add(
                    positional
                        .filter(|(at, argument)| {
                            Some(*at) >= place || matches!(index[**argument].kind, Kind::Star(_))
                        })
                        .map(|(_, &argument)| eval(argument))
                        .collect(),
                );
            } else if let Some(argument) = place
                .and_then(|place| index.positional(call.node, place))
                .or_else(|| index.keyword(call.node, &header[param.name]))
            {
                values.add(eval(argument));
            } else {
                for &argument in index.arguments(call.node) {
                    match index[argument].kind {
                        Kind::Star(_) if place.is_some() => values.add(eval(argument)),
                        Kind::DoubleStar(mapping) => values.add(
                            eval(mapping).then(|mapping| self.entry(mapping, &header[param.name])),
                        ),
                        _ => {}
                    }
                }
            }
        }
        values
    }

    /// The value of the keyword `name` in a mapping that is unpacked into a call.
    fn entry(&self, mapping: &Value, name: &str) -> Values {
        let Value::Kwargs(function) = *mapping else { return self.mapped(mapping) };
        self.answer(super::memo::Question::Attribute(mapping.clone(), name.into()), || {
            let callers = self.callers(function);
            let given = |site: &CallSite| {
                let index = self.names.for_node(site.call);
                let argument = |&argument: &crate::index::NodeId| match index[argument].kind {
                    Kind::Keyword { name: label, value } if &index[label] == name => {
                        self.eval(site.call.file.node(value))
                    }
                    Kind::DoubleStar(mapping) => self
                        .eval(site.call.file.node(mapping))
                        .then(|mapping| self.entry(mapping, name)),
                    _ => Values::default(),
                };
                index.arguments(site.call.node).iter().map(argument).collect::<Values>()
            };
            // The function may add the key itself.
            let index = self.names.index(function.file);
            let adds = crate::scan::occurrences(index.text(index[function.scope].range), name)
                .next()
                .is_some();
            callers.calls.iter().map(given).collect::<Values>().with(Values {
                rest: callers.rest.max(adds.then_some(Unknown::Untraced)),
                ..Values::default()
            })
        })
    }
}
