//! Taking a run back. Each step can be repeated, so a restore that is killed can be restarted.

use std::fs;
use std::path::Path;

use rayon::prelude::*;

use super::disk::{self, Batch};
use super::git::Git;
use super::journal::{FileRecord, Journal, Phase};
use super::moves::{Step, beneath};
use super::{ApplyError, Doing};
use crate::{Refusal, RefusalCode};

/// What has become of a file that the run meant to write.
#[derive(Clone, Copy, PartialEq)]
enum Condition {
    Untouched,
    Written,
    ModifiedSince,
}

/// Restores everything, or refuses before the first change if that would lose later work.
pub(super) fn restore(root: &Path, journal: &mut Journal) -> Result<(), ApplyError> {
    let records = journal.files()?;
    let mut written = Vec::new();
    if journal.state.phase != Phase::Staging {
        let steps = steps_taken(root, journal);
        require_reversible(root, journal, steps)?;
        let conditions = (records.par_iter().enumerate())
            .map(|(index, record)| condition(root, journal, steps, index, record))
            .collect::<Result<Vec<_>, _>>()?;
        let mut modified = Vec::new();
        for (index, original) in journal.originals(&records)?.into_iter().enumerate() {
            match conditions[index] {
                Condition::Untouched => {}
                Condition::Written => written.push((index, original)),
                Condition::ModifiedSince => modified.push((records[index].path.as_str(), original)),
            }
        }
        if !modified.is_empty() {
            return Err(modified_since(journal, &modified).into());
        }
    }
    if journal.state.phase == Phase::Applied {
        journal.enter(Phase::Undoing)?;
    }
    revert_moves(root, journal)
        .and_then(|index_changed| {
            revert_files(root, journal, &records, &written)?;
            if index_changed {
                // This only refills the index's cached file times.
                let _ = Git::new(root).run(&["update-index", "-q", "--refresh"]);
            }
            Ok(())
        })
        .and_then(|()| journal.close())
        .map_err(|error| {
            let message = format!("{error}; put that right, and `renym undo` will finish the job");
            ApplyError::Unrestored(Refusal::new(error.code, message))
        })
}

/// The journal's steps, less a last rename that never happened or has been reverted.
fn steps_taken<'a>(root: &Path, journal: &'a Journal) -> &'a [Step] {
    match journal.state.steps.as_slice() {
        [earlier @ .., Step::Rename { from, to, .. }]
            if journal.state.phase != Phase::Applied
                && disk::exists_exactly(&root.join(from))
                && !disk::exists_exactly(&root.join(to)) =>
        {
            earlier
        }
        all => all,
    }
}

/// Where what lay at `path` before `steps` lies now. `None` if a step took that place over.
fn locate(path: &str, steps: &[Step]) -> Option<String> {
    let mut path = path.to_owned();
    for step in steps {
        match step {
            Step::Rename { from, to, .. } => match beneath(&path, from) {
                Some(rest) => path = format!("{to}{rest}"),
                None if beneath(&path, to).is_some() => return None,
                None => {}
            },
            Step::MakeFolder { path: made } if *made == path => return None,
            _ => {}
        }
    }
    Some(path)
}

fn require_reversible(root: &Path, journal: &Journal, steps: &[Step]) -> Result<(), Refusal> {
    for (index, step) in steps.iter().enumerate() {
        let Step::Rename { from, to, .. } = step else { continue };
        let present = |path: &str| match locate(path, &steps[index + 1..]) {
            Some(path) => disk::guard(root, &path).map(|path| disk::exists_exactly(&path)),
            None => Ok(false),
        };
        let obstacle = match (present(from)?, present(to)?) {
            (false, true) => continue,
            (true, _) => format!("`{from}` exists again"),
            (false, false) => format!("what was moved to `{to}` is gone"),
        };
        let message =
            format!("run {} cannot be restored: {obstacle}{}", journal.id, way_out(journal));
        return Err(Refusal::new(RefusalCode::ModifiedSince, message));
    }
    Ok(())
}

