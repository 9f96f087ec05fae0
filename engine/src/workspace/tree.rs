//! The workspace's files: which exist, their bytes, and how that follows the disk.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use globset::GlobSet;
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use xxhash_rust::xxh3::{Xxh3DefaultBuilder, xxh3_64};

use super::ignoring::{Admitted, Rules};
use super::stamp::may_have_changed_since;
use super::walk::{Walk, is_marker};
use super::{Source, Stamp, kinds, paths, read_limited};
use crate::budget::Budgets;
use crate::cache::Store;
use crate::index::Kept;
use crate::scan::{Memory, Searches};

/// How a listed file is reached on disk.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Route {
    Direct,
    LinkOut,
    NotUtf8(Box<PathBuf>),
}

pub(crate) struct Entry {
    route: Route,
    /// Its stamp when the tree was opened, if metadata is trusted and the stamp had settled.
    pub(crate) stamp: Option<Stamp>,
    pub(crate) memory: Memory,
    /// Set if the file was indexed ahead of need.
    pub(crate) kept: OnceLock<Kept>,
    /// Whether its name allows it to be Python, a notebook or a Python script.
    pub(crate) may_be_code: bool,
}

impl Entry {
    fn new(path: &str, route: Route) -> Self {
        let may_be_code = kinds::may_be_code(path);
        Self { route, stamp: None, memory: Memory::default(), kept: OnceLock::new(), may_be_code }
    }

    /// Whether its path, as the engine spells it, leads to it.
    pub(super) fn has_exact_path(&self) -> bool {
        !matches!(self.route, Route::NotUtf8(_))
    }

    pub(crate) fn kept_source(&self) -> Option<&Arc<Source>> {
        Some(&self.kept.get()?.index.as_ref()?.source)
    }
}

/// What an update of the tree found.
#[derive(Default)]
pub(crate) struct Changes {
    pub(crate) edited: Vec<Arc<str>>,
    /// Files, folders and links that were created or removed.
    pub(crate) listed: Vec<Arc<str>>,
    /// Whether git now ignores other folders or Python files.
    pub(crate) ignores_others: bool,
}

pub(crate) struct Tree {
    pub(crate) root: PathBuf,
    /// Globs of the configured source roots.
    pub(super) roots: GlobSet,
    /// The paths of the project's own library models.
    pub(crate) models: Vec<String>,
    pub(crate) files: IndexMap<Arc<str>, Entry, FxBuildHasher>,
    pub(super) links: BTreeMap<Arc<str>, Arc<str>>,
    pub(super) symlinks: BTreeMap<Arc<str>, Option<PathBuf>>,
    foreign: BTreeMap<Arc<str>, ()>,
    /// The folders and Python files that are left out because git ignores them.
    pub(super) ignored: BTreeMap<Arc<str>, ()>,
    pub(super) admitted: Admitted,
    /// The cache, if what it holds of a file with the same stamp counts for that file.
    pub(crate) trusted: Option<Arc<Store>>,
    /// Counts the looks at the disk, and at trees made of this one, that no answer can be held against.
    unnoted: AtomicU64,
    /// When the listing began. Nothing was read before.
    opened: SystemTime,
    pub(crate) skipped: BTreeMap<Arc<str>, String>,
    pub(crate) searches: Searches,
    pub(crate) budgets: Budgets,
    /// Threads for reading files. They never touch the database.
    pub(crate) pool: Arc<rayon::ThreadPool>,
    folders: FxHashMap<Arc<str>, Rules>,
    pub(super) exclude: GlobSet,
    /// Bytes that stand in for a file's own.
    overlay: FxHashMap<Arc<str>, Arc<[u8]>>,
    /// The part of the overlay that is an editor's text.
    unsaved: FxHashSet<Arc<str>>,
    /// In a replay, where each moved file still is on disk.
    origins: FxHashMap<Arc<str>, Arc<str>>,
}

impl Tree {
    pub(crate) fn open(
        root: PathBuf,
        roots: GlobSet,
        exclude: GlobSet,
        include: Vec<String>,
        budgets: Budgets,
        pool: Arc<rayon::ThreadPool>,
        trusted: Option<Arc<Store>>,
    ) -> Self {
        let mut tree = Self::empty(root, roots, exclude, budgets, pool);
        tree.admitted = Admitted::new(include);
        let listing = Walk::run(&tree, "", &Rules::above(&tree.root), trusted.is_some());
        tree.trusted = trusted;
        tree.files.extend(listing.files.into_iter().map(|(path, route, stamp)| {
            let entry = Entry { stamp, ..Entry::new(&path, route) };
            (path, entry)
        }));
        tree.folders.extend(listing.folders);
        tree.links.extend(listing.links);
        tree.symlinks.extend(listing.symlinks);
        tree.foreign.extend(listing.foreign);
        tree.ignored.extend(listing.ignored);
        tree.skipped.extend(listing.skipped);
        tree
    }

