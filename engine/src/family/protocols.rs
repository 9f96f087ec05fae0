//! Protocols, fakes and borrowed methods, which tie together classes that share no base.

use crate::budget::Limit;
use crate::db::{Db, File};
use crate::flow::{Effort, Flow, Reads, Sink, Unknown, Value, annotation_mentions};
use crate::index::{Binding, Bound, Index, ParamKind, ScopeId};
use crate::names::{Former, NodeRef, ScopeRef};
use crate::scan::{Among, files_with, occurrences};

/// The classes among `unrelated` that share the member `name` with `members` through a protocol.
/// One that may or may not comes with the reason.
pub(super) fn structural_relatives(
    flow: &Flow,
    name: &str,
    members: &[ScopeRef],
    unrelated: &[ScopeRef],
) -> Vec<(ScopeRef, Option<String>)> {
    let mut found = Vec::new();
    for (protocols, classes, protocol_is_unrelated) in
        [(members, unrelated, false), (unrelated, members, true)]
    {
        for &protocol in protocols
            .iter()
            .filter(|&&class| flow.names.is_protocol(class) && flow.names.in_workspace(class.file))
        {
            for &class in classes.iter().filter(|&&class| {
                satisfies(flow, class, protocol) || a_subclass_satisfies(flow, class, protocol)
            }) {
                let outsider = if protocol_is_unrelated { protocol } else { class };
                match (protocol_members(flow, protocol).len() > 1)
                    .then_some(true)
                    .or_else(|| is_used_as(flow, class, protocol))
                {
                    Some(true) => found.push((outsider, None)),
                    Some(false) => {}
                    None => {
                        let (class, protocol) =
                            (flow.names.title(class), flow.names.title(protocol));
                        found.push((
                            outsider,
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

fn protocol_members<'db>(flow: &Flow<'db>, protocol: ScopeRef) -> Vec<(ScopeRef, &'db str)> {
    let mut members: Vec<(ScopeRef, &str)> = Vec::new();
    for &class in &flow.names.ancestry(protocol).order {
        let index = flow.names.for_scope(class);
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
pub(crate) fn satisfies<'db>(flow: &Flow<'db>, class: ScopeRef, protocol: ScopeRef) -> bool {
    protocol_members(flow, protocol).into_iter().all(|(declarer, name)| {
        let Some(&owner) = flow.names.owners(class, name).first() else { return false };
        match (&flow.names.defined_in(declarer, name)[..], &flow.names.defined_in(owner, name)[..])
        {
            (&[wanted], &[given]) => {
                let (wanted, given) = (
                    arity(flow.names.for_scope(wanted), wanted.scope),
                    arity(flow.names.for_scope(given), given.scope),
                );
                wanted.1 == usize::MAX
                    || (given.0 + given.2 <= wanted.1 + wanted.2 && given.1 >= wanted.0)
            }
            _ => true,
        }
    })
}

fn a_subclass_satisfies(flow: &Flow, class: ScopeRef, protocol: ScopeRef) -> bool {
    flow.names.descendants_of(&[class]).into_iter().any(|it| satisfies(flow, it, protocol))
}

/// Where `class`, its subclasses and their instances go, from their construction and as `self`.
pub(crate) fn uses_of_instances(flow: &Flow, class: ScopeRef) -> Vec<Sink> {
    let subclasses = match flow.with_effort(Effort::Flow, || flow.subclasses(class)) {
        Ok(subclasses) => subclasses,
        Err(cause) => return vec![Sink::Lost(cause)],
    };
    let (root, ancestry) = (class, flow.names.ancestry(class));
    let ancestors = ancestry.order.iter().filter(|it| flow.names.in_workspace(it.file));
    let uses = |&class: &ScopeRef| {
        let index = flow.names.index(class.file);
        // An ancestor passes on its `self`, but its own instances are none of these.
        let mut mentions = if flow.names.derives(class, root) {
            flow.reads_of_definition(class)
        } else {
            Reads::default()
        };
        mentions.add(Reads::all(flow.own_class_mentions(class)));
        let selves = index.nodes_named_in("self", index[class.scope].range);
        let selves = selves.filter(|&node| index.class_of_receiver(node) == Some(class.scope));
        let mut instances: Vec<_> = selves.map(|node| class.file.node(node)).collect();
        let mut sinks = flow.trace_all(mentions);
        instances.extend(
            sinks
                .iter()
                .filter_map(|it| if let Sink::Called(call) = it { Some(*call) } else { None }),
        );
        sinks.retain(|it| matches!(it, Sink::Lost(_) | Sink::Library { .. } | Sink::Reflected(_)));
        sinks.extend(flow.trace_all(Reads::all(instances)));
        sinks
    };
    let mut all = Vec::new();
    for class in ancestors.chain(subclasses.iter()) {
        let sinks = flow.with_effort(Effort::Flow, || uses(class));
        let is_cut = matches!(Sink::loss(&sinks), Some(Unknown::Limit(_)));
        all.extend(sinks);
        if is_cut {
            break;
        }
    }
    all
}

/// How one of two unrelated classes is seen to stand in for the other.
pub(super) fn stands_in<'db>(
    flow: &Flow<'db>,
    first: ScopeRef,
    second: ScopeRef,
    name: &str,
) -> Option<String> {
    [(first, second), (second, first)].into_iter().find_map(|(fake, real)| {
        flow.with_effort(Effort::Local, || {
            let index = flow.names.for_scope(fake);
            let is_real = |node| {
                flow.seen(flow.eval(fake.file.node(node))).any(
                |value| matches!(value, Value::Class(class, _) if flow.names.derives(class, real) ),
            )
            };
            let borrows = |binding: &Binding| match binding.bound {
                Bound::Value(value) => {
                    index.receiver(value).is_some_and(is_real)
                        && flow
                            .seen(flow.eval(fake.file.node(value)))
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
            } else if is_proxy(flow, fake, real, name) {
                "hands its other members on to a"
            } else if !flow.names.is_protocol(real)
                && !flow.names.is_protocol(fake)
                && is_passed_as(flow, fake, real)
            {
                "is given where an annotation asks for a"
            } else {
                return None;
            };
            Some(format!(
                "`{}` {how} `{}`, so their members of this name must agree",
                flow.names.title(fake),
                flow.names.title(real)
            ))
        })
    })
}

/// Whether the method `name` of `class` calls that of a `real`, which its `__getattr__` also
/// hands names to.
fn is_proxy<'db>(flow: &Flow<'db>, class: ScopeRef, real: ScopeRef, name: &str) -> bool {
    let hooks = flow.names.owners(class, "__getattr__").into_iter();
    let hooks: Vec<_> = hooks.flat_map(|it| flow.names.defined_in(it, "__getattr__")).collect();
    let is_forwarded_to = |field: &str| {
        hooks.iter().any(|hook| {
            let index = flow.names.index(hook.file);
            occurrences(index.text(index[hook.scope].range), field).next().is_some()
        })
    };
    let delegates = |method: ScopeRef| {
        let index = flow.names.index(method.file);
        let inner = index.nodes_named_in(name, index[method.scope].range);
        inner.filter_map(|node| index.receiver(node)).any(|receiver| {
            let values = || flow.eval(method.file.node(receiver));
            index.name_of(receiver).is_some_and(is_forwarded_to)
                && flow
                    .seen_classes(flow.with_effort(Effort::File(method.file), values))
                    .any(|it| flow.names.derives(it, real))
        })
    };
    flow.names.in_workspace(class.file)
        && !hooks.is_empty()
        && flow.names.defined_in(class, name).into_iter().any(delegates)
}

/// Whether a `fake` is given to a parameter or variable that only a `real` fits.
fn is_passed_as(flow: &Flow, fake: ScopeRef, real: ScopeRef) -> bool {
    let declared = flow.found(declared_as(flow.db, fake.file, fake.scope).clone());
    declared.iter().any(|classes| {
        classes.iter().any(|&class| flow.names.derives(class, real))
            && !classes.iter().any(|&class| {
                flow.names.derives(fake, class)
                    || flow.names.derives(class, fake)
                    || flow.names.is_protocol(class)
            })
    })
}

/// The classes of each annotation that an instance of `class` first meets, in the file that makes
/// it. Past that annotation, the value is taken for what it says.
#[salsa::tracked]
fn declared_as(db: &dyn Db, file: File, class: ScopeId) -> Result<Vec<Vec<ScopeRef>>, Limit> {
    let flow = &Flow::without_offsets(db, Former::NONE);
    let name = flow.names.for_scope(file.scope(class)).scope_name(class).unwrap_or_default();
    let is_it = |it: &Value| matches!(*it, Value::Class(made, _) if made == file.scope(class));
    let first_annotation = |call: NodeRef| {
        let callee = call.file.node(flow.names.for_node(call).callee(call.node));
        flow.eval(callee).any(is_it).is_seen().then_some(())?;
        let annotation = flow.trace(call).into_iter().find_map(|sink| match sink {
            Sink::Declared(annotation) => Some(annotation),
            Sink::Lost(cause) => {
                flow.assume_nothing(cause);
                None
            }
            _ => None,
        })?;
        let declared = flow.declared(annotation);
        Some(flow.found(
            declared.closed().map(|all| all.iter().filter_map(Value::class).collect::<Vec<_>>()),
        ))
    };
    flow.checked(|| {
        let mut found = Vec::new();
        for &user in files_with(db, name, Among::Code) {
            let index = flow.names.index(user);
            let calls: Vec<_> = index.calls_of(&[name]).map(|call| user.node(call)).collect();
            // One trace of them all shows whether each is worth its own.
            let sinks =
                flow.with_effort(Effort::File(user), || flow.trace_all(Reads::all(calls.clone())));
            if sinks
                .iter()
                .any(|it| matches!(it, Sink::Declared(_) | Sink::Lost(Unknown::Limit(_))))
            {
                let each = calls.into_iter();
                found.extend(each.filter_map(|it| {
                    flow.with_effort(Effort::File(user), || first_annotation(it))
                }));
            }
        }
        found.dedup();
        found
    })
}

/// Whether an instance of `class` is given to something that is annotated as `protocol`.
fn is_used_as<'db>(flow: &Flow<'db>, class: ScopeRef, protocol: ScopeRef) -> Option<bool> {
    let sinks = uses_of_instances(flow, class);
    let seen = sinks.iter().any(|sink| match sink {
        Sink::Declared(annotation) => {
            let mentions = annotation_mentions(&flow.names, *annotation).into_iter();
            mentions.filter_map(|(_, class)| class).any(|class| flow.names.derives(class, protocol))
        }
        _ => false,
    });
    // A class that the workspace never makes is there for others to use, perhaps as the
    // protocol.
    let body = flow.names.for_scope(class)[class.scope].range;
    let is_made = sinks.iter().any(|sink| match *sink {
        Sink::Compared(_)
        | Sink::Reflected(_)
        | Sink::Combined(_)
        | Sink::Iterated(_)
        | Sink::Member { .. }
        | Sink::Key(_) => false,
        Sink::Attribute(at) => {
            at.file != class.file || !body.contains_range(flow.names.for_node(at)[at.node].range)
        }
        _ => true,
    });
    (seen || (is_made && !sinks.iter().any(|it| matches!(it, Sink::Lost(_))))).then_some(seen)
}
