//! What the text around a spelling says of it.

use super::callables;
use crate::judge::Judge;
use crate::names::ScopeRef;
use crate::scan::is_word_char;
use crate::workspace::{Module, paths};

/// How the name stands in the text around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    /// Among words, as in `"cannot find total"`.
    Sentence,
    /// Between signs, as in `"total=3&n=1"`. It takes a parser to make a name of it.
    Token,
    /// Alone or in a dotted path, as in `"total"` and `"cart.total"`.
    Name,
}

impl Standing {
    pub(super) fn of(before: &str, after: &str) -> Self {
        let in_path = |c| is_word_char(c) || c == '.' || c == ':';
        let (before, after) = (before.trim_end_matches(in_path), after.trim_start_matches(in_path));
        let is_beside_word = before.trim_end_matches(' ').ends_with(char::is_alphabetic)
            || after.trim_start_matches(' ').starts_with(char::is_alphabetic);
        match (before, after) {
            ("", "") => Self::Name,
            _ if is_beside_word => Self::Sentence,
            _ => Self::Token,
        }
    }
}

/// Whether the name is a field of a template: `{name}`, `%(name)s` or `$name`.
pub(super) fn is_field(before: &str, after: &str) -> bool {
    let braces = before.len() - before.trim_end_matches('{').len();
    (braces % 2 == 1 && after.starts_with(['}', '!', ':', '.', '[']))
        || (before.ends_with("%(") && after.starts_with(')'))
        || before.ends_with('$')
}

/// Whether the last word of `text` is a module or package on the way to the target.
pub(super) fn ends_with_holder(judge: &Judge, text: &str) -> bool {
    let word = text.rsplit(|c| !is_word_char(c)).next();
    let packages = judge.family.modules().map(|it| paths::parent(it.stem(judge.db)));
    let mut holders =
        judge.family.scopes().map(|it| Module(it.file).stem(judge.db)).chain(packages);
    holders.any(|stem| stem.split('/').any(|part| Some(part) == word))
}

/// Whether the name, with this text around it, could be the target in Python code.
pub(super) fn is_code(judge: &Judge, before: &str, after: &str) -> bool {
    // What stands between two parts of one string.
    let is_seam = |c: char| c.is_whitespace() || "\"'+\\f".contains(c);
    let is_keyword = after.starts_with('=')
        && !after.starts_with("==")
        && before.trim_end_matches(is_seam).ends_with(['(', ',']);
    let is_called = |it: &ScopeRef| {
        judge.names.title(*it).split('.').any(|name| before.contains(&format!("{name}(")))
    };

    match before.strip_suffix('.') {
        Some(owner) if judge.family.classes.is_empty() => {
            judge.family.is_global && ends_with_holder(judge, owner)
        }
        Some(owner) => {
            owner.is_empty() || owner.ends_with(|c| is_word_char(c) || ")]}".contains(c))
        }
        None if is_keyword => callables(judge.db, judge.subject).all.iter().any(is_called),
        None => {
            judge.family.is_global
                && (after.starts_with('(') || before.trim_start().starts_with("import "))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_name_from_a_token_and_from_a_word_of_a_sentence() {
        let standing = |text: &str| {
            text.split_once("total").map(|(before, after)| Standing::of(before, after)).unwrap()
        };
        for (wanted, texts) in [
            (Standing::Name, &["total", "cart.total", "shop:total.x"][..]),
            (Standing::Token, &["total=3", "{\"total\": 1}", "a, total", "(?P<total>.)"]),
            (Standing::Sentence, &["the total", "total is wrong", "no cart.total here"]),
        ] {
            texts.iter().for_each(|text| assert_eq!(standing(text), wanted, "{text}"));
        }
    }

    #[test]
    fn an_escaped_brace_opens_no_field() {
        assert!(is_field("a {", "!r}") && is_field("%(", ")s") && !is_field("{{", "}}"));
    }
}
