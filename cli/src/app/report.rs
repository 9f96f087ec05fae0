//! What a command found or did, before it takes a format.

use std::path::PathBuf;

use renym_engine::apply::{self, ApplyError};
use renym_engine::{
    Cancelled, Change, Edit, Found, Location, Obstacle, Plan, Proposal, Refusal, Request, Workspace,
};
use serde::Serialize;

use super::{proposals, step, trial};
use crate::exit::Exit;

pub(crate) struct Report {
    pub status: Status,
    pub subject: Subject,
    pub plan: Plan,
    pub outcome: Outcome,
}

/// What the report's plan is a plan of.
pub(crate) enum Subject {
    Request(Request),
    References,
    /// A search by name, which has no plan.
    Symbols(Found),
    /// The packs, as they were typed.
    Migration(Vec<String>),
    /// A manifest. The plan holds the findings of all of its entries.
    Entries(Vec<EntryReport>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    DryRun,
    Applied,
    Blocked,
    Refused,
    RolledBack,
    Unrestored,
}

/// What was written, and where.
#[derive(Default, Serialize)]
pub(crate) struct Outcome {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<Branch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<Verification>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub then: Option<FollowUp>,
    #[serde(flatten)]
    pub selection: Option<Selection>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second_opinion: Option<Comparison>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observe: Option<Observation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upgrade: Option<Upgrade>,
    /// How many edits `check --fix` made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed: Option<usize>,
    /// The manifest, saved plan or packet that a dry run wrote.
    #[serde(skip)]
    pub saved: Vec<PathBuf>,
}

#[derive(Serialize)]
pub(crate) struct Branch {
    pub name: String,
    pub commit: String,
}

#[derive(Serialize)]
pub(crate) struct Verification {
    pub command: String,
    pub passed: bool,
    pub affected_tests: Vec<String>,
}

/// What `--observe` ran, and how many sites that settled or added.
#[derive(Default, Serialize)]
pub(crate) struct Observation {
    pub command: String,
    /// Why nothing of the run is used.
    pub failure: Option<String>,
    pub edited: usize,
    pub left: usize,
    pub found: usize,
}

/// The step that `upgrade` takes, and how it was tried.
#[derive(Serialize)]
pub(crate) struct Upgrade {
    #[serde(flatten)]
    pub step: step::Summary,
    pub trial: Option<trial::Outcome>,
    pub proposals: Vec<proposals::Outcome>,
}

/// What `--then` ran.
#[derive(Serialize)]
pub(crate) struct FollowUp {
    pub commands: Vec<String>,
    /// The files that changed meanwhile, although the plan leaves them alone.
    pub other_files: Vec<String>,
}

/// What `--related` or `bulk` found.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Selection {
    /// These are the last changes of the request.
    pub chosen: Vec<Proposal>,
    pub skipped: Vec<Skipped>,
    /// How many more names only share a target's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untied: Option<usize>,
}

#[derive(Clone, Serialize)]
pub(crate) struct Skipped {
    #[serde(flatten)]
    pub proposal: Proposal,
    #[serde(flatten)]
    pub obstacle: Obstacle,
}

/// The sites that renym and another server edit, before the server's answer settled any.
#[derive(Serialize)]
pub(crate) struct Comparison {
    pub command: String,
    pub both: Vec<Location>,
    pub only_renym: Vec<Location>,
    pub only_server: Vec<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Ready,
    Blocked,
    Refused,
    Done,
    StaleUses,
}

impl State {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Blocked => "blocked",
            Self::Refused => "refused",
            Self::Done => "done",
            Self::StaleUses => "stale_uses",
        }
    }
}

/// Entries that only make sense together share one plan, and so one state and one set of counts.
#[derive(Serialize)]
pub(crate) struct EntryReport {
    #[serde(flatten)]
    pub change: Change,
    pub manifest: String,
    pub line: u32,
    pub state: State,
    pub edits: usize,
    pub blocking: usize,
    pub refusal: Option<Refusal>,
    /// The edits that `check --fix` would make. They are listed under a group's first entry.
    pub stale_uses: Vec<Edit>,
}

