//! What the tools do, and what they remember: the warm workspace, and the plans that were shown.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

use anyhow::{Context, Result, bail, ensure};
use renym_engine::watch::{Detection, Watcher};
use renym_engine::{
    Answer, Change, ChangeKind, Plan, Refusal, RefusalCode, Request, Workspace, apply,
};
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

use super::arguments::{self, Pair};
use super::lists::{self, Page};
use crate::app::job::{Job, Task};
use crate::app::project::{self, Project};
use crate::app::report::{Report, Status};
use crate::app::selection::{Choice, Keeping, Source};
use crate::args::{Decisions, Global, Mcp, Writing, kind_named};
use crate::commands::why;
use crate::commands::writing::{self, Writer};
use crate::output::{Patch, brief};

/// How many plans are remembered.
const PLANS: usize = 16;

pub(super) struct Session {
    args: Mcp,
    global: Global,
    watcher: Option<Watcher>,
    /// The newest is first.
    shown: VecDeque<Shown>,
    /// The runs that this server has applied and not undone.
    runs: Vec<u64>,
}

struct Shown {
    id: String,
    choice: Option<Choice>,
    report: Report,
    /// See [`fingerprint`].
    fingerprint: u64,
}

impl Session {
    pub(super) fn new(args: Mcp, global: Global) -> Self {
        Self { args, global, watcher: None, shown: VecDeque::new(), runs: Vec::new() }
    }

    pub(super) fn trim(&mut self) {
        self.watcher.iter_mut().for_each(Watcher::trim);
    }

    /// Catches up with the disk and the manifest.
    fn sync(&mut self) -> Result<Project> {
        let project = Project::load(&self.global, None)?.at_root();
        let detection = if self.args.poll { Detection::Polling } else { Detection::Events };
        match &mut self.watcher {
            Some(watcher) => _ = watcher.sync(&project.options)?,
            None => self.watcher = Some(Watcher::open(&project.options, detection, || ())?),
        }
        Ok(project)
    }

    fn workspace(&self) -> Result<&Workspace> {
        Ok(self.watcher.as_ref().context("the project is not open")?.workspace())
    }

    fn rules(&self, project: &Project) -> Result<Request> {
        project.request(&self.args.rules, &Decisions(Vec::new()))
    }

    pub(super) fn find(&mut self, args: arguments::Find) -> Result<Value> {
        let kinds = args.kinds.iter().map(|it| kind_named(it).map_err(anyhow::Error::msg));
        let (kinds, page) =
            (kinds.collect::<Result<Vec<_>>>()?, Page { offset: args.offset, limit: args.limit });
        self.sync()?;
        let found = self.workspace()?.find(&args.text, &kinds, page.end())?;
        Ok(page.of(&found.symbols, found.total, |it| json!(it)))
    }

    pub(super) fn uses(&mut self, args: arguments::Uses) -> Result<Value> {
        let project = self.sync()?;
        let (target, strict) = (project.target(&args.target), self.rules(&project)?.strict);
        let report = project.job(Task::References { target, strict }).answer(self.workspace()?)?;
        let Some(target) = report.plan.targets.first().filter(|_| report.plan.refusal.is_none())
        else {
            return Ok(brief::of(&report));
        };
        let patch = Patch::new(self.workspace()?, &report.plan)?;
        let mut body =
            lists::uses(&report.plan, &patch, Page { offset: args.offset, limit: args.limit });
        body["target"] = json!(target.name);
        body["unsure"] = json!(report.plan.summary.blocking);
        Ok(body)
    }

    pub(super) fn rename(&mut self, args: arguments::Rename) -> Result<Value> {
        let keeping =
            Keeping { pin: args.pin, migration: args.migration, deprecate: args.deprecate };
        let pairs = [Pair { target: args.target, new: args.new }].into_iter().chain(args.also);
        let choice = args.related.then_some(Choice { source: Source::Related, keeping });
        self.plan(pairs.map(|it| Change::rename(it.target, it.new)), keeping, choice)
    }

