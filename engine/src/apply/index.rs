//! Git's index: listing its entries, and moving them without losing what is staged.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::disk;
use super::git::{Git, records};
use crate::Refusal;

/// The index of the repository that holds a project.
pub(super) struct Index {
    /// Runs at the top of the work tree.
    pub(super) git: Git,
    pub(super) top: PathBuf,
    /// The project's path from there, with a final `/` unless it is empty.
    pub(super) prefix: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    /// From the top of the work tree.
    pub(super) path: Vec<u8>,
    /// The mode, the object's id and the stage, with a space between them.
    content: String,
    /// The flags that keep git from looking at the file.
    pub(super) skips_worktree: bool,
    pub(super) is_assumed_unchanged: bool,
}

impl Entry {
    fn new(path: &str, mode: &str, object: &str) -> Self {
        let (path, content) = (path.into(), format!("{mode} {object} 0"));
        Self { path, content, skips_worktree: false, is_assumed_unchanged: false }
    }

    /// Reads a record of `ls-files --stage`, with or without the letter that `-v` puts first.
    fn parse(record: &[u8]) -> Option<Self> {
        let (tag, record) = match record {
            [tag, b' ', rest @ ..] => (*tag, rest),
            _ => (b'H', record),
        };
        let tab = record.iter().position(|&byte| byte == b'\t')?;
        Some(Self {
            path: record[tab + 1..].to_vec(),
            content: String::from_utf8_lossy(&record[..tab]).into_owned(),
            skips_worktree: tag.eq_ignore_ascii_case(&b's'),
            is_assumed_unchanged: tag.is_ascii_lowercase(),
        })
    }

    pub(super) fn mode(&self) -> &str {
        self.content.split(' ').next().unwrap_or_default()
    }

    pub(super) fn object(&self) -> &str {
        self.content.split(' ').nth(1).unwrap_or_default()
    }

    /// The entry once `from` has moved to `to`, if that carries it.
    pub(super) fn moved(&self, from: &str, to: &str) -> Option<Self> {
        let rest = self.path.strip_prefix(from.as_bytes())?;
        let path = matches!(rest, [] | [b'/', ..]).then(|| [to.as_bytes(), rest].concat())?;
        Some(Self { path, ..self.clone() })
    }
}

impl Index {
    /// `git` gives the command for the top of the work tree around `root`.
    pub(super) fn of(root: &Path, git: impl FnOnce(Git) -> Git) -> Result<Self, Refusal> {
        let prefix = Git::new(root).line(&["rev-parse", "--show-prefix"])?;
        let top = root.ancestors().nth(prefix.matches('/').count()).unwrap_or(root).to_owned();
        Ok(Self { git: git(Git::new(&top)), top, prefix })
    }

    /// A path of the project, from the top of the work tree.
    pub(super) fn full(&self, path: &str) -> String {
        format!("{}{path}", self.prefix)
    }

    /// The entries under `paths`, which count from the top, or all if there are none.
    pub(super) fn entries(&self, paths: &[&str]) -> Result<Vec<Entry>, Refusal> {
        let listed = self.git.run(&[&["ls-files", "-v", "--stage", "-z", "--"], paths].concat())?;
        Ok(records(&listed).filter_map(Entry::parse).collect())
    }

    /// Removes the entries `old` and adds `new`, in one step.
    pub(super) fn replace(&self, old: &[Entry], new: &[Entry]) -> Result<(), Refusal> {
        // Mode 0 removes an entry.
        let removed = old.iter().map(|it| (format!("0 {} 0", it.object()), it));
        let mut input = Vec::new();
        for (content, entry) in removed.chain(new.iter().map(|it| (it.content.clone(), it))) {
            input.extend([content.as_bytes(), b"\t", &entry.path, b"\0"].concat());
        }
        self.git.change(&["update-index", "-z", "--index-info"], &input)?;
        self.mark("--skip-worktree", new.iter().filter(|it| it.skips_worktree))?;
        self.mark("--assume-unchanged", new.iter().filter(|it| it.is_assumed_unchanged))
    }

    fn mark<'a>(
        &self,
        flag: &str,
        entries: impl Iterator<Item = &'a Entry>,
    ) -> Result<(), Refusal> {
        let paths: Vec<u8> = entries.flat_map(|it| it.path.iter().copied().chain([0])).collect();
        match paths.is_empty() {
            true => Ok(()),
            false => self.git.change(&["update-index", flag, "-z", "--stdin"], &paths),
        }
    }

    /// Takes the entries back through `renames`, with whatever has been staged since. Only where
    /// that has the hash of what the run has `written` there does the entry from `saved` return.
    ///
    /// Returns whether there was anything to do, since git may be unable to write at all.
    pub(super) fn move_back<'a>(
        &self,
        renames: &[(&str, &str)],
        saved: &[u8],
        written: impl Iterator<Item = (&'a str, String)>,
    ) -> Result<bool, Refusal> {
        let renames: Vec<_> =
            renames.iter().map(|it| [it.0, it.1].map(|it| self.full(it))).collect();
        let paths: Vec<&str> = renames.iter().flatten().map(String::as_str).collect();
        let current = self.entries(&paths)?;
        let saved: BTreeMap<_, _> =
            records(saved).filter_map(Entry::parse).map(|it| (it.path, it.content)).collect();
        let is_as_saved = |it: &Entry| saved.get(&it.path) == Some(&it.content);
        if current.iter().all(is_as_saved) {
            return Ok(false);
        }

        let written: BTreeMap<_, _> =
            written.map(|(path, hash)| (self.full(path).into_bytes(), hash)).collect();
        let mut wanted = BTreeSet::new();
        for entry in &current {
            let back = |it: Entry, [from, to]: &[String; 2]| it.moved(to, from).unwrap_or(it);
            let mut entry = renames.iter().rev().fold(entry.clone(), back);
            if let (Some(hash), Some(content)) = (written.get(&entry.path), saved.get(&entry.path))
                && *content != entry.content
                && self.checked_out(&entry).is_ok_and(|bytes| disk::sha256(&bytes) == *hash)
            {
                entry.content.clone_from(content);
            }
            wanted.insert(entry);
        }
        // Of two entries for one path the later wins, which must be the one with new work.
        let mut wanted = Vec::from_iter(wanted);
        let changed = wanted != current;
        wanted.sort_by_key(|it| !is_as_saved(it));
        if changed {
            self.replace(&current, &wanted)?;
        }
        Ok(changed)
    }

    /// The bytes that `entry` has in a work tree.
    pub(super) fn checked_out(&self, entry: &Entry) -> Result<Vec<u8>, Refusal> {
        let path = format!("--path={}", String::from_utf8_lossy(&entry.path));
        self.git.run(&["cat-file", "--filters", &path, entry.object()])
    }

    /// Stores `bytes` as they are, and gives the entry for them at `path`.
    pub(super) fn store(&self, path: &str, mode: &str, bytes: &[u8]) -> Result<Entry, Refusal> {
        let object = self.git.feed(&["hash-object", "-w", "--stdin"], bytes)?;
        Ok(Entry::new(path, mode, String::from_utf8_lossy(&object).trim()))
    }
}
