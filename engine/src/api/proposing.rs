//! Letting another program finish a migration's flagged sites.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::migration::unpacked;
use super::{Cancelled, Migration, Workspace};
use crate::db::Db;
use crate::plan::afterwards;
use crate::plan::migration::{faults_of, migrate, past, questions, with_answers};
use crate::{Location, Plan, Question, Reason, Refusal, RefusalCode, Request, Sources};

fn cancelled(error: Cancelled) -> Refusal {
    Refusal::new(RefusalCode::Interrupted, error.to_string())
}

impl Migration {
    /// The places that the plan under `rules` flags, and the flagged sites that lie in none: in a
    /// notebook, in too large a definition, or on a line with other statements.
    pub fn questions(&self, rules: &Request) -> Result<(Vec<Question>, Vec<Location>), Refusal> {
        let plan = self.plan(rules).map_err(cancelled)?;
        let onward = self.plan(&past(rules, &plan, |_| true)).map_err(cancelled)?;
        self.workspace.ask(|db| questions(db, &plan, &onward))
    }

    /// The plan under `rules`, with those `answers` in it that pass the guard, and for each of the
    /// others why it is left out. Names must resolve with the `new` release installed.
    ///
    /// A file takes all of its answers or none. Nothing here shows that an answer is right.
    pub fn plan_with(
        &self,
        rules: &Request,
        answers: &[(&Question, &str)],
        new: &Sources,
    ) -> Result<(Plan, Vec<Option<String>>), Refusal> {
        let (own, folder) = (&self.workspace, unpacked(new)?);
        let library = own.library().with_packages(folder.path());
        let upgraded = Workspace::new(own.tree().reopened(), library, own.identity);
        let first = self.plan(rules).map_err(cancelled)?;
        let mut faults =
            own.ask(|db| Vec::from_iter(answers.iter().map(|(it, text)| it.fault_of(db, text))))?;
        loop {
            let kept = answers.iter().zip(&faults).filter(|(_, fault)| fault.is_none());
            let kept: Vec<_> = kept.map(|(it, _)| *it).collect();
            let is_answered = |site: &Location| {
                let holds = |at: &Location| {
                    at.path == site.path && (at.start..at.end).contains(&site.start)
                };
                kept.iter().any(|(it, _)| holds(&it.at))
            };
            let plan = self.plan(&past(rules, &first, is_answered)).map_err(cancelled)?;
            let is_free = |it: &Question| plan.withheld.iter().all(|file| file.path != it.at.path);
            let (free, held): (Vec<_>, Vec<_>) = kept.into_iter().partition(|(it, _)| is_free(it));
            let plan = own.ask(|db| with_answers(db, plan, &free))?;
            let why = "its file is withheld for another site";
            let mut failed: Vec<_> =
                held.iter().map(|(it, _)| (it.at.path.clone(), why.to_owned())).collect();
            if failed.is_empty() && !free.is_empty() {
                let paths = free.iter().map(|(it, _)| Arc::clone(&it.at.path)).collect();
                failed = self.faulty_files(rules, &plan, &paths, &upgraded)?;
            }
            if failed.is_empty() {
                return Ok((plan, faults));
            }
            for ((question, _), fault) in answers.iter().zip(&mut faults) {
                let own = failed.iter().find(|(path, _)| *path == question.at.path);
                *fault = fault.take().or(own.map(|(_, why)| why.clone()));
            }
        }
    }

    /// Those of `paths` in which `plan` leaves a name that does not resolve, or that is still flagged.
    fn faulty_files(
        &self,
        rules: &Request,
        plan: &Plan,
        paths: &BTreeSet<Arc<str>>,
        upgraded: &Workspace,
    ) -> Result<Vec<(Arc<str>, String)>, Refusal> {
        let rewrites = self.workspace.rewrites(plan)?;
        let mut failed = upgraded.ask(|db| {
            let after = afterwards(db, plan, &rewrites);
            let fault =
                |path: &Arc<str>| Some((Arc::clone(path), faults_of(db, &after, plan, path)?));
            Vec::from_iter(paths.iter().filter_map(fault))
        })?;
        let again = self.workspace.ask(|db| {
            let after: &dyn Db = &afterwards(db, plan, &rewrites);
            let rules = Request { changes: Vec::new(), decisions: Vec::new(), ..rules.clone() };
            migrate(after, rules, &self.packs, &self.changes, self.is_upgrade)
        })?;
        // The user's own rejections have other positions by now, but the same text.
        let is_rejected =
            |text: &str| plan.residue.iter().any(|it| it.reason.is_waived() && it.text == text);
        let left = again
            .residue
            .iter()
            .filter(|it| it.reason == Reason::Flagged && !is_rejected(&it.text));
        let left = left.filter(|it| paths.contains(&it.at.path));
        failed.extend(
            left.map(|it| (it.at.path.clone(), format!("`{}` would still be flagged", it.text))),
        );
        Ok(failed)
    }
}
