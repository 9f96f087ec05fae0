//! The Python files of a release, from a folder or an archive.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use tempfile::TempDir;

use super::reader::BESIDE;
use crate::pack::PackError;
use crate::workspace::{MAX_FILE_SIZE, paths};

/// How much source a release may have, in how many files.
const MAX_BYTES: usize = 512 << 20;
const MAX_FILES: usize = 100_000;
/// How much a source distribution may unpack to. What is not wanted must still be read past.
const MAX_STREAM: u64 = 2 << 30;

/// The Python files and the metadata of one release of a library. Nothing of it is ever run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sources {
    /// What messages call it.
    pub(crate) name: String,
    /// By paths that cannot leave a folder.
    files: BTreeMap<String, ByteBuf>,
    size: usize,
}

impl Sources {
    /// Reads a source folder, a package's folder, a wheel or a source distribution. Links in an
    /// archive are left out, as are paths that would leave its folder.
    pub fn read(path: &Path) -> Result<Self, PackError> {
        Self::read_as(path, &path.display().to_string())
    }

    /// [`Sources::read`], with a `title` for messages in place of the path.
    pub fn read_as(path: &Path, title: &str) -> Result<Self, PackError> {
        let mut sources = Self { name: title.to_owned(), ..Self::default() };
        let name = path.to_string_lossy().to_lowercase();
        let read = match path.is_dir() {
            true => sources.add_folder(path),
            false if name.ends_with(".tar.gz") || name.ends_with(".tgz") => sources.add_tar(path),
            false => sources.add_zip(path),
        };
        read.map_err(|error| sources.fault(&error))?;
        if !path.is_dir() && !name.ends_with(".whl") {
            sources.strip_outer_folder();
        }
        Ok(sources)
    }

    /// Whether it has any Python file. A release that is all compiled code has none.
    pub fn has_python(&self) -> bool {
        self.files.keys().any(|it| paths::is_python(it))
    }

    pub(crate) fn fault(&self, why: &dyn Display) -> PackError {
        PackError::new(format!("cannot read `{}`: {why}", self.name))
    }

    fn add(&mut self, path: &Path, content: impl Read) -> io::Result<()> {
        let parts = path.components().filter(|it| *it != Component::CurDir).map(|it| match it {
            Component::Normal(part) => part.to_str().filter(|it| !it.contains(['\\', ':', '\0'])),
            _ => None,
        });
        let Some(path) = parts.collect::<Option<Vec<_>>>().map(|it| it.join("/")) else {
            return Ok(());
        };
        let is_metadata =
            ["METADATA", "PKG-INFO", "pyproject.toml", "setup.cfg"].contains(&paths::name(&path));
        if paths::is_python(&path) || is_metadata {
            let mut bytes = Vec::new();
            self.size += content.take(MAX_FILE_SIZE as u64 + 1).read_to_end(&mut bytes)?;
            self.files.insert(path, bytes.into());
        }
        match self.size > MAX_BYTES || self.files.len() > MAX_FILES {
            true => Err(io::Error::other(format!(
                "its sources are past the limit of {} MiB and {MAX_FILES} files",
                MAX_BYTES >> 20
            ))),
            false => Ok(()),
        }
    }

    fn add_folder(&mut self, folder: &Path) -> io::Result<()> {
        let folder = folder.canonicalize()?;
        // A package's modules are named from the folder above it.
        let above = folder.parent().filter(|_| folder.join("__init__.py").is_file());
        let is_environment = |it: &ignore::DirEntry| it.path().join("pyvenv.cfg").exists();
        let mut walk = ignore::WalkBuilder::new(&folder);
        walk.standard_filters(false).hidden(true).filter_entry(move |it| !is_environment(it));
        for entry in walk.build() {
            let path = entry.map_err(io::Error::other)?.into_path();
            if path.is_file() {
                let name = path.strip_prefix(above.unwrap_or(&folder)).map_err(io::Error::other)?;
                self.add(name, File::open(&path)?)?;
            }
        }
        Ok(())
    }

    fn add_zip(&mut self, path: &Path) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(File::open(path)?).map_err(|_| {
            io::Error::other("it is neither a folder nor a wheel nor a source distribution")
        })?;
        for position in 0..archive.len() {
            let entry = archive.by_index(position)?;
            if entry.is_file() {
                self.add(Path::new(&entry.name().to_owned()), entry)?;
            }
        }
        Ok(())
    }

    fn add_tar(&mut self, path: &Path) -> io::Result<()> {
        let stream = flate2::read::GzDecoder::new(File::open(path)?).take(MAX_STREAM);
        for entry in tar::Archive::new(stream).entries()? {
            let entry = entry?;
            if entry.header().entry_type().is_file() {
                let path = entry.path()?.into_owned();
                self.add(&path, entry)?;
            }
        }
        Ok(())
    }

    /// A source distribution holds one folder, which is the project's.
    fn strip_outer_folder(&mut self) {
        let inner = |(path, bytes): (String, _)| Some((path.split_once('/')?.1.to_owned(), bytes));
        self.files = std::mem::take(&mut self.files).into_iter().filter_map(inner).collect();
    }

    /// A temporary folder with the files as they would be installed, and the metadata.
    pub(crate) fn unpacked(&self) -> Result<TempDir, PackError> {
        let is_package = |name: &str| self.files.contains_key(&format!("{name}/__init__.py"));
        let write = || {
            let folder = tempfile::tempdir()?;
            for (path, bytes) in &self.files {
                let path = match path.split_once('/') {
                    Some((top @ ("src" | "lib"), inner)) if !is_package(top) => inner,
                    _ => path,
                };
                if path
                    .split_once('/')
                    .is_none_or(|(top, _)| !BESIDE.contains(&&*top.to_lowercase()))
                {
                    fs::create_dir_all(folder.path().join(paths::parent(path)))?;
                    fs::write(folder.path().join(path), bytes)?;
                }
            }
            Ok(folder)
        };
        write().map_err(|error: io::Error| self.fault(&error))
    }
}
