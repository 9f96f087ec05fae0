//! What calls return.

use std::sync::Arc;

use super::generics::Specialized;
use super::loss::Cause;
use super::memo::Question;
use super::{Call, Exactness, Flow, Value, Values};
use crate::index::{Bound, Container, Kind, NodeId};
use crate::models::standard::MOCK_MAKERS;
use crate::models::standard::TRANSPARENT;
use crate::names::{NodeRef, ScopeRef};
use crate::report::Evidence;

impl Flow<'_> {
    pub(super) fn call(&self, at: NodeRef) -> Values {
        let index = self.names.for_node(at);
        let callee = at.file.node(index.callee(at.node));
        if let Some(known) =
            self.names.qualified(callee).and_then(|name| self.library_call(at, &name))
        {
            return known;
        }
        if let Some(modelled) = self.modelled_call(at) {
            return modelled;
        }
        if let Some(replaced) = self.patched(at) {
            // pytest-mock's `mocker.patch` gives the mock itself, and `mock.patch` something to enter.
            let is_started = self.names.qualified(callee).is_none();
            return if is_started {
                replaced
            } else {
                Values::collection(Container::Iterator, [replaced])
            };
        }
        match index[callee.node].kind {
            Kind::Attr { value, name, .. } => self.eval(at.file.node(value)).then(|receiver| {
                let method = || {
                    self.attribute(&receiver.clone().into(), &index[name])
                        .then(|method| self.invoke(method, Some(at)))
                };
                let known = self.modelled_member(receiver, &index[name], true);
                known
                    .or_else(|| self.builtin_method(receiver, &index[name], at))
                    .unwrap_or_else(method)
            }),
            _ => self.eval(callee).then(|callee| self.invoke(callee, Some(at))),
        }
    }

    /// Calls of the standard library whose result depends on their arguments.
    fn library_call(&self, at: NodeRef, callee: &str) -> Option<Values> {
        let index = self.names.for_node(at);
        let node = |position| index.positional(at.node, position).map(|node| at.file.node(node));
        let argument = |position| node(position).map(|node| self.eval(node));
        let elements = |position| argument(position).map(|values| self.elements(&values));
        let iterator = |element| Values::collection(Container::Iterator, [element]);
        Some(match callee {
            "builtins.super" => match argument(0) {
                Some(class) => class.then(|class| {
                    if let Value::Class(class, _) = class {
                        Value::Super(*class).into()
                    } else {
                        Values::unknown()
                    }
                }),
                None => {
                    Value::Super(at.file.scope(index.enclosing_class(index[at.node].scope)?)).into()
                }
            },
            "builtins.type" if node(1).is_none() => argument(0)?.then(|value| match value {
                Value::Instance(class, exactness) => Value::Class(*class, *exactness).into(),
                other => self.beyond(other),
            }),
            "builtins.type" => Values::unknown(),
            "builtins.getattr" => match index.string(node(1)?.node) {
                Some(name) => {
                    self.attribute(&argument(0)?, name).with(argument(2).unwrap_or_default())
                }
                None => Values::unknown(),
            },
            "builtins.str" | "builtins.int" | "builtins.float" | "builtins.bool"
            | "builtins.bytes" | "builtins.len" | "builtins.repr" => Value::Scalar.into(),
            "builtins.dict"
            | "builtins.list"
            | "builtins.set"
            | "collections.OrderedDict"
            | "collections.deque"
                if index
                    .arguments(at.node)
                    .iter()
                    .all(|&argument| matches!(index[argument].kind, Kind::Keyword { .. })) =>
            {
                Value::Literal(at).into()
            }
            "builtins.list" | "builtins.tuple" | "builtins.sorted" | "builtins.set"
            | "builtins.frozenset" | "builtins.reversed" | "builtins.iter" => {
                Values::collection(Container::List, [elements(0).unwrap_or_else(Values::unknown)])
            }
            "builtins.filter" => iterator(elements(1)?),
            "builtins.enumerate" => {
                iterator(Values::collection(Container::Tuple, [Value::Scalar.into(), elements(0)?]))
            }
            "builtins.zip" if node(0).is_some() => {
                iterator(Values::collection(Container::Tuple, (0..).map_while(elements)))
            }
            "builtins.next" => elements(0)?.with(argument(1).unwrap_or_default()),
            "builtins.min" | "builtins.max"
                if node(1).is_none() && index.keyword(at.node, "default").is_none() =>
            {
                elements(0)?
            }
            "builtins.object.__new__" => self.instances(&argument(0)?),
            "builtins.staticmethod"
            | "builtins.classmethod"
            | "copy.copy"
            | "copy.deepcopy"
            | "copy.replace"
            | "dataclasses.replace"
            | "attrs.evolve"
            | "weakref.proxy"
            | "functools.update_wrapper"
            | "functools.cache" => argument(0)?,
            "functools.partial" | "functools.partialmethod" => {
                argument(0)?.then(|callee| match callee {
                    Value::Partial(_) => callee.clone().into(),
                    _ => Value::Partial(Arc::new(callee.clone())).into(),
                })
            }
            "pytest.param" => Values::collection(Container::Tuple, (0..).map_while(argument)),
            "contextlib.closing" => iterator(argument(0)?),
            "typing.cast" => Some(self.declared(node(0)?))
                .filter(|declared| !declared.is_open())
                .or_else(|| argument(1))?,
            "importlib.import_module" | "pytest.importorskip" => self.imported_by_name(node(0)?),
            "builtins.__import__" => Value::AnyModule.into(),
            name if name
                .strip_prefix("unittest.mock.")
                .is_some_and(|it| MOCK_MAKERS.contains(&it)) =>
            {
                let spec = index
                    .argument(at.node, 0, "spec")
                    .or_else(|| index.keyword(at.node, "spec_set"));
                let Some(spec) = spec else { return Some(Value::Mock(at).into()) };
                self.eval(at.file.node(spec)).then(|spec| match spec {
                    Value::Class(class, _) | Value::Instance(class, _) => {
                        Value::Instance(*class, Exactness::Exact).into()
                    }
                    Value::Module(_) | Value::Function(_) => spec.clone().into(),
                    _ => Values::unknown(),
                })
            }
            _ => return None,
        })
    }

    fn builtin_method(&self, receiver: &Value, method: &str, call: NodeRef) -> Option<Values> {
        let whole = || Values::from(receiver.clone());
        let listing = |element| Values::collection(Container::List, [element]);
        let default = || {
            self.names
                .for_node(call)
                .positional(call.node, 1)
                .map_or(Value::None.into(), |default| self.eval(call.file.node(default)))
        };
        Some(match (self.container(receiver), method) {
            (Some(_), "copy") => whole(),
            (Some(Container::Dict), "get" | "pop" | "setdefault") => {
                self.mapped(receiver).with(default())
            }
            (Some(Container::Dict), "keys") => listing(self.elements(&whole())),
            (Some(Container::Dict), "values") => listing(self.mapped(receiver)),
            (Some(Container::Dict), "items") => listing(self.pairs(receiver)),
            (Some(_), "pop" | "popleft") | (Some(Container::Iterator), "start") => {
                self.elements(&whole())
            }
            (Some(_), _) => Values::unknown(),
            (None, "split" | "rsplit" | "splitlines" | "partition" | "rpartition")
                if matches!(receiver, Value::Scalar | Value::Literal(_)) =>
            {
                listing(Value::Scalar.into())
            }
            (None, _) if matches!(receiver, Value::Scalar | Value::Literal(_)) => {
                Value::Scalar.into()
            }
            (None, "_replace") if matches!(receiver, Value::Instance(..)) => whole(),
            (None, "__new__") => self.instances(
                &self.eval(call.file.node(self.names.for_node(call).positional(call.node, 0)?)),
            ),
            _ => return None,
        })
    }

    pub(super) fn call_method(&self, receiver: &Value, method: &str) -> Values {
        self.attribute(&receiver.clone().into(), method).then(|method| self.invoke(method, None))
    }

    pub(super) fn invoke(&self, callee: &Value, call: Option<NodeRef>) -> Values {
        let is_class = |path: &str| {
            let name = path.rsplit('.').next().unwrap_or_default();
            !path.contains('(')
                && name.starts_with(char::is_uppercase)
                && name.contains(char::is_lowercase)
        };
        match *callee {
            Value::Class(class, Exactness::Exact) if self.picks_a_subclass(class) => {
                Value::Instance(class, Exactness::OrSubclass).into()
            }
            Value::Class(class, exactness) => Value::Instance(class, exactness).into(),
            Value::Function(function) => self.returned(function, call, 0),
            Value::Method(function, class, exactness) => {
                let mut results = self
                    .specialized_result(function, class)
                    .unwrap_or_else(|| self.returned(function, call, 1));
                let index = self.names.for_scope(function);
                // An annotation binds overrides too. Without one, each may return something else.
                if exactness != Exactness::Exact && index[function.scope].returns.is_none() {
                    let name = index.scope_name(function.scope).unwrap_or_default();
                    results.add(self.overriders(class, name).map_or_else(Values::from, |owners| {
                        let overrides =
                            owners.iter().flat_map(|&it| self.names.defined_in(it, name));
                        let getters = overrides.filter(|it| {
                            !self.names.for_scope(*it).has_decorator(it.scope, "setter")
                        });
                        self.union(getters.map(|other| self.returned(other, call, 1)))
                    }));
                }
                results.then(|result| match *result {
                    Value::Instance(own, Exactness::This) if self.names.derives(class, own) => {
                        Value::Instance(class, exactness).into()
                    }
                    Value::Class(own, Exactness::This) if self.names.derives(class, own) => {
                        Value::Class(class, exactness).into()
                    }
                    _ => result.clone().into(),
                })
            }
            Value::Partial(ref inner) => self.invoke(inner, None),
            // A class that is given nothing can make nothing of the workspace's.
            Value::Unresolved(ref path)
                if is_class(path)
                    && call.is_some_and(|it| {
                        self.names.for_node(it).arguments(it.node).is_empty()
                    }) =>
            {
                Value::Unresolved(format!("{path}{}", Value::MADE_OF_NOTHING).into()).into()
            }
            Value::Instance(..) if self.step().is_ok() => self.call_method(callee, "__call__"),
            _ => self.beyond(callee),
        }
    }

    /// A `__new__` may pick the class, as that of `Path` does, and so may a metaclass's `__call__`.
    fn picks_a_subclass(&self, class: ScopeRef) -> bool {
        let has_own = |class, name| {
            self.names
                .owners(class, name)
                .first()
                .is_some_and(|it| self.names.in_workspace(it.file))
        };
        has_own(class, "__new__")
            || self.names.metaclasses(class).into_iter().any(|it| has_own(it, "__call__"))
    }

    /// What `call` gets from `function`, whose first `bound` parameters are already filled.
    fn returned(&self, function: ScopeRef, call: Option<NodeRef>, bound: usize) -> Values {
        if !self.keeps_result(function) {
            return Values::unknown().because(Cause::Decorated);
        }
        let own = call.and_then(|call| self.handed_back(function, call, bound));
        own.filter(|own| !own.is_open()).unwrap_or_else(|| self.result(function))
    }

    /// A function that hands back a parameter gives each caller its own argument.
    fn handed_back(&self, function: ScopeRef, call: NodeRef, bound: usize) -> Option<Values> {
        let header = &self.names.for_scope(function)[function.scope];
        let declared = header.returns.map(|it| self.declared(function.file.node(it)));
        if !self.names.in_workspace(function.file)
            || declared.is_some_and(|it| it.closed().is_ok_and(|all| all.len() <= 1))
        {
            return None;
        }
        let index = self.names.index(function.file);
        let (scope, call) = (&index[function.scope], Call::new(&self.names, call, function, bound));
        let position = |result| self.parameter_read(function, result).filter(|&it| it >= bound);
        if scope.is_generator || scope.is_async {
            return None;
        }
        index[scope.results].iter().find_map(|&result| position(result))?;
        let results = index[scope.results].iter().map(|&result| match position(result) {
            Some(position) => Some(self.eval(call.argument_for(position)?)),
            None => Some(self.eval(function.file.node(result))),
        });
        Some(results.collect::<Option<Values>>()?.by(Evidence::Flow))
    }

    /// What the annotation of the method `function` says for a `class` that gives its type arguments.
    fn specialized_result(&self, function: ScopeRef, class: ScopeRef) -> Option<Values> {
        let index = self.names.for_scope(function);
        let owner = function.file.scope(index.class_of(function.scope)?);
        let annotation = function.file.node(index[function.scope].returns?);
        let is_plain = !index[function.scope].is_async
            && index[index[function.scope].decorators].iter().all(|&it| {
                matches!(index.name_of(it), Some("property" | "cached_property" | "final"))
            });
        (is_plain && owner != class && !self.type_parameters(owner).is_empty())
            .then(|| self.declared_for(annotation, Specialized { owner, class }))
            .filter(|declared| !declared.is_open())
    }

    /// The position of the parameter of `function` that `node` reads, if nothing else binds it.
    pub(crate) fn parameter_read(&self, function: ScopeRef, node: NodeId) -> Option<usize> {
        let index = self.names.index(function.file);
        let Kind::Name { name, .. } = index[node].kind else { return None };
        match index.bindings(function.scope, name) {
            [crate::index::Binding { bound: Bound::Param(position), .. }]
                if index.lookup(index[node].scope, name) == function.scope =>
            {
                Some(*position as usize)
            }
            _ => None,
        }
    }

    /// What calling the undecorated `function` gives.
    pub(super) fn result(&self, function: ScopeRef) -> Values {
        self.answer(Question::Result(function))
    }

    pub(super) fn result_of_body(&self, function: ScopeRef) -> Values {
        let header = &self.names.for_scope(function)[function.scope];
        let unannotated = || Values::unknown().because(Cause::Library(function.file));
        let declared =
            header.returns.map_or_else(unannotated, |it| self.declared(function.file.node(it)));
        let is_stub = !self.names.in_workspace(function.file)
            || function.file.path(self.db).ends_with(".pyi");
        let (values, is_generator) = if !declared.is_open() || is_stub {
            (
                declared,
                header.is_async && self.names.index(function.file)[function.scope].is_generator,
            )
        } else {
            let index = self.names.index(function.file);
            let results = index[index[function.scope].results].iter();
            let results = self.union(results.map(|&result| self.eval(function.file.node(result))));
            let is_generator = index[function.scope].is_generator;
            (
                if is_generator {
                    Values::collection(Container::Iterator, [results])
                } else {
                    results
                }
                .by(Evidence::Flow),
                is_generator,
            )
        };
        if header.is_async && !is_generator {
            Values::collection(Container::Iterator, [values])
        } else {
            values
        }
    }

    /// Whether the decorators of `function` leave its callers and its result as they are.
    pub(super) fn keeps_result(&self, function: ScopeRef) -> bool {
        let index = self.names.for_scope(function);
        index[index[function.scope].decorators]
            .iter()
            .all(|&decorator| self.is_transparent(function.file.node(decorator)))
    }

    /// Whether a decorator may have put an object of a class that matters in the place of
    /// `function`.
    pub(crate) fn may_be_replaced(&self, function: ScopeRef) -> bool {
        let index = self.names.for_scope(function);
        index[index[function.scope].decorators].iter().any(|&decorator| {
            // A library's decorator does not make objects of the workspace's classes.
            let is_ours = |value: &Value| match *value {
                Value::Function(it)
                | Value::Method(it, ..)
                | Value::Class(it, _)
                | Value::Instance(it, _) => self.names.in_workspace(it.file),
                _ => false,
            };
            let (maker, decorator) =
                (function.file.node(index.callee(decorator)), function.file.node(decorator));
            (self.names.is_following_library() || self.eval(maker).any(is_ours).is_seen())
                && !self.is_transparent(decorator)
                && self.wrappers(decorator).is_none()
        })
    }

    /// What the outermost decorator of `function` gives for it.
    pub(crate) fn decorated(&self, function: ScopeRef) -> Values {
        let index = self.names.for_scope(function);
        let outermost = index[index[function.scope].decorators].first();
        let makers =
            outermost.map_or_else(Values::unknown, |&it| self.eval(function.file.node(it)));
        makers.then(|maker| self.invoke(maker, None))
    }

    fn is_transparent(&self, decorator: NodeRef) -> bool {
        let index = self.names.for_node(decorator);
        index.callee_name(decorator.node).is_some_and(|name| TRANSPARENT.contains(&name))
            || self.wrappers(decorator).is_some_and(|wrappers| {
                wrappers.iter().all(|&(maker, wrapper)| self.hands_on(maker, wrapper))
            })
    }

    /// The functions that a workspace decorator puts in place of the decorated one, each with the
    /// function that makes it. None, if it returns the decorated function itself.
    pub(crate) fn wrappers(&self, decorator: NodeRef) -> Option<Vec<(ScopeRef, ScopeRef)>> {
        let makers = self.eval(decorator);
        let mut wrappers = Vec::new();
        for maker in &makers.known {
            let (Value::Function(maker), false) = (maker, makers.is_open()) else { return None };
            let index = self.names.index(maker.file);
            index[index[maker.scope].results]
                .first()
                .filter(|_| self.names.in_workspace(maker.file))?;
            for &result in &index[index[maker.scope].results] {
                let result = match index.callee_name(result) {
                    Some("cast") => index.positional(result, 1)?,
                    Some("update_wrapper") => index.positional(result, 0)?,
                    _ => result,
                };
                if self.parameter_read(*maker, result) != Some(0) {
                    let [wrapper] = self.names.defined_in(*maker, index.name_of(result)?)[..]
                    else {
                        return None;
                    };
                    wrappers.push((*maker, wrapper));
                }
            }
        }
        (!makers.known.is_empty()).then_some(wrappers)
    }

    /// Whether `wrapper` only ever returns what the function given to `maker` does, called with
    /// the wrapper's own arguments.
    fn hands_on(&self, maker: ScopeRef, wrapper: ScopeRef) -> bool {
        let index = self.names.index(wrapper.file);
        let is_delegation = |node: NodeId| {
            let call = if let Kind::Await(call) = index[node].kind { call } else { node };
            let passes = |(position, &argument): (usize, &NodeId)| match index[argument].kind {
                Kind::Star(inner) | Kind::DoubleStar(inner) => {
                    self.parameter_read(wrapper, inner).is_some()
                }
                _ => self.parameter_read(wrapper, argument) == Some(position),
            };
            call != index.callee(call)
                && self.parameter_read(maker, index.callee(call)) == Some(0)
                && index.arguments(call).iter().enumerate().all(passes)
        };
        let gives = |&result: &NodeId| match index
            .name_of(result)
            .map(|name| index.bindings_named(wrapper.scope, name))
        {
            Some([crate::index::Binding { bound: Bound::Value(value), .. }]) => {
                is_delegation(*value)
            }
            _ => is_delegation(result),
        };
        let results = &index[index[wrapper.scope].results];
        !results.is_empty() && !index[wrapper.scope].is_generator && results.iter().all(gives)
    }
}
