//! Turns one file's draft into the edits, residue and warnings of a report.

use std::sync::Arc;

use ruff_text_size::TextRange;

use super::file::{Draft, FilePlan, Replacement};
use super::rework::Rework;
use crate::judge::{Form, Verdict};
use crate::report::{Edit, Reason, Refusal, RefusalCode, Remedy, Residue, Warning};

impl Draft<'_> {
    /// What would refuse a rename only withholds one file of a migration.
    pub(super) fn held_back(&mut self, refusal: Refusal) -> Result<FilePlan, Refusal> {
        self.replacements.clear();
        let mut targets = self.sites.iter_mut().filter(|site| site.verdict.is_target());
        let Some(first) = targets.next() else { return Err(refusal) };
        let cause = refusal.message.split("; ").next().unwrap_or_default();
        let detail = format!("{cause}; change this file by hand");
        first.verdict = Verdict::unsure(Reason::Unresolved, &detail);
        targets.for_each(|site| site.verdict = Verdict::Stays(Reason::Withheld));
        let mut plan = self.finish()?;
        // No decision can settle it.
        plan.residue
            .iter_mut()
            .filter(|item| item.detail == detail)
            .for_each(|item| item.remedy = None);
        Ok(plan)
    }

    pub(super) fn finish(&mut self) -> Result<FilePlan, Refusal> {
        let (source, is_lookup) = (&self.index.source, self.spec.is_lookup);
        let mut plan = FilePlan {
            candidates: self.sites.iter().filter(|site| site.is_candidate).count(),
            ..FilePlan::default()
        };
        self.replacements.retain(|replacement| {
            is_lookup || self.index.text(replacement.range) != replacement.text
        });
        self.replacements.sort_by_key(|replacement| {
            (
                replacement.range.start(),
                std::cmp::Reverse(
                    replacement
                        .range
                        .end()
                        .checked_sub(replacement.range.start())
                        .filter(|length| *length > 0.into())
                        .unwrap_or(u32::MAX.into()),
                ),
            )
        });
        // A module's whole path is written with every move in it already made.
        self.replacements.dedup_by(|inner, outer| {
            !inner.range.is_empty()
                && outer.range.contains_range(inner.range)
                && (outer.text.contains(&inner.text)
                    || outer.text.is_empty()
                    || inner.range.start() == outer.range.start())
        });
        if let Some(pair) =
            self.replacements.windows(2).find(|pair| pair[0].range.end() > pair[1].range.start())
        {
            return Err(Refusal::new(
                RefusalCode::Collision,
                format!(
                    "two entries of the request both rewrite {}; make them in separate runs",
                    self.place(pair[1].range)
                ),
            ));
        }
        if self.spec.held.binary_search(self.file.path(self.names.db)).is_ok() {
            let edited =
                self.sites.iter_mut().filter(|site| is_replaced(&self.replacements, site.range));
            edited.for_each(|site| site.verdict = Verdict::Stays(Reason::Withheld));
            self.replacements.clear();
        }
        let mut locator = self.locator();
        for Replacement { range, text, evidence, rule } in &self.replacements {
            let (at, new) = (locator.locate(*range), source.spell(text));
            if !new.is_ascii() {
                let unfit = |encoding| {
                    Refusal::new(
                        RefusalCode::InvalidName,
                        format!(
                            "`{text}` cannot be written at {at}, because that file is in {encoding}"
                        ),
                    )
                };
                source.encode(&new).map_err(unfit)?;
            }
            let shared = |text: &str, last: Option<&Arc<str>>| {
                last.filter(|last| ***last == *text).map_or_else(|| text.into(), Arc::clone)
            };
            let (old, new) = (
                shared(source.spelling(*range), plan.edits.last().map(|edit| &edit.old)),
                shared(&new, plan.edits.last().map(|edit| &edit.new)),
            );
            plan.edits.push(Edit { at, old, new, evidence: *evidence, rule: rule.map(Arc::from) });
        }
        for site in self.sites.iter().filter(|site| {
            // What is in doubt stays so in the place that its code goes to.
            let is_open = matches!(
                site.verdict,
                Verdict::Unsure(_) | Verdict::Stays(Reason::Rejected | Reason::Observed)
            );
            let is_carried = self.rework != Rework::default() && is_open;
            !site.is_candidate || is_carried || !is_replaced(&self.replacements, site.range)
        }) {
            let (reason, detail, rule, remedy) = match &site.verdict {
                Verdict::Stays(reason) => (*reason, String::new(), None, None),
                Verdict::Target { .. } if !site.is_candidate => continue,
                Verdict::Target { .. } => (
                    Reason::OtherSymbol,
                    "this name stays right after the change".to_owned(),
                    None,
                    None,
                ),
                Verdict::Unsure(doubt) => {
                    let replacement = doubt
                        .form
                        .filter(|form| {
                            let moved = site.rename.and_then(|it| it.relocation.as_ref());
                            matches!(form, Form::Word | Form::Published { .. })
                                || moved.is_none_or(|it| !self.spec.changes_parent(it))
                        })
                        .map(|_| source.spell(&site.new).into_owned());
                    let remedy = Remedy {
                        group: doubt.group.clone(),
                        replacement,
                        anchor: super::decisions::anchor(self.index, site),
                        rename_together: doubt.together.clone(),
                        flags: doubt.flags.iter().map(|it| (*it).to_owned()).collect(),
                        observable: doubt.is_of_a_value
                            && site.node.is_some_and(|it| super::probes::is_run(self.index, it)),
                    };
                    (
                        doubt.reason,
                        doubt.detail.clone(),
                        doubt.rule.map(Arc::from),
                        Some(Box::new(remedy)),
                    )
                }
            };
            plan.residue.push(Residue {
                at: locator.locate(site.range),
                reason,
                blocking: reason.blocks(),
                text: locator.line_text(site.range),
                detail,
                rule,
                remedy,
                risk: self.risk(site, reason),
            });
        }
        self.warnings.sort_by_key(|(range, ..)| range.start());
        plan.warnings = self
            .warnings
            .drain(..)
            .map(|(range, code, message)| Warning {
                code,
                at: Some(locator.locate(range)),
                message,
            })
            .collect();
        Ok(plan)
    }
}

/// Whether one of the sorted `replacements` covers `range`.
fn is_replaced(replacements: &[Replacement], range: TextRange) -> bool {
    let after =
        replacements.partition_point(|replacement| replacement.range.start() <= range.start());
    replacements[..after]
        .iter()
        .rev()
        .take(2)
        .any(|replacement| !replacement.range.is_empty() && replacement.range.contains_range(range))
}
