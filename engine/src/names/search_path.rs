//! The cases in which the files alone do not say which module a top-level name means.

use ruff_python_ast::name::Name;

use super::Names;
use crate::db::{Db, File, Place};
use crate::index::{Import, ImportForm, ScopeId, facts};
use crate::scan::{Among, Word, files_with};
use crate::workspace::{Layout, Module, paths};

/// What the interpreter has imported before it looks at a script's folder.
const LOADED_AT_START: &[&str] = &[
    "abc",
    "codecs",
    "encodings",
    "genericpath",
    "io",
    "ntpath",
    "os",
    "posixpath",
    "site",
    "stat",
];

impl Names<'_> {
    /// The module that `import name` gives in `importer`.
    pub(crate) fn top_level(&self, importer: File, name: &str) -> Option<Module> {
        let Some(found) = self.layout.top_level(self.db, importer, name) else {
            return self.former_module(None, name);
        };
        let other = match found.0.place(self.db) {
            _ if !self.in_workspace(importer) => None,
            Place::Stdlib => self.beside_script(importer, name),
            Place::Workspace => self.namespace_around(importer, found, name),
            Place::Installed => None,
        };
        other.or(Some(self.past_stand_in(found)))
    }

    /// The folders under other source roots that make up one namespace package with `module`. Folders
    /// that nothing imports, or that have a module in common, only share a name.
    pub(crate) fn other_portions(&self, module: Module) -> Vec<Module> {
        let (db, layout) = (self.db, self.layout);
        let others = layout.namespaces_like(db, module);
        let stems: Vec<_> = others.iter().chain([&module]).map(|it| it.stem(db)).collect();
        let is_twice = |path: &std::sync::Arc<str>| {
            let inside = stems.iter().find_map(|it| paths::below(path, it));
            inside.is_some_and(|inside| {
                stems.iter().filter(|it| layout.has_source(&paths::join(it, inside))).count() > 1
            })
        };
        let is_one = !others.is_empty()
            && is_imported(db, paths::name(module.stem(db)))
            && !layout.sources().any(is_twice);
        if is_one { others } else { Vec::new() }
    }

    /// The module in a script's own folder that hides the standard one of that name.
    fn beside_script(&self, script: File, name: &str) -> Option<Module> {
        let (db, folder) = (self.db, paths::parent(script.path(self.db)));
        if self.layout.is_package(folder) {
            return None;
        }
        let module = self.layout.module_at(db, Place::Workspace, &paths::join(folder, name))?;
        let is_hidden = !module.is_namespace(db)
            && module.0 != script
            && Layout::can_hide_standard(name)
            && !LOADED_AT_START.contains(&name)
            && !paths::ancestors(folder).any(|it| self.layout.is_package(it))
            && self.index(script).imports.iter().all(|it| it.level == 0)
            && !is_imported(db, paths::name(folder));
        is_hidden.then_some(module)
    }

    /// The namespace package that holds `found`, a module of its own name, if `importer` asks that
    /// name for what only the package has.
    ///
    /// ```python
    /// from depot.stock import crates  # beside depot/depot.py
    /// ```
    fn namespace_around(&self, importer: File, found: Module, name: &str) -> Option<Module> {
        let (db, folder) = (self.db, paths::parent(found.stem(self.db)));
        if paths::name(folder) != name || !self.layout.is_root(paths::parent(folder)) {
            return None;
        }
        let namespace = self.layout.module_at(db, Place::Workspace, folder)?;
        let index = self.index(importer);
        let wants_namespace = |import: &Import| {
            let member = if let ImportForm::Member(it) = import.form { Some(it) } else { None };
            let mut names =
                index[import.parts].iter().chain(&member).filter_map(|&it| index.name_of(it));
            import.level == 0
                && names.next() == Some(name)
                && names.next().is_some_and(|inner| {
                    self.layout.submodule(db, namespace, inner).is_some()
                        && self.layout.submodule(db, found, inner).is_none()
                        && (index[import.parts].len() > 1
                            || !self.interface(found.0).declares(ScopeId::MODULE, inner))
                })
        };
        (namespace.is_namespace(db)
            && !self.layout.is_root(folder)
            && index.imports.iter().any(wants_namespace))
        .then_some(namespace)
    }
}

/// Whether an import spells `name`. A folder of that name is then a package, and holds no scripts.
pub(crate) fn is_imported(db: &dyn Db, name: &str) -> bool {
    #[salsa::tracked(returns(copy))]
    fn query<'db>(db: &'db dyn Db, word: Word<'db>) -> bool {
        let name = word.text(db);
        files_with(db, name, Among::Code).iter().any(|&file| facts(db, file).imports_name(name))
    }
    query(db, Word::new(db, Name::new(name)))
}
