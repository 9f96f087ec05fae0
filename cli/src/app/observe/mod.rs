//! `--observe`: runs the user's command with the recorder, and collects what that saw.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::{env, fs};

use anyhow::{Result, anyhow, bail};
use renym_engine::apply::Verify;
use renym_engine::{ObservationError, Observations, Probes};

macro_rules! files {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!($path))),*] };
}

const RECORDER: &[(&str, &str)] = &files![
    "sitecustomize.py",
    "renym_recorder/__init__.py",
    "renym_recorder/hooks.py",
    "renym_recorder/loading.py",
    "renym_recorder/rewriting.py",
    "renym_recorder/run.py",
    "renym_recorder/sites.py",
    "renym_recorder/target.py",
    "renym_recorder/traps.py",
    "renym_recorder/watch.py",
];

/// Python's warnings and logging skip the frames of a file with these two words in its path.
const FOLDER_PREFIX: &str = "renym-importlib_bootstrap-";

/// Runs `command` in `root`. An error says why nothing of that run may be used.
pub(crate) fn record(
    command: &Verify,
    root: &Path,
    probes: &Probes,
    interrupt: &AtomicBool,
) -> Result<Observations> {
    let temporary = tempfile::Builder::new().prefix(FOLDER_PREFIX).tempdir()?;
    let folder = temporary.path();
    fs::create_dir(folder.join("renym_recorder"))?;
    RECORDER.iter().try_for_each(|(path, text)| fs::write(folder.join(path), text))?;
    fs::write(folder.join("probes.json"), serde_json::to_vec(probes)?)?;
    let earlier = env::var_os("PYTHONPATH").filter(|it| !it.is_empty());
    let paths = earlier.iter().flat_map(env::split_paths);
    let paths = env::join_paths(std::iter::once(folder.to_owned()).chain(paths))?;
    let ran = command.run_with(root, &[("PYTHONPATH", &paths)], interrupt);

    let mut log = String::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|it| it == "log") {
            log += &String::from_utf8_lossy(&fs::read(path)?);
        }
    }
    if let Err(failure) = ran {
        let doubt =
            "\nif it passes without renym, the tests depend on something that the recorder changes";
        bail!("{failure}{}", if log.is_empty() { "" } else { doubt });
    }
    probes.observations(&log).map_err(|error| match error {
        ObservationError::NeverLoaded => anyhow!(
            "{error}: `{}` must start Python 3.9 or later with `PYTHONPATH` as it is, and without -E, -I or -S",
            command.program
        ),
        _ => error.into(),
    })
}
