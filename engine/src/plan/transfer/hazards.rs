//! What moved code does that depends on the module it stands in.

use ruff_text_size::TextRange;

use super::landing::Context;
use super::needs::{Need, Supply};
use super::spec::{Cargo, Home, Transfer, is_stub_file};
use crate::db::File;
use crate::facts::{When, global_uses, postpones_annotations};
use crate::index::{Bound, ImportForm, Index, NodeId, Parent, ScopeId, ScopeKind};
use crate::judge::{Judge, Verdict, exposure};
use crate::names::{Symbol, is_builtin, is_named_in_code};
use crate::plan::extras::Extras;
use crate::plan::file::Block;
use crate::report::WarningCode;
use crate::scan::{Among, files_with, occurrences};
use crate::workspace::{Language, Module, paths, source};

const RULE: &str = "moved_code";

pub(super) fn has_annotations(index: &Index, lines: TextRange) -> bool {
    index.nodes().any(|(_, it)| it.parent == Parent::Annotation && lines.contains_range(it.range))
}

/// Checks the definitions that leave `file`, and the variables that they share with the rest.
pub(super) fn check(cx: &Context, file: File, cargo: &Cargo, extras: &mut Extras) {
    let (db, index) = (cx.names.db, cx.names.index(file));
    if is_stub_file(db, file) {
        return;
    }
    let (module, uses) = (Module(file), global_uses(db, file));
    for write in uses.iter().filter(|it| it.is_write && it.when == When::Call) {
        let name = index.name_of(write.node).unwrap_or_default();
        let is_defined = index
            .bindings_named(ScopeId::MODULE, name)
            .iter()
            .any(|it| index[it.node].scope == ScopeId::MODULE);
        let owner = is_defined.then(|| cx.spec.transfer(module, name).map(|it| &it.home));
        let users = uses.iter().filter(|it| index.name_of(it.node) == Some(name));
        let mut homes = users.map(|it| cargo.home_at(it.range.start())).chain(owner);
        if homes.any(|it| it != cargo.home_at(write.range.start())) {
            let why = format!(
                "this rebinds the global `{name}`, and code that reads or defines it ends up in another \
                 module, which would keep the old value; move them together"
            );
            extras.block(file, Block::new(write.range, RULE, why));
        }
    }
    for transfer in cx.spec.departing().filter(|it| it.source == module) {
        let Some(node) = index.definition(ScopeId::MODULE, &transfer.name) else { continue };
        let range = index[node].range;
        let rename = cx.spec.renames.iter().find(|it| {
            it.name == transfer.name && it.seeds.contains(&Symbol::In(file.scope(ScopeId::MODULE)))
        });
        let Some(judge) = rename.map(|it| Judge::new(db, cx.spec.subject(db, it), file)) else {
            continue;
        };
        let found = crate::conventions::on_leaving(
            &judge,
            &transfer.home.path(false),
            rename.is_some_and(|it| it.keeping.pin),
        );
        let is_kept = super::routes::routes(db, cx.job)
            .iter()
            .any(|it| it.source == module && it.name == transfer.name && it.is_kept);
        let listing = || {
            exposure::module_listing(&judge, is_kept)
                .map(|it| format!("{it} may find this by listing its module"))
        };
        if let Some(Verdict::Unsure(doubt)) = found {
            let block = Block::new(
                TextRange::empty(range.start()),
                doubt.rule.unwrap_or(RULE),
                doubt.detail,
            );
            extras.block(file, Block { flags: doubt.flags, ..block });
        } else if let Some(why) =
            in_tests(cx, file, transfer).or_else(listing).or_else(|| by_its_module(cx, transfer))
        {
            extras.block(file, Block::new(TextRange::empty(range.start()), RULE, why));
        }
        pickles(cx, transfer, (file, range), extras);
    }
}

