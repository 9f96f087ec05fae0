//! Keys that are computed: what they can spell, and whether that matters.

use super::Channel;
use super::reach::{is_definition, reach, with_least_effort};
use crate::budget::Limit;
use crate::db::{Db, File};
use crate::facts::{Operation, Owner, operations, whole_string};
use crate::flow::shapes::Shape;
use crate::flow::{Effort, Flow, TextSink, Truth, Unknown, Value, Values, shapes, trace_text};
use crate::index::{Kind, Node, NodeId, ScopeId, ScopeKind};
use crate::judge::{Findings, Judge, Verdict};
use crate::models::Action;
use crate::names::{Former, NodeRef, Symbol, declaring_classes};
use crate::report::WarningCode;
use crate::scan::{Among, files_with, is_word_char, may_hold, occurrences};
use crate::workspace::{Module, Sort, paths};

pub(super) fn shapes_of(judge: &Judge, key: NodeId) -> Vec<Shape> {
    /// Each target of a request asks about the same keys.
    #[salsa::tracked]
    fn shared(db: &dyn Db, file: File, key: NodeId, former: Former) -> (Vec<Shape>, Option<Limit>) {
        let flow = Flow::new(db, &former);
        (flow.with_effort(Effort::Local, || shapes::of(&flow, file.node(key))), flow.finish().err())
    }
    let (shapes, limit) = shared(judge.db, judge.file, key, judge.subject.former(judge.db).clone());
    let limits = shapes.iter().filter_map(Shape::limit).chain(*limit);
    limits.for_each(|limit| judge.flow.assume_nothing(limit.into()));
    shapes.clone()
}

/// Whether `operation` can reach the target with a string that comes from elsewhere.
pub(super) fn takes_any_string(judge: &Judge, operation: &Operation) -> Truth {
    let is_import = operation.action == Action::Import;
    let key = match operation.key {
        None if !is_import => return reach(judge, operation),
        Some(key) if !judge.index.is_plain(key) => key,
        _ => return Truth::No,
    };
    let is_loose = |shape: &Shape| {
        !(shape.is_reflected() || (shape.is_built() && shape.has_letters()))
            && shape.can_spell(judge.name)
    };
    if (is_import && judge.family.modules().next().is_none())
        || !shapes_of(judge, key).iter().any(is_loose)
    {
        return Truth::No;
    }
    let owner = match is_import {
        true if super::spelled_paths::may_become_a_path(judge.db, judge.subject) => Truth::UNTRACED,
        true => Truth::No,
        false => reach(judge, operation),
    };
    if owner.is_possible() && may_be_spelled(judge, key) { owner } else { Truth::No }
}

/// Whether `key` may be a string that has the name, or a mapping with such a key.
fn may_be_spelled(judge: &Judge, key: NodeId) -> bool {
    let spells = |value: &Value| match *value {
        Value::Literal(at) => judge
            .names
            .for_node(at)
            .string(at.node)
            .is_none_or(|it| occurrences(it, judge.name).next().is_some()),
        Value::None => false,
        _ => true,
    };
    with_least_effort(judge, judge.here(key), |keys| keys.any(spells)).is_possible()
}

/// Whether `operation` runs text that is not written out in it.
pub(super) fn runs_any_string(judge: &Judge, operation: &Operation) -> Truth {
    let is_packaging = paths::is_packaging(judge.file.path(judge.db));
    let is_mark = matches!(judge.index.callee_name(operation.at), Some("skipif" | "xfail"));
    let is_loose = |key| {
        may_be_spelled(judge, key) && shapes_of(judge, key).iter().any(|it| !it.has_letters())
    };
    (!is_packaging && !is_mark && operation.key.is_some_and(is_loose)).into()
}

