//! `renym undo`.

use renym_engine::apply;
use serde_json::json;

use crate::args::{Global, ListFormat, Undo};
use crate::exit::Exit;
use crate::output::json::document;
use crate::output::text::{self, Lines};
use crate::report::Status;
use crate::{progress, project, terminal};

pub(super) fn run(args: &Undo, global: &Global) -> anyhow::Result<Exit> {
    let root = project::root(global)?;
    // Stopping half way would only leave more to restore, so these signals are caught and ignored.
    for &signal in terminal::ENDING_SIGNALS {
        signal_hook::flag::register(
            signal,
            std::sync::Arc::<std::sync::atomic::AtomicBool>::default(),
        )?;
    }
    let undone = progress::showing(|| "restoring".to_owned(), || apply::undo(&root, args.run));
    let mut out = Lines::new(terminal::stdout_has_color());
    let (exit, body) = match undone.map_err(Status::of) {
        Ok(run) => {
            out.message(text::GOOD, "undone", &format!("run {} ({})", run.id, run.description));
            (Exit::Success, json!({ "status": "undone", "run": run.id, "refusal": null }))
        }
        Err((status, refusal)) => {
            out.message(text::ERROR, format_args!("error[{}]", refusal.code), &refusal.message);
            (status.exit(), json!({ "status": status, "refusal": refusal }))
        }
    };
    terminal::print(&match args.listing.format {
        ListFormat::Full => out.finish().into_bytes(),
        ListFormat::Json => document(body),
    })?;
    Ok(exit)
}
