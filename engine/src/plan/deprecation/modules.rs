//! The files that stand in for a module that has moved.
//!
//! Each puts the new module in its own place in `sys.modules`, so there is one of everything. A
//! package cannot, or its submodules would be loaded twice, so it forwards its attributes.

use super::Shimming;
use super::shims::{block, warning};
use crate::db::Place;
use crate::facts::{Role, statements};
use crate::index::{Bound, ScopeId};
use crate::pack::path;
use crate::plan::loading::Loads;
use crate::plan::moves::{Relocation, sources_of};
use crate::plan::rework::lines;
use crate::report::Creation;
use crate::workspace::{Module, paths};

impl Shimming<'_, '_> {
    pub(super) fn module(&mut self, moved: &Relocation) {
        let (names, db) = (self.names, self.names.db);
        let mut files = sources_of(db, moved);
        files.sort_by_cached_key(|it| it.path(db));
        for file in files.into_iter().filter(|it| it.path(db).ends_with(".py")) {
            let (module, index) = (Module(file), names.index(file));
            let inside =
                paths::below(module.stem(db), &moved.from).unwrap_or_default().replace('/', ".");
            // A module that moves within a moving package is left one shim.
            if self.extras.creates.iter().any(|it| *it.path == **file.path(db))
                || !path::is_public(&inside)
                || paths::is_test(file.path(db))
                || path::top(&inside) == "migrations"
            {
                continue;
            }
            let (old, new) =
                (module.name(db), names.layout.dotted(&self.spec.final_stem(db, module)));
            let is_script = inside.ends_with("__main__")
                || statements(db, file).top().any(|it| it.role == Role::MainGuard);
            let is_own = |name: &&str| {
                index
                    .bindings_named(ScopeId::MODULE, name)
                    .iter()
                    .any(|it| !matches!(it.bound, Bound::Import(_)))
            };
            let star = format!("from {new} import *  # noqa: F403\n");
            let (warn, there) =
                (warning(&old, &new, 0).replace('$', ""), format!("sys.modules[\"{new}\"]"));
            let code = match () {
                () if module.is_package(db) => {
                    let forward = block(
                        "def __getattr__(name: str) -> Any",
                        &format!("return getattr({there}, name)"),
                    );
                    format!(
                        "import sys\nimport warnings\nfrom typing import Any\n\n{star}\n{warn}\n\n{forward}"
                    )
                }
                () if is_script => {
                    let run = block(
                        "if __name__ == \"__main__\"",
                        &format!(
                            "runpy.run_module(\"{new}\", run_name=\"__main__\", alter_sys=True)"
                        ),
                    );
                    let import = block("else", &format!("{star}\nsys.modules[__name__] = {there}"));
                    format!("import runpy\nimport sys\nimport warnings\n\n{warn}{run}{import}")
                }
                // The star import must not hide these two.
                () if ["sys", "warnings"].iter().any(is_own) => {
                    format!(
                        "{star}\nimport sys\nimport warnings\n\n{warn}sys.modules[__name__] = {there}\n"
                    )
                }
                () => format!(
                    "import sys\nimport warnings\n\n{star}\n{warn}sys.modules[__name__] = {there}\n"
                ),
            };
            let text = format!("\"\"\"Deprecated: use `{new}`.\"\"\"\n\n{code}");
            let text = text.replace('\n', lines::newline(index));
            self.extras.creates.push(Creation { path: file.path(db).to_string(), text });
        }
        // A package that imports the module has had it as an attribute.
        let (folder, leaf) = (paths::parent(&moved.from), paths::name(&moved.from));
        let package = names
            .layout
            .module_at(db, Place::Workspace, folder)
            .filter(|it| it.0.path(db).ends_with("__init__.py"));
        let Some(Module(package)) = package.filter(|it| self.spec.final_stem(db, *it) == folder)
        else {
            return;
        };
        if Loads::new(db).runs(package.path(db), moved.module.0.path(db)) {
            let new = names.layout.dotted(&moved.to);
            let body = warning(&moved.module.name(db), &new, 2);
            self.of(package).fall_back(leaf, &body, &format!("$sys.modules[\"{new}\"]"));
        }
    }
}