/// Blocks where a key that is built can spell the old or the new name of a target that it reaches.
///
/// ```python
/// getattr(self, "on_" + kind)
/// ```
pub(super) fn at_operation(
    judge: &Judge,
    operation: &Operation,
    new: &str,
    findings: &mut Findings,
) -> Option<Verdict> {
    let key = operation.computed_key(judge.index).filter(|_| judge.family.is_attribute())?;
    let shapes = shapes_of(judge, key);
    if let Some(verdict) = built(judge, judge, operation, &shapes, new)
        .or_else(|| across_owners(judge, operation, &shapes))
        .or_else(|| named_after_its_module(judge, operation, &shapes))
    {
        return Some(verdict.by_rule(Channel::Lookup.rule()));
    }
    let is_outside = |shape: &Shape| {
        !shape.is_reflected() && shape.constant().is_none() && shape.can_spell(judge.name)
    };

    // A warning is not worth a search.
    let is_plainly_on_owner = || match operation.owner {
        Owner::Object(object) => {
            let has = |it: &Value| {
                it.class()
                    .map_or_else(|| judge.has_member(it), |class| judge.is_member_of(class).into())
            };
            judge.flow.with_effort(Effort::Local, || judge.flow.eval(judge.here(object))).any(has)
                == Truth::Yes
        }
        _ => reach(judge, operation) == Truth::Yes,
    };
    if shapes.iter().any(is_outside) && is_plainly_on_owner() {
        let why = format!(
            "this computed name could be `{}`, if it comes from outside the workspace",
            judge.name
        );
        findings.warnings.push((judge.index[key].range, WarningCode::ComputedName, why));
    }
    None
}

/// One string may give both a plug-in's module and its class, and come from anywhere.
///
/// ```python
/// getattr(import_module(f"records.{kind}"), kind.title())
/// ```
fn named_after_its_module(
    judge: &Judge,
    operation: &Operation,
    shapes: &[Shape],
) -> Option<Verdict> {
    let (db, letters) = (judge.db, |it: &str| it.replace('_', "").to_lowercase());
    let is_free =
        |it: &Shape| !it.is_reflected() && it.constant().is_none() && it.can_spell(judge.name);
    (operation.action == Action::Get && shapes.iter().any(is_free)).then_some(())?;
    let modules = judge.family.scopes().filter(|it| it.scope == ScopeId::MODULE);
    let module = modules.map(|it| Module(it.file)).find(|it| {
        letters(paths::name(it.stem(db))) == letters(judge.name)
            && super::travels::of_module(db, it.0).reaches(judge.here(operation.at)).is_seen()
    })?;
    let why = format!(
        "this may get `{}` from `{}` by the module's own name",
        judge.name,
        module.name(db)
    );
    Some(Verdict::dynamic(why).in_form(None))
}

/// Whether the file of `operation` shows that it works on the target's owner.
pub(super) fn is_on_owner(judge: &Judge, operation: &Operation) -> bool {
    match operation.owner {
        Owner::Object(object) => {
            in_sight(judge, judge.here(object), |it| it.any(|it| judge.has_member(it)))
        }
        _ => reach(judge, operation).is_seen(),
    }
}

fn in_sight(judge: &Judge, at: NodeRef, test: impl Fn(&Values) -> Truth) -> bool {
    judge.flow.with_effort(Effort::File(at.file), || test(&judge.flow.eval(at))).is_seen()
}

/// `there` judges the file of `operation`.
fn built(
    judge: &Judge,
    there: &Judge,
    operation: &Operation,
    shapes: &[Shape],
    new: &str,
) -> Option<Verdict> {
    let fits = |name: &str, shape: &Shape| {
        shape.can_spell(name)
            && match name == judge.name {
                true => shape.is_composed() || shape.is_built() || shape.is_upper_case(),
                false => shape.is_built() && shape.has_letters(),
            }
    };
    let (name, shape) = [judge.name, new].into_iter().find_map(|name| {
        Some((name, shapes.iter().filter(|it| fits(name, it)).max_by_key(|it| it.has_letters())?))
    })?;
    // Python hands a descriptor its owner, which no call shows.
    let method = there
        .index
        .enclosing_function(there.index[operation.at].scope)
        .and_then(|it| there.index.scope_name(it));
    let counts = if matches!(method, Some("__get__" | "__set__" | "__delete__")) {
        Truth::is_possible
    } else {
        Truth::is_seen
    };
    let is_reached = || counts(reach(there, operation));
    let still_fits = || {
        let searched =
            |key| there.flow.with_effort(Effort::Flow, || shapes::of(&there.flow, there.here(key)));
        operation.key.is_none_or(|key| {
            searched(key).iter().any(|it| {
                it.can_spell(name)
                    && (it.is_built() || it.is_upper_case() || it.constant().is_some())
            })
        })
    };
    // A key such as `"_" + x` or `self.prefix + x` fits too many names to count on any owner, or
    // before a search has filled its holes.
    let owner = if shape.has_letters() {
        reach(there, operation)
    } else {
        (still_fits() && is_reached()).into()
    };
    owner.is_possible().then(|| match shape.limit() {
        Some(limit) => Verdict::cut_short(limit),
        None if owner == Truth::Yes => Verdict::dynamic(format!(
            "this computed name can spell `{name}`, and is looked up on the target's owner"
        )),
        None => Verdict::dynamic(format!(
            "this computed name can spell `{name}`, and may be looked up on the target's owner"
        )),
    })
}

