//! Whether what the modules do at import still happens, and in the same order.

use ruff_text_size::TextRange;

use super::accesses::takers;
use super::definition::is_plain_import;
use super::dependencies::{needed, private};
use super::effects::{Effect, effects};
use super::spec::{Cargo, Home, Transfer};
use crate::db::File;
use crate::facts::{When, global_uses, statements, uses_within};
use crate::index::{Bound, ScopeId};
use crate::names::Names;
use crate::plan::file::Block;
use crate::plan::job::Spec;
use crate::plan::loading::Loads;
use crate::workspace::Module;

/// The modules that lose code, each after those of them that it imports.
pub(super) fn sources_in_order(names: &Names, spec: &Spec) -> Vec<Module> {
    let (mut pending, mut sorted) = (spec.sources(), Vec::new());
    while !pending.is_empty() {
        let is_ready = |it: &Module| {
            let mut imported =
                names.index(it.0).import_ids().filter_map(|id| names.import_source(it.0, id));
            imported.all(|other| other == *it || !pending.contains(&other))
        };
        sorted.push(pending.remove(pending.iter().position(is_ready).unwrap_or(0)));
    }
    sorted
}

/// Where the variable is defined afterwards, if it moves.
fn home_of<'s>(
    spec: &'s Spec,
    (file, name): &(File, ruff_python_ast::name::Name),
) -> Option<&'s Home> {
    spec.transfer(Module(*file), name).map(|it| &it.home)
}

/// Whether `effect` changes anything that does not go to `home` with it.
fn reaches_out(spec: &Spec, effect: &Effect, home: &Home) -> bool {
    effect
        .touched
        .iter()
        .any(|it| home_of(spec, it) != Some(home) && home.module != Some(Module(it.0)))
}

/// The transfers from `source` whose code changes something elsewhere when it runs.
pub(super) fn registering<'s>(names: &Names, spec: &'s Spec, source: Module) -> Vec<&'s Transfer> {
    let all = effects(names.db, source.0);
    let acts = |(lines, transfer): &(TextRange, &Transfer)| {
        all.iter().any(|it| {
            lines.contains_range(it.range)
                && (reaches_out(spec, it, &transfer.home) || transfer.home.module.is_some())
        })
    };
    Cargo::of(names.db, spec, source.0).0.into_iter().filter(acts).map(|it| it.1).collect()
}

/// What else could move, so that the moved code needs nothing of the module that it leaves.
pub(in crate::plan) fn advice(names: &Names, spec: &Spec) -> String {
    let routes: indexmap::IndexSet<_> = spec.departing().map(|it| (it.source, &it.home)).collect();
    let all = routes.iter().flat_map(|it| needed(names, spec, *it, |_, _| true));
    let all: indexmap::IndexSet<_> = all.map(|(name, _)| format!("`{name}`")).collect();
    let mut shown: Vec<_> = all.iter().take(12).cloned().collect();
    shown.extend((all.len() > shown.len()).then(|| format!("{} more", all.len() - shown.len())));
    match &shown[..] {
        [] => "choose a module that the others do not import first".to_owned(),
        _ if routes.iter().all(|it| private(names, spec, *it, true).is_empty()) => {
            format!("also move {}", shown.join(", "))
        }
        _ => format!(
            "also move {}; --with-dependencies takes those that only the moved code needs",
            shown.join(", ")
        ),
    }
}

