//! `globals()`, `locals()`, `vars()` and `__dict__`, which turn names into keys.

use super::attributes::{class_of_hook, is_in_hook};
use super::keys::mapping_with_key;
use super::{Convention, Findings, Literal, block};
use crate::index::{Bound, Ctx, Index, Kind, NodeId, Op, Parent, ScopeId};
use crate::resolve::{Effort, Judge, NodeRef, ScopeRef, Sink, Value, Verdict};

pub(super) struct Namespaces;

/// Whether the name, as a key of the namespace that `mapping` gives, may be the target.
fn holds_target(judge: &Judge, mapping: NodeId) -> bool {
    let index = judge.index;
    let (function, scope) = (index.callee(mapping), index[mapping].scope);
    let of_object = |object| judge.attribute_site(judge.here(object), Ctx::Load).may_be_target();
    match (index.name_of(function), index.positional(mapping, 0)) {
        (Some("copy"), None) => {
            index.receiver(function).is_some_and(|original| holds_target(judge, original))
        }
        (Some("dict" | "copy" | "deepcopy"), Some(original)) => holds_target(judge, original),
        (Some("globals"), None) if function != mapping => {
            judge.variable_in(ScopeId::MODULE).is_target()
        }
        (Some("locals" | "vars" | "dir"), None) if function != mapping => {
            let is_local = scope == ScopeId::MODULE
                || index
                    .name_id(judge.name)
                    .is_some_and(|name| index.lookup(scope, name) != ScopeId::MODULE);
            is_local && judge.variable_in(scope).is_target()
        }
        (Some("vars" | "dir" | "asdict" | "get_type_hints"), Some(object)) => of_object(object),
        (
            Some(
                "__dict__" | "_asdict" | "__annotations__" | "__members__" | "__dataclass_fields__",
            ),
            None,
        ) => index.receiver(function).is_some_and(of_object),
        _ => false,
    }
}

/// Whether `mapping` has a function's parameters, or a mock's recorded keywords, as its keys, in a
/// file that mentions the target's function.
fn lists_parameters(judge: &Judge, mapping: NodeId) -> bool {
    let index = judge.index;
    let is_listing = matches!(
        index.name_of(mapping),
        Some(
            "parameters"
                | "arguments"
                | "__kwdefaults__"
                | "__annotations__"
                | "co_varnames"
                | "kwonlyargs"
        )
    ) || index.text(index[mapping].range).contains("call_args");
    let is_mentioned = |function: &ScopeRef| {
        judge
            .title(*function)
            .split('.')
            .any(|name| crate::scan::occurrences(&index.source.text, name).next().is_some())
    };
    is_listing
        && !matches!(index[mapping].kind, Kind::Name { .. } | Kind::Dict(_))
        && judge.family.functions.iter().any(is_mentioned)
}

/// Whether `node` is where a metaclass of the target's class has the namespace of a new class.
fn is_in_metaclass(judge: &Judge, node: NodeId) -> bool {
    class_of_hook(judge, node, &["__new__", "__init__", "__prepare__"]).is_some_and(|maker| {
        let mut metaclasses =
            judge.family.classes.iter().flat_map(|&class| judge.metaclasses(class));
        metaclasses.any(|metaclass| judge.derives(metaclass, maker))
    })
}

/// Whether there is evidence that `object` has the target.
fn is_owner(judge: &Judge, object: NodeId) -> bool {
    judge.with_effort(judge.speculative_effort(), || {
        judge.is_owned_by(&judge.eval(judge.here(object)))
    })
}

/// Whether `mapping`, in which `key` is looked up, has the target's name among its keys.
fn is_key_of_names(judge: &Judge, key: NodeId, mapping: NodeId) -> bool {
    let index = judge.index;
    let bindings = match index[mapping].kind {
        Kind::Name { name, .. } => index.bindings(index.lookup(index[mapping].scope, name), name),
        _ => &[],
    };
    holds_target(judge, mapping)
        || is_in_hook(judge, key, &["__getstate__", "__setstate__"])
        || is_in_metaclass(judge, key)
        || lists_parameters(judge, mapping)
        || bindings.iter().any(|it| matches!(it.bound, Bound::Value(it) if holds_target(judge, it)))
}

/// Whether the string is compared or in a table, in a function that lists the names of the
/// target's owner or reads the signature of its function.
fn meets_listing(judge: &Judge, string: NodeId) -> bool {
    let index = judge.index;
    let is_held_up = index.parent(string).is_some_and(|parent| {
        matches!(
            index[parent].kind,
            Kind::Sequence(..) | Kind::Binary { op: Op::Equal | Op::NotEqual | Op::Contains, .. }
        ) || index.callee_name(parent).is_some_and(|name| name.starts_with("assert"))
    });
    let function = index.enclosing_function(index[string].scope);
    let is_near = |node: &NodeId| index.enclosing_function(index[*node].scope) == function;
    let lists_owner = || {
        let calls = index.calls_of(&["vars", "dir", "getmembers"]);
        let attributes = ["__dict__", "__all__"].into_iter().flat_map(|it| index.nodes_named(it));
        calls
            .filter_map(|call| index.positional(call, 0))
            .chain(attributes.filter_map(|attribute| index.receiver(attribute)))
            .filter(is_near)
            .any(|object| is_owner(judge, object))
    };
    let reads_signature = || {
        let is_mentioned = |function: &ScopeRef| {
            judge
                .title(*function)
                .split('.')
                .any(|name| index.nodes_named(name).iter().any(is_near))
        };
        index.calls_of(&["signature", "getfullargspec", "getargspec"]).next().is_some()
            && judge.family.functions.iter().any(is_mentioned)
    };
    is_held_up && ((judge.family.is_attribute() && lists_owner()) || reads_signature())
}

