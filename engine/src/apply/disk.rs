//! Path guards and durable writes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};

use super::{Doing, platform};
use crate::{Plan, Refusal, RefusalCode};

/// Every path that `plan` writes to.
pub(super) fn plan_paths(plan: &Plan) -> impl Iterator<Item = &str> {
    let edited: BTreeSet<&str> = plan.edits.iter().map(|edit| &*edit.at.path).collect();
    edited
        .into_iter()
        .chain(plan.creates.iter().map(|it| &*it.path))
        .chain(plan.deletes.iter().map(String::as_str))
        .chain(plan.moves.iter().flat_map(|it| [&*it.from, &*it.to]))
}

/// Joins `path` to `root`, if it stays inside, out of `.git`, and meets no symbolic link.
pub(super) fn guard(root: &Path, path: &str) -> Result<PathBuf, Refusal> {
    let full = guard_folder(root, path)?;
    if full.is_symlink() { Err(escape(path, "is a symbolic link")) } else { Ok(full) }
}

/// Like [`guard`], but what `path` itself names may be a link.
pub(super) fn guard_folder(root: &Path, path: &str) -> Result<PathBuf, Refusal> {
    let (mut full, mut last) = (root.to_path_buf(), "");
    for part in path.split('/') {
        let mut components = Path::new(part).components();
        let plain = matches!(components.next(), Some(Component::Normal(name)) if name == part);
        if !plain || part.eq_ignore_ascii_case(".git") {
            return Err(escape(path, "is not a plain path inside the project"));
        }
        if !last.is_empty() && full.is_symlink() {
            return Err(escape(path, &format!("goes through the symbolic link `{last}`")));
        }
        full.push(part);
        last = part;
    }
    Ok(full)
}

fn escape(path: &str, why: &str) -> Refusal {
    Refusal::new(RefusalCode::PathEscape, format!("`{path}` {why}"))
}

/// Whether `path` exists with exactly this spelling, also where the file system ignores case.
pub(super) fn exists_exactly(path: &Path) -> bool {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return false };
    path.symlink_metadata().is_ok()
        && fs::read_dir(parent).is_ok_and(|it| it.flatten().any(|entry| entry.file_name() == name))
}

/// The file's bytes, or `None` if there is no such file.
pub(super) fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>, Refusal> {
    match fs::read(path) {
        Err(error) if is_absent(&error) => Ok(None),
        result => result.map(Some).doing("read", path),
    }
}

pub(super) fn remove_if_present(path: &Path) -> Result<(), Refusal> {
    match fs::remove_file(path) {
        Err(error) if is_absent(&error) || path.symlink_metadata().is_err() => Ok(()),
        result => result.doing("remove", path),
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold(String::with_capacity(64), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// Creates or replaces one file, so that it is always wholly old or wholly new. It keeps the
/// file's mode and attributes, and takes no part in any transaction.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let mut builder = tempfile::Builder::new();
    let mut file = builder.prefix(".renym-").make_in(folder, |path| File::create_new(path))?;
    if let Ok(metadata) = fs::metadata(&path) {
        take_after(file.as_file(), &path, &metadata)?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    platform::sync_folder(folder)
}

/// Gives `file` the attributes, the owner and the mode of the one at `path`.
fn take_after(file: &File, path: &Path, metadata: &Metadata) -> io::Result<()> {
    // Only a file that may be written takes attributes, so the mode comes last.
    platform::copy_attributes(file, path);
    platform::copy_owner(file, metadata);
    file.set_permissions(metadata.permissions())
}

/// Makes a set of files durable: one by one if they are few, else by file system.
pub(super) struct Batch {
    folders: BTreeSet<PathBuf>,
    by_file_system: bool,
}

impl Batch {
    /// Flushing a file system also waits for other programs' data, which only pays past this.
    const FEW: usize = 64;

    pub(super) fn new(files: impl ExactSizeIterator<Item = PathBuf>) -> Self {
        let by_file_system = platform::CAN_SYNC_FILE_SYSTEM && files.len() > Self::FEW;
        let folders = files.filter_map(|path| Some(path.parent()?.to_owned())).collect();
        Self { folders, by_file_system }
    }

    /// Writes `bytes` to the new file `temporary`, which is to take the place of `target`.
    pub(super) fn stage(&self, temporary: &Path, target: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = File::create_new(temporary)?;
        let old = fs::metadata(target).ok();
        if let Some(old) = &old {
            take_after(&file, target, old)?;
        }
        file.write_all(bytes)?;
        // Python trusts a `.pyc` whose source has the same size and the same time in seconds.
        if let Some(old) = old.filter(|old| old.len() == bytes.len() as u64)
            && let Some(next) = old.modified()?.checked_add(Duration::from_secs(1))
            && next > SystemTime::now()
        {
            file.set_modified(next)?;
        }
        if self.by_file_system { Ok(()) } else { file.sync_all() }
    }

    /// Makes what has been staged or renamed so far durable.
    pub(super) fn sync(&self) -> Result<(), Refusal> {
        if !self.by_file_system {
            return self
                .folders
                .iter()
                .try_for_each(|it| platform::sync_folder(it).doing("sync", it));
        }
        let mut devices = BTreeMap::new();
        for folder in &self.folders {
            devices.insert(platform::device(&fs::metadata(folder).doing("sync", folder)?), folder);
        }
        devices.values().try_for_each(|it| platform::sync_file_system(it).doing("sync", it))
    }
}

pub(super) fn sync_parents(paths: &[&Path]) -> Result<(), Refusal> {
    let mut parents = paths.iter().filter_map(|path| path.parent()).filter(|it| it.exists());
    parents.try_for_each(|parent| platform::sync_folder(parent).doing("sync", parent))
}
