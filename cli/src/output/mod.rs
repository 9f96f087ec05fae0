//! The output formats. Each renders a [`Report`] to bytes, so the daemon can do it for a client.

pub(crate) mod brief;
mod changes;
mod comparison;
pub(crate) mod diff;
mod entries;
pub(crate) mod explanation;
mod findings;
mod full;
mod github;
mod invocation;
pub(crate) mod json;
pub(crate) mod outdated;
pub(crate) mod packet;
mod patch;
mod references;
mod sarif;
pub(crate) mod selection;
pub(crate) mod sites;
pub(crate) mod summary;
mod symbols;
pub(crate) mod upgrade;
mod withheld;
pub(crate) mod workspace_edit;

use std::io::IsTerminal;
use std::path::PathBuf;

use renym_engine::{Change, ChangeKind, Workspace};
use serde::{Deserialize, Serialize};

pub(crate) use invocation::Invocation;
pub(crate) use patch::Patch;

use crate::app::project::Project;
use crate::app::report::{Report, Subject};
use crate::args::{Format, Global};
use crate::exit::Exit;
use crate::{terminal, text};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

/// Everything about the user's terminal and flags that the output depends on.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct View {
    pub format: Format,
    pub verbosity: Verbosity,
    pub color: bool,
    pub terminal: bool,
    pub invocation: Invocation,
    pub root: PathBuf,
    checkout: findings::Checkout,
}

pub(crate) struct Rendered {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Rendered {
    pub(crate) fn print(self) -> anyhow::Result<Exit> {
        terminal::print(&self.stdout)?;
        terminal::log(&self.stderr);
        Ok(self.exit)
    }
}

impl View {
    pub(crate) fn new(format: Format, global: &Global, project: &Project) -> Self {
        let verbosity = match (global.quiet, global.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        };
        Self {
            format,
            verbosity,
            color: terminal::stdout_has_color(),
            terminal: std::io::stdout().is_terminal(),
            invocation: Invocation::new(global, &project.root),
            root: project.root.clone(),
            checkout: findings::Checkout::new(project),
        }
    }

    /// Reads the source text that this view shows. Call it before the plan is written. If a file
    /// has changed since it was planned, the report becomes that refusal.
    pub(crate) fn patch(&self, workspace: &Workspace, report: &mut Report) -> Patch {
        let needed = match self.format {
            Format::Full => self.verbosity != Verbosity::Quiet && report.entries().is_none(),
            Format::Diff => report.entries().is_none() && report.plan.is_writable(),
            Format::WorkspaceEdit => report.plan.refusal.is_none(),
            Format::Summary | Format::Json | Format::Brief | Format::Sarif | Format::Github => {
                false
            }
        };
        match needed.then(|| Patch::new(workspace, &report.plan)) {
            Some(Ok(patch)) => return patch,
            Some(Err(refusal)) => report.fail(refusal.into()),
            None => {}
        }
        Patch::default()
    }

    pub(crate) fn render(&self, report: &Report, patch: &Patch) -> Rendered {
        let mut exit = report.exit();
        let explanation =
            || full::render(&Self { color: false, ..self.clone() }, report, &Patch::default());
        let mut stderr = String::new();
        let stdout = match self.format {
            _ if let Subject::Symbols(found) = &report.subject => symbols::render(self, found),
            Format::Brief => brief::render(report, None),
            Format::Full => full::render(self, report, patch).into_bytes(),
            Format::Summary => summary::render(self, report).into_bytes(),
            Format::Json => json::render(report, None),
            Format::Sarif => sarif::render(report, &self.checkout),
            Format::Github => github::render(report, &self.checkout).into_bytes(),
            Format::WorkspaceEdit => {
                let edit = workspace_edit::render(&self.root, &report.plan, patch);
                match &edit {
                    _ if exit != Exit::Success => stderr = explanation(),
                    Err(error) => {
                        stderr = format!("error: {}\n", text::Clean(&format!("{error:#}")));
                        exit = Exit::Usage;
                    }
                    Ok(_) => {}
                }
                edit.unwrap_or_default()
            }
            Format::Diff => {
                if exit != Exit::Success {
                    stderr = explanation();
                }
                match diff::render(patch) {
                    // Part of a rename must never reach `git apply`.
                    _ if !report.plan.is_writable() => Vec::new(),
                    diff if self.terminal || self.color => {
                        diff::for_terminal(&diff, self.color).into_bytes()
                    }
                    diff => diff,
                }
            }
        };
        Rendered { exit, stdout, stderr }
    }
}

/// Rejects the formats that are a patch, for a command that has no single patch to show.
pub(crate) fn require_no_diff(format: Format, command: &str) -> anyhow::Result<()> {
    anyhow::ensure!(format != Format::Diff, "`renym {command}` has no diff format");
    anyhow::ensure!(format != Format::WorkspaceEdit, "`renym {command}` has no edit to print");
    Ok(())
}

/// One change in words, as in `rename a.b to c`.
pub(crate) fn describe(change: &Change) -> String {
    let Change { kind, from, to, .. } = change;
    match kind {
        ChangeKind::Rename => format!("rename {from} to {to}"),
        ChangeKind::Move => format!("move {from} to {to}"),
        ChangeKind::Copy => format!("copy {from} to {to}"),
        _ => format!("rewrite {from:?} to {to:?}"),
    }
}

fn is_references(report: &Report) -> bool {
    matches!(report.subject, Subject::References)
}
