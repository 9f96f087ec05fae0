//! The keys of a `TypedDict`.

use super::{Convention, Literal, block};
use crate::facts::mapping_with_key;
use crate::flow::{Effort, Exactness, Sink, Value, Values};
use crate::index::{Ctx, Kind, NodeId};
use crate::judge::{Judge, Verdict};
use crate::names::{NodeRef, Record, ScopeRef};
use crate::report::Reason;

pub(super) struct TypedDict;

fn is_field(judge: &Judge) -> bool {
    judge.family.classes.iter().any(|&class| judge.names.record(class) == Some(Record::TypedDict))
}

impl Convention for TypedDict {
    fn rule(&self) -> &'static str {
        "typed_dict"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        if !site.is_whole() || !is_field(judge) {
            return None;
        }
        match mapping_with_key(judge.index, site.node) {
            Some(mapping) => Some(verdict(judge, mapping)),
            None => may_become_key(judge, site.node)
                .then(|| block("this string may be used as a key of the target's `TypedDict`")),
        }
    }

    fn keyword(&self, judge: &Judge, node: NodeId) -> Option<Verdict> {
        let call = judge
            .index
            .parent(node)
            .filter(|&call| judge.index.callee_name(call) == Some("dict") && is_field(judge))?;
        Some(verdict(judge, call))
    }
}

/// Whether a variable that holds `string` is a key of what may be the `TypedDict`, in this file.
fn may_become_key(judge: &Judge, string: NodeId) -> bool {
    let (index, string) = (judge.index, Value::Literal(judge.here(string)));
    let variables = index.nodes().filter(|(_, node)| {
        matches!(node.kind, Kind::Name { ctx: Ctx::Load, .. } | Kind::Attr { ctx: Ctx::Load, .. })
    });
    variables.filter_map(|(key, _)| Some((key, mapping_with_key(index, key)?))).any(
        |(key, mapping)| {
            let keys = judge.flow.with_effort(Effort::Flow, || judge.flow.eval(judge.here(key)));
            keys.any(|key| *key == string).is_seen() && verdict(judge, mapping).may_be_target()
        },
    )
}

/// Any dict can be used as a `TypedDict`, so a key is decided by what its mapping is declared as.
fn verdict(judge: &Judge, mapping: NodeId) -> Verdict {
    let is_display = matches!(judge.index[mapping].kind, Kind::Dict(_))
        || judge.index.callee_name(mapping) == Some("dict");
    for effort in [Effort::Local, Effort::Types, Effort::Flow] {
        let (declared, open) = judge.flow.with_effort(effort, || {
            let values = if is_display {
                Value::Literal(judge.here(mapping)).into()
            } else {
                judge.flow.values(judge.here(mapping))
            };
            let (known, rest) = values.split();
            let (mut declared, mut open) = (Vec::new(), rest.is_some());
            for value in known {
                match *value {
                    Value::Instance(class, _) => declared.push(Some(class)),
                    Value::Literal(display) => open |= !declared_as(judge, display, &mut declared),
                    Value::None => {}
                    _ => declared.push(None),
                }
            }
            (declared, open)
        });
        let is_ours =
            |class: &Option<ScopeRef>| class.is_some_and(|class| judge.is_member_of(class));
        match (open, declared.iter().any(is_ours), declared.iter().all(is_ours)) {
            (false, true, true) => return super::edit(),
            (false, false, _) => {
                return Verdict::Stays(if declared.iter().any(Option::is_some) {
                    Reason::OtherSymbol
                } else {
                    Reason::String
                });
            }
            _ => {}
        }
    }
    Verdict::unsure(
        Reason::Unresolved,
        "this key's mapping may or may not be the target's `TypedDict`",
    )
}

fn classes_in(judge: &Judge, values: &Values, found: &mut Vec<ScopeRef>) {
    for value in judge.flow.seen(values.clone()) {
        found.extend(value.class());
        if let Value::Collection(_, parts) = value {
            parts.iter().for_each(|part| classes_in(judge, part, found));
        }
    }
}

/// Adds the `TypedDict`s that a dict display is used as. Returns whether that settles it.
fn declared_as(judge: &Judge, display: NodeRef, declared: &mut Vec<Option<ScopeRef>>) -> bool {
    let (index, sinks, mut found) =
        (judge.names.for_node(display), judge.flow.trace(display), Vec::new());
    for sink in &sinks {
        if let Sink::Declared(annotation) = sink {
            classes_in(judge, &judge.flow.declared(*annotation), &mut found);
        }
    }
    // It may also be given to the class itself, be compared with one, or be a field of another.
    if let Some(call) = index.call_taking(display.node) {
        let made = judge.flow.eval(display.file.node(call));
        let field = index.parent(display.node).and_then(|keyword| index.name_of(keyword));
        classes_in(
            judge,
            &field.map_or(made.clone(), |field| judge.flow.attribute(&made, field)),
            &mut found,
        );
    }
    let lost = Sink::loss(&sinks);
    lost.into_iter().for_each(|cause| judge.flow.assume_nothing(cause));
    let mut is_known = lost.is_none();
    match index.parent(display.node).map(|parent| index[parent].kind) {
        Some(Kind::Binary { left, right, .. }) => {
            let other = judge.flow.values(display.file.node(if left == display.node {
                right
            } else {
                left
            }));
            is_known &= !other.is_open();
            classes_in(judge, &other, &mut found);
        }
        Some(Kind::Pair { key, .. }) if let Some(field) = index.string(key) => {
            for outer in std::mem::take(&mut found) {
                let inner = judge.names.declares(outer, field).then(|| {
                    judge.flow.attribute(&Value::Instance(outer, Exactness::Exact).into(), field)
                });
                classes_in(
                    judge,
                    &inner.unwrap_or_else(|| Value::Instance(outer, Exactness::Exact).into()),
                    &mut found,
                );
            }
        }
        _ => {}
    }
    found.retain(|&class| judge.names.record(class) == Some(Record::TypedDict));
    declared.extend(found.iter().copied().map(Some));
    is_known || !found.is_empty()
}
