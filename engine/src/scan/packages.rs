//! Which files of the standard library, or of an installed package, may hold a word.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use etcetera::BaseStrategy;
use parking_lot::Mutex;
use rayon::prelude::*;
use ruff_db::vendored::VendoredPathBuf;
use rustc_hash::FxHashMap;

use super::words::{Probe, WordSet};
use crate::db::{Db, File, Place};
use crate::workspace::{Library, paths};

/// Part of each cache file's name. Change it when [`WordSet`] changes.
const CACHE_VERSION: u32 = 2;

/// Folders inside a library whose code a program that uses the library does not run.
const NOT_IMPORTED: &[&str] = &["tests", "site-packages", "idlelib", "lib2to3", "__pycache__"];

type Sets = Vec<(String, WordSet)>;

/// The word sets of the packages that have been searched. They are also kept in the user's cache
/// folder, because an environment is large and seldom changes.
#[derive(Default)]
pub(crate) struct PackageWords(Mutex<FxHashMap<String, Arc<OnceLock<Sets>>>>);

impl PackageWords {
    /// The files under `top`, a folder or a single module, that may hold `word`. Sorted.
    pub(crate) fn files_with(&self, db: &dyn Db, place: Place, top: &str, word: &str) -> Vec<File> {
        let cell = Arc::clone(self.0.lock().entry(top.to_owned()).or_default());
        let pool = Arc::clone(&db.shared().tree.read().pool);
        let sets = cell.get_or_init(|| load(&db.shared().library, &pool, place, top));
        let probe = Probe::new(word);
        sets.iter()
            .filter(|(_, set)| set.may_hold(&probe))
            // No index can confirm a hit in a compiled module.
            .filter(|(path, _)| {
                let holds = |bytes: Vec<u8>| {
                    memchr::memmem::find(&bytes, format!("\0{word}\0").as_bytes()).is_some()
                };
                !paths::is_compiled(path) || db.shared().library.read(place, path).is_ok_and(holds)
            })
            .map(|(path, _)| db.file(place, path))
            .collect()
    }
}

fn load(library: &Library, pool: &rayon::ThreadPool, place: Place, top: &str) -> Sets {
    let cache = cache_path(library, place, top);
    if let Some(sets) =
        cache.as_ref().and_then(|cache| serde_json::from_slice(&fs::read(cache).ok()?).ok())
    {
        return sets;
    }
    let mut files = Vec::new();
    match place {
        Place::Stdlib => list_bundled(top.into(), &mut files),
        _ => files.extend(
            ignore::WalkBuilder::new(top)
                .standard_filters(false)
                .filter_entry(|entry| {
                    entry.depth() == 0 || !NOT_IMPORTED.iter().any(|it| entry.file_name() == *it)
                })
                .build()
                .flatten()
                .filter_map(|entry| Some(entry.path().to_str()?.replace('\\', "/"))),
        ),
    }
    // The standard library's own tests are most of its files. Django's `test` is part of its API.
    let is_standard =
        place == Place::Installed && library.environment().standard.as_deref() == Some(top);
    let is_own_test = |path: &str| {
        is_standard
            && paths::below(path, top).is_some_and(|it| it.split('/').any(|it| it == "test"))
    };
    files.retain(|path| (paths::is_python(path) || paths::is_compiled(path)) && !is_own_test(path));
    files.sort();
    let set =
        |path: String| Some(WordSet::of(&library.read(place, &path).ok()?)).map(|set| (path, set));
    let sets: Sets = pool.install(|| files.into_par_iter().filter_map(set).collect());
    // A cache that cannot be written only costs time.
    let _ = cache.and_then(|cache| store(&cache, &sets));
    sets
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

/// Installers replace a package's folder and add one beside it, which the times of both show.
fn cache_path(library: &Library, place: Place, top: &str) -> Option<PathBuf> {
    let modified = |path: &str| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    let state = match place {
        Place::Stdlib => ty_vendored::SOURCE_COMMIT.to_owned(),
        _ if paths::name(paths::parent(top)).ends_with("-packages")
            || library.environment().standard.as_deref() == Some(top) =>
        {
            format!("{:?}", [modified(top)?, modified(paths::parent(top))?])
        }
        _ => return None,
    };
    let hash = |text: &str| xxhash_rust::xxh3::xxh3_64(text.as_bytes());
    let folder = etcetera::choose_base_strategy()
        .ok()?
        .cache_dir()
        .join(format!("renym/words-{CACHE_VERSION}/{:016x}", hash(top)));
    Some(folder.join(format!("{:016x}.json", hash(&state))))
}

fn store(cache: &Path, sets: &Sets) -> Option<()> {
    let folder = cache.parent()?;
    // Whatever is there describes an earlier state of the package.
    let _ = fs::remove_dir_all(folder);
    fs::create_dir_all(folder).ok()?;
    let mut file = tempfile::NamedTempFile::new_in(folder).ok()?;
    std::io::Write::write_all(&mut file, &serde_json::to_vec(sets).ok()?).ok()?;
    file.persist(cache).ok().map(drop)
}
