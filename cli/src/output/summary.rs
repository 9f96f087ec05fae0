//! `--format summary`, which is also how the full format ends.

use std::collections::BTreeMap;

use renym_engine::{EntryRefusal, Evidence, Plan, Reason, Residue};

use super::{View, comparison, entries, selection, upgrade, withheld};
use crate::app::report::{Observation, Outcome, Report, Selection, Status};
use crate::text::{self, Lines, count};

pub(super) fn render(view: &View, report: &Report) -> String {
    let mut out = Lines::new(view.color);
    write(&mut out, view, report);
    out.finish()
}

pub(super) fn write(out: &mut Lines, view: &View, report: &Report) {
    let Report { plan, outcome, status, .. } = report;
    outcome.upgrade.iter().for_each(|it| upgrade::write(out, view, it));
    if let Some(refusal) = report.overall_refusal() {
        let message = view.invocation.aim(&refusal.message);
        out.message(text::ERROR, format_args!("error[{}]", refusal.code), &message);
    }
    for EntryRefusal { target, refusal, .. } in &plan.refusals {
        out.message(
            text::ERROR,
            format_args!("error[{}]", refusal.code),
            &format!("{target}: {refusal}"),
        );
    }
    match status {
        Status::Refused => out.message(text::ERROR, "refused", "nothing was written"),
        Status::RolledBack => {
            out.message(text::ERROR, "rolled back", "all that renym changed is as it was")
        }
        Status::Unrestored => {
            out.message(text::ERROR, "not restored", "the tree is partly written")
        }
        Status::DryRun | Status::Applied | Status::Blocked => match report.entries() {
            Some(entries) => {
                if let Some(fixed) = outcome.fixed {
                    out.message(text::GOOD, "fixed", &count(fixed, "stale use"));
                }
                entries::write_states(out, view, entries);
            }
            None => {
                withheld::write(out, plan);
                outcome.selection.iter().for_each(|it| write_selection(out, it));
                write_counts(out, plan);
                outcome.observe.iter().for_each(|it| write_observation(out, it));
                if let Some(compared) = &outcome.second_opinion {
                    comparison::write_counts(out, compared);
                }
                let style = if *status == Status::Blocked { text::ERROR } else { text::GOOD };
                let (label, mut message) = verdict(view, report);
                if !plan.withheld.is_empty() && *status == Status::Applied {
                    message += &format!("; {} withheld", count(plan.withheld.len(), "file"));
                }
                out.message(style, label, &message);
            }
        },
    }
    for path in &outcome.saved {
        out.message(text::GOOD, "saved", &path.display().to_string());
    }
}

fn write_counts(out: &mut Lines, plan: &Plan) {
    let is_weak = |it: &Evidence| {
        matches!(it, Evidence::UniqueName | Evidence::Observed | Evidence::Proposed)
    };
    let proved = plan.summary.evidence.iter().filter(|(evidence, _)| !is_weak(evidence));
    write_tally(out, "evidence", proved.map(|(evidence, number)| (evidence.as_str(), *number)));
    if let Some(&number) = plan.summary.evidence.get(&Evidence::UniqueName) {
        let message = format!(
            "{number} by unique_name, since nothing else in sight has the name; --strict turns that off"
        );
        out.message(text::WARNING, "assumed", &message);
    }
    let mut staying = BTreeMap::new();
    for item in plan.residue.iter().filter(|item| !item.blocking && item.reason != Reason::Observed)
    {
        *staying.entry(item.reason).or_default() += 1;
    }
    write_tally(
        out,
        "unchanged",
        staying.into_iter().map(|(reason, number)| (reason.as_str(), number)),
    );
    if !plan.warnings.is_empty() {
        out.message(text::FAINT, "warnings", &plan.warnings.len().to_string());
    }
}

