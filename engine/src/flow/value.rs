//! The values that expressions may have.

use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Truth, Unknown};
use crate::index::Container;
use crate::names::{NodeRef, ScopeRef};
use crate::report::Evidence;
use crate::workspace::Module;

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
    /// The class that it is, or is an instance of.
    pub(crate) fn class(&self) -> Option<ScopeRef> {
        match *self {
            Self::Class(class, _) | Self::Instance(class, _) | Self::Super(class) => Some(class),
            _ => None,
        }
    }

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
    pub(super) known: SmallVec<[Value; 2]>,
    /// Why it may also have others.
    pub(super) rest: Option<Unknown>,
    /// The weakest evidence that the answer rests on.
    pub(crate) evidence: Evidence,
}

impl Default for Values {
    fn default() -> Self {
        Self { known: SmallVec::new(), rest: None, evidence: Evidence::Binding }
    }
}

impl Values {
    pub(crate) fn unknown() -> Self {
        Unknown::Untraced.into()
    }

    pub(crate) fn is_open(&self) -> bool {
        self.rest.is_some()
    }

    /// The known values, and why there may be others.
    pub(crate) fn split(&self) -> (&[Value], Option<Unknown>) {
        (&self.known, self.rest)
    }

    /// All the values, if they are known.
    pub(crate) fn closed(&self) -> Result<&[Value], Unknown> {
        self.rest.map_or(Ok(&self.known), Err)
    }

    /// Whether `test` holds for any of the values.
    pub(crate) fn any<T: Into<Truth>>(&self, test: impl Fn(&Value) -> T) -> Truth {
        let known = self.known.iter().map(|value| test(value).into());
        known.chain(self.rest.map(Truth::Unknown)).collect()
    }

    pub(super) fn collection(
        container: Container,
        parts: impl IntoIterator<Item = Values>,
    ) -> Self {
        Value::Collection(container, parts.into_iter().collect()).into()
    }

    pub(super) fn add(&mut self, other: Self) {
        self.rest = self.rest.max(other.rest);
        self.evidence = self.evidence.max(other.evidence);
        for value in other.known {
            if !self.known.contains(&value) {
                self.known.push(value);
            }
        }
    }

    pub(crate) fn with(mut self, other: Self) -> Self {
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
            .fold(Self { rest: self.rest, ..Self::default() }.by(self.evidence), Self::with)
    }

    pub(super) fn classes(&self) -> impl Iterator<Item = ScopeRef> {
        self.known.iter().filter_map(Value::class)
    }
}

impl From<Unknown> for Values {
    fn from(cause: Unknown) -> Self {
        Self { rest: Some(cause), ..Self::default() }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_unknown_rest_survives_every_operation() {
        let open = Values::from(Value::Scalar).with(Unknown::Hidden.into()).with(Values::unknown());
        assert_eq!(open.then(|_| Value::None.into()).closed(), Err(Unknown::Hidden));
        assert_eq!(open.any(|value| *value == Value::None), Truth::Unknown(Unknown::Hidden));
        assert_eq!(open.any(|value| *value == Value::Scalar), Truth::Yes);
        assert_eq!(Values::from(Value::Scalar).any(|value| *value == Value::None), Truth::No);
    }
}
