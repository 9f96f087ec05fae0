//! Indexing the workspace before any plan asks, for a process that stays.
//!
//! Such an index is also kept in its file's entry of the tree. There it outlives the database,
//! and goes when the file changes.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Index, interface};
use crate::db::{Db, File, Place, catch_panic};
use crate::workspace::{Entry, Tree, paths};

/// How many bytes of indexes a tree keeps. The files beyond are indexed when a plan needs them.
const BUDGET: usize = 200 << 20;

/// How many files one step takes, which bounds how long a question waits for it.
const STEP: usize = 256;

/// Indexes some more Python files, and returns whether there were any.
pub(crate) fn index_ahead(db: &dyn Db) -> bool {
    let (tree, kept) = (&db.shared().tree, &db.shared().meter.kept);
    let is_full = || kept.load(Ordering::Relaxed) >= BUDGET;
    let pending: Vec<File> = {
        let tree = tree.read();
        kept.store(kept_bytes(&tree), Ordering::Relaxed);
        if is_full() {
            return false;
        }
        let unindexed = tree.files.iter().filter(|(path, entry)| {
            entry.may_be_code && entry.kept.get().is_none() && paths::is_python(path)
        });
        unindexed.take(STEP).map(|(path, _)| db.file(Place::Workspace, path)).collect()
    };
    let keep = |db: &dyn Db, file: &File| {
        if is_full() {
            return;
        }
        let index = catch_panic(db, || Arc::clone(interface(db, *file)));
        // What kept a file from being read may pass without a change to it.
        let index = index.ok().filter(|index| index.source.fault.is_none());
        if let Some(entry) = tree.read().files.get(file.path(db)) {
            entry.kept.get_or_init(|| {
                let size = index.as_ref().map_or(0, |index| index.size());
                kept.fetch_add(size, Ordering::Relaxed);
                Kept { index, size }
            });
        }
    };
    db.warm(&pending, keep);
    pending.iter().for_each(|file| keep(db, file));
    !pending.is_empty()
}

pub(crate) struct Kept {
    /// `None` if it could not be made, which is not tried again.
    pub(crate) index: Option<Arc<Index>>,
    size: usize,
}

pub(crate) fn kept_index(db: &dyn Db, file: File) -> Option<Arc<Index>> {
    let tree = (file.place(db) == Place::Workspace).then(|| db.shared().tree.read())?;
    tree.files.get(file.path(db))?.kept.get()?.index.clone()
}

pub(crate) fn kept_bytes(tree: &Tree) -> usize {
    tree.files.values().filter_map(|entry| entry.kept.get()).map(|kept| kept.size).sum()
}

/// Frees what plans have unpacked, and forgets what they have read, of the kept indexes, which no database may hold any more.
pub(crate) fn repack(tree: &mut Tree) {
    tree.files.values().filter_map(Entry::kept_source).for_each(|it| it.reads.forget());
    let kept = tree.files.values_mut().filter_map(|entry| entry.kept.get_mut()?.index.as_mut());
    for index in kept.filter_map(Arc::get_mut) {
        index.nodes.forget_unpacked();
        index.by_name.take();
        index.by_value.take();
        index.by_text.take();
        *index.scans.get_mut() = 0;
    }
}
