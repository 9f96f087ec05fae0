//! The modules that the users of moved code import with it: those that they gain, and those that
//! they count on and lose.

use ruff_text_size::TextRange;

use super::accesses::{takers, unbound_submodule};
use super::effects::effects;
use super::order::RULE;
use super::spec::Cargo;
use crate::db::{File, Place};
use crate::facts::{Statement, When, global_uses, is_sure_import, statements, uses_within};
use crate::index::{ImportId, ScopeId};
use crate::names::{Names, Symbol};
use crate::plan::file::Block;
use crate::plan::job::Spec;
use crate::plan::loading::Loads;
use crate::plan::rework::serving;
use crate::report::Plan;
use crate::scan::{Among, files_with};
use crate::workspace::{Module, paths};

/// The standard modules that some platforms lack.
const PLATFORM: &[&str] = &[
    "_winapi", "curses", "fcntl", "grp", "msvcrt", "posix", "pty", "pwd", "readline", "resource",
    "syslog", "termios", "tty", "winreg", "winsound",
];

/// Blocks on what may act or fail in a module that a user of moved code did not import before.
pub(in crate::plan) fn newly_run(
    names: &Names,
    spec: &Spec,
    (before, after): (&Loads, &Loads),
) -> Vec<(File, Block)> {
    let db = names.db;
    let transferred = spec.departing().map(|it| {
        let users = takers(names, it.source, &it.name).into_iter().map(|it| it.0);
        (
            it.name.to_string(),
            it.source.0,
            it.home.path(false),
            users.chain([it.source.0]).collect(),
        )
    });
    let merged = spec.relocations().filter(|it| it.is_merge).map(|it| {
        (it.module.name(db), it.module.0, paths::join(&it.to, "__init__.py"), Vec::new())
    });
    let mut blocks = Vec::new();
    for (name, old, new, users) in transferred.chain(merged) {
        let known = before.all_run_by(old.path(db));
        for path in after.all_run_by(&new).into_iter().filter(|it| !before.runs(old.path(db), it)) {
            let gains =
                |it: &File| after.runs(it.path(db), path) && !before.runs(it.path(db), path);
            let file = db.file(Place::Workspace, path);
            if let Some((range, what)) = hazard_in(names, file, &known)
                && (users.is_empty() || users.iter().any(gains))
            {
                let why = format!("this {what}, and the users of `{name}` will then import it");
                blocks.push((file, Block::new(range, RULE, why)));
            }
        }
    }
    blocks
}

/// Blocks on what may fail in a module that gets code, and so gains that code's imports.
pub(in crate::plan) fn brought_along(
    names: &Names,
    spec: &Spec,
    (before, after): (&Loads, &Loads),
) -> Vec<(File, Block)> {
    let (db, mut blocks) = (names.db, Vec::new());
    for transfer in &spec.transfers {
        let (Some(there), file) = (transfer.home.module, transfer.source.0) else { continue };
        let (index, known) = (names.index(file), before.all_run_by(there.0.path(db)));
        let lines = transfer.lines(db, file).iter();
        let uses = lines.flat_map(|it| uses_within(global_uses(db, file), *it));
        let mut needed =
            uses.filter(|it| it.when > When::Typing).flat_map(|it| serving(index, it.node));
        let own = needed.find(|&it| may_fail(names, file, it, &known));
        let own = own.map(|it| (file, (index[it].entry, MISSING)));
        let gained = after
            .all_run_by(there.0.path(db))
            .into_iter()
            .filter(|it| known.binary_search(it).is_err());
        let others = gained
            .map(|it| db.file(Place::Workspace, it))
            .filter_map(|it| Some((it, failure_in(names, it, &known)?)));
        for (file, (range, what)) in own.into_iter().chain(others) {
            let why = format!("this {what}, and `{}` will then import it", there.name(db));
            blocks.push((file, Block::new(range, RULE, why)));
        }
    }
    blocks
}

const MISSING: &str = "may not be installed";

