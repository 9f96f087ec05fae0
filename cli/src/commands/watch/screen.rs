//! What watch mode prints for each revision.

use std::collections::BTreeMap;

use renym_engine::Residue;

use crate::app::job::Work;
use crate::app::report::Report;
use crate::args::Format;
use crate::output::json::{self, Revision};
use crate::output::{Patch, View, brief};
use crate::terminal;
use crate::text::{self, Clean, Lines, count};

/// The cursor is never hidden and the screen never swapped, so no exit can leave a mess behind.
const HOME_AND_CLEAR: &str = "\x1b[H\x1b[J";
const NEWS_SHOWN: usize = 8;

/// Problems by a key that holds no line number, so that one that only shifts is not news.
type Problems = BTreeMap<(String, usize), String>;

pub(super) struct Screen {
    view: View,
    redraws: bool,
    revision: u64,
    problems: Problems,
    note: Option<String>,
    error: Option<String>,
}

impl Screen {
    pub(super) fn new(view: View) -> Self {
        let redraws = !matches!(view.format, Format::Json | Format::Brief)
            && terminal::can_redraw(&std::io::stdout());
        Self { view, redraws, revision: 0, problems: Problems::new(), note: None, error: None }
    }

    /// Says once how changes are being found.
    pub(super) fn note(&mut self, note: Option<&str>) {
        if let Some(note) = note.filter(|_| self.note.is_none()) {
            terminal::note(note);
            self.note = Some(note.to_owned());
        }
    }

    /// Reports a broken manifest, unless it has just been reported.
    pub(super) fn error(&mut self, message: &str) {
        if self.error.replace(message.to_owned()).as_deref() != Some(message) {
            terminal::error(message);
        }
    }

    pub(super) fn revision(&mut self, report: &Report, work: Work) -> Vec<u8> {
        self.revision += 1;
        self.error = None;
        let revision = Some(Revision { revision: self.revision, stats: work });
        match self.view.format {
            Format::Json => return json::render(report, revision),
            Format::Brief => return brief::render(report, revision),
            _ => {}
        }

        let mut head = Lines::new(self.view.color);
        let parsed = count(work.files_parsed as usize, "file");
        head.styled(text::STRONG, format_args!("revision {}", self.revision));
        head.plain(format_args!(": {parsed} parsed in {} ms", work.milliseconds)).end();
        if let Some(note) = self.note.as_deref().filter(|_| self.redraws) {
            head.message(text::NOTE, "note", note);
        }
        let earlier = std::mem::replace(&mut self.problems, problems(report));
        if self.revision > 1 {
            write_news(&mut head, text::GOOD, "now clear", &earlier, &self.problems);
            write_news(&mut head, text::ERROR, "now blocked", &self.problems, &earlier);
        }
        head.blank();

        let head = head.finish();
        let body = self.view.render(report, &Patch::default()).stdout;
        let body = String::from_utf8_lossy(&body);
        match self.redraws {
            true => format!("{HOME_AND_CLEAR}{head}{}", fit(&head, &body)),
            false => format!("{head}{body}\n"),
        }
        .into_bytes()
    }
}

fn problems(report: &Report) -> Problems {
    let mut problems = Problems::new();
    let mut seen: BTreeMap<String, usize> = BTreeMap::new();
    let mut add = |key: String, line: String| {
        let nth = seen.entry(key.clone()).or_default();
        *nth += 1;
        problems.insert((key, *nth), line);
    };
    for Residue { at, text, .. } in report.plan.blocking() {
        add(format!("{} {text}", at.path), format!("{at}: {text}"));
    }
    let entries = report.entries().unwrap_or_default();
    for edit in entries.iter().flat_map(|entry| &entry.stale_uses) {
        add(
            format!("{} {}", edit.at.path, edit.old),
            format!("{}: stale use of `{}`", edit.at, edit.old),
        );
    }
    for refusal in entries.iter().flat_map(|entry| &entry.refusal).chain(&report.plan.refusal) {
        add(
            refusal.code.to_string(),
            refusal.message.lines().next().unwrap_or_default().to_owned(),
        );
    }
    problems
}

/// Lists the problems that `these` has and `those` lacks.
fn write_news(
    out: &mut Lines,
    style: anstyle::Style,
    label: &str,
    these: &Problems,
    those: &Problems,
) {
    let news: Vec<&String> =
        these.iter().filter(|(key, _)| !those.contains_key(key)).map(|(_, it)| it).collect();
    for line in news.iter().take(NEWS_SHOWN) {
        out.styled(style, label).plain(": ").plain(Clean(line)).end();
    }
    if news.len() > NEWS_SHOWN {
        out.styled(style, label).plain(format_args!(": {} more", news.len() - NEWS_SHOWN)).end();
    }
}

/// The end of `body`, where the verdict is, cut to the rows that `head` leaves on the screen.
fn fit(head: &str, body: &str) -> String {
    let Some((width, height)) = terminal_size::terminal_size() else { return body.to_owned() };
    let rows = |line: &str| {
        let characters = anstream::adapter::strip_str(line).flat_map(str::chars).count();
        characters.div_ceil(usize::from(width.0).max(1)).max(1)
    };
    let mut free = usize::from(height.0).saturating_sub(head.lines().map(rows).sum::<usize>() + 2);
    let lines: Vec<&str> = body.split_inclusive('\n').collect();
    let fits =
        |line: &&&str| free.checked_sub(rows(line.trim_end())).map(|left| free = left).is_some();
    let hidden = lines.len().saturating_sub(lines.iter().rev().take_while(fits).count().max(1));
    match hidden {
        0 => body.to_owned(),
        _ => format!("... {} not shown\n{}", count(hidden, "line"), lines[hidden..].concat()),
    }
}
