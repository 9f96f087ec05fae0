//! `renym upgrade`.

use std::sync::atomic::Ordering;

use anyhow::{Context, Result, bail, ensure};
use pep440_rs::Version;
use renym_engine::apply::{self, ApplyError, Verify};
use renym_engine::{Dependencies, Migration, Plan, Refusal, RefusalCode, Request, Workspace};

use super::outdated::installer;
use super::writing::{self, Writer};
use crate::app::installer::Installer;
use crate::app::project::Project;
use crate::app::proposals::{self, Proposer};
use crate::app::report::{self, Report, Status, Subject};
use crate::app::step::{Choice, Finder, Step, Wish};
use crate::app::trial::{self, Trial};
use crate::app::{packs, paths};
use crate::args::{Global, Upgrade};
use crate::exit::Exit;
use crate::output::{Patch, View};
use crate::{interactive, progress, terminal};

pub(super) fn run(args: &Upgrade, global: &Global) -> Result<Exit> {
    let writes = (args.apply || args.writing.branch.is_some()) && !args.show_questions;
    let (trial, propose) = commands(args, writes)?;
    let writer = writes.then(|| Writer::new(&args.writing)).transpose()?;
    let mut wish = wish(args)?;
    let recovered = if writes { writing::recover(global)? } else { Ok(()) };

    let project = Project::load(global, None)?;
    let mut view = View::new(args.format, global, &project);
    view.invocation.upgrading(trial.is_some());
    let rules = project.request(&args.rules, &args.decisions)?;
    let upgrade = || {
        recovered?;
        if writes && !args.writing.allow_dirty {
            apply::require_clean(&project.root)?;
        }
        // These would otherwise be found only after the trial.
        if let Some(name) = args.writing.branch.as_ref().filter(|_| writes) {
            apply::require_new_branch(&project.root, name)?;
        }
        if let Some(program) = propose.as_ref().map(|it| &it.program).filter(|_| writes) {
            let is_there =
                project.root.join(program).is_file() || paths::program(program).is_some();
            ensure!(is_there, "--propose names `{program}`, and there is no such program");
        }
        let workspace = Workspace::open(&project.options)?;
        let found = workspace.dependencies()?;
        if !wish.insists {
            wish.packs = packs::known(&project.root, &found.packs);
        }
        let installer = installer(args.asking.installer, global, &found)??;
        let run = Run {
            args,
            project: &project,
            view: &view,
            found: &found,
            installer: &installer,
            trial,
            propose,
            writer,
        };
        run.upgrade(workspace, wish, rules)
    };
    upgrade().or_else(|error: anyhow::Error| {
        let error = error
            .downcast::<ApplyError>()
            .or_else(|it| it.downcast::<Refusal>().map(Into::into))?;
        view.render(&Report::failed(error), &Patch::default()).print()
    })
}

/// The trial's command and the proposing one, once the flags are seen to fit together.
fn commands(args: &Upgrade, writes: bool) -> Result<(Option<Verify>, Option<Verify>)> {
    let trial = args
        .trial
        .trial
        .as_deref()
        .map(|it| writing::command("--trial", it, args.trial.trial_timeout));
    let propose = args
        .propose
        .as_deref()
        .map(|it| writing::command("--propose", it, Some(args.propose_timeout)));
    let (trial, propose) = (trial.transpose()?, propose.transpose()?);
    if !args.show_questions {
        args.writing.require_write(writes)?;
        ensure!(
            propose.is_none() || (trial.is_some() && args.writing.branch.is_some()),
            "--propose needs --trial and --branch, since its answers are not to be trusted"
        );
        ensure!(
            trial.is_some() || !writes,
            "an upgrade is written only after a trial, so add --trial COMMAND; to go without, pass the file of --emit-pack to `renym migrate`"
        );
    }
    Ok((trial, propose))
}

fn wish(args: &Upgrade) -> Result<Wish> {
    let typed = &args.distribution;
    let is_name = typed.starts_with(|it: char| it.is_ascii_alphanumeric())
        && typed.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
    ensure!(is_name, "`{typed}` is not the name of a distribution; give a version with --to");
    let name = Dependencies::normalize(typed);
    let unreadable = |flag: &str, typed: &str| {
        format!("{flag} is `{typed}`, which is not a version such as `4.2.1`")
    };
    let from = args
        .from
        .as_deref()
        .map(|it| it.parse::<Version>().ok().with_context(|| unreadable("--from", it)));
    let to = args.to.as_deref().map(|it| {
        format!("=={it}")
            .parse()
            .ok()
            .filter(|_| !it.contains([',', '=']))
            .with_context(|| unreadable("--to", it))
    });
    let packs = args
        .pack
        .iter()
        .map(|it| Ok((it.clone(), packs::load(it)?)))
        .collect::<Result<Vec<_>>>()?;
    for (title, pack) in &packs {
        let own = &pack.release().distribution;
        ensure!(
            Dependencies::normalize(own) == name,
            "the pack `{title}` is for `{own}`, and not for `{typed}`"
        );
    }
    Ok(Wish {
        name,
        from: from.transpose()?,
        to: to.transpose()?,
        insists: !packs.is_empty(),
        packs,
    })
}

struct Run<'a> {
    args: &'a Upgrade,
    project: &'a Project,
    view: &'a View,
    found: &'a Dependencies,
    installer: &'a Installer,
    trial: Option<Verify>,
    propose: Option<Verify>,
    writer: Option<Writer<'a>>,
}

