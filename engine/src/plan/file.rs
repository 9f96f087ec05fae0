//! One file's share of a plan.

use std::rc::Rc;

use ruff_python_ast::name::Name;
use ruff_text_size::{TextRange, TextSize};

use super::job::{Job, Rename, Spec};
use super::rework::Rework;
use super::spelling::Residence;
use super::transfer::Cargo;
use super::verdicts::{respelled, unspelled, verdicts};

use crate::db::{Db, File};
use crate::family::family;
use crate::flow::{Effort, Flow, Value};
use crate::index::{Index, NodeId, file_index};
use crate::judge::{Addition, Form, Verdict};
use crate::names::Names;
use crate::report::{Edit, Evidence, Reason, Refusal, Residue, Warning, WarningCode};
use crate::workspace::{Locator, Module, is_generated};

/// The positions of the job's renames and literals that concern a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Parts {
    pub(super) renames: Vec<u32>,
    pub(super) literals: Vec<u32>,
    pub(super) blocks: Vec<Block>,
    pub(super) additions: Vec<Addition>,
    pub(super) rework: Rework,
}

/// A block that follows from the plan as a whole, and from no one file's sites.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Block {
    pub(super) range: TextRange,
    pub(super) rule: &'static str,
    pub(super) why: String,
    /// What accepting it writes.
    pub(super) new: Option<Name>,
    pub(super) flags: Vec<&'static str>,
}

impl Block {
    pub(super) fn new(range: TextRange, rule: &'static str, why: impl Into<String>) -> Self {
        Self { range, rule, why: why.into(), new: None, flags: Vec::new() }
    }
}

#[salsa::interned(debug)]
pub(super) struct Task<'db> {
    #[returns(copy)]
    job: Job<'db>,
    #[returns(copy)]
    pub(super) file: File,
    pub(super) parts: Parts,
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
    pub(super) shares: Vec<super::coherence::Share>,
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

impl From<&Block> for Site<'_> {
    fn from(Block { range, rule, why, new, flags }: &Block) -> Self {
        let mut verdict =
            Verdict::dynamic(why).by_rule(rule).in_form(new.as_ref().map(|_| Form::Word));
        if let Verdict::Unsure(doubt) = &mut verdict {
            doubt.flags.clone_from(flags);
        }
        Self {
            range: *range,
            node: None,
            verdict,
            rename: None,
            new: new.clone().unwrap_or_default(),
            is_candidate: false,
        }
    }
}

pub(super) struct Replacement {
    pub(super) range: TextRange,
    pub(super) text: String,
    pub(super) evidence: Evidence,
    pub(super) rule: Option<&'static str>,
}

/// A file while its plan is made.
pub(super) struct Draft<'db> {
    pub(super) names: Rc<Names<'db>>,
    pub(super) flow: Flow<'db>,
    pub(super) job: Job<'db>,
    pub(super) spec: &'db Spec,
    pub(super) renames: Vec<&'db Rename>,
    pub(super) file: File,
    pub(super) index: &'db Index,
    pub(super) sites: Vec<Site<'db>>,
    pub(super) replacements: Vec<Replacement>,
    pub(super) warnings: Vec<(TextRange, WarningCode, String)>,
    pub(super) rework: Rework,
    /// The code that leaves the file.
    pub(super) cargo: Cargo<'db>,
    /// In a repair, the code that has an old name on purpose.
    pub(super) shims: Vec<TextRange>,
}

