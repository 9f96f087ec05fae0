//! Keeps a daemon's memory under a limit. A question that needs more is left to the command's own
//! process, which gives the memory back when it ends.

use std::collections::HashSet;
use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;
use renym_engine::Workspace;
use renym_engine::watch::Watcher;

use crate::app::job::Job;

/// Analysis takes up a few megabytes in this time.
const TICK: Duration = Duration::from_millis(10);

pub(super) struct Ceiling {
    bytes: usize,
    /// The hashes of the jobs that did not fit, even with other analysis forgotten.
    too_large: HashSet<u64>,
}

struct Exceeded;

fn resident() -> usize {
    memory_stats::memory_stats().map_or(0, |it| it.physical_mem)
}

impl Ceiling {
    pub(super) fn new(megabytes: usize) -> Self {
        Self { bytes: megabytes.saturating_mul(1 << 20), too_large: HashSet::new() }
    }

    /// What `work` gives for `job`, unless it does not fit.
    pub(super) fn within<T>(
        &mut self,
        watcher: &mut Watcher,
        job: &Job,
        work: impl Fn(&Workspace) -> Option<T>,
    ) -> Option<T> {
        let key = xxhash_rust::xxh3::xxh3_64(&serde_json::to_vec(job).ok()?);
        while !self.too_large.contains(&key) {
            let before = resident();
            if let Ok(answer) = self.watching(watcher.workspace(), &work) {
                return answer;
            }
            watcher.forget();
            mimalloc::collect(true);
            // A second attempt pays only with much more room.
            if before.saturating_sub(resident()) <= self.bytes / 8 {
                self.too_large.insert(key);
            }
        }
        None
    }

    fn watching<T>(
        &self,
        workspace: &Workspace,
        work: impl Fn(&Workspace) -> Option<T>,
    ) -> Result<Option<T>, Exceeded> {
        let is_over = || resident() > self.bytes;
        if is_over() {
            return Err(Exceeded);
        }
        let (working, done) = crossbeam_channel::bounded::<()>(0);
        let canceller = workspace.canceller();
        let watch = || {
            while done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                if is_over() {
                    canceller.cancel();
                    return true;
                }
            }
            false
        };
        let (answer, was_over) = std::thread::scope(|scope| {
            let watchman = std::thread::Builder::new().spawn_scoped(scope, watch);
            let answer = work(workspace);
            drop(working);
            (answer, watchman.is_ok_and(|it| it.join().unwrap_or_default()))
        });
        if was_over {
            canceller.reset();
            return Err(Exceeded);
        }
        Ok(answer)
    }
}
