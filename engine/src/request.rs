//! What a caller asks for.

use std::str::FromStr;
use std::sync::Arc;

use ruff_python_stdlib::identifiers::is_identifier;
use ruff_python_stdlib::keyword::is_keyword;
use serde::{Deserialize, Serialize};

use crate::observation::Observations;

const MAX_NAME_BYTES: usize = 128;

/// Why nothing can be given `name`, if that is so.
pub(crate) fn check_name(name: &str) -> Result<(), String> {
    match () {
        () if name.len() > MAX_NAME_BYTES => {
            Err(format!("the new name is longer than {MAX_NAME_BYTES} bytes"))
        }
        () if is_keyword(&crate::scan::normalize(name)) || name == "__debug__" => {
            Err(format!("`{name}` is reserved by Python"))
        }
        () if !is_identifier(name) => Err(format!("`{name}` is not a Python identifier")),
        () => Ok(()),
    }
}

/// Changes that are planned together: all of them land, or none does.
///
/// Every target is spelled with the old names, so swaps and cycles need no order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Request {
    /// The renames, moves, copies and literals.
    pub changes: Vec<Change>,
    /// Answers for blocking sites. Of several that match one site, the narrowest holds: a position
    /// or an anchor, then a line, then the file's own path, then any other glob. Of equals, the
    /// last holds.
    pub decisions: Vec<Decision>,
    /// Globs of files in which no string is rewritten.
    pub keep: Vec<String>,
    /// Turns off [`Evidence::UniqueName`](crate::Evidence::UniqueName) and
    /// [`Evidence::Observed`](crate::Evidence::Observed).
    pub strict: bool,
    /// Also rewrites the name where prose plainly writes it as code.
    pub prose: bool,
    /// Refuses a plan with more edits.
    pub max_edits: Option<u64>,
    /// Refuses a plan whose final Python sources are larger.
    pub max_bytes: Option<u64>,
    /// What a run of the project's code has shown for these changes. A saved plan keeps what they
    /// settled as decisions.
    #[serde(skip)]
    pub observations: Option<Arc<Observations>>,
}

impl Request {
    /// A request for `changes`, with every option at its default.
    pub fn new(changes: impl IntoIterator<Item = Change>) -> Self {
        Self { changes: changes.into_iter().collect(), ..Self::default() }
    }
}

/// One entry of a [`Request`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// How `from` and `to` are read.
    pub kind: ChangeKind,
    /// The target, the module or the literal's value.
    pub from: String,
    /// The new name, module path or value.
    pub to: String,
    /// Keeps the name that the outside sees, such as a column's or a command's, by writing it down.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pin: bool,
    /// Lets a table or a column follow the rename, and writes the migration for that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub migration: bool,
    /// Leaves the old name working, with a `DeprecationWarning`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deprecate: bool,
    /// Lets a move or a copy make the packages that its destination lacks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub parents: bool,
    /// Moves a package's contents into a package that exists.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub merge: bool,
    /// Lets a definition take along what only the moved code needs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub with_dependencies: bool,
    /// For a copy, the free names to replace, each with its replacement.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<(String, String)>,
}

/// What a [`Change`] asks for where its target is published.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Keeping {
    pub(crate) pin: bool,
    pub(crate) migration: bool,
    pub(crate) deprecate: bool,
}

impl Change {
    /// Renames a symbol or a module. `target` is a dotted path, with or without `:` after the
    /// module, or a name or a dotted suffix that one symbol has. With `FILE` relative to the root, it
    /// may also be `FILE:LINE`, `FILE:LINE:COLUMN` or `FILE::Class::name`.
    pub fn rename(target: impl Into<String>, new_name: impl Into<String>) -> Self {
        Self::new(ChangeKind::Rename, target, new_name)
    }

