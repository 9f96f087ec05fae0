//! Whether an edit has left a file's facts as they were.

use ruff_python_ast::PySourceType;
use ruff_python_ast::token::TokenKind;
use ruff_text_size::Ranged;

use super::model::Index;
use super::type_comments::type_comment;
use crate::workspace::Language;

impl Index {
    /// Whether both have the same nodes under the same ids, and differ at most in where those are.
    ///
    /// Salsa asks only after an edit, so a cold run pays nothing for it.
    pub(super) fn has_same_facts(&self, other: &Self) -> bool {
        let is_plain = |it: &Self| it.source.language == Language::Python && it.fault.is_none();
        is_plain(self)
            && is_plain(other)
            && self.nodes.len() == other.nodes.len()
            && code(self.source.text_unnoted()) == code(other.source.text_unnoted())
    }
}

/// The tokens that count, each with whether a space, or for a type comment a new line, comes before it.
fn code(text: &str) -> Vec<(TokenKind, &str, bool)> {
    let parsed = ruff_python_parser::parse_unchecked_source(text, PySourceType::Python);
    let tokens = parsed.tokens().iter().filter_map(|token| {
        let (kind, spelled) = (token.kind(), &text[token.range()]);
        match kind {
            TokenKind::NonLogicalNewline => None,
            TokenKind::Comment => {
                let before = text[..token.start().into()].trim_end_matches([' ', '\t']);
                type_comment(spelled).map(|it| (kind, it, before.ends_with(['\n', '\r'])))
            }
            TokenKind::Newline | TokenKind::Indent | TokenKind::Dedent => Some((kind, "", false)),
            _ => Some((kind, spelled, text[..token.start().into()].ends_with(' '))),
        }
    });
    tokens.collect()
}

#[cfg(test)]
mod tests {
    use crate::index::index_of;

    #[test]
    fn only_comments_and_blank_lines_leave_the_facts_alone() {
        let before = index_of("if a:\n    b = c\nd = e  # type: F\n");
        let is_same = |after| before.has_same_facts(&index_of(after));
        assert!(is_same("# new\n\nif a:  # why\n    b = c\n\nd = e  # type: F"));
        assert!(!is_same("if a:\n    b = c\n    d = e  # type: F\n"));
        assert!(!index_of("f(a,  # type: F\n)").has_same_facts(&index_of("f(a,\n  # type: F\n)")));
        assert!(!is_same("if a:\n    b = x\nd = e  # type: F\n"));
        assert!(!is_same("if a:\n    b = c\nd = e  # type: G\n"));
    }
}