/// A key that is built from the target's `__name__`, and finds something that keeps its name.
///
/// ```python
/// getattr(self, "visit_" + type(node).__name__)    # `Add` finds `visit_Add`
/// ```
pub(super) fn from_own_name(judge: &Judge, operation: &Operation) -> Option<String> {
    let shapes = shapes_of(judge, operation.computed_key(judge.index)?);
    let defined = super::reach::definitions(judge);
    let is_class =
        defined.iter().any(|it| judge.names.for_scope(*it)[it.scope].kind == ScopeKind::Class);
    let stays = |name: &String| {
        files_with(judge.db, name, Among::Code).iter().any(|&file| {
            let classes =
                declaring_classes(judge.db, file, name.into()).iter().map(|&it| file.scope(it));
            let module = Some(file.scope(ScopeId::MODULE))
                .filter(|it| judge.names.origins(*it, name).contains(&Symbol::In(*it)));
            classes.chain(module).any(|it| name != judge.name || !judge.family.has_scope(it))
        })
    };
    let may_be_target = |named| {
        if !super::reach::may_have_own_name(judge, named) {
            return false;
        }
        let truth =
            with_least_effort(judge, named, |values| values.any(|it| is_definition(judge, it)));
        if is_class { truth.is_possible() } else { truth.is_seen() }
    };
    let with_own_name = shapes.iter().filter(|shape| shape.named().next().is_some());
    let (_, found) = with_own_name
        .filter_map(|shape| Some((shape, shape.with_own_name(judge.name)?)))
        .find(|(shape, built)| stays(built) && shape.named().any(may_be_target))?;
    Some(format!("finds `{found}` by this name, and would miss it by the new one"))
}

/// A key that is drawn from the parameters of the target's function.
///
/// ```python
/// function(*[getattr(services, name) for name in signature(function).parameters])
/// ```
pub(super) fn from_signature(judge: &Judge, operation: &Operation) -> Option<String> {
    let shapes = shapes_of(judge, operation.computed_key(judge.index)?);
    let mut signatures =
        operations(judge.db, judge.file).iter().filter(|it| it.action == Action::Signature);
    let is_source =
        |it: &Operation| shapes.iter().flat_map(Shape::listings).any(|at| at == judge.here(it.at));
    signatures
        .any(|it| is_source(it) && reach(judge, it).is_seen())
        .then(|| "finds a member by the name of this parameter".to_owned())
}

