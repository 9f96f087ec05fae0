//! Follows a spelling to where it ends.

use ruff_python_ast::name::Name;
use rustc_hash::FxHashSet;

use super::reach::{reach, with_least_effort};
use super::standing::Standing;
use super::{Channel, Exposed};
use crate::budget::Limit;
use crate::db::Db;
use crate::facts::{Operation, Owner, operations};
use crate::flow::{Effort, Flow, TextSink, Truth, Unknown, Value, trace_text};
use crate::index::{Kind, NodeId};
use crate::judge::{Judge, Verdict};
use crate::models::Action;
use crate::names::{Former, NodeRef};
use crate::workspace::paths;

/// Where a spelling has been followed to.
#[derive(Default)]
pub(super) struct Fate {
    /// It goes out of sight.
    pub(super) is_lost: bool,
    /// It is held against a string that is not known.
    pub(super) is_compared: bool,
    pub(super) is_split: bool,
}

/// [`trace_text`] for the target's name. Namesakes share the part that searches the workspace.
pub(super) fn trace_name(judge: &Judge, string: NodeRef) -> Vec<TextSink> {
    #[salsa::tracked]
    fn far(
        db: &dyn Db,
        string: NodeRef,
        name: Name,
        former: Former,
    ) -> (Vec<TextSink>, Option<Limit>) {
        let flow = Flow::new(db, &former);
        (flow.with_effort(Effort::Flow, || trace_text(&flow, string, &name)), flow.finish().err())
    }
    if judge.flow.effort() != Effort::Flow {
        return trace_text(&judge.flow, string, judge.name);
    }
    let (sinks, limit) =
        far(judge.db, string, judge.name.into(), judge.subject.former(judge.db).clone());
    limit.iter().for_each(|&it| judge.flow.assume_nothing(it.into()));
    sinks.clone()
}

/// Where `trace` finds a spelling to go. Evidence that needs no open channel comes from the
/// spelling's own file alone, so that no budget for the rest of the workspace can hide it.
pub(super) fn sinks_of(
    judge: &Judge,
    is_name: bool,
    trace: impl Fn() -> Vec<TextSink>,
) -> Vec<TextSink> {
    let mut near = judge.flow.with_effort(Effort::File(judge.file), &trace);
    for sink in &near {
        if let TextSink::Lost(cause) = sink {
            judge.flow.assume_nothing(*cause);
        }
    }
    near.retain(|it| !matches!(it, TextSink::Lost(_)));
    let known: FxHashSet<_> = near.iter().collect();
    let far =
        judge.flow.with_effort(Effort::Flow, trace).into_iter().filter(|it| !known.contains(it));
    let far: Vec<_> = far
        .filter_map(|sink| match sink {
            TextSink::Named(_) | TextSink::Keyword(_) if is_name => Some(sink),
            TextSink::Compared(_) | TextSink::Lost(_) => Some(sink),
            TextSink::Named(_) | TextSink::Library(_) => Some(TextSink::Lost(Unknown::Untraced)),
            TextSink::Keyword(_) | TextSink::Split(_) => None,
        })
        .collect();
    [near, far].concat()
}

/// Follows `sinks`. `Err` is the block for one at which the spelling is seen to meet the target.
pub(super) fn follow(
    judge: &Judge,
    sinks: &[TextSink],
    standing: Standing,
    (before, after): (&str, &str),
) -> Result<Fate, Verdict> {
    // Text that is cut up elsewhere is being shown or parsed, and is no list of names.
    let is_split =
        sinks.iter().any(|it| matches!(it, TextSink::Split(at) if at.file == judge.file));
    let mut fate = Fate { is_split, ..Fate::default() };
    let is_name = standing == Standing::Name || fate.is_split;
    let block =
        |channel: Channel, at, truth| Err(channel.block(&Exposed::at(&judge.names, at, truth)));
    for &sink in sinks {
        match sink {
            TextSink::Named(at) => {
                let there = &Judge::new(judge.db, judge.subject, at.file);
                for operation in operations(judge.db, at.file).iter().filter(|it| it.at == at.node)
                {
                    let meets = || match operation.action {
                        Action::Evaluate => is_in_scope(there, operation, before, after).into(),
                        Action::Import => {
                            (is_name && judge.family.modules().next().is_some()).into()
                        }
                        // Whatever stands around the name may be cut off on the way.
                        _ if operation.key.is_some() => reach(there, operation),
                        _ => Truth::No,
                    };
                    let truth = there.flow.checked_truth(meets);
                    if truth.is_possible() {
                        return block(
                            if operation.action == Action::Evaluate {
                                Channel::Code
                            } else {
                                Channel::Lookup
                            },
                            at,
                            truth,
                        );
                    }

                    if is_name
                        && operation.action == Action::Set
                        && sets_on_stand_in(judge, there, operation)
                    {
                        return block(Channel::Lookup, at, Truth::Yes);
                    }
                }
            }
            TextSink::Keyword(call)
                if is_name && judge.takes_keywords() && judge.keyword_of(call).may_be_target() =>
            {
                return block(Channel::Unpacking, call, Truth::Yes);
            }
            TextSink::Library(call) if is_name && is_beside_owner(judge, call) => {
                return Err(Verdict::dynamic(
                    "a library is given this name together with the target's owner",
                )
                .by_rule("library"));
            }
            TextSink::Compared(other) => {
                fate.is_compared = fate.is_compared || !is_written_out(judge, other)
            }
            TextSink::Lost(Unknown::Limit(_)) => (fate.is_lost, fate.is_compared) = (true, true),
            TextSink::Library(_) | TextSink::Lost(_) => fate.is_lost = true,
            TextSink::Keyword(_) | TextSink::Split(_) => {}
        }
    }
    Ok(fate)
}

