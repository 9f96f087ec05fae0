//! `renym-bench speed`: three wide renames in Home Assistant, by each tool in turn.

use anyhow::Result;

use super::jobs::{self, HOME_ASSISTANT, WIDE};
use super::series::Series;
use super::timing::{Bench, Runs};
use crate::corpus::Cache;
use crate::peers::{self, Tool};
use crate::results::{Results, memory, table, time};
use crate::{Common, measure};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The renames to time. By default all
    #[arg(long, value_delimiter = ',', value_parser = WIDE.map(|job| job.0))]
    jobs: Vec<String>,
    /// The tools to time
    #[arg(long, value_delimiter = ',', default_value = Tool::ALL)]
    tools: Vec<Tool>,
    #[command(flatten)]
    runs: Runs,
    #[command(flatten)]
    common: Common,
}

pub(crate) fn run(Options { jobs, tools, runs, common }: &Options) -> Result<()> {
    let mut versions = peers::versions(tools, &common.renym)?;
    versions.extend([peers::version("rg")?, HOME_ASSISTANT.release.label()]);
    let cache = Cache::open(common.cache.as_deref())?;
    let (root, environment) =
        (cache.tree(&HOME_ASSISTANT.release)?, &cache.environment("empty", &[])?);
    let bench = Bench { root, environment, binary: &common.renym, runs };
    let (mut figures, mut searches) = (Vec::new(), Vec::new());
    for (name, target, edited) in WIDE {
        if jobs.is_empty() || jobs.iter().any(|it| it == name) {
            let job = jobs::wide(&bench.root, target, edited)?;
            // This also brings the tree into the page cache.
            searches.push(measure::ripgrep(&bench.root, job.symbol.name())?.seconds);
            figures.extend(bench.time(&job, tools).into_iter().map(|it| (target, it)));
        }
    }
    let headings = ["Target", "Tool", "First run", "Run again", "Warm", "Peak memory", "Edits"];
    let mut markdown = table(headings, figures.iter().map(row));
    if let Some(search) = measure::Spread::of(searches) {
        markdown += &format!("`rg -w` reads the tree in {}.\n\n", search.show(time));
    }
    Results { part: "speed", versions, figures, markdown }.deliver(common)
}

fn row((target, series): &(&str, Series)) -> [String; 7] {
    let cell = |get| series.spread(get).map(|it| it.show(time)).unwrap_or_default();
    let edits = match (&series.failure, series.runs.first()) {
        (Some(why), _) => format!("failed: {}", why.lines().next().unwrap_or_default()),
        (_, Some(it)) if it.blocking > 0 => format!("{}, and {} to decide", it.edits, it.blocking),
        _ => series.fullest.to_string(),
    };
    [
        format!("`{}`", target.rsplit(':').next().unwrap_or_default()),
        series.tool.to_owned(),
        cell(|it| it.first),
        cell(|it| it.again),
        cell(|it| it.warm),
        series.spread(|it| it.megabytes).map(|it| memory(it.median)).unwrap_or_default(),
        edits,
    ]
}
