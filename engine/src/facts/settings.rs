//! Under which keys a word stands, in a file that is not Python.
//!
//! TOML, INI, YAML, JSON, Makefiles and files of variables share enough to be read by their lines.
//! That also serves the templates of such files, which no parser of the format would take.

use std::sync::LazyLock;

use regex::Regex;
use ruff_text_size::{TextRange, TextSize};

use super::{indent, line_around};
use crate::db::{Db, File};
use crate::index::Index;
use crate::libraries::Words;
use crate::workspace::source;

static LEADING_KEY: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"^\s*(?:- +)*(?:(?:export|set|ENV|ARG) +)?["']?([\w.*-]+)(?:["']\s*:|\s*:(?:\s|$)|["']?\s*[:?+]?=(?:[^=]|$))"#).ok()
});

/// What is longer is data, such as a JSON array on one line.
const MAX_KEY: usize = 300;

/// A section's heading, or a line that is neither blank nor a comment.
#[derive(PartialEq, Eq)]
struct Line {
    start: TextSize,
    key: Option<TextRange>,
    /// The line whose value it is a part of.
    parent: Option<usize>,
}

#[salsa::tracked]
fn lines(db: &dyn Db, file: File) -> Vec<Line> {
    let (mut lines, mut end) = (Vec::new(), TextSize::default());
    // The lines that can still be a parent, each with its depth. A heading's is 0.
    let mut open: Vec<(usize, usize)> = Vec::new();
    for whole in source(db, file).text().split_inclusive(['\n', '\r']) {
        end += TextSize::of(whole);
        let line = whole.trim_start_matches('\u{feff}');
        let (start, text) = (end - TextSize::of(line), line.trim());
        if text.is_empty() || text.starts_with(['#', ';']) {
            continue;
        }
        let at = |from: usize, to: usize| {
            TextRange::new(TextSize::new(from as u32), TextSize::new(to as u32)) + start
        };
        let heading =
            line.strip_prefix('[').and_then(|_| line.find(']')).filter(|it| *it < MAX_KEY);
        let heading =
            heading.map(|close| at(line.len() - line.trim_start_matches('[').len(), close));
        let key = heading.or_else(|| {
            let key =
                LEADING_KEY.as_ref()?.captures(line)?.get(1).filter(|it| it.len() < MAX_KEY)?;
            Some(at(key.start(), key.end()))
        });
        // An item of a list need not be indented below its key.
        let is_item = text.starts_with("- ") || (key.is_none() && text.starts_with(['"', '\'']));
        let depth = if heading.is_some() { 0 } else { 1 + 2 * indent(line) + usize::from(is_item) };
        while open.pop_if(|(_, above)| *above >= depth).is_some() {}
        lines.push(Line { start, key, parent: open.last().map(|(line, _)| *line) });
        open.push((lines.len() - 1, depth));
    }
    lines.shrink_to_fit();
    lines
}

/// If `word` is the key of its line, the value of one of `keys` in the same mapping, or if it
/// `is_nested` in the mapping above.
pub(crate) fn value_beside<'db>(
    db: &'db dyn Db,
    file: File,
    word: TextRange,
    keys: &Words,
    is_nested: bool,
) -> Option<&'db str> {
    let (lines, text) = (lines(db, file), source(db, file).text());
    let own = lines
        .partition_point(|it| it.start <= word.start())
        .checked_sub(1)
        .filter(|&it| lines[it].key == Some(word))?;
    let own = if is_nested { lines[own].parent? } else { own };
    let column = |line: &Line| line.key.map(|it| it.start() - line.start);
    let starts_item = |line: &Line| text[line.start.into()..].trim_start().starts_with("- ");
    let is_inside = |line: &&Line| column(line).is_none_or(|it| Some(it) >= column(&lines[own]));
    let is_sibling = |line: &Line| column(line) == column(&lines[own]);
    let above = lines[..=own].iter().rev().take_while(is_inside);
    let first = above
        .clone()
        .position(|it| is_sibling(it) && starts_item(it))
        .map_or(usize::MAX, |it| it + 1);
    let below = lines[own + 1..]
        .iter()
        .take_while(|it| is_inside(it) && !(is_sibling(it) && starts_item(it)));
    let key = above
        .take(first)
        .chain(below)
        .filter(|it| is_sibling(it))
        .filter_map(|it| it.key)
        .find(|&it| keys.has(&text[it]))?;
    let value =
        text[key.end().into()..].lines().next()?.trim_start_matches(['"', '\'', ':', '=', ' ']);
    value.split(['"', '\'', ' ', ',']).next()
}

/// Where a word stands among settings.
#[derive(Debug, Default)]
pub(crate) struct Setting {
    /// The parts of the headings and keys above it, outermost first, in lower case and with `_` for `-`.
    keys: Vec<String>,
    /// Whether the word is in a key or a heading, which is then not among the `keys`.
    pub(crate) is_key: bool,
}

impl Setting {
    /// As deep as any tool's settings go.
    const DEPTH: usize = 8;

    pub(crate) fn at(db: &dyn Db, file: File, index: &Index, word: TextRange) -> Self {
        let lines = lines(db, file);
        let own = lines.partition_point(|it| it.start <= word.start()).checked_sub(1);
        let keys = std::iter::successors(own, |&it| lines[it].parent).take(Self::DEPTH);
        let (inside, above): (Vec<_>, Vec<_>) =
            keys.filter_map(|it| lines[it].key).partition(|key| key.end() > word.start());
        let (before, after) = line_around(index, word);
        let is_key_char = |c: char| c.is_alphanumeric() || "_-.*".contains(c);
        let is_in_table = before.contains('{');
        let is_inline_key = is_in_table
            && before
                .trim_end_matches(is_key_char)
                .trim_end_matches([' ', '"', '\''])
                .ends_with(['{', ','])
            && after
                .trim_start_matches(is_key_char)
                .trim_start_matches([' ', '"', '\''])
                .starts_with(['=', ':']);
        // As the `attr` of `version = { attr = "shop.VERSION" }`.
        let inline = before.rsplit_once('{').filter(|_| !is_inline_key).and_then(|(_, table)| {
            let head =
                table.rsplit_once(" =").or(table.rsplit_once("\":")).or(table.rsplit_once(": "))?.0;
            head.rsplit(|c| !is_key_char(c)).next()
        });
        let in_heading = inside
            .first()
            .map(|key| index.text(TextRange::new(key.start().min(word.start()), word.start())));
        let keys = above.iter().rev().map(|&it| index.text(it)).chain(in_heading).chain(inline);
        let parts = keys
            .flat_map(|key| key.split(['.', ':']))
            .map(|it| it.trim_matches(['"', '\'', ' ', '-']));
        Self {
            keys: parts
                .filter(|it| !it.is_empty())
                .map(|it| it.to_lowercase().replace('-', "_"))
                .collect(),
            is_key: is_inline_key || !inside.is_empty(),
        }
    }

    /// The innermost key.
    pub(crate) fn key(&self) -> &str {
        self.keys.last().map_or("", |it| it)
    }

    /// Whether its key stands under no other.
    pub(crate) fn is_outermost(&self) -> bool {
        self.keys.len() == 1
    }

    pub(crate) fn is_under(&self, keys: &[&str]) -> bool {
        self.keys.iter().any(|it| keys.contains(&&**it))
    }
}
