//! Simultaneous moves, made as a series of journalled steps that can each be taken back.

use std::cmp::Reverse;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::disk::sync_parents;
use super::git::Git;
use super::index::Index;
use super::journal::Journal;
use super::store::Store;
use super::transaction::{Checkpoint, require_writable_folder};
use super::{Doing, disk, links, platform, submodules};
use crate::{Move, MoveMode, Plan, Refusal, RefusalCode, Relink};

const CACHE: &str = "__pycache__";

/// How the name starts that a new file is written under, in the root.
pub(super) const UNPLACED: &str = ".renym-new-";

/// The moves that put `plan`'s new files in place. Their folders may not exist before the plan's own
/// moves, and their paths may still be taken.
pub(super) fn arrivals(plan: &Plan) -> impl Iterator<Item = Move> {
    plan.creates.iter().enumerate().map(|(index, new)| Move {
        from: format!("{UNPLACED}{index}"),
        to: new.path.clone(),
        mode: MoveMode::Filesystem,
    })
}

/// Every file that `plan`'s moves carry, as its path before and after, sorted. Bytecode caches
/// are left out. Ask before the plan is applied.
pub fn moved_files(root: &Path, plan: &Plan) -> Vec<(String, String)> {
    let sources = plan.moves.iter().flat_map(|it| files_beneath(root, &it.from));
    let mut files: Vec<_> =
        sources.map(|path| (path.clone(), destination(&plan.moves, &path))).collect();
    files.sort();
    files.dedup();
    files
}

/// The files that would move with `path`: itself, or if it is a folder, all but the bytecode in it.
pub fn files_beneath(root: &Path, path: &str) -> Vec<String> {
    let (mut files, mut pending) = (Vec::new(), vec![path.to_owned()]);
    while let Some(path) = pending.pop() {
        if root.join(&path).symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            let names = names_in(&root.join(&path)).into_iter().filter(|name| name != CACHE);
            pending.extend(names.map(|name| format!("{path}/{name}")));
        } else {
            files.push(path);
        }
    }
    files
}

/// What follows `folder` in `path`, if `path` is that folder or lies in it.
pub(super) fn beneath<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The index of the innermost move that carries `path`.
pub(super) fn carrier(moves: &[Move], path: &str) -> Option<usize> {
    let carriers = (0..moves.len()).filter(|&index| beneath(path, &moves[index].from).is_some());
    carriers.max_by_key(|&index| moves[index].from.len())
}

