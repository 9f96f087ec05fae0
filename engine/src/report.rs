//! What planning answers: plain data, sorted by path and position.
//!
//! Paths are relative to the root, with `/`. Lines and columns count from 1, columns in
//! characters. `start` and `end` are a half-open range of the file's own bytes.

use std::collections::BTreeMap;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::db::Db;
use crate::request::Anchor;

/// Declares a closed list of words that the JSON report uses.
macro_rules! vocabulary {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word that reports use.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

/// The edits and moves of a request, and everything that they leave behind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Plan {
    /// What each rename, move and copy of the request turned out to name, in the request's order.
    /// What moves along with them comes last.
    pub targets: Vec<Target>,
    /// Edits, which never overlap.
    pub edits: Vec<Edit>,
    /// Files and folders that move. The moves are simultaneous, and edits use the old paths.
    pub moves: Vec<Move>,
    /// New files, by their paths after the moves.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub creates: Vec<Creation>,
    /// Files that go away, by their paths before the moves.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deletes: Vec<String>,
    /// Symbolic links that get a new target, so that they lead to the same files after the moves.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Relink>,
    /// Every occurrence of an old name that is not edited, and computed names that can spell one.
    pub residue: Vec<Residue>,
    /// What changes although no reference breaks.
    pub warnings: Vec<Warning>,
    /// Remarks on the run itself, such as a missing environment or a decision that matched nothing.
    pub notes: Vec<String>,
    /// Why the request cannot be done at all. A refused plan has no edits.
    pub refusal: Option<Refusal>,
    /// In a refused request with several targets, each one that has a refusal of its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<EntryRefusal>,
    /// The files that a migration leaves as they are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<Withheld>,
    /// Counts of the above.
    pub summary: Summary,
    #[serde(skip)]
    pub(crate) origin: Origin,
    /// Files and folders of which some code ends up in another one, although they do not move.
    #[serde(skip)]
    pub(crate) successions: Vec<(String, String)>,
}

/// Makes a plan from a database.
pub(crate) type Recipe = dyn Fn(&dyn Db) -> Plan + Send + Sync + RefUnwindSafe;

/// How a plan was made, and a digest of what that gave, for making it again. It is no part of the
/// plan's value.
#[derive(Clone, Default)]
pub(crate) struct Origin(pub(crate) Option<(Arc<Recipe>, u64)>);

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Origin {}

impl std::fmt::Debug for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

impl Plan {
    /// A plan that holds only a refusal.
    pub fn refused(refusal: Refusal) -> Self {
        Self { refusal: Some(refusal), ..Self::default() }
    }

    /// Whether the plan is not refused and nothing blocks it.
    pub fn is_complete(&self) -> bool {
        self.refusal.is_none() && self.summary.blocking == 0
    }

    /// Whether the plan may be applied: it is complete, or all that blocks it is in withheld files.
    pub fn is_writable(&self) -> bool {
        let is_withheld = |path| self.withheld.binary_search_by(|file| file.path.cmp(path)).is_ok();
        self.is_complete()
            || (self.refusal.is_none()
                && !self.withheld.is_empty()
                && self.blocking().all(|item| is_withheld(&item.at.path)))
    }

    /// Brings the summary into line with the lists, after they were changed. The candidates
    /// cannot be counted from them, and stay.
    pub fn recount(&mut self) {
        self.summary.edits = self.edits.len();
        self.summary.files = self.edits.chunk_by(|a, b| a.at.path == b.at.path).count();
        self.summary.blocking = self.blocking().count();
        self.summary.evidence.clear();
        for edit in &self.edits {
            *self.summary.evidence.entry(edit.evidence).or_default() += 1;
        }
    }

    /// The residue that blocks the plan.
    pub fn blocking(&self) -> impl Iterator<Item = &Residue> {
        self.residue.iter().filter(|item| item.blocking)
    }
}

/// A file that a migration leaves as it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Withheld {
    /// The file.
    pub path: Arc<str>,
    /// Its blocking sites, or else one in a file that it can only migrate together with.
    pub held_by: Vec<Location>,
}

/// A place in a file, before the rename.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// The file.
    pub path: Arc<str>,
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
    /// The first byte.
    pub start: u64,
    /// The byte after the last.
    pub end: u64,
    /// In a notebook, the cell, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cell: Option<u32>,
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.path, self.line, self.column)
    }
}

