//! pip, by way of `with_pip.py`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use renym_engine::{Refusal, RefusalCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Installer, Query, Release, Releases, interpreter_of, text};

const SCRIPT: &str = "with_pip.py";

pub(super) fn prepare(scratch: &Path) -> io::Result<()> {
    fs::write(scratch.join(SCRIPT), include_str!("with_pip.py"))
}

/// Runs in the current folder, from which the user's settings may name paths. Since the script lies
/// elsewhere and `-E` sets `PYTHONPATH` aside, Python imports nothing from the project.
fn run(installer: &Installer, mut task: Value) -> Result<Vec<u8>, Refusal> {
    task["python_version"] = json!(installer.python_version);
    let script = text(&installer.scratch.path().join(SCRIPT));
    Ok(installer.run(Path::new("."), vec!["-E".to_owned(), script], task.to_string().as_bytes())?.0)
}

fn ask<T: DeserializeOwned>(installer: &Installer, task: Value) -> Result<T, Refusal> {
    serde_json::from_slice(&run(installer, task)?).map_err(|error| {
        Refusal::new(RefusalCode::IndexUnavailable, format!("pip's answer cannot be read: {error}"))
    })
}

pub(super) fn releases(
    installer: &Installer,
    queries: &[Query],
) -> Result<Vec<Result<Releases, String>>, Refusal> {
    #[derive(Deserialize)]
    struct Listing {
        releases: Vec<Value>,
        failure: Option<String>,
    }
    let names = Vec::from_iter(queries.iter().map(|it| &it.name));
    let listings: Vec<Listing> = ask(installer, json!({ "task": "list", "names": names }))?;
    // Older pips also offer versions that follow no standard.
    let releases = |all: Vec<Value>| all.into_iter().flat_map(serde_json::from_value).collect();
    Ok(listings.into_iter().map(|it| it.failure.map_or(Ok(releases(it.releases)), Err)).collect())
}

pub(super) fn download(
    installer: &Installer,
    name: &str,
    release: &Release,
    folder: &Path,
) -> Result<PathBuf, Refusal> {
    ask(
        installer,
        json!({ "task": "download", "name": name, "file": release.file, "folder": text(folder) }),
    )
}

pub(super) fn install(
    installer: &Installer,
    environment: &Path,
    arguments: &[String],
) -> Result<(), Refusal> {
    let (python, environment) = (text(&interpreter_of(environment)), text(environment));
    let task = json!({ "task": "install", "environment": environment, "python": python, "arguments": arguments });
    run(installer, task).map(drop)
}
