//! One requirement as a file spells it, and the edits that add or remove one.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use ruff_text_size::{TextRange, TextSize};

/// A requirement as far as its markers: the name, any extras, and the version clauses.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let clause = r"(?:[<>]=?|[=!~]==?)[ \t]*[\w.*+!-]+";
    let pattern = format!(
        r"^[ \t]*([A-Za-z0-9][\w.-]*)(?:[ \t]*\[([\w ,.-]*)\])?(?:[ \t]*\()?((?:[ \t]*{clause}(?:[ \t]*,[ \t]*{clause})*)?)[ \t),]*(.*)$"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

#[derive(Default)]
pub(crate) struct Line {
    /// Equal for the requirements of one list.
    pub(crate) list: usize,
    pub(crate) name: TextRange,
    /// `None` where a version cannot be put in: beside a URL or a hash, for instance.
    pub(crate) versions: Option<TextRange>,
    /// Whether it shares its line or takes several, so that it can be neither copied nor removed.
    pub(crate) is_spread: bool,
    /// The extra or the group that it is in. It is empty for the project's own needs.
    pub(super) group: String,
    pub(super) extras: String,
    /// Its version clauses in the standard's form. `None` if it comes from a URL or a folder.
    pub(super) clauses: Option<String>,
    pub(super) condition: String,
    /// All of it, with its quotes.
    pub(super) whole: TextRange,
    pub(super) in_array: bool,
}

pub(super) fn range(offset: usize, span: Range<usize>) -> TextRange {
    TextRange::new(
        TextSize::new((offset + span.start) as u32),
        TextSize::new((offset + span.end) as u32),
    )
}

/// The requirement that `inner` spells in the standard's form.
pub(super) fn requirement(text: &str, inner: TextRange) -> Option<Line> {
    let found = REQUIREMENT.captures(&text[inner])?;
    let part = |group| found.get(group).map(|it| range(inner.start().into(), it.range()));
    let rest = &found[4];
    let before_options = rest.split("--").next()?.trim_end_matches(['\\', ' ', '\t']);
    let is_named = before_options.is_empty() || before_options.starts_with(';');
    let is_archive = [".whl", ".zip", ".gz"].iter().any(|it| found[1].ends_with(it));
    // Anything else after the name is a path, a URL or prose.
    if is_archive || !(is_named || rest.starts_with('@')) {
        return None;
    }
    Some(Line {
        name: part(1)?,
        versions: part(3).filter(|_| is_named && before_options == rest.trim_end()),
        extras: found.get(2).map_or("", |it| it.as_str()).to_owned(),
        clauses: is_named.then(|| found[3].split_whitespace().collect()),
        condition: before_options
            .strip_prefix(';')
            .unwrap_or_default()
            .trim()
            .replace("\\\"", "\""),
        whole: inner,
        ..Line::default()
    })
}

/// The line that `range` starts on, without its line break.
pub(super) fn row(text: &str, range: TextRange) -> TextRange {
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
    pub(crate) fn markers(&self) -> String {
        self.condition.replace([' ', '"', '\''], "")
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
    pub(crate) fn copied(&self, text: &str, part: TextRange, new: &str) -> (TextRange, String) {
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
    pub(crate) fn removal(&self, text: &str) -> TextRange {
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
