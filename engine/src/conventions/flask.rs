//! Flask and FastAPI, which name endpoints after functions and fill parameters from the request.

use super::{Convention, Definition};
use crate::index::{Index, NodeId, ScopeId};
use crate::judge::Judge;

pub(super) struct Flask;

/// The decorators that give `function` a URL.
fn routes(index: &Index, function: ScopeId) -> impl Iterator<Item = NodeId> {
    index[index[function].decorators].iter().copied().filter(|&decorator| {
        let has_url = index
            .positional(decorator, 0)
            .and_then(|url| index.string(url))
            .is_some_and(|url| url.starts_with('/') || url.is_empty());
        has_url
            && matches!(
                index.callee_name(decorator),
                Some(
                    "route"
                        | "get"
                        | "post"
                        | "put"
                        | "patch"
                        | "delete"
                        | "websocket"
                        | "api_route"
                )
            )
    })
}

fn has_implicit_endpoint(index: &Index, function: ScopeId) -> bool {
    !index.imports_package("fastapi")
        && routes(index, function).any(|route| index.keyword(route, "endpoint").is_none())
}

/// Whether the target is a function after which an endpoint is named.
pub(super) fn is_named_after_function(judge: &Judge) -> bool {
    let mut functions = judge.family.scopes().flat_map(|it| judge.names.defined_in(it, judge.name));
    functions.any(|it| has_implicit_endpoint(judge.names.for_scope(it), it.scope))
}

impl Convention for Flask {
    fn rule(&self) -> &'static str {
        "flask"
    }

    fn contract(&self, judge: &Judge, definition: &Definition) -> Option<String> {
        let index = judge.index;
        let Some(function) = definition.defined else {
            let is_filled = index.param(definition.owner.scope, judge.name).is_some()
                && routes(index, definition.owner.scope).next().is_some();
            return is_filled.then(|| {
                "the framework fills this parameter from the request, by its name".to_owned()
            });
        };
        let is_endpoint = has_implicit_endpoint(index, function.scope);
        let is_filter = definition.decorators(judge).iter().any(|&(decorator, kind)| {
            kind.contains("template_") && index.argument(decorator, 0, "name").is_none()
        });
        (is_endpoint || is_filter).then(|| {
            "Flask publishes the function under its name, which `url_for` and templates use; give \
             it an explicit name first"
                .to_owned()
        })
    }
}
