//! The manifest's keys. The doc comments here become the JSON schema and `docs/configuration.md`.

use std::collections::BTreeMap;

use renym_engine::{Anchor, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use toml::Spanned;

use crate::args::LiteralKind;

pub(crate) const VERSION: u32 = 1;

/// renym's settings for a project, and the renames that it tracks.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "renym.toml")]
pub(crate) struct Settings {
    /// The version of this format. It is 1, and may be left out.
    #[serde(default)]
    #[schemars(with = "Option<u32>", range(min = 1, max = 1))]
    #[expect(dead_code, reason = "reading it is the check")]
    version: Version,
    /// Globs of folders that imports start from, besides the root, `src/` and nested projects.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    roots: Vec<Glob>,
    /// Globs of files and folders to leave out altogether.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    exclude: Vec<Glob>,
    /// Globs of files in which no string is rewritten.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    keep: Vec<Glob>,
    /// Take neither a name's being unique nor an observed run as evidence.
    #[serde(default)]
    pub strict: bool,
    /// Also rewrite the name where comments, docstrings and docs plainly write it as code.
    #[serde(default)]
    pub prose: bool,
    /// Files that describe the project's own libraries and frameworks, relative to the root.
    #[serde(default)]
    pub libraries: Vec<String>,
    /// Symbols and modules to rename.
    #[serde(default)]
    pub(super) rename: Vec<Rename>,
    /// Modules, packages and definitions to move.
    #[serde(default, rename = "move")]
    pub(super) moves: Vec<Rename>,
    /// Functions to copy.
    #[serde(default)]
    pub(super) copy: Vec<Sibling>,
    /// String literals to rewrite.
    #[serde(default)]
    pub(super) literal: Vec<Literal>,
}

impl Settings {
    pub(crate) fn roots(&self) -> impl Iterator<Item = String> {
        self.roots.iter().map(|glob| glob.0.clone())
    }

    pub(crate) fn exclude(&self) -> impl Iterator<Item = String> {
        self.exclude.iter().map(|glob| glob.0.clone())
    }

    pub(crate) fn keep(&self) -> impl Iterator<Item = String> {
        self.keep.iter().map(|glob| glob.0.clone())
    }
}

/// A `[[rename]]` or `[[move]]` entry.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Rename {
    /// The target, spelled with the names as they were before any pending entry.
    #[schemars(with = "String")]
    pub from: Spanned<String>,
    /// The new name, or for a move the new dotted path.
    pub to: String,
    /// Keep the name that the outside sees by writing it down, as `--pin` does.
    #[serde(default)]
    pub pin: bool,
    /// Let a Django table or column follow, as `--migration` does.
    #[serde(default)]
    pub migration: bool,
    /// Leave the old name working, as `--deprecate` does.
    #[serde(default)]
    pub deprecate: bool,
    /// For a move, make missing packages, as `--parents` does.
    #[serde(default)]
    pub parents: bool,
    /// For a move, put a package's contents into another, as `--merge` does.
    #[serde(default)]
    pub merge: bool,
    /// For a move, take along what only the moved code needs, as `--with-dependencies` does.
    #[serde(default)]
    pub with_dependencies: bool,
    /// Whether the entry has landed. Applying it sets this.
    #[serde(default)]
    pub done: bool,
    /// Blocking sites to edit.
    #[serde(default)]
    pub accept: Vec<SavedSite>,
    /// Blocking sites to leave.
    #[serde(default)]
    pub reject: Vec<SavedSite>,
}

/// A `[[copy]]` entry.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Sibling {
    /// The function to copy.
    #[schemars(with = "String")]
    pub from: Spanned<String>,
    /// The copy's module and name.
    pub to: String,
    /// The free names to replace, each with its replacement.
    #[serde(default)]
    pub with: BTreeMap<String, String>,
    /// Make missing packages, as `--parents` does.
    #[serde(default)]
    pub parents: bool,
    /// Whether the entry has landed. Applying it sets this.
    #[serde(default)]
    pub done: bool,
    /// Blocking sites to leave.
    #[serde(default)]
    pub reject: Vec<SavedSite>,
}

/// A `[[literal]]` entry.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Literal {
    /// How the value is read: `exact`, `path` or `dotted`.
    pub kind: LiteralKind,
    /// The whole value now.
    #[schemars(with = "String")]
    pub from: Spanned<String>,
    /// The value afterwards.
    pub to: String,
    /// Whether the entry has landed. Applying it sets this.
    #[serde(default)]
    pub done: bool,
    /// Blocking sites to edit.
    #[serde(default)]
    pub accept: Vec<SavedSite>,
    /// Blocking sites to leave.
    #[serde(default)]
    pub reject: Vec<SavedSite>,
}

/// A site in `accept` or `reject`. It has no line, so edits elsewhere in the file do not lose it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SavedSite {
    /// The file, relative to the root. Without `expression`, a glob that selects every site in it.
    file: String,
    /// The dotted name of the enclosing function or class. Leave it out at the top level.
    #[serde(default)]
    scope: String,
    /// The text of the expression, with each run of white space as one space.
    expression: Option<String>,
}

impl SavedSite {
    pub(super) fn site(&self) -> Site {
        match &self.expression {
            Some(text) => Site::Anchored(self.file.clone(), Anchor::new(&self.scope, text)),
            None => Site::Glob(self.file.clone()),
        }
    }
}

struct Glob(String);

impl<'de> Deserialize<'de> for Glob {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        crate::args::glob(&String::deserialize(input)?).map(Self).map_err(de::Error::custom)
    }
}

#[derive(Default)]
struct Version;

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match u32::deserialize(input)? {
            VERSION => Ok(Self),
            other => Err(de::Error::custom(format!(
                "the manifest has version {other}, and this renym reads version {VERSION}"
            ))),
        }
    }
}
