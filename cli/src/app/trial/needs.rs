//! What a trial installs.

use std::collections::{BTreeMap, BTreeSet};

use pep440_rs::Version;
use renym_engine::{Dependencies, Requirement};

use crate::app::standing::serves;
use crate::args::Trial;

#[derive(Default)]
pub(super) struct Needs {
    /// The distribution that is on trial, and its version.
    pub release: (String, String),
    /// The requirements that must hold, in the standard's form.
    pub firm: BTreeSet<String>,
    /// Versions to keep where they can be kept, by distribution.
    pub pins: BTreeMap<String, String>,
    /// The test runner, if the command needs one that no list names.
    pub runner: Option<&'static str>,
    /// The folders of the projects that these are the needs of.
    pub projects: BTreeSet<String>,
    /// The requirements that come from a URL or a folder.
    pub left_out: BTreeSet<String>,
}

impl Needs {
    /// Those of the outermost project if it names the distribution `name`, and otherwise of all that do.
    pub(super) fn new(found: &Dependencies, name: &str, version: &Version, args: &Trial) -> Self {
        let own = || found.requirements.iter().filter(|it| it.name == name);
        let mut projects: BTreeSet<_> = own().map(|it| it.project.clone()).collect();
        if projects.is_empty() || projects.contains("") {
            projects = BTreeSet::from([String::new()]);
        }
        let is_name = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
        let named = args
            .with
            .iter()
            .chain(&args.without)
            .filter_map(|it| it.trim().split(|it| !is_name(it)).next());
        let set_aside: Vec<_> =
            named.map(Dependencies::normalize).chain([name.to_owned()]).collect();

        let mut needs = Self::default();
        let is_ours = |it: &&Requirement| projects.contains(&it.project);
        for it in found
            .requirements
            .iter()
            .filter(is_ours)
            .filter(|it| it.is_for_tests && !set_aside.contains(&it.name))
        {
            match &it.versions {
                Some(versions) => {
                    needs.firm.insert(spelled(&it.name, &it.extras, versions, &it.markers))
                }
                None => needs.left_out.insert(it.name.clone()),
            };
        }
        let extras =
            Vec::from_iter(own().filter(is_ours).map(|it| &*it.extras).filter(|it| !it.is_empty()));
        needs.firm.insert(spelled(name, &extras.join(","), &format!("=={version}"), ""));
        needs.firm.extend(args.with.iter().cloned());

        let locked =
            found.pins.iter().filter(|pin| projects.iter().any(|it| serves(&pin.project, it)));
        needs.pins.clone_from(&found.installed);
        needs.pins.extend(locked.map(|it| (it.name.clone(), it.version.clone())));
        needs.pins.retain(|name, version| {
            !set_aside.contains(name)
                && name.chars().all(is_name)
                && version.parse::<Version>().is_ok()
        });
        let mut words = args.trial.iter().flat_map(|it| it.split(|it| !is_name(it)));
        needs.runner = words
            .any(|it| it == "pytest" && !set_aside.iter().any(|name| name == it))
            .then_some("pytest");
        Self { projects, release: (name.to_owned(), version.to_string()), ..needs }
    }

    /// Holds the other packages to the versions that another environment has `installed`.
    pub(super) fn keep(&mut self, installed: &BTreeMap<String, String>) {
        self.pins.clone_from(installed);
        self.pins.remove(&self.release.0);
    }
}

fn spelled(name: &str, extras: &str, versions: &str, markers: &str) -> String {
    let extras = if extras.is_empty() { String::new() } else { format!("[{extras}]") };
    let markers = if markers.is_empty() { String::new() } else { format!("; {markers}") };
    format!("{name}{extras}{versions}{markers}")
}
