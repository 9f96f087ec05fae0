//! Code that stays and code that moves may need each other. Imports at the heads of both modules
//! would fail, so the one that leads back to the moved code waits until it can work.

use ruff_text_size::TextSize;
use rustc_hash::{FxHashMap, FxHashSet};

use super::definition::{definition, is_plain_import};
use super::dependencies::{needed, private};
use super::spec::{Cargo, Home, Transfer};
use crate::db::{Db, File};
use crate::facts::{GlobalUse, Role, Statement, When, global_uses, statements, uses_within};
use crate::index::{Bound, Ctx, Index, Kind, NodeId, Parent, ScopeId, ScopeKind, file_index};
use crate::judge::exposure::{may_be_scanned, module_listing};
use crate::names::Names;
use crate::plan::job::Spec;
use crate::plan::loading::Loads;
use crate::plan::rework::lines;
use crate::workspace::{Module, paths};

/// Where the code that stays imports a definition that has moved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(in crate::plan) enum WayBack {
    #[default]
    AtTheHead,
    /// Only functions use it, and none of them runs at import.
    InFunctions,
    /// After what the moved code needs, and before its own first use.
    FurtherDown,
    /// Where its definition was, for code that lists the module.
    InPlace,
}

/// No cycle is made where moving some helpers along would leave none.
pub(in crate::plan) fn way_back(names: &Names, spec: &Spec, transfer: &Transfer) -> WayBack {
    let (db, Transfer { source, name, home, .. }) = (names.db, transfer);
    let (index, cargo) = (names.index(source.0), Cargo::of(db, spec, source.0));
    let is_staying = |it: &&GlobalUse| cargo.home_at(it.range.start()).is_none();
    let uses = global_uses(db, source.0).iter().filter(is_staying);
    let mut uses =
        uses.filter(|it| it.when > When::Typing && index.name_of(it.node) == Some(name)).peekable();
    let helpers = needed(names, spec, (*source, home), |_, _| true).len();
    let is_avoidable = helpers > 0 && private(names, spec, (*source, home), true).len() == helpers;
    let is_mutual = transfer.copy.is_none()
        && uses.peek().is_some()
        && needs_source(names, spec, (*source, home), &mut Vec::new());
    // A variable's value would be worked out at the first call, and may be another by then.
    let can_wait = index
        .bindings_named(ScopeId::MODULE, name)
        .iter()
        .all(|it| matches!(it.bound, Bound::Function(_) | Bound::Class(_)));
    match () {
        () if !is_avoidable && stays_listed(names, spec, transfer) => WayBack::InPlace,
        () if !is_mutual || is_avoidable => WayBack::AtTheHead,
        () if can_wait && uses.all(|it| importer(db, source.0, it).is_some()) => {
            WayBack::InFunctions
        }
        () if further_down(names, spec, (*source, home)).is_some() => WayBack::FurtherDown,
        () => WayBack::AtTheHead,
    }
}

/// Whether code lists the old module, and an import in the definition's place gives it what it got.
fn stays_listed(names: &Names, spec: &Spec, transfer: &Transfer) -> bool {
    let (db, Transfer { source, home, .. }) = (names.db, transfer);
    let is_plain = transfer.name == transfer.new && !transfer.deprecate;
    let Some(judge) = transfer.judge(db, spec).filter(|_| is_plain) else { return false };
    let is_imported_first = || {
        let package = paths::join(home.residence.folder(), "__init__.py");
        names.layout.has_source(&package) && Loads::new(db).runs(&package, source.0.path(db))
    };
    module_listing(&judge, *source, None).is_some()
        && !may_be_scanned(db, &names.layout.dotted(home.stem()))
        && matches!(transfer.lines(db, source.0), [only] if further_down(names, spec, (*source, home)) == Some(only.start()))
        && (!needs_source(names, spec, (*source, home), &mut Vec::new()) || is_imported_first())
}

/// The line of `source` from which on it has all that the code for `home` needs, if it has not used
/// that code by then.
pub(super) fn further_down(
    names: &Names,
    spec: &Spec,
    (source, home): (Module, &Home),
) -> Option<TextSize> {
    let (db, file) = (names.db, source.0);
    let (index, cargo, uses) =
        (names.index(file), Cargo::of(db, spec, file), global_uses(db, file));
    let own: Vec<_> = cargo.0.iter().filter(|it| it.1.home == *home).map(|it| it.0).collect();
    let read = own.iter().flat_map(|it| uses_within(uses, *it)).filter(|it| it.when > When::Typing);
    let staying = read
        .filter_map(|it| index.name_of(it.node))
        .filter(|it| spec.transfer(source, it).is_none());
    let defined =
        staying.filter_map(|it| definition(db, file, it.into()).as_ref().ok()?.lines.last());
    let (first, ready) =
        (own.first()?.start(), defined.map(|it| it.end()).max().unwrap_or_default());
    let comes_too_soon = |it: &GlobalUse| {
        cargo.home_at(it.range.start()).is_none()
            && index
                .name_of(it.node)
                .and_then(|it| spec.transfer(source, it))
                .is_some_and(|it| it.home == *home)
            && if it.when == When::Import {
                it.range.start() < ready
            } else {
                is_early(db, file, it)
            }
    };
    (ready <= first || !uses.iter().any(comes_too_soon)).then_some(first.max(ready))
}

/// The innermost function around `node` that is no lambda.
fn enclosing_def(index: &Index, node: NodeId) -> Option<ScopeId> {
    let is_def = |it: &ScopeId| index[*it].kind == ScopeKind::Function && index[*it].name.is_some();
    index.enclosing(index[node].scope).find(is_def)
}

