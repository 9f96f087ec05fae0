//! The files that flow must read in order to follow a name.

use ruff_python_ast::name::Name;
use ruff_text_size::TextRange;

use super::{Effort, Flow, Unknown};
use crate::budget::Limit;
use crate::db::{Db, File};
use crate::facts::outside_stores;
use crate::index::file_index;
use crate::scan::{Among, files_with, occurrences};
use crate::workspace::source;

/// The steps that looking through one file counts as.
const STEPS_PER_FILE: u32 = 4;

/// What stands before the `=` of an augmented assignment.
const OPERATORS: [char; 11] = ['+', '-', '*', '/', '%', '|', '&', '^', '@', '<', '>'];

/// How many files are parsed at a time, so that a search which is cut short does little in vain.
const BATCH: usize = 64;

impl Flow<'_> {
    /// The Python files whose code uses `word`.
    pub(crate) fn search(&self, word: &str) -> Result<Vec<File>, Unknown> {
        self.searching(word, Wanted::Use)
    }

    /// The Python files that may add to the attribute `name`, or set it on something other than `self`.
    pub(super) fn search_stores(&self, name: &str) -> Result<Vec<File>, Unknown> {
        self.searching(name, Wanted::Store)
    }

    fn searching(&self, word: &str, wanted: Wanted) -> Result<Vec<File>, Unknown> {
        match self.effort.get() {
            Effort::Local | Effort::Types => Err(Unknown::Untraced),
            Effort::File(file) => Ok(vec![file]),
            Effort::Flow | Effort::FlowWithTypes => {
                self.step()?;
                let files = files_within_budget(self.db, word.into(), wanted)
                    .clone()
                    .map_err(|limit| self.give_up(limit))?;
                self.spend(files.len() as u32 * STEPS_PER_FILE).map(|()| files)
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Wanted {
    Use,
    Store,
}

/// A file that only mentions `word`, as in a comment, uses none of the budget.
#[salsa::tracked]
fn files_within_budget(db: &dyn Db, word: Name, wanted: Wanted) -> Result<Vec<File>, Limit> {
    let mut found = Vec::new();
    for batch in files_with(db, &word, Among::Code).chunks(BATCH) {
        db.warm(batch, |db, file| _ = has(db, *file, word.clone(), wanted));
        found.extend(batch.iter().filter(|&&file| has(db, file, word.clone(), wanted)));
        let limit = if wanted == Wanted::Use { Limit::Files } else { Limit::StoreFiles };
        db.shared().budgets.check(limit, found.len())?;
    }
    Ok(found)
}

#[salsa::tracked(returns(copy))]
fn has(db: &dyn Db, file: File, word: Name, wanted: Wanted) -> bool {
    if wanted == Wanted::Use {
        return file_index(db, file).uses_in_code(&word);
    }
    // Most files have the name only bare or after `self.`, and need no parsing.
    let text = source(db, file).text_around(&word);
    // What stands on another line may be of another statement, of which no read is noted.
    let is_attribute = |at: TextRange| {
        let index = file_index(db, file);
        index
            .nodes_named(&word)
            .into_iter()
            .any(|it| index[it].focus() == at && index.receiver(it).is_some())
    };
    let is_elsewhere = |word: TextRange| {
        let before = text[..word.start().into()].trim_end_matches([' ', '\t', '\x0c']);
        if before.ends_with(['\n', '\r']) {
            let above = before.trim_end().rsplit(['\n', '\r']).next().unwrap_or_default();
            return (above.ends_with(['.', '\\']) || above.contains('#')) && is_attribute(word);
        }
        let after = text[word.end().into()..].trim_start_matches([' ', '\t', '\x0c']);
        let (operator, rest) =
            after.split_at(after.len() - after.trim_start_matches(OPERATORS).len());
        let is_assigned = rest.starts_with('=') && !rest.starts_with("==");
        // A call or a further attribute is no target. `a.name, b = pair` and `for a.name in` are.
        let may_be_target = is_assigned || !after.starts_with(['(', '.', '[', '=', '!']);
        before.ends_with(['"', '\''])
            || (before.ends_with('.')
                && may_be_target
                && (!before.ends_with(" self.") || (is_assigned && !operator.is_empty())))
    };
    occurrences(text, &word).any(is_elsewhere)
        && (!outside_stores(db, file, word.clone()).is_empty()
            || super::reflection::literal_sets(db, file, &word).next().is_some())
}
