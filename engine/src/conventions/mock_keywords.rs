//! Keywords that become attributes of a mock, at once or through a test's helpers.
//!
//! ```python
//! def instance_mock(cls, **kwargs): return create_autospec(cls, instance=True, **kwargs)
//! ```

use super::block;
use crate::flow::{Call, Effort, Sink, Value};
use crate::judge::{Judge, Verdict};
use crate::models::standard::MOCK_MAKERS;
use crate::names::{NodeRef, ScopeRef};
use crate::workspace::paths;

/// The keywords that every mock takes for itself, and those of `create_autospec` and `patch`.
const OWN: &[&str] =
    &["name", "spec", "spec_set", "wraps", "side_effect", "return_value", "unsafe"];
const OWN_OF_AUTOSPEC: &[&str] = &["instance"];
const OWN_OF_PATCH: &[&str] = &["target", "attribute", "new", "new_callable", "create", "autospec"];

const PATCHES: &[&str] = &["unittest.mock.patch", "unittest.mock.patch.object"];

/// The verdict for the name as a keyword of `call`, if a mock gets that.
pub(super) fn verdict(judge: &Judge, call: NodeRef) -> Option<Verdict> {
    (judge.family.is_attribute() && !OWN.contains(&judge.name)).then_some(())?;
    Route { judge, helpers: Vec::new() }.verdict(call)
}

struct Route<'j, 'db> {
    judge: &'j Judge<'db>,
    /// The functions that have passed the keyword on, each with its call.
    helpers: Vec<(ScopeRef, Call<'db>)>,
}

impl Route<'_, '_> {
    fn verdict(&mut self, call: NodeRef) -> Option<Verdict> {
        let (judge, flow) = (self.judge, &self.judge.flow);
        let index = judge.names.for_node(call);
        let mock = match index.callee_name(call.node)? {
            "create_autospec" if OWN_OF_AUTOSPEC.contains(&judge.name) => return None,
            maker if MOCK_MAKERS.contains(&maker) => self.imitated(call).unwrap_or(call),
            "configure_mock" => call.file.node(index.receiver(index.callee(call.node))?),
            // Other things have this name too, such as a test's HTTP client.
            "patch" | "object"
                if judge.names.refers_to(call.file.node(index.callee(call.node)), PATCHES) =>
            {
                flow.patched(call)?;
                let member =
                    || judge.member_of("the mock", || flow.patched(call).unwrap_or_default());
                return (!OWN_OF_PATCH.contains(&judge.name)).then(member);
            }
            _ => return self.through_helper(call),
        };
        // The keyword makes an attribute, which is only in doubt if the mock goes somewhere.
        let is_idle = flow.with_effort(Effort::Flow, || match flow.eval(mock).closed() {
            Ok(&[Value::Mock(made)]) => flow.trace(made).is_empty(),
            _ => false,
        });
        (!is_idle).then(|| judge.member_of("the mock", || flow.eval(mock)))
    }

    /// The argument that a helper's caller gives as the spec of `made`, whatever other callers give.
    fn imitated(&self, made: NodeRef) -> Option<NodeRef> {
        let index = self.judge.names.for_node(made);
        let spec = index.argument(made.node, 0, "spec").or(index.keyword(made.node, "spec_set"))?;
        let given = self.helpers.iter().rev().scan(made.file.node(spec), |at, (helper, call)| {
            *at = call.argument_for(self.judge.flow.parameter_read(*helper, at.node)?)?;
            Some(*at)
        });
        given.last()
    }

    fn through_helper(&mut self, call: NodeRef) -> Option<Verdict> {
        let judge = self.judge;
        let (flow, names) = (&judge.flow, &judge.names);
        paths::is_test(call.file.path(judge.db)).then_some(())?;
        let callee = call.file.node(names.for_node(call).callee(call.node));
        let callees = flow.with_effort(Effort::Local, || flow.eval(callee));
        let &[(helper, bound)] = &flow.functions_called(&callees).0[..] else { return None };
        if !names.in_workspace(helper.file)
            || names.for_scope(helper).param(helper.scope, judge.name).is_some()
            || self.helpers.iter().any(|it| it.0 == helper)
        {
            return None;
        }
        let sinks = flow.with_effort(Effort::File(helper.file), || judge.uses_of_kwargs(helper))?;
        self.helpers.push((helper, Call::new(names, call, helper, bound)));
        let onward = |sink: &Sink| match *sink {
            Sink::Unpacked(at) if at.file == helper.file => {
                flow.step().ok()?;
                self.verdict(at)
            }
            _ => None,
        };
        let verdicts: Vec<_> = sinks.iter().map(onward).collect();
        self.helpers.pop();
        let why = "this keyword sets an attribute of a mock, and has other uses on its way there";
        match verdicts.iter().all(Option::is_some) {
            true => verdicts.into_iter().flatten().reduce(Verdict::join),
            false => verdicts.iter().flatten().any(Verdict::may_be_target).then(|| block(why)),
        }
    }
}