fn condition(
    root: &Path,
    journal: &Journal,
    steps: &[Step],
    index: usize,
    record: &FileRecord,
) -> Result<Condition, Refusal> {
    let Some(path) = locate(&record.path, steps) else { return Ok(Condition::ModifiedSince) };
    let path = disk::guard(root, &path)?;
    let hash = disk::read_if_present(&path)?.map(|bytes| disk::sha256(&bytes));
    let original = record.before.as_ref().map(|original| &original.sha256);
    Ok(if hash.as_ref() == original || journal.temporary(&path, index, "new").exists() {
        Condition::Untouched
    } else if hash.as_ref() == Some(&record.after) {
        Condition::Written
    } else {
        Condition::ModifiedSince
    })
}

/// Unpacks the originals of the modified files, so that the user can merge them by hand.
fn modified_since(journal: &Journal, files: &[(&str, Option<Vec<u8>>)]) -> Refusal {
    let folder = journal.folder.join("originals");
    let unpacked = files.iter().try_for_each(|(path, original)| {
        let copy = disk::guard(&journal.folder, &format!("originals/{path}"))?;
        fs::create_dir_all(copy.parent().unwrap_or(&folder)).doing("create", &folder)?;
        original.as_ref().map_or(Ok(()), |bytes| fs::write(&copy, bytes).doing("write", &copy))
    });
    let mut names: Vec<String> =
        files.iter().take(5).map(|(path, _)| format!("`{path}`")).collect();
    if files.len() > names.len() {
        names.push(format!("{} more", files.len() - names.len()));
    }
    let originals = match unpacked {
        Ok(()) => format!("the originals are in `{}`", folder.display()),
        Err(error) => {
            format!("the originals are packed in `{}` ({error})", journal.folder.display())
        }
    };
    let message = format!(
        "{} changed after run {} wrote there, so nothing was restored; {originals}{}",
        names.join(", "),
        journal.id,
        way_out(journal)
    );
    Refusal::new(RefusalCode::ModifiedSince, message)
}

/// An unfinished run stops every later write, so its refusal has to say how to get past it.
fn way_out(journal: &Journal) -> String {
    match journal.state.phase {
        Phase::Applied => String::new(),
        _ => format!("; to keep the tree as it is, remove `{}`", journal.folder.display()),
    }
}

/// Returns whether git's index changed.
fn revert_moves(root: &Path, journal: &mut Journal) -> Result<bool, Refusal> {
    let mut tracked = Vec::new();
    for step in &journal.state.steps {
        if let Step::Rename { from, to, git: true } = step {
            tracked.extend([from.as_str(), to.as_str()]);
        }
    }
    // The index goes first, while the journal still lists every path that git has seen.
    let git = Git::new(root);
    let changed = !tracked.is_empty() && git.restore_entries(&tracked, &journal.index()?)?;
    while let Some(step) = journal.state.steps.last() {
        step.revert(root)?;
        journal.state.steps.pop();
        journal.save()?;
    }
    Ok(changed)
}

fn revert_files(
    root: &Path,
    journal: &Journal,
    records: &[FileRecord],
    written: &[(usize, Option<Vec<u8>>)],
) -> Result<(), Refusal> {
    let batch = Batch::new(written.iter().map(|(index, _)| root.join(&records[*index].path)));
    written.par_iter().try_for_each(|(index, original)| {
        let Some(bytes) = original else { return Ok(()) };
        let path = disk::guard(root, &records[*index].path)?;
        let temporary = journal.temporary(&path, *index, "old");
        disk::remove_if_present(&temporary)?;
        batch.stage(&temporary, &path, bytes).doing("restore", &path)
    })?;
    batch.sync()?;
    written.par_iter().try_for_each(|(index, original)| {
        let path = disk::guard(root, &records[*index].path)?;
        match original {
            Some(_) => {
                fs::rename(journal.temporary(&path, *index, "old"), &path).doing("restore", &path)
            }
            None => disk::remove_if_present(&path),
        }
    })?;
    batch.sync()?;
    // These go last: until here, they are the proof that a file was never replaced.
    records.par_iter().enumerate().try_for_each(|(index, record)| {
        let Ok(path) = disk::guard(root, &record.path) else { return Ok(()) };
        disk::remove_if_present(&journal.temporary(&path, index, "new"))
    })
}
