//! One file's share of `--pin`: the sites that stay, and what is written so that they can.

use super::file::{Draft, Replacement};
use super::job::Rename;
use crate::conventions;
use crate::judge::{Addition, Form, Judge, Verdict};
use crate::report::{Evidence, WarningCode};

impl Draft<'_> {
    pub(super) fn add(&mut self, Addition { range, text, rule, .. }: &Addition) {
        let Some(range) = *range else { return };
        // Two insertions at one place would leave their order to whoever makes the edits.
        match self.replacements.iter_mut().find(|it| it.range == range) {
            Some(known) if known.text.contains(text) => {}
            Some(known) => known.text += text,
            None => self.replacements.push(Replacement {
                range,
                text: text.clone(),
                evidence: Evidence::Convention,
                rule: Some(rule),
            }),
        }
    }

    /// Leaves the sites of `rename`, from `first` on, that spell what it stays published as.
    pub(super) fn pin_sites(&mut self, first: usize, rename: &Rename) {
        let db = self.names.db;
        let judge = Judge::new(db, self.spec.subject(db, rename), self.file);
        let mut additions = Vec::new();
        for site in &mut self.sites[first..] {
            let stays = |form| matches!(form, Form::Published { can_stay: true, follows } if !(follows && rename.keeping.migration));
            site.verdict = match &site.verdict {
                Verdict::Target { form, .. } if stays(*form) => Verdict::OTHER,
                Verdict::Target { form, rule: Some("dotted_path" | "published_path"), .. }
                    if conventions::is_published_by_path(&judge) =>
                {
                    Verdict::dynamic("this is both the target's path and the name that it keeps")
                        .in_form(Some(*form))
                        .by_rule("published_path")
                }
                Verdict::Unsure(doubt) if doubt.form.is_some_and(stays) || doubt.pin.is_some() => {
                    additions.extend(doubt.pin.iter().flatten().map(|it| it.for_name(&site.new)));
                    Verdict::OTHER
                }
                _ => continue,
            };
        }
        additions.iter().for_each(|it| self.add(it));
    }

    /// Holds the definitions of `rename`, among the sites from `first` on, to their terms.
    pub(super) fn hold_definitions(&mut self, first: usize, rename: &Rename) {
        let db = self.names.db;
        let judge = Judge::new(db, self.spec.subject(db, rename), self.file);
        // A definition that only moves is asked for its pin, as if its name changed.
        let only_moves = rename.name == rename.new && !self.spec.is_lookup;
        let new = if only_moves { "" } else { &rename.new };
        for (range, terms) in conventions::contracts(&judge, new, rename.keeping) {
            if let Some(block) = terms.block.filter(|_| !only_moves) {
                let sites = self.sites[first..].iter_mut().filter(|site| site.range == range);
                sites.for_each(|site| site.verdict = block.clone());
            }
            terms.additions.iter().for_each(|it| self.add(&it.for_name(&rename.new)));
            self.warnings.extend(
                terms.warnings.into_iter().map(|it| (range, WarningCode::ObservableName, it)),
            );
        }
    }
}
