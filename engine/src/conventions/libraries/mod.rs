//! Holds the target against the libraries' models.

mod conditions;
mod definitions;
mod implied;
mod paths;
mod pins;
mod respelled;
mod rivals;
mod takers;
mod uses;

pub(crate) use conditions::Defined;
pub(crate) use definitions::{Terms, in_history, on_leaving, published};
pub(super) use paths::PublishedPaths;
pub(crate) use paths::is_published_by_path;
pub(crate) use respelled::{Respelled, files_respelling, respelled};
pub(super) use uses::{anywhere, in_code, in_text};
