//! Indexes in the cache, by the hash of their files' bytes.

use std::sync::Arc;

use super::model::Index;
use crate::cache::{Key, Store};
use crate::db::Meter;
use crate::workspace::{Language, Source};

/// An index follows from the bytes alone only where they are also the text.
fn is_kept(source: &Source) -> bool {
    source.language == Language::Python && source.is_verbatim()
}

pub(super) fn load(store: &Store, source: &Arc<Source>, meter: &Arc<Meter>) -> Option<Index> {
    let key = is_kept(source).then(|| Key::new("index", source.digest))?;
    let mut index: Index = store.get(key, |bytes| postcard::from_bytes(bytes).ok())?;
    index.source = Arc::clone(source);
    index.names.rebuild_table();
    index.nodes.start_reading(meter);
    Some(index)
}

/// A workspace's file is saved with its text, against which a later edit can be held.
pub(super) fn save(store: &Store, index: &Arc<Index>, with_text: bool) {
    struct Text(Arc<Source>);

    impl serde::Serialize for Text {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_bytes(self.0.text_unnoted().as_bytes())
        }
    }

    let source = &index.source;
    if is_kept(source) {
        store.put(Key::new("index", source.digest), Arc::clone(index));
        if with_text {
            store.put(Key::new("text", source.digest), Text(Arc::clone(source)));
        }
    }
}

/// The bytes with this hash, if their index has been saved.
pub(crate) fn saved_text(store: &Store, digest: u128) -> Option<Vec<u8>> {
    store.get(Key::new("text", digest), |it| postcard::from_bytes(it).ok().map(<[u8]>::to_vec))
}
