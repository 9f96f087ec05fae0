//! `renym-bench`: renym's speed and correctness, measured beside other tools.
//!
//! Each part prints Markdown tables. With `--publish` it also writes them into
//! `docs/benchmarks.md`, and its figures as JSON into `docs/benchmarks/`.

mod corpus;
mod measure;
mod peers;
mod renym;
mod results;
mod scale;
mod speed;
mod sweep;
mod symbols;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Parser, Subcommand};
use renym_benches::monorepo::Monorepo;

#[derive(Parser)]
#[command(name = "renym-bench", about = "Measure renym's speed and correctness beside other tools")]
enum Cli {
    #[command(flatten)]
    Part(Part),
    /// Write a generated monorepo, to profile on
    Generate {
        /// A folder that does not exist yet
        folder: PathBuf,
        /// How many Python files to write
        #[arg(long, default_value_t = 10_000)]
        files: usize,
        /// The generator's seed
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// See `measure::run`.
    #[command(hide = true)]
    Stopwatch { command: Vec<OsString> },
}

#[derive(Subcommand)]
enum Part {
    /// Time renames of drawn targets in Home Assistant and Django, beside ty
    Spread(speed::spread::Options),
    /// Time three wide renames in Home Assistant, beside language servers
    Speed(speed::wide::Options),
    /// Measure a daemon's peak memory over many renames in Home Assistant
    Memory(speed::memory::Options),
    /// Time renames in generated monorepos of growing size, and check every answer
    Scale(scale::Options),
    /// Rename drawn symbols in real projects, and let those projects' tests grade the results
    #[command(alias = "gauntlet")]
    Sweep(sweep::Options),
    /// Time renames with --observe in real projects, beside those projects' tests alone
    Observe(sweep::observing::Options),
}

/// The options of every part.
#[derive(Args)]
struct Common {
    /// The renym binary to measure
    #[arg(long, value_name = "PATH", default_value = "renym")]
    renym: PathBuf,
    /// Where downloads are kept. By default renym-bench in the user's cache folder
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Write the figures to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Put the results into this checkout's docs/benchmarks.md
    #[arg(long)]
    publish: bool,
}

fn main() -> Result<()> {
    match Cli::parse() {
        Cli::Part(Part::Speed(options)) => speed::wide::run(&options),
        Cli::Part(Part::Spread(options)) => speed::spread::run(&options),
        Cli::Part(Part::Memory(options)) => speed::memory::run(&options),
        Cli::Part(Part::Scale(options)) => scale::run(&options),
        Cli::Part(Part::Sweep(options)) => sweep::run(&options),
        Cli::Part(Part::Observe(options)) => sweep::observing::run(&options),
        Cli::Generate { folder, files, seed } => {
            ensure!(!folder.exists(), "`{}` exists already", folder.display());
            Ok(Monorepo::generate(&folder, files, seed).map(drop)?)
        }
        Cli::Stopwatch { command } => measure::stopwatch(&command),
    }
}
