//! Checks of a finished plan: that it replays, and that the disk still gives it.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::{Cancelled, Workspace};
use crate::workspace::paths;
use crate::{Plan, Refusal, RefusalCode, Rewrite, plan};

/// How often a plan is made again while Python files keep changing.
const ATTEMPTS: usize = 3;
const REPLAYS_KEPT: usize = 1024;

/// How the replays since the workspace's last change went, by the digest of their plans.
pub(super) type Replays = Mutex<FxHashMap<u64, Result<(), Refusal>>>;

/// A hash of what `plan` does, and of the sites that stop it or that the user leaves.
pub(super) fn digest(plan: &Plan) -> u64 {
    let mut hasher = Xxh3::new();
    for edit in &plan.edits {
        (&edit.at.path, edit.at.start, edit.at.end, &edit.new).hash(&mut hasher);
    }
    plan.moves.iter().for_each(|it| (&it.from, &it.to).hash(&mut hasher));
    for item in plan.residue.iter().filter(|it| it.blocking || it.reason.is_waived()) {
        (&item.at.path, &item.text, item.blocking).hash(&mut hasher);
    }
    (&plan.creates, &plan.deletes, &plan.links, plan.refusal.as_ref().map(|it| it.code))
        .hash(&mut hasher);
    hasher.finish()
}

impl Workspace {
    /// Whether `plan` replays. One that is sure to is not tried, as that parses each file again.
    pub(crate) fn rehearse(&self, plan: &Plan) -> Result<Result<(), Refusal>, Cancelled> {
        let edits = plan.edits.iter().map(|it| (&it.old, it.evidence));
        let names = plan.targets.iter().map(|it| &it.new);
        let question = ("plain", digest(plan), Vec::from_iter(edits), Vec::from_iter(names));
        let outcome = match self.recalled(question, |db| plan::is_plain_substitution(db, plan)) {
            Ok(false) => self.remembering(plan, || self.replay(plan, &self.rewrites(plan)?)),
            plain => plain.map(drop),
        };
        self.unless_cancelled(outcome)
    }

    /// [`Workspace::replay`], unless that has been done for the same plan.
    pub(crate) fn replay_once(&self, plan: &Plan, rewrites: &[Rewrite]) -> Result<(), Refusal> {
        self.remembering(plan, || self.replay(plan, rewrites))
    }

    fn remembering(
        &self,
        plan: &Plan,
        replay: impl FnOnce() -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let key = digest(plan);
        if let Some(known) = self.replays.lock().get(&key) {
            return known.clone();
        }
        let (outcome, mut replays) = (replay(), self.replays.lock());
        let is_lasting =
            outcome.as_ref().err().is_none_or(|it| it.code == RefusalCode::ReplayFailed);
        if is_lasting && replays.len() < REPLAYS_KEPT {
            replays.insert(key, outcome.clone());
        }
        outcome
    }

    /// Refuses with `stale_plan` unless the disk, as it is now, gives `plan`.
    pub(crate) fn confirm(&self, plan: &Plan) -> Result<(), Refusal> {
        let Some((recipe, wanted)) = &plan.origin.0 else { return Ok(()) };
        let mut latest: Option<Self> = None;
        // A fresh file's time cannot tell whether it has changed again, but its bytes can.
        let mut contents = FxHashMap::default();
        for attempt in 0.. {
            let earlier = latest.as_ref().unwrap_or(self);
            let tree = earlier.tree().reopened();
            let mut changed = tree.changes_since(&earlier.tree());
            changed.retain(|path| {
                let now = tree.read(path).ok().map(|bytes| xxh3_128(&bytes));
                contents.insert(Arc::clone(path), now) != Some(now) || now.is_none()
            });
            let library = earlier.library();
            let what = match changed.iter().find(|it| paths::is_python(it)) {
                Some(path) => format!("`{path}`"),
                None if library.has_other_environment() || library.footprint.has_changed() => {
                    "the Python environment".to_owned()
                }
                // No write rests on what a stamp says of a file.
                None if earlier.tree().trusted.is_some() => "a file".to_owned(),
                // A log that is written all the time must not stop every run.
                None if changed.is_empty() || attempt > 0 => break,
                None => format!("`{}`", changed[0]),
            };
            let now = Self::new(tree, library.forgetting(), self.identity);
            let is_same = |again: Plan| digest(&again) == *wanted;
            if attempt == ATTEMPTS || !now.planned(Arc::clone(recipe)).is_ok_and(is_same) {
                let message =
                    format!("{what} changed after the plan was made; run the command again");
                return Err(Refusal::new(RefusalCode::StalePlan, message));
            }
            latest = Some(now);
        }
        Ok(())
    }
}
