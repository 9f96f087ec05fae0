//! The user's pip or uv, which is renym's only way to the network.

mod pip;
mod uv;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pep440_rs::Version;
use renym_engine::apply::Verify;
use renym_engine::{Dependencies, Refusal, RefusalCode, Sources};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::paths::program;
use crate::args::Tool;

/// The most that either tool may print in answer.
const MAX_ANSWER: u64 = 256 << 20;

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Release {
    pub version: Version,
    /// The reason, which may be empty, if its publisher has yanked it.
    pub withdrawn: Option<String>,
    /// Names the file that would be read, and its content.
    #[serde(skip_serializing)]
    pub file: String,
    /// Whether a download of it can be held against a hash, or needs none since it is on this disk.
    #[serde(skip_serializing)]
    pub is_checked: bool,
}

pub(crate) struct Query {
    pub name: String,
    /// Version clauses, whose oldest and newest releases are wanted beside the newest of all.
    pub ranges: Vec<String>,
}

/// The releases of a distribution that the project's Python can install, oldest first. pip gives
/// them all, and uv only those that were asked for.
pub(crate) type Releases = Vec<Release>;

pub(crate) struct Installer {
    tool: Tool,
    /// uv, or the interpreter that has pip.
    program: PathBuf,
    /// An interpreter of the user's, for uv to learn the platform from.
    host: Option<PathBuf>,
    /// The interpreter that trial environments are made from.
    pub python: Option<PathBuf>,
    /// The version of that one, with three numbers.
    pub python_version: Option<String>,
    scratch: TempDir,
    pub interrupt: Arc<AtomicBool>,
}

impl Installer {
    /// `is_named` says that the user chose the project's environment. One that was only found may be
    /// the repository's own doing, with settings of its own, so its pip is never run.
    pub(crate) fn find(
        wanted: Option<Tool>,
        project: &Dependencies,
        is_named: bool,
        interrupt: Arc<AtomicBool>,
    ) -> Result<Self, Refusal> {
        let scratch = tempfile::tempdir().map_err(no_scratch)?;
        let own = project.environment.as_deref().map(interpreter_of).filter(|it| it.is_file());
        let others = ["python3", "python"].into_iter().filter_map(program);
        let pythons: Vec<_> = own.iter().filter(|_| is_named).cloned().chain(others).collect();
        let ask = |python: &Path, code| evaluate(python, code, scratch.path(), &interrupt);
        let pip = || {
            let python = pythons.iter().find(|it| ask(it, "import pip").is_some())?;
            Some((Tool::Pip, python.clone()))
        };
        let uv = || Some((Tool::Uv, program("uv")?));
        let settings = project.environment.as_ref().map(|it| it.join("pyvenv.cfg"));
        let settings = settings.and_then(|it| std::fs::read_to_string(it).ok()).unwrap_or_default();
        let (found, missing) = match wanted {
            Some(Tool::Pip) => (pip(), "no Python on PATH has pip"),
            Some(Tool::Uv) => (uv(), "uv is not on PATH"),
            None if settings.lines().any(|it| it.starts_with("uv =")) => {
                (uv().or_else(pip), NEITHER)
            }
            None => (pip().or_else(uv), NEITHER),
        };
        let (tool, program) =
            found.ok_or_else(|| Refusal::new(RefusalCode::IndexUnavailable, missing))?;
        let host = pythons.first().cloned();
        let version = || ask(host.as_ref()?, "import sys; print(*sys.version_info[:3], sep='.')");
        let python_version = own_version(&settings, project).or_else(version);
        let python = own.or(host.clone());
        let installer = Self { tool, program, host, python, python_version, scratch, interrupt };
        match tool {
            Tool::Pip => pip::prepare(installer.scratch.path()),
            Tool::Uv => uv::prepare(installer.scratch.path()),
        }
        .map_err(no_scratch)?;
        Ok(installer)
    }

    /// For each query its releases, or why the index gave no answer.
    pub(crate) fn releases(
        &self,
        queries: &[Query],
    ) -> Result<Vec<Result<Releases, String>>, Refusal> {
        let mut all = match self.tool {
            Tool::Pip => pip::releases(self, queries),
            Tool::Uv => uv::releases(self, queries),
        }
        .map_err(|it| coded(it, RefusalCode::IndexUnavailable, "cannot ask the index"))?;
        for releases in all.iter_mut().flatten() {
            releases.sort_by(|a, b| a.version.cmp(&b.version));
            releases.dedup_by(|a, b| a.version == b.version);
        }
        Ok(all)
    }

