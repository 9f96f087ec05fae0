//! The values of attributes.

use ruff_python_ast::name::Name;

use super::memo::Question;
use super::{Exactness, Resolver, ScopeRef, Value, Values};
use crate::db::{Db, File};
use crate::index::{Bound, Kind, Store, file_index};
use crate::report::Evidence;

const PROPERTIES: &[&str] = &["property", "cached_property", "abstractproperty", "classproperty"];

impl Resolver<'_> {
    pub(crate) fn attribute(&self, owners: &Values, name: &str) -> Values {
        owners.then(|owner| match owner {
            Value::Module(module) => match self.module_member(*module, name) {
                symbols if symbols.is_empty() => Values::unknown(),
                symbols => symbols.iter().map(|symbol| self.symbol_value(symbol, name)).collect(),
            },
            Value::Class(..) | Value::Function(_) | Value::Method(..) if name == "return_value" => {
                self.return_value(owner)
            }
            Value::Instance(class, exactness) if name == "__class__" => {
                Value::Class(*class, *exactness).into()
            }
            Value::Instance(..) | Value::Class(..) | Value::Super(_) => self
                .answer(Question::Attribute(owner.clone(), Name::new(name)), || {
                    self.member(owner, name).by(Evidence::Hierarchy)
                }),
            Value::Function(_) | Value::Method(..)
                if matches!(name, "__wrapped__" | "__func__") =>
            {
                owner.clone().into()
            }
            Value::Unresolved(path) if path.len() < 200 => {
                Value::Unresolved(format!("{path}.{name}").into()).into()
            }
            other => self.beyond(other),
        })
    }

    fn member(&self, receiver: &Value, name: &str) -> Values {
        let (class, exactness, skipped) = match *receiver {
            Value::Instance(class, exactness) | Value::Class(class, exactness) => {
                (class, exactness, 0)
            }
            Value::Super(class) => (class, Exactness::This, 1),
            _ => return Values::unknown(),
        };
        let ancestry = self.ancestry(class);
        let owners: Vec<_> = ancestry
            .order
            .iter()
            .skip(skipped)
            .copied()
            .filter(|&owner| self.declares(owner, name))
            .collect();
        if let Some(declared) =
            owners.iter().find_map(|&owner| self.declared_member(owner, receiver, exactness, name))
        {
            let is_method = |value: &Value| matches!(*value, Value::Method(it, ..) if self.of(it).scope_name(it.scope) == Some(name));
            return match receiver {
                Value::Instance(..) if declared.known.iter().any(is_method) => declared
                    .with(owners.iter().map(|&owner| self.hiding_method(owner, name)).collect()),
                _ => declared,
            };
        }
        let in_body = owners.iter().find(|owner| {
            !self
                .of(**owner)
                .bindings_named(owner.scope, self.current_name(**owner, name))
                .is_empty()
        });
        let mut values: Values = in_body
            .into_iter()
            .map(|&owner| self.class_variable(owner, receiver, exactness, name))
            .collect();
        if !matches!(receiver, Value::Super(_)) {
            values.add(owners.iter().map(|&owner| self.stored_by(owner, name)).collect());
        }
        if !self.is_ours(class.file) || skipped > 0 {
            return if owners.is_empty() { self.undeclared(class) } else { values };
        }
        // Nothing declares its type, so every other place that may set it counts.
        let Some(elsewhere) = self.stored_elsewhere(class, exactness, receiver, name) else {
            return values.with(Values::unknown());
        };
        if owners.is_empty()
            && (elsewhere.known.is_empty()
                || self.forwards(class)
                || !ancestry.unresolved.is_empty())
        {
            values.add(self.undeclared(class));
        }
        values.with(elsewhere).by(Evidence::Flow)
    }

    pub(super) fn may_be_function(&self, object: super::NodeRef) -> bool {
        self.eval(object).known.iter().any(|value| matches!(value, Value::Function(_)))
    }

    fn undeclared(&self, class: ScopeRef) -> Values {
        match self.ancestry(class).unresolved.first() {
            Some(base) if base.contains('.') && !base.contains('(') => {
                Value::Unresolved(format!("{base}()").into()).into()
            }
            _ => Values::unknown(),
        }
    }

    /// The member, if `owner` settles what it is: by an annotation, a `def`, a `class` or as an
    /// enum's member.
    fn declared_member(
        &self,
        owner: ScopeRef,
        receiver: &Value,
        exactness: Exactness,
        name: &str,
    ) -> Option<Values> {
        let (index, current) = (self.of(owner), self.current_name(owner, name));
        let bindings = index.bindings_named(owner.scope, current);
        let annotations = bindings
            .iter()
            .map(|binding| binding.annotation)
            .chain(index.fields(owner.scope, current).iter().map(|field| field.store.annotation));
        if let Some(declared) = annotations
            .flatten()
            .next()
            .map(|annotation| self.declared(owner.file.node(annotation)))
            .filter(|declared| !declared.open)
        {
            return Some(self.through_descriptors(&declared));
        }
        let is_definition = |binding: &crate::index::Binding| {
            matches!(binding.bound, Bound::Function(_) | Bound::Class(_))
        };
        if !bindings.is_empty() && bindings.iter().all(is_definition) {
            return Some(self.class_variable(owner, receiver, exactness, name));
        }
        (!bindings.is_empty()
            && !name.starts_with('_')
            && self.is_enum(owner)
            && self.is_ours(owner.file))
        .then(|| Value::Instance(owner, Exactness::Exact).into())
    }

    fn through_descriptors(&self, values: &Values) -> Values {
        values.then(|value| match value {
            Value::Instance(class, _) if !self.owners(*class, "__get__").is_empty() => {
                Values::unknown()
            }
            _ => value.clone().into(),
        })
    }

    /// What the body of `owner` binds as `name`, as `receiver` sees it.
    fn class_variable(
        &self,
        owner: ScopeRef,
        receiver: &Value,
        exactness: Exactness,
        name: &str,
    ) -> Values {
        let index = self.of(owner);
        let class = Values::from(receiver.clone()).classes().next().unwrap_or(owner);
        let bound: Values = index
            .bindings_named(owner.scope, self.current_name(owner, name))
            .iter()
            .map(|binding| self.bound_value(owner.file, binding))
            .collect();
        self.through_descriptors(&bound).then(|value| {
            let Value::Function(function) = *value else { return value.clone().into() };
            let decorated = |name: &str| self.of(function).has_decorator(function.scope, name);
            let method = Value::Method(function, class, exactness);
            match receiver {
                _ if decorated("setter") || decorated("deleter") => Values::default(),
                _ if decorated("staticmethod") => value.clone().into(),
                _ if decorated("classmethod") => method.into(),
                Value::Class(..) => value.clone().into(),
                _ if PROPERTIES.iter().any(|name| decorated(name)) => self.invoke(&method, None),
                // Another decorator may make a property of it, or anything else.
                _ if !self.keeps_result(function)
                    && self.of(function).params(function.scope).len() == 1 =>
                {
                    Values::from(method).with(Values::unknown())
                }
                _ => method.into(),
            }
        })
    }

    /// What the methods of `class` assign to `self.name`.
    fn stored_by(&self, class: ScopeRef, name: &str) -> Values {
        let name = self.current_name(class, name);
        if self.of(class).fields(class.scope, name).is_empty() {
            return Values::default();
        }
        let stores =
            self.index(class.file).fields(class.scope, name).iter().map(|field| field.store);
        stores
            .filter(|store| store.value.is_some() || store.annotation.is_some())
            .map(|store| self.assigned(class.file, store.value, store.annotation))
            .collect()
    }

    /// What the methods of `class` assign to `self.name` in place of a method. A wrapper of that
    /// method passes for it.
    fn hiding_method(&self, class: ScopeRef, name: &str) -> Values {
        if !self.is_ours(class.file) || self.of(class).fields(class.scope, name).is_empty() {
            return Values::default();
        }
        let index = self.index(class.file);
        let values = index.fields(class.scope, name).iter().filter_map(|field| field.store.value);
        values
            .filter(|&value| index.nodes_named_in(name, index[value].range).next().is_none())
            .map(|value| self.eval(class.file.node(value)).by(Evidence::Flow))
            .collect()
    }

    /// What subclasses, and code outside the class, give the attribute.
    fn stored_elsewhere(
        &self,
        class: ScopeRef,
        exactness: Exactness,
        receiver: &Value,
        name: &str,
    ) -> Option<Values> {
        let related = |other: ScopeRef| {
            self.derives(class, other)
                || (exactness != Exactness::Exact && self.derives(other, class))
        };
        let mut values = Values::default();
        for &file in self.search(name)? {
            let index = self.index(file);
            for owner in super::families::declaring_classes(self.db, file, Name::new(name))
                .iter()
                .map(|&scope| file.scope(scope))
            {
                if exactness != Exactness::Exact
                    && !self.derives(class, owner)
                    && self.may_meet(class, owner)
                {
                    values.add(
                        self.declared_member(owner, receiver, exactness, name).unwrap_or_else(
                            || {
                                self.class_variable(owner, receiver, exactness, name)
                                    .with(self.stored_by(owner, name))
                            },
                        ),
                    );
                }
            }
            for store in outside_stores(self.db, file, Name::new(name))
                .iter()
                .map(|&position| index.stores[position])
            {
                let (Kind::Attr { value: object, .. }, Store { value: Some(value), .. }) =
                    (index[store.target].kind, store)
                else {
                    continue;
                };
                let objects = self.eval(file.node(object));
                if objects.open || objects.classes().any(related) {
                    values.add(self.eval(file.node(value)));
                }
            }
        }
        Some(values)
    }

    /// What other modules assign to the variable `name` of `module`, unless that cannot be found.
    pub(super) fn set_from_outside(&self, module: File, name: &str) -> Option<Values> {
        let mut values = Values::default();
        for &file in if self.is_ours(module) { self.search(name)? } else { &[] } {
            let index = self.index(file);
            for store in outside_stores(self.db, file, Name::new(name))
                .iter()
                .map(|&position| index.stores[position])
            {
                if self
                    .eval(file.node(index.receiver(store.target)?))
                    .known
                    .contains(&Value::Module(crate::workspace::Module(module)))
                {
                    values.add(self.eval(file.node(store.value?)).by(Evidence::Flow));
                }
            }
        }
        Some(values)
    }

    /// Whether an instance of `class`, or of a subclass, can also be one of `other`.
    pub(crate) fn may_meet(&self, class: ScopeRef, other: ScopeRef) -> bool {
        self.derives(other, class)
            || self.derives(class, other)
            || self.subclasses(class).is_none_or(|subclasses| {
                subclasses.iter().any(|&subclass| self.derives(subclass, other))
            })
    }
}

/// The positions in the file's stores of `object.name = value`, where `object` is not `self`.
#[salsa::tracked]
pub(crate) fn outside_stores(db: &dyn Db, file: File, name: Name) -> Vec<usize> {
    let index = file_index(db, file);
    let is_outside = |store: &Store| match index[store.target].kind {
        Kind::Attr { value, name: stored, .. } => {
            index[stored] == *name.as_str() && index.class_of_receiver(value).is_none()
        }
        _ => false,
    };
    index
        .stores
        .iter()
        .enumerate()
        .filter(|(_, store)| is_outside(store))
        .map(|(position, _)| position)
        .collect()
}
