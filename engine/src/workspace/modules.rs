//! Source roots, and which module an import names.

use std::collections::BTreeMap;
use std::sync::Arc;

use ruff_python_stdlib::sys::is_known_standard_library;
use rustc_hash::{FxHashMap, FxHashSet};

use super::declared::Declared;
use super::library::OUTLINES;
use super::{declared, paths};
use crate::db::{Db, File, Place, Revisions};

/// A module, by its source file, or else its stub. A namespace package is its folder, with a
/// final `/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Module(pub(crate) File);

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Layout {
    sources: FxHashSet<Arc<str>>,
    /// The folders that hold a source at any depth.
    folders: FxHashSet<Arc<str>>,
    /// Each source root, with the folder of its project.
    roots: FxHashMap<Arc<str>, Arc<str>>,
    /// For each top-level name, the source roots that have it.
    providers: FxHashMap<String, Vec<Arc<str>>>,
    links: BTreeMap<Arc<str>, Arc<str>>,
    /// Each package that the build makes of a folder with another name, and that folder.
    mapped: Vec<(String, String)>,
}

#[salsa::tracked]
pub(crate) fn layout(db: &dyn Db) -> Layout {
    Revisions::get(db).modules(db);
    let tree = db.shared().tree.read();
    let mut layout = Layout { links: tree.links.clone(), ..Layout::default() };
    let mut settings = Vec::new();
    layout.sources.reserve(tree.files.values().filter(|entry| entry.may_be_code).count());
    for path in tree.files.keys() {
        if declared::may_declare(path) {
            settings.push(Arc::clone(path));
        }
        if paths::is_python(path) {
            layout.sources.insert(Arc::clone(path));
            for folder in paths::ancestors(path) {
                if layout.folders.contains(folder) {
                    break;
                }
                layout.folders.insert(folder.into());
            }
        }
    }
    // A `setup.py` inside a package is a module like any other.
    settings.retain(|path| {
        let folder = paths::parent(path);
        folder.is_empty() || !layout.is_package(folder) || !paths::is_python(path)
    });
    settings.sort();
    let configured = layout.folders.iter().filter(|folder| tree.roots.is_match(&***folder));
    let mut roots: Vec<(String, &str)> = configured
        .map(|it| (it.to_string(), if paths::name(it) == "src" { paths::parent(it) } else { it }))
        .collect();
    drop(tree);
    let is_project = |path: &&Arc<str>| matches!(paths::name(path), "pyproject.toml" | "setup.py");
    for project in
        [""].into_iter().chain(settings.iter().filter(is_project).map(|it| paths::parent(it)))
    {
        roots.extend([(project.to_owned(), project), (paths::join(project, "src"), project)]);
    }
    for path in &settings {
        for declared in declared::by(db, db.file(Place::Workspace, path)) {
            match declared {
                // A path into another project makes no root of this one's.
                Declared::Root(root) => roots.push((
                    root.clone(),
                    if paths::below(root, paths::parent(path)).is_some() {
                        paths::parent(path)
                    } else {
                        root
                    },
                )),
                // Imports see such a package as they would a symbolic link.
                Declared::Package(name, folder) if !layout.folders.contains(&**name) => {
                    layout.links.insert(name.as_str().into(), folder.as_str().into());
                    layout.mapped.push((paths::name(name).to_owned(), folder.clone()));
                }
                Declared::Package(..) => {}
            }
        }
    }
    // The first project that has a root keeps it.
    layout.roots = (roots.into_iter().rev())
        .filter(|(root, _)| root.is_empty() || layout.folders.contains(&**root))
        .map(|(root, project)| (root.into(), project.into()))
        .collect();
    for path in layout.sources.iter().chain(&layout.folders).chain(layout.links.keys()) {
        if let Some((root, _)) = layout.roots.get_key_value(paths::parent(path)) {
            let name = paths::name(path).split('.').next().unwrap_or_default();
            layout.providers.entry(name.to_owned()).or_default().push(Arc::clone(root));
        }
    }
    for roots in layout.providers.values_mut() {
        roots.sort();
        roots.dedup();
    }
    layout
}

impl Layout {
    /// Whether creating or removing the file at `path` can change the layout.
    pub(crate) fn depends_on(path: &str) -> bool {
        paths::is_python(path) || declared::may_declare(path)
    }

