//! Which files exist, what they hold, and which module an import names.

mod checkout;
mod encoding;
mod existence;
mod footprint;
mod library;
mod links;
mod locator;
mod modules;
mod notebook;
mod offsets;
pub(crate) mod paths;
mod reading;
mod stamp;
mod system;
mod text;
mod tree;
mod walk;

pub(crate) use checkout::{Repository, git_folder_named_in, hidden_by_checkout};
pub(crate) use existence::{is_file, is_folder};
pub(crate) use footprint::Footprint;
pub(crate) use library::Library;
pub(crate) use links::relinks;
pub(crate) use locator::{Locator, line_starts};
pub(crate) use modules::{Layout, Module, layout};
pub(crate) use offsets::Snippet;
pub(crate) use reading::{Opener, fill, read_limited};
pub(crate) use stamp::{Stamp, has_other_names, identity};
pub(crate) use system::WorkspaceSystem;
pub(crate) use text::{Language, MAX_FILE_SIZE, Source, source};
pub(crate) use tree::{Changes, Entry, Tree};
pub(crate) use walk::is_marker;
