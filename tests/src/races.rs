//! What is written is right for the tree as it is under the lock. The baseline run of `--verify`
//! is the tests' way to change the tree after the plan was made.

use std::fs::File;

use renym_engine::apply::{self, ApplyError, ApplyOptions};
use renym_engine::{Change, Options, RefusalCode, Request, Workspace};

use crate::harness::{MIXED, Output, Project, RENAME, assert_contains};

fn after_planning(project: &Project, line: &str, script: &str) -> Output {
    let verify = format!("sh -c 'test -e ../ran && exit; touch ../ran; {script}'");
    let mut command = project.command(&format!("{line} --apply --format json"));
    Output::of(command.args(["--verify", &verify]))
}

#[test]
fn a_file_edited_between_plan_and_write_is_kept() {
    let project = Project::shop();
    let mut expected = project.tree();
    expected.insert("main.py".to_owned(), b"edited\n".to_vec());
    let report =
        project.json(&format!("{MIXED} --apply --verify \"sh -c 'echo edited > main.py'\""), 3);
    assert_eq!(report["refusal"]["code"], "stale_plan");
    assert_eq!(project.tree(), expected);
}

#[test]
fn any_change_that_gives_another_plan_stops_the_write() {
    let library = "../environment/lib/python3.11/site-packages/dep.py";
    for (line, script) in [
        (RENAME, "echo from shop.cart import add > fresh.py"),
        (RENAME, "echo from shop.cart import add >> shop/invoice.py"),
        (RENAME, "rm .gitignore"),
        ("rename shop.util tools", "ln -s shop/util.py link.txt"),
        (
            "rename shop.util tools",
            "echo [project.scripts] > pyproject.toml; echo a = \\\"shop.util:tidy\\\" >> pyproject.toml",
        ),
        ("rename sub.Sub.run go", &format!("echo \"    def run(self): pass\" >> {library}")),
    ] {
        let project = Project::shop()
            .with(".gitignore", "hidden.py\n")
            .with("hidden.py", "from shop.cart import add\n")
            .with(library, "class Base:\n    pass\n")
            .with("sub.py", "import dep\nclass Sub(dep.Base):\n    def run(self): pass\n");
        let before = ["main.py", "sub.py"].map(|it| project.read(it));
        let report = after_planning(&project, line, script).json();
        assert_eq!(report["refusal"]["code"], "stale_plan", "{script}");
        assert_eq!(["main.py", "sub.py"].map(|it| project.read(it)), before, "{script}");
    }
}

#[test]
fn a_change_that_gives_the_same_plan_does_not() {
    let project = Project::shop();
    after_planning(&project, MIXED, "echo X = 1 > other.py; echo ran > test.log").expect(0);
    assert_contains(&project.read("main.py"), "put(1)");
}

#[test]
fn of_two_colliding_renames_only_the_first_lands() {
    let project = Project::new([
        ("a.py", "def one(): pass\n"),
        ("b.py", "def two(): pass\n"),
        ("both.py", "from a import *\nfrom b import *\n"),
        ("first.py", "from both import one\n"),
        ("second.py", "from both import two\n"),
    ]);
    let workspace = Workspace::open(&Options::new(&project.root)).unwrap();
    let plan = workspace.plan(&Request::new([Change::rename("b.two", "same")])).unwrap();
    assert!(plan.is_complete());
    project.renym("rename a.one same --apply", 0);

    let before = project.tree();
    let error = apply::apply(&workspace, &plan, &ApplyOptions::default()).unwrap_err();
    assert!(matches!(error, ApplyError::Refused(it) if it.code == RefusalCode::StalePlan));
    assert_eq!(project.tree(), before);
}

#[test]
fn a_second_writer_is_busy() {
    let project = Project::shop();
    project.renym(&format!("{RENAME} --apply"), 0);
    let lock = File::open(project.root.join(".renym/lock")).unwrap();
    lock.lock().unwrap();
    project.refuses("rename shop.cart.put place --apply", "busy");
    project.refuses("undo", "busy");
    project.renym("rename shop.cart.put place", 0);
}

#[test]
fn a_dry_run_refuses_what_a_write_would() {
    let project = Project::shop().with(".gitignore", "store/\n").with("store/local.db", "");
    for flags in ["", "--apply"] {
        project.refuses(&format!("rename shop store {flags}"), "destination_exists");
    }
}
