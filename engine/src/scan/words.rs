//! A Bloom filter of a file's words, so that a search for a new name need not read the file.

use serde::{Deserialize, Serialize};

use super::fragments::Fragments;

/// A byte that continues an ASCII word. Any other ends one, which can only over-match.
#[inline]
pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Blocks of eight bytes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct WordSet(#[serde(with = "serde_bytes")] Box<[u8]>);

/// All that a search needs in order to pass over a file.
pub(super) struct Summary {
    pub(super) words: WordSet,
    pub(super) fragments: Fragments,
}

/// A [`Summary`] as the cache holds it.
#[derive(Serialize, Deserialize)]
pub(super) struct SummaryRef<'a>(#[serde(borrow)] &'a serde_bytes::Bytes, &'a serde_bytes::Bytes);

impl Summary {
    /// Only code is searched for fragments.
    pub(super) fn of(text: &[u8], is_code: bool) -> Self {
        let fragments = if is_code { Fragments::of(text) } else { Fragments::default() };
        Self { words: WordSet::of(text), fragments }
    }

    pub(super) fn borrowed(&self) -> SummaryRef<'_> {
        SummaryRef((*self.words.0).into(), (*self.fragments.0).into())
    }
}

impl SummaryRef<'_> {
    pub(super) fn to_owned(&self) -> Summary {
        Summary { words: WordSet((**self.0).into()), fragments: Fragments((**self.1).into()) }
    }
}

/// A word, prepared for [`WordSet::may_hold`].
pub(super) struct Probe(Vec<u64>);

impl Probe {
    pub(super) fn new(word: &str) -> Self {
        let mut hashes = Vec::new();
        for_each_hash(word.as_bytes(), |hash| hashes.push(hash));
        Self(hashes)
    }
}

impl WordSet {
    pub(super) fn of(text: &[u8]) -> Self {
        // Source has a new word about every 30 bytes, so this is about 16 bits for each.
        let mut blocks = vec![[0; 8]; text.len() / 120 + 2];
        for_each_hash(text, |hash| {
            let (block, bits) = slot(hash, blocks.len());
            blocks[block] = (u64::from_le_bytes(blocks[block]) | bits).to_le_bytes();
        });
        Self(blocks.into_flattened().into())
    }

    #[inline]
    pub(super) fn may_hold(&self, probe: &Probe) -> bool {
        let blocks = self.0.as_chunks().0;
        !blocks.is_empty()
            && probe.0.iter().all(|&hash| {
                let (block, bits) = slot(hash, blocks.len());
                u64::from_le_bytes(blocks[block]) & bits == bits
            })
    }
}

/// Four bits in one block, so that a look-up touches one cache line.
fn slot(hash: u64, blocks: usize) -> (usize, u64) {
    let block = ((hash >> 32) * blocks as u64) >> 32;
    (
        block as usize,
        [0, 6, 12, 18].into_iter().fold(0, |bits, shift| bits | 1 << ((hash >> shift) & 63)),
    )
}

/// Finds the words through a bit mask of each 64 bytes, which spares a branch for each byte.
pub(super) fn for_each_hash(text: &[u8], mut visit: impl FnMut(u64)) {
    let mut start = None;
    for (index, chunk) in text.chunks(64).enumerate() {
        let mut flags = [0; 64];
        for (flag, &byte) in flags.iter_mut().zip(chunk) {
            *flag = u8::from(is_word_byte(byte));
        }
        // The product gathers the low bit of each of eight bytes in its top byte.
        let pack =
            |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let mask = flags.as_chunks().0.iter().rev().fold(0, |mask, eight| mask << 8 | pack(eight));
        let mut edges = mask ^ (mask << 1 | u64::from(start.is_some()));
        while edges != 0 {
            let at = index * 64 + edges.trailing_zeros() as usize;
            edges &= edges - 1;
            match start.take() {
                Some(start) => visit(xxhash_rust::xxh3::xxh3_64(&text[start..at])),
                None => start = Some(at),
            }
        }
    }
    if let Some(start) = start {
        visit(xxhash_rust::xxh3::xxh3_64(&text[start..]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_a_word_at_every_offset() {
        for padding in 0..140 {
            for tail in ["", ".x", "é"] {
                let set = WordSet::of(format!("{}some_word{tail}", " ".repeat(padding)).as_bytes());
                assert!(set.may_hold(&Probe::new("some_word")));
                assert!(!set.may_hold(&Probe::new("some")));
            }
        }
    }
}
