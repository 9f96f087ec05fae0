use super::{APP, NEW, OLD, Scene, TESTS, TRIAL, each, message};
use crate::harness::assert_contains;
use crate::witnesses::with_libraries;

const UPGRADE: &str = "upgrade shop --installer uv";
const RATE: &str =
    "\n    def test_rate(self):\n        import shop\n        self.assertEqual(shop.rate(), 1)\n";

#[test]
fn an_upgrade_from_a_folder_of_wheels_is_written_and_undone() {
    let tests = format!(
        "{TESTS}\n    def test_was_broken(self):\n        open('left-over', 'w').close()\n        self.fail()\n"
    );
    let scene = Scene::new(&[("test_app.py", &tests)]);
    let (before, wheels) = (scene.project.tree(), scene.index.folder.join("files"));
    let settings = [("PIP_NO_INDEX", "1"), ("PIP_FIND_LINKS", wheels.to_str().unwrap())];
    let said = scene
        .run_with(&format!("upgrade shop {TRIAL} --apply --format summary"), &settings, 0)
        .text();
    let expected = "\
upgrade: shop 1.4 to 2.0, by a pack made from the two releases
failed before: test_app.Bills.test_was_broken: AssertionError: None
trial: 1 test passed before the upgrade and after; 1 failed or skipped already
evidence: 2 binding, 1 convention
applied: 3 edits in 2 files; `renym undo 1` takes it back
";
    assert_eq!(said, expected);
    assert_eq!(scene.project.read("app.py"), APP.replace("add_up", "total"));
    assert_eq!(scene.project.read("requirements.txt"), "shop==2.0\n");
    scene.project.renym("undo", 0);
    assert_eq!(scene.project.tree(), before);
}

#[test]
fn a_trial_alone_or_on_a_branch_leaves_the_tree_as_it_is() {
    let scene = Scene::new(&[]);
    let before = scene.project.tree();
    assert_eq!(scene.json(&format!("{UPGRADE} {TRIAL}"), 0)["status"], "dry_run");
    scene.run(&format!("{UPGRADE} {TRIAL} --branch next"), 0);
    assert_eq!(scene.project.tree(), before);
    assert_eq!(scene.project.git("log -1 --format=%s next"), "Upgrade shop 1.4 to 2.0\n");
    assert_eq!(scene.project.git("show next:requirements.txt"), "shop==2.0\n");
}

#[test]
fn a_test_that_fails_is_skipped_or_is_gone_stops_the_write() {
    let more = "\n    @unittest.skipIf(__import__('shop').rate() == 2, '')\n    def test_skipped(self):\n        pass\n\n    \
                if __import__('shop').rate() == 1:\n        def test_gone(self):\n            pass\n";
    let scene = Scene::new(&[("test_app.py", &format!("{TESTS}{RATE}{more}"))]);
    let report = scene.refuses(&format!("{UPGRADE} {TRIAL} --apply"), "trial_failed");
    let broken = &report["upgrade"]["trial"]["broken"];
    assert_eq!(each(broken, "outcome"), ["not_run", "failed", "skipped"]);
    assert_eq!(broken[1]["test"], "test_app.Bills.test_rate");
    assert_eq!(broken[1]["message"], "AssertionError: 2 != 1");
}

#[test]
fn what_broke_runs_once_more_in_a_fresh_copy() {
    // It fails with the new release in the run that has this number, counted by a file in `folder`.
    let failing = |name: &str, folder: &str, number: u32| {
        format!(
            "\n    def test_{name}(self):\n        import os, shop\n        with open(os.path.expanduser('{folder}/{name}'), 'a') as count:\n            \
             count.write('.' * (shop.rate() - 1))\n            self.assertNotEqual(count.tell(), {number})\n"
        )
    };
    let scene = |more: String| Scene::new(&[("test_app.py", &format!("{TESTS}{more}"))]);
    let command = format!("{UPGRADE} {TRIAL} --apply");
    let report = scene(failing("flaky", "~", 1)).json(&command, 0);
    assert_eq!(each(&report["upgrade"]["trial"]["flaky"], "test"), ["test_app.Bills.test_flaky"]);
    assert_eq!(report["status"], "applied");

    scene(failing("in_a_clean_tree", ".", 1)).refuses(&command, "trial_failed");
    scene(failing("first", "~", 1) + &failing("second", "~", 2)).refuses(&command, "trial_failed");
}

#[test]
fn a_test_that_failed_before_hides_no_namesake_and_no_other_subtest() {
    let test = |body: &str| {
        format!(
            "import shop, unittest\nclass T(unittest.TestCase):\n    def test(self):\n        {body}\n"
        )
    };
    let parts = "for n in (0, 1):\n            with self.subTest(n=n):\n                self.assertEqual(shop.rate(), n)";
    let scene = Scene::new(&[
        ("a/test_it.py", &test("self.assertEqual(shop.rate(), 1)")),
        ("b/test_it.py", &test(parts)),
    ]);
    let command = "sh -c \"cd a; python -m unittest; cd ../b; python -m unittest\"";
    let report = scene.refuses(&format!("{UPGRADE} --trial '{command}' --apply"), "trial_failed");
    let broken = each(&report["upgrade"]["trial"]["broken"], "test");
    assert_eq!(broken, ["a/test_it.T.test", "b/test_it.T.test[(n=1)]"]);
}

