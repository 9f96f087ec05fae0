//! For `unique_name`: what else could supply a member, or take a keyword, of the name.

use crate::db::{Db, File};
use crate::family::{Subject, family};
use crate::flow::{Effort, Flow};
use crate::index::Parent;
use crate::index::{Ctx, Kind, Node, NodeId, ScopeId, file_index};

use crate::names::{
    Names, ScopeRef, Symbol, declared_in_library, declarer, declaring_classes, is_named_in_code,
    takers,
};
use crate::scan::{Among, files_with, occurrences};

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Namesakes {
    /// The workspace's other classes or modules that have the name.
    pub(super) ours: Vec<ScopeRef>,
    /// Something else that has the name or can make it, as a message words it.
    pub(super) other: Option<String>,
    /// Whether a dict display has the name as a key.
    pub(super) is_key: bool,
}

impl Namesakes {
    pub(super) fn is_empty(&self) -> bool {
        self.ours.is_empty() && self.other.is_none()
    }
}

/// What, besides the family, an attribute of this name can come from.
#[salsa::tracked]
pub(super) fn member_namesakes<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Namesakes {
    let (family, name) = (family(db, subject), subject.name(db));
    let mut namesakes = Namesakes::default();
    let files = files_with(db, name, Among::Code);
    db.warm(files, |db, file| {
        supplies(db, subject, *file);
    });
    for &file in files {
        let classes =
            declaring_classes(db, file, name.clone()).iter().map(|&scope| file.scope(scope));
        namesakes.ours.extend(classes.filter(|&class| !family.has_scope(class)));
        let Supply { origins, makes, has_key } = supplies(db, subject, file);
        namesakes.is_key |= has_key;
        for origin in origins.iter().filter(|origin| !family.has(origin)) {
            match origin {
                Symbol::In(scope) if scope.file == file => namesakes.ours.push(*scope),
                _ => {
                    _ = namesakes
                        .other
                        .get_or_insert_with(|| format!("what {} imports", file.path(db)))
                }
            }
        }
        if *makes {
            namesakes.other.get_or_insert_with(|| {
                format!("an attribute that {} makes at run time", file.path(db))
            });
        }
    }
    if namesakes.is_empty() {
        namesakes.other.clone_from(outside_namesake(db, subject));
    }
    namesakes
}

/// A command-line option or a library's member of this name.
#[salsa::tracked]
pub(super) fn outside_namesake<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Option<String> {
    option_named(db, subject.name(db))
        .or_else(|| mirror(db, subject))
        .or_else(|| library_namesake(db, subject, false))
}

/// An object that a library gives the names of a record's fields, which a pin keeps there.
fn mirror<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Option<String> {
    let (names, name) = (Names::new(db, subject.former(db)), subject.name(db));
    let mut classes = family(db, subject).classes.iter();
    classes.all(|&it| names.defined_in(it, name).is_empty()).then_some(())?;
    let described = super::records(db, subject).iter().flat_map(|it| names.described(it.0));
    let word =
        described.flat_map(|(_, it)| it.mirrored_by.iter()).find(|it| is_named_in_code(db, it))?;
    Some(format!("an attribute of what `{word}` gives"))
}

/// What, besides the family, has a parameter of this name.
#[salsa::tracked]
pub(super) fn keyword_namesake<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Option<String> {
    let (family, name) = (family(db, subject), subject.name(db));
    let names = Names::new(db, subject.former(db));
    let ours = files_with(db, name, Among::Code).iter().find_map(|&file| {
        let fields = declaring_classes(db, file, name.clone())
            .iter()
            .copied()
            .filter(|&class| names.record(file.scope(class)).is_some());
        takers(file_index(db, file), name)
            .chain(fields)
            .map(|scope| file.scope(scope))
            .find(|&scope| !family.has_scope(scope))
    });
    ours.map(|scope| format!("`{}`", names.title(scope)))
        .or_else(|| library_namesake(db, subject, true))
}

/// [`declared_in_library`], leaving out the definitions that a pack is about.
fn library_namesake<'db>(db: &'db dyn Db, subject: Subject<'db>, keyword: bool) -> Option<String> {
    match subject.former(db).is_in_library() {
        true => {
            declarer(db, subject.name(db), keyword, |scope| !family(db, subject).has_scope(scope))
        }
        false => declared_in_library(db, subject.name(db).clone(), keyword).clone(),
    }
}

/// What one file has of the name, apart from members of its classes.
#[derive(PartialEq, Eq)]
struct Supply {
    /// The origins of its module variable.
    origins: Vec<Symbol>,
    /// Whether it can create the attribute.
    makes: bool,
    has_key: bool,
}

