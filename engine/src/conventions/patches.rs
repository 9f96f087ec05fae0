//! What a patch replaces, and the attributes that a mock is given.

use super::dotted::{self, Reading};
use super::{Convention, Literal, block};
use crate::facts::{is_fragment, mapping_with_key, whole_string};
use crate::flow::{Call, Effort, Sink, Value, shapes};
use crate::index::{Kind, NodeId};
use crate::judge::exposure::callables;
use crate::judge::{Findings, Judge, Verdict};
use crate::models::standard::{MOCK_MAKERS, PATCHERS};
use crate::workspace::paths;

pub(super) struct Patches;

/// The key in `mock.call_args.kwargs["name"]`, where it is known what the mock replaces.
fn recorded_keyword(judge: &Judge, site: &Literal) -> Option<Verdict> {
    let index = judge.index;
    let mapping =
        mapping_with_key(index, site.node).filter(|_| site.is_whole() && judge.takes_keywords())?;
    let inner = |&node: &NodeId| {
        if let Kind::Attr { value, .. } | Kind::Subscript { value, .. } = index[node].kind {
            Some(value)
        } else {
            None
        }
    };
    let record = std::iter::successors(Some(mapping), inner).find(|&node| {
        matches!(
            index.name_of(node),
            Some("call_args" | "call_args_list" | "await_args" | "await_args_list")
        )
    })?;
    judge.flow.with_effort(Effort::Flow, || {
        let mocked = judge.flow.eval(judge.here(index.receiver(record)?));
        let is_known = matches!(
            mocked.closed(),
            Ok([Value::Function(_) | Value::Method(..) | Value::Class(..)])
        );
        is_known
            .then(|| super::edit_if(judge.calling_fills_target(judge.here(record), mocked.clone())))
    })
}

/// The verdict for a patch target that does not resolve to the workspace.
fn unresolved(judge: &Judge, site: &Literal) -> Verdict {
    let top = crate::pack::path::top(judge.index.text(site.content));
    let is_a_part = |path: &std::sync::Arc<str>| path.split(['/', '.']).any(|part| part == top);
    if judge.names.top_level(judge.file, top).is_none()
        && judge.names.layout.sources().any(is_a_part)
    {
        block(format!(
            "this path starts at `{top}`, which does not resolve; if it is the workspace's, add its folder to `roots`"
        ))
    } else {
        Verdict::OTHER
    }
}

/// The verdict for a part of the dotted path of what is patched.
pub(super) fn target(judge: &Judge, site: &Literal) -> Option<Verdict> {
    judge.family.is_attribute().then_some(())?;
    if !is_fragment(judge.index, site.node) {
        return dotted::component(judge, site.content, site.word, Reading::Patch)
            .or_else(|| Some(unresolved(judge, site)));
    }
    let is_other = |path: &shapes::Shape| {
        path.constant()
            .is_some_and(|path| dotted::spelled_anywhere(judge, &path, Reading::Patch).is_none())
    };
    let shapes = shapes::of(&judge.flow, judge.here(whole_string(judge.index, site.node)));
    (!shapes.iter().all(is_other))
        .then(|| block("this patch target is put together from parts, and may name the target"))
}

/// The verdict for a keyword of `call` that a test's helper hands on to the mock that it makes.
///
/// ```python
/// def instance_mock(cls, **kwargs): return create_autospec(cls, instance=True, **kwargs)
/// ```
fn through_helper(judge: &Judge, call: NodeId) -> Option<Verdict> {
    let (flow, names) = (&judge.flow, &judge.names);
    paths::is_test(judge.file.path(judge.db)).then_some(())?;
    let callees =
        flow.with_effort(Effort::Local, || flow.eval(judge.here(judge.index.callee(call))));
    let &[(helper, bound)] = &flow.functions_called(&callees).0[..] else { return None };
    if !names.in_workspace(helper.file)
        || names.for_scope(helper).param(helper.scope, judge.name).is_some()
    {
        return None;
    }
    let index = names.index(helper.file);
    let sinks = flow.with_effort(Effort::File(helper.file), || judge.uses_of_kwargs(helper))?;
    let made = sinks.iter().find_map(|sink| match *sink {
        Sink::Unpacked(at) if MOCK_MAKERS.contains(&names.for_node(at).callee_name(at.node)?) => {
            Some(at)
        }
        _ => None,
    })?;
    // This call's own argument says what the mock imitates, whatever other callers pass.
    let imitated = || {
        let spec = index.argument(made.node, 0, "spec").or(index.keyword(made.node, "spec_set"))?;
        Call::new(names, judge.here(call), helper, bound)
            .argument_for(flow.parameter_read(helper, spec)?)
    };
    let owner = imitated().unwrap_or(made);
    let verdict = judge.member_of("the mock", || flow.eval(owner));
    if sinks.len() == 1 {
        return Some(verdict);
    }
    let why = "this keyword sets an attribute of a mock, and has other uses on its way there";
    verdict.may_be_target().then(|| block(why))
}

