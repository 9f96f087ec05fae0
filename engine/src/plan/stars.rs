//! Captures and losses that come of `from module import *`, here or in a module that is used here.

use std::cell::LazyCell;
use std::collections::VecDeque;

use ruff_python_ast::name::Name;
use rustc_hash::FxHashSet;

use super::file::Draft;
use super::job::Rename;
use super::scopes::{Renamed, capture};
use crate::db::{Db, File};
use crate::family::{Subject, family};
use crate::index::{Kind, NodeId, Resolution, ScopeId};
use crate::names::{Names, Symbol, is_builtin};
use crate::report::Refusal;
use crate::workspace::Module;

/// Checks the names that the file's own star imports bring in.
pub(super) fn imported(draft: &Draft, renamed: &Renamed, rename: &Rename) -> Result<(), Refusal> {
    let (index, names, new) = (draft.index, &draft.names, rename.new.as_str());
    let is_global = |&node: &NodeId| {
        matches!(index[node].kind, Kind::Name { .. } | Kind::ImportMember { .. })
            && index.resolve(node) == Resolution::In(ScopeId::MODULE)
    };
    let old_use = index
        .nodes_named(&rename.name)
        .into_iter()
        .filter(is_global)
        .find(|node| renamed.contains_key(node));
    let new_use = index
        .nodes_named(new)
        .into_iter()
        .filter(is_global)
        .find(|node| !renamed.contains_key(node));
    let bound_at = |name| {
        index.bindings_named(ScopeId::MODULE, name).first().map(|binding| binding.reach.start())
    };
    for &(star, module) in names.star_imports(draft.file) {
        if draft.spec.is_repair || module.is_namespace(names.db) {
            continue;
        }
        let (at, place) =
            (index[star].reach.start(), LazyCell::new(|| draft.place(index[star].statement)));
        let gives_old =
            has_target(draft, module, rename) && names.star_exports(module, &rename.name);
        let gives_new =
            keeps_target(draft, module, rename) && exports_new(names, module, &rename.name, new);
        let has_other = names.star_exports(module, new)
            && names.export(module.0, new).iter().any(|origin| stays(draft, origin, new));
        match (old_use, new_use) {
            (Some(node), _) if gives_old && !gives_new => {
                return capture(format!(
                    "the star import at {} does not pass on `{new}`, which {} needs",
                    *place,
                    draft.place(index[node].focus())
                ));
            }
            (Some(node), _)
                if has_other && bound_at(&rename.name).is_none_or(|bound| bound < at) =>
            {
                return capture(format!(
                    "{} would mean the `{new}` that the star import at {} brings in",
                    draft.place(index[node].focus()),
                    *place
                ));
            }
            (_, Some(node))
                if gives_new
                    && bound_at(new).is_none_or(|bound| bound < at)
                    && (is_builtin(new) || !names.global(draft.file, new).is_empty()) =>
            {
                return capture(format!(
                    "`{new}` at {} would mean the target, through the star import at {}",
                    draft.place(index[node].focus()),
                    *place
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Checks the names that the file takes from a module with star imports. That module may spell
/// neither name, so no plan of its own would see the two meet in it.
pub(super) fn relayed(draft: &Draft) -> Result<(), Refusal> {
    let (index, names) = (draft.index, &draft.names);
    if draft.spec.is_repair || index.fault.is_some() {
        return Ok(());
    }
    let is_global = |seed: &Symbol| matches!(seed, Symbol::In(it) if it.scope == ScopeId::MODULE);
    for &rename in
        draft.renames.iter().filter(|it| it.name != it.new && it.seeds.iter().any(is_global))
    {
        let edited =
            draft.sites.iter().filter(|it| it.verdict.is_target() && it.rename == Some(rename));
        let uses = edited.filter_map(|site| Some((site.node?, true)));
        let namesakes = index.nodes_named(&rename.new).into_iter().map(|node| (node, false));
        let mut checked = FxHashSet::default();
        for (node, is_edited) in uses.chain(namesakes) {
            let module = match index[node].kind {
                Kind::ImportMember { import, .. } => names.import_source(draft.file, import),
                Kind::Attr { value, .. } => names.module_denoted(draft.file.node(value)),
                _ => None,
            };
            let is_relay = |module: &Module| {
                checked.insert((*module, is_edited))
                    && !module.is_namespace(names.db)
                    && !names.star_imports(module.0).is_empty()
            };
            let Some(module) = module.filter(is_relay) else { continue };
            let (place, new) = (draft.place(index[node].focus()), &rename.new);
            let name = module.name(names.db);
            let has_new = keeps_target(draft, module, rename);
            if is_edited && !has_new && has_target(draft, module, rename) {
                return capture(format!(
                    "the star imports of `{name}` do not pass on `{new}`, which {place} needs"
                ));
            }
            if has_new
                && !names.interface(module.0).declares(ScopeId::MODULE, &rename.name)
                && names.module_member(module, new).iter().any(|it| stays(draft, it, new))
            {
                return capture(format!(
                    "a star import would give `{name}` a second `{new}`, and {place} uses it"
                ));
            }
        }
    }
    Ok(())
}

fn has_target(draft: &Draft, module: Module, rename: &Rename) -> bool {
    let ours = family(draft.names.db, draft.spec.subject(draft.names.db, rename));
    draft.names.export(module.0, &rename.name).iter().any(|origin| ours.has(origin))
}

/// Whether `module` will have the target under its new name.
fn keeps_target(draft: &Draft, module: Module, rename: &Rename) -> bool {
    #[salsa::tracked(returns(copy))]
    fn keeps<'db>(db: &'db dyn Db, subject: Subject<'db>, new: Name, file: File) -> bool {
        let (names, old) = (Names::without_offsets(db, subject.former(db)), subject.name(db));
        let (mut pending, mut seen) = (VecDeque::from([file]), FxHashSet::from_iter([file]));
        while let Some(file) = pending.pop_front() {
            if names.interface(file).declares(ScopeId::MODULE, old) {
                if names.export(file, old).iter().any(|it| family(db, subject).has(it)) {
                    return true;
                }
                continue;
            }
            let sources = names.star_imports(file).iter().map(|(_, source)| *source);
            let passing = sources.filter(|it| {
                !it.is_namespace(db) && seen.insert(it.0) && exports_new(&names, *it, old, &new)
            });
            pending.extend(passing.map(|it| it.0));
        }
        false
    }
    let db = draft.names.db;
    // Each star import that passes on the old name passes on a public new one.
    let is_certain = !rename.new.starts_with('_') && draft.spec.former.is_empty();
    has_target(draft, module, rename)
        && (is_certain || keeps(db, draft.spec.subject(db, rename), rename.new.clone(), module.0))
}

/// Whether a star import of `module` will take the `new` name, if the module has it.
fn exports_new(names: &Names, module: Module, old: &str, new: &str) -> bool {
    names.lists_in_all(module, old) || names.star_exports(module, new)
}

/// Whether `origin` keeps its `name`.
fn stays(draft: &Draft, origin: &Symbol, name: &str) -> bool {
    let (db, spec) = (draft.names.db, draft.spec);
    let mut namesakes = spec.renames.iter().filter(|other| other.name == name);
    !namesakes.any(|other| family(db, spec.subject(db, other)).has(origin))
}
