//! Choosing and getting the two releases.

use super::index::Index;
use super::{APP, NEW, OLD, Scene, TRIAL, each, message};
use crate::harness::assert_contains;

const TOOLS: [&str; 2] = ["--installer pip", "--installer uv"];

#[test]
fn a_dry_run_makes_a_pack_once() {
    for tool in TOOLS {
        let scene = Scene::new(&[("setup.cfg", "[options]\ninstall_requires = shop>=1.4,<2\n")]);
        let (before, command) = (scene.project.tree(), format!("upgrade Shop {tool}"));
        let report = scene.json(&command, 0);
        assert_eq!(each(&report["edits"], "new"), ["total", "total", "==2.0", ">=2.0,<3"]);
        assert_eq!(report["upgrade"]["pack"], "made");
        assert_eq!(scene.project.tree(), before);
        let listed = scene.json(&format!("outdated {tool}"), 0);
        assert_eq!(listed["dependencies"][0]["pack"]["name"], "cached");
        assert_eq!(scene.json(&command, 0)["upgrade"]["pack"], "cached");

        // Another file under the same version is another release.
        scene.index.wheel("shop", "2.0", OLD, &[]);
        assert_eq!(scene.json(&command, 0)["upgrade"]["pack"], "made");
    }
}

#[test]
fn a_known_pack_is_followed_and_can_be_written_out() {
    let pack = "version = 1\ndistribution = 'shop'\nfrom = '1'\nto = '2.0'\nrename = [{ from = 'shop:add_up', to = 'tally' }]\n";
    let scene = Scene::new(&[("shop.toml", pack)]);
    scene.index.wheel("shop", "2.0.1", NEW, &[]);
    scene.index.wheel("shop", "3.0", NEW, &[]);
    let report = scene.json("upgrade shop --to '2.*'", 0);
    assert_eq!(report["upgrade"]["pack"], "shop.toml");
    assert_eq!(each(&report["edits"], "new"), ["tally", "tally", "==2.0.1"]);

    assert_eq!(scene.json("upgrade shop --emit-pack ../made.toml", 0)["upgrade"]["to"], "3.0");
    scene.project.renym("migrate ../made.toml --apply", 0);
    assert_eq!(scene.project.read("app.py"), APP.replace("add_up", "total"));
}

#[test]
fn a_replaced_distribution_leads_to_its_successor() {
    let scene = Scene::new(&[
        ("requirements.txt", "PyPDF2==1.26.0\n"),
        ("app.py", "import PyPDF2\n\ndef bill():\n    return 3\n"),
    ]);
    scene.index.wheel("PyPDF2", "1.26.0", "", &[]);
    scene.index.wheel("pypdf", "7.4", "", &[]);
    scene.run(&format!("upgrade pypdf2 --installer uv {TRIAL} --apply"), 0);
    assert_eq!(scene.project.read("requirements.txt"), "pypdf==7.4\n");
}

#[test]
fn each_list_is_raised_or_named_but_for_test_data_and_other_pythons() {
    let project = "[tool.poetry.dependencies.shop]\nversion = '^1.4'\n[tool.uv]\nconstraint-dependencies = ['shop<2']\n";
    let scene = Scene::new(&[
        ("requirements.txt", "shop==1.0; python_version < '3'\nshop==1.4; python_version >= '3'\n"),
        ("pyproject.toml", project),
        ("tests/fixtures/requirements.txt", "shop==0.1\n"),
        ("tests/fixtures/old.py", ""),
    ]);
    let report = scene.json("upgrade shop", 0);
    assert_eq!(each(&report["edits"], "new"), ["total", "total", "^2.0", ">=2.0,<3", "==2.0"]);
    assert_contains(&report["notes"].to_string(), "requirements.txt names `shop`");
}

#[test]
fn the_project_s_modules_are_not_imported_to_ask_the_index() {
    let scene = Scene::new(&[("sitecustomize.py", "open('ran', 'w')\n"), ("logging.py", "")]);
    scene.run_with("upgrade shop", &[("PYTHONPATH", scene.project.root.to_str().unwrap())], 0);
    assert!(!scene.project.has("ran"));
}

