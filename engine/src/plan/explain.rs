//! The sites of one line, each with the facts behind its verdict.

use std::sync::Arc;

use super::file::file_plan;
use super::job::{Job, prepare};
use super::verdicts::verdicts;
use super::{Purpose, concerned};
use crate::db::{Db, Place};
use crate::explanation::{Chain, Explanation, Fact};
use crate::flow::Step;
use crate::index::file_index;
use crate::judge::Judge;
use crate::report::{Location, Refusal};
use crate::request::Request;
use crate::workspace::Locator;

/// `request` looks up one target.
pub(crate) fn explain(
    db: &dyn Db,
    request: Request,
    path: &str,
    line: u32,
) -> Result<Vec<Explanation>, Refusal> {
    let (spec, _) =
        prepare(db, Arc::new(request), Purpose::Lookup).as_ref().map_err(Clone::clone)?;
    let tasks = concerned(db, Job::new(db, Arc::clone(spec)));
    let Some(&task) = tasks.iter().find(|task| &**task.file(db).path(db) == path) else {
        return Ok(Vec::new());
    };
    let (file, plan) = (task.file(db), file_plan(db, task));
    if let Some(refusal) = &plan.refusal {
        return Err(refusal.clone());
    }
    let source = &file_index(db, file).source;
    let locator = || Locator::new(file.path(db), source);
    let chains = |at: &Location| {
        let offset = locator().offset(at.line, at.column);
        let found = spec.renames.iter().find_map(|rename| {
            let (subject, words) =
                (spec.subject(db, rename), rename.words.iter().map(|it| it.0.clone()));
            let mut occurrences = verdicts(db, subject, file, words.collect()).occurrences.iter();
            let node = occurrences.find(|it| Some(it.range.start()) == offset)?.node?;
            Some(Judge::retracing(db, subject, file).explain(node))
        });
        let chain = |it: crate::flow::Chain| Chain {
            claim: it.claim,
            facts: it.steps.into_iter().map(|step| fact(db, step)).collect(),
        };
        found.into_iter().flatten().map(chain).collect()
    };
    let edits = plan.edits.iter().filter(|it| it.at.line == line).map(|edit| {
        let offset = locator().offset(line, edit.at.column).unwrap_or_default();
        Explanation {
            at: edit.at.clone(),
            text: locator().line_text(ruff_text_size::TextRange::empty(offset)),
            evidence: Some(edit.evidence),
            reason: None,
            rule: edit.rule.clone(),
            detail: String::new(),
            chains: chains(&edit.at),
        }
    });
    let residue = plan.residue.iter().filter(|it| it.at.line == line).map(|item| Explanation {
        at: item.at.clone(),
        text: item.text.clone(),
        evidence: None,
        reason: Some(item.reason),
        rule: item.rule.clone(),
        detail: item.detail.clone(),
        chains: chains(&item.at),
    });
    let mut sites: Vec<_> = edits.chain(residue).collect();
    sites.sort_by_key(|site| site.at.column);
    Ok(sites)
}

fn fact(db: &dyn Db, Step { at, fact }: Step) -> Fact {
    let (index, path) = (file_index(db, at.file), at.file.path(db));
    let path = match at.file.place(db) {
        Place::Workspace => Arc::clone(path),
        _ => db.shared().library.shorten(path).into(),
    };
    let (mut locator, range) = (Locator::new(&path, &index.source), index[at.node].focus());
    Fact { at: locator.locate(range), text: locator.line_text(range), fact }
}
