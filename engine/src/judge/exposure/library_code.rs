//! Where a library's own code uses a name.

use ruff_python_ast::name::Name;

use crate::db::{Db, File, Place};
use crate::facts::{Owner, operations};
use crate::flow::{Effort, Flow, shapes};
use crate::index::{Bound, Kind, NodeId, file_index};
use crate::judge::Judge;
use crate::names::{Former, NodeRef, ScopeRef};
use crate::pack::path;
use crate::scan::fragments_in;
use crate::workspace::{Module, paths};

/// A library whose code can be searched.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Library {
    /// A package or module, by its path.
    Installed(String),
    /// A top-level module of the standard library, or with `None` any.
    Standard(Option<String>),
}

/// A place in a library that uses a name on an object which it has not made itself.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Use {
    at: NodeRef,
    /// The class whose `self` the object is, by its name, since a stub is not its source.
    class: Option<String>,
}

pub(super) fn library_of(db: &dyn Db, file: File) -> Option<Library> {
    let environment = db.shared().library.environment();
    match file.place(db) {
        Place::Workspace => None,
        Place::Stdlib => Some(Library::Standard(Some(
            path::top(&Module(file).name(db)).trim_start_matches('_').to_owned(),
        ))),
        Place::Installed => {
            environment.site_packages.iter().chain(&environment.editable).find_map(|folder| {
                let top = paths::below(file.path(db), folder)?.split('/').next()?;
                Some(Library::Installed(paths::join(folder, top)))
            })
        }
    }
}

/// The source files of `library` that may hold `word`.
fn files_in(db: &dyn Db, library: &Library, word: &str) -> Vec<File> {
    let shared = &db.shared().library;
    let (top, module) = match library {
        Library::Installed(top) => (Some(top), None),
        Library::Standard(module) => (shared.environment().standard.as_ref(), module.as_deref()),
    };
    let is_source = |path: &str| {
        let path = shared.shorten(path);
        paths::is_python(path) && module.is_none_or(|it| path.split(['/', '.']).next() == Some(it))
    };
    top.map(|top| shared.words.files_with(db, Place::Installed, top, word, is_source))
        .unwrap_or_default()
}

/// Where `library` spells `name`: as a string, and as a keyword or else as an attribute.
#[salsa::tracked]
fn uses_in(db: &dyn Db, library: Library, name: Name, as_keyword: bool) -> Vec<Use> {
    let mut found = Vec::new();
    for file in files_in(db, &library, &name) {
        let index = file_index(db, file);
        let is_import = |node: NodeId| {
            let Kind::Name { name, .. } = index[node].kind else { return false };
            index
                .bindings(index.lookup(index[node].scope, name), name)
                .iter()
                .any(|it| matches!(it.bound, Bound::Import(_) | Bound::Class(_)))
        };
        let used = |node: NodeId| match index[node].kind {
            Kind::Keyword { .. } if as_keyword => Some((node, None)),
            Kind::Attr { value, .. } if !as_keyword && !is_import(value) => {
                Some((node, index.class_of_receiver(value)))
            }
            _ => None,
        };
        let is_export =
            |node: &NodeId| index.exports.as_ref().is_some_and(|it| it.entries.contains(node));
        let strings = index
            .strings_equal_to(&name)
            .into_iter()
            .filter(|it| !is_export(it))
            .map(|it| (it, None));
        for (node, class) in index.nodes_named(&name).into_iter().filter_map(used).chain(strings) {
            let class = class.and_then(|it| index.scope_name(it)).map(str::to_owned);
            found.push(Use { at: file.node(node), class });
        }
        if found.iter().any(|it| it.class.is_none()) {
            break;
        }
    }
    found
}

/// Where `library` builds a key that can spell `name`, as `getattr(self, "clean_" + field)` does.
#[salsa::tracked]
fn built_in(db: &dyn Db, library: Library, name: Name) -> Vec<Use> {
    let cuts = name.char_indices().filter(|&(at, c)| at > 1 && (c == '_' || c.is_uppercase()));
    let parts = cuts.flat_map(|(at, _)| {
        [
            name[..at].to_owned(),
            format!("{}_", &name[..at]),
            name[at..].to_owned(),
            format!("s{}", &name[at..]),
        ]
    });
    let mut files: Vec<_> = parts.flat_map(|part| files_in(db, &library, &part)).collect();
    files.sort_by_cached_key(|file| file.path(db));
    files.dedup();
    let flow = &Flow::new(db, Former::NONE);
    let mut found = Vec::new();
    for file in files.into_iter().filter(|&file| fragments_in(db, file).has_part_of(&name)) {
        let index = file_index(db, file);
        for operation in operations(db, file) {
            let (Some(key), Owner::Object(object)) =
                (operation.computed_key(index), operation.owner)
            else {
                continue;
            };
            let shapes = flow.with_effort(Effort::Local, || shapes::of(flow, file.node(key)));
            if shapes.iter().any(|it| it.is_built() && it.has_letters() && it.can_spell(&name)) {
                let class = index
                    .class_of_receiver(object)
                    .and_then(|it| index.scope_name(it))
                    .map(str::to_owned);
                found.push(Use { at: file.node(key), class });
            }
        }
    }
    found
}

/// The line of `library` that may use `name` on an instance of one of `classes`.
pub(super) fn line_using(
    judge: &Judge,
    library: &Library,
    name: &str,
    as_keyword: bool,
    classes: &[ScopeRef],
) -> Option<String> {
    let is_ours = |it: &&Use| {
        it.class.as_deref().is_none_or(|name| {
            classes.iter().any(|&it| judge.names.for_scope(it).scope_name(it.scope) == Some(name))
        })
    };
    let built = || {
        (!as_keyword)
            .then(|| built_in(judge.db, library.clone(), name.into()).iter().find(is_ours))?
    };
    let found = uses_in(judge.db, library.clone(), name.into(), as_keyword)
        .iter()
        .find(is_ours)
        .or_else(built)?;
    Some(judge.names.place(found.at))
}

/// Whether any code of `library` spells `name`, or builds a key that can.
pub(super) fn knows(db: &dyn Db, library: &Library, name: &str) -> bool {
    spells(db, library, name) || !built_in(db, library.clone(), name.into()).is_empty()
}

pub(super) fn spells(db: &dyn Db, library: &Library, name: &str) -> bool {
    !uses_in(db, library.clone(), name.into(), false).is_empty()
}
