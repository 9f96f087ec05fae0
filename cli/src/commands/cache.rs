//! `renym cache`.

use anyhow::{Context, Result};
use serde_json::json;

use crate::app::cache;
use crate::args::{Cache, ListFormat};
use crate::exit::Exit;
use crate::output::json::document;
use crate::terminal;
use crate::text::Clean;

pub(super) fn run(args: &Cache) -> Result<Exit> {
    let cache = cache::of_user()?.context("there is no cache, since no home folder was found")?;
    let (bytes, exact) = (cache.size(), cache.folder.to_string_lossy());
    let (folder, megabytes) = (Clean(&exact), bytes.div_ceil(1 << 20));
    let output = match args {
        Cache::Status(listing) if listing.format == ListFormat::Json => {
            document(json!({ "folder": exact, "bytes": bytes, "limit": cache.limit }))
        }
        Cache::Status(_) => {
            format!("{folder} holds {megabytes} MB of up to {} MB\n", cache.limit >> 20).into()
        }
        Cache::Clear => {
            cache.clear().with_context(|| format!("cannot clear the cache in `{folder}`"))?;
            format!("cleared {megabytes} MB from {folder}\n").into()
        }
    };
    terminal::print(&output)?;
    Ok(Exit::Success)
}
