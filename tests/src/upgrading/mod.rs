//! `outdated` and `upgrade`, with real pip and uv, against an index in a local folder.

mod index;
mod outdated;
mod proposals;
mod releases;
mod trial;

use std::path::Path;

use serde_json::Value;

use crate::harness::{Output, Project};
use crate::witnesses::with_libraries;
use index::Index;

const OLD: &str = "import warnings\n\ndef total(prices):\n    return sum(prices)\n\n\
    def add_up(prices):\n    warnings.warn('add_up() is deprecated in favor of total().', DeprecationWarning)\n    return total(prices)\n\n\
    def label(price):\n    return f'${price}'\n\ndef rate():\n    return 1\n";
const NEW: &str = "def total(prices):\n    return sum(prices)\n\n\
    def describe(price, sign):\n    return f'{sign}{price}'\n\ndef rate():\n    return 2\n";

const APP: &str = "from shop import add_up\n\n\ndef bill():\n    return add_up([1, 2])\n";
const TESTS: &str = "import unittest\n\nimport app\n\n\nclass Bills(unittest.TestCase):\n    def test_bill(self):\n        self.assertEqual(app.bill(), 3)\n";
const TRIAL: &str = "--trial 'python -m unittest'";

/// A project, and the index that the user's settings name.
struct Scene {
    project: Project,
    index: Index,
}

impl Scene {
    /// `shop` 1.4 and 2.0 are published, and the project is on the first.
    fn new(files: &[(&str, &str)]) -> Self {
        let base = [("requirements.txt", "shop==1.4\n"), ("app.py", APP), ("test_app.py", TESTS)];
        let project = Project::new(base.iter().chain(files).copied()).committed();
        let index = Index::new(project.outside.join("index"));
        index.wheel("shop", "1.4", OLD, &[]);
        index.wheel("shop", "2.0", NEW, &[]);
        Self { project, index }
    }

    #[track_caller]
    fn run(&self, line: &str, status: i32) -> Output {
        self.run_with(line, &[], status)
    }

    #[track_caller]
    fn run_with(&self, line: &str, variables: &[(&str, &str)], status: i32) -> Output {
        let (tools, url) = (with_libraries(), self.index.url());
        let others = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect::<Vec<_>>();
        let path = tools.parent().map(Path::to_owned).into_iter().chain(others);
        let mut command = self.project.command(line);
        command.env("PATH", std::env::join_paths(path).unwrap());
        command.envs([
            ("PIP_CONFIG_FILE", "/dev/null"),
            ("PIP_INDEX_URL", &url),
            ("UV_DEFAULT_INDEX", &url),
        ]);
        Output::of(command.envs(variables.iter().copied())).expect(status)
    }

    #[track_caller]
    fn json(&self, line: &str, status: i32) -> Value {
        self.run(&format!("{line} --format json"), status).json()
    }

    /// Asserts that the command is refused with `code`, and that it writes nothing.
    #[track_caller]
    fn refuses(&self, line: &str, code: &str) -> Value {
        let before = (self.project.tree(), self.project.git("branch"));
        let report = self.json(line, 3);
        assert_eq!(report["refusal"]["code"], code, "{report}");
        assert_eq!((self.project.tree(), self.project.git("branch")), before);
        report
    }
}

/// The value of `key` in each item of a list.
fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|it| it[key].as_str().unwrap_or("-")).collect()
}

fn message(report: &Value) -> &str {
    report["refusal"]["message"].as_str().unwrap()
}
