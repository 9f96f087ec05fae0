//! `--trial`: the project's tests before and after an upgrade, in copies of their own.

mod needs;
mod results;
mod site;

use std::collections::{BTreeMap, BTreeSet};

use renym_engine::apply::Verify;
use renym_engine::{Dependencies, Options, Plan, Refusal, RefusalCode, Workspace};
use serde::Serialize;

use super::installer::{Installer, coded, no_scratch};
use super::step::Summary;
use crate::args;
use crate::progress;
use crate::text::count;
use needs::Needs;
use results::Run;
pub(crate) use results::{Ending, Test};
use site::Site;

#[derive(Default, Serialize)]
pub(crate) struct Outcome {
    pub command: String,
    pub passed: bool,
    /// How many tests passed, and how many were skipped, before the upgrade.
    pub passed_before: usize,
    pub skipped_before: usize,
    /// Those that failed before it, and so say nothing about it.
    pub failed_before: Vec<Test>,
    /// Those that passed before, and not in the last run after.
    pub broken: Vec<Test>,
    /// Those that passed before, and after it only in the second run.
    pub flaky: Vec<Test>,
    /// The other packages in which the two environments differ.
    pub changed: Vec<Changed>,
}

#[derive(Serialize)]
pub(crate) struct Changed {
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

pub(crate) struct Trial<'a> {
    pub args: &'a args::Trial,
    pub command: &'a Verify,
    pub installer: &'a Installer,
    pub options: &'a Options,
    pub found: &'a Dependencies,
    pub step: &'a Summary,
}

impl Trial<'_> {
    /// Refuses unless `plan` passes. `outcome` and `notes` take what was seen on the way.
    pub(crate) fn run(
        &self,
        workspace: &Workspace,
        plan: &Plan,
        outcome: &mut Outcome,
        notes: &mut Vec<String>,
    ) -> Result<(), Refusal> {
        let Summary { distribution, new_distribution, from, to, .. } = self.step;
        let scratch =
            tempfile::Builder::new().prefix("renym-trial-").tempdir().map_err(no_scratch)?;
        let site = |name, rewrites: &[_]| {
            Site::new(scratch.path().join(name), workspace, rewrites, self.installer)
        };
        let rewrites = workspace.rewrites(plan)?;
        let (old, new) = (site("old", &[])?, site("new", &rewrites)?);

        let needs = Needs::new(self.found, distribution, from, self.args);
        notes.extend(needs.left_out.iter().map(|name| {
            format!("the trial does not install `{name}`, which comes from a URL or a folder; --with adds it")
        }));
        let heading =
            "the trial cannot install the project's requirements; --with and --without change them";
        let (before, baseline) =
            self.test(&old, &needs, (RefusalCode::BaselineFailed, heading), notes)?;
        outcome.passed_before = baseline.ending(Ending::Passed).count();
        outcome.skipped_before = baseline.ending(Ending::Skipped).count();
        outcome.failed_before = baseline.ending(Ending::Failed).cloned().collect();
        require_tests(&baseline, &format!("{distribution} {from}"))?;

        let mut needs = Needs::new(&self.requirements_in(&new)?, new_distribution, to, self.args);
        needs.keep(&before);
        let heading = format!(
            "{new_distribution} {to} cannot be installed beside the project's other requirements"
        );
        let failing = (RefusalCode::TrialFailed, &*heading);
        let (after, mut last) = self.test(&new, &needs, failing, notes)?;
        outcome.changed = differences(&before, &after);
        outcome.changed.retain(|it| it.name != *distribution && it.name != *new_distribution);
        let mut first = last.lost_since(&baseline);
        // A test may fail only after another, or only in a clean tree, so all of them start afresh.
        if !first.is_empty() {
            needs.keep(&after);
            (_, last) = self.test(&site("again", &rewrites)?, &needs, failing, notes)?;
        }
        outcome.broken = last.lost_since(&baseline);
        // A run that stopped early says nothing of the tests that it did not reach.
        first.retain(|it| {
            it.outcome != Ending::NotRun && outcome.broken.iter().all(|other| other.test != it.test)
        });
        outcome.flaky = first;

        let said = last.failure.as_deref().unwrap_or_default();
        let why = match outcome.broken.len() {
            0 if baseline.failure.is_none() && last.failure.is_some() => {
                format!(
                    "no test is lost, but the command, which succeeded before, now fails\n{said}"
                )
            }
            0 => return Ok(()),
            lost => {
                let is_unexplained = outcome.broken.iter().any(|it| it.outcome == Ending::NotRun);
                let (lost, said) = (count(lost, "test"), if is_unexplained { said } else { "" });
                format!(
                    "{lost} passed with {distribution} {from}, and not with {new_distribution} {to}\n{said}"
                )
            }
        };
        Err(Refusal::new(RefusalCode::TrialFailed, why.trim_end()))
    }

    /// Installs `needs` at `site` and runs the tests there. Returns what was installed too.
    fn test(
        &self,
        site: &Site,
        needs: &Needs,
        (code, heading): (RefusalCode, &str),
        notes: &mut Vec<String>,
    ) -> Result<(BTreeMap<String, String>, Run), Refusal> {
        let (name, version) = &needs.release;
        let showing =
            |activity: &'static str| move || format!("trial: {activity} {name} {version}");
        let installed = progress::showing(showing("installing"), || site.install(needs, notes))
            .map_err(|it| coded(it, code, heading))?;
        notes.dedup();
        let run = progress::showing(showing("testing with"), || site.run(self.command, name))?;
        if site.installed()?.get(name) != installed.get(name) {
            let why = format!(
                "the command replaced {name} {version} in the trial's environment; give one that installs nothing"
            );
            return Err(Refusal::new(code, why));
        }
        Ok((installed, run))
    }

    /// The requirements as the plan leaves them.
    fn requirements_in(&self, site: &Site) -> Result<Dependencies, Refusal> {
        let mut options = self.options.clone();
        (options.root, options.cache) = (site.copy.clone(), None);
        let opened = Workspace::open(&options);
        let mut found = opened
            .map_err(|it| Refusal::new(RefusalCode::WriteFailed, it.to_string()))?
            .dependencies()?;
        // The old name stays only in a list that could not be rewritten, or for a withheld file.
        let Summary { distribution, new_distribution, .. } = self.step;
        if found.requirements.iter().all(|it| it.name != *new_distribution) {
            let old = found.requirements.iter_mut().filter(|it| it.name == *distribution);
            old.for_each(|it| it.name.clone_from(new_distribution));
        }
        Ok(found)
    }
}

fn require_tests(run: &Run, release: &str) -> Result<(), Refusal> {
    let said = run.failure.as_deref().unwrap_or_default();
    let why = match (run.ending(Ending::Passed).count(), run.ending(Ending::Failed).count()) {
        _ if said.lines().next().is_some_and(|it| it.contains("` timed out (")) => {
            format!("the tests did not finish with {release}")
        }
        (0, 0) => format!(
            "no test ran with {release}; the command must get as far as a test of pytest or unittest, and name its program without a path"
        ),
        (0, _) => format!("no test passes with {release}, so a trial would prove nothing"),
        _ => return Ok(()),
    };
    Err(Refusal::new(RefusalCode::BaselineFailed, format!("{why}\n{said}").trim_end()))
}

fn differences(
    before: &BTreeMap<String, String>,
    after: &BTreeMap<String, String>,
) -> Vec<Changed> {
    let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let changed = names.into_iter().map(|name| Changed {
        name: name.clone(),
        from: before.get(name).cloned(),
        to: after.get(name).cloned(),
    });
    changed.filter(|it| it.from != it.to).collect()
}