/// A symbol or module that a request names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Target {
    /// `module:qualified.name`, or a module's dotted path. It holds no position.
    pub name: String,
    /// The new name, a module's new dotted path, or `module:name` for a definition that is moved or
    /// copied. Empty when only references were asked for.
    pub new: String,
    /// What it is.
    pub kind: SymbolKind,
    /// Whether code outside the workspace can be expected to use it.
    pub public: bool,
    /// Where each symbol of its family is defined.
    pub family: Vec<Location>,
}

/// A symbol or module that was found by its name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Definition {
    /// What to give as the target: its full name, or its place if that name is not its alone.
    pub target: String,
    /// Its own name.
    pub name: String,
    /// What it is.
    pub kind: SymbolKind,
    /// Whether code outside the workspace can be expected to use it.
    pub public: bool,
    /// The file that defines it.
    pub path: Arc<str>,
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

/// The answer to a search by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Found {
    /// The best matches, best first.
    pub symbols: Vec<Definition>,
    /// How many there are in all.
    pub total: usize,
}

/// A rename that follows from a rule, or from another rename.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Proposal {
    /// What to rename.
    #[serde(flatten)]
    pub definition: Definition,
    /// Its new name.
    pub new: String,
    /// What it has to do with the other rename's target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tie: Option<String>,
}

impl Proposal {
    pub(crate) fn place(&self) -> (Arc<str>, u32, u32) {
        (Arc::clone(&self.definition.path), self.definition.line, self.definition.column)
    }
}

/// Why a rename is left out of a larger request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Obstacle {
    /// The word of a [`RefusalCode`] or of a [`Reason`], or `published`.
    pub reason: String,
    /// The cause.
    pub message: String,
    /// The site behind it, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Location>,
}

vocabulary! {
    /// What a [`Target`] is.
    SymbolKind {
        /// A module or package.
        Module = "module",
        /// A class.
        Class = "class",
        /// A function outside a class.
        Function = "function",
        /// A function in a class.
        Method = "method",
        /// A class attribute, instance attribute or field.
        Attribute = "attribute",
        /// A parameter.
        Parameter = "parameter",
        /// A module's or a function's variable, or an import's alias.
        Variable = "variable",
    }
}

/// One replacement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edit {
    /// Where.
    #[serde(flatten)]
    pub at: Location,
    /// The text that is there.
    pub old: Arc<str>,
    /// The text that replaces it, to be written in the file's own encoding.
    pub new: Arc<str>,
    /// Why the edit is right.
    pub evidence: Evidence,
    /// The convention behind it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<Arc<str>>,
}

vocabulary! {
    /// What proved an edit.
    Evidence {
        /// Python's scope and import rules.
        Binding = "binding",
        /// The class hierarchy, or a callee that is known by name.
        Hierarchy = "hierarchy",
        /// The declared or inferred type of the receiver or callee.
        Type = "type",
        /// Values followed through unannotated code.
        Flow = "flow",
        /// Nothing else that the workspace can see has this name.
        UniqueName = "unique_name",
        /// A string that provably names the target.
        Convention = "convention",
        /// The user accepted the site.
        Decision = "decision",
        /// Another language server edits the site.
        Server = "server",
        /// In a run of the project's code, the site met nothing but the target. That is no proof.
        Observed = "observed",
        /// A program that the user named wrote the new text. That is no proof.
        Proposed = "proposed",
    }
}

/// A file or folder that moves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Move {
    /// The path now.
    pub from: String,
    /// The path afterwards.
    pub to: String,
    /// How it moves.
    pub mode: MoveMode,
}

/// A new file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Creation {
    /// Its path.
    pub path: String,
    /// All that it holds.
    pub text: String,
}

/// A symbolic link that gets a new target.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Relink {
    /// The link, before any move.
    pub path: String,
    /// The target that it holds.
    pub old: String,
    /// The target that it is to hold.
    pub new: String,
}

vocabulary! {
    /// How a [`Move`] is made.
    MoveMode {
        /// With `git mv`.
        Git = "git",
        /// On the file system alone.
        Filesystem = "filesystem",
    }
}

