//! Times one job with each tool in turn.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use renym_lsp::{Encoding, Text};

use super::jobs::Job;
use super::series::{Figures, Run, Series};
use crate::corpus::Environment;
use crate::measure::{self, Cost, median};
use crate::peers::{Server, Tool};
use crate::renym::{self, EditedFile, Place, Renym, Report};

/// How many one-file edits are timed in each run.
const EDITS: i32 = 3;

#[derive(clap::Args)]
pub(crate) struct Runs {
    /// How many runs each median is taken from
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// How long a server may take over one answer
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    timeout: u64,
}

pub(super) struct Bench<'a> {
    pub root: PathBuf,
    pub environment: &'a Environment,
    pub binary: &'a Path,
    pub runs: &'a Runs,
}

impl Bench<'_> {
    /// The tools take turns, so that a slow spell of the machine falls on all of them.
    pub(super) fn time(&self, job: &Job, tools: &[Tool]) -> Vec<Series> {
        let mut all =
            Vec::from_iter(tools.iter().map(|it| Series { tool: it.name(), ..Series::default() }));
        while all.iter().any(|it| it.is_short_of(self.runs.runs)) {
            for (tool, series) in
                tools.iter().zip(&mut all).filter(|it| it.1.is_short_of(self.runs.runs))
            {
                eprintln!("{}: {}", job.symbol.target(), tool.name());
                series.add(match tool.server() {
                    Some(server) => self.time_server(server, job, series.fullest),
                    None => self.time_renym(job),
                });
            }
        }
        all
    }

    fn time_renym(&self, job: &Job) -> Result<Run> {
        let renym = Renym::new(self.binary, &self.root, Some(self.environment))?;
        let rename = renym::rename(&job.symbol.target());
        let (first, report) = renym.first(&rename, &[])?;
        let after_edits = |place, count, plan: &dyn Fn() -> Result<(Cost, Report)>| {
            let mut file = EditedFile::new(self.root.join(&job.edited), place)?;
            let time = |_| {
                file.edit()?;
                let (cost, again) = plan()?;
                ensure!(
                    again.edits.len() == report.edits.len(),
                    "a later plan is not the first one"
                );
                Ok(cost.seconds)
            };
            (0..count).map(time).collect::<Result<Vec<_>>>().map(median)
        };
        let again = after_edits(Place::End, EDITS, &|| renym.again(&rename, &[]))?;
        let again_anew = after_edits(Place::Start, 1, &|| renym.again(&rename, &[]))?;

        let daemon = renym.daemon()?;
        daemon.plan(&renym::rename(job.project.unrelated_target))?;
        let figures = Figures {
            first: Some(first.seconds),
            again,
            again_anew,
            unseen: Some(daemon.plan(&rename)?.0.seconds),
            warm: after_edits(Place::End, EDITS, &|| daemon.plan(&rename))?,
            warm_anew: after_edits(Place::Start, EDITS, &|| daemon.plan(&rename))?,
            megabytes: Some(first.megabytes),
            edits: report.edits.len(),
            blocking: report.summary.blocking,
        };
        Ok(Run { figures, fullest: report.edits.len() })
    }

    /// `known` is the most edits that this server has given for the job so far.
    fn time_server(&self, server: Server, job: &Job, known: usize) -> Result<Run> {
        let timeout = Duration::from_secs(self.runs.timeout);
        let (defining, edited) = (self.root.join(&job.symbol.file), self.root.join(&job.edited));
        let (text, other) =
            (std::fs::read_to_string(&defining)?, std::fs::read_to_string(&edited)?);
        let (text, new_name) = (Text::new(text), job.symbol.new_name());
        let position =
            text.position(job.symbol.offset, Encoding::Utf16).context("no definition")?;

        let started = Instant::now();
        let mut client = server.start(&self.root, Some(self.environment), timeout)?;
        client.open(&defining, text.visible())?;
        let edits = client.rename(&defining, position, &new_name)?.count();
        let first = Some(started.elapsed().as_secs_f64());
        let megabytes = measure::group_megabytes(client.process_id());
        ensure!(edits >= known, "it gave {edits} of its {known} edits");

        if edited != defining {
            client.open(&edited, &other)?;
        }
        let (mut warm, mut fullest) = (Vec::new(), edits);
        for revision in 1..=EDITS {
            let started = Instant::now();
            client.change(&edited, revision + 1, &Place::End.revised(&other, revision))?;
            let edits = client.rename(&defining, position, &new_name)?;
            warm.push(started.elapsed().as_secs_f64());
            fullest = fullest.max(edits.count());
        }
        client.shut_down();
        Ok(Run {
            figures: Figures { first, warm: median(warm), megabytes, edits, ..Figures::default() },
            fullest,
        })
    }
}