/// What may act or fail in `file`, for one who has imported the `known` files.
fn hazard_in(names: &Names, file: File, known: &[&str]) -> Option<(TextRange, &'static str)> {
    let acting = effects(names.db, file).iter().find(|it| it.is_outward(names.db, file));
    acting
        .map(|it| (it.range, "acts when it is imported"))
        .or_else(|| failure_in(names, file, known))
}

fn failure_in(names: &Names, file: File, known: &[&str]) -> Option<(TextRange, &'static str)> {
    let index = names.index(file);
    let refuses = |it: &&Statement| {
        it.guard.is_none()
            && matches!(index.text(it.range).split([' ', '(']).next(), Some("assert" | "raise"))
            && index.scope_at(it.range.start()) == ScopeId::MODULE
    };
    let missing = index.import_ids().find(|&it| may_fail(names, file, it, known));
    missing.map(|it| (index[it].entry, MISSING)).or_else(|| {
        let refusing = statements(names.db, file).all().iter().find(refuses)?;
        Some((refusing.range, "may stop the import"))
    })
}

/// Whether the import may fail for one who has imported the `known` files.
fn may_fail(names: &Names, file: File, id: ImportId, known: &[&str]) -> bool {
    let top = names.written_path(file, id, 1);
    // Without the project's environment, an import that does not resolve says little by itself.
    let has_environment = names.db.shared().library.environment().is_own;
    let is_missing = || {
        names.import_source(file, id).is_none()
            && ((has_environment && names.import_prefix(file, id, 1).is_none())
                || is_optional(names, Module(file)))
    };
    is_sure_import(names.db, file, id)
        && (PLATFORM.contains(&&*top) || is_missing())
        && !imports(names, known, &top)
}

/// Whether one of the files at `paths` cannot be imported without the package `top`.
fn imports(names: &Names, paths: &[&str], top: &str) -> bool {
    paths.iter().map(|it| names.db.file(Place::Workspace, it)).any(|file| {
        let mut all = names.index(file).import_ids();
        all.any(|id| is_sure_import(names.db, file, id) && names.written_path(file, id, 1) == top)
    })
}

/// Whether some code imports `module` only under a condition, or once it needs it.
fn is_optional(names: &Names, module: Module) -> bool {
    let db = names.db;
    let waits = |&file: &File| {
        let index = names.index(file);
        index.import_ids().any(|id| {
            (names.import_source(file, id) == Some(module)
                || names.imported(file, id).contains(&Symbol::Module(module)))
                && !is_sure_import(names.db, file, id)
                && !statements(db, file).is_for_typing(index[id].statement.start())
        })
    };
    files_with(db, paths::name(module.stem(db)), Among::Code).iter().any(waits)
}

/// Blocks where edited code reads a package's submodule that its imports no longer load.
pub(in crate::plan) fn unloaded(
    names: &Names,
    spec: &Spec,
    plan: &Plan,
    (before, after): (&Loads, &Loads),
) -> Vec<(File, Block)> {
    let (db, mut blocks) = (names.db, Vec::new());
    let edited = plan.edits.chunk_by(|a, b| a.at.path == b.at.path).map(|it| &*it[0].at.path);
    for path in edited.filter(|it| it.ends_with(".py") && !spec.transfers.is_empty()) {
        let file = db.file(Place::Workspace, path);
        let (index, cargo) = (names.index(file), Cargo::of(db, spec, file));
        let roots = global_uses(db, file).iter().filter(|it| it.when >= When::Call);
        for node in roots.flat_map(|it| index.attributes_on(it.node)) {
            let Some(submodule) = unbound_submodule(names, file, node) else { continue };
            let member = index.attributes_on(node).next().and_then(|it| index.name_of(it));
            let there = cargo
                .home_at(index[node].range.start())
                .map_or(path.to_owned(), |it| it.path(false));
            let (loaded, dotted) = (submodule.0.path(db), submodule.name(db));
            if names.in_workspace(submodule.0)
                && member.is_none_or(|it| spec.transfer(submodule, it).is_none())
                && before.runs(path, loaded)
                && !after.runs(&there, loaded)
            {
                let why =
                    format!("no import here will load `{dotted}` any more; add `import {dotted}`");
                blocks.push((file, Block::new(index[node].range, RULE, why)));
            }
        }
    }
    blocks
}
