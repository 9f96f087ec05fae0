//! The `renym` command line.
//!
//! A command turns its arguments into a [`job::Job`]. The daemon or a cold workspace answers the
//! job with a [`report::Report`], and an output format renders that.

mod args;
mod check;
mod commands;
mod daemon;
mod exit;
mod interactive;
mod job;
mod lsp;
mod manifest;
mod output;
mod packet;
mod packs;
mod progress;
mod project;
mod report;
mod second_opinion;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let args::Cli { command, global } = args::Cli::parse();
    terminal::configure(&global);
    let exit = commands::dispatch(command, &global).unwrap_or_else(|error| {
        terminal::error(&format!("{error:#}"));
        exit::Exit::Usage
    });
    ExitCode::from(exit as u8)
}
