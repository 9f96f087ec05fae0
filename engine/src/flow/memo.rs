//! Memoizes flow's questions about values, which cyclic code makes depend on themselves.

use indexmap::IndexMap;
use ruff_python_ast::name::Name;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Effort, Flow, Unknown, Value, Values};
use crate::budget::Limit;
use crate::names::{NodeRef, ScopeRef};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Question {
    Value(NodeRef),
    Declared(NodeRef),
    Elements(NodeRef),
    Argument(ScopeRef, u32),
    Attribute(Value, Name),
}

/// More strings than this count as any string, which covers them all.
const MANY_STRINGS: usize = 48;

type Key = (Question, Effort);

#[derive(Default)]
pub(super) struct Memo {
    answers: FxHashMap<Key, Values>,
    /// The questions under way, outermost first.
    pending: Vec<Pending>,
    /// Answers that used the unfinished answer of a pending question, each with the outermost such.
    /// They hold until that question is asked again. Without them a cycle costs exponential time.
    provisional: IndexMap<Key, (Values, usize), FxBuildHasher>,
    /// The outermost pending question that the current one has leaned on.
    leaned_on: Option<usize>,
}

struct Pending {
    question: Question,
    so_far: Values,
    was_used: bool,
}

impl Memo {
    /// The answer, if it is known or under way.
    fn known(&mut self, key: &Key) -> Option<Values> {
        if let Some(known) = self.answers.get(key) {
            return Some(known.clone());
        }
        let (values, depth) = self.provisional.get(key).cloned().or_else(|| {
            let depth = self.pending.iter().position(|it| it.question == key.0)?;
            self.pending[depth].was_used = true;
            Some((self.pending[depth].so_far.clone(), depth))
        })?;
        self.leaned_on = Some(self.leaned_on.map_or(depth, |outer| outer.min(depth)));
        Some(values)
    }

    /// Records `values` for the innermost question. False if what was used for it fell short.
    fn has_settled(&mut self, values: &Values) -> bool {
        let Some(Pending { so_far, was_used, .. }) = self.pending.last_mut() else { return true };
        let used = std::mem::replace(so_far, values.clone());
        !std::mem::take(was_used) || used.clone().with(values.clone()) == used
    }

    /// Ends the innermost question. The provisional answers from `first` on were made for it.
    fn finish(&mut self, key: Key, values: Values, first: usize) {
        self.pending.pop();
        self.leaned_on.take_if(|depth| *depth >= self.pending.len());
        match self.leaned_on {
            None => self
                .answers
                .extend(self.provisional.drain(first..).map(|(key, (values, _))| (key, values))),
            Some(outer) => {
                self.provisional[first..].values_mut().for_each(|(_, depth)| *depth = outer)
            }
        }
        // More rounds can only add to an answer, so one that is already open stays right.
        match self.leaned_on.filter(|_| !values.is_open()) {
            Some(outer) => _ = self.provisional.insert(key, (values, outer)),
            None => _ = self.answers.insert(key, values),
        }
    }
}

impl Flow<'_> {
    /// Answers `question` once. One that depends on itself is iterated to a fixed point.
    pub(super) fn answer(&self, question: Question, compute: impl Fn() -> Values) -> Values {
        let key = (question, self.effort.get());
        let (first, outer) = {
            let memo = &mut *self.memo.borrow_mut();
            if let Some(known) = memo.known(&key) {
                self.recall(known.rest);
                return known;
            }
            if let Err(cause) =
                self.check(Limit::Depth, memo.pending.len() + 1).and_then(|()| self.step())
            {
                return cause.into();
            }
            memo.pending.push(Pending {
                question: key.0.clone(),
                so_far: Values::default(),
                was_used: false,
            });
            (memo.provisional.len(), memo.leaned_on.take())
        };
        let mut values = Values::default();
        for round in 1.. {
            let (more, met) = self.watching_limits(&compute);
            values.add(more);
            if values.is_open() {
                values.rest = values.rest.max(met.map(Unknown::Limit));
            }
            let memo = &mut *self.memo.borrow_mut();
            if memo.has_settled(&values) {
                break;
            }
            memo.provisional.truncate(first);
            values.rest = values.rest.or_else(|| self.check(Limit::Rounds, round).err());
            if values.is_open() {
                break;
            }
        }
        self.widen(&mut values);
        if let Err(cause) = self.check(Limit::Alternatives, values.known.len()) {
            values.known.truncate(self.db.shared().budgets.of(Limit::Alternatives) as usize);
            values.add(cause.into());
        }
        let memo = &mut *self.memo.borrow_mut();
        memo.finish(key, values.clone(), first);
        memo.leaned_on = memo.leaned_on.into_iter().chain(outer).min();
        values
    }

    /// Puts "some string" in the place of many, as a helper gets from a file of tests.
    fn widen(&self, values: &mut Values) {
        let is_string =
            |it: &Value| matches!(it, Value::Literal(_)) && self.container(it).is_none();
        if values.known.len() > MANY_STRINGS
            && values.known.iter().filter(|it| is_string(it)).count() > MANY_STRINGS
        {
            values.known.retain(|it| !is_string(it));
            values.add(Value::Scalar.into());
        }
    }

    /// Runs `ask`, and says whether it used the unfinished answer of a question under way.
    pub(super) fn noting_cycles<T>(&self, ask: impl FnOnce() -> T) -> (T, bool) {
        let outer = self.memo.borrow_mut().leaned_on.take();
        let answer = ask();
        let memo = &mut *self.memo.borrow_mut();
        let leaned = memo.leaned_on.is_some();
        memo.leaned_on = memo.leaned_on.into_iter().chain(outer).min();
        (answer, leaned)
    }
}
