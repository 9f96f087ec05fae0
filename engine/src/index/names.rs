//! The identifiers of one file, each stored once.

use std::hash::Hasher;

use hashbrown::HashTable;
use rustc_hash::FxHasher;

use super::model::NameId;

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Names {
    /// The names end to end, which spares each an allocation and its header.
    text: String,
    ends: Vec<u32>,
    #[serde(skip)]
    table: HashTable<NameId>,
}

impl Names {
    pub(super) fn reserve(&mut self, names: usize) {
        let Self { text, ends, table } = self;
        text.reserve(names * 16);
        ends.reserve(names);
        table.reserve(names, |&id| hash(spelling(text, ends, id)));
    }

    #[inline]
    pub(super) fn get(&self, id: NameId) -> &str {
        spelling(&self.text, &self.ends, id)
    }

    pub(super) fn find(&self, name: &str) -> Option<NameId> {
        self.table.find(hash(name), |&id| self.get(id) == name).copied()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len() as u32).map(|id| self.get(NameId(id)))
    }

    pub(super) fn intern(&mut self, name: &str) -> NameId {
        self.find(name).unwrap_or_else(|| {
            let Self { text, ends, table } = self;
            let id = NameId(ends.len() as u32);
            text.push_str(name);
            ends.push(text.len() as u32);
            table.insert_unique(hash(name), id, |&id| hash(spelling(text, ends, id)));
            id
        })
    }

    /// For names that come from the cache.
    pub(super) fn rebuild_table(&mut self) {
        let Self { text, ends, table } = self;
        let hash_of = |&id: &NameId| hash(spelling(text, ends, id));
        *table = HashTable::with_capacity(ends.len());
        for id in (0..ends.len() as u32).map(NameId) {
            table.insert_unique(hash_of(&id), id, hash_of);
        }
    }

    pub(super) fn shrink_to_fit(&mut self) {
        let Self { text, ends, table } = self;
        *text = text.as_str().into();
        *ends = ends.to_vec();
        table.shrink_to_fit(|&id| hash(spelling(text, ends, id)));
    }

    pub(super) fn heap_size(&self) -> usize {
        self.text.len() + size_of_val(&*self.ends) + self.table.allocation_size()
    }
}

#[inline]
fn spelling<'a>(text: &'a str, ends: &[u32], NameId(id): NameId) -> &'a str {
    let start = id.checked_sub(1).map_or(0, |before| ends[before as usize]);
    &text[start as usize..ends[id as usize] as usize]
}

#[inline]
fn hash(name: &str) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write(name.as_bytes());
    hasher.finish()
}
