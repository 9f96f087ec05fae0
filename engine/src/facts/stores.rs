//! Assignments to attributes that no class declares.

use ruff_python_ast::name::Name;

use crate::db::{Db, File};
use crate::index::{Store, file_index};

/// Each `object.name = value` of the file where `object` is not `self`, and each `object.name += value`.
#[salsa::tracked]
pub(crate) fn outside_stores(db: &dyn Db, file: File, name: Name) -> Vec<Store> {
    let index = file_index(db, file);
    let is_outside = |store: &&Store| {
        let object = index.receiver(store.target);
        object.is_some_and(|it| store.is_augmented || index.class_of_receiver(it).is_none())
    };
    index.stores_named(&name).filter(is_outside).copied().collect()
}
