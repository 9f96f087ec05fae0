//! Building text for a terminal.

use std::ffi::OsStr;
use std::fmt::{self, Display, Write};

use anstyle::{AnsiColor, Style};

pub(crate) const ERROR: Style = AnsiColor::Red.on_default().bold();
pub(crate) const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const NOTE: Style = AnsiColor::Cyan.on_default().bold();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const GUTTER: Style = AnsiColor::Blue.on_default();
pub(crate) const REMOVED: Style = AnsiColor::Red.on_default();
pub(crate) const ADDED: Style = AnsiColor::Green.on_default();
pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();

pub(crate) struct Lines {
    text: String,
    color: bool,
}

impl Lines {
    pub(crate) fn new(color: bool) -> Self {
        Self { text: String::new(), color }
    }

    pub(crate) fn plain(&mut self, text: impl Display) -> &mut Self {
        // Writing to a string cannot fail.
        let _ = write!(self.text, "{text}");
        self
    }

    pub(crate) fn styled(&mut self, style: Style, text: impl Display) -> &mut Self {
        match self.color {
            true => self.plain(format_args!("{style}{text}{style:#}")),
            false => self.plain(text),
        }
    }

    pub(crate) fn end(&mut self) {
        self.text.push('\n');
    }

    /// Ends a paragraph, unless none has begun.
    pub(crate) fn blank(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.end();
        }
    }

    /// Writes `label: message`, with the message's later lines indented.
    pub(crate) fn message(&mut self, style: Style, label: impl Display, message: &str) {
        let mut lines = message.lines();
        self.styled(style, label).plain(": ").plain(Clean(lines.next().unwrap_or_default())).end();
        lines.for_each(|line| self.plain("  ").plain(Clean(line)).end());
    }

    /// Says how many of `total` items a list that stops at `limit` left out, if any.
    pub(crate) fn more(&mut self, total: usize, limit: usize) {
        if total > limit {
            let more = format!("  ... and {} more; --verbose shows them", total - limit);
            self.styled(FAINT, more).end();
        }
    }

    pub(crate) fn finish(self) -> String {
        self.text
    }
}

/// Text from the user's files, with everything that could steer a terminal or reorder the line
/// written as an escape.
pub(crate) struct Clean<'a>(pub &'a str);

impl Display for Clean<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut start = 0;
        for (at, character) in self.0.char_indices().filter(|(_, it)| is_unsafe(*it)) {
            write!(f, "{}{}", &self.0[start..at], character.escape_default())?;
            start = at + character.len_utf8();
        }
        f.write_str(&self.0[start..])
    }
}

fn is_unsafe(character: char) -> bool {
    character.is_control() && character != '\t'
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// At most the first `limit` characters.
pub(crate) fn head(text: &str, limit: usize) -> &str {
    text.char_indices().nth(limit).map_or(text, |(at, _)| &text[..at])
}

/// At most the last `limit` characters.
pub(crate) fn tail(text: &str, limit: usize) -> &str {
    text.char_indices().rev().nth(limit).map_or(text, |(at, it)| &text[at + it.len_utf8()..])
}

/// As in `1 file` and `2 files`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `word` as a POSIX shell must be given it, in characters that are safe to show and to paste.
pub(crate) fn quote(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref();
    // A pasted tab would start the shell's completion.
    let plain = word.to_str().filter(|word| !word.contains(is_unsafe) && !word.contains('\t'));
    if let Some(Ok(quoted)) = plain.map(shlex::try_quote) {
        return quoted.into();
    }
    // Octal, since the digits of `\x` have no fixed end.
    let escape = |&byte: &u8| match byte.is_ascii_alphanumeric() || b" ./:_-".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:03o}"),
    };
    format!("$'{}'", word.as_encoded_bytes().iter().map(escape).collect::<String>())
}
