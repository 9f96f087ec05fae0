//! Which files stay as they are: those with a blocking site, and those that cannot migrate
//! without one of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::db::{Db, File, Place};
use crate::index::file_index;
use crate::pack::Changes;
use crate::plan::job::{Rename, Spec};
use crate::plan::verdicts::verdicts;
use crate::report::{Location, Plan, Withheld};
use crate::resolve::Judge;
use crate::scan::candidates;

pub(super) fn files(db: &dyn Db, spec: &Spec, changes: &Changes, plan: &Plan) -> Vec<Withheld> {
    let mut held: BTreeMap<&Arc<str>, Vec<Location>> = BTreeMap::new();
    plan.blocking().for_each(|site| held.entry(&site.at.path).or_default().push(site.at.clone()));
    let touched: BTreeSet<&Arc<str>> =
        plan.edits.iter().map(|edit| &edit.at.path).chain(held.keys().copied()).collect();

    let mut ties: BTreeMap<&Arc<str>, BTreeSet<&Arc<str>>> = BTreeMap::new();
    // With both releases installed, one file's objects may lack the names that another uses.
    let shares_objects = changes.moved_tops().next().is_some();
    for &path in touched.iter().filter(|_| !held.is_empty() && held.len() < touched.len()) {
        let file = db.file(Place::Workspace, path);
        for rename in
            spec.renames.iter().filter(|it| !candidates(db, file, it.name.clone()).is_empty())
        {
            for source in sources(db, spec, rename, file) {
                let other = touched.get(source.path(db)).filter(|_| source != file);
                if let Some(&other) =
                    other.filter(|_| shares_objects || rebinds(db, spec, rename, source))
                {
                    ties.entry(path).or_default().insert(other);
                    ties.entry(other).or_default().insert(path);
                }
            }
        }
    }
    let mut pending: std::collections::VecDeque<_> = held.keys().copied().collect();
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

/// The identifiers of `file` that may be the target of `rename`.
fn uses<'db>(
    db: &'db dyn Db,
    spec: &Spec,
    rename: &Rename,
    file: File,
) -> impl Iterator<Item = crate::index::NodeId> + use<'db> {
    let found =
        &verdicts(db, spec.subject(db, rename), file, vec![rename.name.clone()]).occurrences;
    let nodes =
        found.iter().filter(|site| site.verdict.may_be_target()).filter_map(|site| site.node);
    nodes.filter(move |&node| file_index(db, file)[node].name().is_some())
}

/// The workspace files that the verdicts in `file` rest on.
fn sources(db: &dyn Db, spec: &Spec, rename: &Rename, file: File) -> Vec<File> {
    let judge = Judge::new(db, spec.subject(db, rename), file);
    uses(db, spec, rename, file).for_each(|node| _ = judge.identifier(node));
    judge.workspace_files_read()
}

/// Whether `file` imports or overrides the target under a name that changes.
fn rebinds(db: &dyn Db, spec: &Spec, rename: &Rename, file: File) -> bool {
    let index = file_index(db, file);
    let is_shared = |scope| {
        index.enclosing_function(scope).is_none() || index.param(scope, &rename.name).is_some()
    };
    let binds = |node| index.all_bindings().iter().any(|it| it.node == node && is_shared(it.scope));
    rename.name != rename.new && uses(db, spec, rename, file).any(binds)
}
