//! The tests that a plan most likely affects.

use rustc_hash::FxHashSet;

use crate::db::{Db, File, Place};
use crate::index::file_index;
use crate::names::{Former, Names, Symbol};
use crate::report::Plan;
use crate::workspace::paths;

/// The test files that `plan` changes, or that import from a file that it changes. Sorted.
pub(crate) fn affected_tests(db: &dyn Db, plan: &Plan) -> Vec<String> {
    let names = Names::new(db, Former::NONE);
    let edited: FxHashSet<&str> = plan.edits.iter().map(|edit| &*edit.at.path).collect();
    let is_changed = |file: File| {
        edited.contains(&**file.path(db))
            || plan.moves.iter().any(|moved| paths::below(file.path(db), &moved.from).is_some())
    };
    let mut tests: Vec<_> = names
        .layout
        .sources()
        .filter(|path| paths::is_test(path))
        .map(|path| db.file(Place::Workspace, path))
        .collect();
    db.warm(&tests, |db, file| {
        file_index(db, *file);
    });
    let imports_change = |test: File| {
        names.index(test).import_ids().any(|import| {
            let members =
                names.imported(test, import).into_iter().filter_map(|symbol| match symbol {
                    Symbol::In(scope) => Some(scope.file),
                    Symbol::Module(module) => Some(module.0),
                    Symbol::Unresolved(_) => None,
                });
            members.chain(names.import_source(test, import).map(|module| module.0)).any(is_changed)
        })
    };
    tests.retain(|&test| is_changed(test) || imports_change(test));
    let mut paths: Vec<_> = tests.iter().map(|test| test.path(db).to_string()).collect();
    paths.sort();
    paths
}
