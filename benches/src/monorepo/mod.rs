//! A seeded monorepo whose right answers are known by construction.
//!
//! A shared library defines the targets, and services use them. The templates mark each true use
//! as `«name»`. Namesakes, comments and strings that spell the same names go unmarked.

mod templates;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use fastrand::Rng;

/// A function with the same number of uses in every tree of 1,000 files or more.
pub const FUNCTION: &str = "commons.text:normalize_label";
/// A method with overrides and namesakes, whose uses are as steady as [`FUNCTION`]'s.
pub const METHOD: &str = "commons.store:Repository.flush_pending";
/// A class that half of the modules use, so its uses grow with the tree.
pub const CLASS: &str = "commons.context:RequestContext";
/// How many [`helper`] targets there are.
pub const HELPERS: usize = 100;
/// The globs of the source roots. The tree's `renym.toml` has them too.
pub const ROOTS: [&str; 2] = ["libs/*/src", "services/*/src"];
/// The fewest Python files that a tree can have.
pub const MIN_FILES: usize = 10;

const STEADY_USERS: usize = 200;
const HELPER_USERS: usize = 8;
const MODULES_PER_PACKAGE: usize = 25;
const PACKAGES_PER_SERVICE: usize = 20;

/// One of many small functions, for long manifests.
pub fn helper(index: usize) -> String {
    format!("commons.helpers:derive_metric_{index}")
}

/// The last part of a target.
pub fn name_of(target: &str) -> &str {
    target.rsplit(['.', ':']).next().unwrap_or(target)
}

/// A file, and the offset of a use in it.
pub type Site = (String, u64);

/// A generated tree.
pub struct Monorepo {
    /// The folder that holds it.
    pub root: PathBuf,
    /// A module that uses [`FUNCTION`], [`METHOD`] and [`CLASS`].
    pub busy_file: String,
    uses: BTreeMap<String, BTreeSet<Site>>,
}

/// What one service module uses.
#[derive(Clone, Default)]
struct Needs {
    function: bool,
    method: bool,
    class: bool,
    namesakes: bool,
    helpers: Vec<usize>,
}

impl Monorepo {
    /// Writes `files` Python files, and at least [`MIN_FILES`], into the empty folder `root`.
    pub fn generate(root: &Path, files: usize, seed: u64) -> io::Result<Self> {
        let mut repo =
            Self { root: root.to_owned(), busy_file: String::new(), uses: BTreeMap::new() };
        let mut rng = Rng::with_seed(seed);
        repo.write("renym.toml", &format!("roots = {ROOTS:?}\n"))?;
        let library = templates::library();
        for (name, text) in &library {
            repo.write(&format!("libs/commons/src/commons/{name}"), text)?;
        }

        let (packages, modules) = layout(files.max(MIN_FILES) - library.len());
        for path in packages {
            repo.write(&path, "")?;
        }
        repo.busy_file.clone_from(&modules[0]);
        for (index, needs) in assign(&mut rng, modules.len()).iter().enumerate() {
            let has_sibling = index % MODULES_PER_PACKAGE != 0;
            repo.write(&modules[index], &templates::module(&mut rng, index, has_sibling, needs))?;
        }
        Ok(repo)
    }

    /// Every site that a rename of `targets` must edit. It must edit no other.
    pub fn expected<S: AsRef<str>>(&self, targets: &[S]) -> BTreeSet<Site> {
        let each = targets.iter().filter_map(|target| self.uses.get(name_of(target.as_ref())));
        each.flatten().cloned().collect()
    }

    fn write(&mut self, path: &str, marked: &str) -> io::Result<()> {
        let mut text = String::with_capacity(marked.len());
        for (index, piece) in marked.split(['«', '»']).enumerate() {
            if index % 2 == 1 {
                let site = (path.to_owned(), text.len() as u64);
                self.uses.entry(piece.to_owned()).or_default().insert(site);
            }
            text += piece;
        }
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        fs::write(path, text)
    }
}

/// The paths of the `__init__.py` files and of the modules, `count` in all.
fn layout(count: usize) -> (Vec<String>, Vec<String>) {
    let (mut packages, mut modules) = (Vec::new(), Vec::new());
    while packages.len() + modules.len() < count {
        let (index, package) = (modules.len(), modules.len() / MODULES_PER_PACKAGE);
        let service = package / PACKAGES_PER_SERVICE;
        let top = format!("services/service_{service}/src/service_{service}");
        let folder = format!("{top}/area_{package}");
        let opened =
            [(&top, MODULES_PER_PACKAGE * PACKAGES_PER_SERVICE), (&folder, MODULES_PER_PACKAGE)];
        let opened = opened.iter().filter(|(_, size)| index % size == 0);
        packages.extend(opened.map(|(folder, _)| format!("{folder}/__init__.py")));
        packages.truncate(count - index);
        if packages.len() + index < count {
            modules.push(format!("{folder}/unit_{index}.py"));
        }
    }
    (packages, modules)
}

/// The first module uses all three main targets, and the rest of the uses are drawn.
fn assign(rng: &mut Rng, modules: usize) -> Vec<Needs> {
    let mut needs = vec![Needs::default(); modules];
    let mut draw = |count: usize| rng.choose_multiple(1..modules, count);
    let steady = STEADY_USERS.min(modules / 4);
    draw(steady).into_iter().chain([0]).for_each(|index| needs[index].function = true);
    draw(steady).into_iter().chain([0]).for_each(|index| needs[index].method = true);
    draw(modules / 2).into_iter().chain([0]).for_each(|index| needs[index].class = true);
    for index in draw(steady / 2) {
        needs[index].namesakes = true;
    }
    for helper in 0..HELPERS {
        for index in draw(HELPER_USERS.min(modules / 10)) {
            needs[index].helpers.push(helper);
        }
    }
    needs
}
