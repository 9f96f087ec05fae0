//! A question about the workspace, in a form that this process or a daemon can answer.

use std::time::Instant;

use renym_engine::{Cancelled, Change, Plan, Request, Site, Stats, Workspace, apply};
use serde::{Deserialize, Serialize};

use super::check;
use super::manifest::Entry;
use super::planner::Planner;
use super::report::{Report, Subject};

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
        allow_dirty: bool,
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
            Task::Plan { request, entries, allow_dirty } => {
                let pending = check::partition(workspace, entries)?.pending;
                self.report(workspace, check::request_for(request, &pending), *allow_dirty)?
            }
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

    pub(crate) fn report(
        &self,
        workspace: &Workspace,
        request: Request,
        allow_dirty: bool,
    ) -> Result<Report, Cancelled> {
        let plan = self.planner.plan(workspace, &request)?;
        Report::planned(workspace, request, plan, allow_dirty)
    }
}

/// `changes`, with each position or path replaced by the name that `plan` found there. A name
/// stays true as the files change.
pub(crate) fn by_name(changes: &[Change], plan: &Plan) -> Vec<Change> {
    let mut changes = changes.to_vec();

    for (change, target) in changes.iter_mut().filter(|it| it.kind.has_target()).zip(&plan.targets)
    {
        let is_path = change.from.contains('/') || change.from.ends_with(".py");
        if is_path || matches!(change.from.parse(), Ok(Site::Position(..))) {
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
}

impl Work {
    pub(crate) fn between(before: Stats, after: Stats, started: Instant) -> Self {
        Self {
            files_searched: after.files_searched.saturating_sub(before.files_searched),
            files_parsed: after.files_parsed.saturating_sub(before.files_parsed),
            files_resolved: after.files_resolved.saturating_sub(before.files_resolved),
            queries: after.queries.saturating_sub(before.queries),
            milliseconds: started.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
        }
    }

    /// The line that `--stats` prints. `source` is `cold` or `daemon`.
    pub(crate) fn line(self, source: &str) -> String {
        let Self { files_searched, files_parsed, files_resolved, queries, milliseconds } = self;
        format!(
            "stats: source={source} files_searched={files_searched} files_parsed={files_parsed} \
             files_resolved={files_resolved} queries={queries} milliseconds={milliseconds}\n"
        )
    }
}
