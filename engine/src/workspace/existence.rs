//! Whether a path exists, for a query, which then depends on the listing of files.

use std::sync::Arc;

use ruff_python_ast::name::Name;

use super::paths;
use crate::db::{Db, Revisions};

pub(crate) fn is_file(db: &dyn Db, path: &str) -> bool {
    Revisions::get(db).listing(db);
    db.shared().tree.read().files.contains_key(path)
}

pub(crate) fn exists(db: &dyn Db, path: &str) -> bool {
    is_file(db, path) || is_folder(db, path)
}

fn is_folder(db: &dyn Db, path: &str) -> bool {
    Revisions::get(db).listing(db);
    db.shared().tree.read().is_folder(path)
}

/// The files and folders whose names are `name`, or `name` and an extension. Sorted.
pub(crate) fn paths_named<'db>(db: &'db dyn Db, name: &str) -> &'db [Arc<str>] {
    named(db, Name::new(name), ())
}

// salsa interns a query's arguments only if there are several.
#[salsa::tracked]
fn named(db: &dyn Db, name: Name, _unit: ()) -> Vec<Arc<str>> {
    Revisions::get(db).listing(db);
    let tree = db.shared().tree.read();
    let is_named = |path: &&Arc<str>| {
        paths::name(path)
            .strip_prefix(&*name)
            .is_some_and(|it| it.is_empty() || it.starts_with(['.', '[']))
    };
    let mut found: Vec<_> =
        tree.files.keys().chain(tree.folders()).filter(is_named).cloned().collect();
    found.sort();
    found
}

/// Whether a file in `folder` fits `glob`, in which a `*` stays within one folder.
#[salsa::tracked(returns(copy))]
pub(crate) fn any_file_fits(db: &dyn Db, folder: String, glob: String) -> bool {
    Revisions::get(db).listing(db);
    let glob = globset::GlobBuilder::new(&glob).literal_separator(true).build();
    let Ok(glob) = glob.map(|it| it.compile_matcher()) else { return false };
    let tree = db.shared().tree.read();
    tree.files.keys().filter_map(|it| paths::below(it, &folder)).any(|it| glob.is_match(it))
}
