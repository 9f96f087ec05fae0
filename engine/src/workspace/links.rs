//! The symbolic links that moves would leave dangling, and the targets that mend them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use path_clean::PathClean;

use super::{Tree, paths};
use crate::report::{Move, Relink};

/// Covers each link that a move carries, and each that the tree lists. Sorted by path.
pub(crate) fn relinks(tree: &Tree, moves: &[Move]) -> Vec<Relink> {
    if moves.is_empty() {
        return Vec::new();
    }
    let root = &tree.root;
    let mut links: BTreeSet<String> = tree.symlinks.keys().map(|it| it.to_string()).collect();
    for folder in moves.iter().map(|it| root.join(&it.from)) {
        let walk = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
        let carried = walk.filter(|it| it.path_is_symlink());
        links.extend(carried.filter_map(|it| paths::from_disk(root, it.path())));
    }
    let moved = |path: &Path| {
        let pairs = moves.iter().map(|it| (&*it.from, &*it.to));
        Some(root.join(paths::after_moves(&paths::from_disk(root, path)?, pairs)?))
    };
    let relink = |path: String| {
        let link = root.join(&path);
        let old = fs::read_link(&link).ok()?;
        let new = retarget(&link, &old, moved)?;
        Some(Relink { path, old: old.into_os_string().into_string().ok()?, new })
    };
    links.into_iter().filter_map(relink).collect()
}

/// The target that leads from where `link` goes to where its `target` goes, if that is another.
fn retarget(
    link: &Path,
    target: &Path,
    moved: impl Fn(&Path) -> Option<PathBuf>,
) -> Option<String> {
    let spelled = link.parent()?.join(target);
    // The last part is not followed: a link to a link stays one.
    let real = spelled
        .file_name()
        .and_then(|name| Some(spelled.parent()?.canonicalize().ok()?.join(name)));
    let real = real.or_else(|| spelled.canonicalize().ok()).unwrap_or_else(|| spelled.clean());
    // A target such as `../shop/../data` needs `shop` to stay, although it does not lead there.
    let mut parts = target.components().skip_while(|it| !matches!(it, Component::Normal(_)));
    let is_roundabout = parts.any(|it| it == Component::ParentDir);
    // The way to a file that stays may lead through a link that moves.
    let to = moved(&real).or_else(|| moved(&spelled.clean()).filter(|_| !is_roundabout));
    let from = moved(link);
    let passes_a_source =
        is_roundabout && spelled.ancestors().skip(1).any(|it| moved(&it.clean()).is_some());
    if from.is_none() && to.is_none() && !passes_a_source {
        return None;
    }
    let folder = from.as_deref().unwrap_or(link).parent()?;
    let to = to.unwrap_or_else(|| if is_roundabout { real } else { spelled.clean() });
    if !is_roundabout && folder.join(target).clean() == to {
        return None;
    }
    if target.is_absolute() {
        to.into_os_string().into_string().ok()
    } else {
        Some(paths::way(folder, &to))
    }
}
