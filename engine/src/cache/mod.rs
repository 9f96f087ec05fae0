//! The work that is kept on disk between processes. It knows only keys and bytes.

mod database;
mod store;

use std::path::PathBuf;
use std::{fs, io};

use serde::Serialize;
use serde::de::DeserializeOwned;
pub(crate) use store::{Key, Store};

/// The database's name. A folder that has it is no part of any workspace.
pub(crate) const FILE_NAME: &str = "renym-cache-1.sqlite";

/// Where a [`Workspace`](crate::Workspace) keeps its work for later processes.
///
/// A cache that is damaged, cannot be written or comes from another build only costs time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Cache {
    /// A folder for the cache alone. Any number of workspaces and processes may share it.
    pub folder: PathBuf,
    /// How many bytes it may hold. The oldest entries go first.
    pub limit: u64,
    /// Whether a file counts as unchanged if its metadata is. If not, every file is read.
    pub trusts_metadata: bool,
}

impl Cache {
    /// A cache of up to 1 GiB in `folder`, which trusts metadata.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), limit: 1 << 30, trusts_metadata: true }
    }

    /// How many bytes it holds now.
    pub fn size(&self) -> u64 {
        database::files(&self.folder).iter().flat_map(fs::metadata).map(|it| it.len()).sum()
    }

    /// What this build has [put](Self::put) under `name`, if it is still there and whole.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        Store::new(self.clone()).get(Key::new("named", name), |it| postcard::from_bytes(it).ok())
    }

    /// Keeps `value` under `name`, until newer entries push it out.
    pub fn put(&self, name: &str, value: &impl Serialize) {
        let bytes = postcard::to_stdvec(value).ok().filter(|it| it.len() as u64 <= self.limit / 8);
        Store::new(self.clone()).put_encoded(Key::new("named", name), bytes);
    }

    /// Removes all that it holds. Processes that are using it go on.
    pub fn clear(&self) -> io::Result<()> {
        // Earlier releases kept the words of packages here.
        _ = fs::remove_dir_all(self.folder.join("words-3"));
        database::remove(&self.folder)
    }
}
