//! End-to-end tests. They run the real `renym` binary on real files and real git repositories.
//!
//! Run them with `cargo test --workspace`, which builds that binary first.

#![cfg(test)]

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
