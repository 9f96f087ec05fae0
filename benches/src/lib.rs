//! What the `criterion` benches and the `renym-bench` harness share.

pub mod monorepo;
