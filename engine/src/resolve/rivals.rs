//! The `unique_name` rung: what else could supply a member, or take a keyword, of the name.

use ruff_python_ast::name::Name;

use super::families::declaring_classes;
use super::{Resolver, ScopeRef, Subject, Symbol, family};
use crate::db::{Db, File, Place};
use crate::index::{Ctx, Index, Kind, Node, NodeId, ScopeId, ScopeKind, file_index};
use crate::scan::{Among, files_with, occurrences, prefetch};
use crate::workspace::{Module, paths};

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Rivals {
    /// The workspace's other classes or modules that have the name.
    pub(super) ours: Vec<ScopeRef>,
    /// Something else that has the name or can make it, as a message words it.
    pub(super) other: Option<String>,
    /// Whether a dict display has the name as a key.
    pub(super) is_key: bool,
}

impl Rivals {
    pub(super) fn is_empty(&self) -> bool {
        self.ours.is_empty() && self.other.is_none()
    }
}

/// What, besides the family, an attribute of this name can come from.
#[salsa::tracked]
pub(super) fn member_rivals<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Rivals {
    let (family, name) = (family(db, subject), subject.name(db));
    let mut rivals = Rivals::default();
    let files = files_with(db, name, Among::Code);
    db.warm(files, |db, file| {
        supplies(db, subject, *file);
    });
    for &file in files {
        let classes =
            declaring_classes(db, file, name.clone()).iter().map(|&scope| file.scope(scope));
        rivals.ours.extend(classes.filter(|&class| !family.has_scope(class)));
        let Supply { origins, makes, has_key } = supplies(db, subject, file);
        rivals.is_key |= has_key;
        for origin in origins.iter().filter(|origin| !family.has(origin)) {
            match origin {
                Symbol::In(scope) if scope.file == file => rivals.ours.push(*scope),
                _ => {
                    _ = rivals
                        .other
                        .get_or_insert_with(|| format!("what {} imports", file.path(db)))
                }
            }
        }
        if *makes {
            rivals.other.get_or_insert_with(|| {
                format!("an attribute that {} makes at run time", file.path(db))
            });
        }
    }
    if rivals.is_empty() {
        rivals.other = option_named(db, name).or_else(|| library_rival(db, subject, false));
    }
    rivals
}

/// What, besides the family, has a parameter of this name.
#[salsa::tracked]
pub(super) fn keyword_rival<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Option<String> {
    let (family, name) = (family(db, subject), subject.name(db));
    let resolver = Resolver::new(db, subject.former(db));
    let ours = files_with(db, name, Among::Code).iter().find_map(|&file| {
        let fields = declaring_classes(db, file, name.clone())
            .iter()
            .copied()
            .filter(|&class| resolver.record(file.scope(class)).is_some());
        takers(file_index(db, file), name)
            .chain(fields)
            .map(|scope| file.scope(scope))
            .find(|&scope| !family.has_scope(scope))
    });
    ours.map(|scope| format!("`{}`", resolver.title(scope)))
        .or_else(|| library_rival(db, subject, true))
}

/// [`in_library`], leaving out the definitions that a pack is about.
fn library_rival<'db>(db: &'db dyn Db, subject: Subject<'db>, keyword: bool) -> Option<String> {
    match subject.former(db).in_library {
        true => {
            supplier(db, subject.name(db), keyword, |scope| !family(db, subject).has_scope(scope))
        }
        false => in_library(db, subject.name(db).clone(), keyword).clone(),
    }
}

