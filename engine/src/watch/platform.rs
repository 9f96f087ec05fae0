//! What the operating system's change events can be trusted with.

/// inotify has one queue for all its watches, so an event proves that every earlier change has
/// been reported, in whichever folder. Other systems promise no such order.
pub(super) const EVENTS_ARE_ORDERED: bool = cfg!(target_os = "linux");

/// inotify spends a watch on each folder either way, so ignored ones are better left out. On
/// Windows an open watch keeps the folders above it from being renamed, and on macOS each added
/// path rebuilds the event stream, so there the root alone is watched, with all that it holds.
pub(super) const WATCHES_EACH_FOLDER: bool = cfg!(not(any(windows, target_os = "macos")));
