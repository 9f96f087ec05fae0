//! Making packs.

use std::path::Path;

use super::{Options, Workspace};
use crate::author::{self, Identity, Sources, Surface};
use crate::pack::{Pack, PackError, Release};
use crate::report::Plan;

const NO_MODULE: &str = "it has no Python module";

impl Workspace {
    /// The public part of `plan`, as a pack for the project's users. Ask before it is applied.
    ///
    /// What `release` leaves empty comes from the project that has the targets: the pack then leads from the
    /// project's version to the next minor one.
    pub fn pack_of(&self, plan: &Plan, release: &Release) -> Result<Pack, PackError> {
        let asked = self.ask(|db| {
            let projects = author::projects_of(db, plan);
            (
                author::changes_of(db, plan),
                author::identity(db, projects.first().map_or("", |it| it)),
                projects,
            )
        });
        let (changes, own, projects) = asked.map_err(|refusal| PackError::new(refusal.message))?;
        if projects.len() > 1 && release.distribution.is_empty() {
            let folders =
                projects.iter().map(|it| format!("`{it}/`")).collect::<Vec<_>>().join(" and ");
            return Err(PackError::new(format!(
                "a pack describes one distribution, and the request changes those in {folders}; make a run for each"
            )));
        }
        let top = changes.entries.keys().next().map(|name| crate::pack::path::top(name).to_owned());
        let from = given(&release.from).or(own.version).unwrap_or_else(|| "0".to_owned());
        let release = Release {
            distribution: given(&release.distribution)
                .or(own.name)
                .or(top)
                .unwrap_or_else(|| "unnamed".to_owned()),
            new_distribution: release.new_distribution.clone(),
            to: given(&release.to).or_else(|| author::next_version(&from)).unwrap_or_default(),
            from,
        };
        Pack::new("the pack", release, changes)
    }
}

impl Pack {
    /// Compares two releases of a library, each a folder, a wheel or a source distribution, and runs
    /// neither.
    ///
    /// What `release` leaves empty comes from their metadata.
    pub fn synthesize(old: &Path, new: &Path, release: &Release) -> Result<Self, PackError> {
        let (old, new) = (Sources::read(old)?, Sources::read(new)?);
        match [&old, &new].into_iter().find(|it| !it.has_python()) {
            Some(empty) => Err(empty.fault(&NO_MODULE)),
            None => Self::between(&old, &new, release),
        }
    }

    /// [`Pack::synthesize`] for releases that have been read. If one has no Python file, nothing
    /// can be compared, and the pack has no entries.
    pub fn between(old: &Sources, new: &Sources, release: &Release) -> Result<Self, PackError> {
        let ((before, was), (after, is)) = (read_release(old)?, read_release(new)?);
        let known = |given: Option<String>, own: Option<String>, what: &str, of: &Sources| {
            let missing = || {
                PackError::new(format!(
                    "`{}` does not state its {what}, so it must be given",
                    of.name
                ))
            };
            given.or(own).ok_or_else(missing)
        };
        let distribution = known(
            given(&release.distribution),
            was.name.clone().or(is.name.clone()),
            "distribution's name",
            old,
        )?;
        let renamed =
            is.name.filter(|name| was.name.is_some_and(|it| !it.eq_ignore_ascii_case(name)));
        let release = Release {
            distribution,
            new_distribution: release.new_distribution.clone().or(renamed),
            from: known(given(&release.from), was.version, "version", old)?,
            to: known(given(&release.to), is.version, "version", new)?,
        };
        let changes = (!after.is_empty()).then(|| author::changes_between(&before, &after));
        Self::new("the pack", release, changes.unwrap_or_default())
    }
}

fn given(value: &str) -> Option<String> {
    (!value.is_empty()).then(|| value.to_owned())
}

fn read_release(sources: &Sources) -> Result<(Surface, Identity), PackError> {
    let scratch = sources.unpacked()?;
    let workspace =
        Workspace::open(&Options::new(scratch.path())).map_err(|error| sources.fault(&error))?;
    let (surface, identity) = workspace
        .ask(|db| (author::surface(db), author::identity(db, "")))
        .map_err(|error| sources.fault(&error))?;
    match surface.faults.first() {
        Some(fault) => Err(sources.fault(fault)),
        None if surface.is_empty() && sources.has_python() => Err(sources.fault(&NO_MODULE)),
        None => Ok((surface, identity)),
    }
}