#[salsa::tracked]
fn supplies<'db>(db: &'db dyn Db, subject: Subject<'db>, file: File) -> Supply {
    let (index, name) = (file_index(db, file), subject.name(db).as_str());
    let flow = Flow::new(db, subject.former(db));
    let origins = if index.declares(ScopeId::MODULE, name) {
        flow.names.global(file, name).into_vec()
    } else {
        Vec::new()
    };
    let callee = |node: NodeId| {
        index
            .call_taking(index.or_its_sequence(node))
            .and_then(|call| index.callee_name(call))
            .unwrap_or_default()
    };
    // Where mappings become attributes, any key may.
    let has_bags = ["SimpleNamespace", "Namespace", "__dict__"]
        .iter()
        .any(|word| index.name_id(word).is_some());
    let makes = |(node, Node { kind, range, parent, .. })| match kind {
        Kind::Keyword { name: label, .. } if &index[label] == name => {
            matches!(
                callee(node),
                "SimpleNamespace" | "Namespace" | "set_defaults" | "NamedTuple" | "TypedDict"
            ) || (has_bags && matches!(callee(node), "dict" | "update"))
        }
        Kind::Attr { value, name: stored, ctx: Ctx::Store, .. } if &index[stored] == name => {
            flow.with_effort(Effort::Local, || flow.is_function(file.node(value))).is_seen()
        }
        Kind::Str { .. } | Kind::Text
            if parent != Parent::Docstring && is_defined_in_text(index.text(range), name) =>
        {
            true
        }
        // The test of its text spares unpacking every string.
        Kind::Str { plain, .. }
            if (!plain || index.text(range).contains(name))
                && (index
                    .string(node)
                    .is_some_and(|text| occurrences(text, name).next().is_some())) =>
        {
            let holder = std::iter::successors(Some(node), |&node| index.parent(node))
                .take(4)
                .find(|&node| !callee(node).is_empty())
                .unwrap_or(node);
            let is_key = index.string(node) == Some(name)
                && index.parent(node).is_some_and(|parent| {
                    matches!(index[parent].kind, Kind::Pair { .. } | Kind::Subscript { .. })
                });
            let is_help = index
                .parent(node)
                .and_then(|parent| index.name_of(parent))
                .is_some_and(|label| matches!(label, "help" | "description"));
            (is_key && has_bags)
                || (!is_help
                    && matches!(
                        callee(holder),
                        "namedtuple"
                            | "NamedTuple"
                            | "make_dataclass"
                            | "make_class"
                            | "Enum"
                            | "IntEnum"
                            | "add_argument"
                            | "add_option"
                            | "addoption"
                            | "type"
                    ))
        }
        _ => false,
    };
    let named = index.nodes_named(name);
    if !index.spells_elsewhere(name, &named) {
        let makes = named.iter().map(|&node| (node, index[node])).any(makes);
        return Supply { origins, makes, has_key: false };
    }
    let is_key = |(node, _)| {
        let pair = index.parent(node).map(|it| index[it].kind);
        index.string(node) == Some(name)
            && matches!(pair, Some(Kind::Pair { key, .. }) if key == node)
    };
    let mut all = named.iter().map(|&node| (node, index[node])).chain(index.strings_with(name));
    Supply { origins, makes: all.any(makes), has_key: index.strings_with(name).any(is_key) }
}

/// The command-line option that a parser would store under `name`, if its dashes hide that.
pub(crate) fn option_spelling(name: &str) -> Option<String> {
    name.contains('_').then(|| format!("--{}", name.replace('_', "-")))
}

fn option_named(db: &dyn Db, name: &str) -> Option<String> {
    let option = option_spelling(name)?;
    let declares = |file: &&File| {
        ["add_argument", "add_option", "addoption"]
            .iter()
            .any(|word| file_index(db, **file).name_id(word).is_some())
    };
    let file = files_with(db, &option, Among::Code).iter().find(declares)?;
    Some(format!("the option `{option}` of {}", file.path(db)))
}

/// Whether `text` could be code that defines `name`, for a module that is generated.
fn is_defined_in_text(text: &str, name: &str) -> bool {
    occurrences(text, name).any(|word| {
        let (before, after) =
            (text[..word.start().into()].trim_end_matches(' '), &text[word.end().into()..]);
        let starts_line = before.ends_with(['\n', '"', '\'']) || before.ends_with("\\n");
        (starts_line && after.starts_with(" = "))
            || (before.ends_with("def") && after.starts_with('('))
    })
}