impl Convention for Patches {
    fn rule(&self) -> &'static str {
        "mock"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let index = judge.index;
        if let Some(verdict) = recorded_keyword(judge, site) {
            return Some(verdict);
        }
        let is_setting =
            site.before().split('.').all(|name| name.chars().all(crate::scan::is_word_char))
                && [".return_value", ".side_effect"]
                    .iter()
                    .any(|setting| site.after().ends_with(setting));
        (is_setting && judge.family.is_attribute() && mapping_with_key(index, site.node).is_some())
            .then(|| block("this key configures a mock's attribute of that name"))
    }

    /// A function that replaces the target's gets the keywords that were meant for it.
    fn unspelled(&self, judge: &Judge, findings: &mut Findings) {
        let index = judge.index;
        let is_ours = |name: &str| {
            judge.family.functions.iter().any(|&function| {
                judge.names.for_scope(function).scope_name(function.scope) == Some(name)
            })
        };
        if judge.family.functions.is_empty() {
            return;
        }
        let names_ours = |call: &NodeId| {
            index
                .arguments(*call)
                .iter()
                .filter_map(|&argument| index.string(argument)?.rsplit('.').next())
                .any(is_ours)
        };
        let patched = index
            .calls_of(PATCHERS)
            .filter(names_ours)
            .flat_map(|call| index.arguments(call).iter().copied());
        let assigned = index
            .stores
            .iter()
            .filter(|store| index.name_of(store.target).is_some_and(is_ours))
            .filter_map(|store| store.value);
        let values =
            |node| judge.flow.seen(judge.flow.eval(judge.here(node))).map(move |it| (node, it));
        for (given, replacement) in patched.chain(assigned).flat_map(values) {
            if let Value::Function(function) = replacement
                && judge.names.in_workspace(function.file)
                && !judge.family.has_scope(function)
                && let Some(param) = judge
                    .names
                    .for_scope(function)
                    .param(function.scope, judge.name)
                    .filter(|param| param.kind.takes_keyword())
                && callables(judge.db, judge.subject).is_named
            {
                findings.sites.push((
                    index[if function.file == judge.file { param.node } else { given }].range,
                    block(
                        "this function replaces the target's, so it gets the same keyword; rename \
                         this parameter too",
                    )
                    .in_form(None),
                ));
            }
        }
    }

    fn keyword(&self, judge: &Judge, node: NodeId) -> Option<Verdict> {
        let index = judge.index;
        let call = index.parent(node).filter(|_| judge.family.is_attribute())?;
        let mock = match index.callee_name(call)? {
            _ if matches!(
                judge.name,
                "name" | "spec" | "wraps" | "side_effect" | "return_value"
            ) =>
            {
                return None;
            }
            maker if MOCK_MAKERS.contains(&maker) => call,
            "configure_mock" => index.receiver(index.callee(call))?,
            _ => return through_helper(judge, call),
        };
        // The keyword makes an attribute, which is only in doubt if the mock goes somewhere.
        let is_idle = judge.flow.with_effort(Effort::Flow, || {
            match judge.flow.eval(judge.here(mock)).closed() {
                Ok(&[Value::Mock(made)]) => judge.flow.trace(made).is_empty(),
                _ => false,
            }
        });
        (!is_idle).then(|| judge.member_of("the mock", || judge.flow.eval(judge.here(mock))))
    }
}
