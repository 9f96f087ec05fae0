//! Pinned public projects. pip downloads them, and they are checked by hash before they are opened.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use sha2::{Digest, Sha256};

use crate::measure;

const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

#[derive(Clone, Copy)]
pub(crate) struct Release {
    pub name: &'static str,
    pub version: &'static str,
    pub sha256: &'static str,
    pub form: Form,
}

#[derive(Clone, Copy)]
pub(crate) enum Form {
    Source,
    /// With a Python version that the wheel accepts, which need not be installed.
    Wheel(&'static str),
}

impl Release {
    pub(crate) fn label(&self) -> String {
        format!("{}-{}", self.name, self.version)
    }
}

pub(crate) struct Cache(PathBuf);

impl Cache {
    pub(crate) fn open(folder: Option<&Path>) -> Result<Self> {
        let folder = match folder {
            Some(folder) => folder.to_owned(),
            None => etcetera::choose_base_strategy()?.cache_dir().join("renym-bench"),
        };
        fs::create_dir_all(&folder)?;
        Ok(Self(folder.canonicalize()?))
    }

    /// The unpacked files of `release`.
    pub(crate) fn tree(&self, release: &Release) -> Result<PathBuf> {
        let tree = self.0.join(release.label());
        if tree.exists() {
            return Ok(tree);
        }
        let archive = File::open(self.archive(release)?)?;
        // The tree appears by one rename, so an interrupted run cannot leave half of it.
        let staging = tempfile::tempdir_in(&self.0)?;
        let unpacked = staging.path().join(release.label());
        match release.form {
            Form::Wheel(_) => zip::ZipArchive::new(archive)?.extract(&unpacked)?,
            Form::Source => {
                tar::Archive::new(flate2::read::GzDecoder::new(archive)).unpack(&staging)?
            }
        }
        fs::rename(unpacked, &tree)?;
        Ok(tree)
    }

    fn archive(&self, release: &Release) -> Result<PathBuf> {
        let (suffix, flags) = match release.form {
            Form::Source => (".tar.gz", vec!["--no-binary", release.name]),
            Form::Wheel(python) => {
                ("-py3-none-any.whl", vec!["--only-binary", ":all:", "--python-version", python])
            }
        };
        let archive = self.0.join(release.label() + suffix);
        if !archive.exists() {
            eprintln!("downloading {}", release.label());
            // pip runs a source archive's build script, so it too must check the hash first.
            let Release { name, version, sha256, .. } = release;
            let pin = tempfile::NamedTempFile::new()?;
            fs::write(&pin, format!("{name}=={version} --hash=sha256:{sha256}\n"))?;
            let mut pip = Command::new(self.environment("pip", &[])?.python());
            pip.args(["-m", "pip", "download", "--no-deps", "--dest"]).arg(&self.0);
            measure::output(pip.args(flags).arg("--requirement").arg(pin.path()))?;
        }
        let bytes = fs::read(&archive).with_context(|| format!("cannot read {archive:?}"))?;
        let hash: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        ensure!(hash == release.sha256, "{archive:?} does not have its pinned hash; delete it");
        Ok(archive)
    }

    /// A virtual environment with `packages`, so that no tool sees those of the machine.
    pub(crate) fn environment(&self, name: &str, packages: &[&str]) -> Result<Environment> {
        let environment = Environment(self.0.join(format!("environment-{name}")));
        let (receipt, contents) = (environment.0.join("packages.txt"), packages.join("\n"));
        if fs::read_to_string(&receipt).ok().as_ref() != Some(&contents) {
            measure::output(
                Command::new(PYTHON).args(["-m", "venv", "--clear"]).arg(&environment.0),
            )?;
            if !packages.is_empty() {
                let mut pip = Command::new(environment.python());
                measure::output(pip.args(["-m", "pip", "install"]).args(packages))?;
            }
            fs::write(receipt, contents)?;
        }
        Ok(environment)
    }
}

/// A virtual environment's folder.
#[derive(Clone)]
pub(crate) struct Environment(pub PathBuf);

impl Environment {
    pub(crate) fn python(&self) -> PathBuf {
        self.0.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" })
    }
}
