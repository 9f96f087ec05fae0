//! Committing a plan to a new branch, through a private index and work tree.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use super::git::Git;
use super::index::{Entry, Index};
use super::moves::arrivals;
use super::transaction::FileWrite;
use super::{ApplyError, ApplyOptions, Doing, checked_writes, disk, submodules};
use crate::scan::occurrences;
use crate::workspace::{Repository, paths};
use crate::{MoveMode, Plan, Refusal, RefusalCode, Workspace};

/// Commits `plan` on top of `HEAD` as the new branch `name`, and returns the commit's id.
///
/// The work tree and the index stay as they are, and no hook runs. `options.verify` and
/// `options.then` are not used, since no tree ever holds the result.
pub fn commit_to_branch(
    workspace: &Workspace,
    plan: &Plan,
    name: &str,
    options: &ApplyOptions,
) -> Result<String, ApplyError> {
    let files = checked_writes(workspace, plan, options)?;
    let root = workspace.root();
    let git = Git::new(root);
    let (head, reference) = (require_new_branch(root, name)?, format!("refs/heads/{name}"));
    let index = Index::of(root, |git| git)?;
    require_committed(&index, plan, &files)?;
    workspace.confirm(plan)?;

    let commit = write_tree(&index, &head, &files, plan)
        .and_then(|tree| git.line(&["commit-tree", &tree, "-p", &head, "-m", &options.description]))
        .map_err(ApplyError::RolledBack)?;
    // The empty old value makes git fail if the branch has appeared in the meantime.
    git.run(&["update-ref", "-m", "renym", &reference, &commit, ""])
        .map_err(|error| unavailable(error.message))?;
    Ok(commit)
}

/// Refuses unless `name` can be made as a branch on `HEAD`, and returns that commit's id.
pub fn require_new_branch(root: &Path, name: &str) -> Result<String, Refusal> {
    let (git, reference) = (Git::new(root), format!("refs/heads/{name}"));
    let head = git
        .line(&["rev-parse", "--verify", "HEAD^{commit}"])
        .map_err(|error| unavailable(format!("there is no commit to branch from: {error}")))?;
    if name.starts_with('-')
        || name == "HEAD"
        || git.run(&["check-ref-format", &reference]).is_err()
    {
        return Err(unavailable(format!("`{name}` is not a valid branch name")));
    }
    if git.run(&["show-ref", "--verify", "--quiet", &reference]).is_ok() {
        return Err(unavailable(format!("the branch `{name}` exists; choose another name")));
    }
    Ok(head)
}

fn unavailable(message: String) -> Refusal {
    Refusal::new(RefusalCode::BranchUnavailable, message)
}

/// The plan was made from the work tree, so it fits `HEAD` only if the two agree.
fn require_committed(index: &Index, plan: &Plan, files: &[FileWrite]) -> Result<(), Refusal> {
    let dirty = |path: &str, what: &str| {
        let message = format!("`{path}` {what}; a branch needs a clean tree, so commit it first");
        Err(Refusal::new(RefusalCode::Dirty, message))
    };
    if let Some(path) = index.git.first_change(&[])? {
        return dirty(&path, "has uncommitted changes");
    }
    let entries = index.entries(&[])?;
    let tracked: HashSet<&[u8]> = entries.iter().map(|it| &*it.path).collect();
    let edited = files.iter().filter(|file| file.before.is_some()).map(|file| &file.path);
    let moved = plan.moves.iter().filter(|it| it.mode != MoveMode::Git).map(|it| &it.from);
    let is_in_submodule = |path: &&String| {
        let full = index.full(path);
        paths::ancestors(&full).any(|folder| tracked.contains(folder.as_bytes()))
    };
    let relinked = plan.links.iter().map(|it| &it.path).filter(is_in_submodule);
    let mut untracked = (edited.filter(|it| !tracked.contains(index.full(it).as_bytes())))
        .chain(moved)
        .chain(relinked);
    if let Some(path) = untracked.next() {
        return dirty(path, "is not tracked");
    }
    match hidden_change(index, &entries, plan, files)? {
        Some(path) => {
            dirty(&path, "has local changes that skip-worktree or assume-unchanged hides from git")
        }
        None => Ok(()),
    }
}

