//! Moves and copies of definitions, and merges, through every way of writing and checking a plan.

use crate::harness::{Project, assert_contains, list};

const TEXT: &str = "\
import re


def slug(text):
    return re.sub(' ', '-', text)


def title(text):
    return text.title()
";

const MOVE: &str = "move kit.text:slug kit.web.urls:slug --parents";
const MERGE: &str = "move kit.core kit --merge";
const COPY: &str = "copy kit.core.io:save kit.core.io:show --with repr=ascii";

fn kit() -> Project {
    Project::new([
        ("pyproject.toml", "[project]\nname = \"kit\"\nversion = \"1.0\"\n"),
        ("kit/__init__.py", "NAME = 'kit'\n"),
        ("kit/text.py", TEXT),
        ("kit/core/__init__.py", "LEVEL = 1\n"),
        ("kit/core/io.py", "def save(data):\n    return repr(data)\n"),
        (
            "main.py",
            "from kit.core import LEVEL\nfrom kit.text import slug\n\nprint(slug('a b'), LEVEL)\n",
        ),
    ])
    .committed()
}

#[test]
fn every_way_of_writing_gives_the_same_tree() {
    let deprecating = "move kit.core kit.base --deprecate";
    for request in [MOVE, MERGE, COPY, deprecating] {
        let project = kit();
        let before = project.tree();
        project.renym(&format!("{request} --apply"), 0);
        let applied = project.tree();
        assert_ne!(applied, before);
        project.renym("undo", 0);
        assert_eq!((project.tree(), project.git("status --porcelain")), (before, String::new()));
        assert!(!project.has("kit/web") && !project.has("kit/base"));

        let written_by = |write: &dyn Fn(&Project)| {
            let project = kit();
            write(&project);
            assert_eq!(project.tree(), applied, "{request}");
        };
        written_by(&|project| {
            project.renym(&format!("{request} --branch work"), 0);
            project.git("checkout -q work");
        });
        written_by(&|project| {
            project.renym(&format!("{request} --packet ../packet"), 0);
            project.renym("apply ../packet/plan.json", 0);
        });
        written_by(&|project| {
            let patch = project.renym(&format!("{request} --format diff"), 0).stdout;
            project.write("../change.patch", patch);
            project.git("apply ../change.patch");
        });
        written_by(&|project| {
            project.renym(&format!("{request} --save"), 0);
            project.renym("run --apply", 0);
            std::fs::remove_file(project.root.join("renym.toml")).unwrap();
        });
    }
}

#[test]
fn a_failed_check_takes_back_new_and_deleted_files() {
    let project = kit();
    let before = project.tree();
    let request = "move kit.core kit kit.text:slug kit.web.urls:slug --merge --parents --apply";
    project.renym(&format!("{request} --verify 'git diff --quiet HEAD'"), 4);
    assert_eq!(project.tree(), before);
    assert!(!project.has("kit/web"));
}

#[test]
fn an_entry_that_was_not_marked_is_seen_to_have_landed() {
    for request in [MOVE, MERGE, COPY] {
        let project = kit();
        project.renym(&format!("{request} --save"), 0);
        assert_eq!(project.json("check", 0)["entries"][0]["state"], "ready");
        project.renym(&format!("{request} --apply"), 0);
        assert_eq!(project.json("check", 0)["entries"][0]["state"], "done", "{request}");
    }
}

#[test]
fn check_repairs_code_that_looks_in_the_old_module() {
    let project = kit();
    project.renym("move kit.text:slug kit.urls:slugify --save --apply", 0);
    project.write(
        "late.py",
        "from kit import text\nfrom kit.text import slug, title\n\nslug(title(text.slug('')))\n",
    );
    project.write("kit/text.py", "def title(text):\n    return slug(text)\n");
    assert_eq!(project.json("check", 1)["entries"][0]["state"], "stale_uses");
    project.renym("check --fix", 0);
    assert_eq!(
        project.read("late.py"),
        "from kit import urls\nfrom kit.text import title\nfrom kit.urls import slugify\n\nslugify(title(urls.slugify('')))\n"
    );
    assert_contains(&project.read("kit/text.py"), "from kit.urls import slugify\n");
}

#[test]
fn check_repairs_an_import_of_a_definition_that_kept_its_name() {
    let project = kit();
    project.renym("move kit.text:slug kit.urls:slug --save --apply", 0);
    project.write("late.py", "from kit.text import slug\n");
    assert_eq!(project.json("check", 1)["entries"][0]["state"], "stale_uses");
    project.renym("check --fix", 0);
    assert_eq!(project.read("late.py"), "from kit.urls import slug\n");
}

