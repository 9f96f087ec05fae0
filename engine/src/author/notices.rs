//! What a library says about its own deprecated definitions.

use std::sync::LazyLock;

use regex::Regex;
use ruff_python_ast::helpers::any_over_expr;
use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use ruff_python_ast::{Arguments, Decorator, Expr, Stmt, StmtFunctionDef};
use ruff_text_size::{Ranged, TextSize};
use rustc_hash::FxHashMap;

use super::forwarding::{Body, last_name};
use crate::pack::path;

/// Any negation, words that introduce a successor, a name in any markup, and what follows it. The
/// last group is the start of a list of further names.
static ADVICE: LazyLock<Regex> = LazyLock::new(|| {
    let lead = r"(?i:\b((?:not|never|\w+n't|stop|avoid)\s+)?(?:use|using|call|renamed(?: to)?|replaced (?:by|with)|superseded by|in favou?r of|moved to|alias (?:of|for)))";
    let pattern = format!(
        r#"{lead}\s+(?:the\s+)?(?::[\w:]+:)?[`'"]*~?\.?(\w+(?:\.\w+)*)(?:\(\))?[`'"]*(?:\s+(?:method|function|class|property|attribute))?(?:\s+instead|\s+in\s|(,\s+(?:or\s|and\s|[`:]|\w+[_.(]))|[.,;]?\s*$|[.,;]\s)"#
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

#[derive(Clone, Debug, Default)]
pub(super) struct Notice {
    /// The texts of each warning, decorator and docstring that deprecates the definition.
    statements: Vec<Vec<String>>,
    pub(super) body: Body,
}

impl Notice {
    /// The one name that it gives for `name`, as dotted as it is written, unless `name` does more
    /// than pass its call on to that.
    pub(super) fn successor(&self, name: &str) -> Option<&str> {
        let is_name =
            |text: &&str| text.split('.').all(ruff_python_stdlib::identifiers::is_identifier);
        let mut found = self.statements.iter().filter_map(|texts| match &texts[..] {
            // As in `deprecate("old", "new")`. A second text that is no plain name is a recipe.
            [old, new, ..] if old.split('(').next().map(path::last) == Some(name) => {
                Some(Some(new.trim_end_matches("()")).filter(is_name))
            }
            _ => texts.iter().find_map(|text| {
                let advice = ADVICE.captures_iter(text).find(|it| it.get(1).is_none())?;
                Some(advice.get(2).filter(|_| advice.get(3).is_none()).map(|it| it.as_str()))
            }),
        });
        found.next()?.filter(|new| !self.body.differs_from(path::last(new)))
    }

    /// Its own words, for a flag.
    pub(super) fn advice(&self, name: &str) -> Option<String> {
        match self.statements.first().map_or(&[][..], Vec::as_slice) {
            [old, new, ..]
                if old.contains(name) && !new.starts_with(|c: char| c.is_ascii_digit()) =>
            {
                Some(format!("The library points to `{new}`."))
            }
            [text, ..] if text.contains(' ') => Some(format!(
                "The library says: {}",
                text.split_whitespace().take(60).collect::<Vec<_>>().join(" ")
            )),
            _ => None,
        }
    }

    /// The part of a module's `__getattr__` that is about `name`.
    pub(super) fn about(&self, name: &str) -> Option<Self> {
        let mentions = |texts: &&Vec<String>| {
            texts.iter().any(|text| crate::scan::occurrences(text, name).next().is_some())
        };
        let statements: Vec<_> = self.statements.iter().filter(mentions).cloned().collect();
        (!statements.is_empty()).then_some(Self { statements, body: Body::default() })
    }
}

/// The notices of a module's functions and classes, by where their names start.
pub(super) fn notices(text: &str) -> FxHashMap<TextSize, Notice> {
    let mut found = FxHashMap::default();
    if let Ok(parsed) = ruff_python_parser::parse_module(text) {
        Definitions(&mut found).visit_body(parsed.suite());
    }
    found
}

struct Definitions<'m>(&'m mut FxHashMap<TextSize, Notice>);

impl<'a> StatementVisitor<'a> for Definitions<'_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let (name, notice) = match statement {
            Stmt::FunctionDef(function) => (&function.name, of_function(function)),
            Stmt::ClassDef(class) => {
                let mut notice = declared(&class.decorator_list, &class.body, |_| false);
                let methods = class.body.iter().filter_map(Stmt::as_function_def_stmt);
                for constructor in
                    methods.filter(|it| matches!(it.name.as_str(), "__init__" | "__new__"))
                {
                    let warnings = constructor.body.iter().filter_map(warning);
                    notice.statements.extend(warnings.filter(|texts| {
                        texts.iter().any(|text| text.contains(class.name.as_str()))
                    }));
                }
                self.visit_body(&class.body);
                (&class.name, notice)
            }
            _ => return walk_stmt(self, statement),
        };
        if !notice.statements.is_empty() {
            self.0.insert(name.start(), notice);
        }
    }
}

