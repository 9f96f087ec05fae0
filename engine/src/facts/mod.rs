//! What one file does, from its syntax alone and whatever the target is.

mod blocks;
mod by_name;
mod globals;
mod settings;
mod stores;
mod syntax;

pub(crate) use blocks::{Role, Statement, Statements, is_sure_import, statements};
pub(crate) use by_name::{Operation, Owner, files_operating, operations, operations_within};
pub(crate) use globals::{
    GlobalUse, When, global_uses, is_surely_bound, is_typing_only, postpones_annotations,
    uses_within,
};
pub(crate) use settings::{Setting, value_beside};
pub(crate) use stores::outside_stores;
pub(crate) use syntax::{
    indent, is_fragment, is_in_comment, is_quoted, line_around, mapping_with_key, text_around,
    whole_string, widen,
};
