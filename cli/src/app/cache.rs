//! The user's cache, as the environment sets it up.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use renym_engine::{Cache, Workspace};

const OFF: &str = "RENYM_NO_CACHE";
const LIMIT: &str = "RENYM_CACHE_MB";

/// `None` if the user has no home folder.
pub(crate) fn of_user() -> Result<Option<Cache>> {
    let Ok(folders) = etcetera::choose_base_strategy() else { return Ok(None) };
    let mut cache = Cache::new(folders.cache_dir().join("renym"));
    if let Some(typed) = std::env::var_os(LIMIT).filter(|it| !it.is_empty()) {
        let typed = typed.to_string_lossy();
        let number = typed.trim().parse::<u32>().ok().filter(|it| *it > 0);
        let number = number.with_context(|| {
            format!("{LIMIT} is `{typed}`; give a whole number of megabytes, from 1")
        })?;
        cache.limit = u64::from(number) << 20;
    }
    Ok(Some(cache))
}

pub(crate) fn is_turned_off() -> bool {
    std::env::var_os(OFF).is_some_and(|it| !it.is_empty() && it != "0")
}

/// The workspace of one command. Dropping it saves its cache and frees nothing, since freeing a
/// large analysis takes long, and the process is about to end.
pub(crate) struct Opened(ManuallyDrop<Workspace>);

impl Opened {
    pub(super) fn new(workspace: Workspace) -> Self {
        Self(ManuallyDrop::new(workspace))
    }
}

impl Deref for Opened {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.0
    }
}

impl DerefMut for Opened {
    fn deref_mut(&mut self) -> &mut Workspace {
        &mut self.0
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        self.0.save_cache();
    }
}
