//! Asks about one site with more and more effort, and words what is left open.

use indexmap::IndexSet;

use super::namesakes::member_namesakes;
use super::verdict::{Doubt, Gap};
use super::{Judge, Tally, Verdict};
use crate::flow::Effort;
use crate::names::{ScopeRef, declared_in_library};
use crate::report::{Evidence, Reason};

impl Judge<'_> {
    pub(super) fn tally(&self, effort: Effort, count: impl Fn(&mut Tally)) -> Tally {
        let mut tally = Tally::new();
        let ((), met) =
            self.flow.watching_limits(|| self.flow.with_effort(effort, || count(&mut tally)));
        if let Some(limit) = met.filter(|_| tally.verdict().is_none()) {
            tally.gap(Gap::Limit(limit));
        }
        tally
    }

    /// Whether the site's own file shows nothing else arriving there, for a name that is unique.
    /// No other file is searched, so neither the workspace's size nor a budget for it can matter.
    pub(super) fn nothing_contradicts(&self, count: impl Fn(&mut Tally)) -> bool {
        [Effort::Local, Effort::File(self.file)].into_iter().all(|effort| {
            let tally = self.tally(effort, &count);
            tally.others.is_empty() && !matches!(tally.open, Some(Gap::Outside(_) | Gap::Limit(_)))
        })
    }

    /// The verdict of the least effort that can tell, or else the last tally. `by_elimination` may
    /// settle what the cheapest one leaves open.
    pub(super) fn settle(
        &self,
        count: impl Fn(&mut Tally),
        by_elimination: impl Fn(&Tally) -> Option<Verdict>,
    ) -> Result<Verdict, Tally> {
        let at = |effort| self.tally(effort, &count);
        let local = at(Effort::Local);
        if let Some(verdict) = local.verdict().or_else(|| by_elimination(&local)) {
            return Ok(verdict);
        }
        // Flow sees assignments that ty does not, so it goes first, and ty never overrules it.
        let flow = at(Effort::Flow);
        tracing::trace!(name = self.name, ?flow, "followed a site's values");
        if let Some(verdict) = flow.verdict() {
            return Ok(verdict);
        }
        if flow.is_hidden || matches!(flow.open, Some(Gap::Limit(_))) {
            return Err(flow);
        }
        // ty may narrow a declared union, but not away what flow has seen arrive.
        // Nor may it prefer a stub to the class that runs in its place.
        let is_stub = |it: &ScopeRef| {
            self.names.in_workspace(it.file) && it.file.path(self.db).ends_with(".pyi")
        };
        let is_seen = flow.open.is_some()
            || flow.evidence >= Evidence::Flow
            || flow.others.iter().flatten().any(is_stub)
            || self.family.scopes().any(|it| is_stub(&it));
        let agrees = |verdict: &Verdict| {
            !is_seen || if verdict.is_target() { flow.others.is_empty() } else { !flow.target }
        };
        if let Some(verdict) = at(Effort::Types).verdict().filter(agrees) {
            return Ok(verdict);
        }
        // For a keyword, the last effort also tries elimination.
        if flow.open == Some(Gap::Untraced)
            && flow.loss.is_beyond_ty(&self.names)
            && !self.takes_keywords()
        {
            return Err(flow);
        }
        let last = at(Effort::FlowWithTypes);
        last.verdict().filter(agrees).ok_or(if last.open.is_some() { last } else { flow })
    }

    /// The end of a sentence about the gap in `tally`: for its site, and for all with its cause.
    fn gap_in_words(&self, tally: &Tally) -> (String, String) {
        let (why, limit) = match &tally.open {
            Some(Gap::Because(why) | Gap::Outside(why)) => return (why.clone(), why.clone()),
            Some(Gap::Limit(limit)) => (
                format!("could not be traced within the budget `{limit}`"),
                format!("; `RENYM_BUDGET={limit}=N` raises the budget `{limit}`"),
            ),
            Some(Gap::Hidden | Gap::Untraced) | None => {
                ("could not be traced to a definition".to_owned(), String::new())
            }
        };
        let words = |lost: Option<String>| lost.unwrap_or_else(|| why.clone()) + &limit;
        (words(tally.loss.describe(&self.names)), words(tally.loss.heading(&self.names)))
    }

    /// Words what `tally` leaves open about `what`. `sites` starts the heading of its group.
    pub(super) fn doubt(&self, tally: &Tally, what: &str, sites: &str) -> Verdict {
        let titles = |scopes: &mut dyn Iterator<Item = ScopeRef>| {
            let titles = scopes.take(3).map(|scope| format!("`{}`", self.names.title(scope)));
            Vec::from_iter(titles.collect::<IndexSet<_>>()).join(", ")
        };
        let mut namesakes: Vec<ScopeRef> = tally.others.iter().flatten().copied().collect();
        let (detail, cause) = if tally.target && !tally.others.is_empty() {
            let others = titles(&mut namesakes.iter().copied());
            let others = if others.is_empty() { "something else of that name" } else { &others };
            let why = format!("can reach both the target and {others}");
            (format!("{what} {why}"), why)
        } else {
            let (why, cause) = self.gap_in_words(tally);
            let known = member_namesakes(self.db, self.subject);
            if self.family.functions.is_empty() && namesakes.is_empty() {
                namesakes.extend(&known.ours);
            }
            let also = Some(titles(&mut namesakes.iter().copied()))
                .filter(|titles| !titles.is_empty())
                .or_else(|| known.other.clone().filter(|_| self.family.functions.is_empty()));
            let also = also.map(|also| format!("; `{}` may also mean {also}", self.name));
            (format!("{what} {why}{}", also.unwrap_or_default()), cause)
        };
        // Renaming them too settles the site only if nothing else is left that it could mean.
        let is_closed = tally
            .others
            .iter()
            .all(|other| other.is_some_and(|other| self.names.in_workspace(other.file)))
            && match tally.open {
                None => true,
                Some(Gap::Outside(_)) => false,
                Some(_) => {
                    namesakes.len() <= 8
                        && member_namesakes(self.db, self.subject).other.is_none()
                        && declared_in_library(self.db, self.subject.name(self.db).clone(), false)
                            .is_none()
                }
            };
        let together = namesakes
            .iter()
            .filter(|_| is_closed)
            .map(|&namesake| self.names.target_name(namesake, self.name))
            .collect();
        Verdict::Unsure(Box::new(Doubt {
            group: format!("{sites} {cause}"),
            together,
            is_of_a_value: true,
            has_target: tally.target,
            is_cut_short: matches!(tally.open, Some(Gap::Limit(_))),
            ..Doubt::new(Reason::Unresolved, detail)
        }))
    }
}
