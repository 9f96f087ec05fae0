//! Where a string or a word stands.

use ruff_text_size::{TextRange, TextSize};

use crate::index::{Index, Kind, NodeId, Op};

/// The text of the line that holds `word`, before it and after it. Very long lines are cut.
pub(crate) fn line_around(index: &Index, word: TextRange) -> (&str, &str) {
    let text = index.source.text_near(word.start());
    let (start, end) = (usize::from(word.start()), usize::from(word.end()));
    let before = &text[text.floor_char_boundary(start.saturating_sub(400))..start];
    let after = &text[end..text.ceil_char_boundary(end + 400)];
    (
        before.rsplit(['\n', '\r', '\u{feff}']).next().unwrap_or_default(),
        after.split(['\n', '\r']).next().unwrap_or_default(),
    )
}

/// The text of a string's `content` before `word` and after it, as far as that can bear on the word.
pub(crate) fn text_around(index: &Index, content: TextRange, word: TextRange) -> (&str, &str) {
    const REACH: usize = 2000;
    let before = index.text(TextRange::new(content.start(), word.start()));
    let after = index.text(TextRange::new(word.end(), content.end()));
    (
        &before[before.floor_char_boundary(before.len().saturating_sub(REACH))..],
        &after[..after.ceil_char_boundary(REACH)],
    )
}

/// `word` with the word characters, and those of `extra`, on either side of it.
pub(crate) fn widen(index: &Index, word: TextRange, extra: &str) -> TextRange {
    let belongs = |c| crate::scan::is_word_char(c) || extra.contains(c);
    let (before, after) = line_around(index, word);
    let grown = |whole: &str, rest: &str| TextSize::of(whole) - TextSize::of(rest);
    word.sub_start(grown(before, before.trim_end_matches(belongs)))
        .add_end(grown(after, after.trim_start_matches(belongs)))
}

/// Whether a quote is open at the end of `before`, the start of a line.
pub(crate) fn is_quoted(before: &str) -> bool {
    let (mut open, mut last) = (None, ' ');
    for c in before.chars() {
        match (open, c) {
            _ if last == '\\' => {}
            // An apostrophe opens nothing.
            (None, '"' | '`') => open = Some(c),
            (None, '\'') if !last.is_alphanumeric() => open = Some(c),
            (Some(quote), _) if quote == c => open = None,
            _ => {}
        }
        last = c;
    }
    open.is_some()
}

/// Whether what follows `before`, the start of a line that is not Python, is in a comment.
pub(crate) fn is_in_comment(before: &str) -> bool {
    let line = before.trim_start();
    let is_directive =
        ["#!", "#include", "#define", "#SBATCH"].iter().any(|it| line.starts_with(it))
            && !line.starts_with("#include =");
    let trails = |mark: &str| line.match_indices(mark).any(|(at, _)| !is_quoted(&line[..at]));
    (!is_directive
        && ["#", ";", "//", "/* ", "/** ", "<!--", "{# ", "REM "]
            .iter()
            .any(|it| line.starts_with(it)))
        || (before.starts_with(' ') && line.starts_with("* "))
        || trails(" # ")
        || trails("; // ")
}

pub(crate) fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Whether `node` is only part of a string: it is concatenated, formatted or an f-string's text.
pub(crate) fn is_fragment(index: &Index, node: NodeId) -> bool {
    !index.is_plain(node)
        || index.parent(node).is_some_and(|parent| match index[parent].kind {
            Kind::Binary { op: Op::Add, .. } | Kind::Formatted(_) => true,
            Kind::Binary { op: Op::Modulo, left, .. } => left == node,
            Kind::Attr { name, .. } => matches!(&index[name], "format" | "format_map"),
            _ => false,
        })
}

/// The mapping in which `key` is written, read, set or looked for.
pub(crate) fn mapping_with_key(index: &Index, key: NodeId) -> Option<NodeId> {
    let parent = index.parent(key)?;
    match index[parent].kind {
        Kind::Pair { key: written, .. } if written == key => index.parent(parent),
        Kind::Subscript { value, index: written, .. } if written == key => Some(value),
        Kind::Binary { op: Op::Contains, left, right } if left == key => Some(right),
        Kind::Call { func, .. }
            if index.positional(parent, 0) == Some(key)
                && matches!(index.name_of(func), Some("get" | "pop" | "setdefault")) =>
        {
            index.receiver(func)
        }
        _ => None,
    }
}

/// The outermost expression that builds a string from `part`.
pub(crate) fn whole_string(index: &Index, part: NodeId) -> NodeId {
    let outer = |&node: &NodeId| {
        let parent = index.parent(node)?;
        match index[parent].kind {
            Kind::Formatted(_) | Kind::Binary { op: Op::Add | Op::Modulo, .. } => Some(parent),
            Kind::Attr { name, .. } if &index[name] == "format" => index.call_of(parent),
            _ => None,
        }
    };
    std::iter::successors(Some(part), outer).last().unwrap_or(part)
}
