//! Lists the files of a workspace.
//!
//! The rules are `ignore`'s, but the traversal is here: a folder's listing already says whether it
//! has a `.gitignore` or is a virtual environment, which saves several system calls for each.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobSet;
use parking_lot::Mutex;

use super::ignoring::{Admitted, IGNORE_FILE, Rules};
use super::tree::{Route, Tree};
use super::{Repository, Stamp, paths};

pub(super) const SKIPPED: &[&str] = &[
    ".git",
    ".hg",
    ".svn",
    ".renym",
    "__pycache__",
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
];

/// How the names of a write's temporary files start.
const TEMPORARY: &str = ".renym-";

/// What a folder holds if it is a virtual environment.
pub(super) const ENVIRONMENT_MARKS: [&str; 2] = ["pyvenv.cfg", "conda-meta"];

/// Whether the coming, going or changing of `path` changes what counts in its folder.
pub(crate) fn is_marker(path: &Path) -> bool {
    [IGNORE_FILE, ".git"].iter().chain(&ENVIRONMENT_MARKS).any(|name| path.ends_with(name))
}

#[derive(Default)]
pub(super) struct Listing {
    pub(super) files: Vec<(Arc<str>, Route, Option<Stamp>)>,
    pub(super) folders: Vec<(Arc<str>, Rules)>,
    /// Symbolic links, and the paths inside the root that they stand for.
    pub(super) links: Vec<(Arc<str>, Arc<str>)>,
    /// Every symbolic link, ignored or not, with where it leads.
    pub(super) symlinks: Vec<(Arc<str>, Option<PathBuf>)>,
    /// The folders that are left out for what they hold or lack: environments, other work trees,
    /// and a package's ignored folders that are no packages.
    pub(super) foreign: Vec<(Arc<str>, ())>,
    /// The folders and Python files that are left out because git ignores them.
    pub(super) ignored: Vec<(Arc<str>, ())>,
    /// Paths that could not be listed, and why.
    pub(super) skipped: Vec<(Arc<str>, String)>,
}

impl Listing {
    fn join(parts: Vec<Self>) -> Self {
        let mut all = Self::default();
        all.files.reserve(parts.iter().map(|part| part.files.len()).sum());
        for part in parts {
            all.files.extend(part.files);
            all.folders.extend(part.folders);
            all.links.extend(part.links);
            all.symlinks.extend(part.symlinks);
            all.foreign.extend(part.foreign);
            all.ignored.extend(part.ignored);
            all.skipped.extend(part.skipped);
        }
        all
    }
}

/// Something that a walk has come to.
struct Place<'a> {
    path: &'a str,
    name: &'a str,
    on_disk: &'a Path,
    /// Its entry in its folder, if its stamp is wanted.
    entry: Option<&'a fs::DirEntry>,
}

pub(super) struct Walk<'a> {
    root: &'a Path,
    exclude: &'a GlobSet,
    admitted: &'a Admitted,
    takes_stamps: bool,
    /// One listing for each folder. A single one would be copied again and again as it grew.
    found: Mutex<Vec<Listing>>,
}

impl<'a> Walk<'a> {
    /// Lists `path` and all that it holds, under the `rules` of its folder.
    pub(super) fn run(tree: &'a Tree, path: &str, rules: &Rules, takes_stamps: bool) -> Listing {
        let Tree { root, exclude, admitted, pool, .. } = tree;
        let walk = Self { root, exclude, admitted, takes_stamps, found: Mutex::default() };
        let on_disk = if path.is_empty() { root.to_owned() } else { root.join(path) };
        let place = Place { path, name: paths::name(path), on_disk: &on_disk, entry: None };
        if let Ok(metadata) = fs::symlink_metadata(&on_disk) {
            let mut found = Listing::default();
            pool.in_place_scope(|scope| {
                walk.visit(scope, place, metadata.file_type(), rules, &mut found)
            });
            walk.found.lock().push(found);
        }
        Listing::join(walk.found.into_inner())
    }

