//! The ways in which tests are run.

use super::*;
use crate::harness::assert_contains;
use crate::witnesses::with_libraries;

/// One site is in an `assert`, which pytest rewrites.
const TESTS: &str = "\
import unittest

from shop.cart import Cart
from shop.hidden import hide
from shop.report import show


class CartTests(unittest.TestCase):
    def test_in_assert(self):
        assert hide(Cart()).total() == 1

    def test_show(self):
        self.assertEqual(show(Cart()), 1)


if __name__ == '__main__':
    unittest.main()
";

#[test]
fn each_runner_shows_both_sites() {
    for arguments in [
        "-m pytest -q -p no:cacheprovider",
        "-m pytest -q -p no:cacheprovider --assert=plain --import-mode=importlib",
        "-m pytest -q -p no:cacheprovider -n 2",
        "-m unittest",
        "test_cart.py",
        "-m django test --settings settings",
        "-m django test --settings settings --parallel 2",
    ] {
        let project =
            shop("").with("test_cart.py", TESTS).with("settings.py", "SECRET_KEY = 'k'\n");
        let before = project.tree();
        let report =
            project.json(&format!("{TOTAL} {}", observing(&with_libraries(), arguments)), 0);
        assert_eq!((counts(&report), project.tree()), ([2, 0, 0], before), "{arguments}");
    }
}

#[test]
fn cached_bytecode_is_neither_read_nor_written() {
    let project = shop("").with("test_cart.py", TESTS);
    // The inner run may write bytecode, as a plain one does.
    let inner = "import os, subprocess, sys; os.environ.pop('PYTHONDONTWRITEBYTECODE', 0); \
                 subprocess.run([sys.executable, '-m', 'pytest', '-p', 'no:cacheprovider'], check=True)";
    project.write("main.py", inner);
    let line = format!("{TOTAL} {}", observing(&with_libraries(), "main.py"));
    for _ in ["with no bytecode", "with that of a plain run"] {
        assert_eq!(counts(&project.json(&line, 0)), [2, 0, 0]);
        let has_probe = |bytes: &Vec<u8>| bytes.windows(9).any(|it| it == b"__renym__");
        assert!(!project.tree().values().any(has_probe));
        Output::of(project.program(with_libraries()).arg("main.py")).expect(0);
        assert!(project.tree().keys().any(|it| it.contains("test_cart.cpython")));
    }
}

#[test]
fn what_threads_and_other_processes_meet_counts() {
    let child = "[sys.executable, '-c', 'import child']";
    for code in [
        "import threading\nthread = threading.Thread(target=show, args=[Invoice()]); thread.start(); thread.join()",
        "import os\nif os.fork() == 0:\n    show(Invoice())\n    os._exit(0)\nos.wait()",
        "import multiprocessing as m\nif __name__ == '__main__':\n    m.get_context('spawn').Pool(1).apply(show, [Invoice()])",
        &format!("import subprocess, sys\nsubprocess.run({child}, check=True)"),
        &format!(
            "import subprocess, sys\nsubprocess.run({child}, env={{'PYTHONPATH': '.'}}, check=True)"
        ),
    ] {
        let project = shop(&format!("show(Cart())\n{code}"))
            .with("child.py", format!("{IMPORTS}show(Invoice())\n"));
        assert_contains(&blocks(&observe(&project, TOTAL, 1))[0], "both the target and `Invoice`");
    }
}

#[test]
fn an_editable_install_is_observed_and_an_installed_copy_is_noted() {
    let project = shop("");
    let environment = project.outside.join("venv");
    let mut create = project.program(interpreter());
    Output::of(create.args(["-m", "venv", "--without-pip"]).arg(&environment)).expect(0);
    let python = environment.join("bin/python");
    let ask = ["-c", "import site; print(site.getsitepackages()[0], end='')"];
    let packages = Output::of(project.program(&python).args(ask)).text();
    project.write("../elsewhere/run.py", format!("{IMPORTS}show(Cart())\n"));
    let line = format!("{TOTAL} {}", observing(&python, "../elsewhere/run.py"));

    // As setuptools' strict mode does it, through links.
    std::os::unix::fs::symlink(&project.root, project.outside.join("linked")).unwrap();
    project.write(&format!("{packages}/shop.pth"), format!("{}/linked", project.outside.display()));
    assert_eq!(counts(&project.json(&line, 0)), [1, 0, 0]);

    project
        .tree()
        .iter()
        .for_each(|(path, bytes)| project.write(&format!("{packages}/{path}"), bytes));
    assert_contains(&project.json(&line, 1)["notes"].to_string(), "installed copy");
}
