//! The output formats, and version 1 of each stored format.

use serde_json::Value;

use crate::harness::{
    BLOCKED, MIXED, Output, Project, RENAME, SHOP, UNSURE, assert_contains, fixtures, list, walk,
};

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(fixtures().join("formats").join(name)).unwrap()
}

#[test]
fn git_apply_performs_the_diff() {
    let make = || {
        Project::shop()
            .with("crlf.py", "from shop.cart import add\r\nadd(1)\r\n")
            .with("cr.py", "from shop.cart import add\radd(1)\r")
            .with("no \u{e9}ol.py", "from shop.cart import add\nadd(1)")
            .with("latin.py", b"# coding: latin-1\nfrom shop.cart import add  # caf\xe9\n")
            .with("split.py", "from shop import cart, util\n\nutil.tidy(cart.add(1))\n")
            .with("shop/data.bin", b"\0\xff")
            .committed()
    };
    for line in [
        MIXED,
        "move shop.util util",
        "rename shop store",
        "rename shop.util invoice shop.invoice util",
    ] {
        let (patched, applied) = (make(), make());
        let diff = patched.renym(&format!("{line} --format diff"), 0).stdout;
        Output::fed(patched.program("git").args(["apply", "--index"]), &diff).expect(0);
        applied.renym(&format!("{line} --apply"), 0);
        assert_eq!(patched.tree(), applied.tree(), "{line}");
    }
}

#[test]
fn a_blocked_plan_prints_no_diff() {
    let output =
        Project::shop().with("report.py", UNSURE).renym(&format!("{BLOCKED} --format diff"), 1);
    assert_eq!(output.text(), "");
    assert_contains(&output.stderr, "report.py:2:18");
}

#[test]
fn the_full_format_shows_the_changed_lines_and_the_counts() {
    let text = Project::shop().renym(RENAME, 0).text();
    assert_contains(&text, "shop/cart.py\n   6 - def add(item):\n   6 + def put(item):\n");
    assert!(text.ends_with("dry run: 3 edits in 2 files; add --apply to write\n"), "{text}");
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let hostile = "from shop.cart import add  # \x1b[2J\u{202e}\n";
    let text = Project::shop().with("odd.py", hostile).renym(RENAME, 0).text();
    assert_contains(&text, r"# \u{1b}[2J\u{202e}");
}

#[test]
fn ci_formats_locate_and_escape_a_blocking_site() {
    let project = Project::shop().with("a, 100%.py", UNSURE);
    let annotations = project.renym(&format!("{BLOCKED} --format github"), 1).text();
    assert_contains(
        &annotations,
        "::error title=renym (unresolved),file=a%2C 100%25.py,line=2,col=18::",
    );

    let sarif = project.renym(&format!("{BLOCKED} --format sarif"), 1).json();
    assert_eq!(sarif["version"], "2.1.0");
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], "unresolved");
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "a%2C%20100%25.py");
    assert_eq!(location["region"]["startLine"], 2);
}

#[test]
fn ci_formats_count_paths_from_the_top_of_the_repository() {
    let files = SHOP.iter().chain(&[("report.py", UNSURE), ("pyproject.toml", "")]);
    let project = Project::new(files.map(|(path, text)| (format!("app/{path}"), text))).committed();
    let annotations = project.renym(&format!("{BLOCKED} --project app --format github"), 1).text();
    assert_contains(&annotations, "file=app/report.py,");
    // A refusal has no place of its own, and code scanning wants one for every result.
    for (line, status, uri) in
        [(BLOCKED, 1, "app/report.py"), ("rename shop.nothing any", 3, "app/pyproject.toml")]
    {
        let sarif = project.renym(&format!("{line} --project app --format sarif"), status).json();
        let location = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
        assert_eq!(location["artifactLocation"]["uri"], uri);
    }
}

#[test]
fn an_apply_reports_the_plan_that_the_dry_run_showed() {
    let project = Project::shop().committed();
    let (dry, mut applied) = (project.json(MIXED, 0), project.json(&format!("{MIXED} --apply"), 0));
    assert_eq!(applied["status"], "applied");
    assert_eq!(applied.as_object_mut().unwrap().remove("run"), Some(1.into()));
    applied["status"] = "dry_run".into();
    assert_eq!(applied, dry);
}

/// Fields may be added to a report, but what version 1 says must stay.
fn assert_extends(actual: &Value, pinned: &Value) {
    match pinned {
        Value::Object(fields) => fields.iter().for_each(|(key, value)| {
            assert_extends(
                actual.get(key).unwrap_or_else(|| panic!("no `{key}` in {actual}")),
                value,
            );
        }),
        Value::Array(items) => {
            assert_eq!(actual.as_array().map(Vec::len), Some(items.len()), "{actual}");
            items.iter().enumerate().for_each(|(index, item)| assert_extends(&actual[index], item));
        }
        _ => assert_eq!(actual, pinned),
    }
}

#[test]
fn report_version_1_holds() {
    assert_extends(
        &Project::shop().json(MIXED, 0),
        &serde_json::from_slice(&stored("report-v1.json")).unwrap(),
    );
}

#[test]
fn saved_plan_version_1_applies() {
    let project = Project::shop().with("plan.json", stored("plan-v1.json"));
    project.renym("apply plan.json", 0);
    assert_contains(&project.read("main.py"), "from shop.tools import tidy");
}

#[test]
fn manifest_version_1_runs() {
    let project =
        Project::shop().with("report.py", UNSURE).with("renym.toml", stored("manifest-v1.toml"));
    project.write("paths.py", "PRICES = 'data/prices.csv'\n");
    let report = project.json("run", 0);
    assert_eq!(list(&report, "moves").len(), 1);
    assert_eq!(report["summary"]["evidence"]["decision"], 1);
    assert!(list(&report, "edits").iter().any(|edit| edit["path"] == "paths.py"));
}

#[test]
fn journal_version_1_is_undone() {
    let project = Project::shop();
    let before = project.tree();
    project.renym(&format!("{MIXED} --apply"), 0);
    std::fs::remove_dir_all(project.root.join(".renym")).unwrap();
    for (name, path) in walk(&fixtures().join("formats/journal-v1")) {
        project.write(&format!(".renym/runs/1/{name}"), std::fs::read(path).unwrap());
    }
    project.renym("undo", 0);
    assert_eq!(project.tree(), before);
}
