//! A workspace that follows packs.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Cancelled, Workspace};
use crate::pack::{self, Changes, Pack};
use crate::report::{Plan, Refusal, RefusalCode};
use crate::request::Request;
use crate::workspace::Layout;

/// The code that uses some libraries, and the packs that say how those changed.
pub struct Migration {
    workspace: Workspace,
    packs: Vec<Pack>,
    changes: Arc<Changes>,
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
            let is_described =
                || workspace.ask(|db| crate::plan::is_described_by_library(db, &library));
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
        Ok(Self { workspace, packs, changes: Arc::new(changes) })
    }

    /// Plans the migration under the decisions and options of `rules`, whose changes are ignored.
    ///
    /// A file with a blocking site is [withheld](Plan::withheld), and the rest can be applied.
    pub fn plan(&self, rules: &Request) -> Result<Plan, Cancelled> {
        let request = Request { changes: Vec::new(), ..rules.clone() };
        let (packs, changes) = (self.packs.clone(), Arc::clone(&self.changes));
        self.workspace.planned(Arc::new(move |db| {
            crate::plan::migrate(db, request.clone(), &packs, &changes)
        }))
    }

    /// The workspace to apply the plan to.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }
}

fn foreign_tops(changes: &Changes) -> BTreeSet<String> {
    changes.tops().into_iter().filter(|top| !Layout::is_standard(top)).collect()
}
