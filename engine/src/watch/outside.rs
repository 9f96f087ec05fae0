//! Follows what a workspace depends on beyond its own files.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::events::Changes;
use crate::workspace::{Library, Repository, Stamp, has_other_names, identity};

/// What was read once, when the workspace was opened. A change to it needs a new one.
#[derive(PartialEq)]
pub(super) struct Surroundings {
    root: Option<(u64, Option<SystemTime>)>,
    repository: Option<Repository>,
    rules: Vec<Option<Stamp>>,
}

impl Surroundings {
    pub(super) fn of(root: &Path) -> Self {
        let root = &root.canonicalize().unwrap_or_else(|_| root.to_owned());
        let repository = Repository::around(root);
        let ignored = root.ancestors().skip(1).map(|folder| folder.join(".gitignore"));
        let own = repository
            .iter()
            .flat_map(|it| [it.common.join("info/exclude"), it.own.join("info/sparse-checkout")]);
        let rules = ignored.chain(own).map(Stamp::at).collect();
        Self { root: fs::metadata(root).ok().map(|it| identity(&it)), repository, rules }
    }

    /// The folders whose events are a reason to look again.
    pub(super) fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.repository.iter().flat_map(|it| [it.common.join("info"), it.own.join("info")])
    }
}

/// The part of a library's footprint that is being followed.
#[derive(Default)]
pub(super) struct Libraries {
    /// How many of its paths that is.
    known: usize,
    /// Their folders, free of links.
    pub(super) folders: BTreeSet<PathBuf>,
    /// The paths that may have changed before their folders were watched.
    unchecked: Vec<PathBuf>,
    /// The paths whose changes no watched folder need hear of.
    unreported: Vec<PathBuf>,
}

impl Libraries {
    /// Takes in what plans have read since the last call. Returns whether there are new folders.
    pub(super) fn extend(&mut self, library: &Library) -> bool {
        if self.known == 0 {
            // A folder above these can be replaced in silence.
            for folder in library.environment().folders() {
                library.footprint.note(folder);
                self.unreported.push(folder.into());
            }
        }
        let (added, before) = (library.footprint.paths(self.known), self.folders.len());
        self.known += added.len();
        let mut folders = BTreeSet::new();
        for path in &added {
            let metadata = fs::symlink_metadata(path).ok();
            if metadata.as_ref().is_some_and(|it| it.is_symlink() || has_other_names(it)) {
                self.unreported.push(path.clone());
            }
            folders.extend(if path.is_dir() { Some(&**path) } else { path.parent() });
        }
        self.folders.extend(folders.into_iter().filter_map(|it| it.canonicalize().ok()));
        self.unchecked.extend(added);
        self.folders.len() > before
    }

    /// Call it once the folders are watched.
    pub(super) fn have_changed(&mut self, library: &Library, changes: &Changes) -> bool {
        let is_heard =
            |path: &PathBuf| path.ancestors().take(2).any(|it| self.folders.contains(it));
        let (footprint, unchecked) = (&library.footprint, std::mem::take(&mut self.unchecked));
        library.has_other_environment()
            || if changes.lost || changes.unordered || changes.paths.iter().any(is_heard) {
                footprint.has_changed()
            } else {
                footprint.has_changed_among(&unchecked)
                    || footprint.has_changed_among(&self.unreported)
            }
    }
}
