//! The part of flow that all sites and targets share: salsa queries, in passes.
//!
//! Values depend on edges (who reads a member, who calls a function, where a container goes), and
//! edges depend on values. Passes take that cycle apart:
//!
//! ```text
//! values 0 ─▶ edges 0 ─▶ values 1 ─▶ edges 1
//! ```
//!
//! Pass 0 searches for nothing. An edge is left out only if the values rule it out, so each pass is
//! sound and the next is sharper. No query waits for its own kind and pass. Each has a budget of
//! its own, and iterates the cycles among its values itself. So its answer is the same whoever asks
//! first.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ruff_python_ast::name::Name;

use super::callers::Callers;
use super::memo::Question;
use super::text_trace::{TextSink, follow_key};
use super::{Effort, Flow, Reads, Sink, Values};
use crate::db::Db;
use crate::names::{Former, NodeRef, ScopeRef};

/// The last pass. A further one is sharper, but settles no more renames in real projects.
pub(super) const LAST_PASS: u8 = 1;

/// Roughly what salsa holds for one answer, with its key and its dependencies.
const BYTES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Level {
    pub(super) effort: Effort,
    pass: u8,
}

/// What a [`Flow`] works out itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Nothing that is shared.
    Client,
    /// The values of its pass.
    Solver,
    /// The callers of its pass, which depend on one another where a function is returned.
    Linker,
}

fn solve<T>(
    db: &dyn Db,
    former: &Former,
    level: Level,
    role: Role,
    work: impl Fn(&Flow) -> T,
) -> T {
    db.unwind_if_cancelled();
    let meter = &db.shared().meter;
    meter.solved.fetch_add(1, Ordering::Relaxed);
    meter.bytes.fetch_add(BYTES, Ordering::Relaxed);
    let flow = Flow::without_offsets(db, former);
    flow.effort.set(level.effort);
    flow.pass.set(level.pass);
    flow.role.set(role);
    work(&flow)
}

#[salsa::tracked]
fn values(db: &dyn Db, former: Former, question: Question, level: Level) -> Values {
    solve(db, &former, level, Role::Solver, |flow| flow.answer(question.clone()))
}

#[salsa::tracked]
fn reads(db: &dyn Db, former: Former, scope: ScopeRef, name: Name, level: Level) -> Reads {
    solve(db, &former, level, Role::Client, |flow| flow.find_reads(scope, &name))
}

#[salsa::tracked]
fn callers(db: &dyn Db, former: Former, function: ScopeRef, level: Level) -> Arc<Callers> {
    solve(db, &former, level, Role::Linker, |flow| flow.callers(function))
}

#[salsa::tracked]
fn uses(db: &dyn Db, former: Former, start: NodeRef, level: Level) -> Vec<Sink> {
    solve(db, &former, level, Role::Client, |flow| flow.trace_all(Reads::all(vec![start])))
}

#[salsa::tracked]
fn key_uses(
    db: &dyn Db,
    former: Former,
    mapping: NodeRef,
    key: Name,
    level: Level,
) -> Vec<TextSink> {
    solve(db, &former, level, Role::Client, |flow| follow_key(flow, mapping, &key))
}

impl Flow<'_> {
    /// Where `key` goes, once it is one of `mapping`.
    pub(super) fn shared_key_uses(&self, mapping: NodeRef, key: &str) -> Vec<TextSink> {
        key_uses(self.db, self.names.former().clone(), mapping, key.into(), self.edge_level())
            .clone()
    }

    /// The level of the values that are asked for now.
    pub(super) fn level(&self) -> Level {
        match (self.effort.get(), self.pass.get()) {
            (effort, pass @ 1..) if effort.searches() => Level { effort, pass },
            _ => Level { effort: Effort::Local, pass: 0 },
        }
    }

    /// The level of the edges that are asked for now, if they are shared. ty has no part in them.
    pub(super) fn edge_level(&self) -> Level {
        let effort = match self.effort.get() {
            Effort::FlowWithTypes => Effort::Flow,
            effort => effort,
        };
        Level {
            effort,
            pass: self.pass.get().saturating_sub(u8::from(self.role.get() == Role::Solver)),
        }
    }

    /// Asks about the values that decide an edge. A limit there can only keep the edge.
    pub(super) fn for_edge<T>(&self, ask: impl FnOnce() -> T) -> T {
        let Level { effort, pass } = self.edge_level();
        let role = match self.role.get() {
            Role::Solver if effort.searches() => Role::Client,
            role => role,
        };
        let outer = (self.effort.replace(effort), self.pass.replace(pass), self.role.replace(role));
        let met = self.met.get();
        let answer = ask();
        self.met.set(met);
        self.effort.set(outer.0);
        self.pass.set(outer.1);
        self.role.set(outer.2);
        answer
    }

    pub(super) fn shared_values(&self, question: &Question) -> Option<Values> {
        (question.is_shared() && self.role.get() != Role::Solver).then(|| {
            let found =
                values(self.db, self.names.former().clone(), question.clone(), self.level());
            self.recall(found.rest);
            found.clone()
        })
    }

    pub(super) fn shared_reads(&self, scope: ScopeRef, name: &str) -> Option<Reads> {
        self.effort.get().searches().then(|| {
            let former = self.names.former().clone();
            let found = reads(self.db, former, scope, name.into(), self.edge_level());
            self.recall(found.rest);
            found.clone()
        })
    }

    pub(super) fn shared_callers(&self, function: ScopeRef) -> Option<Arc<Callers>> {
        (self.effort.get().searches() && self.role.get() != Role::Linker).then(|| {
            let found = callers(self.db, self.names.former().clone(), function, self.edge_level());
            self.recall(found.rest);
            Arc::clone(found)
        })
    }

    pub(super) fn shared_uses(&self, start: NodeRef) -> Option<Vec<Sink>> {
        (self.effort.get().searches() && self.role.get() != Role::Linker).then(|| {
            let found = uses(self.db, self.names.former().clone(), start, self.edge_level());
            self.recall(Sink::loss(found));
            found.clone()
        })
    }
}
