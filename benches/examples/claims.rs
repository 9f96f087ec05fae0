//! Prints what flow claims about each attribute of a project, for `benches/audit.py`.
//!
//!     claims ROOT FILE...

use std::collections::BTreeMap;

use anyhow::Context;
use renym_engine::{Options, Workspace};

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let workspace =
        Workspace::open(&Options::new(arguments.next().context("usage: claims ROOT FILE...")?))?;
    let claims: BTreeMap<_, _> =
        arguments.map(|path| (path.clone(), workspace.claims(&path))).collect();
    Ok(serde_json::to_writer(std::io::stdout().lock(), &claims)?)
}
