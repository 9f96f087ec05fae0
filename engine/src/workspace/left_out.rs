//! What lies on disk beside the workspace's own files, where git ignores it.

use std::sync::Arc;
use std::{fs, io};

use super::walk::{ENVIRONMENT_MARKS, SKIPPED};
use super::{Footprint, Tree, paths};

/// How many entries of one ignored folder are looked at. It may hold any amount of data.
pub(crate) const MAX_IGNORED_ENTRIES: usize = 5000;

impl Tree {
    /// The name of each thing in `folder` but caches, and whether it is a folder. Sorted.
    pub(crate) fn children_on_disk(&self, folder: &str, limit: usize) -> Vec<(String, bool)> {
        self.look_unnoted();
        self.children(folder, limit)
    }

    fn children(&self, folder: &str, limit: usize) -> Vec<(String, bool)> {
        let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        let mut children: Vec<_> = (entries.take(limit))
            .filter_map(|it| {
                Some((it.file_name().into_string().ok()?, it.file_type().ok()?.is_dir()))
            })
            .filter(|(name, _)| !SKIPPED.contains(&&**name))
            .collect();
        children.sort();
        children
    }

    /// The ignored Python files, and the ignored folders that were too large to search in full.
    /// Installed packages, hidden folders and the folders that `is_copy` picks by name are left out.
    pub(crate) fn ignored_sources(
        &self,
        is_copy: impl Fn(&str) -> bool,
        footprint: &Footprint,
    ) -> (Vec<String>, Vec<Arc<str>>) {
        let (mut sources, mut too_large) = (Vec::new(), Vec::new());
        for top in self.ignored.keys() {
            let mut pending =
                std::collections::VecDeque::from([(top.to_string(), !paths::is_python(top))]);
            let mut left = MAX_IGNORED_ENTRIES;
            while let Some((path, is_folder)) = pending.pop_front() {
                let name = paths::name(&path);
                if name.starts_with('.') || self.exclude.is_match(&path) {
                    continue;
                }
                if !is_folder {
                    sources.extend(paths::is_python(&path).then_some(path));
                } else if !matches!(name, "node_modules" | "site-packages") && !is_copy(name) {
                    let folder = self.root.join(&path);
                    footprint.note(&folder);
                    if ENVIRONMENT_MARKS.iter().any(|it| folder.join(it).exists()) {
                        continue;
                    }
                    let children = self.children(&path, left);
                    left -= children.len();
                    pending
                        .extend(children.into_iter().map(|it| (paths::join(&path, &it.0), it.1)));
                }
            }
            too_large.extend((left == 0).then(|| Arc::clone(top)));
        }
        (sources, too_large)
    }

    pub(crate) fn read_ignored(&self, path: &str, footprint: &Footprint) -> io::Result<Vec<u8>> {
        footprint.note(self.on_disk(path));
        if self.buffer(path).is_some() { self.read(path) } else { self.read_listed(path) }
    }
}
