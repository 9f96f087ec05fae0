//! Byte offsets to protocol positions, and back.

use lsp_types::{Position, PositionEncodingKind, Range, TextEdit};

/// What a position's `character` counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    /// Bytes.
    Utf8,
    /// UTF-16 code units, which every client and server must support.
    #[default]
    Utf16,
}

impl Encoding {
    /// The first of a client's encodings that is supported here.
    pub fn negotiate(offered: &[PositionEncodingKind]) -> Self {
        let supported = |kind| [Self::Utf8, Self::Utf16].into_iter().find(|it| it.kind() == kind);
        offered.iter().cloned().find_map(supported).unwrap_or_default()
    }

    /// The protocol's name for it.
    pub fn kind(self) -> PositionEncodingKind {
        match self {
            Self::Utf8 => PositionEncodingKind::UTF8,
            Self::Utf16 => PositionEncodingKind::UTF16,
        }
    }

    fn width(self, character: char) -> usize {
        match self {
            Self::Utf8 => character.len_utf8(),
            Self::Utf16 => character.len_utf16(),
        }
    }
}

/// A text with its lines. As in Python, `\n`, `\r\n` and `\r` each end one.
///
/// A byte order mark counts in offsets but not in positions, because editors do not show it.
#[derive(Clone, Debug)]
pub struct Text {
    text: String,
    line_starts: Vec<usize>,
    /// What stands before each block of the text, so that a long line need not be counted again.
    before_block: Vec<Length>,
}

const BLOCK: usize = 256;

#[derive(Clone, Copy, Debug, Default)]
struct Length {
    characters: usize,
    utf16: usize,
}

impl Length {
    /// Counts the bytes that start a character, so `bytes` may be cut anywhere.
    fn plus(self, bytes: &[u8]) -> Self {
        let characters = bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
        let pairs = bytes.iter().filter(|&&byte| byte >= 0xf0).count();
        Self { characters: self.characters + characters, utf16: self.utf16 + characters + pairs }
    }
}

impl Text {
    /// Finds the lines of `text`.
    pub fn new(text: String) -> Self {
        let mut line_starts = vec![if text.starts_with('\u{feff}') { 3 } else { 0 }];
        let breaks = text.match_indices(['\n', '\r']).map(|(at, _)| at);
        line_starts.extend(breaks.filter(|&at| !text[at..].starts_with("\r\n")).map(|at| at + 1));
        let mut before_block = vec![Length::default()];
        for block in text.as_bytes().chunks(BLOCK) {
            before_block.push(before_block[before_block.len() - 1].plus(block));
        }
        Self { text, line_starts, before_block }
    }

    /// The whole text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The text as an editor holds it, with no byte order mark.
    pub fn visible(&self) -> &str {
        &self.text[self.line_starts[0]..]
    }

    /// The position of a byte, unless that is past the end or inside a character.
    pub fn position(&self, offset: usize, encoding: Encoding) -> Option<Position> {
        let (line, start) = self.line_at(offset)?;
        let character = match encoding {
            Encoding::Utf8 => offset - start,
            Encoding::Utf16 => self.length_to(offset).utf16 - self.length_to(start).utf16,
        };
        Some(Position::new(line, character.try_into().ok()?))
    }

    /// The line and column of a byte as the engine counts them: from 1, and in characters.
    pub fn line_and_column(&self, offset: usize) -> Option<(u32, u32)> {
        let (line, start) = self.line_at(offset)?;
        let before = self.length_to(offset).characters - self.length_to(start).characters;
        Some((line + 1, (before + 1).try_into().ok()?))
    }

    /// The line of a byte that starts a character, and where that line starts.
    fn line_at(&self, offset: usize) -> Option<(u32, usize)> {
        let line = self.line_starts.partition_point(|&start| start <= offset).checked_sub(1)?;
        self.text
            .is_char_boundary(offset)
            .then_some((line.try_into().ok()?, self.line_starts[line]))
    }

    fn length_to(&self, offset: usize) -> Length {
        self.before_block[offset / BLOCK]
            .plus(&self.text.as_bytes()[offset - offset % BLOCK..offset])
    }

    /// The byte at `position`. A position past the end of its line, or of the text, means that end.
    pub fn offset(&self, position: Position, encoding: Encoding) -> usize {
        let Some(&start) = self.line_starts.get(position.line as usize) else {
            return self.text.len();
        };
        let mut width = 0;
        let reached = self.text[start..].find(|character| {
            width += encoding.width(character);
            matches!(character, '\n' | '\r') || width > position.character as usize
        });
        reached.map_or(self.text.len(), |at| start + at)
    }

    /// The bytes of `range`, unless it ends before it starts.
    pub fn span(&self, range: Range, encoding: Encoding) -> Option<std::ops::Range<usize>> {
        let (start, end) = (self.offset(range.start, encoding), self.offset(range.end, encoding));
        (start <= end).then_some(start..end)
    }

    /// The text with `edits` made, unless they overlap. An edit that is listed twice is made once.
    pub fn edited(&self, edits: &[TextEdit], encoding: Encoding) -> Option<String> {
        let spans = edits.iter().map(|it| Some((self.span(it.range, encoding)?, &it.new_text)));
        let mut spans = spans.collect::<Option<Vec<_>>>()?;
        spans.sort_by_key(|(span, _)| span.start);
        spans.dedup();
        let (mut result, mut done) = (String::with_capacity(self.text.len()), 0);
        for (span, new) in spans {
            result.extend([self.text.get(done..span.start)?, new]);
            done = span.end;
        }
        Some(result + &self.text[done..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_in_the_encoding_and_skip_the_mark() {
        let text = Text::new("\u{feff}a\r\n🐍é b\rc\n".to_owned());
        for (word, line, utf8, utf16) in [("a", 0, 0, 0), ("b", 1, 7, 4), ("c", 2, 0, 0)] {
            let offset = text.as_str().find(word).unwrap();
            for (encoding, character) in [(Encoding::Utf8, utf8), (Encoding::Utf16, utf16)] {
                assert_eq!(text.position(offset, encoding), Some(Position::new(line, character)));
                assert_eq!(text.offset(Position::new(line, character), encoding), offset);
            }
        }
    }

    #[test]
    fn stray_positions_fall_on_a_boundary() {
        let text = Text::new("🐍\r\nb".to_owned());
        let offset = |line, character| text.offset(Position::new(line, character), Encoding::Utf16);
        assert_eq!([offset(0, 1), offset(0, 9), offset(7, 0)], [0, 4, 7]);
        assert_eq!(text.position(1, Encoding::Utf16), None);
    }
}
