//! Running the user's own commands before and after a write.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::platform;
use super::transaction::Checkpoint;
use crate::{Refusal, RefusalCode};

/// How much of a failing command's output its refusal quotes.
const TAIL_BYTES: u64 = 4096;

/// A command that tests or formats the project. It runs in the root, with no shell and no input.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verify {
    /// The program.
    pub program: String,
    /// Its arguments.
    pub arguments: Vec<String>,
    /// After this long, the command and its children are killed, and it has failed.
    pub timeout: Option<Duration>,
}

impl Verify {
    /// Runs `program` with `arguments`, for as long as it takes.
    pub fn new(program: impl Into<String>, arguments: Vec<String>) -> Self {
        Self { program: program.into(), arguments, timeout: None }
    }

    /// Refuses with `code` unless the command passes.
    pub(super) fn run(
        &self,
        root: &Path,
        code: RefusalCode,
        checkpoint: Checkpoint,
    ) -> Result<(), Refusal> {
        let when = if code == RefusalCode::BaselineFailed { "before" } else { "after" };
        self.wait(root, &[], (code, &format!(" {when} the write")), checkpoint)
    }

    /// Runs the command in `root` with more `variables`, apart from any write. Refuses with
    /// `baseline_failed` unless it passes, and with `interrupted` once `interrupt` is set.
    pub fn run_with(
        &self,
        root: &Path,
        variables: &[(&str, &OsStr)],
        interrupt: &AtomicBool,
    ) -> Result<(), Refusal> {
        self.wait(root, variables, (RefusalCode::BaselineFailed, ""), &|| super::unless(interrupt))
    }

    fn wait(
        &self,
        root: &Path,
        variables: &[(&str, &OsStr)],
        (code, when): (RefusalCode, &str),
        checkpoint: Checkpoint,
    ) -> Result<(), Refusal> {
        let failure = |what: &str, output: &str| {
            let message = format!("`{}` {what}{when}\n{output}", self.program);
            Refusal::new(code, message.trim_end())
        };
        let broken = |error: io::Error| failure("could not run", &error.to_string());

        let (mut child, mut log) = self.spawn(root, variables).map_err(broken)?;
        let started = Instant::now();
        let ended = loop {
            match child.try_wait() {
                Ok(Some(status)) if status.success() => return Ok(()),
                Ok(Some(status)) => break Ok(format!("failed ({status})")),
                Ok(None) => {}
                Err(error) => break Err(broken(error)),
            }
            if let Err(interrupted) = checkpoint() {
                break Err(interrupted);
            }
            if let Some(timeout) = self.timeout.filter(|timeout| started.elapsed() >= *timeout) {
                break Ok(format!("timed out ({timeout:?})"));
            }
            std::thread::sleep(Duration::from_millis(10));
        };
        // Nothing may go on writing to the tree while it is being restored.
        platform::kill_group(&mut child);
        let _ = child.wait();
        Err(failure(&ended?, &tail(&mut log).unwrap_or_default()))
    }

    fn spawn(&self, root: &Path, variables: &[(&str, &OsStr)]) -> io::Result<(Child, File)> {
        let log = tempfile::tempfile()?;
        let mut command = Command::new(&self.program);
        command
            .args(&self.arguments)
            .current_dir(root)
            // Bytecode of the new tree would outlive a rollback.
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .envs(variables.iter().copied())
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?);
        platform::own_group(&mut command);
        Ok((command.spawn()?, log))
    }
}

fn tail(log: &mut File) -> io::Result<String> {
    let start = log.metadata()?.len().saturating_sub(TAIL_BYTES);
    log.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    log.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let whole_lines = text.split_once('\n').filter(|_| start > 0).map_or(&*text, |(_, rest)| rest);
    Ok(whole_lines.to_owned())
}
