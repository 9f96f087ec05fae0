//! What a computed string can spell.

use super::{Flow, Unknown, Value};
use crate::budget::Limit;
use crate::facts::operations;
use crate::index::{Binding, Bound, Index, Kind, NodeId, Op};
use crate::models::Action;
use crate::names::NodeRef;
use crate::workspace::{Module, paths};
use std::cell::RefCell;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Text(String),
    Any,
    Upper,
    Lower,
    /// A name that this listing has read from the program itself, and so follows a rename.
    Listed(NodeRef),
    /// The name that `__getattr__` or one of its kin is asked for.
    Requested,
    /// The `__name__` of this expression.
    NameOf {
        of: NodeRef,
        is_lowered: bool,
    },
    /// What a budget has kept from being worked out. It may have any text.
    Cut(Limit),
}

/// A string as constant parts and holes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Shape(Vec<Piece>);

fn only(piece: Piece) -> Vec<Shape> {
    vec![Shape(vec![piece])]
}

fn text(text: &str) -> Vec<Shape> {
    if text.is_empty() { vec![Shape::default()] } else { only(Piece::Text(text.to_owned())) }
}

impl Shape {
    pub(crate) fn any() -> Self {
        Self(vec![Piece::Any])
    }

    fn pieces(&self) -> impl Iterator<Item = Option<&str>> {
        self.0
            .iter()
            .map(|piece| if let Piece::Text(text) = piece { Some(text.as_str()) } else { None })
    }

    /// The string, if it has no holes.
    pub(crate) fn constant(&self) -> Option<String> {
        self.pieces().collect()
    }

    /// Whether some constant part narrows down what it can be.
    pub(crate) fn has_text(&self) -> bool {
        self.limit().is_some()
            || self.pieces().flatten().any(|text| text.contains(crate::scan::is_word_char))
    }

    /// Whether it has a letter or digit of its own, as `"on_" + x` has and `"_" + x` has not.
    pub(crate) fn has_letters(&self) -> bool {
        self.limit().is_some()
            || self.pieces().flatten().any(|text| text.contains(char::is_alphanumeric))
    }

    /// Whether it is put together around some text, so that no one literal spells it.
    pub(crate) fn is_built(&self) -> bool {
        self.limit().is_some() || (self.is_composed() && self.has_text())
    }

    pub(crate) fn limit(&self) -> Option<Limit> {
        self.0
            .iter()
            .find_map(|piece| if let Piece::Cut(limit) = piece { Some(*limit) } else { None })
    }

    /// The listings that its holes are drawn from.
    pub(crate) fn listings(&self) -> impl Iterator<Item = NodeRef> {
        self.0
            .iter()
            .filter_map(|piece| if let Piece::Listed(at) = piece { Some(*at) } else { None })
    }

    /// The expressions whose `__name__` it holds.
    pub(crate) fn named(&self) -> impl Iterator<Item = NodeRef> {
        self.0
            .iter()
            .filter_map(|piece| if let Piece::NameOf { of, .. } = piece { Some(*of) } else { None })
    }

    /// The string, if each `__name__` in it is `name` and it has no other hole.
    pub(crate) fn with_own_name(&self, name: &str) -> Option<String> {
        let text = |piece: &Piece| match piece {
            Piece::NameOf { is_lowered: true, .. } => Some(name.to_lowercase()),
            Piece::NameOf { .. } => Some(name.to_owned()),
            Piece::Text(text) => Some(text.clone()),
            _ => None,
        };
        self.0.iter().map(text).collect()
    }

    /// Whether it is made of parts, so that no one literal spells it.
    pub(crate) fn is_composed(&self) -> bool {
        self.0.len() > 1
    }

    pub(crate) fn is_upper_case(&self) -> bool {
        self.0 == [Piece::Upper]
    }

    pub(crate) fn is_reflected(&self) -> bool {
        self.0.iter().any(|piece| matches!(piece, Piece::Listed(_) | Piece::Requested))
    }

