//! Taking a run back. Each step can be repeated, so a restore that is killed can be restarted.

use std::fs;
use std::path::Path;

use rayon::prelude::*;

use super::disk::{self, Batch};
use super::index::Index;
use super::journal::{FileRecord, Journal, Phase};
use super::later_work::{Changed, Survey, locate, modified_since, steps_taken};
use super::moves::Step;
use super::store::Store;
use super::transaction::Checkpoint;
use super::{ApplyError, Doing};
use crate::workspace::Repository;
use crate::{Refusal, RefusalCode};

/// What a restore does about a file that was changed after the run wrote it.
#[derive(Clone, Copy)]
pub(super) enum LaterWork {
    Refuse,
    SetAside,
}

pub(super) struct Restore<'a> {
    pub(super) store: &'a Store,
    pub(super) journal: &'a mut Journal,
    pub(super) later_work: LaterWork,
    /// Asked before each file is put back, and around each step that is taken back.
    pub(super) checkpoint: Checkpoint<'a>,
}

impl<'a> Restore<'a> {
    pub(super) fn new(store: &'a Store, journal: &'a mut Journal, later_work: LaterWork) -> Self {
        Self { store, journal, later_work, checkpoint: &|| Ok(()) }
    }

    /// Restores everything, or refuses and leaves everything. Returns the paths that it set aside.
    pub(super) fn run(mut self) -> Result<Vec<String>, ApplyError> {
        let (root, records) = (&self.store.root, self.journal.files()?);
        let survey = Survey::new(root, self.journal, &records)?;
        let phase = self.journal.state.phase;
        if phase == Phase::Applied {
            self.require_free_index()?;
        }
        let set_aside = match self.later_work {
            LaterWork::Refuse => survey.require_none(self.journal, &records).map(|()| Vec::new()),
            LaterWork::SetAside => survey.set_aside(root, self.journal),
        }?;
        if phase == Phase::Applied {
            self.journal.enter(Phase::Undoing)?;
        }
        let unrestored = |error: Refusal| {
            let message = format!("{error}; put that right, and `renym undo` will finish the job");
            ApplyError::Unrestored(Refusal::new(error.code, message))
        };

        // Files go first. They are the slow part, and the only one that an editor races with.
        let saved = self.put_back(&records, &survey.files).map_err(unrestored)?;
        if !saved.is_empty() {
            self.journal.enter(phase).map_err(unrestored)?;
            return Err(modified_since(self.journal, &records, &saved).into());
        }
        self.finish(&records).map_err(unrestored)?;
        Ok(set_aside)
    }

    /// Another git command would stop the restore half way.
    fn require_free_index(&self) -> Result<(), Refusal> {
        let repository = Repository::around(&self.store.root);
        let lock = repository.map(|it| it.own.join("index.lock")).filter(|it| it.exists());
        match lock.filter(|_| !tracked(&self.journal.state.steps).is_empty()) {
            None => Ok(()),
            Some(lock) => {
                let message = format!("git is at work, or left `{}` behind", lock.display());
                Err(Refusal::new(RefusalCode::Busy, message))
            }
        }
    }