    pub(crate) fn is_standard(name: &str) -> bool {
        [8, 14].into_iter().any(|minor| is_known_standard_library(minor, name))
    }

    /// Whether Python looks for the standard module `name` on the search path at all.
    pub(crate) fn can_hide_standard(name: &str) -> bool {
        !ruff_python_stdlib::sys::is_builtin_module(14, name)
    }

    pub(crate) fn has_source(&self, path: &str) -> bool {
        self.sources.contains(path)
    }

    pub(crate) fn sources(&self) -> impl ExactSizeIterator<Item = &Arc<str>> {
        self.sources.iter()
    }

    /// Whether `folder` holds a source at any depth.
    pub(crate) fn is_folder(&self, folder: &str) -> bool {
        self.folders.contains(folder)
    }

    pub(crate) fn is_root(&self, folder: &str) -> bool {
        self.roots.contains_key(folder)
    }

    /// The source roots, inner ones first.
    pub(crate) fn roots(&self) -> Vec<&str> {
        let mut roots: Vec<&str> = self.roots.keys().map(|root| &**root).collect();
        roots.sort_by_key(|root| (std::cmp::Reverse(root.len()), *root));
        roots
    }

    /// Whether `folder` has an `__init__` module.
    pub(crate) fn is_package(&self, folder: &str) -> bool {
        ["__init__.py", "__init__.pyi"]
            .iter()
            .any(|name| self.has_source(&paths::join(folder, name)))
    }

