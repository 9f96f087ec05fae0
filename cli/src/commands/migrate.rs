//! `renym migrate`.

use std::time::Instant;

use anyhow::Result;
use renym_engine::{Migration, Request, Workspace, apply};

use super::planning::print_stats;
use super::writing::{self, Writer};
use crate::app::packs;
use crate::app::project::Project;
use crate::app::report::{Report, Status, Subject};
use crate::args::{Global, Migrate};
use crate::exit::Exit;
use crate::output::{Patch, View};
use crate::{interactive, progress};

pub(super) fn run(args: &Migrate, global: &Global) -> Result<Exit> {
    let started = Instant::now();
    let writes = args.apply || args.writing.branch.is_some();
    args.writing.require_write(writes)?;
    let writer = Writer::new(&args.writing)?;
    let packs = args.packs.iter().map(|name| packs::load(name)).collect::<Result<_>>()?;
    let recovered = if writes { writing::recover(global)? } else { Ok(()) };

    let project = Project::load(global, None)?;
    let view = View::new(args.format, global, &project);
    let mut rules = project.request(&args.rules, &args.decisions)?;
    let workspace = Workspace::open(&project.options)?;
    let opened = recovered.and_then(|()| {
        if !args.writing.allow_dirty {
            apply::require_clean(&project.root)?;
        }
        Ok(Migration::new(workspace, packs)?)
    });
    let migration = match opened {
        Ok(migration) => std::mem::ManuallyDrop::new(migration),
        Err(error) => return view.render(&Report::failed(error), &Patch::default()).print(),
    };

    let (workspace, planner) = (migration.workspace(), project.planner());
    let plan = |rules: &Request| {
        let plan = progress::planning(workspace, || {
            let mut plan = planner.shielded(migration.plan(rules)?);
            apply::rehearse(workspace, &mut plan, true).map(|()| plan)
        })?;
        anyhow::Ok(Report::new(Subject::Migration(args.packs.clone()), plan))
    };
    let mut report = plan(&rules)?;
    if args.interactive && report.status == Status::Blocked {
        rules.decisions.extend(interactive::decide(&project.root, &report.plan)?);
        report = plan(&rules)?;
    }
    let patch = view.patch(workspace, &mut report);
    if writes && (report.status == Status::DryRun || !report.plan.edits.is_empty()) {
        writer.write(&project, workspace, &mut report, None)?;
    }
    let exit = view.render(&report, &patch).print();
    print_stats(global, workspace, started);
    exit
}
