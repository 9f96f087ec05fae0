//! Exit statuses.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Exit {
    Success = 0,
    Blocked = 1,
    Usage = 2,
    Refused = 3,
    RolledBack = 4,
    Unrestored = 5,
}

/// For `--help` and the command reference.
pub(crate) const MEANINGS: &str = "\
Exit status:
  0  the plan is complete or was applied, or `check` found nothing wrong
  1  the plan is blocked, `migrate` or `upgrade` withheld a file, or `check` found an entry that is
     blocked, refused or has stale uses
  2  bad usage or configuration
  3  the request was refused or its trial failed, and nothing was written
  4  a write, --then or --verify failed, or the run was interrupted, and everything was restored
  5  restoring failed too; `renym undo` takes it up again";
