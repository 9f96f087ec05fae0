//! The git repository around a workspace, as far as its files tell without running git.

use std::fs;
use std::path::{Path, PathBuf};

use super::paths;

#[derive(PartialEq)]
pub(crate) struct Repository {
    /// The top of the work tree.
    pub(crate) top: PathBuf,
    /// The git folder of this work tree.
    pub(crate) own: PathBuf,
    /// The git folder that all of the repository's work trees share.
    pub(crate) common: PathBuf,
}

impl Repository {
    pub(crate) fn around(folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|it| it.join(".git").exists())?.to_owned();
        let entry = top.join(".git");
        let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
        let own = real(git_folder_named_in(&entry).map_or(entry, |it| top.join(it)));
        let shared = fs::read_to_string(own.join("commondir")).unwrap_or_default();
        Some(Self { common: real(own.join(shared.trim_end())), top, own })
    }

    pub(crate) fn is_sparse(&self) -> bool {
        let all = [self.common.join("config"), self.own.join("config.worktree")];
        let last = all.iter().flat_map(|it| settings(it)).rfind(|(key, _)| key == "sparsecheckout");
        self.own.join("info/sparse-checkout").exists()
            && last.is_some_and(|(_, value)| {
                matches!(&*value.to_lowercase(), "true" | "yes" | "on" | "1")
            })
    }

    /// Whether a sparse checkout takes in all of `root`, by a line for it or for a folder above.
    fn checks_out_all_of(&self, root: &Path) -> bool {
        let patterns =
            fs::read_to_string(self.own.join("info/sparse-checkout")).unwrap_or_default();
        let path = paths::from_disk(&self.top, root).unwrap_or_default();
        paths::ancestors(&path).chain([&*path]).any(|folder| {
            let (whole, exception) = (format!("/{folder}/"), format!("!/{folder}/"));
            patterns.lines().any(|it| it == whole) && !patterns.contains(&exception)
        })
    }
}

/// The path in the `.git` file of a submodule or a linked work tree.
pub(crate) fn git_folder_named_in(file: &Path) -> Option<PathBuf> {
    Some(fs::read_to_string(file).ok()?.strip_prefix("gitdir:")?.trim().into())
}

fn settings(file: &Path) -> Vec<(String, String)> {
    let text = fs::read_to_string(file).unwrap_or_default();
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    pairs.map(|(key, value)| (key.trim().to_lowercase(), value.trim().to_owned())).collect()
}

/// A sentence for each way in which the checkout at `root` hides files from a search.
pub(crate) fn hidden_by_checkout(root: &Path) -> Vec<String> {
    let repository = Repository::around(root);
    let is_sparse =
        repository.as_ref().is_some_and(|it| it.is_sparse() && !it.checks_out_all_of(root));
    let top = repository.as_ref().map_or(root, |it| &it.top);
    let submodules =
        settings(&top.join(".gitmodules")).into_iter().filter(|(key, _)| key == "path");
    let absent = submodules.map(|(_, path)| top.join(path)).filter(|it| !it.join(".git").exists());
    let absent = absent.filter_map(|it| paths::from_disk(root, &it));
    is_sparse
        .then(|| "this is a sparse checkout, so files outside it were not searched".to_owned())
        .into_iter()
        .chain(
            absent.map(|path| {
                format!("the submodule {path} is not checked out, so it was not searched")
            }),
        )
        .collect()
}
