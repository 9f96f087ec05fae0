//! The calls that can fill a parameter or a field, and the mappings that are unpacked into them.

use rustc_hash::FxHashSet;

use super::{Exposed, Within, files_for, strongest, strongest_in};
use crate::db::{Db, File};
use crate::facts::{Operation, Owner};
use crate::family::{Subject, family};
use crate::flow::{Call, Effort, Flow, Sink, Truth, Unknown, Value};
use crate::index::{Ctx, Kind, NodeId, ScopeId, ScopeKind};
use crate::judge::Judge;
use crate::models::Action;
use crate::models::standard::CALLS_ITS_ARGUMENT;
use crate::names::{Names, NodeRef, ScopeRef, declared_in_library, declaring_classes};
use crate::scan::{Among, files_with};

/// The special methods that Python hands a caller's keywords.
const TAKING_KEYWORDS: &[&str] =
    &["__init__", "__new__", "__call__", "__init_subclass__", "__prepare__", "__replace__"];

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Callables {
    /// The functions and classes that take the keyword or pass it on.
    pub(crate) all: Vec<ScopeRef>,
    /// Their calls.
    pub(crate) calls: FxHashSet<NodeRef>,
    /// Why one of them may have calls that were not found.
    pub(crate) escape: Option<Unknown>,
    /// Whether some call of one of them may pass the keyword.
    pub(crate) is_named: bool,
    /// Mappings of unknown keys that are unpacked into one of them.
    pub(crate) unpacked: Vec<NodeRef>,
}

#[salsa::tracked]
pub(crate) fn callables<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Callables {
    let (family, name) = (family(db, subject), subject.name(db));
    let flow = &Flow::without_offsets(db, subject.former(db));
    let records = family.classes.iter().filter(|&&class| flow.names.generates_init(class));
    let mut found = Callables {
        all: family.functions.iter().chain(records).copied().collect(),
        ..Callables::default()
    };
    let mut visited = 0;
    while let Some(&callable) = found.all.get(visited) {
        visited += 1;
        let (calls, rest) = flow.with_effort(Effort::Flow, || calls_of(flow, callable));
        found.escape = found.escape.max(rest);
        found.is_named |= matches!(rest, Some(Unknown::Limit(_)));
        found.calls.extend(&calls);
        for call in calls {
            let index = flow.names.for_node(call);
            found.is_named |= index.keyword(call.node, name).is_some();
            if !has_room(&flow.names, call, callable, name) {
                continue;
            }
            for &argument in index.arguments(call.node) {
                let Kind::DoubleStar(mapping) = index[argument].kind else { continue };
                let mut forwarders = Vec::new();
                let is_written = flow.with_effort(Effort::Flow, || {
                    has_written_keys(flow, call.file.node(mapping), &mut forwarders)
                });
                if !is_written && !found.unpacked.contains(&call.file.node(argument)) {
                    found.unpacked.push(call.file.node(argument));
                }
                // One that names the parameter itself keeps the keyword from going further.
                forwarders.retain(|it| {
                    !found.all.contains(it)
                        && flow.names.for_scope(*it).param(it.scope, name).is_none()
                });
                found.all.extend(forwarders);
            }
        }
    }
    found
}

/// Whether a function that takes the keyword is seen to be stored by a computed name that can be `name`.
///
/// ```python
/// setattr(model, "is_" + state, partial(self.is_state, state))
/// ```
pub(crate) fn is_set_as(judge: &Judge, name: &str) -> bool {
    let (db, callables) = (judge.db, callables(judge.db, judge.subject));
    let stores = |there: &Judge, operation: &Operation| {
        let (flow, key) = (&there.flow, operation.computed_key(there.index));
        let Some((key, value)) = key.zip(there.index.positional(operation.at, 2)) else {
            return Truth::No;
        };
        let is_ours = || {
            let unwrapped = |it| if let Value::Partial(inner) = it { (*inner).clone() } else { it };
            let mut functions = flow
                .seen(flow.eval(there.here(value)))
                .flat_map(|it| flow.functions_called(&unwrapped(it).into()).0);
            functions.any(|(it, _)| callables.all.contains(&it))
        };
        let fits = super::keys::shapes_of(there, key).iter().any(|it| it.can_spell(name));
        (fits && flow.with_effort(Effort::Flow, is_ours)).into()
    };
    // A name that something declares is most likely that, and spares the search.
    let is_declared = |&file: &File| {
        !declaring_classes(db, file, name.into()).is_empty()
            || judge.names.index(file).declares(ScopeId::MODULE, name)
    };
    !files_with(db, name, Among::Code).iter().any(is_declared)
        && declared_in_library(db, name.into(), false).is_none()
        && strongest(db, judge.subject, &[Action::Set], stores).is_some()
}

