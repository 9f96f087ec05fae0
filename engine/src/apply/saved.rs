//! Plans that are stored, reviewed and applied later.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::disk;
use crate::{
    Answer, Decision, Edit, Evidence, Options, Plan, Refusal, RefusalCode, Request, Site,
    SymbolKind, Workspace,
};

const VERSION: u32 = 1;

/// A plan with what it was made from. It is never written as it stands: plan its request again,
/// and let [`SavedPlan::check_plan`] compare the two.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SavedPlan {
    version: u32,
    /// What was asked.
    pub request: Request,
    /// The [`Options::roots`] that it was planned with.
    pub roots: Vec<String>,
    /// The [`Options::exclude`] that it was planned with.
    pub exclude: Vec<String>,
    /// The [`Options::libraries`] that it was planned with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub libraries: Vec<String>,
    /// The manifest that holds the request, relative to the root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    /// The answer.
    pub plan: Plan,
    /// The SHA-256 of every Python file, and of every other file that the plan edits.
    pub sources: BTreeMap<String, String>,
}

impl SavedPlan {
    /// Pins `plan` to the present state of `workspace`, which was opened with `options`.
    pub fn new(
        workspace: &Workspace,
        options: &Options,
        request: &Request,
        plan: &Plan,
    ) -> Result<Self, Refusal> {
        let sources = hash_sources(workspace, plan.edits.iter().map(|edit| &*edit.at.path));
        // The hashes must be those of the bytes that were planned against.
        workspace.rewrites(plan)?;
        Ok(Self {
            version: VERSION,
            request: by_position(request, plan),
            roots: options.roots.clone(),
            exclude: options.exclude.clone(),
            libraries: options.libraries.clone(),
            manifest: None,
            plan: plan.clone(),
            sources,
        })
    }

    /// Reads the JSON that serialising a saved plan gives.
    pub fn from_json(bytes: &[u8]) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let unreadable = |error| corrupt(format!("this is not a saved plan: {error}"));
        match serde_json::from_slice(bytes).map_err(unreadable)? {
            Versioned { version: VERSION } => serde_json::from_slice(bytes).map_err(unreadable),
            Versioned { version } => Err(corrupt(format!(
                "the plan has version {version}, and this renym reads version {VERSION}"
            ))),
        }
    }

    /// Refuses with `path_escape` if the plan names a path outside the workspace.
    pub fn check_paths(&self, workspace: &Workspace) -> Result<(), Refusal> {
        let root = workspace.root();
        self.manifest.iter().try_for_each(|path| disk::guard_folder(root, path).map(drop))?;
        disk::plan_paths(&self.plan).try_for_each(|path| disk::guard(root, path).map(drop))
    }

    /// Refuses with `stale_plan` if a source file was changed, added or removed.
    pub fn check_sources(&self, workspace: &Workspace) -> Result<(), Refusal> {
        let inside = |path: &&String| disk::guard(workspace.root(), path).is_ok();
        let now = hash_sources(workspace, self.sources.keys().filter(inside).map(String::as_str));
        let difference = now.keys().chain(self.sources.keys()).find_map(|path| {
            match (self.sources.get(path), now.get(path)) {
                (then, now) if then == now => None,
                (None, _) => Some((path, "was added")),
                (_, None) => Some((path, "was removed")),
                _ => Some((path, "changed")),
            }
        });
        let Some((path, what)) = difference else { return Ok(()) };
        let message =
            format!("`{path}` {what} after the plan was saved; pass --rebase to plan again");
        Err(Refusal::new(RefusalCode::StalePlan, message))
    }

    /// Refuses with `corrupt_plan` unless `derived`, today's plan for the request, does the same.
    pub fn check_plan(&self, derived: &Plan) -> Result<(), Refusal> {
        let saved = &self.plan;
        let difference = if let Some(refusal) = &derived.refusal {
            format!("its request is refused ({refusal})")
        } else if let Some(edit) = first_difference(&saved.edits, &derived.edits) {
            if !self.sources.contains_key(&*edit.at.path) && derived.edits.contains(edit) {
                let message = format!("`{}` has a use that the saved plan does not cover", edit.at);
                return Err(Refusal::new(RefusalCode::StalePlan, message));
            }
            format!("the edits differ at {}", edit.at)
        } else if !moves(saved).eq(moves(derived)) {
            "the moves differ".to_owned()
        } else if saved.creates != derived.creates {
            "the new files differ".to_owned()
        } else if saved.deletes != derived.deletes {
            "the deleted files differ".to_owned()
        } else if !targets(saved).eq(targets(derived)) {
            "the targets differ".to_owned()
        } else {
            return Ok(());
        };
        Err(corrupt(format!("the saved plan is not the one that renym derives: {difference}")))
    }

    /// The request for a tree that has changed. Positions may now hold something else, so
    /// targets go by name, and decisions by line are dropped.
    pub fn rebased_request(&self) -> Request {
        let mut request = self.request.clone();

        let changes = request.changes.iter_mut().filter(|change| change.kind.has_target());
        for (change, target) in changes.zip(&self.plan.targets) {
            if matches!(change.from.parse(), Ok(Site::Position(..) | Site::Line(..))) {
                change.from.clone_from(&target.name);
            }
        }
        request.decisions.retain(|it| matches!(it.site, Site::Anchored(..) | Site::Glob(_)));
        request
    }

    /// Refuses with `rebase_conflict` unless `derived`, the plan for
    /// [`SavedPlan::rebased_request`], has the targets that were saved.
    pub fn check_targets(&self, derived: &Plan) -> Result<(), Refusal> {
        let conflict = |what: String| {
            let message = format!("the plan cannot be rebased: {what}");
            Err(Refusal::new(RefusalCode::RebaseConflict, message))
        };
        match &derived.refusal {
            Some(it)
                if matches!(
                    it.code,
                    RefusalCode::TargetNotFound | RefusalCode::AmbiguousTarget
                ) =>
            {
                return conflict(it.message.clone());
            }
            Some(refusal) => return Err(refusal.clone()),
            None if self.plan.targets.len() != derived.targets.len() => {
                return Err(corrupt("the saved targets do not fit the saved request".to_owned()));
            }
            None => {}
        }
        for (then, now) in self.plan.targets.iter().zip(&derived.targets) {
            if then.name != now.name {
                return conflict(format!("`{}` is now defined as `{}`", then.name, now.name));
            }
            if then.kind != now.kind {
                return conflict(format!(
                    "the {} `{}` is now a {}",
                    then.kind, then.name, now.kind
                ));
            }
            if then.new != now.new {
                return Err(corrupt(format!("the request gives `{}` another new name", then.name)));
            }
        }
        Ok(())
    }
}

