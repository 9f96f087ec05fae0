//! The lines that `check` and `watch` print about a manifest's entries.

use super::View;
use crate::app::report::{EntryReport, State};
use crate::text::{self, Clean, Lines, count};

pub(super) fn write_stale_uses(out: &mut Lines, entries: &[EntryReport]) {
    for edit in entries.iter().flat_map(|entry| &entry.stale_uses) {
        let message = format!("{}: {}", edit.at, super::findings::stale_message(edit));
        out.message(text::ERROR, "stale", &message);
    }
    out.blank();
}

pub(super) fn write_states(out: &mut Lines, view: &View, entries: &[EntryReport]) {
    for entry in entries {
        let (style, detail) = match entry.state {
            State::Ready => (text::GOOD, count(entry.edits, "edit")),
            State::Blocked => (text::ERROR, count(entry.blocking, "blocking site")),
            State::Refused => (text::ERROR, String::new()),
            State::Done => (text::FAINT, String::new()),
            State::StaleUses => (text::ERROR, count(entry.edits + entry.blocking, "use")),
        };
        out.styled(style, format_args!("{:<10} ", entry.state.as_str()));
        out.plain(Clean(&super::describe(&entry.change)));
        if !detail.is_empty() {
            out.styled(text::FAINT, format_args!(" ({detail})"));
        }
        out.end();
        if let Some(refusal) = &entry.refusal {
            let label = format!("  {}:{}: {}", Clean(&entry.manifest), entry.line, refusal.code);
            out.message(text::FAINT, label, &refusal.message);
        }
    }
    if entries.is_empty() {
        out.plain("the manifest has no entries").end();
    }
    if entries.iter().any(|entry| !entry.stale_uses.is_empty()) {
        let advice = format!("`{}` edits the stale uses", view.invocation.fix());
        out.message(text::NOTE, "help", &advice);
    }
}
