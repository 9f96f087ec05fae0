//! What the analysis has read of one file, and what it has looked for there.
//!
//! An edit that meets none of it leaves every answer as it is. So each way into a `Source` or an
//! `Index` notes what its caller can learn, and a way that cannot say notes [`Sort::Anything`].

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use ruff_text_size::TextSize;
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};

/// What a reader has looked through the whole file for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sort {
    Anything,
    /// All that ty learns from a file without being asked about a place in it.
    Types,
    /// A `def`, a lambda or any other scope.
    Scope,
    /// A class with bases.
    Class,
    /// A variable of a class.
    Member,
    /// A variable of the module that is an import, or another name.
    Alias,
    /// An attribute that a method gives its instance.
    Field,
    /// An assignment to an attribute or a subscript.
    Store,
    /// A string, or a part of one.
    String,
    /// A string whose value may not be its text.
    Escape,
    /// A string that is joined from a part of a name.
    Fragment,
    Slice,
    /// `**mapping`.
    Unpacking,
    Comment,
}

/// A name that a reader has looked for in the whole file.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Sought<'a> {
    /// In the text, or as an identifier or the value of a string.
    Word(&'a str),
    /// As a variable of the module or of a class, or as a field.
    Variable(&'a str),
    /// Between the underscores of a word, whatever the case of its ASCII letters.
    Part(&'a str),
}

impl Sought<'_> {
    /// Two that collide only make an edit seem to matter.
    fn code(self) -> u32 {
        let hash = match self {
            Self::Word(word) => FxBuildHasher.hash_one((0_u8, word)),
            Self::Variable(name) => FxBuildHasher.hash_one((1_u8, name)),
            Self::Part(part) => FxBuildHasher.hash_one((2_u8, part.to_ascii_lowercase())),
        };
        (hash >> 16) as u32
    }
}

/// The default notes nothing, for a file whose edits are never told apart.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reads {
    /// A bit for each byte of the text.
    bytes: Box<[AtomicU64]>,
    sorts: AtomicU32,
    /// One more than the last offset that has become a line, a column or a byte's number.
    located: AtomicU32,
    sought: Mutex<FxHashSet<u32>>,
}

impl Reads {
    pub(super) fn new(length: usize) -> Self {
        Self { bytes: (0..=length / 64).map(|_| 0.into()).collect(), ..Self::default() }
    }

    #[inline]
    pub(crate) fn note_at(&self, offset: TextSize) {
        let offset = usize::from(offset);
        self.note_bits(offset / 64, 1 << (offset % 64));
    }

    pub(crate) fn note_range(&self, range: impl Into<Range<usize>>) {
        masks(range.into()).for_each(|(word, bits)| self.note_bits(word, bits));
    }

    #[inline]
    fn note_bits(&self, word: usize, bits: u64) {
        // Threads read the same places again and again, and a write would take their cache lines.
        if let Some(word) = self.bytes.get(word).filter(|it| it.load(Relaxed) & bits != bits) {
            word.fetch_or(bits, Relaxed);
        }
    }

    #[track_caller]
    pub(crate) fn note_all(&self, sort: Sort) {
        if !self.bytes.is_empty() && !self.has_all(sort) {
            if sort == Sort::Anything {
                tracing::debug!(by = %std::panic::Location::caller(), "a file is read as a whole");
            }
            self.sorts.fetch_or(1 << sort as u32, Relaxed);
        }
    }

    pub(crate) fn note_sought(&self, sought: Sought) {
        if !self.bytes.is_empty() {
            self.sought.lock().insert(sought.code());
        }
    }

    /// Notes a search for `phrase` that also finds it beside an underscore.
    pub(crate) fn note_part(&self, phrase: &str) {
        match phrase.split(|it: char| !it.is_ascii_alphanumeric()).max_by_key(|it| it.len()) {
            Some(part) if !part.is_empty() && phrase.is_ascii() => {
                self.note_sought(Sought::Part(part))
            }
            _ => self.note_all(Sort::Anything),
        }
    }

    pub(crate) fn note_located(&self, offset: TextSize) {
        self.located.fetch_max(u32::from(offset).saturating_add(1), Relaxed);
    }

    pub(crate) fn has_any_of(&self, range: impl Into<Range<usize>>) -> bool {
        let is_read = |(word, bits): (usize, u64)| {
            self.bytes.get(word).is_none_or(|it| it.load(Relaxed) & bits != 0)
        };
        masks(range.into()).any(is_read)
    }

    pub(crate) fn has_all(&self, sort: Sort) -> bool {
        self.sorts.load(Relaxed) & 1 << sort as u32 != 0
    }

    pub(crate) fn has_sought(&self, sought: Sought) -> bool {
        self.sought.lock().contains(&sought.code())
    }

    /// Whether `word`, or a part of it, has been looked for.
    pub(crate) fn has_sought_word(&self, word: &str) -> bool {
        self.has_sought(Sought::Word(word))
            || word.split('_').any(|it| self.has_sought(Sought::Part(it)))
    }

    pub(crate) fn has_located_from(&self, offset: TextSize) -> bool {
        self.located.load(Relaxed) > offset.into()
    }

    pub(crate) fn forget(&self) {
        self.bytes.iter().for_each(|it| it.store(0, Relaxed));
        self.sorts.store(0, Relaxed);
        self.located.store(0, Relaxed);
        *self.sought.lock() = FxHashSet::default();
    }

    /// Takes over the `earlier` reads of the text `old`, which has become `new`. Salsa keeps the
    /// memos that an edit spares, and they do not read again.
    pub(super) fn inherit(&self, earlier: &Self, old: &[u8], new: &[u8]) {
        if earlier.bytes.is_empty() {
            return self.note_all(Sort::Anything);
        }
        let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let ends = old[head..].iter().rev().zip(new[head..].iter().rev());
        let tail = ends.take_while(|(a, b)| a == b).count();
        let moved = |offset: usize| (offset + new.len()).saturating_sub(old.len());
        let mut was_read = false;
        for (word, bits) in earlier.bytes.iter().enumerate() {
            let rest = |bits: &u64| Some(bits & (bits - 1)).filter(|it| *it != 0);
            for bits in std::iter::successors(Some(bits.load(Relaxed)).filter(|it| *it != 0), rest)
            {
                match word * 64 + bits.trailing_zeros() as usize {
                    offset if offset < head => self.note_range(offset..offset + 1),
                    offset if offset < old.len() - tail => was_read = true,
                    offset => self.note_range(moved(offset)..moved(offset) + 1),
                }
            }
        }
        if was_read {
            self.note_range(head.saturating_sub(1)..new.len() - tail + 1);
        }
        let located = earlier.located.load(Relaxed) as usize;
        let located = if located > head { located.max(moved(located)) } else { located };
        self.located.fetch_max(located as u32, Relaxed);
        self.sorts.fetch_or(earlier.sorts.load(Relaxed), Relaxed);
        self.sought.lock().extend(earlier.sought.lock().iter());
    }
}

/// Each word of a bit set that `range` meets, with its bits.
fn masks(Range { start, end }: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (start / 64..end.div_ceil(64)).map(move |word| {
        let (low, high) = (start.saturating_sub(word * 64), (word * 64 + 64).saturating_sub(end));
        (word, u64::MAX << low & u64::MAX >> high)
    })
}
