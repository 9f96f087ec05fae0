//! The values that an expression may have, followed backwards to where they are made.

use super::loss::{Cause, Loss};
use super::memo::Question;
use super::{Effort, Exactness, Flow, Unknown, Value, Values};
use crate::db::{File, Place};
use crate::index::{
    Binding, Bound, Container, Guard, ImportForm, Kind, NodeId, Op, ParamKind, Resolution, ScopeId,
    ScopeKind,
};
use crate::names::{NodeRef, ScopeRef, Symbol};
use crate::report::Evidence;

impl Flow<'_> {
    /// The values of the expression that a question is about.
    pub(crate) fn values(&self, at: NodeRef) -> Values {
        let values = self.eval(at);
        let ask_ty = self.effort.get() == Effort::Types
            && values.rest != Some(Unknown::Untyped)
            && (values.known.is_empty()
                || !values.known.iter().all(|it| matches!(it, Value::Unresolved(_))));
        ask_ty.then(|| self.inferred(at)).flatten().unwrap_or(values)
    }

    /// The least effort that knows all the values of `at`, in the order in which a judge tries them.
    pub(crate) fn least_effort(&self, at: NodeRef) -> Option<Effort> {
        let rest = |effort| self.with_effort(effort, || self.values(at)).rest;
        let efforts = [Effort::Local, Effort::Flow, Effort::Types, Effort::FlowWithTypes];
        let may_ask_ty = |it: &Effort| {
            !matches!(it, Effort::Types | Effort::FlowWithTypes)
                || rest(Effort::Flow) < Some(Unknown::Hidden)
        };
        efforts.into_iter().take_while(may_ask_ty).find(|&effort| rest(effort).is_none())
    }

    pub(crate) fn eval(&self, at: NodeRef) -> Values {
        match self.names.for_node(at)[at.node].kind {
            Kind::Str { .. } | Kind::Sequence(..) | Kind::Dict(_) | Kind::Comprehension { .. } => {
                Value::Literal(at).into()
            }
            Kind::Formatted(_)
            | Kind::Bytes
            | Kind::Number
            | Kind::Bool(_)
            | Kind::Not(_)
            | Kind::Slice => Value::Scalar.into(),
            Kind::None | Kind::Ellipsis => Value::None.into(),
            _ => self.answer(Question::Value(at)),
        }
    }

    pub(super) fn expression(&self, at: NodeRef) -> Values {
        let (mut values, met) = self.watching_limits(|| self.evaluate(at));
        let ask_ty = met.is_none()
            && values.rest == Some(Unknown::Untraced)
            && self.effort.get() == Effort::FlowWithTypes;
        if let Some(inferred) = ask_ty.then(|| self.inferred(at)).flatten() {
            return inferred;
        }
        match values.loss.at {
            None if values.is_open() => values.loss.at = Some(at),
            // The user can do nothing about a place in a library.
            Some(place)
                if self.names.in_workspace(at.file) && !self.names.in_workspace(place.file) =>
            {
                values.loss = Loss::new(Cause::Library(place.file), at);
            }
            _ => {}
        }
        values
    }

    fn evaluate(&self, at: NodeRef) -> Values {
        let (index, file) = (self.names.for_node(at), at.file);
        let eval = |node| self.eval(file.node(node));
        match index[at.node].kind {
            Kind::Name { .. } => self.narrowed(at, || self.variable(at)),
            Kind::Attr { value, name, .. } => self.narrowed(at, || {
                let values = self.attribute(&eval(value), &index[name]);
                let is_generic =
                    values.is_open() && matches!(values.loss.cause, Cause::Annotation | Cause::Any);
                is_generic
                    .then(|| self.as_annotated(file.node(value), &index[name]))
                    .flatten()
                    .unwrap_or(values)
            }),
            Kind::PatternKeyword { class, name } => {
                self.attribute(&self.instances(&eval(class)), &index[name])
            }
            Kind::Call { .. } => self.call(at).by(Evidence::Type),
            Kind::Lambda(function) => Value::Function(file.scope(function)).into(),
            Kind::Same(inner) | Kind::Keyword { value: inner, .. } => eval(inner),
            Kind::Either(_, operands) => {
                index[operands].iter().map(|&operand| eval(operand)).collect()
            }
            Kind::Pair { key, value } => {
                Values::collection(Container::Tuple, [eval(key), eval(value)])
            }
            Kind::Subscript { value, index: key, .. } => {
                self.narrowed(at, || self.subscript(file.node(value), file.node(key)))
            }
            Kind::Element(of) | Kind::Star(of) => self.elements(&eval(of)),
            Kind::Item { of, index: position } => eval(of).then(|whole| self.item(whole, position)),
            Kind::InstanceOf(classes) => self.instances(&eval(classes)),
            Kind::Await(inner) => eval(inner).then(|pending| match pending {
                Value::Collection(Container::Iterator, parts) => parts[0].clone(),
                other => self.beyond(other),
            }),
            Kind::Entered(manager) => eval(manager).then(|manager| match manager {
                Value::Collection(Container::Iterator, parts) => parts[0].clone(),
                Value::Instance(class, _) if self.names.owners(*class, "__enter__").is_empty() => {
                    self.elements(&self.call_method(manager, "__aenter__"))
                }
                _ => self.call_method(manager, "__enter__"),
            }),
            Kind::Binary { op: Op::Equal | Op::NotEqual | Op::Contains, .. } => {
                Value::Scalar.into()
            }
            Kind::Binary { op, left, right } => self.operation(op, &eval(left), || eval(right)),
            _ => Values::unknown(),
        }
    }

    fn operation(&self, op: Op, left: &Values, right: impl Fn() -> Values) -> Values {
        left.then(|operand| match (self.container(operand), operand) {
            (Some(Container::Dict), _)
            | (None, Value::Instance(..) | Value::Class(..) | Value::Unresolved(_)) => {
                self.beyond(operand)
            }
            (Some(_), _) => Values::collection(
                Container::List,
                [self.elements(&operand.clone().into()).with(if op == Op::Other {
                    Values::default()
                } else {
                    self.elements(&right())
                })],
            ),
            _ if op == Op::Modulo => Value::Scalar.into(),
            _ => right().then(|other| {
                if matches!(other, Value::Scalar | Value::Literal(_))
                    && self.container(other).is_none()
                {
                    Value::Scalar.into()
                } else {
                    Values::unknown()
                }
            }),
        })
    }

    /// The result of an operation on `value` that flow does not model.
    pub(super) fn beyond(&self, value: &Value) -> Values {
        match value {
            Value::None => Values::default(),
            Value::Unresolved(path) => Value::Unresolved(if path.ends_with("()") {
                path.clone()
            } else {
                format!("{path}()").into()
            })
            .into(),
            _ => Values::unknown(),
        }
    }

    /// Instances of the classes in `classes`, which may be nested in tuples.
    pub(crate) fn instances(&self, classes: &Values) -> Values {
        let instances = classes.then(|class| match class {
            Value::Class(class, Exactness::This) => Value::Instance(*class, Exactness::This).into(),
            Value::Class(class, _) => Value::Instance(*class, Exactness::OrSubclass).into(),
            Value::Literal(_) | Value::Collection(..) if self.step().is_ok() => {
                self.instances(&self.elements(&class.clone().into()))
            }
            other => self.beyond(other),
        });
        instances.by(Evidence::Hierarchy)
    }

    /// Applies the `isinstance` tests that hold at `at`.
    fn narrowed(&self, at: NodeRef, plain: impl FnOnce() -> Values) -> Values {
        let index = self.names.for_node(at);
        let variable = index.has_guards().then(|| index.root_variable(at.node)).flatten();
        let Some((owner, root)) = variable else { return plain() };
        let (range, text) = (index[at.node].range, index.text(index[at.node].range));
        let holds_here = |guard: &&Guard| {
            let is_same = || {
                guard.subject != at.node
                    && index.text(index[guard.subject].range).split(":=").next().map(str::trim)
                        == Some(text)
            };
            let rebinds = |binding: &Binding| {
                (guard.range.start()..=range.start()).contains(&binding.reach.start())
                    && index[owner].kind != ScopeKind::Comprehension
            };
            let is_stored = || {
                text != &index[root]
                    && index.stores().iter().any(|store| {
                        guard.range.contains_range(index[store.target].range)
                            && index.text(index[store.target].range) == text
                    })
            };
            guard.range.contains_range(range)
                && is_same()
                && !index.bindings(owner, root).iter().any(rebinds)
                && !is_stored()
        };
        let mut values = plain();
        for guard in index.guards_of((owner, root)).iter().filter(holds_here) {
            let tested = self.instances(&self.eval(at.file.node(guard.classes)));
            let is_tested = |value: &Value| match value {
                Value::Instance(class, _) => {
                    tested.classes().any(|tested| self.names.derives(*class, tested))
                }
                _ => false,
            };
            if !guard.held {
                values.known.retain(|value| !is_tested(value));
            } else if !tested.is_open()
                && (values.is_open()
                    || values.known.is_empty()
                    || !values.known.iter().all(is_tested))
            {
                // A container keeps what is known of its elements.
                let containers = values.known.iter().filter(|value| {
                    self.container(value).is_some()
                        && tested.classes().all(|class| class.file.place(self.db) == Place::Stdlib)
                });
                values = containers
                    .cloned()
                    .map(Values::from)
                    .collect::<Values>()
                    .with(tested)
                    .by(Evidence::Type);
            }
        }
        values
    }

    fn variable(&self, at: NodeRef) -> Values {
        let index = self.names.for_node(at);
        let Some(name) = index[at.node].name() else { return Values::unknown() };
        match index.resolve(at.node) {
            Resolution::In(scope) if scope != ScopeId::MODULE => {
                let declared =
                    index.bindings(scope, name).iter().find(|binding| binding.annotation.is_some());
                let reaching: Vec<_> = index.reaching(at.node, scope, name).collect();
                let assigned = || self.bound_values(at.file, &reaching);
                match declared.map(|binding| self.bound_value(at.file, binding)) {
                    Some(declared)
                        if reaching.iter().any(|binding| binding.annotation.is_some())
                            && !declared.is_open() =>
                    {
                        declared
                    }
                    Some(declared) => Some(assigned())
                        .filter(|values| !values.is_open() && !values.known.is_empty())
                        .unwrap_or(declared),
                    None => assigned(),
                }
            }
            _ if index[at.node].scope == ScopeId::MODULE
                && index.bindings(ScopeId::MODULE, name).len() > 1
                && index.imports.iter().all(|import| import.form != ImportForm::Star) =>
            {
                let reaching: Vec<_> = index.reaching(at.node, ScopeId::MODULE, name).collect();
                self.bound_values(at.file, &reaching)
            }
            _ => match self.names.name_origins(at) {
                symbols if symbols.is_empty() => {
                    self.builtin(&index[name]).unwrap_or_else(Values::unknown)
                }
                symbols => {
                    symbols.iter().map(|symbol| self.symbol_value(symbol, &index[name])).collect()
                }
            },
        }
    }

    pub(crate) fn builtin(&self, name: &str) -> Option<Values> {
        Some(self.symbol_value(&self.names.builtin_symbol(name)?, name))
    }

    pub(crate) fn symbol_value(&self, symbol: &Symbol, name: &str) -> Values {
        match symbol {
            Symbol::Module(module) => Value::Module(*module).into(),
            Symbol::Unresolved(path) => Value::Unresolved(path.clone()).into(),
            Symbol::In(scope) if let Some(moved) = self.names.new_home(*scope, name) => {
                self.attribute(&Value::Module(moved.home).into(), &moved.new)
            }
            Symbol::In(scope) => {
                let current = self.names.current_name(*scope, name);
                match self.names.for_scope(*scope).bindings_named(scope.scope, current) {
                    [only] if matches!(only.bound, Bound::Class(_) | Bound::Function(_)) => {
                        self.bound_value(scope.file, only)
                    }
                    _ => self.answer(Question::Variable(*scope, name.into())),
                }
            }
        }
    }

    pub(super) fn shared_variable(&self, scope: ScopeRef, name: &str) -> Values {
        let current = self.names.current_name(scope, name);
        let bindings = self.names.for_scope(scope).bindings_named(scope.scope, current);
        let declared = bindings
            .iter()
            .find(|binding| binding.annotation.is_some())
            .map(|binding| self.bound_value(scope.file, binding));
        declared.filter(|declared| !declared.is_open()).unwrap_or_else(|| {
            let values = self.union(bindings.iter().map(|it| self.bound_value(scope.file, it)));
            // Other modules may put another object there, or fill in a placeholder.
            let is_object = |value: &Value| matches!(value, Value::Instance(..) | Value::None);
            if scope.scope != ScopeId::MODULE || !values.known.iter().all(is_object) {
                return values;
            }
            let values = values.with(self.set_from_outside(scope.file, name));
            let is_placeholder = values.known.iter().all(|value| *value == Value::None);
            if is_placeholder { values.with(Values::unknown()) } else { values }
        })
    }

    pub(super) fn bound_value(&self, file: File, binding: &Binding) -> Values {
        let index = self.names.for_node(file.node(binding.node));
        if let Bound::Param(position) = binding.bound {
            return self.parameter(file.scope(binding.scope), position);
        }
        let value = match binding.bound {
            Bound::Value(value) => Some(value),
            _ => None,
        };
        if binding.annotation.is_some() || value.is_some() {
            return self.assigned(file, value, binding.annotation);
        }
        match binding.bound {
            Bound::Function(function) => Value::Function(file.scope(function)).into(),
            Bound::Class(class) => Value::Class(file.scope(class), Exactness::Exact).into(),
            Bound::Import(import) => {
                let name = match index[import].form {
                    ImportForm::Member(member) => index.name_of(member).unwrap_or_default(),
                    _ => "",
                };
                self.names
                    .imported(file, import)
                    .iter()
                    .map(|symbol| self.symbol_value(symbol, name))
                    .collect()
            }
            Bound::Augmented(more) => self.added(file.node(more)),
            _ => Values::default(),
        }
    }

    /// What `target += more` adds to the alternatives of `target`.
    pub(super) fn added(&self, more: NodeRef) -> Values {
        self.eval(more).then(|more| {
            if self.container(more).is_some() { more.clone().into() } else { Values::default() }
        })
    }

    /// What a variable or attribute holds, by its annotation, or else by what is assigned.
    pub(super) fn assigned(
        &self,
        file: File,
        value: Option<NodeId>,
        annotation: Option<NodeId>,
    ) -> Values {
        let declared = annotation.map(|annotation| self.declared(file.node(annotation)));
        match (declared, value) {
            (Some(declared), _) if !declared.is_open() => declared,
            (declared, Some(value)) => {
                let values = self.eval(file.node(value));
                // Under `Any` or `object`, `None` is a placeholder for what is put there later.
                let placeholder =
                    declared.is_some() && values.known.iter().all(|value| *value == Value::None);
                if placeholder { Values::unknown() } else { values }
            }
            (declared, None) => Values::unknown().lost(declared.unwrap_or_default().loss),
        }
    }

    fn parameter(&self, function: ScopeRef, position: u32) -> Values {
        let index = self.names.for_scope(function);
        let param = &index.params(function.scope)[position as usize];
        if let (0, Some(class), true) = (
            position,
            index.class_of(function.scope),
            param.kind.takes_position() && !index.has_decorator(function.scope, "staticmethod"),
        ) {
            let takes_class = index.has_decorator(function.scope, "classmethod")
                || matches!(
                    index.scope_name(function.scope),
                    Some("__new__" | "__init_subclass__" | "__class_getitem__")
                );
            let receiver = if takes_class { Value::Class } else { Value::Instance };
            let own = Values::from(receiver(function.file.scope(class), Exactness::This))
                .by(Evidence::Hierarchy);
            // A mixin may say what it is mixed into.
            let host = param
                .annotation
                .map(|annotation| self.declared(function.file.node(annotation)))
                .filter(|host| !host.is_open());
            return host
                .filter(|host| {
                    host.classes().all(|host| !self.names.derives(function.file.scope(class), host))
                })
                .map_or(own.clone(), |host| own.with(host));
        }
        let declared = param.annotation.map_or_else(Values::unknown, |annotation| {
            self.declared(function.file.node(annotation))
        });
        match param.kind {
            ParamKind::Kwargs => Value::Kwargs(function).into(),
            ParamKind::Args if !declared.is_open() => {
                Values::collection(Container::List, [declared])
            }
            _ if !declared.is_open() => declared,
            _ => {
                let passed = self.answer(Question::Argument(function, position)).by(Evidence::Flow);
                if param.kind == ParamKind::Args {
                    Values::collection(Container::List, [passed])
                } else {
                    passed
                }
            }
        }
    }

    /// The module whose dotted name is the value of `name`.
    pub(super) fn imported_by_name(&self, name: NodeRef) -> Values {
        let index = self.names.for_node(name);
        match (index.string(name.node), index.name_of(name.node)) {
            (Some(dotted), _) => self.names.module_named(name.file, dotted).map_or(
                if dotted.starts_with('.') {
                    Value::AnyModule
                } else {
                    Value::Unresolved(dotted.into())
                },
                Value::Module,
            ),
            (_, Some("__name__")) if matches!(index[name.node].kind, Kind::Name { .. }) => {
                Value::Module(self.names.layout.module_of(self.db, name.file))
            }
            _ => Value::AnyModule,
        }
        .into()
    }
}
