//! Keys with which a function reads the renamed keyword from its `**kwargs`.

use super::{Convention, Literal, block};
use crate::facts::mapping_with_key;
use crate::flow::Value;
use crate::index::NodeId;
use crate::judge::{Judge, Verdict};

pub(super) struct Keys;

/// The verdict for `key`, if `mapping` is the `**kwargs` of a function that gets the keyword in the
/// target's place.
fn key_of_kwargs(judge: &Judge, mapping: NodeId, key: NodeId) -> Option<Verdict> {
    let values = judge.flow.eval(judge.here(mapping));
    let &[Value::Kwargs(function)] = judge.flow.found(values.closed()) else { return None };
    // A parameter of that name takes the keyword first, so this key is another.
    if judge.names.for_scope(function).param(function.scope, judge.name).is_some() {
        return None;
    }
    if judge.implements_overload(function) {
        return Some(super::edit());
    }
    if let Some(verdict) = judge.forwarded_key(function, judge.here(key)) {
        return Some(verdict);
    }
    judge.stands_in_for_method(function).then(|| {
        block("this method can be called in place of the target's, and reads the keyword as a key")
    })
}

impl Convention for Keys {
    fn rule(&self) -> &'static str {
        "unpacked_key"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let mapping = mapping_with_key(judge.index, site.node)
            .filter(|_| site.is_whole() && judge.takes_keywords())?;
        key_of_kwargs(judge, mapping, site.node)
    }
}
