//! `renym-bench sweep`: each tool plans renames of the same drawn symbols, and the project's own
//! tests grade the plans.

mod attempt;
mod grading;
pub(crate) mod observing;
mod subject;

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use serde::Serialize;

use crate::corpus::{Cache, Environment};
use crate::peers::{self, Tool};
use crate::results::{Results, table};
use crate::symbols::{self, Kind, Symbol};
use crate::{Common, measure};
use attempt::{Claim, Renamer};
use subject::{HELD_OUT, Subject};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The pinned projects to use. By default all
    #[arg(long, value_delimiter = ',', value_parser = HELD_OUT.map(|it| it.release.name))]
    projects: Vec<String>,
    /// Use a clone of this git repository's last commit instead. The repository is only read
    #[arg(long, value_name = "DIR", requires = "test", conflicts_with = "projects")]
    repository: Option<PathBuf>,
    /// Its test command, which must pass. It is split into words and run in the clone, with no
    /// shell
    #[arg(long, value_name = "COMMAND", requires = "repository")]
    test: Option<String>,
    /// Its folder of importable code. Symbols are drawn there, and it goes on PYTHONPATH
    #[arg(long, value_name = "DIR", default_value = ".", requires = "repository")]
    source_root: String,
    /// The tools to grade: renym, ty, pyrefly or basedpyright
    #[arg(long, value_delimiter = ',', default_value = "renym")]
    tools: Vec<Tool>,
    /// The kinds of symbol to draw. By default all
    #[arg(long, value_delimiter = ',')]
    kinds: Vec<Kind>,
    /// How many symbols of each kind to draw in each project
    #[arg(long, default_value_t = 15)]
    count: usize,
    /// The seed of the draw
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Grade {
    Complete,
    Stopped,
    Broken,
    Crashed,
}

#[derive(Serialize)]
struct Outcome {
    project: String,
    kind: Kind,
    target: String,
    tool: &'static str,
    grade: Grade,
    #[serde(skip_serializing_if = "String::is_empty")]
    detail: String,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let mut versions = peers::versions(&options.tools, &options.common.renym)?;
    let mut outcomes = Vec::new();
    if let Some((repository, test)) = options.repository.as_ref().zip(options.test.as_ref()) {
        let environment = std::env::var_os("VIRTUAL_ENV").map(|it| Environment(it.into()));
        let subject = Subject::cloned(repository, test, &options.source_root, environment)?;
        outcomes = run_in(subject, options)?;
    } else {
        let cache = Cache::open(options.common.cache.as_deref())?;
        let environment = cache.environment("pytest", subject::TEST_PACKAGES)?;
        versions.push(measure::output(
            std::process::Command::new(environment.python()).arg("--version"),
        )?);
        for pinned in &HELD_OUT {
            if options.projects.is_empty()
                || options.projects.iter().any(|it| it == pinned.release.name)
            {
                outcomes.extend(run_in(Subject::pinned(pinned, &cache, &environment)?, options)?);
            }
        }
    }
    let markdown = markdown(&options.tools, &outcomes);
    Results { part: "sweep", versions, figures: outcomes, markdown }.deliver(&options.common)
}

fn run_in(mut subject: Subject, options: &Options) -> Result<Vec<Outcome>> {
    let drawn = draw(&subject, &options.kinds, options.count, options.seed)?;
    let mut outcomes = Vec::new();
    for &tool in &options.tools {
        eprintln!("{}: {}", subject.name, tool.name());
        let mut renamer = Renamer::new(tool, &options.common.renym, &subject)?;
        let claims =
            drawn.iter().map(|it| renamer.plan(&subject, it)).collect::<Result<Vec<_>>>()?;
        let plans = drawn.iter().zip(&claims).filter_map(|(symbol, claim)| match claim {
            Claim::Planned(plan) => Some((symbol, plan)),
            _ => None,
        });
        let mut broken = grading::broken(&mut subject, plans.collect())?;
        for (symbol, claim) in drawn.iter().zip(claims) {
            let (grade, detail) = match (claim, broken.remove(&symbol.target())) {
                (_, Some(failure)) => (Grade::Broken, failure),
                (Claim::Planned(_), _) => (Grade::Complete, String::new()),
                (Claim::Declined(why), _) => (Grade::Stopped, why),
                (Claim::Failed(why), _) => (Grade::Crashed, why),
            };
            outcomes.push(Outcome {
                project: subject.name.clone(),
                kind: symbol.kind,
                target: symbol.target(),
                tool: tool.name(),
                grade,
                detail: subject.without_local_paths(&detail),
            });
        }
    }
    Ok(outcomes)
}

/// Up to `count` symbols of each of `kinds`, or of every kind.
fn draw(subject: &Subject, kinds: &[Kind], count: usize, seed: u64) -> Result<Vec<Symbol>> {
    let mut all =
        symbols::of_project(&subject.root, &subject.source_root, &subject.python_files()?);
    fastrand::Rng::with_seed(seed).shuffle(&mut all);
    let kinds = if kinds.is_empty() { Kind::value_variants() } else { kinds };
    let of_kind = |kind| all.iter().filter(move |it| it.kind == kind).take(count).cloned();
    Ok(kinds.iter().copied().flat_map(of_kind).collect())
}

fn markdown(tools: &[Tool], outcomes: &[Outcome]) -> String {
    let row = |project: Option<&str>, tool: &Tool| {
        let is_counted =
            |it: &&Outcome| it.tool == tool.name() && project.is_none_or(|name| name == it.project);
        let all = Vec::from_iter(outcomes.iter().filter(is_counted));
        let [complete, stopped, broken, crashed] =
            [Grade::Complete, Grade::Stopped, Grade::Broken, Grade::Crashed].map(|grade| {
                let count = all.iter().filter(|it| it.grade == grade).count();
                match project {
                    None if count > 0 => {
                        format!("{count} ({:.1}%)", 100.0 * count as f64 / all.len() as f64)
                    }
                    _ => count.to_string(),
                }
            });
        let project = project.unwrap_or("All").to_owned();
        [project, tool.name().to_owned(), all.len().to_string(), complete, stopped, broken, crashed]
    };
    let projects = outcomes.chunk_by(|a, b| a.project == b.project).map(|it| Some(&*it[0].project));
    let rows = projects.chain([None]).flat_map(|it| tools.iter().map(move |tool| row(it, tool)));
    let mut text =
        table(["Project", "Tool", "Renames", "Complete", "Stopped", "Broken", "Crashed"], rows);

    let is_fault =
        |it: &&Outcome| it.tool == "renym" && matches!(it.grade, Grade::Broken | Grade::Crashed);
    let faults =
        outcomes.iter().filter(is_fault).map(|it| [format!("`{}`", it.target), it.detail.clone()]);
    let faults = Vec::from_iter(faults);
    if !faults.is_empty() {
        text += &table(["What renym broke, or crashed on", "How"], faults);
    }
    text
}
