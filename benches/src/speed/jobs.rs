//! The renames that are timed: three wide ones, and those of a seeded draw.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use renym_benches::monorepo::name_of;

use crate::corpus::{Form, Release};
use crate::symbols::{self, Kind, Symbol};

pub(super) struct Project {
    pub release: Release,
    /// Where targets are drawn from, and a folder in it that is left out.
    drawn_from: (&'static str, &'static str),
    /// What the daemon plans first, so that it is warm and has yet to see a job's target.
    pub unrelated_target: &'static str,
}

pub(super) struct Job {
    pub project: &'static Project,
    pub symbol: Symbol,
    /// The file that changes before each further plan. It has the target's name.
    pub edited: String,
}

pub(super) const HOME_ASSISTANT: Project = Project {
    release: Release {
        name: "homeassistant",
        version: "2026.12.2",
        sha256: "ba1da4daddd82935861078a7dfd118e8e9565b0e0a38bc670c9aa559870ef6e6",
        form: Form::Wheel("3.14.2"),
    },
    // An integration's names are its own, and would fill the draw.
    drawn_from: ("homeassistant/", "homeassistant/components/"),
    unrelated_target: "homeassistant.util.color:color_name_to_rgb",
};

pub(super) const DJANGO: Project = Project {
    release: Release {
        name: "django",
        version: "5.2.7",
        sha256: "e0f6f12e2551b1716a95a63a1366ca91bbcd7be059862c1b18f989b1da356cdd",
        form: Form::Source,
    },
    drawn_from: ("django/", "django/conf/locale/"),
    unrelated_target: "django.utils.text:camel_case_to_spaces",
};

/// Each with its target and its edited file, in Home Assistant.
pub(super) const WIDE: [(&str, &str, &str); 3] = [
    (
        "function",
        "homeassistant.helpers.aiohttp_client:async_get_clientsession",
        "homeassistant/components/geocaching/config_flow.py",
    ),
    (
        "method",
        "homeassistant.helpers.entity:Entity.async_write_ha_state",
        "homeassistant/components/template/number.py",
    ),
    ("class", "homeassistant.core:HomeAssistant", "homeassistant/scripts/auth.py"),
];

pub(super) fn wide(root: &Path, target: &str, edited: &str) -> Result<Job> {
    let module = target.split(':').next().unwrap_or_default();
    let mut all = symbols::of_project(root, ".", &[module.replace('.', "/") + ".py"]).into_iter();
    let symbol = all.find(|it| it.target() == target).context("the target has no definition")?;
    Ok(Job { project: &HOME_ASSISTANT, symbol, edited: edited.to_owned() })
}

/// The names that `project` defines as one of `kinds`, each with the number of files that spell it
/// and with one of its definitions. They come in the order of the draw, in which a name's chance
/// grows with the root of that number.
pub(super) fn drawn(
    project: &'static Project,
    root: &Path,
    kinds: &[Kind],
    seed: u64,
) -> Result<Vec<(usize, Job)>> {
    let mut files = python_files(root, "")?;
    files.sort();
    let mut spellers = HashMap::<String, usize>::new();
    for file in &files {
        let text = fs::read_to_string(root.join(file)).unwrap_or_default();
        let words = text.split(|it: char| it != '_' && !it.is_alphanumeric());
        for word in HashSet::<&str>::from_iter(words) {
            *spellers.entry(word.to_owned()).or_default() += 1;
        }
    }
    let (inside, outside) = project.drawn_from;
    files.retain(|it| it.starts_with(inside) && !it.starts_with(outside));
    let mut homes = BTreeMap::<_, Vec<_>>::new();
    for symbol in symbols::of_project(root, ".", &files) {
        let name = name_of(&symbol.target()).to_owned();
        if kinds.contains(&symbol.kind) && spellers.get(&name).is_some_and(|it| *it >= 3) {
            homes.entry(name).or_default().push(symbol);
        }
    }
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut all = Vec::from_iter(homes.into_iter().map(|(name, mut symbols)| {
        let (files, symbol) = (spellers[&name], symbols.swap_remove(rng.usize(..symbols.len())));
        let wait = -rng.f64().ln() / (files as f64).sqrt();
        (wait, files, Job { project, edited: symbol.file.clone(), symbol })
    }));
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(all.into_iter().map(|(_, files, job)| (files, job)).collect())
}

fn python_files(root: &Path, folder: &str) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for child in fs::read_dir(root.join(folder))? {
        let child = child?;
        let path = format!("{folder}{}", child.file_name().to_string_lossy());
        if child.file_type()?.is_dir() {
            files.extend(python_files(root, &(path + "/"))?);
        } else if path.ends_with(".py") {
            files.push(path);
        }
    }
    Ok(files)
}
