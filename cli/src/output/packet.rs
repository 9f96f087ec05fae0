//! Review packets: a plan, its patch and its evidence, for someone else to read.

use std::fmt::{self, Write as _};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use renym_engine::apply::{self, SavedPlan};
use renym_engine::{Evidence, Workspace};

use super::{Patch, describe, diff, summary};
use crate::text::{Clean, count};

/// The absolute form of `typed`, if a packet may go there.
pub(crate) fn destination(root: &Path, typed: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(typed)?;
    if path.symlink_metadata().is_ok() {
        bail!("`{}` exists; a packet needs a new folder", typed.display());
    }
    let parent = path.parent().unwrap_or(&path).canonicalize();
    let parent = parent.with_context(|| format!("cannot create `{}`", typed.display()))?;
    if parent.starts_with(root) {
        bail!("`{}` is inside the project; a packet must go outside it", typed.display());
    }
    Ok(parent.join(path.file_name().context("the packet's folder needs a name")?))
}

/// Builds the packet beside `folder` and renames it, so that it appears whole or not at all.
pub(crate) fn write(
    folder: &Path,
    workspace: &Workspace,
    saved: &SavedPlan,
    patch: &Patch,
) -> Result<()> {
    let mut review = String::new();
    write_review(&mut review, saved, &workspace.affected_tests(&saved.plan))?;
    let draft =
        tempfile::Builder::new().prefix(".renym-").tempdir_in(folder.parent().unwrap_or(folder))?;
    let inner = draft.path().join("packet");
    fs::create_dir(&inner)?;
    apply::replace_file(&inner.join("changes.patch"), &diff::render(patch))?;
    apply::replace_file(&inner.join("plan.json"), &serde_json::to_vec_pretty(saved)?)?;
    apply::replace_file(&inner.join("REVIEW.md"), review.as_bytes())?;
    Ok(fs::rename(inner, folder)?)
}

fn write_review(out: &mut String, saved: &SavedPlan, tests: &[String]) -> fmt::Result {
    let plan = &saved.plan;
    writeln!(out, "# Rename review\n\nPacket version 1. Nothing here has been applied.\n")?;
    for change in &saved.request.changes {
        writeln!(out, "- {}", Markdown(&describe(change)))?;
    }
    writeln!(out, "\n`changes.patch` holds {}.", summary::size(plan))?;
    writeln!(
        out,
        "`plan.json` pins them to {}. In the project, `renym apply` with that file derives the plan \
         again, and writes it only if it is the same.",
        count(saved.sources.len(), "source file")
    )?;

    let evidence =
        plan.summary.evidence.iter().map(|(evidence, n)| [evidence.to_string(), n.to_string()]);
    table(out, "Evidence", ["Evidence", "Edits"], evidence)?;
    let assumed = |evidence| {
        matches!(
            evidence,
            Evidence::UniqueName | Evidence::Decision | Evidence::Server | Evidence::Observed
        )
    };
    let assumptions = plan.edits.iter().filter(|edit| assumed(edit.evidence));
    let assumptions = assumptions.map(|edit| [edit.at.to_string(), edit.evidence.to_string()]);
    table(
        out,
        "Edits that rest on an assumption or a decision",
        ["Place", "Evidence"],
        assumptions,
    )?;
    let moves = plan.moves.iter().map(|it| [it.from.clone(), it.to.clone(), it.mode.to_string()]);
    table(out, "Moves", ["From", "To", "Mode"], moves)?;
    if !plan.creates.is_empty() {
        table(out, "New files", ["File"], plan.creates.iter().map(|it| [it.path.clone()]))?;
    }
    if !plan.deletes.is_empty() {
        table(out, "Deleted files", ["File"], plan.deletes.iter().map(|it| [it.clone()]))?;
    }
    if !plan.links.is_empty() {
        let links = plan.links.iter().map(|it| [it.path.clone(), it.old.clone(), it.new.clone()]);
        table(out, "Symbolic links", ["Link", "Old target", "New target"], links)?;
    }
    let residue =
        plan.residue.iter().map(|it| [it.at.to_string(), it.reason.to_string(), it.text.clone()]);
    table(out, "Residue: occurrences that stay", ["Place", "Reason", "Text"], residue)?;
    let warnings = plan.warnings.iter().map(|it| {
        [
            it.at.as_ref().map(ToString::to_string).unwrap_or_default(),
            it.code.to_string(),
            it.message.clone(),
        ]
    });
    table(out, "Warnings", ["Place", "Code", "Message"], warnings)?;
    table(out, "Notes", ["Note"], plan.notes.iter().map(|note| [note.clone()]))?;
    table(
        out,
        "Test files that import what changes",
        ["File"],
        tests.iter().map(|it| [it.clone()]),
    )?;

    writeln!(out, "\n## Checks that were not run\n")?;
    writeln!(
        out,
        "- The project's tests, type checker and linters. No code of the project was run."
    )?;
    writeln!(out, "- The replay of the edited files. `renym apply` does that before it writes.")?;
    writeln!(out, "- Any search of ignored or excluded files, other repositories or stored data.")
}

fn table<const N: usize>(
    out: &mut String,
    title: &str,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    writeln!(out, "\n## {title}\n")?;
    let mut rows = rows.peekable();
    if rows.peek().is_none() {
        return writeln!(out, "None.");
    }
    writeln!(out, "| {} |\n|{}", header.join(" | "), " --- |".repeat(N))?;
    for row in rows {
        writeln!(out, "| {} |", row.map(|cell| Markdown(&cell).to_string()).join(" | "))?;
    }
    Ok(())
}

/// Text that Markdown shows as it is, in a table or out of one.
struct Markdown<'a>(&'a str);

impl fmt::Display for Markdown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text: Vec<char> = Clean(self.0).to_string().chars().collect();
        for (index, &character) in text.iter().enumerate() {
            let alphanumeric = |at: usize| text.get(at).is_some_and(|it| it.is_alphanumeric());
            let inside_word = alphanumeric(index.wrapping_sub(1)) && alphanumeric(index + 1);
            if "\\`*[]<>|&~$#".contains(character) || character == '_' && !inside_word {
                f.write_char('\\')?;
            }
            f.write_char(character)?;
        }
        Ok(())
    }
}
