//! Which release of each dependency a project is on.

use std::collections::BTreeSet;

use pep440_rs::{Operator, Version, VersionSpecifiers};
use renym_engine::Dependencies;

/// One project's use of one distribution.
pub(crate) struct Standing<'a> {
    pub name: &'a str,
    pub project: &'a str,
    pub basis: Basis,
    /// The file that says so, or `installed`.
    pub source: &'a str,
    /// Whether a list names it, and not just a lock file.
    pub is_direct: bool,
}

pub(crate) enum Basis {
    Exact(Version),
    /// Nothing picks one of these.
    Range(VersionSpecifiers),
}

impl Basis {
    /// As the clauses of a requirement.
    pub(crate) fn clauses(&self) -> String {
        match self {
            Self::Exact(version) => format!("=={version}"),
            Self::Range(clauses) => clauses.to_string().replace(' ', ""),
        }
    }
}

/// Whether the lock file of the project in `folder` also serves `project`.
pub(crate) fn serves(folder: &str, project: &str) -> bool {
    std::path::Path::new(project).starts_with(folder)
}

/// Whether `markers` allow the version `python`. All but a plain limit on that is taken to hold.
fn allows(markers: &str, python: &str) -> bool {
    let holds = |marker: &str| {
        let marker = marker.replace(['"', '\'', '(', ')', ' '], "");
        let (clause, length) = match marker.strip_prefix("python_version") {
            Some(clause) => (clause, 2),
            None => (marker.strip_prefix("python_full_version")?, 3),
        };
        let version = Vec::from_iter(python.split('.').take(length)).join(".");
        Some(clause.parse::<VersionSpecifiers>().ok()?.contains(&version.parse().ok()?))
    };
    markers.contains(" or ") || markers.split(" and ").all(|it| holds(it) != Some(false))
}

/// Those that count on the version `python`, by name and then by project.
pub(crate) fn all<'a>(found: &'a Dependencies, python: Option<&str>) -> Vec<Standing<'a>> {
    let listed = found.requirements.iter().map(|it| (&*it.name, &*it.project));
    let is_listed = |name: &str| found.requirements.iter().any(|it| it.name == name);
    let locked = found.pins.iter().filter(|it| !is_listed(&it.name));
    let uses: BTreeSet<_> = listed.chain(locked.map(|it| (&*it.name, &*it.project))).collect();
    uses.into_iter().filter_map(|(name, project)| of(found, name, project, python)).collect()
}

/// `None` if the distribution does not come from an index.
fn of<'a>(
    found: &'a Dependencies,
    name: &'a str,
    project: &'a str,
    python: Option<&str>,
) -> Option<Standing<'a>> {
    let lines = found.requirements.iter().filter(|it| it.name == name && it.project == project);
    let lines = lines.filter(|it| python.is_none_or(|python| allows(&it.markers, python)));
    let lines: Vec<(VersionSpecifiers, &str)> = lines
        .map(|it| Some((it.versions.as_ref()?.parse().unwrap_or_default(), &*it.path)))
        .collect::<Option<_>>()?;
    let installed = found.installed.get(name).and_then(|it| it.parse::<Version>().ok());
    // Lines for different platforms may disagree, and then the installed release tells which holds.
    let pinned = lines.iter().flat_map(|(clauses, path)| {
        let exact = clauses
            .iter()
            .filter(|it| matches!(it.operator(), Operator::Equal | Operator::ExactEqual));
        exact.map(|it| (it.version().clone(), *path))
    });
    let locked = found.pins.iter().filter(|it| it.name == name && serves(&it.project, project));
    let locked = locked.filter_map(|it| Some((it.version.parse().ok()?, &*it.path)));
    let is_admitted = |(version, _): &(Version, &str)| {
        let mut limits = lines.iter().filter(|(clauses, _)| !clauses.is_empty()).peekable();
        limits.peek().is_none() || limits.any(|(clauses, _)| clauses.contains(version))
    };
    let rank =
        |(version, _): &(Version, &str)| (Some(version) == installed.as_ref(), version.clone());
    let exact = (pinned.max_by_key(rank))
        .or_else(|| locked.filter(is_admitted).max_by_key(rank))
        .or_else(|| installed.clone().map(|it| (it, "installed")).filter(is_admitted));
    let (basis, source) = match exact {
        Some((version, source)) => (Basis::Exact(version), source),
        None => {
            let (clauses, source) = lines.iter().max_by_key(|(clauses, _)| clauses.len())?;
            (Basis::Range(clauses.clone()), *source)
        }
    };
    Some(Standing { name, project, basis, source, is_direct: !lines.is_empty() })
}
