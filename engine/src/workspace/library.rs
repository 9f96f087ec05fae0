//! Code outside the workspace: the bundled stubs of the standard library, and the packages of the
//! user's environment. Nothing here is looked at until a plan needs it, and none of it is run.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use ruff_db::system::{OsSystem, SystemPath};
use ruff_python_ast::PythonVersion;
use rustc_hash::{FxHashMap, FxHashSet};
use ty_site_packages::{PythonEnvironment, SysPrefixPathOrigin};

use super::{Footprint, read_limited};
use crate::cache::Store;
use crate::db::Place;
use crate::scan::PackageWords;

#[derive(Default, PartialEq, Hash)]
pub(crate) struct Environment {
    pub(crate) site_packages: Vec<String>,
    /// The folders that `.pth` files add, as editable installs do.
    pub(crate) editable: Vec<String>,
    pub(crate) version: Option<PythonVersion>,
    /// The folder with the source of the interpreter's standard library.
    pub(crate) standard: Option<String>,
    /// Whether it was named or lies in the root. Any other may have nothing to do with the project.
    pub(crate) is_own: bool,
    /// Why the environment that was asked for is not the one in use.
    note: Option<String>,
}

impl Environment {
    /// Every folder that modules are imported from.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &String> {
        self.site_packages.iter().chain(&self.editable).chain(&self.standard)
    }
}

/// The folder of the outlines that stand in for libraries. It is on no disk.
pub(super) const OUTLINES: &str = "<pack>";

pub(crate) struct Library {
    root: PathBuf,
    python: Option<PathBuf>,
    environment: OnceLock<Environment>,
    listings: Mutex<FxHashMap<String, Arc<FxHashSet<String>>>>,
    pub(crate) store: Option<Arc<Store>>,
    pub(crate) words: PackageWords,
    pub(crate) footprint: Footprint,
    pub(crate) is_migrating: bool,
    /// A folder whose packages go before the installed ones.
    ahead: Option<PathBuf>,
    /// The top-level modules that only an outline supplies, whatever is installed.
    outlined: BTreeSet<String>,
    /// The outlines' sources, by path.
    outlines: FxHashMap<String, String>,
}

impl Library {
    pub(crate) fn new(root: PathBuf, python: Option<PathBuf>, store: Option<Arc<Store>>) -> Self {
        Self {
            root,
            python,
            store,
            environment: OnceLock::new(),
            listings: Mutex::default(),
            words: PackageWords::default(),
            footprint: Footprint::default(),
            is_migrating: false,
            ahead: None,
            outlined: BTreeSet::new(),
            outlines: FxHashMap::default(),
        }
    }

    /// The same environment, with `modules` and their sources in place of the `outlined` libraries.
    pub(crate) fn for_migration(
        &self,
        outlined: BTreeSet<String>,
        modules: Vec<(String, String)>,
    ) -> Self {
        let path = |module: &str| format!("{OUTLINES}/{}/__init__.py", module.replace('.', "/"));
        let outlines =
            modules.into_iter().map(|(module, source)| (path(&module), source)).collect();
        Self { is_migrating: true, outlined, outlines, ..self.forgetting() }
    }

    /// The same environment, as if the packages in `folder` were installed, and with no outline.
    pub(crate) fn with_packages(&self, folder: &Path) -> Self {
        let plain = Self::new(self.root.clone(), self.python.clone(), self.store.clone());
        Self { ahead: Some(folder.to_owned()), ..plain }
    }

    /// The same library, with nothing remembered of the disk.
    pub(crate) fn forgetting(&self) -> Self {
        Self {
            is_migrating: self.is_migrating,
            ahead: self.ahead.clone(),
            outlined: self.outlined.clone(),
            outlines: self.outlines.clone(),
            ..Self::new(self.root.clone(), self.python.clone(), self.store.clone())
        }
    }

    /// Whether another environment would be found now, or other folders in it.
    pub(crate) fn has_other_environment(&self) -> bool {
        self.environment.get().is_some_and(|it| *it != self.discover())
    }

    pub(crate) fn has_looked_for_environment(&self) -> bool {
        self.environment.get().is_some()
    }

    pub(crate) fn is_outlined(&self, top: &str) -> bool {
        self.outlined.contains(top)
    }

    pub(crate) fn environment(&self) -> &Environment {
        self.environment.get_or_init(|| self.discover())
    }

    fn discover(&self) -> Environment {
        let mut found = discover(&self.root, self.python.as_deref());
        let ahead = self.ahead.iter().map(|it| it.to_string_lossy().replace('\\', "/"));
        found.site_packages.splice(..0, ahead);
        found
    }

