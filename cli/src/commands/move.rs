//! `renym move`.

use anyhow::{Result, bail};
use renym_engine::{Change, ChangeKind};

use super::planning;
use crate::args::{Global, Move};
use crate::exit::Exit;

pub(super) fn run(args: &Move, global: &Global) -> Result<Exit> {
    let (pairs, unpaired) = args.pairs.as_chunks();
    if let [old] = unpaired {
        bail!("`{old}` has no destination; give one after each thing that moves");
    }
    planning::one_request(&args.request, global, None, |project| {
        let change = |[old, new]: &[String; 2]| {
            let mut change = Change::new(ChangeKind::Move, project.target(old), new);
            (change.parents, change.merge) = (args.parents, args.merge);
            change.with_dependencies = args.with_dependencies;
            change
        };
        pairs.iter().map(change).collect()
    })
}
