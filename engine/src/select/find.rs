//! Searching the definitions by a name that is half remembered.

use std::ops::Range;

use super::words::{folded, spans};
use super::{definitions, files_spelling};
use crate::db::Db;
use crate::family::{Defined, Finder};
use crate::names::{Former, Names};
use crate::report::{Definition, Found, SymbolKind};
use crate::scan::normalize;
use crate::workspace::paths;

/// How a name fits what was typed, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    OtherCasing,
    WholeWords,
    FirstWord,
    LaterWord,
    Inside,
    /// It has the letters in order, the first of them at the start of a word.
    Abbreviated,
    Misspelled,
}

pub(crate) fn find(db: &dyn Db, text: &str, kinds: &[SymbolKind], limit: usize) -> Found {
    let names = Names::new(db, Former::NONE);
    let finder = Finder::new(&names);
    let text = normalize(&text.trim().replace(char::is_whitespace, "_").replace(':', "."));
    let (holder, typed) = text.rsplit_once('.').unwrap_or(("", &text));
    let (holder, letters) = (folded(holder), folded(typed));
    let is_inside_holder = |it: &Defined| {
        let name = finder.full_name(&it.named).replace(':', ".");
        holder.is_empty() || folded(name.rsplit_once('.').map_or("", |it| it.0)).contains(&holder)
    };
    let search = |fit: &(dyn Fn(&str) -> Option<Fit> + Sync)| -> Vec<(Fit, Defined)> {
        let fits = |name: &str| fit(name).is_some();
        let found = definitions(&finder, &files_spelling(db, |_| true, fits), fits).into_iter();
        let found = found
            .filter(|it| (kinds.is_empty() || kinds.contains(&it.kind)) && is_inside_holder(it));
        found.filter_map(|it| Some((fit(&it.named.spelled)?, it))).collect()
    };
    let mut found = search(&|name| fit(typed, &letters, name));
    if found.iter().all(|(fit, _)| *fit == Fit::Abbreviated) {
        let is_close = |name: &str| {
            name.len().abs_diff(typed.len()) < 4
                && strsim::osa_distance(&folded(name), &letters) <= (letters.len() / 4).min(2)
        };
        found.extend(search(&|name| {
            (is_close(name) && fit(typed, &letters, name).is_none()).then_some(Fit::Misspelled)
        }));
    }
    found.sort_by_cached_key(|(fit, it)| {
        let is_test = paths::is_test(it.file.path(db));
        (*fit > Fit::Inside, finder.is_minor(it), *fit, is_test, it.named.spelled.len())
    });
    // A stub defines its module's names again.
    let is_stub = |it: &Defined| {
        let has_it = |twin| names.index(twin).name_id(&it.named.name).is_some();
        it.node.is_some()
            && it.file.path(db).ends_with(".pyi")
            && names.layout.twin(db, it.file).is_some_and(has_it)
    };
    found.retain(|(_, it)| !is_stub(it));
    let symbols: Vec<Definition> =
        found.iter().take(limit).map(|it| finder.describe(&it.1)).collect();
    Found { symbols, total: found.len() }
}

/// `letters` is `typed`, folded.
fn fit(typed: &str, letters: &str, name: &str) -> Option<Fit> {
    let own = folded(name);
    if !has_in_order(&own, letters) {
        return None;
    }
    let from_each_word = || spans(name).into_iter().map(|it| folded(&name[it.start..]));
    let is_whole = |first: &Range<usize>| {
        let ends = spans(name).into_iter().map(|it| it.end).filter(|&it| it > first.start);
        ends.take(letters.len()).any(|end| folded(&name[first.start..end]) == letters)
    };
    let abbreviates = |rest: String| {
        rest.chars().next() == letters.chars().next() && has_in_order(&rest, letters)
    };
    Some(match () {
        () if name == typed => Fit::Exact,
        () if own == letters => Fit::OtherCasing,
        () if spans(name).iter().any(is_whole) => Fit::WholeWords,
        () if own.starts_with(letters) => Fit::FirstWord,
        () if from_each_word().any(|it| it.starts_with(letters)) => Fit::LaterWord,
        () if own.contains(letters) => Fit::Inside,
        // In a long name, any few letters can be found.
        () if own.len() <= 5 * letters.len() && from_each_word().any(abbreviates) => {
            Fit::Abbreviated
        }
        () => return None,
    })
}

fn has_in_order(text: &str, letters: &str) -> bool {
    let mut rest = text.chars();
    letters.chars().all(|letter| rest.any(|it| it == letter))
}
