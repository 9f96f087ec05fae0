//! Finds the files that hold a word: in parallel at first, and then by looking only at changes.

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use memchr::memmem::Finder;
use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

use super::fragments::Fragments;
use super::postings::Postings;
use super::words::{Probe, Summary, is_word_byte};
use crate::db::Db;
use crate::workspace::{Entry, Language, MAX_FILE_SIZE, Opener, Source, Stamp, Tree, fill};

type Hits = Arc<[Arc<str>]>;

/// Making the [`Postings`] costs about as much as searching for this many words does.
const MANY_SEARCHES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) enum Among {
    /// Python files, notebooks, and scripts that may be Python.
    Code,
    All,
    /// The same files as `Code`, for a string that is joined from a part of the word.
    Fragments,
    /// All files, for a longer word that has this one beside an underscore.
    Parts,
}

impl Among {
    /// Whether files that are not code are searched too.
    fn has_text(self) -> bool {
        matches!(self, Self::All | Self::Parts)
    }
}

/// The results of a tree's searches, and the files that have changed since each.
#[derive(Default)]
pub(crate) struct Searches {
    pub(super) found: Mutex<FxHashMap<(String, Among), (usize, Hits)>>,
    /// With how much of `changed` they know. `None` if some file would not be read.
    postings: OnceLock<Option<(usize, Postings)>>,
    changed: Vec<Arc<str>>,
    /// How many files have their summaries in the cache, once that has been asked.
    pub(super) saved: OnceLock<AtomicUsize>,
    has_covered_all: AtomicBool,
    has_failed: AtomicBool,
    pub(crate) files_read: AtomicU64,
}

impl Searches {
    /// Whether no file has failed to be read, for a cause that may pass.
    pub(super) fn is_sure(&self) -> bool {
        !self.has_failed.load(Ordering::Relaxed)
    }

    pub(crate) fn invalidate(&mut self, path: Arc<str>) {
        // Past this, searching afresh by word sets is cheaper than the log is.
        if self.changed.len() > 1 << 16 {
            self.clear();
        }
        self.changed.push(path);
    }

    pub(crate) fn clear(&mut self) {
        self.found.get_mut().clear();
        self.postings.take();
        self.changed.clear();
    }
}

/// What is known of a file without reading it again.
#[derive(Default)]
pub(crate) struct Memory {
    pub(super) words: OnceLock<(Summary, Option<Stamp>)>,
}

impl Memory {
    /// Whether the file may have changed since anything was learned from it.
    pub(crate) fn may_be_stale(&self, on_disk: &Path) -> bool {
        let stamp = self.words.get().and_then(|(_, stamp)| stamp.as_ref());
        stamp.is_none_or(|stamp| Stamp::at(on_disk) != Some(*stamp))
    }
}

