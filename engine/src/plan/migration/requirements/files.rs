//! Where `pyproject.toml` and `requirements*.txt` spell their requirements.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use ruff_text_size::{TextRange, TextSize};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::workspace::paths;

/// A requirement as far as its markers: the name, any extras, and the version clauses.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let clause = r"(?:[<>]=?|[=!~]==?)[ \t]*[\w.*+!-]+";
    let pattern = format!(
        r"^[ \t]*([A-Za-z0-9][\w.-]*)(?:[ \t]*\[[\w ,.-]*\])?(?:[ \t]*\()?((?:[ \t]*{clause}(?:[ \t]*,[ \t]*{clause})*)?)[ \t)]*(.*)$"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

pub(super) struct Line {
    /// Equal for the requirements of one list.
    pub(super) list: usize,
    pub(super) name: TextRange,
    /// `None` where a version cannot be put in: beside a URL or a hash, for instance.
    pub(super) versions: Option<TextRange>,
    /// Whether it is a key of one of Poetry's tables.
    pub(super) is_key: bool,
    /// All of it, with its quotes.
    whole: TextRange,
    in_array: bool,
}

pub(super) fn normalize(distribution: &str) -> String {
    let words = distribution.split(['-', '_', '.']).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

pub(super) fn is_rewritten(path: &str) -> bool {
    let is_named = path.split('/').any(|part| part.contains("requirements"))
        || paths::name(path).starts_with("constraints");
    paths::name(path) == "pyproject.toml"
        || (is_named && matches!(paths::extension(path), "txt" | "in"))
}

fn range(offset: usize, span: Range<usize>) -> TextRange {
    TextRange::new(
        TextSize::new((offset + span.start) as u32),
        TextSize::new((offset + span.end) as u32),
    )
}

/// The requirements of a file, unless it does not parse.
pub(super) fn lines(path: &str, text: &str) -> Option<Vec<Line>> {
    let body = text.strip_prefix('\u{feff}').unwrap_or(text);
    let start = text.len() - body.len();
    if paths::extension(path) != "toml" {
        let rows = body
            .split(['\r', '\n'])
            .scan(start, |at, row| Some((std::mem::replace(at, *at + row.len() + 1), row)));
        let plain = |(at, row): (usize, &str)| {
            if let Some((url, rest)) = row.split_once("#egg=") {
                let start = url.len() + "#egg=".len();
                let name =
                    range(at, start..start + rest.find([' ', '&', '[']).unwrap_or(rest.len()));
                return Some(Line {
                    list: 0,
                    name,
                    versions: None,
                    is_key: false,
                    whole: name,
                    in_array: false,
                });
            }
            let row = row.split('#').next()?.trim_end();
            let indent = row.len() - row.trim_start().len();
            requirement(text, range(at, 0..row.len()), range(at, indent..row.len()), 0, false)
        };
        return Some(rows.filter_map(plain).collect());
    }

    let document = DeTable::parse(body).ok()?;
    let document = Spanned::new(document.span(), DeValue::Table(document.into_inner()));
    let mut lines = Vec::new();
    let arrays = [
        "project.dependencies",
        "project.optional-dependencies.*",
        "dependency-groups.*",
        "tool.uv.dev-dependencies",
    ];
    for array in arrays.into_iter().flat_map(|keys| select(&document, keys)) {
        let items =
            array.get_ref().as_array().into_iter().flatten().filter(|item| item.get_ref().is_str());
        let wholes = items.map(|item| range(start, item.span()));
        lines.extend(wholes.filter_map(|whole| {
            requirement(text, unquoted(text, whole), whole, array.span().start, true)
        }));
    }
    let tables = [
        "tool.poetry.dependencies",
        "tool.poetry.dev-dependencies",
        "tool.poetry.group.*.dependencies",
    ];
    for table in tables.into_iter().flat_map(|keys| select(&document, keys)) {
        for (key, value) in table.get_ref().as_table().into_iter().flatten() {
            let (name, whole) = (
                range(start, key.span()),
                range(start, key.span().start..value.span().end.max(key.span().end)),
            );
            let is_bare = text[name] == **key.get_ref();
            let versions = value.get_ref().get("version").unwrap_or(value);
            let is_plain = is_bare
                && versions.get_ref().is_str()
                && row(text, name).contains_range(whole)
                && text[row(text, name)].trim_start().starts_with(&text[name]);
            lines.push(Line {
                list: table.span().start,
                name: if is_bare { name } else { unquoted(text, name) },
                versions: is_plain.then(|| unquoted(text, range(start, versions.span()))),
                is_key: true,
                whole,
                in_array: false,
            });
        }
    }
    Some(lines)
}

fn unquoted(text: &str, string: TextRange) -> TextRange {
    let is_triple = ["'''", "\"\"\""].iter().any(|quotes| text[string].starts_with(quotes));
    let quotes = TextSize::new(if is_triple { 3 } else { 1 });
    string.add_start(quotes).sub_end(quotes)
}

/// The values under dotted `keys`, in which `*` stands for every key.
fn select<'a, 'i>(root: &'a Spanned<DeValue<'i>>, keys: &str) -> Vec<&'a Spanned<DeValue<'i>>> {
    keys.split('.').fold(vec![root], |values, wanted| {
        let children = values.into_iter().filter_map(|value| value.get_ref().as_table()).flatten();
        children
            .filter(|(key, _)| wanted == "*" || key.get_ref() == wanted)
            .map(|(_, value)| value)
            .collect()
    })
}

fn requirement(
    text: &str,
    inner: TextRange,
    whole: TextRange,
    list: usize,
    in_array: bool,
) -> Option<Line> {
    let found = REQUIREMENT.captures(&text[inner])?;
    let part = |group| found.get(group).map(|it| range(inner.start().into(), it.range()));
    let rest = &found[3];
    let is_plain = rest.is_empty()
        || (rest.starts_with(';') && !rest.contains("--hash") && !rest.ends_with('\\'));
    Some(Line {
        list,
        name: part(1)?,
        versions: part(2).filter(|_| is_plain),
        is_key: false,
        whole,
        in_array,
    })
}

/// The line that `range` starts on, without its line break.
fn row(text: &str, range: TextRange) -> TextRange {
    let (before, after) = text.split_at(range.start().into());
    let start =
        before.rfind(['\r', '\n', '\u{feff}']).map_or(0, |at| before.ceil_char_boundary(at + 1));
    self::range(0, start..before.len() + after.find(['\r', '\n']).unwrap_or(after.len()))
}

fn line_break(text: &str) -> &str {
    ["\r\n", "\n", "\r"].into_iter().find(|it| text.starts_with(it)).unwrap_or_default()
}

impl Line {
    /// Its environment markers, without spaces or quotes.
    pub(super) fn markers(&self, text: &str) -> String {
        let markers = text[self.whole].split_once(';').map_or("", |(_, markers)| markers);
        markers.replace([' ', '"', '\'', '\\'], "")
    }

    /// The text before it on its line and after it, and whether that is only an indent, a comma and
    /// a comment.
    fn surroundings<'a>(&self, text: &'a str) -> (&'a str, &'a str, bool) {
        let row = row(text, self.whole).cover(self.whole);
        let (before, after) = (
            &text[TextRange::new(row.start(), self.whole.start())],
            &text[TextRange::new(self.whole.end(), row.end())],
        );
        let rest = after.trim_start().trim_start_matches(',').trim_start();
        (before, after, before.trim().is_empty() && (rest.is_empty() || rest.starts_with('#')))
    }

    /// The insertion, before this requirement, of a copy in which `part` reads `new`. Going before
    /// it, the copy is sure to want a comma, and the line that stays needs none added.
    pub(super) fn copied(&self, text: &str, part: TextRange, new: &str) -> (TextRange, String) {
        let (head, tail) = (
            TextRange::new(self.whole.start(), part.start()),
            TextRange::new(part.end(), self.whole.end()),
        );
        let copy = [&text[head], new, &text[tail], if self.in_array { "," } else { "" }].concat();
        let (indent, _, is_alone) = self.surroundings(text);
        let newline = text.find(['\r', '\n']).map_or("\n", |at| line_break(&text[at..]));
        let inserted =
            if is_alone { format!("{copy}{newline}{indent}") } else { format!("{copy} ") };
        (TextRange::empty(self.whole.start()), inserted)
    }

    /// What goes with this requirement: its line, or else its comma.
    pub(super) fn removal(&self, text: &str) -> TextRange {
        let (before, after, is_alone) = self.surroundings(text);
        if is_alone {
            let row = row(text, self.whole);
            return row.add_end(TextSize::of(line_break(&text[row.end().into()..])));
        }
        match (before.trim_end().strip_suffix(','), after.trim_start().strip_prefix(',')) {
            (_, Some(rest)) => {
                self.whole.add_end(TextSize::of(after) - TextSize::of(rest.trim_start()))
            }
            (Some(rest), _) => self.whole.sub_start(TextSize::of(before) - TextSize::of(rest)),
            _ => self.whole,
        }
    }
}
