//! A child process that takes its descendants with it. This is the crate's platform code.

use std::io;
use std::process::{Child, Command, ExitStatus};

/// Dropping it kills the process and everything that it started. Many servers are a launcher
/// around the real program, so killing the child alone would leave that behind.
pub struct ProcessTree {
    /// The process that was started. On Unix it leads a process group.
    pub child: Child,
    status: Option<ExitStatus>,
}

impl ProcessTree {
    /// Starts `command`.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        Ok(Self { child: command.spawn()?, status: None })
    }

    /// Kills what is left of the tree, and says how the child ended.
    pub fn end(&mut self) -> Option<ExitStatus> {
        if self.status.is_none() {
            kill_descendants(&self.child);
            let _ = self.child.kill();
            self.status = self.child.wait().ok();
        }
        self.status
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.end();
    }
}

#[cfg(unix)]
fn kill_descendants(child: &Child) {
    use rustix::process::{Pid, Signal, kill_process_group};
    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
}

#[cfg(not(unix))]
fn kill_descendants(child: &Child) {
    let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &child.id().to_string()]).output();
}
