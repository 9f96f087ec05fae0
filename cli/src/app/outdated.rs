//! The dependencies that are behind their index.

use std::collections::BTreeMap;

use pep440_rs::Version;
use renym_engine::pack::Pack;
use renym_engine::{Dependencies, Refusal, RefusalCode};
use serde::Serialize;

use super::installer::{Query, Release, newest};
use super::standing::{self, Basis, Standing};
use super::step::{Finder, cached, reach, starts_by};

#[derive(Default, Serialize)]
pub(crate) struct Survey {
    pub dependencies: Vec<Behind>,
    /// How many distributions the index answered for.
    pub checked: usize,
    pub notes: Vec<String>,
    /// Set if the index could not be asked about all of them.
    pub refusal: Option<Refusal>,
}

#[derive(Serialize)]
pub(crate) struct Behind {
    pub name: String,
    pub current: Version,
    pub latest: Version,
    pub withdrawn: Option<String>,
    /// The final releases after the current one, oldest first.
    pub newer: Vec<Release>,
    pub sources: Vec<String>,
    pub direct: bool,
    pub pack: Option<KnownPack>,
}

#[derive(Serialize)]
pub(crate) struct KnownPack {
    pub name: String,
    /// The distribution and the release that it leads to.
    pub distribution: String,
    pub to: String,
    /// Whether `upgrade` would follow it, if it were given no `--to`.
    pub covers: bool,
}

pub(crate) fn survey(
    finder: &Finder,
    found: &Dependencies,
    packs: &[(String, Pack)],
) -> Result<Survey, Refusal> {
    let mut by_name: BTreeMap<&str, Vec<Standing>> = BTreeMap::new();
    standing::all(found, finder.installer.python_version.as_deref())
        .into_iter()
        .for_each(|it| by_name.entry(it.name).or_default().push(it));
    let query = |(name, uses): (&&str, &Vec<Standing>)| Query {
        name: (*name).to_owned(),
        ranges: uses.iter().map(|it| it.basis.clauses()).filter(|it| !it.is_empty()).collect(),
    };
    let answers = finder.installer.releases(&Vec::from_iter(by_name.iter().map(query)))?;

    let mut survey = Survey { notes: found.notes.clone(), ..Survey::default() };
    let (mut absent, mut failed) = (Vec::new(), Vec::new());
    for ((name, uses), answer) in by_name.into_iter().zip(answers) {
        match answer {
            Err(why) => failed.push((name, why)),
            Ok(releases) if releases.is_empty() => absent.push(name),
            Ok(releases) => {
                survey.checked += 1;
                uses.iter()
                    .filter_map(|it| behind(it, &releases, packs, finder))
                    .for_each(|it| survey.add(it));
            }
        }
    }
    if !absent.is_empty() {
        let message = format!(
            "the index has no release of {} that this Python can install{}",
            absent.join(", "),
            finder.installer.caveat()
        );
        match survey.checked + failed.len() {
            0 => survey.refusal = Some(Refusal::new(RefusalCode::ReleaseNotFound, message)),
            _ => survey.notes.push(message),
        }
    }
    if let Some((_, why)) = failed.first() {
        let names = Vec::from_iter(failed.iter().map(|it| it.0)).join(", ");
        let message = format!("cannot ask the index for {names}\n{why}");
        survey.refusal = Some(Refusal::new(RefusalCode::IndexUnavailable, message));
    }
    Ok(survey)
}

impl Survey {
    /// Projects that are on the same release share a row.
    fn add(&mut self, row: Behind) {
        match self
            .dependencies
            .iter_mut()
            .find(|it| it.name == row.name && it.current == row.current)
        {
            Some(same) => {
                same.sources.extend(row.sources);
                same.sources.dedup();
            }
            None => self.dependencies.push(row),
        }
    }
}

fn behind(
    standing: &Standing,
    releases: &[Release],
    packs: &[(String, Pack)],
    finder: &Finder,
) -> Option<Behind> {
    let name = standing.name;
    let current = match &standing.basis {
        Basis::Exact(version) => version,
        Basis::Range(range) => &newest(releases, |it| range.contains(it))?.version,
    };
    let latest = newest(releases, |_| true).map_or(current, |it| &it.version);
    let withdrawn =
        releases.iter().find(|it| it.version == *current).and_then(|it| it.withdrawn.clone());
    let known = packs.iter().filter(|(_, it)| starts_by(it, name, current)).map(|(title, pack)| {
        let release = pack.release();
        KnownPack {
            name: title.clone(),
            distribution: release
                .new_distribution
                .as_deref()
                .map_or(name.to_owned(), Dependencies::normalize),
            to: release.to.clone(),
            covers: release.new_distribution.is_some() || reach(pack).contains(latest),
        }
    });
    let made = finder.cache.and_then(|it| cached(it, name, current, latest)).map(|_| KnownPack {
        name: "cached".to_owned(),
        distribution: name.to_owned(),
        to: latest.to_string(),
        covers: true,
    });
    let pack = known.chain(made).min_by_key(|it| !it.covers);
    let is_replaced = pack.as_ref().is_some_and(|it| it.distribution != name);
    let newer = releases.iter().filter(|it| it.version > *current && !it.version.any_prerelease());
    (latest > current || withdrawn.is_some() || is_replaced).then(|| Behind {
        name: name.to_owned(),
        current: current.clone(),
        latest: latest.clone(),
        withdrawn,
        newer: newer.cloned().collect(),
        sources: vec![standing.source.to_owned()],
        direct: standing.is_direct,
        pack,
    })
}
