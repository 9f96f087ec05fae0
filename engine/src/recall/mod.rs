//! Whole answers, remembered for as long as no change meets what they have read.
//!
//! Salsa verifies an answer by visiting each memo behind it, and forgets it with the process. Here
//! only the changed files are visited, in this process or in a later one.

mod basis;
mod edits;

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use indexmap::IndexMap;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cache::Key;
use crate::db::Db;
use crate::scan::hits_stand;
use crate::workspace::{Changes, Source};

/// How many bytes of answers are held, and how many if they are for the cache, and so in a process
/// that is about to end. The oldest go first.
const BYTES: usize = 32 << 20;
const BYTES_TO_SAVE: usize = 128 << 20;

/// The answers of one database, as JSON.
#[derive(Default)]
pub(crate) struct Recall(Mutex<State>);

#[derive(Default)]
struct State {
    /// Those that rest on this database's reads, in the order of asking.
    own: IndexMap<Key, Arc<[u8]>, FxBuildHasher>,
    /// Those from the cache, which hold for the tree as it was opened.
    loaded: IndexMap<Key, Arc<[u8]>, FxBuildHasher>,
    bytes: usize,
    /// Counts the times that all were forgotten.
    era: u64,
    /// Whether the tree has changed since it was opened, after which the cache has no part.
    has_changed: bool,
    /// The names that no library which ty reads has been found to spell.
    unspelled: edits::Unspelled,
}

impl Recall {
    /// For a database that takes the place of another.
    pub(crate) fn without_cache() -> Self {
        Self(Mutex::new(State { has_changed: true, ..State::default() }))
    }

    /// The answer to `question`, from `work` unless it is remembered.
    pub(crate) fn answer<T: Serialize + DeserializeOwned>(
        &self,
        db: &dyn Db,
        question: Key,
        work: impl FnOnce() -> T,
    ) -> T {
        let (known, era) = self.known(db, question);
        if let Some(answer) = known.and_then(|json| serde_json::from_slice(&json).ok()) {
            db.shared().meter.recalled.fetch_add(1, Ordering::Relaxed);
            return answer;
        }
        let looks = || db.shared().tree.read().unnoted_looks();
        let (before, answer) = (looks(), work());
        db.unwind_if_cancelled();
        let room = if db.shared().tree.read().trusted.is_some() { BYTES_TO_SAVE } else { BYTES };
        let mut json = Capped { bytes: Vec::new(), room };
        if looks() == before && serde_json::to_writer(&mut json, &answer).is_ok() {
            self.0.lock().keep(era, question, json.bytes.into(), room);
        }
        answer
    }

    fn known(&self, db: &dyn Db, question: Key) -> (Option<Arc<[u8]>>, u64) {
        let mut state = self.0.lock();
        let ignored = &db.shared().ledger.ignored;
        // No event tells of a change to these.
        if state.own.contains_key(&question) && ignored.may_have_changed() {
            state.forget(db);
        }
        let State { own, loaded, has_changed, era, .. } = &mut *state;
        if !own.contains_key(&question) && !loaded.contains_key(&question) && !*has_changed {
            loaded.extend(basis::load(db, question).into_iter().flatten());
        }
        (own.get(&question).or(loaded.get(&question)).cloned(), *era)
    }

    /// Forgets the answers unless `changes`, which the tree has taken in, meet none of their reads.
    pub(crate) fn take_in(&self, db: &dyn Db, changes: &Changes) {
        let mut state = self.0.lock();
        state.has_changed = true;
        state.loaded.clear();
        let State { own, unspelled, .. } = &mut *state;
        let shared = db.shared();
        let is_unmet = |path: &Arc<str>| {
            hits_stand(db, path)
                && shared.ledger.version(path).is_none_or(|old| {
                    let new = Source::listed(&shared.tree.read(), path);
                    let libraries =
                        || Vec::from_iter(shared.ledger.inferred.lock().iter().cloned());
                    edits::is_unmet(db, path, &old, &new, unspelled, libraries)
                })
        };
        let holds = !own.is_empty()
            && changes.listed.is_empty()
            && !changes.ignores_others
            && changes.edited.len() <= edits::MANY
            && changes.edited.iter().all(is_unmet);
        if !holds {
            state.forget(db);
        }
    }

    /// Puts the answers in the cache, where a process that asks the first of them finds them all.
    pub(crate) fn save(&self, db: &dyn Db) {
        let state = self.0.lock();
        if !state.has_changed {
            basis::save(db, &state.own);
        }
    }
}

impl State {
    fn keep(&mut self, era: u64, question: Key, answer: Arc<[u8]>, room: usize) {
        if era == self.era {
            self.bytes += answer.len();
            self.bytes -= self.own.insert(question, answer).map_or(0, |it| it.len());
            while self.bytes > room
                && let Some((_, oldest)) = self.own.shift_remove_index(0)
            {
                self.bytes -= oldest.len();
            }
        }
    }

    fn forget(&mut self, db: &dyn Db) {
        (self.own, self.bytes, self.era) = (IndexMap::default(), 0, self.era + 1);
        db.shared().ledger.ignored.clear();
    }
}

/// Fails once it would hold more than `room` bytes.
struct Capped {
    bytes: Vec<u8>,
    room: usize,
}

impl io::Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.bytes.len() + bytes.len() <= self.room)
            .then_some(())
            .ok_or(io::ErrorKind::QuotaExceeded)?;
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
