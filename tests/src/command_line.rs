//! Arguments, root discovery, decisions and the terminal.

use std::process::Stdio;

use crate::harness::{BLOCKED, Output, Project, RENAME, UNSURE, assert_contains, binary, list};

#[test]
fn bad_usage_exits_with_2_and_says_why() {
    let project = Project::shop();
    for (line, message) in [
        ("rename a.b c a.d", "`a.d` has no new name"),
        ("rename a.b c --project nowhere", "cannot open the project `nowhere`"),
        ("rename a.b c --verify true", "--verify needs --apply"),
        ("rename a.b c --apply --verify \"'\"", "unclosed quote"),
        ("rename a.b c --exclude 'a['", "unclosed character class"),
        ("rename a.b c --accept 'a['", "unclosed character class"),
        ("rename a.b c --watch --format sarif", "watching prints"),
        ("literal '' new", "is empty"),
        ("run", "has no renym.toml"),
        ("apply missing.json", "cannot read the plan"),
    ] {
        assert_contains(&project.renym(line, 2).stderr, message);
    }
}

#[test]
fn the_root_is_the_work_tree_or_else_the_nearest_project_file() {
    let from_shop = |project: &Project| {
        let mut command = project.program(binary());
        command
            .args(["rename", "cart.py:6:5", "put", "--format", "json"])
            .current_dir(project.root.join("shop"));
        Output::of(&mut command).expect(0).json()["targets"][0]["family"][0]["path"].clone()
    };
    assert_eq!(from_shop(&Project::shop().with("pyproject.toml", "")), "shop/cart.py");
    assert_eq!(from_shop(&Project::shop().with("shop/renym.toml", "").committed()), "shop/cart.py");
    assert_eq!(from_shop(&Project::shop()), "cart.py");
}

#[test]
fn the_target_forms_give_one_plan() {
    let project = Project::shop();
    let absolute = format!("'{}:6:5'", project.root.join("shop/cart.py").display());
    let expected = project.json(RENAME, 0);
    assert_eq!(list(&expected, "edits").len(), 3);
    for target in ["shop.cart:add", "./main.py:4:12", &absolute] {
        assert_eq!(project.json(&format!("rename {target} put"), 0)["edits"], expected["edits"]);
    }
}

#[test]
fn interactive_answers_decide_the_sites() {
    let project = Project::shop().with("one.py", UNSURE).with("two.py", UNSURE);
    let answer = |input: &str| {
        Output::fed(&mut project.command(&format!("{BLOCKED} -i --apply")), input.as_bytes())
    };
    assert_contains(&answer("y\nq\n").expect(1).stderr, "def show(thing):");
    assert_eq!(project.read("one.py"), UNSURE);
    answer("what\ny\nn\n").expect(0);
    assert_contains(&project.read("one.py"), "thing.subtotal()");
    assert_eq!(project.read("two.py"), UNSURE);
}

#[test]
fn limits_refuse_a_large_plan() {
    let project = Project::shop();
    project.refuses(&format!("{RENAME} --apply --max-edits 2"), "limit_exceeded");
    project.refuses(&format!("{RENAME} --apply --max-bytes 10"), "limit_exceeded");
    project.renym(&format!("{RENAME} --max-edits 3"), 0);
}

#[test]
fn literals_are_rewritten_outside_kept_files() {
    let source = "PATH = 'data/old.csv'\n";
    let project = Project::new([("a.py", source), ("kept/b.py", source)]);
    project.renym("literal --kind path data/old.csv data/new.csv --keep 'kept/**' --apply", 0);
    assert_eq!(project.read("a.py"), "PATH = 'data/new.csv'\n");
    assert_eq!(project.read("kept/b.py"), source);
}

#[test]
fn refs_lists_each_use_with_its_evidence() {
    let text = Project::shop().renym("refs shop.cart.add", 0).text();
    assert_contains(&text, "defined at shop/cart.py:6:5");
    assert_contains(&text, "main.py:4:12 [binding] print(tidy(add(1)))");
    assert_contains(&text, "3 uses in 2 files; it can be renamed");
}

#[test]
fn colour_follows_the_flag_and_no_color() {
    let project = Project::shop();
    let coloured = |flags: &str, variables: &[(&str, &str)]| {
        let mut command = project.command(&format!("{RENAME} {flags}"));
        Output::of(command.envs(variables.iter().copied())).expect(0).stdout.contains(&0x1b)
    };
    assert!(!coloured("", &[]));
    assert!(coloured("--color always", &[]));
    assert!(coloured("", &[("CLICOLOR_FORCE", "1")]));
    assert!(!coloured("", &[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Output::of(Project::shop().command(RENAME).stdout(Stdio::from(writer)));
    assert_eq!(output.expect(0).stderr, "");
}

#[test]
fn the_log_goes_to_standard_error_and_only_when_asked_for() {
    let project = Project::shop().with("report.py", UNSURE);
    let run = |filter| Output::of(project.command(BLOCKED).env("RENYM_LOG", filter)).expect(1);
    let (plain, logged) = (project.renym(BLOCKED, 1), run("debug"));
    assert_eq!(plain.stderr, "");
    assert_contains(&logged.stderr, "DEBUG");
    assert_eq!(logged.stdout, plain.stdout);
    assert_eq!(run("nothing_has_this_name=trace").stderr, "");
    assert_contains(&run("renym=loud").stderr, "RENYM_LOG is ignored");
}
