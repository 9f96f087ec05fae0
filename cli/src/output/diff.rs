//! `--format diff`: a git patch. It is built from bytes, so every encoding and ending survives.

use std::ops::Range;

use similar::DiffTag;

use super::patch::{self, FileChange, Patch};
use crate::text::{self, Clean, Lines};

const CONTEXT: usize = 3;

pub(crate) fn render(patch: &Patch) -> Vec<u8> {
    let mut out = Vec::new();
    for (path, file) in patch.files() {
        if file.moved_to.is_some() || file.is_rewritten() {
            write_file(&mut out, path, file);
        }
    }
    out
}

fn write_file(out: &mut Vec<u8>, from: &str, file: &FileChange) {
    let to = file.moved_to.as_deref().unwrap_or(from);
    let (a, b) = (quoted(&format!("a/{from}")), quoted(&format!("b/{to}")));
    out.extend(format!("diff --git {a} {b}\n").bytes());
    if file.moved_to.is_some() {
        out.extend(format!("rename from {}\nrename to {}\n", quoted(from), quoted(to)).bytes());
    }
    let (a, b) = match file {
        FileChange { is_new: true, .. } => {
            out.extend(b"new file mode 100644\n");
            ("/dev/null", &*b)
        }
        FileChange { is_deleted: true, .. } => {
            out.extend(b"deleted file mode 100644\n");
            (&*a, "/dev/null")
        }
        _ => (&*a, &*b),
    };
    if file.before == file.after {
        return;
    }
    out.extend(format!("--- {a}\n+++ {b}\n").bytes());
    let (old, new) = (patch::git_lines(&file.before), patch::git_lines(&file.after));
    for hunk in patch::hunks(&old, &new, CONTEXT) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        let old_span = span(first.old_range().start..last.old_range().end);
        let new_span = span(first.new_range().start..last.new_range().end);
        out.extend(format!("@@ -{old_span} +{new_span} @@\n").bytes());
        for op in hunk {
            if op.tag() == DiffTag::Equal {
                write_lines(out, b' ', &old[op.old_range()]);
            } else {
                write_lines(out, b'-', &old[op.old_range()]);
                write_lines(out, b'+', &new[op.new_range()]);
            }
        }
    }
}

fn write_lines(out: &mut Vec<u8>, sign: u8, lines: &[&[u8]]) {
    for line in lines {
        out.push(sign);
        out.extend_from_slice(line);
        if !line.ends_with(b"\n") {
            out.extend_from_slice(b"\n\\ No newline at end of file\n");
        }
    }
}

/// An empty span names the line before it.
fn span(lines: Range<usize>) -> String {
    format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
}

/// A path as git quotes it.
fn quoted(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != b'"' && byte != b'\\';
    if path.bytes().all(is_plain) {
        return path.to_owned();
    }
    let escape = |byte| match is_plain(byte) || byte == b' ' {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", path.bytes().map(escape).collect::<String>())
}

/// The patch for reading rather than applying: coloured, and with control characters escaped.
pub(super) fn for_terminal(patch: &[u8], color: bool) -> String {
    let mut out = Lines::new(color);
    let mut in_hunk = false;
    for line in String::from_utf8_lossy(patch).lines() {
        in_hunk = line.starts_with('@') || in_hunk && !line.starts_with('d');
        let style = match line.bytes().next() {
            _ if !in_hunk => text::STRONG,
            Some(b'@') => text::GUTTER,
            Some(b'-') => text::REMOVED,
            Some(b'+') => text::ADDED,
            _ => anstyle::Style::new(),
        };
        out.styled(style, Clean(line)).end();
    }
    out.finish()
}
