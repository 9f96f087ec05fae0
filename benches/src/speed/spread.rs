//! `renym-bench spread`: renym beside ty, on targets that are drawn by seed.

use anyhow::Result;
use serde::Serialize;

use super::jobs::{self, DJANGO, HOME_ASSISTANT};
use super::series::{Figures, Series};
use super::timing::{Bench, Runs};
use crate::Common;
use crate::corpus::Cache;
use crate::measure::Spread;
use crate::peers::{self, Tool};
use crate::results::{Results, memory, ratio, table, time};
use crate::symbols::Kind;

const TOOLS: [Tool; 2] = [Tool::Renym, Tool::Ty];

type Get = fn(&Figures) -> Option<f64>;

/// Each figure of renym's, with the one of ty's that it is held against.
const MEASURES: [(&str, Get, Get); 7] = [
    ("First run", |it| it.first, |it| it.first),
    ("Run again", |it| it.again, |it| it.first),
    ("Run again, sites moved", |it| it.again_anew, |it| it.first),
    ("Warm", |it| it.warm, |it| it.warm),
    ("Warm, sites moved", |it| it.warm_anew, |it| it.warm),
    ("Daemon, unseen target", |it| it.unseen, |it| it.first),
    ("Peak memory", |it| it.megabytes, |it| it.megabytes),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many targets to time in each project
    #[arg(long, default_value_t = 12)]
    count: usize,
    /// The seed of the draw
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    runs: Runs,
    #[command(flatten)]
    common: Common,
}

#[derive(Serialize)]
struct Target {
    project: String,
    target: String,
    /// In the order of [`TOOLS`].
    tools: Vec<Series>,
}

impl Target {
    /// One that a tool declines has no ratio.
    fn is_timed(&self) -> bool {
        self.tools.iter().all(|it| it.failure.is_none() && it.fullest > 0)
    }
}

pub(crate) fn run(Options { count, seed, runs, common }: &Options) -> Result<()> {
    let versions = peers::versions(&TOOLS, &common.renym)?;
    let cache = Cache::open(common.cache.as_deref())?;
    let environment = &cache.environment("empty", &[])?;
    let mut figures = Vec::new();
    for project in [&HOME_ASSISTANT, &DJANGO] {
        let bench =
            Bench { root: cache.tree(&project.release)?, environment, binary: &common.renym, runs };
        let kinds = [Kind::Function, Kind::Class, Kind::Method];
        for (_, job) in jobs::drawn(project, &bench.root, &kinds, *seed)?.into_iter().take(*count) {
            let (target, tools) = (job.symbol.target(), bench.time(&job, &TOOLS));
            figures.push(Target { project: project.release.label(), target, tools });
        }
    }
    let markdown = figures.chunk_by(|a, b| a.project == b.project).map(markdown).collect();
    Results { part: "spread", versions, figures, markdown }.deliver(common)
}

fn markdown(targets: &[Target]) -> String {
    let timed = Vec::from_iter(targets.iter().filter(|it| it.is_timed()));
    let row = |(name, ours, theirs): (&str, Get, Get)| {
        let medians = |it: &&Target| {
            Some((it.tools[0].spread(ours)?.median, it.tools[1].spread(theirs)?.median))
        };
        let pairs = Vec::from_iter(timed.iter().filter_map(medians));
        let show = if name == "Peak memory" { memory } else { time };
        let ratios = || pairs.iter().map(|(ours, theirs)| theirs / ours);
        Some([
            name.to_owned(),
            Spread::of(pairs.iter().map(|it| it.0))?.show(show),
            Spread::of(pairs.iter().map(|it| it.1))?.show(show),
            Spread::of(ratios())?.show(|it| ratio(it, 1.0)),
            ratio((ratios().map(f64::ln).sum::<f64>() / pairs.len() as f64).exp(), 1.0),
        ])
    };
    let title = format!("{}, {} of {} targets", targets[0].project, timed.len(), targets.len());
    table(
        [&title, "renym", "ty", "ty over renym", "Its geometric mean"],
        MEASURES.into_iter().filter_map(row),
    )
}