#[test]
fn a_release_without_python_files_changes_only_its_requirement() {
    let scene = Scene::new(&[("requirements.txt", "native==1\n")]);
    for version in ["1", "2"] {
        scene.index.source("native", version, &[("native/native.c", "")]);
    }
    let report = scene.json("upgrade native", 0);
    assert_eq!(each(&report["edits"], "new"), ["==2"]);
    assert_contains(&report["notes"].to_string(), "no names were compared");
}

#[test]
fn what_is_not_there_is_refused() {
    let scene = Scene::new(&[]);
    for tool in TOOLS {
        let report = scene
            .refuses(&format!("upgrade shop --to 9 {tool} {TRIAL} --apply"), "release_not_found");
        assert_contains(message(&report), "shop==9");
    }
    scene.project.write("pyproject.toml", "[project\ndependencies = ['other']\n");
    let report = scene.refuses("upgrade other", "target_not_found");
    assert_contains(message(&report), "pyproject.toml does not parse");
    assert_contains(&scene.run("upgrade shop --from 2.0", 0).text(), "on shop 2.0 already");
    assert_contains(&scene.run("upgrade shop --from 2.0 --to 1.4", 2).stderr, "does not downgrade");
    assert_contains(&scene.run("upgrade shop --apply", 2).stderr, "only after a trial");
    assert_contains(&scene.run("upgrade -- --index-url=x", 2).stderr, "error");
}

#[test]
fn a_download_must_have_the_index_s_hash() {
    for tool in TOOLS {
        let scene = Scene::new(&[]);
        let other = Index::new(scene.project.outside.join("other")).wheel("shop", "2.0", OLD, &[]);
        std::fs::copy(other, scene.index.wheel("shop", "2.0", NEW, &[])).unwrap();
        let report = scene.refuses(&format!("upgrade shop {tool}"), "unusable_release");
        assert_contains(&message(&report).to_lowercase(), "hash");
    }
}

#[test]
fn a_source_distribution_is_read_and_neither_built_nor_let_out() {
    let scene = Scene::new(&[]);
    let [built, escaped] = ["built", "escaped.py"].map(|it| scene.project.outside.join(it));
    let setup = format!("open({:?}, 'w')\n", built.to_str().unwrap());
    let members = [
        ("shop-3.0/setup.py", &*setup),
        ("shop-3.0/src/shop/__init__.py", NEW),
        ("shop-3.0/../../escaped.py", ""),
        ("shop-3.0/../escaped.py", ""),
        (escaped.to_str().unwrap(), ""),
    ];
    scene.index.source("shop", "3.0", &members);
    assert_eq!(each(&scene.json("upgrade shop", 0)["edits"], "new"), ["total", "total", "==3.0"]);
    assert_eq!(scene.json("upgrade shop --installer uv", 0)["upgrade"]["to"], "2.0");
    assert!(!built.exists() && !escaped.exists());
}

#[test]
fn an_index_that_the_repository_names_is_not_asked() {
    let scene = Scene::new(&[]);
    let theirs = Index::new(scene.project.outside.join("theirs"));
    theirs.wheel("shop", "9.0", NEW, &[]);
    theirs.wheel("helper", "1.0", "", &[]);
    let url = theirs.url();
    let files = [
        ("requirements.txt", format!("--extra-index-url {url}\nshop==1.4\nhelper\n")),
        ("uv.toml", format!("extra-index-url = ['{url}']\n")),
        ("pyproject.toml", format!("[[tool.uv.index]]\nurl = '{url}'\n")),
        ("pip.conf", format!("[global]\nextra-index-url = {url}\n")),
        ("pip/__init__.py", "raise SystemExit('the repository ran')\n".to_owned()),
    ];
    files.iter().for_each(|(path, text)| scene.project.write(path, text));
    for tool in TOOLS {
        let report = scene.refuses(&format!("upgrade shop {tool} {TRIAL}"), "baseline_failed");
        assert_eq!(report["upgrade"]["to"], "2.0");
        assert_contains(message(&report), "helper");
        assert_contains(&report["notes"].to_string(), "names a package index, which is not asked");
    }
}
