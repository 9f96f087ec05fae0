//! `--save`: a request and its decisions, on their way into the manifest and back.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use renym_engine::{Change, Decision, Site, Workspace, apply};

use crate::app::job::{self, Job};
use crate::app::manifest::decisions;
use crate::app::manifest::edit::{Editor, same_target};
use crate::app::project::Project;
use crate::app::report::Report;
use crate::args::{Global, Planning};

/// The decisions of the pending entries that saving the report's request would update.
pub(super) fn saved_decisions(project: &Project, report: &Report) -> Vec<Decision> {
    let typed = report.request().map_or(&[][..], |it| &it.changes);
    let changes = [typed, &job::by_name(typed, &report.plan)].concat();
    let entries = project.entries().iter().filter(|entry| {
        let Change { kind, from, .. } = &entry.change;
        !entry.done && changes.iter().any(|it| it.kind == *kind && same_target(it, from))
    });
    entries.flat_map(|entry| entry.decisions.iter().cloned()).collect()
}

/// What `--save` adds to the manifest, which has the `saved` decisions already.
pub(super) fn record(
    args: &Planning,
    global: &Global,
    job: &Job,
    workspace: &Workspace,
    saved: Vec<Decision>,
    report: &mut Report,
) -> Result<Record> {
    let request = report.request().cloned().unwrap_or_default();
    let changes = job::by_name(&request.changes, &report.plan);
    let plan_with = |decisions| {
        let mut request = request.clone();
        (request.decisions, request.observations) = (decisions, None);
        job.planner.plan(workspace, &request)
    };
    let undecided = plan_with(Vec::new())?;
    let earlier = decisions::anchored(&changes, &undecided, &plan_with(saved)?);
    let mut anchored = decisions::anchored(&changes, &undecided, &report.plan);
    for (now, earlier) in anchored.by_change.iter_mut().zip(&earlier.by_change) {
        let earlier: HashSet<_> = earlier.iter().collect();
        now.retain(|it| !earlier.contains(it));
    }
    report.plan.notes.extend(anchored.unsaved.iter().map(|at| {
        format!("the decision at {at} is not saved: the same expression in that scope has another answer")
    }));
    // What was chosen by its place has no name that a later run could find it by.
    let typed = report.typed().map_or(0, <[_]>::len);
    let is_nameless = |at: usize| {
        at >= typed && matches!(request.changes[at].from.parse(), Ok(Site::Position(..)))
    };
    let entries = changes.into_iter().zip(anchored.by_change).enumerate();
    let (nameless, entries): (Vec<_>, Vec<_>) = entries.partition(|(at, _)| is_nameless(*at));
    let note = |(at, _): (usize, _)| {
        format!(
            "the rename at {} is not saved: no dotted name leads there",
            request.changes[at].from
        )
    };
    report.plan.notes.extend(nameless.into_iter().map(note));
    Ok(Record {
        entries: entries.into_iter().map(|(_, entry)| entry).collect(),
        exclude: global.exclude.clone(),
        keep: args.rules.keep.clone(),
        strict: args.rules.strict,
        prose: args.rules.prose,
    })
}

/// A request as `--save` stores it, with the flags that it needs to plan the same way again.
pub(super) struct Record {
    entries: Vec<(Change, Vec<Decision>)>,
    exclude: Vec<String>,
    keep: Vec<String>,
    strict: bool,
    prose: bool,
}

impl Record {
    /// Saves the request without applying it. Returns the manifest's path, for the report.
    pub(super) fn write_pending(&self, project: &Project) -> Result<PathBuf> {
        let path = project.manifest_path();
        let before = project.manifest.as_ref().map(|_| std::fs::read(&path)).transpose()?;
        let mut editor = Editor::new(&path, before.as_deref())?;
        self.add_to(&mut editor)?;
        // A manifest that is a link stays one.
        apply::replace_file(path.canonicalize().as_ref().unwrap_or(&path), &editor.finish())
            .with_context(|| format!("cannot write `{}`", path.display()))?;
        Ok(path.strip_prefix(&project.root).unwrap_or(&path).to_owned())
    }

    pub(super) fn add_to(&self, editor: &mut Editor) -> Result<()> {
        editor.extend("exclude", &self.exclude)?;
        editor.extend("keep", &self.keep)?;
        for (key, _) in
            [("strict", self.strict), ("prose", self.prose)].iter().filter(|(_, on)| *on)
        {
            editor.turn_on(key)?;
        }
        self.entries.iter().try_for_each(|(change, decisions)| editor.save(change, decisions))
    }
}
