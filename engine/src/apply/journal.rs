//! A run's folder: everything needed to take the run back.
//!
//! `state.json` is written last, so a folder without it belongs to a run that changed nothing.
//! It is rewritten before each step, so it always covers whatever may have happened.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::later_work::{SET_ASIDE, locate};
use super::moves::Step;
use super::store::{RUNS, Run, RunState};
use super::transaction::FileWrite;
use super::{Doing, disk, platform};
use crate::{Plan, Refusal, RefusalCode};

const VERSION: u32 = 1;
pub(super) const STATE: &str = "state.json";
const FILES: &str = "files.json";
const ORIGINALS: &str = "originals.bin";
const INDEX: &str = "index.bin";
const PLAN: &str = "plan.json";

pub(super) struct Journal {
    pub(super) id: u64,
    pub(super) folder: PathBuf,
    pub(super) state: State,
}

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    version: u32,
    pub(super) phase: Phase,
    description: String,
    started: u64,
    files: usize,
    moves: usize,
    /// The steps begun so far. All but the last are known to have happened.
    pub(super) steps: Vec<Step>,
    /// See [`Run::others`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    others: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Phase {
    /// Temporary files are being written. No file of the project has changed.
    Staging,
    /// Files are being replaced and moved. One whose temporary file remains is untouched.
    Writing,
    Applied,
    Undoing,
    Undone,
    RolledBack,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FileRecord {
    pub(super) path: String,
    /// Absent for a file that the run creates.
    pub(super) before: Option<Original>,
    /// The SHA-256 of what the run leaves there. Empty if that is no file.
    pub(super) after: String,
}

/// A slice of `originals.bin`. One file holds them all, so one sync covers them.
#[derive(Serialize, Deserialize)]
pub(super) struct Original {
    offset: usize,
    length: usize,
    pub(super) sha256: String,
}

impl Journal {
    /// Fills `folder`. `index` holds git's entries for the paths that move.
    pub(super) fn create(
        id: u64,
        folder: PathBuf,
        description: &str,
        plan: &Plan,
        files: &[&FileWrite],
        index: &[u8],
    ) -> Result<Self, Refusal> {
        let mut records: Vec<FileRecord> = files.par_iter().copied().map(FileRecord::new).collect();
        let mut offset = 0;
        for original in records.iter_mut().filter_map(|record| record.before.as_mut()) {
            original.offset = offset;
            offset += original.length;
        }
        write_new(&folder.join(ORIGINALS), |out| {
            files.iter().flat_map(|file| &file.before).try_for_each(|bytes| out.write_all(bytes))
        })?;
        write_new(&folder.join(FILES), |out| Ok(serde_json::to_writer(out, &records)?))?;
        write_new(&folder.join(PLAN), |out| Ok(serde_json::to_writer(out, plan)?))?;
        write_new(&folder.join(INDEX), |out| out.write_all(index))?;

        let state = State {
            version: VERSION,
            phase: Phase::Staging,
            description: description.to_owned(),
            started: SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
            files: files.len(),
            moves: plan.moves.len(),
            steps: Vec::new(),
            others: Vec::new(),
        };
        let journal = Self { id, folder, state };
        journal.save()?;
        // The entries for the run's folder, `runs` and `.renym` may all be new.
        for parent in journal.folder.ancestors().skip(1).take(3) {
            platform::sync_folder(parent).doing("sync", parent)?;
        }
        Ok(journal)
    }

