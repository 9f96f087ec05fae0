//! The engine's side of watching a project's code run.

use xxhash_rust::xxh3::xxh3_128;

use super::Workspace;
use crate::{Observations, Plan, Probes, Refusal, Request, plan};

impl Workspace {
    /// What to watch in a run of the project's code, to settle and check `plan`, which is that of
    /// `request`. The engine runs nothing: the result comes back as [`Request::observations`].
    pub fn probes(&self, request: &Request, plan: &Plan) -> Result<Probes, Refusal> {
        self.ask(|db| plan::probes(db, request, plan))?
    }

    /// Refuses with `stale_plan` if a file that was observed now has other bytes on the disk.
    pub fn check_observations(&self, observations: &Observations) -> Result<(), Refusal> {
        let tree = self.tree.read();
        observations.check_pins(|path| tree.read(path).ok().map(|bytes| xxh3_128(&bytes)))
    }
}
