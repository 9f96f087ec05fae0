//! `renym apply`.

use std::time::Instant;

use anyhow::{Context, Result};
use renym_engine::Workspace;
use renym_engine::apply::SavedPlan;

use super::planning;
use super::writing::{self, Writer};
use crate::app::paths;
use crate::app::project::{self, Project};
use crate::app::report::{Report, Status};
use crate::args::{Apply, Global};
use crate::exit::Exit;
use crate::output::{Patch, View};
use crate::progress;

pub(super) fn run(args: &Apply, global: &Global) -> Result<Exit> {
    let started = Instant::now();
    let writer = Writer::new(&args.writing)?;
    let bytes = std::fs::read(&args.plan)
        .with_context(|| format!("cannot read the plan `{}`", args.plan.display()))?;
    let saved = writing::recover(global)?.and_then(|()| Ok(SavedPlan::from_json(&bytes)?));

    let root = project::root(global)?;
    let manifest = saved.as_ref().ok().and_then(|saved| Some(root.join(saved.manifest.as_ref()?)));
    let manifest = manifest.filter(|path| path.is_file() && paths::relative(&root, path).is_some());
    let mut project = Project::load(global, manifest.as_deref())?;
    let mut view = View::new(args.format, global, &project);
    view.invocation.applying();
    let saved = match saved {
        Ok(saved) => saved,
        Err(error) => return view.render(&Report::failed(error), &Patch::default()).print(),
    };
    project.options.roots.extend(saved.roots.iter().cloned());
    project.options.libraries.clone_from(&saved.libraries);
    project.options.exclude.extend(saved.exclude.iter().cloned());
    project.options.include_targets(saved.request.changes.iter().map(|it| &*it.from));
    planning::exclude_plan_file(&mut project, &args.plan);

    let workspace = project.open()?;
    let mut report = progress::planning(&workspace, || derive(args, &project, &workspace, &saved))?;
    let patch = view.patch(&workspace, &mut report);
    if report.status == Status::DryRun {
        writer.write(&project, &workspace, &mut report, None)?;
    }
    let exit = view.render(&report, &patch).print();
    planning::print_stats(global, &workspace, started);
    exit
}

/// Today's plan for the saved request, or a refusal if it is not the plan that was saved.
fn derive(
    args: &Apply,
    project: &Project,
    workspace: &Workspace,
    saved: &SavedPlan,
) -> Result<Report> {
    let sources = || if args.rebase { Ok(()) } else { saved.check_sources(workspace) };
    if let Err(refusal) = saved.check_paths(workspace).and_then(|()| sources()) {
        return Ok(Report::refused(refusal));
    }
    let request = if args.rebase { saved.rebased_request() } else { saved.request.clone() };
    let allow_dirty = args.writing.allow_dirty;
    let plan = project.planner().plan(workspace, &request)?;
    match if args.rebase { saved.check_targets(&plan) } else { saved.check_plan(&plan) } {
        Ok(()) => Ok(Report::planned(workspace, request, plan, allow_dirty)?),
        Err(refusal) => Ok(Report::refused(refusal)),
    }
}
