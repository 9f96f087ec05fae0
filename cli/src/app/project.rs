//! The project that a command works on: its root, its configuration, and paths typed against it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use renym_engine::{Decision, Options, Request, Site, Workspace};

use super::cache::{self, Opened};
use super::job::{Job, Task};
use super::manifest::{self, Entry, Manifest};
use super::paths::{on_path, relative};
use super::planner::Planner;
use crate::args::{self, Checking, Decisions, Global, Rules};

pub(crate) struct Project {
    /// Absolute, and free of symbolic links.
    pub root: PathBuf,
    pub options: Options,
    /// The manifest that the command named, or else the root's own.
    pub manifest: Option<Manifest>,
    /// The root's own manifest, when the command named another. Its settings still hold.
    fallback: Option<Manifest>,
    current: PathBuf,
}

impl Project {
    pub(crate) fn load(global: &Global, manifest: Option<&Path>) -> Result<Self> {
        let root = root(global)?;
        let own = Manifest::find(&root)?;
        let (manifest, fallback) = match manifest {
            Some(path) => {
                let named = Manifest::named(&root, path)?;
                let own = own.filter(|own| own.name != named.name);
                (Some(named), own)
            }
            None => (own, None),
        };
        let mut options = Options::new(&root);
        options.python = global.python.as_deref().map(python).transpose()?;
        options.jobs = global.jobs;
        options.budgets = budgets()?;
        if !global.no_cache && !cache::is_turned_off() {
            options.cache = cache::of_user()?;
        }
        options.cache.iter_mut().for_each(|it| it.trusts_metadata = false);
        for manifest in fallback.iter().chain(&manifest) {
            options.roots.extend(manifest.settings.roots());
            options.exclude.extend(manifest.settings.exclude());
            for path in &manifest.settings.libraries {
                let text = std::fs::read_to_string(root.join(path));
                let text = text.with_context(|| {
                    format!("cannot read the library model `{path}` that {} names", manifest.name)
                })?;
                renym_engine::check_model(path, &text).map_err(|it| {
                    manifest::fault(path, u32::try_from(it.line).ok(), &it.message)
                })?;
                options.libraries.push(path.clone());
            }
        }
        options.exclude.extend(global.exclude.iter().cloned());
        let current = Path::new(".").canonicalize().unwrap_or_else(|_| root.clone());
        Ok(Self { root, options, manifest, fallback, current })
    }

    /// Takes typed paths from the root alone, for a client that does not know the current folder.
    pub(crate) fn at_root(self) -> Self {
        Self { current: self.root.clone(), ..self }
    }

    /// Every file is read. The cache only spares the parsing of bytes that it has seen.
    pub(crate) fn open(&self) -> Result<Opened> {
        Ok(Opened::new(Workspace::open(&self.options)?))
    }

    /// For a command that writes nothing. Files whose metadata is unchanged are not read again.
    pub(crate) fn open_to_read(&self) -> Result<Opened> {
        let mut options = self.options.clone();
        options.cache.iter_mut().for_each(|it| it.trusts_metadata = true);
        Ok(Opened::new(Workspace::open(&options)?))
    }

    pub(crate) fn require_manifest(&self) -> Result<&Manifest> {
        self.manifest.as_ref().with_context(|| {
            format!(
                "`{}` has no {} and no [tool.renym] in {}; `renym rename TARGET NEW --save` starts one",
                self.root.display(),
                manifest::FILE_NAME,
                manifest::PYPROJECT,
            )
        })
    }

    /// Where the manifest is, or would be made.
    pub(crate) fn manifest_path(&self) -> PathBuf {
        self.manifest
            .as_ref()
            .map_or_else(|| self.root.join(manifest::FILE_NAME), |it| it.path.clone())
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        self.manifest.as_ref().map_or(&[], |it| &it.entries)
    }

    fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.fallback.iter().chain(&self.manifest)
    }

    pub(crate) fn job(&self, task: Task) -> Job {
        Job { task, planner: self.planner() }
    }

    /// The job of `check` and `watch`.
    pub(crate) fn check(&self, args: &Checking) -> Result<Job> {
        Ok(self.job(Task::Check {
            rules: self.request(&args.rules, &args.decisions)?,
            entries: self.entries().to_vec(),
        }))
    }

    pub(crate) fn planner(&self) -> Planner {
        Planner { shields: self.manifests().map(Manifest::shield).collect() }
    }

    /// A request with no changes yet, under the manifest's rules and the command line's.
    pub(crate) fn request(&self, rules: &Rules, decisions: &Decisions) -> Result<Request> {
        let mut request = self.configured_request();
        request.keep.extend(rules.keep.iter().cloned());
        request.strict |= rules.strict;
        request.prose |= rules.prose;
        for (answer, site) in &decisions.0 {
            request.decisions.push(Decision::new(*answer, self.site(site)?));
        }
        Ok(request)
    }

    pub(crate) fn configured_request(&self) -> Request {
        let mut request = Request::default();
        for Manifest { settings, .. } in self.manifests() {
            request.keep.extend(settings.keep());
            request.strict |= settings.strict;
            request.prose |= settings.prose;
        }
        request
    }

    /// Makes the file in a target, or a module that is given by its path, root-relative.
    pub(crate) fn target(&self, typed: &str) -> String {
        let is_path = typed.contains(std::path::is_separator) || typed.ends_with(".py");
        let resolved = match typed.parse() {
            Ok(Site::Position(path, line, column)) => {
                self.existing(&path).map(|path| format!("{path}:{line}:{column}"))
            }
            Ok(Site::Line(path, line)) => self.existing(&path).map(|path| format!("{path}:{line}")),
            _ if let Some((path, names)) = typed.split_once("::") => {
                self.existing(path).map(|path| format!("{path}::{names}"))
            }
            _ if is_path => self.existing(typed),
            _ => None,
        };
        resolved.unwrap_or_else(|| typed.to_owned())
    }

    pub(crate) fn site(&self, typed: &str) -> Result<Site> {
        let file = |path: String| self.existing(&path).unwrap_or(path);
        let Ok(site) = typed.parse();
        Ok(match site {
            Site::Position(path, line, column) => Site::Position(file(path), line, column),
            Site::Line(path, line) => Site::Line(file(path), line),
            Site::Glob(glob) => Site::Glob(match self.existing(&glob) {
                Some(path) if path.is_empty() => "**".to_owned(),
                Some(path) if self.root.join(&path).is_dir() => globset::escape(&path) + "/**",
                Some(path) => globset::escape(&path),
                None => args::glob(&glob)?,
            }),
            Site::Group(_) if let Some(path) = self.existing(typed) => {
                self.site(&format!("{}/{path}", self.root.display()))?
            }
            other => other,
        })
    }

    /// The root-relative form of a path that exists, tried from the current folder, then the root.
    fn existing(&self, typed: &str) -> Option<String> {
        let candidates = [self.current.join(typed), self.root.join(typed)];
        candidates.iter().filter(|it| it.exists()).find_map(|path| relative(&self.root, path))
    }
}

pub(crate) fn root(global: &Global) -> Result<PathBuf> {
    if let Some(typed) = &global.project {
        let root = typed.canonicalize();
        let root =
            root.with_context(|| format!("cannot open the project `{}`", typed.display()))?;
        if !root.is_dir() {
            bail!("the project `{}` is not a folder", typed.display());
        }
        return Ok(root);
    }
    let current = Path::new(".").canonicalize().context("cannot open the current folder")?;
    Ok(root_around(&current))
}

/// The root of the project that the folder `current` belongs to.
pub(crate) fn root_around(current: &Path) -> PathBuf {
    let nearest = |names: &[&str]| {
        current.ancestors().find(|folder| names.iter().any(|name| folder.join(name).exists()))
    };
    let found = nearest(&[".git"]).or_else(|| nearest(&[manifest::FILE_NAME, manifest::PYPROJECT]));
    found.unwrap_or(current).to_owned()
}

/// Links are left unresolved, since an environment's interpreter is a link out of it.
fn python(typed: &Path) -> Result<PathBuf> {
    let is_bare_name = typed.components().count() == 1 && !typed.exists();
    match is_bare_name.then(|| on_path(typed)).flatten() {
        Some(path) => Ok(path),
        None => std::path::absolute(typed).context("cannot resolve --python"),
    }
}

/// The limits that `RENYM_BUDGET` sets, as in `files=500,steps=100000`.
fn budgets() -> Result<Vec<(String, u32)>> {
    let text = std::env::var_os("RENYM_BUDGET").unwrap_or_default();
    let entry = |entry: &str| {
        let parsed = entry
            .split_once('=')
            .and_then(|(name, value)| Some((name.trim().to_owned(), value.trim().parse().ok()?)));
        parsed.with_context(|| {
            format!("RENYM_BUDGET has `{}`, which is not NAME=NUMBER", entry.escape_debug())
        })
    };
    text.to_string_lossy().split(',').filter(|it| !it.trim().is_empty()).map(entry).collect()
}
