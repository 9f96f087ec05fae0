//! Whole lines: which ones a statement has, and the blank ones between what goes and what comes.

use ruff_text_size::{TextRange, TextSize};

use crate::index::Index;

const BREAKS: [char; 2] = ['\n', '\r'];

/// Lines to insert, each ending in `\n`, and the least numbers of blank lines around them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::plan) struct Insertion {
    /// The start of a line, or the end of the file.
    pub(in crate::plan) at: TextSize,
    pub(in crate::plan) text: String,
    pub(in crate::plan) gaps: (usize, usize),
}

/// The offset after any byte order mark.
pub(in crate::plan) fn start(index: &Index) -> TextSize {
    let text = index.source.text();
    TextSize::of(text) - TextSize::of(text.trim_start_matches('\u{feff}'))
}

pub(in crate::plan) fn end(index: &Index) -> TextSize {
    TextSize::of(index.source.text())
}

/// Where the blank lines start that end the file.
pub(in crate::plan) fn end_of_text(index: &Index) -> TextSize {
    let all = std::iter::successors(
        below(index, line_start(index, end(index))).or(above(index, end(index))),
        |it| above(index, it.start()),
    );
    all.take_while(|it| is_blank(index, *it)).last().map_or(end(index), TextRange::start)
}

/// The line ending of the file's first line.
pub(in crate::plan) fn newline(index: &Index) -> &'static str {
    let text = index.source.text();
    match text.find(BREAKS).map(|at| &text[at..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) if rest.starts_with('\r') => "\r",
        _ => "\n",
    }
}

/// `text` with `\n` for each line ending, and one at its end.
pub(in crate::plan) fn normalized(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if text.ends_with('\n') { text } else { text + "\n" }
}

fn line_start(index: &Index, offset: TextSize) -> TextSize {
    let found = index.source.text()[..offset.into()].rfind(BREAKS);
    found.map_or(start(index).min(offset), |at| TextSize::new(at as u32 + 1))
}

/// Where the line after the one at `offset` starts.
fn next_line(index: &Index, offset: TextSize) -> TextSize {
    let rest = &index.source.text()[offset.into()..];
    let length = match rest.find(BREAKS) {
        Some(at) => at + if rest[at..].starts_with("\r\n") { 2 } else { 1 },
        None => rest.len(),
    };
    offset + TextSize::new(length as u32)
}

/// The line before the one that starts at `offset`.
fn above(index: &Index, offset: TextSize) -> Option<TextRange> {
    let before = &index.source.text()[..offset.into()];
    let ending = if before.ends_with("\r\n") { 2 } else { 1 };
    (offset > start(index))
        .then(|| TextRange::new(line_start(index, offset - TextSize::new(ending)), offset))
}

fn below(index: &Index, offset: TextSize) -> Option<TextRange> {
    (offset < end(index)).then(|| TextRange::new(offset, next_line(index, offset)))
}

/// The lines that `range` touches.
pub(in crate::plan) fn around(index: &Index, range: TextRange) -> TextRange {
    TextRange::new(line_start(index, range.start()), next_line(index, range.end()))
}

/// What stands before `range` on its line.
pub(in crate::plan) fn margin(index: &Index, range: TextRange) -> &str {
    index.text(TextRange::new(line_start(index, range.start()), range.start()))
}

/// What stands after `range` on its line.
pub(in crate::plan) fn tail(index: &Index, range: TextRange) -> &str {
    index.text(TextRange::new(range.end(), next_line(index, range.end()))).trim_end()
}

/// Whether nothing but a comma and a comment shares the lines of `range`.
pub(in crate::plan) fn is_alone(index: &Index, range: TextRange) -> bool {
    let rest = tail(index, range).trim_start_matches([' ', '\t', ',']);
    margin(index, range).trim().is_empty() && (rest.is_empty() || rest.starts_with('#'))
}

