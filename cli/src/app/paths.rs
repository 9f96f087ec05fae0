//! Paths of files, and dotted paths of symbols.

use std::path::{Component, Path, PathBuf};

/// `path` relative to `root`, with `/`, if it is inside. Its last part need not exist.
pub(crate) fn relative(root: &Path, path: &Path) -> Option<String> {
    let real = match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !path.is_dir() => parent.canonicalize().ok()?.join(name),
        _ => path.canonicalize().ok()?,
    };
    let parts = real.strip_prefix(root).ok()?.components().map(|part| match part {
        Component::Normal(name) => name.to_str(),
        _ => None,
    });
    Some(parts.collect::<Option<Vec<_>>>()?.join("/"))
}

/// [`relative`] for the file that `path` leads to, if it is a symbolic link.
pub(crate) fn behind_links(root: &Path, path: &Path) -> Option<String> {
    relative(root, path.canonicalize().as_deref().unwrap_or(path))
}

pub(crate) fn on_path(program: impl AsRef<Path>) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(&program)).find(|path| path.is_file())
}

/// The program `name` on `PATH`. A relative entry there would let the repository supply it.
pub(crate) fn program(name: &str) -> Option<PathBuf> {
    let found =
        on_path(name).or_else(|| on_path(format!("{name}{}", std::env::consts::EXE_SUFFIX)));
    found.filter(|it| it.is_absolute())
}

pub(crate) fn last_name(path: &str) -> &str {
    path.rsplit(['.', ':']).next().unwrap_or(path)
}

pub(crate) fn top_name(path: &str) -> &str {
    path.split(['.', ':']).next().unwrap_or(path)
}
