//! The values of attributes.

use super::generics::Specialized;
use super::loss::Cause;
use super::memo::Question;
use super::{Exactness, Flow, Truth, Unknown, Value, Values};
use crate::db::Place;
use crate::index::Bound;
use crate::names::{NodeRef, Record, ScopeRef};
use crate::report::Evidence;

const PROPERTIES: &[&str] = &["property", "cached_property", "abstractproperty", "classproperty"];

impl Flow<'_> {
    pub(crate) fn attribute(&self, owners: &Values, name: &str) -> Values {
        owners.then(|owner| match owner {
            Value::Module(module) => match self.names.module_member(*module, name) {
                symbols if symbols.is_empty() && module.is_outline(self.db) => {
                    Value::Unresolved(format!("{}.{name}", module.name(self.db)).into()).into()
                }
                symbols if symbols.is_empty() => Values::unknown(),
                symbols => symbols.iter().map(|symbol| self.symbol_value(symbol, name)).collect(),
            },
            Value::Class(..) | Value::Function(_) | Value::Method(..) if name == "return_value" => {
                self.return_value(owner)
            }
            Value::Instance(class, exactness) if name == "__class__" => {
                Value::Class(*class, *exactness).into()
            }
            Value::Instance(..) | Value::Class(..) | Value::Super(_) => {
                self.answer(Question::Attribute(owner.clone(), name.into())).by(Evidence::Hierarchy)
            }
            Value::Rows(_, class, _) => self.attribute_of_rows(owner, *class, name),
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

    pub(super) fn member(&self, receiver: &Value, name: &str) -> Values {
        if let Some(modelled) = self.modelled_member(receiver, name, false) {
            return modelled;
        }
        let (class, exactness, skipped) = match *receiver {
            Value::Instance(class, exactness) | Value::Class(class, exactness) => {
                (class, exactness, 0)
            }
            Value::Super(class) => (class, Exactness::This, 1),
            _ => return Values::unknown(),
        };
        let ancestry = self.names.ancestry(class);
        let owners: Vec<_> = ancestry
            .order
            .iter()
            .skip(skipped)
            .copied()
            .filter(|&owner| self.names.declares(owner, name))
            .collect();
        if let Some(declared) =
            owners.iter().find_map(|&owner| self.declared_member(owner, receiver, exactness, name))
        {
            let is_method = |value: &Value| matches!(*value, Value::Method(it, ..) if self.names.for_scope(it).scope_name(it.scope) == Some(name));
            return match receiver {
                Value::Instance(..) if declared.known.iter().any(is_method) => declared
                    .with(owners.iter().map(|&owner| self.hiding_method(owner, name)).collect()),
                _ => declared,
            };
        }
        let in_body = owners.iter().find(|owner| {
            !self
                .names
                .for_scope(**owner)
                .bindings_named(owner.scope, self.names.current_name(**owner, name))
                .is_empty()
        });
        let mut values: Values = in_body
            .into_iter()
            .map(|&owner| self.class_variable(owner, receiver, exactness, name))
            .collect();
        if !matches!(receiver, Value::Super(_)) {
            values.add(owners.iter().map(|&owner| self.stored_by(owner, class, name)).collect());
        }
        if !self.names.in_workspace(class.file) || skipped > 0 {
            return if owners.is_empty() { self.undeclared(class) } else { values };
        }
        // Nothing declares its type, so every other place that may set it counts.
        if values.is_cut() {
            return values;
        }
        let elsewhere = match self.stored_elsewhere(class, exactness, receiver, name) {
            Ok(elsewhere) => elsewhere,
            Err(cause) if owners.is_empty() => {
                let missing = self.missing(class);
                return Values { rest: missing.rest.max(Some(cause)), ..missing };
            }
            Err(cause) => return values.with(Values::from(cause).because(Cause::Stores)),
        };
        if owners.is_empty()
            && (elsewhere.known.is_empty()
                || self.names.forwards(class)
                || !ancestry.unresolved.is_empty())
        {
            values.add(self.undeclared(class));
        }
        values.with(elsewhere).by(Evidence::Flow)
    }

    pub(crate) fn is_function(&self, object: NodeRef) -> Truth {
        self.eval(object).any(|value| matches!(value, Value::Function(_)))
    }

    fn undeclared(&self, class: ScopeRef) -> Values {
        match self.names.ancestry(class).unresolved.first() {
            Some(base) if base.contains('.') && !base.contains('(') => {
                Value::Unresolved(format!("{base}()").into()).into()
            }
            _ => self.missing(class),
        }
    }

    /// An attribute that `class` does not declare. ty may know it from `__getattr__`, from a record's
    /// decorator, or from a library's stubs.
    fn missing(&self, class: ScopeRef) -> Values {
        let ancestry = self.names.ancestry(class);
        if let Some(base) =
            ancestry.order.iter().find(|it| it.file.place(self.db) == Place::Installed)
        {
            return Values::unknown().because(Cause::Library(base.file));
        }
        let is_plain = self.names.in_workspace(class.file)
            && !self.names.forwards(class)
            && ancestry.unresolved.is_empty()
            && self.names.record(class).is_none_or(|it| it == Record::Model);
        Values::from(if is_plain { Unknown::Untyped } else { Unknown::Untraced })
            .because(Cause::Undeclared)
    }

    /// The member, if `owner` settles what it is: by an annotation, a `def`, a `class` or as an
    /// enum's member.
    pub(super) fn declared_member(
        &self,
        owner: ScopeRef,
        receiver: &Value,
        exactness: Exactness,
        name: &str,
    ) -> Option<Values> {
        let (index, current) = (self.names.for_scope(owner), self.names.current_name(owner, name));
        let bindings = index.bindings_named(owner.scope, current);
        if let Some(annotation) = self.member_annotation(owner, name) {
            let class = receiver.class().unwrap_or(owner);
            let unwrapped =
                matches!(receiver, Value::Instance(..)).then(|| self.unwrapped(annotation));
            let annotation = unwrapped.flatten().unwrap_or(annotation);
            let declared = self.declared_for(annotation, Specialized { owner, class });
            // What a type variable stands for is written where the object is made, for ty to read.
            if !declared.is_open() || self.is_type_parameter(owner, annotation.node) {
                let mut declared = self.through_descriptors(&declared);
                // A variable's default or bound, such as `Any`, is not all that ty knows.
                if declared.loss.cause == Cause::Any {
                    (declared.rest, declared.loss.cause) =
                        (Some(Unknown::Untraced), Cause::Annotation);
                }
                return Some(declared);
            }
        }
        let is_definition = |binding: &crate::index::Binding| {
            matches!(binding.bound, Bound::Function(_) | Bound::Class(_))
        };
        if !bindings.is_empty() && bindings.iter().all(is_definition) {
            return Some(self.class_variable(owner, receiver, exactness, name));
        }
        (!bindings.is_empty()
            && !name.starts_with('_')
            && self.names.is_enum(owner)
            && self.names.in_workspace(owner.file))
        .then(|| Value::Instance(owner, Exactness::Exact).into())
    }

    /// Whether the metaclass of `owner` may put something else in the place of a `field` object.
    ///
    /// ```python
    /// class Loan(models.Model):
    ///     book = models.ForeignKey(Book)    # `loan.book` is a `Book`
    /// ```
    fn may_be_installed_in(&self, field: ScopeRef, owner: ScopeRef) -> bool {
        let is_standard = |class: &ScopeRef| class.file.place(self.db) == Place::Stdlib;
        !is_standard(&field)
            && self.names.owners(field, "__get__").is_empty()
            && (!self.names.metaclasses(owner).iter().all(is_standard)
                || !self.names.ancestry(owner).unresolved.is_empty())
    }

    fn through_descriptors(&self, values: &Values) -> Values {
        values.then(|value| match value {
            Value::Instance(class, _) if !self.names.owners(*class, "__get__").is_empty() => {
                // Where ty cannot type a descriptor, it takes the attribute for what was last assigned.
                let is_typed = |getter: ScopeRef| {
                    getter.file.place(self.db) != Place::Stdlib
                        && self.names.for_scope(getter)[getter.scope].returns.is_some()
                };
                let getters = self.names.nearest_definitions(*class, "__get__");
                let cause = if getters.into_iter().any(is_typed) {
                    Unknown::Untraced
                } else {
                    Unknown::Hidden
                };
                Values::from(cause).because(Cause::Supplied)
            }
            _ => value.clone().into(),
        })
    }

    /// What the body of `owner` binds as `name`, as `receiver` sees it.
    pub(super) fn class_variable(
        &self,
        owner: ScopeRef,
        receiver: &Value,
        exactness: Exactness,
        name: &str,
    ) -> Values {
        let index = self.names.for_scope(owner);
        let class = Values::from(receiver.clone()).classes().next().unwrap_or(owner);
        let bound: Values = index
            .bindings_named(owner.scope, self.names.current_name(owner, name))
            .iter()
            .map(|binding| self.bound_value(owner.file, binding))
            .collect();
        self.through_descriptors(&bound).then(|value| {
            if matches!(*value, Value::Instance(it, _) if self.may_be_installed_in(it, owner)) {
                return Values::from(Unknown::Hidden).because(Cause::Supplied);
            }
            let Value::Function(function) = *value else { return value.clone().into() };
            let decorated =
                |name: &str| self.names.for_scope(function).has_decorator(function.scope, name);
            let method = Value::Method(function, class, exactness);
            match receiver {
                _ if decorated("setter") || decorated("deleter") => Values::default(),
                _ if decorated("staticmethod") => value.clone().into(),
                _ if decorated("classmethod") => method.into(),
                Value::Class(..) => value.clone().into(),
                _ if PROPERTIES.iter().any(|name| decorated(name)) => self.invoke(&method, None),
                // Another decorator may make a property of it, or anything else.
                _ if !self.keeps_result(function)
                    && self.names.for_scope(function).params(function.scope).len() == 1 =>
                {
                    Values::from(method).with(Values::unknown().because(Cause::Decorated))
                }
                _ => method.into(),
            }
        })
    }

    /// What the methods of `class` assign to `self.name`, where `self` is a `receiver`.
    pub(super) fn stored_by(&self, class: ScopeRef, receiver: ScopeRef, name: &str) -> Values {
        let name = self.names.current_name(class, name);
        if self.names.for_scope(class).fields(class.scope, name).is_empty() {
            return Values::default();
        }
        let stores =
            self.names.index(class.file).fields(class.scope, name).iter().map(|field| field.store);
        let stores = stores.filter(|store| store.value.is_some() || store.annotation.is_some());
        self.union(stores.map(|store| {
            let seen_as = Specialized { owner: class, class: receiver };
            let given = store.value.and_then(|value| self.specialized_parameter(value, seen_as));
            given.unwrap_or_else(|| self.assigned(class.file, store.value, store.annotation))
        }))
    }

    /// What the methods of `class` assign to `self.name` in place of a method. A wrapper of that
    /// method passes for it.
    fn hiding_method(&self, class: ScopeRef, name: &str) -> Values {
        if !self.names.in_workspace(class.file)
            || self.names.for_scope(class).fields(class.scope, name).is_empty()
        {
            return Values::default();
        }
        let index = self.names.index(class.file);
        let values = index.fields(class.scope, name).iter().filter_map(|field| field.store.value);
        // A variable of that name, or another object's member, is not the method.
        let is_method =
            |it| index.receiver(it).is_some_and(|it| index.class_of_receiver(it).is_some());
        values
            .filter(|&value| !index.nodes_named_in(name, index[value].range).any(is_method))
            .map(|value| self.eval(class.file.node(value)).by(Evidence::Flow))
            .collect()
    }
}
