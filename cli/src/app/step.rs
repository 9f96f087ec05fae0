//! The two releases of an upgrade, and the pack between them.

use pep440_rs::{Version, VersionSpecifiers};
use renym_engine::pack::{self, Pack, PackError};
use renym_engine::{Cache, Dependencies, Refusal, RefusalCode, Sources};
use serde::Serialize;

use super::installer::{Installer, Query, Release, Releases, newest, offered};
use super::standing::{self, Basis};

/// What the user asked for.
pub(crate) struct Wish {
    pub name: String,
    pub from: Option<Version>,
    pub to: Option<VersionSpecifiers>,
    /// The packs to choose from, by their names.
    pub packs: Vec<(String, Pack)>,
    /// Whether the user named the one pack.
    pub insists: bool,
}

#[derive(Clone, Serialize)]
pub(crate) struct Summary {
    pub distribution: String,
    /// Its name afterwards, which is most often the same.
    pub new_distribution: String,
    pub from: Version,
    pub to: Version,
    /// A known pack's name, `made` or `cached`.
    pub pack: String,
}

pub(crate) struct Step {
    pub summary: Summary,
    pub pack: Pack,
    pub old: Option<Sources>,
    pub new: Release,
    pub notes: Vec<String>,
}

pub(crate) enum Choice {
    Step(Box<Step>),
    /// The project is at this release, and there is none to go to.
    There(Version),
}

/// Whether `pack` starts at or before the release `from` of `name`, and ends after it.
pub(crate) fn starts_by(pack: &Pack, name: &str, from: &Version) -> bool {
    let release = pack.release();
    let is_before = |it: &str| it.parse::<Version>().is_ok_and(|it| it <= *from);
    Dependencies::normalize(&release.distribution) == name
        && is_before(&release.from)
        && (release.new_distribution.is_some() || !is_before(&release.to))
}

/// The releases that `pack` is taken to lead to: those of its last release's series.
pub(crate) fn reach(pack: &Pack) -> VersionSpecifiers {
    let release = pack.release();
    let numbers = release.to.parse::<Version>().map(|it| it.release().to_vec()).unwrap_or_default();
    let series = numbers.iter().take(if release.new_distribution.is_some() { 1 } else { 2 });
    let series = Vec::from_iter(series.map(u64::to_string)).join(".");
    format!(">={},=={series}.*", release.to).parse().unwrap_or_default()
}

/// The pack that an earlier run made for this step, and the two files that it was made from.
pub(crate) fn cached(
    cache: &Cache,
    name: &str,
    from: &Version,
    to: &Version,
) -> Option<(String, [String; 2])> {
    cache.get(&pack_key(name, from, to))
}

fn pack_key(name: &str, from: &Version, to: &Version) -> String {
    format!("pack {name} {from} {to}")
}

pub(crate) struct Finder<'a> {
    pub installer: &'a Installer,
    pub cache: Option<&'a Cache>,
}

