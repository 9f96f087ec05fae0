//! The parts of the harness that need no download, at a small size, on the real binary.
//!
//! Run them with `cargo test --workspace`, which builds that binary first.

use std::path::Path;
use std::process::Command;

use renym_benches::monorepo::{CLASS, FUNCTION, METHOD, Monorepo};
use serde_json::Value;

/// The figures of one part.
fn bench(arguments: &[&str]) -> Value {
    let harness = Path::new(env!("CARGO_BIN_EXE_renym-bench"));
    let renym = harness.with_file_name(format!("renym{}", std::env::consts::EXE_SUFFIX));
    let json = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(harness);
    command.args(arguments).arg("--renym").arg(renym).arg("--json").arg(json.path());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice::<Value>(&std::fs::read(json).unwrap()).unwrap()["figures"].take()
}

#[test]
fn a_seed_fixes_the_tree_and_only_the_class_gains_uses_as_it_grows() {
    let uses = |files, seed| {
        let folder = tempfile::tempdir().unwrap();
        let repo = Monorepo::generate(folder.path(), files, seed).unwrap();
        [FUNCTION, METHOD, CLASS].map(|target| repo.expected(&[target]))
    };
    assert_eq!(uses(40, 1), uses(40, 1));
    assert_ne!(uses(40, 1), uses(40, 2));
    let files_with_uses = |files| {
        uses(files, 1).map(|sites| Vec::from_iter(sites).chunk_by(|a, b| a.0 == b.0).count())
    };
    let (small, large) = (files_with_uses(1000), files_with_uses(1500));
    assert_eq!(small[..2], large[..2]);
    assert!(small[2] < large[2]);
}

/// The warm figures come from the daemon, which needs Unix.
#[cfg(unix)]
#[test]
fn renym_gives_the_right_answers_in_a_generated_tree() {
    let figures = bench(&["scale", "--files", "60", "--runs", "1", "--no-start-up"]);
    let renames = figures["renames"].as_array().unwrap();
    assert_eq!(renames.len(), 3);
    assert!(renames.iter().all(|it| it["edits"].as_u64() > Some(10)), "{figures}");
}

#[cfg(unix)]
#[test]
fn the_sweep_grades_a_users_repository_by_its_own_test_command() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("lib.py", "def imported(): ...\ndef scripted(): ...\ndef untested(): ...\n"),
        ("app.py", "from lib import imported\n"),
        // No rename of Python code can follow the name that the last line spells in two halves.
        (
            "check.sh",
            "grep -q \"def $(cut -d' ' -f4 app.py)(\" lib.py &&\ngrep -q 'def scri''pted(' lib.py\n",
        ),
    ];
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    for line in [
        "init -q",
        "add -A",
        "-c user.name=tests -c user.email=tests@example.invalid commit -qm work",
    ] {
        let mut git = Command::new("git");
        git.args(line.split(' ')).current_dir(&folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
        assert!(git.status().unwrap().success());
    }
    let repository = folder.path().to_str().unwrap();
    let figures = bench(&[
        "sweep",
        "--repository",
        repository,
        "--test",
        "sh check.sh",
        "--tools",
        "renym",
        "--kinds",
        "function",
    ]);
    let outcomes = figures.as_array().unwrap().iter();
    let mut grades: Vec<_> =
        outcomes.map(|it| ["target", "grade"].map(|key| it[key].as_str().unwrap())).collect();
    grades.sort();
    assert_eq!(
        grades,
        [["lib:imported", "complete"], ["lib:scripted", "broken"], ["lib:untested", "complete"]]
    );
}
