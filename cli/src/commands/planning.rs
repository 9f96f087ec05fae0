//! The path that `rename`, `bulk`, `move`, `copy`, `literal` and `run` share, from arguments to output.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use renym_engine::apply::{self, SavedPlan};
use renym_engine::pack::{Pack, Release};
use renym_engine::{Change, Options, Stats, Workspace};

use super::saving::{record, saved_decisions};
use super::writing::{self, Writer};
use super::{observing, watch};
use crate::app::job::{Job, Task, Work};
use crate::app::manifest::Entry;
use crate::app::packs;
use crate::app::paths;
use crate::app::project::Project;
use crate::app::report::{Report, Status};
use crate::app::second_opinion::Server;
use crate::app::selection::{Choice, Keeping, Source};
use crate::args::{Global, OneRequest, Planning};
use crate::exit::Exit;
use crate::output::{Invocation, Patch, View, packet};
use crate::{daemon, interactive, progress, terminal};

/// Plans, watches or writes the changes that were typed on the command line.
pub(super) fn one_request(
    args: &OneRequest,
    global: &Global,
    source: Option<Source>,
    changes: impl Fn(&Project) -> Vec<Change>,
) -> Result<Exit> {
    let planning = &args.planning;
    if !args.watch {
        return plan(planning, global, None, source, |project| Ok((changes(project), Vec::new())));
    }
    if let Some(flag) = planning.writing.command_flag() {
        bail!("{flag} cannot be used with --watch");
    }
    let invoked = |invocation: &mut Invocation| {
        invocation.planning(planning, None);
        invocation.watching();
    };
    watch::follow(global, None, planning.format, args.poll, invoked, |project| {
        job(planning, project, changes(project), Vec::new(), source.clone())
    })
}

