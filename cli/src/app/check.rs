//! The state of a manifest's entries.

use std::collections::HashMap;

use renym_engine::{Answer, Cancelled, Change, Plan, RefusalCode, Request, Workspace, apply};

use super::manifest::Entry;
use super::paths::last_name;
use super::planner::Planner;
use super::report::{EntryReport, Report, State, Subject};

#[derive(Default)]
pub(crate) struct Partition<'a> {
    pub pending: Vec<&'a Entry>,
    pub done: Vec<&'a Entry>,
}

/// Tells the entries that have landed, marked or not, from the rest.
pub(crate) fn partition<'a>(
    workspace: &Workspace,
    entries: &'a [Entry],
) -> Result<Partition<'a>, Cancelled> {
    let mut partition = Partition::default();
    let changes = |done: bool| -> Vec<Change> {
        entries.iter().filter(|it| it.done == done).map(|it| it.change.clone()).collect()
    };
    let mut landed = workspace.have_landed(&changes(false), &changes(true))?.into_iter();
    for entry in entries {
        let done = entry.done || landed.next() == Some(true);
        if done { &mut partition.done } else { &mut partition.pending }.push(entry);
    }
    Ok(partition)
}

/// `base` with the changes of `entries`. Its own decisions come last, so they win ties.
pub(crate) fn request_for(base: &Request, entries: &[&Entry]) -> Request {
    let mut request = base.clone();
    request.changes.extend(entries.iter().map(|entry| entry.change.clone()));
    request.decisions.splice(..0, entries.iter().flat_map(|entry| entry.decisions.clone()));
    request
}

pub(crate) fn check(
    planner: &Planner,
    workspace: &Workspace,
    rules: &Request,
    entries: &[Entry],
) -> Result<Report, Cancelled> {
    let Partition { pending, done } = partition(workspace, entries)?;
    let mut findings = Findings::default();
    for (group, mut plan) in pending_plans(planner, workspace, rules, &pending)? {
        // Uncommitted work is normal while checking, and says nothing about an entry.
        apply::rehearse(workspace, &mut plan, true)?;
        let state = match &plan.refusal {
            Some(_) => State::Refused,
            None if plan.is_complete() => State::Ready,
            None => State::Blocked,
        };
        findings.add(&group, state, plan);
    }
    for (group, plan) in stale_plans(planner, workspace, rules, &done)? {
        let state = match &plan.refusal {
            Some(_) => State::Refused,
            None if plan.is_complete() && plan.edits.is_empty() => State::Done,
            None => State::StaleUses,
        };
        findings.add(&group, state, plan);
    }
    Ok(findings.finish())
}

type GroupPlans<'a> = Vec<(Vec<&'a Entry>, Plan)>;

/// Plans each group apart, so that one entry's trouble is not blamed on the others. `run` plans
/// them all together, though, so that plan has the last word on whether anything is wrong.
fn pending_plans<'a>(
    planner: &Planner,
    workspace: &Workspace,
    rules: &Request,
    pending: &[&'a Entry],
) -> Result<GroupPlans<'a>, Cancelled> {
    let plan = |group: Vec<&'a Entry>| {
        planner.plan(workspace, &request_for(rules, &group)).map(|plan| (group, plan))
    };
    let apart = groups(pending).into_iter().map(plan).collect::<Result<GroupPlans, _>>()?;
    if apart.len() < 2 {
        return Ok(apart);
    }
    let together = plan(pending.to_vec())?;
    let agree = together.1.is_complete() == apart.iter().all(|(_, plan)| plan.is_complete());
    Ok(if agree { apart } else { vec![together] })
}

