//! The scanner: where a name occurs, by text alone.
//!
//! It is the oracle that a plan is held against, so it knows nothing of symbols and shares no
//! logic with the judge. It over-matches on purpose.

mod fragments;
mod packages;
mod postings;
mod search;
mod words;

use std::sync::Arc;

use memchr::memmem;
use ruff_python_ast::name::Name;
use ruff_text_size::{TextRange, TextSize};
use unicode_normalization::UnicodeNormalization;

pub(crate) use fragments::joins_a_part;
pub(crate) use packages::PackageWords;
pub(crate) use search::{Among, Memory, Searches, preload};

use crate::db::{Db, File, Place, Revisions};
use crate::workspace::source;

/// A word as the only key of a query.
#[salsa::interned]
pub(crate) struct Word<'db> {
    pub(crate) text: Name,
}

/// The files that may hold `word`, sorted by path.
pub(crate) fn files_with<'db>(db: &'db dyn Db, word: &str, among: Among) -> &'db [File] {
    #[salsa::tracked]
    fn files(db: &dyn Db, word: Name, among: Among) -> Vec<File> {
        hit_paths(db, word, among).iter().map(|path| db.file(Place::Workspace, path)).collect()
    }

    /// Runs after every change, but looks only at the files that changed.
    #[salsa::tracked]
    fn hit_paths(db: &dyn Db, word: Name, among: Among) -> Arc<[Arc<str>]> {
        Revisions::get(db).contents(db);
        search::find(db, &[(&word, among)]).pop().unwrap_or_default()
    }

    files(db, Name::new(word), among)
}

/// Whether `file` is among [`files_with`] these arguments.
pub(crate) fn may_hold(db: &dyn Db, file: File, word: &str, among: Among) -> bool {
    let files = files_with(db, word, among);
    files.binary_search_by_key(&file.path(db), |it| it.path(db)).is_ok_and(|at| files[at] == file)
}

/// Searches for several words in one pass over the files, for [`files_with`] to find ready.
pub(crate) fn prefetch(db: &dyn Db, words: &[(&str, Among)]) {
    search::find(db, words);
}

/// Every whole-word occurrence of `word` in `file`, in order.
#[salsa::tracked]
pub(crate) fn candidates(db: &dyn Db, file: File, word: Name) -> Vec<TextRange> {
    let source = source(db, file);
    let mut found: Vec<_> = occurrences(&source.text, &word).collect();
    if source.language.is_code() && !source.text.is_ascii() {
        found.extend(other_spellings(&source.text, &word));
        found.sort_by_key(|range| range.start());
    }
    found
}

pub(crate) fn is_word_char(c: char) -> bool {
    unicode_ident::is_xid_continue(c)
}

/// The places where `text` has `word` with no letter, digit or `_` beside it.
pub(crate) fn occurrences<'a>(
    text: &'a str,
    word: &'a str,
) -> impl Iterator<Item = TextRange> + 'a {
    let (open_start, open_end) = (word.starts_with(is_word_char), word.ends_with(is_word_char));
    memmem::find_iter(text.as_bytes(), word.as_bytes())
        .filter(move |&at| {
            !(word.is_empty()
                || open_start && text[..at].ends_with(is_word_char)
                || open_end && text[at + word.len()..].starts_with(is_word_char))
        })
        .map(|at| TextRange::at(TextSize::new(at as u32), TextSize::of(&*word)))
}

/// Words that differ from `word`, but that Python folds to it.
fn other_spellings<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = TextRange> + 'a {
    text.split(|c| !is_word_char(c))
        .filter(move |found| !found.is_ascii() && *found != word && found.nfkc().eq(word.chars()))
        .map(|found| {
            TextRange::at(
                TextSize::new((found.as_ptr() as usize - text.as_ptr() as usize) as u32),
                TextSize::of(found),
            )
        })
}

/// `name` as Python compares identifiers.
pub(crate) fn normalize(name: &str) -> Name {
    if name.is_ascii() { Name::new(name) } else { Name::new(name.nfkc().collect::<String>()) }
}