    /// The folder that the dotted name of the module at `stem` counts from.
    pub(crate) fn root_of<'a>(&self, stem: &'a str) -> &'a str {
        let is_root = |folder: &&str| self.is_root(folder) && !self.is_package(folder);
        let importable =
            |folder: &&str| ruff_python_stdlib::identifiers::is_identifier(paths::name(folder));
        paths::ancestors(stem)
            .find(|folder| is_root(folder) || !importable(folder))
            .unwrap_or_default()
    }

    /// The package and the folder that holds `stem`, if the build gives that folder another name.
    pub(crate) fn mapped_package(&self, stem: &str) -> Option<(&str, &str)> {
        let found = self.mapped.iter().find(|(_, folder)| paths::below(stem, folder).is_some());
        found.map(|(package, folder)| (&**package, &**folder))
    }

    /// The folder of the project whose source root `root` is.
    pub(crate) fn project_of(&self, root: &str) -> Option<&str> {
        self.roots.get(root).map(|it| &**it)
    }

    /// The folder that running or collecting `path` puts on the search path: the one above its packages.
    pub(crate) fn above_packages<'a>(&self, path: &'a str) -> &'a str {
        paths::ancestors(path).find(|folder| !self.is_package(folder)).unwrap_or_default()
    }

    /// The other folders that are namespace packages with the dotted name of `module`, if that is one.
    pub(crate) fn namespaces_like(&self, db: &dyn Db, module: Module) -> Vec<Module> {
        let path = self.dotted(module.stem(db)).replace('.', "/");
        let top = path.split('/').next().filter(|_| module.is_namespace(db));
        let roots = top.and_then(|top| self.providers.get(top)).into_iter().flatten();
        let all = roots
            .filter_map(|root| self.module_at(db, Place::Workspace, &paths::join(root, &path)));
        all.filter(|&it| it != module && it.is_namespace(db)).collect()
    }

    /// The dotted name of the workspace module at `stem`.
    pub(crate) fn dotted(&self, stem: &str) -> String {
        match self.mapped_package(stem) {
            Some((package, folder)) => {
                paths::join(package, paths::below(stem, folder).unwrap_or(stem))
            }
            None => paths::below(stem, self.root_of(stem)).unwrap_or(stem).to_owned(),
        }
        .replace('/', ".")
    }

    /// The module at `stem`, a path without an extension, if it is one or a namespace package.
    pub(crate) fn module_at(&self, db: &dyn Db, place: Place, stem: &str) -> Option<Module> {
        self.regular(db, place, stem).or_else(|| self.namespace(db, place, stem))
    }

    fn regular(&self, db: &dyn Db, place: Place, stem: &str) -> Option<Module> {
        let mut path = String::with_capacity(stem.len() + 16);
        ["/__init__.py", "/__init__.pyi", ".py", ".pyi", ".pyw"].into_iter().find_map(|ending| {
            path.clear();
            path.extend([
                stem,
                if stem.is_empty() { ending.trim_start_matches('/') } else { ending },
            ]);
            if place != Place::Workspace {
                return db
                    .shared()
                    .library
                    .exists(place, &path)
                    .then(|| Module(db.file(place, &path)));
            }
            let real = self.through_links(&path);
            let path = real.as_deref().unwrap_or(&path);
            self.has_source(path).then(|| Module(db.file(place, path)))
        })
    }

    fn namespace(&self, db: &dyn Db, place: Place, stem: &str) -> Option<Module> {
        let real = self.through_links(stem).filter(|_| place == Place::Workspace);
        let stem = real.as_deref().unwrap_or(stem);
        let exists = match place {
            Place::Workspace => self.folders.contains(stem),
            Place::Installed => db.shared().library.exists(place, stem),
            Place::Stdlib => false,
        };
        exists.then(|| Module(db.file(place, &format!("{stem}/"))))
    }

    fn through_links(&self, path: &str) -> Option<String> {
        if self.links.is_empty() {
            return None;
        }
        let mut prefixes = std::iter::once(path).chain(paths::ancestors(path));
        prefixes
            .find_map(|link| Some(paths::join(self.links.get(link)?, paths::below(path, link)?)))
    }

    /// The module that `import name` finds in `importer`.
    pub(crate) fn top_level(&self, db: &dyn Db, importer: File, name: &str) -> Option<Module> {
        let standard = || self.regular(db, Place::Stdlib, &paths::join("stdlib", name));
        let path = match importer.place(db) {
            Place::Workspace => importer.path(db),
            Place::Stdlib => return standard(),
            Place::Installed => {
                return standard().or_else(|| self.installed(db, name, Self::module_at));
            }
        };
        let is_standard = Self::is_standard(name);
        let in_folder =
            |folder: &str| self.regular(db, Place::Workspace, &paths::join(folder, name));
        let own = self.above_packages(path);
        let roots = self.roots_with(name, path);
        let regular = (!is_standard).then(|| in_folder(own)).flatten().or_else(|| {
            let usable = roots.iter().filter(|root| {
                !is_standard || (paths::below(path, root).is_some() && !self.is_package(root))
            });
            usable.copied().find_map(in_folder)
        });
        regular
            .or_else(|| is_standard.then(standard).flatten())
            .or_else(|| self.installed(db, name, Self::regular))
            .or_else(|| {
                paths::ancestors(path).filter(|folder| !self.is_package(folder)).find_map(in_folder)
            })
            .or_else(|| {
                roots
                    .iter()
                    .chain([&own])
                    .find_map(|root| self.namespace(db, Place::Workspace, &paths::join(root, name)))
            })
            .or_else(|| self.installed(db, name, Self::namespace))
    }

    /// The roots in which the file at `path` looks for `name`: those of its own projects, inner
    /// ones first, and then the others, unless several of those compete.
    fn roots_with(&self, name: &str, path: &str) -> Vec<&str> {
        let roots = self.providers.get(name).into_iter().flatten().map(|root| &**root);
        let (mut own, others): (Vec<_>, Vec<_>) =
            roots.partition(|root| paths::below(path, &self.roots[*root]).is_some());
        own.sort_by_key(|root| std::cmp::Reverse(root.len()));
        let supplies = |root: &&&str| {
            self.is_package(&paths::join(root, name))
                || self.has_source(&format!("{}.py", paths::join(root, name)))
        };
        if others.iter().filter(supplies).count() < 2 {
            own.extend(others);
        }
        own
    }

    fn installed(
        &self,
        db: &dyn Db,
        name: &str,
        find: fn(&Self, &dyn Db, Place, &str) -> Option<Module>,
    ) -> Option<Module> {
        if db.shared().library.is_outlined(name.split('/').next().unwrap_or(name)) {
            return find(self, db, Place::Installed, &paths::join(OUTLINES, name));
        }
        let environment = db.shared().library.environment();
        let installed = environment
            .site_packages
            .iter()
            .find_map(|folder| find(self, db, Place::Installed, &paths::join(folder, name)));
        installed.or_else(|| {
            environment.editable.iter().find_map(|folder| {
                match db.shared().system.relative(folder.as_str().as_ref()) {
                    Some(inside) => find(self, db, Place::Workspace, &paths::join(&inside, name)),
                    None => find(self, db, Place::Installed, &paths::join(folder, name)),
                }
            })
        })
    }

    /// Every workspace module that a top-level `name` can mean, whoever imports it.
    pub(crate) fn all_named(&self, db: &dyn Db, name: &str) -> Vec<Module> {
        let roots = self.providers.get(name).into_iter().flatten();
        roots
            .filter_map(|root| self.module_at(db, Place::Workspace, &paths::join(root, name)))
            .collect()
    }

    pub(crate) fn submodule(&self, db: &dyn Db, package: Module, name: &str) -> Option<Module> {
        let (place, stem) = (package.0.place(db), package.stem(db));
        if !package.is_package(db) {
            return None;
        }
        self.module_at(db, place, &paths::join(stem, name)).or_else(|| {
            // The portions of a namespace package can lie under several roots, or be installed.
            let dotted = (place == Place::Workspace && package.is_namespace(db))
                .then(|| self.dotted(stem))?;
            let rest = paths::join(&dotted.replace('.', "/"), name);
            let mut roots = self.providers.get(dotted.split('.').next()?)?.iter();
            roots
                .find_map(|root| self.module_at(db, place, &paths::join(root, &rest)))
                .or_else(|| self.installed(db, &rest, Self::module_at))
        })
    }

    /// The package that `level` dots name in `importer`.
    pub(crate) fn relative(&self, db: &dyn Db, importer: File, level: u32) -> Option<Module> {
        let folder = paths::ancestors(importer.path(db)).nth(level.checked_sub(1)? as usize)?;
        let place = importer.place(db);
        self.regular(db, place, folder)
            .filter(|module| module.is_package(db))
            .or_else(|| self.namespace(db, place, folder))
    }

    /// The other half of a source file and its stub.
    pub(crate) fn twin(&self, db: &dyn Db, file: File) -> Option<File> {
        let (place, path) = (file.place(db), file.path(db));
        let twin = match paths::extension(path) {
            "py" => format!("{path}i"),
            "pyi" => path[..path.len() - 1].to_owned(),
            _ => return None,
        };
        let exists = match place {
            Place::Workspace => self.has_source(&twin),
            Place::Installed => db.shared().library.exists(place, &twin),
            Place::Stdlib => false,
        };
        exists.then(|| db.file(place, &twin))
    }

    /// The module that `file` is the source or the stub of.
    pub(crate) fn module_of(&self, db: &dyn Db, file: File) -> Module {
        Module(
            file.path(db).ends_with(".pyi").then(|| self.twin(db, file)).flatten().unwrap_or(file),
        )
    }
}

