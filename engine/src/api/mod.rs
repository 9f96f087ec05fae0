//! The engine's entry point.

mod authoring;
mod budget;
mod claims;
mod copying;
mod migration;
mod observing;
mod proposing;
mod recheck;
mod selecting;
mod updating;

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use migration::Migration;

use crate::cache::{Cache, Key, Store};
use crate::db::{Database, Db, Meter, Place, analyse};
use crate::family::Finder;
use crate::names::{Former, Names};
use crate::plan::{self, Landed, Purpose};
use crate::recall::Recall;
use crate::report::{Origin, Recipe};
use crate::workspace::{
    Library, Locator, Tree, is_ignored, layout, paths, relinks, tells_every_change,
};
use crate::{
    Change, Dependencies, Explanation, Location, Plan, Refusal, RefusalCode, Request, Rewrite,
    index,
};
use budget::Budget;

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
    /// Files that count although git ignores them, relative to the root.
    pub include: Vec<String>,
    /// The project's own library models, relative to the root.
    pub libraries: Vec<String>,
    /// How many threads to use. By default, one for each core.
    pub jobs: Option<std::num::NonZeroUsize>,
    /// Limits on the analysis that differ from their defaults, by the names that blocks give.
    pub budgets: Vec<(String, u32)>,
    /// Where to keep work for later processes. It changes no answer.
    pub cache: Option<Cache>,
}

impl Options {
    /// The default options for `root`.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), ..Self::default() }
    }

    /// Includes each ignored file that one of `targets` names by its path.
    pub fn include_targets<'a>(&mut self, targets: impl IntoIterator<Item = &'a str>) {
        let files = targets.into_iter().filter_map(|it| paths::cleaned(it.split(':').next()?));
        let is_left_out = |it: &String| self.root.join(it).is_file() && is_ignored(&self.root, it);
        self.include.extend(files.filter(is_left_out).collect::<Vec<_>>());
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
    /// Files whose indexes came from the cache.
    pub files_loaded: u64,
    /// Whole answers that were remembered, by the workspace or by its cache.
    pub recalled: u64,
    /// Files whose candidates were given verdicts.
    pub files_resolved: u64,
    /// Executions of any query of the database.
    pub queries: u64,
    /// Questions that value flow has solved. They are among the `queries`.
    pub solved: u64,
}

/// A project's files, and everything that has been worked out about them. `Send + Sync`.
pub struct Workspace {
    root: PathBuf,
    /// Each question is asked of a clone, which is a handle for one thread.
    db: parking_lot::Mutex<Database>,
    tree: Arc<RwLock<Tree>>,
    library: Arc<Library>,
    meter: Arc<Meter>,
    budget: parking_lot::Mutex<Budget>,
    replays: recheck::Replays,
    recall: Recall,
    /// What sets its answers apart from those of another workspace.
    identity: Key,
}

impl Workspace {
    /// Lists the project's files. Nothing is read until a plan needs it.
    pub fn open(options: &Options) -> Result<Self, OpenError> {
        let unusable =
            |why: String| OpenError(format!("cannot open {}: {why}", options.root.display()));
        let root =
            std::fs::canonicalize(&options.root).map_err(|error| unusable(error.to_string()))?;
        if !root.is_dir() {
            return Err(unusable("it is not a folder".to_owned()));
        }
        let threads = options
            .jobs
            .or_else(|| std::thread::available_parallelism().ok())
            .map_or(1, |jobs| jobs.get().min(256));
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .map_err(|error| unusable(error.to_string()))?;
        let (roots, exclude) = (
            paths::anchored_globs(&options.roots).map_err(OpenError)?,
            paths::globs(&options.exclude).map_err(OpenError)?,
        );
        let budgets = crate::budget::Budgets::new(&options.budgets).map_err(OpenError)?;
        crate::libraries::read_ahead(&pool);
        let store = options.cache.clone().map(|it| Arc::new(Store::new(it)));
        let is_trusted = options.cache.as_ref().is_some_and(|it| it.trusts_metadata)
            && tells_every_change(&root);
        let mut tree = Tree::open(
            root.clone(),
            roots,
            exclude,
            options.include.clone(),
            budgets,
            Arc::new(pool),
            store.clone().filter(|_| is_trusted),
        );
        tree.models = options
            .libraries
            .iter()
            .map(|it| paths::cleaned(it).unwrap_or_else(|| it.clone()))
            .collect();
        let identity = Options { root: root.clone(), jobs: None, cache: None, ..options.clone() };
        let library = Library::new(root, options.python.clone(), store);
        Ok(Self::new(tree, library, Key::new("workspace", identity)))
    }

