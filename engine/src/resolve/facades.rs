//! Stubs that describe a name where a package exports it, and not where it is defined.

use super::{Resolver, ScopeRef, Symbol};
use crate::db::Place;
use crate::index::ScopeId;
use crate::workspace::paths;

impl Resolver<'_> {
    /// The other modules whose `name` is the same as that of `module`: the stubs of the packages
    /// above it that hand the name on or, for such a stub, the module that defines it.
    pub(super) fn across_facades(&self, module: ScopeRef, name: &str) -> Vec<ScopeRef> {
        let (db, file) = (self.db, module.file);
        if module.scope != ScopeId::MODULE || !self.is_ours(file) {
            return Vec::new();
        }
        let own = Symbol::In(module);
        let runtime = self.layout.module_of(db, file);
        if runtime.0 != file {
            let origins = self.global(runtime.0, name).into_iter();
            return origins
                .filter_map(|origin| if let Symbol::In(it) = origin { Some(it) } else { None })
                .filter(|it| it.file != runtime.0 && self.is_ours(it.file))
                .filter(|it| paths::below(it.file.path(db), runtime.stem(db)).is_some())
                .collect();
        }
        let stubs = paths::ancestors(file.path(db)).filter_map(|folder| {
            let path = paths::join(folder, "__init__.pyi");
            self.layout.has_source(&path).then(|| db.file(Place::Workspace, &path))
        });
        stubs
            .filter(|&stub| {
                let package = self.layout.module_of(db, stub).0;
                let described = Symbol::In(stub.scope(ScopeId::MODULE));
                package != file
                    && self.global(stub, name).contains(&described)
                    && self.global(package, name).contains(&own)
            })
            .map(|stub| stub.scope(ScopeId::MODULE))
            .collect()
    }
}
