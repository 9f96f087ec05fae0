//! What a run of the project's code says about a plan's sites, and the uses that it found besides.

use std::collections::BTreeSet;
use std::sync::Arc;

use ruff_text_size::{TextRange, TextSize};

use super::file::{Block, Draft, Site};
use super::job::Spec;
use super::surroundings::Blocks;
use crate::db::{Db, File, Place};
use crate::family::family;
use crate::index::file_index;
use crate::judge::{Form, Seen, Verdict};
use crate::observation::{Meeting, Met, Observations, Use};
use crate::report::{Evidence, Reason, Refusal};
use crate::workspace::{Locator, is_file, is_generated, paths, source};

const RULE: &str = "observed";
const TITLES_SHOWN: usize = 4;

/// Refuses observations of files that have changed since.
pub(super) fn check_pins(db: &dyn Db, observations: &Observations) -> Result<(), Refusal> {
    observations.check_pins(|path| {
        is_file(db, path).then(|| source(db, db.file(Place::Workspace, path)).digest)
    })
}

fn titles<'a>(meetings: impl Iterator<Item = &'a Meeting>) -> String {
    let all: BTreeSet<_> = meetings.map(|it| it.title.as_str()).collect();
    let shown = Vec::from_iter(all.iter().take(TITLES_SHOWN).copied()).join(", ");
    match all.len().saturating_sub(TITLES_SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

impl Draft<'_> {
    /// Holds the sites from `first` on, which are those of the job's rename `watch`, against the run.
    pub(super) fn observe(&mut self, first: usize, watch: usize) {
        let Some(observations) = &self.spec.observations else { return };
        let path = self.file.path(self.names.db);
        let terms = Terms {
            is_test: paths::is_test(path),
            is_generated: is_generated(self.names.db, self.file),
            is_strict: self.spec.strict || self.spec.renames[watch].strict,
            is_exercised: observations.exercised.contains(&watch),
        };
        for site in self.sites[first..].iter_mut().filter(|it| it.is_candidate) {
            let key = (Arc::clone(path), watch, site.range.start().into());
            if let Some(meetings) = observations.sites.get(&key) {
                weigh(site, meetings, &terms);
            }
        }
    }

    /// Gives the run's answer to each site that the user has not decided by its place.
    pub(super) fn settle_observed(&mut self) {
        for site in &mut self.sites {
            let Verdict::Unsure(doubt) = &site.verdict else { continue };
            site.verdict = match (doubt.seen, doubt.form) {
                (Seen::OnlyTarget, Some(form)) => {
                    Verdict::Target { evidence: Evidence::Observed, rule: doubt.rule, form }
                }
                (Seen::OnlyOthers, _) => Verdict::Stays(Reason::Observed),
                _ => continue,
            };
        }
    }
}

/// What counts for all of one rename's sites in one file.
struct Terms {
    is_test: bool,
    is_generated: bool,
    is_strict: bool,
    /// Whether any site at all met the target.
    is_exercised: bool,
}

fn weigh(site: &mut Site, meetings: &BTreeSet<Meeting>, terms: &Terms) {
    let of = |met| meetings.iter().filter(move |it| it.met == met);
    let has = |met| of(met).next().is_some();
    let others = titles(of(Met::Other));
    let contradiction = |proof: &str, met: &str| {
        let why = format!(
            "renym took this for {proof}, and the observed run met {met} here, which is worth a bug report"
        );
        Verdict::unsure(Reason::Unresolved, why).by_rule(RULE)
    };
    match &mut site.verdict {
        Verdict::Target { form: Form::Word, .. } if has(Met::Other) => {
            site.verdict = contradiction("the target", &others)
        }
        Verdict::Stays(Reason::OtherSymbol) if has(Met::Target) => {
            site.verdict = contradiction("another symbol", "the target");
            return;
        }
        Verdict::Unsure(doubt) if has(Met::Target) && has(Met::Other) => {
            doubt.detail = format!("the observed run met both the target and {others} here");
            doubt.group.clone_from(&doubt.detail);
        }
        Verdict::Unsure(doubt) => {
            // In the program itself, what a test's double stands for arrives in its place.
            let is_double = |it: &Meeting| paths::is_test(&it.path) && !terms.is_test;
            doubt.seen = if has(Met::Other) { Seen::Mixed } else { Seen::Nothing };
            let only = if has(Met::Target) { "the target" } else { &others };
            let finding = match () {
                () if meetings.is_empty() => "it never ran while observed".to_owned(),
                () if has(Met::Unknown) => {
                    let also =
                        if only.is_empty() { String::new() } else { format!("{only}, and ") };
                    format!("the observed run met {also}{}", titles(of(Met::Unknown)))
                }
                () if only.is_empty() => {
                    "the observed run met nothing that has the name".to_owned()
                }
                () if of(Met::Other).any(is_double) => {
                    format!(
                        "the observed run met {others}, and a test's class may stand for the target"
                    )
                }
                () if doubt.has_target && !terms.is_exercised => {
                    format!("the observed run met only {others}, but it used the target nowhere")
                }
                () if terms.is_generated && has(Met::Target) => {
                    "the observed run met only the target, and the file is generated".to_owned()
                }
                () if terms.is_strict => {
                    format!(
                        "the observed run met only {only}, which --strict does not take as proof"
                    )
                }
                () => {
                    doubt.seen = if has(Met::Target) { Seen::OnlyTarget } else { Seen::OnlyOthers };
                    format!("the observed run met only {only}")
                }
            };
            doubt.detail = format!("{}; {finding}", doubt.detail);
            return;
        }
        _ => return,
    }
    if let Verdict::Unsure(doubt) = &mut site.verdict {
        let together: Option<_> = of(Met::Other).map(|it| it.target.clone()).collect();
        (doubt.together, doubt.seen) = (together.unwrap_or_default(), Seen::Mixed);
    }
}

/// A block for each place that looked the target up in a way that no edit follows.
pub(super) fn unspelled(db: &dyn Db, spec: &Spec) -> Blocks {
    let Some(observations) = &spec.observations else { return Blocks::new() };
    let mut uses: Vec<_> = observations.uses.iter().collect();
    // Each process reports the first way in which it came to a lookup.
    uses.dedup_by_key(|it| (it.watch, it.stack.first()));
    uses.into_iter().filter_map(|it| block(db, spec, it)).collect()
}

fn block(db: &dyn Db, spec: &Spec, found: &Use) -> Option<(File, Block)> {
    let rename = spec.renames.get(found.watch)?;
    let (caller, line) = found.stack.first()?;
    let own = found.stack.iter().position(|it| is_file(db, &it.0));
    let (file, range) = match own.map(|it| &found.stack[it]) {
        Some((path, line)) => {
            let file = db.file(Place::Workspace, path);
            (file, line_range(db, file, *line).unwrap_or_default())
        }
        None => {
            let family = family(db, spec.subject(db, rename));
            let files = family.scopes().map(|it| it.file).chain(family.modules().map(|it| it.0));
            (files.into_iter().next()?, TextRange::default())
        }
    };
    let how = match found.is_spelled {
        true => "by its name, which renym does not edit there",
        false => "by a name that is computed or read from data",
    };
    // Where a library is installed is no part of a report.
    let caller = caller.rsplit("-packages/").next().unwrap_or(caller);
    let who = if own == Some(0) { "this line".to_owned() } else { format!("{caller}:{line}") };
    let why = format!("in the observed run, {who} reached `{}` {how}", rename.name);
    Some((file, Block::new(range, RULE, why)))
}

fn line_range(db: &dyn Db, file: File, line: u32) -> Option<TextRange> {
    let source = &file_index(db, file).source;
    let start = Locator::new(file.path(db), source).offset(line, 1)?;
    let text = source.text()[usize::from(start)..].split(['\n', '\r']).next()?.trim_end();
    let indent = TextSize::of(text) - TextSize::of(text.trim_start());
    Some(TextRange::new(start + indent, start + TextSize::of(text)))
}

/// The note for a run that loaded none of the target's code.
pub(super) fn note(spec: &Spec) -> Option<String> {
    let is_idle = |it: &&Arc<Observations>| it.loaded.is_empty() && !it.digests.is_empty();
    spec.observations.as_ref().filter(is_idle).map(|_| {
        "the observed run loaded no file of the workspace that has the name; it may be testing an \
         installed copy"
            .to_owned()
    })
}
