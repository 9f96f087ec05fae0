//! Pointing symbolic links elsewhere.

use std::fs;
use std::path::Path;

use super::{Doing, disk, platform};
use crate::{Refusal, RefusalCode, Relink};

const TEMPORARY: &str = ".renym-link";

/// Whether what lies at `path` is `link`, before the run or after it.
pub(super) fn is_ours(path: &Path, link: &Relink) -> bool {
    holds(path, &link.old) || holds(path, &link.new)
}

fn holds(path: &Path, target: &str) -> bool {
    fs::read_link(path).is_ok_and(|it| it.as_os_str() == target)
}

pub(super) fn redirect(root: &Path, link: &Relink) -> Result<(), Refusal> {
    let path = disk::guard_folder(root, &link.path)?;
    if !holds(&path, &link.old) {
        let message = format!("the link `{}` changed after the plan was made", link.path);
        return Err(Refusal::new(RefusalCode::StalePlan, message));
    }
    super::transaction::require_writable_folder(&path).doing("change the link", &path)?;
    point(&path, &link.new)
}

/// Takes back [`redirect`], if that happened.
pub(super) fn revert(root: &Path, link: &Relink) -> Result<(), Refusal> {
    let path = disk::guard_folder(root, &link.path)?;
    disk::remove_if_present(&path.with_file_name(TEMPORARY))?;
    let is_gone = path.symlink_metadata().is_err() && path.parent().is_some_and(Path::is_dir);
    if holds(&path, &link.new) || is_gone { point(&path, &link.old) } else { Ok(()) }
}

fn point(path: &Path, target: &str) -> Result<(), Refusal> {
    let temporary = path.with_file_name(TEMPORARY);
    platform::make_link_like(path, target, &temporary)
        .and_then(|()| fs::rename(&temporary, path))
        .doing("change the link", path)?;
    disk::sync_parents(&[path])
}
