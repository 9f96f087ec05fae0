//! Where in a module the code that it gets is written, and how far apart.

use ruff_python_ast::name::Name;
use ruff_text_size::{TextRange, TextSize};

use super::Context;
use super::landing::{Landing, Piece};
use super::spec::Cargo;
use crate::db::File;
use crate::facts::{GlobalUse, Role, Statement, When, global_uses, statements, uses_within};
use crate::index::{NodeId, ScopeId};
use crate::names::Names;
use crate::plan::rework::{header, lines};
use crate::report::Creation;

impl<'s> Landing<'s> {
    /// Where the code goes in `file`: after its donor, before its first use, or else at the end.
    pub(super) fn position(&self, cx: &Context<'s, '_>, file: File) -> TextSize {
        let (db, index) = (cx.names.db, cx.names.index(file));
        let (all, cargo) = (statements(db, file), Cargo::of(db, cx.spec, file));
        let end = end_of_code(cx.names, file);
        // What it needs of this module comes first.
        let eager = self
            .needs
            .iter()
            .filter(|it| it.when == When::Import && (it.file != file || it.respelled.is_some()));
        let bound = eager.filter_map(|it| index.bindings_named(ScopeId::MODULE, &it.name).first());
        let ready = bound
            .filter_map(|it| all.around(index[it.node].range.start()).last())
            .map(|it| it.range.end())
            .max();
        let below = |at: TextSize| lines::around(index, TextRange::empty(at)).end();
        if let [Piece { file: donor, lines, transfer, .. }] = &self.pieces[..]
            && transfer.copy.is_some()
        {
            return if *donor == file {
                ready.map_or(lines.end(), |it| below(it).max(lines.end()))
            } else {
                end
            };
        }
        let mut arriving = self.arrivals(cx).into_iter().filter(|it| it.1.copy.is_none());
        let first = arriving.by_ref().filter_map(|(_, it)| {
            let aliases = index
                .imports
                .iter()
                .filter(|import| index.text(import.entry).starts_with(it.name.as_str()));
            let spellings =
                aliases.filter_map(|it| index.name_of(it.alias?)).chain([it.name.as_str()]);
            let statement = |node: NodeId| all.around(index[node].range.start()).last();
            let is_code = |it: &&Statement| {
                !matches!(it.role, Role::Import | Role::Text | Role::TypingGuard)
                    && cargo.home_at(it.range.start()).is_none()
            };
            spellings
                .flat_map(|it| index.nodes_named(it))
                .filter_map(statement)
                .filter(is_code)
                .map(|it| it.range.start())
                .min()
        });
        let Some(first) = first.min() else { return end };
        // Code that runs in between may need it before then.
        let runs_early = |until: TextSize| {
            let between = uses_within(global_uses(db, file), TextRange::new(first, until));
            let is_own = |it: &GlobalUse| {
                index.call_of(it.node).is_some()
                    || self
                        .pieces
                        .iter()
                        .any(|piece| index.name_of(it.node) == Some(&piece.transfer.name))
            };
            between.iter().any(|it| it.when == When::Import && is_own(it))
        };
        match ready.filter(|it| *it > first && !runs_early(*it)) {
            Some(ready) => below(ready),
            None => {
                all.innermost(first).map_or(end, |it| lines::with_comments(index, it.range).start())
            }
        }
    }

    /// The pieces, as far apart as they were if they were neighbours.
    pub(super) fn body(&self, cx: &Context) -> String {
        let mut text = String::new();
        for (position, piece) in self.pieces.iter().enumerate() {
            if let Some(previous) = position.checked_sub(1).map(|it| &self.pieces[it]) {
                let index = cx.names.index(piece.file);
                let is_next = previous.file == piece.file
                    && previous.lines.end() <= piece.lines.start()
                    && index
                        .text(TextRange::new(previous.lines.end(), piece.lines.start()))
                        .trim()
                        .is_empty();
                let is_short = [previous, piece].iter().all(|it| it.text.lines().count() == 1);
                let gap = match () {
                    () if is_next => lines::gap_above(index, piece.lines.start()),
                    () if is_short => 0,
                    () if self.is_stub => 1,
                    () => 2,
                };
                text += &"\n".repeat(gap);
            }
            text += &piece.text;
        }
        text
    }

    pub(super) fn creation(&self, cx: &Context, listed: &[Name]) -> Creation {
        let entries: Vec<_> = listed.iter().map(|it| format!("\"{it}\"")).collect();
        let all = match format!("__all__ = [{}]\n", entries.join(", ")) {
            _ if entries.is_empty() => String::new(),
            line if line.len() <= header::WIDTH => line,
            _ => format!("__all__ = [\n    {},\n]\n", entries.join(",\n    ")),
        };
        let head: Vec<_> = [header::of_new_file(&self.wanted), all]
            .into_iter()
            .filter(|it| !it.is_empty())
            .collect();
        let first = self.pieces.first();
        let is_definition = first.is_some_and(|it| {
            statements(cx.names.db, it.file)
                .within(it.lines)
                .first()
                .is_some_and(|it| it.role == Role::Definition)
        });
        let gap = if head.is_empty() {
            ""
        } else if is_definition && !self.is_stub {
            "\n\n"
        } else {
            "\n"
        };
        let late: String = self.late_imports().map(|(_, text)| format!("\n\n{text}")).collect();
        let newline = first.map_or("\n", |it| lines::newline(cx.names.index(it.file)));
        let text =
            format!("{}{gap}{}{late}", head.join("\n"), self.body(cx)).replace('\n', newline);
        Creation { path: self.home.path(self.is_stub), text }
    }
}

/// Where new definitions go in `file`: at its end, but before what it does as a script.
pub(in crate::plan) fn end_of_code(names: &Names, file: File) -> TextSize {
    let index = names.index(file);
    let guard = statements(names.db, file).top().rfind(|it| it.role == Role::MainGuard);
    guard.map_or(lines::end_of_text(index), |it| lines::with_comments(index, it.range).start())
}
