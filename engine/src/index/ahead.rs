//! Indexing the workspace before any plan asks, for a process that stays.
//!
//! Such an index is also kept in its file's entry of the tree. There it outlives the database,
//! and goes when the file changes.

use std::sync::Arc;

use super::{Index, interface};
use crate::db::{Db, File, Place, catch_panic};
use crate::workspace::{Tree, paths};

/// How many bytes of indexes a tree keeps. The files beyond are indexed when a plan needs them.
const BUDGET: usize = 200 << 20;

/// How many files one step takes, which bounds how long a question waits for it.
const STEP: usize = 256;

/// Indexes some more Python files, and returns whether there were any.
pub(crate) fn index_ahead(db: &dyn Db) -> bool {
    let tree = &db.shared().tree;
    let pending: Vec<File> = {
        let tree = tree.read();
        if kept_bytes(&tree) >= BUDGET {
            return false;
        }
        let unindexed = tree.files.iter().filter(|(path, entry)| {
            entry.may_be_code && entry.index.get().is_none() && paths::is_python(path)
        });
        unindexed.take(STEP).map(|(path, _)| db.file(Place::Workspace, path)).collect()
    };
    let keep = |db: &dyn Db, file: &File| {
        let index = catch_panic(db, || Arc::clone(interface(db, *file)));
        // What kept a file from being read may pass without a change to it.
        let index = index.ok().filter(|index| index.source.fault.is_none());
        if let Some(entry) = tree.read().files.get(file.path(db)) {
            entry.index.get_or_init(|| Kept(index.map(|index| (index.size(), index))));
        }
    };
    db.warm(&pending, keep);
    pending.iter().for_each(|file| keep(db, file));
    !pending.is_empty()
}

/// A file's index and its size, unless it cannot be kept.
pub(crate) struct Kept(Option<(usize, Arc<Index>)>);

impl Kept {
    pub(crate) fn index(&self) -> Option<&Arc<Index>> {
        self.0.as_ref().map(|(_, index)| index)
    }
}

pub(crate) fn kept_index(db: &dyn Db, file: File) -> Option<Arc<Index>> {
    let tree = (file.place(db) == Place::Workspace).then(|| db.shared().tree.read())?;
    tree.files.get(file.path(db))?.index.get()?.index().cloned()
}

pub(crate) fn kept_bytes(tree: &Tree) -> usize {
    let kept = tree.files.values().filter_map(|entry| entry.index.get()?.0.as_ref());
    kept.map(|(size, _)| size).sum()
}

/// Frees what plans have unpacked of the kept indexes, which no database may hold any more.
pub(crate) fn repack(tree: &mut Tree) {
    let kept = tree.files.values_mut().filter_map(|entry| entry.index.get_mut()?.0.as_mut());
    for index in kept.filter_map(|(_, index)| Arc::get_mut(index)) {
        index.nodes.forget_unpacked();
        index.by_name.take();
        index.by_value.take();
        *index.scans.get_mut() = 0;
    }
}
