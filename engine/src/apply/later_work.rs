//! What has happened to a run's files since it wrote them, and how that is kept from being lost.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::journal::{FileRecord, Journal, Phase};
use super::moves::{Step, UNPLACED, beneath};
use super::{Doing, disk, links};
use crate::{Refusal, RefusalCode};

/// In a run's folder, what a restore has taken out of the project.
pub(super) const SET_ASIDE: &str = "later";

/// A file that does not have its original bytes. `None` stands for no file.
pub(super) struct Changed {
    /// Its place among the run's records.
    pub(super) index: usize,
    /// Where it lies now.
    pub(super) path: String,
    pub(super) now: Option<Vec<u8>>,
    pub(super) original: Option<Vec<u8>>,
    /// Whether something else wrote to it after the run.
    is_later_work: bool,
}

/// Everything that a restore would change or find in its way.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) files: Vec<Changed>,
    /// What lies where a moved file or a link must go back to, each with the reason.
    in_the_way: Vec<(String, String)>,
}

impl Survey {
    /// Refuses if something that the run moved is gone, since the journal has no copy of it.
    pub(super) fn new(
        root: &Path,
        journal: &Journal,
        records: &[FileRecord],
    ) -> Result<Self, Refusal> {
        if journal.state.phase == Phase::Staging {
            return Ok(Self::default());
        }
        let steps = steps_taken(root, journal);
        let in_the_way = obstacles(root, journal, steps)?;
        let changed = |(index, (record, original)): (usize, (&FileRecord, Option<Vec<u8>>))| {
            let Some(path) = locate(&record.path, steps) else {
                return Err(refusal(journal, &format!("`{}` has been moved over", record.path)));
            };
            let on_disk = disk::guard(root, &path)?;
            let now = disk::read_if_present(&on_disk)?;
            if now == original || journal.temporary(&on_disk, index, "new").exists() {
                return Ok(None);
            }
            let is_later_work =
                now.as_deref().map(disk::sha256).unwrap_or_default() != record.after;
            Ok(Some(Changed { index, path, now, original, is_later_work }))
        };
        let all = records.par_iter().zip(journal.originals(records)?).enumerate();
        let files = all.filter_map(|it| changed(it).transpose()).collect::<Result<_, _>>()?;
        Ok(Self { files, in_the_way })
    }

    fn modified(&self) -> impl Iterator<Item = &Changed> {
        self.files.iter().filter(|it| it.is_later_work)
    }

    pub(super) fn require_none(
        &self,
        journal: &Journal,
        records: &[FileRecord],
    ) -> Result<(), Refusal> {
        if let Some((_, why)) = self.in_the_way.first() {
            return Err(refusal(journal, &format!("{why}{FORCE}")));
        }
        let modified: Vec<_> = self.modified().collect();
        if modified.is_empty() { Ok(()) } else { Err(modified_since(journal, records, &modified)) }
    }

    /// Puts the later work in the run's folder. Returns its paths.
    pub(super) fn set_aside(&self, root: &Path, journal: &Journal) -> Result<Vec<String>, Refusal> {
        let mut kept = Vec::new();
        for (path, bytes) in self.modified().filter_map(|it| Some((&it.path, it.now.as_ref()?))) {
            let copy = free_place(journal, path)?;
            disk::replace_file(&copy, bytes).doing("write", &copy)?;
            kept.push(path.clone());
        }
        for (path, _) in &self.in_the_way {
            let on_disk = disk::guard_folder(root, path)?;
            fs::rename(on_disk, free_place(journal, path)?).doing("set aside", path)?;
            kept.push(path.clone());
        }
        Ok(kept)
    }
}

/// Refuses if one of the `later` runs, newest first, has moved a file that `journal` wrote. To
/// restore that file would make a second one at its old path.
pub(super) fn require_unmoved(journal: &Journal, later: &[Journal]) -> Result<(), Refusal> {
    let (records, steps) = (journal.files()?, &journal.state.steps);
    let paths: Vec<_> = records.iter().filter_map(|it| locate(&it.path, steps)).collect();
    for run in later.iter().filter(|it| it.state.phase == Phase::Applied) {
        let is_moved = |path: &&String| locate(path, &run.state.steps).as_ref() != Some(path);
        if let Some(path) = paths.iter().find(is_moved) {
            let why = format!("run {} has moved `{path}` since; undo that run first", run.id);
            return Err(refusal(journal, &why));
        }
    }
    Ok(())
}