/// A place that spells an old name, or can compute it, and is not edited.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Residue {
    /// Where.
    #[serde(flatten)]
    pub at: Location,
    /// Why it stays.
    pub reason: Reason,
    /// Whether it stops the run.
    pub blocking: bool,
    /// The source line, trimmed, and cut to the part around the site if it is very long.
    pub text: String,
    /// What the site might be, and why that is not certain.
    pub detail: String,
    /// The convention behind it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<Arc<str>>,
    /// How a blocking item can be settled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<Box<Remedy>>,
    /// Why an item that does not block deserves a look.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub risk: Option<Risk>,
}

vocabulary! {
    /// Why a [`Residue`] item that does not block may still be out of date. The gravest comes first.
    Risk {
        /// It is written as a name or a path, in a file that a machine may read.
        Setting = "setting",
        /// It is a string that holds nothing but a name or a path.
        String = "string",
        /// It is in the documentation, and reads as code that uses the target.
        Example = "example",
    }
}

/// The way forward from a blocking item.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Remedy {
    /// Equal for like sites, which one answer is likely to settle. It reads as a heading.
    pub group: String,
    /// The text that accepting the site writes. Without one, the site can only be rejected.
    pub replacement: Option<String>,
    /// Names the site in a saved decision.
    pub anchor: Anchor,
    /// Other targets that the site can reach. Giving them the same new name settles it.
    pub rename_together: Vec<String>,
    /// The flags, such as `--pin`, any of which settles it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
    /// Whether all that is in doubt is a value, such as its receiver, which an observed run can show.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub observable: bool,
}

vocabulary! {
    /// Why a [`Residue`] item is not edited.
    Reason {
        /// Code that may or may not be the target. It blocks.
        Unresolved = "unresolved",
        /// A name that can reach the target at run time, with no provable edit. It blocks.
        Dynamic = "dynamic",
        /// A Python file that holds the name and cannot be analysed. It blocks.
        Unparseable = "unparseable",
        /// Proved to be something else.
        OtherSymbol = "other_symbol",
        /// In a comment.
        Comment = "comment",
        /// In a docstring's prose.
        Docstring = "docstring",
        /// In a string that no convention reads.
        String = "string",
        /// In a file that is not Python.
        Text = "text",
        /// In a string of a file that the request keeps.
        KeepPattern = "keep_pattern",
        /// In a generated file.
        OutOfScope = "out_of_scope",
        /// The user rejected the site.
        Rejected = "rejected",
        /// A use of something that a pack flags. It blocks.
        Flagged = "flagged",
        /// It would be edited, but its file is withheld.
        Withheld = "withheld",
        /// It may be a name that a pack flags, but nothing ties it to that. That is no proof.
        Unlikely = "unlikely",
        /// In a run of the project's code, it met only other symbols. That is no proof.
        Observed = "observed",
    }
}

impl Reason {
    /// Whether an item with this reason stops the run.
    pub fn blocks(self) -> bool {
        matches!(self, Self::Unresolved | Self::Dynamic | Self::Unparseable | Self::Flagged)
    }

    /// Whether the item would block, had not the user or an observed run said to leave it.
    pub fn is_waived(self) -> bool {
        matches!(self, Self::Rejected | Self::Observed)
    }
}

/// Something that changes although no reference breaks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Warning {
    /// The kind of change.
    pub code: WarningCode,
    /// Where, unless it concerns the whole workspace.
    #[serde(flatten)]
    pub at: Option<Location>,
    /// What changes.
    pub message: String,
}

vocabulary! {
    /// The kinds of [`Warning`].
    WarningCode {
        /// The program prints or serialises the name.
        ObservableName = "observable_name",
        /// Stored data holds the old name.
        StoredData = "stored_data",
        /// Another name is built from the old one.
        RelatedName = "related_name",
        /// Code outside the workspace may use the name.
        PublicApi = "public_api",
        /// A computed name could spell the old one, but nothing ties it to the target.
        ComputedName = "computed_name",
        /// Part of the repository is not checked out, and was not searched.
        PartialCheckout = "partial_checkout",
        /// An installed copy of the project keeps its old entry points or packages.
        Reinstall = "reinstall",
        /// A Python file that git ignores may use the target.
        IgnoredFile = "ignored_file",
        /// A module imports a definition late, since its new module imports that one, or code lists it.
        LateImport = "late_import",
    }
}

/// Why a request cannot be done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Refusal {
    /// The kind of obstacle.
    pub code: RefusalCode,
    /// What happened, where, and what to do next.
    pub message: String,
}