#[salsa::tracked]
pub(super) fn file_plan<'db>(db: &'db dyn Db, task: Task<'db>) -> FilePlan {
    let (spec, file) = (task.job(db).spec(db), task.file(db));
    let renames =
        task.parts(db).renames.iter().map(|&position| &spec.renames[position as usize]).collect();
    let flow = Flow::new(db, &spec.former);
    let mut draft = Draft {
        names: Rc::clone(&flow.names),
        flow,
        job: task.job(db),
        spec,
        renames,
        file,
        index: file_index(db, file),
        sites: Vec::new(),
        replacements: Vec::new(),
        warnings: Vec::new(),
        rework: task.parts(db).rework.clone(),
        cargo: Cargo::of(db, spec, file),
        shims: Vec::new(),
    };
    draft.gather(&task.parts(db).renames);
    draft.leave_shims();
    task.parts(db).blocks.iter().for_each(|it| draft.add_block(it));
    task.parts(db).additions.iter().for_each(|it| draft.add(it));
    if spec.is_migration() {
        super::migration::review(&mut draft);
    }
    let literals =
        task.parts(db).literals.iter().map(|&position| &spec.literals[position as usize]);
    let planned = super::literals::gather(&mut draft, literals).and_then(|()| {
        draft.merge();
        draft.apply_options();
        let pending = draft.review_transfers();
        draft.hold_generated();
        let mut decisions = super::decisions::apply(&mut draft, task.job(db), true);
        draft.settle_observed();
        if !spec.is_lookup {
            super::scopes::check(&draft)?;
        }
        draft.follow_transfers(pending);
        draft.replace()?;
        // Rewriting imports can leave further sites open.
        draft.sites.sort_by_key(|site| site.range.start());
        decisions.extend(super::decisions::apply(&mut draft, task.job(db), false));
        let plan = draft.finish()?;
        let shares = super::coherence::shares(&draft, &task.parts(db).renames);
        Ok(FilePlan { decisions, shares, ..plan })
    });
    let planned =
        planned.or_else(
            |refusal| if spec.is_migration() { draft.held_back(refusal) } else { Err(refusal) },
        );
    let planned = draft.flow.finish().map_err(super::collisions::out_of_budget).and(planned);
    planned.unwrap_or_else(|refusal| FilePlan { refusal: Some(refusal), ..FilePlan::default() })
}