/// The expressions in the file that give a namespace.
fn namespaces(index: &Index) -> impl Iterator<Item = NodeId> {
    index
        .calls_of(&["globals", "locals", "vars", "asdict", "_asdict"])
        .chain(index.nodes_named("__dict__"))
}

/// The template that `mapping` fills directly: by `%`, `format`, `format_map` or `substitute`.
fn template_filled_by(index: &Index, mapping: NodeId) -> Option<NodeId> {
    let parent = index.parent(mapping)?;
    let call = match index[parent].kind {
        Kind::Binary { op: Op::Modulo, left, right } if right == mapping => return Some(left),
        Kind::DoubleStar(_) => index.parent(parent)?,
        _ => index.call_taking(mapping)?,
    };
    index.receiver(index.callee(call)).filter(|_| {
        matches!(
            index.callee_name(call),
            Some("format" | "format_map" | "substitute" | "safe_substitute")
        )
    })
}

fn is_field(before: &str, after: &str) -> bool {
    let braces = before.len() - before.trim_end_matches('{').len();
    (braces % 2 == 1 && after.starts_with(['}', '!', ':', '.', '[']))
        || (before.ends_with("%(") && after.starts_with(')'))
        || before.ends_with('$')
}

/// The strings that `template` may be, unless some are unknown.
fn texts(judge: &Judge, template: NodeId) -> Option<Vec<NodeRef>> {
    let index = judge.index;
    let values = judge.with_effort(Effort::Flow, || judge.eval(judge.here(template)));
    let literals = values
        .known
        .iter()
        .map(|value| if let Value::Literal(text) = value { Some(*text) } else { None });
    literals.collect::<Option<_>>().filter(|_| !values.open).or_else(|| {
        // Such as `dedent("...")`, or the parts of a sum.
        let inside = index.node_ids().filter(|&node| {
            matches!(index[node].kind, Kind::Str { .. })
                && index[template].range.contains_range(index[node].range)
        });
        Some(inside.map(|node| judge.here(node)).collect::<Vec<_>>()).filter(|inside| {
            !inside.is_empty() && !matches!(index[template].kind, Kind::Subscript { .. })
        })
    })
}

impl Convention for Namespaces {
    fn rule(&self) -> &'static str {
        "namespace"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let index = judge.index;
        if site.is_whole() {
            let is_held = mapping_with_key(index, site.node)
                .is_some_and(|mapping| is_key_of_names(judge, site.node, mapping));
            return (is_held || meets_listing(judge, site.node))
                .then(|| block("this is looked for among the names of the target's scope"));
        }
        // A keyword of the template's own `format` call fills the field, whatever else there is.
        let own_call = index.parent(site.node).and_then(|method| index.call_of(method));
        if own_call.is_some_and(|call| index.keyword(call, judge.name).is_some()) {
            return None;
        }
        let fills_it = |mapping: NodeId| match template_filled_by(index, mapping) {
            Some(template) => {
                texts(judge, template).is_none_or(|texts| texts.contains(&judge.here(site.node)))
            }
            // It goes elsewhere first, from where it may fill any template.
            None => {
                index[mapping].parent == Parent::Assigned || index.call_taking(mapping).is_some()
            }
        };
        (is_field(site.before(), site.after())
            && namespaces(index).any(|mapping| fills_it(mapping) && holds_target(judge, mapping)))
        .then(|| block("this field is filled from the names of the target's scope"))
    }

    fn keyword(&self, judge: &Judge, node: NodeId) -> Option<Verdict> {
        let index = judge.index;
        let update = index.callee(index.parent(node)?);
        (index.name_of(update) == Some("update") && holds_target(judge, index.receiver(update)?))
            .then(|| block("this keyword sets a name in the target's scope"))
    }

    fn unspelled(&self, judge: &Judge, findings: &mut Findings) {
        let index = judge.index;
        for mapping in namespaces(index) {
            let is_locals = index.positional(mapping, 0).is_none()
                && matches!(index.callee_name(mapping), Some("locals" | "vars"))
                && index[mapping].scope != ScopeId::MODULE;
            let template = template_filled_by(index, mapping);
            // Without the name in sight, an object counts only with evidence that it is the owner.
            let object = index.positional(mapping, 0).or(index.receiver(index.callee(mapping)));
            if !(is_locals || template.is_some())
                || !object
                    .map_or_else(|| holds_target(judge, mapping), |object| is_owner(judge, object))
            {
                continue;
            }
            let has_field = |text: &NodeRef| {
                let text = judge.at(*text).text(judge.at(*text)[text.node].range);
                crate::scan::occurrences(text, judge.name)
                    .any(|word| is_field(&text[..word.start().into()], &text[word.end().into()..]))
            };
            let is_handed_on = |sink: &Sink| match *sink {
                Sink::Attribute(at) => {
                    matches!(judge.at(at).name_of(at.node), Some("items" | "keys"))
                }
                _ => matches!(sink, Sink::Unpacked(_) | Sink::Library(_) | Sink::Lost),
            };
            let reaches = match template {
                Some(template) => texts(judge, template).is_none_or(|texts| {
                    texts.iter().any(|text| text.file != judge.file && has_field(text))
                }),
                None if index.call_taking(mapping).is_some_and(|call| {
                    matches!(index.callee_name(call), Some("eval" | "exec" | "__import__"))
                }) =>
                {
                    false
                }
                None => judge
                    .with_effort(Effort::Flow, || judge.trace(judge.here(mapping)))
                    .iter()
                    .any(is_handed_on),
            };
            if reaches {
                findings.sites.push((
                    index[mapping].range,
                    block(format!(
                        "this hands on `{}` under its name, to code or a template elsewhere",
                        judge.name
                    ))
                    .in_form(None),
                ));
            }
        }
    }
}
