//! The files and folders outside the workspace that answers rest on.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::Stamp;

/// Each path with its stamp from before it was first read, in the order of reading.
#[derive(Default)]
pub(crate) struct Footprint(Mutex<IndexMap<PathBuf, Option<Stamp>, FxBuildHasher>>);

impl Footprint {
    /// Call it before reading or listing `path`, which need not exist.
    pub(crate) fn note(&self, path: impl AsRef<Path>) {
        let path = path.as_ref();
        if !self.0.lock().contains_key(path) {
            self.note_as(path, Stamp::at(path));
        }
    }

    pub(crate) fn note_as(&self, path: impl Into<PathBuf>, stamp: Option<Stamp>) {
        self.0.lock().entry(path.into()).or_insert(stamp);
    }

    /// The paths after the first `skipped`.
    pub(crate) fn paths(&self, skipped: usize) -> Vec<PathBuf> {
        self.0.lock().keys().skip(skipped).cloned().collect()
    }

    pub(crate) fn has_changed(&self) -> bool {
        self.has_changed_among(&self.paths(0))
    }

    pub(crate) fn has_changed_among(&self, paths: &[PathBuf]) -> bool {
        let all = self.0.lock();
        let differs = |path: &PathBuf| all.get(path).is_some_and(|it| Stamp::at(path) != *it);
        paths.par_iter().with_min_len(256).any(differs)
    }
}