impl<'db> Draft<'db> {
    pub(super) fn locator(&self) -> Locator<'db> {
        Locator::new(self.file.path(self.names.db), &self.index.source)
    }

    /// Where the code at `offset` stands afterwards.
    pub(super) fn residence(&self, offset: TextSize) -> Residence {
        let (db, module) = (self.names.db, Module(self.file));
        let own = || Residence {
            stem: self.spec.final_stem(db, module),
            is_package: module.is_package(db),
        };
        self.cargo.home_at(offset).map_or_else(own, |it| it.residence.clone())
    }

    /// Takes the sites of shims out of a repair.
    fn leave_shims(&mut self) {
        if self.spec.is_repair
            && !self.spec.is_migration()
            && (!self.spec.transfers.is_empty()
                || self.sites.iter().any(|it| it.verdict.may_be_target()))
        {
            self.shims = super::deprecation::deliberate(self);
            let inside = self
                .sites
                .iter_mut()
                .filter(|it| self.shims.iter().any(|shim| shim.contains_range(it.range)));
            inside
                .filter(|it| it.verdict.may_be_target())
                .for_each(|it| it.verdict = Verdict::OTHER);
            super::deprecation::hold_offers(self);
        }
    }

    /// The values that `node` is seen to have.
    pub(super) fn seen(&self, node: NodeId) -> Vec<Value> {
        self.flow
            .seen(self.flow.with_effort(Effort::Local, || self.flow.eval(self.file.node(node))))
            .collect()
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

    /// `positions` are those of its renames in the job.
    fn gather(&mut self, positions: &[u32]) {
        let db = self.names.db;
        for (rename, &position) in self.renames.clone().into_iter().zip(positions) {
            let subject = self.spec.subject(db, rename);
            let found = verdicts(
                db,
                subject,
                self.file,
                rename.words.iter().map(|(word, _)| word.clone()).collect(),
            );
            let findings = unspelled(db, subject, self.file, rename.new.clone());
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
            self.observe(first, position as usize);
            self.sites.extend(
                findings
                    .sites
                    .iter()
                    .map(|(range, verdict)| site(*range, None, verdict, &rename.new, false)),
            );
            if !self.spec.is_migration()
                && !self.spec.is_lookup
                && family(db, subject).only_in.is_none()
            {
                let others = respelled(db, subject, self.file, rename.new.clone()).iter();
                self.sites
                    .extend(others.map(|it| site(it.range, it.node, &it.verdict, &it.new, true)));
            }
            if rename.keeping.pin {
                self.pin_sites(first, rename);
            }
            // A listing of its package finds a module under any name, but not once it has left.
            let leaves =
                rename.relocation.as_ref().is_some_and(|moved| self.spec.changes_parent(moved));
            for (range, code, message) in findings.warnings.iter().chain(&found.warnings) {
                // No pin keeps what is named after a module.
                let is_lost = rename.keeping.pin
                    && rename.relocation.is_some()
                    && *code == WarningCode::StoredData
                    && findings.warnings.iter().any(|it| it.0 == *range);
                if is_lost || (leaves && *code == WarningCode::ComputedName) {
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
            let only_moves =
                rename.name == rename.new && !self.spec.is_lookup && !rename.keeping.pin;
            if self.spec.is_repair
                || only_moves
                || self.index.fault.is_some()
                || family(db, subject).scopes().all(|scope| scope.file != self.file)
            {
                continue;
            }
            self.hold_definitions(first, rename);
            let old = rename.name.trim_matches('_').to_lowercase();
            let is_related = |name: &&str| {
                *name != rename.name.as_str()
                    && self.spec.renames.iter().all(|other| other.name != *name)
            };
            let related: Vec<_> = if old.len() > 3 {
                self.index.names_with(&old).filter(is_related).collect()
            } else {
                Vec::new()
            };
            let owners = family(db, subject).scopes().filter(|scope| scope.file == self.file);
            for (owner, name) in
                owners.flat_map(|owner| related.iter().map(move |name| (owner, name)))
            {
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

    /// The next run of its generator would undo an edit to a generated file, so each needs a decision.
    fn hold_generated(&mut self) {
        if self.spec.is_lookup || !is_generated(self.names.db, self.file) {
            return;
        }
        for site in &mut self.sites {
            site.verdict = match site.verdict {
                Verdict::Target { rule: Some("prose"), .. }
                | Verdict::Stays(
                    Reason::Comment | Reason::Docstring | Reason::String | Reason::Text,
                ) => Verdict::Stays(Reason::OutOfScope),
                Verdict::Target { form, .. } => Verdict::dynamic(
                    "a generated file uses the target; change what it is generated from, and then \
                     either edit it now, or leave it and generate it again",
                )
                .by_rule("generated")
                .in_form(Some(form)),
                _ => continue,
            };
        }
    }

    fn is_left_to_its_generator(&self) -> bool {
        is_generated(self.names.db, self.file)
            && self.sites.iter().any(|it| {
                matches!(it.verdict, Verdict::Unsure(_) | Verdict::Stays(Reason::Rejected))
            })
    }

    /// A block that edits nothing stands before a site of its range, whose proof would settle it.
    fn add_block(&mut self, block: &Block) {
        let mut site = Site::from(block);
        let is_proved = |it: &Site| it.range == block.range && it.verdict.is_target();
        if block.new.is_none() && self.sites.iter().any(is_proved) {
            site.range = TextRange::empty(block.range.start());
        }
        self.sites.push(site);
    }

    /// Makes one site of a candidate that several renames found.
    fn merge(&mut self) {
        let weight = |site: &Site| match &site.verdict {
            Verdict::Target { .. } => (0, None),
            Verdict::Unsure(doubt) => (1, Some(doubt.seen)),
            Verdict::Stays(_) => (2, None),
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

    fn replace(&mut self) -> Result<(), Refusal> {
        let moves_modules =
            !self.spec.is_lookup && self.renames.iter().any(|rename| rename.relocation.is_some());
        for position in 0..self.sites.len() {
            let site = &self.sites[position];
            let Verdict::Target { evidence, rule, form } = site.verdict else { continue };
            let replaced = match site
                .rename
                .and_then(|rename| rename.relocation.as_ref())
                .filter(|_| moves_modules && !matches!(form, Form::Published { .. }))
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
        let is_shim =
            self.shims.first().is_some_and(|it| it.len() == TextSize::of(self.index.source.text()));
        if self.index.fault.is_none() && !self.is_left_to_its_generator() && !is_shim {
            let follows_modules = moves_modules || self.spec.is_migration();
            self.rework(follows_modules || !self.cargo.is_empty())?;
            if follows_modules {
                super::module_uses::check_leftovers(self);
            }
        }
        Ok(())
    }
}
