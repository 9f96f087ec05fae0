//! `renym watch`, and `--watch` on one request.

mod echoes;
mod screen;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use renym_engine::watch::Detection;
use renym_engine::{Change, Workspace};

use crate::app::job::{self, Job, Task, Work};
use crate::app::project::Project;
use crate::args::{Format, Global, Watch};
use crate::daemon::connection::Event;
use crate::daemon::server::{Role, Server};
use crate::exit::Exit;
use crate::output::{Invocation, View};
use crate::{progress, terminal};
use echoes::Echoes;
use screen::Screen;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// How often it looks for the changes that no event reports.
const AUDIT_INTERVAL: Duration = Duration::from_secs(2);
/// After this many plans in a row were cancelled, the next one finishes. Otherwise a file that is
/// written all the time, such as a log, would keep any answer from appearing.
const MAX_CANCELLED: u32 = 3;

pub(super) fn run(args: &Watch, global: &Global) -> Result<Exit> {
    let checking = &args.checking;
    if let Err(absence) = Project::load(global, checking.manifest.as_deref())?.require_manifest() {
        terminal::note(&absence.to_string());
    }
    let invoked = |invocation: &mut Invocation| invocation.checking(checking);
    follow(global, checking.manifest.as_deref(), checking.format, args.poll, invoked, |project| {
        project.check(checking)
    })
}

/// Shows the answer to a job after every change. The job is made anew each time, since the
/// manifest can change too.
pub(super) fn follow(
    global: &Global,
    manifest: Option<&Path>,
    format: Format,
    poll: bool,
    invoked: impl FnOnce(&mut Invocation),
    make_job: impl Fn(&Project) -> Result<Job>,
) -> Result<Exit> {
    let supported = matches!(format, Format::Full | Format::Summary | Format::Json | Format::Brief);
    ensure!(supported, "watching prints the formats full, summary, json and brief");
    let mut started = Instant::now();
    let project = Project::load(global, manifest)?;
    make_job(&project)?;
    let open = || Server::open(&project.options, poll, Role::Watch);
    let mut server = progress::showing(|| "reading the project".to_owned(), open)?;
    if !global.no_daemon {
        // If a daemon serves this root already, other commands go on using that one.
        let _ = server.listen();
    }

    let mut view = View::new(format, global, &project);
    invoked(&mut view.invocation);
    let mut screen = Screen::new(view);
    let mut shown: Option<(u64, Job)> = None;
    let mut pinned: Option<Vec<Change>> = None;
    let mut echoes = Echoes::default();
    let mut cancelled = 0;
    let mut event = Event::Changed;
    loop {
        if server.root_is_gone() {
            bail!("`{}` is gone", project.root.display());
        }
        let job = Project::load(global, manifest).and_then(|mut project| {
            echoes.exclude(&mut project.options);
            server.sync(&project.options)?;
            if echoes.find(&project.root, server.watcher.changed()) {
                echoes.exclude(&mut project.options);
                server.sync(&project.options)?;
            }
            make_job(&project)
        });
        match (event, &job) {
            (Event::Stop, _) => return Ok(Exit::Success),
            (Event::Asked(query, client), Ok(_)) => server.answer(&query, &client, started),
            _ => {}
        }
        screen.note(server.watcher.note());

        match job.map(|job| (server.generation, job)) {
            Err(error) => {
                shown = None;
                screen.error(&format!("{error:#}"));
            }
            Ok(current) if shown.as_ref() == Some(&current) => {}
            Ok(current) => {
                let mut job = current.1.clone();
                if let (Task::Plan { request, .. }, Some(pinned)) = (&mut job.task, &pinned) {
                    request.changes.clone_from(pinned);
                }
                let before = server.watcher.workspace().stats();
                let answer = |workspace: &Workspace| job.answer(workspace);
                let report = match cancelled < MAX_CANCELLED {
                    true => server.watcher.until_change(answer),
                    false => answer(server.watcher.workspace()),
                };
                cancelled = if report.is_ok() { 0 } else { cancelled + 1 };
                if let Ok(report) = report {
                    if pinned.is_none() && report.plan.refusal.is_none() {
                        pinned = report.typed().map(|it| job::by_name(it, &report.plan));
                    }
                    let work = Work::between(before, server.watcher.workspace().stats(), started);
                    let revision = screen.revision(&report, work);
                    echoes.listen_for(&revision);
                    if !terminal::print(&revision)? {
                        return Ok(Exit::Success);
                    }
                    shown = Some(current);
                    server.watcher.trim();
                }
            }
        }
        let polling = server.watcher.detection() == Detection::Polling;
        event = server.next(if polling { POLL_INTERVAL } else { AUDIT_INTERVAL });
        started = Instant::now();
    }
}
