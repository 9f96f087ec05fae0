//! Submodules, linked work trees and files whose changes git does not show.

use crate::harness::{Output, Project, RENAME, assert_contains};

const MOVE: &str = "move shop core.shop";

fn with_submodule() -> Project {
    let origin = Project::new([("data.txt", "data\n")]).committed();
    let project = Project::shop().with("core/__init__.py", "").committed();
    let mut add = project.program("git");
    add.args(["-c", "protocol.file.allow=always", "submodule", "add", "-q"]);
    Output::of(add.arg(&origin.root).arg("shop/vendor")).expect(0);
    project.commit();
    project
}

#[test]
fn a_moved_submodule_works_after_undo_rollback_and_recovery() {
    for ending in ["true", "false", "kill -KILL $PPID"] {
        let project = with_submodule();
        let verify = format!("sh -c 'test -e shop && exit; git status && {ending}'");
        let status =
            Output::of(project.command(MOVE).args(["--apply", "--verify", &verify])).status;
        project.renym("undo", if status == Some(4) { 3 } else { 0 });
        assert_eq!(status == Some(4), ending == "false");
        assert_eq!(project.git("status --short"), "", "{ending}");
        assert_contains(&project.git("-C shop/vendor rev-parse --show-toplevel"), "/shop/vendor");
    }
}

#[test]
fn a_branch_lists_the_submodule_at_its_new_path() {
    let project = with_submodule();
    project.renym(&format!("{MOVE} --branch moved"), 0);
    assert_contains(&project.git("show moved:.gitmodules"), "path = core/shop/vendor");
    assert_eq!(project.git("status --short"), "");
    project.renym(&format!("{MOVE} --apply"), 0);
    project.git("diff --exit-code moved");
}

#[test]
fn a_dirty_file_in_a_submodule_is_refused() {
    let project = with_submodule().with("shop/vendor/tool.py", "");
    project.git("-C shop/vendor add -A");
    project.git("-C shop/vendor commit -qm tool");
    project.commit();
    project.write("shop/vendor/tool.py", "EDITED = 1\n");
    project.git("config diff.ignoreSubmodules all");
    project.refuses(MOVE, "dirty");
    project.refuses("rename shop.vendor.tool helper", "dirty");
}

#[test]
fn a_branch_never_commits_edits_that_git_was_told_not_to_see() {
    for flag in ["--skip-worktree", "--assume-unchanged"] {
        let project = Project::shop().with("settings.py", "").committed();
        project.git(&format!("update-index {flag} main.py settings.py"));
        project.write("settings.py", "SECRET = 1\n");
        project.renym(&format!("{RENAME} --branch unrelated"), 0);
        assert_eq!(project.git("show unrelated:settings.py"), "");

        project.write("main.py", project.read("main.py") + "SECRET = 2\n");
        assert_contains(&project.refuses(&format!("{RENAME} --branch edited"), "dirty"), "main.py");
    }
}

#[test]
fn a_linked_sparse_work_tree_is_a_partial_checkout() {
    let project = Project::shop().with("tools/use.py", "from shop.cart import add\n").committed();
    project.git("worktree add -q ../sparse");
    project.git("-C ../sparse sparse-checkout set shop");
    let warnings =
        |root: &str| project.json(&format!("{RENAME} --project {root}"), 0)["warnings"].to_string();
    assert_contains(&warnings("../sparse"), "partial_checkout");
    assert!(!warnings(".").contains("partial_checkout"));
}

#[test]
fn a_work_tree_inside_the_project_is_left_out() {
    let project = Project::shop().with("pyproject.toml", "").committed();
    project.git("worktree add -q trees/feature");
    project.renym(&format!("{RENAME} --apply"), 0);
    assert_contains(&project.read("main.py"), "put(1)");
    assert_eq!(project.git("-C trees/feature status --short"), "");
}

#[test]
fn a_dry_run_refuses_a_move_that_git_would() {
    let edited = with_submodule();
    edited.write(".gitmodules", edited.read(".gitmodules") + "# note\n");
    let sparse = Project::shop().with("core/__init__.py", "").committed();
    sparse.git("sparse-checkout set shop");
    let deleted = Project::shop().with("shop/notes.txt", "").committed();
    std::fs::remove_file(deleted.root.join("shop/notes.txt")).unwrap();
    for (project, flag) in [(edited, ""), (sparse, ""), (deleted, "--allow-dirty")] {
        for write in ["", "--apply"] {
            let message = project.refuses(&format!("rename shop store {flag} {write}"), "dirty");
            assert_contains(&message, "git cannot move");
        }
    }
}

#[test]
fn a_branch_cannot_hold_a_new_target_for_a_link_in_a_submodule() {
    let project = with_submodule();
    project.link("shop/vendor/link.txt", "../util.py");
    project.git("-C shop/vendor add -A");
    project.git("-C shop/vendor commit -qm link");
    project.commit();
    assert_contains(&project.refuses("rename shop.util tools --branch b", "dirty"), "link.txt");
}
