//! `renym-bench gauntlet`: each tool renames the same drawn symbols, and the project's own tests
//! grade the result.

mod attempt;
pub(crate) mod observing;
mod subject;
mod symbols;

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use serde::Serialize;

use crate::corpus::{Cache, Environment};
use crate::peers::{self, Tool};
use crate::results::{Results, table};
use crate::{Common, measure};
use attempt::{Claim, Renamer};
use subject::{PINNED, Subject};
use symbols::{Kind, Symbol};

/// How many symbols of a kind may be tried for each one that is wanted.
const TRIES: usize = 6;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The pinned projects to use. By default all
    #[arg(long, value_delimiter = ',', value_parser = PINNED.map(|it| it.release.name))]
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
    /// The tools to grade
    #[arg(long, value_delimiter = ',', default_value = Tool::ALL)]
    tools: Vec<Tool>,
    /// The kinds of symbol to draw. By default all
    #[arg(long, value_delimiter = ',')]
    kinds: Vec<Kind>,
    /// How many symbols of each kind to draw in each project
    #[arg(long, default_value_t = 3)]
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

impl Grade {
    const ALL: [Self; 4] = [Self::Complete, Self::Stopped, Self::Broken, Self::Crashed];

    fn name(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Stopped => "stopped",
            Self::Broken => "broken",
            Self::Crashed => "crashed",
        }
    }
}

#[derive(Serialize)]
struct Outcome {
    project: String,
    kind: Kind,
    target: String,
    tool: &'static str,
    grade: Grade,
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
        for pinned in &PINNED {
            if options.projects.is_empty()
                || options.projects.iter().any(|it| it == pinned.release.name)
            {
                versions.push(pinned.release.label());
                outcomes.extend(run_in(Subject::pinned(pinned, &cache, &environment)?, options)?);
            }
        }
    }
    let markdown = markdown(&options.tools, &outcomes);
    Results { part: "gauntlet", versions, figures: outcomes, markdown, chart: None }
        .deliver(&options.common)
}

fn run_in(mut subject: Subject, options: &Options) -> Result<Vec<Outcome>> {
    let drawn = draw(&mut subject, options)?;
    let mut outcomes = Vec::new();
    for &tool in &options.tools {
        let mut renamer = Renamer::new(tool, &options.common.renym, &subject)?;
        for symbol in &drawn {
            let claim = renamer.rename(&subject, symbol)?;
            let (grade, detail) = grade(&mut subject, symbol, claim)?;
            subject.restore()?;
            let (project, target) = (subject.name.clone(), symbol.target());
            let detail = subject.without_local_paths(&detail);
            eprintln!("{:<13}{:<9}{target}  {detail}", tool.name(), grade.name());
            outcomes.push(Outcome {
                project,
                kind: symbol.kind,
                target,
                tool: tool.name(),
                grade,
                detail,
            });
        }
    }
    Ok(outcomes)
}

/// Draws only symbols that the tests can judge: renaming the definition alone must fail them.
fn draw(subject: &mut Subject, options: &Options) -> Result<Vec<Symbol>> {
    let mut all =
        symbols::of_project(&subject.root, &subject.source_root, &subject.python_files()?);
    fastrand::Rng::with_seed(options.seed).shuffle(&mut all);
    let mut drawn = Vec::new();
    let kinds = if options.kinds.is_empty() { Kind::value_variants() } else { &options.kinds };
    for &kind in kinds {
        let wanted = drawn.len() + options.count;
        for symbol in all.iter().filter(|it| it.kind == kind).take(options.count * TRIES) {
            if drawn.len() == wanted {
                break;
            }
            symbol.rename_definition(&subject.root)?;
            if subject.regression()?.is_some() {
                drawn.push(symbol.clone());
            }
            subject.restore()?;
        }
    }
    anyhow::ensure!(
        !drawn.is_empty(),
        "the tests of {} noticed no broken name; do they import an installed copy of the code?",
        subject.name
    );
    Ok(drawn)
}

fn grade(subject: &mut Subject, symbol: &Symbol, claim: Claim) -> Result<(Grade, String)> {
    Ok(match claim {
        Claim::Renamed if !symbol.is_renamed(&subject.root) => {
            (Grade::Broken, "the definition does not have the new name alone".to_owned())
        }
        Claim::Renamed => match subject.regression()? {
            Some(failure) => (Grade::Broken, failure),
            None => (Grade::Complete, String::new()),
        },
        _ if subject.is_changed()? => (Grade::Broken, "it gave up after changing files".to_owned()),
        Claim::Declined(why) => (Grade::Stopped, why),
        Claim::Failed(why) => (Grade::Crashed, why),
    })
}

fn markdown(tools: &[Tool], outcomes: &[Outcome]) -> String {
    let totals = tools.iter().map(|tool| {
        let count = |grade| {
            outcomes.iter().filter(|it| it.tool == tool.name() && it.grade == grade).count()
        };
        let [complete, stopped, broken, crashed] = Grade::ALL.map(|grade| count(grade).to_string());
        [tool.name().to_owned(), complete, stopped, broken, crashed]
    });
    let mut text = table(["Tool", "Complete", "Stopped", "Broken", "Crashed"], totals);

    let unfinished = outcomes.iter().filter(|it| it.tool == "renym" && it.grade != Grade::Complete);
    let rows: Vec<_> = unfinished
        .map(|ours| {
            let same =
                outcomes.iter().filter(|it| it.project == ours.project && it.target == ours.target);
            let winners: Vec<_> =
                same.filter(|it| it.grade == Grade::Complete).map(|it| it.tool).collect();
            [
                format!("`{}`", ours.target),
                ours.grade.name().into(),
                ours.detail.clone(),
                winners.join(", "),
            ]
        })
        .collect();
    if !rows.is_empty() {
        text += "Every rename that renym did not complete:\n\n";
        text += &table(["Target", "Grade", "Why", "Completed by"], rows);
    }
    text
}
