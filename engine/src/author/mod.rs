//! Making packs: from a plan, or by comparing two releases.

mod calls;
mod compare;
mod emit;
mod fates;
mod forwarding;
mod homes;
mod metadata;
mod notices;
mod reader;
mod sources;
mod surface;

pub(crate) use compare::changes_between;
pub(crate) use emit::changes_of;
pub(crate) use metadata::{Identity, identity, next_version, projects_of};
pub(crate) use reader::surface;
pub use sources::Sources;
pub(crate) use surface::Surface;