fn takers<'a>(index: &'a Index, name: &'a str) -> impl Iterator<Item = ScopeId> + 'a {
    index.scope_ids().filter(move |&scope| {
        index.param(scope, name).is_some_and(|param| param.kind.takes_keyword())
    })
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
    let resolver = Resolver::new(db, subject.former(db));
    let origins = if index.declares(ScopeId::MODULE, name) {
        resolver.global(file, name).into_vec()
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
    let makes = |(node, Node { kind, range, .. })| match kind {
        Kind::Keyword { name: label, .. } if &index[label] == name => {
            matches!(
                callee(node),
                "SimpleNamespace" | "Namespace" | "set_defaults" | "NamedTuple" | "TypedDict"
            ) || (has_bags && matches!(callee(node), "dict" | "update"))
        }
        Kind::Attr { value, name: stored, ctx: Ctx::Store, .. } if &index[stored] == name => {
            resolver.may_be_function(file.node(value))
        }
        // The test of its text spares unpacking every string.
        Kind::Str { plain, .. }
            if (!plain || index.text(range).contains(name))
                && index
                    .string(node)
                    .is_some_and(|text| occurrences(text, name).next().is_some()) =>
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
    let is_entry = |(_, node): (NodeId, Node)| matches!(node.kind, Kind::Pair { key, .. } if index.string(key) == Some(name));
    Supply { origins, makes: index.nodes().any(makes), has_key: index.nodes().any(is_entry) }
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

/// A class or module that has `name`, or with `keyword` a function that takes it, in the standard
/// library or in an installed package that the workspace imports.
#[salsa::tracked]
pub(super) fn in_library(db: &dyn Db, name: Name, keyword: bool) -> Option<String> {
    supplier(db, &name, keyword, |_| true)
}

fn supplier(
    db: &dyn Db,
    name: &str,
    keyword: bool,
    counts: impl Fn(ScopeRef) -> bool,
) -> Option<String> {
    let library = &db.shared().library;
    let resolver = Resolver::new(db, super::Former::NONE);
    let in_file = |file: File| {
        occurrences(&crate::workspace::source(db, file).text, name).next()?;
        let index = file_index(db, file);
        let has = |&scope: &ScopeId| match index[scope].kind {
            ScopeKind::Module => index.declares(scope, name) && may_be_held(db, Module(file)),
            ScopeKind::Class => index.declares(scope, name),
            _ => false,
        };
        let scope = if keyword {
            takers(index, name).find(|&it| counts(file.scope(it)))
        } else {
            index.scope_ids().filter(has).find(|&it| counts(file.scope(it)))
        }?;
        Some(format!("`{}`", resolver.target_name(file.scope(scope), name)))
    };
    let mut standard = library.words.files_with(db, Place::Stdlib, "stdlib", name);
    standard.sort_by_key(|file| !file.path(db).ends_with("/builtins.pyi"));
    let rival = |file: File| in_file(file).filter(|_| is_within_reach(db, file));
    standard.into_iter().find_map(rival).or_else(|| {
        imported_packages(db)
            .iter()
            .flat_map(|top| library.words.files_with(db, Place::Installed, top, name))
            .find_map(in_file)
    })
}

/// Standard modules whose objects a program has only if it asks for the module by name.
const SELF_CONTAINED: &str = "aifc asynchat asyncore cgi chunk curses dbm distutils ftplib idlelib \
    imaplib lib2to3 mailbox modulefinder msilib nntplib ossaudiodev pickletools plistlib poplib \
    pstats pyclbr pydoc sched smtpd sunau symtable tabnanny telnetlib tkinter tracemalloc turtle \
    wave webbrowser xdrlib xmlrpc";

/// Whether a variable of the workspace can hold `module` itself. A package may hand out its own
/// modules, but nothing hands out a standard one that the workspace does not ask for.
fn may_be_held(db: &dyn Db, module: Module) -> bool {
    module.0.place(db) != Place::Stdlib || {
        // `os.path` is `posixpath`, and `_socket` is reached through `socket`.
        let name = module.name(db);
        let top = crate::pack::path::top(&name).trim_start_matches('_');
        let top = if top.ends_with("path") || matches!(top, "posix" | "nt") { "os" } else { top };
        !files_with(db, top, Among::Code).is_empty()
    }
}

/// Whether the workspace can get hold of what the standard library's `file` defines.
fn is_within_reach(db: &dyn Db, file: File) -> bool {
    let module = Module(file).name(db);
    let top = crate::pack::path::top(&module).trim_start_matches('_');
    let is_mentioned = |word| !files_with(db, word, Among::Code).is_empty();
    !SELF_CONTAINED.split_whitespace().any(|listed| listed == top)
        || is_mentioned(top)
        || (top == "tkinter" && is_mentioned("turtle"))
}

/// The installed packages and modules that the workspace imports, by their paths.
#[salsa::tracked]
fn imported_packages(db: &dyn Db) -> Vec<String> {
    let library = &db.shared().library;
    let mut installed = Vec::new();
    for folder in &library.environment().site_packages {
        for entry in library.listing(folder).iter() {
            let name = entry.strip_suffix(".py").unwrap_or(entry);
            // The workspace's own package may be installed too.
            if ruff_python_stdlib::identifiers::is_identifier(name)
                && name != "__pycache__"
                && crate::workspace::layout(db).all_named(db, name).is_empty()
            {
                installed.push((
                    paths::join(folder, entry),
                    [format!("import {name}"), format!("from {name}")],
                ));
            }
        }
    }
    installed.sort();
    prefetch(
        db,
        &installed
            .iter()
            .flat_map(|(_, imports)| imports)
            .map(|import| (import.as_str(), Among::Code))
            .collect::<Vec<_>>(),
    );
    installed.retain(|(_, imports)| {
        imports.iter().any(|import| !files_with(db, import, Among::Code).is_empty())
    });
    installed.into_iter().map(|(path, _)| path).collect()
}
