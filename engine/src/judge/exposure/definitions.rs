//! What stops a definition of the target, although no place spells its name.

use ruff_python_ast::name::Name;
use rustc_hash::FxHashSet;

use super::reach::{definitions, reach};
use super::{
    Channel, Exposed, exposed_to, keys, libraries, listings, objection, strongest, strongest_in,
};
use crate::db::{Db, File, Place};
use crate::facts::{Operation, files_operating, outside_stores};
use crate::family::{Subject, family};
use crate::flow::shapes::Shape;
use crate::flow::{Truth, Value, shapes};
use crate::index::{Bound, Ctx, Index, Kind, Node, NodeId, Parent, ScopeId};
use crate::judge::{Judge, Verdict};
use crate::models::Action;
use crate::models::standard::RESHAPING;
use crate::names::ScopeRef;
use crate::scan::{Among, files_with, occurrences};
use crate::workspace::{Language, source};

/// The block for the target's definition in `owner`.
///
/// If it `is_described`, a model speaks for what its library does with the name.
pub(crate) fn at_definition(
    judge: &Judge,
    owner: ScopeRef,
    new: &str,
    is_described: bool,
) -> Option<Verdict> {
    /// One answer serves each definition, of which a family can have thousands.
    #[salsa::tracked]
    fn of_family<'db>(
        db: &'db dyn Db,
        subject: Subject<'db>,
        new: Name,
        is_described: bool,
    ) -> Option<Verdict> {
        let first =
            family(db, subject).scopes().find(|it| it.file.place(db) == Place::Workspace)?;
        let judge = &Judge::new(db, subject, first.file);
        judge.checked(|| at_any_definition(judge, &new, is_described))
    }
    None.or_else(|| {
        (!is_described)
            .then(|| libraries::uses_target(judge, owner))?
            .map(|why| Verdict::dynamic(why).by_rule("library"))
    })
    .or_else(|| of_family(judge.db, judge.subject, new.into(), is_described).clone())
    .or_else(|| without_a_use(judge, owner).map(by_lookup))
    .or_else(|| without_a_value(judge, owner).map(by_lookup))
    .or_else(|| fetched_from_enum(judge, owner).map(by_lookup))
    .or_else(|| in_a_signature(judge, owner))
}

/// A parameter that no keyword fills is planned in its own file alone, but any file can list it.
///
/// ```python
/// signature(connect).parameters["kwargs"]
/// ```
fn in_a_signature(judge: &Judge, owner: ScopeRef) -> Option<Verdict> {
    let (db, actions) = (judge.db, &[Action::Signature]);
    judge.index.param(owner.scope, judge.name).filter(|it| !it.kind.takes_keyword())?;
    let spelling: FxHashSet<_> = files_with(db, judge.name, Among::Code).iter().collect();
    let mut files = files_operating(db, actions).to_vec();
    files.retain(|it| {
        spelling.contains(it) && !judge.names.index(*it).strings_equal_to(judge.name).is_empty()
    });
    let listing = strongest_in(db, judge.subject, files, actions, reach)?;
    let why = format!("{} may list this parameter, and a string there spells it", listing.place);
    Some(Verdict::dynamic(why).by_rule(Channel::Listing.rule()))
}

fn by_lookup(why: String) -> Verdict {
    Verdict::dynamic(why).by_rule(Channel::Lookup.rule())
}

fn at_any_definition(judge: &Judge, new: &str, is_described: bool) -> Option<Verdict> {
    let by_own_name = |why| Verdict::dynamic(why).by_rule(Channel::OwnName.rule());
    let by_listing = |why| Verdict::dynamic(why).by_rule(Channel::Listing.rule());
    let by_affix =
        || objection(judge, Action::LISTING, |there, it| listings::picked_by_affix(there, it, new));
    let keyed = |applies: bool, why: fn(&Judge, &Operation) -> Option<String>| {
        applies.then(|| objection(judge, Action::KEYED, why))?.map(by_lookup)
    };
    keyed(!definitions(judge).is_empty(), keys::from_own_name)
        .or_else(|| keyed(judge.takes_keywords(), keys::from_signature))
        .or_else(|| reshaped_own_name(judge).map(by_own_name))
        .or_else(|| judge.family.is_attribute().then(by_affix)?.map(by_listing))
        .or_else(|| (!is_described).then(|| in_other_spelling(judge))?.map(by_lookup))
        .or_else(|| recased_own_name(judge).map(by_own_name))
}

