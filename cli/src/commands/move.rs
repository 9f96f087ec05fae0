//! `renym move`.

use renym_engine::{Change, ChangeKind};

use super::planning;
use crate::args::{Global, Move};
use crate::exit::Exit;

pub(super) fn run(args: &Move, global: &Global) -> anyhow::Result<Exit> {
    planning::one_request(&args.request, global, |project| {
        vec![Change::new(ChangeKind::Move, project.target(&args.old), &args.new)]
    })
}
