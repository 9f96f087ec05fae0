//! Why a site has its verdict.

use std::sync::Arc;

use serde::Serialize;

use crate::report::{Evidence, Location, Reason};

/// One site, with the facts behind its verdict. It has either `evidence` or a `reason`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// Where.
    #[serde(flatten)]
    pub at: Location,
    /// The source line, trimmed.
    pub text: String,
    /// What proves that it is the target, if it is.
    pub evidence: Option<Evidence>,
    /// Why it is not edited, if it is not.
    pub reason: Option<Reason>,
    /// The convention or rule behind the verdict.
    pub rule: Option<Arc<str>>,
    /// What a blocking site might be, and why that is not certain.
    pub detail: String,
    /// One for each thing that its receiver, callee or name can be.
    pub chains: Vec<Chain>,
}

/// A claim about a site, and the facts that lead from the site to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Chain {
    /// A sentence, such as "`cart` is a `Cart`".
    pub claim: String,
    /// For an unknown value, the last is where it was lost.
    pub facts: Vec<Fact>,
}

/// One step of a [`Chain`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Fact {
    /// Where. In a library, the path starts at its package.
    #[serde(flatten)]
    pub at: Location,
    /// The source line, trimmed.
    pub text: String,
    /// What holds there.
    pub fact: String,
}
