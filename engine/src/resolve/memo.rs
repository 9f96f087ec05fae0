//! Memoizes a resolver's questions about values, which cyclic code makes depend on themselves.

use ruff_python_ast::name::Name;
use rustc_hash::FxHashMap;

use super::{Effort, NodeRef, Resolver, ScopeRef, Value, Values};

/// How many questions may wait on one another.
const MAX_DEPTH: usize = 96;

/// How often a question that depends on itself is asked again before it counts as unknown.
const MAX_ROUNDS: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Question {
    Value(NodeRef),
    Declared(NodeRef),
    Elements(NodeRef),
    Argument(ScopeRef, u32),
    Attribute(Value, Name),
}

#[derive(Default)]
pub(super) struct Memo {
    answers: FxHashMap<(Question, Effort), Values>,
    /// The questions under way, each with its answer so far and whether that was used.
    open: Vec<(Question, Values, bool)>,
    /// The outermost open question that the current one has leaned on.
    leaned_on: Option<usize>,
}

impl Resolver<'_> {
    /// Answers `question` once. One that depends on itself is iterated to a fixed point.
    pub(super) fn answer(&self, question: Question, compute: impl Fn() -> Values) -> Values {
        let key = (question, self.effort.get());
        let depth = {
            let memo = &mut *self.memo.borrow_mut();
            if let Some(known) = memo.answers.get(&key) {
                return known.clone();
            }
            if let Some(depth) = memo.open.iter().position(|(open, ..)| *open == key.0) {
                memo.open[depth].2 = true;
                memo.leaned_on = Some(memo.leaned_on.map_or(depth, |outer| outer.min(depth)));
                return memo.open[depth].1.clone();
            }
            if memo.open.len() >= MAX_DEPTH || !self.step() {
                return Values::unknown();
            }
            memo.open.push((key.0.clone(), Values::default(), false));
            memo.open.len() - 1
        };
        let outer = self.memo.borrow_mut().leaned_on.take();
        let mut values = compute();
        for round in 1.. {
            let (_, so_far, used) = std::mem::replace(
                &mut self.memo.borrow_mut().open[depth],
                (key.0.clone(), values.clone(), false),
            );
            if !used || so_far.clone().with(values.clone()) == so_far {
                break;
            }
            if round == MAX_ROUNDS || values.open {
                values.open = true;
                break;
            }
            values.add(compute());
        }
        let memo = &mut *self.memo.borrow_mut();
        memo.open.pop();
        let leaned_on = memo.leaned_on.filter(|&other| other < depth);
        // More rounds can only add to an answer, so one that is already open stays right.
        if leaned_on.is_none() || values.open {
            memo.answers.insert(key, values.clone());
        }
        memo.leaned_on = leaned_on.into_iter().chain(outer).min();
        values
    }

    /// Runs `ask` apart from the questions under way, for an answer that is kept elsewhere.
    pub(super) fn in_isolation<T>(&self, ask: impl FnOnce() -> T) -> T {
        let open = std::mem::take(&mut self.memo.borrow_mut().open);
        let leaned_on = self.memo.borrow_mut().leaned_on.take();
        let answer = ask();
        let memo = &mut *self.memo.borrow_mut();
        (memo.open, memo.leaned_on) = (open, leaned_on);
        answer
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
