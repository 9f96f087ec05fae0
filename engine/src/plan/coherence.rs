//! Decisions must not rename a symbol in some places and leave it defined under its old name.

use super::file::Draft;
use super::job::{Rename, Spec};
use crate::family::family;
use crate::index::Bound;
use crate::judge::Verdict;
use crate::report::{Location, Reason, Refusal, RefusalCode};

/// What one file does with one of the job's renames.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Share {
    /// The rename's position in the job.
    rename: u32,
    is_edited: bool,
    /// The first definition of its family that the user rejected.
    rejected: Option<Location>,
}

/// `positions` are those of the draft's renames. Call this once its verdicts are final.
pub(super) fn shares(draft: &Draft, positions: &[u32]) -> Vec<Share> {
    let (db, index) = (draft.names.db, draft.index);
    if draft.spec.decisions.is_empty() {
        return Vec::new();
    }
    let share = |(&position, &rename): (&u32, &&Rename)| {
        let sites =
            || draft.sites.iter().filter(|it| it.rename.is_some_and(|it| std::ptr::eq(it, rename)));
        let mut rejected = sites().filter(|it| it.verdict == Verdict::Stays(Reason::Rejected));
        let rejected = rejected.find(|site| {
            let owners = family(db, draft.spec.subject(db, rename)).scopes();
            owners.filter(|owner| owner.file == draft.file).any(|owner| {
                let bindings = index.bindings_named(owner.scope, &rename.name).iter();
                bindings
                    .filter(|it| matches!(it.bound, Bound::Function(_) | Bound::Class(_)))
                    .map(|it| it.node)
                    .chain(index.definition(owner.scope, &rename.name))
                    .any(|node| index[node].focus() == site.range)
            })
        });
        Share {
            rename: position,
            is_edited: sites().any(|site| site.verdict.is_target()),
            rejected: rejected.map(|site| draft.locator().locate(site.range)),
        }
    };
    positions.iter().zip(&draft.renames).map(share).collect()
}

/// Refuses a plan that keeps a definition of something which it renames elsewhere.
pub(super) fn check<'a>(
    spec: &Spec,
    shares: impl Iterator<Item = &'a Share> + Clone,
) -> Result<(), Refusal> {
    for share in shares.clone() {
        let Some(at) = &share.rejected else { continue };
        if shares.clone().any(|other| other.rename == share.rename && other.is_edited) {
            let name = &spec.renames[share.rename as usize].name;
            return Err(Refusal::new(
                RefusalCode::ReplayFailed,
                format!(
                    "the definition of `{name}` at {at} is rejected, so it would keep its name \
                     while the plan renames it elsewhere; accept that site instead, change the \
                     code so that it no longer blocks, or leave `{name}` out of the request"
                ),
            ));
        }
    }
    Ok(())
}