    pub(crate) fn can_spell(&self, name: &str) -> bool {
        // The offsets of `name` at which the pieces so far can end.
        let mut ends = vec![0];
        for piece in &self.0 {
            let fits = |text: &str| match piece {
                Piece::Text(constant) => text == constant,
                Piece::Upper => !text.contains(char::is_lowercase),
                Piece::Lower | Piece::NameOf { is_lowered: true, .. } => {
                    !text.contains(char::is_uppercase)
                }
                _ => true,
            };
            ends = (0..=name.len())
                .filter(|&end| ends.iter().any(|&start| name.get(start..end).is_some_and(fits)))
                .collect();
        }
        ends.contains(&name.len())
    }

    /// Whether it starts with `prefix`, whatever fills its holes.
    pub(crate) fn starts_with(&self, prefix: &str) -> bool {
        self.pieces().map_while(|piece| piece).collect::<String>().starts_with(prefix)
    }
}

/// The shapes that the string `at` may have.
pub(crate) fn of(flow: &Flow, at: NodeRef) -> Vec<Shape> {
    Builder { flow, trail: RefCell::default() }.shapes(at)
}

pub(crate) fn joined(flow: &Flow, parts: impl IntoIterator<Item = Vec<Shape>>) -> Vec<Shape> {
    parts.into_iter().fold(vec![Shape::default()], |heads, tails| {
        if heads.len().min(tails.len()) > 1
            && flow.check(Limit::Shapes, heads.len() * tails.len()).is_err()
        {
            return only(Piece::Cut(Limit::Shapes));
        }
        heads
            .iter()
            .flat_map(|head| tails.iter().map(|tail| Shape([&head.0[..], &tail.0[..]].concat())))
            .collect()
    })
}

struct Builder<'f, 'db> {
    flow: &'f Flow<'db>,
    /// The nodes under way.
    trail: RefCell<Vec<NodeRef>>,
}

impl Builder<'_, '_> {
    fn shapes(&self, at: NodeRef) -> Vec<Shape> {
        if let Err(Unknown::Limit(limit)) = self.flow.step() {
            return only(Piece::Cut(limit));
        }
        if self.trail.borrow().contains(&at) {
            return only(Piece::Any);
        }
        self.trail.borrow_mut().push(at);
        let mut shapes =
            self.composed(at).filter(|it| !it.is_empty()).unwrap_or_else(|| self.literals(at));
        self.trail.borrow_mut().pop();
        shapes.dedup();
        shapes
    }

    fn composed(&self, at: NodeRef) -> Option<Vec<Shape>> {
        let (flow, index) = (self.flow, self.flow.names.for_node(at));
        let inner = |node| self.shapes(at.file.node(node));
        Some(match index[at.node].kind {
            Kind::Text => text(index.text(index[at.node].range)),
            Kind::Formatted(parts) => joined(flow, index[parts].iter().map(|&part| inner(part))),
            Kind::Binary { op: Op::Add, left, right } => joined(flow, [inner(left), inner(right)]),
            Kind::Binary { op: Op::Modulo, left, right } => {
                let single = [right];
                let arguments = if let Kind::Sequence(_, items) = index[right].kind {
                    &index[items]
                } else {
                    &single
                };
                let end = |rest: &str| match rest.starts_with('(') {
                    true => rest.find(")s").map(|close| close + 1),
                    false => rest.find(|c: char| c.is_ascii_alphabetic()),
                };
                let argument = |nth: usize, field: &str| {
                    Some(inner(*arguments.get(nth).filter(|_| field.is_empty())?))
                };
                filled(flow, &inner(left), '%', end, argument)
            }
            Kind::Either(_, options) => index[options].iter().flat_map(|&it| inner(it)).collect(),
            Kind::Same(value) => inner(value),
            Kind::Call { func, .. } => self.call(at, func)?,
            Kind::Name { name, .. } if &index[name] == "__name__" => {
                text(&Module(at.file).name(flow.db))
            }
            Kind::Name { name, .. } if &index[name] == "__package__" => {
                text(&flow.names.layout.dotted(paths::parent(at.file.path(flow.db))))
            }
            Kind::Name { name, .. } => {
                let scope = index.lookup(index[at.node].scope, name);
                let bound = |binding: &Binding| match binding.bound {
                    Bound::Value(value) => inner(value),
                    Bound::Augmented(more) => joined(flow, [inner(at.node), inner(more)]),
                    Bound::Param(position)
                        if position == u32::from(index.class_of(scope).is_some())
                            && matches!(
                                index.scope_name(scope),
                                Some(
                                    "__getattr__"
                                        | "__getattribute__"
                                        | "__setattr__"
                                        | "__delattr__"
                                )
                            ) =>
                    {
                        only(Piece::Requested)
                    }
                    _ => self.literals(at),
                };
                index.reaching(at.node, scope, name).flat_map(bound).collect()
            }
            Kind::Attr { value, name, .. }
                if matches!(&index[name], "__name__" | "__qualname__") =>
            {
                only(Piece::NameOf { of: at.file.node(value), is_lowered: false })
            }
            Kind::Attr { value, name, .. } if let Some(class) = index.class_of_receiver(value) => {
                // As `self.slot = "_" + name` is. What else it may be is for flow to say.
                let stored = flow
                    .names
                    .index(at.file)
                    .fields(class, &index[name])
                    .iter()
                    .filter_map(|it| it.store.value);
                stored.flat_map(inner).filter(Shape::is_built).chain(self.literals(at)).collect()
            }
            _ => only(Piece::Listed(self.listing(at)?)),
        })
    }

