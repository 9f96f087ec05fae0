//! The lists that the tools answer with, a page at a time.

use renym_engine::{Edit, Explanation, Plan, Residue, Site};
use serde_json::{Value, json};

use super::arguments::List;
use crate::app::report::Report;
use crate::output::{Patch, diff, sites};
use crate::text::head;

const ITEMS: usize = 25;
const DIFF_LINES: usize = 100;
const MAX_ITEMS: usize = 200;
/// A page ends early once it is this large.
const MAX_BYTES: usize = 16_000;
/// Where a line of code or an edit's text is cut.
const MAX_CHARACTERS: usize = 400;
/// How many chains of a site, and how many facts of a chain, an explanation has.
const FACTS: usize = 6;

#[derive(Clone, Copy)]
pub(super) struct Page {
    pub offset: usize,
    pub limit: Option<usize>,
}

impl Page {
    /// How many items there are up to its end.
    pub(super) fn end(self) -> usize {
        self.offset.saturating_add(self.limit.unwrap_or(ITEMS).clamp(1, MAX_ITEMS))
    }

    /// `all` must have the first [`Page::end`] of the `total` items.
    pub(super) fn of<T>(self, all: &[T], total: usize, item: impl Fn(&T) -> Value) -> Value {
        let mut bytes = 0;
        let has_room = |it: &Value| {
            let had_room = bytes < MAX_BYTES;
            bytes += it.to_string().len();
            had_room
        };
        let items = all.iter().take(self.end()).skip(self.offset).map(item);
        let items: Vec<_> = items.take_while(has_room).collect();
        let next = Some(self.offset.saturating_add(items.len())).filter(|it| *it < total);
        json!({ "total": total, "next_offset": next, "items": items })
    }

    fn of_all<T>(self, all: &[T], item: impl Fn(&T) -> Value) -> Value {
        self.of(all, all.len(), item)
    }
}

pub(super) fn of_plan(report: &Report, patch: &Patch, list: List, page: Page) -> Value {
    let (plan, selection) = (&report.plan, report.outcome.selection.clone().unwrap_or_default());
    let residue =
        |blocking| plan.residue.iter().filter(|it| it.blocking == blocking).collect::<Vec<_>>();
    match list {
        List::Blocking => page.of_all(&residue(true), |it| blocking(plan, it)),
        List::Edits => page.of_all(&plan.edits, edit),
        List::Diff => {
            let diff = diff::render(patch);
            let diff = String::from_utf8_lossy(&diff);
            let page = Page { limit: page.limit.or(Some(DIFF_LINES)), ..page };
            page.of_all(&diff.lines().collect::<Vec<_>>(), |it| json!(head(it, MAX_CHARACTERS)))
        }
        List::Moves => page.of_all(&plan.moves, |it| json!({ "from": it.from, "to": it.to })),
        List::Warnings => page.of_all(&plan.warnings, |it| {
            json!({ "code": it.code, "site": it.at.as_ref().map(ToString::to_string), "message": it.message })
        }),
        List::Unchanged => {
            let mut staying = residue(false);
            staying.sort_by_key(|it| (it.risk.is_none(), it.risk));
            page.of_all(&staying, |it| {
                json!({ "site": it.at.to_string(), "reason": it.reason, "risk": it.risk, "text": it.text })
            })
        }
        List::Chosen => page.of_all(&selection.chosen, |it| json!(it)),
        List::Skipped => page.of_all(&selection.skipped, |it| json!(it)),
    }
}

/// The sites that may be uses come first, since they are what a reader must look at.
pub(super) fn uses(plan: &Plan, patch: &Patch, page: Page) -> Value {
    let all: Vec<_> = plan.blocking().map(Err).chain(plan.edits.iter().map(Ok)).collect();
    page.of_all(&all, |it| match it {
        Ok(it) => json!({ "site": it.at.to_string(), "evidence": it.evidence, "text": patch.line_around(it).concat() }),
        Err(it) => json!({ "site": it.at.to_string(), "unsure": it.detail, "text": it.text }),
    })
}

/// The stale uses and the blocking sites that a check found.
pub(super) fn findings(report: &Report, page: Page) -> Value {
    let stale = report.entries().into_iter().flatten().flat_map(|it| &it.stale_uses);
    let all: Vec<_> = stale.map(Ok).chain(report.plan.blocking().map(Err)).collect();
    page.of_all(&all, |it| it.map_or_else(|it| blocking(&report.plan, it), edit))
}

pub(super) fn explanation(site: &Explanation) -> Value {
    let chain = |it: &renym_engine::Chain| {
        // The last fact says how the matter ends.
        let skipped = it.facts.len().saturating_sub(FACTS);
        let facts = it
            .facts
            .iter()
            .enumerate()
            .filter(|(at, _)| *at + 1 < FACTS || *at + 1 == it.facts.len());
        let facts = facts
            .map(|(_, it)| json!({ "site": it.at.to_string(), "text": it.text, "fact": it.fact }));
        json!({ "claim": it.claim, "facts": facts.collect::<Vec<_>>(), "more_facts": skipped })
    };
    json!({
        "site": site.at.to_string(),
        "text": site.text,
        "evidence": site.evidence,
        "reason": site.reason,
        "detail": site.detail,
        "chains": site.chains.iter().take(FACTS).map(chain).collect::<Vec<_>>(),
        "more_chains": site.chains.len().saturating_sub(FACTS),
    })
}

fn edit(it: &Edit) -> Value {
    let [old, new] = [&it.old, &it.new].map(|it| head(it, MAX_CHARACTERS));
    json!({ "site": it.at.to_string(), "old": old, "new": new, "evidence": it.evidence })
}

fn blocking(plan: &Plan, it: &Residue) -> Value {
    let remedy = it.remedy.as_deref().cloned().unwrap_or_default();
    json!({
        "site": it.at.to_string(),
        "reason": it.reason,
        "text": it.text,
        "detail": it.detail,
        "group": Site::group(sites::heading(it)),
        "accept_writes": remedy.replacement,
        "can_reject": it.remedy.is_some() && sites::can_leave(plan, it),
        "flags": remedy.flags,
        "rename_together": remedy.rename_together.iter().take(ITEMS).collect::<Vec<_>>(),
    })
}
