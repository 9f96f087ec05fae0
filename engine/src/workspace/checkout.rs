//! Parts of a git repository that are not on disk.

use std::fs;
use std::path::Path;

/// A sentence for each way in which the checkout at `root` hides files from a search.
pub(crate) fn hidden_by_checkout(root: &Path) -> Vec<String> {
    let settings = |path: &str| {
        let text = fs::read_to_string(root.join(path)).unwrap_or_default();
        text.lines()
            .filter_map(|line| line.split_once('='))
            .map(|(key, value)| (key.trim().to_lowercase(), value.trim().to_owned()))
            .collect::<Vec<_>>()
    };
    let is_sparse = root.join(".git/info/sparse-checkout").exists()
        && [".git/config", ".git/config.worktree"]
            .into_iter()
            .flat_map(settings)
            .any(|(key, value)| key == "sparsecheckout" && value == "true");
    let submodules = settings(".gitmodules")
        .into_iter()
        .filter(|(key, path)| key == "path" && !root.join(path).join(".git").exists());
    let absent = submodules.map(|(_, path)| {
        format!("the submodule {path} is not checked out, so it was not searched")
    });
    is_sparse
        .then(|| "this is a sparse checkout, so files outside it were not searched".to_owned())
        .into_iter()
        .chain(absent)
        .collect()
}
