//! Lists the files of a workspace.
//!
//! The rules are `ignore`'s, but the traversal is here: a folder's listing already says whether it
//! has a `.gitignore` or is a virtual environment, which saves several system calls for each.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobSet;
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

use super::tree::Route;
use super::{Repository, paths};

const SKIPPED: &[&str] = &[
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

/// Whether the coming, going or changing of `path` changes what counts in its folder.
pub(crate) fn is_marker(path: &Path) -> bool {
    [".gitignore", "pyvenv.cfg", "conda-meta", ".git"].iter().any(|name| path.ends_with(name))
}

/// The ignore files that hold in a folder, nearest first.
#[derive(Clone, Default)]
pub(super) struct Rules(Option<Arc<(Gitignore, Rules)>>);

impl Rules {
    /// What a repository that holds `root` says before `root`'s own `.gitignore` does.
    pub(super) fn above(root: &Path) -> Self {
        let Some(Repository { top, common, .. }) = &Repository::around(root) else {
            return Self::default();
        };
        let parents: Vec<_> =
            root.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).collect();
        let mut rules = Self::default().with(top, common.join("info/exclude"));
        for folder in parents.into_iter().rev() {
            rules = rules.with(folder, ".gitignore");
        }
        // A root that the repository ignores is no part of it.
        if root
            .ancestors()
            .take_while(|folder| *folder != top)
            .any(|folder| rules.ignores(folder, true))
        {
            Self::default()
        } else {
            rules
        }
    }

    fn with(self, folder: &Path, file: impl AsRef<Path>) -> Self {
        let mut builder = GitignoreBuilder::new(folder);
        // Like git, go on with the lines that are valid.
        builder.add(folder.join(file));
        match builder.build() {
            Ok(rules) if !rules.is_empty() => Self(Some(Arc::new((rules, self)))),
            _ => self,
        }
    }

    fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut next = self;
        while let Some(link) = &next.0 {
            match link.0.matched(path, is_folder) {
                Match::None => next = &link.1,
                found => return found.is_ignore(),
            }
        }
        false
    }
}

#[derive(Default)]
pub(super) struct Listing {
    pub(super) files: Vec<(Arc<str>, Route)>,
    pub(super) folders: Vec<(Arc<str>, Rules)>,
    /// Symbolic links, and the paths inside the root that they stand for.
    pub(super) links: Vec<(Arc<str>, Arc<str>)>,
    /// Every symbolic link, ignored or not, with where it leads.
    pub(super) symlinks: Vec<(Arc<str>, Option<PathBuf>)>,
    /// The folders that are left out for what they hold: environments and other work trees.
    pub(super) foreign: Vec<(Arc<str>, ())>,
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
}

pub(super) struct Walk<'a> {
    root: &'a Path,
    exclude: &'a GlobSet,
    /// One listing for each folder. A single one would be copied again and again as it grew.
    found: Mutex<Vec<Listing>>,
}

impl<'a> Walk<'a> {
    /// Lists `path` and all that it holds, under the `rules` of its folder.
    pub(super) fn run(
        root: &'a Path,
        exclude: &'a GlobSet,
        pool: &rayon::ThreadPool,
        path: &str,
        rules: &Rules,
    ) -> Listing {
        let walk = Self { root, exclude, found: Mutex::default() };
        let on_disk = if path.is_empty() { root.to_owned() } else { root.join(path) };
        let place = Place { path, name: paths::name(path), on_disk: &on_disk };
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
        Place { path, name, on_disk }: Place,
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
        let left_out = || {
            SKIPPED.contains(&name)
                || rules.ignores(on_disk, kind.is_dir())
                || self.exclude.is_match(path)
        };
        if !path.is_empty() && left_out() {
            return;
        }
        let path = Arc::<str>::from(path);
        if kind.is_dir() {
            let (on_disk, rules) = (on_disk.to_owned(), rules.clone());
            scope.spawn(move |scope| self.list(scope, path, on_disk, rules));
        } else if kind.is_file() {
            let exact = path.is_ascii()
                || !path.contains(char::REPLACEMENT_CHARACTER)
                || on_disk.to_str().is_some();
            let route =
                if exact { Route::Direct } else { Route::NotUtf8(Box::new(on_disk.into())) };
            found.files.push((path, route));
        } else if kind.is_symlink() {
            match fs::canonicalize(on_disk) {
                Ok(real) => match paths::from_disk(self.root, &real) {
                    Some(inside) => found.links.push((path, inside.into())),
                    None if real.is_dir() => found
                        .skipped
                        .push((path, "it links to a folder outside the root".to_owned())),
                    None if real.is_file() && paths::is_python(&path) => {
                        found.files.push((path, Route::LinkOut))
                    }
                    None => {}
                },
                Err(error) => {
                    found.skipped.push((path, format!("the symbolic link leads nowhere: {error}")))
                }
            }
        }
    }

    /// Whether `folder` is a second checkout of the root's own repository.
    fn is_other_work_tree(&self, folder: &Path) -> bool {
        let common = |folder| Repository::around(folder).map(|it| it.common);
        common(folder).is_some_and(|it| Some(it) == common(self.root))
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
                .map(|child| child.and_then(|child| Ok((child.file_name(), child.file_type()?))))
                .collect::<Result<Vec<_>, _>>()
        });
        match children {
            Err(error) => {
                found.skipped.push((folder, format!("the folder cannot be listed: {error}")))
            }
            Ok(children) => {
                let has = |wanted: &str| children.iter().any(|(name, _)| name == wanted);
                let is_foreign = || {
                    has("pyvenv.cfg")
                        || has("conda-meta")
                        || has(".git") && self.is_other_work_tree(&on_disk)
                };
                if !folder.is_empty() && is_foreign() {
                    found.foreign.push((folder, ()));
                    return self.found.lock().push(found);
                }
                // Like git, do not follow a link to an ignore file.
                if children.iter().any(|(name, kind)| name == ".gitignore" && kind.is_file()) {
                    rules = rules.with(&on_disk, ".gitignore");
                }
                // Most children are files that need neither path kept, so two buffers serve all.
                let (mut path, mut child) = (String::new(), PathBuf::new());
                let separator = if folder.is_empty() { "" } else { "/" };
                found.files.reserve(children.len());
                for (exact, kind) in &children {
                    let name = &*exact.to_string_lossy();
                    path.clear();
                    path.extend([&folder, separator, name]);
                    child.clone_from(&on_disk);
                    child.push(exact);
                    let place = Place { path: &path, name, on_disk: &child };
                    self.visit(scope, place, *kind, &rules, &mut found);
                }
                found.folders.push((folder, rules));
            }
        }
        self.found.lock().push(found);
    }
}
