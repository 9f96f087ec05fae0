//! Telling from a file's metadata whether it has changed.

use std::fs::{self, Metadata};
use std::hash::{BuildHasher, Hash};
use std::num::NonZeroU64;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3DefaultBuilder;

use platform::changed;
pub(crate) use platform::{has_other_names, identity};

/// A hash of which file this is, its size, and when it last changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp(NonZeroU64);

impl Stamp {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self::hashing((identity(metadata), metadata.len(), changed(metadata)))
    }

    /// Follows links. `None` if nothing is there.
    pub(crate) fn at(path: impl AsRef<Path>) -> Option<Self> {
        fs::metadata(path).ok().map(|it| Self::of(&it))
    }

    /// `None` for a file so fresh that another edit could leave its time as it is.
    pub(crate) fn settled(metadata: &Metadata) -> Option<Self> {
        (!may_have_changed_since(metadata, SystemTime::now())).then(|| Self::of(metadata))
    }

    fn hashing(parts: impl Hash) -> Self {
        Self(NonZeroU64::new(Xxh3DefaultBuilder::new().hash_one(parts)).unwrap_or(NonZeroU64::MIN))
    }
}

/// A file's time lags the clock: by a tick of the kernel, or by up to two seconds on a file system
/// that keeps whole ones.
pub(crate) fn may_have_changed_since(metadata: &Metadata, moment: SystemTime) -> bool {
    let Some(changed) = changed(metadata) else { return true };
    let lag = Duration::from_millis(if changed.subsec_nanos() == 0 { 2050 } else { 50 });
    moment.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|it| it.saturating_sub(lag) <= changed)
}

#[cfg(unix)]
mod platform {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    /// Unlike the modification time, this cannot be set back.
    pub(super) fn changed(metadata: &Metadata) -> Option<Duration> {
        Some(Duration::new(
            metadata.ctime().try_into().ok()?,
            metadata.ctime_nsec().try_into().ok()?,
        ))
    }

    /// What tells a file or folder from another that takes its place.
    pub(crate) fn identity(metadata: &Metadata) -> (u64, Option<SystemTime>) {
        (metadata.ino(), metadata.created().ok())
    }

    /// Whether a file has a hard link.
    pub(crate) fn has_other_names(metadata: &Metadata) -> bool {
        metadata.is_file() && metadata.nlink() > 1
    }
}

#[cfg(not(unix))]
mod platform {
    use super::*;

    pub(super) fn changed(metadata: &Metadata) -> Option<Duration> {
        metadata.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()
    }

    pub(crate) fn identity(metadata: &Metadata) -> (u64, Option<SystemTime>) {
        (0, metadata.created().ok())
    }

    pub(crate) fn has_other_names(_: &Metadata) -> bool {
        false
    }
}
