//! The full format of `renym refs`.

use renym_engine::Plan;

use super::Patch;
use crate::text::{self, Clean, Lines};

pub(super) fn write(out: &mut Lines, plan: &Plan, patch: &Patch) {
    for target in &plan.targets {
        out.plain(format_args!("{} ", target.kind)).styled(text::STRONG, Clean(&target.name)).end();
        for at in &target.family {
            out.plain("  defined at ").plain(Clean(&at.to_string())).end();
        }
        out.blank();
    }
    for edit in &plan.edits {
        out.styled(text::GUTTER, Clean(&edit.at.to_string()));
        out.styled(text::FAINT, format_args!(" [{}] ", edit.evidence));
        let [before, word, after] = patch.line_around(edit);
        out.plain(Clean(&before)).styled(text::STRONG, Clean(&word)).plain(Clean(&after)).end();
    }
    out.blank();
}
