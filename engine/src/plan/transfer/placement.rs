//! Where in a module the code that it gets is written, and how far apart.

use ruff_python_ast::name::Name;
use ruff_text_size::{TextRange, TextSize};

use super::Context;
use super::deferral::is_in_early_function;
use super::effects::effects;
use super::landing::{Landing, Piece};
use super::needs::{Need, Supply};
use super::order::imported_modules;
use super::spec::{Cargo, unsupported};
use crate::db::File;
use crate::facts::{Role, Statement, When, postpones_annotations, statements};
use crate::index::{Kind, NodeId, ScopeId};
use crate::names::Names;
use crate::plan::calls::is_call;
use crate::plan::loading::Loads;
use crate::plan::rework::{header, lines, serving};
use crate::report::{Creation, Refusal};
use crate::workspace::Module;

/// When the moved code ran, among the statements of the module that it enters.
enum Turn {
    /// It reads nothing at import that those are seen to change.
    Any,
    /// Before this one, the first that acts after the import of the old module.
    Before(TextRange),
    Last,
}

impl<'s> Landing<'s> {
    /// Where the code goes in `file`: after its donor, before its first use, or else at the end.
    /// What it needs of this module at once comes first, and what it reads at import keeps its turn.
    pub(super) fn position(&self, cx: &Context<'s, '_>, file: File) -> Result<TextSize, Refusal> {
        let (db, index) = (cx.names.db, cx.names.index(file));
        let (all, end) = (statements(db, file), end_of_code(cx.names, file));
        let below = |at: TextSize| lines::around(index, TextRange::empty(at)).end();
        let ready = self.ready(cx, file).map(below);
        if let [Piece { file: donor, lines, transfer, .. }] = &self.pieces[..]
            && transfer.copy.is_some()
        {
            return Ok(if *donor == file {
                ready.unwrap_or_default().max(lines.end())
            } else {
                end
            });
        }
        let uses = self.uses(cx, file);
        let is_early = |&(node, _): &(NodeId, TextRange)| {
            index.enclosing_function(index[node].scope).is_none()
                || is_in_early_function(db, file, node)
        };
        let limit = match self.turn(cx, file) {
            Turn::Last if !uses.iter().any(is_early) => return Ok(end),
            Turn::Before(statement) => Some(statement),
            Turn::Any | Turn::Last => None,
        };
        let first = uses.iter().map(|it| it.1).chain(limit).min_by_key(|it| it.start());
        let Some(first) = first else { return Ok(end) };
        let Some(ready) = ready.filter(|it| *it > first.start()) else {
            return Ok(lines::with_comments(index, first).start());
        };
        let is_too_soon = |&&(node, statement): &&(NodeId, TextRange)| {
            statement.start() < ready
                && index.enclosing_function(index[node].scope).is_none()
                && all.guard_at(index[node].range.start()).is_none()
                && !(postpones_annotations(index) && index.is_annotation(node))
        };
        match uses.iter().find(is_too_soon) {
            Some(&(node, _)) => Err(unsupported(format!(
                "{} uses the moved code at import, which needs what that module does further down",
                cx.place(file, index[node].range)
            ))),
            None => Ok(ready),
        }
    }

