//! Which files stay as they are: those with a blocking site, and those that cannot migrate
//! without one of them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use ruff_text_size::TextRange;
use rustc_hash::FxHashSet;

use super::review::is_tested;
use crate::conventions;
use crate::db::{Db, File, Place};
use crate::family::family;
use crate::index::{NodeId, file_index};
use crate::judge::Judge;
use crate::names::{Names, Symbol};
use crate::pack::Changes;
use crate::plan::job::{Rename, Spec};
use crate::plan::verdicts::verdicts;
use crate::report::{Location, Plan, Withheld};
use crate::scan::candidates;

pub(super) fn files(db: &dyn Db, spec: &Spec, changes: &Changes, plan: &Plan) -> Vec<Withheld> {
    let mut held: BTreeMap<&Arc<str>, Vec<Location>> = BTreeMap::new();
    plan.blocking().for_each(|site| held.entry(&site.at.path).or_default().push(site.at.clone()));
    let touched: BTreeSet<&Arc<str>> =
        plan.edits.iter().map(|edit| &edit.at.path).chain(held.keys().copied()).collect();

    let is_mixed = !held.is_empty() && held.len() < touched.len();
    let ties = if is_mixed { ties(db, spec, changes, &touched) } else { Ties::new() };
    let mut pending: VecDeque<_> = held.keys().copied().collect();
    while let Some(path) = pending.pop_front() {
        let cause = held[path][..1].to_vec();
        for &other in ties.get(path).into_iter().flatten() {
            held.entry(other).or_insert_with(|| {
                pending.push_back(other);
                cause.clone()
            });
        }
    }
    held.into_iter().map(|(path, held_by)| Withheld { path: Arc::clone(path), held_by }).collect()
}

type Ties<'a> = BTreeMap<&'a Arc<str>, BTreeSet<&'a Arc<str>>>;

/// For each of the `touched` files, those that must change when it does.
fn ties<'a>(
    db: &dyn Db,
    spec: &Spec,
    changes: &Changes,
    touched: &BTreeSet<&'a Arc<str>>,
) -> Ties<'a> {
    let mut ties = Ties::new();
    // With both releases installed, one file's objects may lack the names that another uses.
    let shares_objects = changes.moved_tops().next().is_some();
    let files: Vec<_> = touched.iter().map(|path| db.file(Place::Workspace, path)).collect();
    let mut tie = |one: File, other: File| {
        if let Some((&one, &other)) = touched.get(one.path(db)).zip(touched.get(other.path(db))) {
            ties.entry(one).or_default().insert(other);
            ties.entry(other).or_default().insert(one);
        }
    };
    let mut testers = FxHashSet::default();
    for &file in &files {
        for rename in spec.renames.iter().filter(|it| spells(db, it, file)) {
            let (judge, mut is_by_string) =
                (Judge::retracing(db, spec.subject(db, rename), file), false);
            for (range, node) in uses(db, spec, rename, file) {
                match judge.index[node].name() {
                    Some(_) => _ = judge.identifier(node),
                    None => {
                        is_by_string |= conventions::in_string(&judge, node, range).may_be_target()
                    }
                }
                let path = std::iter::successors(Some(node), |&it| {
                    judge.index.parent(it).filter(|&outer| judge.index.receiver(outer) == Some(it))
                });
                if shares_objects && path.last().is_some_and(|it| is_tested(judge.index, it)) {
                    testers.insert(file);
                }
            }
            // A class that only imitates the library's must keep its name for as long as any caller
            // does.
            if family(db, judge.subject).doubts.iter().any(|(class, _)| class.file == file) {
                let callers = files.iter().filter(|&&it| {
                    spells(db, rename, it) && uses(db, spec, rename, it).next().is_some()
                });
                callers.for_each(|&it| tie(file, it));
            }
            // A patch by name misses the code that has stopped using that name.
            let is_patched = |source| is_by_string && spells(db, rename, source);
            let sources = judge.names.workspace_files_read().into_iter();
            sources
                .filter(|&it| shares_objects || is_patched(it) || rebinds(db, spec, rename, it))
                .for_each(|it| tie(file, it));
        }
    }
    // One release's `except` does not catch the other's exceptions, however far they have come.
    for &file in files.iter().filter(|_| !testers.is_empty()) {
        let imported = imported_by(&Names::new(db, &spec.former), file);
        imported
            .into_iter()
            .filter(|it| testers.contains(it) || testers.contains(&file))
            .for_each(|it| tie(file, it));
    }
    ties
}

fn spells(db: &dyn Db, rename: &Rename, file: File) -> bool {
    !candidates(db, file, rename.name.clone()).is_empty()
}

/// The identifiers and strings of `file` that may be the target of `rename`.
fn uses<'db>(
    db: &'db dyn Db,
    spec: &Spec,
    rename: &Rename,
    file: File,
) -> impl Iterator<Item = (TextRange, NodeId)> + use<'db> {
    let found =
        &verdicts(db, spec.subject(db, rename), file, vec![rename.name.clone()]).occurrences;
    found
        .iter()
        .filter(|site| site.verdict.may_be_target())
        .filter_map(|site| Some((site.range, site.node?)))
}

/// Whether `file` imports or overrides the target under a name that changes.
fn rebinds(db: &dyn Db, spec: &Spec, rename: &Rename, file: File) -> bool {
    let index = file_index(db, file);
    let is_shared = |scope| {
        index.enclosing_function(scope).is_none() || index.param(scope, &rename.name).is_some()
    };
    let binds =
        |(_, node)| index.all_bindings().iter().any(|it| it.node == node && is_shared(it.scope));
    rename.name != rename.new && spells(db, rename, file) && uses(db, spec, rename, file).any(binds)
}

/// The workspace files that `start` imports, at any remove.
fn imported_by(names: &Names, start: File) -> FxHashSet<File> {
    let (mut found, mut pending) = (FxHashSet::default(), vec![start]);
    while let Some(file) = pending.pop() {
        for import in names.index(file).import_ids() {
            let members = names.imported(file, import).into_iter();
            let submodules = members
                .filter_map(|it| if let Symbol::Module(module) = it { Some(module) } else { None });
            let modules = submodules.chain(names.import_source(file, import));
            let ours = modules.filter(|it| names.in_workspace(it.0) && !it.is_namespace(names.db));
            pending.extend(ours.map(|it| it.0).filter(|it| found.insert(*it)));
        }
    }
    found
}