    pub(super) fn relocate(&mut self, args: arguments::Move) -> Result<Value> {
        let keeping = Keeping { pin: args.pin, deprecate: args.deprecate, ..Keeping::default() };
        let change = |it: Pair| {
            let mut change = Change::new(ChangeKind::Move, it.target, it.new);
            (change.parents, change.merge) = (args.parents, args.merge);
            change.with_dependencies = args.with_dependencies;
            change
        };
        let pairs = [Pair { target: args.target, new: args.new }].into_iter().chain(args.also);
        self.plan(pairs.map(change), keeping, None)
    }

    fn plan(
        &mut self,
        changes: impl Iterator<Item = Change>,
        keeping: Keeping,
        choice: Option<Choice>,
    ) -> Result<Value> {
        let project = self.sync()?;
        let mut request = self.rules(&project)?;
        for mut change in changes {
            change.from = project.target(&change.from);
            keeping.add_to(&mut change);
            request.changes.push(change);
        }
        let report = job(&project, request, choice.clone()).answer(self.workspace()?)?;
        self.offer(report, choice)
    }

    /// Remembers `report`, and gives it in brief with its id.
    fn offer(&mut self, report: Report, choice: Option<Choice>) -> Result<Value> {
        let mut body = brief::of(&report);
        if report.plan.refusal.is_none() {
            let fingerprint = fingerprint(self.workspace()?, &report.plan)?;
            let mut hasher = Xxh3::new();
            (fingerprint, report.request()).hash(&mut hasher);
            let id = format!("{:012x}", hasher.finish() >> 16);
            body["plan"] = json!(id);
            self.shown.retain(|it| it.id != id);
            self.shown.push_front(Shown { id, choice, report, fingerprint });
            self.shown.truncate(PLANS);
        }
        Ok(body)
    }

    fn shown(&self, id: &str) -> Result<&Shown> {
        let found = self.shown.iter().find(|it| it.id == id);
        found.with_context(|| {
            format!("`{id}` is not one of the last {PLANS} plans, or has been applied; plan again")
        })
    }

    /// The plan `id` as the disk gives it now, or a refusal if that is not what was shown.
    fn current(&self, project: &Project, id: &str) -> Result<Report> {
        let (shown, workspace) = (self.shown(id)?, self.workspace()?);
        let (then, mut request) =
            (shown.report.request().cloned().unwrap_or_default(), self.rules(project)?);
        (request.changes, request.decisions) = (then.changes, then.decisions);
        let mut report = job(project, request, None).answer(workspace)?;
        if fingerprint(workspace, &report.plan).ok() != Some(shown.fingerprint) {
            let message = "the files have changed since this plan was shown; plan again";
            return Ok(Report::refused(Refusal::new(RefusalCode::StalePlan, message)));
        }
        report.outcome.selection.clone_from(&shown.report.outcome.selection);
        Ok(report)
    }

    pub(super) fn show(&mut self, args: arguments::Show) -> Result<Value> {
        let page = Page { offset: args.offset, limit: args.limit };
        if !matches!(args.list, arguments::List::Diff) {
            return Ok(lists::of_plan(
                &self.shown(&args.plan)?.report,
                &Patch::default(),
                args.list,
                page,
            ));
        }
        let project = self.sync()?;
        let report = self.current(&project, &args.plan)?;
        Ok(match report.plan.refusal {
            Some(_) => brief::of(&report),
            None => lists::of_plan(
                &report,
                &Patch::new(self.workspace()?, &report.plan)?,
                args.list,
                page,
            ),
        })
    }

    pub(super) fn explain(&mut self, args: arguments::Explain) -> Result<Value> {
        let project = self.sync()?;
        let strict = self.rules(&project)?.strict;
        Ok(match why::sites(&project, self.workspace()?, &args.target, &args.site, strict)? {
            Ok(sites) => {
                Page { offset: 0, limit: None }.of(&sites, sites.len(), lists::explanation)
            }
            Err(refusal) => brief::of(&Report::refused(refusal)),
        })
    }

