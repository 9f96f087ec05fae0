//! A throwaway project, and commands that see nothing of the machine they run on.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub(crate) type Tree = BTreeMap<String, Vec<u8>>;

/// `shop.cart.add` renames cleanly. `shop.cart.Cart.total` blocks once [`UNSURE`] is added.
pub(crate) const SHOP: &[(&str, &str)] = &[
    ("shop/__init__.py", ""),
    (
        "shop/cart.py",
        "class Cart:\n    def total(self):\n        return 1\n\n\ndef add(item):\n    return item\n",
    ),
    ("shop/invoice.py", "class Invoice:\n    def total(self):\n        return 2\n"),
    ("shop/util.py", "def tidy(text):\n    return text\n"),
    ("main.py", "from shop.cart import add\nfrom shop.util import tidy\n\nprint(tidy(add(1)))\n"),
];
pub(crate) const UNSURE: &str = "def show(thing):\n    return thing.total()\n";
pub(crate) const RENAME: &str = "rename shop.cart.add put";
pub(crate) const BLOCKED: &str = "rename shop.cart.Cart.total subtotal";
/// Edits two files, and moves a third.
pub(crate) const MIXED: &str = "rename shop.cart.add put shop.util tools";

pub(crate) fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures")
}

pub(crate) fn binary() -> PathBuf {
    let tests = std::env::current_exe().unwrap();
    let path =
        tests.ancestors().nth(2).unwrap().join(format!("renym{}", std::env::consts::EXE_SUFFIX));
    assert!(path.exists(), "{} is missing; run `cargo test --workspace`", path.display());
    path
}

pub(crate) struct Project {
    pub root: PathBuf,
    /// Holds the root, and stands in for the home, runtime and temporary folders.
    pub outside: PathBuf,
    _folder: tempfile::TempDir,
}

impl Project {
    pub(crate) fn new<P: AsRef<str>, B: AsRef<[u8]>>(
        files: impl IntoIterator<Item = (P, B)>,
    ) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let outside = folder.path().canonicalize().unwrap();
        let project = Self { root: outside.join("project"), outside, _folder: folder };
        fs::create_dir(&project.root).unwrap();
        // An environment with no packages, so that none of the machine's can count.
        let environment = project.outside.join("environment");
        for packages in ["lib/python3.11/site-packages", "Lib/site-packages", "bin"] {
            fs::create_dir_all(environment.join(packages)).unwrap();
        }
        let config = format!("home = {}\nversion = 3.11.0\n", environment.join("bin").display());
        fs::write(environment.join("pyvenv.cfg"), config).unwrap();
        files.into_iter().for_each(|(path, bytes)| project.write(path.as_ref(), bytes));
        project
    }

    pub(crate) fn shop() -> Self {
        Self::new(SHOP.iter().copied())
    }

    pub(crate) fn with(self, path: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.write(path, bytes);
        self
    }

    /// Makes the project a git repository with everything committed.
    pub(crate) fn committed(self) -> Self {
        self.git("init -q -b main");
        self.commit();
        self
    }

    pub(crate) fn commit(&self) {
        self.git("add -A");
        self.git("commit -qm work");
    }

    pub(crate) fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// Makes `path` a symbolic link, in place of any file or link that is there.
    #[cfg(unix)]
    pub(crate) fn link(&self, path: &str, target: impl AsRef<Path>) {
        let _ = fs::remove_file(self.root.join(path));
        std::os::unix::fs::symlink(target, self.root.join(path)).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    /// Every file but those of git and renym.
    pub(crate) fn tree(&self) -> Tree {
        let files = walk(&self.root).into_iter().filter(|(_, path)| path.is_file());
        files.map(|(name, path)| (name, fs::read(path).unwrap())).collect()
    }

    pub(crate) fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null()).env_clear();
        for name in ["PATH", "SYSTEMROOT"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        command.envs(["HOME", "XDG_RUNTIME_DIR", "TMPDIR"].map(|name| (name, &self.outside)));
        command
            .env("VIRTUAL_ENV", self.outside.join("environment"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command.envs(["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"].map(|name| (name, "tests")));
        command.envs(
            ["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"].map(|name| (name, "tests@example.invalid")),
        );
        command
    }

    /// `renym` with `line` split as a shell would.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = self.program(binary());
        command.args(shlex::split(line).unwrap());
        if !line.contains("--project") {
            command.arg("--project").arg(&self.root);
        }
        command
    }

    /// [`Project::command`] with a cache that outlives the project, so that hundreds of runs do not
    /// each list the words of the standard library's stubs.
    pub(crate) fn command_with_cache(&self, line: &str) -> Command {
        let mut command = self.command(line);
        command.env("XDG_CACHE_HOME", binary().with_file_name("test-cache"));
        command
    }

    /// Runs `renym`, and asserts its exit status.
    #[track_caller]
    pub(crate) fn renym(&self, line: &str, status: i32) -> Output {
        Output::of(&mut self.command(line)).expect(status)
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str, status: i32) -> Value {
        self.renym(&format!("{line} --format json"), status).json()
    }

    /// Asserts that the command is refused with `code`, and that it changes nothing.
    #[track_caller]
    pub(crate) fn refuses(&self, line: &str, code: &str) -> String {
        let before = self.tree();
        let report = self.json(line, 3);
        assert_eq!(report["refusal"]["code"], code, "{report}");
        assert_eq!(self.tree(), before);
        report["refusal"]["message"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(crate) fn git(&self, line: &str) -> String {
        Output::of(self.program("git").args(shlex::split(line).unwrap())).expect(0).text()
    }
}

/// Every file and folder under `root` but those of git and renym, with its relative name.
pub(crate) fn walk(root: &Path) -> Vec<(String, PathBuf)> {
    let mut found = Vec::new();
    let mut pending = vec![(String::new(), root.to_owned())];
    while let Some((prefix, folder)) = pending.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name != ".git" && name != ".renym" {
                if entry.file_type().unwrap().is_dir() {
                    pending.push((format!("{prefix}{name}/"), entry.path()));
                }
                found.push((format!("{prefix}{name}"), entry.path()));
            }
        }
    }
    found.sort();
    found
}

pub(crate) struct Output {
    /// `None` if a signal ended the process.
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    pub(crate) fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    pub(crate) fn fed(command: &mut Command, input: &[u8]) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub(crate) fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}\n{}", self.text(), self.stderr);
        self
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.stdout).unwrap()
    }

    /// A value from the line that `--stats` prints.
    #[track_caller]
    pub(crate) fn stat(&self, name: &str) -> &str {
        let mut words = self.stderr.split_whitespace();
        words.find_map(|word| word.strip_prefix(name)?.strip_prefix('=')).unwrap()
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        Self { status: output.status.code(), stdout: output.stdout, stderr }
    }
}

pub(crate) fn list<'a>(report: &'a Value, key: &str) -> &'a [Value] {
    report[key].as_array().unwrap_or_else(|| panic!("no list `{key}` in {report}"))
}

pub(crate) fn number(item: &Value, key: &str) -> usize {
    item[key].as_u64().unwrap() as usize
}

/// The offsets of `word` where it stands alone in ASCII `text`.
pub(crate) fn whole_words(text: &str, word: &str) -> Vec<usize> {
    let is_word = |it: char| it.is_ascii_alphanumeric() || it == '_';
    let alone = |&at: &usize| {
        !text[..at].ends_with(is_word) && !text[at + word.len()..].starts_with(is_word)
    };
    text.match_indices(word).map(|(at, _)| at).filter(alone).collect()
}

#[track_caller]
pub(crate) fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
