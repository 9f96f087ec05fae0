//! The salsa database, which ty's inference shares, and how its queries run in parallel.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use salsa::{Durability, Setter};

use crate::workspace::{Ledger, Library, Tree, WorkspaceSystem};

/// Analysis recurses over syntax, and ty's does so without a limit. The pages are only reserved.
const STACK_SIZE: usize = 256 << 20;

/// A parallel run of fewer items gets more threads only once it has run for as long as one takes to start.
const SMALL_RUN: usize = 32;
const THREAD_START: Duration = Duration::from_micros(200);

/// Where a file lives, which says what its path is relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Place {
    /// Under the root.
    Workspace,
    /// In the bundled typeshed.
    Stdlib,
    /// In the environment, by absolute path.
    Installed,
}

/// A file that some query has asked about. Most files of a workspace never become one.
#[salsa::input(debug)]
pub(crate) struct File {
    #[returns(copy)]
    pub(crate) place: Place,
    pub(crate) path: Arc<str>,
    #[returns(copy)]
    pub(crate) revision: u64,
}

/// What queries depend on when they read the [`Tree`], which lives outside salsa.
#[salsa::input(singleton)]
pub(crate) struct Revisions {
    /// Any file changed.
    #[returns(copy)]
    pub(crate) contents: u64,
    /// A file was created or removed.
    #[returns(copy)]
    pub(crate) listing: u64,
    /// A file that decides how imports resolve was created or removed.
    #[returns(copy)]
    pub(crate) modules: u64,
}

/// Counts of work, and the state that outlives a database.
#[derive(Default)]
pub(crate) struct Meter {
    pub(crate) parsed: AtomicU64,
    pub(crate) loaded: AtomicU64,
    pub(crate) recalled: AtomicU64,
    pub(crate) resolved: AtomicU64,
    pub(crate) queries: AtomicU64,
    pub(crate) solved: AtomicU64,
    /// Roughly how many bytes the current database's memos hold.
    pub(crate) bytes: AtomicUsize,
    /// How many of those bytes are indexes that would outlive it, as last counted.
    pub(crate) kept: AtomicUsize,
    pub(crate) cancelled: Arc<AtomicBool>,
}

/// The payload that unwinds a cancelled plan.
pub(crate) struct Interrupt;

/// What every handle of one database shares.
pub(crate) struct Shared {
    pub(crate) tree: Arc<RwLock<Tree>>,
    pub(crate) library: Arc<Library>,
    pub(crate) meter: Arc<Meter>,
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) system: WorkspaceSystem,
    pub(crate) budgets: crate::budget::Budgets,
    pub(crate) inference: OnceLock<crate::flow::InferenceSettings>,
    files: RwLock<[FxHashMap<Arc<str>, File>; 3]>,
    /// Held by the run within a parallel run that has helper threads.
    inner_run: Mutex<()>,
}

#[salsa::db]
#[derive(Clone)]
pub(crate) struct Database {
    storage: salsa::Storage<Self>,
    pub(crate) ty_files: ruff_db::files::Files,
    pub(crate) shared: Arc<Shared>,
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
pub(crate) trait Db: salsa::Database {
    fn this(&self) -> &Database;
}

#[salsa::db]
impl Db for Database {
    fn this(&self) -> &Database {
        self
    }
}

impl Database {
    pub(crate) fn new(tree: Arc<RwLock<Tree>>, library: Arc<Library>, meter: Arc<Meter>) -> Self {
        let counter = Arc::clone(&meter);
        let storage = salsa::Storage::new(Some(Box::new(move |event| {
            if matches!(event.kind, salsa::EventKind::WillExecute { .. }) {
                counter.queries.fetch_add(1, Ordering::Relaxed);
            }
        })));
        let ledger = Arc::<Ledger>::default();
        let system =
            WorkspaceSystem::new(Arc::clone(&tree), Arc::clone(&library), Arc::clone(&ledger));
        let budgets = tree.read().budgets;
        let shared = Shared {
            tree,
            budgets,
            library,
            meter,
            ledger,
            system,
            inference: OnceLock::new(),
            files: RwLock::default(),
            inner_run: Mutex::default(),
        };
        let db =
            Self { storage, ty_files: ruff_db::files::Files::default(), shared: Arc::new(shared) };
        Revisions::new(&db, 0, 0, 0);
        db
    }

    /// Makes the next query see that the workspace file at `path` changed.
    pub(crate) fn touch(&mut self, path: &str) {
        self.shared.ledger.outdate(path);
        let file = self.shared.files.read()[Place::Workspace as usize].get(path).copied();
        if let Some(file) = file {
            let next = file.revision(self) + 1;
            file.set_revision(self).to(next);
        }
    }
}

impl dyn Db + '_ {
    pub(crate) fn shared(&self) -> &Shared {
        &self.this().shared
    }

