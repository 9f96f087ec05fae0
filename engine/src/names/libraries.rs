//! Which names the standard library and the imported packages declare.

use ruff_python_ast::name::Name;

use super::{Former, Names, ScopeRef};
use crate::db::{Db, File, Place};
use crate::index::{Index, ScopeId, ScopeKind, file_index};
use crate::scan::{Among, files_with, occurrences, prefetch};
use crate::workspace::{Module, paths};

/// A class or module that has `name`, or with `keyword` a function that takes it, in the standard
/// library or in an installed package that the workspace imports.
#[salsa::tracked]
pub(crate) fn declared_in_library(db: &dyn Db, name: Name, keyword: bool) -> Option<String> {
    declarer(db, &name, keyword, |_| true)
}

pub(crate) fn declarer(
    db: &dyn Db,
    name: &str,
    keyword: bool,
    counts: impl Fn(ScopeRef) -> bool,
) -> Option<String> {
    let library = &db.shared().library;
    let names = Names::new(db, Former::NONE);
    let in_file = |file: File| {
        // A compiled module declares nothing that can be read, and holds its members' names.
        if paths::is_compiled(file.path(db)) {
            return Some(format!("a member of {}", library.shorten(file.path(db))));
        }
        occurrences(crate::workspace::source(db, file).text_around(name), name).next()?;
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
        Some(format!("`{}`", names.target_name(file.scope(scope), name)))
    };
    let mut standard = library.words.files_with(db, Place::Stdlib, "stdlib", name, |_| true);
    standard.sort_by_key(|file| !file.path(db).ends_with("/builtins.pyi"));
    let namesake = |file: File| in_file(file).filter(|_| is_within_reach(db, file));
    standard.into_iter().find_map(namesake).or_else(|| {
        // What only builds the project hands its objects to no other file.
        let mut users = files_with(db, name, Among::Code).iter();
        let is_built_with = users.any(|it| paths::is_packaging(it.path(db)));
        let (program, packaging) = packages_imported(db);
        (program.iter().chain(packaging.iter().filter(|_| is_built_with)))
            .flat_map(|top| library.words.files_with(db, Place::Installed, top, name, |_| true))
            .find_map(in_file)
    })
}

pub(crate) fn takers<'a>(index: &'a Index, name: &'a str) -> impl Iterator<Item = ScopeId> + 'a {
    index.scope_ids().filter(move |&scope| index.takes_keyword(scope, name))
}

/// Standard modules whose objects a program has only if it asks for the module by name.
const SELF_CONTAINED: &str = "aifc asynchat asyncore bdb cgi chunk curses dbm distutils doctest pdb \
    ftplib idlelib \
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
        is_named_in_code(db, top)
    }
}

/// Whether the workspace can get hold of what the standard library's `file` defines.
fn is_within_reach(db: &dyn Db, file: File) -> bool {
    let module = Module(file).name(db);
    let top = crate::pack::path::top(&module).trim_start_matches('_');
    let is_mentioned = |word| is_named_in_code(db, word);
    !SELF_CONTAINED.split_whitespace().any(|listed| listed == top)
        || is_mentioned(top)
        || (top == "tkinter" && is_mentioned("turtle"))
}

/// The installed packages and modules that the program imports, by their paths.
pub(crate) fn imported_packages(db: &dyn Db) -> &[String] {
    &packages_imported(db).0
}

/// Those that the program imports, and those that only its packaging does.
#[salsa::tracked]
fn packages_imported(db: &dyn Db) -> (Vec<String>, Vec<String>) {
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
                installed.push((paths::join(folder, entry), name.to_owned()));
            }
        }
    }
    installed.sort();
    prefetch(
        db,
        &installed.iter().map(|(_, name)| (name.as_str(), Among::Code)).collect::<Vec<_>>(),
    );
    let (mut program, mut packaging) = (Vec::new(), Vec::new());
    for (path, name) in installed {
        let is_imported = |by_packaging: bool| {
            let files = files_with(db, &name, Among::Code).iter();
            let mut files = files.filter(|it| paths::is_packaging(it.path(db)) == by_packaging);
            files.any(|&file| file_index(db, file).imports_package(&name))
        };
        if is_imported(false) {
            program.push(path);
        } else if is_imported(true) {
            packaging.push(path);
        }
    }
    (program, packaging)
}

/// Whether any file has `word` in its code.
pub(crate) fn is_named_in_code(db: &dyn Db, word: &str) -> bool {
    files_with(db, word, Among::Code).iter().any(|&file| file_index(db, file).uses_in_code(word))
}

/// Whether the extension module that `dotted` leads into, as `lxml.etree.ElementBase` does, may
/// have or use `name`. `None` if there is no such module.
///
/// Each name that compiled code knows is in its file, perhaps as the end of a longer one.
#[salsa::tracked(returns(copy))]
pub(crate) fn compiled_has(db: &dyn Db, dotted: String, name: Name) -> Option<bool> {
    let library = &db.shared().library;
    let module = library.environment().site_packages.iter().find_map(|folder| {
        let mut folder = folder.clone();
        dotted.split('.').find_map(|part| {
            let listing = library.listing(&folder);
            let found = listing
                .iter()
                .filter(|it| paths::is_compiled(it) && it.split('.').next() == Some(part))
                .min();
            let found = found.map(|it| paths::join(&folder, it));
            folder = paths::join(&folder, part);
            found
        })
    })?;
    let holds =
        |bytes: Vec<u8>| memchr::memmem::find(&bytes, format!("{name}\0").as_bytes()).is_some();
    Some(library.read(Place::Installed, &module).map_or(true, holds))
}
