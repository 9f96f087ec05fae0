//! Whether the owner of the target can reach an operation by name.

use super::{callables, travels};
use crate::db::Db;
use crate::facts::{Operation, Owner};
use crate::family::{Subject, family};
use crate::flow::{Effort, Exactness, Truth, Unknown, Value, Values};
use crate::index::{ScopeId, ScopeKind};
use crate::judge::Judge;
use crate::models::Action;
use crate::names::{Names, NodeRef, ScopeRef, Symbol};

impl Judge<'_> {
    /// Whether the name, as a member of one of `owners`, is the target.
    pub(crate) fn is_member_in(&self, owners: &Values) -> Truth {
        let (known, rest) = owners.split();
        let may_be_held = || {
            !self.family.classes.is_empty() || !travels::of_owners(self.db, self.subject).is_still()
        };
        let rest = rest.filter(|_| may_be_held()).map(Truth::Unknown);
        known.iter().map(|owner| self.has_member(owner)).chain(rest).collect()
    }

    pub(crate) fn has_member(&self, owner: &Value) -> Truth {
        let names = &self.names;
        match *owner {
            Value::Module(module) => {
                names.module_member(module, self.name).iter().any(|it| self.family.has(it)).into()
            }
            Value::AnyModule if self.family.is_global => Truth::UNTRACED,
            Value::Unresolved(ref path)
                if path.contains('(') && !self.family.classes.is_empty() =>
            {
                Truth::UNTRACED
            }
            Value::Instance(class, exactness) | Value::Class(class, exactness)
                if !self.family.classes.is_empty() =>
            {
                let is_derived = |&ours: &ScopeRef| {
                    names.derives(ours, class)
                        || names.metaclasses(ours).iter().any(|&it| names.derives(it, class))
                };
                // A mixin's `self` is one of its subclasses.
                let is_mixed_in = || {
                    names.in_workspace(class.file)
                        && self
                            .family
                            .classes
                            .iter()
                            .any(|&ours| names.share_a_subclass(ours, class))
                };
                if self.is_member_of(class)
                    || (exactness != Exactness::Exact
                        && (self.family.classes.iter().any(is_derived) || is_mixed_in()))
                {
                    Truth::Yes
                } else if names.is_protocol(class)
                    || (names.forwards(class)
                        && names.in_workspace(class.file)
                        && exactness != Exactness::This)
                {
                    Truth::UNTRACED
                } else {
                    Truth::No
                }
            }
            Value::Super(class) => self.has_member(&Value::Instance(class, Exactness::This)),
            _ => Truth::No,
        }
    }
}

/// Whether `operation`, in the judge's file, can work on the target.
pub(super) fn reach(judge: &Judge, operation: &Operation) -> Truth {
    let test = |values: &Values| match operation.action {
        Action::OwnName => values.any(|it| is_definition(judge, it)),
        Action::Signature => has_parameter(judge, values),
        _ => judge.is_member_in(values),
    };
    match operation.owner {
        Owner::Object(object)
            if operation.action == Action::OwnName
                && !may_have_own_name(judge, judge.here(object)) =>
        {
            Truth::No
        }
        Owner::Object(object) => {
            let ask = |effort| {
                judge.flow.with_effort(effort, || test(&judge.flow.eval(judge.here(object))))
            };
            let arrives = || match operation.action {
                Action::OwnName => travels::of_definitions(judge.db, judge.subject)
                    .reaches(judge.here(operation.at)),
                Action::Signature => Truth::Yes,
                _ => travels::of_owners(judge.db, judge.subject).reaches(judge.here(operation.at)),
            };
            let local =
                judge.flow.with_effort(Effort::Local, || judge.flow.eval(judge.here(object)));
            if let Err(cut @ Unknown::Limit(_)) = local.closed() {
                return Truth::Unknown(cut);
            }
            // Past its own file, the value is followed from both ends, and either may rule it out.
            match judge.flow.with_effort(Effort::Local, || test(&local)) {
                Truth::Unknown(_) if ask(Effort::File(judge.file)).is_seen() => Truth::Yes,
                Truth::Unknown(_) if arrives() == Truth::No => Truth::No,
                Truth::Unknown(_) => ask(Effort::Flow).and(arrives()),
                known => known,
            }
        }
        Owner::Scope(class) if judge.index[class].kind == ScopeKind::Class => {
            test(&Value::Instance(judge.file.scope(class), Exactness::This).into())
        }
        Owner::Scope(scope) => {
            // `locals()` in a function has none of the module's variables.
            let is_there = scope == ScopeId::MODULE
                || judge
                    .index
                    .name_id(judge.name)
                    .is_some_and(|name| judge.index.lookup(scope, name) != ScopeId::MODULE);
            (is_there && judge.variable_in(scope).is_target()).into()
        }
        Owner::Any
            if matches!(
                judge.index.callee_name(operation.at),
                Some("attrgetter" | "methodcaller")
            ) =>
        {
            test(&Values::unknown())
        }
        Owner::Any => Truth::UNTRACED,
    }
}