/// The files that may hold each of `words`.
pub(super) fn find(db: &dyn Db, words: &[(&str, Among)]) -> Vec<Hits> {
    let tree = db.shared().tree.read();
    let cancelled = &*db.shared().meter.cancelled;
    let now = tree.searches.changed.len();
    let known = |&(word, among): &(&str, Among)| {
        tree.searches.found.lock().get(&(word.to_owned(), among)).cloned()
    };
    let keep = |(word, among): (&str, Among), hits: Hits| {
        db.unwind_if_cancelled();
        tree.searches.found.lock().insert((word.to_owned(), among), (now, Arc::clone(&hits)));
        hits
    };

    let mut new: Vec<_> = words.iter().copied().filter(|word| known(word).is_none()).collect();
    if !new.is_empty() {
        super::saved::load(&tree);
    }
    if !new.is_empty()
        && tree.searches.found.lock().len() + new.len() > MANY_SEARCHES
        && let Some((since, postings)) =
            tree.searches.postings.get_or_init(|| Some((now, postings(&tree)?)))
    {
        for (word, among) in
            new.extract_if(.., |it| it.1 == Among::Code && Postings::can_find(it.0))
        {
            let hits = postings.files_with(word).cloned().collect();
            tree.searches.found.lock().entry((word.to_owned(), among)).or_insert((*since, hits));
        }
    }
    if !new.is_empty() {
        let wants_all = new.iter().any(|(_, among)| among.has_text());
        let files: Vec<_> =
            tree.files.iter().filter(|(_, entry)| wants_all || entry.may_be_code).collect();
        tracing::debug!(words = ?new, "searching the tree");
        for (word, hits) in new.iter().zip(Search::new(&tree, &new).run(&files, cancelled)) {
            if word.1 == Among::All {
                let code = hits.iter().filter(|path| tree.files[*path].may_be_code);
                keep((word.0, Among::Code), code.cloned().collect());
            }
            keep(*word, hits.into());
        }
        // Now every file has its summary, and writing them need not wait for the analysis.
        if wants_all && !tree.searches.has_covered_all.swap(true, Ordering::Relaxed) {
            super::saved::save(&tree);
        }
    }
    let updated = |word: &(&str, Among)| {
        let (since, hits) = known(word).unwrap_or_default();
        if since == now {
            return hits;
        }
        let changed: FxHashSet<_> = tree.searches.changed[since..].iter().collect();
        let files: Vec<_> =
            changed.iter().filter_map(|path| tree.files.get_key_value(*path)).collect();
        let mut found = Search::new(&tree, &[*word]).run(&files, cancelled).concat();
        let before = changed.iter().filter(|path| hits.binary_search(path).is_ok()).count();
        if before == found.len() && found.iter().all(|path| hits.binary_search(path).is_ok()) {
            return keep(*word, hits);
        }
        found.extend(hits.iter().filter(|path| !changed.contains(path)).cloned());
        found.sort();
        keep(*word, found.into())
    };
    words.iter().map(updated).collect()
}

/// For each of `words`, those of `paths` that may hold it.
pub(super) fn search_in(
    db: &dyn Db,
    words: &[(&str, Among)],
    paths: &[Arc<str>],
) -> Vec<Vec<Arc<str>>> {
    let tree = db.shared().tree.read();
    let files: Vec<_> = paths.iter().filter_map(|path| tree.files.get_key_value(path)).collect();
    let hits = Search::new(&tree, words).run(&files, &db.shared().meter.cancelled);
    db.unwind_if_cancelled();
    hits
}

fn postings(tree: &Tree) -> Option<Postings> {
    let search = Search::new(tree, &[]);
    let mut files: Vec<_> = tree.files.iter().filter(|(_, entry)| entry.may_be_code).collect();
    files.sort_unstable_by_key(|(path, _)| *path);
    (files.len() <= Postings::MAX_FILES).then_some(())?;
    let of_file = |reader: &mut Reader,
                   (position, (path, entry)): (usize, &(&Arc<str>, &Entry))| {
        let mut entries = Vec::new();
        match search
            .read(path, entry, reader, &mut |text, _| Postings::add(&mut entries, position, text))
        {
            Err(error) if error.kind() != io::ErrorKind::NotFound => None,
            _ => Some(entries),
        }
    };
    let entries = tree.pool.install(|| {
        let each =
            files.par_iter().enumerate().with_max_len(256).map_init(|| Reader::new(tree), of_file);
        let mut entries = each.collect::<Option<Vec<_>>>()?.concat();
        entries.par_sort_unstable();
        Some(entries)
    })?;
    Some(Postings::new(files.into_iter().map(|(path, _)| Arc::clone(path)).collect(), entries))
}

/// Gives every file its word set.
pub(crate) fn preload(tree: &Tree) {
    super::saved::load(tree);
    let search = Search::new(tree, &[]);
    let files: Vec<_> =
        tree.files.iter().filter(|(_, entry)| entry.memory.words.get().is_none()).collect();
    tree.pool.install(|| {
        let reader = || Reader::new(tree);
        files.par_iter().with_max_len(256).for_each_init(reader, |reader, (path, entry)| {
            // An unreadable file keeps no word set, so each search reports it.
            let _ = search.read(path, entry, reader, &mut |_, _| ());
        });
    });
}

/// What one thread keeps from file to file.
struct Reader<'a> {
    opener: Opener<'a>,
    buffer: Vec<u8>,
}

