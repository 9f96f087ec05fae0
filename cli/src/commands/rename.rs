//! `renym rename`.

use anyhow::{Result, bail};
use renym_engine::Change;

use super::planning;
use crate::app::selection::Source;
use crate::args::{Global, Rename};
use crate::exit::Exit;

pub(super) fn run(args: &Rename, global: &Global) -> Result<Exit> {
    let (pairs, unpaired) = args.pairs.as_chunks();
    if let [target] = unpaired {
        bail!("`{target}` has no new name; give a new name after each target");
    }
    planning::one_request(
        &args.request,
        global,
        args.related.then_some(Source::Related),
        |project| {
            pairs.iter().map(|[target, new]| Change::rename(project.target(target), new)).collect()
        },
    )
}
