//! One file's scopes, bindings, imports and expressions, from its syntax alone.
//!
//! The syntax tree is lowered to a flat [`Index`] and then freed, because it is several times
//! larger. Embedded code (notebook cells, doctests, quoted annotations, type comments) is lowered
//! into the same index, so nothing downstream treats it specially.

mod ahead;
mod build;
mod calls;
mod definitions;
mod doctest;
mod edits;
mod embedded;
mod equality;
mod expressions;
mod finish;
mod imports;
mod limits;
mod lookup;
mod model;
mod names;
mod nodes;
mod outline;
mod packing;
mod resolution;
mod saved;
mod statements;
mod sweeps;
mod type_comments;

use std::sync::Arc;
use std::sync::atomic::Ordering;

pub(crate) use ahead::{Kept, index_ahead, kept_bytes, kept_index, repack};
pub(crate) use build::mangle;
pub(crate) use edits::unmet_by_edit;
pub(crate) use limits::nests_too_deeply;
pub(crate) use model::*;
pub(crate) use outline::Outline;
pub(crate) use resolution::Resolution;
pub(crate) use saved::saved_text;

use crate::db::{Db, File, Place};
use crate::workspace::{Source, source};

#[salsa::tracked(no_eq)]
pub(crate) fn file_index(db: &dyn Db, file: File) -> Arc<Index> {
    let (source, meter) = (source(db, file), &db.shared().meter);
    if let Some(index) = kept_index(db, file).filter(|it| Arc::ptr_eq(&it.source, source)) {
        return index;
    }
    let store = db.shared().library.store.as_deref();
    let loaded = store.and_then(|store| saved::load(store, source, meter));
    let is_new = loaded.is_none();
    let mut index =
        loaded.unwrap_or_else(|| build::index(Arc::clone(source), file.path(db), meter));
    index.reads = Arc::clone(&source.reads);
    let count = if is_new { &meter.parsed } else { &meter.loaded };
    count.fetch_add(u64::from(index.nodes.len() > 0), Ordering::Relaxed);
    meter.bytes.fetch_add(index.size() - source.text_unnoted().len(), Ordering::Relaxed);
    let index = Arc::new(index);
    if let Some(store) = store.filter(|_| is_new) {
        saved::save(store, &index, file.place(db) == Place::Workspace);
    }
    index
}

/// The index, for a reader whose answer holds no offset and owes nothing to a comment.
///
/// An edit to comments or blank lines compares equal here, so salsa keeps all that flow has solved.
pub(crate) fn facts(db: &dyn Db, file: File) -> &Arc<Index> {
    struct Facts(Arc<Index>);

    impl PartialEq for Facts {
        fn eq(&self, other: &Self) -> bool {
            self.0.has_same_facts(&other.0)
        }
    }

    #[salsa::tracked]
    fn facts(db: &dyn Db, file: File) -> Facts {
        Facts(Arc::clone(file_index(db, file)))
    }

    &facts(db, file).0
}

/// The index, for a reader that looks only outside function bodies.
///
/// What lies outside them is numbered first, so its ids survive an edit to a body. Such an edit
/// compares equal here, and salsa then spares every file that only imports from this one. A reader
/// that does enter a body must also call [`file_index`].
pub(crate) fn interface(db: &dyn Db, file: File) -> &Arc<Index> {
    struct Interface(Arc<Index>);

    impl PartialEq for Interface {
        fn eq(&self, other: &Self) -> bool {
            self.0.fingerprint == other.0.fingerprint || self.0.has_same_facts(&other.0)
        }
    }

    #[salsa::tracked]
    fn interface(db: &dyn Db, file: File) -> Interface {
        Interface(Arc::clone(file_index(db, file)))
    }

    &interface(db, file).0
}

/// The index of bytes that no database holds.
pub(crate) fn index_bytes(path: &str, bytes: Vec<u8>) -> Index {
    build::index(Arc::new(Source::decode(path, bytes, false)), &path.into(), &Arc::default())
}

#[cfg(test)]
pub(crate) fn index_of(code: &str) -> Index {
    index_bytes("test.py", code.into())
}
