//! Attributes that are named by one plain string: `getattr` and its kin, and `Enum["NAME"]`.

use super::{Convention, Definition, Literal, block};
use crate::flow::{Exactness, Value, Values};
use crate::index::{Ctx, Kind, NodeId, Op};
use crate::judge::{Judge, Verdict};
use crate::names::ScopeRef;

pub(super) struct Attributes;

impl Convention for Attributes {
    fn rule(&self) -> &'static str {
        "attribute_string"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let index = judge.index;
        if let Some(Kind::Subscript { value, .. }) =
            index.parent(site.node).map(|parent| index[parent].kind).filter(|_| site.is_whole())
        {
            let classes = judge.flow.eval(
                judge.here(
                    index
                        .receiver(value)
                        .filter(|_| index.name_of(value) == Some("__members__"))
                        .unwrap_or(value),
                ),
            );
            let is_enum = |value: &Value| matches!(value, Value::Class(class, _) if judge.names.is_enum(*class));
            return classes
                .any(is_enum)
                .is_seen()
                .then(|| judge.member_of("the enum", || classes.clone()));
        }
        let is_compared = index.parent(index.or_its_sequence(site.node)).is_some_and(|parent| {
            matches!(
                index[parent].kind,
                Kind::Binary { op: Op::Equal | Op::NotEqual | Op::Contains, .. }
            )
        });
        if site.is_whole()
            && is_compared
            && is_in_hook(
                judge,
                site.node,
                &["__getattr__", "__getattribute__", "__setattr__", "__delattr__"],
            )
        {
            return Some(block(
                "this is compared with the names of the attributes that the object is asked for",
            ));
        }
        let (call, function) = site.call()?;
        let callee = index.callee(call);
        match function {
            "attrgetter" | "methodcaller"
                if index.is_plain(site.node)
                    && judge.names.refers_to(
                        judge.here(callee),
                        &["operator.attrgetter", "operator.methodcaller"],
                    ) =>
            {
                let is_name =
                    function == "attrgetter" || index.positional(call, 0) == Some(site.node);
                let path = || site.before().split_terminator('.');
                is_name.then(|| {
                    judge.member_of("what the getter is applied to", || {
                        path().fold(operands(judge, call), |owners, name| {
                            judge.flow.attribute(&owners, name)
                        })
                    })
                })
            }
            "getattr" | "hasattr" | "setattr" | "delattr" | "getattr_static" | "__setattr__"
            | "__getattribute__" | "__delattr__" | "__getattr__"
                if site.is_whole() =>
            {
                let first = index.positional(call, 0)?;
                let receiver = match index.string(first) {
                    None if index.positional(call, 1) == Some(site.node) => first,
                    Some(_) if first == site.node && function.starts_with("__") => {
                        index.receiver(callee)?
                    }
                    _ => return None,
                };
                Some(judge.attribute_site(
                    judge.here(receiver),
                    if function.contains("setattr") { Ctx::Store } else { Ctx::Load },
                ))
            }
            _ => None,
        }
    }

    /// A descriptor that is told its name may derive another attribute from it.
    fn contract(&self, judge: &Judge, definition: &Definition) -> Option<String> {
        let (class, descriptors) =
            (definition.class(judge)?, judge.flow.eval(judge.here(definition.value?)));
        let is_told = judge.flow.seen_classes(descriptors).any(|descriptor| {
            judge
                .names
                .owners(descriptor, "__set_name__")
                .iter()
                .any(|owner| judge.names.in_workspace(owner.file))
        });
        let backing = format!("_{}", judge.name);
        (is_told && judge.index.name_id(&backing).is_some()).then(|| {
            format!(
                "this descriptor learns its name from `{}`, and may keep its value in `{backing}`",
                judge.names.title(class)
            )
        })
    }
}

/// Whether `node` stands in one of these special methods of the target's owner.
fn is_in_hook(judge: &Judge, node: NodeId, hooks: &[&str]) -> bool {
    class_of_hook(judge, node, hooks).is_some_and(|class| {
        judge.is_member_in(&Value::Instance(class, Exactness::This).into()).is_possible()
    })
}

/// The class in which `node` stands, if it is in one of these special methods.
fn class_of_hook(judge: &Judge, node: NodeId, hooks: &[&str]) -> Option<ScopeRef> {
    let index = judge.index;
    let hook = index
        .enclosing_function(index[node].scope)
        .filter(|&function| index.scope_name(function).is_some_and(|name| hooks.contains(&name)))?;
    Some(judge.file.scope(index.class_of(hook)?))
}

/// What the function that `getter` makes is applied to.
fn operands(judge: &Judge, getter: NodeId) -> Values {
    let index = judge.index;
    let values = |node: Option<NodeId>| {
        node.map_or_else(Values::unknown, |operand| judge.flow.values(judge.here(operand)))
    };
    if let Some(call) = index.call_of(getter) {
        return values(index.positional(call, 0));
    }
    let iterable = index.call_taking(getter).and_then(|call| match index.callee_name(call)? {
        "sorted" | "groupby" => index.positional(call, 0),
        "min" | "max" if index.positional(call, 1).is_none() => index.positional(call, 0),
        "map" | "filter" => index.positional(call, 1),
        "sort" => index.receiver(index.callee(call)),
        _ => None,
    });
    judge.flow.elements(&values(iterable))
}
