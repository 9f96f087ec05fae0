//! `-i`: help, going back, and the view of a group.

use crate::harness::{BLOCKED, Output, Project, assert_contains, list};

/// What was asked, and the lines that were accepted and rejected.
fn answer(input: &str, status: i32) -> (String, [Vec<u64>; 2]) {
    let thrice = "def show(thing):\n    thing.total()\n    thing.total()\n    thing.total()\n";
    let project = Project::shop().with("report.py", thrice);
    let mut command = project.command(&format!("{BLOCKED} -i --format json"));
    let output = Output::fed(&mut command, input.as_bytes()).expect(status);
    let report = output.json();
    let lines = [("edits", "evidence", "decision"), ("residue", "reason", "rejected")].map(
        |(of, key, word)| {
            let decided = list(&report, of).iter().filter(|it| it[key] == word);
            decided.map(|it| it["line"].as_u64().unwrap()).collect()
        },
    );
    (output.stderr, lines)
}

#[test]
fn back_undoes_the_last_answer() {
    assert_eq!(answer("y\nn\nb\nb\nn\na\n", 0).1, [vec![3, 4], vec![2]]);
    assert!(answer("b\ny\nb\nq\n", 1).1.iter().all(Vec::is_empty));
}

#[test]
fn help_and_the_view_decide_nothing() {
    let (asked, decided) = answer("y\nh\nv\n", 1);
    assert_eq!(decided, [vec![2], vec![]]);
    assert_contains(&asked, "b  go back");
    assert_contains(&asked, "edit  report.py:2:11");
    assert_contains(&asked, "      report.py:4:11");
}