impl Module {
    /// Its path without an extension, which for a package is the folder.
    pub(crate) fn stem(self, db: &dyn Db) -> &str {
        stem(self.0.path(db))
    }

    pub(crate) fn is_namespace(self, db: &dyn Db) -> bool {
        self.0.path(db).ends_with('/')
    }

    pub(crate) fn is_package(self, db: &dyn Db) -> bool {
        self.is_namespace(db) || paths::name(self.0.path(db)).starts_with("__init__.")
    }

    /// Whether it only declares what a pack mentions, and so may lack names that the library has.
    pub(crate) fn is_outline(self, db: &dyn Db) -> bool {
        self.0.place(db) == Place::Installed && self.0.path(db).starts_with(OUTLINES)
    }

    /// Its dotted name.
    pub(crate) fn name(self, db: &dyn Db) -> String {
        let stem = self.stem(db);
        let environment = || db.shared().library.environment();
        match self.0.place(db) {
            Place::Workspace => layout(db).dotted(stem),
            Place::Stdlib => paths::below(stem, "stdlib").unwrap_or(stem).replace('/', "."),
            Place::Installed => {
                let folders = environment().site_packages.iter().chain(&environment().editable);
                folders
                    .map(String::as_str)
                    .chain([OUTLINES])
                    .find_map(|folder| paths::below(stem, folder))
                    .unwrap_or(stem)
                    .replace('/', ".")
            }
        }
    }
}

fn stem(path: &str) -> &str {
    match paths::name(path) {
        "" | "__init__.py" | "__init__.pyi" => paths::parent(path),
        _ if paths::is_python(path) => &path[..path.len() - paths::extension(path).len() - 1],
        _ => path,
    }
}
