//! A Python file as a row of pieces: the units in which an edit is held against what was read.

use std::sync::Arc;

use ruff_python_ast::Stmt;
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::model::Index;
use crate::workspace::{Language, Source};

/// The pieces cover the text, in order, and each is whole lines.
pub(crate) struct Outline {
    pub(super) index: Index,
    pub(super) pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub(super) range: TextRange,
    pub(super) role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Role {
    /// Blank lines and comments.
    Gap,
    /// The head of a class, or a string that may be a docstring. It shapes the pieces around it.
    Frame {
        is_first: bool,
    },
    /// A `def` of the module or of a class, whose body starts this far into the piece.
    Function {
        body: TextSize,
        is_stub: bool,
    },
    Assignment,
    /// Any other statement of the module or of a class.
    Statement,
}

impl Outline {
    /// `None` unless `source` is Python in UTF-8 that parses.
    pub(crate) fn of(source: &Arc<Source>, path: &Arc<str>) -> Option<Self> {
        (source.language == Language::Python && source.is_verbatim()).then_some(())?;
        let mut cutter = Cutter { text: source.text_unnoted(), pieces: Vec::new() };
        let look = &mut |suite: &[Stmt]| cutter.block(suite);
        let index = super::build::index_and(Arc::clone(source), path, &Arc::default(), look);
        cutter.gap_until(TextSize::of(cutter.text));
        index.fault.is_none().then_some(Self { index, pieces: cutter.pieces })
    }

    pub(super) fn text(&self, range: TextRange) -> &str {
        &self.index.source.text_unnoted()[range]
    }
}

struct Cutter<'a> {
    text: &'a str,
    pieces: Vec<Piece>,
}

impl Cutter<'_> {
    fn block(&mut self, block: &[Stmt]) {
        for (position, statement) in block.iter().enumerate() {
            let range = statement.range();
            let frame = Role::Frame { is_first: position == 0 };
            match statement {
                Stmt::ClassDef(class) => {
                    let body = class.body.first().map_or(range.end(), Ranged::start);
                    let end = self.line_start(body).checked_sub(1.into()).unwrap_or_default();
                    self.add(TextRange::new(range.start(), end.max(range.start())), frame);
                    self.block(&class.body);
                }
                Stmt::FunctionDef(function) => {
                    let body = function.body.first().map_or(range.end(), Ranged::start);
                    let body = body.checked_sub(self.line_start(range.start())).unwrap_or_default();
                    let is_stub = function.body.iter().all(|it| match it {
                        Stmt::Expr(it) => it.value.is_literal_expr(),
                        _ => it.is_pass_stmt() || it.is_raise_stmt(),
                    });
                    self.add(range, Role::Function { body, is_stub });
                }
                Stmt::Expr(it) if it.value.is_string_literal_expr() => self.add(range, frame),
                Stmt::Assign(_) | Stmt::AnnAssign(_) => self.add(range, Role::Assignment),
                _ => self.add(range, Role::Statement),
            }
        }
    }

    fn add(&mut self, code: TextRange, role: Role) {
        let (start, end) = (self.line_start(code.start()), self.line_end(code.end()));
        match self.pieces.last_mut() {
            // Statements that share a line are rare, and are not told apart.
            Some(last) if start < last.range.end() => {
                *last = Piece {
                    range: last.range.cover_offset(end),
                    role: Role::Frame { is_first: false },
                }
            }
            _ => {
                self.gap_until(start);
                self.pieces.push(Piece { range: TextRange::new(start, end.max(start)), role });
            }
        }
    }

    fn gap_until(&mut self, end: TextSize) {
        let start = self.pieces.last().map_or(0.into(), |it| it.range.end());
        if start < end {
            self.pieces.push(Piece { range: TextRange::new(start, end), role: Role::Gap });
        }
    }

    fn line_start(&self, offset: TextSize) -> TextSize {
        let before = &self.text.as_bytes()[..offset.into()];
        TextSize::new(memchr::memrchr2(b'\n', b'\r', before).map_or(0, |at| at as u32 + 1))
    }

    fn line_end(&self, offset: TextSize) -> TextSize {
        let after = &self.text.as_bytes()[offset.into()..];
        let length = memchr::memchr2(b'\n', b'\r', after)
            .map_or(after.len(), |at| at + 1 + usize::from(after[at..].starts_with(b"\r\n")));
        offset + TextSize::new(length as u32)
    }
}
