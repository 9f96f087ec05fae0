//! Stubs that describe a name where a package exports it, and not where it is defined.

use super::{Names, ScopeRef, Symbol};
use crate::db::{Db, File, Place};
use crate::index::ScopeId;
use crate::scan::occurrences;
use crate::workspace::{layout, paths, source};

/// Each package of the workspace that has both a source and a stub, as those two files.
#[salsa::tracked]
fn stubbed_packages(db: &dyn Db) -> Vec<(File, File)> {
    let layout = layout(db);
    let mut stubs: Vec<_> =
        layout.sources().filter(|path| paths::name(path) == "__init__.pyi").collect();
    stubs.sort_unstable();
    let files = stubs.into_iter().map(|path| db.file(Place::Workspace, path));
    files.filter_map(|stub| Some((layout.twin(db, stub)?, stub))).collect()
}

impl Names<'_> {
    /// The other modules whose `name` is the same as that of `module`: the stubs of the packages
    /// that hand the name on or, for such a stub, the module that defines it.
    pub(crate) fn across_facades(&self, module: ScopeRef, name: &str) -> Vec<ScopeRef> {
        if module.scope != ScopeId::MODULE || !self.in_workspace(module.file) {
            return Vec::new();
        }
        let mut found = Vec::new();
        for &(package, stub) in stubbed_packages(self.db) {
            let described = stub.scope(ScopeId::MODULE);
            if occurrences(source(self.db, stub).text_around(name), name).next().is_none()
                || !self.global(stub, name).contains(&Symbol::In(described))
            {
                continue;
            }
            let mut defining = self.global(package, name).into_iter().filter_map(|it| match it {
                Symbol::In(scope) if scope.file != package && self.in_workspace(scope.file) => {
                    Some(scope)
                }
                _ => None,
            });
            if module == described {
                found.extend(defining);
            } else if defining.any(|scope| scope == module) {
                found.push(described);
            }
        }
        found
    }
}
