//! Watch mode. The tests wait for its output, never for the clock.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::Value;

use crate::harness::{BLOCKED, Output, Project, RENAME, UNSURE, walk};

/// Only turns a hang into a failure.
const GIVE_UP: Duration = Duration::from_secs(120);

struct Watching {
    child: Child,
    lines: Receiver<String>,
}

impl Watching {
    fn start(project: &Project, line: &str) -> Self {
        let mut child =
            project.command(line).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        Self { child, lines }
    }

    #[track_caller]
    fn line(&self, wanted: impl Fn(&str) -> bool) -> String {
        loop {
            let line = self.lines.recv_timeout(GIVE_UP).expect("the awaited line never came");
            if wanted(&line) {
                return line;
            }
        }
    }

    /// Skips the revisions that show a change half made.
    #[track_caller]
    fn report(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        let parse = |line: &str| serde_json::from_str(line).unwrap();
        parse(&self.line(|line| wanted(&parse(line))))
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn each_revision_is_one_line_of_json() {
    for flags in ["", "--poll"] {
        let project = Project::shop();
        let watching =
            Watching::start(&project, &format!("{BLOCKED} --watch --format json {flags}"));
        let first = watching.report(|_| true);
        assert_eq!((&first["revision"], &first["status"]), (&1.into(), &"dry_run".into()));
        assert!(first["stats"]["files_parsed"].is_u64() && first["stats"]["milliseconds"].is_u64());
        project.write("new/deep/report.py", UNSURE);
        watching.report(|it| it["status"] == "blocked");
        project.write(".gitignore", "new/\n");
        watching.report(|it| it["status"] == "dry_run");
    }
}

#[test]
fn it_says_what_became_blocked_or_clear() {
    let project = Project::shop();
    let watching = Watching::start(&project, &format!("{BLOCKED} --watch"));
    watching.line(|line| line.starts_with("revision 1:"));
    project.write("report.py", UNSURE);
    let news = |line: &str| line.starts_with("now ");
    assert_eq!(watching.line(news), "now blocked: report.py:2:18: return thing.total()");
    project.write("report.py", "");
    assert_eq!(watching.line(news), "now clear: report.py:2:18: return thing.total()");
}

#[test]
fn it_follows_the_manifest_and_a_large_checkout() {
    let project = Project::shop().with("renym.toml", "").committed();
    project.git("checkout -qb large");
    for index in 0..1500 {
        project.write(&format!("p{}/m{index}.py", index % 50), "from shop.cart import add\n");
    }
    project.commit();
    project.git("checkout -q main");

    let watching = Watching::start(&project, "watch --format json");
    watching.report(|_| true);
    project.write("renym.toml", "[[rename");
    project.write("renym.toml", "[[rename]]\nfrom = 'shop.cart.add'\nto = 'put'\n");
    watching.report(|it| it["entries"][0]["edits"] == 3);
    project.git("checkout -q large");
    let report = watching.report(|it| it["entries"][0]["edits"] == 1503);
    assert_eq!(report["entries"][0]["state"], "ready");
}

#[test]
fn it_starts_without_a_manifest_and_follows_the_one_that_appears() {
    let project = Project::shop();
    let watching = Watching::start(&project, "watch --format json");
    watching.report(|it| it["revision"] == 1);
    project.renym(&format!("{RENAME} --save"), 0);
    watching.report(|it| it["entries"][0]["state"] == "ready");
}

#[test]
fn it_leaves_out_a_file_that_gets_its_output() {
    let project = Project::shop();
    let watching = Watching::start(&project, &format!("{RENAME} --watch --format json"));
    let first = watching.line(|_| true);
    project.write("out.json", first);
    project.write("late.py", "from shop.cart import add\n");
    let report = watching.report(|it| it["summary"]["edits"] == 4);
    assert_eq!(report["residue"].to_string(), "[]");
}

#[test]
fn it_answers_other_commands_and_ctrl_c_leaves_nothing() {
    let project = Project::shop();
    let mut watching = Watching::start(&project, &format!("{BLOCKED} --watch --format json"));
    watching.report(|_| true);
    assert_eq!(project.renym(&format!("{RENAME} --stats"), 0).stat("source"), "daemon");
    project.renym("daemon stop", 2);

    let pid = watching.child.id().to_string();
    Output::of(project.program("sh").args(["-c", "kill -INT $0", &pid])).expect(0);
    assert!(watching.child.wait().unwrap().success());
    let left = walk(&project.outside).into_iter().filter(|(name, _)| name.starts_with("renym-"));
    assert_eq!(left.count(), 1, "only the folder for sockets stays");
}
