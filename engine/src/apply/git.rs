//! The calls to git, none of which runs a hook or a file system monitor.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use super::{Doing, platform};
use crate::workspace::git_in;
use crate::{Refusal, RefusalCode};

#[derive(Clone)]
pub(super) struct Git {
    folder: PathBuf,
    environment: Vec<(&'static str, PathBuf)>,
    lock: Option<Arc<File>>,
}

impl Git {
    pub(super) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), environment: Vec::new(), lock: None }
    }

    /// Git inherits `lock` for each [`Git::change`], so that if we are killed, no recovery starts
    /// until git has finished.
    pub(super) fn holding(self, lock: &Arc<File>) -> Self {
        Self { lock: Some(Arc::clone(lock)), ..self }
    }

    pub(super) fn with(mut self, variable: &'static str, value: impl Into<PathBuf>) -> Self {
        self.environment.push((variable, value.into()));
        self
    }

    pub(super) fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, Refusal> {
        self.run_with(arguments, Stdio::null(), Stdio::piped())
    }

    /// The output of a command that prints one line.
    pub(super) fn line(&self, arguments: &[&str]) -> Result<String, Refusal> {
        Ok(String::from_utf8_lossy(&self.run(arguments)?).trim_end_matches(['\r', '\n']).to_owned())
    }

    pub(super) fn feed(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, Refusal> {
        self.run_with(arguments, as_file(input)?, Stdio::piped())
    }

    /// Runs a command that writes to the repository, and prints nothing.
    pub(super) fn change(&self, arguments: &[&str], input: &[u8]) -> Result<(), Refusal> {
        let lock = self.lock.as_deref().map(File::try_clone).transpose();
        let output =
            lock.doing("share the lock on", &self.folder)?.map_or(Stdio::null(), Stdio::from);
        self.run_with(arguments, as_file(input)?, output).map(drop)
    }

    fn run_with(
        &self,
        arguments: &[&str],
        input: Stdio,
        output: Stdio,
    ) -> Result<Vec<u8>, Refusal> {
        let mut command = git_in(&self.folder);
        command
            .args(["-c", &format!("core.hooksPath={}", platform::NULL_DEVICE)])
            .args(arguments)
            .envs(self.environment.iter().cloned())
            .stdin(input)
            .stdout(output);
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
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--untracked-files=no",
            "--no-renames",
            "--ignore-submodules=untracked",
            "--",
        ];
        let output = self.run(&[&status[..], paths].concat())?;
        let path = records(&output).next().and_then(|record| record.get("XY ".len()..));
        Ok(path.map(|path| String::from_utf8_lossy(path).into_owned()))
    }
}

/// The records of `-z` output.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

/// Input goes through a file, so that neither side can block on a full pipe.
fn as_file(input: &[u8]) -> Result<Stdio, Refusal> {
    if input.is_empty() {
        return Ok(Stdio::null());
    }
    let file = tempfile::tempfile().and_then(|mut file| {
        file.write_all(input)?;
        file.rewind()?;
        Ok(file)
    });
    Ok(file.doing("write to", std::env::temp_dir())?.into())
}
