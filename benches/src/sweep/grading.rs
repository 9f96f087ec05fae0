//! Grades many plans with few runs of the tests. Plans that do not touch each other are written
//! together, and a batch that fails is halved until each culprit stands alone.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::subject::Subject;
use crate::symbols::Symbol;

const BATCH: usize = 24;

/// Paths are relative to the root, and ranges count bytes.
#[derive(Default)]
pub(super) struct Plan {
    pub edits: Vec<(PathBuf, Range<usize>, String)>,
    pub moves: Vec<(PathBuf, PathBuf)>,
}

type Attempt<'a> = (&'a Symbol, &'a Plan);

/// What went wrong with each plan that breaks the project, by its target.
pub(super) fn broken(
    subject: &mut Subject,
    plans: Vec<Attempt>,
) -> Result<HashMap<String, String>> {
    let (mut broken, mut batches) = (HashMap::new(), Vec::<Vec<Attempt>>::new());
    for attempt @ (symbol, _) in plans {
        let is_renamed =
            write(&subject.root, &[attempt]).is_ok() && symbol.is_renamed(&subject.root);
        subject.restore()?;
        let fits = |it: &&mut Vec<_>| it.len() < BATCH && !it.iter().any(|&it| clash(attempt, it));
        if !is_renamed {
            broken
                .insert(symbol.target(), "the definition does not have the new name alone".into());
        } else if let Some(batch) = batches.iter_mut().find(fits) {
            batch.push(attempt);
        } else {
            batches.push(vec![attempt]);
        }
    }
    while let Some(mut batch) = batches.pop() {
        write(&subject.root, &batch)?;
        let failure = subject.regression()?;
        subject.restore()?;
        match (failure, &batch[..]) {
            (None, _) => {}
            (Some(failure), [(symbol, _)]) => drop(broken.insert(symbol.target(), failure)),
            (Some(_), _) => batches.extend([batch.split_off(batch.len() / 2), batch]),
        }
    }
    Ok(broken)
}

/// Namesakes get the same new name, so a fault in one's plan could make up for one in the other's.
fn clash((first, a): Attempt, (second, b): Attempt) -> bool {
    let touch = |(path, range, _): &(PathBuf, Range<usize>, _)| {
        b.edits.iter().any(|it| it.0 == *path && range.start <= it.1.end && it.1.start <= range.end)
    };
    let nest = |(from, _): &(PathBuf, _)| {
        b.moves.iter().any(|it| it.0.starts_with(from) || from.starts_with(&it.0))
    };
    first.name() == second.name() || a.edits.iter().any(touch) || a.moves.iter().any(nest)
}

fn write(root: &Path, batch: &[Attempt]) -> Result<()> {
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for (path, range, new) in batch.iter().flat_map(|(_, plan)| &plan.edits) {
        files.entry(root.join(path)).or_default().push((range, new));
    }
    for (path, mut edits) in files {
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        edits.dedup();
        let (before, mut after, mut done) = (fs::read(&path)?, Vec::new(), 0);
        for (range, new) in edits {
            after.extend(before.get(done..range.start).context("two edits overlap")?);
            after.extend(new.bytes());
            done = range.end;
        }
        ensure!(done <= before.len(), "an edit lies past the end of its file");
        fs::write(path, [&after, &before[done..]].concat())?;
    }
    let mut moves = batch.iter().flat_map(|(_, plan)| &plan.moves);
    Ok(moves.try_for_each(|(from, to)| fs::rename(root.join(from), root.join(to)))?)
}
