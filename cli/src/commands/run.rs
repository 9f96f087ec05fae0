//! `renym run`.

use super::planning;
use crate::args::{Global, Run};
use crate::exit::Exit;

pub(super) fn run(args: &Run, global: &Global) -> anyhow::Result<Exit> {
    planning::plan(&args.planning, global, args.manifest.as_deref(), None, |project| {
        Ok((Vec::new(), project.require_manifest()?.entries.clone()))
    })
}
