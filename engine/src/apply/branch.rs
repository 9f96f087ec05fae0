//! Committing a plan to a new branch, through a private index and work tree.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use super::git::{Git, records};
use super::transaction::FileWrite;
use super::{ApplyError, ApplyOptions, Doing, checked_writes, moves};
use crate::{Move, MoveMode, Plan, Refusal, RefusalCode, Workspace};

/// Commits `plan` on top of `HEAD` as the new branch `name`, and returns the commit's id.
///
/// The work tree and the index stay as they are, and no hook runs. `options.verify` is not
/// used, since no tree ever holds the result.
pub fn commit_to_branch(
    workspace: &Workspace,
    plan: &Plan,
    name: &str,
    options: &ApplyOptions,
) -> Result<String, ApplyError> {
    let files = checked_writes(workspace, plan, options)?;
    let root = workspace.root();
    let git = Git::new(root);
    let unavailable = |message: String| Refusal::new(RefusalCode::BranchUnavailable, message);

    let head = git
        .line(&["rev-parse", "--verify", "HEAD^{commit}"])
        .map_err(|error| unavailable(format!("there is no commit to branch from: {error}")))?;
    let reference = format!("refs/heads/{name}");
    if name.starts_with('-')
        || name == "HEAD"
        || git.run(&["check-ref-format", &reference]).is_err()
    {
        return Err(unavailable(format!("`{name}` is not a valid branch name")).into());
    }
    if git.run(&["show-ref", "--verify", "--quiet", &reference]).is_ok() {
        return Err(unavailable(format!("the branch `{name}` exists; choose another name")).into());
    }
    require_committed(&git, plan, &files)?;

    let commit = write_tree(root, &head, &files, &plan.moves)
        .and_then(|tree| git.line(&["commit-tree", &tree, "-p", &head, "-m", &options.description]))
        .map_err(ApplyError::RolledBack)?;
    // The empty old value makes git fail if the branch has appeared in the meantime.
    git.run(&["update-ref", "-m", "renym", &reference, &commit, ""])
        .map_err(|error| unavailable(error.message))?;
    Ok(commit)
}

/// The plan was made from the work tree, so it fits `HEAD` only if the two agree.
fn require_committed(git: &Git, plan: &Plan, files: &[FileWrite]) -> Result<(), Refusal> {
    let dirty = |path: &str, what: &str| {
        let message = format!("`{path}` {what}; a branch needs a clean tree, so commit it first");
        Err(Refusal::new(RefusalCode::Dirty, message))
    };
    if let Some(path) = git.first_change(&[])? {
        return dirty(&path, "has uncommitted changes");
    }
    let tracked = git.run(&["ls-files", "-z"])?;
    let tracked: HashSet<&[u8]> = records(&tracked).collect();
    let edited = files.iter().filter(|file| file.before.is_some()).map(|file| &file.path);
    let moved = plan.moves.iter().filter(|it| it.mode != MoveMode::Git).map(|it| &it.from);
    match edited.filter(|path| !tracked.contains(path.as_bytes())).chain(moved).next() {
        Some(path) => dirty(path, "is not tracked"),
        None => Ok(()),
    }
}

fn write_tree(
    root: &Path,
    head: &str,
    files: &[FileWrite],
    moves: &[Move],
) -> Result<String, Refusal> {
    let outer = Git::new(root);
    let prefix = outer.line(&["rev-parse", "--show-prefix"])?;
    let scratch = tempfile::tempdir().doing("create a folder in", std::env::temp_dir())?;
    let tree = scratch.path().join("tree");
    fs::create_dir(&tree).doing("create", &tree)?;
    let git = Git::new(&tree)
        .with("GIT_DIR", outer.line(&["rev-parse", "--absolute-git-dir"])?)
        .with("GIT_WORK_TREE", &tree)
        .with("GIT_INDEX_FILE", scratch.path().join("index"));
    git.run(&["read-tree", head])?;

    // Adding real files makes git convert line endings just as `git add` would.
    let mut names = Vec::new();
    for file in files {
        let name = format!("{prefix}{}", file.path);
        let path = tree.join(&name);
        fs::create_dir_all(path.parent().unwrap_or(&tree)).doing("create a folder for", &path)?;
        fs::write(&path, &file.after).doing("write", &path)?;
        if let Ok(metadata) = fs::metadata(root.join(&file.path)) {
            fs::set_permissions(&path, metadata.permissions()).doing("set the mode of", &path)?;
        }
        names.extend(name.bytes().chain([0]));
    }
    git.feed(&["update-index", "--add", "-z", "--stdin"], &names)?;

    if !moves.is_empty() {
        let sources: Vec<String> = moves.iter().map(|it| format!("{prefix}{}", it.from)).collect();
        let old = git.entries(&sources.iter().map(String::as_str).collect::<Vec<_>>())?;
        let mut new = Vec::new();
        for entry in records(&old) {
            let tab = entry.iter().position(|&byte| byte == b'\t').unwrap_or_default();
            let (head, path) = entry.split_at(entry.len().min(tab + 1 + prefix.len()));
            new.extend(head);
            match moves::carrier(moves, &String::from_utf8_lossy(path)).map(|index| &moves[index]) {
                Some(it) => {
                    new.extend(it.to.bytes().chain(path.iter().copied().skip(it.from.len())))
                }
                None => new.extend(path),
            }
            new.push(0);
        }
        git.replace_entries(&old, &new)?;
    }
    git.line(&["write-tree"])
}
