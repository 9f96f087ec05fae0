//! What renym does with a project, whoever asks: a command, the daemon or an editor.

pub(crate) mod cache;
pub(crate) mod check;
pub(crate) mod installer;
pub(crate) mod job;
pub(crate) mod manifest;
pub(crate) mod observe;
pub(crate) mod outdated;
pub(crate) mod packs;
pub(crate) mod paths;
pub(crate) mod planner;
pub(crate) mod project;
pub(crate) mod proposals;
pub(crate) mod report;
pub(crate) mod second_opinion;
pub(crate) mod selection;
pub(crate) mod standing;
pub(crate) mod step;
pub(crate) mod trial;
