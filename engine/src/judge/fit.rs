//! A call rules out each member of that name which could not take it.
//!
//! ```python
//! thing.select("author")    # not `Query.select = False`, and not `def select(self): ...`
//! ```

use super::Judge;
use super::exposure::paths_ending_in;
use crate::db::{Db, File, Place};
use crate::facts::operations;
use crate::family::Subject;
use crate::flow::{Call, Effort, Flow, Value};
use crate::index::{Bound, NodeId, ScopeKind, facts};
use crate::models::Action;
use crate::names::{NodeRef, ScopeRef};
use crate::scan::{Among, Word, files_with};

/// Decorators that leave a function's parameters, or a class's methods, as they are written.
const PLAIN: &[&str] =
    &["staticmethod", "classmethod", "abstractmethod", "override", "final", "dataclass"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Member {
    /// It only ever holds numbers, strings or containers.
    Data,
    /// It is its `def`, and nothing takes the place of that.
    Function,
    Other,
}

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

    /// Whether `call` cannot succeed on any member of the family.
    pub(super) fn rules_out_target(&self, call: NodeRef) -> bool {
        self.family.modules().next().is_none()
            && !self.family.scopes().any(|it| self.fits(it, call))
    }

    /// Whether `call` may succeed on the member that the class or module `owner` has.
    pub(super) fn fits(&self, owner: ScopeRef, call: NodeRef) -> bool {
        let header = self.names.for_scope(owner);
        let takes_it = |&function: &ScopeRef| {
            let fails = |bound| Call::new(&self.names, call, function, bound).fails();
            let is_bound = header[owner.scope].kind == ScopeKind::Class
                && !header.has_decorator(function.scope, "staticmethod");
            !fails(usize::from(is_bound))
                || (is_bound && !fails(0) && self.may_be_unbound(function, call))
        };
        // The signatures are cheap to try, and most calls fit one.
        self.names.defined_in(owner, self.name).iter().any(takes_it)
            || member(self.db, self.subject, owner) == Member::Other
    }

    /// Whether `call` may run the method `function` on its class, as `base.total(self)` does.
    fn may_be_unbound(&self, function: ScopeRef, call: NodeRef) -> bool {
        let header = self.names.for_scope(function);
        let Some(class) = header.class_of(function.scope) else { return true };
        let has_self = header
            .params(function.scope)
            .first()
            .is_some_and(|it| matches!(&header[it.name], "self" | "cls"));
        let ancestry = self.names.ancestry(function.file.scope(class));
        let may_be_builtin = ancestry.order.iter().any(|it| !self.names.in_workspace(it.file));
        let first = self.names.for_node(call).arguments(call.node).first();
        let may_be_instance = |&first: &NodeId| {
            let values =
                self.flow.with_effort(Effort::Local, || self.flow.eval(call.file.node(first)));
            values.any(|it: &Value| !it.is_plain_data()).is_possible()
        };
        !has_self || may_be_builtin || first.is_some_and(may_be_instance)
    }
}

#[salsa::tracked(returns(copy))]
fn member<'db>(db: &'db dyn Db, subject: Subject<'db>, owner: ScopeRef) -> Member {
    let flow = Flow::without_offsets(db, subject.former(db));
    let (names, name) = (&flow.names, flow.names.current_name(owner, subject.name(db)));
    let index = names.for_scope(owner);
    let is_plain = |scope: ScopeRef| {
        let index = names.for_scope(scope);
        let mut decorators = index[index[scope.scope].decorators].iter();
        decorators.all(|&it| index.callee_name(it).is_some_and(|it| PLAIN.contains(&it)))
    };
    let is_class = index[owner.scope].kind == ScopeKind::Class;
    let may_be_rewritten = is_class
        && (!is_plain(owner)
            || !names.ancestry(owner).unresolved.is_empty()
            || names.metaclasses(owner).iter().any(|it| it.file.place(db) != Place::Stdlib)
            || names.is_enum(owner)
            || !names.owners(owner, "__getattribute__").is_empty()
            || !names.owners(owner, "__init_subclass__").is_empty());
    if may_be_rewritten || !names.in_workspace(owner.file) || is_patched(db, subject) {
        return Member::Other;
    }
    let bindings = index.bindings_named(owner.scope, name);
    let is_function = !bindings.is_empty()
        && bindings
            .iter()
            .all(|it| matches!(it.bound, Bound::Function(it) if is_plain(owner.file.scope(it))));
    match flow.with_effort(Effort::Flow, || flow.assigned_to(owner, name)) {
        Ok(values) if is_function && values.is_empty() => Member::Function,
        Ok(values)
            if is_class
                && !values.is_empty()
                && values.iter().all(|it| it.is_plain_data() || *it == Value::None)
                && values.iter().any(Value::is_plain_data) =>
        {
            Member::Data
        }
        _ => Member::Other,
    }
}

/// Whether a string may name the member to `patch`, `setattr` or their kin.
#[salsa::tracked(returns(copy))]
fn is_patched<'db>(db: &'db dyn Db, subject: Subject<'db>) -> bool {
    let name = subject.name(db);
    let patches = |at: NodeRef| {
        let index = facts(db, at.file);
        let callee = index.call_taking(at.node).and_then(|call| index.callee_name(call));
        callee.is_some_and(|it| crate::models::standard::PATCHERS.contains(&it))
            || operations(db, at.file)
                .iter()
                .any(|it| it.action == Action::Set && it.key == Some(at.node))
    };
    let in_file = |&file: &File| {
        facts(db, file).strings_equal_to(name).into_iter().any(|it| patches(file.node(it)))
    };
    paths_ending_in(db, Word::new(db, name.clone())).iter().copied().any(patches)
        || files_with(db, name, Among::Code).iter().any(in_file)
}
