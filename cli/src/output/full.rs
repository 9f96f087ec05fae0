//! `--format full`. What stops the run comes last, where the eye lands.

use renym_engine::Plan;

use super::{
    Patch, Verbosity, View, changes, comparison, entries, references, selection, sites, summary,
};
use crate::app::report::{Report, Subject};
use crate::text::{self, Clean, Lines};

/// How many warnings of one kind are shown, unless `--verbose` asks for all.
const WARNINGS_SHOWN: usize = 3;
const RISKY_SHOWN: usize = 5;
const FILES_SHOWN: usize = 10;

pub(super) fn render(view: &View, report: &Report, patch: &Patch) -> String {
    let mut out = Lines::new(view.color);
    let plan = &report.plan;
    let verbose = view.verbosity == Verbosity::Verbose;
    if view.verbosity != Verbosity::Quiet {
        let selection = report.outcome.selection.as_ref().filter(|_| plan.refusal.is_none());
        selection.iter().for_each(|it| selection::write_chosen(&mut out, it));
        match &report.subject {
            Subject::References => references::write(&mut out, plan, patch),
            Subject::Request(_) | Subject::Migration(_) if plan.refusal.is_none() => {
                changes::write(&mut out, plan, patch)
            }
            _ => {}
        }
        if verbose {
            write_staying(&mut out, plan);
        } else {
            write_risky(&mut out, plan);
        }
        if let Some(compared) = &report.outcome.second_opinion {
            comparison::write_sites(&mut out, compared, verbose);
        }
        write_warnings(&mut out, plan, if verbose { usize::MAX } else { WARNINGS_SHOWN });
        for note in &plan.notes {
            out.message(text::NOTE, "note", &view.invocation.aim(note));
        }
        let files_shown = if verbose { usize::MAX } else { FILES_SHOWN };
        if let Some(then) = report.outcome.then.as_ref().filter(|it| !it.other_files.is_empty()) {
            let heading = "these files also changed while --then ran, and are part of the run:";
            write_files(&mut out, heading, &then.other_files, files_shown);
        }
        selection.iter().for_each(|it| selection::write_skipped(&mut out, it));
        write_tests(&mut out, report, files_shown);
        out.blank();
    }
    sites::write(&mut out, view, report);
    if let Some(entries) = report.entries() {
        entries::write_stale_uses(&mut out, entries);
    }
    summary::write(&mut out, view, report);
    out.finish()
}

fn write_staying(out: &mut Lines, plan: &Plan) {
    for item in plan.residue.iter().filter(|item| !item.blocking) {
        out.styled(text::FAINT, format_args!("stays[{}] ", item.reason));
        out.plain(Clean(&item.at.to_string())).plain(": ").plain(Clean(&item.text)).end();
    }
    out.blank();
}

/// The few of the places that stay which most deserve a look. Each file has a turn before any has two.
fn write_risky(out: &mut Lines, plan: &Plan) {
    let risky: Vec<_> = plan.residue.iter().filter_map(|item| Some((item.risk?, item))).collect();
    let by_file = risky.chunk_by(|a, b| a.1.at.path == b.1.at.path);
    let mut ranked: Vec<_> = by_file.flat_map(|items| items.iter().enumerate()).collect();
    ranked.sort_by_key(|(turn, (risk, _))| (*turn, *risk));
    for (_, (risk, item)) in ranked.iter().take(RISKY_SHOWN) {
        out.message(
            text::WARNING,
            format_args!("look[{risk}]"),
            &format!("{}: {}", item.at, item.text),
        );
    }
    if ranked.len() > RISKY_SHOWN {
        let more = format!(
            "  ... and {} more; --verbose shows all that stays",
            ranked.len() - RISKY_SHOWN
        );
        out.styled(text::FAINT, more).end();
    }
}

fn write_warnings(out: &mut Lines, plan: &Plan, limit: usize) {
    let mut warnings: Vec<_> = plan.warnings.iter().collect();
    warnings.sort_by_key(|warning| warning.code);
    for kind in warnings.chunk_by(|a, b| a.code == b.code) {
        for warning in kind.iter().take(limit) {
            let place = warning.at.as_ref().map(|at| format!("{at}: ")).unwrap_or_default();
            out.message(
                text::WARNING,
                format_args!("warning[{}]", warning.code),
                &(place + &warning.message),
            );
        }
        out.more(kind.len(), limit);
    }
}

fn write_tests(out: &mut Lines, report: &Report, limit: usize) {
    let Some(tests) = report.outcome.verify.as_ref().map(|it| &it.affected_tests) else { return };
    let heading = match tests.len() {
        0 => "no test file imports what changes",
        _ => "the test files that import what changes:",
    };
    write_files(out, heading, tests, limit);
}

fn write_files(out: &mut Lines, heading: &str, files: &[String], limit: usize) {
    let mut message = heading.to_owned();
    message.extend(files.iter().take(limit).map(|file| format!("\n{file}")));
    if files.len() > limit {
        message += &format!("\n... and {} more", files.len() - limit);
    }
    out.message(text::NOTE, "note", &message);
}
