//! `renym undo`.

use renym_engine::apply;
use serde_json::json;

use crate::app::project;
use crate::app::report::Status;
use crate::args::{Global, ListFormat, Undo};
use crate::exit::Exit;
use crate::output::Invocation;
use crate::output::json::document;
use crate::text::{self, Lines};
use crate::{progress, terminal};

pub(super) fn run(args: &Undo, global: &Global) -> anyhow::Result<Exit> {
    let root = project::root(global)?;
    // Stopping half way would only leave more to restore, so these signals are caught and ignored.
    terminal::defer_signals()?;
    let undo = if args.force { apply::force_undo } else { apply::undo };
    let undone = progress::showing(|| "restoring".to_owned(), || undo(&root, args.run));
    let mut out = Lines::new(terminal::stdout_has_color());
    let (exit, body) = match undone.map_err(Status::of) {
        Ok(run) => {
            out.message(text::GOOD, "undone", &format!("run {} ({})", run.id, run.description));
            let mut body = json!({ "status": "undone", "run": run.id, "refusal": null });
            if let Some(folder) = run.set_aside {
                out.message(text::NOTE, "note", &format!("the later work is kept in `{folder}`"));
                body["set_aside"] = folder.into();
            }
            (Exit::Success, body)
        }
        Err((status, refusal)) => {
            let message = Invocation::new(global, &root).aim(&refusal.message);
            out.message(text::ERROR, format_args!("error[{}]", refusal.code), &message);
            (status.exit(), json!({ "status": status, "refusal": refusal }))
        }
    };
    terminal::print(&match args.listing.format {
        ListFormat::Full => out.finish().into_bytes(),
        ListFormat::Json => document(body),
    })?;
    Ok(exit)
}
