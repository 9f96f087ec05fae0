//! The part of the full format that shows the edits and moves.

use anstyle::Style;
use renym_engine::Plan;
use similar::DiffTag;

use super::patch::{self, Patch};
use crate::text::{self, Clean, Lines};

/// How much of a long line is shown on each side of its change.
const MARGIN: usize = 120;

pub(super) fn write(out: &mut Lines, plan: &Plan, patch: &Patch) {
    for (path, file) in patch.files().filter(|(_, file)| file.is_rewritten() && !file.is_link) {
        out.styled(text::STRONG, Clean(path))
            .styled(text::FAINT, if file.is_new { " (new)" } else { "" })
            .styled(text::FAINT, if file.is_deleted { " (deleted)" } else { "" })
            .end();
        let (old, new) = (patch::python_lines(&file.before), patch::python_lines(&file.after));
        let width = old.len().max(new.len()).to_string().len().max(3);
        for op in patch::hunks(&old, &new, 0).into_iter().flatten() {
            if op.tag() == DiffTag::Equal {
                continue;
            }
            let sides = [
                ('-', text::REMOVED, &old, op.old_range(), &new[op.new_range()]),
                ('+', text::ADDED, &new, op.new_range(), &old[op.old_range()]),
            ];
            for (sign, style, lines, range, counterparts) in sides {
                for (offset, index) in range.enumerate() {
                    out.styled(text::GUTTER, format_args!(" {:>width$} ", index + 1));
                    out.styled(style, format_args!("{sign} "));
                    write_line(
                        out,
                        style,
                        lines[index],
                        counterparts.get(offset).copied().unwrap_or_default(),
                    );
                }
            }
        }
        out.blank();
    }
    for it in &plan.moves {
        out.styled(text::STRONG, "move ").styled(text::REMOVED, Clean(&it.from)).plain(" -> ");
        out.styled(text::ADDED, Clean(&it.to))
            .styled(text::FAINT, format_args!(" ({})", it.mode))
            .end();
    }
    for it in &plan.links {
        out.styled(text::STRONG, "link ").plain(Clean(&it.path)).plain(": ");
        out.styled(text::REMOVED, Clean(&it.old))
            .plain(" -> ")
            .styled(text::ADDED, Clean(&it.new))
            .end();
    }
    out.blank();
}

/// Writes `line`, stressing the words in which it differs from `other`.
fn write_line(out: &mut Lines, style: Style, line: &[u8], other: &[u8]) {
    let (line, other) = (String::from_utf8_lossy(line), String::from_utf8_lossy(other));
    let (line, other) = (trim(&line), trim(&other));
    let is_word = |it: char| it.is_alphanumeric() || it == '_';
    let shared = |(a, b): (char, char)| (a == b).then(|| a.len_utf8());

    let start: usize = line.chars().zip(other.chars()).map_while(shared).sum();
    let before = line[..start].trim_end_matches(is_word);
    let (rest, other) = (&line[before.len()..], &other[before.len()..]);
    let end: usize = rest.chars().rev().zip(other.chars().rev()).map_while(shared).sum();
    let after = rest[rest.len() - end..].trim_start_matches(is_word);
    let changed = &rest[..rest.len() - after.len()];

    let parts = [
        (style, before, text::tail(before, MARGIN)),
        (style.bold(), changed, text::head(changed, 4 * MARGIN)),
        (style, after, text::head(after, MARGIN)),
    ];
    for (index, (style, whole, shown)) in parts.into_iter().enumerate() {
        let cut = if shown.len() < whole.len() { "..." } else { "" };
        let (lead, trail) = if index == 0 { (cut, "") } else { ("", cut) };
        out.styled(style, format_args!("{lead}{}{trail}", Clean(shown)));
    }
    out.end();
}

fn trim(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n']).trim_start_matches('\u{feff}')
}
