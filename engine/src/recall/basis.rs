//! Answers in the cache, with all that they rest on.

use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64;

use super::edits;
use crate::cache::{Key, Store};
use crate::db::Db;
use crate::index::saved_text;
use crate::scan::Searched;
use crate::workspace::{Footprint, Source, Tree, Version};

type Answers = IndexMap<Key, Arc<[u8]>, FxBuildHasher>;

#[derive(Serialize, Deserialize)]
struct Basis<'a> {
    listing: u64,
    environment: Option<Key>,
    /// The libraries' [`Footprint`], and that of the ignored files.
    #[serde(borrow)]
    footprints: [&'a Bytes; 2],
    /// The installed files that ty has read.
    inferred: Vec<String>,
    /// Each file's path and stamp, as one hash of eight bytes.
    stamps: &'a Bytes,
    searched: Searched,
    /// By the hash of its path, the hash of each file that was read, and its reads.
    files: Vec<(u64, [u8; 16], &'a Bytes)>,
    answers: Vec<(Key, &'a Bytes)>,
}

fn stamps(tree: &Tree) -> Vec<u8> {
    let all = tree.files.iter().filter_map(|(path, it)| Some(it.stamp?.with_path(path)));
    all.flat_map(u64::to_le_bytes).collect()
}

fn environment(db: &dyn Db) -> Key {
    Key::new("environment", db.shared().library.environment())
}

pub(super) fn save(db: &dyn Db, answers: &Answers) -> Option<()> {
    let (shared, &first) = (db.shared(), answers.first()?.0);
    let tree = shared.tree.read();
    let (store, versions) = (tree.trusted.as_ref()?, shared.ledger.versions());
    let encode = |(path, version): &(Arc<str>, Version)| {
        let reads = postcard::to_stdvec(&version.source.reads).ok()?;
        let digest = version.source.digest.to_le_bytes();
        (!version.is_in_doubt).then(|| (xxh3_64(path.as_bytes()), digest, reads))
    };
    let files: Vec<_> =
        tree.pool.install(|| versions.par_iter().map(encode).collect::<Option<_>>())?;
    let [library, ignored] =
        [&shared.library.footprint, &shared.ledger.ignored].map(postcard::to_stdvec);
    let (library, ignored, stamps) = (library.ok()?, ignored.ok()?, stamps(&tree));
    let basis = Basis {
        listing: tree.listing_digest(),
        environment: shared.library.has_looked_for_environment().then(|| environment(db)),
        footprints: [Bytes::new(&library), Bytes::new(&ignored)],
        inferred: shared.ledger.inferred.lock().iter().cloned().collect(),
        stamps: Bytes::new(&stamps),
        searched: Searched::of(&tree)?,
        files: files
            .iter()
            .map(|(path, digest, reads)| (*path, *digest, Bytes::new(reads)))
            .collect(),
        answers: answers.iter().map(|(key, json)| (*key, Bytes::new(json))).collect(),
    };
    store.put_encoded(first, postcard::to_stdvec(&basis).ok());
    Some(())
}

/// The answers that were saved with `question` as their first, if they hold for the tree.
pub(super) fn load(db: &dyn Db, question: Key) -> Option<Answers> {
    let store = db.shared().tree.read().trusted.clone()?;
    store.get(question, |bytes| {
        let basis: Basis = postcard::from_bytes(bytes).ok()?;
        let changed = basis.changed_files(db)?;
        basis.survives(db, &store, &changed)?;
        // After a checkout, the same files would otherwise be read by every later run.
        if changed.len() > edits::MANY {
            let stamps = stamps(&db.shared().tree.read());
            let renewed =
                Basis { stamps: Bytes::new(&stamps), ..postcard::from_bytes(bytes).ok()? };
            store.put_encoded(question, postcard::to_stdvec(&renewed).ok());
        }
        Some(basis.answers.iter().map(|(key, json)| (*key, Arc::from(&***json))).collect())
    })
}

impl Basis<'_> {
    /// The files whose stamps differ. `None` if anything else does.
    fn changed_files(&self, db: &dyn Db) -> Option<Vec<Arc<str>>> {
        let tree = &*db.shared().tree.read();
        let is_as_it_was = |bytes: &&Bytes| {
            postcard::from_bytes::<Footprint>(bytes).is_ok_and(|it| !it.may_have_changed())
        };
        let (holds, changed) = tree.pool.join(
            || self.listing == tree.listing_digest() && self.footprints.iter().all(is_as_it_was),
            || {
                let known = self.stamps.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it));
                let known = FxHashSet::from_iter(known);
                let mut all = Vec::new();
                for (path, entry) in &tree.files {
                    if entry.stamp.is_none_or(|it| !known.contains(&it.with_path(path))) {
                        all.push(Arc::clone(path));
                    }
                }
                all
            },
        );
        (holds && self.environment.is_none_or(|it| it == environment(db))).then_some(changed)
    }

    fn survives(&self, db: &dyn Db, store: &Store, changed: &[Arc<str>]) -> Option<()> {
        self.searched.finds_the_same(db, changed).then_some(())?;
        let files: FxHashMap<_, _> = self.files.iter().map(|it| (it.0, (it.1, it.2))).collect();
        let edited = {
            let tree = &*db.shared().tree.read();
            let edit = |path: &Arc<str>| {
                let &(digest, reads) = files.get(&xxh3_64(path.as_bytes()))?;
                let (digest, new) = (u128::from_le_bytes(digest), Source::listed(tree, path));
                (new.digest != digest || digest == 0)
                    .then(|| (Arc::clone(path), digest, reads, new))
            };
            let all = changed.par_iter().filter_map(edit).take_any(edits::MANY + 1);
            tree.pool.install(|| all.collect::<Vec<_>>())
        };
        (edited.len() <= edits::MANY).then_some(())?;
        let mut unspelled = edits::Unspelled::default();
        edited.into_iter().try_for_each(|(path, digest, reads, new)| {
            let mut old = Source::decode(&path, saved_text(store, digest)?, false);
            old.reads = postcard::from_bytes(reads).ok()?;
            let (old, libraries) = (Version::new(Arc::new(old)), || self.inferred.clone());
            edits::is_unmet(db, &path, &old, &new, &mut unspelled, libraries).then_some(())
        })
    }
}
