//! Flow's questions about values, and the fixed point of those that depend on themselves.

use indexmap::IndexMap;
use ruff_python_ast::name::Name;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::solver::Level;
use super::{Flow, Unknown, Value, Values};
use crate::budget::Limit;
use crate::db::File;
use crate::index::{Binding, NodeId};
use crate::names::{NodeRef, ScopeRef};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Question {
    /// What an expression is.
    Value(NodeRef),
    /// What an annotation says.
    Declared(NodeRef),
    /// What a container holds, by its display.
    Elements(NodeRef),
    /// What a function is passed at a position.
    Argument(ScopeRef, u32),
    /// What a function's `**kwargs` have under a key.
    Keyword(ScopeRef, Name),
    /// What a function returns, apart from its decorators.
    Result(ScopeRef),
    /// What a variable of a module or a class holds.
    Variable(ScopeRef, Name),
    Attribute(Value, Name),
    /// What a class is about.
    Subjects(ScopeRef),
}

impl Question {
    /// Whether other functions than the one at hand are likely to ask it too.
    pub(super) fn is_shared(&self) -> bool {
        !matches!(self, Self::Value(_) | Self::Declared(_))
    }
}

/// More strings than this count as any string, which covers them all.
const MANY_STRINGS: usize = 48;

/// Fewer bindings than this are cheaper to join again than to remember.
const LONG_RUN: usize = 32;

pub(super) type Key = (Question, Level);

#[derive(Default)]
pub(super) struct Memo {
    answers: FxHashMap<Key, Values>,
    /// The questions under way, outermost first.
    pending: IndexMap<Key, Pending, FxBuildHasher>,
    /// Answers that used the unfinished answer of a pending question, each with the outermost such.
    /// They hold until that question is asked again. Without them a cycle costs exponential time.
    provisional: IndexMap<Key, (Values, usize), FxBuildHasher>,
    /// The outermost pending question that the current one has leaned on.
    leaned_on: Option<usize>,
    /// By its first binding, the latest long run of one variable's bindings.
    runs: FxHashMap<(NodeRef, Level), Run>,
}

struct Run {
    length: usize,
    last: NodeId,
    values: Values,
}

#[derive(Default)]
struct Pending {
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
            let (depth, _, pending) = self.pending.get_full_mut(key)?;
            pending.was_used = true;
            Some((pending.so_far.clone(), depth))
        })?;
        self.leaned_on = Some(self.leaned_on.map_or(depth, |outer| outer.min(depth)));
        Some(values)
    }

    /// Records `values` for the innermost question. False if what was used for it fell short.
    fn has_settled(&mut self, values: &Values) -> bool {
        let Some((_, Pending { so_far, was_used })) = self.pending.last_mut() else { return true };
        if !std::mem::take(was_used) {
            return true;
        }
        let used = std::mem::replace(so_far, values.clone());
        used.clone().with(values.clone()) == used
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
    pub(super) fn answer(&self, question: Question) -> Values {
        if let Some(values) = self.shared_values(&question) {
            return values;
        }
        let key = (question, self.level());
        let recorded = self.record.as_ref().map(|record| (record, key.clone()));
        let effort = self.effort.replace(key.1.effort);
        let values = self.fixed_point(key);
        self.effort.set(effort);
        if let Some((record, key)) = recorded {
            let memo = self.memo.borrow();
            record.borrow_mut().note(memo.pending.last().map(|(asker, _)| asker), key, &values);
        }
        values
    }

    fn compute(&self, question: &Question) -> Values {
        match *question {
            Question::Value(at) => self.expression(at),
            Question::Declared(at) => self.read_annotation(at, None),
            Question::Elements(display) => self.contents(display),
            Question::Argument(function, position) => self.argument(function, position),
            Question::Keyword(function, ref name) => self.keyword(function, name),
            Question::Result(function) => self.result_of_body(function),
            Question::Variable(scope, ref name) => self.shared_variable(scope, name),
            Question::Attribute(ref owner, ref name) => self.member(owner, name),
            Question::Subjects(class) => self.find_subjects(class),
        }
    }

    /// Answers a question once. One that depends on itself is asked again until nothing is added.
    fn fixed_point(&self, key: Key) -> Values {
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
            memo.pending.insert(key.clone(), Pending::default());
            (memo.provisional.len(), memo.leaned_on.take())
        };
        let mut values = Values::default();
        for round in 1.. {
            let (more, met) = self.watching_limits(|| self.compute(&key.0));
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
        self.bound(&mut values);
        let memo = &mut *self.memo.borrow_mut();
        memo.finish(key, values.clone(), first);
        memo.leaned_on = memo.leaned_on.into_iter().chain(outer).min();
        values
    }

    /// Joins any number of alternatives, in time that grows no faster than they do.
    pub(super) fn union(&self, alternatives: impl IntoIterator<Item = Values>) -> Values {
        let mut all = Values::default();
        for values in alternatives {
            all.add(values);
            self.bound(&mut all);
            if all.is_cut() {
                break;
            }
        }
        all
    }

    /// The values of the `bindings` that reach a read. The next read of a variable is often reached
    /// by the same ones and a few more, so a long run goes on from where the last one ended.
    pub(super) fn bound_values(&self, file: File, bindings: &[&Binding]) -> Values {
        let value = |it: &&Binding| self.bound_value(file, it);
        if bindings.len() < LONG_RUN || self.record.is_some() {
            return self.union(bindings.iter().map(value));
        }
        let key = (file.node(bindings[0].node), self.level());
        let starts_it =
            |run: &Run| bindings.get(run.length - 1).is_some_and(|it| it.node == run.last);
        let earlier = self.memo.borrow_mut().runs.remove(&key).filter(starts_it);
        let (done, start) = earlier.map(|run| (run.length, run.values)).unwrap_or_default();
        let all = std::iter::once(start).chain(bindings[done..].iter().map(value));
        let (values, is_unfinished) = self.noting_cycles(|| self.union(all));
        if !is_unfinished && !values.is_cut() {
            let (length, values) = (bindings.len(), values.clone());
            let run = Run { length, last: bindings[length - 1].node, values };
            self.memo.borrow_mut().runs.insert(key, run);
        }
        values
    }

    /// Puts "some string" in the place of many, as a helper gets from a file of tests, and holds
    /// the rest to their budget.
    fn bound(&self, values: &mut Values) {
        let is_string =
            |it: &Value| matches!(it, Value::Literal(_)) && self.container(it).is_none();
        if values.known.len() > MANY_STRINGS
            && values.known.iter().filter(|it| is_string(it)).count() > MANY_STRINGS
        {
            values.known.retain(|it| !is_string(it));
            values.add(Value::Scalar.into());
        }
        if let Err(cause) = self.check(Limit::Alternatives, values.known.len()) {
            values.known.truncate(self.db.shared().budgets.of(Limit::Alternatives) as usize);
            values.add(cause.into());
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