    fn visit<'s>(
        &'s self,
        scope: &rayon::Scope<'s>,
        Place { path, name, on_disk, entry }: Place,
        kind: fs::FileType,
        rules: &Rules,
        found: &mut Listing,
    ) {
        if name.starts_with(TEMPORARY) {
            return;
        }
        if kind.is_symlink() && !self.exclude.is_match(path) {
            found.symlinks.push((path.into(), fs::canonicalize(on_disk).ok()));
        }
        if !path.is_empty() && (SKIPPED.contains(&name) || self.exclude.is_match(path)) {
            return;
        }
        let is_ignored = !path.is_empty()
            && (rules.is_ignored || rules.pattern(on_disk, kind.is_dir()).is_some());
        let path = Arc::<str>::from(path);
        if is_ignored {
            let is_python = kind.is_file() && paths::is_python(&path);
            // A package's modules are part of the program, whatever git makes of them.
            let is_module = rules.is_package
                && (is_python || kind.is_dir() && on_disk.join("__init__.py").is_file());
            if !is_module && !self.admitted.has(&path, on_disk, rules) {
                if kind.is_dir() && rules.is_package {
                    found.foreign.push((Arc::clone(&path), ()));
                }
                return found.ignored.extend((is_python || kind.is_dir()).then_some((path, ())));
            }
        }
        if kind.is_dir() {
            let (on_disk, mut rules) = (on_disk.to_owned(), rules.clone());
            rules.is_ignored = is_ignored;
            scope.spawn(move |scope| self.list(scope, path, on_disk, rules));
        } else if kind.is_file() {
            let exact = path.is_ascii()
                || !path.contains(char::REPLACEMENT_CHARACTER)
                || on_disk.to_str().is_some();
            let route =
                if exact { Route::Direct } else { Route::NotUtf8(Box::new(on_disk.into())) };
            let stamp = entry.and_then(|it| Stamp::settled(&it.metadata().ok()?));
            found.files.push((path, route, stamp));
        } else if kind.is_symlink() {
            match fs::canonicalize(on_disk) {
                Ok(real) => match paths::from_disk(self.root, &real) {
                    Some(inside) => found.links.push((path, inside.into())),
                    None if real.is_dir() => found
                        .skipped
                        .push((path, "it links to a folder outside the root".to_owned())),
                    None if real.is_file() && paths::is_python(&path) => {
                        found.files.push((path, Route::LinkOut, None))
                    }
                    None => {}
                },
                Err(error) => {
                    found.skipped.push((path, format!("the symbolic link leads nowhere: {error}")))
                }
            }
        }
    }

    /// Whether `repository` is a second checkout of the root's own.
    fn is_other_work_tree(&self, repository: &Repository) -> bool {
        Repository::around(self.root).is_some_and(|own| own.common == repository.common)
    }

    fn list<'s>(
        &'s self,
        scope: &rayon::Scope<'s>,
        folder: Arc<str>,
        on_disk: PathBuf,
        mut rules: Rules,
    ) {
        let mut found = Listing::default();
        let children = fs::read_dir(&on_disk).and_then(|children| {
            children
                .map(|child| {
                    child.and_then(|child| Ok((child.file_name(), child.file_type()?, child)))
                })
                .collect::<Result<Vec<_>, _>>()
        });
        match children {
            Err(error) => {
                found.skipped.push((folder, format!("the folder cannot be listed: {error}")))
            }
            Ok(children) => {
                let has = |wanted: &str| children.iter().any(|(name, ..)| name == wanted);
                if !folder.is_empty() && has(crate::cache::FILE_NAME) {
                    return;
                }
                let nested = (!folder.is_empty() && has(".git"))
                    .then(|| Repository::around(&on_disk))
                    .flatten();
                if !folder.is_empty() && ENVIRONMENT_MARKS.into_iter().any(has)
                    || nested.as_ref().is_some_and(|it| self.is_other_work_tree(it))
                {
                    found.foreign.push((folder, ()));
                    return self.found.lock().push(found);
                }
                // The patterns of one repository do not reach into another.
                rules = nested.as_ref().map_or(rules, Rules::of);
                // Like git, do not follow a link to an ignore file.
                if children.iter().any(|(name, kind, _)| name == IGNORE_FILE && kind.is_file()) {
                    rules = rules.with(&on_disk, IGNORE_FILE);
                }
                rules.is_package = has("__init__.py");
                // Most children are files that need neither path kept, so two buffers serve all.
                let (mut path, mut child) = (String::new(), PathBuf::new());
                let separator = if folder.is_empty() { "" } else { "/" };
                found.files.reserve(children.len());
                for (exact, kind, entry) in &children {
                    let name = &*exact.to_string_lossy();
                    path.clear();
                    path.extend([&folder, separator, name]);
                    child.clone_from(&on_disk);
                    child.push(exact);
                    let place = Place {
                        path: &path,
                        name,
                        on_disk: &child,
                        entry: self.takes_stamps.then_some(entry),
                    };
                    self.visit(scope, place, *kind, &rules, &mut found);
                }
                found.folders.push((folder, rules));
            }
        }
        self.found.lock().push(found);
    }
}
