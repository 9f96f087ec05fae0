//! What a report advises is pasted into a real shell, and must do what it says.

use std::path::PathBuf;

use serde_json::Value;

use crate::harness::{BLOCKED, Output, Project, RENAME, UNSURE, assert_contains, binary, list};

const ODD_NAMES: &[&str] = &[
    "my report.py",
    "it's \"so\".py",
    "$HOME `id` $(id)!;&.py",
    "-x.py",
    "~.py",
    "[id].py",
    "*.py",
    "{a,b}?.py",
    "back\\slash[1].py",
    "a:1:2.py",
    "new\nline\u{1b}[0m\u{202e}.py",
    "tab\t1.py",
    "größe 大.py",
];
/// Three like sites, which is enough for a hint to name their file alone.
const THRICE: &str = "def show(thing):\n    thing.total()\n    thing.total()\n    thing.total()\n";
const EITHER: &str = "from shop.cart import Cart\nfrom shop.invoice import Invoice\n\n\n\
    def show(either: Cart | Invoice):\n    return either.total()\n";
const NAMESAKES: &str = "to rename the namesakes too:";

/// A user's shell in some folder, with `renym` on the path.
struct Shell<'a> {
    project: &'a Project,
    folder: PathBuf,
}

impl<'a> Shell<'a> {
    fn new(project: &'a Project, folder: &str) -> Self {
        Self { project, folder: project.root.join(folder) }
    }

    #[track_caller]
    fn run(&self, line: &str, status: i32) -> Output {
        self.answer(line, "", status)
    }

    #[track_caller]
    fn answer(&self, line: &str, input: &str, status: i32) -> Output {
        let mut command = self.project.program("bash");
        command.arg("-c").arg(format!("PATH=\"$0:$PATH\"; {line}")).arg(binary().parent().unwrap());
        let output = Output::fed(command.current_dir(&self.folder), input.as_bytes());
        assert_eq!(output.status, Some(status), "{line}\n{}{}", output.text(), output.stderr);
        output
    }

    #[track_caller]
    fn json(&self, line: &str, status: i32) -> Value {
        self.run(&format!("{line} --format json"), status).json()
    }
}

fn hints<'a>(text: &'a str, label: &str) -> Vec<&'a str> {
    text.lines().filter_map(|line| line.trim().strip_prefix(label)).map(str::trim).collect()
}

/// The command in backticks that starts with `start`.
#[track_caller]
fn command<'a>(text: &'a str, start: &str) -> &'a str {
    assert_contains(text, &format!("`{start}"));
    let line = text[text.find(&format!("`{start}")).unwrap() + 1..].lines().next().unwrap();
    &line[..line.rfind('`').unwrap()]
}

/// The paths of the edits that were accepted, and of the sites that were rejected.
fn decided(report: &Value) -> [Vec<&str>; 2] {
    [("edits", "evidence", "decision"), ("residue", "reason", "rejected")].map(|(of, key, word)| {
        let items = list(report, of).iter().filter(|it| it[key] == word);
        items.map(|it| it["path"].as_str().unwrap()).collect()
    })
}

