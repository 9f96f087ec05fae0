//! The sites of a migration that a person must look at, although the judge could tell.

use ruff_python_ast::name::Name;

use super::flags;
use crate::db::Db;
use crate::facts::line_around;
use crate::family::{Subject, family};
use crate::flow::{Exactness, Value};
use crate::index::{Ctx, Index, Kind, NodeId, Op, ScopeKind};
use crate::judge::Verdict;
use crate::names::{Names, ScopeRef, declaring_classes};
use crate::plan::file::Draft;
use crate::plan::job::Rename;
use crate::report::Reason;
use crate::scan::{Among, candidates, files_with};
use crate::workspace::Module;

pub(in crate::plan) fn review(draft: &mut Draft) {
    for position in 0..draft.sites.len() {
        let site = &draft.sites[position];
        let Some(rename) = site.rename else { continue };
        let verdict = match &rename.flag {
            _ if is_out_of_reach(draft, rename) => Some(Verdict::Stays(Reason::Text)),
            Some(flag) => Some(flags::verdict(draft, site, rename, flag)),
            None => {
                let node = site.node.filter(|_| site.verdict.is_target());
                let checks = [overriding, captured, patching, telling_apart];
                let doubt = node
                    .and_then(|node| checks.iter().find_map(|check| check(draft, node, rename)));
                let doubt = doubt.map(|why| Verdict::unsure(Reason::Unresolved, why));
                let doubt = doubt.or_else(|| {
                    let flag = super::copying::flag(draft.index, site.node?, rename)?;
                    Some(flags::flagged(site.verdict.clone(), &rename.name, &flag))
                });
                doubt.or_else(|| super::departures::verdict(draft, site, rename))
            }
        };
        if let Some(verdict) = verdict {
            draft.sites[position].verdict = verdict;
        }
    }
}

/// Whether a file that cannot be analysed lacks a word that any use would need.
fn is_out_of_reach(draft: &Draft, rename: &Rename) -> bool {
    let (index, lacks) = (draft.index, |word: &Name| {
        candidates(draft.names.db, draft.file, word.clone()).is_empty()
    });
    index.fault.is_some()
        && !index.source.text().is_empty()
        && rename.needs.as_ref().is_some_and(lacks)
}

/// A class that overrides the old name would take over the new one. That is right only if the
/// two were never apart, and the class does not already call the new one.
fn overriding(draft: &Draft, node: NodeId, rename: &Rename) -> Option<String> {
    let (index, class) = (draft.index, &draft.index[draft.index[node].scope]);
    let is_member = class.kind == ScopeKind::Class
        && matches!(index[node].kind, Kind::Name { ctx: Ctx::Store, .. });
    let has_new = || {
        index.nodes_named(&rename.new).iter().any(|&it| class.range.contains_range(index[it].range))
    };
    (is_member && (rename.is_alias || has_new())).then(|| {
        format!(
            "this class defines its own `{}`, which under the new name would replace the \
             library's `{}`",
            rename.name, rename.new
        )
    })
}

/// The workspace's classes that have the subject's member from the library, and `new` of their own.
#[salsa::tracked]
fn capturers<'db>(db: &'db dyn Db, subject: Subject<'db>, new: Name) -> Vec<ScopeRef> {
    let (names, family) = (Names::new(db, subject.former(db)), family(db, subject));
    let files = files_with(db, &new, Among::Code).iter().filter(|_| !family.classes.is_empty());
    let classes = files.flat_map(|&file| {
        declaring_classes(db, file, new.clone()).iter().map(move |&it| file.scope(it))
    });
    let inherits = |class: &ScopeRef| {
        names.owners(*class, subject.name(db)).iter().any(|it| family.has_scope(*it))
    };
    classes.filter(inherits).collect()
}

/// Under the new name, the use would reach a subclass's own member, which may well be its caller.
fn captured(draft: &Draft, node: NodeId, rename: &Rename) -> Option<String> {
    let names = &draft.names;
    let Kind::Attr { value, .. } = draft.index[node].kind else { return None };
    let capturers = capturers(names.db, draft.spec.subject(names.db, rename), rename.new.clone());
    let receivers = (!capturers.is_empty()).then(|| draft.flow.eval(draft.file.node(value)))?;
    let reaches = |capturer: ScopeRef, receiver: &Value| match *receiver {
        Value::Super(class) => class != capturer && names.derives(class, capturer),
        Value::Instance(class, exactness) | Value::Class(class, exactness) => {
            names.derives(class, capturer)
                || (exactness != Exactness::Exact && names.derives(capturer, class))
        }
        _ => false,
    };
    let capturer = capturers
        .iter()
        .find(|&&it| receivers.any(|receiver| reaches(it, receiver)).is_possible())?;
    Some(format!(
        "as `{0}`, this may reach the `{0}` that `{1}` defines, and not the library's",
        rename.new,
        names.title(*capturer)
    ))
}

/// An assignment to the library's own name may be there to keep the old name alive.
fn patching(draft: &Draft, node: NodeId, rename: &Rename) -> Option<String> {
    let Kind::Attr { value, ctx: Ctx::Store, .. } = draft.index[node].kind else { return None };
    let is_library = |owner: &Value| match *owner {
        Value::Module(Module(file)) | Value::Class(ScopeRef { file, .. }, _) => {
            !draft.names.in_workspace(file)
        }
        _ => false,
    };
    draft.seen(value).iter().any(is_library).then(|| {
        format!(
            "this sets `{}` in the library, perhaps for code that still needs the old name",
            rename.name
        )
    })
}

/// Whether `node` is the class that something is tested against: by `isinstance`, `except` or their
/// kin.
pub(super) fn is_tested(index: &Index, node: NodeId) -> bool {
    let classes = index.or_its_sequence(node);
    let call = index.call_taking(classes).and_then(|call| index.callee_name(call));
    let is_compared = index.parent(classes).is_some_and(|it| {
        matches!(
            index[it].kind,
            Kind::InstanceOf(_) | Kind::Binary { op: Op::Equal | Op::NotEqual | Op::Contains, .. }
        )
    });
    let head = line_around(index, index[classes].range).0.trim();
    is_compared
        || matches!(head, "except" | "except*" | "except (" | "case")
        || matches!(
            call,
            Some(
                "isinstance"
                    | "issubclass"
                    | "raises"
                    | "assertRaises"
                    | "assertIsInstance"
                    | "suppress"
            )
        )
}

/// Two classes that become one can no longer be told apart.
fn telling_apart(draft: &Draft, node: NodeId, rename: &Rename) -> Option<String> {
    let merges = |other: &&Rename| {
        other.new == rename.new
            && other.name != rename.name
            && other.seeds.iter().any(|it| rename.seeds.contains(it))
    };
    let other = is_tested(draft.index, node).then(|| draft.spec.renames.iter().find(merges))??;
    Some(format!(
        "`{}` and `{}` both become `{}`, so this test would hold for both",
        rename.name, other.name, rename.new
    ))
}
