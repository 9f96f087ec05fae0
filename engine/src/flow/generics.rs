//! Type variables that a class's bases fill in. Those that a call or an annotation fills are ty's.
//!
//! ```python
//! class Entity[C]:
//!     coordinator: C
//! class Light(Entity[Hub]): ...    # `self.coordinator` is a `Hub`
//! ```

use super::{Flow, Values};
use crate::index::{Bound, Container, Index, Kind, NodeId, ScopeKind};
use crate::names::{NodeRef, ScopeRef};

/// The annotations of `owner`, as they hold for its subclass `class`.
#[derive(Clone, Copy)]
pub(super) struct Specialized {
    pub(super) owner: ScopeRef,
    pub(super) class: ScopeRef,
}

/// The bases of `class` that have type arguments, each with those.
fn subscripted_bases(
    index: &Index,
    class: ScopeRef,
) -> impl Iterator<Item = (NodeId, Vec<NodeId>)> {
    index[index[class.scope].bases].iter().filter_map(|&base| {
        let Kind::Subscript { value, index: given, .. } = index[base].kind else { return None };
        Some(match index[given].kind {
            Kind::Sequence(Container::Tuple, items) => (value, index[items].to_vec()),
            _ => (value, vec![given]),
        })
    })
}

impl<'db> Flow<'db> {
    pub(super) fn declared_for(&self, annotation: NodeRef, seen_as: Specialized) -> Values {
        if seen_as.owner == seen_as.class || self.type_parameters(seen_as.owner).is_empty() {
            return self.declared(annotation);
        }
        self.read_annotation(annotation, Some(seen_as))
    }

    /// The names of the type parameters of `class`, if it lists them.
    pub(super) fn type_parameters(&self, class: ScopeRef) -> Vec<&'db str> {
        let index = self.names.for_scope(class);
        let header = index[class.scope].parent;
        let listed = if index[header].kind == ScopeKind::TypeParams {
            let mut nodes: Vec<_> = index.bindings_in(header).iter().map(|it| it.node).collect();
            nodes.sort();
            nodes
        } else {
            let is_list = |base| matches!(index.name_of(base), Some("Generic" | "Protocol"));
            subscripted_bases(index, class)
                .find(|(base, _)| is_list(*base))
                .unzip()
                .1
                .unwrap_or_default()
        };
        // With `*Ts` among them, positions do not say which argument is whose.
        let is_variadic =
            |&it: &NodeId| index.source.text[..index[it].range.start().into()].ends_with('*');
        let names = listed.iter().map(|it| index.name_of(*it).filter(|_| !is_variadic(it)));
        names.collect::<Option<_>>().unwrap_or_default()
    }

    /// Whether `annotation`, in `class`, is one of its type parameters.
    pub(super) fn is_type_parameter(&self, class: ScopeRef, annotation: NodeId) -> bool {
        let name = self.names.for_node(class.file.node(annotation)).name_of(annotation);
        name.is_some_and(|name| self.type_parameters(class).contains(&name))
    }

    /// What the subclass gives for `variable`, if that names a type parameter of the owner.
    pub(super) fn type_argument(&self, variable: NodeId, seen_as: Specialized) -> Option<Values> {
        let Specialized { owner, class } = seen_as;
        let name = self.names.for_node(owner.file.node(variable)).name_of(variable)?;
        let position = self.type_parameters(owner).iter().position(|it| *it == name)?;
        let ancestry = self.names.ancestry(class);
        ancestry.order.iter().take_while(|it| **it != owner).find_map(|&child| {
            let is_owner = |base| {
                let definitions = self.names.definitions(child.file.node(base));
                matches!(definitions[..], [(file, it)] if file == owner.file && it.bound == Bound::Class(owner.scope))
            };
            let mut bases = subscripted_bases(self.names.for_scope(child), child);
            let given = *bases.find(|(base, _)| is_owner(*base))?.1.get(position)?;
            Some(self.declared_for(child.file.node(given), Specialized { owner: child, class }))
        })
    }

    /// What `value` is, if it reads a parameter whose annotation the subclass fills in.
    pub(super) fn specialized_parameter(
        &self,
        value: NodeId,
        seen_as: Specialized,
    ) -> Option<Values> {
        let index = self.names.index(seen_as.owner.file);
        let function = seen_as.owner.file.scope(index[value].scope);
        let annotation =
            index.params(function.scope)[self.parameter_read(function, value)?].annotation?;
        self.type_argument(annotation, seen_as).filter(|given| !given.is_open())
    }
}
