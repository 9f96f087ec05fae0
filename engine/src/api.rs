//! The engine's entry point.
#![allow(unused_variables)]

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Change, Location, Plan, Refusal, Request, Rewrite};

/// How to open a [`Workspace`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// The folder that holds the project.
    pub root: PathBuf,
    /// An interpreter or environment whose packages count. Without it, one is discovered.
    pub python: Option<PathBuf>,
    /// Globs of further source roots.
    pub roots: Vec<String>,
    /// Globs of files and folders to leave out altogether.
    pub exclude: Vec<String>,
    /// How many threads to use. By default, one for each core.
    pub jobs: Option<std::num::NonZeroUsize>,
}

impl Options {
    /// The default options for `root`.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), ..Self::default() }
    }
}

/// Why a workspace did not open: a missing root, a bad glob.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct OpenError(pub(crate) String);

/// The plan was abandoned through a [`Canceller`].
#[derive(Debug, thiserror::Error)]
#[error("the plan was cancelled")]
#[non_exhaustive]
pub struct Cancelled;

/// Abandons, from another thread, the work that a [`Workspace`] is doing.
#[derive(Clone, Debug, Default)]
pub struct Canceller(Arc<AtomicBool>);

impl Canceller {
    /// Makes the plan under way, and every later one, end with [`Cancelled`].
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Lets plans run again.
    pub fn reset(&self) {
        self.0.store(false, Ordering::Relaxed);
    }
}

/// The work that a [`Workspace`] has done since it was opened. Subtract two to measure a plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Files read by searches.
    pub files_searched: u64,
    /// Files parsed and indexed.
    pub files_parsed: u64,
    /// Files whose candidates were given verdicts.
    pub files_resolved: u64,
    /// Executions of any query of the database.
    pub queries: u64,
}

/// A project's files, and everything that has been worked out about them. `Send + Sync`.
pub struct Workspace {
    root: PathBuf,
}

impl Workspace {
    /// Lists the project's files. Nothing is read until a plan needs it.
    pub fn open(options: &Options) -> Result<Self, OpenError> {
        Ok(Self { root: options.root.clone() })
    }

    /// The root, absolute and free of symbolic links.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Plans `request`. Writes nothing and knows nothing of git: every move's mode is `Filesystem`.
    pub fn plan(&self, request: &Request) -> Result<Plan, Cancelled> {
        Ok(Plan::default())
    }

    /// The uses of `target`, as a plan whose edits have `new` equal to `old`.
    ///
    /// A target that cannot be renamed gives a refusal.
    pub fn references(&self, target: &str, strict: bool) -> Result<Plan, Cancelled> {
        Ok(Plan::default())
    }

    /// The identifier at a line and column of a file, as `FILE:LINE:COLUMN` targets find it.
    pub fn identifier_at(&self, path: &str, line: u32, column: u32) -> Option<(Location, String)> {
        None
    }

    /// The dotted name that a `.py` file or a folder under the root has, or would have.
    pub fn module_name(&self, path: &str) -> String {
        String::new()
    }

    /// Whether the old name of `change` is gone and its new name exists, given that
    /// `others` may have landed with it.
    pub fn has_landed(&self, change: &Change, others: &[Change]) -> Result<bool, Cancelled> {
        Ok(false)
    }

    /// Plans the repair of code that still uses the old name of `request`'s changes, which have
    /// landed, as have `others`.
    pub fn stale_uses(&self, request: &Request, others: &[Change]) -> Result<Plan, Cancelled> {
        Ok(Plan::default())
    }

    /// Each edited file's bytes before and after `plan`, sorted by path.
    ///
    /// Refuses with `stale_plan` if a file no longer has the bytes that were planned against.
    pub fn rewrites(&self, plan: &Plan) -> Result<Vec<Rewrite>, Refusal> {
        Ok(Vec::new())
    }

    /// Lays `plan` over a throwaway copy of the workspace, and checks that every edited file
    /// parses and that the old and new names bind as before.
    pub fn replay(&self, plan: &Plan, rewrites: &[Rewrite]) -> Result<(), Refusal> {
        Ok(())
    }

    /// Takes in changes on disk: files or folders, absolute or relative to the root, that were
    /// edited, created, removed or moved. A changed `.gitignore` is followed.
    ///
    /// Returns whether any of them is, or was, part of the workspace.
    pub fn refresh(&mut self, paths: &[PathBuf]) -> bool {
        true
    }

    /// Lists the files again and finds every change, for when changes may have been missed.
    /// Returns whether anything changed.
    pub fn rescan(&mut self) -> bool {
        true
    }

    /// Lays an editor's unsaved text over a file, or with `None` takes it off.
    pub fn set_buffer(&mut self, path: &str, text: Option<String>) {}

    /// Reads every file once, so that later searches need not. For a workspace that stays open.
    pub fn preload(&self) {}

    /// Forgets all analysis if it has outgrown its memory budget. Call it between plans.
    pub fn trim(&mut self) {}

    /// A handle that cancels this workspace's plans.
    pub fn canceller(&self) -> Canceller {
        Canceller::default()
    }

    /// The work done so far. It may be read from another thread while a plan runs.
    pub fn stats(&self) -> Stats {
        Stats::default()
    }

    /// Every folder that is not ignored, relative to the root, which is `""`. Sorted.
    pub(crate) fn folders(&self) -> Vec<Arc<str>> {
        Vec::new()
    }

    /// Every Python file and notebook, relative to the root. Sorted.
    pub(crate) fn python_files(&self) -> Vec<Arc<str>> {
        Vec::new()
    }

    /// The environment's `site-packages` folders. After a change there, open a new workspace.
    pub(crate) fn environment_folders(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The test files that `plan` edits, or that import a module that it edits or moves.
    pub fn affected_tests(&self, plan: &Plan) -> Vec<String> {
        Vec::new()
    }
}