/// `subject` gives the typed changes, and the manifest entries to plan if they are pending.
pub(super) fn plan(
    args: &Planning,
    global: &Global,
    manifest: Option<&Path>,
    source: Option<Source>,
    subject: impl FnOnce(&Project) -> Result<(Vec<Change>, Vec<Entry>)>,
) -> Result<Exit> {
    let started = Instant::now();
    let writes = args.apply || args.writing.branch.is_some();
    args.writing.require_write(writes)?;
    let writer = Writer::new(&args.writing)?;
    let server = args.second_opinion.as_deref();
    let server = server.map(|command| Server::new(command, args.server_timeout)).transpose()?;
    let observed = args.observe.as_deref();
    let observed = observed.map(|it| writing::command("--observe", it, args.observe_timeout));
    let observed = args.observe.as_deref().zip(observed.transpose()?);
    let recovered = if writes || args.save { writing::recover(global)? } else { Ok(()) };

    let mut project = Project::load(global, manifest)?;
    let mut view = View::new(args.format, global, &project);
    view.invocation.planning(args, manifest);
    if let Err(error) = recovered {
        return view.render(&Report::failed(error), &Patch::default()).print();
    }
    let (changes, entries) = subject(&project)?;
    project.options.include_targets(changes.iter().map(|it| &*it.from));
    let job = job(args, &project, changes, entries, source)?;
    let stores =
        args.save || [&args.save_plan, &args.packet, &args.emit_pack].iter().any(|it| it.is_some());
    if !writes && !stores && !args.interactive && server.is_none() && observed.is_none() {
        return read_only(&project, &job, &view, global);
    }

    let packet =
        args.packet.as_deref().map(|it| packet::destination(&project.root, it)).transpose()?;
    let configured = project.options.clone();
    if let Some(path) = &args.save_plan {
        exclude_plan_file(&mut project, path);
    }
    let workspace = project.open()?;
    let mut report = progress::planning(&workspace, || job.answer(&workspace))?;
    if args.interactive
        && let Some(selection) = &report.outcome.selection
    {
        let picked = interactive::pick(selection)?;
        report = progress::planning(&workspace, || job.narrowed(&workspace, report, &picked))?;
    }
    let saved = if args.save { saved_decisions(&project, &report) } else { Vec::new() };
    if !saved.is_empty() {
        let mut request = report.request().cloned().unwrap_or_default();
        // The typed ones come last, so they win ties.
        request.decisions.splice(..0, saved.iter().cloned());
        report = progress::planning(&workspace, || job.replan(&workspace, request, report))?;
    }
    if let Some((line, command)) = observed.filter(|_| report.status != Status::Refused) {
        report = observing::observe((line, &command), &job, &workspace, report)?;
    }
    if let Some(server) = server.filter(|_| report.status != Status::Refused) {
        report = second_opinion(&server, &project, &job, &workspace, report)?;
    }
    if args.interactive && report.status == Status::Blocked {
        let mut request = report.request().cloned().unwrap_or_default();
        request.decisions.extend(interactive::decide(&project.root, &report.plan)?);
        report = progress::planning(&workspace, || job.replan(&workspace, request, report))?;
    }
    observing::require_success(&mut report);
    if stores && !(writes && report.status == Status::DryRun) {
        observing::require_storable(&job, &workspace, &mut report)?;
    }
    let patch = view.patch(&workspace, &mut report);

    let chose_nothing = report.outcome.selection.is_some() && report.plan.targets.is_empty();
    let saves = args.save && report.status != Status::Refused && !chose_nothing;
    let saves = saves && observing::can_be_saved(&mut report);
    let record =
        saves.then(|| record(args, global, &job, &workspace, saved, &mut report)).transpose()?;
    let pack = args.emit_pack.as_deref().filter(|_| report.status == Status::DryRun);
    let pack = pack.map(|path| pack_for(path, args, &workspace, &report)).transpose()?;
    if writes && report.status == Status::DryRun {
        writer.write(&project, &workspace, &mut report, record.as_ref())?;
    } else if let Some(record) = &record {
        report.outcome.saved.push(record.write_pending(&project)?);
    }
    if report.status == Status::DryRun && (packet.is_some() || args.save_plan.is_some()) {
        store(args, packet.as_deref(), &project, &configured, &workspace, &mut report)?;
    }
    if let Some((path, pack)) = pack.filter(|_| report.plan.refusal.is_none()) {
        packs::save(path, &pack)?;
        report.plan.notes.push(format!("the pack leads from {}", packs::describe(&pack)));
        report.outcome.saved.push(path.to_owned());
    }
    let exit = view.render(&report, &patch).print();
    print_stats(global, &workspace, started);
    exit
}

/// What `--emit-pack` writes. It is made first, since the old names are gone after the write.
fn pack_for<'a>(
    path: &'a Path,
    args: &Planning,
    workspace: &Workspace,
    report: &Report,
) -> Result<(&'a Path, Pack)> {
    let mut release = Release::default();
    release.to = args.pack_to.clone().unwrap_or_default();
    let pack = workspace.pack_of(&report.plan, &release).context("cannot make the pack")?;
    packs::require_replaceable(path, &pack)?;
    Ok((path, pack))
}

/// `report`, planned again in the light of what `server` edits.
fn second_opinion(
    server: &Server,
    project: &Project,
    job: &Job,
    workspace: &Workspace,
    mut report: Report,
) -> Result<Report> {
    let consult = || server.consult(project, &report.plan);
    match progress::showing(|| "asking for a second opinion".to_owned(), consult)? {
        Err(refusal) => report.fail(refusal.into()),
        Ok(opinion) => {
            if !opinion.decisions.is_empty() {
                let mut request = report.request().cloned().unwrap_or_default();
                // The engine weighs these only where the user has given no answer.
                request.decisions.splice(..0, opinion.decisions);
                report = progress::planning(workspace, || job.replan(workspace, request, report))?;
            }
            report.plan.notes.extend(opinion.notes);
            report.outcome.second_opinion = Some(opinion.comparison);
        }
    }
    Ok(report)
}

