//! The operating system's change events, and the barrier that proves none is still on its way.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::event::ModifyKind;
use notify::{Config, ErrorKind, Event, EventKind, EventKindMask, RecursiveMode, Watcher as _};
use parking_lot::{Condvar, Mutex};

use super::platform;
use crate::Canceller;

/// Past this many paths, a sweep is cheaper than looking at each.
const MAX_PATHS: usize = 10_000;
const BARRIER_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Changes {
    pub(super) paths: BTreeSet<PathBuf>,
    /// The paths that were created, removed or renamed, and so may no longer be watched.
    displaced: BTreeSet<PathBuf>,
    /// Events were dropped, so neither `paths` nor the watches can be trusted.
    pub(super) lost: bool,
    /// Events may still be on their way.
    pub(super) unordered: bool,
}

impl Changes {
    pub(super) fn unknown() -> Self {
        Self { unordered: true, ..Self::default() }
    }
}

/// Where the notifying thread leaves what it has heard.
pub(super) struct Inbox {
    mail: Mutex<Mail>,
    arrived: Condvar,
    wake: Box<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
struct Mail {
    changes: Changes,
    awaited_cookie: Option<PathBuf>,
    canceller: Option<Canceller>,
}

impl Inbox {
    pub(super) fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self { mail: Mutex::default(), arrived: Condvar::new(), wake: Box::new(wake) }
    }

    pub(super) fn cancel_on_change(&self, canceller: Option<Canceller>) {
        self.mail.lock().canceller = canceller;
    }

    fn receive(&self, event: notify::Result<Event>, cookies: &Path) {
        let mut mail = self.mail.lock();
        match event {
            Ok(event) if event.paths.iter().any(|path| path.starts_with(cookies)) => {
                if mail.awaited_cookie.take_if(|cookie| event.paths.contains(cookie)).is_some() {
                    self.arrived.notify_all();
                }
                return;
            }
            Ok(event) if !event.need_rescan() && mail.changes.paths.len() < MAX_PATHS => {
                use ModifyKind::{Data, Metadata};
                if !matches!(event.kind, EventKind::Modify(Data(_) | Metadata(_))) {
                    mail.changes.displaced.extend(event.paths.iter().cloned());
                }
                mail.changes.paths.extend(event.paths);
            }
            _ => mail.changes.lost = true,
        }
        if let Some(canceller) = &mail.canceller {
            canceller.cancel();
        }
        drop(mail);
        (self.wake)();
    }
}

pub(super) struct Events {
    watcher: notify::RecommendedWatcher,
    inbox: Arc<Inbox>,

    watched: BTreeSet<PathBuf>,
    cookies: tempfile::TempDir,
    cookies_made: u64,
}

impl Events {
    pub(super) fn new(inbox: Arc<Inbox>) -> notify::Result<Self> {
        let cookies = tempfile::Builder::new().prefix("renym-cookies-").tempdir()?;
        let (receiver, folder) = (inbox.clone(), cookies.path().to_owned());
        let config =
            Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
        let mut watcher =
            notify::RecommendedWatcher::new(move |event| receiver.receive(event, &folder), config)?;
        if platform::EVENTS_ARE_ORDERED {
            watcher.watch(cookies.path(), RecursiveMode::NonRecursive)?;
        }
        Ok(Self { watcher, inbox, watched: BTreeSet::new(), cookies, cookies_made: 0 })
    }

    /// Everything that changed before this call.
    pub(super) fn drain(&mut self) -> Changes {
        let complete = platform::EVENTS_ARE_ORDERED && self.barrier();
        let changes = std::mem::take(&mut self.inbox.mail.lock().changes);
        Changes { unordered: !complete, ..changes }
    }

    /// Creates a file and waits for its event, which queues behind every earlier one.
    fn barrier(&mut self) -> bool {
        self.cookies_made += 1;
        let cookie = self.cookies.path().join(self.cookies_made.to_string());
        let mut mail = self.inbox.mail.lock();
        if File::create(&cookie).is_err() {
            return false;
        }
        mail.awaited_cookie = Some(cookie.clone());
        let waiting = |mail: &mut Mail| mail.awaited_cookie.is_some();
        self.inbox.arrived.wait_while_for(&mut mail, waiting, BARRIER_PATIENCE);
        let _ = fs::remove_file(cookie);
        mail.awaited_cookie.take().is_none()
    }

    /// Drops the watches that `changes` may have broken, and returns whether there were any.
    pub(super) fn forget_displaced(&mut self, changes: &Changes) -> bool {
        let before = self.watched.len();
        if changes.lost {
            self.forget_all();
        }
        for path in &changes.displaced {
            let from_here = self.watched.range::<PathBuf, _>(path..);
            let inside: Vec<_> = from_here.take_while(|it| it.starts_with(path)).cloned().collect();
            self.forget(inside);
        }
        self.watched.len() != before
    }

    pub(super) fn forget_all(&mut self) {
        self.forget(self.watched.iter().cloned().collect());
    }

    fn forget(&mut self, folders: Vec<PathBuf>) {
        for folder in folders {
            // The watch of a removed folder is gone already.
            let _ = self.watcher.unwatch(&folder);
            self.watched.remove(&folder);
        }
    }

    /// Watches `wanted` and nothing else. Returns the folders that were not watched before, sorted.
    pub(super) fn watch_only(
        &mut self,
        wanted: &BTreeSet<PathBuf>,
    ) -> notify::Result<Vec<PathBuf>> {
        self.forget(self.watched.difference(wanted).cloned().collect());
        let mut added = Vec::new();
        let mode = if platform::WATCHES_EACH_FOLDER {
            RecursiveMode::NonRecursive
        } else {
            RecursiveMode::Recursive
        };
        for folder in wanted.difference(&self.watched) {
            match self.watcher.watch(folder, mode) {
                Ok(()) => added.push(folder.clone()),
                Err(error) if matches!(error.kind, ErrorKind::PathNotFound) => {}
                // A folder that is gone or unreadable holds nothing that a plan could see.
                Err(_) if fs::read_dir(folder).is_err() => {}
                Err(error) => return Err(error),
            }
        }
        self.watched.extend(added.iter().cloned());
        Ok(added)
    }
}