/// An earlier attempt may have set another version of `path` aside.
fn free_place(journal: &Journal, path: &str) -> Result<PathBuf, Refusal> {
    let mut place = disk::guard_folder(&journal.folder, &format!("{SET_ASIDE}/{path}"))?;
    while place.symlink_metadata().is_ok() {
        place.as_mut_os_string().push("~");
    }
    fs::create_dir_all(place.parent().unwrap_or(&journal.folder)).doing("make room for", &place)?;
    Ok(place)
}

/// The journal's steps, less a last rename that never happened or has been reverted.
pub(super) fn steps_taken<'a>(root: &Path, journal: &'a Journal) -> &'a [Step] {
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
pub(super) fn locate(path: &str, steps: &[Step]) -> Option<String> {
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

fn obstacles(
    root: &Path,
    journal: &Journal,
    steps: &[Step],
) -> Result<Vec<(String, String)>, Refusal> {
    let mut found = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let present = |path: &str| match locate(path, &steps[index + 1..]) {
            Some(now) => Ok(disk::exists_exactly(&disk::guard_folder(root, &now)?).then_some(now)),
            None => Ok::<_, Refusal>(None),
        };
        match step {
            // The journal has all of a new file, and a restore removes it before it takes back the steps.
            Step::Rename { from, .. } if from.starts_with(UNPLACED) => {}
            Step::Rename { to, .. } if present(to)?.is_none() => {
                return Err(refusal(journal, &format!("what was moved to `{to}` is gone")));
            }
            Step::Rename { from, .. } => {
                found.extend(present(from)?.map(|now| (now, format!("`{from}` exists again"))));
            }
            Step::Relink { links } => {
                for link in links {
                    let now =
                        present(&link.path)?.filter(|it| !links::is_ours(&root.join(it), link));
                    found
                        .extend(now.map(|it| (it.clone(), format!("the link `{it}` has changed"))));
                }
            }
            _ => {}
        }
    }
    Ok(found)
}

const FORCE: &str = "; `renym undo --force` sets the later work aside and goes on";

fn refusal(journal: &Journal, why: &str) -> Refusal {
    let message = format!("run {} cannot be restored: {why}{}", journal.id, way_out(journal));
    Refusal::new(RefusalCode::ModifiedSince, message)
}

/// Unpacks the originals of the modified files, so that the user can merge them by hand.
pub(super) fn modified_since(
    journal: &Journal,
    records: &[FileRecord],
    files: &[&Changed],
) -> Refusal {
    let folder = journal.folder.join("originals");
    let unpacked = files.iter().try_for_each(|Changed { index, original, .. }| {
        let copy = disk::guard(&journal.folder, &format!("originals/{}", records[*index].path))?;
        fs::create_dir_all(copy.parent().unwrap_or(&folder)).doing("create", &folder)?;
        original.as_ref().map_or(Ok(()), |bytes| fs::write(&copy, bytes).doing("write", &copy))
    });
    let originals = match unpacked {
        Ok(()) => format!("the originals are in `{}`", folder.display()),
        Err(error) => {
            format!("the originals are packed in `{}` ({error})", journal.folder.display())
        }
    };
    let message = format!(
        "{} changed after run {} wrote there, so nothing was restored; {originals}{FORCE}{}",
        some_of(files.iter().map(|it| it.path.as_str())),
        journal.id,
        way_out(journal)
    );
    Refusal::new(RefusalCode::ModifiedSince, message)
}

/// The first few `paths`, quoted, and a count of the rest.
pub(super) fn some_of<'a>(mut paths: impl ExactSizeIterator<Item = &'a str>) -> String {
    let mut names: Vec<String> = paths.by_ref().take(5).map(|path| format!("`{path}`")).collect();
    names.extend((paths.len() > 0).then(|| format!("{} more", paths.len())));
    names.join(", ")
}

/// An unfinished run stops every later write, so its refusal has to say how to get past it.
fn way_out(journal: &Journal) -> String {
    match journal.state.phase {
        Phase::Applied => String::new(),
        _ => format!("; to keep the tree as it is, remove `{}`", journal.folder.display()),
    }
}
