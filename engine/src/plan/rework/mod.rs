//! Changes to a file's statements: the lines that go and come, its imports, and its `__all__`.

pub(super) mod exports;
pub(super) mod header;
pub(super) mod lines;
mod pruning;

use ruff_python_ast::name::Name;
use ruff_text_size::{TextRange, TextSize};

pub(super) use header::{Section, Wanted};
pub(super) use lines::Insertion;
pub(super) use pruning::{bound_by, serving};

use super::file::{Draft, Replacement};
use crate::facts::{Role, statements};
use crate::index::{Import, ImportForm, ImportId, Index, NodeId};
use crate::report::{Evidence, Refusal};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Rework {
    /// Whole lines.
    pub(super) removals: Vec<TextRange>,
    pub(super) insertions: Vec<Insertion>,
    pub(super) replaced: Vec<(TextRange, String)>,
    /// Imports for the head of the file.
    pub(super) wanted: Vec<Wanted>,
    /// What those must stand before.
    pub(super) imports_before: Option<TextSize>,
    /// Imports that must run wherever another one does.
    pub(super) beside: Vec<(ImportId, Wanted)>,
    /// Imports that get their name from another module, with the path of that.
    pub(super) leaving: Vec<(ImportId, String)>,
    pub(super) dropped: Vec<ImportId>,
    /// Names that an edit replaces, so that they no longer use their imports.
    pub(super) released: Vec<NodeId>,
    /// Imports that an edit makes use of.
    pub(super) needed: Vec<ImportId>,
    /// Variables that inserted code uses.
    pub(super) retained: Vec<Name>,
    /// Variables that other modules will import from this one.
    pub(super) handed_on: Vec<Name>,
    /// New entries of `__all__`.
    pub(super) listed: Vec<Name>,
    pub(super) unlisted: Vec<Name>,
}

/// `range` of the file with those of the sorted `edits` that lie in it.
pub(super) fn edited<'a>(
    index: &Index,
    range: TextRange,
    edits: impl IntoIterator<Item = (TextRange, &'a str)>,
) -> String {
    let (mut text, mut done) = (String::new(), range.start());
    for (at, new) in edits {
        let is_outside = at.is_empty() && (at.start() == range.start() || at.end() == range.end());
        if range.contains_range(at) && at.start() >= done && !is_outside {
            text.extend([index.text(TextRange::new(done, at.start())), new]);
            done = at.end();
        }
    }
    text + index.text(TextRange::new(done, range.end()))
}

impl Draft<'_> {
    /// Adds a replacement that follows from the rules for imports and scopes.
    pub(super) fn write(&mut self, range: TextRange, text: String) {
        self.replacements.push(Replacement {
            range,
            text,
            evidence: Evidence::Binding,
            rule: None,
        });
    }

    /// `range` with the replacements so far.
    pub(super) fn edited(&self, range: TextRange) -> String {
        let inside = self.replacements.iter().filter(|it| range.contains_range(it.range));
        let mut inside: Vec<_> = inside.map(|it| (it.range, &*it.text)).collect();
        inside.sort_by_key(|(at, _)| at.start());
        edited(self.index, range, inside)
    }

    /// Whether the file has `from path import` in the same run of imports at its head as `import`.
    pub(super) fn has_neighbour(&self, import: ImportId, path: &str) -> bool {
        let (index, own) = (self.index, self.index[import].statement);
        let head: Vec<_> = statements(self.names.db, self.file)
            .top()
            .take_while(|it| it.role != Role::Definition)
            .collect();
        let mut runs = head.chunk_by(|a, b| a.role == Role::Import && b.role == Role::Import);
        runs.find(|run| run.iter().any(|it| it.range == own)).is_some_and(|run| {
            let is_near = |it: &&Import| {
                run.iter().any(|own| own.range == it.statement && lines::is_alone(index, own.range))
            };
            !index.text(lines::around(index, own)).contains('#')
                && index.imports.iter().filter(is_near).any(|it| {
                    matches!(it.form, ImportForm::Member(_)) && index.text(it.path) == path
                })
        })
    }

    /// Does the draft's rework, and with it the rewriting of its imports if `has_moves`.
    pub(super) fn rework(&mut self, has_moves: bool) -> Result<(), Refusal> {
        if self.rework == Rework::default() {
            return if has_moves { super::imports::rewrite(self) } else { Ok(()) };
        }
        for (range, text) in std::mem::take(&mut self.rework.replaced) {
            self.replacements.retain(|it| !range.contains_range(it.range));
            self.write(range, text);
        }
        let (near, far) = std::mem::take(&mut self.rework.beside).into_iter().partition(
            |(import, wanted): &(_, Wanted)| {
                self.index[*import].form != ImportForm::Star
                    && wanted.path.as_ref().is_some_and(|it| self.has_neighbour(*import, it))
            },
        );
        self.rework.beside = far;
        self.rework.wanted.extend(Vec::into_iter(near).map(|it| it.1));
        pruning::prune(self);
        super::imports::rewrite(self)?;
        self.add_beside();
        exports::edit(self);
        header::add(self);
        self.splice();
        Ok(())
    }

    fn add_beside(&mut self) {
        let (index, mut all) = (self.index, std::mem::take(&mut self.rework.beside));
        all.sort_by_key(|(import, wanted)| (index[*import].statement.start(), wanted.clone()));
        all.dedup_by_key(|(import, wanted)| (index[*import].statement, wanted.clone()));
        for group in all.chunk_by(|a, b| index[a.0].statement == index[b.0].statement) {
            let added: Vec<_> = group.iter().map(|(_, wanted)| (wanted.statement(), "")).collect();
            let (range, text) = super::imports::insertion(self, &index[group[0].0], &added);
            self.write(range, text);
        }
    }

    fn splice(&mut self) {
        let (index, work) = (self.index, &mut self.rework);
        if work.removals.is_empty() && work.insertions.is_empty() {
            return;
        }
        let is_cut = |range: TextRange| {
            let holds = |it: &TextRange| range.start() < it.end() && it.start() < range.end();
            work.removals.iter().any(holds)
        };
        self.replacements.retain(|it| !is_cut(it.range));
        // Lines that the rewriting of imports has inserted may meet these.
        let is_lines = |it: &mut Replacement| {
            it.range.is_empty()
                && match it.range.end() == lines::end(index) && it.text.starts_with(['\n', '\r']) {
                    true => true,
                    false => {
                        lines::margin(index, it.range).is_empty() && it.text.ends_with(['\n', '\r'])
                    }
                }
        };
        let earlier = self.replacements.extract_if(.., is_lines).map(|it| Insertion {
            at: it.range.start(),
            text: lines::normalized(it.text.trim_start_matches(['\n', '\r'])),
            gaps: (
                usize::from(it.text.starts_with(['\n', '\r']) && it.text.ends_with(['\n', '\r'])),
                0,
            ),
        });
        let insertions: Vec<_> = earlier.chain(work.insertions.drain(..)).collect();
        for (range, text) in lines::splice(index, &work.removals, &insertions) {
            self.write(range, text);
        }
    }
}
