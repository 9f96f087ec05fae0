//! Every word of the code with the files that hold it, for a plan that searches for thousands.

use std::sync::Arc;

use super::words::{for_each_hash, is_word_byte};

/// The low bits of an entry are a file's position, and the rest is a word's hash.
const FILE_BITS: u32 = 22;
const FILE_MASK: u64 = (1 << FILE_BITS) - 1;

pub(super) struct Postings {
    paths: Vec<Arc<str>>,
    entries: Vec<u64>,
}

impl Postings {
    pub(super) const MAX_FILES: usize = 1 << FILE_BITS;

    /// Adds to `entries` one for each word of `text`, which is in the file at `position`.
    pub(super) fn add(entries: &mut Vec<u64>, position: usize, text: &[u8]) {
        for_each_hash(text, |hash| entries.push(hash & !FILE_MASK | position as u64));
        entries.sort_unstable();
        entries.dedup();
        entries.shrink_to_fit();
    }

    /// `paths` are sorted, and `entries` are too.
    pub(super) fn new(paths: Vec<Arc<str>>, entries: Vec<u64>) -> Self {
        Self { paths, entries }
    }

    pub(super) fn can_find(word: &str) -> bool {
        !word.is_empty() && word.bytes().all(is_word_byte)
    }

    pub(super) fn files_with(&self, word: &str) -> impl Iterator<Item = &Arc<str>> {
        let mut wanted = 0;
        for_each_hash(word.as_bytes(), |hash| wanted = hash & !FILE_MASK);
        let rest = &self.entries[self.entries.partition_point(|&it| it < wanted)..];
        let hits = rest.iter().take_while(move |&&it| it & !FILE_MASK == wanted);
        hits.map(|it| &self.paths[(it & FILE_MASK) as usize])
    }
}
