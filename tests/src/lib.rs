//! End-to-end tests. They run the real `renym` binary on real files and real git repositories.
//!
//! Run them with `cargo test --workspace`, which builds that binary first. With
//! `--features renym-tests/witnesses` they also run each case's Python, which needs `python3`.

#![cfg(test)]

mod budgets;
mod case_file;
mod cases;
mod command_line;
#[cfg(unix)]
mod daemon;
mod decisions;
mod formats;
mod fuzz;
mod generator;
mod git;
mod harness;
#[cfg(unix)]
mod hints;
mod lsp;
mod manifest;
mod packs;
mod properties;
mod saved_plans;
mod second_opinion;
#[cfg(unix)]
mod transactions;
#[cfg(unix)]
mod watch;
#[cfg(feature = "witnesses")]
mod witnesses;
