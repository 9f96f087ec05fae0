//! The values that expressions may have.

use std::sync::Arc;

use smallvec::SmallVec;

use super::loss::{Cause, Loss};
use super::{Truth, Unknown};
use crate::index::Container;
use crate::libraries::ClassId;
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
    Partial(Arc<Value>),
    /// A string, or a container by the display, comprehension or call that makes it.
    Literal(NodeRef),
    /// A container by what it holds: its elements, its keys and values, or a tuple's positions.
    Collection(Container, Arc<[Values]>),
    /// A query of this kind for the instances of a class, as a library's model describes it.
    Rows(ClassId, ScopeRef, Exactness),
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
    /// Ends the path of what a class that does not resolve makes without any argument.
    pub(crate) const MADE_OF_NOTHING: &str = "( )";

    /// The class that it is, or is an instance of.
    pub(crate) fn class(&self) -> Option<ScopeRef> {
        match *self {
            Self::Class(class, _) | Self::Instance(class, _) | Self::Super(class) => Some(class),
            _ => None,
        }
    }

    /// Whether it is a number, a string or a builtin container.
    pub(crate) fn is_plain_data(&self) -> bool {
        matches!(self, Self::Scalar | Self::Literal(_) | Self::Collection(..) | Self::Kwargs(_))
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
    /// Where those others were lost.
    pub(crate) loss: Loss,
    /// The weakest evidence that the answer rests on.
    pub(crate) evidence: Evidence,
}

impl Default for Values {
    fn default() -> Self {
        Self {
            known: SmallVec::new(),
            rest: None,
            loss: Loss::default(),
            evidence: Evidence::Binding,
        }
    }
}

impl Values {
    pub(crate) fn unknown() -> Self {
        Unknown::Untraced.into()
    }

    pub(crate) fn is_open(&self) -> bool {
        self.rest.is_some()
    }

    /// Whether a budget has cut them short. Nothing can then be made of more that are known.
    pub(super) fn is_cut(&self) -> bool {
        matches!(self.rest, Some(Unknown::Limit(_)))
    }

    /// Says why the unknown ones were lost, unless that has been said.
    pub(super) fn because(self, cause: Cause) -> Self {
        self.lost(Loss { cause, at: None })
    }

    pub(super) fn lost(mut self, loss: Loss) -> Self {
        if self.is_open() && self.loss == Loss::default() {
            self.loss = loss;
        }
        self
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
        if other.rest > self.rest {
            (self.rest, self.loss) = (other.rest, other.loss);
        }
        self.evidence = self.evidence.max(other.evidence);
        for value in other.known {
            self.insert(value);
        }
    }

    /// A list of A and a list of B are one list of both.
    fn insert(&mut self, value: Value) {
        for known in &mut self.known {
            match (known, &value) {
                (known, value) if known == value => return,
                (Value::Collection(kind, parts), Value::Collection(other, more))
                    if kind == other && parts.len() == more.len() =>
                {
                    let both = parts.iter().cloned().zip(more.iter().cloned());
                    return *parts = both.map(|(part, more)| part.with(more)).collect();
                }
                _ => {}
            }
        }
        self.known.push(value);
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
        let rest = Self { known: SmallVec::new(), ..*self };
        std::iter::once(rest).chain(self.known.iter().map(operation)).collect()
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
        let mut all = Self::default();
        for values in alternatives {
            all.add(values);
            if all.is_cut() {
                break;
            }
        }
        all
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
