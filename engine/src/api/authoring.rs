//! Making packs.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use super::{Options, Workspace};
use crate::author::{self, Identity, Surface};
use crate::pack::{Pack, PackError, Release};
use crate::report::Plan;
use crate::workspace::{MAX_FILE_SIZE, paths, read_limited};

/// How much source a wheel may unpack to.
const MAX_UNPACKED: u64 = 512 << 20;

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
    /// Compares two releases of a library, each a source folder or a wheel, and runs neither.
    ///
    /// What `release` leaves empty comes from their metadata.
    pub fn synthesize(old: &Path, new: &Path, release: &Release) -> Result<Self, PackError> {
        let ((before, was), (after, is)) = (read_release(old)?, read_release(new)?);
        let known = |given: Option<String>, own: Option<String>, what: &str, path: &Path| {
            let missing = || {
                PackError::new(format!(
                    "`{}` does not state its {what}, so it must be given",
                    path.display()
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
        Self::new("the pack", release, author::changes_between(&before, &after))
    }
}

fn given(value: &str) -> Option<String> {
    (!value.is_empty()).then(|| value.to_owned())
}

fn read_release(path: &Path) -> Result<(Surface, Identity), PackError> {
    let unusable = |why: &dyn std::fmt::Display| {
        PackError::new(format!("cannot read `{}`: {why}", path.display()))
    };
    let real = path.canonicalize().map_err(|error| unusable(&error))?;
    let scratch = tempfile::tempdir().map_err(|error| unusable(&error))?;
    // A package's modules are named from the folder above it, which may hold anything else.
    let root = match (real.is_dir(), real.join("__init__.py").is_file()) {
        (true, false) => Ok(real.as_path()),
        (true, true) => copy_package(&real, scratch.path()).map(|()| scratch.path()),
        (false, _) => unpack_wheel(&real, scratch.path()).map(|()| scratch.path()),
    };
    let options = Options::new(root.map_err(|error| unusable(&error))?);
    let workspace = Workspace::open(&options).map_err(|error| unusable(&error))?;
    let (surface, identity) = workspace
        .ask(|db| (author::surface(db), author::identity(db, "")))
        .map_err(|error| unusable(&error))?;
    match surface.faults.first() {
        Some(fault) => Err(unusable(fault)),
        None if surface.is_empty() => Err(unusable(&"it has no Python module")),
        None => Ok((surface, identity)),
    }
}

fn write_beneath(root: &Path, name: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
    let path = root.join(name);
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, bytes)
}

fn copy_package(package: &Path, into: &Path) -> io::Result<()> {
    let parent = package.parent().unwrap_or(package);
    for entry in ignore::WalkBuilder::new(package).standard_filters(false).build() {
        let path = entry.map_err(io::Error::other)?.into_path();
        let name = path.strip_prefix(parent).map_err(io::Error::other)?;
        if path.is_file() && paths::is_python(&name.to_string_lossy()) {
            write_beneath(into, name, &read_limited(&path)?)?;
        }
    }
    Ok(())
}

fn unpack_wheel(wheel: &Path, into: &Path) -> io::Result<()> {
    let not_a_wheel = |_| {
        io::Error::other("it is neither a folder nor a wheel; unpack a source distribution first")
    };
    let mut archive = zip::ZipArchive::new(fs::File::open(wheel)?).map_err(not_a_wheel)?;
    let mut total = 0;
    for position in 0..archive.len() {
        let entry = archive.by_index(position)?;
        let is_wanted =
            |name: &str| paths::is_python(name) || name.ends_with(".dist-info/METADATA");
        let Some(name) =
            entry.enclosed_name().filter(|it| is_wanted(&it.to_string_lossy().replace('\\', "/")))
        else {
            continue;
        };
        let mut bytes = Vec::new();
        total += entry.take(MAX_FILE_SIZE as u64 + 1).read_to_end(&mut bytes)? as u64;
        if total > MAX_UNPACKED {
            return Err(io::Error::other(format!(
                "its sources are larger than the limit of {} MiB",
                MAX_UNPACKED >> 20
            )));
        }
        write_beneath(into, name, &bytes)?;
    }
    Ok(())
}
