//! A project under test: a throwaway git repository, and the command that judges it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::corpus::{Cache, Environment, Form, Release};
use crate::measure::{self, git};

pub(super) const TEST_PACKAGES: &[&str] = &["pytest==8.3.5", "whatever==0.7"];
const PYTEST: &str = "-m pytest -q -rfE --tb=line --assert=plain -o addopts= -p no:cacheprovider";
const BASELINE_TIMEOUT: Duration = Duration::from_secs(3600);
const DETAIL_LENGTH: usize = 160;

pub(super) struct Pinned {
    pub release: Release,
    source_root: &'static str,
    tests: &'static str,
}

const fn pinned(
    (name, version): (&'static str, &'static str),
    (source_root, tests): (&'static str, &'static str),
    sha256: &'static str,
) -> Pinned {
    Pinned { release: Release { name, version, sha256, form: Form::Source }, source_root, tests }
}

/// The engine has no fix that was made for one of these. Once it has, replace that project.
pub(super) const HELD_OUT: [Pinned; 7] = [
    pinned(
        ("boltons", "25.0.0"),
        (".", "tests"),
        "e110fbdc30b7b9868cb604e3f71d4722dd8f4dcb4a5ddd06028ba8f1ab0b5ace",
    ),
    pinned(
        ("funcy", "2.0"),
        (".", "tests"),
        "3963315d59d41c6f30c04bc910e10ab50a3ac4a225868bfa96feed133df075cb",
    ),
    pinned(
        ("jmespath", "1.0.1"),
        (".", "tests"),
        "90261b206d6defd58fdd5e85f478bf633a2901798906be2ad389150c5c60edbe",
    ),
    pinned(
        ("lark", "1.2.2"),
        (".", "tests"),
        "ca807d0162cd16cef15a8feecb862d7319e7a09bdb13aef927968e45040fed80",
    ),
    pinned(
        ("semver", "3.0.4"),
        ("src", "tests"),
        "afc7d8c584a5ed0a11033af086e8af226a9c0b206f313e0301f8dd7b6b589602",
    ),
    pinned(
        ("tabulate", "0.9.0"),
        (".", "test"),
        "0095b12bf5966de529c0feb1fa08671671b3368eec77d7ef7ab114be2c068b3c",
    ),
    pinned(
        ("voluptuous", "0.15.2"),
        (".", "voluptuous/tests/tests.py"),
        "6ffcab32c4d3230b4d2af3a577c87e1908a714a11f6f95570456b1849b0279aa",
    ),
];

/// Two projects with annotations, and two without.
pub(super) const OBSERVED: [Pinned; 4] = [
    pinned(
        ("click", "8.1.8"),
        ("src", "tests"),
        "ed53c9d8990d83c2a27deae68e4ee337473f6330c040a31d4225c9574d16096a",
    ),
    pinned(
        ("h11", "0.14.0"),
        (".", "h11/tests"),
        "8f19fbbe99e72420ff35c00b27a34cb9937e902a8b810e2c88300c6f0a3b699d",
    ),
    pinned(
        ("pyflakes", "3.2.0"),
        (".", "pyflakes/test"),
        "1c61603ff154621fb2a9172037d84dca3500def8c8b630657d1701f026f8af3f",
    ),
    pinned(
        ("colorama", "0.4.6"),
        (".", "colorama/tests"),
        "08695f5cb7ed6e0531a20572697297273c47b8cae5a63ffc6d6ed5c201be6e44",
    ),
];

pub(super) struct Subject {
    pub name: String,
    pub root: PathBuf,
    pub source_root: String,
    pub environment: Option<Environment>,
    test: Vec<String>,
    timeout: Duration,
    /// How many tests passed before any rename, if the command says.
    passing: Option<u64>,
    /// By git's id of the tree. Tools often agree, and the tests are what takes the time.
    verdicts: HashMap<String, Option<String>>,
    _scratch: tempfile::TempDir,
}

impl Subject {
    pub(super) fn pinned(
        pinned: &Pinned,
        cache: &Cache,
        environment: &Environment,
    ) -> Result<Self> {
        let mut test = vec![environment.python().display().to_string()];
        test.extend(PYTEST.split(' ').chain([pinned.tests]).map(String::from));
        let mut subject = Self::empty(pinned.release.label(), pinned.source_root, test)?;
        subject.environment = Some(environment.clone());
        let unpacked = format!("--work-tree={}", cache.tree(&pinned.release)?.display());
        subject.git(&["init", "--template="])?;
        subject.git(&[&unpacked, "add", "--all", "--force"])?;
        subject.git(&["commit", "--message=release"])?;
        subject.restore()?;

        // A release's tests may fail on this Python, or for want of being installed.
        let (_, output) = subject.run_tests()?;
        let failed = output
            .lines()
            .filter_map(|it| it.strip_prefix("FAILED ").or(it.strip_prefix("ERROR ")));
        let ids = failed.map(|line| line.split_once(" - ").map_or(line, |(id, _)| id));
        subject.test.extend(ids.map(|id| format!("--deselect={id}")).chain(["--exitfirst".into()]));
        subject.with_baseline()
    }

