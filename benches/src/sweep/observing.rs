//! `renym-bench observe`: what a rename with `--observe` costs, beside the tests alone.

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::Value;

use super::subject::{OBSERVED, Subject, TEST_PACKAGES};
use crate::corpus::Cache;
use crate::peers::{self, Tool};
use crate::results::{Results, ratio, table, time};
use crate::symbols::Symbol;
use crate::{Common, measure};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many symbols of each kind to draw in each project
    #[arg(long, default_value_t = 2)]
    count: usize,
    /// How often to time each
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The seed of the draw
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    common: Common,
}

/// Medians, in seconds.
#[derive(Serialize)]
struct Timing {
    project: String,
    target: String,
    tests: f64,
    /// The rename without the flag.
    plan: f64,
    observed: f64,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let mut versions = peers::versions(&[Tool::Renym], &options.common.renym)?;
    let cache = Cache::open(options.common.cache.as_deref())?;
    let environment = cache.environment("pytest", TEST_PACKAGES)?;
    versions.push(measure::output(std::process::Command::new(environment.python()).arg("-V"))?);
    let mut timings = Vec::new();
    for pinned in &OBSERVED {
        let subject = Subject::pinned(pinned, &cache, &environment)?;
        // The tests alone then have all of their bytecode, as they do in daily use.
        measure::output(&mut subject.tests()?)?;
        for symbol in super::draw(&subject, &[], options.count, options.seed)? {
            timings.extend(timing(&subject, &symbol, options)?);
        }
    }
    let markdown = markdown(&timings);
    Results { part: "observe", versions, figures: timings, markdown }.deliver(&options.common)
}

/// `None` if the rename is refused, and so runs no tests.
fn timing(subject: &Subject, symbol: &Symbol, options: &Options) -> Result<Option<Timing>> {
    let rename = |more: &[&str]| {
        let mut command = subject.command(&options.common.renym)?;
        command.args(["rename", &symbol.target(), &symbol.new_name()]).args(more);
        measure::run(command.args(["--format", "json", "--no-daemon", "--allow-dirty"]))
    };
    let mut runs = Vec::new();
    for _ in 0..options.runs {
        let (tests, plan) = (measure::run(&subject.tests()?)?, rename(&[])?);
        let observed = rename(&["--observe", &subject.test_line()?])?;
        let report: Value = serde_json::from_slice(&observed.stdout).context(observed.stderr)?;
        if report["status"] == "refused" {
            return Ok(None);
        }
        let failure = &report["observe"]["failure"];
        ensure!(failure.is_null(), "observing {} failed: {failure}", symbol.target());
        runs.push([tests.cost, plan.cost, observed.cost].map(|it| it.seconds));
    }
    let [tests, plan, observed] =
        [0, 1, 2].map(|at| measure::median(runs.iter().map(|it| it[at])).unwrap_or_default());
    let (project, target) = (subject.name.clone(), symbol.target());
    eprintln!("{target}: {}", ratio(observed, tests));
    Ok(Some(Timing { project, target, tests, plan, observed }))
}

fn markdown(timings: &[Timing]) -> String {
    let rows = timings.chunk_by(|a, b| a.project == b.project).map(|all| {
        let median =
            |of: fn(&Timing) -> f64| measure::median(all.iter().map(of)).unwrap_or_default();
        let spread = |of: fn(&Timing) -> f64| {
            let worst = all.iter().map(of).fold(0.0, f64::max);
            format!("{} (worst {})", ratio(median(of), 1.0), ratio(worst, 1.0))
        };
        [
            all[0].project.clone(),
            all.len().to_string(),
            time(median(|it| it.tests)),
            spread(|it| (it.observed - it.plan) / it.tests),
            spread(|it| it.observed / it.tests),
        ]
    });
    table(["Project", "Targets", "Tests alone", "The observed run", "The whole rename"], rows)
}
