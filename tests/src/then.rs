//! `--then`: a formatter's work is part of the run.

use crate::harness::{MIXED, Project, RENAME, assert_contains};

/// A formatter that notes its arguments outside the project, and then runs `script`.
fn then(script: &str) -> String {
    let script =
        format!("echo \"$@\" >>../arguments; for f; do echo '# tidy' >>\"$f\"; done; {script}");
    let command = shlex::try_join(["sh", "-c", &script, "sh"]).unwrap();
    format!("--then {}", shlex::try_quote(&command).unwrap())
}

fn arguments(project: &Project) -> String {
    project.read("../arguments")
}

#[test]
fn it_gets_the_changed_python_files_and_undo_takes_its_work_back() {
    let project = Project::shop()
        .with("-x.py", "from shop.cart import add\n")
        .with("setup.cfg", "[options.entry_points]\nconsole_scripts =\n    add = shop.cart:add\n")
        .committed();
    let before = project.tree();
    let verify = "--verify \"sh -c 'test -e shop/util.py || grep -q tidy$ shop/tools.py'\"";
    project.renym(&format!("{MIXED} --apply {} {} {verify}", then(""), then("")), 0);
    assert_eq!(arguments(&project), "./-x.py main.py shop/cart.py shop/tools.py\n".repeat(2));
    assert_contains(&project.read("setup.cfg"), "shop.cart:put");
    project.renym("undo", 0);
    assert_eq!((project.tree(), project.git("status --porcelain")), (before, String::new()));
}

#[test]
fn a_new_module_is_formatted_and_removed_again() {
    let project = Project::shop();
    let before = project.tree();
    project.renym(&format!("move shop.cart:add shop.extra:add --apply {}", then("")), 0);
    assert!(project.read("shop/extra.py").ends_with("# tidy\n"));
    project.renym("undo", 0);
    assert_eq!(project.tree(), before);
}

#[test]
fn what_it_does_to_other_files_is_covered_too() {
    let script = "echo >>shop/invoice.py; rm shop/__init__.py; echo new >shop/made.txt";
    let project = Project::shop();
    let before = project.tree();
    let report =
        project.json(&format!("{MIXED} --apply --exclude shop/invoice.py {}", then(script)), 0);
    let others = serde_json::json!(["shop/__init__.py", "shop/invoice.py", "shop/made.txt"]);
    assert_eq!(report["then"]["other_files"], others);
    project.renym("undo", 0);
    assert_eq!(project.tree(), before);
    assert_eq!(project.read(".renym/runs/1/then/shop/made.txt"), "new\n");
}

#[test]
fn a_failure_of_it_or_after_it_restores_everything() {
    let fails_later = "--verify 'test -e shop/util.py'";
    for (flags, code) in [
        (then("echo >>shop/invoice.py; echo oops; exit 3"), "then_failed"),
        (format!("{} --then-timeout 0.2", then("exec tail -f /dev/null")), "then_failed"),
        (then("echo 'def (' >>main.py"), "then_failed"),
        (then("rm main.py"), "then_failed"),
        ("--then no-such-formatter".to_owned(), "then_failed"),
        (format!("{} {fails_later}", then("")), "verify_failed"),
    ] {
        let project = Project::shop();
        let before = project.tree();
        let report = project.json(&format!("{MIXED} --apply {flags}"), 4);
        assert_eq!((report["refusal"]["code"].as_str(), project.tree()), (Some(code), before));
        assert!(!project.has(".renym/runs/1/later"), "{report}");
    }
}

#[test]
fn a_syntax_error_that_was_there_is_not_its_fault() {
    let project = Project::new([("old/__init__.py", ""), ("old/draft.py", "def (\n")]);
    project.renym(&format!("rename old new --apply {}", then("")), 0);
    assert_eq!(project.read("new/draft.py"), "def (\n# tidy\n");
}

#[test]
fn later_work_still_stops_an_undo() {
    let project = Project::shop();
    project.renym(&format!("{RENAME} --apply {}", then("")), 0);
    project.write("main.py", "later = 1\n");
    project.refuses("undo", "modified_since");
}

#[test]
fn it_comes_only_from_the_command_line_of_a_write() {
    let project = Project::shop().committed();
    for flags in ["", "--watch", "--branch b", "--save", "--save-plan ../plan.json"] {
        project.renym(&format!("{RENAME} {flags} {}", then("")), 2);
    }
    project.write("renym.toml", "version = 1\nthen = \"touch ../arguments\"\n");
    project.renym(&format!("{RENAME} --apply"), 2);
    assert!(!project.has("../arguments"));
}
