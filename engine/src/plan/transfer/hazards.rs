//! What counts on moved code to stand in the module that it leaves.

use ruff_text_size::TextRange;

use super::Context;
use super::accesses::{Holder, stars_of, takers};
use super::deferral::is_early;
use super::dependencies::needed;
use super::effects::is_changed;
use super::routes::routes;
use super::spec::{Cargo, Transfer, is_stub_file};
use crate::conventions::on_leaving;
use crate::db::{File, Place};
use crate::facts::{GlobalUse, Role, When, global_uses, is_surely_bound, statements};
use crate::index::{Bound, ScopeId, ScopeKind};
use crate::judge::exposure::module_listing;
use crate::judge::{Judge, Verdict};
use crate::names::{ScopeRef, is_named_in_code};
use crate::plan::extras::Extras;
use crate::plan::file::Block;
use crate::report::WarningCode;
use crate::scan::{Among, files_with};
use crate::workspace::{Language, Module, paths, source};

pub(in crate::plan) const RULE: &str = "moved_code";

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
        let Some(judge) = transfer.judge(db, cx.spec) else { continue };
        let is_pinned = transfer.rename(cx.spec).is_some_and(|it| it.keeping.pin);
        let found = on_leaving(&judge, &transfer.home.path(false), is_pinned);
        let is_kept = routes(db, cx.job)
            .iter()
            .any(|it| it.source == module && it.name == transfer.name && it.is_kept);
        if let Some(Verdict::Unsure(doubt)) = found {
            let block = Block::new(
                TextRange::empty(range.start()),
                doubt.rule.unwrap_or(RULE),
                doubt.detail,
            );
            extras.block(file, Block { flags: doubt.flags, ..block });
        } else if let Some(why) = in_tests(cx, file, transfer)
            .or_else(|| by_listing(&judge, transfer, is_kept))
            .or_else(|| by_its_module(cx, transfer))
            .or_else(|| for_the_rest(cx, transfer, cargo))
            .or_else(|| assigned_from_outside(cx, transfer).filter(|_| is_kept))
        {
            extras.block(file, Block::new(TextRange::empty(range.start()), RULE, why));
        }
        pickles(cx, transfer, (file, range), extras);
    }
}

/// The code that lists one of the two modules, and would get something else.
fn by_listing(judge: &Judge, transfer: &Transfer, is_kept: bool) -> Option<String> {
    let changes: &[&str] = match transfer.stays_listed() {
        true => &["__module__", "getmodule"],
        false => &["__module__", "getmodule", "__all__"],
    };
    let loses = module_listing(judge, transfer.source, is_kept.then_some(changes));
    loses.map(|it| format!("{it} may find this by listing its module")).or_else(|| {
        let gains = module_listing(judge, transfer.home.module?, None)?;
        Some(format!("{gains} may then find this by listing its new module"))
    })
}

/// Why the code that stays cannot have the definition by an import.
fn for_the_rest(cx: &Context, transfer: &Transfer, cargo: &Cargo) -> Option<String> {
    let (names, db, Transfer { source, name, home, .. }) = (cx.names, cx.names.db, transfer);
    let (file, index, lines) = (source.0, names.index(source.0), transfer.lines(db, source.0));
    let is_staying = |it: &&GlobalUse| {
        it.when >= When::Call
            && index.name_of(it.node) == Some(name)
            && cargo.home_at(it.range.start()).is_none()
    };
    let staying: Vec<_> = global_uses(db, file).iter().filter(is_staying).collect();
    let is_imported = !staying.is_empty() || transfer.stays_listed();
    if (is_imported || !stars_of(names, *source).is_empty())
        && !is_surely_bound(db, file, name.clone())
    {
        return Some(format!(
            "`{name}` is not bound on every run, and an import of it would then fail"
        ));
    }
    let comes_first = |it: &&&GlobalUse| {
        lines.last().is_some_and(|last| it.range.start() < last.start())
            && (it.when == When::Import || (lines.len() > 1 && is_early(db, file, it)))
    };
    if let Some(early) = staying.iter().find(comes_first) {
        let place = names.place(file.node(early.node));
        return Some(format!(
            "{place} reads `{name}` before its last definition, and would then get that"
        ));
    }
    // A script runs as `__main__`, so an import of it by the moved code runs it a second time.
    let is_script = statements(db, file).top().any(|it| it.role == Role::MainGuard);
    (is_script && is_imported).then_some(())?;
    let is_distinct = |name: &str| {
        is_changed(names, file, name)
            || index
                .bindings_named(ScopeId::MODULE, name)
                .iter()
                .any(|it| matches!(it.bound, Bound::Class(_)))
    };
    let (shared, _) = needed(names, cx.spec, (*source, home), |_, _| true)
        .into_iter()
        .find(|it| is_distinct(&it.0))?;
    Some(format!(
        "run as a script, this module would have another `{shared}` than the moved code; move that too"
    ))
}

/// An assignment reaches one module, and the definition will be a variable of two.
fn assigned_from_outside(cx: &Context, Transfer { source, name, .. }: &Transfer) -> Option<String> {
    let (db, all) = (cx.names.db, takers(cx.names, *source, name));
    let (writer, _) = all.iter().find(|(file, all)| {
        !paths::is_test(file.path(db))
            && all.iter().any(|it| it.is_write && matches!(it.holder, Holder::Expression(_)))
    })?;
    let (reader, _) =
        all.iter().find(|it| it.1.iter().any(|it| matches!(it.holder, Holder::Import(_))))?;
    Some(format!(
        "{} assigns to `{name}`, and {} would no longer import that value",
        writer.path(db),
        reader.path(db)
    ))
}

/// pytest gives a test the fixtures and marks of its own module, and of the folders around that.
fn in_tests(cx: &Context, file: File, transfer: &Transfer) -> Option<String> {
    let (names, db, index) = (cx.names, cx.names.db, cx.names.index(file));
    let (path, there) = (file.path(db), transfer.home.path(false));
    let own = names.defined_in(file.scope(ScopeId::MODULE), &transfer.name);
    let is_fixture = |it: &ScopeRef| names.fixture_name(*it).is_some();
    let is_seen =
        paths::name(&there) == "conftest.py" && paths::below(path, paths::parent(&there)).is_some();
    let is_wider =
        |it: &ScopeRef| index.nodes_named_in("autouse", index[it.scope].range).next().is_some();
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
                let whole = index.outermost(it);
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
    let written_out = format!("{dotted}\\n{name}\\n");
    let tree = db.shared().tree.read();
    let paths: Vec<_> = tree
        .files
        .keys()
        .filter(|it| Language::of(it, &[]) == Language::Pickle && !cx.names.layout.has_source(it))
        .cloned()
        .collect();
    drop(tree);
    let pickles = paths.iter().map(|it| db.file(Place::Workspace, it));
    let holds =
        |it: &File| [&*dotted, name].iter().all(|word| source(db, *it).text().contains(word));
    let literals = files_with(db, "pickle", Among::Code).iter().filter_map(|&it| {
        let start = source(db, it).text().find(&written_out)?;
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
