//! Listings, which turn the names of an owner into strings.

use ruff_text_size::TextRange;

use super::keys::is_on_owner;
use super::reach::{reach, with_least_effort};
use super::{Channel, Exposed};
use crate::budget::Limit;
use crate::db::{Db, File, Place};
use crate::facts::{Operation, Owner, global_uses, operations, uses_within};
use crate::flow::shapes::Shape;
use crate::flow::{Effort, Exactness, Flow, Sink, Truth, Unknown, Value, shapes};
use crate::index::{Bound, Index, Kind, Node, NodeId, Op, ScopeId, ScopeKind};
use crate::judge::{Judge, Verdict};
use crate::models::Action;
use crate::names::{Former, ScopeRef};
use crate::workspace::{Module, Sort};

/// The methods through which an object can pass for a mapping of its own names.
const MAPPING_METHODS: &[&str] =
    &["__getitem__", "__setitem__", "__delitem__", "__contains__", "get", "pop"];

/// Whether `operation` holds the target's name against strings.
pub(super) fn lists_target(judge: &Judge, operation: &Operation) -> Truth {
    let index = judge.index;
    let function = index.enclosing_function(index[operation.at].scope);
    let within = function.and_then(|it| index.scope_name(it)).unwrap_or_default();
    let is_in_module = function.is_some_and(|it| index.class_of(it).is_none());
    // `mock.call_args[0]` and `mock.call_args.args` have no keywords.
    let is_positional = || {
        let rest = &index.source.text_near(index[operation.at].range.start())
            [index[operation.at].range.end().into()..];
        index.name_of(operation.at) == Some("call_args")
            && (rest.starts_with("[0]") || rest.starts_with(".args"))
    };
    let lists = match operation.action {
        Action::Signature => judge.takes_keywords() && !is_positional(),
        Action::Namespace | Action::List => {
            judge.family.is_attribute() || matches!(operation.owner, Owner::Scope(_))
        }
        // A module's `__getattr__` looks the name up in a table of lazy exports.
        _ => {
            (MAPPING_METHODS.contains(&within) || (within == "__getattr__" && is_in_module))
                && judge.family.is_attribute()
                && operation.computed_key(index).is_some()
        }
    };
    if lists { reach(judge, operation) } else { Truth::No }
}

/// The place that may list `module`, or fetch any name from it, and would notice if the target came
/// or went. Where an import keeps it there, only a place that spells one of the `changes` would, or
/// one that replaces what it finds.
pub(crate) fn module_listing(
    judge: &Judge,
    module: Module,
    changes: Option<&[&str]>,
) -> Option<String> {
    let is_on_it = |there: &Judge, operation: &Operation| {
        let index = there.index;
        let is_own =
            matches!(operation.owner, Owner::Scope(ScopeId::MODULE)) && there.file == module.0;
        let is_handed = || {
            super::travels::of_module(judge.db, module.0)
                .reaches(there.here(operation.at))
                .is_seen()
        };
        // Assignments by name are too many to search back from each, so the module is followed to them.
        if operation.action == Action::Set {
            let fits =
                |key| super::keys::shapes_of(there, key).iter().any(|it| it.can_spell(judge.name));
            return ((is_own || is_handed()) && operation.computed_key(index).is_some_and(fits))
                .into();
        }
        let is_updated =
            index.attributes_on(operation.at).any(|it| index.name_of(it) == Some("update"));
        if is_updated && (is_own || is_handed()) {
            return Truth::Yes;
        }
        let function = index
            [index.enclosing_function(index[operation.at].scope).unwrap_or(ScopeId::MODULE)]
        .range;
        let spells = |word: &&str| is_spelled_near(there, function, word);
        let skips_private = || {
            judge.name.starts_with('_')
                && index
                    .strings_equal_to("_")
                    .iter()
                    .any(|&it| function.contains_range(index[it].range))
        };
        if changes.is_some_and(|it| !it.iter().any(spells)) || skips_private() {
            return Truth::No;
        }
        let owner = match operation.owner {
            Owner::Object(object) => with_least_effort(there, there.here(object), |values| {
                values.any(|it| *it == Value::Module(module))
            }),
            Owner::Scope(_) | Owner::Any => is_own.into(),
        };
        match operation.action {
            Action::Get if owner.is_seen() => super::keys::takes_any_string(there, operation),
            Action::Get => Truth::No,
            _ if owner.is_seen() => Truth::Yes,
            _ => is_handed().into(),
        }
    };
    let actions = [Action::LISTING, &[Action::Get, Action::Set]].concat();
    Some(super::strongest(judge.db, judge.subject, &actions, is_on_it)?.place)
}

