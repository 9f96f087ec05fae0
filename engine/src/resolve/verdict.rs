//! Verdicts, and the tally of a site's alternatives that leads to one.

use ruff_text_size::TextRange;

use super::{ScopeRef, Values};
use crate::report::{Evidence, Reason};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Target {
        evidence: Evidence,
        rule: Option<&'static str>,
        form: Form,
    },
    /// It stays, for a reason that does not block.
    Stays(Reason),
    Unsure(Box<Doubt>),
}

/// How the target is spelled at a site, which says what replaces it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Word,
    /// As the end of this dotted path from the top level, which a moved module rewrites whole.
    Dotted(TextRange),
    /// As the end of this file path, likewise.
    Path(TextRange),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Doubt {
    pub(crate) reason: Reason,
    pub(crate) rule: Option<&'static str>,
    pub(crate) detail: String,
    pub(crate) group: String,
    /// How to edit the site if the user accepts it. `None` if there is nothing to edit.
    pub(crate) form: Option<Form>,
    /// The other targets that the site can reach.
    pub(crate) together: Vec<String>,
}

impl Verdict {
    pub(crate) const OTHER: Self = Self::Stays(Reason::OtherSymbol);

    pub(crate) fn target(evidence: Evidence) -> Self {
        Self::Target { evidence, rule: None, form: Form::Word }
    }

    pub(crate) fn unsure(reason: Reason, detail: impl Into<String>) -> Self {
        let detail = detail.into();
        Self::Unsure(Box::new(Doubt {
            reason,
            rule: None,
            group: detail.clone(),
            detail,
            form: Some(Form::Word),
            together: Vec::new(),
        }))
    }

    pub(crate) fn is_target(&self) -> bool {
        matches!(self, Self::Target { .. })
    }

    /// Whether the site is, or may be, the target.
    pub(crate) fn may_be_target(&self) -> bool {
        !matches!(self, Self::Stays(_))
    }

    pub(crate) fn in_form(mut self, new: Option<Form>) -> Self {
        match &mut self {
            Self::Target { form, .. } => *form = new.unwrap_or(*form),
            Self::Unsure(doubt) => doubt.form = new,
            Self::Stays(_) => {}
        }
        self
    }
}

/// What the alternatives of one site turn out to be.
#[derive(Debug)]
pub(crate) struct Tally {
    pub(crate) target: bool,
    /// What else it reaches: the scope that has the name, or something without one.
    pub(super) others: Vec<Option<ScopeRef>>,
    pub(super) open: Option<Gap>,
    pub(super) evidence: Evidence,
}

/// Why an alternative could not be told. A later one is the better explanation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    Unknown,
    /// The reason, as the end of a sentence about the site.
    Because(String),
    /// Likewise, where a unique name proves nothing.
    Beyond(String),
}

impl Tally {
    pub(super) fn new() -> Self {
        Self { target: false, others: Vec::new(), open: None, evidence: Evidence::Binding }
    }

    pub(super) fn gap(&mut self, gap: Gap) {
        self.open = self.open.take().max(Some(gap));
    }

    pub(super) fn other(&mut self, scope: Option<ScopeRef>) {
        if !self.others.contains(&scope) {
            self.others.push(scope);
        }
    }

    pub(super) fn rests_on(&mut self, evidence: Evidence) {
        self.evidence = self.evidence.max(evidence);
    }

    pub(super) fn start(&mut self, values: &Values) {
        self.rests_on(values.evidence);
        if values.open {
            self.gap(Gap::Unknown);
        }
    }

    pub(super) fn verdict(&self) -> Option<Verdict> {
        match (self.target, self.others.is_empty(), &self.open) {
            (true, true, None) => Some(Verdict::target(self.evidence)),
            (false, false, None) => Some(Verdict::OTHER),
            _ => None,
        }
    }
}
