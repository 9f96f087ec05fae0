//! One file's share of a plan.

use std::sync::Arc;

use ruff_python_ast::name::Name;
use ruff_text_size::TextRange;

use super::job::{Job, Rename, Spec};
use super::verdicts::verdicts;
use crate::conventions;
use crate::db::{Db, File};
use crate::index::{Index, Kind, NodeId, file_index};
use crate::report::{
    Edit, Evidence, Reason, Refusal, RefusalCode, Remedy, Residue, Warning, WarningCode,
};
use crate::resolve::{Form, Judge, Resolver, Verdict, family};
use crate::workspace::{Language, Locator, paths};

/// The positions of the job's renames and literals that concern a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Parts {
    pub(super) renames: Vec<u32>,
    pub(super) literals: Vec<u32>,
}

#[salsa::interned(debug)]
pub(super) struct Task<'db> {
    #[returns(copy)]
    job: Job<'db>,
    #[returns(copy)]
    file: File,
    parts: Parts,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct FilePlan {
    pub(super) edits: Vec<Edit>,
    pub(super) residue: Vec<Residue>,
    pub(super) warnings: Vec<Warning>,
    pub(super) refusal: Option<Refusal>,
    pub(super) candidates: usize,
    /// The positions of the decisions that settled a site here.
    pub(super) decisions: Vec<usize>,
}

/// A candidate, or a place that can reach the target without spelling it.
pub(super) struct Site<'db> {
    pub(super) range: TextRange,
    pub(super) node: Option<NodeId>,
    pub(super) verdict: Verdict,
    /// `None` for a literal.
    pub(super) rename: Option<&'db Rename>,
    /// What replaces `range` if the site is edited.
    pub(super) new: Name,
    pub(super) is_candidate: bool,
}

pub(super) struct Replacement {
    pub(super) range: TextRange,
    pub(super) text: String,
    pub(super) evidence: Evidence,
    pub(super) rule: Option<&'static str>,
}

/// A file while its plan is made.
pub(super) struct Draft<'db> {
    pub(super) resolver: Resolver<'db>,
    pub(super) spec: &'db Spec,
    pub(super) renames: Vec<&'db Rename>,
    pub(super) file: File,
    pub(super) index: &'db Index,
    pub(super) sites: Vec<Site<'db>>,
    pub(super) replacements: Vec<Replacement>,
    warnings: Vec<(TextRange, WarningCode, String)>,
}

#[salsa::tracked]
pub(super) fn file_plan<'db>(db: &'db dyn Db, task: Task<'db>) -> FilePlan {
    let (spec, file) = (task.job(db).spec(db), task.file(db));
    let renames =
        task.parts(db).renames.iter().map(|&position| &spec.renames[position as usize]).collect();
    let mut draft = Draft {
        resolver: Resolver::new(db, &spec.former),
        spec,
        renames,
        file,
        index: file_index(db, file),
        sites: Vec::new(),
        replacements: Vec::new(),
        warnings: Vec::new(),
    };
    draft.gather();
    if spec.is_migration() {
        super::migration::review(&mut draft);
    }
    let literals =
        task.parts(db).literals.iter().map(|&position| &spec.literals[position as usize]);
    let planned = super::literals::gather(&mut draft, literals).and_then(|()| {
        draft.merge();
        draft.apply_options();
        let mut decisions = super::decisions::apply(&mut draft, true);
        if !spec.is_lookup {
            super::scopes::check(&draft)?;
        }
        draft.replace()?;
        // Rewriting imports can leave further sites open.
        draft.sites.sort_by_key(|site| site.range.start());
        decisions.extend(super::decisions::apply(&mut draft, false));
        Ok(FilePlan { decisions, ..draft.finish()? })
    });
    let planned =
        planned.or_else(
            |refusal| if spec.is_migration() { draft.held_back(refusal) } else { Err(refusal) },
        );
    planned.unwrap_or_else(|refusal| FilePlan { refusal: Some(refusal), ..FilePlan::default() })
}

