//! What to watch while a project's code runs, and what was seen. Both are data: the caller runs the code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::report::{Refusal, RefusalCode};
use crate::request::Change;

/// The places that a recorder must watch for one request. Its JSON is for renym's own recorder, and
/// is no stored format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Probes {
    pub(crate) root: PathBuf,
    /// One for each rename of the job.
    pub(crate) watches: Vec<Watch>,
    /// The files whose spellings of the names the plan accounts for.
    pub(crate) files: BTreeSet<Arc<str>>,
    pub(crate) probes: Vec<Probe>,
    #[serde(skip)]
    pub(crate) changes: Vec<Change>,
    /// The hash of each file with a probe.
    #[serde(skip)]
    pub(crate) digests: BTreeMap<Arc<str>, u128>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Watch {
    pub(crate) name: String,
    /// Whether the target can stand after a dot.
    pub(crate) is_attribute: bool,
    /// The files of the modules that are the target.
    pub(crate) modules: Vec<Arc<str>>,
    /// The longer texts in which the plan may edit the name. What is cut from them follows the rename.
    pub(crate) texts: BTreeSet<String>,
    /// Whether the plan may edit the argument of an `attrgetter` or a `methodcaller`.
    pub(crate) has_getter: bool,
}

/// A site to watch, or a definition to know again.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Probe {
    pub(crate) watch: usize,
    pub(crate) kind: ProbeKind,
    pub(crate) path: Arc<str>,
    /// As Python's `ast` counts: where an attribute ends, or where any other site or its import
    /// statement starts. A definition has only a line, and line 0 is the end of the module.
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) verdict: Claim,
    /// A definition's qualified name, or the module that an import has named so far.
    pub(crate) scope: String,
    /// A site's offset.
    #[serde(skip)]
    pub(crate) offset: Option<u32>,
    /// A definition's title, and its name as a target if it can be one.
    #[serde(skip)]
    pub(crate) names: (String, Option<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ProbeKind {
    Attribute,
    Keyword,
    Variable,
    /// A part of an import's path.
    Module,
    /// The name after `import` in a `from` statement.
    Member,
    /// The string in `getattr(x, "name")` and its kin.
    Lookup,
    /// Any other string that is the name and stays. It must not be what reaches the target.
    String,
    /// Likewise a keyword that stays,
    Label,
    /// and the `__name__` of a function that keeps it.
    Namesake,
    Class,
    Function,
    Global,
}

/// What analysis makes of a probe's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Claim {
    Target,
    Other,
    Open,
}

/// One line of a recorder's log.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    /// The recorder has put its probes into this file, or with no path has started.
    Loaded(String),
    /// The site, what it met, the probe of that definition or -1, a title, and a file.
    Met(usize, Met, i64, String, String),
    Use(Use),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Met {
    Target,
    /// Something that spells the name in its own definition.
    Other,
    /// Something whose name may or may not follow the target's, such as a mock.
    Unknown,
    /// Something without the name.
    Nothing,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Meeting {
    pub(crate) met: Met,
    pub(crate) title: String,
    /// Where it is defined.
    pub(crate) path: String,
    /// Its member of the name, as a target.
    pub(crate) target: Option<String>,
}

/// A lookup of the target that the plan would not follow.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub(crate) struct Use {
    pub(crate) watch: usize,
    /// Files and lines, from the code that looks it up outwards.
    pub(crate) stack: Vec<(String, u32)>,
    /// Whether that code has the name in it, rather than computing it.
    pub(crate) is_spelled: bool,
}

/// What the [`Probes`] of a request met in a run. They hold only for the same changes, and for as
/// long as the probed files keep their bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Observations {
    pub(crate) changes: Vec<Change>,
    pub(crate) digests: BTreeMap<Arc<str>, u128>,
    /// By file, rename and offset. A site that never ran has an empty set.
    pub(crate) sites: BTreeMap<(Arc<str>, usize, u32), BTreeSet<Meeting>>,
    /// The renames whose target any site has met.
    pub(crate) exercised: BTreeSet<usize>,
    pub(crate) uses: BTreeSet<Use>,
    /// The probed files that ran.
    pub(crate) loaded: BTreeSet<String>,
}

impl Observations {
    /// `digest` gives a file's hash as it is now.
    pub(crate) fn check_pins(&self, digest: impl Fn(&str) -> Option<u128>) -> Result<(), Refusal> {
        let changed = self.digests.iter().find(|(path, was)| digest(path) != Some(**was));
        changed.map_or(Ok(()), |(path, _)| {
            let message = format!("`{path}` is no longer as it was when the observed run began");
            Err(Refusal::new(RefusalCode::StalePlan, message))
        })
    }
}

/// Why a recorder's log gives no observations.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ObservationError {
    /// The log is empty.
    #[error("the recorder never loaded")]
    NeverLoaded,
    /// A line is cut short, or is of other probes.
    #[error("the recorder's log is damaged")]
    Damaged,
}

impl Probes {
    /// Reads the `log` that a recorder of these probes has written.
    pub fn observations(&self, log: &str) -> Result<Observations, ObservationError> {
        let key = |it: &Probe| (Arc::clone(&it.path), it.watch, it.offset.unwrap_or(0));
        let is_site = |it: &&Probe| it.offset.is_some();
        let mut all = Observations {
            changes: self.changes.clone(),
            digests: self.digests.clone(),
            sites: self.probes.iter().filter(is_site).map(|it| (key(it), [].into())).collect(),
            ..Observations::default()
        };
        for line in log.lines() {
            match serde_json::from_str(line).map_err(|_| ObservationError::Damaged)? {
                Record::Loaded(path) => _ = all.loaded.insert(path),
                Record::Use(it) if it.watch < self.watches.len() => _ = all.uses.insert(it),
                Record::Use(_) => return Err(ObservationError::Damaged),
                Record::Met(site, met, definition, title, path) => {
                    let meeting = match usize::try_from(definition).map(|it| self.probes.get(it)) {
                        Ok(Some(Probe { names: (title, target), path, .. })) => {
                            let (title, target) = (format!("`{title}`"), target.clone());
                            Meeting { met, title, path: path.to_string(), target }
                        }
                        _ => Meeting { met, title, path, target: None },
                    };
                    let known = self.probes.get(site).and_then(|it| all.sites.get_mut(&key(it)));
                    known.ok_or(ObservationError::Damaged)?.insert(meeting);
                }
            }
        }
        let with_target = all.sites.iter().filter(|it| it.1.iter().any(|it| it.met == Met::Target));
        all.exercised = with_target.map(|((_, watch, _), _)| *watch).collect();
        if all.loaded.remove("") { Ok(all) } else { Err(ObservationError::NeverLoaded) }
    }
}
