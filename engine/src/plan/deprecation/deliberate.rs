//! The code that has an old name on purpose, which a repair leaves alone.

use ruff_text_size::TextRange;

use super::aliases::{forwards, speaks_of_deprecation};
use crate::facts::{Role, global_uses, statements};
use crate::index::{Binding, Bound, Kind, NodeId, ScopeId, ScopeKind};
use crate::names::{Symbol, is_aliased};
use crate::plan::file::Draft;
use crate::plan::rework::lines;
use crate::report::Reason;
use crate::workspace::{Module, paths};

/// The parts of the draft's file that have an old name on purpose.
pub(in crate::plan) fn deliberate(draft: &Draft) -> Vec<TextRange> {
    let (names, index, db) = (&draft.names, draft.index, draft.names.db);
    let (module, all) = (Module(draft.file), statements(db, draft.file));
    let stand_ins = names.former().modules().iter().filter_map(|it| it.stand_in);
    if stand_ins.into_iter().any(|it| paths::below(module.stem(db), it.stem(db)).is_some()) {
        return vec![TextRange::up_to(lines::end(index))];
    }
    let is_hook = |it: &ScopeId| {
        matches!(index.scope_name(*it), Some("__getattr__" | "__init_subclass__"))
            && speaks_of_deprecation(index.text(index[*it].range))
    };
    let mut found: Vec<_> = index.scope_ids().filter(is_hook).map(|it| index[it].range).collect();
    let has_fallback = |name: &str| found.iter().any(|it| index.text(*it).contains(name));
    let mut kept = Vec::new();
    for rename in &draft.renames {
        let (old, new) = (rename.name.as_str(), rename.new.as_str());
        let home = draft.spec.transfer(module, old).and_then(|it| it.home.module);
        let owners = index
            .scope_ids()
            .filter(|&it| index[it].kind != ScopeKind::Function && index.declares(it, old));
        let mut is_offered = has_fallback(old);
        for owner in owners.map(|it| draft.file.scope(it)) {
            let bindings = index.bindings_named(owner.scope, old).iter();
            let is_plain = |it: &Binding| matches!(it.bound, Bound::Import(import) if !is_aliased(index, import));
            let is_used =
                || global_uses(db, draft.file).iter().any(|it| index.name_of(it.node) == Some(old));
            if bindings.clone().all(is_plain) {
                if old != new
                    && index.declares(owner.scope, new)
                    && !is_used()
                    && !paths::is_test(draft.file.path(db))
                    && is_real(draft, old)
                {
                    kept.extend(bindings.map(|it| lines::around(index, index[it.node].range)));
                    is_offered = true;
                }
            } else if forwards(
                names,
                (owner, old),
                (home.map_or(owner, |it| it.0.scope(ScopeId::MODULE)), new),
            ) {
                kept.extend(
                    bindings
                        .filter_map(|it| all.innermost(index[it.node].range.start()))
                        .map(|it| it.range),
                );
                is_offered = true;
            }
        }
        let is_beside_new = old != new && names.lists_in_all(module, new) && is_real(draft, old);
        let entries =
            index.exports.iter().flat_map(|it| &it.entries).filter(|_| is_offered || is_beside_new);
        kept.extend(
            entries.filter(|&&it| index.string(it) == Some(old)).map(|&it| index[it].range),
        );
    }
    let is_marker = |it: &NodeId| {
        index
            .callee_name(*it)
            .is_some_and(|it| speaks_of_deprecation(it) && !it.starts_with("warn"))
    };
    let calls = index.nodes().filter(|(_, it)| matches!(it.kind, Kind::Call { .. })).map(|it| it.0);
    let marks = calls.filter(is_marker).filter(|&it| {
        draft.renames.iter().all(|rename| index.callee_name(it) != Some(&rename.name))
    });
    let expecting = all.all().iter().filter(|it| {
        let header = index.text(it.range).lines().next().unwrap_or_default();
        it.role == Role::With
            && ["warns(", "Warns", "deprecated_call("].iter().any(|it| header.contains(it))
    });
    found.extend(
        kept.into_iter().chain(marks.map(|it| index[it].range)).chain(expecting.map(|it| it.range)),
    );
    found
}

/// Whether the file's variable `name` leads to a definition that still has that name.
fn is_real(draft: &Draft, name: &str) -> bool {
    let is_bound = |it: &Symbol| matches!(it, Symbol::In(it) if draft.names.for_scope(*it).declares(it.scope, name));
    draft.names.global(draft.file, name).iter().any(is_bound)
}

/// Blocks where a package offers an alias without its successor, so that a repair would withdraw it.
pub(in crate::plan) fn hold_offers(draft: &mut Draft) {
    let (index, db, module) = (draft.index, draft.names.db, Module(draft.file));
    for rename in draft.renames.clone() {
        let (old, new) = (rename.name.as_str(), rename.new.as_str());
        let is_offered = (module.is_package(db) || draft.names.lists_in_all(module, old))
            && !paths::is_test(draft.file.path(db));
        if let [only] = index.bindings_named(ScopeId::MODULE, old)
            && matches!(only.bound, Bound::Import(it) if !is_aliased(index, it))
            && is_offered
            && draft.sites.iter().any(|it| it.node == Some(only.node) && it.verdict.is_target())
            && !index.declares(ScopeId::MODULE, new)
            && is_real(draft, old)
        {
            let why = format!(
                "this offers `{old}` to callers outside; import `{new}` beside it, or remove it"
            );
            draft.block(TextRange::empty(index[only.node].range.start()), Reason::Unresolved, why);
        }
    }
}
