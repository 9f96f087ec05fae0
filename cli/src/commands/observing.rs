//! `--observe`: a plan, made again in the light of a run of the project's code.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Result;
use renym_engine::apply::Verify;
use renym_engine::{Evidence, Location, Reason, Refusal, RefusalCode, Residue, Workspace};

use crate::app::job::Job;
use crate::app::observe;
use crate::app::report::{Observation, Report, Status};
use crate::{progress, terminal};

/// The rule of the blocks that a run adds.
const RULE: &str = "observed";

/// `report` with what `command`, which was typed as `line`, shows. If that is nothing, the report
/// says why, and is otherwise as it was.
pub(super) fn observe(
    (line, command): (&str, &Verify),
    job: &Job,
    workspace: &Workspace,
    mut report: Report,
) -> Result<Report> {
    if report.plan.targets.is_empty() {
        report.plan.notes.push("nothing is observed, since no symbol is renamed".to_owned());
        return Ok(report);
    }
    let mut request = report.request().cloned().unwrap_or_default();
    let probes = match workspace.probes(&request, &report.plan) {
        Ok(probes) => probes,
        Err(refusal) => return Ok(Report::refused(refusal)),
    };
    let interrupt = terminal::defer_signals()?;
    let record = || observe::record(command, workspace.root(), &probes, &interrupt);
    let recorded = progress::showing(|| "observing".to_owned(), record);
    terminal::resume_signals();
    if interrupt.load(Ordering::Relaxed) {
        report.fail(Refusal::new(RefusalCode::Interrupted, "the run was interrupted").into());
        return Ok(report);
    }
    let mut outcome = Observation { command: line.to_owned(), ..Observation::default() };
    match recorded.and_then(|it| Ok(workspace.check_observations(&it).map(|()| it)?)) {
        Err(error) => outcome.failure = Some(error.to_string()),
        Ok(observations) => {
            request.observations = Some(Arc::new(observations));
            report = progress::planning(workspace, || job.replan(workspace, request, report))?;
            let plan = &report.plan;
            outcome.edited =
                plan.edits.iter().filter(|it| it.evidence == Evidence::Observed).count();
            outcome.left = plan.residue.iter().filter(|it| it.reason == Reason::Observed).count();
            outcome.found = plan.blocking().filter(|it| is_found(it)).count();
        }
    }
    report.outcome.observe = Some(outcome);
    Ok(report)
}

/// Refuses a complete plan that a failed run was to check, since its exit status would say that it had.
pub(super) fn require_success(report: &mut Report) {
    let outcome = report.outcome.observe.as_ref().filter(|_| report.status == Status::DryRun);
    if let Some(why) = outcome.and_then(|it| it.failure.clone()) {
        let message = format!("nothing was observed, since {why}");
        report.fail(Refusal::new(RefusalCode::BaselineFailed, message).into());
    }
}

/// Refuses to store a plan in which a decision goes against a proof. Only the run opened that site,
/// so without the run the decision would count for nothing.
pub(super) fn require_storable(
    job: &Job,
    workspace: &Workspace,
    report: &mut Report,
) -> Result<()> {
    let Some(mut request) = report.request().filter(|it| it.observations.is_some()).cloned() else {
        return Ok(());
    };
    request.observations = None;
    let (observed, plain) = (&report.plan, job.planner.plan(workspace, &request)?);
    let is_edit = |at: &&Location| plain.edits.binary_search_by(|it| it.at.cmp(at)).is_ok();
    let accepted = observed.edits.iter().filter(|it| it.rule.as_deref() == Some(RULE));
    let rejected = observed.residue.iter().filter(|it| it.reason == Reason::Rejected);
    let accepted = accepted.map(|it| &it.at).find(|it| !is_edit(it));
    if let Some(at) = accepted.or_else(|| rejected.map(|it| &it.at).find(is_edit)) {
        let message = format!(
            "the decision at {at} goes against analysis, and holds only with this run; use --apply in place of storing the plan"
        );
        report.fail(Refusal::new(RefusalCode::Incomplete, message).into());
    }
    Ok(())
}

/// A manifest cannot hold a block, so a later run of its entry would go past what only this one found.
pub(super) fn can_be_saved(report: &mut Report) -> bool {
    let has_failed = report.outcome.observe.as_ref().is_some_and(|it| it.failure.is_some());
    let why = match report.plan.blocking().any(is_found) {
        true => "while a block that only the observed run shows is open",
        false if has_failed => "since nothing was observed",
        false => return true,
    };
    report.plan.notes.push(format!("nothing is saved {why}"));
    false
}

/// Whether only the run knows of this block.
fn is_found(site: &Residue) -> bool {
    site.rule.as_deref() == Some(RULE)
}
