//! The requirements that `setup.py` and `setup.cfg` write out. The script is never run.

use ruff_python_ast::visitor::{Visitor, walk_expr};
use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::Ranged;

use super::lines::{Line, requirement};
use super::lists::{in_row, rows};

/// How many variables in a row may lead to a list.
const MAX_STEPS: usize = 4;

pub(super) fn in_script(text: &str) -> Option<Vec<Line>> {
    (!crate::index::nests_too_deeply(text, 100)).then_some(())?;
    let parsed = ruff_python_parser::parse_module(text).ok()?;
    let mut script = Script { text, body: parsed.suite(), lines: Vec::new() };
    script.visit_body(parsed.suite());
    script.lines.sort_by_key(|it| it.name.start());
    script.lines.dedup_by_key(|it| it.name);
    Some(script.lines)
}

struct Script<'a> {
    text: &'a str,
    body: &'a [Stmt],
    lines: Vec<Line>,
}

impl Visitor<'_> for Script<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        for keyword in expr.as_call_expr().into_iter().flat_map(|it| &it.arguments.keywords) {
            match keyword.arg.as_ref().map(|it| it.as_str()) {
                Some("install_requires" | "extras_require") => self.add(&keyword.value, "", 0),
                Some("tests_require") => self.add(&keyword.value, "tests", 0),
                _ => {}
            }
        }
        walk_expr(self, expr);
    }
}

impl Script<'_> {
    fn add(&mut self, value: &Expr, group: &str, steps: usize) {
        match value {
            Expr::List(list) => list.iter().for_each(|it| self.add(it, group, steps)),
            Expr::Tuple(tuple) => tuple.iter().for_each(|it| self.add(it, group, steps)),
            Expr::BinOp(sum) if sum.op.is_add() => {
                [&sum.left, &sum.right].into_iter().for_each(|it| self.add(it, group, steps))
            }
            Expr::Dict(extras) => {
                for item in extras {
                    let name = item.key.as_ref().and_then(Expr::as_string_literal_expr);
                    self.add(&item.value, name.map_or("optional", |it| it.value.to_str()), steps);
                }
            }
            Expr::Name(name) if steps < MAX_STEPS => {
                let is_it = |it: &Expr| it.as_name_expr().is_some_and(|it| it.id == name.id);
                let mut assigned = self.body.iter().filter_map(Stmt::as_assign_stmt);
                if let Some(first) = assigned.find(|it| it.targets.iter().any(is_it)) {
                    self.add(&first.value, group, steps + 1);
                }
            }
            Expr::StringLiteral(string) => {
                let inner = string.as_single_part_string().map(|it| it.content_range());
                let line = inner.and_then(|it| requirement(self.text, it));
                let (group, whole) = (group.to_owned(), string.range());
                self.lines.extend(line.map(|it| Line { group, whole, in_array: true, ..it }));
            }
            _ => {}
        }
    }
}

/// A parser of INI would not say where each value is.
pub(super) fn in_settings(text: &str) -> Vec<Line> {
    let (mut section, mut group, mut lines) = ("", None, Vec::new());
    for (mut at, mut row) in rows(text).filter(|(_, row)| !row.is_empty()) {
        if row.starts_with('[') {
            (section, group) = (row, None);
            continue;
        }
        if !row.starts_with([' ', '\t']) {
            let (key, value) = row.split_once(['=', ':']).unwrap_or((row, ""));
            group = match (section, key.trim()) {
                ("[options]", "install_requires") => Some(""),
                ("[options]", "tests_require") => Some("tests"),
                ("[options.extras_require]", extra) => Some(extra),
                _ => None,
            };
            (at, row) = (at + row.len() - value.len(), value);
        }
        let found = group.zip(in_row(text, (at, row)));
        lines.extend(found.map(|(group, line)| Line { group: group.to_owned(), ..line }));
    }
    lines
}
