//! The kind of a class, and which classes declare a member.

use super::denotation::Denoted;
use super::{Names, ScopeRef, Symbol};
use crate::db::{Db, File, Place};
use crate::index::{Bound, Ctx, Kind, NodeId, Op, ScopeId, ScopeKind, file_index};
use crate::pack::Role;
use ruff_python_ast::name::Name;

/// A class whose annotated attributes are also its constructor's keywords.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Record {
    Dataclass,
    Attrs,
    NamedTuple,
    TypedDict,
    Model,
}

impl<'db> Names<'db> {
    /// Whether `class` derives from a library class that `matches`, installed or not. A library
    /// class is offered as its top-level package and its name.
    pub(crate) fn derives_from_library(
        &self,
        class: ScopeRef,
        matches: impl Fn(&str, &str) -> bool,
    ) -> bool {
        self.ancestry(class).imported.iter().any(|path| {
            matches(
                path.split('.').next().unwrap_or_default(),
                path.rsplit('.').next().unwrap_or_default(),
            )
        })
    }

    /// Whether `class` declares `name`, and none of its ancestors does.
    pub(crate) fn introduces(&self, class: ScopeRef, name: &str) -> bool {
        self.ancestry(class).order.iter().rfind(|&&it| self.declares(it, name)) == Some(&class)
    }

    /// The definitions of `name` in the first of `class` and its ancestors that has it.
    pub(crate) fn nearest_definitions(&self, class: ScopeRef, name: &str) -> Vec<ScopeRef> {
        let ancestry = self.ancestry(class);
        let owner = ancestry.order.iter().find(|&&it| self.declares(it, name));
        owner.map(|&owner| self.defined_in(owner, name)).unwrap_or_default()
    }

    /// Whether an installed class, or one that does not resolve, is among the ancestors of `class`.
    pub(crate) fn may_have_library_base(&self, class: ScopeRef) -> bool {
        let ancestry = self.ancestry(class);
        !ancestry.unresolved.is_empty()
            || ancestry.order.iter().any(|it| it.file.place(self.db) == Place::Installed)
    }

    pub(crate) fn declares(&self, class: ScopeRef, name: &str) -> bool {
        // The stubs list a `visit_` method for each kind of node, and Python has none of them.
        let is_imagined = name.starts_with("visit_") && class.file.place(self.db) == Place::Stdlib;
        !is_imagined && self.for_scope(class).declares(class.scope, self.current_name(class, name))
    }

    /// The classes among `class` and its ancestors that declare `name`, nearest first.
    pub(crate) fn owners(&self, class: ScopeRef, name: &str) -> Vec<ScopeRef> {
        self.ancestry(class)
            .order
            .iter()
            .copied()
            .filter(|&ancestor| self.declares(ancestor, name))
            .collect()
    }

    /// Whether instances of `class` make up attributes as they are asked for.
    pub(crate) fn forwards(&self, class: ScopeRef) -> bool {
        !self.owners(class, "__getattr__").is_empty()
            || self.owners(class, "__getattribute__").iter().any(|owner| {
                owner.file.place(self.db) != Place::Stdlib
                    || self.title(*owner) == "SimpleNamespace"
            })
    }

    /// Whether the `__getattr__` of `class` does more with a name than test it and hand it on.
    pub(crate) fn invents_attributes(&self, class: ScopeRef) -> bool {
        const HARMLESS: &[&str] =
            &["getattr", "hasattr", "setattr", "__getattr__", "__getattribute__", "format"];
        let invents = |hook: ScopeRef| {
            let index = self.index(hook.file);
            let Some(name) = index.params(hook.scope).get(1) else { return false };
            let keeps = |read: NodeId| {
                let whole = index.or_its_sequence(read);
                match index.parent(whole).map(|it| index[it].kind) {
                    Some(Kind::Binary { op, .. }) => op == Op::Add && whole != read,
                    Some(Kind::Subscript { ctx, .. }) => ctx == Ctx::Load,
                    _ => index.call_taking(whole).and_then(|it| index.callee_name(it)).is_some_and(
                        |callee| !HARMLESS.contains(&callee) && !callee.ends_with("Error"),
                    ),
                }
            };
            index.nodes_named_in(&index[name.name], index[hook.scope].range).any(keeps)
        };
        let owners = self.owners(class, "__getattr__");
        owners.iter().flat_map(|&owner| self.defined_in(owner, "__getattr__")).any(invents)
    }

    pub(crate) fn metaclasses(&self, class: ScopeRef) -> Vec<ScopeRef> {
        let of = |&class: &ScopeRef| {
            let index = self.for_scope(class);
            let keyword = index[index[class.scope].bases]
                .iter()
                .find(|&&base| index.name_of(base) == Some("metaclass"));
            let Some(Kind::Keyword { value, .. }) = keyword.map(|&keyword| index[keyword].kind)
            else {
                return Vec::new();
            };
            let denoted = self.denoted(class.file.node(value)).into_iter();
            denoted
                .filter_map(|it| if let Denoted::Class(class) = it { Some(class) } else { None })
                .collect()
        };
        self.ancestry(class).order.iter().flat_map(of).collect()
    }

