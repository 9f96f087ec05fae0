//! What an annotation says that a value is.

use super::generics::Specialized;
use super::loss::{Cause, Loss};
use super::memo::Question;
use super::{Exactness, Flow, Unknown, Value, Values};
use crate::index::{Bound, Container, Kind, NodeId, Op};
use crate::names::NodeRef;
use crate::report::Evidence;

impl Flow<'_> {
    pub(crate) fn declared(&self, annotation: NodeRef) -> Values {
        self.answer(Question::Declared(annotation))
    }

    fn declared_as(&self, annotation: NodeRef, seen_as: Option<Specialized>) -> Values {
        match seen_as {
            Some(_) => self.read_annotation(annotation, seen_as),
            None => self.declared(annotation),
        }
    }

    pub(super) fn read_annotation(&self, at: NodeRef, seen_as: Option<Specialized>) -> Values {
        let index = self.names.for_node(at);
        let declared = |node| self.declared_as(at.file.node(node), seen_as);
        let values = match index[at.node].kind {
            Kind::Name { .. }
                if let Some(given) = seen_as.and_then(|it| self.type_argument(at.node, it)) =>
            {
                given
            }
            Kind::None => Value::None.into(),
            Kind::Same(inner) => declared(inner),
            Kind::Binary { op: Op::Union, left, right } => declared(left).with(declared(right)),
            Kind::Name { .. } | Kind::Attr { .. } => {
                self.special_form(at, &[], None).unwrap_or_else(|| self.named_type(at))
            }
            Kind::Subscript { value, index: arguments, .. } => {
                let single = [arguments];
                let arguments = match index[arguments].kind {
                    Kind::Sequence(Container::Tuple, items) => &index[items],
                    _ => &single,
                };
                self.special_form(at.file.node(value), arguments, seen_as)
                    .unwrap_or_else(|| declared(value))
            }
            Kind::Call { func, .. } => match self.names.qualified(at.file.node(func)).as_deref() {
                Some("typing.NewType") => {
                    index.positional(at.node, 1).map_or_else(Values::unknown, declared)
                }
                Some("typing.TypeVar") => {
                    index.keyword(at.node, "bound").map_or_else(Values::unknown, declared)
                }
                _ => Values::unknown(),
            },
            _ => Values::unknown(),
        };
        values.by(Evidence::Type).lost(Loss::new(Cause::Annotation, at))
    }

    /// A class, or an alias of a type.
    fn named_type(&self, at: NodeRef) -> Values {
        let definitions = self.names.definitions(at);
        if definitions.is_empty() {
            return self.instances(&self.eval(at));
        }
        let named = |(file, binding): (crate::db::File, &crate::index::Binding)| match binding.bound
        {
            Bound::Class(class) => Value::Instance(file.scope(class), Exactness::OrSubclass).into(),
            Bound::Value(aliased) => self.declared(file.node(aliased)),
            _ => Values::unknown(),
        };
        definitions.into_iter().map(named).collect()
    }

    fn special_form(
        &self,
        form: NodeRef,
        arguments: &[NodeId],
        seen_as: Option<Specialized>,
    ) -> Option<Values> {
        let first = || {
            arguments
                .first()
                .map_or_else(Values::unknown, |&it| self.declared_as(form.file.node(it), seen_as))
        };
        if let Some(rows) = self.modelled_type(form, first) {
            return Some(rows);
        }
        let qualified = self.names.qualified(form)?;
        let name = [
            "typing.",
            "builtins.",
            "collections.abc.",
            "collections.",
            "contextlib.",
            "dataclasses.",
            "types.",
        ]
        .iter()
        .find_map(|module| qualified.strip_prefix(module))?;
        let index = self.names.for_node(form);
        let argument = |position: usize| {
            arguments
                .get(position)
                .map_or_else(Values::unknown, |&it| self.declared_as(form.file.node(it), seen_as))
        };
        let all = || (0..arguments.len()).map(argument);
        Some(match name {
            "Any" => Values::from(Unknown::Untyped).lost(Loss::new(Cause::Any, form)),
            "object" | "Callable" | "Hashable" | "Sized" => Values::unknown(),
            "NoReturn" | "Never" => Values::default(),
            "str" | "int" | "float" | "bool" | "bytes" | "LiteralString" | "TypeGuard"
            | "TypeIs" => Value::Scalar.into(),
            "Self" => {
                let class = index.enclosing_class(index[form.node].scope);
                class.map_or_else(Values::unknown, |class| {
                    Value::Instance(form.file.scope(class), Exactness::This).into()
                })
            }
            "Optional" => argument(0).with(Value::None.into()),
            "Union" => all().collect(),
            "Annotated" | "ClassVar" | "Final" | "Required" | "NotRequired" | "ReadOnly"
            | "InitVar" => argument(0),
            "Literal" => arguments.iter().map(|&value| self.eval(form.file.node(value))).collect(),
            "type" | "Type" => argument(0).then(|instance| match instance {
                Value::Instance(class, exactness) => Value::Class(*class, *exactness).into(),
                other => self.beyond(other),
            }),
            "tuple" | "Tuple"
                if arguments.last().is_some_and(|&last| index[last].kind != Kind::Ellipsis) =>
            {
                Values::collection(Container::Tuple, all())
            }
            "list" | "List" | "tuple" | "Tuple" | "Sequence" | "MutableSequence" | "deque"
            | "Deque" | "Collection" | "ValuesView" => {
                Values::collection(Container::List, [argument(0)])
            }
            "set" | "Set" | "frozenset" | "FrozenSet" | "AbstractSet" | "MutableSet" => {
                Values::collection(Container::Set, [argument(0)])
            }
            "dict" | "Dict" | "Mapping" | "MutableMapping" | "defaultdict" | "DefaultDict"
            | "OrderedDict" | "MappingProxyType" => {
                Values::collection(Container::Dict, [argument(0), argument(1)])
            }
            "Iterable"
            | "Iterator"
            | "Generator"
            | "AsyncIterable"
            | "AsyncIterator"
            | "AsyncGenerator"
            | "Awaitable"
            | "ContextManager"
            | "AsyncContextManager"
            | "AbstractContextManager"
            | "AbstractAsyncContextManager" => {
                Values::collection(Container::Iterator, [argument(0)])
            }
            "Coroutine" => Values::collection(Container::Iterator, [argument(2)]),
            _ => return None,
        })
    }
}
