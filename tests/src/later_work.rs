//! What is saved or staged after a write outlives its undo and its rollback.

use crate::harness::{MIXED, Project, assert_contains};
use crate::transactions::after_the_write;

#[test]
fn undo_never_overwrites_later_work() {
    let project = Project::shop();
    let original = project.read("main.py");
    project.renym(&format!("{MIXED} --apply"), 0);
    let written = project.read("main.py");
    project.write("main.py", "later\n");
    assert_contains(&project.refuses("undo", "modified_since"), ".renym/runs/1/originals");
    assert_eq!(project.read(".renym/runs/1/originals/main.py"), original);

    project.write("main.py", written);
    project.write("shop/util.py", "later\n");
    assert_contains(&project.refuses("undo", "modified_since"), "`shop/util.py` exists again");
}

#[test]
fn a_forced_undo_sets_later_work_aside_where_no_pruning_reaches_it() {
    let project = Project::shop().with("m.py", "v0 = 1\n");
    let before = project.tree();
    project.renym(&format!("{MIXED} --apply"), 0);
    project.write("main.py", "edited\n");
    project.write("shop/util.py", "created\n");
    assert_eq!(project.json("undo --force", 0)["set_aside"], ".renym/runs/1/later");
    assert_eq!(project.tree(), before);

    for step in 0..21 {
        project.renym(&format!("rename m.v{step} v{} --apply", step + 1), 0);
    }
    assert!(!project.has(".renym/runs/2"));
    assert_eq!(project.read(".renym/runs/1/later/main.py"), "edited\n");
    assert_eq!(project.read(".renym/runs/1/later/shop/util.py"), "created\n");
}

#[test]
fn a_verify_that_edits_and_fails_is_rolled_back_and_its_edit_kept() {
    let project = Project::shop().committed();
    let report = after_the_write(&project, "echo formatted > main.py; false", "").expect(4).json();
    assert_eq!(report["status"], "rolled_back");
    assert_contains(report["refusal"]["message"].as_str().unwrap(), ".renym/runs/1/later");
    assert_eq!(project.git("status --short"), "");
    assert_eq!(project.read(".renym/runs/1/later/main.py"), "formatted\n");
}

#[test]
fn recovery_refuses_to_overwrite_what_was_saved_after_the_kill() {
    let project = Project::shop().committed();
    after_the_write(&project, "echo saved > main.py; kill -KILL $PPID", "");
    project.refuses("rename shop.cart.Cart Basket --apply", "modified_since");
    project.renym("undo --force", 0);
    assert_eq!(project.git("status --short"), "");
    assert_eq!(project.read(".renym/runs/1/later/main.py"), "saved\n");
}

#[test]
fn what_was_staged_at_the_new_path_moves_back_with_the_file() {
    const STAGE: &str = "cp shop/tools.py ../kept; echo STAGED > shop/tools.py; \
        git add shop/tools.py; cp ../kept shop/tools.py";
    for (ending, status) in [("true", Some(0)), ("false", Some(4)), ("kill -KILL $PPID", None)] {
        let project = Project::shop().committed();
        let before = project.tree();
        assert_eq!(after_the_write(&project, &format!("{STAGE}; {ending}"), "").status, status);
        if status != Some(4) {
            project.renym("undo", 0);
        }
        assert_eq!(project.tree(), before, "{ending}");
        assert_eq!(project.git("status --short"), "MM shop/util.py\n", "{ending}");
        assert_eq!(project.git("show :shop/util.py"), "STAGED\n", "{ending}");
    }
}

#[test]
fn undo_keeps_the_flags_of_moved_entries() {
    let project = Project::shop().committed();
    project.git("update-index --assume-unchanged shop/util.py");
    let before = project.git("ls-files -v --stage");
    project.renym("rename shop store --apply", 0);
    project.renym("undo", 0);
    assert_eq!(project.git("ls-files -v --stage"), before);
}

#[test]
fn a_run_whose_file_has_since_been_moved_waits_for_that_move_to_be_undone() {
    let project = Project::shop();
    let before = project.tree();
    project.renym("rename shop.cart.add put --apply", 0);
    project.renym("rename shop store --apply", 0);
    assert_contains(&project.refuses("undo 1 --force", "modified_since"), "run 2 has moved");
    project.renym("undo 2", 0);
    project.renym("undo 1", 0);
    assert_eq!(project.tree(), before);
}
