//! Class hierarchies: ancestors, descendants, and which classes declare a member.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{Effort, Resolver, ScopeRef, Value};
use crate::db::{Db, File, Place};
use crate::index::{Bound, Kind, NodeId, ScopeId, ScopeKind, file_index};
use crate::pack::Role;
use crate::scan::{Among, files_with, prefetch};

#[derive(Debug, Default)]
pub(crate) struct Ancestry {
    /// The class, and then its ancestors in the order in which members are looked up.
    pub(crate) order: Vec<ScopeRef>,
    /// Ancestors that do not resolve, by their imported names or their text.
    pub(crate) unresolved: Vec<String>,
}

/// A class whose annotated attributes are also its constructor's keywords.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Record {
    Dataclass,
    Attrs,
    NamedTuple,
    TypedDict,
    Model,
}

const MAX_ANCESTORS: usize = 200;

/// Bases that add no member that a subclass could override.
const MARKERS: &[&str] =
    &["builtins.object", "typing.Generic", "typing.Protocol", "typing.TypedDict", "abc.ABC"];

impl<'db> Resolver<'db> {
    /// The base expressions of `class`, without their type arguments.
    fn bases(&self, class: ScopeRef) -> impl Iterator<Item = NodeId> + use<'db> {
        let index = self.of(class);
        index[index[class.scope].bases].iter().filter_map(|&base| match index[base].kind {
            Kind::Keyword { .. } | Kind::DoubleStar(_) => None,
            Kind::Subscript { value, .. } => Some(value),
            _ => Some(base),
        })
    }

    pub(crate) fn ancestry(&self, class: ScopeRef) -> Rc<Ancestry> {
        if let Some(known) = self.ancestries.borrow().get(&class) {
            return Rc::clone(known);
        }
        // A class that is its own ancestor finds this.
        self.ancestries
            .borrow_mut()
            .insert(class, Rc::new(Ancestry { order: vec![class], unresolved: Vec::new() }));
        let mut ancestry = Ancestry::default();
        let index = self.of(class);
        let mut pending: Vec<_> = self.bases(class).collect();
        pending.reverse();
        while let Some(base) = pending.pop() {
            let at = class.file.node(base);
            let last = index.name_of(base).unwrap_or_default();
            if MARKERS.iter().any(|marker| marker.rsplit('.').next() == Some(last))
                && self.is(at, MARKERS)
            {
                continue;
            }
            if matches!(index.callee_name(base), Some("with_metaclass")) {
                pending.extend(index.arguments(base).iter().skip(1).rev());
                continue;
            }
            let values =
                self.with_effort(Effort::Local, || self.in_isolation(|| self.base_classes(at)));
            for value in &values.known {
                if let Value::Class(base, _) = value {
                    let inherited = self.ancestry(*base);
                    ancestry.order.extend(&inherited.order);
                    ancestry.unresolved.extend(inherited.unresolved.iter().cloned());
                }
            }
            if values.open
                || values.known.is_empty()
                || values.known.iter().any(|value| !matches!(value, Value::Class(..) | Value::None))
            {
                ancestry.unresolved.push(
                    self.qualified(at).unwrap_or_else(|| index.text(index[base].range).to_owned()),
                );
            }
        }
        // Keeping each class's last place puts a shared base after all that derive from it.
        let mut seen = FxHashSet::from_iter([class]);
        ancestry.order.reverse();
        ancestry.order.retain(|ancestor| seen.insert(*ancestor));
        ancestry.order.push(class);
        ancestry.order.reverse();
        if ancestry.order.len() > MAX_ANCESTORS {
            ancestry.order.truncate(MAX_ANCESTORS);
            ancestry.unresolved.push(format!("more than {MAX_ANCESTORS} classes"));
        }
        ancestry.unresolved.sort();
        ancestry.unresolved.dedup();
        let ancestry = Rc::new(ancestry);
        self.ancestries.borrow_mut().insert(class, Rc::clone(&ancestry));
        ancestry
    }

    fn base_classes(&self, base: super::NodeRef) -> super::Values {
        let index = self.at(base);
        let builtin = |name: &str| self.builtin(name).unwrap_or_else(super::Values::unknown);
        match self.qualified(base.file.node(index.callee(base.node))).as_deref() {
            Some("collections.namedtuple" | "typing.NamedTuple")
                if index.callee(base.node) != base.node =>
            {
                builtin("tuple")
            }
            Some(
                alias @ ("typing.List" | "typing.Dict" | "typing.Set" | "typing.Tuple"
                | "typing.FrozenSet"),
            ) => builtin(&alias["typing.".len()..].to_lowercase()),
            _ => self.eval(base),
        }
    }

    /// Whether `class` inherits from a call of `namedtuple` whose fields are seen to include `name`.
    pub(super) fn has_tuple_field(&self, class: ScopeRef, name: &str) -> bool {
        let lists_it = |value: &Value| {
            let Value::Literal(fields) = *value else { return false };
            let index = self.at(fields);
            let strings = index.strings_in(fields.node).0.into_iter();
            let mut texts = strings.filter_map(|string| index.string(string));
            texts.any(|text| crate::scan::occurrences(text, name).next().is_some())
        };
        self.ancestry(class).order.iter().any(|&ancestor| {
            let (index, file) = (self.of(ancestor), ancestor.file);
            self.bases(ancestor)
                .filter(|&base| self.is(file.node(index.callee(base)), &["collections.namedtuple"]))
                .filter_map(|base| index.argument(base, 1, "field_names"))
                .any(|fields| self.eval(file.node(fields)).known.iter().any(lists_it))
        })
    }

    /// What flow finds for the bases of `class` that are held in a variable or an attribute.
    pub(super) fn computed_bases(&self, class: ScopeRef) -> super::Values {
        let bases = self
            .bases(class)
            .filter(|_| !self.ancestry(class).unresolved.is_empty())
            .map(|base| class.file.node(base));
        let computed = bases.filter(|&base| {
            self.qualified(base.file.node(self.at(base).callee(base.node))).is_none()
                && self.at(base).name_of(base.node).is_some()
        });
        computed.map(|base| self.with_effort(Effort::Flow, || self.eval(base))).collect()
    }

    pub(crate) fn derives(&self, class: ScopeRef, ancestor: ScopeRef) -> bool {
        self.ancestry(class).order.contains(&ancestor)
    }

    /// Whether `class` derives from a library class that `matches`, installed or not. A library
    /// class is offered as its top-level package and its name.
    pub(crate) fn derives_from_library(
        &self,
        class: ScopeRef,
        matches: impl Fn(&str, &str) -> bool,
    ) -> bool {
        let offered = |path: &str| {
            matches(
                path.split('.').next().unwrap_or_default(),
                path.rsplit('.').next().unwrap_or_default(),
            )
        };
        self.ancestry(class).order.iter().any(|&ancestor| {
            let by_base = || {
                self.bases(ancestor).any(|base| {
                    self.qualified(ancestor.file.node(base)).is_some_and(|path| offered(&path))
                })
            };
            match self.is_ours(ancestor.file) {
                true => by_base(),
                // `TypedDict` is no ancestor, so only the bases show that a pack's class is one.
                false => {
                    offered(self.target_name(ancestor, "").replace(':', ".").trim_end_matches('.'))
                        || (self.is_following_library() && by_base())
                }
            }
        })
    }

    pub(crate) fn declares(&self, class: ScopeRef, name: &str) -> bool {
        // The stubs list a `visit_` method for each kind of node, and Python has none of them.
        let is_imagined = name.starts_with("visit_") && class.file.place(self.db) == Place::Stdlib;
        !is_imagined && self.of(class).declares(class.scope, self.current_name(class, name))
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

    pub(crate) fn metaclasses(&self, class: ScopeRef) -> Vec<ScopeRef> {
        let of = |&class: &ScopeRef| {
            let index = self.of(class);
            let keyword = index[index[class.scope].bases]
                .iter()
                .find(|&&base| index.name_of(base) == Some("metaclass"));
            let Some(Kind::Keyword { value, .. }) = keyword.map(|&keyword| index[keyword].kind)
            else {
                return Vec::new();
            };
            self.eval(class.file.node(value)).classes().collect()
        };
        self.ancestry(class).order.iter().flat_map(of).collect()
    }

    pub(crate) fn is_protocol(&self, class: ScopeRef) -> bool {
        self.bases(class).any(|base| self.of(class).name_of(base) == Some("Protocol"))
    }

    pub(crate) fn is_enum(&self, class: ScopeRef) -> bool {
        self.derives_from_library(class, |package, name| {
            (package == "enum" && (name.ends_with("Enum") || name.ends_with("Flag")))
                || (package == "django" && name.ends_with("Choices"))
        })
    }

    pub(crate) fn record(&self, class: ScopeRef) -> Option<Record> {
        let index = self.of(class);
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
                            self.outline(*file).has_decorator(function, "dataclass_transform")
                        }
                        _ => false,
                    })
                    .then_some(Record::Dataclass),
            }
        });
        let by_base = |wanted: &str| {
            self.derives_from_library(class, |package, name| package == "typing" && name == wanted)
        };
        let is_model = |package: &str, name: &str| {
            matches!(
                (package, name),
                ("pydantic" | "pydantic_settings", "BaseModel" | "BaseSettings" | "RootModel")
                    | ("sqlmodel", "SQLModel")
                    | ("msgspec", "Struct")
                    | ("django", "Model")
            )
        };
        let transformed = || {
            self.ancestry(class).order.iter().copied().chain(self.metaclasses(class)).any(|base| {
                base != class && self.of(base).has_decorator(base.scope, "dataclass_transform")
            })
        };
        decorated
            .or_else(|| {
                (self
                    .bases(class)
                    .any(|base| self.is(class.file.node(base), &["typing.NamedTuple"])))
                .then_some(Record::NamedTuple)
            })
            .or_else(|| by_base("TypedDict").then_some(Record::TypedDict))
            .or_else(|| self.derives_from_library(class, is_model).then_some(Record::Model))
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
    pub(super) fn generates_init(&self, class: ScopeRef) -> bool {
        let index = self.of(class);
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
        let index = self.of(scope);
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
            .filter(|sibling| self.of(*sibling)[sibling.scope].kind == kind)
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
            let scopes = origins.filter_map(|it| {
                if let super::Symbol::In(scope) = it { Some(scope) } else { None }
            });
            return scopes.flat_map(|scope| self.defined_in(scope, &moved.new)).collect();
        }
        let bindings = self.of(owner).bindings_named(owner.scope, self.current_name(owner, name));
        let scope = |binding: &crate::index::Binding| match binding.bound {
            Bound::Function(scope) | Bound::Class(scope) => Some(owner.file.scope(scope)),
            _ => None,
        };
        bindings.iter().filter_map(scope).collect()
    }

    /// The workspace classes that derive from `class`, if flow may search for them.
    pub(crate) fn subclasses(&self, class: ScopeRef) -> Option<&'db [ScopeRef]> {
        if self.effort.get() < Effort::Flow {
            return None;
        }

        subclasses_in(self.db, class.file, class.scope).as_deref()
    }

    /// The workspace classes that derive from any of `roots`, unless that takes more than
    /// `budget` files. It searches for the roots' names, then for their subclasses', and so on.
    pub(crate) fn descendants_of(
        &self,
        roots: &[ScopeRef],
        budget: usize,
    ) -> Option<Vec<ScopeRef>> {
        let name_of = |class: &ScopeRef| self.of(*class).scope_name(class.scope);
        let mut names: Vec<&str> = roots.iter().filter_map(name_of).collect();
        let (mut searched, mut visited, mut found) =
            (FxHashSet::default(), FxHashSet::default(), Vec::new());
        loop {
            names.retain(|name| searched.insert(*name));
            if names.is_empty() {
                return Some(found);
            }
            prefetch(self.db, &names.iter().map(|name| (*name, Among::Code)).collect::<Vec<_>>());
            let files: Vec<File> = names
                .iter()
                .flat_map(|name| files_with(self.db, name, Among::Code))
                .copied()
                .filter(|file| visited.insert(*file))
                .collect();
            if visited.len() > budget {
                return None;
            }
            self.db.warm(&files, |db, file| {
                heirs(db, *file);
            });
            let mut next = Vec::new();
            for &file in &files {
                let (classes, aliases) = heirs(self.db, file);
                let new = classes.iter().map(|&scope| file.scope(scope)).filter(|&class| {
                    !roots.contains(&class) && roots.iter().any(|root| self.derives(class, *root))
                });
                let before = found.len();
                found.extend(new);
                next.extend(found[before..].iter().filter_map(name_of));
                next.extend(
                    aliases
                        .iter()
                        .filter(|(of, _)| searched.contains(of.as_str()))
                        .map(|(_, alias)| alias.as_str()),
                );
            }
            names = next;
        }
    }
}

#[salsa::tracked]
fn subclasses_in(db: &dyn Db, file: File, class: ScopeId) -> Option<Vec<ScopeRef>> {
    Resolver::new(db, super::Former::NONE)
        .descendants_of(&[file.scope(class)], 3 * super::MAX_FILES_FOLLOWED)
}

/// The classes of `file` that have bases, and the module's names that stand for another name.
#[salsa::tracked]
fn heirs(db: &dyn Db, file: File) -> (Vec<ScopeId>, Vec<(String, String)>) {
    let index = file_index(db, file);
    let classes =
        index.scope_ids().filter(|&scope| !index[index[scope].bases].is_empty()).collect();
    let aliases = index.bindings_in(ScopeId::MODULE).iter().filter_map(|binding| {
        let named = match binding.bound {
            Bound::Import(import) if super::names::is_aliased(index, import) => {
                match index[import].form {
                    crate::index::ImportForm::Member(member) => member,
                    _ => return None,
                }
            }
            Bound::Value(value) => match index[value].kind {
                Kind::Subscript { value, .. } => value,
                _ => value,
            },
            _ => return None,
        };
        Some((index.name_of(named)?.to_owned(), index[binding.name].to_owned()))
    });
    (classes, aliases.collect())
}