/// Whether the code in `range` has `word`, or a function does that it names.
fn is_spelled_near(judge: &Judge, range: TextRange, word: &str) -> bool {
    let names = &judge.names;
    let has = |index: &Index, range| index.nodes_named_in(word, range).next().is_some();
    let named = uses_within(global_uses(judge.db, judge.file), range).iter();
    let mut defined = named.flat_map(|it| names.definitions(judge.here(it.node)));
    has(judge.index, range)
        || defined.any(|(file, it)| {
            let Bound::Function(scope) = it.bound else { return false };
            names.in_workspace(file) && has(names.index(file), names.index(file)[scope].range)
        })
}

/// A metaclass is given every name of a class's body, and a descriptor its own.
pub(super) fn implied(judge: &Judge) -> Option<Exposed> {
    let names = &judge.names;
    judge.family.classes.iter().find_map(|&class| {
        let index = names.for_scope(class);
        let binding = index.bindings_named(class.scope, judge.name).first()?;
        let has_metaclass = names
            .metaclasses(class)
            .iter()
            .any(|it| !matches!(&*names.title(*it), "ABCMeta" | "type"));
        let is_told = |it: &Value| {
            it.class().is_some_and(|it| {
                names
                    .owners(it, "__set_name__")
                    .iter()
                    .any(|it| it.file.place(judge.db) != Place::Stdlib)
            })
        };
        let is_descriptor = || match binding.bound {
            Bound::Value(value) => judge
                .flow
                .with_effort(Effort::Local, || judge.flow.eval(class.file.node(value)))
                .any(is_told)
                .is_seen(),
            _ => false,
        };
        let is_data = !matches!(binding.bound, Bound::Function(_));
        (is_data && (has_metaclass || is_descriptor())).then(|| {
            Exposed::at(
                names,
                class.file.node(binding.node),
                super::libraries::as_seen(judge, class),
            )
        })
    })
}

/// Blocks on a listing of the target's names that does more with them than follow a rename.
pub(super) fn at_operation(judge: &Judge, operation: &Operation) -> Option<Verdict> {
    let reasons = [unpacked, handed_on, beside_a_namesake];
    reasons.iter().find_map(|reason| reason(judge, operation)).map(block)
}

pub(super) fn block(why: String) -> Verdict {
    Verdict::dynamic(why).by_rule(Channel::Listing.rule())
}

/// Two listings in one function are apt to be compared or merged, which ties the names that they share.
///
/// ```python
/// assert set(dir(Real)) <= set(dir(Fake))
/// ```
pub(super) fn beside_a_namesake(judge: &Judge, operation: &Operation) -> Option<String> {
    let (index, names) = (judge.index, &judge.names);
    let function = |it: &Operation| index.enclosing_function(index[it.at].scope);
    let has_namesake = |owner: &Value| {
        let has_name = match *owner {
            Value::Module(module) => !names.module_member(module, judge.name).is_empty(),
            _ => owner.class().is_some_and(|it| !names.owners(it, judge.name).is_empty()),
        };
        has_name && !judge.has_member(owner).is_seen()
    };
    let lists_namesake = |other: &&Operation| {
        let Owner::Object(object) = other.owner else { return false };
        let owners = || judge.flow.eval(judge.here(object)).any(has_namesake).is_seen();
        Action::LISTING.contains(&other.action)
            && other.at != operation.at
            && function(other) == function(operation)
            && judge.flow.with_effort(Effort::File(judge.file), owners)
    };
    judge.family.is_attribute().then_some(())?;
    let other = operations(judge.db, judge.file).iter().find(lists_namesake)?;
    reach(judge, operation).is_seen().then(|| {
        format!(
            "this lists the target beside {}, which lists another `{}`; the two may have to agree",
            names.place(judge.here(other.at)),
            judge.name
        )
    })
}