#[test]
fn a_shorter_path_with_the_same_end_is_no_stale_use() {
    let user = "import kit.core.io\nfrom kit.core import io\n\ncore = kit.core.io.save, io\n";
    for request in ["move kit.core.io kit.io", MERGE] {
        let project = kit().with("user.py", user);
        project.commit();
        project.renym(&format!("{request} --save --apply"), 0);
        project.renym("check", 0);
        project.write("late.py", user);
        project.renym("check --fix", 0);
        assert_eq!(project.read("late.py"), project.read("user.py"), "{request}");
    }
}

#[test]
fn a_cycle_is_shown_with_what_else_to_move() {
    let text = "def _clean():\n    pass\n\n\ndef slug():\n    _clean()\n\n\nHOME = slug()\n";
    let project = kit().with("kit/text.py", text);
    let message = project.refuses("move kit.text:slug kit.urls:slug", "import_cycle");
    assert_contains(&message, "kit.text -> kit.urls -> kit.text");
    assert_contains(&message, "also move `_clean`; --with-dependencies");
    let report = project.json("move kit.text:slug kit.urls:slug --with-dependencies", 0);
    let moved: Vec<_> = list(&report, "targets").iter().map(|it| &it["new"]).collect();
    assert_eq!(moved, ["kit.urls:slug", "kit.urls:_clean"]);
}

#[test]
fn a_refusal_names_the_flag_that_lifts_it() {
    let project = kit();
    assert_contains(
        &project.refuses("move kit.text kit.web.text", "destination_package_missing"),
        "--parents",
    );
    assert_contains(&project.refuses("move kit.core kit", "destination_exists"), "--merge");
}

#[test]
fn a_copy_refuses_what_does_not_fit() {
    let code = "\
LIMIT = 1
def one(a): pass
def two(a): pass
def pair(a, b): pass
async def later(a): pass
def donor(local): return one(local), two(LIMIT)
def again(): return again()
";
    let project = Project::new([("m.py", code)]);
    for (request, code, why) in [
        ("donor m:new --with local=pair", "invalid_substitution", "not a free name"),
        ("donor m:new --with one=two", "invalid_substitution", "not one-to-one"),
        ("donor m:new --with one=repr --with two=repr", "invalid_substitution", "not one-to-one"),
        ("donor m:new --with one=absent", "invalid_substitution", "has no `absent`"),
        ("donor m:new --with LIMIT=pair", "invalid_substitution", "is a variable"),
        ("donor m:new --with one=pair", "invalid_substitution", "signatures or members differ"),
        ("donor m:new --with one=later", "invalid_substitution", "signatures or members differ"),
        ("again m:new", "unsupported_target", "refers to itself"),
        ("LIMIT m:new", "unsupported_target", "not a function"),
        ("donor m:pair", "collision", "bound at m.py:4"),
    ] {
        assert_contains(&project.refuses(&format!("copy m:{request}"), code), why);
    }
    project.renym("copy m:donor m:new --with one=two --with two=one --apply", 0);
    assert_contains(&project.read("m.py"), "def new(local): return two(local), one(LIMIT)");
}

#[test]
fn a_copy_warns_of_locals_that_have_the_donors_words() {
    let code = "def save_json(data):\n    json_text = repr(data)\n    return json_text\n";
    let report = Project::new([("m.py", code)]).json("copy m:save_json m:save_toml", 0);
    let warnings = list(&report, "warnings");
    assert_eq!((warnings.len(), &warnings[0]["code"]), (1, &"related_name".into()));
    assert_contains(warnings[0]["message"].as_str().unwrap(), "`json_text`");
}

#[test]
fn a_package_that_the_environment_lacks_stays_out_of_other_modules() {
    let project = kit();
    project.write("kit/plugin.py", "import checker\n\n\ndef hook():\n    return checker.Hook\n");
    let requests = ["move kit.plugin:hook kit.text:hook", "move kit.text:slug kit.plugin:slug"];
    for request in requests {
        assert!(project.renym(request, 1).text().contains("this may not be installed"));
    }
    project.write("../environment/lib/python3.11/site-packages/checker.py", "Hook = 1\n");
    for request in requests {
        project.renym(request, 0);
    }
}