/// Whether `operation` runs its text where the name, with this text around it, is the target.
fn is_in_scope(there: &Judge, operation: &Operation, before: &str, after: &str) -> bool {
    let is_bare = !before.trim_end().ends_with('.');
    (is_bare && there.variable_in(there.index[operation.at].scope).may_be_target())
        || if is_bare {
            after.starts_with('=') && there.takes_keywords()
        } else {
            there.family.is_attribute()
        }
}

/// Whether `operation` sets the name on an object that has whatever it is given, and so may pass
/// for the target's owner.
///
/// ```python
/// class Bag:
///     def __init__(self, **values): self.__dict__.update(values)
/// ```
fn sets_on_stand_in(judge: &Judge, there: &Judge, operation: &Operation) -> bool {
    let Owner::Object(object) = operation.owner else { return false };
    let class = there.index.class_of_receiver(object).map(|it| there.file.scope(it));
    !judge.family.classes.is_empty()
        && class.is_some_and(|class| judge.names.owners(class, judge.name).is_empty())
}

/// Whether the library's `call` also has the target's owner, as its receiver or as an argument.
fn is_beside_owner(judge: &Judge, call: NodeRef) -> bool {
    let index = judge.names.for_node(call);
    let callee = index.callee(call.node);
    let is_owner = |node: NodeId| {
        let values = judge
            .flow
            .with_effort(Effort::File(call.file), || judge.flow.eval(call.file.node(node)));
        let fills = || {
            judge.takes_keywords()
                && judge.calling_fills_target(call.file.node(callee), values.clone())
        };
        values.any(|it| judge.has_member(it)).is_seen() || fills()
    };
    // The `self` of a test that calls `self.subTest(name)` is not handed over for its members.
    let receiver = index.receiver(callee).filter(|&it| {
        index.class_of_receiver(it).is_none() || !paths::is_test(call.file.path(judge.db))
    });
    let mut pending: Vec<_> =
        index.arguments(call.node).iter().copied().chain(receiver).chain([callee]).collect();
    while let Some(node) = pending.pop().filter(|_| callee != call.node) {
        match index[node].kind {
            Kind::Sequence(_, items) | Kind::Dict(items) => pending.extend(&index[items]),
            Kind::Pair { value, .. } | Kind::Keyword { value, .. } => pending.push(value),
            _ if is_owner(node) => return true,
            _ => {}
        }
    }
    false
}

/// Whether `other` can only be, or hold, strings that the source spells and the rename leaves.
fn is_written_out(judge: &Judge, other: NodeRef) -> bool {
    let may_change = |value: &Value| match *value {
        Value::Literal(at) if judge.flow.container(value).is_none() => {
            let index = judge.names.for_node(at);
            index.exports.as_ref().is_some_and(|it| it.entries.contains(&at.node))
                || index
                    .fields(index[at.node].scope, judge.name)
                    .iter()
                    .any(|it| it.store.target == at.node)
        }
        _ => *value != Value::None,
    };
    let may_hold_a_name = |value: &Value| match judge.flow.container(value) {
        Some(_) => judge.flow.elements(&value.clone().into()).any(may_change),
        None => may_change(value).into(),
    };
    with_least_effort(judge, other, |values| values.any(may_hold_a_name)) == Truth::No
}
