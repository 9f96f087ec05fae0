//! Running the user's own commands.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use tempfile::tempfile;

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

    /// Runs the command in `folder` with `input`, and returns its standard output and the end of its
    /// standard error. It refuses as [`Verify::run_with`] does, and if it prints over `limit` bytes.
    pub fn ask(
        &self,
        folder: &Path,
        input: &[u8],
        limit: u64,
        interrupt: &AtomicBool,
    ) -> Result<(Vec<u8>, String), Refusal> {
        let failing = (RefusalCode::BaselineFailed, "");
        let broken = self.broken(failing);
        let [mut question, mut answer, mut log] =
            [tempfile().map_err(broken)?, tempfile().map_err(broken)?, tempfile().map_err(broken)?];
        question.write_all(input).and_then(|()| question.rewind()).map_err(broken)?;
        let mut command = self.command(folder, &log).map_err(broken)?;
        command.stdin(question).stdout(answer.try_clone().map_err(broken)?);
        let is_short = || match answer.metadata().map_err(broken)?.len() > limit {
            true => Err(self.failure(failing, &format!("printed more than {limit} bytes"), "")),
            false => Ok(()),
        };
        self.finish(command, &mut log, failing, &|| super::unless(interrupt).and(is_short()))?;
        is_short()?;
        let mut bytes = Vec::new();
        answer
            .rewind()
            .and_then(|()| answer.take(limit).read_to_end(&mut bytes))
            .map_err(broken)?;
        Ok((bytes, tail(&mut log).map_err(broken)?))
    }

    fn wait(
        &self,
        root: &Path,
        variables: &[(&str, &OsStr)],
        failing: Failing,
        checkpoint: Checkpoint,
    ) -> Result<(), Refusal> {
        let broken = self.broken(failing);
        let mut log = tempfile().map_err(broken)?;
        let mut command = self.command(root, &log).map_err(broken)?;
        command.envs(variables.iter().copied());
        self.finish(command, &mut log, failing, checkpoint)
    }

    fn failure(&self, (code, when): Failing, what: &str, output: &str) -> Refusal {
        Refusal::new(code, format!("`{}` {what}{when}\n{output}", self.program).trim_end())
    }

    fn broken(&self, failing: Failing) -> impl Fn(io::Error) -> Refusal + Copy {
        move |error| self.failure(failing, "could not run", &error.to_string())
    }

    fn finish(
        &self,
        mut command: Command,
        log: &mut File,
        failing: Failing,
        checkpoint: Checkpoint,
    ) -> Result<(), Refusal> {
        let broken = self.broken(failing);
        let (mut child, started) = (command.spawn().map_err(broken)?, Instant::now());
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
        Err(self.failure(failing, &ended?, &tail(log).unwrap_or_default()))
    }

    fn command(&self, folder: &Path, log: &File) -> io::Result<Command> {
        let mut command = Command::new(&self.program);
        command
            .args(&self.arguments)
            .current_dir(folder)
            // Bytecode of the new tree would outlive a rollback.
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?);
        platform::own_group(&mut command);
        Ok(command)
    }
}

/// The code of a command's failure, and the words that say when it ran.
type Failing<'a> = (RefusalCode, &'a str);

fn tail(log: &mut File) -> io::Result<String> {
    let start = log.metadata()?.len().saturating_sub(TAIL_BYTES);
    log.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    log.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let whole_lines = text.split_once('\n').filter(|_| start > 0).map_or(&*text, |(_, rest)| rest);
    Ok(whole_lines.to_owned())
}
