//! Copies of a workspace.

use std::fs;
use std::path::{Path, PathBuf};

use super::Workspace;
use crate::workspace::{copy_to, layout};
use crate::{Refusal, RefusalCode, Rewrite};

impl Workspace {
    /// Copies the project to the empty `folder`, with `rewrites` made. Returns the copy's source
    /// roots, outer ones first.
    pub fn copy_to(&self, folder: &Path, rewrites: &[Rewrite]) -> Result<Vec<PathBuf>, Refusal> {
        let rewrite = |it: &Rewrite| {
            // Through a link, the write could reach a file outside the copy.
            let path = folder.join(&*it.path);
            let mode = fs::metadata(&path)?.permissions();
            fs::remove_file(&path)?;
            fs::write(&path, &it.after).and_then(|()| fs::set_permissions(&path, mode))
        };
        let is_inside = |it: &&Rewrite| {
            let parent = folder.join(&*it.path).parent().and_then(|it| it.canonicalize().ok());
            parent.zip(folder.canonicalize().ok()).is_some_and(|(it, copy)| it.starts_with(copy))
        };
        copy_to(&self.tree(), folder)
            .and_then(|()| rewrites.iter().filter(is_inside).try_for_each(rewrite))
            .map_err(|error| {
                Refusal::new(RefusalCode::WriteFailed, format!("cannot copy the project: {error}"))
            })?;
        self.ask(|db| {
            let layout = layout(db);
            let roots = layout.roots().into_iter().rev().filter(|it| !layout.is_package(it));
            roots.map(|it| folder.join(it)).collect()
        })
    }
}