impl Run<'_> {
    fn upgrade(&self, workspace: Workspace, wish: Wish, rules: Request) -> Result<Exit> {
        let finder =
            Finder { installer: self.installer, cache: self.project.options.cache.as_ref() };
        let (name, to) = (wish.name.clone(), wish.to.clone());
        let step = match progress::showing(
            || "getting the releases".to_owned(),
            || finder.step(wish, self.found),
        )? {
            Choice::Step(step) => step,
            Choice::There(at) if to.is_some_and(|it| !it.contains(&at)) => {
                bail!(
                    "the project is on {name} {at}, which is later than --to; renym does not downgrade"
                )
            }
            Choice::There(at) => {
                let mut report = Report::new(Subject::Migration(Vec::new()), Plan::default());
                report.plan.notes.push(format!("the project is on {name} {at} already"));
                return self.view.render(&report, &Patch::default()).print();
            }
        };
        if let Some(path) = &self.args.emit_pack {
            packs::require_replaceable(path, &step.pack)?;
        }
        let migration = Migration::upgrade(workspace, step.pack.clone(), step.old.as_ref())?;
        let workspace = migration.workspace();
        if self.args.show_questions {
            let (questions, _) = migration.questions(&rules)?;
            let messages = questions.iter().flat_map(|it| proposals::message(&step.summary, it));
            return terminal::print(&Vec::from_iter(messages)).map(|_| Exit::Success);
        }

        let (mut plan, proposals) = self.plan(&migration, &step, &finder, rules)?;
        plan = self.project.planner().shielded(plan);
        apply::rehearse(workspace, &mut plan, true)?;
        let mut report = Report::new(Subject::Migration(Vec::new()), plan);
        let patch = self.view.patch(workspace, &mut report);
        let mut notes = [&*self.found.notes, &step.notes].concat();
        let trial = self.try_out(&step, workspace, &mut report, &mut notes);
        report.outcome.upgrade =
            Some(report::Upgrade { step: step.summary.clone(), trial, proposals });
        if self.installer.interrupt.load(Ordering::Relaxed) {
            bail!(Refusal::new(RefusalCode::Interrupted, "the run was interrupted"));
        }
        notes.extend(
            self.left_to_the_user(&step).into_iter().filter(|_| report.plan.refusal.is_none()),
        );
        if let Some(writer) = self
            .writer
            .as_ref()
            .filter(|_| report.plan.refusal.is_none() && !report.plan.edits.is_empty())
        {
            writer.write(self.project, workspace, &mut report, None)?;
        }
        // Inside the project, the file would make the plan stale if it were written any sooner.
        if let Some(path) = &self.args.emit_pack {
            packs::save(path, &step.pack)?;
            report.outcome.saved.push(path.clone());
        }
        report.plan.notes.extend(notes);
        workspace.save_cache();
        self.view.render(&report, &patch).print()
    }

    /// The plan, with the user's decisions or with the proposals that pass the guard.
    fn plan(
        &self,
        migration: &Migration,
        step: &Step,
        finder: &Finder,
        mut rules: Request,
    ) -> Result<(Plan, Vec<proposals::Outcome>)> {
        if let Some(command) = &self.propose {
            let new = finder.sources(&step.summary.new_distribution, &step.new)?;
            let proposer =
                Proposer { command, step: &step.summary, interrupt: &self.installer.interrupt };
            let ask = || proposer.plan(migration, &rules, &new);
            return Ok(progress::showing(|| "asking for proposals".to_owned(), ask)?);
        }
        let plan =
            |rules: &Request| progress::planning(migration.workspace(), || migration.plan(rules));
        let first = plan(&rules)?;
        if !self.args.interactive || first.summary.blocking == 0 {
            return Ok((first, Vec::new()));
        }
        terminal::resume_signals();
        rules.decisions.extend(interactive::decide(&self.project.root, &first)?);
        terminal::defer_signals()?;
        Ok((plan(&rules)?, Vec::new()))
    }

    /// Runs the trial, if there is one, and turns `report` into a refusal if that fails.
    fn try_out(
        &self,
        step: &Step,
        workspace: &Workspace,
        report: &mut Report,
        notes: &mut Vec<String>,
    ) -> Option<trial::Outcome> {
        let command = self.trial.as_ref().filter(|_| report.status != Status::Refused)?;
        let Self { args, installer, found, project, .. } = self;
        let trial = Trial {
            args: &args.trial,
            command,
            installer,
            options: &project.options,
            found,
            step: &step.summary,
        };
        let mut outcome =
            trial::Outcome { command: args.trial.trial.clone()?, ..Default::default() };
        let verdict = trial.run(workspace, &report.plan, &mut outcome, notes);
        outcome.passed = verdict.is_ok();
        if let Err(refusal) = verdict {
            // The sites that are left are the likeliest cause.
            let (left, withheld) =
                (report.plan.blocking().cloned().collect(), report.plan.withheld.clone());
            report.fail(refusal.into());
            (report.plan.residue, report.plan.withheld) = (left, withheld);
            report.plan.recount();
        }
        Some(outcome)
    }

    fn left_to_the_user(&self, step: &Step) -> Vec<String> {
        let (name, found) = (&step.summary.distribution, self.found);
        let mut locks =
            Vec::from_iter(found.pins.iter().filter(|it| it.name == *name).map(|it| &*it.path));
        locks.dedup();
        let mut notes =
            Vec::from_iter(locks.iter().map(|it| {
                format!("{it} pins `{name}`, and is yours to refresh after the upgrade")
            }));
        if found.requirements.iter().all(|it| it.name != *name) {
            notes.push(format!(
                "no list of the project's names `{name}`, so no requirement is raised"
            ));
        }
        notes
    }
}