pub(super) fn destination(moves: &[Move], path: &str) -> String {
    match carrier(moves, path).map(|index| &moves[index]) {
        Some(it) => format!("{}{}", it.to, &path[it.from.len()..]),
        None => path.to_owned(),
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub(super) enum Step {
    Rename {
        from: String,
        to: String,
        git: bool,
    },
    MakeFolder {
        path: String,
    },
    RemoveFolder {
        path: String,
        mode: u32,
    },
    Relink {
        links: Vec<Relink>,
    },
    /// Stale bytecode goes into the run's folder.
    DropCache {
        path: String,
        kept: String,
    },
}

impl Step {
    /// Takes the step back if it happened. The entries of `index` are moved back separately.
    pub(super) fn revert(&self, root: &Path, index: Option<&Index>) -> Result<(), Refusal> {
        match self {
            Step::Rename { from, to, .. } => {
                let (old, new) = (disk::guard(root, from)?, disk::guard(root, to)?);
                if disk::exists_exactly(&new) && !disk::exists_exactly(&old) {
                    if let Some(index) =
                        index.filter(|it| new.is_dir() && it.top.join(submodules::LIST).exists())
                    {
                        submodules::relocate(index, to, from)?;
                    }
                    fs::create_dir_all(old.parent().unwrap_or(root)).doing("restore", from)?;
                    fs::rename(&new, &old).doing("move back", to)?;
                    sync_parents(&[&old, &new])?;
                }
            }
            Step::Relink { links } => links.iter().try_for_each(|it| links::revert(root, it))?,
            Step::MakeFolder { path } => {
                let folder = disk::guard(root, path)?;
                if names_in(&folder) == [CACHE] {
                    let _ = fs::remove_dir_all(folder.join(CACHE));
                }
                // This fails, as it should, if someone has put a file there.
                let _ = fs::remove_dir(folder);
            }
            Step::RemoveFolder { path, mode } => {
                let folder = disk::guard(root, path)?;
                if !folder.exists() {
                    fs::create_dir_all(&folder).doing("restore", path)?;
                    platform::set_mode(&folder, *mode).doing("restore", path)?;
                }
            }
            Step::DropCache { path, kept } => {
                let cache = disk::guard(root, path)?;
                if !cache.exists() {
                    // Python rebuilds a cache, so losing one is no failure.
                    let _ = fs::rename(disk::guard(root, kept)?, cache);
                }
            }
        }
        Ok(())
    }
}

pub(super) struct Mover<'a> {
    pub(super) store: &'a Store,
    pub(super) journal: &'a mut Journal,
    pub(super) checkpoint: Checkpoint<'a>,
}

impl Mover<'_> {
    pub(super) fn run(&mut self, plan: &Plan) -> Result<(), Refusal> {
        let Plan { moves, links, deletes, .. } = plan;
        if !links.is_empty() {
            let root = &self.store.root;
            let redirect = || links.iter().try_for_each(|it| links::redirect(root, it));
            self.step(Step::Relink { links: links.clone() }, redirect)?;
        }
        for source in moves.iter().map(|it| &it.from).chain(deletes) {
            self.drop_bytecode(source)?;
        }
        for (index, path) in deletes.iter().enumerate() {
            let kept = format!(".renym/runs/{}/deleted-{index}", self.journal.id);
            self.rename(path, &kept, MoveMode::Filesystem)?;
        }
        // A move that is entangled with another waits under a temporary name. Inner sources
        // leave before the folders around them, and outer destinations arrive first.
        let mut order: Vec<usize> = (0..moves.len()).collect();
        let mut sources: Vec<String> = moves.iter().map(|it| it.from.clone()).collect();
        order.sort_by_key(|&index| Reverse(moves[index].from.len()));
        for &index in order.iter().filter(|&&index| must_wait(moves, index)) {
            sources[index] = format!(".renym-{}-{index}.moving", self.journal.id);
            self.rename(&moves[index].from, &sources[index], moves[index].mode)?;
        }
        order.sort_by_key(|&index| moves[index].to.len());
        for index in order {
            self.make_parents(&moves[index].to)?;
            self.rename(&sources[index], &moves[index].to, moves[index].mode)?;
        }
        for Move { from, to, mode } in arrivals(plan) {
            self.make_parents(&to)?;
            self.rename(&from, &to, mode)?;
        }
        let gone = moves.iter().map(|it| &it.from).chain(deletes);
        for (parent, _) in gone.filter_map(|it| it.rsplit_once('/')) {
            self.remove_emptied(&destination(moves, parent))?;
        }
        Ok(())
    }

    /// Journals `step`, and then does it.
    fn step(
        &mut self,
        step: Step,
        act: impl FnOnce() -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        self.journal.state.steps.push(step);
        self.journal.save()?;
        (self.checkpoint)()?;
        act()?;
        (self.checkpoint)()
    }

    fn rename(&mut self, from: &str, to: &str, mode: MoveMode) -> Result<(), Refusal> {
        let Store { root, lock } = self.store;
        let (old, new) = (disk::guard(root, from)?, disk::guard(root, to)?);
        if !old.exists() {
            let message = format!("`{from}` went missing after the plan was made");
            return Err(Refusal::new(RefusalCode::StalePlan, message));
        }
        // What an earlier move by hand left behind is no obstacle.
        self.remove_if_empty(to)?;
        if new.exists() {
            return Err(destination_exists(from, to));
        }
        require_writable_folder(&old).doing("move", from)?;
        require_writable_folder(&new).doing("create", to)?;
        let git = mode == MoveMode::Git;
        self.step(Step::Rename { from: from.to_owned(), to: to.to_owned(), git }, || {
            match git {
                true => Git::new(root).holding(lock).change(&["mv", "--", from, to], &[])?,
                false => fs::rename(&old, &new).doing("move", from)?,
            }
            sync_parents(&[&old, &new])
        })
    }

    fn make_parents(&mut self, path: &str) -> Result<(), Refusal> {
        for (end, _) in path.match_indices('/') {
            let folder = disk::guard(&self.store.root, &path[..end])?;
            if !folder.exists() {
                self.step(Step::MakeFolder { path: path[..end].to_owned() }, || {
                    fs::create_dir(&folder).doing("create", &folder)?;
                    sync_parents(&[&folder])
                })?;
            }
        }
        Ok(())
    }

    /// An empty folder would still import, as a namespace package.
    fn remove_emptied(&mut self, mut path: &str) -> Result<(), Refusal> {
        while self.remove_if_empty(path)?
            && let Some((parent, _)) = path.rsplit_once('/')
        {
            path = parent;
        }
        Ok(())
    }

    fn remove_if_empty(&mut self, path: &str) -> Result<bool, Refusal> {
        let folder = disk::guard(&self.store.root, path)?;
        let Ok(mut entries) = fs::read_dir(&folder) else { return Ok(false) };
        if !entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == CACHE)) {
            return Ok(false);
        }
        drop(entries);
        if folder.join(CACHE).exists() {
            self.drop_cache(format!("{path}/{CACHE}"))?;
        }
        let mode = platform::mode(&fs::metadata(&folder).doing("read", path)?);
        let step = Step::RemoveFolder { path: path.to_owned(), mode };
        self.step(step, || fs::remove_dir(&folder).doing("remove", path))?;
        Ok(true)
    }

    /// Bytecode left under a module's old name could be taken for the next module of that name.
    fn drop_bytecode(&mut self, source: &str) -> Result<(), Refusal> {
        let Some(module) = source.strip_suffix(".py") else { return Ok(()) };
        let (folder, stem) = module.split_at(module.rfind('/').map_or(0, |slash| slash + 1));
        let Ok(cache) = disk::guard(&self.store.root, &format!("{folder}{CACHE}")) else {
            return Ok(());
        };
        for name in names_in(&cache) {
            if name.split('.').next() == Some(stem) && name.ends_with(".pyc") {
                self.drop_cache(format!("{folder}{CACHE}/{name}"))?;
            }
        }
        Ok(())
    }

    fn drop_cache(&mut self, path: String) -> Result<(), Refusal> {
        let root = &self.store.root;
        let kept =
            format!(".renym/runs/{}/cache-{}", self.journal.id, self.journal.state.steps.len());
        let (old, new) = (disk::guard(root, &path)?, root.join(&kept));
        self.step(Step::DropCache { path, kept }, || {
            // The rename fails if the cache is on another file system than the journal.
            let remove =
                |_| if old.is_dir() { fs::remove_dir_all(&old) } else { fs::remove_file(&old) };
            fs::rename(&old, new).or_else(remove).doing("remove", &old)
        })
    }
}

pub(super) fn destination_exists(from: &str, to: &str) -> Refusal {
    let message = format!("`{to}` exists, so `{from}` cannot move there");
    Refusal::new(RefusalCode::DestinationExists, message)
}

/// Whether the move's source overlaps another source or any destination, whatever the letter case.
fn must_wait(moves: &[Move], index: usize) -> bool {
    let source = moves[index].from.to_lowercase();
    let overlaps = |path: &str| {
        let path = path.to_lowercase();
        beneath(&path, &source).or(beneath(&source, &path)).is_some()
    };
    let mut all = moves.iter().enumerate();
    all.any(|(other, it)| overlaps(&it.to) || other != index && overlaps(&it.from))
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}
