//! Answers that may be "could not tell".

use crate::budget::Limit;

/// Why flow could not tell. Of two causes, the later one counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Unknown {
    /// It has no rule for what the code does. ty may have one.
    Untraced,
    /// It comes through something that has no type, such as a parameter without an annotation.
    Untyped,
    /// Something is at work that ty does not see either, such as `setattr(self, key, value)`.
    Hidden,
    /// A budget ran out. More effort could have shown anything, so no assumption applies.
    Limit(Limit),
}

impl From<Limit> for Unknown {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Truth {
    No,
    Unknown(Unknown),
    Yes,
}

impl Truth {
    pub(crate) const UNTRACED: Self = Self::Unknown(Unknown::Untraced);

    pub(crate) fn or(self, other: Self) -> Self {
        self.max(other)
    }

    pub(crate) fn and(self, other: Self) -> Self {
        self.min(other)
    }

    /// Whether nothing rules it out.
    pub(crate) fn is_possible(self) -> bool {
        self != Self::No
    }

    /// Whether it is seen to hold, or might have been with a larger budget. For the places where
    /// the manual assumes that what flow cannot follow does not happen.
    pub(crate) fn is_seen(self) -> bool {
        matches!(self, Self::Yes | Self::Unknown(Unknown::Limit(_)))
    }
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl FromIterator<Truth> for Truth {
    /// Whether any holds.
    fn from_iter<I: IntoIterator<Item = Truth>>(all: I) -> Self {
        let mut any = Self::No;
        for truth in all {
            any = any.or(truth);
            if any == Self::Yes {
                break;
            }
        }
        any
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_is_the_answer_only_if_every_alternative_says_so() {
        let cut = Truth::Unknown(Unknown::Limit(Limit::Steps));
        assert_eq!(Truth::from_iter([Truth::No, Truth::UNTRACED]), Truth::UNTRACED);
        assert_eq!(Truth::from_iter([cut, Truth::UNTRACED, Truth::No]), cut);
        assert_eq!(Truth::from_iter([cut, Truth::Yes]), Truth::Yes);
        assert!(cut.is_seen() && !Truth::UNTRACED.is_seen() && Truth::UNTRACED.is_possible());
    }
}
