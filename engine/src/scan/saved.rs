//! The word sets of a tree's files in the cache, each under its file's path and stamp.
//!
//! They are one entry, since a search needs them all. They do not go by content, since reading a
//! file to hash it is most of the cost of making its set.

use std::sync::atomic::Ordering;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::words::{Summary, SummaryRef};
use crate::cache::Key;
use crate::workspace::Tree;

/// The entry is written again once one file in this many is missing from it.
const STALE_SHARE: usize = 200;

fn key(tree: &Tree) -> Key {
    Key::new("words", &tree.root)
}

/// Gives each unchanged file its summary, unless that has been done.
pub(super) fn load(tree: &Tree) {
    let take_in = |bytes: &[u8]| {
        let saved: Vec<(u64, SummaryRef)> = postcard::from_bytes(bytes).ok()?;
        let saved = FxHashMap::from_iter(saved);
        let take = |position: &usize| {
            let (path, entry) = tree.files.get_index(*position)?;
            let summary = saved.get(&entry.stamp?.with_path(path))?.to_owned();
            entry.memory.words.set((summary, entry.stamp)).ok()
        };
        let positions = (0..tree.files.len()).into_par_iter().with_min_len(1024);
        Some(tree.pool.install(|| positions.filter(|it| take(it).is_some()).count()))
    };
    tree.searches.saved.get_or_init(|| {
        tree.trusted.as_ref().and_then(|store| store.get(key(tree), take_in)).unwrap_or(0).into()
    });
}

pub(crate) fn save(tree: &Tree) {
    let (Some(store), Some(saved)) = (&tree.trusted, tree.searches.saved.get()) else { return };
    let summaries = || {
        let on_disk = tree.files.iter().filter(|(path, _)| tree.buffer(path).is_none());
        on_disk.filter_map(|(path, entry)| {
            let (summary, stamp): &(Summary, _) = entry.memory.words.get()?;
            Some((stamp.as_ref()?.with_path(path), summary))
        })
    };
    if summaries().count().saturating_sub(saved.load(Ordering::Relaxed))
        > tree.files.len() / STALE_SHARE
    {
        let all: Vec<_> = summaries().map(|(key, it)| (key, it.borrowed())).collect();
        saved.store(all.len(), Ordering::Relaxed);
        store.put_encoded(key(tree), postcard::to_stdvec(&all).ok());
    }
}
