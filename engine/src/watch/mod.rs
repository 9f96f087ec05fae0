//! Keeping a [`Workspace`] up to date with the disk.

mod events;
mod platform;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::{OpenError, Options, Workspace};
use events::{Changes, Events, Inbox};

/// Folders in the root whose coming or going can change the discovered environment.
const ENVIRONMENTS: [&str; 2] = [".venv", "venv"];

/// How a [`Watcher`] learns of changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detection {
    /// The operating system reports them.
    Events,
    /// Every [`Watcher::sync`] sweeps the tree, and the caller has to ask from time to time.
    Polling,
}

/// A workspace that follows the disk. It writes nothing inside the root.
pub struct Watcher {
    workspace: Workspace,
    options: Options,
    inbox: Arc<Inbox>,
    /// `None` when polling.
    events: Option<Events>,
    /// What the workspace read once, on opening, with the time of its last change.
    surroundings: Vec<(PathBuf, Option<SystemTime>)>,
    note: Option<String>,
}

impl Watcher {
    /// Opens and preloads a workspace. `wake` is called, on another thread, when there may be
    /// something new for [`Watcher::sync`] to find.
    pub fn open(
        options: &Options,
        detection: Detection,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Result<Self, OpenError> {
        let mut watcher = Self {
            workspace: Workspace::open(options)?,
            options: options.clone(),
            inbox: Arc::new(Inbox::new(wake)),
            events: None,
            surroundings: Vec::new(),
            note: None,
        };
        if detection == Detection::Events {
            if platform::is_remote(watcher.workspace.root()) {
                watcher.fall_back("this file system does not report every change");
            } else {
                match Events::new(watcher.inbox.clone()) {
                    Ok(events) => watcher.events = Some(events),
                    Err(error) => watcher.fall_back(&error.to_string()),
                }
            }
        }
        watcher.attach();
        Ok(watcher)
    }

    /// The workspace, as of the last [`Watcher::sync`].
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// How changes are found now. A watcher that runs out of watches turns to polling.
    pub fn detection(&self) -> Detection {
        if self.events.is_some() { Detection::Events } else { Detection::Polling }
    }

    /// Why the watcher turned to polling, if it did.
    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }

    /// Takes in every change that was made before the call, and returns whether any mattered.
    ///
    /// The workspace is opened afresh if `options` or the Python environment have changed.
    pub fn sync(&mut self, options: &Options) -> Result<bool, OpenError> {
        let changes = match &mut self.events {
            Some(events) => events.drain(),
            None => Changes::unknown(),
        };
        if *options != self.options
            || self.surroundings.iter().any(|(it, time)| modified(it) != *time)
        {
            // Until this succeeds the difference remains, so the drained changes are not lost.
            self.workspace = Workspace::open(options)?;
            self.options = options.clone();
            self.attach();
            return Ok(true);
        }

        let mut changed = false;
        let mut folders_changed = changes.lost;
        if let Some(events) = &mut self.events {
            folders_changed |= events.forget_displaced(&changes);
        }
        if changes.lost || changes.unordered {
            changed = self.workspace.rescan();
            folders_changed = true;
        }
        let root = self.workspace.root();
        let paths: Vec<PathBuf> =
            changes.paths.into_iter().filter(|it| it.starts_with(root)).collect();
        if !paths.is_empty() {
            folders_changed |=
                paths.iter().any(|path| path.ends_with(".gitignore") || path.is_dir());
            changed |= self.workspace.refresh(&paths);
        }
        if folders_changed {
            changed |= self.follow_folders();
        }
        Ok(changed)
    }

    /// Runs `work`, whose plans are cancelled as soon as anything changes on disk.
    pub fn until_change<T>(&self, work: impl FnOnce(&Workspace) -> T) -> T {
        let canceller = self.workspace.canceller();
        self.inbox.cancel_on_change(Some(canceller.clone()));
        let result = work(&self.workspace);
        self.inbox.cancel_on_change(None);
        canceller.reset();
        result
    }

    /// See [`Workspace::trim`].
    pub fn trim(&mut self) {
        self.workspace.trim();
    }

    /// Starts to follow a newly opened workspace.
    fn attach(&mut self) {
        let root = self.workspace.root();
        let mut paths = self.workspace.environment_folders();
        paths.extend(ENVIRONMENTS.map(|name| root.join(name).join("pyvenv.cfg")));
        paths.extend(["exclude", "sparse-checkout"].map(|name| root.join(".git/info").join(name)));
        paths.extend(root.ancestors().skip(1).map(|folder| folder.join(".gitignore")));
        self.surroundings = paths.into_iter().map(|path| (path.clone(), modified(&path))).collect();
        if let Some(events) = &mut self.events {
            events.forget_all();
        }
        self.follow_folders();
        self.workspace.preload();
    }

    /// Watches the folders that count, and no others. Returns whether that turned up a change.
    fn follow_folders(&mut self) -> bool {
        let mut changed = false;
        while let Some(events) = &mut self.events {
            let root = self.workspace.root();
            let inside = self.workspace.folders();
            let inside: BTreeSet<PathBuf> =
                inside.iter().map(|it| root.join(&**it).components().collect()).collect();
            let mut wanted = inside.clone();
            wanted.extend(self.workspace.environment_folders());
            wanted.extend(ENVIRONMENTS.iter().chain(&[".git/info"]).map(|name| root.join(name)));
            match events.watch_only(&wanted) {
                // Files may have arrived in a folder between its listing and its watch.
                Ok(mut added) => {
                    added.retain(|folder| inside.contains(folder));
                    added.dedup_by(|later, earlier| later.starts_with(earlier));
                    match added.as_slice() {
                        [] => break,
                        [folder] if folder == root => changed |= self.workspace.rescan(),
                        folders => changed |= self.workspace.refresh(folders),
                    }
                }
                Err(error) => {
                    self.fall_back(&error.to_string());
                    changed |= self.workspace.rescan();
                }
            }
        }
        changed
    }

    fn fall_back(&mut self, why: &str) {
        self.events = None;
        self.note = Some(format!("polling for changes, because they cannot be watched: {why}"));
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}
