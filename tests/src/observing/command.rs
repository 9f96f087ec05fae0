//! The command's rules, and what is kept of a run.

use super::*;
use crate::harness::{assert_contains, binary};

#[test]
fn nothing_is_used_of_a_run_that_fails() {
    let python = interpreter();
    let edits_itself = "show(Cart())\nopen('shop/report.py', 'a').write('\\n')";
    for (code, flag, why) in [
        (
            "show(Cart())\nraise SystemExit('it went wrong')",
            observing(&python, "main.py"),
            "it went wrong",
        ),
        ("show(Cart())", observing(&python, "-E -B main.py"), "the recorder never loaded"),
        ("", "--observe 'true ; false'".to_owned(), "the recorder never loaded"),
        ("", "--observe no-such-program".to_owned(), "could not run"),
        (edits_itself, observing(&python, "main.py"), "`shop/report.py` is no longer as it was"),
    ] {
        let project = shop(code);
        let text = project.renym(&format!("{TOTAL} {flag} --apply --save --quiet"), 1).text();
        assert_contains(&text, "observed: nothing is used, since");
        assert_contains(&text, why);
        assert_eq!((&*project.read("shop/cart.py"), project.has("renym.toml")), (CART, false));
    }
}

#[test]
fn a_complete_plan_is_refused_if_its_check_fails() {
    for flags in ["", "--apply", "--save"] {
        let line = format!("rename shop.hidden:hide conceal --observe false {flags}");
        assert_contains(&shop("").refuses(&line, "baseline_failed"), "`false` failed");
    }
}

#[test]
fn a_timeout_ends_the_command_and_its_children() {
    let project = shop("");
    // The grandchild inherits the pipe as descriptor 3, so the output ends only once it is dead.
    let mut command = project.program("sh");
    command.args(["-c", "exec \"$@\" 3>&1", "sh"]).arg(binary()).args(TOTAL.split(' '));
    command.args(["--project", ".", "--observe-timeout", "0.2"]);
    command.args(["--observe", "sh -c 'tail -f /dev/null & wait'"]);
    assert_contains(&Output::of(&mut command).expect(1).text(), "timed out");
    let mut left = std::fs::read_dir(&project.outside).unwrap();
    assert!(!left.any(|it| it.unwrap().file_name().to_string_lossy().starts_with("renym-import")));
}

#[test]
fn it_comes_only_from_the_command_line_and_runs_once() {
    let project = shop("open('../runs', 'a').write('x')\nshow(Cart())");
    let flag = observing(&interpreter(), "main.py");
    for wrong in [&format!("{flag} --watch"), "--observe ''", "--observe-timeout 1"] {
        project.renym(&format!("{TOTAL} {wrong}"), 2);
    }
    project.write("renym.toml", "version = 1\nobserve = \"touch ../runs\"\n");
    project.renym(TOTAL, 2);
    project.write("renym.toml", "version = 1\n");
    project.renym(&format!("{TOTAL} {flag} --save --apply"), 0);
    assert_eq!(project.read("../runs"), "x");
    project.renym("check", 0);
}

#[test]
fn what_it_settled_is_kept_as_decisions() {
    for (keeps, writes) in
        [("--save", "run --apply"), ("--save-plan ../plan.json", "apply ../plan.json")]
    {
        let project = shop("print(show(Cart()), hide(Invoice()).total())");
        assert_eq!(counts(&observe(&project, &format!("{TOTAL} {keeps}"), 0)), [1, 1, 0]);
        assert_eq!(project.json(writes, 0)["summary"]["evidence"]["decision"], 1);
        assert_eq!(run_main(&project), "1 2\n");
    }
}

#[test]
fn nothing_is_saved_past_a_block_that_only_the_run_shows() {
    let project = shop("show(Cart())\ngetattr(hide(Cart()), bytes(reversed(b'latot')).decode())");
    let report = observe(&project, &format!("{TOTAL} --save"), 1);
    assert_contains(&report["notes"].to_string(), "nothing is saved");
    assert!(!project.has("renym.toml"));
}
