//! Celery, which names a task after its module and function.

use super::dotted::{self, Reading};
use super::{Convention, Definition, Literal};
use crate::index::{Index, NodeId, ScopeId};
use crate::judge::{Findings, Judge, Verdict};
use crate::report::WarningCode;
use crate::workspace::{Module, paths};

pub(super) struct Celery;

fn task_decorator(index: &Index, function: ScopeId) -> Option<NodeId> {
    index[index[function].decorators].iter().copied().find(|&decorator| {
        match index.callee_name(decorator) {
            Some("task") => {
                index.imports_package("celery")
                    || (index.receiver(index.callee(decorator)).is_some()
                        && !index.imports_package("invoke"))
            }
            name => name == Some("shared_task"),
        }
    })
}

fn unnamed_task(index: &Index, function: ScopeId) -> Option<NodeId> {
    task_decorator(index, function).filter(|&task| index.keyword(task, "name").is_none())
}

impl Convention for Celery {
    fn rule(&self) -> &'static str {
        "celery"
    }

    /// A task's name inside other text, such as a line of a worker's log.
    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let mut functions =
            judge.family.scopes().flat_map(|it| judge.names.defined_in(it, judge.name));
        let is_task = site.before().ends_with('.')
            && functions.any(|it| unnamed_task(judge.names.for_scope(it), it.scope).is_some());
        is_task.then(|| {
            dotted::component(judge, dotted::token(judge, site.word), site.word, Reading::Unknown)
        })?
    }

    fn contract(&self, judge: &Judge, definition: &Definition) -> Option<String> {
        match definition.defined {
            Some(function) => unnamed_task(judge.index, function.scope).map(|_| {
                "queued messages and schedules name this task after the function; give it an \
                 explicit `name` first"
                    .to_owned()
            }),
            None => (judge.family.functions.contains(&definition.owner)
                && task_decorator(judge.index, definition.owner.scope).is_some())
            .then(|| "`delay` and queued messages pass this parameter by its name".to_owned()),
        }
    }

    fn unspelled(&self, judge: &Judge, findings: &mut Findings) {
        let index = judge.index;
        if judge.family.modules().any(|module| {
            paths::below(Module(judge.file).stem(judge.db), module.stem(judge.db)).is_some()
        }) {
            let tasks = index.scope_ids().filter_map(|function| unnamed_task(index, function));
            findings.warnings.extend(tasks.map(|task| {
                (
                    index[task].range,
                    WarningCode::StoredData,
                    "this task is named after its module, and queued messages keep the old name"
                        .to_owned(),
                )
            }));
        }
    }
}
