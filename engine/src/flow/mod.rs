//! Values: what an expression can be, and where it goes.
//!
//! Every answer can be [`Unknown`], and the types keep that from being dropped. A search that gave
//! up is an `Err`. The known part of an open set of [`Values`] comes only together with its rest,
//! or through [`Flow::seen`], which makes the enclosing [`Flow::checked`] fail if a budget cut it.

mod annotations;
mod arguments;
mod attributes;
mod binding;
mod callers;
mod calls;
mod classes;
mod containers;
mod eval;
mod explain;
mod fixtures;
mod generics;
mod infer;
mod loss;
mod memo;
mod mocks;
mod reads;
mod reflection;
mod rows;
mod search;
pub(crate) mod shapes;
mod solver;
mod stores;
mod stubs;
mod subjects;
mod text_trace;
mod trace;
mod unknown;
mod value;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(crate) use binding::Call;
pub(crate) use explain::{Chain, Step};
pub(crate) use infer::InferenceSettings;
pub(crate) use loss::Loss;
pub(crate) use reads::Reads;
pub(crate) use stubs::annotation_mentions;
pub(crate) use text_trace::{TextSink, trace_keys, trace_text};
pub(crate) use trace::Sink;
pub(crate) use unknown::{Truth, Unknown};
pub(crate) use value::{Exactness, Value, Values};

use crate::budget::Limit;
use crate::db::Db;
use crate::db::File;
use crate::names::{Former, Names, ScopeRef};
use solver::{LAST_PASS, Level, Role};

/// How hard flow tries. Each level is asked only about what the one before left open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Effort {
    /// Follow names, imports, annotations and returns, but search for nothing.
    Local,
    /// Search this file alone, as if there were no other. The size of the workspace cannot matter
    /// to the answer, which shows what does happen and never that nothing else does.
    File(File),
    /// Ask ty about the expression itself, and otherwise as `Local`.
    Types,
    /// Search the workspace for call sites, assignments and subclasses.
    Flow,
    /// Flow, with ty's help wherever it loses track.
    FlowWithTypes,
}

impl Effort {
    pub(crate) fn searches(self) -> bool {
        !matches!(self, Self::Local | Self::Types)
    }
}

/// One query's view of the flow. It evaluates the expressions at hand, and takes whatever lies
/// beyond their function from the [`solver`].
pub(crate) struct Flow<'db> {
    pub(crate) db: &'db dyn Db,
    pub(crate) names: Rc<Names<'db>>,
    effort: Cell<Effort>,
    pass: Cell<u8>,
    role: Cell<Role>,
    /// The steps that are left for this question.
    steps: Cell<u32>,
    /// A limit that the work under way has met. Whatever it leaves unknown is then put down to that.
    met: Cell<Option<Limit>>,
    /// A limit that cut short something of which only the known part was used.
    relied_on: Cell<Option<Limit>>,
    callers: RefCell<FxHashMap<(ScopeRef, Level), Arc<callers::Callers>>>,
    memo: RefCell<memo::Memo>,
    /// What each answer was made from, if that is wanted.
    record: Option<RefCell<explain::Record>>,
}

impl<'db> Flow<'db> {
    pub(crate) fn new(db: &'db dyn Db, former: &'db Former) -> Self {
        Self::with_names(Names::new(db, former))
    }

    /// For a query whose answer holds nodes and scopes, but no offset and no line.
    pub(crate) fn without_offsets(db: &'db dyn Db, former: &'db Former) -> Self {
        Self::with_names(Names::without_offsets(db, former))
    }

    /// Works out its values itself, and keeps the facts and the files that each rests on.
    pub(crate) fn retracing(db: &'db dyn Db, former: &'db Former) -> Self {
        let mut flow = Self::with_names(Names::unshared(db, former));
        flow.role.set(Role::Solver);
        flow.record = Some(RefCell::default());
        flow
    }

    fn with_names(names: Names<'db>) -> Self {
        Self {
            db: names.db,
            steps: Cell::new(names.db.shared().budgets.of(Limit::Steps)),
            names: Rc::new(names),
            effort: Cell::new(Effort::Local),
            pass: Cell::new(LAST_PASS),
            role: Cell::new(Role::Client),
            met: Cell::new(None),
            relied_on: Cell::new(None),
            callers: RefCell::default(),
            memo: RefCell::default(),
            record: None,
        }
    }