/// A file whose changes `git status` does not show, and that has to do with `plan`: it is written,
/// or either version spells a name that changes.
fn hidden_change(
    index: &Index,
    entries: &[Entry],
    plan: &Plan,
    files: &[FileWrite],
) -> Result<Option<String>, Refusal> {
    let written: HashSet<&str> = files.iter().map(|it| &*it.path).collect();
    let edited = plan.edits.iter().flat_map(|it| [&*it.old, &*it.new]);
    let named = plan.targets.iter().flat_map(|it| [&*it.name, &*it.new]);
    let named = named.filter_map(|it| it.rsplit(['.', ':']).next());
    let words: HashSet<&str> = edited.chain(named).map(str::trim).collect();
    let spells_one = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes);
        words.iter().any(|word| occurrences(&text, word).next().is_some())
    };
    let is_sparse = Repository::around(&index.top).is_some_and(|it| it.is_sparse());
    let is_hidden = |it: &&Entry| {
        (it.skips_worktree || it.is_assumed_unchanged) && it.mode().starts_with("100")
    };
    for entry in entries.iter().filter(is_hidden) {
        let full = String::from_utf8_lossy(&entry.path);
        let Some(path) = full.strip_prefix(&index.prefix) else { continue };
        let local = disk::read_if_present(&index.top.join(&*full))?;
        // The plan warns of what a sparse checkout leaves out.
        if local.is_none() && is_sparse {
            continue;
        }
        let (local, committed) = (local.unwrap_or_default(), index.checked_out(entry)?);
        if local != committed
            && (written.contains(path) || spells_one(&local) || spells_one(&committed))
        {
            return Ok(Some(path.to_owned()));
        }
    }
    Ok(None)
}

fn write_tree(
    outer: &Index,
    head: &str,
    files: &[FileWrite],
    plan: &Plan,
) -> Result<String, Refusal> {
    let scratch = tempfile::tempdir().doing("create a folder in", std::env::temp_dir())?;
    let top = scratch.path().join("tree");
    fs::create_dir(&top).doing("create", &top)?;
    let git = Git::new(&top)
        .with("GIT_DIR", outer.git.line(&["rev-parse", "--absolute-git-dir"])?)
        .with("GIT_WORK_TREE", &top)
        .with("GIT_INDEX_FILE", scratch.path().join("index"));
    git.run(&["read-tree", head])?;
    let index = Index { git, top, prefix: outer.prefix.clone() };

    // Adding real files makes git convert line endings just as `git add` would.
    let mut names = Vec::new();
    for file in files {
        let name = index.full(&file.path);
        let path = index.top.join(&name);
        fs::create_dir_all(path.parent().unwrap_or(&index.top))
            .doing("create a folder for", &path)?;
        fs::write(&path, &file.after).doing("write", &path)?;
        if let Ok(metadata) = fs::metadata(outer.top.join(&name)) {
            fs::set_permissions(&path, metadata.permissions()).doing("set the mode of", &path)?;
        }
        names.extend(name.bytes().chain([0]));
    }
    index.git.change(&["update-index", "--add", "-z", "--stdin"], &names)?;
    let deleted =
        plan.deletes.iter().flat_map(|it| index.full(it).into_bytes().into_iter().chain([0]));
    index.git.change(
        &["update-index", "--force-remove", "-z", "--stdin"],
        &deleted.collect::<Vec<_>>(),
    )?;
    if !plan.moves.is_empty() || !plan.creates.is_empty() {
        stage_moves(&index, plan)?;
    }
    index.git.line(&["write-tree"])
}

fn stage_moves(index: &Index, plan: &Plan) -> Result<(), Refusal> {
    const LINK: &str = "120000";
    let full: Vec<_> = plan
        .moves
        .iter()
        .cloned()
        .chain(arrivals(plan))
        .map(|it| (index.full(&it.from), index.full(&it.to)))
        .collect();
    let mut moves: Vec<_> = full.iter().map(|(from, to)| (&**from, &**to)).collect();
    // The innermost move is the one that carries a file.
    moves.sort_by_key(|(from, _)| Reverse(from.len()));
    let links: HashMap<_, _> =
        plan.links.iter().map(|it| (index.full(&it.path), &it.new)).collect();

    let (mut old, mut new) = (Vec::new(), Vec::new());
    for entry in index.entries(&[])? {
        let path = String::from_utf8_lossy(&entry.path);
        let link = links.get(&*path).filter(|_| entry.mode() == LINK);
        let relinked =
            link.map(|target| index.store(&path, LINK, target.as_bytes())).transpose()?;
        let carried = relinked.as_ref().unwrap_or(&entry);
        if let Some(changed) =
            moves.iter().find_map(|(from, to)| carried.moved(from, to)).or(relinked)
        {
            new.push(changed);
            old.push(entry);
        }
    }
    index.replace(&old, &new)?;
    submodules::stage_moves(index, &moves)
}
