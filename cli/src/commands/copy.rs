//! `renym copy`.

use renym_engine::{Change, ChangeKind};

use super::planning;
use crate::args::{Global, Sibling};
use crate::exit::Exit;

pub(super) fn run(args: &Sibling, global: &Global) -> anyhow::Result<Exit> {
    planning::one_request(&args.request, global, None, |project| {
        let mut change = Change::new(ChangeKind::Copy, project.target(&args.donor), &args.new);
        (change.with, change.parents) = (args.with.clone(), args.parents);
        vec![change]
    })
}
