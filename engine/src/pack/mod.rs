//! Packs: what a library renamed between two releases, as data.
//!
//! A [`Migration`](crate::Migration) follows packs in the code that uses the library. An author
//! gets one from [`Workspace::pack_of`](crate::Workspace::pack_of), anyone else from
//! [`Pack::synthesize`].

mod coherence;
mod format;
mod outline;
pub(crate) mod path;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use coherence::check_together;
pub(crate) use format::is_pack;
pub(crate) use outline::outline;

const BUNDLED: [(&str, &str); 2] = [
    ("pypdf", include_str!("../../packs/pypdf.toml")),
    ("stdlib", include_str!("../../packs/stdlib.toml")),
];

/// A coherent pack.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pack {
    /// What messages call it.
    pub(crate) name: String,
    pub(crate) release: Release,
    pub(crate) changes: Changes,
}

/// The two releases that a pack lies between.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Release {
    /// The distribution, as a requirement names it. The standard library's is `python`.
    pub distribution: String,
    /// Its name afterwards, if that differs.
    pub new_distribution: Option<String>,
    /// The version that the pack leads from.
    pub from: String,
    /// The version that it leads to.
    pub to: String,
}

/// Why a pack cannot be read or made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct PackError {
    /// The line of the pack's file, if the fault has one.
    pub line: Option<u32>,
    /// The cause.
    pub message: String,
}

impl PackError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { line: None, message: message.into() }
    }

    fn at(line: u32, message: String) -> Self {
        Self { line: (line > 0).then_some(line), message }
    }
}

impl Pack {
    /// Reads and checks a pack's file. Messages call the pack `name`.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, PackError> {
        let (release, changes) = format::read(bytes)?;
        Self::new(name, release, changes)
    }

    pub(crate) fn new(name: &str, release: Release, changes: Changes) -> Result<Self, PackError> {
        coherence::check_release(&release).map_err(|(_, why)| PackError::new(why))?;
        coherence::check(&changes)?;
        Ok(Self { name: name.to_owned(), release, changes })
    }

    /// The name and the file of each pack that comes with renym.
    pub fn bundled() -> impl Iterator<Item = (&'static str, &'static str)> {
        BUNDLED.into_iter()
    }

    /// The releases that it lies between.
    pub fn release(&self) -> &Release {
        &self.release
    }

    /// The same entries, for a step to the release `version`.
    pub fn leading_to(self, version: &str) -> Result<Self, PackError> {
        Self::new(&self.name, Release { to: version.to_owned(), ..self.release }, self.changes)
    }

    /// How many renames, moves and flags it has.
    pub fn counts(&self) -> [usize; 3] {
        let mut counts = [0; 3];
        self.changes.entries.values().for_each(|entry| counts[entry.action.position()] += 1);
        counts
    }

    /// Whether it has an entry for every name that `other` has one for.
    pub fn covers(&self, other: &Self) -> bool {
        other.changes.entries.keys().all(|name| self.changes.entries.contains_key(name))
    }

    /// Its file.
    pub fn to_toml(&self) -> String {
        format::write(&self.release, &self.changes)
    }
}

/// What one or more packs say. Every key is a [`path`] in the old release.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Changes {
    pub(crate) entries: BTreeMap<String, Entry>,
    /// The other modules that have a module's class, function or variable.
    pub(crate) exports: BTreeMap<String, Lined<Vec<String>>>,
    /// The class of an attribute, or with `()` after the key, of what a call returns.
    pub(crate) types: BTreeMap<String, Lined<String>>,
}

/// A value and its line, which is 0 in a pack that was not read from a file.
pub(crate) type Lined<T> = (T, u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub(crate) action: Action,
    pub(crate) role: Option<Role>,
    /// The keyword of its first parameter, if a call now keeps a copy of that argument.
    pub(crate) copies: Option<String>,
    pub(crate) line: u32,
}

impl Entry {
    pub(crate) fn new(action: Action, role: Option<Role>) -> Self {
        Self { action, role, copies: None, line: 0 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    Rename(String),
    /// To this path of the new release.
    Move(String),
    Flag(Flag),
}

impl Action {
    fn position(&self) -> usize {
        match self {
            Self::Rename(_) => 0,
            Self::Move(_) => 1,
            Self::Flag(_) => 2,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Flag {
    pub(crate) message: String,
    pub(crate) advice: String,
    pub(crate) only: Option<Only>,
}

/// The sites that a flag keeps to, out of all that may be its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Only {
    /// Those that get the name from this module. Another still has it.
    Here,
    /// The proved ones, and those that something in the project ties to the name's holder.
    Tied,
    /// The proved ones, since renym has added the flag as a precaution.
    #[serde(skip)]
    Proved,
}

impl Flag {
    pub(crate) fn action(message: impl Into<String>, advice: impl Into<String>) -> Action {
        Action::Flag(Self { message: message.into(), advice: advice.into(), only: None })
    }
}

/// What a name inside a class or a function is. Only an outline needs to be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    /// An attribute or a method.
    Attribute,
    Parameter,
    /// An attribute that is also a keyword of the constructor.
    Field,
    /// Of a `TypedDict`.
    Key,
    /// Of an enum.
    Member,
}

impl Changes {
    pub(crate) fn extend(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.exports.extend(other.exports);
        self.types.extend(other.types);
    }

    /// Where `old` is in the new release.
    pub(crate) fn forward(&self, old: &str) -> String {
        match self.entries.get(old).map(|entry| &entry.action) {
            Some(Action::Move(to)) => to.clone(),
            Some(Action::Rename(new)) => self.beside(old, new),
            _ => self.beside(old, path::last(old)),
        }
    }

    /// The path of `name` in what has become of the holder of `old`.
    pub(crate) fn beside(&self, old: &str, name: &str) -> String {
        match path::parent(old) {
            Some(parent) => {
                [&self.forward(parent), &old[parent.len()..=parent.len()], name].concat()
            }
            None => name.to_owned(),
        }
    }

    /// The top-level modules of the library, in either release.
    pub(crate) fn tops(&self) -> BTreeSet<String> {
        let both = self.entries.keys().flat_map(|old| [old.clone(), self.forward(old)]);
        both.map(|name| path::top(&name).to_owned()).collect()
    }

    /// The top-level modules that take another name, so that both releases can be installed.
    pub(crate) fn moved_tops(&self) -> impl Iterator<Item = &str> {
        let tops = self.entries.keys().filter(|old| path::parent(old).is_none());
        tops.filter(|old| self.forward(old) != **old).map(String::as_str)
    }
}
