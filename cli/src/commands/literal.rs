//! `renym literal`.

use renym_engine::Change;

use super::planning;
use crate::args::{Global, Literal};
use crate::exit::Exit;

pub(super) fn run(args: &Literal, global: &Global) -> anyhow::Result<Exit> {
    anyhow::ensure!(!args.old.is_empty(), "the value to look for is empty");
    planning::one_request(&args.request, global, None, |_| {
        vec![Change::new(args.kind.into(), &args.old, &args.new)]
    })
}
