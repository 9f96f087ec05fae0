//! Finds the changes to a workspace's files that no event reports.
//!
//! A write is reported only to the folder of the name that was opened. So a file that is known to
//! have another name is looked at every time. Since it can also gain one in silence, all files are
//! looked at in turn.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use crate::workspace::{Stamp, Tree, has_other_names};

/// How many files are looked at in one turn, which takes about a millisecond.
const TURN: usize = 1000;

#[derive(Default)]
pub(super) struct Audit {
    stamps: IndexMap<Arc<str>, Option<Stamp>, FxBuildHasher>,
    linked: BTreeSet<Arc<str>>,
    next: usize,
    /// A new hard link may be to any file.
    has_new_link: bool,
    /// What a turn that was taken early has found.
    early: Option<Vec<Arc<str>>>,
}

impl Audit {
    pub(super) fn new(tree: &Tree) -> Self {
        let mut audit = Self::default();
        audit.note(tree, &Vec::from_iter(tree.files.keys().cloned()));
        Self { has_new_link: false, ..audit }
    }

    /// Call it when `paths` have been taken in, before they are read.
    pub(super) fn note(&mut self, tree: &Tree, paths: &[Arc<str>]) {
        let look = |path: &Arc<str>| {
            let on_disk = tree.files.contains_key(path).then(|| tree.on_disk(path))?;
            let Ok(own) = fs::symlink_metadata(&on_disk) else { return Some((None, false)) };
            Some(match own.is_symlink() {
                true => (Stamp::at(on_disk), true),
                false => (Some(Stamp::of(&own)), has_other_names(&own)),
            })
        };
        let found: Vec<_> = paths.par_iter().with_min_len(256).map(look).collect();
        for (path, found) in paths.iter().zip(found) {
            match found {
                Some((stamp, _)) => self.stamps.insert(Arc::clone(path), stamp),
                None => self.stamps.swap_remove(path),
            };
            match found {
                Some((_, true)) => self.has_new_link |= self.linked.insert(Arc::clone(path)),
                _ => drop(self.linked.remove(path)),
            }
        }
    }

    /// Takes the next turn now, so that the next question need not wait for it. Where one turn sees
    /// every file, it is left until then, so that it misses nothing.
    pub(super) fn turn_early(&mut self, tree: &Tree) {
        if self.stamps.len() > TURN && self.early.is_none() {
            self.early = Some(self.turn(tree, TURN));
        }
    }

    /// The files and symbolic links that have changed since they were noted.
    pub(super) fn changes(&mut self, tree: &Tree) -> Vec<PathBuf> {
        let mut changed = match (std::mem::take(&mut self.has_new_link), self.early.take()) {
            (true, _) => self.turn(tree, self.stamps.len()),
            (false, early) => early.unwrap_or_else(|| self.turn(tree, TURN.min(self.stamps.len()))),
        };
        changed.extend(differing(
            tree,
            self.linked.iter().filter_map(|it| self.stamps.get_key_value(it)),
        ));
        changed.iter().chain(tree.redirected_links()).map(|it| PathBuf::from(&**it)).collect()
    }

    fn turn(&mut self, tree: &Tree, count: usize) -> Vec<Arc<str>> {
        let total = self.stamps.len();
        let files =
            (self.next..self.next + count).filter_map(|at| self.stamps.get_index(at % total));
        let changed = differing(tree, files);
        self.next = (self.next + count) % total.max(1);
        changed
    }
}

fn differing<'a>(
    tree: &Tree,
    files: impl Iterator<Item = (&'a Arc<str>, &'a Option<Stamp>)>,
) -> Vec<Arc<str>> {
    let files = Vec::from_iter(files).into_par_iter().with_min_len(256);
    let changed = files.filter(|(path, stamp)| Stamp::at(tree.on_disk(path)) != **stamp);
    changed.map(|(path, _)| Arc::clone(path)).collect()
}
