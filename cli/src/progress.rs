//! A status line for runs that take long enough to wonder about.

use std::time::{Duration, Instant};

use crossbeam_channel::RecvTimeoutError;
use renym_engine::Workspace;

use crate::terminal;

const DELAY: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Runs `work` while showing how many files `workspace` has been through.
pub(crate) fn planning<T>(workspace: &Workspace, work: impl FnOnce() -> T) -> T {
    let describe = || {
        let stats = workspace.stats();
        format!("planning: {} files searched, {} parsed", stats.files_searched, stats.files_parsed)
    };
    showing(describe, work)
}

/// Runs `work`, and if standard error is a terminal, keeps `describe` on it until then.
pub(crate) fn showing<T>(describe: impl Fn() -> String + Send, work: impl FnOnce() -> T) -> T {
    if terminal::is_quiet() || !terminal::can_redraw(&std::io::stderr()) {
        return work();
    }
    let started = Instant::now();
    std::thread::scope(|scope| {
        let (_working, ended) = crossbeam_channel::bounded::<()>(0);
        scope.spawn(move || {
            let mut wait = DELAY;
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let seconds = started.elapsed().as_secs_f32();
                terminal::log(&format!("{CLEAR_LINE}{} ({seconds:.1} s)", describe()));
                wait = TICK;
            }
            if wait == TICK {
                terminal::log(CLEAR_LINE);
            }
        });
        work()
    })
}
