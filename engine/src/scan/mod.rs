//! The scanner: where a name occurs, by text alone.
//!
//! It is the oracle that a plan is held against, so it knows nothing of symbols and shares no
//! logic with the judge. It over-matches on purpose.

mod fragments;
mod packages;
mod postings;
mod saved;
mod search;
mod searched;
mod words;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use memchr::memmem;
use rayon::prelude::*;
use ruff_python_ast::name::Name;
use ruff_text_size::{TextRange, TextSize};
use rustc_hash::FxHashSet;
use unicode_normalization::UnicodeNormalization;

use fragments::Fragments;
pub(crate) use fragments::has_fragments;
pub(crate) use packages::PackageWords;
pub(crate) use saved::save;
pub(crate) use search::{Among, Memory, Searches, preload};
pub(crate) use searched::{Searched, hits_stand};

use crate::db::{Db, File, Place, Revisions};
use crate::workspace::{Sort, Source, layout, source};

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
        paths_with(db, &word, among)
    }

    files(db, Name::new(word), among)
}

/// [`files_with`], for a caller that is no query.
pub(crate) fn paths_with(db: &dyn Db, word: &str, among: Among) -> Arc<[Arc<str>]> {
    search::find(db, &[(word, among)]).pop().unwrap_or_default()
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

/// The Python files that may have a `wanted` word, among the paths that `is_within` takes. Sorted.
/// It reads them all each time, so it is no query.
pub(crate) fn files_with_any(
    db: &dyn Db,
    is_within: impl Fn(&str) -> bool,
    wanted: impl Fn(&str) -> bool + Sync,
) -> Vec<File> {
    let mut paths: Vec<_> = layout(db).sources().filter(|it| is_within(it)).collect();
    paths.sort_unstable();
    let (tree, cancelled) = (&*db.shared().tree.read(), &db.shared().meter.cancelled);
    let has_one = |unwanted: &mut FxHashSet<Box<str>>, path: &&Arc<str>| {
        let bytes = (!cancelled.load(Ordering::Relaxed)).then(|| tree.read(path).ok())??;
        let text = Source::decode(path, bytes, false).into_text();
        let mut words = text.split(|it| !is_word_char(it)).filter(|it| !it.is_empty());
        let is_wanted = |word: &str| {
            !unwanted.contains(word) && (wanted(&normalize(word)) || !unwanted.insert(word.into()))
        };
        words.any(is_wanted).then(|| Arc::clone(path))
    };
    let found: Vec<_> = tree
        .pool
        .install(|| paths.par_iter().map_init(FxHashSet::default, has_one).flatten().collect());
    db.unwind_if_cancelled();
    found.iter().map(|path| db.file(Place::Workspace, path)).collect()
}

/// Every whole-word occurrence of `word` in `file`, in order.
#[salsa::tracked]
pub(crate) fn candidates(db: &dyn Db, file: File, word: Name) -> Vec<TextRange> {
    let source = source(db, file);
    let text = source.text_around(&word);
    let mut found: Vec<_> = occurrences(text, &word).collect();
    if source.language.is_code() && !text.is_ascii() {
        found.extend(folded_words(db, file).iter().filter(|it| it.0 == word).map(|it| it.1));
        found.sort_by_key(|range| range.start());
    }
    found
}

#[salsa::tracked]
pub(crate) fn fragments_in(db: &dyn Db, file: File) -> Fragments {
    Fragments::of(source(db, file).text_for(Sort::Fragment).as_bytes())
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

/// The words of `file` that Python folds to another spelling, each with that spelling.
/// Its caller notes which one it looks for.
#[salsa::tracked]
fn folded_words(db: &dyn Db, file: File) -> Vec<(Name, TextRange)> {
    let text = source(db, file).text_unnoted();
    let folded = |found: &str| {
        let start = TextSize::new((found.as_ptr() as usize - text.as_ptr() as usize) as u32);
        let name = Some(normalize(found)).filter(|it| *it != found)?;
        Some((name, TextRange::at(start, TextSize::of(found))))
    };
    text.split(|c| !is_word_char(c)).filter(|it| !it.is_ascii()).filter_map(folded).collect()
}

/// `name` as Python compares identifiers.
pub(crate) fn normalize(name: &str) -> Name {
    if name.is_ascii() { Name::new(name) } else { Name::new(name.nfkc().collect::<String>()) }
}
