//! `renym runs`.

use std::time::{SystemTime, UNIX_EPOCH};

use renym_engine::apply::{self, Run, RunState};

use crate::app::project;
use crate::args::{Global, ListFormat, Listing};
use crate::exit::Exit;
use crate::output::json::document;
use crate::terminal;
use crate::text::{self, Clean, Lines, count};

pub(super) fn run(args: &Listing, global: &Global) -> anyhow::Result<Exit> {
    let runs = apply::runs(&project::root(global)?)?;
    terminal::print(&match args.format {
        ListFormat::Full => table(&runs).into_bytes(),
        ListFormat::Json => document(serde_json::json!({ "runs": runs })),
    })?;
    Ok(Exit::Success)
}

fn table(runs: &[Run]) -> String {
    let mut out = Lines::new(terminal::stdout_has_color());
    for run in runs {
        let (style, state) = match run.state {
            RunState::Applied => (text::GOOD, "applied"),
            RunState::Undone => (text::FAINT, "undone"),
            RunState::RolledBack => (text::FAINT, "rolled back"),
            _ => (text::ERROR, "unfinished"),
        };
        out.plain(format_args!("{:>4}  ", run.id)).styled(style, format_args!("{state:<13}"));
        out.plain(format_args!("{:<16}{}", age(run.started), Clean(&run.description)));
        let size = format!(" ({}, {})", count(run.files, "file"), count(run.moves, "move"));
        out.styled(text::FAINT, size).end();
    }
    if runs.is_empty() {
        out.plain("no runs yet").end();
    }
    out.finish()
}

fn age(started: u64) -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let seconds = now.saturating_sub(started);
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    match units.into_iter().find(|(length, _)| seconds >= *length) {
        Some((length, unit)) => format!("{} ago", count((seconds / length) as usize, unit)),
        None => "just now".to_owned(),
    }
}
