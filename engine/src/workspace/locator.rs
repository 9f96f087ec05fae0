//! Lines and columns.

use std::sync::Arc;

use ruff_text_size::{TextRange, TextSize};

use super::Source;
use crate::report::Location;

/// How many bytes of a line are shown on each side of a site.
const CONTEXT: usize = 120;

/// Turns ranges into locations. It moves forward from the last one, so sorted ranges cost one
/// pass over the file even when it is a single line.
pub(crate) struct Locator<'a> {
    path: &'a Arc<str>,
    source: &'a Source,
    /// What lines count in, which for a notebook is its JSON.
    text: &'a str,
    at: usize,
    line: u32,
    column: u32,
}

impl<'a> Locator<'a> {
    pub(crate) fn new(path: &'a Arc<str>, source: &'a Source) -> Self {
        let text =
            source.notebook.as_ref().map_or(source.text_unnoted(), |notebook| &notebook.json);
        let at = if text.starts_with('\u{feff}') { 3 } else { 0 };
        Self { path, source, text, at, line: 1, column: 1 }
    }

    pub(crate) fn locate(&mut self, range: TextRange) -> Location {
        let bytes = self.source.bytes(range);
        let notebook = self.source.notebook.as_ref();
        let offset = if notebook.is_some() { bytes.start } else { range.start().into() };
        if offset < self.at {
            *self = Self::new(self.path, self.source);
        }
        while let Some(next) = line_after(self.text, self.at, offset).filter(|&next| next <= offset)
        {
            (self.at, self.line, self.column) = (next, self.line + 1, 1);
        }
        self.column +=
            self.text.get(self.at..offset).map_or(0, |passed| passed.chars().count()) as u32;
        self.at = self.at.max(offset);
        let cell = notebook
            .and_then(|notebook| notebook.cells.iter().position(|cell| cell.contains(&offset)));
        Location {
            path: Arc::clone(self.path),
            line: self.line,
            column: self.column,
            start: bytes.start as u64,
            end: bytes.end as u64,
            cell: cell.map(|cell| cell as u32 + 1),
        }
    }

    /// The offset in the source's text of a line and column. The end of a line counts as on it.
    pub(crate) fn offset(self, line: u32, column: u32) -> Option<TextSize> {
        let (reads, found) = (&self.source.reads, self.find(line, column));
        found.map_or_else(|| reads.note_all(super::Sort::Anything), |it| reads.note_located(it));
        found
    }

    fn find(mut self, line: u32, column: u32) -> Option<TextSize> {
        for _ in 0..line.checked_sub(1)? {
            self.at = line_after(self.text, self.at, self.text.len())?;
        }
        let rest = self.text[self.at..].split(['\n', '\r']).next()?;
        let starts = rest.char_indices().map(|(at, _)| at).chain([rest.len()]);
        let offset = self.at + starts.into_iter().nth(column.checked_sub(1)? as usize)?;
        Some(TextSize::new(if self.source.notebook.is_some() {
            self.source.offset_of_byte(offset)
        } else {
            offset as u32
        }))
    }

    /// The line that holds `range`, trimmed, and cut around it.
    pub(crate) fn line_text(&self, range: TextRange) -> String {
        let (text, start) = (self.source.text_near(range.start()), usize::from(range.start()));
        let before = &text[text.floor_char_boundary(start.saturating_sub(CONTEXT))..start];
        let after = &text[start
            ..text.ceil_char_boundary(start + CONTEXT + usize::from(range.len()).min(CONTEXT))];
        let line = [before.rsplit(['\n', '\r']).next(), after.split(['\n', '\r']).next()];
        line.map(Option::unwrap_or_default)
            .concat()
            .trim_start_matches('\u{feff}')
            .trim()
            .to_owned()
    }
}

pub(crate) fn line_starts(text: &str) -> impl Iterator<Item = TextSize> {
    let starts = std::iter::successors(Some(0), |&start| line_after(text, start, text.len()));
    starts.map(|start| TextSize::new(start as u32))
}

/// Where the line after the one at `from` starts, if its break begins before `until`.
fn line_after(text: &str, from: usize, until: usize) -> Option<usize> {
    let end = from + memchr::memchr2(b'\n', b'\r', text.as_bytes().get(from..until)?)?;
    Some(end + if text[end..].starts_with("\r\n") { 2 } else { 1 })
}