impl Report {
    pub(crate) fn new(subject: Subject, plan: Plan) -> Self {
        let failing = |entry: &EntryReport| !matches!(entry.state, State::Ready | State::Done);
        let status = match &subject {
            Subject::Entries(entries) if entries.iter().any(failing) => Status::Blocked,
            _ if plan.refusal.is_some() => Status::Refused,
            _ if !plan.is_complete() => Status::Blocked,
            _ => Status::DryRun,
        };
        Self { status, subject, plan, outcome: Outcome::default() }
    }

    /// The report on `request`, which is a refusal if writing its plan would be one.
    pub(crate) fn planned(
        workspace: &Workspace,
        request: Request,
        mut plan: Plan,
        allow_dirty: bool,
    ) -> Result<Self, Cancelled> {
        apply::rehearse(workspace, &mut plan, allow_dirty)?;
        Ok(Self::new(Subject::Request(request), plan))
    }

    pub(crate) fn refused(refusal: Refusal) -> Self {
        Self::new(Subject::Request(Request::default()), Plan::refused(refusal))
    }

    pub(crate) fn failed(error: ApplyError) -> Self {
        let mut report = Self::new(Subject::Request(Request::default()), Plan::default());
        report.fail(error);
        report
    }

    /// Records that the plan was not written.
    pub(crate) fn fail(&mut self, error: ApplyError) {
        let (status, refusal) = Status::of(error);
        self.status = status;
        if status == Status::Refused {
            let targets = std::mem::take(&mut self.plan.targets);
            self.plan = Plan::default();
            self.plan.targets = targets;
        }
        self.plan.refusal = Some(refusal);
    }

    /// A migration that withholds a file is unfinished, whatever else it wrote.
    pub(crate) fn exit(&self) -> Exit {
        match self.status.exit() {
            Exit::Success if !self.plan.withheld.is_empty() => Exit::Blocked,
            exit => exit,
        }
    }

    pub(crate) fn request(&self) -> Option<&Request> {
        match &self.subject {
            Subject::Request(request) => Some(request),
            _ => None,
        }
    }

    /// The plan's refusal, unless it is listed among those of its entries.
    pub(crate) fn overall_refusal(&self) -> Option<&Refusal> {
        let Plan { refusal, refusals, .. } = &self.plan;
        refusal.as_ref().filter(|it| refusals.iter().all(|entry| entry.refusal != **it))
    }

    /// The request's changes, without those that were chosen for it.
    pub(crate) fn typed(&self) -> Option<&[Change]> {
        let changes = &self.request()?.changes;
        changes
            .get(..changes.len() - self.outcome.selection.as_ref().map_or(0, |it| it.chosen.len()))
    }

    pub(crate) fn entries(&self) -> Option<&[EntryReport]> {
        match &self.subject {
            Subject::Entries(entries) => Some(entries),
            _ => None,
        }
    }
}

impl Status {
    pub(crate) fn of(error: ApplyError) -> (Self, Refusal) {
        match error {
            ApplyError::Refused(refusal) => (Self::Refused, refusal),
            ApplyError::RolledBack(refusal) => (Self::RolledBack, refusal),
            ApplyError::Unrestored(refusal) => (Self::Unrestored, refusal),
            other => {
                let code = renym_engine::RefusalCode::InternalError;
                (Self::Unrestored, Refusal::new(code, other.to_string()))
            }
        }
    }

    pub(crate) fn exit(self) -> Exit {
        match self {
            Self::DryRun | Self::Applied => Exit::Success,
            Self::Blocked => Exit::Blocked,
            Self::Refused => Exit::Refused,
            Self::RolledBack => Exit::RolledBack,
            Self::Unrestored => Exit::Unrestored,
        }
    }
}
