//! The loop that `daemon` and `watch` share: one thread owns the workspace, and takes file
//! changes, questions and signals from one queue.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender};
use renym_engine::watch::{Detection, Watcher};
use renym_engine::{Options, Workspace};

use super::ceiling::Ceiling;
use super::connection::{Client, Event, converse};
use super::platform::{self, Address, Listener};
use super::protocol::{self, Identity, Query, Reply, Status};
use crate::app::job::Work;

/// Changes are taken in once the disk has been still for this long, or at the latest after that.
const QUIET: Duration = Duration::from_millis(10);
const LONGEST_BURST: Duration = Duration::from_secs(1);
/// Work that takes this long has freed much, which the allocator would keep while the server idles.
const HEAVY_WORK: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// With the most memory that it may hold, in megabytes.
    Daemon(usize),
    Watch,
}

pub(crate) struct Server {
    pub watcher: Watcher,
    /// Counts the times that the workspace has changed.
    pub generation: u64,
    build: String,
    ceiling: Ceiling,
    options: Options,
    status: Arc<Mutex<Status>>,
    sender: Sender<Event>,
    events: Receiver<Event>,
    /// Holds at most one token, however many files change.
    changes: Receiver<()>,
    stopping: Arc<AtomicBool>,
    /// Last, so that whoever waits for the lock finds everything else cleaned up.
    endpoint: Option<Endpoint>,
}

impl Server {
    pub(crate) fn open(options: &Options, poll: bool, role: Role) -> Result<Self> {
        let build = protocol::build();
        let (sender, events) = crossbeam_channel::unbounded();
        let (wake, changes) = crossbeam_channel::bounded(1);
        let stopping = Arc::new(AtomicBool::new(false));
        let (stop, flag) = (sender.clone(), stopping.clone());
        platform::on_ending_signal(move || {
            flag.store(true, Ordering::Relaxed);
            let _ = stop.send(Event::Stop);
        })?;
        let detection = if poll { Detection::Polling } else { Detection::Events };
        let watcher = Watcher::open(options, detection, move || _ = wake.try_send(()))?;
        let status = Status {
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            watch: role == Role::Watch,
            polling: watcher.detection() == Detection::Polling,
            answers: 0,
            identity: Identity::new(&build, options).digest(),
        };
        Ok(Self {
            watcher,
            generation: 0,
            build,
            ceiling: Ceiling::new(if let Role::Daemon(limit) = role { limit } else { usize::MAX }),
            options: options.clone(),
            status: Arc::new(Mutex::new(status)),
            sender,
            events,
            changes,
            stopping,
            endpoint: None,
        })
    }

    /// Starts to take questions. Fails with `AddrInUse` if another server has this root.
    pub(crate) fn listen(&mut self) -> io::Result<()> {
        let (endpoint, listener) = Endpoint::claim(&self.options.root)?;
        self.endpoint = Some(endpoint);
        let (events, status) = (self.sender.clone(), self.status.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let Ok(stream) = stream else {
                    // Out of descriptors, most likely. Trying again at once would spin.
                    std::thread::sleep(protocol::HEARTBEAT);
                    continue;
                };
                let (events, status) = (events.clone(), status.clone());
                let _ =
                    std::thread::Builder::new().spawn(move || converse(stream, &events, &status));
            }
        });
        Ok(())
    }

    /// Waits for the next event. A burst of changes is one event, and never delays a question.
    pub(crate) fn next(&self, timeout: Duration) -> Event {
        if self.stopping.load(Ordering::Relaxed) {
            return Event::Stop;
        }
        let mut burst: Option<Instant> = None;
        loop {
            crossbeam_channel::select_biased! {
                recv(self.events) -> event => return event.unwrap_or(Event::Stop),
                recv(self.changes) -> _ => {
                    if burst.get_or_insert_with(Instant::now).elapsed() > LONGEST_BURST {
                        return Event::Changed;
                    }
                }
                default(if burst.is_some() { QUIET } else { timeout }) => {
                    return if burst.is_some() { Event::Changed } else { Event::Timeout };
                }
            }
        }
    }

    /// Catches up with the disk, and with `options`, which follow the manifest.
    pub(crate) fn sync(&mut self, options: &Options) -> Result<()> {
        self.generation += u64::from(self.watcher.sync(options)?);
        let mut status = self.status.lock().unwrap_or_else(PoisonError::into_inner);
        status.polling = self.watcher.detection() == Detection::Polling;
        if self.options != *options {
            self.options = options.clone();
            status.identity = Identity::new(&self.build, options).digest();
        }
        Ok(())
    }

    /// Answers from the workspace as it is, so call [`Server::sync`] first.
    pub(crate) fn answer(&mut self, query: &Query, client: &Client, asked: Instant) {
        if query.identity != Identity::new(&self.build, &self.options) {
            return;
        }
        let (before, canceller) =
            (self.watcher.workspace().stats(), self.watcher.workspace().canceller());
        let work = |workspace: &Workspace| {
            let mut report = query.job.answer(workspace).ok()?;
            Some((query.view.patch(workspace, &mut report), report))
        };
        let work = || self.ceiling.within(&mut self.watcher, &query.job, work);
        let Some((patch, report)) = client.serve(&canceller, work) else {
            return self.watcher.trim();
        };
        let rendered = query.view.render(&report, &patch);
        let work = Work::between(before, self.watcher.workspace().stats(), asked);
        self.status.lock().unwrap_or_else(PoisonError::into_inner).answers += 1;
        let length = rendered.stdout.len();
        // The reply goes out before the report is freed, so the client does not wait for that.
        let reply = Reply::Answer { exit: rendered.exit, stderr: rendered.stderr, work, length };
        let _ = client.replies.send((reply, rendered.stdout));
        drop((report, patch));
        self.watcher.trim();
        if asked.elapsed() > HEAVY_WORK {
            mimalloc::collect(true);
        }
    }

    pub(crate) fn root_is_gone(&self) -> bool {
        !self.options.root.is_dir()
    }
}

/// A claim on a root's socket. Dropping it leaves nothing on disk.
struct Endpoint {
    address: Address,
    _lock: File,
}

impl Endpoint {
    fn claim(root: &Path) -> io::Result<(Self, Listener)> {
        let address = Address::create(root)?;
        let mut lock =
            File::options().write(true).create(true).truncate(false).open(&address.lock)?;
        lock.try_lock().map_err(|_| io::ErrorKind::AddrInUse)?;
        lock.set_len(0)?;
        write!(lock, "{}", std::process::id())?;
        // With the lock held, a socket that is still there belongs to a dead server.
        let _ = fs::remove_file(&address.socket);
        let endpoint = Self { address, _lock: lock };
        let listener = Listener::bind(&endpoint.address.socket)?;
        Ok((endpoint, listener))
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.address.socket);
        let _ = fs::remove_file(&self.address.lock);
    }
}
