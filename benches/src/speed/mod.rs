//! The parts that time renames in large real projects.

mod jobs;
pub(crate) mod memory;
mod series;
pub(crate) mod spread;
mod timing;
pub(crate) mod wide;