fn write_observation(out: &mut Lines, observation: &Observation) {
    let Observation { edited, left, found, failure, .. } = observation;
    let (style, message) = match failure {
        Some(why) => (text::ERROR, format!("nothing is used, since {why}")),
        None => {
            let style = if edited + left == 0 { text::FAINT } else { text::WARNING };
            let (edited, found) = (count(*edited, "site"), count(*found, "new block"));
            (style, format!("{edited} edited and {left} left, as far as the run reached; {found}"))
        }
    };
    out.message(style, "observed", &message);
}

fn write_selection(out: &mut Lines, selection: &Selection) {
    let chosen = count(selection.chosen.len(), "name");
    match selection.untied {
        None => out.message(text::FAINT, "renames", &chosen),
        Some(0) => out.message(text::FAINT, "related", &chosen),
        Some(untied) => {
            let message = format!(
                "{chosen}, and not {untied} more that only share the words; `renym find` lists all"
            );
            out.message(text::FAINT, "related", &message);
        }
    }
    write_tally(out, "skipped", selection::skipped_by_reason(selection).into_iter());
}

fn write_tally<'a>(out: &mut Lines, label: &str, counts: impl Iterator<Item = (&'a str, usize)>) {
    let parts: Vec<String> = counts.map(|(word, number)| format!("{number} {word}")).collect();
    if !parts.is_empty() {
        out.message(text::FAINT, label, &parts.join(", "));
    }
}

fn verdict(view: &View, report: &Report) -> (&'static str, String) {
    let Report { plan, outcome, status, .. } = report;
    let (size, sites) = (size(plan), count(plan.summary.blocking, "site"));
    if super::is_references(report) {
        let uses = format!(
            "{} in {}",
            count(plan.summary.edits, "use"),
            count(plan.summary.files, "file")
        );
        return match status {
            Status::Blocked => ("blocked", format!("{uses}; a rename would stop at {sites}")),
            _ => ("complete", format!("{uses}; it can be renamed")),
        };
    }
    let to_write = &view.invocation.to_write;
    let withheld = count(plan.withheld.len(), "file");
    match (status, outcome) {
        (Status::Blocked, _) if !plan.withheld.is_empty() && plan.edits.is_empty() => {
            ("blocked", format!("{withheld} withheld, with {sites} to decide; nothing was written"))
        }
        (Status::Blocked, _) if !plan.withheld.is_empty() => {
            ("dry run", format!("{size}, and {withheld} withheld; {to_write}"))
        }
        (Status::Blocked, _) => {
            let is_untraced = |it: &Residue| it.remedy.as_ref().is_some_and(|it| it.observable);
            let hint = match view.invocation.can_observe && plan.blocking().any(is_untraced) {
                true => "; --observe 'pytest -q' asks your tests",
                false => "",
            };
            ("blocked", format!("{sites} to decide, {size} ready; nothing was written{hint}"))
        }
        (_, Outcome { branch: Some(branch), .. }) => (
            "committed",
            format!("{size}, as {} on {}", text::head(&branch.commit, 12), branch.name),
        ),
        (_, Outcome { run: Some(run), verify, then, .. }) => {
            let size = if then.is_some() { size + ", formatted" } else { size };
            let verified = if verify.is_some() { ", verified" } else { "" };
            ("applied", format!("{size}{verified}; `{}` takes it back", view.invocation.undo(*run)))
        }
        _ if plan.edits.is_empty() && plan.moves.is_empty() && plan.creates.is_empty() => {
            ("complete", "nothing to change".to_owned())
        }
        _ => ("dry run", format!("{size}; {to_write}")),
    }
}

/// As in `3 edits in 2 files and 1 move`.
pub(crate) fn size(plan: &Plan) -> String {
    let edits =
        format!("{} in {}", count(plan.summary.edits, "edit"), count(plan.summary.files, "file"));
    let more = [
        (plan.moves.len(), "move"),
        (plan.creates.len(), "new file"),
        (plan.deletes.len(), "deleted file"),
    ];
    more.iter()
        .filter(|it| it.0 > 0)
        .fold(edits, |all, (number, what)| format!("{all} and {}", count(*number, what)))
}
