//! The files and folders, other than the workspace's own, that answers rest on.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::Stamp;

/// Each path as it was before it was first read, in the order of reading.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Footprint(Mutex<IndexMap<PathBuf, Sighting, FxBuildHasher>>);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Sighting {
    stamp: Option<Stamp>,
    /// Whether it was so fresh that a further change could have left its stamp as it is.
    is_fresh: bool,
}

impl Footprint {
    /// Call it before reading or listing `path`, which need not exist.
    pub(crate) fn note(&self, path: impl AsRef<Path>) {
        let path = path.as_ref();
        if !self.0.lock().contains_key(path) {
            self.note_as(path, path.metadata().ok().as_ref());
        }
    }

    pub(crate) fn note_as(&self, path: impl Into<PathBuf>, metadata: Option<&std::fs::Metadata>) {
        let is_fresh = metadata.is_some_and(|it| Stamp::settled(it).is_none());
        let sighting = Sighting { stamp: metadata.map(Stamp::of), is_fresh };
        self.0.lock().entry(path.into()).or_insert(sighting);
    }

    pub(crate) fn note_settled(&self, path: impl Into<PathBuf>, stamp: Option<Stamp>) {
        self.0.lock().entry(path.into()).or_insert(Sighting { stamp, is_fresh: false });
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
        let differs = |path: &PathBuf| all.get(path).is_some_and(|it| Stamp::at(path) != it.stamp);
        paths.par_iter().with_min_len(256).any(differs)
    }

    /// [`Footprint::has_changed`], for a caller that hears of no change in any other way.
    pub(crate) fn may_have_changed(&self) -> bool {
        self.0.lock().values().any(|it| it.is_fresh) || self.has_changed()
    }

    pub(crate) fn clear(&self) {
        self.0.lock().clear();
    }
}
