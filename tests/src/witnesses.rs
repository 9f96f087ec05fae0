//! Python confirms what the [cases](crate::case_file) expect: `main.py` runs before the rename,
//! and prints the same after it.

use std::path::PathBuf;
use std::process::Command;

use crate::case_file::{self, require};
use crate::harness::{Output, Project, Tree};

#[test]
fn every_witness_prints_the_same_after_its_rename() {
    let python = interpreter();
    let run = |tree: &Tree, when: &str| {
        let project = Project::new(tree);
        let path = std::env::join_paths([project.root.clone(), project.root.join("src")]).unwrap();
        let mut command = project.program(&python);
        // `-S` keeps the machine's packages out, so a case that needs one fails everywhere.
        command.args(["-B", "-S", "-X", "utf8", "main.py"]).env("PYTHONPATH", path);
        let Output { status, stdout, stderr } = Output::of(command.env("PYTHONHASHSEED", "0"));
        require(status == Some(0), format!("main.py fails {when} the rename:\n{stderr}"))?;
        Ok::<_, String>(stdout)
    };
    case_file::assert_each(|case| {
        let (before, after) = (case.before(), case.after());
        let may_apply = case.header["expect"].starts_with("applied");
        require(may_apply != (before == after), "the markers do not fit the expected outcome")?;
        if case.header.get("witness").is_some_and(|it| it == "none") {
            return Ok(());
        }
        let printed = run(&before, "before")?;
        require(!may_apply || run(&after, "after")? == printed, "main.py prints something else")
    });
}

/// The real program, since a version manager's shim needs the environment that tests clear.
fn interpreter() -> PathBuf {
    let output = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
    Output::from(output.expect("the witnesses need python3")).expect(0).text().trim().into()
}
