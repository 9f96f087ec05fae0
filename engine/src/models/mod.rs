//! What Python and its standard library do with names and values, as tables.

mod distributions;
mod primitives;
pub(crate) mod readers;
pub(crate) mod standard;

pub(crate) use distributions::{install_advice, stubs_of};
pub(crate) use primitives::{Action, PRIMITIVES, Primitive, Syntax, words_for};
