//! Who calls a function, and what they pass.

use std::rc::Rc;

use super::{Effort, Exactness, NodeRef, Resolver, ScopeRef, Sink, Value, Values};
use crate::index::{Ctx, Kind, ParamKind, ScopeKind};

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
    /// Whether nothing else can call it.
    pub(crate) complete: bool,
}

impl Resolver<'_> {
    pub(crate) fn callers(&self, function: ScopeRef) -> Rc<Callers> {
        let key = (function, self.effort.get());
        if let Some(known) = self.callers.borrow().get(&key) {
            return Rc::clone(known);
        }
        // A search that comes back to this function finds it incomplete.
        self.callers.borrow_mut().insert(key, Rc::default());
        let (callers, provisional) = self.noting_cycles(|| Rc::new(self.find_callers(function)));
        if provisional && callers.complete {
            self.callers.borrow_mut().remove(&key);
        } else {
            self.callers.borrow_mut().insert(key, Rc::clone(&callers));
        }
        callers
    }

    fn find_callers(&self, function: ScopeRef) -> Callers {
        let index = self.index(function.file);
        let class = index.class_of(function.scope).map(|class| function.file.scope(class));
        let takes_receiver =
            class.is_some() && !index.has_decorator(function.scope, "staticmethod");
        let mut callers = Callers {
            complete: self.is_ours(function.file) && self.keeps_result(function),
            ..Callers::default()
        };
        let mentions = match (index.scope_name(function.scope), class) {
            (None, _) => Some(
                index
                    .nodes()
                    .filter(|(_, node)| node.kind == Kind::Lambda(function.scope))
                    .map(|(node, _)| function.file.node(node))
                    .collect(),
            ),
            (Some(name @ ("__init__" | "__new__")), Some(class)) => {
                self.constructors_of(class, name)
            }
            (Some(name), Some(class)) => {
                let is_special = name.starts_with("__") && name.ends_with("__");
                let is_property = ["property", "cached_property", "setter"]
                    .iter()
                    .any(|decorator| index.has_decorator(function.scope, decorator));
                callers.complete &= !is_special
                    && !is_property
                    && self.ancestry(class).unresolved.is_empty()
                    && self.owners(class, name).iter().all(|owner| self.is_ours(owner.file));
                self.reads(class, name)
            }
            (Some(name), None) => {
                self.reads(function.file.scope(index.owner(function.scope)), name)
            }
        };
        callers.complete &= mentions.is_some();
        for mention in mentions.into_iter().flatten() {
            // `Class.method(instance)` passes the receiver itself, as does a name in the class
            // body.
            let explicit = match self.at(mention)[mention.node].kind {
                Kind::Attr { value, name, .. }
                    if Some(&self.at(mention)[name]) == index.scope_name(function.scope) =>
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
                    Sink::Lost | Sink::Library(_) => callers.complete = false,
                    _ => {}
                }
            }
        }
        callers
    }

    /// The nodes whose value, when called, runs the method `special` of `class`.
    pub(crate) fn constructors_of(&self, class: ScopeRef, special: &str) -> Option<Vec<NodeRef>> {
        let subclasses = self.subclasses(class)?;
        let mut found = Vec::new();
        for &heir in std::iter::once(&class).chain(subclasses.iter()) {
            let index = self.index(heir.file);
            if self.owners(heir, special).first().is_none_or(|&owner| self.derives(class, owner)) {
                found.extend(self.reads(
                    heir.file.scope(index.owner(heir.scope)),
                    index.scope_name(heir.scope)?,
                )?);
            }

            for node in index
                .nodes_named_in(special, index[heir.scope].range)
                .filter(|&node| matches!(index[node].kind, Kind::Attr { .. }))
            {
                let callees = self.eval(heir.file.node(node));
                let is_it = |callee: &Value| match callee {
                    Value::Function(function) | Value::Method(function, ..) => {
                        function.file == class.file
                            && self.of(class).class_of(function.scope) == Some(class.scope)
                    }
                    _ => false,
                };
                // In a mixin, `super()` leads wherever a subclass makes it lead.
                if callees.open || callees.known.iter().any(is_it) {
                    found.push(heir.file.node(node));
                }
            }
        }
        for &relative in self
            .ancestry(class)
            .order
            .iter()
            .filter(|ancestor| self.is_ours(ancestor.file))
            .chain(subclasses.iter())
        {
            found.extend(self.own_class_mentions(relative));
        }
        Some(found)
    }

    /// Each `cls`, `type(self)` and `self.__class__` in the methods of `class`.
    pub(super) fn own_class_mentions(&self, class: ScopeRef) -> Vec<NodeRef> {
        let index = self.index(class.file);
        let named = |name| index.nodes_named_in(name, index[class.scope].range);
        let reads = named("cls")
            .filter(|&node| matches!(index[node].kind, Kind::Name { ctx: Ctx::Load, .. }));
        let mentions = reads
            .chain(named("__class__"))
            .chain(named("type").filter_map(|node| index.call_of(node)))
            .map(|node| class.file.node(node));
        mentions
            .filter(|&mention| {
                self.with_effort(Effort::Local, || self.eval(mention))
                    .known
                    .contains(&Value::Class(class, Exactness::This))
            })
            .collect()
    }

    /// The workspace functions that calling `callees` runs, each with its number of bound
    /// parameters, and whether those are all that it can run.
    pub(super) fn functions_called(&self, callees: &Values) -> (Vec<(ScopeRef, usize)>, bool) {
        let (mut functions, mut only_ours) = (Vec::new(), !callees.open);
        for callee in &callees.known {
            let method = |class, name| {
                self.owners(class, name)
                    .into_iter()
                    .take(1)
                    .flat_map(|owner| self.defined_in(owner, name))
                    .map(|function| (function, 1))
                    .collect()
            };
            let found: Vec<_> = match *callee {
                Value::Function(function) => vec![(function, 0)],
                Value::Method(function, _, Exactness::Exact) => vec![(function, 1)],
                Value::Method(function, class, _) => {
                    let name = self.of(function).scope_name(function.scope).unwrap_or_default();
                    let subclasses = self
                        .subclasses(class)
                        .filter(|_| !name.starts_with("__"))
                        .unwrap_or_default();
                    subclasses
                        .iter()
                        .flat_map(|&subclass| self.defined_in(subclass, name))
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
                self.is_ours(function.file)
                    && self.of(*function)[function.scope].kind == ScopeKind::Function
            };
            only_ours &= !found.is_empty() && found.iter().all(is_ours);
            functions.extend(found.into_iter().filter(is_ours));
        }
        (functions, only_ours)
    }

    /// What the callers of `function` pass at `position`. There must be one, and all must be known.
    pub(super) fn passed(&self, function: ScopeRef, position: u32) -> Values {
        if self.effort.get() < Effort::Flow || !self.is_ours(function.file) {
            return Values::unknown();
        }
        let callers = self.callers(function);
        let header = self.of(function);
        let param = &header.params(function.scope)[position as usize];
        let mut values = Values {
            open: !callers.complete || (callers.calls.is_empty() && callers.decorated.is_empty()),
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
            let is_class = self.of(decorated)[decorated.scope].kind == ScopeKind::Class;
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
            let index = self.at(call);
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
                let index = self.at(site.call);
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
            let index = self.index(function.file);
            let adds = crate::scan::occurrences(index.text(index[function.scope].range), name)
                .next()
                .is_some();
            callers
                .calls
                .iter()
                .map(given)
                .collect::<Values>()
                .with(Values { open: !callers.complete || adds, ..Values::default() })
        })
    }
}