    pub(crate) fn is_protocol(&self, class: ScopeRef) -> bool {
        self.bases(class).any(|base| self.for_scope(class).name_of(base) == Some("Protocol"))
    }

    pub(crate) fn is_enum(&self, class: ScopeRef) -> bool {
        self.described(class).iter().any(|(_, it)| it.is_enum)
    }

    pub(crate) fn record(&self, class: ScopeRef) -> Option<Record> {
        let index = self.for_scope(class);
        let decorated = index[index[class.scope].decorators].iter().find_map(|&decorator| {
            let callee = class.file.node(index.callee(decorator));
            match self.qualified(callee).as_deref() {
                Some(
                    "attrs.s" | "attrs.attrs" | "attrs.define" | "attrs.frozen" | "attrs.mutable"
                    | "attrs.dataclass",
                ) => Some(Record::Attrs),
                Some(name) if name.ends_with(".dataclass") => Some(Record::Dataclass),
                _ => self
                    .definitions(callee)
                    .iter()
                    .any(|(file, binding)| match binding.bound {
                        Bound::Function(function) => {
                            self.interface(*file).has_decorator(function, "dataclass_transform")
                        }
                        _ => false,
                    })
                    .then_some(Record::Dataclass),
            }
        });
        let by_base = |wanted: &str| {
            self.derives_from_library(class, |package, name| package == "typing" && name == wanted)
        };
        let transformed = || {
            self.ancestry(class).order.iter().copied().chain(self.metaclasses(class)).any(|base| {
                base != class
                    && self.for_scope(base).has_decorator(base.scope, "dataclass_transform")
            })
        };
        decorated
            .or_else(|| {
                (self
                    .bases(class)
                    .any(|base| self.refers_to(class.file.node(base), &["typing.NamedTuple"])))
                .then_some(Record::NamedTuple)
            })
            .or_else(|| by_base("TypedDict").then_some(Record::TypedDict))
            .or_else(|| {
                self.described(class).iter().any(|(_, it)| it.record).then_some(Record::Model)
            })
            .or_else(|| transformed().then_some(Record::Dataclass))
    }

    /// What a pack must call the attribute that `class` declares in its body.
    pub(crate) fn role_in(&self, class: ScopeRef) -> Role {
        match self.record(class) {
            Some(Record::TypedDict) => Role::Key,
            _ if self.generates_init(class) => Role::Field,
            _ if self.is_enum(class) => Role::Member,
            _ => Role::Attribute,
        }
    }

    /// Whether `class` is a record whose constructor is made from its fields.
    pub(crate) fn generates_init(&self, class: ScopeRef) -> bool {
        let index = self.for_scope(class);
        let declines = |&decorator: &NodeId| {
            index
                .keyword(decorator, "init")
                .is_some_and(|init| index[init].kind == Kind::Bool(false))
        };
        !index[index[class.scope].decorators].iter().any(declines) && self.record(class).is_some()
    }

    /// The other definitions of the same function or class: overloads, a property's parts, the
    /// branches of a condition, and the stub. `scope` is among them.
    pub(crate) fn siblings(&self, scope: ScopeRef) -> Vec<ScopeRef> {
        let index = self.for_scope(scope);
        if scope.scope == ScopeId::MODULE {
            return std::iter::once(scope)
                .chain(
                    self.layout.twin(self.db, scope.file).map(|twin| twin.scope(ScopeId::MODULE)),
                )
                .collect();
        }
        let Some(name) = index.scope_name(scope.scope).filter(|name| *name != "_") else {
            return vec![scope];
        };
        let owner = scope.file.scope(index.owner(scope.scope));
        let owners = if index[owner.scope].kind == ScopeKind::Function {
            vec![owner]
        } else {
            [self.siblings(owner), self.across_facades(owner, name)].concat()
        };
        let kind = index[scope.scope].kind;
        let mut found: Vec<_> = owners
            .into_iter()
            .flat_map(|owner| self.defined_in(owner, name))
            .filter(|sibling| self.for_scope(*sibling)[sibling.scope].kind == kind)
            .collect();
        if !found.contains(&scope) {
            found.push(scope);
        }
        found
    }

    /// The functions and classes that `owner` defines as `name`.
    pub(crate) fn defined_in(&self, owner: ScopeRef, name: &str) -> Vec<ScopeRef> {
        if let Some(moved) = self.new_home(owner, name) {
            let origins = self.module_member(moved.home, &moved.new).into_iter();
            let scopes = origins
                .filter_map(|it| if let Symbol::In(scope) = it { Some(scope) } else { None });
            return scopes.flat_map(|scope| self.defined_in(scope, &moved.new)).collect();
        }
        let bindings =
            self.for_scope(owner).bindings_named(owner.scope, self.current_name(owner, name));
        let scope = |binding: &crate::index::Binding| match binding.bound {
            Bound::Function(scope) | Bound::Class(scope) => Some(owner.file.scope(scope)),
            _ => None,
        };
        bindings.iter().filter_map(scope).collect()
    }
}

/// The classes of `file` that declare `name`.
#[salsa::tracked]
pub(crate) fn declaring_classes(db: &dyn Db, file: File, name: Name) -> Vec<ScopeId> {
    let index = file_index(db, file);
    index.classes().filter(|&scope| index.declares(scope, &name)).collect()
}