    pub(crate) fn file(&self, place: Place, path: &str) -> File {
        let files = &self.shared().files;
        if let Some(file) = files.read()[place as usize].get(path) {
            return *file;
        }
        let path = Arc::<str>::from(path);
        // salsa records no read of what never changes, so a warm plan has less to verify.
        let lifetime =
            if place == Place::Workspace { Durability::LOW } else { Durability::NEVER_CHANGE };
        *files.write()[place as usize].entry(Arc::clone(&path)).or_insert_with(|| {
            File::builder(place, path, 0)
                .durability(Durability::NEVER_CHANGE)
                .revision_durability(lifetime)
                .new(self)
        })
    }

    pub(crate) fn unwind_if_cancelled(&self) {
        if self.shared().meter.cancelled.load(Ordering::Relaxed) {
            resume_unwind(Box::new(Interrupt));
        }
    }

    /// `work` on each item, in parallel. The caller must be no query, since it does not come to
    /// depend on what other threads read.
    pub(crate) fn map<T: Sync, U: Send + Sync>(
        &self,
        items: &[T],
        work: impl Fn(&dyn Db, &T) -> U + Sync,
    ) -> Vec<U> {
        let slots: Vec<_> = items.iter().map(|item| (item, OnceLock::new())).collect();
        self.warm(&slots, |db, (item, slot)| _ = slot.set(work(db, item)));
        slots
            .into_iter()
            .map(|(item, slot)| slot.into_inner().unwrap_or_else(|| work(self, item)))
            .collect()
    }

    /// Runs `query` on each item in parallel, so that the caller then finds the answers memoized.
    ///
    /// The caller may itself be a query, as long as `query` does not depend on it. It takes part,
    /// and its helpers are plain threads: a rayon worker would take up other jobs while it holds a
    /// query's lock.
    pub(crate) fn warm<T: Sync>(&self, items: &[T], query: impl Fn(&dyn Db, &T) + Sync) {
        let threads = self.shared().tree.read().threads();
        if threads < 2 || items.len() < 2 {
            return;
        }
        let run = ParallelRun::enter();
        let next = AtomicUsize::new(0);
        let step = |db: &dyn Db| {
            db.unwind_if_cancelled();
            items.get(next.fetch_add(1, Ordering::Relaxed)).map(|item| query(db, item)).is_some()
        };
        // Many small runs are over before a thread could start.
        let started = Instant::now();
        while (run.is_nested || items.len() < SMALL_RUN) && started.elapsed() < THREAD_START {
            if !step(self) {
                return;
            }
        }
        // The outer run's threads are apt to be waiting for the query that has come here. In case
        // they are not, only one inner run at a time gets threads of its own.
        let _turn = match run.is_nested.then(|| self.shared().inner_run.try_lock()) {
            Some(None) => return,
            turn => turn,
        };
        let left = items.len().saturating_sub(next.load(Ordering::Relaxed));
        std::thread::scope(|scope| {
            let helpers: Vec<_> = (1..threads.min(left / 2))
                .filter_map(|_| {
                    let (handle, step) = (self.this().clone(), &step);
                    let work = move || {
                        let _run = ParallelRun::enter();
                        while step(&handle) {}
                    };
                    let thread = std::thread::Builder::new().stack_size(STACK_SIZE);
                    thread.spawn_scoped(scope, work).ok()
                })
                .collect();
            while step(self) {}
            let failures: Vec<_> = helpers.into_iter().filter_map(|it| it.join().err()).collect();
            if let Some(payload) = failures.into_iter().next() {
                resume_unwind(payload);
            }
        });
    }
}

thread_local!(static IS_PARALLEL: Cell<bool> = const { Cell::new(false) });

/// Marks a thread that works on a parallel run.
struct ParallelRun {
    is_nested: bool,
}

impl ParallelRun {
    fn enter() -> Self {
        Self { is_nested: IS_PARALLEL.replace(true) }
    }
}

impl Drop for ParallelRun {
    fn drop(&mut self) {
        IS_PARALLEL.set(self.is_nested);
    }
}

/// Runs `work` on a stack that is deep enough for analysis. A panic comes back as its message.
pub(crate) fn analyse<T: Send>(
    db: Database,
    work: impl FnOnce(&dyn Db) -> T + Send,
) -> Result<T, String> {
    std::thread::scope(|scope| {
        let guarded = move || catch_panic(&db, || work(&db));
        let worker =
            std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, guarded);
        let worker = worker.map_err(|error| format!("cannot start a thread: {error}"))?;
        worker.join().unwrap_or_else(|_| Err("interrupted".to_owned()))
    })
}

/// Turns a panic into its message, without printing it. Cancellation goes on unwinding.
pub(crate) fn catch_panic<T>(db: &dyn Db, work: impl FnOnce() -> T) -> Result<T, String> {
    ruff_db::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).map_err(|error| {
        // A thread that waited for a cancelled one panics too, and must not memoize that as a
        // fault.
        db.unwind_if_cancelled();
        if error.payload.downcast_ref::<Interrupt>().is_some() {
            error.resume_unwind();
        }
        tracing::error!(%error, "caught a panic");
        error.payload.to_string()
    })
}