    pub(super) fn decide(&mut self, args: arguments::Decide) -> Result<Value> {
        let project = self.sync()?;
        let (mut report, choice) =
            (self.current(&project, &args.plan)?, self.shown(&args.plan)?.choice.clone());
        let Some(mut request) = report.request().filter(|_| report.plan.refusal.is_none()).cloned()
        else {
            return Ok(brief::of(&report));
        };
        if let Some(site) = args.accept.iter().find(|it| args.reject.contains(it)) {
            bail!("`{site}` is both accepted and rejected");
        }
        let answers = [(Answer::Accept, args.accept), (Answer::Reject, args.reject)];
        let answers = answers
            .into_iter()
            .flat_map(|(answer, sites)| sites.into_iter().map(move |it| (answer, it)));
        request
            .decisions
            .extend(project.request(&self.args.rules, &Decisions(answers.collect()))?.decisions);
        let job = job(&project, Request::default(), choice.clone());
        report = job.replan(self.workspace()?, request, report)?;
        if !args.leave_out.is_empty() {
            let chosen = report.outcome.selection.iter().flat_map(|it| &it.chosen);
            let chosen: Vec<_> = chosen.map(|it| &it.definition.target).collect();
            if let Some(unknown) = args.leave_out.iter().find(|it| !chosen.contains(it)) {
                bail!("`{unknown}` is not in the plan's list `chosen`");
            }
            let picked: Vec<_> = chosen.iter().map(|it| !args.leave_out.contains(it)).collect();
            report = job.narrowed(self.workspace()?, report, &picked)?;
        }
        self.offer(report, choice)
    }

    pub(super) fn apply(&mut self, args: arguments::Apply) -> Result<Value> {
        let is_complete = self.shown(&args.plan)?.report.status == Status::DryRun;
        if !is_complete {
            let message = "the plan has blocking sites; settle them with `decide`, and apply the plan that it gives";
            return Ok(brief::of(&Report::refused(Refusal::new(RefusalCode::Incomplete, message))));
        }
        if let Err(error) = writing::recover(&self.global)? {
            return Ok(brief::of(&Report::failed(error)));
        }
        let project = self.sync()?;
        let mut report = self.current(&project, &args.plan)?;
        if report.status == Status::DryRun {
            Writer::new(&Writing::default())?.in_server().write(
                &project,
                self.workspace()?,
                &mut report,
                None,
            )?;
        }
        if report.status == Status::Applied {
            self.shown.retain(|it| it.id != args.plan);
            self.runs.extend(report.outcome.run);
        }
        Ok(brief::of(&report))
    }

    /// With no run given, it does not reach for one that the user made.
    pub(super) fn undo(&mut self, args: arguments::Undo) -> Result<Value> {
        let run = args.run.or(self.runs.last().copied());
        ensure!(run.is_some(), "this server has applied nothing; give the `run`");
        Ok(match apply::undo(&project::root(&self.global)?, run) {
            Ok(run) => {
                self.runs.retain(|it| *it != run.id);
                json!({ "status": "undone", "run": run.id, "description": run.description })
            }
            Err(error) => brief::of(&Report::failed(error)),
        })
    }

    pub(super) fn check(&mut self, args: arguments::Check) -> Result<Value> {
        let project = self.sync()?;
        project.require_manifest()?;
        let task =
            Task::Check { rules: self.rules(&project)?, entries: project.entries().to_vec() };
        let report = project.job(task).answer(self.workspace()?)?;
        let mut body = brief::of(&report);
        body["findings"] =
            lists::findings(&report, Page { offset: args.offset, limit: args.limit });
        Ok(body)
    }
}

/// An agent's work is seldom committed, and a move carries uncommitted changes along.
fn job(project: &Project, request: Request, choice: Option<Choice>) -> Job {
    project.job(Task::Plan { request, entries: Vec::new(), choice, allow_dirty: true })
}

/// A hash of all that `plan` does or stops at, and of the files that it edits.
fn fingerprint(workspace: &Workspace, plan: &Plan) -> Result<u64> {
    let mut hasher = Xxh3::new();
    let blocking: Vec<_> = plan.blocking().collect();
    let Plan { targets, edits, moves, creates, deletes, links, refusal, .. } = plan;
    serde_json::to_vec(&(targets, edits, moves, creates, deletes, links, refusal, blocking))?
        .hash(&mut hasher);
    workspace.rewrites(plan)?.iter().for_each(|it| it.before.hash(&mut hasher));
    Ok(hasher.finish())
}
