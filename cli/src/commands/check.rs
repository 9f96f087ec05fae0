//! `renym check`.

use std::time::Instant;

use anyhow::Result;
use renym_engine::{Request, Workspace};

use super::planning;
use super::writing::{self, Writer};
use crate::app::check;
use crate::app::project::Project;
use crate::app::report::{Report, Status, Subject};
use crate::args::{Check, Checking, Global, Writing};
use crate::exit::Exit;
use crate::output::{self, Patch, View};
use crate::progress;

pub(super) fn run(args: &Check, global: &Global) -> Result<Exit> {
    let started = Instant::now();
    let checking = &args.checking;
    output::require_no_diff(checking.format, "check")?;
    let recovered = if args.fix { writing::recover(global)? } else { Ok(()) };
    let project = Project::load(global, checking.manifest.as_deref())?;
    let mut view = View::new(checking.format, global, &project);
    view.invocation.checking(checking);
    if let Err(error) = recovered {
        return view.render(&Report::failed(error), &Patch::default()).print();
    }
    project.require_manifest()?;
    if !args.fix {
        return planning::read_only(&project, &project.check(checking)?, &view, global);
    }

    let mut workspace = project.open()?;
    let fix = fix(checking, &project, &workspace)?;
    let report = match fix {
        Some(fix) if fix.status != Status::Applied => fix,
        fix => {
            let edits = fix.iter().flat_map(|fix| &fix.plan.edits);
            workspace.refresh(&edits.map(|edit| (*edit.at.path).into()).collect::<Vec<_>>());
            // The fix may have edited `pyproject.toml`, and moved the manifest within it.
            let job = Project::load(global, checking.manifest.as_deref())?.check(checking)?;
            let mut report = progress::planning(&workspace, || job.answer(&workspace))?;
            if let Some(fix) = fix {
                report.outcome.run = fix.outcome.run;
                report.outcome.fixed = Some(fix.plan.edits.len());
                if report.status == Status::DryRun {
                    report.status = Status::Applied;
                }
            }
            report
        }
    };
    let exit = view.render(&report, &Patch::default()).print();
    planning::print_stats(global, &workspace, started);
    exit
}

/// Repairs, in one transaction, every landed entry whose repair is complete. `None` if none is.
fn fix(args: &Checking, project: &Project, workspace: &Workspace) -> Result<Option<Report>> {
    let entries = project.entries();
    let rules = project.request(&args.rules, &args.decisions)?;
    let plan = progress::planning(workspace, || {
        let done = check::partition(workspace, entries)?.done;
        check::repair(&project.planner(), workspace, &rules, &done)
    })?;
    let Some(plan) = plan else { return Ok(None) };
    let mut report = Report::new(Subject::Request(Request::default()), plan);
    if report.status == Status::DryRun {
        Writer::new(&Writing::default())?.write(project, workspace, &mut report, None)?;
    }
    Ok(Some(report))
}
