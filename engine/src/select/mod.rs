//! Choosing targets by their names: a search, a rule or a concept.
//!
//! Nothing here edits. It proposes ordinary renames, and `plan::sift` says which of them can land.

mod find;
mod related;
mod rule;
mod ties;
mod words;

pub(crate) use find::find;
pub(crate) use related::related;
pub(crate) use rule::matching;
pub use rule::{Naming, Rule, RuleError, Style};

use indexmap::IndexMap;

use crate::db::{Db, File};
use crate::family::{Defined, Finder};
use crate::index::file_index;
use crate::names::{Former, Names};
use crate::scan::{Among, files_with_any, prefetch};

/// The files that have a `wanted` word, among the paths that `is_within` takes, indexed.
fn files_spelling(
    db: &dyn Db,
    is_within: impl Fn(&str) -> bool,
    wanted: impl Fn(&str) -> bool + Sync,
) -> Vec<File> {
    let files = files_with_any(db, is_within, wanted);
    db.warm(&files, |db, file| _ = file_index(db, *file));
    files
}

/// The modules of the workspace and the definitions in `files` whose names are `wanted`.
fn definitions(finder: &Finder, files: &[File], wanted: impl Fn(&str) -> bool) -> Vec<Defined> {
    let mut found = finder.modules(&wanted);
    found.extend(files.iter().flat_map(|&file| finder.defined_in(file, &wanted)));
    found
}

/// One of `all` for each family.
fn distinct(db: &dyn Db, all: Vec<Defined>) -> Vec<Defined> {
    let mut by_name: IndexMap<_, Vec<_>> = IndexMap::new();
    all.into_iter().for_each(|it| by_name.entry(it.named.name.clone()).or_default().push(it));
    prefetch(db, &by_name.keys().map(|it| (it.as_str(), Among::All)).collect::<Vec<_>>());
    let namesakes: Vec<_> = by_name.into_values().collect();
    let families = |db: &dyn Db, namesakes: &Vec<Defined>| -> Vec<_> {
        Finder::new(&Names::new(db, Former::NONE)).one_of_each_family(namesakes.clone()).collect()
    };
    db.map(&namesakes, families).concat()
}

fn is_special(name: &str) -> bool {
    name.starts_with("__") && name.ends_with("__")
}
