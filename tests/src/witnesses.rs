//! Python confirms what the [cases](crate::case_file) expect: `main.py` runs before the rename,
//! and prints the same after it.

use std::path::PathBuf;
use std::process::Command;

use crate::case_file::{self, require};
use crate::harness::{Output, Project, Tree, fixtures};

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
        if case.header.contains_key("witness") {
            return Ok(());
        }
        let printed = run(&before, "before")?;
        require(!may_apply || run(&after, "after")? == printed, "main.py prints something else")
    });
}

/// The old names work for a caller that was not edited, and warn at its own lines. The workspace
/// itself uses none of them.
#[test]
fn every_shim_serves_and_warns_an_outside_caller() {
    let python = interpreter();
    case_file::assert_each(|case| {
        let Some(caller) = case.files.iter().find(|it| it.has("outside")) else { return Ok(()) };
        let run = |tree: Tree, warnings: &str, script: &str| {
            let project = Project::new(tree).with(&caller.name, caller.text(None));
            Output::of(project.program(&python).args(["-B", "-S", "-W", warnings, script]))
        };
        let [before, after] =
            [case.before(), case.after()].map(|it| run(it, "always", &caller.name));
        require(
            before.status == Some(0),
            format!("the caller fails at first:\n{}", before.stderr),
        )?;
        require(
            after.stdout == before.stdout,
            format!("the caller gets:\n{}{}", after.text(), after.stderr),
        )?;
        let warnings: Vec<_> =
            after.stderr.lines().filter(|it| it.contains(": DeprecationWarning: ")).collect();
        let is_its_own = |it: &&str| it.contains(&format!("{}:", caller.name));
        require(
            !warnings.is_empty() && warnings.iter().all(is_its_own),
            format!("the warnings are {warnings:?}"),
        )?;
        let own = run(case.after(), "error", "main.py");
        require(own.status == Some(0), format!("the workspace uses an old name:\n{}", own.stderr))
    });
}

/// The models hold against the real libraries: a rename that applies changes nothing that `main.py`
/// prints, and one that blocks does, if its sites are all accepted or all rejected.
#[test]
fn every_model_holds_against_its_library() {
    let python = with_libraries();
    case_file::assert_each(|case| {
        if case.header.get("witness").is_none_or(|it| it != "libraries") {
            return Ok(());
        }
        let witness =
            |it: &Project| Output::of(it.program(&python).args(["-B", "-X", "utf8", "main.py"]));
        let rename = |project: &Project, more: &str| {
            let line = format!("{} --apply {more}", case.header["run"]);
            Output::of(project.command_with_cache(&line).arg("--python").arg(&python))
        };
        let project = Project::new(&case.before());
        let (before, done) = (witness(&project), rename(&project, ""));
        require(before.status == Some(0), format!("main.py fails at first:\n{}", before.stderr))?;
        let outcome = if done.status == Some(0) { "applied" } else { "blocked" };
        require(case.header["expect"].contains(outcome), done.text())?;
        let is_same = |it: &Output| (it.status, &it.stdout) == (before.status, &before.stdout);
        if outcome == "applied" {
            let after = witness(&project);
            return require(
                is_same(&after),
                format!("main.py gives:\n{}{}", after.text(), after.stderr),
            );
        }
        let changes = |project: &Project, decisions| {
            rename(project, decisions).status == Some(0) && !is_same(&witness(project))
        };
        let again = || {
            let project = Project::new(&case.before());
            witness(&project);
            project
        };
        require(
            changes(&project, "--reject ** --accept **") || changes(&again(), "--reject **"),
            "no decision changes what main.py prints, so the block is needless",
        )
    });
}

/// A model's list of members stands in for the library's class, so it must have them all.
#[test]
fn every_list_of_members_is_complete() {
    let script = fixtures().join("../.ci/check_members.py");
    let models = fixtures().join("../engine/libraries");
    Output::from(Command::new(with_libraries()).arg(script).arg(models).output().unwrap())
        .expect(0);
}

pub(crate) fn with_libraries() -> PathBuf {
    let python = std::env::var_os("RENYM_LIBRARIES");
    python.expect("set RENYM_LIBRARIES to the Python that `.ci/libraries` prints").into()
}

/// The real program, since a version manager's shim needs the environment that tests clear.
pub(crate) fn interpreter() -> PathBuf {
    let output = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
    Output::from(output.expect("the witnesses need python3")).expect(0).text().trim().into()
}
