//! The manifest, `--save`, `run` and `check`.

use crate::harness::{BLOCKED, Project, RENAME, UNSURE, assert_contains, list};

const ADD: &str = "[[rename]]\nfrom = \"shop.cart.add\"\nto = \"put\"\n";

fn states(project: &Project, status: i32) -> Vec<String> {
    let report = project.json("check", status);
    list(&report, "entries")
        .iter()
        .map(|entry| entry["state"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_mistake_names_its_line_and_suggests_the_key() {
    for (file, text, line, hint) in [
        ("renym.toml", "\u{feff}# note\r\nexlude = []\r\n", 2, "did you mean `exclude`?"),
        ("renym.toml", "[[rename]]\nform = 'a'\nto = 'b'\n", 2, "did you mean `from`?"),
        ("renym.toml", "\n[[move]]\nfrom = 'a'\n", 2, "missing key `to`"),
        ("renym.toml", "version = 2\n", 1, "version 2"),
        ("renym.toml", "\nkeep = ['a[']\n", 2, "unclosed character class"),
        (
            "pyproject.toml",
            "[project]\nname = 'x'\n[tool.renym]\nkep = []\n",
            4,
            "did you mean `keep`?",
        ),
    ] {
        let errors = Project::shop().with(file, text).renym(RENAME, 2).stderr;
        assert_contains(&errors, &format!("{file}:{line}:"));
        assert_contains(&errors, hint);
    }
}

#[test]
fn settings_hold_for_every_command() {
    let project = Project::shop().with("vendor/old.py", UNSURE);
    project.renym(BLOCKED, 1);
    project.write("renym.toml", "exclude = ['vendor/**']\n");
    project.renym(BLOCKED, 0);
    project.renym("refs shop.cart.Cart.total", 0);
}

#[test]
fn save_keeps_the_layout_and_run_marks_the_entry_in_the_same_transaction() {
    let original = "\u{feff}# ours\r\nkeep   = []  # none\r\n";
    let project = Project::shop().with("renym.toml", original);
    project.renym("rename shop/cart.py:6:5 put --save", 0);
    let pending =
        format!("{original}\r\n[[rename]]\r\nfrom = \"shop.cart:add\"\r\nto = \"put\"\r\n");
    project.renym(&format!("{RENAME} --save"), 0);
    assert_eq!(project.read("renym.toml"), pending);

    project.renym("run --apply", 0);
    assert_eq!(project.read("renym.toml"), format!("{pending}done = true\r\n"));
    project.renym("undo", 0);
    assert_eq!(project.read("renym.toml"), pending);
}

#[test]
fn a_swap_is_never_run_twice() {
    let project = Project::new([("m.py", "a = 1\nb = 2\n")]);
    project.renym("rename m.a b m.b a --save", 0);
    assert_eq!(states(&project, 0), ["ready", "ready"]);
    project.renym("run --apply", 0);
    project.renym("run --apply", 0);
    assert_eq!(project.read("m.py"), "b = 1\na = 2\n");
    assert_eq!(states(&project, 0), ["done", "done"]);
}

#[test]
fn save_with_apply_creates_the_manifest_and_undo_removes_it() {
    let project = Project::shop();
    project.renym(&format!("{RENAME} --save --apply"), 0);
    assert_eq!(project.read("renym.toml"), format!("version = 1\n\n{ADD}done = true\n"));
    project.renym("undo", 0);
    assert!(!project.has("renym.toml"));
}

#[test]
fn pyproject_is_both_edited_and_marked() {
    let text = |name: &str, done: &str| {
        let entry = ADD.replace("[[", "[[tool.renym.");
        format!("[project.scripts]\nshop = \"shop.cart:{name}\"\n\n{entry}{done}")
    };
    let project = Project::shop().with("pyproject.toml", text("add", ""));
    project.renym("run --apply", 0);
    assert_eq!(project.read("pyproject.toml"), text("put", "done = true\n"));
    assert_eq!(states(&project, 0), ["done"]);
}

#[test]
fn saved_decisions_survive_edits_and_are_reported_when_they_match_nothing() {
    let project = Project::shop().with("report.py", UNSURE);
    project.renym(&format!("{BLOCKED} --accept report.py:2 --save"), 0);
    assert_contains(&project.read("renym.toml"), "scope = \"show\"");
    project.write("report.py", format!("import os\n\n\n{UNSURE}"));
    assert_eq!(project.json("run", 0)["summary"]["evidence"]["decision"], 1);
    project.write("report.py", "");
    assert_contains(&project.json("check", 0)["notes"].to_string(), "report.py");
}

#[test]
fn saving_an_entry_again_uses_and_keeps_its_decisions() {
    let project = Project::shop().with("one.py", UNSURE).with("two.py", UNSURE);
    project.renym(&format!("{BLOCKED} --accept one.py:2 --save"), 1);
    project.renym(&format!("{BLOCKED} --reject two.py:2 --save"), 0);
    let manifest = project.read("renym.toml");
    project.renym(&format!("{BLOCKED} --save"), 0);
    assert_eq!(project.read("renym.toml"), manifest);
    project.renym(&format!("{BLOCKED} --save --apply"), 0);
    assert_contains(&project.read("one.py"), "thing.subtotal()");
    assert_eq!(project.read("two.py"), UNSURE);
}

#[test]
fn a_typed_line_overrules_a_saved_decision() {
    let project = Project::shop().with("one.py", UNSURE);
    project.renym(&format!("{BLOCKED} --accept one.py:2 --save"), 0);
    assert_contains(&project.json("run --reject one.py", 0)["notes"].to_string(), "overrules");
    assert!(!project.json("run --reject one.py:2", 0)["edits"].to_string().contains("one.py"));
    project.renym(&format!("{BLOCKED} --reject one.py:2 --save"), 0);
    project.renym("run --apply", 0);
    assert_eq!(project.read("one.py"), UNSURE);
}

#[test]
fn check_gives_each_entry_its_own_state() {
    let entry = |from: &str, to: &str| format!("[[rename]]\nfrom = '{from}'\nto = '{to}'\n");
    let manifest = [
        ADD.to_owned(),
        entry("shop.cart.Cart.total", "subtotal"),
        entry("shop.cart.nothing", "anything"),
        entry("shop.util.clean", "tidy"),
    ];
    let project = Project::shop().with("report.py", UNSURE).with("renym.toml", manifest.concat());
    assert_eq!(states(&project, 1), ["ready", "blocked", "refused", "done"]);
    assert_contains(
        &project.renym("check --format github", 1).text(),
        "(target_not_found),file=renym.toml,line=8",
    );
}

#[test]
fn check_finds_and_fixes_an_old_name_that_a_merge_brings_in() {
    let project = Project::shop();
    project.renym("rename shop.cart.add put shop.util tools --save --apply", 0);
    project.write("merged.py", "from shop.cart import add\nimport shop.util\n\nadd(2)\n");
    assert_eq!(states(&project, 1), ["stale_uses", "stale_uses"]);
    assert_eq!(
        project.renym("check --format sarif", 1).json()["runs"][0]["results"][0]["ruleId"],
        "stale_use"
    );
    assert_eq!(project.json("check --fix", 0)["fixed"], 3);
    assert_eq!(
        project.read("merged.py"),
        "from shop.cart import put\nimport shop.tools\n\nput(2)\n"
    );
    assert_eq!(states(&project, 0), ["done", "done"]);
}
