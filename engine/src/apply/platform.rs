//! What writing needs from the operating system, with a plain fallback for each.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::process::{Child, Command};

pub(super) use imp::*;

/// Whether one call can flush a whole file system, which beats thousands of `fsync`s.
pub(super) const CAN_SYNC_FILE_SYSTEM: bool = cfg!(target_os = "linux");

#[cfg(target_os = "linux")]
pub(super) fn sync_file_system(folder: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(File::open(folder)?)?)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn sync_file_system(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(unix)]
mod imp {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;

    use super::*;

    pub(crate) const NULL_DEVICE: &str = "/dev/null";

    pub(crate) fn mode(metadata: &Metadata) -> u32 {
        metadata.mode() & 0o7777
    }

    pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode))
    }

    pub(crate) fn device(metadata: &Metadata) -> u64 {
        metadata.dev()
    }

    /// Only a privileged user can give a file away, so a failure is no error.
    pub(crate) fn copy_owner(file: &File, from: &Metadata) {
        if std::os::unix::fs::fchown(file, Some(from.uid()), Some(from.gid())).is_err() {
            let _ = std::os::unix::fs::fchown(file, None, Some(from.gid()));
        }
    }

    /// Copies the extended attributes, among which Linux keeps access lists. Some are the system's
    /// own to set, so a failure is no error.
    pub(crate) fn copy_attributes(file: &File, from: &Path) {
        for name in xattr::list(from).into_iter().flatten() {
            if let Ok(Some(value)) = xattr::get(from, &name) {
                let _ = xattr::FileExt::set_xattr(file, name, &value);
            }
        }
    }

    pub(crate) fn make_link_like(_: &Path, target: &str, path: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, path)
    }

    pub(crate) fn is_read_only_folder(metadata: &Metadata) -> bool {
        metadata.permissions().readonly()
    }

    pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
        match File::open(folder)?.sync_all() {
            // Some network file systems cannot sync a folder.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
            result => result,
        }
    }

    /// Keeps the terminal's Ctrl-C from the child, and lets [`kill_group`] reach its children.
    pub(crate) fn own_group(command: &mut Command) {
        command.process_group(0);
    }

    pub(crate) fn kill_group(child: &mut Child) {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
}

#[cfg(windows)]
mod imp {
    use std::os::windows::process::CommandExt;

    use super::*;

    pub(crate) const NULL_DEVICE: &str = "NUL";

    pub(crate) fn mode(_: &Metadata) -> u32 {
        0
    }

    pub(crate) fn set_mode(_: &Path, _: u32) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn device(_: &Metadata) -> u64 {
        0
    }

    pub(crate) fn copy_owner(_: &File, _: &Metadata) {}

    pub(crate) fn copy_attributes(_: &File, _: &Path) {}

    /// A link is made for a file or for a folder, as `model` was.
    pub(crate) fn make_link_like(model: &Path, target: &str, path: &Path) -> io::Result<()> {
        use std::os::windows::fs::{FileTypeExt, symlink_dir, symlink_file};
        match model.symlink_metadata().is_ok_and(|it| it.file_type().is_symlink_dir()) {
            true => symlink_dir(target, path),
            false => symlink_file(target, path),
        }
    }

    /// On a folder, the read-only attribute does not forbid writing.
    pub(crate) fn is_read_only_folder(_: &Metadata) -> bool {
        false
    }

    pub(crate) fn sync_folder(_: &Path) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn own_group(command: &mut Command) {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        command.creation_flags(CREATE_NEW_PROCESS_GROUP);
    }

    pub(crate) fn kill_group(child: &mut Child) {
        let _ =
            Command::new("taskkill").args(["/T", "/F", "/PID", &child.id().to_string()]).output();
        let _ = child.kill();
    }
}