impl<'db> Draft<'db> {
    pub(super) fn locator(&self) -> Locator<'db> {
        Locator::new(self.file.path(self.resolver.db), &self.index.source)
    }

    /// A range as messages name it.
    pub(super) fn place(&self, range: TextRange) -> String {
        self.locator().locate(range).to_string()
    }

    /// Adds a blocking site that has nothing to edit.
    pub(super) fn block(&mut self, range: TextRange, reason: Reason, why: String) {
        self.sites.push(Site {
            range,
            node: None,
            verdict: Verdict::unsure(reason, why).in_form(None),
            rename: None,
            new: Name::empty(),
            is_candidate: false,
        });
    }

    fn gather(&mut self) {
        let db = self.resolver.db;
        for &rename in &self.renames {
            let subject = self.spec.subject(db, rename);
            let found = verdicts(
                db,
                subject,
                self.file,
                rename.words.iter().map(|(word, _)| word.clone()).collect(),
            );
            let first = self.sites.len();
            let site = |range, node, verdict: &Verdict, new: &Name, is_candidate| Site {
                range,
                node,
                verdict: verdict.clone(),
                rename: Some(rename),
                new: new.clone(),
                is_candidate,
            };
            self.sites.extend(
                found
                    .occurrences
                    .iter()
                    .map(|at| site(at.range, at.node, &at.verdict, &rename.words[at.word].1, true)),
            );
            self.sites.extend(
                found
                    .findings
                    .sites
                    .iter()
                    .map(|(range, verdict)| site(*range, None, verdict, &rename.new, false)),
            );
            // A listing of its package finds a module under any name, but not once it has left.
            let leaves =
                rename.relocation.as_ref().is_some_and(|moved| self.spec.changes_parent(moved));
            for (range, code, message) in &found.findings.warnings {
                if leaves && *code == WarningCode::ComputedName {
                    self.sites.push(site(
                        *range,
                        None,
                        &Verdict::unsure(Reason::Dynamic, message).in_form(None),
                        &rename.new,
                        false,
                    ));
                } else {
                    self.warnings.push((*range, *code, message.clone()));
                }
            }
            if self.spec.is_repair
                || self.index.fault.is_some()
                || family(db, subject).scopes().all(|scope| scope.file != self.file)
            {
                continue;
            }
            for (range, verdict) in
                conventions::contracts(&Judge::new(db, subject, self.file), &rename.new)
            {
                self.sites[first..]
                    .iter_mut()
                    .filter(|site| site.range == range)
                    .for_each(|site| site.verdict = verdict.clone());
            }
            let old = rename.name.trim_matches('_').to_lowercase();
            let is_related = |name: &&str| {
                old.len() > 3
                    && *name != rename.name.as_str()
                    && format!("_{}_", name.to_lowercase()).contains(&format!("_{old}_"))
                    && self.spec.renames.iter().all(|other| other.name != *name)
            };
            let owners = family(db, subject).scopes().filter(|scope| scope.file == self.file);
            for (owner, name) in owners.flat_map(|owner| {
                self.index.names().filter(is_related).map(move |name| (owner, name))
            }) {
                let range =
                    self.index.definition(owner.scope, name).map(|node| self.index[node].focus());
                self.warnings.extend(range.map(|range| {
                    (
                        range,
                        WarningCode::RelatedName,
                        format!("`{name}` is named after `{}`, and keeps its name", rename.name),
                    )
                }));
            }
        }
    }

    /// Makes one site of a candidate that several renames found.
    fn merge(&mut self) {
        let weight = |site: &Site| match site.verdict {
            Verdict::Target { .. } => 0,
            Verdict::Unsure(_) => 1,
            Verdict::Stays(_) => 2,
        };
        self.sites.sort_by_key(|site| (site.range.start(), site.range.end(), weight(site)));
        self.sites.dedup_by(|later, first| {
            let is_same = later.range == first.range;
            first.is_candidate |= is_same && later.is_candidate;
            if is_same && later.verdict.is_target() && later.new != first.new {
                first.verdict = Verdict::unsure(
                    Reason::Unresolved,
                    "two entries of the request would rewrite this differently",
                )
                .in_form(None);
            }
            is_same
        });
    }

    /// Whether `node` is code as it stands, rather than a string or code inside one.
    fn is_plain_code(&self, node: NodeId) -> bool {
        let index = self.index;
        let is_quoted = |node: NodeId| {
            matches!(index[node].kind, Kind::Same(_))
                && index.text(index[node].range).ends_with(['"', '\''])
                && !index.text(index[node].range).contains(":=")
        };
        index[node].name().is_some()
            && !index.in_doctest(index[node].scope)
            && !std::iter::successors(Some(node), |&node| index.parent(node)).any(is_quoted)
    }

    fn apply_options(&mut self) {
        let index = self.index;
        if self.spec.prose && !self.spec.is_lookup {
            // Where the name only ever means something else, so does the prose.
            let means_other = !self.sites.iter().any(|site| site.verdict.is_target())
                && self
                    .sites
                    .iter()
                    .any(|site| site.verdict == Verdict::OTHER && index.source.language.is_code());
            let is_docs = index.source.language == Language::Prose
                || self
                    .file
                    .path(self.resolver.db)
                    .split('/')
                    .any(|folder| folder == "docs" || folder == "doc");
            for site in self.sites.iter_mut().filter(|site| site.rename.is_some() && !means_other) {
                let (before, after) = conventions::line_around(index, site.range);
                let is_dotted =
                    |dot: Option<&str>, beside: fn(&str) -> bool| dot.is_some_and(beside);
                let is_code = (before.contains('`')
                    && before.rsplit('`').next().is_some_and(|inside| !inside.contains(' '))
                    && after.contains('`')
                    && !before.split_whitespace().last().is_some_and(|word| {
                        word.trim_start_matches(['(', '`']).contains('`') && !word.ends_with('`')
                    }))
                    || after.starts_with("()")
                    || is_dotted(before.strip_suffix('.'), |rest| {
                        rest.ends_with(crate::scan::is_word_char)
                    })
                    || is_dotted(after.strip_prefix('.'), |rest| {
                        rest.starts_with(|c: char| c.is_alphabetic() || c == '_')
                    });
                if is_code
                    && (matches!(site.verdict, Verdict::Stays(Reason::Comment | Reason::Docstring))
                        || (site.verdict == Verdict::Stays(Reason::Text) && is_docs))
                {
                    site.verdict = Verdict::Target {
                        evidence: Evidence::Convention,
                        rule: Some("prose"),
                        form: Form::Word,
                    };
                }
            }
        }
        if !self.spec.keep.is_empty()
            && paths::globs(&self.spec.keep)
                .is_ok_and(|keep| keep.is_match(&**self.file.path(self.resolver.db)))
        {
            for position in 0..self.sites.len() {
                let site = &self.sites[position];
                let is_text =
                    matches!(site.verdict, Verdict::Stays(Reason::Comment | Reason::OutOfScope))
                        || index.fault.is_some();
                if site.is_candidate
                    && !is_text
                    && !site.node.is_some_and(|node| self.is_plain_code(node))
                {
                    self.sites[position].verdict = Verdict::Stays(Reason::KeepPattern);
                }
            }
        }
    }

    fn replace(&mut self) -> Result<(), Refusal> {
        let moves_modules =
            !self.spec.is_lookup && self.renames.iter().any(|rename| rename.relocation.is_some());
        for position in 0..self.sites.len() {
            let site = &self.sites[position];
            let Verdict::Target { evidence, rule, form } = site.verdict else { continue };
            let replaced = match site
                .rename
                .and_then(|rename| rename.relocation.as_ref())
                .filter(|_| moves_modules)
            {
                Some(moved) => super::module_uses::replacement(self, site, moved, form)?,
                None => Ok(Some((site.range, site.new.to_string()))),
            };
            match replaced {
                Ok(replaced) => {
                    self.replacements.extend(replaced.map(|(range, text)| Replacement {
                        range,
                        text,
                        evidence,
                        rule,
                    }))
                }
                Err(why) => {
                    self.sites[position].verdict =
                        Verdict::unsure(Reason::Unresolved, why).in_form(None)
                }
            }
        }
        if !self.spec.departures.is_empty() {
            super::migration::replace_departed(self);
        }
        if (moves_modules || self.spec.is_migration())
            && self.index.fault.is_none()
            && !paths::is_generated(self.file.path(self.resolver.db))
        {
            super::imports::rewrite(self)?;
            super::module_uses::check_leftovers(self);
        }
        Ok(())
    }

    /// What would refuse a rename only withholds one file of a migration.
    fn held_back(&mut self, refusal: Refusal) -> Result<FilePlan, Refusal> {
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

    fn finish(&mut self) -> Result<FilePlan, Refusal> {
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
        if self.spec.held.binary_search(self.file.path(self.resolver.db)).is_ok() {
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
        for site in self
            .sites
            .iter()
            .filter(|site| !site.is_candidate || !is_replaced(&self.replacements, site.range))
        {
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
                            *form == Form::Word
                                || site.rename.is_some_and(|rename| rename.relocation.is_none())
                        })
                        .map(|_| source.spell(&site.new).into_owned());
                    let remedy = Remedy {
                        group: doubt.group.clone(),
                        replacement,
                        anchor: super::decisions::anchor(self.index, site),
                        rename_together: doubt.together.clone(),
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
