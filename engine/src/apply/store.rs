//! The `.renym/` folder: the writer's lock and the list of runs.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::journal::{self, Journal, Phase};
use super::later_work::require_unmoved;
use super::restore::{LaterWork, Restore};
use super::{ApplyError, Doing, disk, platform};
use crate::{Refusal, RefusalCode};

const FOLDER: &str = ".renym";
pub(super) const RUNS: &str = ".renym/runs";
const LOCK: &str = ".renym/lock";
const RUNS_KEPT: usize = 20;
/// Long enough for a reader's probe of the lock, or for the `git mv` of a killed run, to end.
const LOCK_PATIENCE: Duration = Duration::from_millis(500);

/// One write to the workspace, as its journal records it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// Counts up from 1 in each workspace.
    pub id: u64,
    /// How far it got.
    pub state: RunState,
    /// What it was asked to do.
    pub description: String,
    /// When it started, in seconds since the Unix epoch.
    pub started: u64,
    /// How many files it writes.
    pub files: usize,
    /// How many files and folders it moves.
    pub moves: usize,
    /// The folder, relative to the root, with the later work that restoring it took out of the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_aside: Option<String>,
    /// The files outside its plan that changed while its [`then`](super::ApplyOptions::then) commands ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<String>,
}

/// The state of a [`Run`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunState {
    /// It is under way, or was killed.
    Unfinished,
    /// It landed.
    Applied,
    /// It landed, and was undone.
    Undone,
    /// It failed or was killed, and what it wrote was restored.
    RolledBack,
}

/// The runs that `root` has a journal of, newest first.
pub fn runs(root: &Path) -> Result<Vec<Run>, Refusal> {
    Ok(journals(root)?.iter().map(Journal::summary).collect())
}

/// A run that was killed and has not been restored. Writes nothing.
pub fn interrupted(root: &Path) -> Option<Run> {
    let run = runs(root).ok()?.into_iter().find(|run| run.state == RunState::Unfinished)?;
    let alive = File::open(root.join(LOCK)).is_ok_and(|lock| lock.try_lock_shared().is_err());
    (!alive).then_some(run)
}

/// Restores what killed runs wrote, and returns those runs.
pub fn recover(root: &Path) -> Result<Vec<Run>, ApplyError> {
    if root.join(RUNS).exists() {
        Store::lock(root)?.recover(LaterWork::Refuse)
    } else {
        Ok(Vec::new())
    }
}

/// Restores the files, moves and index entries of run `id`, or of the newest applied run.
///
/// A killed run is restored first. Without an `id`, that is then the run that was undone.
pub fn undo(root: &Path, id: Option<u64>) -> Result<Run, ApplyError> {
    take_back(root, id, LaterWork::Refuse)
}

/// Like [`undo`], but files that have changed since are restored too, and what they held is
/// [set aside](Run::set_aside).
pub fn force_undo(root: &Path, id: Option<u64>) -> Result<Run, ApplyError> {
    take_back(root, id, LaterWork::SetAside)
}

fn take_back(root: &Path, id: Option<u64>, later_work: LaterWork) -> Result<Run, ApplyError> {
    let not_found = |message: String| Refusal::new(RefusalCode::RunNotFound, message);
    let none = || match id {
        Some(id) => not_found(format!("there is no run {id}; `renym runs` lists them")),
        None => not_found("there is no applied run to undo".to_owned()),
    };
    if !root.join(RUNS).exists() {
        return Err(none().into());
    }
    let store = Store::lock(root)?;
    if let Some(run) =
        store.recover(later_work)?.into_iter().find(|run| id.is_none_or(|id| id == run.id))
    {
        return Ok(run);
    }
    let wanted = |it: &Journal| id.map_or(it.state.phase == Phase::Applied, |id| id == it.id);
    let mut later = journals(root)?;
    let position = later.iter().position(wanted).ok_or_else(none)?;
    let mut journal = later.swap_remove(position);
    later.truncate(position);
    if journal.state.phase != Phase::Applied {
        return Err(not_found(format!("run {} has been restored already", journal.id)).into());
    }
    require_unmoved(&journal, &later)?;
    Restore::new(&store, &mut journal, later_work).run()?;
    Ok(journal.summary())
}

