//! Whether a path exists, for a query, which then depends on the listing of files.

use crate::db::{Db, Revisions};

pub(crate) fn is_file(db: &dyn Db, path: &str) -> bool {
    Revisions::get(db).listing(db);
    db.shared().tree.read().files.contains_key(path)
}

pub(crate) fn is_folder(db: &dyn Db, path: &str) -> bool {
    Revisions::get(db).listing(db);
    db.shared().tree.read().is_folder(path)
}
