//! Names that a program prints or compares: `__name__`, a generated `repr`, an enum's `.name`.

use ruff_text_size::TextRange;

use super::printed::{definitions, is_in_checked_repr, is_printed_form, is_read, printed_module};
use super::{Convention, Findings, Literal, Prose, block, line_around};
use crate::db::File;
use crate::index::{Binding, Kind, NodeId, Op, ScopeId};
use crate::report::WarningCode;
use crate::resolve::{Judge, ScopeRef, Sink, Verdict};
use crate::scan::{Among, files_with};
use crate::workspace::paths;

pub(super) struct OwnName;

/// What the string is compared with.
fn compared_with(judge: &Judge, node: NodeId) -> Option<NodeId> {
    let index = judge.index;
    let node = index.or_its_sequence(node);
    match index[index.parent(node)?].kind {
        Kind::Binary { op: Op::Equal | Op::NotEqual | Op::Contains, left, right } => {
            Some(if left == node { right } else { left })
        }
        _ => index
            .arguments(index.call_taking(node).filter(|&call| {
                index.callee_name(call).is_some_and(|name| name.starts_with("assert"))
            })?)
            .iter()
            .copied()
            .find(|&other| other != node),
    }
}

impl Convention for OwnName {
    fn rule(&self) -> &'static str {
        "own_name"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let index = judge.index;
        let other = compared_with(judge, site.node);
        let is_expectation = other.is_some() || paths::is_test(judge.file.path(judge.db));
        if is_expectation && let Some(verdict) = printed_module(judge, site.word, false) {
            return Some(verdict);
        }
        let is_defined = !definitions(judge, judge.subject).is_empty();
        let is_compared_name = |other: NodeId| match index.name_of(other) {
            Some("name") => judge.family.classes.iter().any(|&class| judge.is_enum(class)),
            Some("__name__" | "__qualname__") => {
                is_defined
                    && index.receiver(other).is_some_and(|named| judge.eval(judge.here(named)).open)
            }
            _ => false,
        };
        // A string that is only given to be shown, or is in a variable that nothing reads, meets no
        // name that the program reads.
        let is_label = || {
            let is_shown = |sink: &Sink| matches!(sink, Sink::Declared(_) | Sink::Attribute(_));
            let is_unread = |variable: &Binding| {
                variable.scope == ScopeId::MODULE
                    && judge
                        .reads(judge.file.scope(variable.scope), &index[variable.name])
                        .is_some_and(|reads| reads.is_empty())
            };
            let is_display = |&node: &NodeId| matches!(index[node].kind, Kind::Sequence(..));
            let around = |&node: &NodeId| index.parent(node).filter(is_display);
            let whole = std::iter::successors(Some(site.node), around).last().unwrap_or(site.node);
            judge.with_effort(judge.speculative_effort(), || match index.call_taking(site.node) {
                Some(_) => judge.trace(judge.here(site.node)).iter().all(is_shown),
                None => index.bindings_of_value(whole).map(is_unread).min() == Some(true),
            })
        };
        // A function that tells its own name to another, for a message, has tests that expect it.
        let tells_own_name = || {
            let is_inside = |function: &ScopeRef| {
                function.file == judge.file
                    && index.enclosing_function(index[site.node].scope) == Some(function.scope)
            };
            let expects = |test: &File| {
                let index = judge.index(*test);
                index.node_ids().any(|node| {
                    index.string(node) == Some(judge.name)
                        && matches!(
                            index.parent(node).map(|list| index[list].kind),
                            Some(Kind::Sequence(..))
                        )
                })
            };
            let mut tests = files_with(judge.db, judge.name, Among::Code)
                .iter()
                .filter(|file| paths::is_test(file.path(judge.db)));
            site.is_whole()
                && index.call_taking(site.node).is_some()
                && definitions(judge, judge.subject).iter().any(is_inside)
                && tests.any(expects)
        };
        let spells = tells_own_name()
            || is_in_checked_repr(judge, site)
            || (site.is_whole() && other.is_some_and(is_compared_name))
            || (is_expectation && is_printed_form(judge, site.before(), site.after()))
            || (is_defined
                && (is_expectation || (site.is_whole() && !is_label()))
                && is_read(judge.db, judge.subject));
        spells.then(|| block("the program reads the target's own name, and this string spells it"))
    }

    /// The expected output of a doctest.
    fn prose(&self, judge: &Judge, site: &Prose) -> Option<Verdict> {
        let (before, after) = line_around(judge.index, site.word);
        let above = judge
            .index
            .text(TextRange::new(site.content.start(), site.word.start()))
            .split('\n')
            .rev()
            .skip(1);
        let is_output = !before.contains(">>>")
            && above
                .take_while(|line| !line.trim().is_empty())
                .any(|line| line.trim_start().starts_with(">>>"));
        // A test may keep the text that it expects in its docstring.
        let is_expected = || {
            paths::is_test(judge.file.path(judge.db))
                && judge.index.name_id("__doc__").is_some()
                && is_read(judge.db, judge.subject)
        };
        if is_output && let Some(verdict) = printed_module(judge, site.word, true) {
            return Some(verdict);
        }
        ((is_output && is_printed_form(judge, before, after)) || is_expected())
            .then(|| block("this may be expected output that has the target's name"))
    }

    fn unspelled(&self, judge: &Judge, findings: &mut Findings) {
        let (index, name) = (judge.index, judge.name);
        for &class in
            judge.family.classes.iter().filter(|class| {
                class.file == judge.file && judge.defined_in(**class, name).is_empty()
            })
        {
            let shown_by = if judge.is_enum(class) {
                "`.name` and `repr`"
            } else if judge.record(class).is_some() {
                "`repr` and any conversion to a dict"
            } else {
                continue;
            };
            let range = index.definition(class.scope, name).map(|node| index[node].focus());
            findings.warnings.extend(range.map(|range| {
                (
                    range,
                    WarningCode::ObservableName,
                    format!("{shown_by} of `{}` will show the new name", judge.title(class)),
                )
            }));
        }
    }
}
