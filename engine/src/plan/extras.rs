//! What follows from a plan as a whole. It goes through the plans of its files once more, where
//! decisions can settle its blocks.

use indexmap::IndexMap;
use ruff_text_size::TextRange;
use rustc_hash::FxBuildHasher;

use super::file::{Block, Parts};
use super::rework::{self, Rework};
use crate::db::{Db, File};
use crate::index::{Index, file_index};
use crate::report::{Creation, Plan, Warning, WarningCode};
use crate::workspace::Locator;

#[derive(Default)]
pub(super) struct Extras {
    /// Of these, only the blocks, the additions and the rework count.
    pub(super) files: IndexMap<File, Parts, FxBuildHasher>,
    pub(super) creates: Vec<Creation>,
    pub(super) deletes: Vec<String>,
    pub(super) warnings: Vec<Warning>,
}

impl Extras {
    pub(super) fn of(&mut self, file: File) -> &mut Parts {
        self.files.entry(file).or_default()
    }

    pub(super) fn rework(&mut self, file: File) -> &mut Rework {
        &mut self.of(file).rework
    }

    pub(super) fn block(&mut self, file: File, block: Block) {
        let known = &mut self.of(file).blocks;
        if known.iter().all(|it| it.range != block.range) {
            known.push(block);
        }
    }

    pub(super) fn warn(
        &mut self,
        db: &dyn Db,
        at: (File, TextRange),
        code: WarningCode,
        message: String,
    ) {
        let at = Some(Locator::new(at.0.path(db), &file_index(db, at.0).source).locate(at.1));
        self.warnings.push(Warning { code, at, message });
    }
}

/// One file with the edits that a plan has for it.
pub(super) struct Edited<'a> {
    pub(super) index: &'a Index,
    edits: Vec<(TextRange, &'a str)>,
}

impl<'a> Edited<'a> {
    pub(super) fn new(db: &'a dyn Db, plan: &'a Plan, file: File) -> Self {
        let (index, path) = (file_index(db, file), file.path(db));
        let rest = &plan.edits[plan.edits.partition_point(|it| it.at.path < *path)..];
        let offset = |byte: u64| index.source.offset_of_byte(byte as usize).into();
        let own = rest.iter().take_while(|it| it.at.path == *path);
        let edits =
            own.map(|it| (TextRange::new(offset(it.at.start), offset(it.at.end)), &*it.new));
        Self { index, edits: edits.collect() }
    }

    /// What `range` becomes. An edit that reaches beyond it does not count.
    pub(super) fn text(&self, range: TextRange) -> String {
        let rest = &self.edits[self.edits.partition_point(|it| it.0.start() < range.start())..];
        let inside = rest.iter().take_while(|it| it.0.start() <= range.end());
        rework::edited(self.index, range, inside.copied())
    }

    /// Puts `text` in the place of `range`, and of any edits in it.
    pub(super) fn replace(&mut self, range: TextRange, text: &'a str) {
        self.edits.retain(|it| !range.contains_range(it.0));
        let at = self.edits.partition_point(|it| it.0.start() < range.start());
        self.edits.insert(at, (range, text));
    }
}
