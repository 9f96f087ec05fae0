//! The calls to git, none of which runs a hook or a file system monitor.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Doing, moves, platform};
use crate::{MoveMode, Plan, Refusal, RefusalCode};

/// Asks git about `plan`'s moves: sets the mode of each, and unless `allow_dirty`, turns the plan
/// into a `dirty` refusal if a source has uncommitted changes. Writes nothing.
pub fn inspect_moves(root: &Path, plan: &mut Plan, allow_dirty: bool) {
    if plan.moves.is_empty() || !is_in_repository(root) {
        return;
    }
    let git = Git::new(root);
    let sources: Vec<&str> = plan.moves.iter().map(|it| it.from.as_str()).collect();
    let state = git.run(&[&["ls-files", "-z", "--"], &sources[..]].concat()).and_then(|tracked| {
        let changed = if allow_dirty { None } else { git.first_change(&sources)? };
        Ok((tracked, changed))
    });
    match state {
        Ok((_, Some(changed))) => {
            let message = format!(
                "`{changed}` has uncommitted changes and would move; commit or stash them, or \
                 pass --allow-dirty"
            );
            let targets = std::mem::take(&mut plan.targets);
            *plan = Plan { targets, ..Plan::refused(Refusal::new(RefusalCode::Dirty, message)) };
        }
        Ok((tracked, None)) => {
            for path in records(&tracked) {
                if let Some(index) = moves::carrier(&plan.moves, &String::from_utf8_lossy(path)) {
                    plan.moves[index].mode = MoveMode::Git;
                }
            }
        }
        Err(error) => plan.notes.push(format!("files move without git, because {error}")),
    }
}

/// Refuses with `dirty` if git tracks a file under `root` that has uncommitted changes.
pub fn require_clean(root: &Path) -> Result<(), Refusal> {
    let changed = is_in_repository(root).then(|| Git::new(root).first_change(&["."]));
    match changed.transpose().map(Option::flatten) {
        Ok(None) => Ok(()),
        Ok(Some(path)) => Err(format!("`{path}` has uncommitted changes; commit or stash them")),
        Err(error) => Err(format!("git cannot say whether the tree is clean ({error}); mend that")),
    }
    .map_err(|why| Refusal::new(RefusalCode::Dirty, format!("{why}, or pass --allow-dirty")))
}

fn is_in_repository(root: &Path) -> bool {
    root.ancestors().any(|folder| folder.join(".git").exists())
}

pub(super) struct Git {
    folder: PathBuf,
    environment: Vec<(&'static str, PathBuf)>,
}

impl Git {
    pub(super) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), environment: Vec::new() }
    }

    pub(super) fn with(mut self, variable: &'static str, value: impl Into<PathBuf>) -> Self {
        self.environment.push((variable, value.into()));
        self
    }

    pub(super) fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, Refusal> {
        self.run_with(arguments, Stdio::null())
    }

    /// The output of a command that prints one line.
    pub(super) fn line(&self, arguments: &[&str]) -> Result<String, Refusal> {
        Ok(String::from_utf8_lossy(&self.run(arguments)?).trim_end_matches(['\r', '\n']).to_owned())
    }

    /// The input goes through a file, so that neither side can block on a full pipe.
    pub(super) fn feed(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, Refusal> {
        let file = tempfile::tempfile().and_then(|mut file| {
            file.write_all(input)?;
            file.rewind()?;
            Ok(file)
        });
        self.run_with(arguments, file.doing("write to", std::env::temp_dir())?.into())
    }

    /// Git inherits `lock`, so that if we are killed, no recovery starts until git has finished.
    pub(super) fn rename(&self, from: &str, to: &str, lock: &File) -> Result<(), Refusal> {
        let lock = lock.try_clone().doing("share the lock on", &self.folder)?;
        self.run_with(&["mv", "--", from, to], lock.into()).map(drop)
    }

    fn run_with(&self, arguments: &[&str], input: Stdio) -> Result<Vec<u8>, Refusal> {
        let mut command = Command::new("git");
        command
            .args(["--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"])
            .args(["-c", &format!("core.hooksPath={}", platform::NULL_DEVICE)])
            .args(arguments)
            .envs(self.environment.iter().cloned())
            .current_dir(&self.folder)
            .stdin(input);
        platform::own_group(&mut command);
        let output = command.output().doing("run", "git")?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let name = arguments.first().copied().unwrap_or_default();
        let errors = String::from_utf8_lossy(&output.stderr);
        let message = format!("`git {name}` failed: {}", errors.trim());
        Err(Refusal::new(RefusalCode::WriteFailed, message))
    }

    /// A tracked file under `paths`, or anywhere if there are none, that differs from `HEAD`.
    pub(super) fn first_change(&self, paths: &[&str]) -> Result<Option<String>, Refusal> {
        let status = ["status", "--porcelain", "-z", "--untracked-files=no", "--no-renames", "--"];
        let output = self.run(&[&status, paths].concat())?;
        let path = records(&output).next().and_then(|record| record.get("XY ".len()..));
        Ok(path.map(|path| String::from_utf8_lossy(path).into_owned()))
    }

    /// The index's entries under `paths`, in the form that `update-index --index-info` reads.
    pub(super) fn entries(&self, paths: &[&str]) -> Result<Vec<u8>, Refusal> {
        self.run(&[&["ls-files", "--stage", "--full-name", "-z", "--"], paths].concat())
    }

    /// Removes the entries `old` from the index and adds `new`, in one step.
    pub(super) fn replace_entries(&self, old: &[u8], new: &[u8]) -> Result<(), Refusal> {
        let mut input = Vec::new();
        for entry in records(old) {
            // An entry starts with six digits of mode, and mode 0 removes it.
            input.push(b'0');
            input.extend(entry.iter().skip(6));
            input.push(0);
        }
        input.extend(new);
        self.feed(&["update-index", "-z", "--index-info"], &input).map(drop)
    }

    /// Puts `saved` back in place of the entries under `paths`, and leaves the rest of the index
    /// alone. Returns whether there was anything to do, since git may be unable to write at all.
    pub(super) fn restore_entries(&self, paths: &[&str], saved: &[u8]) -> Result<bool, Refusal> {
        let current = self.entries(paths)?;
        let known: HashSet<&[u8]> = records(saved).collect();
        let changed = records(&current).any(|entry| !known.contains(entry));
        let changed = changed || self.lacks_any(&known)?;
        if changed {
            self.replace_entries(&current, saved)?;
        }
        Ok(changed)
    }

    fn lacks_any(&self, entries: &HashSet<&[u8]>) -> Result<bool, Refusal> {
        let all = self.entries(&[])?;
        Ok(records(&all).filter(|entry| entries.contains(entry)).count() < entries.len())
    }
}

/// The records of `-z` output.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}