    fn call(&self, at: NodeRef, func: NodeId) -> Option<Vec<Shape>> {
        let (flow, index) = (self.flow, self.flow.names.for_node(at));
        let inner = |node| self.shapes(at.file.node(node));
        Some(match (index.receiver(func), index.name_of(func)) {
            (Some(template), Some("format")) => filled(
                flow,
                &inner(template),
                '{',
                |rest| rest.find('}'),
                |nth, field| {
                    let position = if field.is_empty() { Ok(nth) } else { field.parse() };
                    position
                        .map_or_else(
                            |_| index.keyword(at.node, field),
                            |it| index.positional(at.node, it),
                        )
                        .map(inner)
                },
            ),
            (Some(separator), Some("join")) => {
                let Kind::Sequence(_, items) = index[index.positional(at.node, 0)?].kind else {
                    return None;
                };
                joined(
                    flow,
                    index[items].iter().flat_map(|&item| [inner(separator), inner(item)]).skip(1),
                )
            }
            (Some(value), Some(case @ ("upper" | "lower"))) => {
                let recased = |piece: &Piece| match (piece, case == "upper") {
                    (Piece::Cut(_), _) => piece.clone(),
                    (&Piece::NameOf { of, .. }, false) => Piece::NameOf { of, is_lowered: true },
                    (Piece::Text(text), true) => Piece::Text(text.to_uppercase()),
                    (Piece::Text(text), false) => Piece::Text(text.to_lowercase()),
                    (_, true) => Piece::Upper,
                    (_, false) => Piece::Lower,
                };
                inner(value)
                    .iter()
                    .map(|shape| Shape(shape.0.iter().map(recased).collect()))
                    .collect()
            }
            // What is replaced lies in the holes, as in `("do_" + word).replace("-", "_")`.
            (Some(value), Some("replace" | "strip")) => {
                inner(value).into_iter().filter(Shape::is_built).collect()
            }
            (None, Some("str")) => inner(index.positional(at.node, 0)?),
            _ => {
                let callees = flow.eval(at.file.node(func));
                let returned = |callee: &Value| match *callee {
                    Value::Function(function) | Value::Method(function, ..)
                        if flow.names.in_workspace(function.file) =>
                    {
                        let index = flow.names.index(function.file);
                        index[index[function.scope].results]
                            .iter()
                            .flat_map(|&it| self.shapes(function.file.node(it)))
                            .collect()
                    }
                    _ => only(Piece::Any),
                };
                callees
                    .known
                    .iter()
                    .flat_map(returned)
                    .chain(callees.rest.into_iter().flat_map(hole))
                    .collect()
            }
        })
    }