    fn new(tree: Tree, library: Library, identity: Key) -> Self {
        let (root, meter) = (tree.root.clone(), Arc::default());
        let (tree, library) = (Arc::new(RwLock::new(tree)), Arc::new(library));
        let db = Database::new(Arc::clone(&tree), Arc::clone(&library), Arc::clone(&meter)).into();
        Self {
            root,
            db,
            tree,
            library,
            meter,
            budget: Default::default(),
            replays: Default::default(),
            recall: Recall::default(),
            identity,
        }
    }

    /// The root, absolute and free of symbolic links.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Plans `request`. Writes nothing and knows nothing of git: every move's mode is `Filesystem`.
    pub fn plan(&self, request: &Request) -> Result<Plan, Cancelled> {
        let mut plan = self.plan_for(request.clone(), Purpose::Rename)?;
        let is_of_an_entry = |it: &Refusal| {
            !matches!(it.code, RefusalCode::InvalidModel | RefusalCode::LimitExceeded)
        };
        if request.changes.len() > 1 && plan.refusal.as_ref().is_some_and(is_of_an_entry) {
            plan.refusals = self
                .recalled(("refusals", request), |db| plan::refusals(db, request))
                .unwrap_or_default();
        }
        self.unless_cancelled(plan)
    }

    /// The uses of `target`, as a plan whose edits have `new` equal to `old`.
    ///
    /// A target that cannot be renamed gives a refusal.
    pub fn references(&self, target: &str, strict: bool) -> Result<Plan, Cancelled> {
        self.plan_for(
            Request { strict, ..Request::new([Change::rename(target, "")]) },
            Purpose::Lookup,
        )
    }

    /// The sites on a line of a file that spell `target` or can reach it, with the facts behind their
    /// verdicts. Those are the verdicts of [`Workspace::references`].
    pub fn explain(
        &self,
        target: &str,
        strict: bool,
        path: &str,
        line: u32,
    ) -> Result<Vec<Explanation>, Refusal> {
        let request = Request { strict, ..Request::new([Change::rename(target, "")]) };
        self.budget.lock().note(&request);
        self.ask(|db| plan::explain(db, request, path, line))?
    }

    /// The identifier at a line and column of a file, as `FILE:LINE:COLUMN` targets find it.
    pub fn identifier_at(&self, path: &str, line: u32, column: u32) -> Option<(Location, String)> {
        self.tree.read().files.get(path)?;
        let found = self.ask(|db| {
            let (file, names) = (db.file(Place::Workspace, path), Names::new(db, Former::NONE));
            let (node, index) =
                (Finder::new(&names).identifier_at(file, line, column)?, names.index(file));
            Some((
                Locator::new(file.path(db), &index.source).locate(index[node].focus()),
                index.text(index[node].focus()).to_owned(),
            ))
        });
        found.ok()?
    }

    /// Whether the old name of `change` is gone and its new name exists, given that
    /// `others` may have landed with it.
    pub fn has_landed(&self, change: &Change, others: &[Change]) -> Result<bool, Cancelled> {
        Ok(self.have_landed(std::slice::from_ref(change), others)? == [true])
    }