/// For each group of landed entries, the plan that repairs the code that still has the old names.
pub(crate) fn stale_plans<'a>(
    planner: &Planner,
    workspace: &Workspace,
    rules: &Request,
    done: &[&'a Entry],
) -> Result<GroupPlans<'a>, Cancelled> {
    let mut plans = Vec::new();
    let groups = groups(done);
    let requests: Vec<_> = groups.iter().map(|group| request_for(rules, group)).collect();
    for (group, plan) in groups.into_iter().zip(workspace.stale_uses_of_each(&requests)?) {
        let mut plan = planner.shielded(plan);
        // An accepted site has its new name by now, so it is no news that its decision is idle.
        let mut decisions = group.iter().flat_map(|entry| &entry.decisions);
        if plan.is_complete() && decisions.any(|it| it.answer == Answer::Accept) {
            plan.notes.clear();
        }
        // A symbol that has since been removed or renamed again must not fail every later check.
        if plan.refusal.take_if(|it| it.code == RefusalCode::TargetNotFound).is_some() {
            let names: Vec<&str> = group.iter().map(|entry| entry.change.from.as_str()).collect();
            let names = names.join("`, `");
            plan.notes.push(format!("what `{names}` became is gone, so its entry can be removed"));
        }
        plans.push((group, plan));
    }
    Ok(plans)
}

/// One plan for all the landed entries whose stale uses can be repaired without a decision.
pub(crate) fn repair(
    planner: &Planner,
    workspace: &Workspace,
    rules: &Request,
    done: &[&Entry],
) -> Result<Option<Plan>, Cancelled> {
    let mut plans = stale_plans(planner, workspace, rules, done)?;
    plans.retain(|(_, plan)| plan.is_complete() && !plan.edits.is_empty());
    if plans.len() < 2 {
        return Ok(plans.pop().map(|(_, plan)| plan));
    }
    let all: Vec<&Entry> = plans.into_iter().flat_map(|(group, _)| group).collect();
    let landed: Vec<_> = done.iter().map(|entry| entry.change.clone()).collect();
    let plan = workspace.stale_uses(&request_for(rules, &all), &landed)?;
    Ok(Some(planner.shielded(plan)))
}

/// Splits `entries` so that swaps, chains and namesakes that are renamed together stay together.
fn groups<'a>(entries: &[&'a Entry]) -> Vec<Vec<&'a Entry>> {
    // Each group stands at the position of its last entry.
    let mut groups: Vec<Vec<&Entry>> = Vec::new();
    let mut places: HashMap<&str, usize> = HashMap::new();
    for &entry in entries {
        let mut related: Vec<_> =
            names(entry).iter().filter_map(|it| places.get(it).copied()).collect();
        related.sort_unstable();
        let mut merged: Vec<_> =
            related.into_iter().flat_map(|it| std::mem::take(&mut groups[it])).collect();
        merged.push(entry);
        places.extend(merged.iter().flat_map(|it| names(it)).map(|name| (name, groups.len())));
        groups.push(merged);
    }
    groups.retain(|group| !group.is_empty());
    groups
}

fn names(entry: &Entry) -> [&str; 2] {
    let Change { kind, from, to, .. } = &entry.change;
    [from, to].map(|path| if kind.has_target() { last_name(path) } else { path })
}

#[derive(Default)]
struct Findings {
    entries: Vec<EntryReport>,
    plan: Plan,
}

impl Findings {
    fn add(&mut self, group: &[&Entry], state: State, plan: Plan) {
        let mut stale_uses =
            if state == State::StaleUses { plan.edits.clone() } else { Vec::new() };
        self.entries.extend(group.iter().map(|entry| EntryReport {
            change: entry.change.clone(),
            manifest: entry.manifest.clone(),
            line: entry.line,
            state,
            edits: plan.edits.len(),
            blocking: plan.summary.blocking,
            refusal: plan.refusal.clone(),
            stale_uses: std::mem::take(&mut stale_uses),
        }));
        let all = &mut self.plan;
        all.summary.candidates += plan.summary.candidates;
        all.targets.extend(plan.targets);
        all.edits.extend(plan.edits);
        all.moves.extend(plan.moves);
        all.creates.extend(plan.creates);
        all.deletes.extend(plan.deletes);
        all.residue.extend(plan.residue);
        all.warnings.extend(plan.warnings);
        for note in plan.notes {
            if !all.notes.contains(&note) {
                all.notes.push(note);
            }
        }
    }

    fn finish(mut self) -> Report {
        self.entries.sort_by_key(|entry| entry.line);
        self.plan.edits.sort_by(|a, b| a.at.cmp(&b.at));
        self.plan.residue.sort_by(|a, b| a.at.cmp(&b.at));
        self.plan.warnings.sort();
        self.plan.warnings.dedup();
        self.plan.recount();
        Report::new(Subject::Entries(self.entries), self.plan)
    }
}
