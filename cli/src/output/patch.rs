//! A plan as changes to whole files, and those as changes to lines.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use renym_engine::{Edit, Plan, Refusal, Workspace, apply};
use similar::{Algorithm, DiffOp};

#[derive(Default)]
pub(crate) struct Patch {
    /// By the path before the plan.
    old: BTreeMap<String, FileChange>,
    /// A new file may take the path of one that moves away.
    new: Vec<(String, FileChange)>,
}

#[derive(Default)]
pub(super) struct FileChange {
    pub moved_to: Option<String>,
    /// Both are empty for a file that only moves.
    pub before: Vec<u8>,
    pub after: Vec<u8>,
    /// The bytes are then the link's target.
    pub is_link: bool,
    pub is_new: bool,
    pub is_deleted: bool,
}

impl FileChange {
    /// Whether more happens to it than a move.
    pub(super) fn is_rewritten(&self) -> bool {
        self.before != self.after || self.is_new || self.is_deleted
    }
}

impl Patch {
    /// The line of `edit`, trimmed: what stands before it, its own text, and what follows.
    pub(crate) fn line_around(&self, edit: &Edit) -> [String; 3] {
        /// How many bytes of a long line are shown on each side.
        const MARGIN: usize = 100;
        let source = self.before(&edit.at.path).unwrap_or_default();
        let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
        let before = source.get(..edit.at.start as usize).unwrap_or_default();
        let before = before[before.len().saturating_sub(MARGIN)..].rsplit(is_break).next();
        let after = source.get(edit.at.end as usize..).unwrap_or_default();
        let after = after[..after.len().min(MARGIN)].split(is_break).next();
        let [before, after] =
            [before, after].map(|it| String::from_utf8_lossy(it.unwrap_or_default()));
        [before.trim_start(), &edit.old, after.trim_end()].map(str::to_owned)
    }

    pub(crate) fn new(workspace: &Workspace, plan: &Plan) -> Result<Self, Refusal> {
        let mut files = BTreeMap::new();
        for rewrite in workspace.rewrites(plan)? {
            let change = FileChange {
                before: rewrite.before,
                after: rewrite.after,
                ..FileChange::default()
            };
            files.insert(rewrite.path.to_string(), change);
        }
        for link in &plan.links {
            let (before, after) = (link.old.clone().into(), link.new.clone().into());
            files.insert(
                link.path.clone(),
                FileChange { before, after, is_link: true, ..FileChange::default() },
            );
        }
        for (from, to) in apply::moved_files(workspace.root(), plan) {
            files.entry(from).or_default().moved_to = Some(to);
        }
        for path in &plan.deletes {
            files.entry(path.clone()).or_default().is_deleted = true;
        }
        let new = plan.creates.iter().map(|it| {
            let after = it.text.clone().into();
            (it.path.clone(), FileChange { after, is_new: true, ..FileChange::default() })
        });
        Ok(Self { old: files, new: new.collect() })
    }

    /// Each file that changes, the new ones last.
    pub(super) fn files(&self) -> impl Iterator<Item = (&String, &FileChange)> {
        self.old.iter().chain(self.new.iter().map(|(path, file)| (path, file)))
    }

    /// The bytes of an edited file as they were planned against.
    pub(crate) fn before(&self, path: &str) -> Option<&[u8]> {
        self.old.get(path).map(|file| file.before.as_slice())
    }
}

/// Splits after each `\n`, as git does.
pub(super) fn git_lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

/// Splits as Python does, for which a lone `\r` ends a line too.
pub(super) fn python_lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.chunk_by(|&a, &b| a != b'\n' && (a != b'\r' || b == b'\n')).collect()
}

/// The runs of changed lines, each with up to `context` unchanged lines around it.
pub(super) fn hunks(old: &[&[u8]], new: &[&[u8]], context: usize) -> Vec<Vec<DiffOp>> {
    let ops = if old.len() == new.len() {
        line_by_line(old, new)
    } else {
        // Past the deadline the diff is still right, only not the shortest.
        let deadline = Instant::now() + Duration::from_secs(5);
        similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(deadline))
    };
    similar::group_diff_ops(ops, context)
}

/// A rename rarely adds or removes a line, and then there is no alignment to search for.
fn line_by_line(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    let same: Vec<bool> = old.iter().zip(new).map(|(old, new)| old == new).collect();
    let mut at = 0;
    let op = |run: &[bool]| {
        let (old_index, new_index, len) = (at, at, run.len());
        at += len;
        match run[0] {
            true => DiffOp::Equal { old_index, new_index, len },
            false => DiffOp::Replace { old_index, old_len: len, new_index, new_len: len },
        }
    };
    same.chunk_by(|a, b| a == b).map(op).collect()
}