/// The lines of `statement`, with the comments directly above it and those that end its body.
pub(in crate::plan) fn with_comments(index: &Index, statement: TextRange) -> TextRange {
    let is_comment = |line: &TextRange| {
        let next = index.comments().partition_point(|it| it.start() < line.start());
        index.text(*line).trim_start().starts_with('#')
            && index.comments().get(next).is_some_and(|it| line.contains(it.start()))
    };
    let depth = |line: TextRange| crate::facts::indent(index.text(line));
    let (own, lines) = (margin(index, statement).len(), around(index, statement));
    let higher = std::iter::successors(above(index, lines.start()), |it| above(index, it.start()));
    let heading = higher.take_while(|it| is_comment(it) && depth(*it) <= own).last();
    let heading = heading.filter(|first| {
        let text = index.text(TextRange::new(first.start(), lines.start())).to_lowercase();
        let marks = ["#!", "coding", "copyright", "licen", "spdx-", "ruff:", "flake8:", "mypy:"];
        first.start() > start(index) || !marks.iter().any(|it| text.contains(it))
    });
    let lower = std::iter::successors(below(index, lines.end()), |it| below(index, it.end()));
    let ending = lower
        .take_while(|it| is_blank(index, *it) || (is_comment(it) && depth(*it) > own))
        .filter(is_comment)
        .last();
    heading.into_iter().chain(ending).fold(lines, TextRange::cover)
}

fn is_blank(index: &Index, lines: TextRange) -> bool {
    index.text(lines).trim().is_empty()
}

fn count(index: &Index, lines: TextRange) -> usize {
    let all = std::iter::successors(below(index, lines.start()), |it| below(index, it.end()));
    all.take_while(|it| it.end() <= lines.end()).count()
}

/// How many blank lines stand above the line that starts at `offset`.
pub(in crate::plan) fn gap_above(index: &Index, offset: TextSize) -> usize {
    let all = std::iter::successors(above(index, offset), |it| above(index, it.start()));
    all.take_while(|it| is_blank(index, *it)).count()
}

/// The replacements that remove and insert these lines. Where runs of blank lines meet, the longest
/// stays. The file starts with none, and ends as it did.
pub(super) fn splice(
    index: &Index,
    removals: &[TextRange],
    insertions: &[Insertion],
) -> Vec<(TextRange, String)> {
    let inserted = insertions.iter().map(|it| (TextRange::empty(it.at), Some(it)));
    let mut steps: Vec<_> = inserted.chain(removals.iter().map(|it| (*it, None))).collect();
    steps.sort_by_key(|(range, _)| range.start());
    let mut spliced = Vec::new();
    let mut steps = steps.into_iter().peekable();
    while let Some(&(first, _)) = steps.peek() {
        let higher =
            std::iter::successors(above(index, first.start()), |it| above(index, it.start()));
        let from = higher.take_while(|it| is_blank(index, *it)).last().unwrap_or(first).start();
        let (mut text, mut done, mut gap) = (String::new(), from, 0);
        let is_near = |done: TextSize, next: TextRange| {
            next.start() <= done || is_blank(index, TextRange::new(done, next.start()))
        };
        let has_content = |text: &str| from > start(index) || !text.is_empty();
        while let Some((range, insertion)) = steps.next_if(|(it, _)| is_near(done, *it)) {
            gap = gap.max(count(index, TextRange::new(done, range.start().max(done))));
            done = done.max(range.end());
            if let Some(Insertion { text: lines, gaps, .. }) = insertion {
                let blanks = if has_content(&text) { gap.max(gaps.0) } else { 0 };
                (text, gap) = (text + &"\n".repeat(blanks) + lines, gaps.1);
            }
        }
        let lower = std::iter::successors(below(index, done), |it| below(index, it.end()));
        let until = lower.take_while(|it| is_blank(index, *it)).last().map_or(done, TextRange::end);
        let following = count(index, TextRange::new(done, until));
        text += &"\n".repeat(match () {
            () if until == end(index) => following,
            () if has_content(&text) => gap.max(following),
            () => 0,
        });
        if from > start(index) && !index.source.text()[..from.into()].ends_with(BREAKS) {
            text.insert(0, '\n');
        }
        spliced.push(narrowed(
            index,
            TextRange::new(from, until),
            text.replace('\n', newline(index)),
        ));
    }
    spliced
}

/// The same replacement, without the blank lines that it would put back.
fn narrowed(index: &Index, mut range: TextRange, new: String) -> (TextRange, String) {
    let (ending, mut new) = (newline(index), new.as_str());
    while index.text(range).starts_with(ending)
        && let Some(rest) = new.strip_prefix(ending)
    {
        (range, new) = (range.add_start(TextSize::of(ending)), rest);
    }
    let without_blank = |text| {
        str::strip_suffix(text, ending).filter(|rest| rest.is_empty() || rest.ends_with(ending))
    };
    while let (Some(_), Some(rest)) = (without_blank(index.text(range)), without_blank(new)) {
        (range, new) = (range.sub_end(TextSize::of(ending)), rest);
    }
    (range, new.to_owned())
}
