//! The version of each file that one database has read.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Footprint, Source};
use crate::index::Outline;

#[derive(Default)]
pub(crate) struct Ledger {
    versions: Mutex<FxHashMap<Arc<str>, Version>>,
    /// The installed files that ty has read.
    pub(crate) inferred: Mutex<FxHashSet<String>>,
    /// What has been looked at among the files that git ignores.
    pub(crate) ignored: Footprint,
}

#[derive(Clone)]
pub(crate) struct Version {
    pub(crate) source: Arc<Source>,
    /// Made when an edit is first held against it.
    pub(crate) outline: Arc<OnceLock<Option<Outline>>>,
    /// Whether the file was found changed with no notice of it, or could not be read. An answer
    /// may then rest on something other than `source`.
    pub(crate) is_in_doubt: bool,
    is_outdated: bool,
}

impl Version {
    pub(crate) fn new(source: Arc<Source>) -> Self {
        Self { source, outline: Arc::default(), is_in_doubt: false, is_outdated: false }
    }
}

impl Ledger {
    /// Notes that the file at `path` was read as `source`, and returns the source to use for it.
    pub(crate) fn enter(&self, path: &str, source: Arc<Source>) -> Arc<Source> {
        let mut versions = self.versions.lock();
        let mut is_in_doubt = source.is_in_doubt;
        if let Some(known) = versions.get_mut(path) {
            if known.source.is_same_as(&source) {
                known.is_outdated = false;
                return Arc::clone(&known.source);
            }
            source.inherit_reads(&known.source);
            is_in_doubt |= !known.is_outdated;
        }
        versions.insert(path.into(), Version { is_in_doubt, ..Version::new(Arc::clone(&source)) });
        source
    }

    /// Gives notice that the file at `path` has changed.
    pub(crate) fn outdate(&self, path: &str) {
        if let Some(version) = self.versions.lock().get_mut(path) {
            version.is_outdated = true;
        }
    }

    pub(crate) fn version(&self, path: &str) -> Option<Version> {
        self.versions.lock().get(path).cloned()
    }

    pub(crate) fn versions(&self) -> Vec<(Arc<str>, Version)> {
        self.versions.lock().iter().map(|(path, it)| (Arc::clone(path), it.clone())).collect()
    }
}
