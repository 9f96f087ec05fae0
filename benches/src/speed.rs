//! `renym-bench speed`: the same renames in large real projects, by each tool in turn.

mod jobs;
mod tables;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use renym_lsp::{Encoding, Text};
use serde::Serialize;

use crate::Common;
use crate::corpus::{Cache, Environment};
use crate::measure::{self, median, median_cost};
use crate::peers::{self, Server, Tool};
use crate::renym::{self, EditedFile, Renym};
use crate::results::Results;
use jobs::{JOBS, Job};

/// How many one-file edits are timed in each run.
const EDITS: i32 = 3;
/// A server may answer before it has indexed, so it is asked until its answer has stood this long.
const STANDING: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The renames to time. By default all
    #[arg(long, value_delimiter = ',', value_parser = JOBS.map(|job| job.name))]
    jobs: Vec<String>,
    /// The tools to time. ripgrep is always timed too
    #[arg(long, value_delimiter = ',', default_value = Tool::ALL)]
    tools: Vec<Tool>,
    /// How many runs each median is taken from
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// How long a server may take over one answer
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    timeout: u64,
    #[command(flatten)]
    common: Common,
}

#[derive(Serialize)]
struct Row {
    job: &'static str,
    tool: &'static str,
    #[serde(flatten)]
    figures: Figures,
}

/// Times are in seconds. A figure is missing if the tool has no such thing.
#[derive(Default, Serialize)]
struct Figures {
    cold: Option<f64>,
    warm: Option<f64>,
    megabytes: Option<f64>,
    edits: Option<usize>,
    blocking: Option<usize>,
    cold_on_one_thread: Option<f64>,
    cold_on_two_threads: Option<f64>,
    unseen: Option<f64>,
    warm_summary: Option<f64>,
    failure: Option<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let mut versions = peers::versions(&options.tools, &options.common.renym)?;
    versions.push(peers::version("rg")?);
    let cache = Cache::open(options.common.cache.as_deref())?;
    let environment = cache.environment("empty", &[])?;
    let is_chosen =
        |job: &&Job| options.jobs.is_empty() || options.jobs.iter().any(|it| it == job.name);
    let jobs: Vec<&Job> = JOBS.iter().filter(is_chosen).collect();

    let mut rows = Vec::new();
    for job in &jobs {
        let root = cache.tree(&job.project.release)?;
        // This first search also brings the tree into the page cache for every tool.
        let matches = measure::ripgrep(&root, job.word())?.1;
        for &tool in &options.tools {
            eprintln!("{}: {}", job.name, tool.name());
            let figures = match tool.server() {
                Some(server) => time_server(server, job, &root, &environment, options),
                None => time_renym(job, &root, &environment, options),
            };
            let failed =
                |error| Figures { failure: Some(format!("{error:#}")), ..Figures::default() };
            rows.push(Row {
                job: job.name,
                tool: tool.name(),
                figures: figures.unwrap_or_else(failed),
            });
        }
        let cost = median_cost(options.runs, || Ok(measure::ripgrep(&root, job.word())?.0))?;
        let (cold, megabytes) = (Some(cost.seconds), Some(cost.megabytes));
        let figures = Figures { cold, megabytes, edits: Some(matches), ..Figures::default() };
        rows.push(Row { job: job.name, tool: tables::FLOOR, figures });
    }
    let (markdown, chart) = (tables::markdown(&jobs, &rows), Some(tables::chart(&rows)));
    Results { part: "speed", versions, figures: rows, markdown, chart }.deliver(&options.common)
}

fn time_renym(
    job: &Job,
    root: &Path,
    environment: &Environment,
    options: &Options,
) -> Result<Figures> {
    let renym = Renym::new(&options.common.renym, root, Some(environment))?;
    let rename = renym::rename(job.target);
    let (_, report) = renym.cold(&rename, &[])?;
    let cold = |flags: &[&str]| median_cost(options.runs, || Ok(renym.cold(&rename, flags)?.0));
    let (all, one, two) = (cold(&[])?, cold(&["--jobs", "1"])?, cold(&["--jobs", "2"])?);

    let (mut unseen, mut warm, mut summary) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..options.runs {
        let daemon = renym.daemon()?;
        daemon.plan(&renym::rename(job.project.unrelated_target))?;
        unseen.push(daemon.plan(&rename)?.0.seconds);
        let mut file = EditedFile::new(root.join(job.edited))?;
        for _ in 0..EDITS {
            file.edit()?;
            let (cost, again) = daemon.plan(&rename)?;
            anyhow::ensure!(
                again.edits.len() == report.edits.len(),
                "the warm plan is not the cold one"
            );
            warm.push(cost.seconds);
            file.edit()?;
            summary.push(daemon.summary(&rename)?.seconds);
        }
    }
    Ok(Figures {
        cold: Some(all.seconds),
        warm: median(warm),
        megabytes: Some(all.megabytes),
        edits: Some(report.edits.len()),
        blocking: Some(report.summary.blocking),
        cold_on_one_thread: Some(one.seconds),
        cold_on_two_threads: Some(two.seconds),
        unseen: median(unseen),
        warm_summary: median(summary),
        failure: None,
    })
}

fn time_server(
    server: Server,
    job: &Job,
    root: &Path,
    environment: &Environment,
    options: &Options,
) -> Result<Figures> {
    let (defining, edited) = (root.join(job.defining), root.join(job.edited));
    let (text, other) = (std::fs::read_to_string(&defining)?, std::fs::read_to_string(&edited)?);
    let text = Text::new(text);
    let position = job.definition(text.as_str()).and_then(|at| text.position(at, Encoding::Utf16));
    let (position, new_name) = (position.context("no definition")?, renym::new_name(job.target));

    let (mut cold, mut warm, mut memory, mut edits) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for _ in 0..options.runs {
        let started = Instant::now();
        let mut client =
            server.start(root, Some(environment), Duration::from_secs(options.timeout))?;
        client.open(&defining, text.visible())?;
        let mut fullest = None;
        while fullest.is_none_or(|(_, answered, _)| started.elapsed() < answered + STANDING) {
            let count = client.rename(&defining, position, &new_name)?.count();
            if fullest.is_none_or(|(most, _, _)| count > most) {
                fullest =
                    Some((count, started.elapsed(), measure::group_megabytes(client.process_id())));
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        if let Some((count, answered, megabytes)) = fullest {
            edits = edits.max(count);
            cold.push(answered.as_secs_f64());
            memory.extend(megabytes);
        }

        if edited != defining {
            client.open(&edited, &other)?;
        }
        for revision in 1..=EDITS {
            let started = Instant::now();
            client.change(&edited, revision + 1, &renym::revised(&other, revision))?;
            client.rename(&defining, position, &new_name)?;
            warm.push(started.elapsed().as_secs_f64());
        }
        client.shut_down();
    }
    let (cold, warm, megabytes) = (median(cold), median(warm), median(memory));
    Ok(Figures { cold, warm, megabytes, edits: Some(edits), ..Figures::default() })
}
