//! `renym-bench memory`: one daemon that plans many different renames in Home Assistant.

use anyhow::{Context, Result};
use serde::Serialize;

use super::jobs::{self, HOME_ASSISTANT};
use crate::corpus::Cache;
use crate::measure::{Cost, Spread};
use crate::renym::{self, Renym};
use crate::results::{Results, memory, table, time};
use crate::symbols::Kind;
use crate::{Common, peers};

/// One target in this many is the next commonest name of a member.
const COMMON_SHARE: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many targets to plan
    #[arg(long, default_value_t = 200)]
    count: usize,
    /// The seed of the draw
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    common: Common,
}

#[derive(Serialize)]
struct Step {
    target: String,
    seconds: f64,
    /// The daemon's peak until then.
    megabytes: f64,
    is_the_daemons: bool,
}

pub(crate) fn run(Options { count, seed, common }: &Options) -> Result<()> {
    let versions = vec![peers::version(&common.renym)?, HOME_ASSISTANT.release.label()];
    let cache = Cache::open(common.cache.as_deref())?;
    let root = cache.tree(&HOME_ASSISTANT.release)?;
    let kinds = [Kind::Function, Kind::Class, Kind::Method, Kind::Attribute];
    let all = jobs::drawn(&HOME_ASSISTANT, &root, &kinds, *seed)?;
    let mut members =
        Vec::from_iter(all.iter().filter(|it| kinds[2..].contains(&it.1.symbol.kind)));
    members.sort_by_key(|(files, _)| std::cmp::Reverse(*files));

    let renym = Renym::new(&common.renym, &root, Some(&cache.environment("empty", &[])?))?;
    let (daemon, mut figures) = (renym.daemon()?, Vec::new());
    for (position, drawn) in all.iter().take(*count).enumerate() {
        let common =
            members.get(position / COMMON_SHARE).filter(|_| (position + 1) % COMMON_SHARE == 0);
        let target = common.unwrap_or(&drawn).1.symbol.target();
        let (Cost { seconds, .. }, is_the_daemons) = daemon.summary(&renym::rename(&target))?;
        let megabytes = daemon.peak_megabytes()?;
        eprintln!(
            "{megabytes:5.0} MB {seconds:5.1} s  {target}{}",
            if is_the_daemons { "" } else { ", by the command" }
        );
        figures.push(Step { target, seconds, megabytes, is_the_daemons });
    }
    let times = Spread::of(figures.iter().map(|it| it.seconds)).context("nothing was planned")?;
    let peak = figures.last().map_or(0.0, |it| it.megabytes);
    let left = figures.iter().filter(|it| !it.is_the_daemons).count();
    let row = [figures.len().to_string(), left.to_string(), times.show(time), memory(peak)];
    let markdown = table(
        ["Targets", "Left to the command", "Time of each", "The daemon's peak memory"],
        [row],
    );
    Results { part: "memory", versions, figures, markdown }.deliver(common)
}
