//! What the session lends to a handler.

use renym_engine::{Plan, Request, Rewrite, Workspace};
use xxhash_rust::xxh3::xxh3_64;

use super::capabilities::Client;
use super::diagnostics::Diagnostics;
use super::documents::Documents;
use crate::app::manifest::Entry;
use crate::app::planner::Planner;
use crate::output::workspace_edit::Files;

/// What a handler works with. The workspace is up to date with the disk and the buffers.
pub(super) struct Context<'a> {
    pub client: Client,
    pub workspace: &'a Workspace,
    pub documents: &'a Documents,
    pub diagnostics: &'a mut Diagnostics,
    pub offered: &'a mut OfferedMoves,
    /// A request with the project's rules and no changes.
    pub rules: Request,
    pub entries: Vec<Entry>,
    pub planner: Planner,
}

/// The moves in the last edit that was sent. An editor that applies them may announce each with
/// `willRenameFiles`, and the imports must not be edited twice.
#[derive(Default)]
pub(super) struct OfferedMoves {
    sources: Vec<String>,
    /// Each edited file, with the hash of its edited text.
    results: Vec<(String, u64)>,
}

impl OfferedMoves {
    pub(super) fn new(plan: &Plan, rewrites: &[Rewrite]) -> Self {
        Self {
            sources: plan.moves.iter().map(|it| it.from.clone()).collect(),
            results: rewrites.iter().map(|it| (it.path.to_string(), xxh3_64(&it.after))).collect(),
        }
    }

    /// The user may have turned the edit down, so the offer alone is no proof.
    pub(super) fn is_under_way(&self, from: &str, documents: &Documents) -> bool {
        let is_made = |(path, hash): &(String, u64)| {
            documents.bytes(path).is_ok_and(|bytes| xxh3_64(&bytes) == *hash)
        };
        self.sources.iter().any(|it| it == from) && self.results.iter().any(is_made)
    }
}
