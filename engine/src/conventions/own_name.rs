//! Names that a program prints or compares: `__name__`, a generated `repr`, an enum's `.name`.

use ruff_text_size::TextRange;

use super::{Convention, Findings, Literal, Prose, block, line_around};
use crate::db::{Db, File};
use crate::index::{Kind, NodeId, Op, ScopeKind};
use crate::report::WarningCode;
use crate::resolve::{Exactness, Judge, Resolver, ScopeRef, Sink, Subject, Value, Verdict, family};
use crate::scan::{Among, files_with};
use crate::workspace::paths;

pub(super) struct OwnName;

/// The functions and classes that the family defines.
fn definitions(resolver: &Resolver, subject: Subject) -> Vec<ScopeRef> {
    family(resolver.db, subject)
        .scopes()
        .flat_map(|owner| resolver.defined_in(owner, subject.name(resolver.db)))
        .collect()
}

/// Whether the workspace reads the `__name__` of the target, or of the class of one of its instances.
#[salsa::tracked(returns(copy))]
fn is_read<'db>(db: &'db dyn Db, subject: Subject<'db>) -> bool {
    let resolver = Resolver::new(db, subject.former(db));
    let defined = definitions(&resolver, subject);
    let relatives: Vec<_> = defined
        .iter()
        .flat_map(|&class| {
            [resolver.ancestry(class).order.clone(), resolver.metaclasses(class)].concat()
        })
        .filter(|class| resolver.is_ours(class.file))
        .collect();
    // In a wide rename, following every `__name__` back would cost more than the rest of the plan.
    let users = Some(files_with(db, subject.name(db), Among::Code))
        .filter(|users| users.len() <= 100)
        .unwrap_or_default();
    relatives.iter().map(|class| class.file).chain(users.iter().copied()).any(|file| {
        let index = resolver.index(file);
        let mut named = ["__name__", "__qualname__"]
            .into_iter()
            .flat_map(|name| index.nodes_named(name))
            .filter_map(|node| index.receiver(node));
        named.any(|named| {
            resolver
                .with_effort(resolver.speculative_effort(), || resolver.eval(file.node(named)))
                .known
                .iter()
                .any(|named| match *named {
                    Value::Class(scope, Exactness::Exact)
                    | Value::Function(scope)
                    | Value::Method(scope, ..) => defined.contains(&scope),
                    Value::Class(class, _) | Value::Instance(class, _) => {
                        relatives.contains(&class)
                    }
                    _ => false,
                })
        })
    })
}

/// Whether the text around the name is what Python itself prints for the target.
fn is_printed_form(judge: &Judge, before: &str, after: &str) -> bool {
    let as_class = definitions(judge, judge.subject)
        .into_iter()
        .filter(|class| judge.of(*class)[class.scope].kind == ScopeKind::Class)
        .any(|class| {
            let is_type =
                before.rsplit_once("<class '").is_some_and(|(_, module)| !module.contains(' '))
                    || after.starts_with("' object")
                    || after.starts_with(" object at");
            let is_repr = after.starts_with(['(', ':'])
                || after.starts_with("\\(")
                || before.ends_with('<')
                || (after.starts_with('.') && judge.is_enum(class));
            let has_own_repr = judge
                .owners(class, "__repr__")
                .first()
                .is_some_and(|owner| judge.is_ours(owner.file));
            let generates_repr = || {
                judge.record(class).is_some()
                    || judge.is_enum(class)
                    || judge.derives_from_library(class, |_, base| base.ends_with("Exception"))
            };
            is_type
                || (is_repr
                    && if has_own_repr {
                        is_read(judge.db, judge.subject)
                    } else {
                        generates_repr()
                    })
        });
    let as_member = judge.family.classes.iter().any(|&class| {
        let title = judge.of(class).scope_name(class.scope).unwrap_or_default();
        (before.ends_with(&format!("{title}.")) && judge.is_enum(class))
            || (after.starts_with('=')
                && before.contains(&format!("{title}("))
                && judge.record(class).is_some())
    });
    let as_parameter = !judge.family.functions.is_empty()
        && before.contains("argument")
        && before.ends_with('\'')
        && (before.contains("required") || before.contains("multiple values"));
    as_class || as_member || as_parameter
}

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
        let is_defined = !definitions(judge, judge.subject).is_empty();
        let is_compared_name = |other: NodeId| match index.name_of(other) {
            Some("name") => judge.family.classes.iter().any(|&class| judge.is_enum(class)),
            Some("__name__" | "__qualname__") => {
                is_defined
                    && index.receiver(other).is_some_and(|named| judge.eval(judge.here(named)).open)
            }
            _ => false,
        };
        // A string that a function is given only to show it meets no name that the program reads.
        let is_label = || {
            let is_shown = |sink: &Sink| matches!(sink, Sink::Declared(_) | Sink::Attribute(_));
            index.call_taking(site.node).is_some()
                && judge
                    .with_effort(judge.speculative_effort(), || judge.trace(judge.here(site.node)))
                    .iter()
                    .all(is_shown)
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
        (is_output && is_printed_form(judge, before, after))
            .then(|| block("this doctest expects output that has the target's name"))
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
