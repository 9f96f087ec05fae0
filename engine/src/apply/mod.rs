//! Writing a plan: the only code that changes the workspace.
//!
//! [`apply`] replays the plan, takes the lock, journals the originals under `.renym/`, and then
//! writes. One routine takes a journal back, whether a write failed, the process was killed
//! ([`recover`]) or the user changed their mind ([`undo`]).

mod branch;
mod disk;
mod follow_up;
mod git;
mod index;
mod journal;
mod later_work;
mod links;
mod moves;
mod platform;
mod rehearsal;
mod restore;
mod saved;
mod store;
mod submodules;
#[cfg(test)]
mod tests;
mod transaction;
mod verify;

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use branch::{commit_to_branch, require_new_branch};
pub use disk::replace_file;
pub use moves::{files_beneath, moved_files};
pub use rehearsal::{inspect_moves, rehearse, require_clean};
pub use saved::SavedPlan;
pub use store::{Run, RunState, force_undo, interrupted, recover, runs, undo};
pub use verify::Verify;

use crate::{Plan, Refusal, RefusalCode, Workspace};
use follow_up::FollowUp;
use transaction::{FileWrite, Transaction};

/// How to write a plan.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ApplyOptions {
    /// One line that says what the run does, for the list of runs or the commit's subject.
    pub description: String,
    /// A command that must pass before the write, and again after it.
    pub verify: Option<Verify>,
    /// Commands that run after the write and before `verify`, with the changed Python files as
    /// further arguments. What they do to the workspace is part of the run.
    pub then: Vec<Verify>,
    /// Files outside the plan that change in the same transaction.
    pub amendments: Vec<Amendment>,
    /// Set it, from a signal handler for instance, to stop and roll back.
    pub interrupt: Arc<AtomicBool>,
}

/// A file that is written together with a plan, such as a record that the plan has landed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Amendment {
    /// The file, relative to the root.
    pub path: String,
    /// Its bytes now, or `None` if it is to be created.
    pub before: Option<Vec<u8>>,
    /// Its bytes afterwards. They must include any edits that the plan makes to the same file.
    pub after: Vec<u8>,
}

impl Amendment {
    /// Changes `path` from `before` to `after`.
    pub fn new(path: impl Into<String>, before: Option<Vec<u8>>, after: Vec<u8>) -> Self {
        Self { path: path.into(), before, after }
    }
}

/// Why a write did not land, and what state that leaves the workspace in.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ApplyError {
    /// Nothing was written.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A write or the verifying command failed, and everything is as it was.
    #[error(transparent)]
    RolledBack(Refusal),
    /// Restoring stopped part of the way. The journal stays, and [`recover`] takes it up again.
    #[error(transparent)]
    Unrestored(Refusal),
}

/// Writes `plan`, whole or not at all. Returns the run, or `None` if there was nothing to write.
///
/// Call [`recover`] before planning, so that the plan is not made from a half-written tree, and
/// [`rehearse`] after, so that tracked files move with git.
///
/// If any file has changed since `workspace` was opened, the plan is made again under the lock, and
/// refused with `stale_plan` unless it comes out the same.
pub fn apply(
    workspace: &Workspace,
    plan: &Plan,
    options: &ApplyOptions,
) -> Result<Option<Run>, ApplyError> {
    let files = checked_writes(workspace, plan, options)?;
    if files.is_empty() && plan.moves.is_empty() {
        return Ok(None);
    }
    let root = workspace.root();
    let checkpoint = || unless(&options.interrupt);
    let verify = |code| match &options.verify {
        Some(verify) => verify.run(root, code, &checkpoint),
        None => Ok(()),
    };

    let store = store::Store::lock(root)?;
    if !store.recover(restore::LaterWork::Refuse)?.is_empty() {
        let message = "an interrupted run was restored after this plan was made; plan again";
        return Err(Refusal::new(RefusalCode::StalePlan, message).into());
    }
    verify(RefusalCode::BaselineFailed)?;
    let confirm = || workspace.confirm(plan);
    let follow_up =
        (!options.then.is_empty()).then(|| FollowUp::new(workspace, &options.then, plan, &files));
    let transaction = Transaction {
        follow_up: follow_up.as_ref(),
        store: &store,
        plan,
        files: &files,
        checkpoint: &checkpoint,
        confirm: &confirm,
    };
    let run = transaction.run(&options.description, &|| verify(RefusalCode::VerifyFailed));
    store.prune();
    run.map(Some)
}

fn unless(interrupt: &AtomicBool) -> Result<(), Refusal> {
    match interrupt.load(Ordering::Relaxed) {
        true => Err(Refusal::new(RefusalCode::Interrupted, "the run was interrupted")),
        false => Ok(()),
    }
}

/// Everything that `plan` and the amendments write, once the plan has passed its replay.
fn checked_writes(
    workspace: &Workspace,
    plan: &Plan,
    options: &ApplyOptions,
) -> Result<Vec<FileWrite>, Refusal> {
    if let Some(refusal) = &plan.refusal {
        return Err(refusal.clone());
    }
    if !plan.is_writable() {
        return Err(Refusal::new(RefusalCode::Incomplete, "settle the blocking sites first"));
    }
    disk::plan_paths(plan).try_for_each(|path| disk::guard(workspace.root(), path).map(drop))?;
    let rewrites = workspace.rewrites(plan)?;
    workspace.replay_once(plan, &rewrites)?;

    let mut files: Vec<_> = rewrites
        .into_iter()
        .filter(|rewrite| options.amendments.iter().all(|other| *other.path != *rewrite.path))
        .map(|it| FileWrite { path: it.path.to_string(), before: Some(it.before), after: it.after })
        .collect();
    for (arrival, new) in moves::arrivals(plan).zip(&plan.creates) {
        files.push(FileWrite { path: arrival.from, before: None, after: new.text.clone().into() });
    }
    for Amendment { path, before, after } in options.amendments.iter().cloned() {
        disk::guard(workspace.root(), &path)?;
        files.push(FileWrite { path, before, after });
    }
    Ok(files)
}

/// Turns an I/O error into a refusal that names the action and its path.
trait Doing<T> {
    fn doing(self, action: &str, path: impl AsRef<Path>) -> Result<T, Refusal>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing(self, action: &str, path: impl AsRef<Path>) -> Result<T, Refusal> {
        self.map_err(|error| {
            let message = format!("cannot {action} `{}`: {error}", path.as_ref().display());
            Refusal::new(RefusalCode::WriteFailed, message)
        })
    }
}
