//! What a library's signature says about the values that it is handed.

use super::{Call, Flow, Value};
use crate::db::Place;
use crate::index::{Bound, Kind};
use crate::models::standard::MUTABLE_TYPES;
use crate::names::{Names, NodeRef, ScopeRef};

/// The names in `annotation`, through its aliases and the bounds of its type variables, each with
/// its class if it is one.
pub(crate) fn annotation_mentions<'db>(
    names: &Names<'db>,
    annotation: NodeRef,
) -> Vec<(&'db str, Option<ScopeRef>)> {
    let (mut pending, mut seen, mut found) = (vec![annotation], Vec::new(), Vec::new());
    while let Some(at) = pending.pop() {
        if seen.contains(&at) {
            continue;
        }
        seen.push(at);
        let index = names.for_node(at);
        let inner = match index[at.node].kind {
            Kind::Subscript { value: left, index: right, .. }
            | Kind::Binary { left, right, .. } => vec![left, right],
            Kind::Sequence(_, items) | Kind::Call { args: items, .. } => index[items].to_vec(),
            Kind::Same(value) | Kind::Keyword { value, .. } => vec![value],
            Kind::Name { name, .. } | Kind::Attr { name, .. } => {
                found.push((&index[name], None));
                for (file, binding) in names.definitions(at) {
                    match binding.bound {
                        Bound::Class(class) => found.push((&index[name], Some(file.scope(class)))),
                        Bound::Value(aliased) => pending.push(file.node(aliased)),
                        _ => {}
                    }
                }
                Vec::new()
            }
            _ => Vec::new(),
        };
        pending.extend(inner.into_iter().map(|node| at.file.node(node)));
    }
    found
}

impl Flow<'_> {
    /// The annotation of each parameter that `argument` of `call` may fill, in every overload of
    /// `callee`. `None` for a parameter without one, or for a callee without a signature.
    pub(crate) fn annotations_for(
        &self,
        callee: &Value,
        call: NodeRef,
        argument: NodeRef,
    ) -> Vec<Option<NodeRef>> {
        let special = |class, name| self.names.nearest_definitions(class, name).into_iter();
        let (functions, bound): (Vec<_>, _) = match *callee {
            Value::Function(function) => (self.names.siblings(function), 0),
            Value::Method(function, ..) => (self.names.siblings(function), 1),
            Value::Class(class, _) => {
                (special(class, "__init__").chain(special(class, "__new__")).collect(), 1)
            }
            _ => return vec![None],
        };
        let annotation = |function: ScopeRef| {
            let param =
                Call::new(&self.names, call, function, bound).parameter_for(argument.node)?;
            Some(param.annotation.map(|it| function.file.node(it)))
        };
        let found: Vec<_> = functions.into_iter().filter_map(annotation).collect();
        if found.is_empty() { vec![None] } else { found }
    }

    /// Whether the library function that `call` runs may add to the container `argument`, as
    /// `bisect.insort(items, item)` does.
    pub(super) fn may_fill(&self, call: NodeRef, argument: NodeRef) -> bool {
        // A base class reads the options that a subclass lists, and adds none.
        if matches!(self.names.for_node(call)[call.node].kind, Kind::Name { .. }) {
            return false;
        }
        let callees = self.eval(call.file.node(self.names.for_node(call).callee(call.node)));
        let fills = |annotation: Option<NodeRef>| {
            annotation.is_none_or(|annotation| {
                let index = self.names.for_node(annotation);
                // Only the outer type counts: nothing can be added to an `Iterable[Any]`.
                let outer = index
                    .text(index[annotation.node].range)
                    .split('|')
                    .map(|it| it.split('[').next().unwrap_or(it).trim());
                outer.into_iter().any(|it| MUTABLE_TYPES.contains(&it))
                    || (annotation.file.place(self.db) != Place::Stdlib
                        && self.declared(annotation).is_open())
            })
        };
        callees
            .any(|callee| self.annotations_for(callee, call, argument).into_iter().any(fills))
            .is_possible()
    }
}