/// A start or an end of the name, which the listing's file tests for or cuts off.
///
/// ```python
/// rules = {name[2:]: ... for name in dir(self) if name.startswith("t_")}
/// ```
pub(super) fn picked_by_affix(judge: &Judge, operation: &Operation, new: &str) -> Option<String> {
    let (index, old) = (judge.index, judge.name);
    let (affixes, limit) =
        affixes(judge.db, judge.file, operation.at, judge.subject.former(judge.db).clone());
    if let Some(limit) = limit.filter(|_| reach(judge, operation).is_possible()) {
        judge.flow.assume_nothing(limit.into());
    }
    // The rest of the name may be held against a table, so it must stay as well.
    let matters = |affix: &&String| {
        let affix = affix.trim_matches(['^', '$', '*']);
        let rest = |name: &'_ str| {
            name.strip_prefix(affix).or(name.strip_suffix(affix)).map(str::to_owned)
        };
        affix.contains(char::is_alphanumeric) && affix != old && rest(old) != rest(new)
    };
    let is_upper = |name: &str| !name.contains(char::is_lowercase);
    let by_case = || {
        (is_upper(old) != is_upper(new) && index.name_id("isupper").is_some())
            .then(|| "their case".to_owned())
    };
    let by = affixes.iter().find(matters).map(|it| format!("`{it}`")).or_else(by_case)?;
    reach(judge, operation)
        .is_possible()
        .then(|| format!("lists the target, and its file picks out names by {by}"))
}

/// The starts and ends that the file of `listing` tests names for, and a limit that hid some.
#[salsa::tracked]
fn affixes(
    db: &dyn Db,
    file: File,
    listing: NodeId,
    former: Former,
) -> (Vec<String>, Option<Limit>) {
    const TESTS: &[&str] =
        &["startswith", "endswith", "removeprefix", "removesuffix", "match", "filter", "fnmatch"];
    let flow = Flow::new(db, &former);
    let index = flow.names.index(file);
    let compared = index.nodes_of(Sort::Slice).filter_map(|(slice, _)| {
        let sliced =
            index.parent(slice).filter(|&it| matches!(index[it].kind, Kind::Subscript { .. }))?;
        match index[index.parent(sliced)?].kind {
            Kind::Binary { op: Op::Equal | Op::NotEqual, left, right } if left == sliced => {
                Some(right)
            }
            _ => None,
        }
    });
    let arguments = index
        .calls_of(TESTS)
        .filter(|&it| index.receiver(index.callee(it)).is_some())
        .flat_map(|it| index.arguments(it))
        .copied();
    let function = |node: NodeId| index.enclosing_function(index[node].scope);
    let (mut found, mut limit) = (Vec::new(), None);
    for node in compared.chain(arguments) {
        let written = index.strings_in(node).0.into_iter().filter_map(|it| index.string(it));
        found.extend(written.map(str::to_owned));
        // Beside the listing, the affix may also be a constant or an argument.
        let is_passed = function(node) == function(listing)
            && index.name_of(node).is_some()
            && index.positional(index.parent(node).unwrap_or(node), 1).is_none();
        if is_passed {
            let searched = flow.with_effort(Effort::Flow, || shapes::of(&flow, file.node(node)));
            limit = limit.or(searched.iter().find_map(Shape::limit));
            found.extend(searched.iter().filter_map(Shape::constant));
        }
    }
    (found, limit.or(flow.finish().err()))
}

/// Whether `class` makes other names by trimming those of its slots, as by `slot[1:]`.
pub(crate) fn trims_its_slots(judge: &Judge, class: ScopeId) -> bool {
    let (index, body) = (judge.index, judge.index[class].range);
    let trimmed = |(_, it): (NodeId, Node)| match it.kind {
        _ if !body.contains_range(it.range) => None,
        Kind::Subscript { value, index: part, .. } => {
            (index[part].kind == Kind::Slice).then_some(value)
        }
        Kind::Attr { value, name, .. } => {
            matches!(&index[name], "strip" | "lstrip" | "removeprefix").then_some(value)
        }
        _ => None,
    };
    let is_listed = |node| super::keys::shapes_of(judge, node).iter().any(Shape::is_reflected);
    index.nodes_named_in("__slots__", body).count() > 1
        && index.nodes().filter_map(trimmed).any(is_listed)
}