    pub(crate) fn effort(&self) -> Effort {
        self.effort.get()
    }

    /// Asks one question, with its own budget of steps.
    pub(crate) fn with_effort<T>(&self, effort: Effort, ask: impl FnOnce() -> T) -> T {
        let steps = self.db.shared().budgets.of(Limit::Steps);
        let outer = (self.effort.replace(effort), self.steps.replace(steps));
        let answer = ask();
        self.effort.set(outer.0);
        self.steps.set(outer.1);
        answer
    }

    /// Runs `ask` as one question, and fails if its answer rests on something that was cut short.
    pub(crate) fn checked<T>(&self, ask: impl FnOnce() -> T) -> Result<T, Limit> {
        let outer = self.relied_on.take();
        let answer = self.with_effort(self.effort(), ask);
        self.relied_on.replace(outer).map_or(Ok(answer), Err)
    }

    /// [`Flow::checked`] for a question whose answer can itself say that a budget cut it short.
    pub(crate) fn checked_truth(&self, ask: impl FnOnce() -> Truth) -> Truth {
        self.checked(ask).unwrap_or_else(|limit| Truth::Unknown(limit.into()))
    }

    /// Fails if anything outside [`Flow::checked`] has rested on something that was cut short.
    pub(crate) fn finish(&self) -> Result<(), Limit> {
        self.relied_on.take().map_or(Ok(()), Err)
    }

    /// The values that are seen, for a rule that looks for evidence and not for proof.
    pub(crate) fn seen(&self, values: Values) -> impl Iterator<Item = Value> + use<> {
        if let Some(cause) = values.rest {
            self.assume_nothing(cause);
        }
        values.known.into_iter()
    }

    /// The classes that are seen among `values`, or whose instances are.
    pub(crate) fn seen_classes(&self, values: Values) -> impl Iterator<Item = ScopeRef> + use<> {
        self.seen(values).filter_map(|value| value.class())
    }

    /// What a search has found, or nothing if it could not tell, as [`Flow::seen`] does.
    pub(crate) fn found<T: Default>(&self, search: Result<T, impl Into<Unknown>>) -> T {
        search.unwrap_or_else(|cause| {
            self.assume_nothing(cause.into());
            T::default()
        })
    }

    /// Goes on as if nothing lay behind `cause`, which is never right for a limit.
    pub(crate) fn assume_nothing(&self, cause: Unknown) {
        if let Unknown::Limit(limit) = cause {
            self.relied_on.set(self.relied_on.get().max(Some(limit)));
        }
    }

    /// Takes one step, if any is left.
    pub(crate) fn step(&self) -> Result<(), Unknown> {
        self.spend(1)
    }

    fn spend(&self, steps: u32) -> Result<(), Unknown> {
        let left = self.steps.replace(self.steps.get().saturating_sub(steps));
        if left >= steps { Ok(()) } else { Err(self.give_up(Limit::Steps)) }
    }

    fn check(&self, limit: Limit, count: usize) -> Result<(), Unknown> {
        self.db.shared().budgets.check(limit, count).map_err(|limit| self.give_up(limit))
    }

    fn give_up(&self, limit: Limit) -> Unknown {
        tracing::trace!(%limit, "a budget ran out");
        self.met.set(self.met.get().max(Some(limit)));
        Unknown::Limit(limit)
    }

    /// Runs `work`, and says which limit it met on the way, if any.
    pub(crate) fn watching_limits<T>(&self, work: impl FnOnce() -> T) -> (T, Option<Limit>) {
        let outer = self.met.take();
        let answer = work();
        let met = self.met.get();
        self.met.set(met.max(outer));
        (answer, met)
    }

    /// Counts a remembered cause as if it had been met again.
    fn recall(&self, cause: Option<Unknown>) {
        if let Some(Unknown::Limit(limit)) = cause {
            self.give_up(limit);
        }
    }
}

impl Drop for Flow<'_> {
    fn drop(&mut self) {
        debug_assert!(
            self.relied_on.get().is_none() || std::thread::panicking(),
            "an answer that a budget cut short was used outside `Flow::checked`"
        );
    }
}