    fn empty(
        root: PathBuf,
        roots: GlobSet,
        exclude: GlobSet,
        budgets: Budgets,
        pool: Arc<rayon::ThreadPool>,
    ) -> Self {
        Self {
            root,
            roots,
            budgets,
            exclude,
            pool,
            models: Vec::new(),
            files: IndexMap::default(),
            links: BTreeMap::new(),
            symlinks: BTreeMap::new(),
            foreign: BTreeMap::new(),
            ignored: BTreeMap::new(),
            admitted: Admitted::default(),
            trusted: None,
            unnoted: AtomicU64::new(0),
            opened: SystemTime::now(),
            skipped: BTreeMap::new(),
            searches: Searches::default(),
            folders: FxHashMap::default(),
            overlay: FxHashMap::default(),
            origins: FxHashMap::default(),
            unsaved: FxHashSet::default(),
        }
    }

    /// A hash of which files, folders and links there are, and of which are left out.
    pub(crate) fn listing_digest(&self) -> u64 {
        fn sum<T: Hash>(items: impl IntoIterator<Item = T>) -> u64 {
            let hashes = items.into_iter().map(|it| Xxh3DefaultBuilder::new().hash_one(it));
            hashes.fold(0, u64::wrapping_add)
        }
        let files = self.files.keys().map(|it| xxh3_64(it.as_bytes())).fold(0, u64::wrapping_add);
        let unusual = self.files.iter().filter(|(_, it)| it.route != Route::Direct);
        let unusual = sum(unusual.map(|(path, it)| (path, &it.route)));
        let Self { links, symlinks, foreign, ignored, skipped, .. } = self;
        sum([(
            files,
            unusual,
            sum(self.folders.keys()),
            links,
            symlinks,
            foreign,
            ignored,
            skipped,
        )])
    }

    /// How many looks at the disk have gone unnoted. An answer for which this grew is not remembered.
    pub(crate) fn unnoted_looks(&self) -> u64 {
        self.unnoted.load(Ordering::Relaxed)
    }

    pub(super) fn look_unnoted(&self) {
        self.unnoted.fetch_add(1, Ordering::Relaxed);
    }

    /// The same tree, listed again, with no trust in the cache's stamps.
    pub(crate) fn reopened(&self) -> Self {
        self.reopened_without(self.exclude.clone())
    }

    /// The tree listed again, with `exclude` in place of the globs that it leaves out.
    pub(crate) fn reopened_without(&self, exclude: GlobSet) -> Self {
        let Self { root, roots, budgets, pool, overlay, unsaved, .. } = self;
        let include = self.admitted.named.clone();
        let tree = Self::open(
            root.clone(),
            roots.clone(),
            exclude,
            include,
            *budgets,
            Arc::clone(pool),
            None,
        );
        Self {
            overlay: overlay.clone(),
            unsaved: unsaved.clone(),
            models: self.models.clone(),
            ..tree
        }
    }

    /// The paths that may have changed since the `earlier` listing of this tree. Sorted.
    pub(crate) fn changes_since(&self, earlier: &Self) -> Vec<Arc<str>> {
        let differs = |path: &&Arc<str>| {
            let is_recent = |it| may_have_changed_since(&it, earlier.opened);
            !earlier.files.contains_key(*path)
                || self.on_disk(path).metadata().map_or(true, is_recent)
        };
        let paths = Vec::from_iter(self.files.keys());
        let mut changed: Vec<_> =
            self.pool.install(|| paths.into_par_iter().filter(differs).collect());
        changed.extend(earlier.files.keys().filter(|it| !self.files.contains_key(*it)));
        let links = self.symlinks.keys().chain(earlier.symlinks.keys());
        changed.extend(links.filter(|it| self.symlinks.get(*it) != earlier.symlinks.get(*it)));
        changed.sort();
        changed.into_iter().cloned().collect()
    }

    /// The symbolic links that now lead elsewhere, which no event on the link itself need tell.
    pub(crate) fn redirected_links(&self) -> impl Iterator<Item = &Arc<str>> {
        let redirected = self
            .symlinks
            .iter()
            .filter(|(path, real)| self.root.join(&***path).canonicalize().ok() != **real);
        redirected.map(|(path, _)| path)
    }