/// Blocks on each effect that would not happen for some importer, or would happen out of turn.
pub(in crate::plan) fn lost_effects(
    names: &Names,
    spec: &Spec,
    loads: &Loads,
) -> Vec<(File, Block)> {
    let (db, mut blocks) = (names.db, Vec::new());
    for source in spec.sources() {
        let (file, own) = (source.0, Home::of(db, source));
        let (cargo, all) = (Cargo::of(db, spec, file), effects(db, file));
        let runs =
            |importer: &Home, module: &Home| loads.runs(&importer.path(false), &module.path(false));
        let title = |home: &Home| names.layout.dotted(home.stem());
        let place = |it: &Effect| cargo.home_at(it.range.start()).unwrap_or(&own);
        let mut block =
            |file, range, why: String| blocks.push((file, Block::new(range, "import_order", why)));
        for effect in all {
            let home = place(effect);
            let shares = |other: &&Effect| {
                other.is_ordered && other.touched.iter().any(|it| effect.touched.contains(it))
            };
            // A module that is imported runs before the one that imports it.
            let is_overtaken = |other: &&Effect| {
                place(other) != home
                    && other.range.start() < effect.range.start()
                    && !runs(home, place(other))
            };
            let unserved = effect
                .touched
                .iter()
                .find_map(|it| Some((&it.1, home_of(spec, it).filter(|it| !runs(it, home))?)));
            if *home != own
                && !runs(&own, home)
                && (reaches_out(spec, effect, home) || home.module.is_some())
            {
                block(
                    file,
                    effect.range,
                    format!(
                        "this acts when it is imported, and importing `{}` will no longer run it",
                        title(&own)
                    ),
                );
            } else if let Some((name, there)) = unserved {
                block(
                    file,
                    effect.range,
                    format!(
                        "this changes `{name}` at import, and importing `{}` will not run it",
                        title(there)
                    ),
                );
            } else if let Some(other) =
                all.iter().filter(shares).find(is_overtaken).filter(|_| effect.is_ordered)
            {
                let line = names.index(file).line(file.path(db), other.range.start());
                block(
                    file,
                    effect.range,
                    format!(
                        "this acts when it is imported, and may then run before line {line}, which does too"
                    ),
                );
            }
        }
        for &(lines, transfer) in &cargo.0 {
            let is_later = runs(&transfer.home, &own) && !runs(&own, &transfer.home);
            let staying = all.iter().filter(|it| *place(it) == own);
            if let Some((range, why)) = out_of_turn(names, file, lines, staying, is_later) {
                block(file, range, why);
            }
        }
        for (module, effect) in outward_effects(names, source, &cargo) {
            let path = module.0.path(db);
            let loses = |it: &&Transfer| {
                let mut users = takers(names, source, &it.name).into_iter().map(|it| it.0.path(db));
                it.source == source
                    && !loads.runs(&it.home.path(false), path)
                    && users.any(|it| !loads.runs(it, path))
            };
            let loser =
                spec.departing().find(loses).map(|it| format!("the users of `{}`", it.name));
            let itself = (!loads.runs(file.path(db), path)).then(|| format!("`{}`", title(&own)));
            if let Some(who) = itself.or(loser) {
                block(
                    module.0,
                    effect.range,
                    format!("this acts when it is imported, and {who} will no longer import it"),
                );
            }
        }
    }
    blocks
}

/// The first effect on another module, of `source` and of each module that it imports.
fn outward_effects<'db>(
    names: &Names<'db>,
    source: Module,
    cargo: &Cargo,
) -> Vec<(Module, &'db Effect)> {
    let (db, index) = (names.db, names.index(source.0));
    let all = statements(db, source.0);
    let runs = |it: &crate::index::ImportId| {
        index[*it].scope == ScopeId::MODULE
            && all.innermost(index[*it].statement.start()).is_some_and(|it| it.guard.is_none())
    };
    let imported = index.import_ids().filter(runs).flat_map(|it| {
        let members = names.imported(source.0, it).into_iter();
        let members = members.filter_map(|it| {
            if let crate::names::Symbol::Module(it) = it { Some(it) } else { None }
        });
        members.chain(names.import_source(source.0, it))
    });
    let modules: indexmap::IndexSet<_> = imported
        .chain([source])
        .filter(|it| names.in_workspace(it.0) && !it.is_namespace(db))
        .collect();
    let first = |module: Module| {
        let is_foreign = |(file, name): &(File, ruff_python_ast::name::Name)| {
            *file != module.0 || is_plain_import(db, *file, name)
        };
        let counts = |it: &&Effect| {
            it.is_ordered
                && it.touched.iter().any(is_foreign)
                && (module != source || cargo.home_at(it.range.start()).is_none())
        };
        Some((module, effects(db, module.0).iter().find(counts)?))
    };
    modules.into_iter().filter_map(first).collect()
}

/// What `lines` read at import although an effect that stays then comes at another time. Their new
/// module runs after all of the old one if it `is_later`, and otherwise before it.
fn out_of_turn<'e>(
    names: &Names,
    file: File,
    lines: TextRange,
    staying: impl Iterator<Item = &'e Effect>,
    is_later: bool,
) -> Option<(TextRange, String)> {
    let (db, index) = (names.db, names.index(file));
    let uses = uses_within(global_uses(db, file), lines);
    let mut passed = staying.filter(|it| (it.range.start() > lines.start()) == is_later);
    passed.find_map(|effect| {
        let is_library = |(there, name): &(File, ruff_python_ast::name::Name)| {
            *there == file && is_plain_import(db, file, name)
        };
        let sets_up = !is_later && !effect.registers && effect.touched.iter().any(is_library);
        let depends = |it: &&crate::facts::GlobalUse| {
            let name = index.name_of(it.node).unwrap_or_default();
            let is_read = it.when == When::Import && index.parent(it.node).is_some();
            let mut bindings = index.bindings_named(ScopeId::MODULE, name).iter();
            let is_imported_after = bindings.any(|it| {
                matches!(it.bound, Bound::Import(_)) && it.reach.start() > effect.range.start()
            });
            let is_touched = effect.touched.iter().any(|it| it.1 == name) && !effect.registers;
            let is_outside = is_plain_import(db, file, name) && !index.is_annotation(it.node);
            (is_read && (is_touched || (sets_up && is_outside))) || (sets_up && is_imported_after)
        };
        let line = index.line(file.path(db), effect.range.start());
        let when = if is_later { "after" } else { "before" };
        Some((
            uses.iter().find(depends)?.range,
            format!("this would then run {when} line {line}, which may change what it gets"),
        ))
    })
}
