//! The Language Server Protocol as renym needs it: positions, URIs, and a client that asks another
//! server for a rename. `renym lsp`, `--second-opinion` and the benchmarks share it.

#![warn(missing_docs)]

mod client;
mod connection;
mod edits;
mod process;
mod text;
pub mod uri;

pub use client::{Client, Settings};
pub use connection::Error;
pub use edits::Edits;
pub use process::ProcessTree;
pub use text::{Encoding, Text};
