//! Symbolic links: never written through, and never left dangling.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crate::harness::{Output, Project, RENAME, assert_contains, list, walk};

const MOVE: &str = "move shop core.shop";

fn linked() -> Project {
    let project = Project::shop()
        .with("core/__init__.py", "")
        .with("data/prices.csv", "prices")
        .with("shop/logo.svg", "logo");
    for (path, target) in [
        ("shop/prices.csv", "../data/prices.csv"),
        ("shop/icon.svg", "logo.svg"),
        ("data/logo.svg", "../shop/logo.svg"),
        ("data/all", "../shop"),
        ("shop/data", "../data"),
        ("prices.csv", "shop/data/prices.csv"),
    ] {
        project.link(path, target);
    }
    project.committed()
}

fn targets(project: &Project) -> BTreeMap<String, PathBuf> {
    let all = walk(&project.root).into_iter();
    all.filter_map(|(name, path)| Some((name, fs::read_link(path).ok()?))).collect()
}

#[test]
fn links_in_and_to_a_moved_package_lead_to_the_same_files() {
    let project = linked();
    assert_contains(&project.renym(MOVE, 0).text(), "link data/all: ../shop -> ../core/shop");
    assert_eq!(list(&project.json(&format!("{MOVE} --apply"), 0), "links").len(), 5);
    assert_eq!(project.read("prices.csv"), "prices");
    assert_eq!(project.read("core/shop/prices.csv"), "prices");
    for path in ["core/shop/icon.svg", "data/logo.svg", "data/all/logo.svg"] {
        assert_eq!(project.read(path), "logo");
    }
}

#[test]
fn undo_rollback_and_recovery_point_them_back() {
    for ending in ["true", "false", "kill -KILL $PPID"] {
        let project = linked();
        let before = targets(&project);
        let verify = format!("sh -c 'test -e shop && exit; {ending}'");
        Output::of(project.command(MOVE).args(["--apply", "--verify", &verify]));
        project.renym("undo", if ending == "false" { 3 } else { 0 });
        assert_eq!((targets(&project), project.git("status --short")), (before, String::new()));
    }
}

#[test]
fn undo_takes_back_the_staged_target_of_a_moved_link() {
    let project = linked();
    project.renym(&format!("{MOVE} --apply"), 0);
    project.git("add core");
    project.renym("undo", 0);
    assert_eq!(project.git("status --short"), "");
}

#[test]
fn an_ignore_file_that_is_a_link_counts_as_little_as_in_git() {
    let project = Project::shop().with("../ignored", "main.py\n");
    project.link(".gitignore", "../ignored");
    assert_contains(&project.json(RENAME, 0)["edits"].to_string(), "main.py");
}

#[test]
fn a_diff_and_a_branch_have_the_same_links_as_a_write() {
    let (patched, branched, applied) = (linked(), linked(), linked());
    applied.renym(&format!("{MOVE} --apply"), 0);
    let diff = patched.renym(&format!("{MOVE} --format diff"), 0).stdout;
    Output::fed(patched.program("git").args(["apply", "--index"]), &diff).expect(0);
    branched.renym(&format!("{MOVE} --branch moved"), 0);
    branched.git("checkout -q moved");
    assert_eq!(targets(&patched), targets(&applied));
    assert_eq!(targets(&branched), targets(&applied));
}

#[test]
fn a_workspace_edit_is_refused_if_a_link_must_change() {
    let output = Output::of(&mut linked().command(&format!("{MOVE} --format workspace-edit")));
    assert_eq!(output.text(), "");
    assert_contains(&output.stderr, "symbolic link");
}

#[test]
fn a_manifest_may_be_a_link_and_stays_one() {
    for target in ["config/renames.toml", "../shared.toml"] {
        let project = Project::shop().with(target, "version = 1\n");
        project.link("renym.toml", target);
        project.renym(&format!("{RENAME} --save"), 0);
        project.renym("run --apply", 0);
        assert!(project.root.join("renym.toml").is_symlink());
        assert_eq!(project.json("check", 0)["entries"][0]["state"], "done");
    }
}

#[test]
fn a_folder_swapped_for_a_link_is_not_written_through() {
    let project = Project::shop();
    let original = project.read("shop/cart.py");
    let swap = "sh -c 'mv shop ../elsewhere && ln -s ../elsewhere shop'";
    let report = project.json(&format!("{RENAME} --apply --verify \"{swap}\""), 3);
    assert_eq!(report["refusal"]["code"], "path_escape");
    assert_eq!(project.read("../elsewhere/cart.py"), original);
    assert_contains(&project.read("main.py"), "import add");
}

#[test]
fn a_journal_folder_that_is_a_link_is_refused() {
    let project = Project::shop();
    project.link(".renym", &project.outside);
    project.refuses(&format!("{RENAME} --apply"), "path_escape");
}
