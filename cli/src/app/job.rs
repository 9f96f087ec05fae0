//! A question about the workspace, in a form that this process or a daemon can answer.

use std::time::Instant;

use renym_engine::{
    Cancelled, Change, Plan, Refusal, Request, Stats, SymbolKind, Workspace, apply,
};
use serde::{Deserialize, Serialize};

use super::check;
use super::manifest::Entry;
use super::paths::top_name;
use super::planner::Planner;
use super::report::{Report, Selection, Subject};
use super::selection::Choice;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Job {
    pub task: Task,
    pub planner: Planner,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Task {
    /// Plan `request`, together with those of `entries` that are pending.
    Plan {
        request: Request,
        entries: Vec<Entry>,
        /// Where further renames come from.
        choice: Option<Choice>,
        allow_dirty: bool,
    },
    Find {
        text: String,
        kinds: Vec<SymbolKind>,
        limit: usize,
    },
    References {
        target: String,
        strict: bool,
    },
    /// Give the state of each entry. `rules` has no changes of its own.
    Check {
        rules: Request,
        entries: Vec<Entry>,
    },
}

impl Job {
    pub(crate) fn answer(&self, workspace: &Workspace) -> Result<Report, Cancelled> {
        let mut report = match &self.task {
            Task::Plan { request, entries, choice, .. } => {
                let request =
                    check::request_for(request, &check::partition(workspace, entries)?.pending);
                match choice {
                    None => self.report(workspace, request)?,
                    Some(choice) => {
                        self.widened(workspace, request, choice, |it| choice.select(workspace, it))?
                    }
                }
            }
            Task::Find { text, kinds, limit } => match workspace.find(text, kinds, *limit) {
                Ok(found) => Report::new(Subject::Symbols(found), Plan::default()),
                Err(refusal) => Report::refused(refusal),
            },
            Task::References { target, strict } => {
                let plan = self.planner.shielded(workspace.references(target, *strict)?);
                Report::new(Subject::References, plan)
            }
            Task::Check { rules, entries } => {
                check::check(&self.planner, workspace, rules, entries)?
            }
        };
        if let Some(run) = apply::interrupted(workspace.root()) {
            report.plan.notes.push(format!(
                "run {} was interrupted and the tree may be half written; `renym undo` restores it",
                run.id
            ));
        }
        Ok(report)
    }

    /// The report on `request`, which takes the place of `earlier` and keeps what that has found out.
    pub(crate) fn replan(
        &self,
        workspace: &Workspace,
        request: Request,
        earlier: Report,
    ) -> Result<Report, Cancelled> {
        Ok(Report { outcome: earlier.outcome, ..self.report(workspace, request)? })
    }

    /// `earlier`, with only those of its chosen renames that are `picked`, and can land without the rest.
    pub(crate) fn narrowed(
        &self,
        workspace: &Workspace,
        earlier: Report,
        picked: &[bool],
    ) -> Result<Report, Cancelled> {
        let (Task::Plan { choice: Some(choice), .. }, Some(request), Some(typed), Some(selection)) =
            (&self.task, earlier.request(), earlier.typed(), &earlier.outcome.selection)
        else {
            return Ok(earlier);
        };
        let mut request = request.clone();
        request.changes = typed.to_vec();
        self.widened(workspace, request, choice, |it| {
            choice.narrow(workspace, it, selection, picked)
        })
    }

    /// The report on `request` with the renames that `select` adds to it.
    fn widened(
        &self,
        workspace: &Workspace,
        mut request: Request,
        choice: &Choice,
        select: impl FnOnce(&Request) -> Result<Selection, Refusal>,
    ) -> Result<Report, Cancelled> {
        let selection = match select(&request) {
            Ok(selection) => selection,
            Err(refusal) => {
                // The request's own plan has every refusal, and knows of a cancellation.
                let own =
                    Report::planned(workspace, request.clone(), workspace.plan(&request)?, true)?;
                return Ok(if own.plan.refusal.is_some() { own } else { Report::refused(refusal) });
            }
        };
        request.changes.extend(selection.chosen.iter().map(|it| choice.change(it)));
        let mut report = self.report(workspace, request)?;
        report.outcome.selection = Some(selection);
        Ok(report)
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Result<Report, Cancelled> {
        let plan = self.planner.plan(workspace, &request)?;
        let allow_dirty = matches!(self.task, Task::Plan { allow_dirty: true, .. });
        Report::planned(workspace, request, plan, allow_dirty)
    }
}

/// `changes`, with each position, path or short form replaced by the name that `plan` found there. A name
/// stays true as the files change.
pub(crate) fn by_name(changes: &[Change], plan: &Plan) -> Vec<Change> {
    let mut changes = changes.to_vec();

    for (change, target) in changes.iter_mut().filter(|it| it.kind.has_target()).zip(&plan.targets)
    {
        let is_path = change.from.contains('/') || change.from.ends_with(".py");
        // A full name starts with its top-level package, whichever module it goes through.
        if is_path
            || top_name(&change.from) != top_name(&target.name)
            || change.from.contains(".py:")
        {
            change.from.clone_from(&target.name);
        }
    }
    changes
}

/// What an answer cost.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Work {
    pub files_searched: u64,
    pub files_parsed: u64,
    pub files_resolved: u64,
    pub queries: u64,
    pub milliseconds: u64,
    pub files_loaded: u64,
    pub recalled: u64,
}

impl Work {
    pub(crate) fn between(before: Stats, after: Stats, started: Instant) -> Self {
        Self {
            files_searched: after.files_searched.saturating_sub(before.files_searched),
            files_parsed: after.files_parsed.saturating_sub(before.files_parsed),
            files_resolved: after.files_resolved.saturating_sub(before.files_resolved),
            queries: after.queries.saturating_sub(before.queries),
            milliseconds: started.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
            files_loaded: after.files_loaded.saturating_sub(before.files_loaded),
            recalled: after.recalled.saturating_sub(before.recalled),
        }
    }

    /// The line that `--stats` prints. `source` is `cold` or `daemon`.
    pub(crate) fn line(self, source: &str) -> String {
        let Self {
            files_searched,
            files_parsed,
            files_resolved,
            queries,
            milliseconds,
            files_loaded,
            recalled,
        } = self;
        format!(
            "stats: source={source} files_searched={files_searched} files_parsed={files_parsed} \
             files_resolved={files_resolved} queries={queries} milliseconds={milliseconds} \
             files_loaded={files_loaded} recalled={recalled}\n"
        )
    }
}
