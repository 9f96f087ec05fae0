//! Assignments to attributes that no class declares.

use ruff_python_ast::name::Name;
use ruff_text_size::TextRange;

use crate::db::{Db, File};
use crate::index::{Store, file_index};
use crate::scan::occurrences;
use crate::workspace::source;

/// Each `object.name = value` of the file where `object` is not `self`, and each `object.name += value`.
#[salsa::tracked]
pub(crate) fn outside_stores(db: &dyn Db, file: File, name: Name) -> Vec<Store> {
    // Most files that have the name only call it, or have it bare, and need no parsing.
    let text = source(db, file).text_around(&name);
    let may_be_target = |word: TextRange| {
        let before = text[..word.start().into()].trim_end_matches([' ', '\t', '\x0c']);
        before.ends_with(['.', '\n', '\r'])
            && !text[word.end().into()..].starts_with(['(', '.', '['])
    };
    // A private name is spelled otherwise than the index has it.
    if text.is_ascii() && !name.contains("__") && !occurrences(text, &name).any(may_be_target) {
        return Vec::new();
    }
    let index = file_index(db, file);
    let is_outside = |store: &&Store| {
        let object = index.receiver(store.target);
        object.is_some_and(|it| store.is_augmented || index.class_of_receiver(it).is_none())
    };
    index.stores_named(&name).filter(is_outside).copied().collect()
}
