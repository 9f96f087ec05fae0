//! What a computed string can spell.

use crate::index::{Binding, Bound, Index, Kind, NodeId, Op};
use crate::resolve::{Judge, NodeRef, Value};
use crate::workspace::{Module, paths};

const MAX_SHAPES: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Text(String),
    Any,
    Upper,
    Lower,
    /// A name that was read from the program itself, as by `dir`, and so follows a rename.
    Reflected,
}

/// A string as constant parts and holes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Shape(Vec<Piece>);

fn only(piece: Piece) -> Vec<Shape> {
    vec![Shape(vec![piece])]
}

fn text(text: &str) -> Vec<Shape> {
    if text.is_empty() { vec![Shape::default()] } else { only(Piece::Text(text.to_owned())) }
}

impl Shape {
    fn pieces(&self) -> impl Iterator<Item = Option<&str>> {
        self.0
            .iter()
            .map(|piece| if let Piece::Text(text) = piece { Some(text.as_str()) } else { None })
    }

    /// The string, if it has no holes.
    pub(super) fn constant(&self) -> Option<String> {
        self.pieces().collect()
    }

    /// Whether some constant part narrows down what it can be.
    pub(super) fn has_text(&self) -> bool {
        self.pieces().flatten().any(|text| text.contains(crate::scan::is_word_char))
    }

    /// Whether it is made of parts, so that no one literal spells it.
    pub(super) fn is_composed(&self) -> bool {
        self.0.len() > 1
    }

    pub(super) fn is_upper_case(&self) -> bool {
        self.0 == [Piece::Upper]
    }

    pub(super) fn is_reflected(&self) -> bool {
        self.0.contains(&Piece::Reflected)
    }

    pub(super) fn can_spell(&self, name: &str) -> bool {
        // The offsets of `name` at which the pieces so far can end.
        let mut ends = vec![0];
        for piece in &self.0 {
            let fits = |text: &str| match piece {
                Piece::Text(constant) => text == constant,
                Piece::Upper => !text.contains(char::is_lowercase),
                Piece::Lower => !text.contains(char::is_uppercase),
                Piece::Any | Piece::Reflected => true,
            };
            ends = (0..=name.len())
                .filter(|&end| ends.iter().any(|&start| name.get(start..end).is_some_and(fits)))
                .collect();
        }
        ends.contains(&name.len())
    }

    /// Whether it starts with `prefix`, whatever fills its holes.
    pub(super) fn starts_with(&self, prefix: &str) -> bool {
        self.pieces().map_while(|piece| piece).collect::<String>().starts_with(prefix)
    }
}

/// The outermost expression that builds a string from `part`.
pub(super) fn whole_string(index: &Index, part: NodeId) -> NodeId {
    let outer = |&node: &NodeId| {
        let parent = index.parent(node)?;
        match index[parent].kind {
            Kind::Formatted(_) | Kind::Binary { op: Op::Add | Op::Modulo, .. } => Some(parent),
            Kind::Attr { name, .. } if &index[name] == "format" => index.call_of(parent),
            _ => None,
        }
    };
    std::iter::successors(Some(part), outer).last().unwrap_or(part)
}

/// The shapes that the string `at` may have.
pub(super) fn of(judge: &Judge, at: NodeRef) -> Vec<Shape> {
    within(judge, at, 8, &|_| None)
}

/// Given what a `__name__` is read from, the name to put in its place.
type OwnName<'a> = &'a dyn Fn(NodeRef) -> Option<&'a str>;

/// The same, where `own_name` fills the holes that are some object's `__name__`.
pub(super) fn with_own_name(judge: &Judge, at: NodeRef, own_name: OwnName) -> Vec<Shape> {
    within(judge, at, 8, own_name)
}

pub(super) fn joined(parts: impl IntoIterator<Item = Vec<Shape>>) -> Vec<Shape> {
    parts.into_iter().fold(vec![Shape::default()], |heads, tails| {
        let tails = if heads.len() * tails.len() > MAX_SHAPES { only(Piece::Any) } else { tails };
        heads
            .iter()
            .flat_map(|head| tails.iter().map(|tail| Shape([&head.0[..], &tail.0[..]].concat())))
            .collect()
    })
}