    /// What the user should know about an environment that they named, or, with `open_sites`,
    /// about having none.
    pub(crate) fn note(&self, open_sites: bool) -> Option<String> {
        let environment =
            (open_sites || self.python.is_some() || std::env::var_os("VIRTUAL_ENV").is_some())
                .then(|| self.environment())?;
        let is_missing = open_sites && environment.site_packages.len() == self.ahead.iter().len();
        environment.note.clone().or_else(|| {
            is_missing.then(|| {
                "no Python environment was found; with --python, installed packages may settle \
                 more sites"
                    .to_owned()
            })
        })
    }

    /// The path of a library's file from the folder that it is installed in.
    pub(crate) fn shorten<'a>(&self, path: &'a str) -> &'a str {
        self.environment()
            .folders()
            .find_map(|folder| super::paths::below(path, folder))
            .unwrap_or(path)
    }

    pub(crate) fn read(&self, place: Place, path: &str) -> io::Result<Vec<u8>> {
        match place {
            Place::Stdlib => {
                ty_vendored::file_system().read_to_string(path).map(String::into_bytes)
            }
            _ if let Some(outline) = self.outlines.get(path) => Ok(outline.clone().into_bytes()),
            _ => {
                self.footprint.note(path);
                read_limited(Path::new(path))
            }
        }
    }

    pub(super) fn exists(&self, place: Place, path: &str) -> bool {
        match place {
            Place::Stdlib => ty_vendored::file_system().exists(path),
            _ if path.starts_with(OUTLINES) => self.outlines.contains_key(path),
            _ => self.listing(super::paths::parent(path)).contains(super::paths::name(path)),
        }
    }

    /// The names in an installed folder.
    pub(crate) fn listing(&self, folder: &str) -> Arc<FxHashSet<String>> {
        if let Some(names) = self.listings.lock().get(folder) {
            return Arc::clone(names);
        }
        self.footprint.note(folder);
        let children = fs::read_dir(folder).into_iter().flatten().flatten();
        let names =
            Arc::new(children.filter_map(|child| child.file_name().into_string().ok()).collect());
        self.listings.lock().insert(folder.to_owned(), Arc::clone(&names));
        names
    }
}

fn discover(root: &Path, python: Option<&Path>) -> Environment {
    let Some(root) = SystemPath::from_std_path(root) else { return Environment::default() };
    let system = OsSystem::new(root);
    let open = |path: &SystemPath| {
        PythonEnvironment::new(path, SysPrefixPathOrigin::PythonCliFlag, &system)
    };
    let variable =
        |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let mut note = None;
    let named = python
        .map(|path| ("--python", path.to_owned()))
        .or_else(|| Some(("VIRTUAL_ENV", variable("VIRTUAL_ENV")?)));
    let named = named.and_then(|(origin, path)| {
        let found = SystemPath::from_std_path(&path).and_then(|path| open(path).ok());
        let found = found.filter(|found| found.site_packages_paths(&system).is_ok());
        if found.is_none() {
            note = Some(format!(
                "{origin} names `{}`, which is not a usable Python environment",
                path.display()
            ));
        }
        found
    });
    let local = || {
        let in_conda = std::env::var("CONDA_DEFAULT_ENV").is_ok_and(|name| name != "base");
        [".venv", "venv"]
            .into_iter()
            .filter(|_| !in_conda)
            .find_map(|name| open(&root.join(name)).ok())
    };
    let own = named.or_else(local);
    let is_own = own.is_some();
    let found = own.or_else(|| PythonEnvironment::discover(Some(root), &system).ok().flatten());
    let Some((found, folders)) = found
        .and_then(|found| found.site_packages_paths(&system).ok().map(|folders| (found, folders)))
    else {
        return Environment { note, ..Environment::default() };
    };
    let version = found
        .python_version_from_metadata()
        .cloned()
        .or_else(|| folders.python_version_from_layout());
    let site_packages: Vec<_> =
        folders.into_vec().iter().map(|folder| folder.as_str().replace('\\', "/")).collect();
    let editable =
        site_packages.iter().flat_map(|folder| path_entries(Path::new(folder))).collect();
    let standard = found.real_stdlib_path(&system).ok().map(|it| it.as_str().replace('\\', "/"));
    let version = version.map(|version| version.version);
    Environment { site_packages, editable, version, standard, is_own, note }
}

fn path_entries(site_packages: &Path) -> Vec<String> {
    let children =
        fs::read_dir(site_packages).into_iter().flatten().flatten().map(|child| child.path());
    let mut files: Vec<_> = children
        .filter(|path| path.extension().is_some_and(|extension| extension == "pth"))
        .collect();
    files.sort();
    let text = files
        .iter()
        .filter_map(|file| fs::read_to_string(file).ok())
        .collect::<Vec<_>>()
        .join("\n");
    let lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with("import "));
    lines
        .filter_map(|line| {
            Some(fs::canonicalize(site_packages.join(line)).ok()?.to_str()?.replace('\\', "/"))
        })
        .collect()
}
