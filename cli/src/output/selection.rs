//! The renames that `--related` or `bulk` chose, and those that it skipped.

use std::collections::BTreeMap;

use renym_engine::{Definition, Proposal};

use crate::app::report::{Selection, Skipped};
use crate::text::{self, Clean, Lines};

pub(crate) fn write_chosen(out: &mut Lines, selection: &Selection) {
    selection.chosen.iter().for_each(|it| write_proposal(out, it));
    out.blank();
}

pub(crate) fn write_proposal(out: &mut Lines, proposal: &Proposal) {
    let Definition { target, kind, .. } = &proposal.definition;
    out.styled(text::FAINT, format_args!("{kind:<9} ")).plain(Clean(target));
    out.plain(" -> ").styled(text::ADDED, Clean(&proposal.new));
    if let Some(tie) = &proposal.tie {
        out.styled(text::FAINT, format_args!("  ({})", Clean(tie)));
    }
    out.end();
}

pub(super) fn write_skipped(out: &mut Lines, selection: &Selection) {
    for Skipped { proposal, obstacle } in &selection.skipped {
        let place = obstacle.at.as_ref().map(|at| format!("{at}: ")).unwrap_or_default();
        let Proposal { definition, new, .. } = proposal;
        let message = format!("{} -> {new}\n{place}{}", definition.target, obstacle.message);
        out.message(text::WARNING, format_args!("skipped[{}]", obstacle.reason), &message);
    }
}

pub(super) fn skipped_by_reason(selection: &Selection) -> BTreeMap<&str, usize> {
    let mut reasons = BTreeMap::new();
    selection.skipped.iter().for_each(|it| *reasons.entry(&*it.obstacle.reason).or_default() += 1);
    reasons
}
