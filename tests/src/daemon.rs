//! The daemon: never in the way, and incremental.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::harness::{Output, Project, RENAME, list, walk};

/// A project with a daemon, which stops when the test ends.
pub(crate) struct Served(pub Project);

impl Served {
    pub(crate) fn new(project: Project, flags: &str) -> Self {
        project.renym(&format!("daemon start --idle-timeout 300 {flags}"), 0);
        Self(project)
    }

    #[track_caller]
    pub(crate) fn ask(&self, line: &str) -> Output {
        let output = Output::of(&mut self.0.command(&format!("{line} --format json --stats")));
        assert_eq!(output.stat("source"), "daemon");
        output
    }

    fn signal(&self, signal: &str) {
        let pid = self.0.json("daemon status", 0)["pid"].to_string();
        Output::of(self.0.program("sh").args(["-c", "kill -s $0 $1", signal, &pid])).expect(0);
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.0.command("daemon stop").output();
    }
}

#[test]
fn only_what_changed_is_worked_out_again() {
    let body =
        |value: u8| format!("from shop.cart import add\n\n\ndef use():\n    return add({value})\n");
    let served = Served::new(Project::shop().with("one.py", body(1)).with("two.py", body(1)), "");
    served.ask(RENAME).expect(0);
    assert_eq!(served.ask(RENAME).stat("queries"), "0");

    served.0.write("shop/invoice.py", "UNRELATED = 1\n");
    assert_eq!(served.ask(RENAME).stat("files_resolved"), "0");

    served.0.write("one.py", body(22));
    let answer = served.ask(RENAME);
    // After a lull, the daemon has parsed the file already.
    assert!(matches!(answer.stat("files_parsed"), "0" | "1"));
    assert_eq!(answer.stat("files_resolved"), "1");
}

#[test]
fn a_first_question_finds_the_project_indexed() {
    let served = Served::new(Project::shop().with("wide.py", "from shop.cart import ａdd\n"), "");
    let answer = served.ask(RENAME);
    assert_eq!(answer.stat("files_parsed"), "0");
    assert!(list(&answer.json(), "edits").iter().any(|edit| edit["path"] == "wide.py"));
}

#[test]
fn it_follows_the_manifest_and_declines_another_configuration() {
    let served = Served::new(Project::shop(), "");
    served.0.write("renym.toml", "exclude = ['main.py']\n");
    assert_eq!(list(&served.ask(RENAME).json(), "edits").len(), 1);
    assert_eq!(served.0.renym(&format!("{RENAME} --exclude x --stats"), 0).stat("source"), "cold");
    served.0.write("renym.toml", "broken");
    served.0.renym(RENAME, 2);
}

#[test]
fn a_dead_or_stuck_daemon_costs_a_cold_run() {
    for signal in ["KILL", "STOP"] {
        let served = Served::new(Project::shop(), "");
        served.signal(signal);
        assert_eq!(served.0.renym(&format!("{RENAME} --stats"), 0).stat("source"), "cold");
        served.0.renym("daemon start --idle-timeout 300", 0);
        served.ask(RENAME).expect(0);
    }
}

#[test]
fn its_socket_is_private_and_it_leaves_nothing_behind() {
    let served = Served::new(Project::shop(), "");
    let (project, before) = (&served.0, walk(&served.0.root));
    let own = || walk(&project.outside).into_iter().filter(|(name, _)| name.starts_with("renym-"));
    let (_, socket) = own().find(|(name, _)| name.ends_with(".sock")).unwrap();
    assert_eq!(socket.parent().unwrap().metadata().unwrap().permissions().mode() & 0o077, 0);
    served.ask(RENAME).expect(0);
    project.renym("daemon stop", 0);
    assert_eq!(project.json("daemon status", 1)["running"], false);
    assert_eq!(own().count(), 1, "only the folder for sockets stays");
    assert!(walk(&project.root) == before && !project.has(".renym"));
}

#[test]
fn it_exits_when_idle_or_when_its_root_is_gone() {
    let project = Project::shop();
    project.renym("daemon serve --idle-timeout 0.05", 0);

    let mut command = project.command("daemon serve --idle-timeout 60");
    let mut daemon = command.current_dir(&project.outside).stdout(Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(daemon.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    fs::remove_dir_all(&project.root).unwrap();
    let (sender, ended) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(daemon.wait().unwrap()));
    // The limit only tells this exit from the idle one.
    assert!(ended.recv_timeout(std::time::Duration::from_secs(50)).unwrap().success());
}

#[test]
fn a_question_that_needs_more_memory_than_it_may_hold_is_left_to_the_command() {
    let served = Served::new(Project::shop(), "--max-memory 1");
    let answer = served.0.renym(&format!("{RENAME} --format json --stats"), 0);
    assert_eq!(answer.stat("source"), "cold");
    assert_eq!(list(&answer.json(), "edits").len(), 3);
    assert_eq!(served.0.json("daemon status", 0)["answers"], 0);
}
