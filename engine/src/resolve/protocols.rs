//! Protocols, fakes and borrowed methods, which tie together classes that share no base.

use super::{Effort, Resolver, ScopeRef, Sink, Value};
use crate::index::{Binding, Bound, Index, ParamKind, ScopeId};
use crate::scan::occurrences;

/// The classes among `strangers` that share the member `name` with `members` through a protocol.
/// One that may or may not comes with the reason.
pub(super) fn structural_relatives(
    resolver: &Resolver,
    name: &str,
    members: &[ScopeRef],
    strangers: &[ScopeRef],
) -> Vec<(ScopeRef, Option<String>)> {
    let mut found = Vec::new();
    for (protocols, classes, protocol_is_stranger) in
        [(members, strangers, false), (strangers, members, true)]
    {
        for &protocol in protocols
            .iter()
            .filter(|&&class| resolver.is_protocol(class) && resolver.is_ours(class.file))
        {
            for &class in classes.iter().filter(|&&class| {
                resolver.satisfies(class, protocol) || resolver.an_heir_satisfies(class, protocol)
            }) {
                let stranger = if protocol_is_stranger { protocol } else { class };
                match (resolver.protocol_members(protocol).len() > 1)
                    .then_some(true)
                    .or_else(|| resolver.is_used_as(class, protocol))
                {
                    Some(true) => found.push((stranger, None)),
                    Some(false) => {}
                    None => {
                        let (class, protocol) = (resolver.title(class), resolver.title(protocol));
                        found.push((
                            stranger,
                            Some(format!(
                                "`{class}` has `{name}`, the only member of the protocol \
                                 `{protocol}`, and may or may not be used as one"
                            )),
                        ));
                    }
                }
            }
        }
    }
    found
}

/// The fewest and the most positional arguments that a method takes, and how many keywords it
/// needs.
fn arity(index: &Index, function: ScopeId) -> (usize, usize, usize) {
    let params = || {
        index
            .params(function)
            .iter()
            .skip(usize::from(!index.has_decorator(function, "staticmethod")))
    };
    let needed = |kind: fn(ParamKind) -> bool| {
        params().filter(|param| kind(param.kind) && param.default.is_none()).count()
    };
    let most = if params().any(|param| param.kind == ParamKind::Args) {
        usize::MAX
    } else {
        params().filter(|param| param.kind.takes_position()).count()
    };
    (needed(ParamKind::takes_position), most, needed(|kind| kind == ParamKind::KeywordOnly))
}

impl<'db> Resolver<'db> {
    fn protocol_members(&self, protocol: ScopeRef) -> Vec<(ScopeRef, &'db str)> {
        let mut members: Vec<(ScopeRef, &str)> = Vec::new();
        for &class in &self.ancestry(protocol).order {
            let index = self.of(class);
            for name in index.bindings_in(class.scope).iter().map(|binding| &index[binding.name]) {
                if !matches!(name, "__slots__" | "__init__" | "__doc__")
                    && members.iter().all(|(_, seen)| *seen != name)
                {
                    members.push((class, name));
                }
            }
        }
        members
    }

    /// Whether `class` has every member of `protocol`, and each method takes the protocol's
    /// arguments.
    pub(super) fn satisfies(&self, class: ScopeRef, protocol: ScopeRef) -> bool {
        self.protocol_members(protocol).into_iter().all(|(declarer, name)| {
            let Some(&owner) = self.owners(class, name).first() else { return false };
            match (&self.defined_in(declarer, name)[..], &self.defined_in(owner, name)[..]) {
                (&[wanted], &[given]) => {
                    let (wanted, given) =
                        (arity(self.of(wanted), wanted.scope), arity(self.of(given), given.scope));
                    wanted.1 == usize::MAX
                        || (given.0 + given.2 <= wanted.1 + wanted.2 && given.1 >= wanted.0)
                }
                _ => true,
            }
        })
    }

    fn an_heir_satisfies(&self, class: ScopeRef, protocol: ScopeRef) -> bool {
        self.with_effort(Effort::Flow, || self.subclasses(class))
            .is_some_and(|heirs| heirs.iter().any(|&heir| self.satisfies(heir, protocol)))
    }

    /// Where the instances of `class` and its subclasses go, from their construction and as `self`.
    pub(crate) fn uses_of_instances(&self, class: ScopeRef) -> Vec<Sink> {
        self.with_effort(Effort::Flow, || {
            let Some(heirs) = self.subclasses(class) else { return vec![Sink::Lost] };
            let (mut mentions, mut instances, mut sinks) = (Vec::new(), Vec::new(), Vec::new());
            for &heir in heirs.iter().chain([&class]) {
                let index = self.index(heir.file);
                match index
                    .scope_name(heir.scope)
                    .and_then(|name| self.reads(heir.file.scope(index.owner(heir.scope)), name))
                {
                    Some(reads) => mentions.extend(reads),
                    None => sinks.push(Sink::Lost),
                }
                mentions.extend(self.own_class_mentions(heir));
                let selves = index
                    .nodes_named_in("self", index[heir.scope].range)
                    .filter(|&node| index.class_of_receiver(node) == Some(heir.scope));
                instances.extend(selves.map(|node| heir.file.node(node)));
            }
            for sink in self.trace_all(mentions) {
                match sink {
                    Sink::Called(call) => instances.push(call),
                    Sink::Lost => sinks.push(Sink::Lost),
                    _ => {}
                }
            }
            sinks.extend(self.trace_all(instances));
            sinks
        })
    }

