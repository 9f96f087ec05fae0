//! The daemon: never stale, never in the way, and incremental.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use fastrand::Rng;

use crate::generator;
use crate::harness::{Output, Project, RENAME, list, walk};

/// A project with a daemon, which stops when the test ends.
struct Served(Project);

impl Served {
    fn new(project: Project, flags: &str) -> Self {
        project.renym(&format!("daemon start --idle-timeout 300 {flags}"), 0);
        Self(project)
    }

    #[track_caller]
    fn ask(&self, line: &str) -> Output {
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

fn change_at_random(project: &Project, random: &mut Rng, step: usize) {
    let mut modules = walk(&project.root);
    modules.retain(|(name, _)| name.contains("/module"));
    let fresh = format!("folder{}/deep{}/module{step}.py", random.u8(..4), random.u8(..2));
    let Some((name, path)) = random.choice(modules) else {
        return project.write(&fresh, generator::module(random));
    };
    match random.u8(..9) {
        0 | 1 => project.write(&name, generator::module(random)),
        2 | 3 => project.write(&fresh, generator::module(random)),
        4 => fs::remove_file(path).unwrap(),
        5 => fs::rename(path.parent().unwrap(), project.root.join(format!("moved{step}"))).unwrap(),
        6 => {
            project.write("saving.tmp", generator::module(random));
            fs::rename(project.root.join("saving.tmp"), path).unwrap();
        }
        7 => project.write(".gitignore", format!("folder{}/\n", random.u8(..4))),
        _ => {
            fs::remove_dir_all(path.parent().unwrap()).unwrap();
            project.write(&name, generator::module(random));
        }
    }
}

#[test]
fn warm_equals_cold_after_any_change() {
    for (seed, flags) in [(1, ""), (2, ""), (3, "--poll")] {
        let random = &mut Rng::with_seed(seed);
        let served = Served::new(generator::project(random), flags);
        for step in 0..40 {
            change_at_random(&served.0, random, step);
            let cold = served.0.renym("rename core.target goal --format json --no-daemon", 0);
            assert_eq!(
                served.ask("rename core.target goal").text(),
                cold.text(),
                "seed {seed}, step {step}"
            );
        }
    }
}

#[test]
fn an_answer_sees_the_write_just_before_it() {
    let served = Served::new(Project::shop(), "");
    for round in 0..1000 {
        // Every version has the same size, and many share a timestamp.
        let (before, after) = ("\n".repeat(round % 7), "\n".repeat(7 - round % 7));
        served.0.write("a.py", format!("{before}from shop.cart import add{after}"));
        assert_eq!(served.ask(RENAME).json()["edits"][0]["line"], round % 7 + 1, "round {round}");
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
