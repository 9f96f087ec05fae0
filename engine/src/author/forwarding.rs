//! Whether a deprecated function does anything but pass its call on.

use ruff_python_ast::helpers::any_over_expr;
use ruff_python_ast::{Expr, ExprCall, Stmt, StmtFunctionDef};

#[derive(Clone, Debug, Default)]
pub(super) struct Body {
    /// What it calls, and whether it only passes its own arguments on.
    calls: Vec<(String, bool)>,
    /// The name that it hands every call to, if that is all it does beside warning.
    pub(super) forward: Option<String>,
    /// Whether it fails for a reason other than its arguments, such as a missing setting.
    has_precondition: bool,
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
        let is_receiver = |name: &str| matches!(name, "self" | "cls");
        let is_argument = |it: &Expr| {
            let name = it.as_name_expr().map(|it| it.id.as_str());
            name.is_some_and(|name| function.parameters.includes(name) && !is_receiver(name))
        };
        let is_reassigned = statements
            .iter()
            .any(|it| it.as_assign_stmt().is_some_and(|it| it.targets.iter().any(is_argument)))
            || statements
                .iter()
                .any(|it| it.as_aug_assign_stmt().is_some_and(|it| is_argument(&it.target)));
        let is_plain = |call: &ExprCall| {
            let own = function.parameters.iter().map(|it| it.name().as_str());
            let mut own = own.filter(|it| !is_receiver(it));
            let is_in_place = |it: &Expr| {
                let name = it.as_starred_expr().map_or(it, |it| &it.value).as_name_expr();
                name.is_some_and(|it| is_receiver(&it.id) || own.next() == Some(&it.id))
            };
            !is_reassigned
                && call.arguments.args.iter().all(is_in_place)
                && call.arguments.keywords.iter().all(|it| is_argument(&it.value))
        };
        // Whether it tests an argument, if all that it does is to object.
        let guard = |statement: &Stmt| {
            let guard = statement.as_if_stmt().filter(|it| it.elif_else_clauses.is_empty())?;
            let objects = guard.body.iter().all(|it| it.is_raise_stmt() || is_warning(it));
            objects.then(|| any_over_expr(&guard.test, &is_argument))
        };
        let raises =
            |it: &&Stmt| it.as_if_stmt().is_some_and(|it| it.body.iter().any(Stmt::is_raise_stmt));
        let is_preamble = |it: &Stmt| {
            is_warning(it)
                || matches!(it, Stmt::Import(_) | Stmt::ImportFrom(_))
                || it.as_expr_stmt().is_some_and(|it| it.value.is_string_literal_expr())
                || guard(it) == Some(true)
        };
        let is_property =
            function.decorator_list.iter().any(|it| last_name(&it.expression) == "property");
        let forward = || {
            let (last, rest) = function.body.split_last()?;
            let next = match value_of(last).filter(|_| !last.is_assign_stmt())? {
                Expr::Call(call) if is_plain(call) && !is_property => &call.func,
                read @ Expr::Attribute(_) if is_property => read,
                _ => return None,
            };
            // In `self.part.name`, the name is another object's.
            let mut owners =
                std::iter::successors(Some(next), |it| it.as_attribute_expr().map(|it| &*it.value));
            let is_direct = owners.nth(2).is_none() || !function.parameters.includes("self");
            (is_direct && !is_wrapped && rest.iter().all(is_preamble))
                .then(|| last_name(next).to_owned())
        };
        let calls = statements.iter().filter_map(|it| value_of(it)?.as_call_expr());
        Self {
            calls: calls.map(|it| (last_name(&it.func).to_owned(), is_plain(it))).collect(),
            forward: forward(),
            has_precondition: function
                .body
                .iter()
                .filter(raises)
                .any(|it| guard(it) == Some(false)),
        }
    }

    pub(super) fn calls(&self, name: &str) -> bool {
        self.calls.iter().any(|(callee, _)| callee == name)
    }

    /// Whether it is seen to do more than `name` would.
    pub(super) fn differs_from(&self, name: &str) -> bool {
        self.has_precondition || self.calls.iter().any(|(it, is_plain)| it == name && !is_plain)
    }
}

fn value_of(statement: &Stmt) -> Option<&Expr> {
    let value = match statement {
        Stmt::Return(it) => it.value.as_deref()?,
        Stmt::Expr(it) => &it.value,
        Stmt::Assign(it) => &it.value,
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