/// Whether `it` may run while its module is imported.
pub(super) fn is_early(db: &dyn Db, file: File, it: &GlobalUse) -> bool {
    let index = file_index(db, file);
    it.when == When::Import
        || (it.when == When::Call
            && !index.is_annotation(it.node)
            && enclosing_def(index, it.node).is_none())
        || (it.when == When::Call && is_in_early_function(db, file, it.node))
}

pub(super) fn is_in_early_function(db: &dyn Db, file: File, node: NodeId) -> bool {
    let index = file_index(db, file);
    index.enclosing(index[node].scope).any(|it| early_functions(db, file).contains(&it))
}

/// Whether the code that goes to `home` needs `source` to be imported, perhaps through other such code.
fn needs_source<'s>(
    names: &Names,
    spec: &'s Spec,
    (source, home): (Module, &'s Home),
    seen: &mut Vec<&'s Home>,
) -> bool {
    let (db, index) = (names.db, names.index(source.0));
    seen.push(home);
    let cargo = Cargo::of(db, spec, source.0);
    let own = cargo.0.iter().filter(|it| it.1.home == *home);
    let uses = own.flat_map(|it| uses_within(global_uses(db, source.0), it.0));
    uses.filter(|it| it.when > When::Typing).filter_map(|it| index.name_of(it.node)).any(|name| {
        match spec.transfer(source, name) {
            Some(other) => {
                !seen.contains(&&other.home)
                    && needs_source(names, spec, (source, &other.home), seen)
            }
            None => index.declares(ScopeId::MODULE, name) && !is_plain_import(db, source.0, name),
        }
    })
}

/// The statement before which the variable of `it` can be imported: the first of its function.
pub(super) fn importer<'db>(db: &'db dyn Db, file: File, it: &GlobalUse) -> Option<&'db Statement> {
    let (index, all) = (file_index(db, file), statements(db, file));
    let function = enclosing_def(index, it.node)?;
    let spells = |word: &&str| index.nodes_named_in(word, index[function].range).next().is_some();
    let is_declared =
        |scope| index[it.node].name().is_some_and(|name| index.declaration(scope, name).is_some());
    let is_safe = it.when == When::Call
        && !index.enclosing(index[it.node].scope).any(is_declared)
        && !["locals", "vars", "eval", "exec"].iter().any(spells)
        && !is_early(db, file, it);
    let first =
        all.body(all.innermost(index[function].range.start())?).find(|it| it.role != Role::Text)?;
    (is_safe && lines::margin(index, first.range).trim().is_empty()).then_some(first)
}

/// The module's functions and methods that may run while it is imported, as far as names tell.
#[salsa::tracked]
fn early_functions(db: &dyn Db, file: File) -> FxHashSet<ScopeId> {
    let index = file_index(db, file);
    let outermost = |scope: ScopeId| {
        index.enclosing(scope).filter(|&it| index[it].kind == ScopeKind::Function).last()
    };
    let mut mentions: FxHashMap<Option<ScopeId>, Vec<&str>> = FxHashMap::default();
    for (node, it) in index.nodes() {
        let holder = outermost(it.scope).filter(|&it| index[it].name.is_some());
        if let Kind::Name { name, ctx: Ctx::Load } | Kind::Attr { name, .. } = it.kind
            && !index.in_doctest(it.scope)
            && (holder.is_some() || may_be_called(db, file, index, node))
        {
            mentions.entry(holder).or_default().push(&index[name]);
        }
    }
    let mut live: FxHashSet<&str> = mentions.remove(&None).into_iter().flatten().collect();
    let mut early = FxHashSet::default();
    loop {
        let before = (early.len(), live.len());
        for scope in index
            .scope_ids()
            .filter(|&it| index[it].name.is_some() && outermost(index[it].parent).is_none())
        {
            let name = index.scope_name(scope).unwrap_or_default();
            let is_live = match index.class_of(scope).and_then(|it| index.scope_name(it)) {
                // Python calls these unasked, and `__del__` even when nothing can be imported any more.
                Some(_) if matches!(name, "__init_subclass__" | "__del__") => true,
                None if name == "__getattr__" => true,
                Some(class) => {
                    live.contains(class) && (name.starts_with("__") || live.contains(name))
                }
                None => live.contains(name),
            };
            if is_live && index[scope].kind == ScopeKind::Class {
                live.extend(
                    index[index[scope].bases].iter().filter_map(|&it| base_name(index, it)),
                );
            } else if is_live && early.insert(scope) {
                live.extend(mentions.remove(&Some(scope)).into_iter().flatten());
            }
        }
        if before == (early.len(), live.len()) {
            return early;
        }
    }
}

fn base_name(index: &Index, base: NodeId) -> Option<&str> {
    match index[base].kind {
        Kind::Subscript { value, .. } => index.name_of(value),
        _ => index.name_of(base),
    }
}

/// Whether the value of `node`, which is in no function, may be called at once: it is a callee, a
/// decorator, an argument, or on its way to one of those.
fn may_be_called(db: &dyn Db, file: File, index: &Index, node: NodeId) -> bool {
    let is_dormant = statements(db, file).guard_at(index[node].range.start()).is_some();
    let mut outer = std::iter::successors(Some(node), |&it| index.parent(it));
    let is_call = |it: NodeId| {
        matches!(index[it].kind, Kind::Call { .. }) || index.name_of(it) == Some("metaclass")
    };
    let is_acting = |it: NodeId| match index[it].parent {
        Parent::Decorator(_) => true,
        Parent::Assigned => index.bindings_of_value(it).any(|it| {
            let uses =
                index.nodes_named(&index[it.name]).into_iter().filter(|&other| other != it.node);
            uses.into_iter().any(|it| index.enclosing_function(index[it].scope).is_none())
        }),
        _ => is_call(it),
    };
    !is_dormant && !index.is_annotation(node) && outer.any(is_acting)
}