    /// The listing that `at` is drawn from, as `name` and `field.name` are in
    /// `for name in sorted(vars(x))` and `for field in fields(x)`.
    fn listing(&self, at: NodeRef) -> Option<NodeRef> {
        let index = self.flow.names.for_node(at);
        match index[at.node].kind {
            Kind::Element(of) | Kind::Item { of, index: 0 } => {
                let mut all = operations(self.flow.db, at.file).iter().filter(|it| {
                    Action::LISTING.contains(&it.action) || it.action == Action::Signature
                });
                let within = index[of].range;
                let is_of_modules = ["listdir", "glob", "iterdir"]
                    .iter()
                    .any(|it| index.nodes_named_in(it, within).next().is_some());
                let listing =
                    all.find(|it| within.contains_range(index[it.at].range)).map(|it| it.at);
                Some(at.file.node(listing.or(is_of_modules.then_some(of))?))
            }
            Kind::Item { of, .. } => {
                self.listing(at.file.node(of)).filter(|it| it.node == iterable_of(index, of))
            }
            Kind::Attr { value, .. } => {
                let name = index[value].name().filter(|_| index.receiver(value).is_none())?;
                index.bindings(index.lookup(index[value].scope, name), name).iter().find_map(|it| {
                    match it.bound {
                        Bound::Value(value) if matches!(index[value].kind, Kind::Element(_)) => {
                            self.listing(at.file.node(value))
                        }
                        _ => None,
                    }
                })
            }
            _ => None,
        }
    }

    fn literals(&self, at: NodeRef) -> Vec<Shape> {
        let values = self.flow.eval(at);
        let shape = |value: &Value| match *value {
            Value::Literal(string)
                if let Some(value) = self.flow.names.for_node(string).string(string.node) =>
            {
                text(value)
            }
            Value::None => Vec::new(),
            _ => only(Piece::Any),
        };
        let mut shapes: Vec<_> = values.known.iter().flat_map(shape).collect();
        shapes.extend(values.rest.into_iter().flat_map(hole));
        if shapes.is_empty() { only(Piece::Any) } else { shapes }
    }
}

/// What `of` iterates over, if it is an element.
fn iterable_of(index: &Index, of: NodeId) -> NodeId {
    if let Kind::Element(iterable) = index[of].kind { iterable } else { of }
}

fn hole(cause: Unknown) -> Vec<Shape> {
    only(if let Unknown::Limit(limit) = cause { Piece::Cut(limit) } else { Piece::Any })
}

/// A template's shapes, with each field that starts at `open` replaced by its argument.
fn filled(
    flow: &Flow,
    templates: &[Shape],
    open: char,
    end: impl Fn(&str) -> Option<usize>,
    argument: impl Fn(usize, &str) -> Option<Vec<Shape>>,
) -> Vec<Shape> {
    let one = |template: &Shape| {
        let Some(template) = template.constant() else {
            return only(template.limit().map_or(Piece::Any, Piece::Cut));
        };
        let mut pieces = template.split(open);
        let mut parts = vec![text(pieces.next().unwrap_or_default())];
        for (nth, rest) in pieces.enumerate() {
            let length = end(rest).map_or(0, |end| end + 1);
            let given = length.checked_sub(1).and_then(|end| argument(nth, &rest[..end]));
            parts.extend([given.unwrap_or_else(|| only(Piece::Any)), text(&rest[length..])]);
        }
        joined(flow, parts)
    };
    templates.iter().flat_map(one).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(pieces: &[Piece]) -> Shape {
        Shape(pieces.to_vec())
    }

    #[test]
    fn holes_take_any_text_of_their_case() {
        let prefixed = shape(&[Piece::Text("on_".to_owned()), Piece::Lower]);
        assert!(prefixed.can_spell("on_open") && prefixed.can_spell("on_"));
        assert!(!prefixed.can_spell("on_Open") && !prefixed.can_spell("upon_open"));
        assert!(shape(&[Piece::Any, Piece::Text("é".to_owned())]).can_spell("café"));
    }

    #[test]
    fn what_a_budget_cut_counts_as_built_from_any_text() {
        let cut = shape(&[Piece::Cut(Limit::Shapes)]);
        assert!(cut.is_built() && cut.has_letters() && cut.can_spell("anything"));
        assert!(!shape(&[Piece::Any]).is_built());
    }
}
