//! What a project requires, locks and has installed.

mod lines;
pub(crate) mod lists;
mod locks;
pub(crate) mod raise;
mod setuptools;
mod tables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use lines::Line;

use crate::db::{Db, Place};
use crate::workspace::{is_file, paths, source};

/// What a workspace says about the distributions that it uses. Their names are normalized.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependencies {
    /// What its lists name, by path and line.
    pub requirements: Vec<Requirement>,
    /// What its lock files hold.
    pub pins: Vec<Pin>,
    /// The folder of the project's own environment, if it has one.
    pub environment: Option<PathBuf>,
    /// That environment's Python, as in `3.12`.
    pub python_version: Option<String>,
    /// The version of each distribution in that environment.
    pub installed: BTreeMap<String, String>,
    /// The files that are packs.
    pub packs: Vec<String>,
    /// What could not be read, or is not followed.
    pub notes: Vec<String>,
}

/// One entry of a list of dependencies.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requirement {
    /// The distribution.
    pub name: String,
    /// Its extras, with commas between them.
    pub extras: String,
    /// Its version clauses in the standard's form. `None` if it comes from a URL or a folder.
    pub versions: Option<String>,
    /// Its environment markers.
    pub markers: String,
    /// The file.
    pub path: String,
    /// The folder of the project that the list is for.
    pub project: String,
    /// Whether it is for running, testing or developing the project, going by its list's name.
    pub is_for_tests: bool,
}

/// A version that a lock file, a constraint or a generated list holds a distribution to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pin {
    /// The distribution.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The file.
    pub path: String,
    /// The folder of the project that the file is for.
    pub project: String,
}

impl Dependencies {
    /// The one spelling of a distribution's name that indexes go by.
    pub fn normalize(distribution: &str) -> String {
        normalize(distribution)
    }

    /// The version of each distribution that is installed in the folder `site_packages`.
    pub fn installed_in(site_packages: &Path) -> BTreeMap<String, String> {
        let named = |child: std::fs::DirEntry| {
            let name = child.file_name().into_string().ok()?;
            let stem = name.strip_suffix(".dist-info").or(name.strip_suffix(".egg-info"))?;
            let mut parts = stem.split('-');
            Some((normalize(parts.next()?), parts.next()?.to_owned()))
        };
        std::fs::read_dir(site_packages).into_iter().flatten().flatten().filter_map(named).collect()
    }
}

pub(crate) fn normalize(distribution: &str) -> String {
    let words = distribution.split(['-', '_', '.']).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

pub(crate) fn read(db: &dyn Db) -> Dependencies {
    let mut found = Dependencies::default();
    let text = |path: &str| source(db, db.file(Place::Workspace, path)).text();
    let mut all = lists::all(db);
    all.retain(|it| !lists::is_sample(it));
    let includes = |list: &Arc<str>| lists::included(db, list, lists::REQUIRING);
    let constraints =
        Vec::from_iter(all.iter().flat_map(|it| lists::included(db, it, lists::CONSTRAINING)));
    let mut for_tests: BTreeSet<_> =
        all.iter().filter(|it| lists::is_for_tests(it)).cloned().collect();
    while let Some(more) = for_tests.iter().flat_map(includes).find(|it| !for_tests.contains(it)) {
        for_tests.insert(more);
    }
    for list in &all {
        let project = lists::served_by(db, list, &all);
        let is_constraint = constraints.contains(list) || paths::name(list).contains("constraints");
        found.add_list(db, list, project, for_tests.contains(list), is_constraint);
    }

    let mut others: Vec<_> = db.shared().tree.read().files.keys().cloned().collect();
    others.retain(|it| {
        (locks::is_lock(it) || paths::extension(it) == "toml") && !lists::is_sample(it)
    });
    others.sort();
    for path in others {
        if locks::is_lock(&path) {
            let pin = |(name, version): (String, String)| Pin {
                name: normalize(&name),
                version,
                path: path.to_string(),
                project: paths::parent(&path).to_owned(),
            };
            match locks::pins(&path, text(&path)) {
                Some(pins) => found.pins.extend(pins.into_iter().map(pin)),
                None => found.notes.push(format!("{path} does not parse, and is left out")),
            }
        } else if crate::pack::is_pack(text(&path)) {
            found.packs.push(path.to_string());
        }
    }

    let environment = db.shared().library.environment();
    if environment.is_own {
        let folders = environment.site_packages.iter().map(Path::new);
        found.installed.extend(folders.clone().rev().flat_map(Dependencies::installed_in));
        let is_lib = |it: &&Path| ["lib", "lib64", "Lib"].iter().any(|name| it.ends_with(name));
        let lib = folders.take(1).flat_map(Path::ancestors).find(is_lib);
        found.environment = lib.and_then(Path::parent).map(Path::to_owned);
        found.python_version = environment.version.map(|it| it.to_string());
    }
    found
}

impl Dependencies {
    fn add_list(
        &mut self,
        db: &dyn Db,
        list: &Arc<str>,
        project: &str,
        is_for_tests: bool,
        is_constraint: bool,
    ) {
        let text = source(db, db.file(Place::Workspace, list)).text();
        let Some(lines) = lists::lines(list, text) else {
            let is_read =
                !paths::name(list).starts_with("environment.") && paths::name(list) != "tox.ini";
            self.notes.extend(is_read.then(|| format!("{list} does not parse, and is left out")));
            return;
        };
        if lists::names_an_index(list, text) {
            self.notes.push(format!(
                "{list} names a package index, which is not asked; only your own settings count"
            ));
        }
        let has_source = is_file(db, &format!("{}.in", list.trim_end_matches(".txt")));
        let is_generated =
            paths::extension(list) == "txt" && (has_source || lists::is_generated(text));
        for line in lines {
            let (name, path, project) =
                (normalize(&text[line.name]), list.to_string(), project.to_owned());
            let pinned = line.clauses.as_deref().and_then(|it| it.strip_prefix("=="));
            let pinned =
                pinned.filter(|it| !it.contains([',', '*']) && (is_constraint || is_generated));
            let pin = |version: &str| Pin {
                name: name.clone(),
                version: version.to_owned(),
                path: path.clone(),
                project: project.clone(),
            };
            self.pins.extend(pinned.map(pin));
            if !is_constraint && !has_source {
                self.requirements.push(Requirement {
                    name,
                    versions: if pinned.is_some() { Some(String::new()) } else { line.clauses },
                    extras: line.extras,
                    markers: line.condition,
                    path,
                    project,
                    is_for_tests: is_for_tests && lists::is_group_for_tests(&line.group),
                });
            }
        }
    }
}
