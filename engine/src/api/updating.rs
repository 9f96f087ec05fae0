//! How a workspace takes in changes.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::RwLockReadGuard;
use salsa::Setter;

use super::Workspace;
use crate::db::{Database, Revisions};
use crate::index;
use crate::recall::Recall;
use crate::workspace::{Changes, Layout, Library, Tree, paths};

impl Workspace {
    /// Takes in changes on disk: files or folders, absolute or relative to the root, that were
    /// edited, created, removed or moved. A changed `.gitignore` is followed.
    ///
    /// Returns whether any of them is, or was, part of the workspace.
    pub fn refresh(&mut self, paths: &[PathBuf]) -> bool {
        !self.take_in(paths).is_empty()
    }

    /// Lists the files again and finds every change, for when changes may have been missed.
    /// Returns whether anything changed.
    pub fn rescan(&mut self) -> bool {
        let has_new_library =
            self.library.has_other_environment() || self.library.footprint.has_changed();
        if has_new_library {
            self.forget_library();
        }
        !self.take_in_all().is_empty() || has_new_library
    }

    /// Lays an editor's unsaved text over a file, or with `None` takes it off.
    pub fn set_buffer(&mut self, path: &str, text: Option<String>) {
        self.update(|tree, changes| tree.set_buffer(path, text, changes));
    }

    /// [`Workspace::refresh`], which returns what has changed.
    pub(crate) fn take_in(&mut self, paths: &[PathBuf]) -> Vec<Arc<str>> {
        let mut inside: Vec<_> = paths
            .iter()
            .filter_map(|path| paths::from_disk(&self.root, &self.root.join(path)))
            .filter(|path| path.split('/').all(|part| part != ".."))
            .collect();
        inside.sort_unstable();
        inside.dedup();
        self.update(|tree, changes| inside.iter().for_each(|path| tree.refresh(path, changes)))
    }

    /// Finds and returns every change under the root.
    pub(crate) fn take_in_all(&mut self) -> Vec<Arc<str>> {
        self.update(|tree, changes| {
            tree.tracks_other_files();
            tree.reconcile("", changes)
        })
    }

    /// Salsa takes a library's files for constant, so a change to one costs the database.
    pub(crate) fn forget_library(&mut self) {
        self.library = Arc::new(self.library.forgetting());
        self.start_afresh();
    }

    pub(crate) fn tree(&self) -> RwLockReadGuard<'_, Tree> {
        self.tree.read()
    }

    pub(crate) fn library(&self) -> &Library {
        &self.library
    }

    /// Changes the tree, and tells the database what that changed.
    fn update(&mut self, change: impl FnOnce(&mut Tree, &mut Changes)) -> Vec<Arc<str>> {
        let mut changes = Changes::default();
        change(&mut self.tree.write(), &mut changes);
        if changes.edited.is_empty() && changes.listed.is_empty() {
            if changes.ignores_others {
                self.recall_after(&changes);
            }
            return Vec::new();
        }
        self.replays = Default::default();
        let moves_modules = changes
            .listed
            .iter()
            .any(|path| Layout::depends_on(path) || paths::extension(path).is_empty());
        let db = self.db.get_mut();
        changes.edited.iter().chain(&changes.listed).for_each(|path| db.touch(path));
        db.sync_inference(&changes);
        let revisions = Revisions::get(db);
        let next = revisions.contents(db) + 1;
        revisions.set_contents(db).to(next);
        if !changes.listed.is_empty() {
            revisions.set_listing(db).to(next);
        }
        if moves_modules {
            revisions.set_modules(db).to(next);
        }
        self.recall_after(&changes);
        [changes.edited, changes.listed].concat()
    }

    fn recall_after(&mut self, changes: &Changes) {
        if self.ask(|db| self.recall.take_in(db, changes)).is_err() {
            self.recall = Recall::without_cache();
        }
    }

    pub(crate) fn start_afresh(&mut self) {
        (self.budget, self.replays) = Default::default();
        self.recall = Recall::without_cache();
        *self.db.get_mut() = Database::new(
            Arc::clone(&self.tree),
            Arc::clone(&self.library),
            Arc::clone(&self.meter),
        );
        let mut tree = self.tree.write();
        tree.searches.clear();
        index::repack(&mut tree);
        let kept = index::kept_bytes(&tree);
        self.meter.kept.store(kept, Ordering::Relaxed);
        self.meter.bytes.store(kept, Ordering::Relaxed);
    }
}
