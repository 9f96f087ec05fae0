//! Symbols, and the values that expressions may have.

use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::db::File;
use crate::index::{Container, NodeId, ScopeId};
use crate::report::Evidence;
use crate::workspace::Module;

/// With more alternatives than this, a value counts as unknown.
const MAX_ALTERNATIVES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ScopeRef {
    pub(crate) file: File,
    pub(crate) scope: ScopeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NodeRef {
    pub(crate) file: File,
    pub(crate) node: NodeId,
}

impl File {
    pub(crate) fn scope(self, scope: ScopeId) -> ScopeRef {
        ScopeRef { file: self, scope }
    }

    pub(crate) fn node(self, node: NodeId) -> NodeRef {
        NodeRef { file: self, node }
    }
}

/// What a name refers to. The name itself is known from the context.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    /// The variable, member or parameter of that name in a scope.
    In(ScopeRef),
    Module(Module),
    /// What an import that does not resolve would give, by its dotted path.
    Unresolved(Arc<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Exactness {
    Exact,
    OrSubclass,
    /// The class of `self`, which a caller's receiver narrows.
    This,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    Module(Module),
    /// A module that is imported by a computed name.
    AnyModule,
    Class(ScopeRef, Exactness),
    Instance(ScopeRef, Exactness),
    /// `super()` in a method of this class.
    Super(ScopeRef),
    Function(ScopeRef),
    /// A function that is bound to this class or to one of its instances.
    Method(ScopeRef, ScopeRef, Exactness),
    /// A `functools.partial` of something.
    Partial(Rc<Value>),
    /// A string, or a container by the display, comprehension or call that makes it.
    Literal(NodeRef),
    /// A container by what it holds: its elements, its keys and values, or a tuple's positions.
    Collection(Container, Rc<[Values]>),
    /// The `**kwargs` of a function.
    Kwargs(ScopeRef),
    /// A mock that imitates nothing, by where it is made. It has every attribute.
    Mock(NodeRef),
    /// A number, boolean or computed string.
    Scalar,
    None,
    /// Something from an import that does not resolve, by its path.
    Unresolved(Arc<str>),
}

impl Value {
    /// The function, method or class that it is.
    pub(crate) fn definition(&self) -> Option<ScopeRef> {
        match *self {
            Self::Function(scope) | Self::Method(scope, ..) | Self::Class(scope, _) => Some(scope),
            _ => None,
        }
    }
}

/// Every value that an expression may have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Values {
    pub(crate) known: SmallVec<[Value; 2]>,
    /// Whether it may also have others.
    pub(crate) open: bool,
    /// The highest rung that the answer rests on.
    pub(crate) evidence: Evidence,
}

impl Default for Values {
    fn default() -> Self {
        Self { known: SmallVec::new(), open: false, evidence: Evidence::Binding }
    }
}

impl Values {
    pub(crate) fn unknown() -> Self {
        Self { open: true, ..Self::default() }
    }

    pub(super) fn collection(
        container: Container,
        parts: impl IntoIterator<Item = Values>,
    ) -> Self {
        Value::Collection(container, parts.into_iter().collect()).into()
    }

    pub(super) fn add(&mut self, other: Self) {
        self.open |= other.open;
        self.evidence = self.evidence.max(other.evidence);
        for value in other.known {
            if self.known.len() >= MAX_ALTERNATIVES {
                self.open = true;
            } else if !self.known.contains(&value) {
                self.known.push(value);
            }
        }
    }

    pub(super) fn with(mut self, other: Self) -> Self {
        self.add(other);
        self
    }

    pub(super) fn by(mut self, evidence: Evidence) -> Self {
        self.evidence = self.evidence.max(evidence);
        self
    }

    /// The results of an operation on each alternative.
    pub(super) fn then(&self, operation: impl FnMut(&Value) -> Self) -> Self {
        self.known
            .iter()
            .map(operation)
            .fold(Self { open: self.open, ..Self::default() }.by(self.evidence), Self::with)
    }

    /// The classes that are among the values, or whose instances are.
    pub(crate) fn classes(&self) -> impl Iterator<Item = ScopeRef> {
        self.known.iter().filter_map(|value| match value {
            Value::Class(class, _) | Value::Instance(class, _) | Value::Super(class) => {
                Some(*class)
            }
            _ => None,
        })
    }
}

impl From<Value> for Values {
    fn from(value: Value) -> Self {
        Self { known: smallvec::smallvec![value], ..Self::default() }
    }
}

impl FromIterator<Values> for Values {
    fn from_iter<I: IntoIterator<Item = Values>>(alternatives: I) -> Self {
        alternatives.into_iter().fold(Self::default(), Self::with)
    }
}