/// Checks `lines` of `file`, which have these `needs`, against the module that they enter.
pub(super) fn check_arrival(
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
        } else if let Some(why) = on_its_module(cx, file, need, home) {
            extras.block(file, Block::new(range, RULE, why));
        }
    }
    let is_relative =
        |it: &&crate::index::Import| it.level > 0 && lines.contains_range(it.statement);
    if transfer.copy.is_some() && home.residence.folder() != paths::parent(file.path(db)) {
        for import in index.imports.iter().filter(is_relative) {
            extras.block(
                file,
                Block::new(import.path, RULE, "the copy counts this from another package"),
            );
        }
    }
    let Some(there) = home.file(db, false).map(|it| cx.names.index(it)) else { return };
    let affected = match (postpones_annotations(index), postpones_annotations(there)) {
        (true, false) => has_annotations(there, there[ScopeId::MODULE].range),
        (was, is) => is && !was,
    };
    let reads = |word: &&str| {
        files_with(db, word, Among::Code)
            .iter()
            .any(|&it| cx.names.index(it).name_id(word).is_some())
    };
    if affected
        && has_annotations(index, lines)
        && let Some(word) =
            ["__annotations__", "annotation", "return_annotation", "fields"].into_iter().find(reads)
    {
        let why = format!(
            "only one of the two modules has `from __future__ import annotations`, so annotations \
             become strings, and the workspace may read them through `{word}`"
        );
        extras.block(file, Block::new(TextRange::empty(lines.start()), RULE, why));
    }
}