/// The shop in a root that can only be reached with `--project`, and that flag.
fn far_away() -> (Project, &'static str) {
    let mut project = Project::shop();
    let root = project.outside.join("-it's $far");
    std::fs::rename(&project.root, &root).unwrap();
    project.root = root;
    (project, r#"--project="-it's \$far""#)
}

#[test]
fn flags_select_their_own_sites_whatever_the_file_is_called() {
    let project = Project::shop().with("pyproject.toml", "");
    let mut expected = Vec::new();
    for name in ODD_NAMES {
        for path in [name.to_string(), format!("app/{name}")] {
            project.write(&path, THRICE);
            expected.extend([path.clone(), path.clone(), path]);
        }
    }
    expected.sort();
    // Another group, in the files that those names would match as globs.
    for path in ["app/i.py", "app/ax.py", "app/backslash1.py", "deep/my report.py"] {
        project.write(path, UNSURE.replace("thing", "other"));
    }
    for (folder, flags) in [("", ""), ("app", ""), ("shop", ""), ("..", "--project project")] {
        let (shell, line) = (Shell::new(&project, folder), format!("renym {BLOCKED} {flags}"));
        let advice = shell.run(&format!("{line} --verbose"), 1).text();
        for (answer, label) in ["to edit:", "to leave:"].into_iter().enumerate() {
            let hint = hints(&advice, label).into_iter().find(|it| it.contains("[id]")).unwrap();
            assert!(!hint.contains(|it: char| it.is_control() || it == '\u{202e}'), "{hint:?}");
            let report = shell.json(&format!("{line} {hint}"), 1);
            assert_eq!(decided(&report)[answer], expected, "in `{folder}`: {hint}");
            assert_eq!(report["summary"]["blocking"], 4);
        }
    }
}

#[test]
fn a_large_group_is_selected_by_its_id() {
    let project = Project::shop().with("other.py", UNSURE.replace("thing", "other"));
    (0..40).for_each(|number| project.write(&format!("app/user{number}.py"), THRICE));
    let (shell, line) = (Shell::new(&project, ""), format!("renym {BLOCKED}"));
    let advice = shell.run(&line, 1).text();
    assert!(advice.lines().all(|line| line.len() < 200), "{advice}");
    let hint = hints(&advice, "to edit:").into_iter().find(|it| it.contains('@')).unwrap();
    let report = shell.json(&format!("{line} {hint} --reject app/user7.py:2"), 1);
    assert_eq!(decided(&report).map(|paths| paths.len()), [119, 1]);
    assert_eq!(report["summary"]["blocking"], 1);

    // An id comes from a heading, so a saved plan must not need it.
    shell.run(&format!("{line} {hint} --reject other.py --save-plan ../plan.json"), 0);
    let saved = std::fs::read_to_string(project.root.join("../plan.json")).unwrap();
    assert!(!saved.contains(hint.trim_start_matches("--accept ")));
    shell.run("renym apply ../plan.json", 0);
    assert!(!project.read("app/user39.py").contains(".total()"));
}

#[test]
fn the_formats_that_explain_on_standard_error_give_the_same_flags() {
    let project = Project::shop().with("pyproject.toml", "").with("my report.py", UNSURE);
    let shell = Shell::new(&project, "shop");
    for format in ["diff", "workspace-edit"] {
        let line = format!("renym {BLOCKED} --format {format}");
        let advice = shell.run(&line, 1).stderr;
        shell.run(&format!("{line} {}", hints(&advice, "to edit:")[0]), 0);
    }
}

#[test]
fn a_path_is_not_mistaken_for_one_under_the_current_folder() {
    let project = Project::shop().with("project/a.py", UNSURE).with("a.py", "");
    let (shell, line) = (Shell::new(&project, ".."), format!("renym {BLOCKED} --project project"));
    let advice = shell.run(&line, 1).text();
    shell.run(&format!("{line} {}", hints(&advice, "to edit:")[0]), 0);
}

#[test]
fn a_hint_does_not_overrule_an_earlier_decision() {
    let computed = "    getattr(Cart(), 'tot' + thing)\n".repeat(3);
    let source = format!("from shop.cart import Cart\n{UNSURE}def pick(thing):\n{computed}");
    let project = Project::shop().with("app/report.py", source);
    let (shell, line) = (Shell::new(&project, ""), format!("renym {BLOCKED} --accept 'app/**'"));
    let advice = shell.run(&line, 1).text();
    let report = shell.json(&format!("{line} {}", hints(&advice, "to leave:").join(" ")), 0);
    assert_eq!(decided(&report).map(|it| it.len()), [1, 3]);
}

#[test]
fn the_namesakes_command_keeps_the_flags_and_does_not_write() {
    let (project, place) = far_away();
    let project = project.with("either.py", EITHER).with("-[a] b.py", UNSURE);
    let project = project.with("left out.py", UNSURE).with("notes.md", "Call `total()`.\n");
    let (shell, before) = (Shell::new(&project, ".."), project.tree());
    let flags = "--python environment --strict --prose --exclude 'left *' --keep='-k*' \
        --max-edits 99 --reject='-[a] b.py:2' --apply";
    let advice = shell.run(&format!("renym {BLOCKED} {place} {flags}"), 1).text();
    let hint = hints(&advice, NAMESAKES)[0];
    for kept in ["--python environment", "--strict", "--keep='-k*'", "--max-edits 99"] {
        assert_contains(hint, kept);
    }
    let report = shell.json(hint, 0);
    assert_eq!(decided(&report)[1], ["-[a] b.py"]);
    assert!(list(&report, "edits").iter().any(|edit| edit["path"] == "notes.md"));
    assert_eq!(project.tree(), before);
}

#[test]
fn the_namesakes_command_keeps_the_decisions_that_were_not_typed() {
    let manifest = "[[rename]]\nfrom = 'shop.cart:Cart.total'\nto = 'subtotal'\n\
        reject = [{ file = 'a.py', scope = 'show', expression = 'thing.total' }]\n";
    let project = Project::shop().with("either.py", EITHER).with("a.py", UNSURE);
    let project = project.with("renym.toml", manifest);
    let shell = Shell::new(&project, "shop");
    for (line, input) in [("renym run".to_owned(), ""), (format!("renym {BLOCKED} -i"), "n\nq\n")] {
        let advice = shell.answer(&line, input, 1).text();
        assert_eq!(decided(&shell.json(hints(&advice, NAMESAKES)[0], 0))[1], ["a.py"]);
    }
    let advice = shell.run("renym run ../renym.toml", 1).text();
    assert_contains(hints(&advice, NAMESAKES)[0], "in the same request, rename shop.invoice:");
}

#[test]
fn the_namesakes_command_names_classes_in_odd_files() {
    let source = "class A:\n    def size(self): ...\nclass B:\n    def size(self): ...\n\
        def show(either: A | B):\n    return either.size()\n";
    for name in ODD_NAMES.iter().chain(&["v1.2.py"]) {
        let project = Project::new([(name, source)]);
        let shell = Shell::new(&project, "");
        let advice = shell.run("renym rename \"./$(echo *.py)\":2:9 extent", 1).text();
        let hint = hints(&advice, NAMESAKES)[0];
        match *name {
            "a:1:2.py" | "v1.2.py" => assert_contains(hint, "giving targets as FILE:LINE:COLUMN"),
            _ => assert_contains(&shell.run(hint, 0).text(), "3 edits"),
        }
    }
}

#[test]
fn the_undo_hints_reach_the_same_project() {
    let (project, place) = far_away();
    let (shell, before) = (Shell::new(&project, ".."), project.tree());
    for format in ["full", "summary"] {
        let applied = shell.run(&format!("renym {RENAME} {place} --apply --format {format}"), 0);
        shell.run(command(&applied.text(), "renym undo"), 0);
        assert_eq!(project.tree(), before);
    }
    let refused = shell.run(&format!("renym undo 9 {place}"), 3).text();
    assert_contains(&shell.run(command(&refused, "renym runs"), 0).text(), "shop.cart.add");
}

#[test]
fn a_stored_plan_says_how_to_apply_it() {
    for store in ["--save-plan='-my plan'", "--packet 'my packet'"] {
        let (project, place) = far_away();
        let shell = Shell::new(&project, "..");
        let advice = shell.run(&format!("renym {RENAME} {place} {store}"), 0).text();
        shell.run(command(&advice, "renym apply"), 0);
        assert_contains(&project.read("shop/cart.py"), "def put(");
    }
}

#[test]
fn a_saved_plan_that_blocks_offers_no_flag_that_apply_lacks() {
    let project = Project::shop();
    let shell = Shell::new(&project, "");
    shell.run(&format!("renym {BLOCKED} --save-plan ../plan.json"), 0);
    project.write("either.py", EITHER);
    let advice = shell.run("renym apply ../plan.json --rebase", 1).text();
    assert_contains(&advice, "plan its request again");
    assert!(!advice.contains("--accept") && !advice.contains("--reject"), "{advice}");
}

#[test]
fn the_fix_command_keeps_the_manifest_and_the_flags() {
    let (project, place) = far_away();
    let shell = Shell::new(&project, "..");
    shell.run(&format!("renym {RENAME} {place} --apply"), 0);
    let manifest = "[[rename]]\nfrom = 'shop.cart:add'\nto = 'put'\ndone = true\n";
    std::fs::write(project.outside.join("my $list.toml"), manifest).unwrap();
    let stale = "from shop.cart import add\n";
    ["late.py", "left out.py"].iter().for_each(|path| project.write(path, stale));
    let line = format!("renym check 'my $list.toml' {place} --exclude 'left *'");
    shell.run(command(&shell.run(&line, 1).text(), "renym check --fix"), 0);
    assert_eq!(project.read("late.py"), "from shop.cart import put\n");
    assert_eq!(project.read("left out.py"), stale);
}
