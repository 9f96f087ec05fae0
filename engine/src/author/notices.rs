//! What a library says about its own deprecated definitions.

use std::sync::LazyLock;

use regex::Regex;
use ruff_python_ast::helpers::any_over_expr;
use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use ruff_python_ast::{Arguments, Decorator, Expr, Stmt, StmtClassDef, StmtFunctionDef};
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
}

impl Notice {
    /// The one name that it gives for `name`, as dotted as it is written.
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
        found.next()?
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
        (!statements.is_empty()).then_some(Self { statements })
    }
}

/// The notice and the body of each of a module's functions and classes, by where their names start.
pub(super) type Readings = FxHashMap<TextSize, (Option<Notice>, Body)>;

pub(super) fn readings(text: &str) -> Readings {
    let mut found = Readings::default();
    if let Ok(parsed) = ruff_python_parser::parse_module(text) {
        Definitions(&mut found).visit_body(parsed.suite());
    }
    found
}

struct Definitions<'m>(&'m mut Readings);

impl<'a> StatementVisitor<'a> for Definitions<'_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let (name, statements, body) = match statement {
            Stmt::FunctionDef(function) => {
                let (statements, body) = of_function(function);
                (&function.name, statements, body)
            }
            Stmt::ClassDef(class) => {
                self.visit_body(&class.body);
                (&class.name, of_class(class), Body::default())
            }
            _ => return walk_stmt(self, statement),
        };
        let notice = (!statements.is_empty()).then_some(Notice { statements });
        self.0.insert(name.start(), (notice, body));
    }
}

fn of_class(class: &StmtClassDef) -> Vec<Vec<String>> {
    let methods = class.body.iter().filter_map(Stmt::as_function_def_stmt);
    let constructors = methods.filter(|it| matches!(it.name.as_str(), "__init__" | "__new__"));
    let mut statements = marks(&class.decorator_list, |_| false);
    statements
        .extend(in_docstring(&class.body).filter(|_| !constructors.clone().any(warns_at_times)));
    let warnings = constructors.flat_map(|it| &it.body).filter_map(warning);
    statements
        .extend(warnings.filter(|it| it.iter().any(|text| text.contains(class.name.as_str()))));
    statements
}

fn of_function(function: &StmtFunctionDef) -> (Vec<Vec<String>>, Body) {
    let all = Statements::of(function);
    // Under a condition, a warning is about an argument, or in `__getattr__` about a name.
    let sure = match function.name.as_str() {
        "__getattr__" => all.clone(),
        _ => function.body.iter().collect(),
    };
    let mut statements = Vec::from_iter(sure.into_iter().filter_map(warning));
    statements.extend(marks(&function.decorator_list, |name| function.parameters.includes(name)));
    statements.extend(in_docstring(&function.body).filter(|_| !warns_at_times(function)));
    let is_neutral = |it: &Decorator| {
        let name = last_name(&it.expression);
        deprecates(name) || ["property", "classmethod", "staticmethod"].contains(&name)
    };
    let is_wrapped = !function.decorator_list.iter().all(is_neutral);
    (statements, Body::of(function, &all, is_wrapped, |it| warning(it).is_some()))
}

/// Whether it warns only under a condition, which is then what its docstring deprecates.
fn warns_at_times(function: &StmtFunctionDef) -> bool {
    function.body.iter().all(|it| warning(it).is_none())
        && Statements::of(function).into_iter().any(|it| warning(it).is_some())
}

struct Statements<'a>(Vec<&'a Stmt>);

impl<'a> Statements<'a> {
    fn of(function: &'a StmtFunctionDef) -> Vec<&'a Stmt> {
        let mut all = Self(Vec::new());
        all.visit_body(&function.body);
        all.0
    }
}

impl<'a> StatementVisitor<'a> for Statements<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        self.0.push(statement);
        walk_stmt(self, statement);
    }
}

fn deprecates(text: &str) -> bool {
    let text = text.to_lowercase();
    ["deprecate", "deprecation"].iter().any(|it| text.contains(it))
}

fn values(arguments: &Arguments) -> impl Iterator<Item = &Expr> {
    arguments.args.iter().chain(arguments.keywords.iter().map(|keyword| &keyword.value))
}

fn texts(arguments: &Arguments) -> Vec<String> {
    let strings = values(arguments).filter_map(Expr::as_string_literal_expr);
    strings.map(|string| string.value.to_str().to_owned()).collect()
}

/// What each decorator says that deprecates the whole definition.
fn marks(decorators: &[Decorator], takes: impl Fn(&str) -> bool) -> Vec<Vec<String>> {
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
    marks
        .map(|it| it.as_call_expr().map(|call| texts(&call.arguments)).unwrap_or_default())
        .collect()
}

/// What a `.. deprecated::` at the docstring's own margin says, unless it is about one way to call.
fn in_docstring(body: &[Stmt]) -> Option<Vec<String>> {
    const USAGES: &[&str] = &[
        "passing",
        "using",
        "argument",
        "arguments",
        "parameter",
        "parameters",
        "keyword",
        "option",
        "when",
        "if",
    ];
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
    lines.next()?;
    let lines = lines.map(|(_, line)| line);
    let lines = lines.take_while(|line| line.trim().is_empty() || margin(line) > outermost);
    let text = Vec::from_iter(lines.flat_map(str::split_whitespace)).join(" ");
    let opening = text.split(". ").next().unwrap_or_default().to_lowercase();
    let is_about_a_usage =
        opening.contains('=') || opening.split(' ').any(|it| USAGES.contains(&it));
    (!is_about_a_usage).then(|| vec![text])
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