#[test]
fn a_command_that_puts_the_old_release_back_proves_nothing() {
    let scene = Scene::new(&[("test_app.py", &format!("{TESTS}{RATE}"))]);
    let command = "sh -c \"pip install -q shop==1.4 && python -m unittest\"";
    let report = scene.refuses(&format!("{UPGRADE} --trial '{command}' --apply"), "trial_failed");
    assert_contains(message(&report), "the command replaced shop 2.0");
}

#[test]
fn pytest_s_tests_are_compared_one_by_one() {
    let tests = "import pytest, shop\nfrom shop import add_up\n\n\
                 @pytest.mark.parametrize('function', [add_up])\ndef test_labelled(function):\n    assert function([1]) == 1\n\n\
                 def test_old():\n    assert shop.rate() == 1\n\ndef test_new():\n    assert shop.rate() == 2\n";
    let parts = "import shop, unittest\nclass T(unittest.TestCase):\n    def test(self):\n        with self.subTest():\n            assert shop.rate() == 1\n";
    let scene = Scene::new(&[("test_parts.py", parts), ("test_rates.py", tests)]);
    let lib = with_libraries().ancestors().nth(2).unwrap().join("lib");
    let packages = lib.read_dir().unwrap().next().unwrap().unwrap().path().join("site-packages");
    let settings =
        [("PYTHONPATH", packages.to_str().unwrap()), ("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")];
    let line = format!(
        "{UPGRADE} --trial 'python -m pytest -W error::pytest.PytestWarning' --apply --format json"
    );
    let trial = &scene.run_with(&line, &settings, 3).json()["upgrade"]["trial"];
    assert_eq!(
        each(&trial["broken"], "test"),
        ["test_parts.py::T::test", "test_rates.py::test_old"]
    );
    assert_eq!(trial["passed_before"], 4);
    assert_eq!(each(&trial["failed_before"], "test"), ["test_rates.py::test_new"]);
}

#[test]
fn a_trial_that_proves_nothing_writes_nothing() {
    let scene = Scene::new(&[(
        "check.py",
        "import shop, unittest\nunittest.main('test_app', exit=False)\nassert shop.rate() == 1\n",
    )]);
    let outside = format!("{} -m unittest", with_libraries().display());
    let commands = [
        ("true", "baseline_failed", "no test ran"),
        ("no-such-program", "baseline_failed", "could not run"),
        (&outside, "baseline_failed", "no test ran"),
        ("python -m unittest test_app.Missing", "baseline_failed", "no test passes"),
        ("python check.py", "trial_failed", "now fails"),
    ];
    for (command, code, cause) in commands {
        let report = scene.refuses(&format!("{UPGRADE} --trial '{command}' --apply"), code);
        assert_contains(message(&report), cause);
    }
}

#[test]
fn other_packages_stay_as_they_are_locked_unless_the_release_needs_more() {
    let lock = ["kept", "lifted"]
        .map(|it| format!("[[package]]\nname = '{it}'\nversion = '1.0'\n"))
        .concat();
    for tool in ["pip", "uv"] {
        let scene = Scene::new(&[("poetry.lock", &lock), ("requirements-docs.txt", "absent\n")]);
        for (name, version) in
            ["kept", "lifted", "dropped"].iter().flat_map(|it| [(it, "1.0"), (it, "2.0")])
        {
            scene.index.wheel(name, version, "", &[]);
        }
        scene.index.wheel("shop", "1.4", OLD, &["kept", "lifted", "dropped"]);
        scene.index.wheel("shop", "2.0", NEW, &["kept", "lifted>=2"]);
        let command = format!("upgrade shop --installer {tool} {TRIAL}");
        assert_contains(
            &scene.run(&command, 0).text(),
            "with it: dropped goes, lifted 1.0 to 2.0\n",
        );

        if tool == "uv" {
            scene.project.write("requirements.txt", "shop==1.4\nlifted==1.0\nabsent\n");
            let report = scene.refuses(&format!("{command} --without absent"), "trial_failed");
            assert_contains(message(&report), "cannot be installed");
            scene.run(&format!("{command} --without absent --with lifted"), 0);
        }
    }
}

#[test]
fn a_withheld_file_is_tried_as_it_stays() {
    let scene =
        Scene::new(&[("labels.py", "import shop\n\ndef tag():\n    return shop.label(1)\n")]);
    let report = scene.json(&format!("{UPGRADE} {TRIAL} --branch untested"), 1);
    assert_eq!(
        (&report["status"], each(&report["withheld"], "path")),
        (&"applied".into(), vec!["labels.py"])
    );

    scene.project.write(
        "test_app.py",
        format!("{TESTS}\n    def test_tag(self):\n        __import__('labels').tag()\n"),
    );
    scene.project.commit();
    let report = scene.refuses(&format!("{UPGRADE} {TRIAL} --apply"), "trial_failed");
    assert_eq!(each(&report["residue"], "reason"), ["flagged"]);
}

#[test]
fn no_path_or_link_leads_from_the_copy_back_to_the_project() {
    let tests = format!(
        "{TESTS}\n    def test_writes(self):\n        open('linked/written', 'w').close()\n"
    );
    let scene = Scene::new(&[("test_app.py", &tests), ("data/kept", "")]);
    scene.project.link("linked", scene.project.root.join("data"));
    let (before, root) = (scene.project.tree(), scene.project.root.to_str().unwrap());
    let line = format!("{UPGRADE} --trial 'python -m unittest discover -s {root}' --format json");
    let report = scene.run_with(&line, &[("PYTHONPATH", root)], 0).json();
    assert_eq!(report["upgrade"]["trial"]["passed_before"], 2);
    assert_eq!(scene.project.tree(), before);
}
