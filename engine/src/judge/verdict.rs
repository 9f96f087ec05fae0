//! Verdicts, and the tally of a site's alternatives that leads to one.

use ruff_text_size::TextRange;

use crate::budget::Limit;
use crate::flow::{Loss, Unknown, Value, Values};
use crate::names::ScopeRef;
use crate::report::{Evidence, Reason, WarningCode};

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
    /// As what a library publishes it as. If `--pin` keeps that, the site can stay, unless
    /// it `follows` under `--migration`.
    Published {
        can_stay: bool,
        follows: bool,
    },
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
    /// The flags that would settle it.
    pub(crate) flags: Vec<&'static str>,
    /// What `--pin` writes, so that the site can stay.
    pub(crate) pin: Option<Vec<Addition>>,
    /// Whether all that is in doubt is a value, such as the receiver, which a run can show.
    pub(crate) is_of_a_value: bool,
    /// Whether flow has followed the target to the site.
    pub(crate) has_target: bool,
    /// Whether a larger budget might settle it.
    pub(crate) is_cut_short: bool,
    pub(crate) seen: Seen,
}

/// What an observed run has made of a doubt. Of two renames' doubts on one site, the lesser holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Seen {
    OnlyTarget,
    /// It met another symbol, and is still in doubt.
    Mixed,
    Nothing,
    OnlyOthers,
}

impl Doubt {
    pub(super) fn new(reason: Reason, detail: String) -> Self {
        Self {
            reason,
            rule: None,
            group: detail.clone(),
            detail,
            form: Some(Form::Word),
            together: Vec::new(),
            flags: Vec::new(),
            pin: None,
            is_of_a_value: false,
            has_target: false,
            is_cut_short: false,
            seen: Seen::Nothing,
        }
    }
}

/// Text that keeps an old name for the outside.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Addition {
    pub(crate) path: std::sync::Arc<str>,
    /// What it replaces. Without a range, it is all of a new file.
    pub(crate) range: Option<TextRange>,
    pub(crate) text: String,
    pub(crate) rule: &'static str,
}

impl Addition {
    /// Stands for the new name, since a verdict serves any.
    pub(crate) const NEW: &str = "\0";

    pub(crate) fn for_name(&self, new: &str) -> Self {
        Self { text: self.text.replace(Self::NEW, new), ..self.clone() }
    }
}

impl Verdict {
    pub(crate) const OTHER: Self = Self::Stays(Reason::OtherSymbol);

    pub(crate) fn target(evidence: Evidence) -> Self {
        Self::Target { evidence, rule: None, form: Form::Word }
    }

    pub(crate) fn unsure(reason: Reason, detail: impl Into<String>) -> Self {
        Self::Unsure(Box::new(Doubt::new(reason, detail.into())))
    }

    /// A block that a user lifts by deciding the site, or by raising `limit`.
    pub(crate) fn cut_short(limit: Limit) -> Self {
        let why = format!(
            "the analysis stopped at the budget `{limit}`, which `RENYM_BUDGET={limit}=N` raises"
        );
        Self::Unsure(Box::new(Doubt { is_cut_short: true, ..Doubt::new(Reason::Unresolved, why) }))
    }

    /// A block on a place that can reach the target at run time.
    pub(crate) fn dynamic(why: impl Into<String>) -> Self {
        Self::unsure(Reason::Dynamic, why)
    }

    /// Says which `flags` would lift a block.
    pub(crate) fn offering(mut self, flags: Vec<&'static str>) -> Self {
        if let Self::Unsure(doubt) = &mut self {
            for &flag in &flags {
                let effect = if flag == "--pin" {
                    "keeps the old name there"
                } else {
                    "lets the database follow"
                };
                doubt.detail += &format!("; `{flag}` {effect}");
            }
            (doubt.group, doubt.flags) = (doubt.detail.clone(), flags);
        }
        self
    }

    pub(crate) fn pinned_by(mut self, pin: Option<Vec<Addition>>) -> Self {
        let flags = pin.iter().map(|_| "--pin").collect();
        if let Self::Unsure(doubt) = &mut self {
            doubt.pin = pin;
        }
        self.offering(flags)
    }