fn corrupt(message: String) -> Refusal {
    Refusal::new(RefusalCode::CorruptPlan, message)
}

fn targets(plan: &Plan) -> impl Iterator<Item = (&String, &String, SymbolKind)> {
    plan.targets.iter().map(|it| (&it.name, &it.new, it.kind))
}

/// A move's mode depends on the checkout, so it is no part of the plan's identity.
fn moves(plan: &Plan) -> impl Iterator<Item = (&String, &String)> {
    plan.moves.iter().map(|it| (&it.from, &it.to))
}

/// The evidence and the rule are left out, since a later release may word them differently.
fn first_difference<'a>(saved: &'a [Edit], derived: &'a [Edit]) -> Option<&'a Edit> {
    let is_same = |(a, b): &(&Edit, &Edit)| (&a.at, &a.old, &a.new) == (&b.at, &b.old, &b.new);
    let shared = saved.iter().zip(derived).take_while(is_same).count();
    saved.get(shared).into_iter().chain(derived.get(shared)).min_by_key(|edit| &edit.at)
}

/// Hashes the Python files and `others`. A file that cannot be read is left out.
fn hash_sources<'a>(
    workspace: &Workspace,
    others: impl Iterator<Item = &'a str>,
) -> BTreeMap<String, String> {
    let python = workspace.python_files();
    let mut paths: BTreeSet<&str> = python.iter().map(|path| &**path).collect();
    for path in others {
        paths.insert(path);
    }
    let root = workspace.root();
    let hash =
        |path: &str| Some((path.to_owned(), disk::sha256(&std::fs::read(root.join(path)).ok()?)));
    paths.into_par_iter().filter_map(hash).collect()
}

/// A group's id comes from its heading, which a later release may word differently, and observations
/// are not stored. So where either is used, the sites that they settled are saved by their positions.
fn by_position(request: &Request, plan: &Plan) -> Request {
    let mut saved = Request { observations: None, ..request.clone() };
    saved.decisions.retain(|it| !matches!(it.site, Site::Group(_)));
    if saved != *request {
        let is_decided =
            |it: &&Edit| matches!(it.evidence, Evidence::Decision | Evidence::Observed);
        let accepted = plan.edits.iter().filter(is_decided);
        let rejected = plan.residue.iter().filter(|it| it.reason.is_waived());
        let decided = accepted.map(|it| (Answer::Accept, &it.at));
        saved.decisions.extend(decided.chain(rejected.map(|it| (Answer::Reject, &it.at))).map(
            |(answer, at)| {
                Decision::new(answer, Site::Position(at.path.to_string(), at.line, at.column))
            },
        ));
    }
    saved
}
