//! Type variables that a class's bases, or the annotation of a receiver, fill in. The rest are ty's.
//!
//! ```python
//! class Entity[C]:
//!     coordinator: C
//! class Light(Entity[Hub]): ...    # `self.coordinator` is a `Hub`
//! ```

use super::{Flow, Values};
use crate::index::{Binding, Bound, Container, Index, Kind, NodeId, ScopeKind};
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
        Some((value, arguments(index, given)))
    })
}

fn arguments(index: &Index, subscript: NodeId) -> Vec<NodeId> {
    match index[subscript].kind {
        Kind::Sequence(Container::Tuple, items) => index[items].to_vec(),
        _ => vec![subscript],
    }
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
        let is_variadic = |&it: &NodeId| {
            index.source.text_near(index[it].range.start())[..index[it].range.start().into()]
                .ends_with('*')
        };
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

    /// The attribute `name` of `receiver`, if it is of a type that the receiver's annotation gives.
    ///
    /// ```python
    /// type HubEntry = Entry[Hub]
    /// def set_up(entry: HubEntry): entry.runtime_data
    /// ```
    pub(super) fn as_annotated(&self, receiver: NodeRef, name: &str) -> Option<Values> {
        let (mut at, mut seen) = (self.annotation_of(receiver)?, Vec::new());
        let (generic, given) = loop {
            let index = self.names.for_node(at);
            seen.push(at);
            at = match index[at.node].kind {
                Kind::Subscript { value, index: given, .. } => {
                    break (at.file.node(value), arguments(index, given));
                }
                Kind::Same(inner) => at.file.node(inner),
                Kind::Binary { left, right, .. } if index[right].kind == Kind::None => {
                    at.file.node(left)
                }
                _ => match self.names.definitions(at)[..] {
                    [(file, &Binding { bound: Bound::Value(aliased), .. })] => file.node(aliased),
                    _ => return None,
                },
            };
            (!seen.contains(&at)).then_some(())?;
        };
        let [(file, &Binding { bound: Bound::Class(class), .. })] =
            self.names.definitions(generic)[..]
        else {
            return None;
        };
        let variable = self.member_annotation(file.scope(class), name)?;
        let variable = self.names.for_node(variable).name_of(variable.node)?;
        let position =
            self.type_parameters(file.scope(class)).iter().position(|it| *it == variable)?;
        Some(self.declared(at.file.node(*given.get(position)?)))
    }

    /// The annotation of a variable that has only that one binding, or of an attribute of `self`.
    fn annotation_of(&self, at: NodeRef) -> Option<NodeRef> {
        let index = self.names.for_node(at);
        match index[at.node].kind {
            Kind::Name { name, .. } => {
                match index.bindings(index.lookup(index[at.node].scope, name), name) {
                    [only] => Some(at.file.node(only.annotation?)),
                    _ => None,
                }
            }
            Kind::Attr { value, name, .. } => {
                let class = at.file.scope(index.class_of_receiver(value)?);
                let owners = self.names.owners(class, &index[name]);
                owners.into_iter().find_map(|owner| self.member_annotation(owner, &index[name]))
            }
            _ => None,
        }
    }

    /// The annotation that `class` itself gives its attribute `name`.
    pub(super) fn member_annotation(&self, class: ScopeRef, name: &str) -> Option<NodeRef> {
        let (index, name) = (self.names.for_scope(class), self.names.current_name(class, name));
        let in_body = index.bindings_named(class.scope, name).iter().find_map(|it| it.annotation);
        let in_method = || {
            index.fields(class.scope, name).first()?;
            self.names
                .index(class.file)
                .fields(class.scope, name)
                .iter()
                .find_map(|it| it.store.annotation)
        };
        Some(class.file.node(in_body.or_else(in_method)?))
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
