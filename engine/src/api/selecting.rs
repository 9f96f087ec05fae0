//! Finding targets by their names, and choosing many at once.

use super::Workspace;
use crate::select::{self, Rule};
use crate::{Change, Found, Obstacle, Proposal, Refusal, RefusalCode, Request, SymbolKind, plan};

impl Workspace {
    /// The first `limit` definitions whose names are like `text`, best first. What stands before a
    /// dot in `text` must be part of their module's or class's name. No `kinds` means all.
    pub fn find(&self, text: &str, kinds: &[SymbolKind], limit: usize) -> Result<Found, Refusal> {
        self.ask(|db| select::find(db, text, kinds, limit))
    }

    /// The renames that `rule` asks for, one for each family. [`Workspace::sift`] says which can land.
    pub fn matching(&self, rule: &Rule) -> Result<Vec<Proposal>, Refusal> {
        let proposals = self.ask(|db| select::matching(db, rule))?;
        proposals.map_err(|it| Refusal::new(RefusalCode::TargetNotFound, it.to_string()))
    }

    /// The renames of the other names that are built from the words of a target of `renames`. One that
    /// has no [`Proposal::tie`] only shares those words.
    pub fn related(&self, renames: &[Change]) -> Result<Vec<Proposal>, Refusal> {
        Ok(self.ask(|db| select::related(db, renames))??)
    }

    /// For each of the `optional` renames, what keeps it from being added to `request`. Adding all
    /// that have no obstacle leaves its plan as complete as it was. It fails if `request` is refused.
    pub fn sift(
        &self,
        request: &Request,
        optional: &[Change],
    ) -> Result<Vec<Option<Obstacle>>, Refusal> {
        self.ask(|db| plan::sift(db, request, optional))?
    }
}
