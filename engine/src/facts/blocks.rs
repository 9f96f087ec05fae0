//! One file's statements, which the index does not keep. Only code that cuts or inserts whole
//! statements needs them, so the file is parsed again for that.

use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use ruff_python_ast::{Expr, PySourceType, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};

use crate::db::{Db, File};
use crate::index::{ImportId, file_index};
use crate::workspace::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Import,
    /// A string on its own.
    Text,
    /// A `def` or a `class`.
    Definition,
    Assignment,
    Expression,
    Return,
    Pass,
    /// `if TYPE_CHECKING:`
    TypingGuard,
    /// `if __name__ == "__main__":`
    MainGuard,
    With,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Statement {
    /// With any decorators.
    pub(crate) range: TextRange,
    pub(crate) role: Role,
    /// The statements that it stands among.
    pub(crate) block: TextRange,
    /// The guard that keeps it from running when its module is imported.
    pub(crate) guard: Option<Role>,
    parent: Option<usize>,
}

/// In the order of their starts.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Statements(Vec<Statement>);

#[salsa::tracked]
pub(crate) fn statements(db: &dyn Db, file: File) -> Statements {
    let index = file_index(db, file);
    if index.fault.is_some() || index.source.language != Language::Python {
        return Statements::default();
    }
    let text = index.source.text();
    let parsed = ruff_python_parser::parse_unchecked_source(text, PySourceType::Python);
    let mut walk = Walk { text, all: Vec::new(), parent: None, guard: None };
    walk.visit_body(parsed.suite());
    Statements(walk.all)
}

/// Whether the import runs whenever its file is imported, and fails it if it fails.
pub(crate) fn is_sure_import(db: &dyn Db, file: File, id: ImportId) -> bool {
    let at = file_index(db, file)[id].statement.start();
    statements(db, file).innermost(at).is_some_and(|it| it.is_top() && it.role == Role::Import)
}

impl Statement {
    pub(crate) fn is_top(&self) -> bool {
        self.parent.is_none()
    }

    pub(crate) fn is_for_typing(&self) -> bool {
        self.guard == Some(Role::TypingGuard)
    }
}

impl Statements {
    pub(crate) fn all(&self) -> &[Statement] {
        &self.0
    }

    /// Those of the module itself.
    pub(crate) fn top(&self) -> impl DoubleEndedIterator<Item = &Statement> + Clone {
        self.0.iter().filter(|it| it.is_top())
    }

    pub(crate) fn parent(&self, statement: &Statement) -> Option<&Statement> {
        Some(&self.0[statement.parent?])
    }

    /// Those that hold `offset`, from the innermost outwards.
    pub(crate) fn around(&self, offset: TextSize) -> impl Iterator<Item = &Statement> {
        let last = self.0[..self.0.partition_point(|it| it.range.start() <= offset)].last();
        std::iter::successors(last, |it| self.parent(it))
            .filter(move |it| it.range.contains(offset))
    }

    pub(crate) fn innermost(&self, offset: TextSize) -> Option<&Statement> {
        self.around(offset).next()
    }

    /// The guard that keeps the code at `offset` from running when its module is imported.
    pub(crate) fn guard_at(&self, offset: TextSize) -> Option<Role> {
        self.innermost(offset)?.guard
    }

    /// Whether the code at `offset` is there only for type checkers.
    pub(crate) fn is_for_typing(&self, offset: TextSize) -> bool {
        self.guard_at(offset) == Some(Role::TypingGuard)
    }

    /// Those that start in `range`, at any depth.
    pub(crate) fn within(&self, range: TextRange) -> &[Statement] {
        let rest = &self.0[self.0.partition_point(|it| it.range.start() < range.start())..];
        &rest[..rest.partition_point(|it| it.range.start() < range.end())]
    }

    /// Those of the first block of `outer`.
    pub(crate) fn body(&self, outer: &Statement) -> impl Iterator<Item = &Statement> + use<'_> {
        let inner = self.within(outer.range).get(1..).unwrap_or_default();
        inner.iter().filter(move |it| it.block == inner[0].block)
    }
}

struct Walk<'a> {
    text: &'a str,
    all: Vec<Statement>,
    parent: Option<usize>,
    guard: Option<Role>,
}

impl Walk<'_> {
    fn role(&self, statement: &Stmt) -> Role {
        match statement {
            Stmt::Import(_) | Stmt::ImportFrom(_) => Role::Import,
            Stmt::Expr(it) if it.value.is_string_literal_expr() => Role::Text,
            Stmt::Expr(_) => Role::Expression,
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => Role::Definition,
            Stmt::Assign(_) | Stmt::AnnAssign(_) | Stmt::AugAssign(_) | Stmt::TypeAlias(_) => {
                Role::Assignment
            }
            Stmt::Return(_) => Role::Return,
            Stmt::Pass(_) => Role::Pass,
            Stmt::With(_) => Role::With,
            Stmt::If(it) => match (&*it.test, &self.text[it.test.range()]) {
                (Expr::Name(_) | Expr::Attribute(_), test) if test.ends_with("TYPE_CHECKING") => {
                    Role::TypingGuard
                }
                (Expr::Compare(_), test) if test.contains("__main__") && test.contains("==") => {
                    Role::MainGuard
                }
                _ => Role::Other,
            },
            _ => Role::Other,
        }
    }
}

impl<'a> StatementVisitor<'a> for Walk<'_> {
    fn visit_body(&mut self, body: &'a [Stmt]) {
        let (Some(first), Some(last)) = (body.first(), body.last()) else { return };
        let (block, parent, outer) = (first.range().cover(last.range()), self.parent, self.guard);
        // A guard speaks for its first block alone.
        let opener = parent.filter(|it| it + 1 == self.all.len()).map(|it| self.all[it].role);
        let guard = outer.or(opener.filter(|it| matches!(it, Role::TypingGuard | Role::MainGuard)));
        for statement in body {
            (self.parent, self.guard) = (Some(self.all.len()), guard);
            let (range, role) = (statement.range(), self.role(statement));
            self.all.push(Statement { range, role, block, guard, parent });
            walk_stmt(self, statement);
        }
        (self.parent, self.guard) = (parent, outer);
    }
}
