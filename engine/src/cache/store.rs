//! Checked entries, which any thread may read, and which one thread writes behind the analysis.

use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::Cache;
use super::database::{self, Database};

/// A transaction ends at this many bytes, or when no entry has come for this long.
const BATCH: usize = 2 << 20;
const LULL: Duration = Duration::from_millis(100);

/// The name of an entry, for this build alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, serde::Deserialize)]
pub(crate) struct Key(u128);

impl Key {
    pub(crate) fn new(kind: &str, subject: impl Hash) -> Self {
        Self::of_build(env!("RENYM_BUILD"), kind, subject)
    }

    fn of_build(build: &str, kind: &str, subject: impl Hash) -> Self {
        let mut hasher = Xxh3Default::new();
        (build, kind, subject).hash(&mut hasher);
        Self(hasher.digest128())
    }

    /// It takes in the key, so that no entry passes for another.
    fn checksum(self, bytes: &[u8]) -> [u8; 16] {
        (xxh3_128(bytes) ^ self.0).to_le_bytes()
    }
}

type Entry = (Key, Box<dyn FnOnce() -> Option<Vec<u8>> + Send>);

pub(crate) struct Store {
    state: Arc<State>,
    writer: Mutex<Option<(Sender<Entry>, JoinHandle<()>)>>,
}

struct State {
    cache: Cache,
    idle: Mutex<Vec<Database>>,
    /// Reading has failed, and is not tried again before the next flush.
    is_unreadable: AtomicBool,
    is_damaged: AtomicBool,
}

impl Store {
    pub(crate) fn new(cache: Cache) -> Self {
        let state = State {
            cache,
            idle: Mutex::default(),
            is_unreadable: false.into(),
            is_damaged: false.into(),
        };
        Self { state: Arc::new(state), writer: Mutex::default() }
    }

    /// What `read` makes of the bytes that were put under `key`, if they are all there.
    pub(crate) fn get<T>(&self, key: Key, read: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let state = &self.state;
        (!state.is_unreadable.load(Ordering::Relaxed)).then_some(())?;
        let checked = |value: &[u8]| {
            let (bytes, checksum) = value.split_last_chunk()?;
            (key.checksum(bytes) == *checksum).then(|| read(bytes))?
        };
        let idle = state.idle.lock().pop();
        let found = idle.map_or_else(|| Database::open(&state.cache.folder), Ok).and_then(|it| {
            let found = it.get(&key.0.to_le_bytes(), checked)?;
            state.idle.lock().push(it);
            Ok(found.flatten())
        });
        found.unwrap_or_else(|error| {
            tracing::debug!(%error, "cannot read the cache");
            state.is_damaged.fetch_or(database::is_damage(&error), Ordering::Relaxed);
            state.is_unreadable.store(true, Ordering::Relaxed);
            None
        })
    }

    /// Has the writer's thread encode `value`, and put it under `key`.
    pub(crate) fn put(&self, key: Key, value: impl Serialize + Send + 'static) {
        self.send((key, Box::new(move || postcard::to_stdvec(&value).ok())));
    }

    pub(crate) fn put_encoded(&self, key: Key, bytes: Option<Vec<u8>>) {
        self.send((key, Box::new(move || bytes)));
    }

    fn send(&self, entry: Entry) {
        let mut writer = self.writer.lock();
        if writer.is_none() {
            let ((sender, entries), state) = (mpsc::channel(), Arc::clone(&self.state));
            let thread = std::thread::Builder::new().spawn(move || state.write(&entries));
            *writer = thread.ok().map(|thread| (sender, thread));
        }
        if let Some((sender, _)) = &*writer {
            _ = sender.send(entry);
        }
    }

    /// Waits for the writer, and closes the database.
    pub(crate) fn flush(&self) {
        let writer = self.writer.lock().take();
        if let Some((sender, thread)) = writer {
            drop(sender);
            _ = thread.join();
        }
        self.state.idle.lock().clear();
        self.state.is_unreadable.store(false, Ordering::Relaxed);
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.flush();
    }
}

impl State {
    /// Ends at the first failure, after which entries are dropped as they are put.
    fn write(&self, entries: &Receiver<Entry>) {
        let (mut batch, mut size) = (Vec::new(), 0);
        let mut database = None;
        loop {
            let next = match batch.is_empty() {
                true => entries.recv().map_err(RecvTimeoutError::from),
                false => entries.recv_timeout(LULL),
            };
            let (is_last, is_lull) =
                (matches!(next, Err(RecvTimeoutError::Disconnected)), next.is_err());
            if let Ok((key, encode)) = next
                && let Some(mut value) = encode()
            {
                value.extend(key.checksum(&value));
                size += value.len();
                batch.push((key.0.to_le_bytes(), value));
            }
            if !batch.is_empty() && (is_lull || size >= BATCH) {
                let mut commit = || self.commit(&mut database, &batch);
                let outcome = commit().or_else(|error| match database::is_damage(&error) {
                    true => commit(),
                    false => Err(error),
                });
                if let Err(error) = outcome {
                    return tracing::debug!(%error, "cannot write the cache");
                }
                (batch, size) = Default::default();
            }
            if is_last {
                return;
            }
        }
    }

    /// Replaces a database that has been found damaged.
    fn commit(
        &self,
        open: &mut Option<Database>,
        batch: &[([u8; 16], Vec<u8>)],
    ) -> rusqlite::Result<()> {
        if self.is_damaged.swap(false, Ordering::Relaxed) {
            *open = None;
            self.idle.lock().clear();
            _ = database::remove(&self.cache.folder);
        }
        let database = open.take().map_or_else(|| Database::open(&self.cache.folder), Ok);
        let outcome = database.and_then(|it| open.insert(it).put(batch, self.cache.limit));
        outcome.inspect_err(|it| self.is_damaged.store(database::is_damage(it), Ordering::Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_found_only_under_its_own_key_and_build() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(Cache::new(folder.path()));
        let (ours, theirs) = (Key::new("index", 1), Key::of_build("another", "index", 1));
        let get = |key| store.get(key, |it| Some(it.to_vec()));
        store.put_encoded(theirs, Some(b"theirs".into()));
        store.flush();
        assert_eq!((get(ours), get(theirs)), (None, Some(b"theirs".into())));

        // A damaged table may lead a key to another's row.
        let row = [&b"theirs"[..], &theirs.checksum(b"theirs")].concat();
        Database::open(folder.path())
            .unwrap()
            .put(&[(ours.0.to_le_bytes(), row)], 1 << 20)
            .unwrap();
        assert_eq!(get(ours), None);
    }
}