    /// Gives all `files` their original bytes, or none of them. Then it returns those that were
    /// saved in the meantime.
    fn put_back<'f>(
        &self,
        records: &[FileRecord],
        files: &'f [Changed],
    ) -> Result<Vec<&'f Changed>, Refusal> {
        let (root, steps) = (&self.store.root, steps_taken(&self.store.root, self.journal));
        self.remove_temporaries(records, steps, "old")?;
        let all: Vec<_> = files.iter().collect();
        let (done, saved) = self.exchange(root, &all, |it| [&it.now, &it.original])?;
        if !saved.is_empty() {
            self.exchange(root, &done, |it| [&it.original, &it.now])?;
        }
        Ok(saved)
    }

    /// Gives each file the second of its `versions` if it still has the first. Returns the files
    /// for which it did, and the rest.
    fn exchange<'f>(
        &self,
        root: &Path,
        files: &[&'f Changed],
        versions: fn(&Changed) -> [&Option<Vec<u8>>; 2],
    ) -> Result<(Vec<&'f Changed>, Vec<&'f Changed>), Refusal> {
        let batch = Batch::new(files.iter().map(|file| root.join(&file.path)));
        files.par_iter().try_for_each(|file| {
            let [_, Some(bytes)] = versions(file) else { return Ok(()) };
            let path = disk::guard(root, &file.path)?;
            fs::create_dir_all(path.parent().unwrap_or(root))
                .and_then(|()| {
                    batch.stage(&self.journal.temporary(&path, file.index, "old"), &path, bytes)
                })
                .doing("restore", &path)
        })?;
        batch.sync()?;
        let replace = |&file: &&'f Changed| {
            (self.checkpoint)()?;
            let (path, [expected, wanted]) = (disk::guard(root, &file.path)?, versions(file));
            let temporary = self.journal.temporary(&path, file.index, "old");
            let is_unchanged = disk::read_if_present(&path)? == *expected;
            match (is_unchanged, wanted) {
                (true, Some(_)) => fs::rename(temporary, &path).doing("restore", &path)?,
                (true, None) => disk::remove_if_present(&path)?,
                (false, _) => disk::remove_if_present(&temporary)?,
            }
            Ok((file, is_unchanged))
        };
        let outcomes = files.par_iter().map(replace).collect::<Result<Vec<_>, Refusal>>()?;
        batch.sync()?;
        let with = |outcome| outcomes.iter().filter(|it| it.1 == outcome).map(|it| it.0).collect();
        Ok((with(true), with(false)))
    }

    fn finish(&mut self, records: &[FileRecord]) -> Result<(), Refusal> {
        let Store { root, lock } = self.store;
        let has_renames =
            self.journal.state.steps.iter().any(|it| matches!(it, Step::Rename { .. }));
        let index = has_renames.then(|| Index::of(root, |git| git.holding(lock)));
        let renames = tracked(&self.journal.state.steps);
        // Moves that git did not make need no repository.
        let index =
            if renames.is_empty() { index.and_then(Result::ok) } else { index.transpose()? };
        let mut index_changed = false;
        if let Some(index) = index.as_ref().filter(|_| !renames.is_empty()) {
            let links = self.journal.state.steps.iter().flat_map(|step| match step {
                Step::Relink { links } => &links[..],
                _ => &[],
            });
            let written = (records.iter().map(|it| (&*it.path, it.after.clone())))
                .chain(links.map(|it| (&*it.path, disk::sha256(it.new.as_bytes()))));
            index_changed = index.move_back(&renames, &self.journal.index()?, written)?;
            // A second restore must not move the entries again, which would redo a swap.
            for step in &mut self.journal.state.steps {
                if let Step::Rename { git, .. } = step {
                    *git = false;
                }
            }
            self.journal.save()?;
        }
        while let Some(step) = self.journal.state.steps.last() {
            (self.checkpoint)()?;
            step.revert(root, index.as_ref())?;
            (self.checkpoint)()?;
            self.journal.state.steps.pop();
            self.journal.save()?;
        }
        // These go last: until here, they are the proof that a file was never replaced.
        self.remove_temporaries(records, &[], "new")?;
        if let Some(index) = index.filter(|_| index_changed) {
            // This only refills the index's cached file times.
            let _ = index.git.change(&["update-index", "-q", "--refresh"], &[]);
        }
        self.journal.close()
    }

    fn remove_temporaries(
        &self,
        records: &[FileRecord],
        steps: &[Step],
        purpose: &str,
    ) -> Result<(), Refusal> {
        records.par_iter().enumerate().try_for_each(|(index, record)| {
            match locate(&record.path, steps).map(|path| disk::guard(&self.store.root, &path)) {
                Some(Ok(path)) => {
                    disk::remove_if_present(&self.journal.temporary(&path, index, purpose))
                }
                _ => Ok(()),
            }
        })
    }
}

/// The renames that git made, in order.
fn tracked(steps: &[Step]) -> Vec<(&str, &str)> {
    let renames = steps.iter().filter_map(|step| match step {
        Step::Rename { from, to, git: true } => Some((from.as_str(), to.as_str())),
        _ => None,
    });
    renames.collect()
}
