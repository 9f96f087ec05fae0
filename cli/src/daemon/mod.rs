//! Answering commands from a workspace that stays open.
//!
//! The daemon is only ever a shortcut. Whatever goes wrong with it, the client plans by itself.

mod ceiling;
pub(crate) mod client;
pub(crate) mod connection;
pub(crate) mod platform;
pub(crate) mod protocol;
pub(crate) mod server;
