//! Copies of a workspace.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::Workspace;
use crate::workspace::{copy_to, layout};
use crate::{Refusal, RefusalCode, Rewrite};

impl Workspace {
    /// Copies the project to the empty `folder`, with `rewrites` made. Returns the copy's source
    /// roots, outer ones first.
    pub fn copy_to(&self, folder: &Path, rewrites: &[Rewrite]) -> Result<Vec<PathBuf>, Refusal> {
        let rewrite = |it: &Rewrite| {
            let path = folder.join(&*it.path).canonicalize()?;
            match path.starts_with(folder.canonicalize()?) {
                true => fs::write(path, &it.after),
                false => Err(io::Error::other(format!("`{}` leads out of the project", it.path))),
            }
        };
        copy_to(&self.tree(), folder)
            .and_then(|()| rewrites.iter().try_for_each(rewrite))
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
