//! Telling from a file's metadata whether it has changed.

use std::fs::{self, Metadata};
use std::num::NonZeroU64;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use platform::changed;
pub(crate) use platform::{has_other_names, identity};

/// A hash of which file this is, its size, and when it last changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Stamp(NonZeroU64);

impl Stamp {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        let since = |time: Option<SystemTime>| time?.duration_since(SystemTime::UNIX_EPOCH).ok();
        let (number, created) = identity(metadata);
        let [a, b, c] = [since(created), since(metadata.modified().ok()), changed(metadata)]
            .map(|time| time.unwrap_or_default().as_nanos() as u64);
        Self::hashing([number, metadata.len(), a, b, c])
    }

    /// Follows links. `None` if nothing is there.
    pub(crate) fn at(path: impl AsRef<Path>) -> Option<Self> {
        fs::metadata(path).ok().map(|it| Self::of(&it))
    }

    /// `None` for a file so fresh that another edit could leave its time as it is.
    pub(crate) fn settled(metadata: &Metadata) -> Option<Self> {
        (!may_have_changed_since(metadata, SystemTime::now())).then(|| Self::of(metadata))
    }

    /// A hash of the stamp together with the file's `path`.
    pub(crate) fn with_path(self, path: &str) -> u64 {
        xxhash_rust::xxh3::xxh3_64_with_seed(path.as_bytes(), self.0.get())
    }

    fn hashing(parts: [u64; 5]) -> Self {
        let hash = xxh3_64(parts.map(u64::to_le_bytes).as_flattened());
        Self(NonZeroU64::new(hash).unwrap_or(NonZeroU64::MIN))
    }
}

/// A file's time lags the clock: by a tick of the kernel, or by up to two seconds on a file system
/// that keeps whole ones.
pub(crate) fn may_have_changed_since(metadata: &Metadata, moment: SystemTime) -> bool {
    let Some(changed) = changed(metadata) else { return true };
    let lag = Duration::from_millis(if changed.subsec_nanos() == 0 { 2050 } else { 50 });
    moment.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|it| it.saturating_sub(lag) <= changed)
}

/// Whether no edit under `root` can leave a settled stamp as it is. Elsewhere a file's time can be
/// set back, or comes from another machine's clock.
pub(crate) fn tells_every_change(root: &Path) -> bool {
    cfg!(unix) && !is_remote(root)
}

/// Whether files under `root` can change without this kernel knowing.
#[cfg(target_os = "linux")]
pub(crate) fn is_remote(root: &Path) -> bool {
    const NFS: u32 = 0x6969;
    const SMB: u32 = 0x517b;
    const SMB2: u32 = 0xfe53_4d42;
    const CIFS: u32 = 0xff53_4d42;
    const PLAN_9: u32 = 0x0102_1997;
    const FUSE: u32 = 0x6573_5546;
    const VIRTUALBOX: u32 = 0x786f_4256;
    rustix::fs::statfs(root).is_ok_and(|it| {
        matches!(it.f_type as u32, NFS | SMB | SMB2 | CIFS | PLAN_9 | FUSE | VIRTUALBOX)
    })
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn is_remote(_: &Path) -> bool {
    false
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
