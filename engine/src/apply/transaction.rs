//! The forward path of a write: journal, stage, replace, move, follow up, verify.

use std::fs;
use std::io;
use std::path::Path;

use rayon::prelude::*;

use super::disk::{self, Batch};
use super::follow_up::FollowUp;
use super::git::Git;
use super::journal::{Journal, Phase};
use super::later_work::{SET_ASIDE, some_of};
use super::moves::Mover;
use super::restore::{LaterWork, Restore};
use super::store::{Run, Store};
use super::{ApplyError, Doing, platform};
use crate::{MoveMode, Plan, Refusal, RefusalCode};

/// Asked before every step. An error stops the run, which is then rolled back.
pub(super) type Checkpoint<'a> = &'a (dyn Fn() -> Result<(), Refusal> + Sync);

pub(super) struct FileWrite {
    pub(super) path: String,
    /// `None` for a file that must not exist yet.
    pub(super) before: Option<Vec<u8>>,
    pub(super) after: Vec<u8>,
}

pub(super) struct Transaction<'a> {
    pub(super) store: &'a Store,
    pub(super) plan: &'a Plan,
    pub(super) files: &'a [FileWrite],
    pub(super) checkpoint: Checkpoint<'a>,
    /// Asked once, just before the project changes: whether the plan is still right.
    pub(super) confirm: Checkpoint<'a>,
    pub(super) follow_up: Option<&'a FollowUp<'a>>,
}

impl Transaction<'_> {
    pub(super) fn run(&self, description: &str, verify: Checkpoint) -> Result<Run, ApplyError> {
        let mut journal = self.begin(description).map_err(harmless)?;
        let landed = (self.write(&mut journal))
            .and_then(|()| {
                self.follow_up.map_or(Ok(()), |it| it.run(&mut journal, self.checkpoint))
            })
            .and_then(|()| verify());
        let Err(failure) = landed.and_then(|()| journal.enter(Phase::Applied)) else {
            return Ok(journal.summary());
        };
        // The verifying command may have edited files, and to refuse would leave a failed run in place.
        match Restore::new(self.store, &mut journal, LaterWork::SetAside).run() {
            Ok(set_aside) if set_aside.is_empty() => Err(harmless(failure)),
            Ok(set_aside) => {
                let message = format!(
                    "{failure}\n{} changed during the run; what was written there is kept in `{}`",
                    some_of(set_aside.iter().map(String::as_str)),
                    journal.folder.join(SET_ASIDE).display()
                );
                Err(ApplyError::RolledBack(Refusal::new(failure.code, message)))
            }
            Err(error) => {
                let message = format!("{failure}\nthe rollback did not finish: {error}");
                Err(ApplyError::Unrestored(Refusal::new(failure.code, message)))
            }
        }
    }

    pub(super) fn begin(&self, description: &str) -> Result<Journal, Refusal> {
        (self.checkpoint)()?;
        let tracked = self.plan.moves.iter().filter(|it| it.mode == MoveMode::Git);
        let paths: Vec<&str> = tracked.flat_map(|it| [&*it.from, &*it.to]).collect();
        let index = match paths.is_empty() {
            true => Vec::new(),
            false => {
                let list = ["ls-files", "--stage", "--full-name", "-z", "--"];
                Git::new(&self.store.root).run(&[&list[..], &paths].concat())?
            }
        };
        let (id, folder) = self.store.new_run()?;
        let carried = self.follow_up.iter().flat_map(|it| &it.carried);
        let files: Vec<_> = self.files.iter().chain(carried).collect();
        Journal::create(id, folder, description, self.plan, &files, &index)
    }

    /// Every new file is on disk before the first old one is replaced, so a full disk or a
    /// read-only file stops the run while the project is still untouched.
    pub(super) fn write(&self, journal: &mut Journal) -> Result<(), Refusal> {
        let root = &self.store.root;
        let batch = Batch::new(self.files.iter().map(|file| root.join(&file.path)));
        self.files.par_iter().enumerate().try_for_each(|(index, file)| {
            (self.checkpoint)()?;
            let path = disk::guard(root, &file.path)?;
            require_unchanged(&path, file)?;
            require_writable(&path)
                .and_then(|()| {
                    batch.stage(&journal.temporary(&path, index, "new"), &path, &file.after)
                })
                .doing("write", &file.path)
        })?;
        batch.sync()?;

        (self.confirm)()?;
        (self.checkpoint)()?;
        journal.enter(Phase::Writing)?;
        self.files.par_iter().enumerate().try_for_each(|(index, file)| {
            (self.checkpoint)()?;
            // Staging takes seconds in a large tree, which is time enough for an editor to save.
            let path = disk::guard(root, &file.path)?;
            require_unchanged(&path, file)?;
            fs::rename(journal.temporary(&path, index, "new"), &path).doing("replace", &file.path)
        })?;
        batch.sync()?;

        Mover { store: self.store, journal, checkpoint: self.checkpoint }.run(self.plan)?;
        (self.checkpoint)()
    }
}

/// Classifies a failure that has left nothing behind.
fn harmless(failure: Refusal) -> ApplyError {
    match failure.code {
        RefusalCode::StalePlan | RefusalCode::PathEscape | RefusalCode::DestinationExists => {
            ApplyError::Refused(failure)
        }
        _ => ApplyError::RolledBack(failure),
    }
}

fn require_unchanged(path: &Path, file: &FileWrite) -> Result<(), Refusal> {
    if disk::read_if_present(path)? == file.before {
        return Ok(());
    }
    let message = format!("`{}` changed after the plan was made; run the command again", file.path);
    Err(Refusal::new(RefusalCode::StalePlan, message))
}

/// A rename would replace a read-only file, and the superuser can write anywhere. Neither is
/// what the owner meant by taking the write permission away.
fn require_writable(path: &Path) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|metadata| metadata.permissions().readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
    }
    require_writable_folder(path)
}

/// Fails if the folder that holds `path` is read-only.
pub(super) fn require_writable_folder(path: &Path) -> io::Result<()> {
    match path.parent().map(fs::metadata).transpose()? {
        Some(folder) if platform::is_read_only_folder(&folder) => {
            Err(io::Error::new(io::ErrorKind::PermissionDenied, "its folder is read-only"))
        }
        _ => Ok(()),
    }
}
