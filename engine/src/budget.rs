//! Every limit on how hard the analysis tries.
//!
//! Running out makes an answer unknown, with the [`Limit`] as its cause. A lower budget can
//! therefore turn a complete plan into a blocked one, and can change nothing else.

use std::fmt;

/// One of the [`Budgets`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Limit {
    /// Steps for one question about a value.
    Steps,
    /// Questions that wait on one another.
    Depth,
    /// Times that a question which depends on itself is asked again.
    Rounds,
    /// Values of one expression.
    Alternatives,
    /// Files whose code uses a name that flow must follow.
    Files,
    /// Files that assign to an attribute of one name, from outside its class.
    StoreFiles,
    /// Files that hold the subclasses of one class.
    SubclassFiles,
    /// Ways to put one string together.
    Shapes,
}

/// Each limit with its name and its default, in the order of [`Limit`].
pub(crate) const LIMITS: [(&str, u32); 8] = [
    ("steps", 30_000),
    ("depth", 256),
    ("rounds", 6),
    ("alternatives", 256),
    ("files", 120),
    ("store_files", 1_000),
    ("subclass_files", 360),
    ("shapes", 256),
];

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(LIMITS[*self as usize].0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Budgets([u32; LIMITS.len()]);

impl Budgets {
    /// The defaults, except for the limits that are `given` by name.
    pub(crate) fn new(given: &[(String, u32)]) -> Result<Self, String> {
        let mut budgets = LIMITS.map(|(_, default)| default);
        for (name, value) in given {
            let position = LIMITS.iter().position(|(known, _)| known == name).ok_or_else(|| {
                let names = LIMITS.map(|(name, _)| name).join(", ");
                format!("there is no budget `{name}`; the budgets are {names}")
            })?;
            budgets[position] = *value;
        }
        Ok(Self(budgets))
    }

    pub(crate) fn of(self, limit: Limit) -> u32 {
        self.0[limit as usize]
    }

    pub(crate) fn check(self, limit: Limit, count: usize) -> Result<(), Limit> {
        if count <= self.of(limit) as usize { Ok(()) } else { Err(limit) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_sets_its_own_limit_alone() {
        let budgets = Budgets::new(&[(Limit::Files.to_string(), 3)]).unwrap();
        assert_eq!(budgets.check(Limit::Files, 3), Ok(()));
        assert_eq!(budgets.check(Limit::Files, 4), Err(Limit::Files));
        assert_eq!(budgets.check(Limit::SubclassFiles, 4), Ok(()));
        assert!(Budgets::new(&[("fuel".to_owned(), 3)]).unwrap_err().contains("`fuel`"));
    }
}
