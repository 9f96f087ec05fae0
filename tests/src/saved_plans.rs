//! `--save-plan`, `renym apply` and `--packet`.

use serde_json::Value;

use crate::harness::{BLOCKED, MIXED, Project, RENAME, UNSURE, assert_contains};

fn saved(line: &str) -> Project {
    let project = Project::shop();
    project.renym(&format!("{line} --save-plan plan.json"), 0);
    project
}

#[test]
fn a_saved_plan_applies_and_is_not_itself_edited() {
    let project = saved(MIXED);
    let plan = project.read("plan.json");
    project.renym("apply plan.json", 0);
    assert!(project.has("shop/tools.py"));
    assert_eq!(project.read("plan.json"), plan);
}

#[test]
fn saving_a_plan_never_replaces_another_file() {
    let project = Project::shop();
    let before = project.tree();
    project.renym(&format!("{RENAME} --save-plan main.py"), 2);
    assert_eq!(project.tree(), before);
}

#[test]
fn any_changed_or_new_source_makes_it_stale_until_rebased() {
    for path in ["shop/invoice.py", "new.py"] {
        let project =
            saved("rename shop/cart.py:6:5 put").with(path, "from shop.cart import add\n");
        assert_contains(&project.refuses("apply plan.json", "stale_plan"), path);
        project.write("shop/cart.py", format!("\n\n{}", project.read("shop/cart.py")));
        project.renym("apply plan.json --rebase", 0);
        assert_eq!(project.read(path), "from shop.cart import put\n");
    }
}

#[test]
fn a_rebase_refuses_a_target_that_is_no_longer_the_same() {
    for cart in ["def append(item): ...\n", "add = 1\n", "from shop.other import add\n"] {
        let project =
            saved(RENAME).with("shop/cart.py", cart).with("shop/other.py", "def add(item): ...\n");
        project.refuses("apply plan.json --rebase", "rebase_conflict");
    }
}

#[test]
fn a_tampered_plan_is_refused_whole() {
    let project = saved(MIXED);
    let plan: Value = serde_json::from_str(&project.read("plan.json")).unwrap();
    let refuses = |code: &str, tamper: &dyn Fn(&mut Value)| {
        let mut plan = plan.clone();
        tamper(&mut plan);
        project.write("plan.json", plan.to_string());
        project.refuses("apply plan.json", code);
    };
    let first = &plan["plan"]["edits"][0];
    refuses("corrupt_plan", &|it| drop(it["plan"]["edits"].as_array_mut().unwrap().pop()));
    refuses("corrupt_plan", &|it| it["plan"]["edits"].as_array_mut().unwrap().push(first.clone()));
    refuses("corrupt_plan", &|it| it["plan"]["edits"][0]["start"] = 0.into());
    refuses("corrupt_plan", &|it| it["plan"]["edits"][0]["new"] = "other".into());
    refuses("corrupt_plan", &|it| it["plan"]["moves"][0]["to"] = "other.py".into());
    refuses("corrupt_plan", &|it| it["version"] = 2.into());
    refuses("corrupt_plan", &|it| *it = Value::Null);
    refuses("path_escape", &|it| it["plan"]["edits"][0]["path"] = "../main.py".into());
    refuses("path_escape", &|it| it["plan"]["moves"][0]["to"] = "/tools.py".into());
}

#[test]
fn a_plan_applies_although_its_evidence_is_worded_differently() {
    let project = saved(RENAME);
    let mut plan: Value = serde_json::from_str(&project.read("plan.json")).unwrap();
    plan["plan"]["edits"][0]["evidence"] = "convention".into();
    plan["plan"]["edits"][0]["rule"] = "another".into();
    project.write("plan.json", plan.to_string());
    project.renym("apply plan.json", 0);
}

#[test]
fn a_packet_holds_the_patch_the_plan_and_the_review() {
    let project = Project::shop().with("odd.py", "# add | <b>[x](y)\n").committed();
    project.renym(&format!("{MIXED} --packet ../packet"), 0);
    assert_eq!(project.git("status --short --ignored"), "");
    let review = project.read("../packet/REVIEW.md");
    assert_contains(&review, r"| comment | \# add \| \<b\>\[x\](y) |");
    assert_contains(&review, "## Checks that were not run");
    project.git("apply --check ../packet/changes.patch");
    assert_contains(&project.renym(&format!("{MIXED} --packet ../packet"), 2).stderr, "exists");
    project.renym("apply ../packet/plan.json", 0);
}

#[test]
fn no_packet_is_written_inside_the_project_or_for_a_blocked_plan() {
    let project = Project::shop().with("report.py", UNSURE);
    project.renym(&format!("{RENAME} --packet packet"), 2);
    project.renym(&format!("{BLOCKED} --packet ../packet"), 1);
    assert!(!project.has("packet") && !project.has("../packet"));
}
