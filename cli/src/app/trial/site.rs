//! One side of a trial: a copy of the project, and an environment beside it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use renym_engine::apply::Verify;
use renym_engine::{Dependencies, Refusal, RefusalCode, Rewrite, Workspace};

use super::needs::Needs;
use super::results::Run;
use crate::app::installer::{Installer, interpreter_of, no_scratch, text};

const RECORDER: &str = "renym_trial";

pub(super) struct Site<'a> {
    installer: &'a Installer,
    /// The real project.
    root: &'a Path,
    folder: PathBuf,
    pub copy: PathBuf,
    roots: Vec<PathBuf>,
    environment: PathBuf,
}

impl<'a> Site<'a> {
    pub(super) fn new(
        folder: PathBuf,
        workspace: &'a Workspace,
        rewrites: &[Rewrite],
        installer: &'a Installer,
    ) -> Result<Self, Refusal> {
        let root = workspace.root();
        // Code may go by the name of the project's folder.
        let copy = folder.join("copy").join(root.file_name().unwrap_or("project".as_ref()));
        fs::create_dir_all(&copy).map_err(no_scratch)?;
        let roots = workspace.copy_to(&copy, rewrites)?;
        Ok(Self { installer, root, environment: folder.join("environment"), folder, copy, roots })
    }

    /// Makes the environment, and returns the version of each package that the `needs` brought.
    pub(super) fn install(
        &self,
        needs: &Needs,
        notes: &mut Vec<String>,
    ) -> Result<BTreeMap<String, String>, Refusal> {
        let base = self.installer.python.as_deref().unwrap_or("python3".as_ref());
        self.python(base, &["-m", "venv", "--without-pip", &text(&self.environment)])?;
        self.install_requirements(needs)?;
        let packages = self.packages()?;
        let installed = Dependencies::installed_in(&packages);

        // Entry points, compiled parts and a project's own version need a real install.
        for project in
            needs.projects.iter().map(|it| self.copy.join(it)).filter(|it| has_a_build(it))
        {
            let arguments = ["--no-deps".to_owned(), "--editable".to_owned(), text(&project)];
            match self.installer.install(&self.environment, &arguments) {
                Err(refusal) if refusal.code == RefusalCode::Interrupted => return Err(refusal),
                Err(_) => notes.push(
                    "the project does not build, so the trial imports it from its folders"
                        .to_owned(),
                ),
                Ok(()) => {}
            }
        }
        let lines = self.roots.iter().map(|it| text(it)).filter(|it| !it.contains(['\r', '\n']));
        let lines = Vec::from_iter(lines.chain([format!("import {RECORDER}")])).join("\n");
        fs::write(packages.join(format!("{RECORDER}.py")), include_str!("renym_trial.py"))
            .and_then(|()| fs::write(packages.join(format!("{RECORDER}.pth")), lines))
            .map_err(no_scratch)?;
        Ok(installed)
    }

    fn packages(&self) -> Result<PathBuf, Refusal> {
        let asking = ["-c", "import sysconfig; print(sysconfig.get_path('purelib'))"];
        Ok(self.python(&interpreter_of(&self.environment), &asking)?.trim().into())
    }

    pub(super) fn installed(&self) -> Result<BTreeMap<String, String>, Refusal> {
        Ok(Dependencies::installed_in(&self.packages()?))
    }

    /// Gives up those pins that the installer objects to, until it has no objection or names none.
    fn install_requirements(&self, needs: &Needs) -> Result<(), Refusal> {
        let (mut pins, mut runner, file) =
            (needs.pins.clone(), needs.runner, self.folder.join("pins.txt"));
        loop {
            let lines = pins.iter().map(|(name, version)| format!("{name}=={version}\n"));
            fs::write(&file, lines.collect::<String>()).map_err(no_scratch)?;
            // Each requirement is one argument after `--`, so none can pass for an option.
            let flags = ["--constraint".to_owned(), text(&file), "--".to_owned()];
            let all = flags
                .into_iter()
                .chain(needs.firm.iter().cloned())
                .chain(runner.map(str::to_owned));
            let failure = match self.installer.install(&self.environment, &Vec::from_iter(all)) {
                Err(failure) if failure.code != RefusalCode::Interrupted => failure,
                ended => return ended,
            };
            let objection = objection(&failure.message);
            let words = objection.split(|it: char| !it.is_alphanumeric() && !"-_.".contains(it));
            let named: Vec<_> = words.map(Dependencies::normalize).collect();
            let before = pins.len();
            pins.retain(|name, _| !named.contains(name));
            if pins.len() == before
                && runner.take_if(|it| named.iter().any(|name| name == it)).is_none()
            {
                return Err(Refusal::new(failure.code, format!("\n{objection}")));
            }
        }
    }