    /// Says which rule gave the verdict.
    pub(crate) fn by_rule(mut self, name: &'static str) -> Self {
        match &mut self {
            Self::Target { evidence, rule, .. } => {
                *rule = Some(name);
                // Closed-world evidence is counted apart, wherever it is used.
                if *evidence != Evidence::UniqueName {
                    *evidence = Evidence::Convention;
                }
            }
            Self::Unsure(doubt) => doubt.rule = Some(name),
            Self::Stays(_) => {}
        }
        self
    }

    /// The verdict of two rules on one site. Their order decides only whose words are used.
    pub(crate) fn join(self, other: Self) -> Self {
        match (self, other) {
            (doubt @ Self::Unsure(_), _) | (_, doubt @ Self::Unsure(_)) => doubt,
            (Self::Target { form, rule, .. }, Self::Stays(Reason::OtherSymbol))
            | (Self::Stays(Reason::OtherSymbol), Self::Target { form, rule, .. }) => {
                let why = "one rule takes this for the target, and another for something else";
                Self::dynamic(why).in_form(Some(form)).by_rule(rule.unwrap_or_default())
            }
            // A whole path is rewritten, where a word would leave its start behind.
            (
                Self::Target { form: Form::Word, .. },
                path @ Self::Target { form: Form::Dotted(_) | Form::Path(_), .. },
            ) => path,
            (edit @ Self::Target { .. }, _) | (_, edit @ Self::Target { .. }) => edit,
            (Self::Stays(Reason::OtherSymbol), _) | (_, Self::Stays(Reason::OtherSymbol)) => {
                Self::OTHER
            }
            (stays, _) => stays,
        }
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
    /// Whether any gap is one that ty would not notice.
    pub(super) is_hidden: bool,
    /// Where the first unknown value was lost.
    pub(super) loss: Loss,
    pub(super) evidence: Evidence,
}

/// Why an alternative could not be told. A later one is the better explanation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    Untraced,
    /// The reason, as the end of a sentence about the site.
    Because(String),
    /// See [`Unknown::Hidden`].
    Hidden,
    /// Like `Because`, where the value comes from outside what a unique name speaks for.
    Outside(String),
    Limit(Limit),
}

impl From<Unknown> for Gap {
    fn from(cause: Unknown) -> Self {
        match cause {
            Unknown::Untraced | Unknown::Untyped => Self::Untraced,
            Unknown::Hidden => Self::Hidden,
            Unknown::Limit(limit) => Self::Limit(limit),
        }
    }
}

impl Tally {
    pub(super) fn new() -> Self {
        Self {
            target: false,
            others: Vec::new(),
            open: None,
            is_hidden: false,
            loss: Loss::default(),
            evidence: Evidence::Binding,
        }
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

    pub(super) fn note_loss(&mut self, values: &Values) {
        if self.loss.at.is_none() {
            self.loss = values.loss;
        }
    }

    /// The known `values`, once their unknown rest is counted.
    pub(super) fn start<'v>(&mut self, values: &'v Values) -> &'v [Value] {
        self.rests_on(values.evidence);
        self.note_loss(values);
        let (known, rest) = values.split();
        self.is_hidden |= rest == Some(Unknown::Hidden);
        rest.into_iter().for_each(|cause| self.gap(cause.into()));
        known
    }

    pub(super) fn verdict(&self) -> Option<Verdict> {
        match (self.target, self.others.is_empty(), &self.open) {
            (true, true, None) => Some(Verdict::target(self.evidence)),
            (false, false, None) => Some(Verdict::OTHER),
            _ => None,
        }
    }
}

/// Sites and warnings that are not occurrences of the name.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Findings {
    pub(crate) sites: Vec<(TextRange, Verdict)>,
    pub(crate) warnings: Vec<(TextRange, WarningCode, String)>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_of_two_rules_decides_nothing() {
        let edit = || Verdict::target(Evidence::Convention);
        let all = [edit(), Verdict::OTHER, Verdict::Stays(Reason::String), Verdict::dynamic("why")];
        for (a, b) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
            assert_eq!(a.clone().join(b.clone()), b.clone().join(a.clone()));
        }
        assert!(matches!(edit().join(Verdict::OTHER), Verdict::Unsure(_)));
        assert!(edit().join(Verdict::Stays(Reason::String)).is_target());
    }

    #[test]
    fn a_tally_with_a_gap_gives_no_verdict() {
        let mut tally = Tally::new();
        tally.other(None);
        assert_eq!(tally.verdict(), Some(Verdict::OTHER));
        tally.start(&Values::unknown());
        assert_eq!(tally.verdict(), None);
    }
}