/// The right to write to a workspace. The lock goes with the process, however that ends.
pub(super) struct Store {
    pub(super) root: PathBuf,
    pub(super) lock: Arc<File>,
}

impl Store {
    pub(super) fn lock(root: &Path) -> Result<Self, ApplyError> {
        let (runs, path) = (disk::guard(root, RUNS)?, disk::guard(root, LOCK)?);
        let open = || {
            if !runs.exists() {
                fs::create_dir_all(&runs)?;
                // Journals hold copies of files that may be private.
                platform::set_mode(&runs, 0o700)?;
            }
            let ignore = root.join(FOLDER).join(".gitignore");
            if ignore.symlink_metadata().is_err() {
                disk::replace_file(&ignore, b"*\n")?;
            }
            File::options().read(true).write(true).create(true).truncate(false).open(&path)
        };
        let lock = open().doing("create", &path).map_err(ApplyError::RolledBack)?;
        let started = Instant::now();
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Self { root: root.to_owned(), lock: lock.into() }),
                Err(TryLockError::WouldBlock) if started.elapsed() < LOCK_PATIENCE => {
                    std::thread::sleep(Duration::from_millis(10));
                }
                Err(TryLockError::WouldBlock) => {
                    let message = "another renym is writing to this project; wait for it to end";
                    return Err(Refusal::new(RefusalCode::Busy, message).into());
                }
                Err(TryLockError::Error(error)) => Err(error).doing("lock", &path)?,
            }
        }
    }

    pub(super) fn recover(&self, later_work: LaterWork) -> Result<Vec<Run>, ApplyError> {
        let mut recovered = Vec::new();
        for mut journal in journals(&self.root)? {
            if journal.summary().state == RunState::Unfinished {
                Restore::new(self, &mut journal, later_work).run()?;
                recovered.push(journal.summary());
            }
        }
        Ok(recovered)
    }

    /// Creates the next run's folder.
    pub(super) fn new_run(&self) -> Result<(u64, PathBuf), Refusal> {
        let id = run_folders(&self.root).first().map_or(1, |(id, _)| id.saturating_add(1));
        let folder = self.root.join(RUNS).join(id.to_string());
        fs::create_dir(&folder).doing("create", &folder)?;
        Ok((id, folder))
    }

    /// Removes old runs, and folders that never got a journal. A failure only costs disk space.
    ///
    /// A run that holds work which was set aside stays, since that may be the only copy.
    pub(super) fn prune(&self) {
        for (age, (id, folder)) in run_folders(&self.root).into_iter().enumerate() {
            let state = folder.join(journal::STATE);
            let finished = || {
                Journal::load(id, folder.clone())
                    .map(|journal| journal.summary())
                    .is_ok_and(|run| run.state != RunState::Unfinished && run.set_aside.is_none())
            };
            if !state.exists() || age >= RUNS_KEPT && finished() {
                // The state goes first, so that half a folder is never taken for a journal.
                let _ = fs::remove_file(state);
                let _ = fs::remove_dir_all(folder);
            }
        }
    }
}

/// Newest first.
fn run_folders(root: &Path) -> Vec<(u64, PathBuf)> {
    let entries = fs::read_dir(root.join(RUNS)).into_iter().flatten().flatten();
    let mut folders: Vec<(u64, PathBuf)> = entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path())))
        .collect();
    folders.sort_by(|a, b| b.cmp(a));
    folders
}

fn journals(root: &Path) -> Result<Vec<Journal>, Refusal> {
    let folders = run_folders(root).into_iter();
    let begun = folders.filter(|(_, folder)| folder.join(journal::STATE).exists());
    begun.map(|(id, folder)| Journal::load(id, folder)).collect()
}
