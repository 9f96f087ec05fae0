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
pub(crate) use results::{Ending, Test};
use site::Site;

#[derive(Default, Serialize)]
pub(crate) struct Outcome {
    pub command: String,
    pub passed: bool,
    /// How many tests passed, and how many failed, before the upgrade.
    pub passed_before: usize,
    pub failed_before: usize,
    /// Those that passed before, and in neither run after.
    pub broken: Vec<Test>,
    /// Those that passed before, and only in the second run after.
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
        let (old, new) = (site("old", &[])?, site("new", &workspace.rewrites(plan)?)?);

        let needs = Needs::new(self.found, distribution, from, self.args);
        notes.extend(needs.left_out.iter().map(|name| {
            format!("the trial does not install `{name}`, which comes from a URL or a folder; --with adds it")
        }));
        let heading =
            "the trial cannot install the project's requirements; --with and --without change them";
        let before = showing("installing the old release", || old.install(&needs, notes))
            .map_err(|it| coded(it, RefusalCode::BaselineFailed, heading))?;
        let baseline = showing("testing the old release", || old.run(self.command, distribution))?;
        (outcome.passed_before, outcome.failed_before) =
            (baseline.count(Ending::Passed), baseline.count(Ending::Failed));
        require_tests(&baseline, &format!("{distribution} {from}"))?;

        let mut needs = Needs::new(&self.requirements_in(&new)?, new_distribution, to, self.args);
        needs.pins.clone_from(&before);
        needs.pins.remove(new_distribution);
        let heading = format!(
            "{new_distribution} {to} cannot be installed beside the project's other requirements"
        );
        let after = showing("installing the new release", || new.install(&needs, notes))
            .map_err(|it| coded(it, RefusalCode::TrialFailed, &heading))?;
        notes.dedup();
        outcome.changed = differences(&before, &after);
        outcome.changed.retain(|it| it.name != *distribution && it.name != *new_distribution);

        let test =
            || showing("testing the new release", || new.run(self.command, new_distribution));
        let mut last = test()?;
        let first = last.lost_since(&baseline);
        // All of them run again, since a test may fail only after another.
        if !first.is_empty() {
            last = test()?;
        }
        let second = last.lost_since(&baseline);
        let has_passed = |test: &Test| first.iter().all(|it| it.test != test.test);
        outcome.broken = second.iter().filter(|it| !has_passed(it)).cloned().collect();
        // A run that stopped early says nothing of the tests that it did not reach.
        let is_flaky = |test: &&Test| {
            test.outcome != Ending::NotRun && outcome.broken.iter().all(|it| it.test != test.test)
        };
        outcome.flaky = first.iter().chain(&second).filter(is_flaky).cloned().collect();

        let said = last.failure.as_deref().unwrap_or_default();
        let why = match outcome.broken.len() {
            0 if baseline.failure.is_none() && !said.is_empty() && second.is_empty() => {
                format!(
                    "no test is lost, but the command, which succeeded before, now fails\n{said}"
                )
            }
            0 => {
                outcome.passed = true;
                return Ok(());
            }
            lost => {
                let is_unexplained = outcome.broken.iter().any(|it| it.outcome == Ending::NotRun);
                let said = if is_unexplained { said } else { "" };
                format!(
                    "{} passed with {distribution} {from}, and not with {new_distribution} {to}\n{said}",
                    count(lost, "test")
                )
            }
        };
        Err(Refusal::new(RefusalCode::TrialFailed, why.trim_end()))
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

fn showing<T>(activity: &'static str, work: impl FnOnce() -> T) -> T {
    progress::showing(|| format!("trial: {activity}"), work)
}

fn require_tests(run: &results::Run, release: &str) -> Result<(), Refusal> {
    let said = run.failure.as_deref().unwrap_or_default();
    let why = match (run.count(Ending::Passed), run.count(Ending::Failed)) {
        _ if said.lines().next().is_some_and(|it| it.contains("` timed out (")) => {
            format!("the tests did not finish with {release}")
        }
        (0, 0) => format!(
            "no test ran with {release}; the command must run pytest or unittest, by a name such as `python` and not by a path"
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