    /// [`Workspace::has_landed`] for each of `changes`, the rest of which count among `others`.
    pub fn have_landed(
        &self,
        changes: &[Change],
        others: &[Change],
    ) -> Result<Vec<bool>, Cancelled> {
        self.recalled(("landed", changes, others), |db| plan::have_landed(db, changes, others))
            .or_else(|_| self.unless_cancelled(vec![false; changes.len()]))
    }

    /// Plans the repair of code that still uses the old name of `request`'s changes, which have
    /// landed, as have `others`.
    pub fn stale_uses(&self, request: &Request, others: &[Change]) -> Result<Plan, Cancelled> {
        let landed = Landed::new(request.changes.iter().chain(others));
        self.plan_for(request.clone(), Purpose::Repair(landed))
    }

    /// [`Workspace::stale_uses`] for each of `requests`, all of whose changes have landed.
    pub fn stale_uses_of_each(&self, requests: &[Request]) -> Result<Vec<Plan>, Cancelled> {
        let landed = Landed::new(requests.iter().flat_map(|request| &request.changes));
        // A failure here comes again in the plan that it concerns.
        _ = self.recalled(("search", &landed), |db| landed.search_ahead(db));
        let plan = |it: &Request| self.plan_for(it.clone(), Purpose::Repair(Arc::clone(&landed)));
        requests.iter().map(plan).collect()
    }

    /// Each edited file's bytes before and after `plan`, sorted by path.
    ///
    /// Refuses with `stale_plan` if a file no longer has the bytes that were planned against.
    pub fn rewrites(&self, plan: &Plan) -> Result<Vec<Rewrite>, Refusal> {
        self.ask(|db| plan::rewrites(db, plan))?
    }

    /// Lays `plan` over a throwaway copy of the workspace, and checks that every edited file
    /// parses and that the old and new names bind as before.
    pub fn replay(&self, plan: &Plan, rewrites: &[Rewrite]) -> Result<(), Refusal> {
        self.ask(|db| plan::replay(db, plan, rewrites))?
    }

    /// What the project's files require and lock, and what its environment has installed.
    pub fn dependencies(&self) -> Result<Dependencies, Refusal> {
        self.ask(crate::dependencies::read)
    }

    /// Reads every file once, so that later searches need not. For a workspace that stays open.
    pub fn preload(&self) {
        crate::scan::preload(&self.tree.read());
    }

    /// Indexes a few more Python files, so that later plans need not parse them. Returns whether
    /// it is worth calling again, which it is not once all are done or they fill their budget.
    pub fn index_ahead(&self) -> bool {
        self.ask(index::index_ahead).unwrap_or(false)
    }

    /// Forgets all analysis, except what [`Workspace::index_ahead`] made, if it has outgrown its
    /// memory budget. Call it between plans.
    pub fn trim(&mut self) {
        let kept = self.meter.kept.load(Ordering::Relaxed);
        let bytes = self.meter.bytes.load(Ordering::Relaxed).saturating_sub(kept);
        if self.budget.get_mut().is_spent(bytes) {
            self.start_afresh();
        }
    }

    /// Writes what the cache does not have yet, and waits for that. Call it before the process ends.
    pub fn save_cache(&self) {
        if let Some(store) = &self.library.store {
            crate::scan::save(&self.tree.read());
            _ = self.ask(|db| self.recall.save(db));
            store.flush();
        }
    }

    /// A handle that cancels this workspace's plans.
    pub fn canceller(&self) -> Canceller {
        Canceller(Arc::clone(&self.meter.cancelled))
    }

    /// The work done so far. It may be read from another thread while a plan runs.
    pub fn stats(&self) -> Stats {
        let [files_parsed, files_resolved, queries, solved] =
            [&self.meter.parsed, &self.meter.resolved, &self.meter.queries, &self.meter.solved]
                .map(|count| count.load(Ordering::Relaxed));
        Stats {
            files_searched: self.tree.read().searches.files_read.load(Ordering::Relaxed),
            files_parsed,
            files_loaded: self.meter.loaded.load(Ordering::Relaxed),
            recalled: self.meter.recalled.load(Ordering::Relaxed),
            files_resolved,
            queries,
            solved,
        }
    }