fn of_function(function: &StmtFunctionDef) -> Notice {
    let takes = |name: &str| function.parameters.includes(name);
    let mut notice = declared(&function.decorator_list, &function.body, takes);
    let mut all = Statements(Vec::new());
    all.visit_body(&function.body);
    // Under a condition, a warning is about an argument, or in `__getattr__` about a name.
    let sure = match function.name.as_str() {
        "__getattr__" => all.0.clone(),
        _ => function.body.iter().collect(),
    };
    notice.statements.splice(..0, sure.into_iter().filter_map(warning));
    if !notice.statements.is_empty() {
        let is_neutral = |it: &Decorator| {
            let name = last_name(&it.expression);
            deprecates(name) || ["property", "classmethod", "staticmethod"].contains(&name)
        };
        let is_wrapped = !function.decorator_list.iter().all(is_neutral);
        notice.body = Body::of(function, &all.0, is_wrapped, |it| warning(it).is_some());
    }
    notice
}

struct Statements<'a>(Vec<&'a Stmt>);

impl<'a> StatementVisitor<'a> for Statements<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        self.0.push(statement);
        walk_stmt(self, statement);
    }
}

fn deprecates(text: &str) -> bool {
    text.to_lowercase().contains("deprecat")
}

fn values(arguments: &Arguments) -> impl Iterator<Item = &Expr> {
    arguments.args.iter().chain(arguments.keywords.iter().map(|keyword| &keyword.value))
}

fn texts(arguments: &Arguments) -> Vec<String> {
    let strings = values(arguments).filter_map(Expr::as_string_literal_expr);
    strings.map(|string| string.value.to_str().to_owned()).collect()
}

/// What decorators and the docstring say.
fn declared(decorators: &[Decorator], body: &[Stmt], takes: impl Fn(&str) -> bool) -> Notice {
    // `deprecated_argument` and its kin leave the function itself alone.
    let is_whole = |name: &str| {
        deprecates(name)
            && !["arg", "param", "keyword", "option"].iter().any(|it| name.contains(it))
    };
    // So does one that is given the function's parameters as its keywords.
    let names_parameter = |it: &Expr| {
        let mut keywords = it.as_call_expr().into_iter().flat_map(|call| &call.arguments.keywords);
        keywords.any(|keyword| {
            keyword.value.as_string_literal_expr().is_some_and(|it| takes(it.value.to_str()))
        })
    };
    let marks = decorators
        .iter()
        .map(|it| &it.expression)
        .filter(|it| is_whole(last_name(it)) && !names_parameter(it));
    let mut statements: Vec<_> = marks
        .map(|it| it.as_call_expr().map(|call| texts(&call.arguments)).unwrap_or_default())
        .collect();
    let docstring =
        body.first().and_then(|first| first.as_expr_stmt()?.value.as_string_literal_expr());
    let text = docstring.map_or("", |it| it.value.to_str());
    let margin = |line: &str| line.len() - line.trim_start().len();
    let outermost =
        text.lines().skip(1).filter(|line| !line.trim().is_empty()).map(margin).min().unwrap_or(0);
    let mut lines = text.lines().enumerate().skip_while(|&(number, line)| {
        !(line.trim_start().starts_with(".. deprecated::")
            && (number == 0 || margin(line) == outermost))
    });
    if lines.next().is_some() {
        let words = lines
            .map(|(_, line)| line)
            .take_while(|line| line.trim().is_empty() || margin(line) > outermost);
        statements.push(vec![words.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")]);
    }
    Notice { statements, body: Body::default() }
}

/// The texts of a statement that issues a deprecation warning.
fn warning(statement: &Stmt) -> Option<Vec<String>> {
    let call = statement.as_expr_stmt()?.value.as_call_expr()?;
    let (name, texts) = (last_name(&call.func), texts(&call.arguments));
    let is_category = |value: &Expr| {
        any_over_expr(value, &|it: &Expr| {
            deprecates(last_name(it)) || last_name(it) == "FutureWarning"
        })
    };
    let warns = name.contains("warn")
        && (values(&call.arguments).any(is_category) || texts.iter().any(|it| deprecates(it)));
    (warns || deprecates(name)).then_some(texts)
}
