//! Collisions and captures within one file: every name must bind afterwards as it does now.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::file::Draft;
use super::job::{Rename, private_to};
use super::stars;
use crate::flow::{Truth, Unknown};
use crate::index::{Binding, Bound, ImportForm, Kind, NameId, NodeId, Resolution, ScopeId, mangle};
use crate::judge::Judge;
use crate::names::Symbol;
use crate::report::{Refusal, RefusalCode};
use crate::workspace::paths;

/// The file's identifiers that change, and what each becomes.
pub(super) type Renamed<'a> = FxHashMap<NodeId, &'a str>;

pub(super) fn check(draft: &Draft) -> Result<(), Refusal> {
    stars::relayed(draft)?;
    let index = draft.index;
    let has_star = index.imports.iter().any(|import| import.form == ImportForm::Star);
    let shares_name = |rename: &Rename| {
        draft.renames.iter().any(|other| other.new == rename.new && other.name != rename.name)
    };
    let at_risk: Vec<_> = draft
        .renames
        .iter()
        .filter(|rename| rename.name != rename.new || rename.relocation.is_some())
        .filter(|rename| {
            has_star
                || index.name_id(&rename.new).is_some()
                || rename.new.starts_with("__")
                || shares_name(rename)
        })
        .collect();
    if at_risk.is_empty() || index.fault.is_some() {
        return Ok(());
    }
    let changed = draft.sites.iter().filter(|site| site.verdict.is_target());
    let renamed: Renamed = changed
        .filter_map(|site| {
            Some((site.node.filter(|&node| index[node].name().is_some())?, site.new.as_str()))
        })
        .collect();
    let checks = at_risk.into_iter().flat_map(|rename| {
        // A module that leaves the top level binds its package's name instead, which its import
        // checks.
        let binds_new = rename.relocation.as_ref().is_none_or(|moved| {
            !draft.spec.changes_parent(moved)
                || index.imports.iter().all(|import| {
                    import.form != ImportForm::Module
                        || index[import.parts].first().is_none_or(|top| !renamed.contains_key(top))
                })
        });
        [
            binds_new.then(|| variables(draft, &renamed, rename)),
            Some(privacy(draft, rename)),
            has_star.then(|| stars::imported(draft, &renamed, rename)),
            Some(keywords(draft, &renamed, rename)),
        ]
    });
    checks.flatten().filter_map(Result::err).min_by_key(|refusal| refusal.code).map_or(Ok(()), Err)
}

pub(super) fn capture(message: String) -> Result<(), Refusal> {
    Err(Refusal::new(RefusalCode::Capture, format!("{message}; choose another name")))
}

fn variables(draft: &Draft, renamed: &Renamed, rename: &Rename) -> Result<(), Refusal> {
    let (index, names, new) = (draft.index, &draft.names, rename.new.as_str());
    let place = |node: NodeId| draft.place(index[node].focus());
    let ends_as_new = |node: NodeId| {
        renamed.get(&node).map_or(index.name_of(node) == Some(new), |name| *name == new)
    };
    let mut bound: FxHashMap<ScopeId, &Binding> = FxHashMap::default();
    let olds = renamed.keys().filter_map(|&it| index.name_of(it));
    let spellings = Vec::from_iter(BTreeSet::from_iter(olds.chain([new])));
    for binding in index.bindings_of(&spellings).filter(|binding| ends_as_new(binding.node)) {
        let first = *bound.entry(binding.scope).or_insert(binding);
        // In a repair or a merge, the old name and the new one are already the same thing.
        let is_same = || {
            draft.spec.joins_names()
                && [first, binding].iter().all(|binding| matches!(binding.bound, Bound::Import(_)))
        };
        if first.name != binding.name && !is_same() {
            let (ours, other) = if renamed.contains_key(&binding.node) {
                (binding, first)
            } else {
                (first, binding)
            };
            let message = format!(
                "`{}` at {} cannot become `{new}`, which the same scope binds at {}; choose \
                 another name, or rename both at once",
                &index[ours.name],
                place(ours.node),
                place(other.node)
            );
            return Err(Refusal::new(RefusalCode::Collision, message));
        }
    }

    let mut nodes: Vec<_> = renamed
        .keys()
        .copied()
        .chain(index.nodes_named(new))
        .filter(|&node| matches!(index[node].kind, Kind::Name { .. }) && ends_as_new(node))
        .collect();
    nodes.sort_by_key(|&node| index[node].range.start());
    let declared: FxHashMap<ScopeId, NameId> = nodes
        .iter()
        .filter_map(|&node| Some((index[node].scope, index[node].name()?)))
        .filter(|&(scope, name)| index.declaration(scope, name).is_some())
        .collect();
    for node in nodes {
        let Some(name) = index[node].name() else { continue };
        let before = match index.resolve(node) {
            Resolution::In(scope) if renamed.contains_key(&node) => scope,
            _ => index.lookup(index[node].scope, name),
        };
        let after = index.find_scope(
            index[node].scope,
            |scope| bound.contains_key(&scope),
            |scope| index.declaration(scope, *declared.get(&scope)?),
        );
        let Some(taker) = bound.get(&after).filter(|taker| after != before || taker.name != name)
        else {
            continue;
        };
        if draft.renames.iter().any(|it| it.relocation.as_ref().is_some_and(|it| it.is_merge))
            && matches!(taker.bound, Bound::Import(_))
            && after == before
        {
            continue;
        }
        if draft.spec.is_repair
            && names.origins(draft.file.scope(after), &index[taker.name])
                == names.name_origins(draft.file.node(node))
        {
            continue;
        }
        // Half-migrated code imports a library's name in both of its spellings.
        let origins = || {
            let taken = names.origins(draft.file.scope(after), &index[taker.name]);
            taken.into_iter().chain(names.name_origins(draft.file.node(node)))
        };
        if draft.spec.is_migration()
            && after == before
            && origins().all(|it| rename.seeds.contains(&it))
        {
            continue;
        }
        return match renamed.contains_key(&node) {
            true => capture(format!(
                "`{}` at {} would become `{new}`, and mean the one bound at {}",
                &index[name],
                place(node),
                place(taker.node)
            )),
            false => capture(format!(
                "`{new}` at {} would mean the renamed `{}` bound at {}",
                place(node),
                &index[taker.name],
                place(taker.node)
            )),
        };
    }
    Ok(())
}

