//! What git tracks and ignores, and what a report says of the files around the code.

use crate::harness::{Project, RENAME, assert_contains, list};

const USER: &str = "from shop.cart import add\n";

#[test]
fn a_tracked_file_counts_although_a_pattern_matches_it() {
    let project = Project::shop().with("lib/helper.py", USER).committed();
    project.write(".gitignore", "lib/\n");
    project.write("lib/untracked.py", USER);
    project.renym(&format!("{RENAME} --apply"), 0);
    assert_contains(&project.read("lib/helper.py"), "import put");
    assert_eq!(project.read("lib/untracked.py"), USER);
}

#[test]
fn a_nested_repository_has_its_own_patterns() {
    let project = Project::shop().with(".gitignore", "lib/\n").committed();
    project.write("tool/lib/helper.py", USER);
    project.git("-C tool init -q");
    project.renym(&format!("{RENAME} --apply"), 0);
    assert_contains(&project.read("tool/lib/helper.py"), "import put");
}

#[test]
fn an_ignored_file_that_uses_the_target_gets_a_warning_unless_it_is_a_copy() {
    let project = Project::shop()
        .with(".gitignore", "scratch/\nbuild/\n")
        .with("scratch/may/try.py", USER)
        .with("build/lib/shop/user.py", USER);
    let report = project.json(RENAME, 0);
    let ignored = list(&report, "warnings").iter().filter(|it| it["code"] == "ignored_file");
    assert_eq!(Vec::from_iter(ignored.map(|it| &it["path"])), ["scratch/may/try.py"]);
}

#[test]
fn an_ignored_file_stays_ignored_when_its_package_moves() {
    let project = Project::shop().with(".gitignore", "/shop/local.env\n").committed();
    project.write("shop/local.env", "TOKEN=1\n");
    project.renym("rename shop store --apply", 0);
    assert_contains(&project.git("status --short --ignored"), "!! store/local.env");
}

#[test]
fn accepting_the_projects_name_renames_the_project() {
    let settings =
        "[build-system]\nbuild-backend = \"flit_core.buildapi\"\n[project]\nname = \"My-Shop\"\n";
    let project = Project::new([("my_shop/__init__.py", ""), ("pyproject.toml", settings)]);
    assert_contains(&project.renym("rename my_shop store", 1).text(), "tool.flit.module.name");
    let output = project.renym("rename my_shop store --accept pyproject.toml:4 --apply", 0);
    assert_contains(&output.text(), "warning[reinstall]");
    assert_contains(&project.read("pyproject.toml"), "name = \"store\"");
}

#[test]
fn the_default_output_names_the_leftovers_that_deserve_a_look() {
    let project = Project::shop()
        .with("jobs.yaml", "step: add\n")
        .with("README.md", "You can add more.\n\n    from shop.cart import add\n");
    let text = project.renym(RENAME, 0).text();
    assert_contains(&text, "look[setting]: jobs.yaml:1:7: step: add");
    assert_contains(&text, "look[example]: README.md:3:27");
    assert!(!text.contains("README.md:1"), "{text}");
}

#[test]
fn a_doubtful_path_to_a_module_can_be_accepted() {
    let project = Project::shop().with("deploy.sh", "rsync -a shop host:\n");
    assert_contains(&project.renym("rename shop store", 1).text(), "--accept deploy.sh:1:10");
    project.renym("rename shop store --accept deploy.sh:1:10 --apply", 0);
    assert_eq!(project.read("deploy.sh"), "rsync -a store host:\n");
}
