//! click and Typer, which publish a function's name as a command and fill its parameters by name.

use super::{Convention, Definition, Literal, block};
use crate::index::{NodeId, Parent, ScopeId};
use crate::judge::{Judge, Verdict};

pub(super) struct Click;

/// The string, such as `--dry-run/--no-dry-run`, that declares the parameter of `function`.
fn declaration(judge: &Judge, function: ScopeId) -> Option<NodeId> {
    let index = judge.index;
    let gives = |declared: &str| {
        declared
            .split('/')
            .next()
            .unwrap_or_default()
            .trim()
            .trim_start_matches('-')
            .replace('-', "_")
            .to_lowercase()
            == judge.name
    };
    let decorators = index[index[function].decorators].iter().filter(|&&decorator| {
        index
            .callee_name(decorator)
            .is_some_and(|name| name == "argument" || name.ends_with("option"))
    });
    decorators
        .flat_map(|&decorator| index.arguments(decorator))
        .copied()
        .find(|&argument| index.string(argument).is_some_and(gives))
}

impl Convention for Click {
    fn rule(&self) -> &'static str {
        "click"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let Parent::Decorator(function) = judge.index[site.call()?.0].parent else { return None };
        (judge.family.has_scope(judge.file.scope(function))
            && declaration(judge, function) == Some(site.node))
        .then(|| block("click fills the parameter by this name, which is also what users type"))
    }

    fn contract(&self, judge: &Judge, definition: &Definition) -> Option<String> {
        let index = judge.index;
        let decorator = |function: ScopeId, wanted: fn(&str) -> bool| {
            index[index[function].decorators]
                .iter()
                .copied()
                .find(|&decorator| index.callee_name(decorator).is_some_and(wanted))
        };
        let command = |function| decorator(function, |name| name == "command" || name == "group");
        if let Some(function) = definition.defined {
            return command(function.scope)
                .filter(|&command| index.argument(command, 0, "name").is_none())
                .map(|_| {
                    "the function's name is the command's name; give the command an explicit one \
                     first"
                        .to_owned()
                });
        }
        let function = definition.owner.scope;
        let position = index
            .params(function)
            .iter()
            .position(|param| &index[param.name] == judge.name && param.kind.takes_keyword())?;
        let is_context =
            position == 0 && decorator(function, |name| name.starts_with("pass_")).is_some();
        // A declaration that spells the name blocks by itself.
        let is_spelled =
            declaration(judge, function).and_then(|declared| index.string(declared)).is_some_and(
                |declared| crate::scan::occurrences(declared, judge.name).next().is_some(),
            );
        let is_filled = command(function)
            .or(declaration(judge, function))
            .or(decorator(function, |name| name == "callback")
                .filter(|_| index.imports_package("typer")))
            .is_some();
        (is_filled && !is_context && !is_spelled)
            .then(|| "the command fills this parameter by its name".to_owned())
    }
}