/// Whether no code of the workspace reads the target, other than through `super()`.
#[salsa::tracked(returns(copy))]
pub(super) fn is_unused<'db>(db: &'db dyn Db, subject: Subject<'db>) -> bool {
    !files_with(db, subject.name(db), Among::Code).iter().any(|&file| {
        let judge = &Judge::new(db, subject, file);
        let index = judge.index;
        let is_read = |&node: &NodeId| match index[node].kind {
            Kind::Attr { value, ctx: Ctx::Load, .. } => index.callee_name(value) != Some("super"),
            Kind::Name { ctx: Ctx::Load, .. } | Kind::ImportMember { .. } => true,
            _ => false,
        };
        let mut reads = index.nodes_named(judge.name).into_iter().filter(is_read);
        reads.any(|node| judge.flow.checked(|| judge.identifier(node).is_target()) == Ok(true))
    })
}

/// A function that nothing mentions is there for a lookup, whose key comes from outside.
///
/// ```python
/// getattr(self, sys.argv[1])()
/// ```
fn without_a_use(judge: &Judge, owner: ScopeRef) -> Option<String> {
    let index = judge.index;
    let is_callable =
        index.bindings_named(owner.scope, judge.name).iter().any(|it| match it.bound {
            Bound::Function(_) | Bound::Class(_) => true,
            Bound::Value(value) => matches!(index[value].kind, Kind::Name { .. } | Kind::Lambda(_)),
            _ => false,
        });
    let is_waiting = judge.family.is_attribute()
        && is_callable
        && !judge.name.starts_with('_')
        && is_unused(judge.db, judge.subject);

    #[salsa::tracked]
    fn getter<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Option<Exposed> {
        strongest(db, subject, &[Action::Get], keys::takes_any_string)
    }
    let lookup = is_waiting.then(|| getter(judge.db, judge.subject).as_ref())??;
    lookup.truth.is_seen().then(|| {
        format!(
            "nothing uses this by name, and the lookup at {} can fetch it by a computed one",
            lookup.place
        )
    })
}

/// An attribute that is declared and never assigned gets its value by its name.
///
/// ```python
/// class Options(argparse.Namespace):
///     dry_run: bool
/// ```
fn without_a_value(judge: &Judge, owner: ScopeRef) -> Option<String> {
    let names = &judge.names;
    let is_only_declared = |&class: &ScopeRef| {
        let index = names.for_scope(class);
        index.fields(class.scope, judge.name).is_empty()
            && index
                .bindings_named(class.scope, judge.name)
                .iter()
                .all(|it| it.bound == Bound::Nothing)
            && names.record(class).is_none()
            && !names.is_protocol(class)
            && !class.file.path(judge.db).ends_with(".pyi")
    };
    let is_assigned = |&file: &File| !outside_stores(judge.db, file, judge.name.into()).is_empty();
    (judge.family.classes.contains(&owner)
        && judge.family.classes.iter().all(is_only_declared)
        && !files_with(judge.db, judge.name, Among::Code).iter().any(is_assigned))
    .then_some(())?;
    let sets = |judge: &Judge, operation: &Operation| match operation.computed_key(judge.index) {
        Some(_) => reach(judge, operation),
        None => Truth::No,
    };
    let set = strongest(judge.db, judge.subject, &[Action::Set], sets)
        .or_else(|| libraries::reflective_base(judge))?;
    Some(format!("nothing assigns this by name, and {} can set it by a computed one", set.place))
}

/// The first string of the workspace for which `counts` holds of `word`.
fn spelled(judge: &Judge, word: &str, counts: impl Fn(&Index, NodeId) -> bool) -> Option<String> {
    files_with(judge.db, word, Among::Code).iter().find_map(|&file| {
        let index = judge.names.index(file);
        let has_it = |(node, it): &(NodeId, Node)| {
            matches!(it.kind, Kind::Str { .. } | Kind::Text)
                && it.parent != Parent::Docstring
                && occurrences(index.text(it.focus()), word).next().is_some()
                && counts(index, *node)
        };
        Some(judge.names.place(file.node(index.strings_with(word).find(has_it)?.0)))
    })
}

/// A key may be put in another case, or have its dashes replaced, on its way to a lookup.
///
/// ```python
/// getattr(self, request.method.lower())    # "GET" finds `get`
/// ```
fn in_other_spelling(judge: &Judge) -> Option<String> {
    let name = (judge.family.is_attribute() || judge.takes_keywords()).then_some(judge.name)?;
    let changes = |there: &Judge, operation: &Operation| {
        let index = there.index;
        let function =
            index.enclosing_function(index[operation.at].scope).unwrap_or(ScopeId::MODULE);
        let is_changed = ["lower", "upper", "casefold", "replace"]
            .iter()
            .any(|it| index.nodes_named_in(it, index[function].range).next().is_some());
        if is_changed { keys::takes_any_string(there, operation) } else { Truth::No }
    };
    let is_key = |other: &str, text: &str| text.trim_start_matches('-') == other;
    let mut others = other_spellings(name);
    others.retain(|other| judge.family.is_attribute() || !other.eq_ignore_ascii_case(name));
    let (other, place) = others.into_iter().find_map(|other| {
        let place = spelled(judge, &other, |index, node| {
            index.string(node).is_some_and(|it| is_key(&other, it))
        });
        let is_data = |file: &&File| {
            source(judge.db, **file).language == Language::Text
                && super::data_files::may_be_read(judge.db, **file)
        };
        let in_data = || {
            files_with(judge.db, &other, Among::All)
                .iter()
                .find(is_data)
                .map(|it| it.path(judge.db).to_string())
        };
        let place = place.or_else(|| (!other.eq_ignore_ascii_case(name)).then(in_data)?)?;
        Some((other, place))
    })?;
    let lookup =
        strongest(judge.db, judge.subject, Action::KEYED, changes).filter(|it| it.truth.is_seen());
    let unpacked = || {
        exposed_to(judge, Channel::Unpacking)
            .filter(|it| it.truth.is_seen() && !other.eq_ignore_ascii_case(name))
    };
    let lookup = lookup.or_else(|| libraries::reflective_base(judge)).or_else(unpacked)?;
    Some(format!("the lookup at {} may find this by `{other}`, which {place} spells", lookup.place))
}

