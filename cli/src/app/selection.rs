//! Adding to a request the renames of `--related` or `bulk`, as far as they can land.

use renym_engine::{Change, ChangeKind, Obstacle, Proposal, Refusal, Request, Rule, Workspace};
use serde::{Deserialize, Serialize};

use super::report::{Selection, Skipped};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Source {
    /// The names that are built from the request's targets.
    Related,
    Rule(Rule),
}

/// The flags that say what becomes of an old name outside the code.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Keeping {
    pub pin: bool,
    pub migration: bool,
    pub deprecate: bool,
}

impl Keeping {
    pub(crate) fn add_to(self, change: &mut Change) {
        if matches!(change.kind, ChangeKind::Rename | ChangeKind::Move) {
            change.pin |= self.pin;
            change.migration |= self.migration;
            change.deprecate |= self.deprecate;
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Choice {
    pub source: Source,
    pub keeping: Keeping,
}

impl Choice {
    pub(crate) fn change(&self, proposal: &Proposal) -> Change {
        let mut change = Change::rename(&proposal.definition.target, &proposal.new);
        // Nobody outside can have used the old name of a test or a local.
        let deprecate = self.keeping.deprecate && proposal.definition.public;
        Keeping { deprecate, ..self.keeping }.add_to(&mut change);
        change
    }

    pub(crate) fn select(
        &self,
        workspace: &Workspace,
        request: &Request,
    ) -> Result<Selection, Refusal> {
        let (proposals, untied) = match &self.source {
            Source::Rule(rule) => (workspace.matching(rule)?, None),
            Source::Related => {
                let mut all = workspace.related(&request.changes)?;
                let untied = all.extract_if(.., |it| it.tie.is_none()).count();
                (all, Some(untied))
            }
        };
        self.sift(workspace, request, proposals, Selection { untied, ..Selection::default() })
    }

    /// `earlier`, once the user has `picked` among its chosen renames.
    pub(crate) fn narrow(
        &self,
        workspace: &Workspace,
        request: &Request,
        earlier: &Selection,
        picked: &[bool],
    ) -> Result<Selection, Refusal> {
        let mut selection = earlier.clone();
        let mut picked = picked.iter();
        let mut obstacle = Obstacle::default();
        (obstacle.reason, obstacle.message) = ("declined".into(), "you left it out".into());
        let declined = selection.chosen.extract_if(.., |_| picked.next() != Some(&true));
        selection
            .skipped
            .extend(declined.map(|proposal| Skipped { proposal, obstacle: obstacle.clone() }));
        self.sift(workspace, request, std::mem::take(&mut selection.chosen), selection)
    }

    /// Sorts `proposals` into the lists of `selection`.
    fn sift(
        &self,
        workspace: &Workspace,
        request: &Request,
        proposals: Vec<Proposal>,
        mut selection: Selection,
    ) -> Result<Selection, Refusal> {
        let changes: Vec<_> = proposals.iter().map(|it| self.change(it)).collect();
        for (proposal, obstacle) in proposals.into_iter().zip(workspace.sift(request, &changes)?) {
            match obstacle {
                None => selection.chosen.push(proposal),
                Some(obstacle) => selection.skipped.push(Skipped { proposal, obstacle }),
            }
        }
        Ok(selection)
    }
}
