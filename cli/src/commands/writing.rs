//! Handing a complete plan to the engine, with the manifest's update in the same transaction.

use std::time::Duration;

use anyhow::{Context, Result};
use renym_engine::apply::{self, Amendment, ApplyError, ApplyOptions, Verify};
use renym_engine::{Change, Plan, Workspace};

use super::saving::Record;
use crate::app::job;
use crate::app::manifest::edit::{self, Editor};
use crate::app::paths;
use crate::app::project::{self, Project};
use crate::app::report::{Branch, FollowUp, Report, Status, Subject, Verification};
use crate::args::{Global, Writing};
use crate::{output, progress, terminal};

/// Restores a killed run. A writing command does this before it reads anything, the manifest
/// included.
pub(super) fn recover(global: &Global) -> Result<Result<(), ApplyError>> {
    Ok(apply::recover(&project::root(global)?).map(|runs| {
        for run in runs {
            terminal::note(&format!("run {} was interrupted; what it wrote is restored", run.id));
        }
    }))
}

pub(super) struct Writer<'a> {
    args: &'a Writing,
    verify: Option<Verify>,
    then: Vec<Verify>,
    defers_signals: bool,
}

impl<'a> Writer<'a> {
    /// Checks the flags, so that a mistake in them is found before the planning.
    pub(super) fn new(args: &'a Writing) -> Result<Self> {
        let verify = args.verify.as_deref().map(|it| command("--verify", it, args.verify_timeout));
        let then = args.then.iter().map(|it| command("--then", it, args.then_timeout));
        let (verify, then) = (verify.transpose()?, then.collect::<Result<_>>()?);
        Ok(Self { args, verify, then, defers_signals: true })
    }

    /// For a process that stays, and sees to its own signals.
    pub(super) fn in_server(self) -> Self {
        Self { defers_signals: false, ..self }
    }

    /// Writes the report's plan, and records in the report how that went.
    pub(super) fn write(
        &self,
        project: &Project,
        workspace: &Workspace,
        report: &mut Report,
        record: Option<&Record>,
    ) -> Result<()> {
        let changes =
            report.request().map(|it| job::by_name(&it.changes, &report.plan)).unwrap_or_default();
        let mut options = ApplyOptions::default();
        options.description = match &report.subject {
            _ if let Some(upgrade) = &report.outcome.upgrade => output::upgrade::subject(upgrade),
            Subject::Migration(packs) => format!("Migrate with {}", packs.join(", ")),
            _ => description(&changes),
        };
        options.verify = self.verify.clone();
        options.amendments.extend(amendment(project, workspace, report, &changes, record)?);
        options.then.clone_from(&self.then);
        if self.defers_signals {
            options.interrupt = terminal::defer_signals()?;
        }

        let Report { plan, outcome, .. } = report;
        outcome.verify = self.args.verify.clone().map(|command| Verification {
            command,
            passed: false,
            affected_tests: workspace.affected_tests(plan),
        });
        let activity = if self.verify.is_some() { "writing and verifying" } else { "writing" };
        let written = progress::showing(
            || activity.to_owned(),
            || {
                match self.args.branch.clone() {
                    Some(name) => {
                        let commit = apply::commit_to_branch(workspace, plan, &name, &options)?;
                        outcome.branch = Some(Branch { name, commit });
                    }
                    None => {
                        let run = apply::apply(workspace, plan, &options)?;
                        outcome.run = run.as_ref().map(|run| run.id);
                        outcome.then = run.filter(|_| !self.then.is_empty()).map(|run| FollowUp {
                            commands: self.args.then.clone(),
                            other_files: run.others,
                        });
                    }
                }
                Ok(())
            },
        );
        match written {
            Ok(()) => {
                // With nothing to write, the command was never run.
                outcome.verify.take_if(|_| outcome.run.is_none());
                outcome.verify.iter_mut().for_each(|verify| verify.passed = true);
                report.status = Status::Applied;
                // A manifest outside the project is no part of the transaction.
                if let Some(record) = record.filter(|_| options.amendments.is_empty()) {
                    record.write_pending(project)?;
                }
            }
            Err(error) => report.fail(error),
        }
        Ok(())
    }
}

pub(super) fn command(flag: &str, line: &str, timeout: Option<Duration>) -> Result<Verify> {
    let words = shlex::split(line).with_context(|| format!("{flag} has an unclosed quote"))?;
    let (program, arguments) =
        words.split_first().with_context(|| format!("{flag} needs a command"))?;
    let mut command = Verify::new(program, arguments.to_vec());
    command.timeout = timeout;
    Ok(command)
}

fn description(changes: &[Change]) -> String {
    let mut text = match changes {
        [] => "repair stale uses".to_owned(),
        [only] => output::describe(only),
        [first, rest @ ..] => format!("{}, and {} more", output::describe(first), rest.len()),
    };
    text[..1].make_ascii_uppercase();
    text
}

/// The manifest as it must be once `changes` have landed, if that differs from what the plan
/// leaves.
fn amendment(
    project: &Project,
    workspace: &Workspace,
    report: &Report,
    changes: &[Change],
    record: Option<&Record>,
) -> Result<Option<Amendment>> {
    let typed = report.request().map(|it| it.changes.as_slice()).unwrap_or_default();
    let landing: Vec<&Change> = typed.iter().chain(changes).collect();
    let marks_an_entry = project.entries().iter().filter(|entry| !entry.done).any(|entry| {
        landing
            .iter()
            .any(|it| it.to == entry.change.to && edit::same_target(it, &entry.change.from))
    });
    if record.is_none() && !marks_an_entry {
        return Ok(None);
    }
    let path = project.manifest_path();
    let Some(name) = paths::behind_links(&project.root, &path) else {
        terminal::note("the manifest is outside the project, so its entries are not marked done");
        return Ok(None);
    };

    // `pyproject.toml` can be both the manifest and a file that the plan edits.
    let mut own_edits = Plan::default();
    own_edits.edits.extend(report.plan.edits.iter().filter(|edit| *edit.at.path == *name).cloned());
    let (before, edited) = match workspace.rewrites(&own_edits)?.pop() {
        Some(rewrite) => (Some(rewrite.before), Some(rewrite.after)),
        None => (project.manifest.as_ref().map(|_| std::fs::read(&path)).transpose()?, None),
    };
    let mut editor = Editor::new(&path, edited.as_deref().or(before.as_deref()))?;
    record.map(|record| record.add_to(&mut editor)).transpose()?;
    // A request and its by-name form are one change, and must mark only one entry.
    for (typed, named) in typed.iter().zip(changes) {
        editor.mark_done(typed, &named.from)?;
        if named != typed {
            editor.mark_done(named, &named.from)?;
        }
    }
    Ok(Some(Amendment::new(name, before, editor.finish())))
}