impl<'a> Reader<'a> {
    fn new(tree: &'a Tree) -> Self {
        Self { opener: Opener::new(tree), buffer: Vec::new() }
    }
}

struct Search<'a> {
    tree: &'a Tree,
    words: &'a [(&'a str, Among)],
    probes: Vec<Probe>,
    finders: Vec<Finder<'a>>,
    all_ascii: bool,
    /// The positions of the words that are wanted from files that are not code, and from code.
    wanted: [Vec<usize>; 2],
}

impl<'a> Search<'a> {
    fn new(tree: &'a Tree, words: &'a [(&'a str, Among)]) -> Self {
        let patterns = || words.iter().map(|(word, _)| *word);
        Self {
            tree,
            words,
            probes: patterns().map(Probe::new).collect(),
            finders: patterns().map(Finder::new).collect(),
            all_ascii: patterns().all(str::is_ascii),
            wanted: [
                (0..words.len()).filter(|&it| words[it].1.has_text()).collect(),
                (0..words.len()).collect(),
            ],
        }
    }

    /// For each word, the sorted paths among `files` that may hold it.
    fn run(&self, files: &[(&Arc<str>, &Entry)], cancelled: &AtomicBool) -> Vec<Vec<Arc<str>>> {
        let chunk = |files: &[(&Arc<str>, &Entry)]| {
            let (mut reader, mut hits) = (Reader::new(self.tree), Vec::new());
            for (path, entry) in files.iter().take_while(|_| !cancelled.load(Ordering::Relaxed)) {
                hits.extend(
                    self.words_in(path, entry, &mut reader)
                        .into_iter()
                        .map(|word| (word, Arc::clone(path))),
                );
            }
            hits
        };
        let hits: Vec<_> = if files.len() < 64 {
            chunk(files)
        } else {
            // Left to itself rayon stops splitting early, and one thread ends up with a long tail.
            let size = (files.len() / (8 * self.tree.threads())).clamp(16, 256);
            let chunks = files.par_chunks(size).with_max_len(1);
            self.tree.pool.install(|| chunks.flat_map_iter(chunk).collect())
        };
        let mut by_word = vec![Vec::new(); self.words.len()];
        for (word, path) in hits {
            by_word[word].push(path);
        }
        by_word.iter_mut().for_each(|paths| paths.sort_unstable());
        by_word
    }

    fn words_in(&self, path: &str, entry: &Entry, reader: &mut Reader) -> Vec<usize> {
        let wanted = &self.wanted[usize::from(entry.may_be_code)];
        let may_hold = |word: usize, summary: &Summary| match self.words[word] {
            (name, Among::Fragments) => summary.fragments.has_part_of(name),
            (_, Among::Parts) => true,
            _ => summary.words.may_hold(&self.probes[word]),
        };
        let mut found = Vec::new();
        let known = entry.memory.words.get().map(|(summary, _)| summary);
        if !wanted.iter().any(|&word| known.is_none_or(|it| may_hold(word, it))) {
            return found;
        }
        let outcome = self.read(path, entry, reader, &mut |text, summary| {
            let fragments = std::cell::LazyCell::new(|| Fragments::of(text));
            let whole = |word: usize, at: usize| {
                let needle = self.words[word].0.as_bytes();
                let joins = |edge: Option<&u8>, beside: Option<&u8>| {
                    edge.zip(beside).is_some_and(|(a, b)| is_word_byte(*a) && is_word_byte(*b))
                };
                !joins(needle.first(), text[..at].last())
                    && !joins(needle.last(), text.get(at + needle.len()))
            };
            found.extend(wanted.iter().copied().filter(|&word| {
                summary.is_none_or(|it| may_hold(word, it))
                    && match self.words[word] {
                        (name, Among::Fragments) => {
                            summary.is_some() || fragments.has_part_of(name)
                        }
                        (name, Among::Parts) => self.finders[word].find_iter(text).any(|at| {
                            text[..at].ends_with(b"_") || text[at + name.len()..].starts_with(b"_")
                        }),
                        _ => self.finders[word].find_iter(text).any(|at| whole(word, at)),
                    }
            }));
        });
        if outcome.as_ref().is_err_and(|it| it.kind() != io::ErrorKind::PermissionDenied) {
            self.tree.searches.has_failed.store(true, Ordering::Relaxed);
        }
        // Nothing shows that an unreadable Python file lacks the word.
        if outcome.is_err_and(|error| error.kind() != io::ErrorKind::NotFound)
            && Language::of(path, &[]).is_code()
        {
            return (0..self.words.len()).collect();
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Passes a file's searchable text to `visit`: whole, or past the size limit in pieces.
    /// Its summary comes with it if it has one.
    fn read(
        &self,
        path: &str,
        entry: &Entry,
        Reader { opener, buffer }: &mut Reader,
        visit: &mut dyn FnMut(&[u8], Option<&Summary>),
    ) -> io::Result<()> {
        self.tree.searches.files_read.fetch_add(1, Ordering::Relaxed);
        // A file without a word set is read from disk, where the set gets its stamp.
        let known = entry.memory.words.get().map(|(summary, _)| summary);
        if let Some(source) = known.and(entry.kept_source()) {
            visit(with_folded_words(source.text_unnoted()).as_bytes(), known);
            return Ok(());
        }
        let mut stamp = None;
        let bytes = match self.tree.buffer(path) {
            Some(bytes) => bytes,
            None => {
                let mut file = opener.open(path, entry)?;
                if known.is_none() {
                    stamp = entry.stamp.or_else(|| Stamp::settled(&file.metadata().ok()?));
                }
                let mut length = fill(&mut file, buffer, 0, |head| is_binary(path, head))?;
                if length > MAX_FILE_SIZE {
                    const OVERLAP: usize = 4096;
                    while length > OVERLAP {
                        visit(&buffer[..length], None);
                        buffer.copy_within(length - OVERLAP..length, 0);
                        length = fill(&mut file, buffer, OVERLAP, |_| false)?;
                    }
                    return Ok(());
                }
                &buffer[..length]
            }
        };
        let text = if is_binary(path, bytes) {
            Cow::Borrowed(&[][..])
        } else {
            searchable(path, bytes, self.all_ascii, self.tree.is_unsaved(path))
        };
        let (summary, _) =
            entry.memory.words.get_or_init(|| (Summary::of(&text, entry.may_be_code), stamp));
        visit(&text, Some(summary));
        Ok(())
    }
}

fn is_wide(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff")
}

fn is_binary(path: &str, bytes: &[u8]) -> bool {
    memchr::memchr(0, &bytes[..bytes.len().min(4096)]).is_some()
        && !is_wide(bytes)
        && matches!(Language::of(path, bytes), Language::Text | Language::Prose)
}

/// Bytes in which every word of the file is spelled as a search spells it.
fn searchable<'a>(
    path: &str,
    bytes: &'a [u8],
    ascii_words: bool,
    is_decoded: bool,
) -> Cow<'a, [u8]> {
    let language = Language::of(path, bytes);
    let plain = match language {
        Language::Notebook => false,
        Language::Python => bytes.is_ascii(),
        _ => !is_wide(bytes) && (ascii_words || std::str::from_utf8(bytes).is_ok()),
    };
    if plain {
        return bytes.into();
    }
    let text = Source::decode(path, bytes.to_vec(), is_decoded).into_text();
    if language.is_code() { with_folded_words(&text).into_owned() } else { text }
        .into_bytes()
        .into()
}

/// `code`, and after it the other spelling that Python gives to any of its words.
fn with_folded_words(code: &str) -> Cow<'_, str> {
    if code.is_ascii() {
        return code.into();
    }
    let unusual =
        |word: &&str| !word.is_ascii() && is_nfkc_quick(word.chars()) != IsNormalized::Yes;
    let lines = code.split('\n').filter(|line| !line.is_ascii());
    let words = lines.flat_map(|line| line.split(|c| !super::is_word_char(c))).filter(unusual);
    let folded: String = words.flat_map(|word| " ".chars().chain(word.nfkc())).collect();
    if folded.is_empty() { code.into() } else { format!("{code}{folded}").into() }
}
