//! A call rules out each member of that name which could not take it.
//!
//! ```python
//! thing.select("author")    # not `Query.select = False`, and not `def select(self): ...`
//! ```

use ruff_python_ast::name::Name;

use super::Judge;
use crate::db::Db;
use crate::flow::{Call, Effort, Flow, Truth, Value};
use crate::index::{Bound, Kind, NodeId, ScopeKind};
use crate::names::{Former, NodeRef, ScopeRef};

impl Judge<'_> {
    /// The call of the attribute of `receiver`, unless it may be meant to fail.
    pub(super) fn call_on(&self, receiver: NodeRef) -> Option<NodeRef> {
        let index = self.names.for_node(receiver);
        let attribute =
            index.parent(receiver.node).filter(|&it| index.receiver(it) == Some(receiver.node))?;
        let call =
            index.call_of(attribute).filter(|_| index.name_of(attribute) == Some(self.name))?;
        let scope = index.enclosing_function(index[call].scope).unwrap_or(index[call].scope);
        let may_fail = index.in_doctest(scope)
            || index.nodes_named_in("TypeError", index[scope].range).next().is_some();
        // A pack's library may have another signature in each release.
        (!may_fail && !self.names.is_following_library()).then(|| receiver.file.node(call))
    }

    /// Whether `call` may succeed on the member that the class or module `owner` has.
    pub(super) fn fits(&self, owner: ScopeRef, call: NodeRef) -> bool {
        let (header, name) =
            (self.names.for_scope(owner), self.names.current_name(owner, self.name));
        let bindings = header.bindings_named(owner.scope, name);
        let is_class = header[owner.scope].kind == ScopeKind::Class;
        let takes_it = |function: ScopeRef| {
            let is_known = |&it: &NodeId| {
                matches!(
                    header.name_of(it),
                    Some("staticmethod" | "classmethod" | "abstractmethod" | "override" | "final")
                )
            };
            let fails = |bound| Call::new(&self.names, call, function, bound).fails();
            let is_bound = is_class && !header.has_decorator(function.scope, "staticmethod");
            !header[header[function.scope].decorators].iter().all(is_known)
                || !fails(usize::from(is_bound))
                || (is_bound && !fails(0) && self.may_pass_a_receiver(call))
        };
        let functions = self.names.defined_in(owner, self.name);
        if functions.is_empty() {
            return !is_class || !is_data(self.db, self.names.former().clone(), owner, name.into());
        }
        bindings.iter().any(|it| !matches!(it.bound, Bound::Function(_)))
            || !header.fields(owner.scope, name).is_empty()
            || functions.into_iter().any(takes_it)
    }

    /// As `base.total(self)` does, where `base` is a class.
    fn may_pass_a_receiver(&self, call: NodeRef) -> bool {
        let Some(&first) = self.names.for_node(call).arguments(call.node).first() else {
            return false;
        };
        let values = self.flow.with_effort(Effort::Local, || self.flow.eval(call.file.node(first)));
        values.any(|it| !is_plain_data(it)).is_possible()
    }
}

fn is_plain_data(value: &Value) -> bool {
    matches!(value, Value::Scalar | Value::Literal(_) | Value::Collection(..) | Value::Kwargs(_))
}

/// Whether the attribute `name` of `class` is there for numbers, strings or containers: its file shows
/// such a value, and none of another kind, and the class never calls it.
#[salsa::tracked(returns(copy))]
fn is_data(db: &dyn Db, former: Former, class: ScopeRef, name: Name) -> bool {
    let flow = Flow::without_offsets(db, &former);
    let index = flow.names.index(class.file);
    let bound = index.bindings_named(class.scope, &name).iter().map(|it| match it.bound {
        Bound::Value(value) => (Some(value), it.annotation),
        _ => (None, it.annotation),
    });
    let stored =
        index.fields(class.scope, &name).iter().map(|it| (it.store.value, it.store.annotation));
    let values: Vec<_> = (bound.chain(stored))
        .flat_map(|(value, annotation)| {
            let declared = annotation.map(|it| flow.declared(class.file.node(it)));
            let assigned = value.map(|it| {
                flow.with_effort(Effort::File(class.file), || flow.eval(class.file.node(it)))
            });
            declared.into_iter().chain(assigned)
        })
        .collect();
    let is_called = |it: NodeId| {
        matches!(index[it].kind, Kind::Attr { .. })
            && index.call_of(it).is_some_and(|_| {
                index.receiver(it).is_some_and(|it| index.class_of_receiver(it).is_some())
            })
    };
    values.iter().any(|it| it.any(is_plain_data) == Truth::Yes)
        && !values.iter().any(|it| it.any(|it| !is_plain_data(it) && *it != Value::None).is_seen())
        && !index.nodes_named_in(&name, index[class.scope].range).any(is_called)
        && flow.names.metaclasses(class).is_empty()
        && !flow.names.is_enum(class)
}
