//! A report as a flat list of problems, for the formats that CI systems read.

use renym_engine::{Edit, Location, Refusal};

use crate::app::report::Report;

pub(super) struct Finding<'a> {
    pub level: Level,
    /// A residue reason, warning code or refusal code, or `stale_use`.
    pub rule: &'static str,
    pub message: String,
    pub place: Option<Place<'a>>,
}

#[derive(Clone, Copy)]
pub(super) enum Level {
    Error,
    Warning,
}

impl Level {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

pub(super) struct Place<'a> {
    pub path: &'a str,
    pub line: u32,
    pub column: u32,
}

impl<'a> From<&'a Location> for Place<'a> {
    fn from(at: &'a Location) -> Self {
        Self { path: &at.path, line: at.line.max(1), column: at.column.max(1) }
    }
}

pub(super) fn findings(report: &Report) -> Vec<Finding<'_>> {
    let error = |rule, message, place| Finding { level: Level::Error, rule, message, place };
    let refused = |it: &Refusal, place| error(it.code.as_str(), it.message.clone(), place);
    let mut all = Vec::from_iter(report.plan.refusal.iter().map(|it| refused(it, None)));
    for entry in report.entries().unwrap_or_default() {
        let place = Place { path: &entry.manifest, line: entry.line, column: 1 };
        all.extend(entry.refusal.as_ref().map(|it| refused(it, Some(place))));
        let stale = entry.stale_uses.iter();
        all.extend(
            stale.map(|edit| error("stale_use", stale_message(edit), Some((&edit.at).into()))),
        );
    }
    let blocking = report.plan.blocking();
    all.extend(
        blocking.map(|it| error(it.reason.as_str(), it.detail.clone(), Some((&it.at).into()))),
    );
    all.extend(report.plan.warnings.iter().map(|warning| Finding {
        level: Level::Warning,
        rule: warning.code.as_str(),
        message: warning.message.clone(),
        place: warning.at.as_ref().map(Place::from),
    }));
    all
}

pub(super) fn stale_message(edit: &Edit) -> String {
    match (edit.old.trim(), edit.new.trim()) {
        ("", new) => format!("`{new}` is missing here"),
        (old, "") => format!("`{old}` is no longer here"),
        (old, new) => format!("`{old}` is now `{new}`"),
    }
}
