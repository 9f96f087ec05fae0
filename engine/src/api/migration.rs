//! A workspace that follows packs.

use std::collections::BTreeSet;
use std::sync::Arc;

use tempfile::TempDir;

use super::{Cancelled, Workspace};
use crate::author::Sources;
use crate::pack::{self, Changes, Pack};
use crate::plan::migration::{is_described_by_library, migrate};
use crate::report::{Plan, Refusal, RefusalCode};
use crate::request::Request;
use crate::workspace::Layout;

/// The code that uses some libraries, and the packs that say how those changed.
pub struct Migration {
    pub(super) workspace: Workspace,
    pub(super) packs: Vec<Pack>,
    pub(super) changes: Arc<Changes>,
    pub(super) is_upgrade: bool,
    /// Holds the old release, while that stands in for what is installed.
    _unpacked: Option<TempDir>,
}

impl Migration {
    /// Refuses with `pack_conflict` if one of `packs` changes what another leaves.
    pub fn new(mut workspace: Workspace, packs: Vec<Pack>) -> Result<Self, Refusal> {
        pack::check_together(&packs).map_err(|why| Refusal::new(RefusalCode::PackConflict, why))?;
        // Packs for one library see it in one way.
        let mut libraries: Vec<Changes> = Vec::new();
        for pack in &packs {
            let (mut library, tops) = (pack.changes.clone(), foreign_tops(&pack.changes));
            let shared = libraries.extract_if(.., |other| !foreign_tops(other).is_disjoint(&tops));
            shared.for_each(|other| library.extend(other));
            libraries.push(library);
        }

        let (mut changes, mut hidden, mut sources) =
            (Changes::default(), BTreeSet::new(), Vec::new());
        for mut library in libraries {
            let tops = foreign_tops(&library);
            let is_described = || workspace.ask(|db| is_described_by_library(db, &library));
            // Types are listed where the library's own source would prove less.
            if !tops.is_empty() && (!library.types.is_empty() || !is_described()?) {
                let modules = pack::outline(&mut library).into_iter();
                sources.extend(modules.filter(|(name, _)| tops.contains(pack::path::top(name))));
                hidden.extend(tops);
            }
            changes.extend(library);
        }
        workspace.library = Arc::new(workspace.library.for_migration(hidden, sources));
        workspace.start_afresh();
        Ok(Self {
            workspace,
            packs,
            changes: Arc::new(changes),
            is_upgrade: false,
            _unpacked: None,
        })
    }

    /// A migration to exactly the release that `pack` leads to. Its requirement changes even if no
    /// code does, and a pin stays a pin. The `old` release is read in place of what is installed.
    pub fn upgrade(
        mut workspace: Workspace,
        pack: Pack,
        old: Option<&Sources>,
    ) -> Result<Self, Refusal> {
        let unpacked = old.map(unpacked).transpose()?;
        if let Some(folder) = &unpacked {
            workspace.library = Arc::new(workspace.library.with_packages(folder.path()));
            workspace.start_afresh();
        }
        Ok(Self { is_upgrade: true, _unpacked: unpacked, ..Self::new(workspace, vec![pack])? })
    }

    /// Plans the migration under the decisions and options of `rules`, whose changes are ignored.
    ///
    /// A file with a blocking site is [withheld](Plan::withheld), and the rest can be applied.
    pub fn plan(&self, rules: &Request) -> Result<Plan, Cancelled> {
        let request = Request { changes: Vec::new(), ..rules.clone() };
        let (packs, changes) = (self.packs.clone(), Arc::clone(&self.changes));
        let is_upgrade = self.is_upgrade;
        self.workspace
            .planned(Arc::new(move |db| migrate(db, request.clone(), &packs, &changes, is_upgrade)))
    }

    /// The workspace to apply the plan to.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }
}

pub(super) fn unpacked(release: &Sources) -> Result<TempDir, Refusal> {
    release.unpacked().map_err(|error| Refusal::new(RefusalCode::UnusableRelease, error.message))
}

fn foreign_tops(changes: &Changes) -> BTreeSet<String> {
    changes.tops().into_iter().filter(|top| !Layout::is_standard(top)).collect()
}
