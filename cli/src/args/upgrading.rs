//! The commands that ask a package index.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};

use super::planning::{Decisions, Rules, Writing};
use super::values::{Format, ListFormat, seconds};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Tool {
    Pip,
    Uv,
}

#[derive(Args)]
pub(crate) struct Asking {
    /// The tool whose settings say where packages come from. By default uv if it made the project's
    /// environment or if there is no pip, and otherwise pip
    #[arg(long, value_name = "TOOL")]
    pub installer: Option<Tool>,
}

#[derive(Args)]
pub(crate) struct Outdated {
    #[command(flatten)]
    pub asking: Asking,
    /// What to print
    #[arg(long, default_value = "full")]
    pub format: ListFormat,
}

#[derive(Args)]
pub(crate) struct Upgrade {
    /// The dependency, as a requirement names it
    pub distribution: String,
    /// The release to go to, or with `4.2.*` the newest of a series. By default the newest of all
    #[arg(long, value_name = "VERSION")]
    pub to: Option<String>,
    /// The release that the code is written for. By default the pinned, locked or installed one
    #[arg(long, value_name = "VERSION")]
    pub from: Option<String>,
    /// Follow this pack, in place of a known one or one made from the two releases
    #[arg(long, value_name = "PACK")]
    pub pack: Option<String>,
    /// Write the pack to this file, to read or to edit
    #[arg(long, value_name = "FILE")]
    pub emit_pack: Option<PathBuf>,
    #[command(flatten)]
    pub asking: Asking,
    /// What to print
    #[arg(long, default_value = "full")]
    pub format: Format,
    #[command(flatten)]
    pub decisions: Decisions,
    /// Decide the blocking sites at the terminal, like sites together
    #[arg(short, long, conflicts_with = "propose")]
    pub interactive: bool,
    #[command(flatten)]
    pub rules: Rules,
    #[command(flatten)]
    pub trial: Trial,
    /// Ask this program to rewrite each flagged place. It needs --trial and --branch. It is split into
    /// words and run in the root, with no shell
    #[arg(long, help_heading = "Proposals", value_name = "COMMAND")]
    pub propose: Option<String>,
    /// Kill that program and its children after this long over one place
    #[arg(long, help_heading = "Proposals", value_name = "SECONDS", default_value = "300", requires = "propose", value_parser = seconds)]
    pub propose_timeout: Duration,
    /// Print exactly what that program would be sent, and stop
    #[arg(long, help_heading = "Proposals")]
    pub show_questions: bool,
    /// Write the upgrade if it passes the trial
    #[arg(long, help_heading = "Writing")]
    pub apply: bool,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(Args)]
pub(crate) struct Trial {
    /// Run these tests in two copies of the project, before and after the upgrade. It is split into
    /// words and run with no shell
    #[arg(long, help_heading = "Trial", value_name = "COMMAND")]
    pub trial: Option<String>,
    /// Kill that command and its children after this long
    #[arg(long, help_heading = "Trial", value_name = "SECONDS", requires = "trial", value_parser = seconds)]
    pub trial_timeout: Option<Duration>,
    /// Also install this for the trial, in place of the project's own requirement for it
    #[arg(long, help_heading = "Trial", value_name = "REQUIREMENT", requires = "trial")]
    pub with: Vec<String>,
    /// Leave this requirement of the project's out of the trial
    #[arg(long, help_heading = "Trial", value_name = "DISTRIBUTION", requires = "trial")]
    pub without: Vec<String>,
}
