//! What lists, tuples, sets and dicts hold.

use super::loss::{Cause, Loss};
use super::memo::Question;
use super::{Flow, Sink, Unknown, Value, Values};
use crate::index::{Container, Kind, NodeId};
use crate::names::{NodeRef, Record};

impl Flow<'_> {
    /// The kind of builtin container that `value` is.
    pub(crate) fn container(&self, value: &Value) -> Option<Container> {
        match value {
            Value::Collection(container, _) => Some(*container),
            Value::Kwargs(_) => Some(Container::Dict),
            Value::Literal(at) => match self.names.for_node(*at)[at.node].kind {
                Kind::Sequence(container, _) | Kind::Comprehension { container, .. } => {
                    Some(container)
                }
                Kind::Dict(_) => Some(Container::Dict),
                Kind::Call { .. }
                    if matches!(
                        self.names.for_node(*at).callee_name(at.node),
                        Some("list" | "set" | "deque")
                    ) =>
                {
                    Some(Container::List)
                }
                Kind::Call { .. } => Some(Container::Dict),
                _ => None,
            },
            _ => None,
        }
    }

    /// What iterating over `values` yields.
    pub(crate) fn elements(&self, values: &Values) -> Values {
        values.then(|value| match (value, self.container(value)) {
            (Value::Kwargs(_), _) => Value::Scalar.into(),
            (Value::Rows(kind, ..), _) => self.elements_of_rows(value, *kind),
            (Value::Collection(Container::Tuple, parts), _) => parts.iter().cloned().collect(),
            (Value::Collection(_, parts), _) => parts[0].clone(),
            (Value::Literal(at), Some(Container::Dict)) => self.side(*at, 0),
            (Value::Literal(at), Some(_)) => self.answer(Question::Elements(*at)),
            (Value::Literal(_) | Value::Scalar, _) => Value::Scalar.into(),
            (Value::Class(class, exactness), _) if self.names.is_enum(*class) => {
                Value::Instance(*class, *exactness).into()
            }
            (Value::Instance(class, _), _) if self.names.in_workspace(class.file) => {
                self.call_method(value, "__iter__").then(|iterator| match iterator {
                    Value::Instance(..) => self.call_method(iterator, "__next__"),
                    _ => self.elements(&iterator.clone().into()),
                })
            }
            _ => self.beyond(value),
        })
    }

    /// The values of a mapping.
    pub(super) fn mapped(&self, mapping: &Value) -> Values {
        match mapping {
            Value::Collection(Container::Dict, parts) => parts[1].clone(),
            Value::Literal(at) => self.side(*at, 1),
            _ => self.beyond(mapping),
        }
    }

    /// The keys or the values of a dict's contents. What is no pair, because code that expects a
    /// list has added it, is not looked into: it may be the dict itself.
    fn side(&self, display: NodeRef, position: u32) -> Values {
        self.answer(Question::Elements(display)).then(|pair| match pair {
            Value::Collection(Container::Tuple, _) => self.item(pair, position),
            _ => Values::unknown(),
        })
    }

    pub(super) fn pairs(&self, mapping: &Value) -> Values {
        Values::collection(
            Container::Tuple,
            [self.elements(&mapping.clone().into()), self.mapped(mapping)],
        )
    }

    /// What a container display holds, with what is later put in it. A dict holds pairs.
    pub(super) fn contents(&self, at: NodeRef) -> Values {
        let index = self.names.for_node(at);
        let item = |&node: &NodeId| match index[node].kind {
            Kind::DoubleStar(mapping) => {
                self.eval(at.file.node(mapping)).then(|mapping| self.pairs(mapping))
            }
            _ => self.eval(at.file.node(node)),
        };
        let written: Values = match index[at.node].kind {
            Kind::Sequence(_, items) => self.union(index[items].iter().map(item)),
            // One pair for all, so that a large table stays within the limit on alternatives.
            Kind::Dict(items) if !index[items].is_empty() => {
                let part = |entry: &NodeId, side: usize| match index[*entry].kind {
                    Kind::Pair { key, value } => self.eval(at.file.node([key, value][side])),
                    _ => item(entry).then(|pair| self.item(pair, side as u32)),
                };
                let sides =
                    [0, 1].map(|side| self.union(index[items].iter().map(|it| part(it, side))));
                Values::collection(Container::Tuple, sides)
            }
            Kind::Comprehension { element, .. } => item(&element),
            Kind::Call { args, .. }
                if !index[args].is_empty() && index.keyword(at.node, "maxlen").is_none() =>
            {
                Values::collection(
                    Container::Tuple,
                    [Value::Scalar.into(), index[args].iter().map(item).collect()],
                )
            }
            _ => Values::default(),
        };
        match self.container(&Value::Literal(at)) {
            Some(Container::Tuple | Container::Iterator) => written,
            _ if written.is_cut() => written,
            _ => written.with(self.inserted(at)),
        }
    }

    fn inserted(&self, display: NodeRef) -> Values {
        let is_dict = self.container(&Value::Literal(display)) == Some(Container::Dict);
        let pair = |key: Values, value: Values| {
            if is_dict { Values::collection(Container::Tuple, [key, value]) } else { value }
        };
        let filled = |cause: Unknown, at| Values::from(cause).lost(Loss::new(Cause::Filled, at));
        let change = |sink: &Sink| match *sink {
            Sink::Subscripted(at) => {
                let (index, eval) = (self.names.for_node(at), |node| self.eval(at.file.node(node)));
                let Kind::Subscript { index: key, .. } = index[at.node].kind else {
                    return Values::default();
                };
                let stored = index.store_to(at.node).and_then(|store| store.value);
                stored.map(|value| pair(eval(key), eval(value))).unwrap_or_default()
            }
            Sink::Attribute(at) => {
                let (index, eval) = (self.names.for_node(at), |node| self.eval(at.file.node(node)));
                match (
                    index.name_of(at.node).unwrap_or_default(),
                    index.call_of(at.node).map(|call| index.arguments(call)),
                ) {
                    ("append" | "appendleft" | "add", Some(&[value]))
                    | ("insert", Some(&[_, value])) => eval(value),
                    ("setdefault", Some(&[key, value])) => pair(eval(key), eval(value)),
                    ("update", Some(&[other])) if is_dict => eval(other).then(|other| {
                        if self.container(other) == Some(Container::Dict) {
                            self.pairs(other)
                        } else {
                            Values::unknown()
                        }
                    }),
                    ("extend" | "update", Some(&[other])) => self.elements(&eval(other)),
                    (
                        "append" | "extendleft" | "add" | "insert" | "setdefault" | "extend"
                        | "update",
                        _,
                    ) => Values::unknown(),
                    _ => Values::default(),
                }
            }
            Sink::Extended(more) if is_dict => self.eval(more).then(|more| self.pairs(more)),
            Sink::Extended(more) => self.elements(&self.eval(more)),
            // Without a search, it is lost at the first attribute that holds it.
            Sink::Lost(cause) if !self.effort.get().searches() => filled(cause, display),
            Sink::Lost(cause) => filled(cause.max(Unknown::Hidden), display),
            Sink::Library { at, argument } if self.may_fill(at, argument) => {
                filled(Unknown::Hidden, at)
            }
            _ => Values::default(),
        };
        let sinks = self.trace(display);
        let added = match Sink::loss(&sinks) {
            Some(cut @ Unknown::Limit(_)) => filled(cut, display),
            _ => self.union(sinks.iter().map(change)),
        };
        if added.known.is_empty() { added } else { added.by(crate::report::Evidence::Flow) }
    }

    /// The part of `whole` at `position`.
    pub(super) fn item(&self, whole: &Value, position: u32) -> Values {
        match whole {
            Value::Collection(Container::Tuple, parts) => {
                return parts.get(position as usize).cloned().unwrap_or_default();
            }
            Value::Literal(at) => {
                let index = self.names.for_node(*at);
                if let Kind::Sequence(Container::Tuple, items) = index[at.node].kind
                    && index[items].iter().all(|&item| !matches!(index[item].kind, Kind::Star(_)))
                {
                    return index[items]
                        .get(position as usize)
                        .map(|&item| self.eval(at.file.node(item)))
                        .unwrap_or_default();
                }
            }
            _ => {}
        }
        self.elements(&whole.clone().into())
    }

    pub(super) fn subscript(&self, container: NodeRef, key: NodeRef) -> Values {
        let index = self.names.for_node(key);
        if index.name_of(container.node) == Some("modules")
            && self.names.refers_to(container, &["sys.modules"])
        {
            return self.imported_by_name(key);
        }
        self.eval(container).then(|value| {
            match (value, self.container(value), index[key.node].kind) {
                (Value::Class(class, exactness), ..) if self.names.is_enum(*class) => {
                    Value::Instance(*class, *exactness).into()
                }
                (Value::Class(..) | Value::Unresolved(_), ..) => value.clone().into(),
                (Value::Instance(class, _), ..)
                    if self.names.record(*class) == Some(Record::TypedDict) =>
                {
                    index.string(key.node).map_or_else(Values::unknown, |field| {
                        self.attribute(&value.clone().into(), field)
                    })
                }
                (Value::Instance(..), ..) => self.call_method(value, "__getitem__"),
                (Value::Rows(..), _, Kind::Slice) => value.clone().into(),
                (_, Some(Container::Dict), _) => self.mapped(value),
                (_, Some(_), Kind::Slice) => {
                    Values::collection(Container::List, [self.elements(&value.clone().into())])
                }
                _ => match index.text(index[key.node].range).parse() {
                    Ok(position) => self.item(value, position),
                    Err(_) => self.elements(&value.clone().into()),
                },
            }
        })
    }
}
