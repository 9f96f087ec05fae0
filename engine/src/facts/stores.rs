//! Assignments to attributes that no class declares.

use ruff_python_ast::name::Name;

use crate::db::{Db, File};
use crate::index::{Kind, Store, file_index};

/// The positions in the file's stores of `object.name = value`, where `object` is not `self`,
/// and of `object.name += value`.
#[salsa::tracked]
pub(crate) fn outside_stores(db: &dyn Db, file: File, name: Name) -> Vec<usize> {
    let index = file_index(db, file);
    let is_outside = |store: &Store| match index[store.target].kind {
        Kind::Attr { value, name: stored, .. } => {
            index[stored] == *name.as_str()
                && (store.is_augmented || index.class_of_receiver(value).is_none())
        }
        _ => false,
    };
    index
        .stores
        .iter()
        .enumerate()
        .filter(|(_, store)| is_outside(store))
        .map(|(position, _)| position)
        .collect()
}