/// The names of one object, looked up on another, tie the members of the two together.
///
/// ```python
/// for name in vars(defaults): setattr(self, name, ...)
/// ```
fn across_owners(judge: &Judge, operation: &Operation, shapes: &[Shape]) -> Option<Verdict> {
    let Owner::Object(object) = operation.owner else { return None };
    let has_namesake = |at: NodeRef| {
        let has = |value: &Value| match *value {
            Value::Module(module) => {
                judge.names.module_member(module, judge.name).iter().any(|it| !judge.family.has(it))
            }
            _ => value.class().is_some_and(|it| {
                !judge.names.owners(it, judge.name).is_empty() && !judge.is_member_of(it)
            }),
        };
        with_least_effort(judge, at, |values| values.any(has)).is_seen()
    };
    let is_owner =
        |at| with_least_effort(judge, at, |it| it.any(|it| judge.has_member(it))).is_seen();
    let listings = shapes.iter().filter(|it| !it.is_composed()).flat_map(Shape::listings);
    let mut listed = listings.filter_map(|listing| {
        let found = operations(judge.db, listing.file).iter().find(|it| it.at == listing.node)?;
        let Owner::Object(listed) = found.owner else { return None };
        let (index, own) = (judge.names.index(listing.file), judge.index);
        (index.text(index[listed].range) != own.text(own[object].range))
            .then(|| listing.file.node(listed))
    });
    let object = judge.here(object);
    let is_tied = |listed| {
        (has_namesake(listed) && is_owner(object)) || (has_namesake(object) && is_owner(listed))
    };
    (!judge.is_alone_in_workspace() && listed.any(is_tied)).then(|| {
        Verdict::dynamic(format!(
            "this takes the names of one object to another, and both have `{}`",
            judge.name
        ))
    })
}

/// Blocks on each string of the file that is built so that it can spell the name, and is handed to
/// a lookup elsewhere, or that can spell the name of a module's file.
///
/// ```python
/// self.call("on_" + kind)
/// load(name + "_rules.py")
/// ```
pub(super) fn passed_on(judge: &Judge, findings: &mut Findings) {
    let (index, file_name) =
        (judge.index, judge.family.modules().next().map(|_| format!("{}.py", judge.name)));
    let has_part = |word: &str| may_hold(judge.db, judge.file, word, Among::Fragments);
    if !judge.family.is_attribute()
        || !(has_part(judge.name) || file_name.as_deref().is_some_and(has_part))
    {
        return;
    }
    let is_part = |(node, it): (NodeId, Node)| {
        matches!(it.kind, Kind::Str { .. } | Kind::Text).then(|| (node, whole_string(index, node)))
    };
    let may_fit = |&(part, whole): &(NodeId, NodeId)| {
        let mut words = index.text(index[part].focus()).split(|c| !is_word_char(c));
        part != whole
            && words.any(|word| {
                word.len() > 1 && judge.name.contains(word.strip_prefix('s').unwrap_or(word))
            })
    };
    let mut strings: Vec<_> = index
        .nodes_of(Sort::String)
        .filter_map(is_part)
        .filter(may_fit)
        .map(|(_, whole)| whole)
        .collect();
    strings.dedup();
    for string in strings {
        let verdict = judge.checked(|| {
            let shapes = shapes_of(judge, string);
            let fits = |name: &str| shapes.iter().any(|it| it.is_built() && it.can_spell(name));
            match &file_name {
                Some(name) if fits(name) && !fits("_.py") && !fits(judge.name) => {
                    Some(Verdict::dynamic(format!("this computed name can spell `{name}`")))
                }
                _ => fits(judge.name).then(|| at_lookup_elsewhere(judge, string, &shapes))?,
            }
        });
        findings.sites.extend(
            verdict
                .map(|it| (index[string].range, it.in_form(None).by_rule(Channel::Lookup.rule()))),
        );
    }
}

fn at_lookup_elsewhere(judge: &Judge, string: NodeId, shapes: &[Shape]) -> Option<Verdict> {
    let sinks = judge.flow.with_effort(Effort::File(judge.file), || {
        trace_text(&judge.flow, judge.here(string), judge.name)
    });
    sinks.into_iter().find_map(|sink| match sink {
        TextSink::Named(at) => {
            let there = &Judge::new(judge.db, judge.subject, at.file);
            let operation = operations(judge.db, at.file)
                .iter()
                .find(|it| it.at == at.node && it.computed_key(there.index).is_some())?;
            there.checked(|| {
                // A key that is built in sight of its lookup blocks there.
                let is_in_sight =
                    shapes_of(there, operation.key?).iter().any(|it| shapes.contains(it));
                built(judge, there, operation, shapes, judge.name).filter(|_| !is_in_sight)
            })
        }
        TextSink::Lost(Unknown::Limit(limit)) => Some(Verdict::cut_short(limit)),
        _ => None,
    })
}
