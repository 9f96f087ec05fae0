//! End-to-end tests. They run the real `renym` binary on real files and real git repositories.
//!
//! Run them with `cargo test --workspace`, which builds that binary first. With
//! `--features renym-tests/witnesses` they also run each case's Python, which needs `python3`.

#![cfg(test)]

mod agents;
mod budgets;
#[cfg(unix)]
mod cache;
mod case_file;
mod cases;
#[cfg(unix)]
mod checkouts;
mod command_line;
#[cfg(unix)]
mod daemon;
mod decisions;
mod definitions;
mod deprecation;
mod flow;
mod formats;
mod frameworks;
#[cfg(unix)]
mod freshness;
mod fuzz;
mod generator;
mod git;
mod harness;
#[cfg(unix)]
mod hints;
mod interactive;
#[cfg(unix)]
mod later_work;
#[cfg(unix)]
mod links;
mod lsp;
mod manifest;
#[cfg(all(unix, feature = "witnesses"))]
mod observing;
mod packs;
mod project_files;
mod properties;
#[cfg(unix)]
mod races;
mod saved_plans;
mod second_opinion;
mod selecting;
mod targets;
#[cfg(unix)]
mod then;
#[cfg(unix)]
mod transactions;
#[cfg(all(unix, feature = "witnesses"))]
mod upgrading;
#[cfg(unix)]
mod watch;
mod why;
#[cfg(feature = "witnesses")]
mod witnesses;
