//! Which files of the standard library, or of an installed package, may hold a word.

use std::fs;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rayon::prelude::*;
use ruff_db::vendored::VendoredPathBuf;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::words::{Probe, WordSet};
use crate::cache::Key;
use crate::db::{Db, File, Place};
use crate::workspace::{Library, Stamp, paths};

/// Folders inside a library whose code a program that uses the library does not run.
const NOT_IMPORTED: &[&str] = &["tests", "site-packages", "idlelib", "lib2to3", "__pycache__"];

/// The word sets of the packages that have been searched. They are also kept in the cache,
/// because an environment is large and seldom changes.
#[derive(Default)]
pub(crate) struct PackageWords(Mutex<FxHashMap<String, Arc<OnceLock<Package>>>>);

impl PackageWords {
    /// The files under `top`, a folder or a single module, that may hold `word` and whose path is
    /// `wanted`. Sorted.
    pub(crate) fn files_with(
        &self,
        db: &dyn Db,
        place: Place,
        top: &str,
        word: &str,
        wanted: impl Fn(&str) -> bool,
    ) -> Vec<File> {
        let cell = Arc::clone(self.0.lock().entry(top.to_owned()).or_default());
        let pool = Arc::clone(&db.shared().tree.read().pool);
        let library = &db.shared().library;
        let package = cell.get_or_init(|| pool.install(|| load(library, place, top)));
        let probe = Probe::new(word);
        package
            .sets
            .iter()
            .filter(|(path, set)| set.may_hold(&probe) && wanted(path))
            // No index can confirm a hit in a compiled module.
            .filter(|(path, _)| {
                let holds = |bytes: Vec<u8>| {
                    memchr::memmem::find(&bytes, format!("\0{word}\0").as_bytes()).is_some()
                };
                !paths::is_compiled(path) || library.read(place, path).is_ok_and(holds)
            })
            .map(|(path, _)| db.file(place, path))
            .collect()
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Package {
    /// Sorted by path.
    sets: Vec<(String, WordSet)>,
    /// Each file and folder that the sets were made from. One without a stamp is never trusted.
    stamps: Vec<(String, Option<Stamp>)>,
}

fn load(library: &Library, place: Place, top: &str) -> Package {
    let (store, key) = (library.store.as_ref(), Key::new("package", (place, top)));
    let cached: Option<Package> =
        store.and_then(|it| it.get(key, |it| postcard::from_bytes(it).ok()));
    let holds =
        |(path, stamp): &(String, Option<Stamp>)| stamp.is_some() && Stamp::at(path) == *stamp;
    match cached {
        Some(package) if package.stamps.par_iter().all(holds) => {
            package
                .stamps
                .iter()
                .for_each(|(path, stamp)| library.footprint.note_settled(path, *stamp));
            package
        }
        earlier => {
            let package = read(library, place, top, earlier.unwrap_or_default());
            store.inspect(|it| it.put_encoded(key, postcard::to_stdvec(&package).ok()));
            package
        }
    }
}

/// Reads the files under `top` that have changed since the `earlier` state of the package.
fn read(library: &Library, place: Place, top: &str, earlier: Package) -> Package {
    let (mut files, mut stamps) = (Vec::new(), Vec::new());
    match place {
        Place::Stdlib => list_bundled(top.into(), &mut files),
        _ => list_installed(library, top, &mut files, &mut stamps),
    }
    files.retain(|path| is_module(path));
    files.sort();
    let (before, now) =
        (FxHashMap::from_iter(earlier.stamps), FxHashMap::from_iter(stamps.clone()));
    let mut known = FxHashMap::from_iter(earlier.sets);
    known.retain(|path, _| {
        before.get(path).is_some_and(|it| it.is_some() && now.get(path) == Some(it))
    });
    let set = |path: String| {
        let made = || Some(WordSet::of(&library.read(place, &path).ok()?));
        known.get(&path).cloned().or_else(made).map(|set| (path, set))
    };
    Package { sets: files.into_par_iter().filter_map(set).collect(), stamps }
}

fn is_module(path: &str) -> bool {
    paths::is_python(path) || paths::is_compiled(path)
}

fn list_installed(
    library: &Library,
    top: &str,
    files: &mut Vec<String>,
    stamps: &mut Vec<(String, Option<Stamp>)>,
) {
    // The standard library's own tests are most of its files. Django's `test` is part of its API.
    let is_standard = library.environment().standard.as_deref() == Some(top);
    let is_imported = move |name: &std::ffi::OsStr| {
        !(NOT_IMPORTED.iter().any(|it| name == *it) || is_standard && name == "test")
    };
    let mut walk = ignore::WalkBuilder::new(top);
    walk.standard_filters(false)
        .filter_entry(move |it| it.depth() == 0 || is_imported(it.file_name()));
    for entry in walk.build().flatten() {
        let Some(path) = entry.path().to_str().map(|it| it.replace('\\', "/")) else { continue };
        if is_module(&path) || entry.depth() == 0 || entry.file_type().is_some_and(|it| it.is_dir())
        {
            let metadata = fs::metadata(&path).ok();
            library.footprint.note_as(&path, metadata.as_ref());
            stamps.push((path.clone(), metadata.as_ref().and_then(Stamp::settled)));
            files.push(path);
        }
    }
    if stamps.is_empty() {
        stamps.push((top.to_owned(), None));
    }
}

fn list_bundled(folder: VendoredPathBuf, files: &mut Vec<String>) {
    for entry in ty_vendored::file_system().read_directory(folder) {
        if entry.file_type().is_directory() {
            list_bundled(entry.into_path(), files);
        } else {
            files.push(entry.path().as_str().to_owned());
        }
    }
}
