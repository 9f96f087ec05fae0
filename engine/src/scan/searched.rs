//! Whether the searches that were made would find the same in files that have changed.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::search::{Among, search_in};
use crate::db::Db;
use crate::workspace::Tree;

/// The searches of a tree that has not changed, and what they found.
#[derive(Serialize, Deserialize)]
pub(crate) struct Searched {
    words: Vec<(String, Among)>,
    /// By the hash of a file's path, the sum of the hashes of the searches that found it. Sorted.
    sums: Vec<([u8; 8], [u8; 8])>,
}

fn hash(path: &str) -> [u8; 8] {
    xxh3_64(path.as_bytes()).to_le_bytes()
}

fn sums<'a>(hits: impl Iterator<Item = &'a [Arc<str>]>) -> FxHashMap<&'a str, u64> {
    let mut sums = FxHashMap::<_, u64>::default();
    for (position, paths) in (0_u64..).zip(hits) {
        let search = xxh3_64(&position.to_le_bytes());
        for path in paths {
            let sum = sums.entry(&**path).or_default();
            *sum = sum.wrapping_add(search);
        }
    }
    sums
}

impl Searched {
    /// `None` if a file could not be read, for a cause that may pass.
    pub(crate) fn of(tree: &Tree) -> Option<Self> {
        tree.searches.is_sure().then_some(())?;
        let found = tree.searches.found.lock();
        let all = sums(found.values().map(|(_, hits)| &**hits));
        let mut sums = Vec::from_iter(all.into_iter().map(|it| (hash(it.0), it.1.to_le_bytes())));
        sums.sort_unstable_by_key(|it| u64::from_le_bytes(it.0));
        Some(Self { words: found.keys().cloned().collect(), sums })
    }

    pub(crate) fn finds_the_same(&self, db: &dyn Db, paths: &[Arc<str>]) -> bool {
        let words: Vec<_> = self.words.iter().map(|(word, among)| (&**word, *among)).collect();
        let hits = search_in(db, &words, paths);
        let now = sums(hits.iter().map(|it| &**it));
        paths.iter().all(|path| {
            let key = u64::from_le_bytes(hash(path));
            let before = self.sums.binary_search_by_key(&key, |it| u64::from_le_bytes(it.0)).ok();
            before.map(|it| u64::from_le_bytes(self.sums[it].1)) == now.get(&**path).copied()
        })
    }
}

/// Whether each of this tree's searches would find the file at `path` just if it did before.
pub(crate) fn hits_stand(db: &dyn Db, path: &Arc<str>) -> bool {
    let known: Vec<_> = {
        let tree = db.shared().tree.read();
        let found = tree.searches.found.lock();
        found
            .iter()
            .map(|(word, (_, hits))| (word.clone(), hits.binary_search(path).is_ok()))
            .collect()
    };
    let words: Vec<_> = known.iter().map(|((word, among), _)| (&**word, *among)).collect();
    let hits = search_in(db, &words, std::slice::from_ref(path));
    // With none left, they may have been dropped to save memory.
    !known.is_empty()
        && known.iter().zip(hits).all(|((_, was_hit), now)| *was_hit != now.is_empty())
}