/// Prints the answer to a job that writes nothing, from the daemon if there is one.
pub(super) fn read_only(
    project: &Project,
    job: &Job,
    view: &View,
    global: &Global,
) -> Result<Exit> {
    let started = Instant::now();
    if !global.no_daemon
        && let Some((rendered, work)) = daemon::client::answer(project, job, view)
    {
        let exit = rendered.print();
        if global.stats {
            terminal::log(&work.line("daemon"));
        }
        return exit;
    }
    let workspace = project.open_to_read()?;
    let mut report = progress::planning(&workspace, || job.answer(&workspace))?;
    let patch = view.patch(&workspace, &mut report);
    let exit = view.render(&report, &patch).print();
    print_stats(global, &workspace, started);
    // As with the workspace, the end of the process frees these sooner than dropping would.
    std::mem::forget((report, patch));
    exit
}

pub(super) fn print_stats(global: &Global, workspace: &Workspace, started: Instant) {
    if global.stats {
        terminal::log(&Work::between(Stats::default(), workspace.stats(), started).line("cold"));
    }
}

/// A saved plan spells the old names, so inside the project it would become part of its own plan.
pub(super) fn exclude_plan_file(project: &mut Project, path: &Path) {
    let inside = std::path::absolute(path).ok().and_then(|it| paths::relative(&project.root, &it));
    project.options.exclude.extend(inside.map(|path| globset::escape(&path)));
}

fn job(
    args: &Planning,
    project: &Project,
    mut changes: Vec<Change>,
    mut entries: Vec<Entry>,
    source: Option<Source>,
) -> Result<Job> {
    let pending = entries.iter_mut().filter(|it| !it.done).map(|it| &mut it.change);
    let keeping = Keeping { pin: args.pin, migration: args.migration, deprecate: args.deprecate };
    changes.iter_mut().chain(pending).for_each(|it| keeping.add_to(it));
    let mut request = project.request(&args.rules, &args.decisions)?;
    request.changes = changes;
    request.max_edits = args.max_edits;
    request.max_bytes = args.max_bytes;
    let choice = source.map(|source| Choice { source, keeping });
    Ok(project.job(Task::Plan { request, entries, choice, allow_dirty: args.writing.allow_dirty }))
}

/// `--save-plan` and `--packet`.
fn store(
    args: &Planning,
    packet: Option<&Path>,
    project: &Project,
    options: &Options,
    workspace: &Workspace,
    report: &mut Report,
) -> Result<()> {
    let request = report.request().cloned().unwrap_or_default();
    let pinned = SavedPlan::new(workspace, options, &request, &report.plan)
        .and_then(|saved| Ok((saved, Patch::new(workspace, &report.plan)?)));
    let (mut saved, patch) = match pinned {
        Ok(pinned) => pinned,
        Err(refusal) => {
            report.fail(refusal.into());
            return Ok(());
        }
    };
    saved.manifest =
        project.manifest.as_ref().and_then(|it| paths::relative(&project.root, &it.path));
    if let Some(folder) = packet {
        packet::write(folder, workspace, &saved, &patch)
            .with_context(|| format!("cannot write the packet `{}`", folder.display()))?;
        report.outcome.saved.push(folder.to_owned());
    }
    if let Some(path) = &args.save_plan {
        let replaceable = std::fs::read(path)
            .ok()
            .is_none_or(|old| old.is_empty() || SavedPlan::from_json(&old).is_ok());
        ensure!(
            replaceable,
            "`{}` exists and is not a saved plan; choose another name",
            path.display()
        );
        apply::replace_file(path, &serde_json::to_vec_pretty(&saved)?)
            .with_context(|| format!("cannot write the plan `{}`", path.display()))?;
        report.outcome.saved.push(path.clone());
    }
    Ok(())
}
