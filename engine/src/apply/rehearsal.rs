//! What a dry run checks beyond the plan, so that it agrees with a write.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::git::{Git, records};
use super::{Doing, disk, moves, submodules};
use crate::workspace::{Repository, paths};
use crate::{Cancelled, Creation, Move, MoveMode, Plan, Refusal, RefusalCode, Workspace};

/// Does [`inspect_moves`], and turns `plan` into the refusal that [`apply`](super::apply) would
/// give it on the tree as it is, if any. Writes nothing.
pub fn rehearse(
    workspace: &Workspace,
    plan: &mut Plan,
    allow_dirty: bool,
) -> Result<(), Cancelled> {
    let root = workspace.root();
    inspect_moves(root, plan, allow_dirty);
    if plan.is_writable()
        && let Err(refusal) = require_room(root, &plan.moves)
            .and_then(|()| require_absent(root, plan))
            .and_then(|()| require_git_can_move(root, &plan.moves, allow_dirty))
            .and(workspace.rehearse(plan)?)
    {
        refuse(plan, refusal);
    }
    Ok(())
}

/// The workspace knows nothing of an ignored file or a link that lies in a move's way.
fn require_room(root: &Path, moves: &[Move]) -> Result<(), Refusal> {
    for Move { from, to, .. } in moves {
        disk::guard(root, from)?;
        let destination = disk::guard(root, to)?;
        let stays = |path: &String| moves::carrier(moves, path).is_none();
        if disk::exists_exactly(&destination) && moves::files_beneath(root, to).iter().any(stays) {
            return Err(moves::destination_exists(from, to));
        }
    }
    Ok(())
}

fn require_absent(root: &Path, plan: &Plan) -> Result<(), Refusal> {
    for Creation { path, .. } in &plan.creates {
        let back = paths::after_moves(path, plan.moves.iter().map(|it| (&*it.to, &*it.from)));
        let occupant = back.as_ref().unwrap_or(path);
        if disk::guard(root, occupant)?.exists()
            && moves::destination(&plan.moves, occupant) == *path
        {
            let message = format!("`{path}` is to be made, and exists already");
            return Err(Refusal::new(RefusalCode::DestinationExists, message));
        }
    }
    Ok(())
}

/// Git does not move a deleted or conflicted file, a submodule while `.gitmodules` has unstaged
/// changes, or a path outside a sparse checkout.
fn require_git_can_move(root: &Path, moves: &[Move], allow_dirty: bool) -> Result<(), Refusal> {
    let may_object =
        |it: &Repository| allow_dirty || it.is_sparse() || it.top.join(submodules::LIST).exists();
    let mut tracked = moves.iter().filter(|it| it.mode == MoveMode::Git).peekable();
    let repository = tracked.peek().and_then(|_| Repository::around(root));
    let Some(repository) = repository.filter(may_object) else { return Ok(()) };
    // Even a dry run of `git mv` locks the index, which would get in the way of the user's git.
    let scratch = tempfile::tempdir().doing("create a folder in", std::env::temp_dir())?;
    let index = scratch.path().join("index");
    std::fs::copy(repository.own.join("index"), &index).doing("copy git's index to", &index)?;
    let git = Git::new(root).with("GIT_INDEX_FILE", index);
    tracked.try_for_each(|Move { from, to, .. }| {
        // In a swap, the destination is still taken.
        let free = if root.join(to).exists() { &format!("{to}.renym") } else { to };
        git.run(&["mv", "--dry-run", "--", from, free]).map(drop).map_err(|error| {
            Refusal::new(RefusalCode::Dirty, format!("git cannot move `{from}` now: {error}"))
        })
    })
}

fn refuse(plan: &mut Plan, refusal: Refusal) {
    *plan = Plan { targets: std::mem::take(&mut plan.targets), ..Plan::refused(refusal) };
}

/// Asks git about `plan`'s moves: sets the mode of each, and unless `allow_dirty`, turns the plan
/// into a `dirty` refusal if a source has uncommitted changes. Writes nothing.
pub fn inspect_moves(root: &Path, plan: &mut Plan, allow_dirty: bool) {
    let changed = || if allow_dirty { Ok(None) } else { first_changed_source(root, &plan.moves) };
    match changed().and_then(|changed| Ok((changed, tracked(root, &plan.moves)?))) {
        Ok((Some(changed), _)) => {
            let message = format!(
                "`{changed}` has uncommitted changes and would move; commit or stash them, or \
                 pass --allow-dirty"
            );
            refuse(plan, Refusal::new(RefusalCode::Dirty, message));
        }
        Ok((None, tracked)) => {
            tracked.into_iter().for_each(|it| plan.moves[it].mode = MoveMode::Git)
        }
        Err(error) => plan.notes.push(format!("files move without git, because {error}")),
    }
}

/// The work tree that holds `path`, which for a file of a submodule is not the root's.
fn holder(root: &Path, path: &str) -> Option<PathBuf> {
    Some(Repository::around(root.join(path).parent()?)?.top)
}

fn first_changed_source(root: &Path, moves: &[Move]) -> Result<Option<String>, Refusal> {
    let mut by_holder: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for Move { from, .. } in moves {
        let Some(top) = holder(root, from) else { continue };
        let inner = paths::from_disk(root, &top).unwrap_or_default();
        let rest = paths::below(from, &inner).unwrap_or(from);
        by_holder.entry(inner).or_default().push(rest);
    }
    for (inner, sources) in by_holder {
        if let Some(path) = Git::new(&root.join(&inner)).first_change(&sources)? {
            return Ok(Some(paths::join(&inner, &path)));
        }
    }
    Ok(None)
}

/// The moves that carry a file of the root's repository to another place in it.
fn tracked(root: &Path, moves: &[Move]) -> Result<Vec<usize>, Refusal> {
    let Some(Repository { top, .. }) = moves.first().and_then(|_| Repository::around(root)) else {
        return Ok(Vec::new());
    };
    let sources: Vec<&str> = moves.iter().map(|it| it.from.as_str()).collect();
    let listed = Git::new(root).run(&[&["ls-files", "-z", "--"], &sources[..]].concat())?;
    let mut carriers: Vec<_> = records(&listed)
        .filter_map(|path| moves::carrier(moves, &String::from_utf8_lossy(path)))
        .collect();
    carriers.dedup();
    carriers.retain(|&it| holder(root, &moves[it].to).as_ref() == Some(&top));
    Ok(carriers)
}

/// Refuses with `dirty` if git tracks a file under `root` that has uncommitted changes.
pub fn require_clean(root: &Path) -> Result<(), Refusal> {
    let changed = Repository::around(root).map(|_| Git::new(root).first_change(&["."]));
    match changed.transpose().map(Option::flatten) {
        Ok(None) => Ok(()),
        Ok(Some(path)) => Err(format!("`{path}` has uncommitted changes; commit or stash them")),
        Err(error) => Err(format!("git cannot say whether the tree is clean ({error}); mend that")),
    }
    .map_err(|why| Refusal::new(RefusalCode::Dirty, format!("{why}, or pass --allow-dirty")))
}
