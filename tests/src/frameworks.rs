//! `--pin` and `--migration` through every way of writing a plan, and a project's own models.

use crate::harness::{Project, assert_contains, fixtures, list};

const MODELS: &str = "\
from django.db import models


class Book(models.Model):
    added = models.DateField()
";

const INITIAL: &str = "\
from django.db import migrations, models


class Migration(migrations.Migration):
    operations = [migrations.CreateModel('Book', [('added', models.DateField())])]
";

const FIELD: &str = "rename shop.models.Book.added stocked";
const MIGRATION: &str = "shop/migrations/0002_rename_added_stocked.py";

fn shop() -> Project {
    Project::new([
        ("shop/__init__.py", ""),
        ("shop/models.py", MODELS),
        ("shop/migrations/__init__.py", ""),
        ("shop/migrations/0001_initial.py", INITIAL),
    ])
    .committed()
}

#[test]
fn a_block_offers_the_flags_that_lift_it() {
    let report = shop().json(FIELD, 1);
    let blocks: Vec<_> =
        list(&report, "residue").iter().filter(|it| it["blocking"] == true).collect();
    assert_eq!(blocks.len(), 1);
    assert_eq!(blocks[0]["remedy"]["flags"], serde_json::json!(["--pin", "--migration"]));
}

#[test]
fn undo_takes_back_the_pin_and_the_new_file() {
    let project = shop();
    let before = project.tree();
    project.renym(&format!("{FIELD} --pin --apply"), 0);
    assert_contains(
        &project.read("shop/models.py"),
        "stocked = models.DateField(db_column=\"added\")",
    );
    assert_contains(&project.read(MIGRATION), "(\"shop\", \"0001_initial\")");
    assert_eq!(project.read("shop/migrations/0001_initial.py"), INITIAL);
    project.renym("undo", 0);
    assert_eq!(project.tree(), before);
}

#[test]
fn a_new_file_moves_with_its_package() {
    let project = shop().with("settings.py", "INSTALLED_APPS = ['shop']\n");
    let before = project.tree();
    project.renym(&format!("{FIELD} shop store --pin --apply"), 0);
    assert_contains(&project.read(&MIGRATION.replace("shop/", "store/")), "(\"shop\", ");
    assert_contains(&project.read("store/apps.py"), "label = \"shop\"");
    project.renym("undo", 0);
    assert_eq!(project.tree(), before);
}

#[test]
fn a_saved_plan_a_branch_and_a_patch_all_have_the_new_file() {
    let line = format!("{FIELD} --migration");
    let written = shop();
    written.renym(&format!("{line} --apply"), 0);

    let saved = shop();
    saved.renym(&format!("{line} --save-plan plan.json"), 0);
    let plan = saved.read("plan.json");
    saved.write("plan.json", plan.replace("RenameField", "RemoveField"));
    saved.refuses("apply plan.json", "corrupt_plan");
    saved.write("plan.json", plan);
    saved.renym("apply plan.json", 0);
    assert_eq!(saved.read(MIGRATION), written.read(MIGRATION));

    let branched = shop();
    branched.renym(&format!("{line} --branch renamed"), 0);
    assert!(!branched.has(MIGRATION));
    branched.git("checkout -q renamed");
    assert_eq!(branched.tree(), written.tree());

    let patched = shop();
    patched.write(".git/patch", patched.renym(&format!("{line} --format diff"), 0).stdout);
    patched.git("apply .git/patch");
    assert_eq!(patched.tree(), written.tree());
}

#[test]
fn the_manifest_keeps_the_flag_and_check_finds_a_stale_lookup() {
    let project = shop();
    project.renym(&format!("{FIELD} --pin --save"), 0);
    assert_contains(&project.read("renym.toml"), "pin = true");
    project.renym("run --apply", 0);
    assert!(project.has(MIGRATION));
    project.renym("check", 0);
    project.write("late.py", "from shop.models import Book\n\nBook.objects.filter(added__gt=1)\n");
    project.renym("check", 1);
    project.renym("check --fix", 0);
    assert_contains(&project.read("late.py"), "stocked__gt");
}

#[test]
fn a_pin_takes_the_line_endings_and_the_indentation_of_its_file() {
    let models = MODELS.replace("    ", "\t").replace('\n', "\r\n");
    let project = shop().with("shop/models.py", models);
    project.renym("rename shop.models.Book Volume --pin --apply", 0);
    assert_contains(
        &project.read("shop/models.py"),
        "()\r\n\r\n\tclass Meta:\r\n\t\tdb_table = \"shop_book\"\r\n",
    );
}

#[test]
fn a_mistake_in_a_model_names_its_line() {
    let mistakes = [
        ("version = 2\nname = 'jobs'\n", "jobs.toml:1: this renym reads models of version 1"),
        ("version = 1\nname = 'jobs'\n\n[[use]]\ncal = 'a.b'\n", "jobs.toml:5: unknown key `cal`"),
        (
            "version = 1\nname = 'jobs'\n\n[[definition]]\nwhy = 'x'\n",
            "jobs.toml:4: a definition needs",
        ),
    ];
    for (model, message) in mistakes {
        let project =
            shop().with("renym.toml", "libraries = ['jobs.toml']\n").with("jobs.toml", model);
        assert_contains(&project.renym(FIELD, 2).stderr, message);
    }
}

#[test]
fn a_model_of_version_1_is_read() {
    let model = std::fs::read(fixtures().join("formats/library-v1.toml")).unwrap();
    let jobs = "from jobs import job\n\n\n@job\ndef nightly(): ...\n";
    let project = shop()
        .with("renym.toml", "libraries = ['jobs.toml']\n")
        .with("jobs.toml", model)
        .with("reports.py", jobs);
    project.renym("rename reports.nightly summary", 1);
    project.renym("rename reports.nightly summary --pin --apply", 0);
    assert_contains(&project.read("reports.py"), "@job(name=\"nightly\")\ndef summary()");
}
