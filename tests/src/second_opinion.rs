//! `--second-opinion`. The other server is a second `renym lsp`, set up to see the project
//! differently. `.ci/integrations` runs the same flag against a type checker's server.

use serde_json::Value;

use crate::harness::{self, Project, RENAME, UNSURE, assert_contains, list};

fn asking(line: &str, server_flags: &str) -> String {
    let binary = harness::binary();
    let server =
        format!("{} lsp {server_flags}", shlex::try_quote(binary.to_str().unwrap()).unwrap());
    format!("{line} --second-opinion {}", shlex::try_quote(&server).unwrap())
}

fn paths<'a>(report: &'a Value, key: &str) -> Vec<&'a str> {
    list(&report["second_opinion"], key).iter().map(|it| it["path"].as_str().unwrap()).collect()
}

#[test]
fn the_report_says_who_found_each_site() {
    let project = Project::shop().with("app.toml", "[app]\nhook = \"shop.cart:add\"\n");
    let line = asking(RENAME, "--exclude app.toml");
    let report = project.json(&line, 0);
    assert_eq!(paths(&report, "both"), ["main.py", "main.py", "shop/cart.py"]);
    assert_eq!(paths(&report, "only_renym"), ["app.toml"]);
    assert!(paths(&report, "only_server").is_empty());
    assert_contains(&project.renym(&line, 0).text(), "3 found by both, 1 by renym alone, 0 by");
}

#[test]
fn the_server_settles_a_site_that_renym_cannot_resolve() {
    let show = "def show(thing):\n    return '🐍', thing.weigh_parcel()\n";
    let project = Project::new([
        ("post.py", "class Post:\n    def weigh_parcel(self):\n        return 1\n"),
        ("show.py", show),
    ]);
    let line = "rename post.Post.weigh_parcel weigh --strict";
    project.renym(line, 1);
    let rejected = project.json(&asking(&format!("{line} --reject show.py"), ""), 0);
    assert_eq!(list(&rejected, "edits").len(), 1);

    let report = project.json(&asking(&format!("{line} --apply"), ""), 0);
    assert_eq!(paths(&report, "only_server"), ["show.py"]);
    assert_eq!(report["edits"][1]["evidence"], "server");
    assert_eq!(project.read("show.py"), show.replace("weigh_parcel", "weigh"));
}

#[test]
fn a_site_that_renym_calls_another_symbol_blocks_if_the_server_edits_it() {
    // The package hides the module of the same name, except from a server that leaves it out.
    let project = Project::new([
        ("slow.py", "def sort_rows():\n    pass\n"),
        ("lib.py", "from slow import sort_rows\n"),
        ("lib/__init__.py", "def sort_rows():\n    pass\n"),
        ("main.py", "import lib\n\nlib.sort_rows()\n"),
    ]);
    let line = "rename slow.sort_rows order_rows";
    project.renym(line, 0);
    let report = project.json(&asking(line, "--exclude lib/**"), 1);
    let blocking: Vec<_> =
        list(&report, "residue").iter().filter(|it| it["blocking"] == true).collect();
    assert_eq!(blocking.len(), 1, "{report}");
    assert_eq!(blocking[0]["path"], "main.py");
}

#[test]
fn an_edit_off_the_candidates_or_outside_the_root_is_refused() {
    let project = Project::shop();
    let line = asking(&format!("{RENAME} --apply --exclude main.py"), "");
    assert_contains(&project.refuses(&line, "corrupt_plan"), "main.py:1:23");

    project.write("../outer.py", "from project.solo import alone\n");
    project.write("solo.py", "def alone():\n    pass\n");
    let mut command = project.command(&asking("rename solo.alone single --apply", "--project .."));
    let output = harness::Output::of(command.arg("--project").arg(&project.root)).expect(3);
    assert_contains(&output.text(), "path_escape");
}

#[test]
fn a_server_that_declines_leaves_the_plan_as_it_was() {
    let project = Project::shop().with("show.py", UNSURE);
    let report = project.json(&asking(harness::BLOCKED, ""), 1);
    assert_contains(&report["notes"].to_string(), "no second opinion on `shop.cart:Cart.total`");
}

#[test]
fn a_server_that_is_missing_dies_or_hangs_is_an_error() {
    let project = Project::shop();
    let before = project.tree();
    for (flags, expected) in [
        ("no-such-server", "could not be started"),
        ("'git no-such-command'", "is not a git command"),
        ("'git hash-object --stdin' --server-timeout 0.2", "did not answer within 200ms"),
    ] {
        let output = project.renym(&format!("{RENAME} --apply --second-opinion {flags}"), 2);
        assert_contains(&output.stderr, expected);
    }
    assert_eq!(project.tree(), before);
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_no_process_of_the_server_behind() {
    use std::io::{BufRead, BufReader, Read};

    // The server's child holds a named pipe open, so the pipe's end proves that child's end.
    let project =
        Project::shop().with("server.sh", "(echo up; exec tail -f /dev/null) >../pipe &\nwait\n");
    harness::Output::of(project.program("mkfifo").arg("../pipe")).expect(0);
    let mut command = project.command(&format!("{RENAME} --second-opinion 'sh server.sh'"));
    let renym = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
    let mut pipe = BufReader::new(std::fs::File::open(project.outside.join("pipe")).unwrap());
    pipe.read_line(&mut String::new()).unwrap();

    harness::Output::of(project.program("sh").args([
        "-c",
        "kill -TERM $0",
        &renym.id().to_string(),
    ]))
    .expect(0);
    let output = harness::Output::from(renym.wait_with_output().unwrap()).expect(2);
    assert_contains(&output.stderr, "was interrupted");
    assert_eq!(pipe.read_to_end(&mut Vec::new()).unwrap(), 0);
}