fn within(judge: &Judge, at: NodeRef, depth: u8, own_name: OwnName) -> Vec<Shape> {
    let index = judge.at(at);
    let Some(depth) = depth.checked_sub(1) else { return only(Piece::Any) };
    let inner = |node| within(judge, at.file.node(node), depth, own_name);
    let shapes = match index[at.node].kind {
        Kind::Text => text(index.text(index[at.node].range)),
        Kind::Formatted(parts) => joined(index[parts].iter().map(|&part| inner(part))),
        Kind::Binary { op: Op::Add, left, right } => joined([inner(left), inner(right)]),
        Kind::Binary { op: Op::Modulo, left, right } => {
            let single = [right];
            let arguments = if let Kind::Sequence(_, items) = index[right].kind {
                &index[items]
            } else {
                &single
            };
            let end = |rest: &str| {
                if rest.starts_with('(') {
                    rest.find(")s").map(|close| close + 1)
                } else {
                    rest.find(|c: char| c.is_ascii_alphabetic())
                }
            };
            filled(&inner(left), '%', end, |nth| {
                arguments.get(nth).map(|&argument| inner(argument))
            })
        }
        Kind::Either(_, options) => {
            index[options].iter().flat_map(|&option| inner(option)).collect()
        }
        Kind::Same(value) => inner(value),
        Kind::Call { func, .. } => match (index.receiver(func), index.name_of(func)) {
            (Some(template), Some("format")) => filled(
                &inner(template),
                '{',
                |rest| rest.find('}'),
                |nth| index.positional(at.node, nth).map(inner),
            ),
            (Some(separator), Some("join"))
                if let Some(Kind::Sequence(_, items)) =
                    index.positional(at.node, 0).map(|items| index[items].kind) =>
            {
                joined(
                    index[items].iter().flat_map(|&item| [inner(separator), inner(item)]).skip(1),
                )
            }
            (Some(value), Some(case @ ("upper" | "lower"))) => {
                let recased = |piece: &Piece| match (piece, case == "upper") {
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
            _ => match judge.eval(at.file.node(func)).known[..] {
                [Value::Function(function) | Value::Method(function, ..)]
                    if judge.is_ours(function.file) =>
                {
                    let index = judge.index(function.file);
                    index[index[function.scope].results]
                        .iter()
                        .flat_map(|&result| {
                            within(judge, function.file.node(result), depth / 2, own_name)
                        })
                        .collect()
                }
                _ => Vec::new(),
            },
        },
        Kind::Name { name, .. } if &index[name] == "__name__" => {
            text(&Module(at.file).name(judge.db))
        }
        Kind::Name { name, .. } if &index[name] == "__package__" => {
            text(&judge.layout.dotted(paths::parent(at.file.path(judge.db))))
        }
        Kind::Name { name, .. } => {
            let scope = index.lookup(index[at.node].scope, name);
            let bound = |binding: &Binding| match binding.bound {
                Bound::Value(value) => inner(value),
                Bound::Param(1)
                    if matches!(
                        index.scope_name(scope),
                        Some("__getattr__" | "__getattribute__" | "__setattr__" | "__delattr__")
                    ) =>
                {
                    only(Piece::Reflected)
                }
                _ => literals(judge, at),
            };
            index.reaching(at.node, scope, name).take(8).flat_map(bound).collect()
        }
        Kind::Attr { value, name, .. }
            if matches!(&index[name], "__name__" | "__qualname__")
                && let Some(name) = own_name(at.file.node(value)) =>
        {
            text(name)
        }
        _ if is_reflection(index, at.node) => only(Piece::Reflected),
        _ => Vec::new(),
    };
    if shapes.is_empty() || shapes.len() > MAX_SHAPES { literals(judge, at) } else { shapes }
}

/// Whether `node` is drawn from a listing of the program's own names.
fn is_reflection(index: &Index, node: NodeId) -> bool {
    const LISTINGS: &[&str] = &[
        "dir",
        "vars",
        "__dict__",
        "__slots__",
        "__all__",
        "_fields",
        "fields",
        "getmembers",
        "__annotations__",
        "__members__",
        "iter_modules",
        "walk_packages",
        "listdir",
        "glob",
        "iterdir",
    ];
    match index[node].kind {
        Kind::Element(of) | Kind::Item { of, .. } => LISTINGS.iter().any(|listing| {
            crate::scan::occurrences(index.text(index[of].range), listing).next().is_some()
        }),
        Kind::Attr { value, .. } if let Kind::Name { name, .. } = index[value].kind => {
            let bindings = index.bindings(index.lookup(index[value].scope, name), name);
            bindings.iter().any(|binding| {
                let Bound::Value(value) = binding.bound else { return false };
                matches!(index[value].kind, Kind::Element(_)) && is_reflection(index, value)
            })
        }
        _ => false,
    }
}

fn literals(judge: &Judge, at: NodeRef) -> Vec<Shape> {
    let values = judge.eval(at);
    let shape = |value: &Value| {
        if let Value::Literal(string) = value {
            text(judge.at(*string).string(string.node)?).pop()
        } else {
            None
        }
    };
    let known = values.known.iter().filter(|value| **value != Value::None);
    known
        .map(shape)
        .collect::<Option<Vec<_>>>()
        .filter(|shapes| !values.open && !shapes.is_empty())
        .unwrap_or_else(|| only(Piece::Any))
}

/// A template's shapes, with each field that starts at `open` replaced by its argument.
fn filled(
    templates: &[Shape],
    open: char,
    end: impl Fn(&str) -> Option<usize>,
    argument: impl Fn(usize) -> Option<Vec<Shape>>,
) -> Vec<Shape> {
    let one = |template: &Shape| {
        let Some(template) = template.constant() else { return only(Piece::Any) };
        let mut pieces = template.split(open);
        let mut parts = vec![text(pieces.next().unwrap_or_default())];
        for (nth, rest) in pieces.enumerate() {
            let length = end(rest).map_or(0, |end| end + 1);
            // Only a field without a name or a number takes the next argument.
            parts.extend([
                (length == 1).then(|| argument(nth)).flatten().unwrap_or_else(|| only(Piece::Any)),
                text(&rest[length..]),
            ]);
        }
        joined(parts)
    };
    templates.iter().flat_map(one).collect()
}
