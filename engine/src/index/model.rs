//! The data of an [`Index`].

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ruff_text_size::{TextRange, TextSize};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::names::Names;
use super::nodes::NodeTable;
use crate::workspace::{Reads, Sort, Source};

/// One more than the node's position, so that an optional one takes no more room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct NodeId(NonZeroU32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct ScopeId(pub(super) u32);

/// An identifier of one file: normalized, and mangled if it is private to a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct NameId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ImportId(pub(super) u32);

/// A run of nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct List(pub(super) u32, pub(super) u32);

impl NodeId {
    /// Stands in where a file has no nodes.
    pub(crate) const FIRST: Self = Self(NonZeroU32::MIN);

    #[inline]
    pub(super) fn at(position: u32) -> Self {
        Self(NonZeroU32::MIN.saturating_add(position))
    }

    #[inline]
    pub(super) fn position(self) -> u32 {
        self.0.get() - 1
    }
}

impl ScopeId {
    pub(crate) const MODULE: Self = Self(0);
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Index {
    #[serde(skip)]
    pub(crate) source: Arc<Source>,
    /// Those of the source, once the file is lowered.
    #[serde(skip)]
    pub(super) reads: Arc<Reads>,
    /// Why the file cannot be trusted: a syntax error, a limit, or a fault of its source.
    pub(crate) fault: Option<String>,
    /// Whether that is only for Python 2's `print` statement, which leaves the index as it should be.
    pub(crate) is_recovered: bool,
    pub(crate) imports: Vec<Import>,
    /// Assignments to attributes and subscripts, sorted by their targets' ids.
    pub(super) stores: Vec<Store>,
    /// Sorted by the variable that they test.
    pub(super) guards: Vec<Guard>,
    pub(super) loops: Vec<TextRange>,
    pub(super) comments: Vec<TextRange>,
    /// The text of notebook magics that could not be read as code.
    pub(crate) magics: Vec<TextRange>,
    pub(crate) exports: Option<Exports>,
    pub(super) names: Names,
    pub(super) nodes: NodeTable,
    pub(super) lists: Vec<NodeId>,
    pub(super) scopes: Vec<Scope>,
    pub(super) params: Vec<Param>,
    /// Sorted by scope, name and position.
    pub(super) bindings: Vec<Binding>,
    /// Sorted by class and name.
    pub(super) fields: Vec<Field>,
    pub(super) declarations: FxHashMap<(ScopeId, NameId), Declaration>,
    /// The values of short strings that are not written plainly.
    pub(super) cooked: FxHashMap<NodeId, Box<str>>,
    #[serde(skip)]
    pub(super) by_name: OnceLock<Vec<(NameId, NodeId)>>,
    #[serde(skip)]
    pub(super) by_value: OnceLock<Vec<(NodeId, u32)>>,
    /// The strings, by a hash of their values.
    #[serde(skip)]
    pub(super) by_text: OnceLock<Box<[(u32, NodeId)]>>,
    #[serde(skip)]
    pub(super) line_starts: OnceLock<Box<[TextSize]>>,
    /// How often the nodes were searched for a name without `by_name`.
    #[serde(skip)]
    pub(super) scans: std::sync::atomic::AtomicU32,
    /// How many nodes and scopes lie outside function bodies.
    pub(super) interface: (u32, u32),
    /// A hash of everything outside function bodies, and of the names that bodies add to it.
    pub(super) fingerprint: u64,
}

/// An expression, or an identifier that a statement holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub(crate) range: TextRange,
    pub(crate) scope: ScopeId,
    pub(crate) parent: Parent,
    pub(crate) kind: Kind,
}