impl Finder<'_> {
    pub(crate) fn step(&self, wish: Wish, found: &Dependencies) -> Result<Choice, Refusal> {
        let (name, basis) =
            (&wish.name, basis(&wish, found, self.installer.python_version.as_deref())?);
        let wanted = wish.to.iter().map(|it| it.to_string());
        let releases = self.releases(name, wanted.chain([basis.clauses()]).collect())?;
        let last = choose(&releases, wish.to.as_ref());
        let from = start(name, &basis, &releases, last)?;

        let is_replacement = |pack: &Pack| {
            let is_wanted =
                |to: &VersionSpecifiers| to.iter().all(|it| reach(pack).contains(it.version()));
            pack.release().new_distribution.is_some()
                && (wish.insists || wish.to.as_ref().is_none_or(is_wanted))
        };
        let fitting =
            || wish.packs.iter().filter(|(_, it)| wish.insists || starts_by(it, name, &from));
        let replacing = fitting().find(|(_, it)| is_replacement(it));
        let new_name = replacing.and_then(|(_, it)| it.release().new_distribution.as_deref());
        let new_name = new_name.map_or(name.clone(), Dependencies::normalize);
        let new = match replacing.or(fitting().next().filter(|_| wish.insists)) {
            Some((_, pack)) => {
                let to = wish.to.clone().unwrap_or_else(|| reach(pack));
                let releases = self.releases(&new_name, vec![to.to_string()])?;
                self.require(&new_name, choose(&releases, Some(&to)), Some(&to))?
            }
            None => self.require(name, last, wish.to.as_ref())?,
        };
        if replacing.is_none() && new.version <= from {
            return Ok(Choice::There(from));
        }

        let leads_there = |pack: &Pack| {
            pack.release().new_distribution.is_none()
                && (wish.insists || reach(pack).contains(&new.version))
        };
        let known = replacing.or_else(|| fitting().find(|(_, it)| leads_there(it)));
        let old = releases.iter().find(|it| it.version == from);
        let (origin, pack, sources) = match known {
            Some((origin, pack)) => {
                let pack = pack.clone().leading_to(&new.version.to_string()).map_err(unusable)?;
                (origin.clone(), pack, old.map(|it| self.sources(name, it)).transpose()?)
            }
            None => {
                let exact = format!("=={from}").parse().ok();
                let old = self.require(name, old, exact.as_ref())?;
                let sources = self.sources(name, &old)?;
                let (origin, pack) = self.made(name, (&old, &sources), &new)?;
                (origin.to_owned(), pack, Some(sources))
            }
        };
        let mut notes = Vec::from_iter(new.withdrawn.iter().map(|reason| {
            let reason = if reason.is_empty() { "no reason is given" } else { reason };
            format!("{new_name} {} was withdrawn: {reason}", new.version)
        }));
        let unchecked = old.into_iter().chain([&new]).filter(|it| !it.is_checked);
        notes.extend(unchecked.map(|it| {
            format!("the index gives no hash for {}, so it is read unchecked", it.version)
        }));
        if sources.as_ref().is_some_and(|it| !it.has_python()) {
            notes.push(format!("{name} {from} has no Python files, so no names were compared"));
        }
        let (distribution, to) = (name.clone(), new.version.clone());
        let summary = Summary { distribution, new_distribution: new_name, from, to, pack: origin };
        Ok(Choice::Step(Box::new(Step { summary, pack, old: sources, new, notes })))
    }

    pub(crate) fn sources(&self, name: &str, release: &Release) -> Result<Sources, Refusal> {
        let key = format!("sources {name} {}", release.file);
        if let Some(sources) = self.cache.and_then(|it| it.get(&key)) {
            return Ok(sources);
        }
        let sources = self.installer.fetch(name, release)?;
        self.cache.iter().for_each(|it| it.put(&key, &sources));
        Ok(sources)
    }

    fn releases(&self, name: &str, ranges: Vec<String>) -> Result<Releases, Refusal> {
        let mut found = self.installer.releases(&[Query { name: name.to_owned(), ranges }])?;
        found.pop().unwrap_or(Ok(Vec::new())).map_err(|why| {
            Refusal::new(
                RefusalCode::IndexUnavailable,
                format!("cannot ask the index for `{name}`\n{why}"),
            )
        })
    }

    fn require(
        &self,
        name: &str,
        found: Option<&Release>,
        wanted: Option<&VersionSpecifiers>,
    ) -> Result<Release, Refusal> {
        found.cloned().ok_or_else(|| {
            let wanted = wanted.map(ToString::to_string).unwrap_or_default();
            let caveat = self.installer.caveat();
            let message = format!(
                "the index has no release `{name}{wanted}` that this Python can install{caveat}"
            );
            Refusal::new(RefusalCode::ReleaseNotFound, message)
        })
    }

    fn made(
        &self,
        name: &str,
        (old, before): (&Release, &Sources),
        new: &Release,
    ) -> Result<(&'static str, Pack), Refusal> {
        let files = [old.file.clone(), new.file.clone()];
        let kept = self.cache.and_then(|it| cached(it, name, &old.version, &new.version));
        let kept = kept.filter(|(_, made_from)| *made_from == files);
        if let Some(pack) = kept.and_then(|(text, _)| Pack::parse("the pack", text.as_bytes()).ok())
        {
            return Ok(("cached", pack));
        }
        let mut release = pack::Release::default();
        release.distribution = name.to_owned();
        (release.from, release.to) = (old.version.to_string(), new.version.to_string());
        let pack = Pack::between(before, &self.sources(name, new)?, &release).map_err(unusable)?;
        let key = pack_key(name, &old.version, &new.version);
        self.cache.iter().for_each(|it| it.put(&key, &(pack.to_toml(), &files)));
        Ok(("made", pack))
    }
}

