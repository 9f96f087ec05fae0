//! The cache's SQLite database.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Result, TransactionBehavior};

use super::FILE_NAME;

/// How long to wait for another process, before doing without the cache.
const PATIENCE: Duration = Duration::from_millis(500);

/// Each entry has its own checksum, so nothing is synced. In a write-ahead log, no reader waits
/// for a writer. Ids grow, which makes them the entries' ages.
const SET_UP: &str = "
    PRAGMA page_size = 16384;
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA synchronous = OFF;
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS entries (
        id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, value BLOB NOT NULL
    );";

pub(super) fn files(folder: &Path) -> [PathBuf; 3] {
    ["", "-wal", "-shm"].map(|ending| folder.join(format!("{FILE_NAME}{ending}")))
}

pub(super) fn remove(folder: &Path) -> io::Result<()> {
    files(folder).iter().try_for_each(|file| match fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    })
}

/// Whether `error` lies in the database itself, so that a new one would not have it.
pub(super) fn is_damage(error: &rusqlite::Error) -> bool {
    use ErrorCode::*;
    !matches!(
        error.sqlite_error_code(),
        Some(
            DatabaseBusy
                | DatabaseLocked
                | CannotOpen
                | ReadOnly
                | PermissionDenied
                | DiskFull
                | TooBig
        )
    )
}

pub(super) struct Database(Connection);

impl Database {
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let mut private = fs::File::options();
        // It holds copies of source files. SQLite gives its other files the same mode.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut private, 0o600);
        {
            // Closing a file drops every lock that this process has on it.
            static CREATING: Mutex<()> = Mutex::new(());
            let _turn = CREATING.lock();
            _ = fs::create_dir_all(folder);
            _ = private.write(true).create_new(true).open(folder.join(FILE_NAME));
        }
        let connection = Connection::open(folder.join(FILE_NAME))?;
        connection.busy_timeout(PATIENCE)?;
        match connection.prepare_cached("SELECT value FROM entries WHERE key = ?").is_ok() {
            true => connection.pragma_update(None, "synchronous", "OFF")?,
            false => connection.execute_batch(SET_UP)?,
        }
        // What is still in the log when the process ends is copied while the user waits.
        connection.pragma_update(None, "wal_autocheckpoint", 128)?;
        Ok(Self(connection))
    }

    pub(super) fn get<T>(&self, key: &[u8], read: impl FnOnce(&[u8]) -> T) -> Result<Option<T>> {
        let mut query = self.0.prepare_cached("SELECT value FROM entries WHERE key = ?")?;
        query.query_one([key], |row| Ok(read(row.get_ref(0)?.as_blob()?))).optional()
    }

    /// Adds `entries`, and drops the oldest ones until all fit in `limit` bytes.
    pub(super) fn put(&mut self, entries: &[([u8; 16], Vec<u8>)], limit: u64) -> Result<()> {
        let change = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (key, value) in entries.iter().filter(|(_, value)| (value.len() as u64) < limit) {
            let mut insert =
                change.prepare_cached("REPLACE INTO entries (key, value) VALUES (?, ?)")?;
            insert.execute((key, value))?;
        }
        let number = |name| change.pragma_query_value(None, name, |it| it.get::<_, u32>(0));
        let bytes = |pages: u32| number("page_size").map(|it| u64::from(pages) * u64::from(it));
        if bytes(number("page_count")?)? > limit {
            let oldest = "DELETE FROM entries WHERE id = (SELECT min(id) FROM entries)";
            while bytes(number("page_count")?.saturating_sub(number("freelist_count")?))? > limit
                && change.prepare_cached(oldest)?.execute(())? > 0
            {}
            change.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
        }
        change.commit()
    }
}
