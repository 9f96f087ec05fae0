//! Definitions that are published under their dotted paths, as a task is.

use super::super::dotted::{self, Reading};
use super::super::{Convention, Literal};
use super::definitions::published;
use crate::judge::{Findings, Judge, Verdict};
use crate::libraries::{Definition, catalog};
use crate::report::WarningCode;
use crate::workspace::{Module, paths};

pub(in crate::conventions) struct PublishedPaths;

pub(super) fn has_module(entry: &Definition) -> bool {
    entry.spelling.as_ref().is_some_and(|it| it.contains("{module}"))
}

pub(crate) fn is_published_by_path(judge: &Judge) -> bool {
    published(judge.db, judge.subject).iter().any(|it| has_module(&it.entry))
}

impl Convention for PublishedPaths {
    fn rule(&self) -> &'static str {
        "published_path"
    }

    /// Such a name inside other text, such as a line of a worker's log.
    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        (site.before().ends_with('.') && is_published_by_path(judge)).then_some(())?;
        dotted::component(judge, dotted::token(judge, site.word), site.word, Reading::Unknown)
    }

    fn unspelled(&self, judge: &Judge, findings: &mut Findings) {
        let (db, index, names) = (judge.db, judge.index, &judge.names);
        if !judge
            .family
            .modules()
            .any(|it| paths::below(Module(judge.file).stem(db), it.stem(db)).is_some())
        {
            return;
        }
        for entry in catalog(db).definitions.iter().filter(|it| has_module(it)) {
            let decorators = index
                .scope_ids()
                .flat_map(|it| &index[index[it].decorators])
                .map(|&it| judge.here(it));
            let is_named = |at| {
                entry
                    .unless
                    .iter()
                    .flat_map(|it| it.with.iter())
                    .any(|it| names.given(at, it).is_some())
            };
            for at in
                decorators.filter(|&it| names.is_one_of(it, &entry.when.given_to) && !is_named(it))
            {
                let kind = entry.kind.as_deref().unwrap_or("definition");
                let why = format!(
                    "this {kind} is named after its module, and what is stored keeps the old name"
                );
                findings.warnings.push((index[at.node].range, WarningCode::StoredData, why));
            }
        }
    }
}