/// The refusal of one entry of a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EntryRefusal {
    /// The entry's target, as the request spells it.
    pub target: String,
    /// Why it cannot be done.
    #[serde(flatten)]
    pub refusal: Refusal,
}

impl Refusal {
    /// A refusal with this code and message.
    pub fn new(code: RefusalCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

vocabulary! {
    /// The kinds of [`Refusal`].
    RefusalCode {
        /// The new name is not one that Python accepts there.
        InvalidName = "invalid_name",
        /// The target names nothing.
        TargetNotFound = "target_not_found",
        /// The target can be read in several ways.
        AmbiguousTarget = "ambiguous_target",
        /// The new name is the old one.
        SameName = "same_name",
        /// The name belongs to Python, a library or generated code.
        ExternalSymbol = "external_symbol",
        /// The new name is taken where the target is bound.
        Collision = "collision",
        /// Some reference would bind differently afterwards.
        Capture = "capture",
        /// A move's destination exists.
        DestinationExists = "destination_exists",
        /// A move's destination has no parent package.
        DestinationPackageMissing = "destination_package_missing",
        /// A package would move into itself.
        MoveIntoItself = "move_into_itself",
        /// There are uncommitted changes.
        Dirty = "dirty",
        /// The plan is larger than the request allows.
        LimitExceeded = "limit_exceeded",
        /// The edited files do not parse, or do not bind as before.
        ReplayFailed = "replay_failed",
        /// A path leaves the root, or goes through a symbolic link.
        PathEscape = "path_escape",
        /// A file changed after the plan was made.
        StalePlan = "stale_plan",
        /// A saved plan is not the one that its request gives.
        CorruptPlan = "corrupt_plan",
        /// A saved plan's target is no longer the same thing.
        RebaseConflict = "rebase_conflict",
        /// Another run is writing to the workspace.
        Busy = "busy",
        /// Restoring a run would overwrite later work.
        ModifiedSince = "modified_since",
        /// No such run can be undone.
        RunNotFound = "run_not_found",
        /// A run's journal is damaged, or of an unknown version.
        CorruptJournal = "corrupt_journal",
        /// The branch exists, has an invalid name, or has no commit to start from.
        BranchUnavailable = "branch_unavailable",
        /// The verifying command failed before anything was written.
        BaselineFailed = "baseline_failed",
        /// The verifying command failed after the write.
        VerifyFailed = "verify_failed",
        /// The file system or git reported an error.
        WriteFailed = "write_failed",
        /// The run was interrupted.
        Interrupted = "interrupted",
        /// The plan has blocking residue, so it cannot be applied.
        Incomplete = "incomplete",
        /// One of the project's library models has a mistake.
        InvalidModel = "invalid_model",
        /// Analysis failed, which is a fault in renym.
        InternalError = "internal_error",
        /// Packs feed each other, or describe a library that is part of the workspace.
        PackConflict = "pack_conflict",
        /// Modules would import each other in an order that fails.
        ImportCycle = "import_cycle",
        /// The target cannot be moved, merged or copied in the form that it has.
        UnsupportedTarget = "unsupported_target",
        /// A copy's replacements do not fit its function.
        InvalidSubstitution = "invalid_substitution",
        /// A command that was to rework the written files failed.
        ThenFailed = "then_failed",
        /// No package index can be asked.
        IndexUnavailable = "index_unavailable",
        /// The index has no such release.
        ReleaseNotFound = "release_not_found",
        /// A release cannot be downloaded or read, or does not have the index's hash.
        UnusableRelease = "unusable_release",
        /// The upgrade cannot be installed, or a test that passed before it no longer does.
        TrialFailed = "trial_failed",
    }
}

/// The counts of a [`Plan`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Summary {
    /// Whole-word occurrences of the old names.
    pub candidates: usize,
    /// Edits.
    pub edits: usize,
    /// Files with an edit.
    pub files: usize,
    /// Blocking residue items.
    pub blocking: usize,
    /// Edits by their evidence.
    pub evidence: BTreeMap<Evidence, usize>,
}

/// A file's bytes before and after a plan's edits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rewrite {
    /// The file, before any move.
    pub path: Arc<str>,
    /// The bytes that were planned against.
    pub before: Vec<u8>,
    /// The bytes with the edits made.
    pub after: Vec<u8>,
}
