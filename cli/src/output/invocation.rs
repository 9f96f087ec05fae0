//! How renym was called, so that the commands and flags it prints work when they are pasted there.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use renym_engine::Answer;
use serde::{Deserialize, Serialize};

use crate::app::paths;
use crate::app::project::root_around;
use crate::args::{Checking, Decisions, Global, Planning, Rules};
use crate::text::quote;

/// Flags are held as shell text, each with a space before it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Invocation {
    root: PathBuf,
    current: PathBuf,
    /// `current` relative to the root, if it is inside.
    folder: Option<String>,
    /// `--project`, unless the current folder leads to the same root.
    project: String,
    python: String,
    /// The other flags that shape a plan. None of them writes.
    flags: String,
    /// The manifest, if the command named one.
    manifest: Option<String>,
    /// Whether `renym rename` with these flags would plan as this command does.
    is_repeatable: bool,
    /// How many decisions were typed. `None` if the command takes none.
    pub(super) decisions: Option<usize>,
    /// Whether adding `--observe` could settle a site.
    pub(super) can_observe: bool,
    /// The way from this dry run to a write.
    pub(super) to_write: String,
}

impl Invocation {
    pub(crate) fn new(global: &Global, root: &Path) -> Self {
        let current = Path::new(".").canonicalize().unwrap_or_else(|_| root.to_owned());
        let project = global.project.iter().filter(|_| root_around(&current) != root);
        Self {
            project: flag("project", project),
            python: flag("python", &global.python),
            flags: flag("exclude", &global.exclude),
            folder: paths::relative(root, &current),
            root: root.to_owned(),
            current,
            manifest: None,
            is_repeatable: true,
            decisions: Some(0),
            can_observe: false,
            to_write: "add --apply to write".to_owned(),
        }
    }

    pub(crate) fn planning(&mut self, args: &Planning, manifest: Option<&Path>) {
        self.keep(manifest, &args.rules, &args.decisions);
        let dirty = switch("allow-dirty", args.writing.allow_dirty);
        self.flags += &flag("max-edits", args.max_edits.map(|it| it.to_string()));
        self.flags += &flag("max-bytes", args.max_bytes.map(|it| it.to_string()));
        self.flags += &switch("pin", args.pin);
        self.flags += &switch("migration", args.migration);
        self.flags += &switch("deprecate", args.deprecate);
        self.flags += &dirty;
        if let Some(server) = &args.second_opinion {
            self.flags += &flag("second-opinion", [server]);
            self.flags += &flag("server-timeout", [args.server_timeout.as_secs_f64().to_string()]);
        }
        self.flags += &flag("observe", &args.observe);
        self.flags +=
            &flag("observe-timeout", args.observe_timeout.map(|it| it.as_secs_f64().to_string()));
        self.can_observe = args.observe.is_none() && !args.rules.strict;
        // These two conflict with `--apply`.
        let packet = || Some(args.packet.as_ref()?.join("plan.json"));
        if let Some(plan) = args.save_plan.clone().or_else(packet) {
            let Self { project, python, .. } = self;
            self.to_write =
                format!("`renym apply {}{project}{python}{dirty}` writes it", operand(&plan));
        }
    }

    pub(crate) fn checking(&mut self, args: &Checking) {
        self.keep(args.manifest.as_deref(), &args.rules, &args.decisions);
    }

    pub(crate) fn watching(&mut self) {
        self.can_observe = false;
        self.to_write = "to write, give --apply in place of --watch".to_owned();
    }

    pub(crate) fn upgrading(&mut self, has_trial: bool) {
        self.is_repeatable = false;
        if !has_trial {
            self.to_write = "add --trial 'pytest -q' --apply to try it and write".to_owned();
        }
    }

    /// A saved plan brings its own rules and decisions.
    pub(crate) fn applying(&mut self) {
        self.decisions = None;
        self.is_repeatable = false;
    }

    fn keep(&mut self, manifest: Option<&Path>, rules: &Rules, decisions: &Decisions) {
        self.manifest = manifest.map(operand);
        // No flag stands for a manifest's roots.
        self.is_repeatable = manifest.is_none();
        self.decisions = Some(decisions.0.len());
        self.flags += &flag("keep", &rules.keep);
        self.flags += &switch("strict", rules.strict);
        self.flags += &switch("prose", rules.prose);
        for (answer, site) in &decisions.0 {
            self.flags +=
                &flag(if *answer == Answer::Accept { "accept" } else { "reject" }, [site]);
        }
    }

    /// A dry run of other `pairs` under this command's flags, and then the flags `more`.
    pub(super) fn rename(&self, pairs: &[&str], more: &str) -> Option<String> {
        let Self { project, python, flags, .. } = self;
        let words: String = pairs.iter().map(|word| format!(" {}", quote(word))).collect();
        self.is_repeatable.then(|| match pairs.iter().any(|word| word.starts_with('-')) {
            true => format!("renym rename{project}{python}{flags}{more} --{words}"),
            false => format!("renym rename{words}{project}{python}{flags}{more}"),
        })
    }

    pub(super) fn why(&self, target: &str, site: &str) -> Option<String> {
        let Self { project, python, .. } = self;
        (self.is_repeatable && !target.starts_with('-'))
            .then(|| format!("renym why {} {}{project}{python}", quote(target), quote(site)))
    }

    pub(super) fn fix(&self) -> String {
        let Self { project, python, flags, .. } = self;
        let manifest = self.manifest.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
        format!("renym check --fix{manifest}{project}{python}{flags}")
    }

    pub(super) fn undo(&self, run: u64) -> String {
        format!("renym undo {run}{}", self.project)
    }

    /// `message`, with the commands that the engine advises aimed at this project.
    pub(crate) fn aim(&self, message: &str) -> String {
        ["renym undo", "renym undo --force", "renym runs"].iter().fold(
            message.to_owned(),
            |message, command| {
                message.replace(&format!("`{command}`"), &format!("`{command}{}`", self.project))
            },
        )
    }

    /// A path under the root, as it must be typed in the current folder.
    pub(super) fn path(&self, path: &str) -> String {
        let typed = match &self.folder {
            Some(folder) => {
                let folder: Vec<&str> = folder.split('/').filter(|it| !it.is_empty()).collect();
                let parts: Vec<&str> = path.split('/').collect();
                let shared = folder.iter().zip(&parts).take_while(|(a, b)| a == b).count();
                "../".repeat(folder.len() - shared) + &parts[shared..].join("/")
            }
            // A typed path is tried from the current folder first, where it could be another file.
            None if self.current.join(path).exists() => self.root.join(path).display().to_string(),
            None => path.to_owned(),
        };
        if typed.starts_with('-') { format!("./{typed}") } else { typed }
    }
}

/// ` --name VALUE` for each value.
pub(super) fn flag(name: &str, values: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let one = |value: &OsStr| {
        let joint = if value.as_encoded_bytes().starts_with(b"-") { '=' } else { ' ' };
        format!(" --{name}{joint}{}", quote(value))
    };
    values.into_iter().map(|value| one(value.as_ref())).collect()
}

fn switch(name: &str, is_on: bool) -> String {
    if is_on { format!(" --{name}") } else { String::new() }
}

/// A path that cannot be taken for a flag.
fn operand(path: &Path) -> String {
    match path.as_os_str().as_encoded_bytes().starts_with(b"-") {
        true => quote(Path::new(".").join(path)),
        false => quote(path),
    }
}
