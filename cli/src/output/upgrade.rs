//! What `upgrade` adds to a report: the step, the proposals and the trial.

use super::{Verbosity, View};
use crate::app::report::Upgrade;
use crate::app::trial::{Changed, Ending, Outcome, Test};
use crate::text::{self, Clean, Lines, count};

const TESTS_SHOWN: usize = 10;
const FAILURES_SHOWN: usize = 3;

fn step(upgrade: &Upgrade) -> String {
    let step = &upgrade.step;
    let renamed = Some(&step.new_distribution).filter(|it| **it != step.distribution);
    let renamed = renamed.map(|it| format!("{it} ")).unwrap_or_default();
    format!("{} {} to {renamed}{}", step.distribution, step.from, step.to)
}

/// The line in the list of runs, or the message of a commit, which marks the proposals.
pub(crate) fn subject(upgrade: &Upgrade) -> String {
    let kept = upgrade.proposals.iter().filter(|it| it.dropped.is_none());
    let places: String =
        kept.map(|it| format!("\nProposed: {}:{}", Clean(&it.path), it.line)).collect();
    match places.is_empty() {
        true => format!("Upgrade {}", step(upgrade)),
        false => format!(
            "Upgrade {}, with proposed code\n\nAnother program wrote the code at these places, which are given by\ntheir old lines. The tests pass with it; review it all the same.\n{places}",
            step(upgrade)
        ),
    }
}

pub(super) fn write(out: &mut Lines, view: &View, upgrade: &Upgrade) {
    let pack = match &*upgrade.step.pack {
        "made" => "a pack made from the two releases".to_owned(),
        "cached" => "the pack made from the two releases earlier".to_owned(),
        name => format!("the pack `{name}`"),
    };
    out.message(text::FAINT, "upgrade", &format!("{}, by {pack}", step(upgrade)));
    for it in &upgrade.proposals {
        match &it.dropped {
            Some(why) => out.message(
                text::WARNING,
                "not proposed",
                &format!("{}:{}: {why}", it.path, it.line),
            ),
            None => out.message(text::WARNING, "proposed", &format!("{}:{}", it.path, it.line)),
        }
    }
    upgrade.trial.iter().for_each(|it| write_trial(out, view, it));
}

fn write_trial(out: &mut Lines, view: &View, trial: &Outcome) {
    let change = |Changed { name, from, to }: &Changed| match (from, to) {
        (Some(from), Some(to)) => format!("{name} {from} to {to}"),
        (None, Some(to)) => format!("{name} {to} comes"),
        _ => format!("{name} goes"),
    };
    if !trial.changed.is_empty() {
        out.message(
            text::FAINT,
            "with it",
            &Vec::from_iter(trial.changed.iter().map(change)).join(", "),
        );
    }
    let lists = [
        (text::FAINT, "failed before", &trial.failed_before, FAILURES_SHOWN),
        (text::WARNING, "flaky", &trial.flaky, TESTS_SHOWN),
        (text::ERROR, "broken", &trial.broken, TESTS_SHOWN),
    ];
    for (style, label, tests, limit) in lists {
        let limit = if view.verbosity == Verbosity::Verbose { usize::MAX } else { limit };
        tests.iter().take(limit).for_each(|it| out.message(style, label, &describe(it)));
        out.more(tests.len(), limit);
    }
    if trial.passed {
        let silent = match trial.failed_before.len() + trial.skipped_before {
            0 => String::new(),
            number => format!("; {number} failed or skipped already"),
        };
        let passed = count(trial.passed_before, "test");
        out.message(
            text::GOOD,
            "trial",
            &format!("{passed} passed before the upgrade and after{silent}"),
        );
    }
}

fn describe(Test { test, outcome, message, .. }: &Test) -> String {
    match outcome {
        Ending::NotRun => format!("{test} did not run"),
        Ending::Skipped => format!("{test} is skipped"),
        _ if message.is_empty() => test.clone(),
        _ => format!("{test}: {message}"),
    }
}
