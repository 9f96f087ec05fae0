//! Keeping a [`Workspace`] up to date with the disk.

mod audit;
mod events;
mod outside;
mod platform;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use crate::workspace::{is_marker, is_remote};
use crate::{OpenError, Options, Workspace};
use audit::Audit;
use events::{Changes, Events, Inbox};
use outside::{Libraries, Surroundings};

/// How a [`Watcher`] learns of changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detection {
    /// The operating system reports them, but for the few that only [`Watcher::sync`] can find, such
    /// as a write through a hard link.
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
    surroundings: Surroundings,
    libraries: Libraries,
    audit: Audit,
    changed: Vec<Arc<str>>,
    /// Kept here too, so that they outlive a reopened workspace.
    buffers: BTreeMap<String, String>,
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
            surroundings: Surroundings::of(&options.root),
            workspace: Workspace::open(options)?,
            options: options.clone(),
            inbox: Arc::new(Inbox::new(wake)),
            events: None,
            libraries: Libraries::default(),
            audit: Audit::default(),
            changed: Vec::new(),
            buffers: BTreeMap::new(),
            note: None,
        };
        if detection == Detection::Events {
            if is_remote(watcher.workspace.root()) {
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
    /// The workspace is opened afresh if `options`, or the repository around the root, have changed.
    pub fn sync(&mut self, options: &Options) -> Result<bool, OpenError> {
        self.changed.clear();
        let changes = match &mut self.events {
            Some(events) => events.drain(),
            None => Changes::unknown(),
        };
        let surroundings = Surroundings::of(&options.root);
        if *options != self.options || surroundings != self.surroundings {
            // Until this succeeds the difference remains, so the drained changes are not lost.
            self.workspace = Workspace::open(options)?;
            (self.options, self.surroundings) = (options.clone(), surroundings);
            for (path, text) in &self.buffers {
                self.workspace.set_buffer(path, Some(text.clone()));
            }
            self.attach();
            return Ok(true);
        }

        let mut folders_changed = changes.lost;
        if let Some(events) = &mut self.events {
            folders_changed |= events.forget_displaced(&changes);
        }
        if changes.lost || changes.unordered || self.workspace.tree().tracks_other_files() {
            self.take_in(None);
            folders_changed = true;
        }
        let root = self.workspace.root();
        let paths = Vec::from_iter(changes.paths.iter().filter(|it| it.starts_with(root)).cloned());
        folders_changed |= paths.iter().any(|path| is_marker(path) || path.is_dir());
        self.take_in(Some(&paths));
        if !changes.unordered {
            let unreported = self.audit.changes(&self.workspace.tree());
            self.take_in(Some(&unreported));
        }
        if self.libraries.extend(self.workspace.library()) || folders_changed {
            self.follow_folders();
        }
        let has_new_library = self.libraries.have_changed(self.workspace.library(), &changes);
        if has_new_library {
            self.workspace.forget_library();
            self.libraries = Libraries::default();
        }
        Ok(has_new_library || !self.changed.is_empty())
    }

    /// The files and folders, relative to the root, in which the last [`Watcher::sync`] found a change.
    pub fn changed(&self) -> impl Iterator<Item = &str> {
        self.changed.iter().map(|path| &**path)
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

    /// See [`Workspace::set_buffer`].
    pub fn set_buffer(&mut self, path: &str, text: Option<String>) {
        match &text {
            Some(text) => self.buffers.insert(path.to_owned(), text.clone()),
            None => self.buffers.remove(path),
        };
        self.workspace.set_buffer(path, text);
    }

    /// [`Workspace::trim`], and what else can be done while no question waits.
    pub fn trim(&mut self) {
        self.audit.turn_early(&self.workspace.tree());
        self.workspace.trim();
    }

    /// Forgets all analysis, except what [`Workspace::index_ahead`] made, to free its memory.
    pub fn forget(&mut self) {
        self.workspace.start_afresh();
    }

    /// Looks again at `paths`, or at everything.
    fn take_in(&mut self, paths: Option<&[PathBuf]>) {
        let changed = match paths {
            Some(paths) => self.workspace.take_in(paths),
            None => self.workspace.take_in_all(),
        };
        self.audit.note(&self.workspace.tree(), &changed);
        self.changed.extend(changed);
    }

    /// Starts to follow a newly opened workspace.
    fn attach(&mut self) {
        if let Some(events) = &mut self.events {
            events.forget_all();
        }
        self.libraries = Libraries::default();
        self.libraries.extend(self.workspace.library());
        self.follow_folders();
        self.changed.clear();
        self.audit = Audit::new(&self.workspace.tree());
        self.workspace.preload();
    }

    /// Watches the folders that count, and no others.
    fn follow_folders(&mut self) {
        while let Some(events) = &mut self.events {
            let root = self.workspace.root();
            let mut inside = BTreeSet::from([root.to_owned()]);
            let mut wanted = BTreeSet::new();
            if platform::WATCHES_EACH_FOLDER {
                let tree = self.workspace.tree();
                inside.extend(tree.folders().map(|it| root.join(&**it).components().collect()));
                wanted.extend(
                    self.libraries.folders.iter().cloned().chain(self.surroundings.folders()),
                );
            }
            wanted.extend(inside.iter().cloned());
            match events.watch_only(&wanted) {
                // Files may have arrived in a folder between its listing and its watch.
                Ok(mut added) => {
                    added.retain(|folder| inside.contains(folder));
                    added.dedup_by(|later, earlier| later.starts_with(earlier));
                    match added.as_slice() {
                        [] => break,
                        [folder] if folder == root => self.take_in(None),
                        folders => self.take_in(Some(folders)),
                    }
                }
                Err(error) => {
                    self.fall_back(&error.to_string());
                    self.take_in(None);
                }
            }
        }
    }

    fn fall_back(&mut self, why: &str) {
        self.events = None;
        self.note = Some(format!("polling for changes, because they cannot be watched: {why}"));
    }
}