    /// Downloads a release, checks it against the index's hash, and reads it.
    pub(crate) fn fetch(&self, name: &str, release: &Release) -> Result<Sources, Refusal> {
        let title = format!("{name} {}", release.version);
        let folder = tempfile::tempdir_in(self.scratch.path()).map_err(no_scratch)?;
        let path = match self.tool {
            Tool::Pip => pip::download(self, name, release, folder.path()),
            Tool::Uv => uv::download(self, release, folder.path()),
        }
        .map_err(|it| coded(it, RefusalCode::UnusableRelease, &format!("cannot get {title}")))?;
        Sources::read_as(&path, &title)
            .map_err(|error| Refusal::new(RefusalCode::UnusableRelease, error.message))
    }

    /// Installs into `environment`. Both tools take these `arguments`.
    pub(crate) fn install(&self, environment: &Path, arguments: &[String]) -> Result<(), Refusal> {
        match self.tool {
            Tool::Pip => pip::install(self, environment, arguments),
            Tool::Uv => uv::install(self, environment, arguments),
        }
    }

    /// What a listing leaves out.
    pub(crate) fn caveat(&self) -> &'static str {
        match self.tool {
            Tool::Pip => "",
            Tool::Uv => {
                "; uv sees only wheels here, and --installer pip also reads source distributions"
            }
        }
    }

    fn run(
        &self,
        folder: &Path,
        arguments: Vec<String>,
        input: &[u8],
    ) -> Result<(Vec<u8>, String), Refusal> {
        Verify::new(text(&self.program), arguments).ask(folder, input, MAX_ANSWER, &self.interrupt)
    }
}

const NEITHER: &str = "neither pip nor uv was found, and renym reaches an index only through them";

/// The version of the project's Python, from the `settings` of its environment if they have it whole.
fn own_version(settings: &str, project: &Dependencies) -> Option<String> {
    let mut values =
        settings.lines().filter(|it| it.starts_with("version")).filter_map(|it| it.split_once('='));
    let numbers = values
        .find_map(|(_, it)| Vec::from_iter(it.trim().split('.')).get(..3).map(|it| it.join(".")));
    // With no patch number, a release that needs a late one is offered and not hidden.
    let series = || project.python_version.as_ref().map(|it| format!("{it}.99"));
    numbers.filter(|it| it.parse::<Version>().is_ok()).or_else(series)
}

/// What `code` prints. The variables that could put the project's modules in its way are ignored.
fn evaluate(python: &Path, code: &str, folder: &Path, interrupt: &AtomicBool) -> Option<String> {
    let command = Verify::new(text(python), ["-E", "-c", code].map(str::to_owned).into());
    let (printed, _) = command.ask(folder, b"", MAX_ANSWER, interrupt).ok()?;
    Some(String::from_utf8_lossy(&printed).trim().to_owned())
}

pub(crate) fn interpreter_of(environment: &Path) -> PathBuf {
    environment.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" })
}

pub(crate) fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

pub(crate) fn no_scratch(error: std::io::Error) -> Refusal {
    Refusal::new(RefusalCode::WriteFailed, format!("cannot use a temporary folder: {error}"))
}

/// What a tool has printed, which follows the line that says how it failed.
fn output_of(failure: &Refusal) -> &str {
    failure.message.split_once('\n').map_or(&failure.message, |(_, output)| output)
}

/// A tool's `failure` under another code and heading, unless the user has interrupted it.
pub(crate) fn coded(failure: Refusal, code: RefusalCode, heading: &str) -> Refusal {
    match failure.code {
        RefusalCode::Interrupted => failure,
        _ => Refusal::new(code, format!("{heading}\n{}", output_of(&failure))),
    }
}

/// The newest of `releases` that is final, not withdrawn, and passes `test`.
pub(crate) fn newest(releases: &[Release], test: impl Fn(&Version) -> bool) -> Option<&Release> {
    offered(releases).rfind(|it| test(&it.version))
}

pub(crate) fn offered(releases: &[Release]) -> impl DoubleEndedIterator<Item = &Release> {
    releases.iter().filter(|it| it.withdrawn.is_none() && !it.version.any_prerelease())
}