/// Where a string that has been lost may come back as the target's keyword.
pub(super) fn exposed<'db>(
    db: &'db dyn Db,
    subject: Subject<'db>,
    within: Within,
) -> Option<Exposed> {
    let callables = callables(db, subject);
    if let Some(&at) = callables.unpacked.iter().find(|it| within.holds(db, it.file)) {
        return Some(Exposed::at(&Names::new(db, subject.former(db)), at, Truth::Yes));
    }
    // A call that the search has not found has a callee that is unknown.
    let truth = Truth::Unknown(callables.escape?);
    let is_blind = |judge: &Judge, operation: &Operation| {
        let (Owner::Object(callee), Some(mapping)) = (operation.owner, operation.key) else {
            return Truth::No;
        };
        let takes = |call| {
            let call = judge.here(call);
            callables.all.iter().any(|&it| {
                has_room(&judge.names, call, it, judge.name) && may_run(&judge.names, call, it)
            })
        };
        if !judge.index.call_of(callee).is_none_or(takes) {
            return Truth::No;
        }
        judge.flow.with_effort(Effort::Flow, || {
            if has_written_keys(&judge.flow, judge.here(mapping), &mut Vec::new()) {
                return Truth::No;
            }
            let is_ours = |callee: &Value| {
                let mut functions = judge
                    .flow
                    .functions_called(&callee.clone().into())
                    .0
                    .into_iter()
                    .map(|(it, _)| it);
                functions.any(|it| callables.all.contains(&it))
                    || callee.class().is_some_and(|it| callables.all.contains(&it))
            };
            match judge.flow.eval(judge.here(callee)).any(is_ours) {
                Truth::Unknown(cause) => truth.or(Truth::Unknown(cause)),
                known => known,
            }
        })
    };
    let mut files = files_for(db, subject, &[Action::Unpack]);
    files.retain(|&file| within.holds(db, file));
    strongest_in(db, subject, files, &[Action::Unpack], is_blind)
}

/// The ways in which `call` can be bound to `callable`, if its signature is what it seems.
fn bindings<'db>(names: &Names<'db>, call: NodeRef, callable: ScopeRef) -> Option<[Call<'db>; 2]> {
    let index = names.for_scope(callable);
    let is_plain = |&it: &NodeId| matches!(index.name_of(it), Some("staticmethod" | "classmethod"));
    let callee = names.for_node(call).callee_name(call.node);
    (CALLS_ITS_ARGUMENT.iter().all(|(name, _)| Some(*name) != callee)
        && index[callable.scope].kind == ScopeKind::Function
        && index[index[callable.scope].decorators].iter().all(is_plain))
    .then(|| {
        [0, usize::from(index.class_of(callable.scope).is_some())]
            .map(|bound| Call::new(names, call, callable, bound))
    })
}

/// Whether a mapping in `call` can fill the parameter `name`, which it cannot if an argument does.
fn has_room(names: &Names, call: NodeRef, callable: ScopeRef, name: &str) -> bool {
    let header = names.for_scope(callable);
    let position = header.params(callable.scope).iter().position(|it| &header[it.name] == name);
    let is_free = |it: &Call| position.is_none_or(|at| it.argument_for(at).is_none());
    bindings(names, call, callable).is_none_or(|all| all.iter().any(is_free))
}

/// Whether the arguments that are written in `call` leave `callable` as something that it may run.
fn may_run(names: &Names, call: NodeRef, callable: ScopeRef) -> bool {
    bindings(names, call, callable).is_none_or(|all| all.iter().any(|it| !it.has_extra()))
}

fn calls_of(flow: &Flow, callable: ScopeRef) -> (Vec<NodeRef>, Option<Unknown>) {
    let index = flow.names.for_scope(callable);
    if index[callable.scope].kind != ScopeKind::Class {
        let callers = flow.callers(callable);
        // Python passes no keyword to an operator or a hook.
        let is_operator = index.scope_name(callable.scope).is_some_and(|name| {
            name.starts_with("__") && name.ends_with("__") && !TAKING_KEYWORDS.contains(&name)
        });
        let rest = callers.rest.filter(|it| !is_operator || matches!(it, Unknown::Limit(_)));
        return (callers.calls.iter().map(|site| site.call).collect(), rest);
    }
    let (mut calls, mut rest) = (Vec::new(), None);
    for sink in flow.trace_all(flow.constructors_of(callable, "__init__")) {
        match sink {
            Sink::Called(call) | Sink::Relayed(call) => calls.push(call),
            Sink::Lost(cause) => rest = rest.max(Some(cause)),
            Sink::Library { .. } => rest = rest.max(Some(Unknown::Untraced)),
            _ => {}
        }
    }
    (calls, rest)
}

/// Whether each key of `mapping` is written where the mapping is made, or is a keyword given to
/// one of the `forwarders`.
fn has_written_keys(flow: &Flow, mapping: NodeRef, forwarders: &mut Vec<ScopeRef>) -> bool {
    let values = flow.eval(mapping);
    let (Ok(values), Ok(())) = (values.closed(), flow.step()) else { return false };
    let mut written = true;
    for value in values {
        written &= match *value {
            Value::Kwargs(function) => {
                forwarders.push(function);
                true
            }
            Value::Literal(display) if written => {
                let index = flow.names.for_node(display);
                let (Kind::Dict(items) | Kind::Call { args: items, .. }) = index[display.node].kind
                else {
                    return false;
                };
                let computed_key = |sink: &Sink| match *sink {
                    Sink::Subscripted(at) => match flow.names.for_node(at)[at.node].kind {
                        Kind::Subscript { index: key, ctx: Ctx::Store, .. } => {
                            flow.names.for_node(at).string(key).is_none()
                        }
                        _ => false,
                    },
                    Sink::Attribute(at) => {
                        flow.names.for_node(at).name_of(at.node) == Some("update")
                            && flow.names.for_node(at).call_of(at.node).is_some_and(|call| {
                                flow.names.for_node(at).positional(call, 0).is_some()
                            })
                    }
                    Sink::Extended(_) | Sink::Lost(Unknown::Limit(_)) => true,
                    _ => false,
                };
                let item_is_written = |&item: &NodeId| match index[item].kind {
                    Kind::Pair { key, .. } => index.string(key).is_some(),
                    Kind::Keyword { .. } => true,
                    Kind::DoubleStar(inner) => {
                        has_written_keys(flow, display.file.node(inner), forwarders)
                    }
                    _ => false,
                };
                index[items].iter().all(item_is_written)
                    && !flow.trace(display).iter().any(computed_key)
            }
            Value::None => true,
            _ => false,
        };
    }
    written
}
