//! Moves and branches in real repositories.

use crate::harness::{MIXED, Project, RENAME, assert_contains};

const MOVE: &str = "move shop.util shop.tools";

#[test]
fn a_tracked_file_moves_with_git_and_undo_restores_the_index() {
    let project = Project::shop().committed();
    assert_eq!(project.json(&format!("{MOVE} --apply"), 0)["moves"][0]["mode"], "git");
    assert_eq!(project.git("status --short"), " M main.py\nR  shop/util.py -> shop/tools.py\n");
    project.renym("undo", 0);
    assert_eq!(project.git("status --short"), "");
}

#[test]
fn an_untracked_file_simply_moves() {
    let project = Project::shop().committed().with("shop/fresh.py", "");
    assert_eq!(
        project.json("move shop.fresh shop.newer --apply", 0)["moves"][0]["mode"],
        "filesystem"
    );
    assert_eq!(project.git("status --short"), "?? shop/newer.py\n");
}

#[test]
fn a_dirty_source_is_refused_unless_allowed() {
    let project =
        Project::shop().committed().with("shop/util.py", "def tidy(text):\n    return 0\n");
    project.refuses(MOVE, "dirty");
    project.refuses(&format!("{MOVE} --apply"), "dirty");
    project.git("add -A");
    project.renym(&format!("{MOVE} --apply --allow-dirty"), 0);
    project.renym("undo", 0);
    assert_eq!(project.git("status --short"), "M  shop/util.py\n");
}

#[test]
fn a_locked_index_rolls_the_edits_back() {
    let project = Project::shop().committed().with(".git/index.lock", "");
    let before = project.tree();
    assert_eq!(project.json(&format!("{MIXED} --apply"), 4)["status"], "rolled_back");
    assert_eq!(project.tree(), before);
}

#[test]
fn a_failed_verify_rolls_back_the_move_and_the_index() {
    let project = Project::shop().committed();
    let report = project.json(&format!("{MIXED} --apply --verify 'git diff --exit-code HEAD'"), 4);
    assert_eq!(report["refusal"]["code"], "verify_failed");
    assert_contains(report["refusal"]["message"].as_str().unwrap(), "+def put(item):");
    assert_eq!(project.git("status --short"), "");
}

#[test]
fn no_empty_folder_or_stale_bytecode_stays() {
    let project = Project::shop()
        .with("spare/deep/only.py", "")
        .with("spare/deep/__pycache__/only.cpython-312.pyc", "old")
        .with("spare/deep/__pycache__/gone.cpython-312.pyc", "old");
    let before = project.tree();
    project.renym("move spare.deep.only shop.only --apply", 0);
    assert!(project.has("shop/only.py") && !project.has("spare"));
    project.renym("undo", 0);
    assert_eq!(project.tree(), before);
}

#[test]
fn a_branch_gets_the_result_and_the_work_tree_does_not() {
    let project = Project::shop().committed();
    let before = project.tree();
    let report = project.json(&format!("{MIXED} --branch renamed"), 0);
    assert_eq!(report["branch"]["commit"], project.git("rev-parse renamed").trim());
    assert_eq!((project.tree(), project.git("status --short")), (before, String::new()));

    project.refuses(&format!("{RENAME} --branch renamed"), "branch_unavailable");
    project.refuses(&format!("{RENAME} --branch a..b"), "branch_unavailable");
    project.renym(&format!("{MIXED} --apply"), 0);
    project.git("diff --exit-code renamed");
    project.refuses("rename shop.cart.put place --branch other", "dirty");
}

#[test]
fn a_project_inside_a_repository_moves_undoes_and_branches() {
    let project = Project::new([("app/a.py", "X = 1\n"), ("app/b.py", "import a\n")]).committed();
    project.renym("move a c --project app --branch moved", 0);
    project.renym("move a c --project app --apply", 0);
    project.git("diff --exit-code moved");
    project.renym("undo --project app", 0);
    assert_eq!(project.git("status --short"), "");
}

#[cfg(unix)]
#[test]
fn no_hook_runs() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::shop().committed();
    for hook in ["reference-transaction", "post-index-change", "pre-commit"] {
        let path = format!(".git/hooks/{hook}");
        project.write(&path, "#!/bin/sh\ntouch \"$HOME/hooked\"\n");
        std::fs::set_permissions(project.root.join(path), PermissionsExt::from_mode(0o755))
            .unwrap();
    }
    project.renym(&format!("{MIXED} --branch renamed"), 0);
    project.renym(&format!("{MIXED} --apply"), 0);
    assert!(!project.outside.join("hooked").exists());
}
