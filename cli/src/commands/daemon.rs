//! `renym daemon`.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::json;

use crate::app::project::{self, Project};
use crate::args::{Daemon, Global, ListFormat, Serve};
use crate::daemon::client;
use crate::daemon::connection::Event;
use crate::daemon::platform::{self, Address};
use crate::daemon::protocol::{self, Identity, Question, Status};
use crate::daemon::server::{Role, Server};
use crate::exit::Exit;
use crate::output::json::document;
use crate::text::Clean;
use crate::{progress, terminal};

/// How often an idle daemon looks whether its root is still there, in case no event says so.
const ROOT_CHECK: Duration = Duration::from_secs(300);
/// How long `start` waits for the project to be indexed. The rest is done between questions.
const START_PATIENCE: Duration = Duration::from_secs(2);
/// How long nothing must happen before changed files are indexed again, as they may change again.
const LULL: Duration = Duration::from_secs(2);
const STOP_PATIENCE: Duration = Duration::from_secs(2);

pub(super) fn run(command: &Daemon, global: &Global) -> Result<Exit> {
    match command {
        Daemon::Start(args) => start(args, global),
        Daemon::Serve(args) => serve(args, global),
        Daemon::Stop => {
            let stopped = stop(&project::root(global)?)?;
            say(if stopped { "the daemon has stopped" } else { "no daemon is running" })
        }
        Daemon::Status(args) => status(&project::root(global)?, args.format),
    }
}

fn say(message: &str) -> Result<Exit> {
    terminal::print(format!("{}\n", Clean(message)).as_bytes()).map(|_| Exit::Success)
}

fn serving(root: &Path, status: &Status) -> String {
    let who = if status.watch { "`renym watch`" } else { "the daemon" };
    let how = if status.polling { ", by polling" } else { "" };
    format!("{who} serves {} (pid {}{how})", root.display(), status.pid)
}

fn start(args: &Serve, global: &Global) -> Result<Exit> {
    let project = Project::load(global, None)?;
    let root = &project.root;
    let identity = Identity::new(&protocol::build(), &project.options).digest();
    if let Some(status) =
        client::control(root, &Question::Status).filter(|it| it.identity == identity)
    {
        return say(&serving(root, &status));
    }
    // Whatever else holds this root is stuck, or has another version or configuration.
    stop(root)?;

    let mut command = Command::new(std::env::current_exe()?);
    command.args(["daemon", "serve", "--color", "never", "--project"]).arg(root);
    command.arg(format!("--idle-timeout={}", args.idle_timeout.as_secs_f64()));
    command.args(global.no_cache.then_some("--no-cache"));
    command.arg(format!("--max-memory={}", args.max_memory));
    command.args(args.poll.then_some("--poll"));
    command.args(global.jobs.map(|jobs| format!("--jobs={jobs}")));
    command.args(global.exclude.iter().map(|glob| format!("--exclude={glob}")));
    if let Some(python) = &project.options.python {
        command.arg("--python").arg(python);
    }
    // A daemon that stood in the root would keep it from being removed or unmounted.
    command.current_dir(root.ancestors().last().unwrap_or(root));
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.context("cannot start the daemon")?;

    let mut ready = String::new();
    if let Some(stdout) = child.stdout.take() {
        let wait = || BufReader::new(stdout).read_line(&mut ready);
        progress::showing(|| "reading the project".to_owned(), wait)?;
    }
    if !ready.is_empty() {
        return say(ready.trim_end());
    }
    let errors = child.wait_with_output()?.stderr;
    match client::control(root, &Question::Status) {
        // Another `start` won the race.
        Some(status) => say(&serving(root, &status)),
        None => bail!("{}", String::from_utf8_lossy(&errors).trim().trim_start_matches("error: ")),
    }
}

fn serve(args: &Serve, global: &Global) -> Result<Exit> {
    platform::detach();
    let project = Project::load(global, None)?;
    let mut server =
        Server::open(&project.options, args.poll, Role::Daemon(args.max_memory.get()))?;
    let opened = Instant::now();
    while opened.elapsed() < START_PATIENCE && server.watcher.workspace().index_ahead() {}
    match server.listen() {
        Err(error) if error.kind() == ErrorKind::AddrInUse => {
            bail!("this project is served already")
        }
        result => result.context("cannot open the daemon's socket")?,
    }
    let note = server.watcher.note().map(|note| format!("; {note}")).unwrap_or_default();
    say(&format!(
        "the daemon serves {} (pid {}){note}",
        project.root.display(),
        std::process::id()
    ))?;

    let mut last_question = Instant::now();
    // How long to wait for an event before indexing, if there may be files to index.
    let mut pause = Some(Duration::ZERO);
    while let Some(left) = args.idle_timeout.checked_sub(last_question.elapsed()) {
        let event = server.next(left.min(pause.unwrap_or(ROOT_CHECK)));
        if matches!(event, Event::Stop) || server.root_is_gone() {
            break;
        }
        if matches!(event, Event::Timeout) {
            pause =
                pause.filter(|_| server.watcher.workspace().index_ahead()).map(|_| Duration::ZERO);
            continue;
        }
        let (now, generation) = (Instant::now(), server.generation);
        // With a broken manifest there is no answer, and the client finds the mistake by itself.
        let synced = Project::load(global, None).and_then(|project| server.sync(&project.options));
        if server.generation != generation {
            pause = Some(LULL);
        }
        if let (Event::Asked(query, client), Ok(())) = (event, synced) {
            server.answer(&query, &client, now);
            last_question = Instant::now();
        }
    }
    Ok(Exit::Success)
}

/// Returns once the daemon has let go of the root, and whether there was one.
fn stop(root: &Path) -> Result<bool> {
    let Ok(address) = Address::find(root) else { return Ok(false) };
    let Ok(mut lock) = File::open(&address.lock) else { return Ok(false) };
    let released = |lock: &File| lock.try_lock_shared().is_ok();
    if released(&lock) {
        return Ok(false);
    }
    if let Some(status) = client::control(root, &Question::Stop) {
        if status.watch {
            bail!("{}; end it with Ctrl-C in its terminal", serving(root, &status));
        }
        let asked = Instant::now();
        while !released(&lock) && asked.elapsed() < STOP_PATIENCE {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
    if !released(&lock) {
        // The lock is still held, so the id in the file is still the holder's.
        let mut pid = String::new();
        lock.read_to_string(&mut pid)?;
        platform::kill(pid.parse()?).context("cannot stop the daemon")?;
        lock.lock_shared()?;
    }
    Ok(true)
}

fn status(root: &Path, format: ListFormat) -> Result<Exit> {
    let status = client::control(root, &Question::Status);
    match (format, &status) {
        (ListFormat::Full, None) => drop(say("no daemon is running")?),
        (ListFormat::Full, Some(it)) => {
            say(&format!(
                "{}: version {}, {} answered",
                serving(root, it),
                it.version,
                it.answers
            ))?;
        }
        (ListFormat::Json, None) => drop(terminal::print(&document(json!({ "running": false })))?),
        (ListFormat::Json, Some(Status { pid, version, watch, polling, answers, .. })) => {
            terminal::print(&document(json!({
                "running": true,
                "pid": pid,
                "version": version,
                "watch": watch,
                "polling": polling,
                "answers": answers,
            })))?;
        }
    }
    Ok(if status.is_some() { Exit::Success } else { Exit::Blocked })
}
