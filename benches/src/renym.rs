//! Driving the renym binary in one project.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use renym_benches::monorepo::name_of;
use serde::Deserialize;

use crate::corpus::Environment;
use crate::measure::{self, Cost};

pub(crate) struct Renym {
    binary: PathBuf,
    root: PathBuf,
    environment: Option<Environment>,
    /// Stands in for the user's cache folder.
    cache: tempfile::TempDir,
}

/// The parts of the JSON report that the benchmarks read.
#[derive(Deserialize)]
pub(crate) struct Report {
    pub edits: Vec<Edit>,
    pub moves: Vec<Move>,
    pub summary: Summary,
    refusal: Option<Refusal>,
}

#[derive(Deserialize)]
pub(crate) struct Edit {
    pub path: String,
    pub start: usize,
    pub end: usize,
    pub new: String,
}

#[derive(Deserialize)]
pub(crate) struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
}

#[derive(Deserialize)]
pub(crate) struct Summary {
    pub blocking: usize,
}

#[derive(Deserialize)]
struct Refusal {
    message: String,
}

/// The arguments of a rename of `target` to a name that no project has.
pub(crate) fn rename(target: &str) -> Vec<String> {
    vec!["rename".to_owned(), target.to_owned(), new_name(target)]
}

pub(crate) fn new_name(target: &str) -> String {
    format!("{}_renamed", name_of(target))
}

impl Renym {
    pub(crate) fn new(
        binary: &Path,
        root: &Path,
        environment: Option<&Environment>,
    ) -> Result<Self> {
        let binary = measure::anchored(binary)?;
        Ok(Self {
            binary,
            root: root.to_owned(),
            environment: environment.cloned(),
            cache: tempfile::tempdir()?,
        })
    }

    pub(crate) fn command<S: AsRef<std::ffi::OsStr>>(&self, arguments: &[S]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).args(["--project", "."]).current_dir(&self.root);
        command.envs(self.environment.iter().map(|it| ("VIRTUAL_ENV", &it.0)));
        command.env("XDG_CACHE_HOME", self.cache.path());
        command
    }

    /// A dry run in a new process, with no daemon and an empty cache.
    pub(crate) fn first(&self, arguments: &[String], flags: &[&str]) -> Result<(Cost, Report)> {
        measure::output(&mut self.command(&["cache", "clear"]))?;
        self.again(arguments, flags)
    }

    /// The same, with what earlier runs have cached.
    pub(crate) fn again(&self, arguments: &[String], flags: &[&str]) -> Result<(Cost, Report)> {
        let mut command = self.command(arguments);
        report(measure::run(command.args(flags).args(["--format", "json", "--no-daemon"]))?)
    }

    pub(crate) fn daemon(&self) -> Result<Daemon<'_>> {
        // The timeout ends the daemon even if this process is killed.
        measure::output(&mut self.command(&["daemon", "start", "--idle-timeout", "300"]))?;
        let daemon = Daemon(self);
        // Later it may leave the largest questions to the command, whose time is then the figure.
        ensure!(daemon.summary(&rename("no.such:target"))?.1, "the daemon does not answer");
        Ok(daemon)
    }
}

/// A running daemon, which is stopped when this is dropped.
pub(crate) struct Daemon<'a>(&'a Renym);

impl Daemon<'_> {
    /// A dry run that prints every edit, timed as a whole process.
    pub(crate) fn plan(&self, arguments: &[String]) -> Result<(Cost, Report)> {
        report(self.ask(arguments, "json")?)
    }

    /// A dry run that prints only the counts, and whether it was the daemon that answered.
    pub(crate) fn summary(&self, arguments: &[String]) -> Result<(Cost, bool)> {
        let measured = self.ask(arguments, "summary")?;
        Ok((measured.cost, measured.stderr.contains("source=daemon")))
    }

    /// Only Linux tells.
    pub(crate) fn peak_megabytes(&self) -> Result<f64> {
        let status =
            measure::output(&mut self.0.command(&["daemon", "status", "--format", "json"]))?;
        let process = &serde_json::from_str::<serde_json::Value>(&status)?["pid"];
        let peak = measure::kilobytes(format!("/proc/{process}/status").as_ref(), "VmHWM:");
        Ok(peak.context("the daemon's memory cannot be read")? / 1024.0)
    }

    fn ask(&self, arguments: &[String], format: &str) -> Result<measure::Measured> {
        measure::run(self.0.command(arguments).args(["--stats", "--format", format]))
    }
}

impl Drop for Daemon<'_> {
    fn drop(&mut self) {
        let _ = self.0.command(&["daemon", "stop"]).output();
    }
}

fn report(measured: measure::Measured) -> Result<(Cost, Report)> {
    let report: Report = serde_json::from_slice(&measured.stdout)
        .with_context(|| format!("renym printed no report: {}", measured.stderr))?;
    if let Some(refusal) = &report.refusal {
        bail!("renym refused: {}", refusal.message);
    }
    Ok((measured.cost, report))
}

/// Where a file is edited.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// A new function, which leaves every offset as it was.
    End,
    /// More lines of comment, which move every site.
    Start,
}

impl Place {
    pub(crate) fn revised(self, original: &str, revision: i32) -> String {
        match self {
            Self::End => format!(
                "{original}\n\ndef added{revision}(given):\n    return [given, {revision}]\n"
            ),
            Self::Start => "# revised\n".repeat(revision as usize) + original,
        }
    }
}

/// A file that is edited again and again, and is restored when this is dropped.
pub(crate) struct EditedFile {
    path: PathBuf,
    original: String,
    place: Place,
    revision: i32,
}

impl EditedFile {
    pub(crate) fn new(path: PathBuf, place: Place) -> Result<Self> {
        let original =
            fs::read_to_string(&path).with_context(|| format!("cannot read {path:?}"))?;
        Ok(Self { path, original, place, revision: 0 })
    }

    pub(crate) fn edit(&mut self) -> Result<()> {
        self.revision += 1;
        Ok(fs::write(&self.path, self.place.revised(&self.original, self.revision))?)
    }
}

impl Drop for EditedFile {
    fn drop(&mut self) {
        let _ = fs::write(&self.path, &self.original);
    }
}
