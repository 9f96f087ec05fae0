//! What crosses the socket. It is private to one build of renym.
//!
//! The client sends one line of JSON. The server sends an empty line now and then while it works,
//! then one line of JSON, then the bytes for standard output.

use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use renym_engine::Options;
use serde::{Deserialize, Serialize};

use crate::app::job::{Job, Work};
use crate::app::paths;
use crate::exit::Exit;
use crate::output::View;

pub(super) const HEARTBEAT: Duration = Duration::from_millis(200);
/// A peer that says nothing for this long is taken for stuck.
pub(super) const SILENCE: Duration = Duration::from_millis(1500);

#[derive(Serialize, Deserialize)]
pub(crate) enum Question {
    Status,
    Stop,
    Answer(Box<Query>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Query {
    pub identity: Identity,
    pub job: Job,
    pub view: View,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    Status(Status),
    Answer { exit: Exit, stderr: String, work: Work, length: usize },
    Declined,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Status {
    pub pid: u32,
    pub version: String,
    /// Whether the server is a `watch`, which only its own terminal stops.
    pub watch: bool,
    pub polling: bool,
    pub answers: u64,
    pub identity: String,
}

/// Everything besides the files that an answer depends on. Both sides must agree on it.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Identity {
    build: String,
    root: PathBuf,
    environment: Vec<Option<PathBuf>>,
    roots: Vec<String>,
    exclude: Vec<String>,
    include: Vec<String>,
    libraries: Vec<String>,
    budgets: Vec<(String, u32)>,
}

impl Identity {
    /// `build` is what [`build`] gave when the process started.
    pub(crate) fn new(build: &str, options: &Options) -> Self {
        let mut environment = vec![options.python.clone()];
        if options.python.is_none() {
            let variables = ["VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PYTHONPATH"];
            environment.extend(variables.map(|name| std::env::var_os(name).map(PathBuf::from)));
            environment.extend(["python3", "python"].map(paths::on_path));
        }
        Self {
            build: build.to_owned(),
            root: options.root.clone(),
            environment,
            roots: options.roots.clone(),
            exclude: options.exclude.clone(),
            include: options.include.clone(),
            libraries: options.libraries.clone(),
            budgets: options.budgets.clone(),
        }
    }

    pub(crate) fn digest(&self) -> String {
        let bytes = serde_json::to_vec(self).unwrap_or_default();
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&bytes))
    }
}

/// Tells this executable from any other, a rebuild of the same version included.
pub(crate) fn build() -> String {
    let file = std::env::current_exe().and_then(std::fs::metadata).ok();
    let stamp = file
        .map(|it| (it.len(), it.modified().ok().map(|time| time.duration_since(UNIX_EPOCH).ok())));
    format!("{} {stamp:?}", env!("CARGO_PKG_VERSION"))
}
