//! What `git mv` does for the submodules that it carries, for the moves that are made without it.

use std::fs;
use std::path::Path;

use path_clean::PathClean;

use super::disk::Batch;
use super::git::{Git, records};
use super::index::Index;
use super::{Doing, disk};
use crate::Refusal;
use crate::workspace::{git_folder_named_in, paths};

pub(super) const LIST: &str = ".gitmodules";

/// Readies the submodules under the project's path `now` for being at `then`. It can be repeated.
pub(super) fn relocate(index: &Index, now: &str, then: &str) -> Result<(), Refusal> {
    let moves = [(&*index.full(now), &*index.full(then))];
    let list = index.top.join(LIST);
    for (_, path) in listed(&index.git, &list) {
        if let Some(moved) = paths::after_moves(&path, moves) {
            reconnect(&index.git, &index.top.join(path), &index.top.join(moved))?;
        }
    }
    if let Some(bytes) = disk::read_if_present(&list)?
        && let Some(bytes) = after_moves(&index.git, &bytes, &moves)?
    {
        restore(&list, &bytes)?;
    }
    stage_moves(index, &moves)
}

/// Changes the paths in the staged list of submodules. `moves` count from the top.
pub(super) fn stage_moves(index: &Index, moves: &[(&str, &str)]) -> Result<(), Refusal> {
    let Some(entry) = index.entries(&[LIST])?.pop() else { return Ok(()) };
    let staged = index.git.run(&["cat-file", "blob", entry.object()])?;
    match after_moves(&index.git, &staged, moves)? {
        Some(bytes) => index.replace(&[], &[index.store(LIST, entry.mode(), &bytes)?]),
        None => Ok(()),
    }
}

/// The key and the value of each `path` in the list at `file`.
fn listed(git: &Git, file: &Path) -> Vec<(String, String)> {
    let file = file.to_string_lossy();
    // Git also fails if nothing matches.
    let found = git.run(&["config", "-z", "-f", &file, "--get-regexp", r"^submodule\..*\.path$"]);
    let pair = |record| {
        let (key, path) = str::from_utf8(record).ok()?.split_once('\n')?;
        Some((key.to_owned(), path.to_owned()))
    };
    records(found.as_deref().unwrap_or_default()).filter_map(pair).collect()
}

/// The `list` of submodules after `moves`, if they change it.
fn after_moves(git: &Git, list: &[u8], moves: &[(&str, &str)]) -> Result<Option<Vec<u8>>, Refusal> {
    let scratch = tempfile::tempdir().doing("create a folder in", std::env::temp_dir())?;
    let copy = scratch.path().join(LIST);
    fs::write(&copy, list).doing("write", &copy)?;
    for (key, path) in listed(git, &copy) {
        if let Some(moved) = paths::after_moves(&path, moves.iter().copied()) {
            git.run(&["config", "-f", &copy.to_string_lossy(), "--", &key, &moved])?;
        }
    }
    let edited = Some(fs::read(&copy).doing("read", &copy)?).filter(|it| it != list);
    // Git lays out a line that it sets in its own way, also when it sets it back.
    let solid = |bytes: &[u8]| Vec::from_iter(bytes.iter().copied().filter(u8::is_ascii_graphic));
    Ok(edited.map(|edited| {
        let committed = git.run(&["cat-file", "blob", &format!("HEAD:{LIST}")]).ok();
        committed.filter(|it| solid(it) == solid(&edited)).unwrap_or(edited)
    }))
}

/// A submodule's work tree and its git folder each hold the relative path to the other.
fn reconnect(git: &Git, now: &Path, then: &Path) -> Result<(), Refusal> {
    let pointer = now.join(".git");
    let Some(named) = git_folder_named_in(&pointer) else { return Ok(()) };
    let readings = [now, then].map(|base| base.join(&named).clean());
    let Some(folder) = readings.iter().find(|it| it.join("HEAD").is_file()) else { return Ok(()) };
    for (_, inner) in listed(git, &now.join(LIST)) {
        if let Ok(inside) = disk::guard(now, &inner) {
            reconnect(git, &inside, &then.join(inner))?;
        }
    }
    let config = folder.join("config");
    let worktree = paths::way(folder, then);
    git.change(&["config", "-f", &config.to_string_lossy(), "core.worktree", &worktree], &[])?;
    let text = format!("gitdir: {}\n", paths::way(then, folder));
    restore(&pointer, text.as_bytes())
}

/// Stages under a fixed name, so that a second attempt removes what a killed one has left.
fn restore(path: &Path, bytes: &[u8]) -> Result<(), Refusal> {
    let (temporary, batch) =
        (path.with_file_name(".renym-submodule"), Batch::new([path.to_owned()].into_iter()));
    disk::remove_if_present(&temporary)?;
    let staged = batch.stage(&temporary, path, bytes);
    staged.and_then(|()| fs::rename(&temporary, path)).doing("restore", path)?;
    batch.sync()
}
