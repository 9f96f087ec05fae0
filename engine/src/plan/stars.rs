//! Captures and losses that come of `from module import *`, here or in a module that is used here.

use rustc_hash::FxHashSet;

use super::file::Draft;
use super::job::Rename;
use super::scopes::{Renamed, capture};
use crate::family::family;
use crate::index::{ImportForm, Kind, NodeId, Resolution, ScopeId};
use crate::names::{Symbol, is_builtin};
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
    for star in index
        .import_ids()
        .filter(|&import| index[import].form == ImportForm::Star && !draft.spec.is_repair)
    {
        let Some(module) =
            names.import_source(draft.file, star).filter(|module| !module.is_namespace(names.db))
        else {
            continue;
        };
        let (at, place) = (index[star].reach.start(), draft.place(index[star].statement));
        let gives_old =
            has_target(draft, module, rename) && names.star_exports(module, &rename.name);
        let gives_new = keeps_target(draft, module, rename) && exports_new(draft, module, rename);
        let has_other = names.star_exports(module, new)
            && names.global(module.0, new).iter().any(|origin| stays(draft, origin, new));
        match (old_use, new_use) {
            (Some(node), _) if gives_old && !gives_new => {
                return capture(format!(
                    "the star import at {place} does not pass on `{new}`, which {} needs",
                    draft.place(index[node].focus())
                ));
            }
            (Some(node), _)
                if has_other && bound_at(&rename.name).is_none_or(|bound| bound < at) =>
            {
                return capture(format!(
                    "{} would mean the `{new}` that the star import at {place} brings in",
                    draft.place(index[node].focus())
                ));
            }
            (_, Some(node))
                if gives_new
                    && bound_at(new).is_none_or(|bound| bound < at)
                    && (is_builtin(new) || !names.global(draft.file, new).is_empty()) =>
            {
                return capture(format!(
                    "`{new}` at {} would mean the target, through the star import at {place}",
                    draft.place(index[node].focus())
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
    for &rename in draft.renames.iter().filter(|it| it.seeds.iter().any(is_global)) {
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
                checked.insert((*module, is_edited)) && !starred_by(draft, *module).is_empty()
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

/// The modules that `module` imports everything from.
fn starred_by(draft: &Draft, module: Module) -> Vec<Module> {
    let names = &draft.names;
    if module.is_namespace(names.db) {
        return Vec::new();
    }
    let index = names.interface(module.0);
    let stars = index.import_ids().filter(|&import| index[import].form == ImportForm::Star);
    let sources = stars.filter_map(|import| names.import_source(module.0, import));
    sources.filter(|source| !source.is_namespace(names.db)).collect()
}

fn has_target(draft: &Draft, module: Module, rename: &Rename) -> bool {
    let db = draft.names.db;
    let ours = family(db, draft.spec.subject(db, rename));
    draft.names.global(module.0, &rename.name).iter().any(|origin| ours.has(origin))
}

/// Whether `module` will have the target under its new name.
fn keeps_target(draft: &Draft, module: Module, rename: &Rename) -> bool {
    let (mut pending, mut seen) = (vec![module], FxHashSet::default());
    while let Some(module) = pending.pop() {
        if !seen.insert(module) || !has_target(draft, module, rename) {
            continue;
        }
        if draft.names.interface(module.0).declares(ScopeId::MODULE, &rename.name) {
            return true;
        }
        pending.extend(
            starred_by(draft, module).into_iter().filter(|it| exports_new(draft, *it, rename)),
        );
    }
    false
}

/// Whether a star import of `module` will take the new name, if the module has it.
fn exports_new(draft: &Draft, module: Module, rename: &Rename) -> bool {
    let index = draft.names.interface(module.0);
    let mut entries = index.exports.iter().flat_map(|exports| &exports.entries);
    entries.any(|&entry| index.string(entry) == Some(&rename.name))
        || draft.names.star_exports(module, &rename.new)
}

/// Whether `origin` keeps its `name`.
fn stays(draft: &Draft, origin: &Symbol, name: &str) -> bool {
    let (db, spec) = (draft.names.db, draft.spec);
    let mut namesakes = spec.renames.iter().filter(|other| other.name == name);
    !namesakes.any(|other| family(db, spec.subject(db, other)).has(origin))
}