    /// How one of two unrelated classes is seen to stand in for the other. Following instances is
    /// costly, so it is done only while the `namesakes` are few.
    pub(super) fn stands_in(
        &self,
        first: ScopeRef,
        second: ScopeRef,
        name: &str,
        namesakes: usize,
    ) -> Option<String> {
        [(first, second), (second, first)].into_iter().find_map(|(fake, real)| {
            let index = self.of(fake);
            let is_real = |node| {
                self.eval(fake.file.node(node)).known.iter().any(
                    |value| matches!(*value, Value::Class(class, _) if self.derives(class, real) ),
                )
            };
            let borrows = |binding: &Binding| match binding.bound {
                Bound::Value(value) => {
                    index.receiver(value).is_some_and(is_real)
                        && self
                            .eval(fake.file.node(value))
                            .known
                            .iter()
                            .any(|value| matches!(value, Value::Function(_)))
                }
                _ => false,
            };
            let registered = index.calls_of(&["register"]).filter(|&call| {
                index.positional(call, 0).and_then(|class| index.name_of(class))
                    == index.scope_name(fake.scope)
            });
            let mut registrars = registered
                .chain(index[index[fake.scope].decorators].iter().copied())
                .filter(|&call| index.callee_name(call) == Some("register"));
            let how = if index.bindings_in(fake.scope).iter().any(borrows) {
                "borrows a method of"
            } else if registrars.any(|call| index.receiver(index.callee(call)).is_some_and(is_real))
            {
                "is registered as a"
            } else if self.is_proxy(fake, real, name) {
                "hands its other members on to a"
            } else if namesakes <= 12
                && self.speculative_effort() == Effort::Flow
                && !self.is_protocol(real)
                && !self.is_protocol(fake)
                && self.is_passed_as(fake, real)
            {
                "is given where an annotation asks for a"
            } else {
                return None;
            };
            Some(format!(
                "`{}` {how} `{}`, so their members of this name must agree",
                self.title(fake),
                self.title(real)
            ))
        })
    }

    /// Whether the method `name` of `class` calls that of a `real`, which its `__getattr__` also
    /// hands names to.
    fn is_proxy(&self, class: ScopeRef, real: ScopeRef, name: &str) -> bool {
        let hooks = self.owners(class, "__getattr__").into_iter();
        let hooks: Vec<_> = hooks.flat_map(|it| self.defined_in(it, "__getattr__")).collect();
        let is_forwarded_to = |field: &str| {
            hooks.iter().any(|hook| {
                let index = self.index(hook.file);
                occurrences(index.text(index[hook.scope].range), field).next().is_some()
            })
        };
        let delegates = |method: ScopeRef| {
            let index = self.index(method.file);
            let inner = index.nodes_named_in(name, index[method.scope].range);
            inner.filter_map(|node| index.receiver(node)).any(|receiver| {
                let values = || self.eval(method.file.node(receiver));
                index.name_of(receiver).is_some_and(is_forwarded_to)
                    && self
                        .with_effort(self.speculative_effort(), values)
                        .classes()
                        .any(|it| self.derives(it, real))
            })
        };
        self.is_ours(class.file)
            && !hooks.is_empty()
            && self.defined_in(class, name).into_iter().any(delegates)
    }

    /// Whether `fake(...)` is written as the argument for a parameter that only a `real` fits.
    fn is_passed_as(&self, fake: ScopeRef, real: ScopeRef) -> bool {
        let index = self.index(fake.file);
        let asks_for_real = |sink: &Sink| {
            let Sink::Declared(annotation) = sink else { return false };
            let declared = self.declared(*annotation);
            !declared.open
                && declared.classes().any(|class| self.derives(class, real))
                && !declared
                    .classes()
                    .any(|class| self.may_meet(class, fake) || self.is_protocol(class))
        };
        self.with_effort(Effort::Flow, || {
            let mentions = index
                .scope_name(fake.scope)
                .and_then(|name| self.reads(fake.file.scope(index.owner(fake.scope)), name))
                .unwrap_or_default();
            let made = mentions.into_iter().filter_map(|mention| {
                Some(mention.file.node(self.at(mention).call_of(mention.node)?))
            });
            // Past the first annotation, the value is taken for what that says.
            made.take(40).any(|instance| {
                self.trace(instance)
                    .iter()
                    .find(|sink| matches!(sink, Sink::Declared(_)))
                    .is_some_and(asks_for_real)
            })
        })
    }

    /// Whether an instance of `class` is given to something that is annotated as `protocol`.
    fn is_used_as(&self, class: ScopeRef, protocol: ScopeRef) -> Option<bool> {
        fn mentions(resolver: &Resolver, values: &super::Values, protocol: ScopeRef) -> bool {
            let inside = |value: &super::Value| match value {
                super::Value::Collection(_, parts) => {
                    parts.iter().any(|part| mentions(resolver, part, protocol))
                }
                _ => false,
            };
            values.classes().any(|class| resolver.derives(class, protocol))
                || values.known.iter().any(inside)
        }
        let sinks = self.uses_of_instances(class);
        let seen = sinks.iter().any(|sink| match sink {
            Sink::Declared(annotation) => mentions(self, &self.declared(*annotation), protocol),
            _ => false,
        });
        // A class that the workspace never makes is there for others to use, perhaps as the
        // protocol.
        let body = self.of(class)[class.scope].range;
        let is_made = sinks.iter().any(|sink| match *sink {
            Sink::Attribute(at) => {
                at.file != class.file || !body.contains_range(self.at(at)[at.node].range)
            }
            _ => true,
        });
        (seen || (is_made && !sinks.contains(&Sink::Lost))).then_some(seen)
    }
}
