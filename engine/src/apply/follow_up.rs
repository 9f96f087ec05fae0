//! Commands that rework what a run has written, such as a formatter, as a part of that run.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use globset::GlobSet;

use super::journal::Journal;
use super::later_work::locate;
use super::moves::{destination, moved_files};
use super::transaction::{Checkpoint, FileWrite};
use super::{Doing, Verify, disk};
use crate::index::index_bytes;
use crate::workspace::{Tree, paths};
use crate::{Plan, Refusal, RefusalCode, Workspace};

/// How many bytes of other files are held in memory, in case a command changes those too.
const WATCHED_BYTES: u64 = 256 << 20;

/// How many bytes of paths one command line gets. Windows allows 32,767 characters in all.
const ARGUMENT_BYTES: usize = if cfg!(windows) { 24_000 } else { 100_000 };

/// In a run's folder, the other files as the commands left them.
const OTHERS: &str = "then";

pub(super) struct FollowUp<'a> {
    workspace: &'a Workspace,
    commands: &'a [Verify],
    plan: &'a Plan,
    /// The files that only move. The commands get them, so the journal has them from the start.
    pub(super) carried: Vec<FileWrite>,
    /// The rest of the files, the excluded ones too, as far as they are watched.
    others: Vec<(String, Vec<u8>)>,
    /// Every file that there is, by its path after the run.
    known: HashSet<String>,
    arguments: Vec<String>,
}

impl<'a> FollowUp<'a> {
    /// Call it before `files` are written.
    pub(super) fn new(
        workspace: &'a Workspace,
        commands: &'a [Verify],
        plan: &'a Plan,
        files: &[FileWrite],
    ) -> Self {
        let (root, tree) = (workspace.root(), workspace.tree().reopened_without(GlobSet::empty()));
        let written: HashSet<&str> =
            files.iter().map(|it| &*it.path).chain(plan.deletes.iter().map(|it| &**it)).collect();
        let read = |path: &str| fs::read(disk::guard(root, path).ok()?).ok();
        let moved = moved_files(root, plan).into_iter().map(|it| it.0);
        let moved = moved.filter(|it| {
            is_source(it) && tree.files.contains_key(&**it) && !written.contains(&**it)
        });
        let carried: Vec<_> = moved
            .filter_map(|path| {
                let bytes = read(&path)?;
                Some(FileWrite { path, before: Some(bytes.clone()), after: bytes })
            })
            .collect();

        let created = plan.creates.iter().map(|it| it.path.clone());
        let edited = files.iter().chain(&carried).map(|it| destination(&plan.moves, &it.path));
        let mut arguments: Vec<_> = edited.chain(created).collect();
        let mut known: HashSet<_> = arguments.iter().cloned().collect();
        arguments.retain(|it| is_source(it));
        arguments.sort();

        let mut rest: Vec<_> = tree.files.keys().filter(|it| !written.contains(&***it)).collect();
        rest.retain(|it| known.insert(destination(&plan.moves, it)));
        rest.sort_by_key(|it| (!paths::is_python(it), *it));
        let mut room = WATCHED_BYTES;
        let watch = |path: &std::sync::Arc<str>| {
            room = room.checked_sub(fs::metadata(root.join(&**path)).ok()?.len())?;
            Some((path.to_string(), read(path)?))
        };
        let others = rest.into_iter().filter_map(watch).collect();
        Self { workspace, commands, plan, carried, others, known, arguments }
    }

    /// Runs the commands, and puts what they did in the journal, also if one fails.
    pub(super) fn run(&self, journal: &mut Journal, checkpoint: Checkpoint) -> Result<(), Refusal> {
        let root = self.workspace.root();
        let mut runs = self.commands.iter().flat_map(|command| {
            batches(&self.arguments).map(|paths| {
                let mut command = command.clone();
                // Such a name would be read as a flag, or as a file of flags.
                let operand = |it: &String| {
                    if it.starts_with(['-', '@']) { format!("./{it}") } else { it.clone() }
                };
                command.arguments.extend(paths.iter().map(operand));
                command
            })
        });
        let ran = runs.try_for_each(|it| it.run(root, RefusalCode::ThenFailed, checkpoint));
        let now = self.workspace.tree().reopened_without(GlobSet::empty());
        let others = self.changed_others(root, &now, journal);
        // An editor may have saved one of these meanwhile, and a restore must not lose that.
        for FileWrite { path, after, .. } in &others {
            let copy = disk::guard(&journal.folder, &format!("{OTHERS}/{path}"))?;
            fs::create_dir_all(copy.parent().unwrap_or(root))
                .and_then(|()| fs::write(&copy, after))
                .doing("write", &copy)?;
        }
        ran.and(journal.take_in(root, &others))?;
        self.check_syntax()
    }

    /// The plan's replay speaks only for the files as renym wrote them.
    fn check_syntax(&self) -> Result<(), Refusal> {
        let root = self.workspace.root();
        let broken = |path: &String| {
            let fault = match fs::read(root.join(path)) {
                Ok(bytes) => index_bytes(path, bytes).fault?,
                Err(error) => {
                    return Some(format!("after the commands, {path} cannot be read: {error}"));
                }
            };
            // Only a file that just moves can have had a fault already.
            let moved =
                self.carried.iter().find(|it| destination(&self.plan.moves, &it.path) == *path);
            let was_sound =
                moved.is_none_or(|it| index_bytes(path, it.after.clone()).fault.is_none());
            was_sound.then(|| format!("after the commands, {path} cannot be analysed: {fault}"))
        };
        let message = self.arguments.iter().find_map(broken);
        message.map_or(Ok(()), |it| Err(Refusal::new(RefusalCode::ThenFailed, it)))
    }

    /// The files that the commands have changed, removed or made although they were not given them.
    fn changed_others(&self, root: &Path, now: &Tree, journal: &Journal) -> Vec<FileWrite> {
        let steps = &journal.state.steps;
        let compare = |path: &str, before: Option<&Vec<u8>>| {
            let after =
                disk::read_if_present(&disk::guard(root, &locate(path, steps)?).ok()?).ok()?;
            (after.as_ref() != before).then(|| FileWrite {
                path: path.to_owned(),
                before: before.cloned(),
                after: after.unwrap_or_default(),
            })
        };
        let back = || self.plan.moves.iter().map(|it| (&*it.to, &*it.from));
        let made = now.files.keys().filter(|it| !self.known.contains(&***it)).filter_map(|path| {
            let earlier = paths::after_moves(path, back()).unwrap_or_else(|| path.to_string());
            (locate(&earlier, steps).as_deref() == Some(path)).then(|| compare(&earlier, None))?
        });
        self.others
            .iter()
            .filter_map(|(path, bytes)| compare(path, Some(bytes)))
            .chain(made)
            .collect()
    }
}

/// A formatter takes whatever file it is given for Python.
fn is_source(path: &str) -> bool {
    matches!(paths::extension(path), "py" | "pyi")
}

/// With no paths there is no batch, since a formatter would then take the whole project.
fn batches(mut paths: &[String]) -> impl Iterator<Item = &[String]> {
    std::iter::from_fn(move || {
        let mut bytes = 0;
        let fit = paths.iter().take_while(|it| {
            bytes += it.len() + 3;
            bytes <= ARGUMENT_BYTES
        });
        let length = fit.count().max(1);
        paths.split_off(..length)
    })
}