    /// The tree as it would be after `rewrites` and then `moves`.
    pub(crate) fn after(
        &self,
        rewrites: impl Iterator<Item = (Arc<str>, Arc<[u8]>)>,
        moves: &[(&str, &str)],
    ) -> Self {
        self.look_unnoted();
        let moved = |path: &Arc<str>| {
            paths::after_moves(path, moves.iter().copied())
                .map_or_else(|| Arc::clone(path), Arc::from)
        };
        let mut tree = Self::empty(
            self.root.clone(),
            self.roots.clone(),
            self.exclude.clone(),
            self.budgets,
            Arc::clone(&self.pool),
        );
        for (path, entry) in &self.files {
            let new = moved(path);
            if new != *path {
                tree.origins.insert(Arc::clone(&new), Arc::clone(path));
            }
            tree.files.insert(new, Entry::new(path, entry.route.clone()));
        }
        tree.folders =
            self.folders.keys().map(|folder| (moved(folder), Rules::default())).collect();
        tree.links = self.links.iter().map(|(link, target)| (moved(link), moved(target))).collect();
        tree.models = self.models.iter().map(|it| moved(&it.as_str().into()).to_string()).collect();
        tree.unsaved = self.unsaved.iter().map(moved).collect();
        let buffers =
            self.overlay.iter().map(|(path, bytes)| (Arc::clone(path), Arc::clone(bytes)));
        tree.overlay = buffers.chain(rewrites).map(|(path, bytes)| (moved(&path), bytes)).collect();
        tree
    }

    pub(crate) fn forget(&mut self, path: &str) {
        self.files.shift_remove(path);
    }

    /// Adds a file that is not on disk, for a replay.
    pub(crate) fn add_unwritten(&mut self, path: &str, text: &str) {
        self.files.insert(path.into(), Entry::new(path, Route::Direct));
        self.overlay.insert(path.into(), text.as_bytes().into());
    }