    fn turn(&self, cx: &Context, file: File) -> Turn {
        let (names, db, all) = (cx.names, cx.names.db, statements(cx.names.db, file));
        let moved = self.pieces.iter().filter(|it| it.transfer.copy.is_none());
        let mut needs =
            self.needs.iter().filter(|it| it.file != file && it.supply != Supply::Nothing);
        let is_eager =
            |it: &Need| it.when == When::Import && !names.index(it.file).is_annotation(it.node);
        if self.is_stub || moved.clone().next().is_none() || !needs.clone().any(is_eager) {
            return Turn::Any;
        }
        let own = Supply::Module(self.home.stem().to_owned());
        let is_there = |name: &Name| self.pieces.iter().all(|it| it.transfer.new != *name);
        if needs.any(|it| it.when >= When::Call && it.supply == own && is_there(&it.name)) {
            return Turn::Last;
        }
        let mut acts = effects(db, file).iter().map(|it| it.range.start()).peekable();
        if acts.peek().is_none() {
            return Turn::Any;
        }
        let loads = Loads::new(db);
        let runs_it = |(_, module): &(TextSize, Module)| {
            moved.clone().any(|it| loads.runs(module.0.path(db), it.file.path(db)))
        };
        let Some((import, _)) = imported_modules(names, file).find(runs_it) else {
            return Turn::Last;
        };
        let next = acts.filter_map(|it| all.around(it).last()).find(|it| it.range.start() > import);
        next.map_or(Turn::Any, |it| Turn::Before(it.range))
    }

    /// The end of the last statement of `file` that may decide what the code gets there at import.
    fn ready(&self, cx: &Context, file: File) -> Option<TextSize> {
        let (db, index, own) =
            (cx.names.db, cx.names.index(file), Supply::Module(self.home.stem().to_owned()));
        let is_eager = |it: &&Need| {
            it.when == When::Import && it.supply == own && index.declares(ScopeId::MODULE, &it.name)
        };
        let arrives = |it: &&Need| self.pieces.iter().any(|piece| piece.transfer.new == it.name);
        let is_copied = |it: &&Need| it.file == file && it.respelled.is_none();
        let eager: Vec<_> = self
            .needs
            .iter()
            .filter(is_eager)
            .filter(|it| !arrives(it) && !is_copied(it))
            .collect();
        let bindings = eager.iter().flat_map(|it| index.bindings_named(ScopeId::MODULE, &it.name));
        let bound: Vec<_> = bindings.map(|it| index[it.node].range).collect();
        // A function may read any of the module's variables.
        let has_call = eager.iter().any(|it| {
            let there = cx.names.index(it.file);
            there.call_of(there.attributes_on(it.node).last().unwrap_or(it.node)).is_some()
                || is_call(there, it.node)
        });
        let acts = effects(db, file).iter().map(|it| it.range).filter(|_| !eager.is_empty());
        let marks: Vec<_> = acts.chain(bound).collect();
        let counts = |it: &&Statement| {
            it.role != Role::MainGuard
                && (has_call || marks.iter().any(|mark| it.range.contains_range(*mark)))
        };
        let last = statements(db, file).top().rfind(counts)?;
        Some(last.range.end())
    }

    /// Where the code that stays in `file` uses what arrives, each with its top-level statement.
    fn uses(&self, cx: &Context<'s, '_>, file: File) -> Vec<(NodeId, TextRange)> {
        let (db, index) = (cx.names.db, cx.names.index(file));
        let (all, cargo) = (statements(db, file), Cargo::of(db, cx.spec, file));
        let arriving = self.arrivals(cx).into_iter().filter(|it| it.1.copy.is_none());
        let spellings = arriving.flat_map(|(_, it)| {
            let own = index
                .imports
                .iter()
                .filter(|import| index.text(import.entry).starts_with(it.name.as_str()));
            own.filter_map(|it| index.name_of(it.alias?)).chain([it.name.as_str()])
        });
        let may_be_it = |&it: &NodeId| match index[it].kind {
            Kind::Name { .. } => index.may_be_global(it) || !serving(index, it).is_empty(),
            Kind::Attr { value, .. } => cx.names.module_denoted(file.node(value)).is_some(),
            _ => false,
        };
        let is_code = |it: &&Statement| {
            !matches!(it.role, Role::Import | Role::Text | Role::TypingGuard)
                && cargo.home_at(it.range.start()).is_none()
        };
        let placed = |it: NodeId| {
            Some((it, all.around(index[it].range.start()).last().filter(is_code)?.range))
        };
        spellings
            .flat_map(|it| index.nodes_named(it))
            .filter(may_be_it)
            .filter_map(placed)
            .collect()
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