pub(super) fn other_spellings(name: &str) -> Vec<String> {
    let capitalized = |word: &str| {
        word.chars()
            .take(1)
            .flat_map(char::to_uppercase)
            .chain(word.chars().skip(1))
            .collect::<String>()
    };
    let mut words = name.split('_');
    let camel: String =
        words.next().map(str::to_owned).into_iter().chain(words.map(capitalized)).collect();
    let mut others = vec![name.to_uppercase(), name.to_lowercase(), name.replace('_', "-")];
    others.extend((!name.starts_with('_')).then_some(camel));
    others.retain(|other| other != name);
    others
}

/// `Unit[text.upper()]`, whose key no string spells.
fn fetched_from_enum(judge: &Judge, class: ScopeRef) -> Option<String> {
    let names = &judge.names;
    let title = (judge.family.classes.contains(&class) && names.is_enum(class))
        .then(|| judge.index.scope_name(class.scope))??;
    files_with(judge.db, title, Among::Code).iter().find_map(|&file| {
        let index = names.index(file);
        [title, "cls"].into_iter().flat_map(|it| index.nodes_named(it)).find_map(|mention| {
            let Kind::Subscript { value, index: key, .. } = index[index.parent(mention)?].kind
            else {
                return None;
            };
            let is_it = |it: &Value| matches!(*it, Value::Class(it, _) if it == class);
            let is_built =
                |it: &Shape| (it.is_upper_case() || it.is_built()) && it.can_spell(judge.name);
            (value == mention
                && judge.flow.eval(file.node(value)).any(is_it).is_seen()
                && shapes::of(&judge.flow, file.node(key)).iter().any(is_built))
            .then(|| {
                format!(
                    "the key at {} is built, and can spell `{}`",
                    names.place(file.node(key)),
                    judge.name
                )
            })
        })
    })
}

/// `type(trait).__name__.lower()` shows the target in a spelling that the rename does not search.
fn recased_own_name(judge: &Judge) -> Option<String> {
    let lower = judge.name.to_lowercase();
    (lower != judge.name && !definitions(judge).is_empty()).then_some(())?;
    let is_recased = |there: &Judge, operation: &Operation| {
        let method = there.index.parent(operation.at).and_then(|it| there.index.name_of(it));
        if matches!(method, Some("lower" | "casefold")) {
            reach(there, operation)
        } else {
            Truth::No
        }
    };

    let read = strongest(judge.db, judge.subject, &[Action::OwnName], is_recased)?;
    let place = spelled(judge, &lower, |_, _| true)?;
    Some(format!("{} may turn this name into `{lower}`, which {place} spells", read.place))
}

/// A name that is cut or respelled after it is read cannot be searched for.
///
/// ```python
/// REGISTRY[cls.__name__.removesuffix("Exporter")] = cls
/// ```
fn reshaped_own_name(judge: &Judge) -> Option<String> {
    let is_reshaped = |there: &Judge, operation: &Operation| {
        let index = there.index;
        let changes = index.parent(operation.at).is_some_and(|parent| match index[parent].kind {
            Kind::Subscript { value, .. } => value == operation.at,
            Kind::Attr { name, .. } => RESHAPING.contains(&&index[name]),
            _ => index.callee_name(parent) == Some("sub"),
        });
        let is_shown = || {
            let whole = index.outermost(operation.at);
            let mut quoted = index.text(index[whole].range).split(['"', '\'']).skip(1).step_by(2);
            quoted.any(|text| text.split_whitespace().count() > 1)
        };
        if changes && !is_shown() { reach(there, operation) } else { Truth::No }
    };
    let read = (!definitions(judge).is_empty())
        .then(|| strongest(judge.db, judge.subject, &[Action::OwnName], is_reshaped))??;
    read.truth.is_seen().then(|| {
        format!("{} makes another name of this one, which may be used anywhere", read.place)
    })
}
