//! Holds the edit of one file against what was read of it.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::db::{Db, Place};
use crate::index::{Outline, unmet_by_edit};
use crate::scan::{Among, occurrences, paths_with};
use crate::workspace::{Sort, Source, Version, is_inferable};

/// Among more edited files than this, one is sure to matter, and parsing them would be in vain.
pub(super) const MANY: usize = 64;

/// Names, each with how many installed files ty had read when none of them spelled it.
pub(super) type Unspelled = FxHashSet<(String, usize)>;

/// Whether every answer that has read `old` would be the same with `new`. `libraries` are the
/// installed files that ty has read.
pub(super) fn is_unmet(
    db: &dyn Db,
    path: &Arc<str>,
    old: &Version,
    new: &Arc<Source>,
    unspelled: &mut Unspelled,
    libraries: impl Fn() -> Vec<String>,
) -> bool {
    if old.is_in_doubt || old.source.is_same_as(new) {
        return !old.is_in_doubt;
    }
    let reads = &old.source.reads;
    let names = || {
        if reads.has_all(Sort::Anything) {
            return Err("the file was read as a whole");
        }
        if reads.has_all(Sort::Types) && is_inferable(&old.source) != is_inferable(new) {
            return Err("ty can read only one version");
        }
        let before = old.outline.get_or_init(|| Outline::of(&old.source, path)).as_ref();
        let outlines = before.and_then(|it| Some((it, Outline::of(new, path)?)));
        let (before, after) = outlines.ok_or("it is not Python in UTF-8 that parses")?;
        unmet_by_edit(before, &after, reads)
    };
    let mut is_its_own = |name: String| {
        let libraries = libraries();
        let key = (name, libraries.len());
        paths_with(db, &key.0, Among::Code).iter().all(|it| it == path)
            && (unspelled.contains(&key) || !is_in(db, &libraries, &key.0) && unspelled.insert(key))
    };
    let outcome = names().and_then(|names| {
        names
            .into_iter()
            .all(&mut is_its_own)
            .then_some(())
            .ok_or("ty may find a name that it binds")
    });
    tracing::debug!(%path, ?outcome, "held an edit against what was read");
    outcome.is_ok()
}

/// A module that has a member of this name could come to fit a library's protocol.
fn is_in(db: &dyn Db, installed: &[String], name: &str) -> bool {
    let library = &db.shared().library;
    let spells = |place, path: &str| {
        let has_it =
            |it: Vec<u8>| occurrences(&String::from_utf8_lossy(&it), name).next().is_some();
        library.read(place, path).map_or(true, has_it)
    };
    let standard = library.words.files_with(db, Place::Stdlib, "stdlib", name, |_| true);
    standard.iter().any(|it| spells(Place::Stdlib, it.path(db)))
        || installed.iter().any(|it| spells(Place::Installed, it))
}
