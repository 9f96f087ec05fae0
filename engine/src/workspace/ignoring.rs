//! What git ignores, and the ignored files that are part of the workspace all the same.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder, Glob};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Repository, Stamp, paths};

pub(crate) const IGNORE_FILE: &str = ".gitignore";

/// The ignore files that hold in a folder, nearest first.
#[derive(Clone, Default)]
pub(crate) struct Rules {
    files: Option<Arc<(Gitignore, Rules)>>,
    /// The top of the folder's work tree.
    top: Option<Arc<Path>>,
    /// Whether the folder itself is ignored, and with it all that it holds.
    pub(super) is_ignored: bool,
    pub(super) is_package: bool,
}

impl Rules {
    /// What holds at the top of a work tree before its `.gitignore` does.
    pub(super) fn of(Repository { top, common, .. }: &Repository) -> Self {
        Self { top: Some(top.as_path().into()), ..Self::default() }
            .with(top, common.join("info/exclude"))
    }

    /// What a repository that holds `root` says before `root`'s own `.gitignore` does.
    pub(crate) fn above(root: &Path) -> Self {
        let Some(repository) = &Repository::around(root) else { return Self::default() };
        let inside = || root.ancestors().take_while(|folder| folder.starts_with(&repository.top));
        let parents: Vec<_> = inside().skip(1).collect();
        let rules = (parents.into_iter().rev())
            .fold(Self::of(repository), |rules, folder| rules.with(folder, IGNORE_FILE));
        // A root that the repository ignores is no part of it.
        if inside().any(|it| it != repository.top && rules.pattern(it, true).is_some()) {
            Self::default()
        } else {
            rules
        }
    }

    pub(crate) fn with(self, folder: &Path, file: impl AsRef<Path>) -> Self {
        let mut builder = GitignoreBuilder::new(folder);
        // Like git, go on with the lines that are valid.
        builder.add(folder.join(file));
        self.with_patterns(&builder)
    }

    /// The rules in `folder` if its ignore file, now at `origin`, had this `text`.
    pub(crate) fn with_text(self, folder: &Path, origin: &Path, text: &str) -> Self {
        let mut builder = GitignoreBuilder::new(folder);
        for line in text.trim_start_matches('\u{feff}').lines() {
            _ = builder.add_line(Some(origin.to_owned()), line);
        }
        self.with_patterns(&builder)
    }

    fn with_patterns(self, builder: &GitignoreBuilder) -> Self {
        match builder.build() {
            Ok(patterns) if !patterns.is_empty() => {
                Self { files: Some(Arc::new((patterns, self.clone()))), ..self }
            }
            _ => self,
        }
    }

    /// The pattern that ignores `path`, which lies in the rules' folder.
    pub(crate) fn pattern(&self, path: &Path, is_folder: bool) -> Option<&Glob> {
        let mut next = self;
        while let Some(link) = &next.files {
            match link.0.matched(path, is_folder) {
                Match::None => next = &link.1,
                Match::Ignore(pattern) => return Some(pattern),
                Match::Whitelist(_) => break,
            }
        }
        None
    }
}

/// Whether an ignore file leaves out the file at `path`, or a folder on the way to it.
pub(crate) fn is_ignored(root: &Path, path: &str) -> bool {
    let (mut rules, mut place) = (Rules::above(root), root.to_owned());
    path.split('/').any(|name| {
        rules = std::mem::take(&mut rules).with(&place, IGNORE_FILE);
        place.push(name);
        rules.pattern(&place, place.is_dir()).is_some()
    })
}

/// The ignored paths that count: those that git tracks, and those that the user names.
#[derive(Default)]
pub(super) struct Admitted {
    pub(super) named: Vec<String>,
    /// By the top of a work tree. Git is asked only once something there is ignored.
    tracked: Mutex<FxHashMap<Arc<Path>, Tracked>>,
}

struct Tracked {
    index: PathBuf,
    stamp: Option<Stamp>,
    paths: BTreeSet<Box<str>>,
}

impl Tracked {
    fn read(top: &Path) -> Self {
        let index = Repository::around(top).map(|it| it.own.join("index")).unwrap_or_default();
        let stamp = Stamp::at(&index);
        let mut git = git_in(top);
        git.args(["ls-files", "-z"]).stdin(Stdio::null());
        // Without git's answer these files are only ignored, and a plan warns of each that matters.
        let listed = stamp.and_then(|_| git.output().ok()).map(|it| it.stdout).unwrap_or_default();
        let paths =
            String::from_utf8_lossy(&listed).split_terminator('\0').map(Box::from).collect();
        Self { index, stamp, paths }
    }

    fn has(&self, path: &str) -> bool {
        let inside: Box<str> = format!("{path}/").into();
        self.paths.contains(path)
            || self.paths.range(inside.clone()..).next().is_some_and(|it| it.starts_with(&*inside))
    }
}

impl Admitted {
    pub(super) fn new(named: Vec<String>) -> Self {
        Self { named, ..Self::default() }
    }

    /// Whether the file `path` counts, or something in the folder `path` does.
    pub(super) fn has(&self, path: &str, on_disk: &Path, rules: &Rules) -> bool {
        self.named.iter().any(|it| paths::below(it, path).is_some()) || self.tracks(on_disk, rules)
    }

    pub(super) fn tracks(&self, on_disk: &Path, rules: &Rules) -> bool {
        let Some(top) = &rules.top else { return false };
        let mut all = self.tracked.lock();
        let tracked = all.entry(Arc::clone(top)).or_insert_with(|| Tracked::read(top));
        paths::from_disk(top, on_disk).is_some_and(|path| tracked.has(&path))
    }

    /// Asks git again where its index has changed. Returns whether it now tracks other files.
    pub(super) fn refresh(&self) -> bool {
        let mut has_changed = false;
        for (top, known) in self.tracked.lock().iter_mut() {
            if Stamp::at(&known.index) != known.stamp {
                let now = Tracked::read(top);
                has_changed |= now.paths != known.paths;
                *known = now;
            }
        }
        has_changed
    }
}

/// A call of git that takes no lock which it can do without, and starts no file system monitor.
pub(crate) fn git_in(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command
        .args(["--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"])
        .current_dir(folder);
    command
}