/// Whether `node` only names a logger, which stays in its package and which nothing else names.
fn names_a_logger(cx: &Context, file: File, node: NodeId, home: &Home) -> bool {
    let (db, index, module) = (cx.names.db, cx.names.index(file), Module(file));
    let dotted = module.name(db);
    let is_named = |it: &File| {
        let text = &source(db, *it).text;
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

/// Why `need` would be something else in `home`.
fn on_its_module(cx: &Context, file: File, need: &Need, home: &Home) -> Option<String> {
    let (db, index) = (cx.names.db, cx.names.index(file));
    let name = index.name_of(need.node).unwrap_or_default();
    let bindings = index.bindings_named(ScopeId::MODULE, name);
    let is_beside = home.residence.folder() == paths::parent(file.path(db));
    let call = index.call_of(need.node).filter(|_| bindings.is_empty());
    let whole =
        std::iter::successors(Some(need.node), |&it| index.parent(it)).last().unwrap_or(need.node);
    let is_for_its_folder = ["dirname", "parent", "parents", "with_name"]
        .iter()
        .any(|it| occurrences(index.text(index[whole].range), it).next().is_some());
    let unknown_star = || {
        index.import_ids().any(|it| {
            index[it].form == ImportForm::Star && cx.names.import_source(file, it).is_none()
        })
    };
    let is_rebound = |it: &crate::index::Binding| {
        it.reach.start() > index[need.node].range.end() && index[it.node].scope == ScopeId::MODULE
    };
    let is_elsewhere = matches!(&need.supply, Supply::Module(stem) if stem != home.stem());
    let is_deleted = || {
        super::definition::definition(db, file, name.into()).is_err()
            && bindings.iter().any(|it| it.bound == Bound::Nothing)
    };
    Some(match name {
        "__file__" if is_beside && is_for_its_folder => return None,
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
        _ if is_elsewhere && is_deleted() => {
            format!("the module deletes `{name}`, so it cannot be imported")
        }
        _ if is_elsewhere && need.when == When::Import && bindings.iter().any(is_rebound) => {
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

/// pytest gives a test the fixtures and marks of its own module, and of the folders around that.
fn in_tests(cx: &Context, file: File, transfer: &Transfer) -> Option<String> {
    let (names, db, index) = (cx.names, cx.names.db, cx.names.index(file));
    let (path, there) = (file.path(db), transfer.home.path(false));
    let own = names.defined_in(file.scope(ScopeId::MODULE), &transfer.name);
    let is_fixture = |it: &crate::names::ScopeRef| names.fixture_name(*it).is_some();
    let is_seen =
        paths::name(&there) == "conftest.py" && paths::below(path, paths::parent(&there)).is_some();
    let is_wider = |it: &crate::names::ScopeRef| {
        index.nodes_named_in("autouse", index[it.scope].range).next().is_some()
    };
    if own.iter().any(|it| is_fixture(it) && (!is_seen || is_wider(it))) {
        return Some("pytest finds this fixture by the file that it is in".to_owned());
    }
    (paths::is_test(path) && transfer.name.to_lowercase().contains("test") && !own.is_empty())
        .then_some(())?;
    let stays = |name: &str| {
        cx.spec.transfer(transfer.source, name).is_none_or(|it| it.home != transfer.home)
    };
    let mut functions = index
        .scope_ids()
        .filter(|&it| index[it].kind == ScopeKind::Function && index.owner(it) == ScopeId::MODULE);
    let has_setting = ["pytestmark", "setup_module", "setup_function", "setUpModule"]
        .iter()
        .any(|it| index.declares(ScopeId::MODULE, it))
        || functions
            .any(|it| is_fixture(&file.scope(it)) && index.scope_name(it).is_some_and(stays));
    (has_setting || paths::parent(path) != paths::parent(&there))
        .then(|| "this test may lose the fixtures and marks of the place that it leaves".to_owned())
}

/// The code that holds a `__module__` against the old module's name, or looks that module up by it.
fn by_its_module(cx: &Context, transfer: &Transfer) -> Option<String> {
    let (db, dotted) = (cx.names.db, transfer.source.name(cx.names.db));
    let defined = cx.names.defined_in(transfer.source.0.scope(ScopeId::MODULE), &transfer.name);
    let files = files_with(db, "__module__", Among::Code).iter().filter(|_| !defined.is_empty());
    let compared = |&file: &File| {
        let index = cx.names.index(file);
        let is_source = file == transfer.source.0;
        index
            .nodes_named("__module__")
            .into_iter()
            .find(|&it| {
                let whole =
                    std::iter::successors(Some(it), |&it| index.parent(it)).last().unwrap_or(it);
                let text = index.text(index[whole].range);
                let is_quoted = [format!("\"{dotted}\""), format!("'{dotted}'")]
                    .iter()
                    .any(|it| text.contains(it));
                is_quoted
                    || (is_source
                        && index
                            .nodes_named_in("__name__", index[whole].range)
                            .any(|it| index.receiver(it).is_none()))
            })
            .map(|it| cx.names.place(file.node(it)))
    };
    let place = files.filter_map(compared).next()?;
    Some(format!("{place} holds a `__module__` against `{dotted}`, and this one's will change"))
}

/// A pickle names a class or a function by its module.
fn pickles(cx: &Context, transfer: &Transfer, at: (File, TextRange), extras: &mut Extras) {
    let (db, dotted, name) =
        (cx.names.db, transfer.source.name(cx.names.db), transfer.name.as_str());
    let defined = cx.names.defined_in(transfer.source.0.scope(ScopeId::MODULE), name);
    if defined.is_empty() || transfer.deprecate {
        return;
    }
    let why = format!("this pickle names `{dotted}.{name}`, which would no longer load");
    let stored = crate::workspace::layout(db);
    let written_out = format!("{dotted}\\n{name}\\n");
    let tree = db.shared().tree.read();
    let paths: Vec<_> = tree
        .files
        .keys()
        .filter(|it| Language::of(it, &[]) == Language::Pickle && !stored.has_source(it))
        .cloned()
        .collect();
    drop(tree);
    let pickles = paths.iter().map(|it| db.file(crate::db::Place::Workspace, it));
    let holds = |it: &File| [&*dotted, name].iter().all(|word| source(db, *it).text.contains(word));
    let literals = files_with(db, "pickle", Among::Code).iter().filter_map(|&it| {
        let start = source(db, it).text.find(&written_out)?;
        Some((it, TextRange::empty((start as u32).into())))
    });
    let found: Vec<_> =
        pickles.filter(holds).map(|it| (it, TextRange::default())).chain(literals).collect();
    for &(file, range) in &found {
        extras.block(file, Block { flags: vec!["--deprecate"], ..Block::new(range, RULE, &why) });
    }
    let is_class =
        defined.iter().any(|it| cx.names.for_scope(*it)[it.scope].kind == ScopeKind::Class);
    if found.is_empty()
        && is_class
        && ["pickle", "shelve", "joblib", "dill", "cloudpickle"]
            .iter()
            .any(|it| is_named_in_code(db, it))
    {
        let why = format!(
            "stored pickles name this class as `{dotted}.{name}`; `--deprecate` keeps them loading"
        );
        extras.warn(db, at, WarningCode::StoredData, why);
    }
}
