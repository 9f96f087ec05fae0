//! What the operating system's change events can be trusted with.

use std::path::Path;

/// inotify has one queue for all its watches, so an event proves that every earlier change has
/// been reported, in whichever folder. Other systems promise no such order.
pub(super) const EVENTS_ARE_ORDERED: bool = cfg!(target_os = "linux");

/// inotify spends a watch on each folder either way, so ignored ones are better left out. On
/// Windows an open watch keeps the folders above it from being renamed, and on macOS each added
/// path rebuilds the event stream, so there the root alone is watched, with all that it holds.
pub(super) const WATCHES_EACH_FOLDER: bool = cfg!(not(any(windows, target_os = "macos")));

/// Whether files under `root` can change without this kernel knowing.
#[cfg(target_os = "linux")]
pub(super) fn is_remote(root: &Path) -> bool {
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
pub(super) fn is_remote(_: &Path) -> bool {
    false
}