/// `type(x).__name__` is a class's, and a property has none.
pub(super) fn may_have_own_name(judge: &Judge, at: NodeRef) -> bool {
    let (there, object) = (judge.names.for_node(at), at.node);
    let is_a_class = matches!(there.callee_name(object), Some("__class__"))
        || (there.callee(object) != object && there.callee_name(object) == Some("type"));
    let may_be_it = |defined: ScopeRef| {
        let index = judge.names.for_scope(defined);
        let is_property = ["property", "setter", "deleter"]
            .iter()
            .any(|it| index.has_decorator(defined.scope, it));
        index[defined.scope].kind == ScopeKind::Class
            || !(is_a_class || (is_property && there.name_id("fget").is_none()))
    };
    judge.family.modules().next().is_some() || definitions(judge).iter().copied().any(may_be_it)
}

/// What `test` says of the values of `at`, with a search only if it cannot tell without one.
pub(super) fn with_least_effort(
    judge: &Judge,
    at: NodeRef,
    test: impl Fn(&Values) -> Truth,
) -> Truth {
    let ask = |effort| judge.flow.with_effort(effort, || test(&judge.flow.eval(at)));
    match ask(Effort::Local) {
        Truth::Unknown(_) if judge.names.in_workspace(at.file) => ask(Effort::Flow),
        truth => truth,
    }
}

/// The functions and classes that the family defines.
pub(super) fn definitions<'db>(judge: &Judge<'db>) -> &'db [ScopeRef] {
    #[salsa::tracked]
    fn all<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Vec<ScopeRef> {
        let names = Names::without_offsets(db, subject.former(db));
        family(db, subject).scopes().flat_map(|it| names.defined_in(it, subject.name(db))).collect()
    }
    all(judge.db, judge.subject)
}

/// Whether `value` is the function, class or module that is renamed.
pub(super) fn is_definition(judge: &Judge, value: &Value) -> bool {
    match *value {
        Value::Class(scope, Exactness::Exact)
        | Value::Function(scope)
        | Value::Method(scope, ..) => definitions(judge).contains(&scope),
        // The `self` of a metaclass is a class.
        Value::Class(class, _) | Value::Instance(class, _) => {
            definitions(judge).iter().copied().any(|ours| {
                let mut relatives = judge.names.metaclasses(ours).into_iter().chain([ours]);
                relatives.any(|it| judge.names.derives(it, class))
            })
        }
        Value::Module(module) => judge.family.has(&Symbol::Module(module)),
        _ => false,
    }
}

fn has_parameter(judge: &Judge, callees: &Values) -> Truth {
    let takes = |callee: &Value| {
        let mut functions = judge.flow.functions_called(&callee.clone().into()).0.into_iter();
        functions.any(|(it, _)| judge.family.has_scope(it))
            || callee.class().is_some_and(|it| judge.is_member_of(it))
    };
    match callees.any(takes) {
        Truth::Unknown(_) if callables(judge.db, judge.subject).escape.is_none() => Truth::No,
        truth => truth,
    }
}

/// The workspace's subclasses of the family's classes.
#[salsa::tracked]
pub(crate) fn descendants<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Vec<ScopeRef> {
    Names::new(db, subject.former(db)).descendants_of(&family(db, subject).classes)
}