/// `function(**vars(options))` ties each attribute to a parameter.
fn unpacked(judge: &Judge, operation: &Operation) -> Option<String> {
    let (Owner::Object(object), Action::Namespace) = (operation.owner, operation.action) else {
        return None;
    };
    // An instance does not hold its methods.
    let is_data = |class: &ScopeRef| judge.names.defined_in(*class, judge.name).is_empty();
    (judge.takes_keywords() || judge.family.classes.iter().any(is_data)).then_some(())?;
    let sinks = judge
        .flow
        .with_effort(Effort::File(judge.file), || judge.flow.trace(judge.here(operation.at)));
    let has_it = |it: &Value| {
        matches!(it, Value::Instance(_, Exactness::This | Exactness::OrSubclass))
            || it.class().is_some_and(|it| {
                !judge.names.owners(it, judge.name).is_empty() || judge.names.forwards(it)
            })
    };
    let is_tied = |sink: Sink| match sink {
        Sink::Unpacked(call)
            if !matches!(
                judge.names.for_node(call).callee_name(call.node),
                Some("format" | "dict")
            ) =>
        {
            let fills = judge.takes_keywords() && judge.keyword_reach(call).is_seen();
            match (is_on_owner(judge, operation), fills) {
                // A field of a record takes the new name as an attribute and as a keyword.
                (true, true) => {
                    reach(judge, operation) != Truth::Yes || !judge.keyword_of(call).is_target()
                }
                (_, true) => {
                    with_least_effort(judge, judge.here(object), |values| values.any(has_it))
                        .is_possible()
                }
                (is_owner, false) => is_owner,
            }
        }
        Sink::Lost(cause) => matches!(cause, Unknown::Limit(_)),
        _ => false,
    };
    sinks.into_iter().any(is_tied).then(|| {
        format!("these attributes are unpacked as keywords, which ties an attribute `{0}` to a parameter `{0}`", judge.name)
    })
}

/// `render(template, locals())`, or a template that is not in sight and is filled from a namespace.
fn handed_on(judge: &Judge, operation: &Operation) -> Option<String> {
    let index = judge.index;
    let is_locals =
        matches!(operation.owner, Owner::Scope(scope) if index[scope].kind == ScopeKind::Function);
    let template = template_filled_by(index, operation.at);
    if !(is_locals || template.is_some())
        || operation.action != Action::Namespace
        || !is_on_owner(judge, operation)
    {
        return None;
    }
    let is_out_of_sight = |sink: &Sink| match *sink {
        Sink::Attribute(at) => {
            matches!(judge.names.for_node(at).name_of(at.node), Some("items" | "keys"))
        }
        _ => matches!(
            sink,
            Sink::Unpacked(_) | Sink::Library { .. } | Sink::Lost(_) | Sink::Iterated(_)
        ),
    };
    let is_evaluated = || {
        index
            .call_taking(operation.at)
            .and_then(|it| index.callee_name(it))
            .is_some_and(|it| matches!(it, "eval" | "exec" | "__import__"))
    };
    let is_handed_on = judge.flow.with_effort(Effort::Flow, || match template {
        // A template that is written out blocks at its field.
        Some(template) => {
            judge
                .flow
                .eval(judge.here(template))
                .any(|it| !matches!(it, Value::Literal(_)))
                .is_possible()
                && (!index.text(index[template].range).contains(['"', '\''])
                    || matches!(index[template].kind, Kind::Subscript { .. }))
        }
        None => {
            !is_evaluated()
                && judge.flow.trace(judge.here(operation.at)).iter().any(is_out_of_sight)
        }
    });
    is_handed_on.then(|| {
        format!("this hands on `{}` under its name, to code or a template elsewhere", judge.name)
    })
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