/// What takes a node's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parent {
    Node(NodeId),
    /// Nothing keeps the value: it is tested, compared, formatted or dropped.
    Consumed,
    /// It is bound to a name or stored in an attribute or subscript.
    Assigned,
    Returned,
    Annotation,
    Docstring,
    Decorator(ScopeId),
    Base(ScopeId),
    /// The default of a parameter of this function.
    Default(ScopeId),
    /// It goes where it cannot be followed, as by `yield`.
    Lost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Name {
        name: NameId,
        ctx: Ctx,
    },
    /// `length` is that of the attribute's name, which ends the node.
    Attr {
        value: NodeId,
        name: NameId,
        ctx: Ctx,
        length: u32,
    },
    Call {
        func: NodeId,
        args: List,
    },
    /// A keyword argument. Its range is the label's.
    Keyword {
        name: NameId,
        value: NodeId,
    },
    Star(NodeId),
    DoubleStar(NodeId),
    /// `open` and `close` are the lengths of the delimiters. A plain string's value is its text.
    Str {
        open: u8,
        close: u8,
        plain: bool,
    },
    Bytes,
    /// An f-string or t-string: its [`Kind::Text`] parts and fields.
    Formatted(List),
    Text,
    /// A field of the form `{x=}`, which prints its own source.
    Echo(NodeId),
    Sequence(Container, List),
    /// Its [`Kind::Pair`] and [`Kind::DoubleStar`] items.
    Dict(List),
    Pair {
        key: NodeId,
        value: NodeId,
    },
    Comprehension {
        container: Container,
        element: NodeId,
    },
    Subscript {
        value: NodeId,
        index: NodeId,
        ctx: Ctx,
    },
    Slice,
    Binary {
        op: Op,
        left: NodeId,
        right: NodeId,
    },
    /// One of its operands: `and`, `or`, or a conditional expression.
    Either(Op, List),
    Not(NodeId),
    Lambda(ScopeId),
    Await(NodeId),
    /// The value of an assignment expression, or the code of a quoted annotation.
    Same(NodeId),
    /// What iterating over a node yields.
    Element(NodeId),
    /// One part of an unpacked node.
    Item {
        of: NodeId,
        index: u32,
    },
    /// What a `with` statement binds.
    Entered(NodeId),
    /// What `except` or a class pattern binds, given the classes.
    InstanceOf(NodeId),
    /// One component of the module path in an import statement.
    ImportPart {
        import: ImportId,
        name: NameId,
        depth: u32,
    },
    /// The name after `import` in a `from` statement.
    ImportMember {
        import: ImportId,
        name: NameId,
    },
    /// The label in `case Class(label=...)`.
    PatternKeyword {
        class: NodeId,
        name: NameId,
    },
    None,
    Number,
    Bool(bool),
    Ellipsis,
    /// A value that the index says nothing about.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ctx {
    Load,
    Store,
    Delete,
    /// In a `global` or `nonlocal` statement.
    Declare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Container {
    List,
    Tuple,
    Set,
    Dict,
    Iterator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Add,
    Modulo,
    Union,
    And,
    Or,
    /// `==` or `is`.
    Equal,
    NotEqual,
    /// `in` or `not in`.
    Contains,
    Other,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Scope {
    pub(crate) kind: ScopeKind,
    pub(crate) parent: ScopeId,
    pub(crate) range: TextRange,
    /// The name that a `def` or `class` binds.
    pub(crate) name: Option<NodeId>,
    /// The expression, if it is a lambda.
    pub(crate) lambda: Option<NodeId>,
    pub(crate) decorators: List,
    /// A class's bases and keywords.
    pub(crate) bases: List,
    pub(super) params: Range<u32>,
    /// Set once the file is lowered.
    pub(super) bindings: Range<u32>,
    /// The return annotation.
    pub(crate) returns: Option<NodeId>,
    /// What the body returns, or for a generator what it yields.
    pub(crate) results: List,
    pub(crate) is_async: bool,
    pub(crate) is_generator: bool,
    pub(crate) docstring: Option<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ScopeKind {
    Module,
    Class,
    /// A `def` or a lambda.
    Function,
    Comprehension,
    TypeParams,
    /// The examples of one docstring, which run in a copy of the module's globals.
    Doctest,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Param {
    pub(crate) name: NameId,
    pub(crate) node: NodeId,
    pub(crate) kind: ParamKind,
    pub(crate) annotation: Option<NodeId>,
    pub(crate) default: Option<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ParamKind {
    PositionalOnly,
    Either,
    Args,
    KeywordOnly,
    Kwargs,
}

impl ParamKind {
    pub(crate) fn takes_keyword(self) -> bool {
        matches!(self, Self::Either | Self::KeywordOnly)
    }

    pub(crate) fn takes_position(self) -> bool {
        matches!(self, Self::Either | Self::PositionalOnly)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Binding {
    /// The scope that owns the variable, which `global`, `nonlocal` and `:=` make differ from
    /// the node's.
    pub(crate) scope: ScopeId,
    pub(crate) name: NameId,
    pub(crate) node: NodeId,
    pub(crate) bound: Bound,
    pub(crate) annotation: Option<NodeId>,
    /// From where it takes effect to the end of its block: the code that it is sure to precede.
    pub(crate) reach: TextRange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Bound {
    Value(NodeId),
    /// `name op= value`.
    Augmented(NodeId),
    /// An annotation without a value, or `del`.
    Nothing,
    Function(ScopeId),
    Class(ScopeId),
    /// The parameter at this position.
    Param(u32),
    Import(ImportId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Declaration {
    Global,
    Nonlocal,
}

/// One name of an import statement.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Import {
    pub(crate) statement: TextRange,
    /// This name's text, with its alias.
    pub(crate) entry: TextRange,
    /// The module path's text, with its leading dots.
    pub(crate) path: TextRange,
    pub(crate) level: u32,
    pub(crate) parts: List,
    pub(crate) form: ImportForm,
    pub(crate) alias: Option<NodeId>,
    pub(crate) scope: ScopeId,
    pub(crate) reach: TextRange,
    /// Whether it stands in a notebook cell or a doctest.
    pub(crate) embedded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ImportForm {
    Module,
    Member(NodeId),
    Star,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Store {
    pub(crate) target: NodeId,
    /// Whether it is `target op= value`, which changes what is there and declares nothing.
    pub(crate) is_augmented: bool,
    pub(crate) value: Option<NodeId>,
    pub(crate) annotation: Option<NodeId>,
}

/// An attribute that a class gives its instances: `self.name = value`, or a slot.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Field {
    pub(crate) class: ScopeId,
    pub(crate) name: NameId,
    pub(crate) store: Store,
}

/// Within `range`, an `isinstance` test of `subject` against `classes` is known to have `held` or
/// not.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Guard {
    pub(crate) subject: NodeId,
    /// The variable that the subject starts with. Set once the file is lowered.
    pub(super) variable: Option<(ScopeId, NameId)>,
    pub(crate) classes: NodeId,
    pub(crate) held: bool,
    pub(crate) range: TextRange,
}

/// What a module does with `__all__`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Exports {
    pub(crate) entries: Vec<NodeId>,
    /// Whether it also gets entries that are not written as strings.
    pub(crate) open: bool,
}

impl Index {
    /// Roughly how many bytes it holds, with its source and without what has been unpacked.
    pub(super) fn size(&self) -> usize {
        size_of::<Self>()
            + self.source.text_unnoted().len()
            + self.names.heap_size()
            + self.nodes.heap_size()
            + size_of_val(&*self.imports)
            + size_of_val(&*self.stores)
            + size_of_val(&*self.lists)
            + size_of_val(&*self.scopes)
            + size_of_val(&*self.params)
            + size_of_val(&*self.bindings)
            + size_of_val(&*self.fields)
    }
}

impl Kind {
    /// The sort by which [`Index::nodes_of`] finds it, if any.
    pub(super) fn sort(self) -> Option<Sort> {
        match self {
            Self::Str { .. } | Self::Bytes | Self::Formatted(_) | Self::Text => Some(Sort::String),
            Self::Slice => Some(Sort::Slice),
            Self::DoubleStar(_) => Some(Sort::Unpacking),
            _ => None,
        }
    }
}

impl Node {
    #[inline]
    pub(crate) fn name(&self) -> Option<NameId> {
        match self.kind {
            Kind::Name { name, .. }
            | Kind::Attr { name, .. }
            | Kind::Keyword { name, .. }
            | Kind::ImportPart { name, .. }
            | Kind::ImportMember { name, .. }
            | Kind::PatternKeyword { name, .. } => Some(name),
            _ => None,
        }
    }

    /// The identifier's range, or a string's without its delimiters.
    pub(crate) fn focus(&self) -> TextRange {
        match self.kind {
            Kind::Attr { length, .. } => {
                TextRange::at(self.range.end() - TextSize::new(length), length.into())
            }
            Kind::Str { open, close, .. }
                if self.range.len() >= TextSize::new(u32::from(open + close)) =>
            {
                self.range.add_start(u32::from(open).into()).sub_end(u32::from(close).into())
            }
            _ => self.range,
        }
    }
}

impl std::ops::Index<NodeId> for Index {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        let node = self.nodes.get(id);
        self.reads.note_at(node.range.start());
        node
    }
}

impl std::ops::Index<ScopeId> for Index {
    type Output = Scope;

    #[inline]
    fn index(&self, id: ScopeId) -> &Scope {
        let scope = &self.scopes[id.0 as usize];
        match scope.kind {
            ScopeKind::Module => {}
            ScopeKind::Class => self.reads.note_at(scope.range.start()),
            // It tells of the body, which an edit can change apart from the head.
            _ => self.reads.note_at(scope.range.end().checked_sub(1.into()).unwrap_or_default()),
        }
        scope
    }
}

impl std::ops::Index<NameId> for Index {
    type Output = str;

    #[inline]
    fn index(&self, id: NameId) -> &str {
        self.names.get(id)
    }
}

impl std::ops::Index<ImportId> for Index {
    type Output = Import;

    #[inline]
    fn index(&self, id: ImportId) -> &Import {
        &self.imports[id.0 as usize]
    }
}

impl std::ops::Index<List> for Index {
    type Output = [NodeId];

    #[inline]
    fn index(&self, list: List) -> &[NodeId] {
        &self.lists[list.0 as usize..list.1 as usize]
    }
}
