//! What moved code does that would differ in the module that it enters.

use ruff_text_size::TextRange;

use super::Context;
use super::accesses::takers;
use super::effects::is_rebound;
use super::hazards::RULE;
use super::needs::{Need, Supply};
use super::spec::{Home, Transfer, is_stub_file};
use crate::db::File;
use crate::facts::{When, global_uses, is_surely_bound, postpones_annotations};
use crate::index::{Binding, Import, ImportForm, Index, Kind, NodeId, Parent, ScopeId};
use crate::names::{Names, is_builtin};
use crate::plan::extras::Extras;
use crate::plan::file::Block;
use crate::report::WarningCode;
use crate::scan::{Among, files_with, occurrences};
use crate::workspace::{Language, Module, paths, source};

pub(super) fn has_annotations(index: &Index, lines: TextRange) -> bool {
    index.nodes().any(|(_, it)| it.parent == Parent::Annotation && lines.contains_range(it.range))
}

/// Checks `lines` of `file`, which have these `needs`, against the module that they enter.
pub(super) fn check(
    cx: &Context,
    (file, lines): (File, TextRange),
    transfer: &Transfer,
    needs: &[Need],
    extras: &mut Extras,
) {
    let (db, index, home) = (cx.names.db, cx.names.index(file), &transfer.home);
    if is_stub_file(db, file) || home.module == Some(transfer.source) {
        return;
    }
    for need in needs.iter().filter(|it| it.when > When::Doctest) {
        let (range, name) = (index[need.node].range, index.name_of(need.node).unwrap_or_default());
        if name == "__name__" && names_a_logger(cx, file, need.node, home) {
            let why =
                format!("this logger will be named `{}`", cx.names.layout.dotted(home.stem()));
            extras.warn(db, (file, range), WarningCode::ObservableName, why);
        } else if let Some(why) =
            on_its_module(cx, file, need, home).or_else(|| shared_with(cx, need, transfer))
        {
            extras.block(file, Block::new(range, RULE, why));
        }
    }
    let is_relative = |it: &&Import| it.level > 0 && lines.contains_range(it.statement);
    if transfer.copy.is_some() && home.residence.folder() != paths::parent(file.path(db)) {
        for import in index.imports.iter().filter(is_relative) {
            extras.block(
                file,
                Block::new(import.path, RULE, "the copy counts this from another package"),
            );
        }
    }
    if let Some(why) = home.file(db, false).and_then(|it| stringified(cx.names, (file, lines), it))
    {
        extras.block(file, Block::new(TextRange::empty(lines.start()), RULE, why));
    }
}

/// Why it may matter that annotations become strings, once `lines` of `file` stand in `there`.
pub(in crate::plan) fn stringified(
    names: &Names,
    (file, lines): (File, TextRange),
    there: File,
) -> Option<String> {
    let (index, there) = (names.index(file), names.index(there));
    let affected = match (postpones_annotations(index), postpones_annotations(there)) {
        (true, false) => has_annotations(there, there[ScopeId::MODULE].range),
        (was, is) => is && !was,
    };
    (affected && has_annotations(index, lines)).then_some(())?;
    let reads = |&word: &&str| {
        let has = |index: &Index| {
            index.nodes_named(word).into_iter().any(|it| match word {
                "fields" => {
                    index.call_of(it).is_some()
                        || matches!(index[it].kind, Kind::ImportMember { .. })
                }
                "annotation" => index.receiver(it).is_some(),
                _ => true,
            })
        };
        files_with(names.db, word, Among::Code).iter().any(|&it| has(names.index(it)))
    };
    let readers = [
        "__annotations__",
        "__attrs_attrs__",
        "__dataclass_fields__",
        "annotation",
        "return_annotation",
        "fields",
        "get_type_hints",
        "singledispatch",
    ];
    let word = readers.into_iter().find(reads)?;
    Some(format!(
        "only one of the two modules has `from __future__ import annotations`, so annotations \
         become strings, and the workspace may read them through `{word}`"
    ))
}

/// Why the moved code and that of its new module cannot have one variable for `need`.
fn shared_with(cx: &Context, need: &Need, transfer: &Transfer) -> Option<String> {
    let (names, db, there) = (cx.names, cx.names.db, transfer.home.module?);
    let (index, name) = (names.index(need.file), &*need.name);
    (transfer.copy.is_none()
        && need.when == When::Call
        && need.supply != Supply::Nothing
        && need.respelled.is_none_or(|it| it == index[need.node].range))
    .then_some(())?;
    if is_rebound(names, there.0, name) {
        return Some(format!(
            "`{}` rebinds `{name}`, and this has kept the value that it had at import",
            there.name(db)
        ));
    }
    let is_read_there = global_uses(db, there.0)
        .iter()
        .any(|it| it.when == When::Call && names.index(there.0).name_of(it.node) == Some(name));
    let patcher = |module: Module, name: &str| {
        takers(names, module, name).into_iter().find(|it| it.1.iter().any(|it| it.is_write))
    };
    is_read_there.then_some(())?;
    let (file, _) =
        patcher(transfer.source, index.name_of(need.node)?).or_else(|| patcher(there, name))?;
    Some(format!(
        "{} replaces `{name}` for the code of one module, and would then do so for this and that of `{}`",
        file.path(db),
        there.name(db)
    ))
}

