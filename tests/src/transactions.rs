//! Failures, kills and undo. A `--verify` command is the tests' way to act in the middle of a run.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::harness::{MIXED, Output, Project, RENAME, assert_contains, binary, list};

/// Applies [`MIXED`], and runs `script` once the write has been made. `$PPID` is renym.
pub(crate) fn after_the_write(project: &Project, script: &str, flags: &str) -> Output {
    let verify = format!("sh -c 'test -e shop/util.py && exit; {script}'");
    Output::of(
        project
            .command(&format!("{MIXED} --apply --format json {flags}"))
            .args(["--verify", &verify]),
    )
}

fn set_mode(project: &Project, path: &str, mode: u32) {
    fs::set_permissions(project.root.join(path), PermissionsExt::from_mode(mode)).unwrap();
}

#[test]
fn undo_restores_bytes_and_modes_and_runs_lists_it() {
    let project = Project::shop();
    set_mode(&project, "main.py", 0o751);
    let mode = || project.root.join("main.py").metadata().unwrap().permissions().mode() & 0o777;
    let before = project.tree();
    project.renym(&format!("{MIXED} --apply"), 0);
    assert_eq!(mode(), 0o751);
    project.renym("undo", 0);
    assert_eq!((project.tree(), mode()), (before, 0o751));
    assert_eq!(project.json("runs", 0)["runs"][0]["state"], "undone");
    project.refuses("undo", "run_not_found");
    project.refuses("undo 1", "run_not_found");
}

#[test]
fn old_runs_are_pruned() {
    let project = Project::new([("m.py", "v0 = 1\n")]);
    for step in 0..22 {
        project.renym(&format!("rename m.v{step} v{} --apply", step + 1), 0);
    }
    let runs = project.json("runs", 0);
    assert_eq!((list(&runs, "runs").len(), &runs["runs"][0]["id"]), (20, &22.into()));
}

#[test]
fn a_read_only_file_or_folder_loses_nothing() {
    for (path, mode) in [("shop/cart.py", 0o444), ("shop", 0o555)] {
        let project = Project::shop();
        let before = project.tree();
        set_mode(&project, path, mode);
        assert_contains(&project.renym(&format!("{MIXED} --apply"), 4).text(), "read-only");
        assert_eq!(project.tree(), before);
        set_mode(&project, path, 0o755);
    }
}

#[test]
fn a_write_that_the_kernel_cuts_short_loses_nothing() {
    let project = Project::shop()
        .with("big.py", format!("from shop.cart import add\n{}", "# padding\n".repeat(20_000)));
    let before = project.tree();
    let mut limited = project.program("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 100; exec \"$@\"", "sh"]).arg(binary());
    let output =
        Output::of(limited.args(RENAME.split(' ')).args(["--apply", "--project", "."])).expect(4);
    assert_contains(&output.text(), "error[write_failed]");
    assert_eq!(project.tree(), before);
    project.renym(&format!("{RENAME} --apply"), 0);
}

#[test]
fn a_killed_run_is_noted_by_a_dry_run_and_restored_by_the_next_writer() {
    for next in ["undo", "rename shop.cart.missing other --apply"] {
        let project = Project::shop().committed();
        assert_eq!(after_the_write(&project, "kill -KILL $PPID", "").status, None);
        assert_contains(&project.renym("refs shop.cart.put", 0).text(), "run 1 was interrupted");
        assert!(project.has("shop/tools.py"));
        project.renym(next, if next == "undo" { 0 } else { 3 });
        assert_eq!(project.git("status --short"), "");
    }
}

#[test]
fn a_damaged_journal_is_refused_before_any_change() {
    let project = Project::shop();
    project.renym(&format!("{MIXED} --apply"), 0);
    project.write(".renym/runs/1/originals.bin", "cut");
    project.refuses("undo", "corrupt_journal");
    project.write(".renym/runs/1/state.json", r#"{"version": 2}"#);
    assert_contains(&project.refuses("undo", "corrupt_journal"), "version 2");
}

#[test]
fn ctrl_c_rolls_back() {
    let project = Project::shop().committed();
    let report =
        after_the_write(&project, "kill -INT $PPID; tail -f /dev/null", "").expect(4).json();
    assert_eq!(report["refusal"]["code"], "interrupted");
    assert_eq!(project.git("status --short"), "");
}

#[test]
fn a_timeout_ends_the_command_and_its_children() {
    let project = Project::shop();
    // The grandchild inherits the pipe through descriptor 3, so the output ends only once it is
    // dead.
    let mut command = project.program("sh");
    command.args(["-c", "exec \"$@\" 3>&1", "sh"]).arg(binary()).args(RENAME.split(' '));
    command.args(["--project", ".", "--apply", "--verify-timeout", "0.2"]);
    let output =
        Output::of(command.args(["--verify", "sh -c 'tail -f /dev/null & wait'"])).expect(3);
    assert_contains(&output.text(), "timed out");
}

#[test]
fn verify_needs_a_passing_baseline_and_names_the_affected_tests() {
    let project = Project::shop().with("tests/test_cart.py", "import shop.cart\n");
    project.refuses(&format!("{RENAME} --apply --verify false"), "baseline_failed");
    project.refuses(&format!("{RENAME} --apply --verify no-such-program"), "baseline_failed");
    let report = project.json(&format!("{RENAME} --apply --verify 'true ; false'"), 0);
    assert_eq!(report["verify"]["passed"], true);
    assert_eq!(list(&report["verify"], "affected_tests"), ["tests/test_cart.py"]);
}

#[cfg(target_os = "linux")]
#[test]
fn extended_attributes_outlive_a_write_and_its_undo() {
    let project = Project::shop();
    let path = project.root.join("main.py");
    xattr::set(&path, "user.origin", b"kept").expect("the temporary folder must take attributes");
    for line in [&format!("{RENAME} --apply"), "undo"] {
        project.renym(line, 0);
        assert_eq!(xattr::get(&path, "user.origin").unwrap().as_deref(), Some(&b"kept"[..]));
    }
}
