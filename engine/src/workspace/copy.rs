//! A copy of the workspace, to run code in.

use std::path::Path;
use std::{fs, io};

use globset::GlobSet;

use super::{Tree, paths};

/// Copies what git does not ignore, excluded files included, and the Python files that it does.
pub(crate) fn copy_to(tree: &Tree, folder: &Path) -> io::Result<()> {
    let tree = tree.reopened_without(GlobSet::empty());
    let is_linked = |path: &str| {
        tree.symlinks.contains_key(path)
            || paths::ancestors(path).any(|it| tree.symlinks.contains_key(it))
    };
    for path in tree.folders().filter(|it| !is_linked(it)) {
        fs::create_dir_all(folder.join(&**path))?;
    }
    let ignored = tree.ignored.keys().filter(|it| paths::is_python(it));
    for path in tree.files.keys().chain(ignored).filter(|it| !is_linked(it)) {
        let from = tree.on_disk(path);
        let to = folder.join(from.strip_prefix(&tree.root).map_err(io::Error::other)?);
        fs::copy(&from, to).map_err(|error| io::Error::other(format!("`{path}`: {error}")))?;
    }
    for (path, real) in &tree.symlinks {
        let Some(real) = real else { continue };
        // A link must not lead from the copy back into the project.
        let target = real.strip_prefix(&tree.root).map_or(real.clone(), |it| folder.join(it));
        link(&target, &folder.join(&**path), real.is_dir())?;
    }
    Ok(())
}

#[cfg(unix)]
fn link(target: &Path, at: &Path, _is_folder: bool) -> io::Result<()> {
    std::os::unix::fs::symlink(target, at)
}

#[cfg(windows)]
fn link(target: &Path, at: &Path, is_folder: bool) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if is_folder { symlink_dir(target, at) } else { symlink_file(target, at) }
}