/// Whether `node` only names a logger, which stays in its package and which nothing else names.
fn names_a_logger(cx: &Context, file: File, node: NodeId, home: &Home) -> bool {
    let (db, index, module) = (cx.names.db, cx.names.index(file), Module(file));
    let dotted = module.name(db);
    let is_named = |it: &File| {
        let text = source(db, *it).text();
        let is_whole = |at: TextRange| !text[at.end().into()..].starts_with('.');
        match source(db, *it).language {
            Language::Python => occurrences(text, &dotted)
                .any(|at| is_whole(at) && text[..at.start().into()].ends_with(['"', '\''])),
            Language::Text => {
                !paths::is_for_people_or_tools(it.path(db))
                    && occurrences(text, &dotted).any(is_whole)
            }
            _ => false,
        }
    };
    index
        .call_taking(node)
        .and_then(|it| index.callee_name(it))
        .is_some_and(|it| matches!(it, "getLogger" | "get_logger"))
        && paths::below(home.stem(), paths::parent(file.path(db))).is_some()
        && !files_with(db, &dotted, Among::All).iter().any(is_named)
}

/// Whether the path `node` is only made whole, and then has its last part taken off.
fn is_for_its_folder(index: &Index, node: NodeId) -> bool {
    let Some(outer) = index.parent(node) else { return false };
    match index.callee_name(outer) {
        Some("dirname" | "parent" | "parents" | "with_name") => true,
        Some(
            "abspath" | "realpath" | "normpath" | "Path" | "PurePath" | "resolve" | "absolute",
        ) => is_for_its_folder(index, outer),
        _ => false,
    }
}

/// Why `need` would be something else in `home`.
fn on_its_module(cx: &Context, file: File, need: &Need, home: &Home) -> Option<String> {
    let (db, index) = (cx.names.db, cx.names.index(file));
    let name = index.name_of(need.node).unwrap_or_default();
    let bindings = index.bindings_named(ScopeId::MODULE, name);
    let is_beside = home.residence.folder() == paths::parent(file.path(db));
    let call = index.call_of(need.node).filter(|_| bindings.is_empty());
    let unknown_star = || {
        index.import_ids().any(|it| {
            index[it].form == ImportForm::Star && cx.names.import_source(file, it).is_none()
        })
    };
    let is_later = |it: &Binding| {
        it.reach.start() > index[need.node].range.end() && index[it.node].scope == ScopeId::MODULE
    };
    let is_elsewhere = matches!(&need.supply, Supply::Module(stem) if stem != home.stem());
    Some(match name {
        "__file__" if is_beside && is_for_its_folder(index, need.node) => return None,
        "__package__" if is_beside => return None,
        "__name__" | "__file__" | "__package__" | "__doc__" | "__spec__" | "__path__"
        | "__loader__" | "__all__" => {
            format!(
                "`{name}` is the module's own, and will be that of `{}`",
                cx.names.layout.dotted(home.stem())
            )
        }
        "globals" if call.is_some() => "these will be the variables of another module".to_owned(),
        "vars" | "locals" | "dir"
            if call.is_some_and(|it| index.arguments(it).is_empty())
                && index[need.node].scope == ScopeId::MODULE =>
        {
            "these will be the variables of another module".to_owned()
        }
        "eval" | "exec" if call.is_some_and(|it| index.arguments(it).len() < 2) => {
            "this code will see the variables of another module".to_owned()
        }
        _ if is_elsewhere && !bindings.is_empty() && !is_surely_bound(db, file, name.into()) => {
            format!(
                "the module may not have `{name}` once it has run, and an import of it would then fail"
            )
        }
        _ if is_elsewhere && need.when == When::Import && bindings.iter().any(is_later) => {
            format!("the module binds `{name}` again further down, and this would get that value")
        }
        _ if need.supply == Supply::Nothing
            && !is_builtin(name)
            && (unknown_star() || index.name_id("globals").is_some()) =>
        {
            format!("nothing visible binds `{name}`, so it is not known what to import")
        }
        _ => return None,
    })
}