fn unusable(error: PackError) -> Refusal {
    Refusal::new(RefusalCode::UnusableRelease, error.message)
}

/// What says which release the code is written for: the user, the outermost project, or the one
/// that is furthest behind.
fn basis(wish: &Wish, found: &Dependencies, python: Option<&str>) -> Result<Basis, Refusal> {
    let name = &wish.name;
    let uses = standing::all(found, python).into_iter().filter(|it| it.name == name);
    let first = uses.min_by_key(|it| {
        let exact =
            if let Basis::Exact(version) = &it.basis { Some(version.clone()) } else { None };
        (!it.project.is_empty(), exact.is_none(), exact)
    });
    let installed = || found.installed.get(name)?.parse().ok().map(Basis::Exact);
    let is_listed = found.requirements.iter().any(|it| it.name == *name);
    let installed = || installed().filter(|_| !is_listed);
    wish.from.clone().map(Basis::Exact).or(first.map(|it| it.basis)).or_else(installed).ok_or_else(
        || {
            let why = match is_listed {
                true => format!("`{name}` comes from a URL or a folder, or is for another Python"),
                false => {
                    format!("no requirement, lock file or environment of the project has `{name}`")
                }
            };
            Refusal::new(
                RefusalCode::TargetNotFound,
                format!(
                    "{why}; --from names the release that the code is for\n{}",
                    found.notes.join("\n")
                )
                .trim_end(),
            )
        },
    )
}

/// The newest release that is `wanted`. Only one that is named exactly may be withdrawn or a preview.
fn choose<'a>(releases: &'a [Release], wanted: Option<&VersionSpecifiers>) -> Option<&'a Release> {
    let is_exact = |to: &&VersionSpecifiers| to.iter().all(|it| !it.operator().is_star());
    let named = || {
        releases
            .iter()
            .rfind(|it| wanted.filter(is_exact).is_some_and(|to| to.contains(&it.version)))
    };
    newest(releases, |it| wanted.is_none_or(|to| to.contains(it))).or_else(named)
}

/// A range starts at its newest release if it keeps `last` out, and otherwise at its oldest.
fn start(
    name: &str,
    basis: &Basis,
    releases: &[Release],
    last: Option<&Release>,
) -> Result<Version, Refusal> {
    let range = match basis {
        Basis::Exact(version) => return Ok(version.clone()),
        Basis::Range(range) => range,
    };
    let top = newest(releases, |it| range.contains(it));
    let capped = top.filter(|top| last.is_none_or(|last| top.version < last.version));
    let oldest = || offered(releases).find(|it| !range.is_empty() && range.contains(&it.version));
    capped.or_else(oldest).map(|it| it.version.clone()).ok_or_else(|| {
        let (code, why) = match top {
            Some(_) => (
                RefusalCode::AmbiguousTarget,
                format!("nothing says which release of `{name}` the code is for"),
            ),
            None => (
                RefusalCode::ReleaseNotFound,
                format!("the index has no release `{name}{}`", basis.clauses()),
            ),
        };
        Refusal::new(code, format!("{why}; name one with --from"))
    })
}