    /// A change of any kind.
    pub fn new(kind: ChangeKind, from: impl Into<String>, to: impl Into<String>) -> Self {
        Self {
            kind,
            from: from.into(),
            to: to.into(),
            pin: false,
            migration: false,
            deprecate: false,
            parents: false,
            merge: false,
            with_dependencies: false,
            with: Vec::new(),
        }
    }
}

/// The kinds of [`Change`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// A symbol or module takes another name where it is.
    Rename,
    /// A module or package takes another dotted path, or a module's function, class or variable
    /// takes another module. For a module, `from` may also be its path under the root.
    Move,
    /// String literals with exactly this value.
    ExactLiteral,
    /// String literals that spell this file path.
    PathLiteral,
    /// String literals that spell this dotted path.
    DottedLiteral,
    /// A module's function gets a sibling, in any module.
    Copy,
}

impl ChangeKind {
    /// Whether a change of this kind has a [`Target`](crate::Target) in its plan.
    pub fn has_target(self) -> bool {
        matches!(self, Self::Rename | Self::Move | Self::Copy)
    }
}

/// An answer for the blocking sites that `site` selects.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// What to do with them.
    pub answer: Answer,
    /// Which sites are meant.
    pub site: Site,
}

impl Decision {
    /// Gives `answer` for `site`.
    pub fn new(answer: Answer, site: Site) -> Self {
        Self { answer, site }
    }
}

/// What a [`Decision`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answer {
    /// Edit the site.
    Accept,
    /// Leave the site, and let the run go on. Leaving a definition of the target's family while
    /// anything else of it is edited is refused as
    /// [`ReplayFailed`](crate::RefusalCode::ReplayFailed).
    Reject,
    /// Another language server edits the site. That settles an unresolved site, and makes a site
    /// that was proved to be another symbol block.
    ServerEdits,
}

/// Selects sites. Paths are relative to the root.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Site {
    /// Every site in the files that match.
    Glob(String),
    /// Every site on a line: the path and the line.
    Line(String, u32),
    /// One site: the path, the line and the column.
    Position(String, u32, u32),
    /// The sites in a file that have this anchor. It survives edits elsewhere in the file.
    Anchored(String, Anchor),
    /// The blocking sites of the group that has this [id](Site::group). Like a position, it holds only
    /// while the files stay as they are.
    Group(String),
}

/// How many hexadecimal digits a group's id has, after its `@`.
const GROUP_DIGITS: usize = 8;

impl Site {
    /// The id of the group with this `heading`, as it is typed.
    pub fn group(heading: &str) -> String {
        format!("@{:0GROUP_DIGITS$x}", xxhash_rust::xxh3::xxh3_64(heading.as_bytes()) as u32)
    }
}

/// Reads `FILE:LINE:COLUMN`, `FILE:LINE`, a group's id, or else a glob.
impl FromStr for Site {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        fn split(text: &str) -> Option<(&str, u32)> {
            let (head, number) = text.rsplit_once(':')?;
            Some((head, number.parse().ok()?))
        }
        let is_id =
            |id: &str| id.len() == GROUP_DIGITS && id.bytes().all(|it| it.is_ascii_hexdigit());
        if text.strip_prefix('@').is_some_and(is_id) {
            return Ok(Site::Group(text.to_owned()));
        }
        let text = text.strip_prefix("./").unwrap_or(text);
        Ok(match split(text) {
            None => Site::Glob(text.to_owned()),
            Some((head, last)) => match split(head) {
                None => Site::Line(head.to_owned(), last),
                Some((path, line)) => Site::Position(path.to_owned(), line, last),
            },
        })
    }
}

/// Names a site without its line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Anchor {
    /// The dotted name of the enclosing function or class; empty at the top level.
    pub scope: String,
    /// The text of the expression, with each run of white space as one space.
    pub expression: String,
}

impl Anchor {
    /// The anchor of `expression` in `scope`.
    pub fn new(scope: impl Into<String>, expression: impl Into<String>) -> Self {
        Self { scope: scope.into(), expression: expression.into() }
    }
}