    pub(super) fn load(id: u64, folder: PathBuf) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Versioned { version } = read_json(&folder, STATE)?;
        if version != VERSION {
            return Err(corrupt(&folder, &format!("it has version {version}, not {VERSION}")));
        }
        Ok(Self { id, state: read_json(&folder, STATE)?, folder })
    }

    pub(super) fn save(&self) -> Result<(), Refusal> {
        let path = self.folder.join(STATE);
        let bytes = serde_json::to_vec_pretty(&self.state).map_err(io::Error::from);
        bytes.and_then(|bytes| disk::replace_file(&path, &bytes)).doing("write", &path)
    }

    pub(super) fn enter(&mut self, phase: Phase) -> Result<(), Refusal> {
        let previous = std::mem::replace(&mut self.state.phase, phase);
        self.save().inspect_err(|_| self.state.phase = previous)
    }

    /// Records that everything has been restored.
    pub(super) fn close(&mut self) -> Result<(), Refusal> {
        let originals = self.folder.join(ORIGINALS);
        match self.state.phase {
            Phase::Undoing => return self.enter(Phase::Undone),
            // No original was ever needed, and on a full disk their space is needed for the state.
            Phase::Staging => disk::remove_if_present(&originals)?,
            _ => {}
        }
        self.enter(Phase::RolledBack)
    }

    pub(super) fn files(&self) -> Result<Vec<FileRecord>, Refusal> {
        read_json(&self.folder, FILES)
    }

    /// Makes the files as they are now the run's own work: those that it has, and `others`.
    pub(super) fn take_in(&mut self, root: &Path, others: &[FileWrite]) -> Result<(), Refusal> {
        let (mut records, path) = (self.files()?, self.folder.join(ORIGINALS));
        let mut append = || {
            let mut originals = File::options().append(true).open(&path)?;
            for file in others {
                let mut record = FileRecord::new(file);
                if let Some((original, bytes)) = record.before.as_mut().zip(file.before.as_ref()) {
                    original.offset = originals.metadata()?.len() as usize;
                    originals.write_all(bytes)?;
                }
                records.push(record);
            }
            originals.sync_all()
        };
        append().doing("write", &path)?;
        for record in &mut records {
            let Some(now) = locate(&record.path, &self.state.steps) else { continue };
            let bytes = disk::read_if_present(&disk::guard(root, &now)?)?;
            record.after = bytes.as_deref().map(disk::sha256).unwrap_or_default();
        }
        // Later work on a file that only moved goes back with it, and need not stop an undo.
        records.retain(|it| it.before.as_ref().is_none_or(|original| original.sha256 != it.after));
        let (path, bytes) =
            (self.folder.join(FILES), serde_json::to_vec(&records).map_err(io::Error::from));
        bytes.and_then(|bytes| disk::replace_file(&path, &bytes)).doing("write", &path)?;
        self.state.files = records.len();
        self.state.others = others.iter().map(|it| it.path.clone()).collect();
        self.save()
    }

    pub(super) fn index(&self) -> Result<Vec<u8>, Refusal> {
        read(&self.folder, INDEX)
    }

    /// The original bytes of each of `records`, checked against their hashes.
    pub(super) fn originals(
        &self,
        records: &[FileRecord],
    ) -> Result<Vec<Option<Vec<u8>>>, Refusal> {
        let all = read(&self.folder, ORIGINALS)?;
        let slice = |original: &Original| {
            let bytes = all.get(original.offset..).and_then(|rest| rest.get(..original.length));
            let intact = bytes.filter(|bytes| disk::sha256(bytes) == original.sha256);
            intact
                .map(<[u8]>::to_vec)
                .ok_or_else(|| corrupt(&self.folder, "an original is damaged"))
        };
        records.par_iter().map(|record| record.before.as_ref().map(slice).transpose()).collect()
    }

    /// Where the `index`th file is staged. It lies beside the file, so that the rename stays on
    /// one file system, and has a name that recovery can work out.
    pub(super) fn temporary(&self, file: &Path, index: usize, purpose: &str) -> PathBuf {
        file.with_file_name(format!(".renym-{}-{index}.{purpose}", self.id))
    }

    pub(super) fn summary(&self) -> Run {
        let State { phase, ref description, started, files, moves, .. } = self.state;
        let state = match phase {
            Phase::Staging | Phase::Writing | Phase::Undoing => RunState::Unfinished,
            Phase::Applied => RunState::Applied,
            Phase::Undone => RunState::Undone,
            Phase::RolledBack => RunState::RolledBack,
        };
        let set_aside =
            self.folder.join(SET_ASIDE).exists().then(|| format!("{RUNS}/{}/{SET_ASIDE}", self.id));
        Run {
            id: self.id,
            state,
            description: description.clone(),
            started,
            files,
            moves,
            set_aside,
            others: self.state.others.clone(),
        }
    }
}

impl FileRecord {
    fn new(file: &FileWrite) -> Self {
        let original = |bytes: &Vec<u8>| Original {
            offset: 0,
            length: bytes.len(),
            sha256: disk::sha256(bytes),
        };
        let before = file.before.as_ref().map(original);
        Self { path: file.path.clone(), before, after: disk::sha256(&file.after) }
    }
}

fn write_new(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), Refusal> {
    let write = || {
        let mut out = BufWriter::with_capacity(1 << 18, File::create_new(path)?);
        fill(&mut out)?;
        out.into_inner()?.sync_all()
    };
    write().doing("write", path)
}

fn read(folder: &Path, name: &str) -> Result<Vec<u8>, Refusal> {
    fs::read(folder.join(name)).map_err(|error| corrupt(folder, &format!("{name}: {error}")))
}

fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T, Refusal> {
    serde_json::from_slice(&read(folder, name)?)
        .map_err(|error| corrupt(folder, &format!("{name}: {error}")))
}

fn corrupt(folder: &Path, why: &str) -> Refusal {
    let message = format!(
        "cannot use the journal in `{}`: {why}; check the tree, then remove that folder to go on",
        folder.display()
    );
    Refusal::new(RefusalCode::CorruptJournal, message)
}
