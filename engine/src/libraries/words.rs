//! The patterns that a model is written in.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::Regex;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;

/// Alternatives between spaces. `*` stands for any text, and `get_{a,b}` for `get_a get_b`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Words(Vec<Box<str>>);

/// What braces may multiply one word to.
const MAX_ALTERNATIVES: usize = 1024;

impl TryFrom<String> for Words {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut words = Vec::new();
        for word in text.split_whitespace() {
            let (first, mut pending) = (words.len(), vec![word.to_owned()]);
            while let Some(next) = pending.pop() {
                match choices(&next).ok_or_else(|| format!("a brace is not closed in `{word}`"))? {
                    choices if choices.is_empty() => words.push(next.into()),
                    choices => pending.extend(choices.into_iter().rev()),
                }
                if words.len() - first + pending.len() > MAX_ALTERNATIVES {
                    return Err(format!("`{word}` stands for over {MAX_ALTERNATIVES} words"));
                }
            }
        }
        Ok(Self(words))
    }
}

/// `word` with each choice of its first braces that hold a comma. Others are placeholders.
fn choices(word: &str) -> Option<Vec<String>> {
    for (open, _) in word.match_indices('{') {
        let (inside, rest) = word[open + 1..].split_once('}')?;
        if inside.contains(',') {
            return Some(inside.split(',').map(|it| [&word[..open], it, rest].concat()).collect());
        }
    }
    Some(Vec::new())
}

/// Whether `text` is `pattern` with any text for each `*`.
pub(crate) fn fits(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = text.strip_prefix(head).and_then(|it| it.strip_suffix(tail));
    inside
        .and_then(|it| middle.split('*').try_fold(it, |left, part| Some(left.split_once(part)?.1)))
        .is_some()
}

/// A library offers one object under many paths, so all but the package and the last name may be
/// left out.
fn fits_path(pattern: &str, path: &str) -> bool {
    let (mut wanted, mut parts) = (pattern.split('.'), path.split('.'));
    wanted.next() == parts.next()
        && wanted.next_back().zip(parts.next_back()).is_some_and(|(a, b)| fits(a, b))
        && wanted.all(|wanted| parts.any(|part| fits(wanted, part)))
}

impl Words {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.iter().map(|it| &**it)
    }

    pub(crate) fn has(&self, text: &str) -> bool {
        self.iter().any(|it| fits(it, text))
    }

    /// Whether it is left out, or `test` holds for one of its words.
    pub(crate) fn allows(&self, test: impl FnMut(&str) -> bool) -> bool {
        self.is_empty() || self.iter().any(test)
    }

    /// Whether one of them names the library's object at the dotted `path`.
    pub(crate) fn has_path(&self, path: &str) -> bool {
        self.iter().any(|it| fits_path(it, path))
    }

    /// Whether one that starts with `*`, and so names no library, fits the code as it is `written`.
    pub(crate) fn has_spelling(&self, written: &str) -> bool {
        self.iter().any(|it| {
            it.starts_with('*') && (fits(it, written) || it.strip_prefix("*.") == Some(written))
        })
    }

    /// Whether `name` can be the last name of one of them, which is quick to tell.
    pub(crate) fn may_end_in(&self, name: &str) -> bool {
        self.last_names().any(|it| fits(it, name))
    }

    /// The last name of each path.
    pub(crate) fn last_names(&self) -> impl Iterator<Item = &str> {
        self.iter().filter_map(|it| it.rsplit('.').next())
    }

    /// What the `*` of the first word that fits stands for in `text`.
    pub(crate) fn rest_of<'a>(&self, text: &'a str) -> Option<&'a str> {
        let mut affixes = self.iter().filter_map(|it| it.split_once('*'));
        affixes.find_map(|(head, tail)| text.strip_prefix(head)?.strip_suffix(tail))
    }
}

/// A regular expression. It is compiled when it is first needed, which for most is never.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern {
    source: String,
    compiled: OnceLock<Option<Regex>>,
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        match regex_syntax::parse(&source) {
            Ok(_) => Ok(Self { source, compiled: OnceLock::new() }),
            Err(error) => Err(error.to_string()),
        }
    }
}

impl Pattern {
    /// One that is too large to compile is taken to match, which leaves no site unseen.
    pub(crate) fn is_match(&self, text: &str) -> bool {
        let compiled = self.compiled.get_or_init(|| Regex::new(&self.source).ok());
        compiled.as_ref().is_none_or(|it| it.is_match(text))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Eq for Pattern {}

macro_rules! written_as_a_string {
    ($($name:ident),*) => {$(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                String::json_schema(generator)
            }

            fn inline_schema() -> bool {
                true
            }
        }
    )*};
}
written_as_a_string!(Words, Pattern);

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Words {
        Words::try_from(text.to_owned()).unwrap()
    }

    #[test]
    fn braces_with_commas_multiply_and_others_stay() {
        let all = words("{a,b}_{name}_{x,} c");
        assert_eq!(
            Vec::from_iter(all.iter()),
            ["a_{name}_x", "a_{name}_", "b_{name}_x", "b_{name}_", "c"]
        );
        assert!(Words::try_from("a{b".to_owned()).is_err());
        assert!(Words::try_from("{a,b}".repeat(40)).is_err());
    }

    #[test]
    fn a_path_needs_its_package_and_its_last_name() {
        let fields = words("django.db.*Field");
        assert!(fields.has_path("django.db.models.fields.CharField"));
        assert!(!fields.has_path("django.forms.CharField"));
        assert!(!fields.has_path("shop.db.CharField"));
        assert!(!fits("ab*ba", "aba"));
    }
}
