//! What a function does beside warning, and whether that is only to pass its call on.

use std::hash::BuildHasher;

use ruff_python_ast::comparable::ComparableStmt;
use ruff_python_ast::helpers::any_over_expr;
use ruff_python_ast::{Expr, ExprCall, Stmt, StmtFunctionDef};
use rustc_hash::FxBuildHasher;

#[derive(Clone, Debug, Default)]
pub(super) struct Body {
    /// A hash of its statements, without the docstring and the warnings. `None` if it has no others,
    /// or only fails.
    pub(super) work: Option<u64>,
    /// The call or the read that is all that it does.
    pub(super) forward: Option<Forward>,
    /// Whether it gives `super().__init__` anything but its own arguments.
    pub(super) sets_up_otherwise: bool,
    /// In a module's `__getattr__`, the names that it returns something for.
    pub(super) served: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Forward {
    pub(super) name: String,
    /// The parameters that it passes on, each with the keyword that it goes by, if any.
    pub(super) passed: Vec<(String, Option<String>)>,
}

impl Body {
    /// `statements` are those of `function` at any depth. It `is_wrapped` by a decorator that may
    /// change what it does.
    pub(super) fn of(
        function: &StmtFunctionDef,
        statements: &[&Stmt],
        is_wrapped: bool,
        is_warning: impl Fn(&Stmt) -> bool,
    ) -> Self {
        let is_filler = |it: &Stmt| {
            it.is_pass_stmt() || it.as_expr_stmt().is_some_and(|it| it.value.is_literal_expr())
        };
        let work =
            Vec::from_iter(function.body.iter().filter(|it| !is_warning(it) && !is_filler(it)));
        // An objection to an argument is no work. One to anything else is a precondition.
        let is_preamble = |statement: &&Stmt| match statement {
            Stmt::Import(_) | Stmt::ImportFrom(_) => true,
            Stmt::If(guard) => {
                guard.elif_else_clauses.is_empty()
                    && guard.body.iter().all(|it| it.is_raise_stmt() || is_warning(it))
                    && any_over_expr(&guard.test, &|it: &Expr| argument(function, it).is_some())
            }
            _ => false,
        };
        let only =
            work.split_last().filter(|(_, rest)| !is_wrapped && rest.iter().all(is_preamble));
        let mut calls = statements.iter().filter_map(|it| value_of(it)?.as_call_expr());
        let hash = || {
            FxBuildHasher.hash_one(Vec::from_iter(work.iter().map(|it| ComparableStmt::from(*it))))
        };
        Self {
            work: (!work.iter().all(|it| it.is_raise_stmt())).then(hash),
            forward: only.and_then(|(last, _)| forward(function, value_of(last)?)),
            sets_up_otherwise: calls
                .any(|it| last_name(&it.func) == "__init__" && passed(function, it).is_none()),
            served: if function.name.as_str() == "__getattr__" {
                served(statements)
            } else {
                Vec::new()
            },
        }
    }

    pub(super) fn forwards_to(&self, name: &str) -> bool {
        self.forward.as_ref().is_some_and(|it| it.name == name)
    }
}

fn is_receiver(name: &str) -> bool {
    matches!(name, "self" | "cls")
}

fn argument<'a>(function: &StmtFunctionDef, expression: &'a Expr) -> Option<&'a str> {
    let name = expression.as_name_expr()?.id.as_str();
    (function.parameters.includes(name) && !is_receiver(name)).then_some(name)
}

fn forward(function: &StmtFunctionDef, value: &Expr) -> Option<Forward> {
    let is_property =
        function.decorator_list.iter().any(|it| last_name(&it.expression) == "property");
    let (next, passed) = match value {
        Expr::Call(call) if !is_property => (&*call.func, passed(function, call)?),
        Expr::Attribute(_) if is_property => (value, Vec::new()),
        _ => return None,
    };
    // In `self.part.name`, the name is another object's.
    let mut owners =
        std::iter::successors(Some(next), |it| it.as_attribute_expr().map(|it| &*it.value));
    let is_direct = owners.nth(2).is_none() || !function.parameters.includes("self");
    is_direct.then(|| Forward { name: last_name(next).to_owned(), passed })
}

/// What `call` is given, if that is only the parameters of `function`, in their own order.
fn passed(function: &StmtFunctionDef, call: &ExprCall) -> Option<Vec<(String, Option<String>)>> {
    let own = function.parameters.iter().map(|it| it.name().as_str()).filter(|it| !is_receiver(it));
    let given =
        call.arguments.args.iter().map(|it| it.as_starred_expr().map_or(it, |it| &it.value));
    let given = given.filter(|it| it.as_name_expr().is_none_or(|it| !is_receiver(&it.id)));
    let by_place = given.zip(own.map(Some).chain(std::iter::repeat(None))).map(|(it, own)| {
        Some((argument(function, it).filter(|it| Some(*it) == own)?.to_owned(), None))
    });
    let by_keyword = call.arguments.keywords.iter().map(|it| {
        Some((argument(function, &it.value)?.to_owned(), it.arg.as_ref().map(ToString::to_string)))
    });
    by_place.chain(by_keyword).collect()
}

/// The strings that are tested for by a branch that returns.
fn served(statements: &[&Stmt]) -> Vec<String> {
    let branches = statements.iter().filter_map(|it| it.as_if_stmt()).flat_map(|it| {
        let others =
            it.elif_else_clauses.iter().filter_map(|it| Some((it.test.as_ref()?, &it.body)));
        [(&*it.test, &it.body)].into_iter().chain(others)
    });
    let tests = branches.filter(|(_, body)| body.last().is_some_and(Stmt::is_return_stmt));
    let compared =
        tests.filter_map(|(test, _)| test.as_compare_expr()).flat_map(|it| &it.comparators);
    let strings = compared.flat_map(|it| match it {
        Expr::Tuple(all) => &all.elts[..],
        Expr::List(all) => &all.elts[..],
        Expr::Set(all) => &all.elts[..],
        one => std::slice::from_ref(one),
    });
    strings.filter_map(Expr::as_string_literal_expr).map(|it| it.value.to_string()).collect()
}

fn value_of(statement: &Stmt) -> Option<&Expr> {
    let value = match statement {
        Stmt::Return(it) => it.value.as_deref()?,
        Stmt::Expr(it) => &it.value,
        _ => return None,
    };
    Some(value.as_await_expr().map_or(value, |it| &it.value))
}

pub(super) fn last_name(expression: &Expr) -> &str {
    match expression {
        Expr::Name(name) => &name.id,
        Expr::Attribute(attribute) => &attribute.attr,
        Expr::Call(call) => last_name(&call.func),
        _ => "",
    }
}
