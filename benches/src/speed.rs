//! `renym-bench speed`: the same renames in large real projects, by each tool in turn.

mod jobs;
mod series;
mod tables;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use renym_lsp::{Encoding, Text};
use serde::Serialize;

use crate::Common;
use crate::corpus::{Cache, Environment};
use crate::measure::{self, median};
use crate::peers::{self, Server, Tool};
use crate::renym::{self, EditedFile, Renym};
use crate::results::Results;
use jobs::{JOBS, Job};
use series::{Figures, Run, Series};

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
        rows.extend(time_job(job, &root, &environment, options)?);
    }
    let (markdown, chart) = (tables::markdown(&jobs, &rows), Some(tables::chart(&rows)));
    Results { part: "speed", versions, figures: rows, markdown, chart }.deliver(&options.common)
}

/// The tools take turns, so that a slow spell of the machine falls on all of them.
fn time_job(
    job: &Job,
    root: &Path,
    environment: &Environment,
    options: &Options,
) -> Result<Vec<Row>> {
    // This brings the tree into the page cache for every tool.
    measure::ripgrep(root, job.word())?;
    let tools = options.tools.iter().copied().map(Some).chain([None]);
    let name = |tool: Option<Tool>| tool.map_or(tables::FLOOR, Tool::name);
    let mut all: Vec<_> = tools.map(|tool| (tool, Series::default())).collect();
    while all.iter().any(|(_, series)| series.is_short_of(options.runs)) {
        for (tool, series) in all.iter_mut().filter(|(_, it)| it.is_short_of(options.runs)) {
            eprintln!("{}: {}", job.name, name(*tool));
            let timeout = Duration::from_secs(options.timeout);
            series.add(match tool.map(Tool::server) {
                Some(Some(server)) => {
                    time_server(server, job, root, environment, timeout, series.fullest)
                }
                Some(None) => time_renym(job, root, environment, &options.common.renym),
                None => time_ripgrep(job, root),
            });
        }
    }
    let row = |(tool, series): (_, Series)| Row {
        job: job.name,
        tool: name(tool),
        figures: series.medians(),
    };
    Ok(all.into_iter().map(row).collect())
}

fn time_ripgrep(job: &Job, root: &Path) -> Result<Run> {
    let (cost, matches) = measure::ripgrep(root, job.word())?;
    let (cold, megabytes) = (Some(cost.seconds), Some(cost.megabytes));
    let figures = Figures { cold, megabytes, edits: Some(matches), ..Figures::default() };
    Ok(Run { figures, fullest: matches })
}

fn time_renym(job: &Job, root: &Path, environment: &Environment, binary: &Path) -> Result<Run> {
    let renym = Renym::new(binary, root, Some(environment))?;
    let rename = renym::rename(job.target);
    let one = renym.cold(&rename, &["--jobs", "1"])?.0;
    let two = renym.cold(&rename, &["--jobs", "2"])?.0;
    let (all, report) = renym.cold(&rename, &[])?;

    let daemon = renym.daemon()?;
    daemon.plan(&renym::rename(job.project.unrelated_target))?;
    let unseen = daemon.plan(&rename)?.0;
    let mut file = EditedFile::new(root.join(job.edited))?;
    let (mut warm, mut summary) = (Vec::new(), Vec::new());
    for _ in 0..EDITS {
        file.edit()?;
        let (cost, again) = daemon.plan(&rename)?;
        ensure!(again.edits.len() == report.edits.len(), "the warm plan is not the cold one");
        warm.push(cost.seconds);
        file.edit()?;
        summary.push(daemon.summary(&rename)?.seconds);
    }
    let figures = Figures {
        cold: Some(all.seconds),
        warm: median(warm),
        megabytes: Some(all.megabytes),
        edits: Some(report.edits.len()),
        blocking: Some(report.summary.blocking),
        cold_on_one_thread: Some(one.seconds),
        cold_on_two_threads: Some(two.seconds),
        unseen: Some(unseen.seconds),
        warm_summary: median(summary),
        failure: None,
    };
    Ok(Run { figures, fullest: report.edits.len() })
}

/// `known` is the most edits that this server has given for the job so far.
fn time_server(
    server: Server,
    job: &Job,
    root: &Path,
    environment: &Environment,
    timeout: Duration,
    known: usize,
) -> Result<Run> {
    let (defining, edited) = (root.join(job.defining), root.join(job.edited));
    let (text, other) = (std::fs::read_to_string(&defining)?, std::fs::read_to_string(&edited)?);
    let text = Text::new(text);
    let position = job.definition(text.as_str()).and_then(|at| text.position(at, Encoding::Utf16));
    let (position, new_name) = (position.context("no definition")?, renym::new_name(job.target));

    let started = Instant::now();
    let mut client = server.start(root, Some(environment), timeout)?;
    client.open(&defining, text.visible())?;
    let (mut figures, mut answered) = (Figures::default(), started);
    // Only an answer to a question that was asked after the pause shows that the count has stood.
    loop {
        let has_stood = answered.elapsed() >= STANDING;
        let count = client.rename(&defining, position, &new_name)?.count();
        if figures.edits < Some(count) {
            answered = Instant::now();
            (figures.cold, figures.edits) = (Some(started.elapsed().as_secs_f64()), Some(count));
            figures.megabytes = measure::group_megabytes(client.process_id());
        } else if has_stood && figures.edits >= Some(known) {
            break;
        }
        ensure!(answered.elapsed() < STANDING + timeout, "it gave {count} of its {known} edits");
        std::thread::sleep(Duration::from_millis(100));
    }

    if edited != defining {
        client.open(&edited, &other)?;
    }
    let (mut warm, mut fullest) = (Vec::new(), figures.edits.unwrap_or_default());
    for revision in 1..=EDITS {
        let started = Instant::now();
        client.change(&edited, revision + 1, &renym::revised(&other, revision))?;
        let edits = client.rename(&defining, position, &new_name)?;
        warm.push(started.elapsed().as_secs_f64());
        fullest = fullest.max(edits.count());
    }
    client.shut_down();
    Ok(Run { figures: Figures { warm: median(warm), ..figures }, fullest })
}