    fn python(&self, python: &Path, arguments: &[&str]) -> Result<String, Refusal> {
        let command = Verify::new(
            text(python),
            ["-E"].iter().chain(arguments).map(|it| (*it).to_owned()).collect(),
        );
        let (printed, _) = command.ask(&self.folder, b"", 1 << 20, &self.installer.interrupt)?;
        Ok(String::from_utf8_lossy(&printed).into_owned())
    }

    /// Runs the tests in the copy. `distribution` is what no other folder may supply.
    pub(super) fn run(&self, command: &Verify, distribution: &str) -> Result<Run, Refusal> {
        let in_copy = |path: PathBuf| {
            path.strip_prefix(self.root).map_or(path.clone(), |it| self.copy.join(it))
        };
        let mut command = command.clone();
        for word in command.arguments.iter_mut().chain([&mut command.program]) {
            let (flag, value) = word.split_at(word.find('=').map_or(0, |at| at + 1));
            *word = format!("{flag}{}", text(&in_copy(value.into())));
        }
        let listed = |name| {
            env::var_os(name)
                .filter(|it| !it.is_empty())
                .map(|it| Vec::from_iter(env::split_paths(&it)))
                .unwrap_or_default()
        };
        let python = interpreter_of(&self.environment);
        let programs = python.parent().map(Path::to_owned).into_iter().chain(listed("PATH"));
        let imports = listed("PYTHONPATH").into_iter().map(in_copy);
        let imports =
            imports.filter(|it| !Dependencies::installed_in(it).contains_key(distribution));
        let joined = |all: Vec<PathBuf>| {
            env::join_paths(all).map_err(|it| no_scratch(std::io::Error::other(it)))
        };
        let (programs, imports) = (joined(programs.collect())?, joined(imports.collect())?);
        let plugins = env::var("PYTEST_PLUGINS").ok().filter(|it| !it.is_empty());
        let plugins = plugins.map_or(RECORDER.to_owned(), |it| format!("{it},{RECORDER}"));
        let log = self.folder.join("results.jsonl");
        fs::write(&log, "").map_err(no_scratch)?;
        let variables: [(&str, &OsStr); _] = [
            // Nothing outlives the copy, and compiling a library for each process is slow.
            ("PYTHONDONTWRITEBYTECODE", "".as_ref()),
            ("PATH", &programs),
            ("PYTHONPATH", &imports),
            ("VIRTUAL_ENV", self.environment.as_ref()),
            // A command that starts pip or uv must not reach the user's own environment.
            ("PIP_PYTHON", python.as_ref()),
            ("UV_PROJECT_ENVIRONMENT", self.environment.as_ref()),
            ("UV_NO_SYNC", "1".as_ref()),
            ("PWD", self.copy.as_ref()),
            ("PYTEST_PLUGINS", plugins.as_ref()),
            ("RENYM_TRIAL_ROOT", self.copy.as_ref()),
            ("RENYM_TRIAL_LOG", log.as_ref()),
        ];
        let failure = match command.run_with(&self.copy, &variables, &self.installer.interrupt) {
            Err(refusal) if refusal.code == RefusalCode::Interrupted => return Err(refusal),
            ended => {
                ended.err().map(|it| it.message.replace(&format!("{}/", text(&self.copy)), ""))
            }
        };
        Ok(Run::new(&String::from_utf8_lossy(&fs::read(log).map_err(no_scratch)?), failure))
    }
}

fn has_a_build(project: &Path) -> bool {
    let settings = fs::read_to_string(project.join("pyproject.toml")).unwrap_or_default();
    settings.contains("[build-system]") || project.join("setup.py").is_file()
}

/// What an installer has said, from its first error on. pip lists each package that it gets before that.
fn objection(said: &str) -> &str {
    let starts = ["\nERROR: ", "\nerror: ", "\n  error: ", "\n  × "]
        .into_iter()
        .filter_map(|it| said.find(it));
    said[starts.min().unwrap_or(0)..].trim_start_matches('\n')
}