    pub(super) fn cloned(
        repository: &Path,
        test: &str,
        source_root: &str,
        environment: Option<Environment>,
    ) -> Result<Self> {
        let repository = repository.canonicalize().context("cannot open --repository")?;
        let name = repository.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let test = shlex::split(test).context("--test has an unclosed quote")?;
        let mut subject = Self::empty(name, source_root, test)?;
        subject.environment = environment;
        measure::output(git(&subject.root).arg("clone").arg(&repository).arg("."))?;
        subject.with_baseline()
    }

    fn empty(name: String, source_root: &str, test: Vec<String>) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let root = scratch.path().canonicalize()?.join("project");
        std::fs::create_dir(&root)?;
        Ok(Self {
            name,
            root,
            source_root: source_root.to_owned(),
            environment: None,
            test,
            timeout: BASELINE_TIMEOUT,
            passing: None,
            verdicts: HashMap::new(),
            _scratch: scratch,
        })
    }

    fn with_baseline(mut self) -> Result<Self> {
        let started = Instant::now();
        let (status, output) = self.run_tests()?;
        ensure!(status == Some(0), "the tests of {} fail before any rename:\n{output}", self.name);
        self.timeout = (started.elapsed() * 10).max(Duration::from_secs(30));
        self.passing = passing(&output);
        self.restore()?;
        Ok(self)
    }

    /// `program`, in the folder and with the variables that the tests have.
    pub(super) fn command(&self, program: &Path) -> Result<Command> {
        let mut command = Command::new(measure::anchored(program)?);
        command
            .current_dir(&self.root)
            .envs(self.environment.iter().map(|it| ("VIRTUAL_ENV", &it.0)));
        command.env("PYTHONPATH", self.root.join(&self.source_root)).env("PYTHONHASHSEED", "0");
        Ok(command)
    }

    pub(super) fn tests(&self) -> Result<Command> {
        let (program, arguments) = self.test.split_first().context("--test needs a command")?;
        let mut command = self.command(Path::new(program))?;
        command.args(arguments);
        Ok(command)
    }

    pub(super) fn test_line(&self) -> Result<String> {
        Ok(shlex::try_join(self.test.iter().map(String::as_str))?)
    }

    fn run_tests(&self) -> Result<(Option<i32>, String)> {
        // Bytecode goes by size and whole seconds, so it could hide a quick edit.
        measure::bounded(self.tests()?.env("PYTHONDONTWRITEBYTECODE", "1"), self.timeout)
    }

    /// How the tests now differ from the baseline, if they do.
    pub(super) fn regression(&mut self) -> Result<Option<String>> {
        let tree = self.tree_id()?;
        if let Some(verdict) = self.verdicts.get(&tree) {
            return Ok(verdict.clone());
        }
        let verdict = match self.run_tests()? {
            (Some(0), output) if passing(&output) == self.passing => None,
            (Some(0), _) => Some("a different number of tests pass".to_owned()),
            (None, _) => Some("the tests were killed".to_owned()),
            (Some(status), output) => {
                let cause = output.lines().find(|line| line.contains("Error: "));
                Some(cause.map_or_else(|| format!("the tests exit with {status}"), String::from))
            }
        };
        self.verdicts.insert(tree, verdict.clone());
        Ok(verdict)
    }

    pub(super) fn restore(&self) -> Result<()> {
        self.git(&["reset", "--hard"])?;
        self.git(&["clean", "-dfx"]).map(drop)
    }

    pub(super) fn python_files(&self) -> Result<Vec<String>> {
        Ok(self
            .git(&["ls-files", "-z", "*.py"])?
            .split_terminator('\0')
            .map(String::from)
            .collect())
    }

    /// A second checkout, which no rename touches.
    pub(super) fn copy(&self, name: &str) -> Result<PathBuf> {
        let copy = self.root.with_file_name(name);
        measure::output(git(&self.root).args(["clone", "."]).arg(&copy))?;
        Ok(copy)
    }

    /// One short line of `detail`, fit to publish.
    pub(super) fn without_local_paths(&self, detail: &str) -> String {
        let line = detail.lines().next().unwrap_or_default();
        let line = line.replace(&format!("{}/", self.root.display()), "");
        let words = line.split(' ').map(|word| match word.rsplit_once('/') {
            Some((_, name)) if word.trim_start_matches(['(', '\'', '"', '`']).starts_with('/') => {
                name
            }
            _ => word,
        });
        words.collect::<Vec<_>>().join(" ").chars().take(DETAIL_LENGTH).collect()
    }

    fn tree_id(&self) -> Result<String> {
        self.git(&["add", "--all"])?;
        self.git(&["write-tree"])
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        measure::output(git(&self.root).args(arguments))
    }
}

/// The count in pytest's `12 passed` or unittest's `Ran 12 tests`. A rename that hides a test
/// from its runner fails nothing, and shows only here.
fn passing(output: &str) -> Option<u64> {
    let words: Vec<&str> = output.split_whitespace().collect();
    words.windows(2).rev().find_map(|pair| match pair {
        [count, "passed" | "passed,"] | ["Ran", count] => count.parse().ok(),
        _ => None,
    })
}
