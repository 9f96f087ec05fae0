//! The `renym` command line.
//!
//! A command turns its arguments into a [`app::job::Job`]. The daemon or a cold workspace answers
//! the job with a [`app::report::Report`], and an output format renders that.
//!
//! Modules import one way, in the order that `tests/layers.rs` lists.

mod app;
mod args;
mod commands;
mod daemon;
mod exit;
mod interactive;
mod logging;
mod lsp;
mod output;
mod progress;
mod terminal;
mod text;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let args::Cli { command, global } = args::Cli::parse();
    terminal::configure(&global);
    logging::configure();
    let exit = commands::dispatch(command, &global).unwrap_or_else(|error| {
        terminal::error(&format!("{error:#}"));
        exit::Exit::Usage
    });
    ExitCode::from(exit as u8)
}
