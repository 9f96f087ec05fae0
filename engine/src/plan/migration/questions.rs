//! The places that a migration cannot finish, as questions for another program.

use std::collections::BTreeSet;

use ruff_python_ast::Stmt;
use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};
use serde::Serialize;

use crate::db::{Db, Place};
use crate::index::file_index;
use crate::report::{Edit, Location, Plan, Reason, Residue};
use crate::request::{Answer, Decision, Request, Site};
use crate::workspace::{Language, Locator, Source};

/// The most source that one question holds.
const MAX_SOURCE: usize = 16 << 10;

/// Code with flagged sites in it: their smallest enclosing definition, or else their statement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Question {
    /// Its whole lines, without the last line break.
    #[serde(skip)]
    pub at: Location,
    /// `function`, `class`, `import` or `statement`.
    pub kind: &'static str,
    /// Its text, with the migration's own edits made, and with `\n` between the lines.
    pub source: String,
    /// The sites.
    pub flagged: Vec<Advice>,
    /// The most bytes that its replacement may have.
    pub limit: usize,
    /// The name that it defines.
    #[serde(skip)]
    pub(super) name: String,
}

/// What a pack says about one site.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// The site's line in [`Question::source`], from 1.
    pub line: u32,
    /// The name, what has become of it, and what to do.
    pub advice: String,
}

fn flagged(plan: &Plan) -> impl Iterator<Item = &Residue> {
    plan.residue.iter().filter(|it| it.reason == Reason::Flagged)
}

/// `rules`, with those flagged sites of `plan` rejected for which `is_settled` holds.
pub(crate) fn past(
    rules: &Request,
    plan: &Plan,
    is_settled: impl Fn(&Location) -> bool,
) -> Request {
    let sites = flagged(plan).map(|it| &it.at).filter(|it| is_settled(it));
    let sites = sites.map(|at| Site::Position(at.path.to_string(), at.line, at.column));
    let mut rules = rules.clone();
    rules.decisions.extend(sites.map(|site| Decision::new(Answer::Reject, site)));
    rules
}

pub(super) fn holds(outer: &Location, inner: &Location) -> bool {
    // An insertion at either end stays outside.
    let is_at_an_end = inner.start == inner.end && [outer.start, outer.end].contains(&inner.start);
    outer.path == inner.path
        && outer.start <= inner.start
        && inner.end <= outer.end
        && !is_at_an_end
}

/// The questions for the flagged sites of `plan`, which without them would be `onward`, and the sites
/// that can be put in none.
pub(crate) fn questions(db: &dyn Db, plan: &Plan, onward: &Plan) -> (Vec<Question>, Vec<Location>) {
    let mut found: Vec<Question> = Vec::new();
    for path in flagged(plan).map(|it| &it.at.path).collect::<BTreeSet<_>>() {
        let index = file_index(db, db.file(Place::Workspace, path));
        let source = &*index.source;
        let is_sound = source.language == Language::Python && index.fault.is_none();
        let parsed = is_sound.then(|| ruff_python_parser::parse_module(source.text()).ok());
        let Some(parsed) = parsed.flatten() else { continue };
        let sites: Vec<_> = flagged(plan).filter(|it| it.at.path == *path).collect();
        let mut places: Vec<_> = (sites.iter())
            .filter_map(|site| enclosing(parsed.suite(), offset(source, site.at.start)))
            .collect();
        places.sort_by_key(|it| it.start());
        places.dedup_by(|inner, outer| outer.range().contains_range(inner.range()));
        let edits: Vec<_> = onward.edits.iter().filter(|it| it.at.path == *path).collect();
        found.extend(places.into_iter().filter_map(|place| {
            let range = whole_lines(source.text(), place.range())?;
            let at = Locator::new(path, source).locate(range);
            let text = edited(source, &at, &edits).filter(|it| it.len() <= MAX_SOURCE)?;
            let advice = |site: &&Residue| Advice {
                line: site.at.line - at.line + 1,
                advice: site.detail.clone(),
            };
            let flagged = sites.iter().filter(|it| holds(&at, &it.at)).map(advice).collect();
            let (kind, name) = kind_and_name(place);
            Some(Question { kind, name, flagged, limit: 2 * text.len() + 1024, source: text, at })
        }));
    }
    let left =
        flagged(plan).map(|it| &it.at).filter(|at| !found.iter().any(|it| holds(&it.at, at)));
    let left = left.cloned().collect();
    (found, left)
}

pub(super) fn kind_and_name(statement: &Stmt) -> (&'static str, String) {
    match statement {
        Stmt::FunctionDef(it) => ("function", it.name.to_string()),
        Stmt::ClassDef(it) => ("class", it.name.to_string()),
        Stmt::Import(_) | Stmt::ImportFrom(_) => ("import", String::new()),
        _ => ("statement", String::new()),
    }
}

fn offset(source: &Source, byte: u64) -> TextSize {
    source.offset_of_byte(byte as usize).into()
}

fn enclosing(module: &[Stmt], at: TextSize) -> Option<&Stmt> {
    struct Innermost<'a>(TextSize, &'a Stmt);

    impl<'a> StatementVisitor<'a> for Innermost<'a> {
        fn visit_stmt(&mut self, statement: &'a Stmt) {
            if statement.range().contains(self.0) {
                if statement.is_function_def_stmt() || statement.is_class_def_stmt() {
                    self.1 = statement;
                }
                walk_stmt(self, statement);
            }
        }
    }

    let mut found = Innermost(at, module.iter().find(|it| it.range().contains(at))?);
    found.visit_stmt(found.1);
    Some(found.1)
}

/// The lines of `range`, unless it shares them with other code.
fn whole_lines(text: &str, range: TextRange) -> Option<TextRange> {
    let before = text[..range.start().into()].rsplit(['\r', '\n', '\u{feff}']).next()?;
    let after = text[range.end().into()..].split(['\r', '\n']).next()?;
    let is_alone = before.trim().is_empty() && after.split('#').next()?.trim().is_empty();
    is_alone.then(|| range.sub_start(TextSize::of(before)).add_end(TextSize::of(after)))
}

/// The text of `place` with the `edits` in it, unless one reaches across its border.
fn edited(source: &Source, place: &Location, edits: &[&Edit]) -> Option<String> {
    let between =
        |start, end| &source.text()[TextRange::new(offset(source, start), offset(source, end))];
    let (mut text, mut done) = (String::new(), place.start);
    for edit in edits.iter().filter(|it| it.at.start < place.end && place.start < it.at.end) {
        holds(place, &edit.at).then_some(())?;
        text.extend([between(done, edit.at.start), &edit.new]);
        done = edit.at.end;
    }
    Some((text + between(done, place.end)).replace("\r\n", "\n").replace('\r', "\n"))
}