    pub(crate) fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// The folders in which a change can matter.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Arc<str>> {
        self.folders.keys().chain(self.foreign.keys())
    }

    pub(crate) fn is_folder(&self, path: &str) -> bool {
        self.folders.contains_key(path)
    }

    /// Whether git tracks the file at `path`, which lies in one of the tree's folders.
    pub(crate) fn is_tracked(&self, path: &str) -> bool {
        self.look_unnoted();
        let rules = self.folders.get(paths::parent(path));
        rules.is_some_and(|rules| self.admitted.tracks(&self.root.join(path), rules))
    }

    /// Whether git has come to track other files since the last call. If so, list the tree again.
    pub(crate) fn tracks_other_files(&self) -> bool {
        self.admitted.refresh()
    }

    pub(crate) fn buffer(&self, path: &str) -> Option<&Arc<[u8]>> {
        self.overlay.get(path)
    }

    pub(crate) fn is_unsaved(&self, path: &str) -> bool {
        self.unsaved.contains(path)
    }

    pub(super) fn buffers(&self) -> impl Iterator<Item = &Arc<str>> {
        self.overlay.keys()
    }

    pub(crate) fn on_disk(&self, path: &str) -> PathBuf {
        if path.contains(char::REPLACEMENT_CHARACTER)
            && let Some(Entry { route: Route::NotUtf8(exact), .. }) = self.files.get(path)
        {
            return exact.to_path_buf();
        }
        self.root.join(self.origin(path))
    }

    /// Where below the root the file at `path` really is.
    pub(super) fn origin<'a>(&'a self, path: &'a str) -> &'a str {
        self.origins.get(path).map_or(path, |origin| origin)
    }

    /// A file's bytes, up to one more than the size limit.
    pub(crate) fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        self.look_unnoted();
        self.read_listed(path)
    }

    /// How many bytes a file has.
    pub(crate) fn size(&self, path: &str) -> u64 {
        self.look_unnoted();
        let on_disk = || self.on_disk(path).metadata().map_or(0, |it| it.len());
        self.buffer(path).map_or_else(on_disk, |bytes| bytes.len() as u64)
    }

    /// [`Tree::read`], for a caller that notes what it has read.
    pub(super) fn read_listed(&self, path: &str) -> io::Result<Vec<u8>> {
        match self.buffer(path) {
            Some(bytes) => Ok(bytes.to_vec()),
            None => read_limited(&self.on_disk(path)),
        }
    }

    /// Why a file cannot be edited although it can be read.
    pub(super) fn obstacle(&self, path: &str) -> Option<&'static str> {
        match self.files.get(path)?.route {
            Route::Direct => None,
            Route::LinkOut => Some("it is a symbolic link to a file outside the root"),
            Route::NotUtf8(_) => Some("its path is not valid UTF-8"),
        }
    }

    pub(crate) fn set_buffer(&mut self, path: &str, text: Option<String>, changes: &mut Changes) {
        if text.is_some() {
            self.unsaved.insert(path.into())
        } else {
            self.unsaved.remove(path)
        };
        match text {
            Some(text) => self.overlay.insert(path.into(), text.into_bytes().into()),
            None => self.overlay.remove(path),
        };
        self.refresh(path, changes);
        // A buffer that was never saved is a file too.
        if self.overlay.contains_key(path)
            && self.is_folder(paths::parent(path))
            && !self.files.contains_key(path)
            && !self.on_disk(path).exists()
        {
            self.files.insert(path.into(), Entry::new(path, Route::Direct));
            self.note(path.into(), &mut changes.listed);
        }
    }

    /// Looks again at `path`, which something says has changed.
    pub(crate) fn refresh(&mut self, path: &str, changes: &mut Changes) {
        // In a package, ignored modules count.
        let makes_package = paths::name(path) == "__init__.py"
            && self.files.contains_key(path) != self.on_disk(path).exists();
        if makes_package || is_marker(path.as_ref()) && path != ".git" {
            self.reconcile(paths::parent(path), changes);
        }
        // A folder that is new, or ignored, is looked at as a whole.
        let unknown = paths::ancestors(path).take_while(|folder| !self.is_folder(folder)).last();
        self.reconcile(unknown.unwrap_or(path), changes);
        if let Some((path, entry)) = self.files.get_key_value(path) {
            let (path, route) = (Arc::clone(path), entry.route.clone());
            self.files.insert(Arc::clone(&path), Entry::new(&path, route));
            self.note(path, &mut changes.edited);
        }
    }

    /// Makes the tree agree with the disk at and below `top`.
    pub(crate) fn reconcile(&mut self, top: &str, changes: &mut Changes) {
        let rules = if top.is_empty() {
            Some(Rules::above(&self.root))
        } else {
            self.folders.get(paths::parent(top)).cloned()
        };
        let Some(rules) = rules else { return };
        let listing = Walk::run(self, top, &rules, false);
        let inside = |path: &str| paths::below(path, top).is_some();

        let present: FxHashSet<&str> = listing.files.iter().map(|(path, ..)| &**path).collect();
        let known: Vec<Arc<str>> = match self.files.get_key_value(top) {
            Some((path, _)) => vec![Arc::clone(path)],
            None if self.is_folder(top) => {
                self.files.keys().filter(|path| inside(path)).cloned().collect()
            }
            None => Vec::new(),
        };
        for path in known {
            let unsaved = self.overlay.contains_key(&path) && !self.on_disk(&path).exists();
            if !present.contains(&*path) && !unsaved {
                self.files.swap_remove(&path);
                self.note(path, &mut changes.listed);
            }
        }
        let differs = |(path, route, _): &(Arc<str>, Route, _)| {
            self.files.get(path).is_none_or(|known| {
                known.route != *route || known.memory.may_be_stale(&self.on_disk(path))
            })
        };
        let fresh: Vec<_> =
            self.pool.install(|| listing.files.into_par_iter().filter(differs).collect());
        for (path, route, _) in fresh {
            let existed = self.files.insert(Arc::clone(&path), Entry::new(&path, route)).is_some();
            self.note(path, if existed { &mut changes.edited } else { &mut changes.listed });
        }

        let mut gone = FxHashSet::default();
        if self.is_folder(top) {
            gone.extend(
                self.folders.extract_if(|folder, _| inside(folder)).map(|(folder, _)| folder),
            );
        }
        for (folder, rules) in listing.folders {
            if !gone.remove(&folder) {
                changes.listed.push(Arc::clone(&folder));
            }
            self.folders.insert(folder, rules);
        }
        changes.listed.extend(gone);
        replace_inside(&mut self.links, listing.links, top, changes);
        replace_inside(&mut self.symlinks, listing.symlinks, top, changes);
        replace_inside(&mut self.foreign, listing.foreign, top, changes);
        // No query reads these.
        let mut ignored = Changes::default();
        replace_inside(&mut self.ignored, listing.ignored, top, &mut ignored);
        changes.ignores_others |= !ignored.listed.is_empty();
        replace_inside(&mut self.skipped, listing.skipped, top, changes);
    }

    fn note(&mut self, path: Arc<str>, changes: &mut Vec<Arc<str>>) {
        self.searches.invalidate(Arc::clone(&path));
        changes.push(path);
    }
}

fn replace_inside<V: PartialEq>(
    map: &mut BTreeMap<Arc<str>, V>,
    found: Vec<(Arc<str>, V)>,
    top: &str,
    changes: &mut Changes,
) {
    let before: BTreeMap<_, _> =
        map.extract_if(.., |path, _| paths::below(path, top).is_some()).collect();
    let mut after: BTreeMap<_, _> = found.into_iter().collect();
    if before != after {
        changes.listed.extend(before.keys().chain(after.keys()).cloned());
    }
    map.append(&mut after);
}
