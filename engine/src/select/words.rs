//! The words of a name, in any casing.

use std::ops::Range;

/// Where the words of `name` are. `parseHTTPURLs2` has `parse` and `HTTPURLs2`.
pub(super) fn spans(name: &str) -> Vec<Range<usize>> {
    let letters: Vec<_> = name.char_indices().collect();
    let is_lower = |at: usize| letters.get(at).is_some_and(|it| it.1.is_lowercase());
    let mut words: Vec<Range<usize>> = Vec::new();
    for (at, &(offset, letter)) in letters.iter().enumerate().filter(|(_, it)| it.1 != '_') {
        let starts_a_word = || {
            let is_plural = is_lower(at + 1) && letters[at + 1].1 == 's' && !is_lower(at + 2);
            let ends_an_acronym = is_plural && letters[at - 1].1.is_uppercase();
            letter.is_uppercase() && (is_lower(at - 1) || (is_lower(at + 1) && !ends_an_acronym))
        };
        let end = offset + letter.len_utf8();
        match words.last_mut() {
            Some(word) if word.end == offset && !starts_a_word() => word.end = end,
            _ => words.push(offset..end),
        }
    }
    words
}

pub(super) fn words(name: &str) -> impl Iterator<Item = &str> {
    spans(name).into_iter().map(|it| &name[it])
}

/// The letters of `name` without its casing.
pub(super) fn folded(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

pub(super) fn has_lower(name: &str) -> bool {
    name.contains(char::is_lowercase)
}

pub(super) fn has_upper(name: &str) -> bool {
    name.contains(char::is_uppercase)
}

pub(super) fn capitalized(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// `name` with an underscore wherever two words meet without one.
pub(super) fn separated(name: &str) -> String {
    name.split('_')
        .map(|part| words(part).collect::<Vec<_>>().join("_"))
        .collect::<Vec<_>>()
        .join("_")
}

/// Old and new names, as words that other names can be built from.
#[derive(Default)]
pub(super) struct Concept {
    /// Each old name folded, with its new words: as given, and in the other grammatical number.
    forms: Vec<(String, Vec<String>)>,
}

impl Concept {
    pub(super) fn new(old: &str, new: &str) -> Self {
        let old: Vec<_> = words(old).map(str::to_lowercase).collect();
        // In a name that is all capitals, they mark no acronym.
        let new: Vec<_> = words(new)
            .map(|it| if has_lower(new) { it.to_owned() } else { it.to_lowercase() })
            .collect();
        let counted = |words: &[String], count| {
            let mut words = words.to_vec();
            if let Some(last) = words.last_mut() {
                let inflected = pluralizer::pluralize(&last.to_lowercase(), count, false);
                let ending = inflected.strip_prefix(&last.to_lowercase());
                *last = ending.map_or_else(|| inflected.clone(), |it| format!("{last}{it}"));
            }
            words
        };
        let other = if counted(&old, 2) == old { 1 } else { 2 };
        let mut forms = vec![
            (old.concat(), new.clone()),
            (counted(&old, other).concat(), counted(&new, other)),
        ];
        // Code has `schemas` and `indexes`, whatever a dictionary says.
        if other == 2 {
            let ending = if old.concat().ends_with(['s', 'x', 'z']) { "es" } else { "s" };
            forms.push((old.concat() + ending, counted(&new, 2)));
        }
        Self { forms }
    }

    /// Makes the replacements of `other` at the same time as its own.
    pub(super) fn add(&mut self, other: &Self) {
        self.forms.extend(other.forms.iter().cloned());
    }

    /// `name` with the new words in place of the old ones, in its own casing, if it has those.
    pub(super) fn respell(&self, name: &str) -> Option<String> {
        let spans = spans(name);
        let (mut result, mut done) = (String::new(), 0);
        for (first, span) in spans.iter().enumerate() {
            // Where the run of words from here ends that spells `wanted`. Digits may follow it.
            let end_of = |wanted: &str| {
                let runs = spans[first..].iter().map(|last| &name[span.start..last.end]);
                let runs =
                    runs.flat_map(|it| [it, it.trim_end_matches(|it: char| it.is_ascii_digit())]);
                let mut runs = runs.take(2 * wanted.len());
                runs.find(|it| folded(it) == wanted).map(|it| span.start + it.len())
            };
            let found = self.forms.iter().rev().filter_map(|(old, new)| Some((end_of(old)?, new)));
            let found = found.max_by_key(|(end, _)| *end);
            let Some((end, new)) = found.filter(|_| span.start >= done) else { continue };
            // For `Account` to `AccountHolder`, `account_holder` has the new words already.
            let has_new = |(_, new): &(_, Vec<String>)| end_of(&folded(&new.concat())) > Some(end);
            if !self.forms.iter().any(has_new) {
                result += &name[done..span.start];
                result += &in_casing(new, name, span.start..end);
                done = end;
            }
        }
        result += &name[done..];
        (result != name).then_some(result)
    }
}

/// `words` as `name` would write them at `place`.
fn in_casing(words: &[String], name: &str, place: Range<usize>) -> String {
    let start = name[..place.start].rfind('_').map_or(0, |it| it + 1);
    let end = name[place.end..].find('_').map_or(name.len(), |it| place.end + it);
    let between_underscores = &name[start..end];
    if !has_upper(between_underscores) {
        return words.join("_").to_lowercase();
    }
    if !has_lower(between_underscores) {
        return words.join("_").to_uppercase();
    }
    let is_camel = name[place].starts_with(char::is_lowercase);
    let word = |(at, word): (usize, &String)| match at {
        0 if is_camel => word.to_lowercase(),
        _ => capitalized(word),
    };
    words.iter().enumerate().map(word).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_end_at_capitals_but_not_inside_acronyms() {
        for (name, expected) in [
            ("getHTTPResponse", "get_HTTP_Response"),
            ("listPIDs", "list_PIDs"),
            ("getIDsByName", "get_IDs_By_Name"),
            ("thisIsIt", "this_Is_It"),
            ("__sha256Sum__x_", "__sha256_Sum__x_"),
            ("plot2D", "plot2D"),
            ("größeÄndern", "größe_Ändern"),
        ] {
            assert_eq!(separated(name), expected);
        }
    }

    #[test]
    fn a_concept_keeps_each_names_casing_and_number() {
        for (old, new, name, expected) in [
            ("Customer", "Client", "MAX_CUSTOMERS", Some("MAX_CLIENTS")),
            ("Customer", "Company", "_customers2", Some("_companies2")),
            (
                "Customer",
                "APIUser",
                "test_customer_to_Customers",
                Some("test_api_user_to_APIUsers"),
            ),
            ("Customer", "KeyAccount", "customerId", Some("keyAccountId")),
            ("CookBook", "Binder", "CookbookTest", Some("BinderTest")),
            ("CookBook", "Binder", "get_cook_books", Some("get_binders")),
            ("people", "members", "PersonForm", Some("MemberForm")),
            ("URL", "WEB_LINK", "parseURLs", Some("parseWebLinks")),
            ("Account", "AccountHolder", "account_holder_id", None),
            ("AccountHolder", "Account", "account_holder_id", Some("account_id")),
            ("Order", "Purchase", "border_ordering", None),
            ("Index", "Key", "indexes_or_indices", Some("keys_or_keys")),
            ("_", "x", "a_b", None),
        ] {
            assert_eq!(Concept::new(old, new).respell(name).as_deref(), expected, "{name}");
        }
    }
}
