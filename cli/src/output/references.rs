//! The full format of `renym refs`.

use renym_engine::Plan;

use super::Patch;
use crate::text::{self, Clean, Lines};

/// How many bytes of a long line are shown on each side of the use.
const MARGIN: usize = 100;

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
        let source = patch.before(&edit.at.path).unwrap_or_default();
        let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
        let before = source.get(..edit.at.start as usize).unwrap_or_default();
        let before = before[before.len().saturating_sub(MARGIN)..].rsplit(is_break).next();
        let after = source.get(edit.at.end as usize..).unwrap_or_default();
        let after = after[..after.len().min(MARGIN)].split(is_break).next();
        let [before, after] =
            [before, after].map(|it| String::from_utf8_lossy(it.unwrap_or_default()));
        out.plain(Clean(before.trim_start())).styled(text::STRONG, Clean(&edit.old));
        out.plain(Clean(after.trim_end())).end();
    }
    out.blank();
}
