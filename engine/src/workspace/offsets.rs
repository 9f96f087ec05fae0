//! Offsets between a text and the text that it was taken from.

use ruff_text_size::{TextRange, TextSize};

/// A monotonic map that shifts each run of offsets by its own amount. The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct OffsetMap(Vec<(u32, u32)>);

impl OffsetMap {
    /// From `from` onwards, offsets count from `to`.
    pub(crate) fn mark(&mut self, from: usize, to: usize) {
        if self.forward(from as u32) != to as u32 {
            self.0.push((from as u32, to as u32));
        }
    }

    pub(crate) fn forward(&self, offset: u32) -> u32 {
        let run = self.0[..self.0.partition_point(|&(from, _)| from <= offset)].last();
        run.map_or(offset, |&(from, to)| to + (offset - from))
    }

    pub(crate) fn backward(&self, offset: u32) -> u32 {
        let run = self.0[..self.0.partition_point(|&(_, to)| to <= offset)].last();
        run.map_or(offset, |&(from, to)| from + (offset - to))
    }
}

/// Code put together from pieces of a file: a notebook cell, a doctest, a quoted annotation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Snippet {
    pub(crate) text: String,
    map: OffsetMap,
}

impl Snippet {
    /// Appends `piece`, which stands at `offset` in the file.
    pub(crate) fn push(&mut self, piece: &str, offset: usize) {
        self.map.mark(self.text.len(), offset);
        self.text.push_str(piece);
    }

    /// Where a range of the snippet is in the file.
    pub(crate) fn place(&self, range: TextRange) -> TextRange {
        let start = self.map.forward(range.start().into());
        let end =
            if range.is_empty() { start } else { self.map.forward(u32::from(range.end()) - 1) + 1 };
        TextRange::new(TextSize::new(start), TextSize::new(end.max(start)))
    }
}
