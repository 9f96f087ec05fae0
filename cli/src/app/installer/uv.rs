//! uv. It runs in the scratch folder, so that it finds none of the repository's settings.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rayon::prelude::*;
use renym_engine::{Refusal, RefusalCode};

use super::{Installer, Query, Release, Releases, interpreter_of, no_scratch, output_of, text};

const AT_ONCE: usize = 8;

/// uv looks for a project's settings in every folder above, until it finds some.
pub(super) fn prepare(scratch: &Path) -> io::Result<()> {
    fs::write(scratch.join("uv.toml"), "")
}

fn pip(installer: &Installer, words: &[&str], input: &str) -> Result<(Vec<u8>, String), Refusal> {
    let all = ["pip"].iter().chain(&words[..1]).chain(&["--no-python-downloads", "--color=never"]);
    let all = all.chain(&words[1..]).map(|it| (*it).to_owned());
    installer.run(installer.scratch.path(), all.collect(), input.as_bytes())
}

/// The flags with which uv takes wheels for the project's Python, and builds nothing.
fn only_wheels(installer: &Installer) -> Vec<&str> {
    let host = installer.host.iter().filter_map(|it| it.to_str()).flat_map(|it| ["--python", it]);
    let version = installer.python_version.iter().flat_map(|it| ["--python-version", it]);
    ["--only-binary=:all:"].into_iter().chain(host).chain(version).collect()
}

pub(super) fn releases(
    installer: &Installer,
    queries: &[Query],
) -> Result<Vec<Result<Releases, String>>, Refusal> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(AT_ONCE).build();
    let pool = pool.map_err(|it| Refusal::new(RefusalCode::InternalError, it.to_string()))?;
    let answer = |query| match releases_of(installer, query) {
        Err(refusal) if refusal.code == RefusalCode::Interrupted => Err(refusal),
        other => Ok(other.map_err(|it| output_of(&it).to_owned())),
    };
    pool.install(|| queries.par_iter().map(answer).collect())
}

fn releases_of(installer: &Installer, query: &Query) -> Result<Releases, Refusal> {
    let is_exact = |range: &str| range.starts_with("==") && !range.contains(['*', ',']);
    let newest =
        [""].into_iter().chain(query.ranges.iter().map(|it| &**it)).map(|it| (it, "highest"));
    let oldest = query.ranges.iter().filter(|it| !is_exact(it)).map(|it| (&**it, "lowest"));
    let one = |(range, end)| resolve(installer, &format!("{}{range}", query.name), end).transpose();
    newest.chain(oldest).filter_map(one).collect()
}

fn resolve(
    installer: &Installer,
    requirement: &str,
    end: &str,
) -> Result<Option<Release>, Refusal> {
    let words =
        ["compile", "-", "--no-deps", "--format=pylock.toml", "--no-header", "--resolution", end];
    let (lock, log) =
        match pip(installer, &[&words[..], &only_wheels(installer)].concat(), requirement) {
            Ok((lock, log)) => (String::from_utf8_lossy(&lock).into_owned(), log),
            Err(failure) => {
                let is_cut_off =
                    ["index lookups were disabled", "could not be queried", "network was disabled"];
                let is_absent = failure.message.contains("No solution found")
                    && !is_cut_off.iter().any(|it| failure.message.contains(it));
                return if is_absent { Ok(None) } else { Err(failure) };
            }
        };
    let read = || {
        let table: toml::Table = lock.parse().ok()?;
        let package = table.get("packages")?.get(0)?;
        let has_hash = |it: &toml::Value| {
            it.get("path").is_some()
                || it.get("hashes").and_then(|it| it.as_table()).is_some_and(|it| !it.is_empty())
        };
        let is_checked = package.get("wheels")?.as_array()?.iter().all(has_hash);
        Some((package.get("version")?.as_str()?.parse().ok()?, is_checked))
    };
    let reason = |rest: &str| {
        rest.lines().next().and_then(|it| it.split('"').nth(1)).unwrap_or_default().to_owned()
    };
    let withdrawn = log.split_once("is yanked").map(|(_, rest)| reason(rest));
    Ok(read().map(|(version, is_checked)| Release {
        version,
        withdrawn,
        is_checked,
        file: lock.clone(),
    }))
}

/// Unpacks the wheel that the release's lock file names. uv holds it against the hash there.
pub(super) fn download(
    installer: &Installer,
    release: &Release,
    folder: &Path,
) -> Result<PathBuf, Refusal> {
    // A path in the lock file counts from the folder in which it was made.
    fs::write(installer.scratch.path().join("pylock.toml"), &release.file).map_err(no_scratch)?;
    let words = ["install", "--target", &text(folder), "--link-mode=copy", "-r", "pylock.toml"];
    pip(installer, &[&words[..], &only_wheels(installer)].concat(), "").map(|_| folder.to_owned())
}

pub(super) fn install(
    installer: &Installer,
    environment: &Path,
    arguments: &[String],
) -> Result<(), Refusal> {
    // A project's `[tool.uv.sources]` may name an index.
    let words = ["install", "--no-sources", "--python", &text(&interpreter_of(environment))];
    let words: Vec<_> = words.into_iter().chain(arguments.iter().map(String::as_str)).collect();
    pip(installer, &words, "").map(drop)
}
