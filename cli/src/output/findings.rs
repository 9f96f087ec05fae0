//! A report as a flat list of problems, for the formats that CI systems read.

use std::path::Path;

use renym_engine::{Definition, Edit, EntryRefusal, Location, Refusal};
use serde::{Deserialize, Serialize};

use crate::app::manifest::PYPROJECT;
use crate::app::paths;
use crate::app::project::Project;
use crate::app::report::{Report, Skipped};

pub(super) struct Finding<'a> {
    pub level: Level,
    /// A residue reason, warning code or refusal code, `stale_use` or `skipped`.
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

#[derive(Clone, Copy)]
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
    let mut all = Vec::from_iter(report.overall_refusal().map(|it| refused(it, None)));
    let of_entry = |it: &EntryRefusal| {
        error(it.refusal.code.as_str(), format!("{}: {}", it.target, it.refusal), None)
    };
    all.extend(report.plan.refusals.iter().map(of_entry));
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
    let skipped = report.outcome.selection.iter().flat_map(|it| &it.skipped);
    all.extend(skipped.map(|Skipped { proposal, obstacle }| {
        let Definition { name, path, line, column, .. } = &proposal.definition;
        Finding {
            level: Level::Warning,
            rule: "skipped",
            message: format!("`{name}` does not become `{}`: {}", proposal.new, obstacle.message),
            place: Some(Place { path, line: *line, column: *column }),
        }
    }));
    all
}

/// Where a project lies in its repository, from whose top CI systems count paths.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Checkout {
    /// The project's folder, with a final `/` unless it is the top.
    prefix: String,
    /// The file that stands for the whole project.
    pub(super) front: String,
}

impl Checkout {
    pub(super) fn new(project: &Project) -> Self {
        let root = &project.root;
        let top = root.ancestors().find(|folder| folder.join(".git").exists());
        let folder = top.and_then(|top| paths::relative(top, root)).filter(|it| !it.is_empty());
        let manifest = project.manifest.as_ref().map(|it| it.name.as_str());
        let mut files = manifest.into_iter().chain([PYPROJECT, "setup.py", "README.md"]);
        Self {
            prefix: folder.map(|it| it + "/").unwrap_or_default(),
            front: files.find(|it| root.join(it).is_file()).unwrap_or(".").to_owned(),
        }
    }

    pub(super) fn path(&self, place: &Place) -> String {
        let prefix = if Path::new(place.path).is_relative() { &self.prefix } else { "" };
        format!("{prefix}{}", place.path)
    }
}

pub(super) fn stale_message(edit: &Edit) -> String {
    match (edit.old.trim(), edit.new.trim()) {
        ("", new) => format!("`{new}` is missing here"),
        (old, "") => format!("`{old}` is no longer here"),
        (old, new) => format!("`{old}` is now `{new}`"),
    }
}