    /// Every Python file and notebook, relative to the root. Sorted.
    pub(crate) fn python_files(&self) -> Vec<Arc<str>> {
        let mut files: Vec<_> = self
            .tree
            .read()
            .files
            .keys()
            .filter(|path| paths::is_python(path) || paths::extension(path) == "ipynb")
            .cloned()
            .collect();
        files.sort();
        files
    }

    /// The test files that `plan` edits, or that import a module that it edits or moves.
    pub fn affected_tests(&self, plan: &Plan) -> Vec<String> {
        self.ask(|db| plan::affected_tests(db, plan)).unwrap_or_default()
    }

    /// The dotted name that the `.py` file or the folder at `path`, under the root, has or would
    /// have.
    pub fn module_name(&self, path: &str) -> String {
        let stem = path
            .trim_end_matches('/')
            .trim_end_matches(".pyi")
            .trim_end_matches(".py")
            .trim_end_matches("/__init__");
        self.ask(|db| layout(db).dotted(stem)).unwrap_or_default()
    }

    fn ask<T: Send>(&self, question: impl FnOnce(&dyn Db) -> T + Send) -> Result<T, Refusal> {
        let db = self.db.lock().clone();
        analyse(db, question).map_err(|panic| {
            Refusal::new(
                RefusalCode::InternalError,
                format!("renym failed ({panic}), which is worth a bug report; nothing was written"),
            )
        })
    }

    /// [`Workspace::ask`], unless the answer to `question` is remembered.
    fn recalled<T: Send + Serialize + DeserializeOwned>(
        &self,
        question: impl Hash,
        work: impl FnOnce(&dyn Db) -> T + Send,
    ) -> Result<T, Refusal> {
        let key = Key::new("answer", (self.identity, question));
        self.ask(|db| self.recall.answer(db, key, || work(db)))
    }

    fn unless_cancelled<T>(&self, answer: T) -> Result<T, Cancelled> {
        if self.meter.cancelled.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(answer) }
    }

    fn plan_for(&self, request: Request, purpose: Purpose) -> Result<Plan, Cancelled> {
        self.budget.lock().note(&request);
        self.unless_cancelled(())?;
        let request = Arc::new(request);
        let question = Key::new("plan", (&request, &purpose));
        let recipe = move |db: &dyn Db| plan::plan(db, Arc::clone(&request), purpose.clone());
        // A plan's JSON lacks these.
        let plan = self.recalled(question, |db| {
            let mut plan = recipe(db);
            (std::mem::take(&mut plan.successions), plan)
        });
        self.finished(
            plan.map(|(successions, plan)| Plan { successions, ..plan }),
            Arc::new(recipe),
        )
    }

    fn planned(&self, recipe: Arc<Recipe>) -> Result<Plan, Cancelled> {
        self.unless_cancelled(())?;
        self.finished(self.ask(|db| recipe(db)), recipe)
    }

    /// Adds what no database knows.
    fn finished(
        &self,
        plan: Result<Plan, Refusal>,
        recipe: Arc<Recipe>,
    ) -> Result<Plan, Cancelled> {
        let mut plan = plan.unwrap_or_else(Plan::refused);
        plan.links = relinks(&self.tree.read(), &plan.moves);
        plan.origin = Origin(Some((recipe, recheck::digest(&plan))));
        let has_open_sites = plan.blocking().any(|item| item.reason == crate::Reason::Unresolved);
        plan.notes.extend(self.library.note(has_open_sites));
        let tree = self.tree.read();
        plan.notes.extend(
            tree.skipped.iter().map(|(path, why)| format!("{path} was not searched: {why}")),
        );
        plan.warnings.extend(crate::workspace::hidden_by_checkout(&self.root).into_iter().map(
            |message| crate::Warning {
                code: crate::WarningCode::PartialCheckout,
                at: None,
                message,
            },
        ));
        self.unless_cancelled(plan)
    }
}