/// Inside a class, Python gives a name that starts with two underscores that class's prefix.
fn privacy(draft: &Draft, rename: &Rename) -> Result<(), Refusal> {
    let (index, names) = (draft.index, &draft.names);
    let Some(Symbol::In(owner)) = rename.seeds.first() else { return Ok(()) };
    let spelled = |class: Option<&str>| class.and_then(|class| mangle(class, &rename.new));
    let defined = spelled(private_to(names, *owner));
    let mut sites = draft.sites.iter().filter(|site| {
        site.verdict.is_target()
            && site.rename == Some(rename)
            && site.new == rename.new
            && site.rename.is_some_and(|_| rename.words.iter().any(|(_, new)| *new == rename.new))
    });
    let differs = |node: NodeId| match index[node].kind {
        Kind::Name { .. } | Kind::Attr { .. } | Kind::ImportMember { .. } => {
            spelled(private_to(names, draft.file.scope(index[node].scope))) != defined
        }
        Kind::Keyword { .. } => defined.is_some(),
        _ => false,
    };
    match sites.find(|site| site.node.is_some_and(differs)) {
        Some(site) => capture(format!(
            "`{}` is private to the class that it stands in, so {} would not reach the definition",
            rename.new,
            draft.place(site.range)
        )),
        None => Ok(()),
    }
}

/// A keyword that now goes to `**kwargs`, or a parameter that names another fixture, would go to
/// the target instead.
fn keywords(draft: &Draft, renamed: &Renamed, rename: &Rename) -> Result<(), Refusal> {
    let (index, db, new) = (draft.index, draft.names.db, rename.new.as_str());
    let judge = Judge::new(db, draft.spec.subject(db, rename), draft.file);
    let takes_any =
        || judge.family.functions.iter().any(|&function| judge.uses_of_kwargs(function).is_some());
    for node in index
        .nodes_named(new)
        .into_iter()
        .filter(|node| !renamed.contains_key(node) && !draft.spec.is_repair)
    {
        let scope = draft.file.scope(index[node].scope);
        let is_captured = match index[node].kind {
            Kind::Keyword { .. } => {
                let is_beside =
                    |call| index.arguments(call).iter().any(|it| renamed.contains_key(it));
                let call = index.parent(node).filter(|&call| takes_any() || is_beside(call));
                match call.map(|call| draft.file.node(call)) {
                    Some(call) if judge.keyword_of(call).is_target() => true,
                    Some(call)
                        if let Truth::Unknown(Unknown::Limit(limit)) =
                            judge.keyword_reach(call) =>
                    {
                        return Err(super::collisions::out_of_budget(limit));
                    }
                    _ => false,
                }
            }
            _ => {
                paths::is_python(draft.file.path(db))
                    && index.param(scope.scope, new).is_some_and(|param| param.node == node)
                    && judge.names.requests_fixture(scope, new)
                    && judge
                        .names
                        .fixtures(scope, &rename.name)
                        .iter()
                        .any(|fixture| judge.family.has(fixture))
            }
        };
        if is_captured {
            return capture(format!(
                "`{new}` at {} would go to the renamed `{}`",
                draft.place(index[node].range),
                rename.name
            ));
        }
    }
    judge.flow.finish().map_err(super::collisions::out_of_budget)
}
