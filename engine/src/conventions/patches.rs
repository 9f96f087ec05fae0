//! What a patch replaces, and what it puts there.

use ruff_python_ast::name::Name;

use super::dotted::{self, Reading};
use super::{Convention, Literal, block, mock_keywords};
use crate::db::{Db, File};
use crate::facts::{is_fragment, mapping_with_key, whole_string};
use crate::family::{Subject, family};
use crate::flow::{Effort, Value, shapes};
use crate::index::{Kind, NodeId};
use crate::judge::exposure::callables;
use crate::judge::{Findings, Judge, Verdict};
use crate::models::standard::PATCHERS;
use crate::names::Names;
use crate::scan::{Among, files_with};
use crate::workspace::paths;

pub(super) struct Patches;

/// The key in `mock.call_args.kwargs["name"]`, where it is known what the mock replaces.
fn recorded_keyword(judge: &Judge, site: &Literal) -> Option<Verdict> {
    let index = judge.index;
    let mapping =
        mapping_with_key(index, site.node).filter(|_| site.is_whole() && judge.takes_keywords())?;
    let inner = |&node: &NodeId| {
        if let Kind::Attr { value, .. } | Kind::Subscript { value, .. } = index[node].kind {
            Some(value)
        } else {
            None
        }
    };
    let record = std::iter::successors(Some(mapping), inner).find(|&node| {
        matches!(
            index.name_of(node),
            Some("call_args" | "call_args_list" | "await_args" | "await_args_list")
        )
    })?;
    judge.flow.with_effort(Effort::Flow, || {
        let mocked = judge.flow.eval(judge.here(index.receiver(record)?));
        let is_known = matches!(
            mocked.closed(),
            Ok([Value::Function(_) | Value::Method(..) | Value::Class(..)])
        );
        is_known
            .then(|| super::edit_if(judge.calling_fills_target(judge.here(record), mocked.clone())))
    })
}

/// The verdict for a patch target that does not resolve to the workspace.
fn unresolved(judge: &Judge, site: &Literal) -> Verdict {
    let top = crate::pack::path::top(judge.index.text(site.content));
    let is_a_part = |path: &std::sync::Arc<str>| path.split(['/', '.']).any(|part| part == top);
    if judge.names.top_level(judge.file, top).is_none()
        && judge.names.layout.sources().any(is_a_part)
    {
        block(format!(
            "this path starts at `{top}`, which does not resolve; if it is the workspace's, add its folder to `roots`"
        ))
    } else {
        Verdict::OTHER
    }
}

/// The verdict for a part of the dotted path of what is patched.
pub(super) fn target(judge: &Judge, site: &Literal) -> Option<Verdict> {
    judge.family.is_attribute().then_some(())?;
    if !is_fragment(judge.index, site.node) {
        return dotted::component(judge, site.content, site.word, Reading::Patch)
            .or_else(|| Some(unresolved(judge, site)));
    }
    let is_other = |path: &shapes::Shape| {
        path.constant()
            .is_some_and(|path| dotted::spelled_anywhere(judge, &path, Reading::Patch).is_none())
    };
    let shapes = shapes::of(&judge.flow, judge.here(whole_string(judge.index, site.node)));
    (!shapes.iter().all(is_other))
        .then(|| block("this patch target is put together from parts, and may name the target"))
}

/// The names of what a test replaces with a function of its own that has the subject.
#[salsa::tracked]
fn replaced<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Vec<Name> {
    let names = Names::new(db, subject.former(db));
    let is_test = |file: &File| names.in_workspace(*file) && paths::is_test(file.path(db));
    let mut found = Vec::new();
    for &function in family(db, subject).functions.iter().filter(|it| is_test(&it.file)) {
        let name = names.for_scope(function).scope_name(function.scope);
        let users = name.map_or(&[][..], |it| files_with(db, it, Among::Code));
        let others = users.iter().copied().filter(|it| is_test(it) && *it != function.file);
        for file in others.chain([function.file]) {
            let index = names.index(file);
            // By its spelling, so that no budget can hide it.
            let is_it = |&node: &NodeId| {
                let value = index.passed(node);
                index[value].kind == Kind::Lambda(function.scope) && file == function.file
                    || name.is_some() && index.name_of(value) == name
            };
            let patches = index.calls_of(PATCHERS).map(|it| index.arguments(it));
            let paths = patches.filter(|it| it.iter().any(is_it)).flatten();
            found.extend(
                paths.filter_map(|&it| index.string(it)?.rsplit('.').next()).map(Name::new),
            );
            let stores = index.stores().iter().filter(|it| it.value.as_ref().is_some_and(is_it));
            found.extend(stores.filter_map(|it| index.name_of(it.target)).map(Name::new));
        }
    }
    found
}

impl Convention for Patches {
    fn rule(&self) -> &'static str {
        "mock"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let index = judge.index;
        if let Some(verdict) = recorded_keyword(judge, site) {
            return Some(verdict);
        }
        let is_setting =
            site.before().split('.').all(|name| name.chars().all(crate::scan::is_word_char))
                && [".return_value", ".side_effect"]
                    .iter()
                    .any(|setting| site.after().ends_with(setting));
        (is_setting && judge.family.is_attribute() && mapping_with_key(index, site.node).is_some())
            .then(|| block("this key configures a mock's attribute of that name"))
    }

    /// A function that replaces the target's gets the keywords that were meant for it.
    fn unspelled(&self, judge: &Judge, findings: &mut Findings) {
        let index = judge.index;
        let is_ours = |name: &str| {
            judge.family.functions.iter().any(|&function| {
                judge.names.for_scope(function).scope_name(function.scope) == Some(name)
            })
        };
        if judge.family.functions.is_empty() {
            return;
        }
        let names_ours = |call: &NodeId| {
            index
                .arguments(*call)
                .iter()
                .filter_map(|&argument| index.string(argument)?.rsplit('.').next())
                .any(is_ours)
        };
        let patched = index
            .calls_of(PATCHERS)
            .filter(names_ours)
            .flat_map(|call| index.arguments(call).iter().copied());
        let assigned = index
            .stores()
            .iter()
            .filter(|store| index.name_of(store.target).is_some_and(is_ours))
            .filter_map(|store| store.value);
        let values =
            |node| judge.flow.seen(judge.flow.eval(judge.here(node))).map(move |it| (node, it));
        for (given, replacement) in patched.chain(assigned).flat_map(values) {
            if let Value::Function(function) = replacement
                && judge.names.in_workspace(function.file)
                && !judge.family.has_scope(function)
                && let Some(param) = judge
                    .names
                    .for_scope(function)
                    .param(function.scope, judge.name)
                    .filter(|param| param.kind.takes_keyword())
                && callables(judge.db, judge.subject).is_named
            {
                findings.sites.push((
                    index[if function.file == judge.file { param.node } else { given }].range,
                    block(
                        "this function replaces the target's, so it gets the same keyword; rename \
                         this parameter too",
                    )
                    .in_form(None),
                ));
            }
        }
    }

    fn keyword(&self, judge: &Judge, node: NodeId) -> Option<Verdict> {
        let call = judge.index.parent(node)?;
        let callee = judge.index.callee_name(call)?;
        if replaced(judge.db, judge.subject).iter().any(|it| it == callee) {
            return Some(block(format!(
                "a test replaces `{callee}` with the target's function, which then gets this keyword"
            )));
        }
        mock_keywords::verdict(judge, judge.here(call))
    }
}
