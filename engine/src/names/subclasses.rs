//! The workspace's classes that derive from a class, found by a search for its name.

use rustc_hash::FxHashSet;

use super::{Former, Names, ScopeRef};
use crate::budget::Limit;
use crate::db::{Db, File};
use crate::index::{ScopeId, file_index};
use crate::scan::{Among, files_with, prefetch};

/// How many files are parsed at a time, so that a search which is cut short does little in vain.
const BATCH: usize = 256;

impl Names<'_> {
    /// Every class of the workspace that derives from one of `roots`.
    pub(crate) fn descendants_of(&self, roots: &[ScopeRef]) -> Vec<ScopeRef> {
        let Ok(all) = self.descend(roots, |_| Ok::<(), std::convert::Infallible>(()));
        all
    }

    /// Whether some class derives from both. The search starts at `second` if `first` has many.
    pub(crate) fn share_a_subclass(&self, first: ScopeRef, second: ScopeRef) -> bool {
        match subclasses_within_budget(self.db, first.file, first.scope) {
            Ok(subclasses) => subclasses.iter().any(|&it| self.derives(it, second)),
            Err(_) => all_subclasses(self.db, second.file, second.scope)
                .iter()
                .any(|&it| self.derives(it, first)),
        }
    }

    /// The subclasses of `roots` in the files that spell `word` or the name of a root.
    pub(crate) fn subclasses_near(&self, roots: &[ScopeRef], word: &str) -> Vec<ScopeRef> {
        let words =
            roots.iter().filter_map(|it| self.for_scope(*it).scope_name(it.scope)).chain([word]);
        let words: Vec<_> = words.map(|it| (it, Among::Code)).collect();
        prefetch(self.db, &words);
        let mut seen = FxHashSet::default();
        let files = words.iter().flat_map(|(it, _)| files_with(self.db, it, Among::Code));
        let files: Vec<_> = files.copied().filter(|file| seen.insert(*file)).collect();
        self.db.warm(&files, |db, file| _ = derived_classes(db, *file));
        let classes = files.iter().flat_map(|&file| {
            derived_classes(self.db, file).0.iter().map(move |&it| file.scope(it))
        });
        classes
            .filter(|&class| self.ancestry(class).order.iter().any(|it| roots.contains(it)))
            .collect()
    }

    /// Searches for the roots' names, then for their subclasses', and so on. `check` is told how
    /// many files have held a subclass so far.
    fn descend<E>(
        &self,
        roots: &[ScopeRef],
        check: impl Fn(usize) -> Result<(), E>,
    ) -> Result<Vec<ScopeRef>, E> {
        let name_of = |class: &ScopeRef| self.for_scope(*class).scope_name(class.scope);
        let mut names: Vec<&str> = roots.iter().filter_map(name_of).collect();
        let (mut searched, mut visited) = (FxHashSet::default(), FxHashSet::default());
        let (mut found, mut holders, mut aliases) = (Vec::new(), 0, Vec::new());
        loop {
            names.retain(|name| searched.insert(*name));
            if names.is_empty() {
                return Ok(found);
            }
            prefetch(self.db, &names.iter().map(|name| (*name, Among::Code)).collect::<Vec<_>>());
            let mentions = names.drain(..).flat_map(|name| files_with(self.db, name, Among::Code));
            let files: Vec<File> = mentions.copied().filter(|file| visited.insert(*file)).collect();
            for batch in files.chunks(BATCH) {
                self.db.warm(batch, |db, file| {
                    derived_classes(db, *file);
                });
                for &file in batch {
                    let (classes, own_aliases) = derived_classes(self.db, file);
                    let before = found.len();
                    found.extend(classes.iter().map(|&scope| file.scope(scope)).filter(|&class| {
                        !roots.contains(&class)
                            && roots.iter().any(|root| self.derives(class, *root))
                    }));
                    names.extend(found[before..].iter().filter_map(name_of));
                    aliases.extend(own_aliases);
                    holders += usize::from(found.len() > before);
                    check(holders)?;
                }
            }
            let is_wanted = |of: &str| searched.contains(of) || names.contains(&of);
            let more: Vec<_> = aliases.extract_if(.., |(of, _)| is_wanted(of)).collect();
            names.extend(more.into_iter().map(|(_, alias)| alias.as_str()));
        }
    }
}

/// The subclasses of one class, however many files have them.
#[salsa::tracked]
pub(crate) fn all_subclasses(db: &dyn Db, file: File, class: ScopeId) -> Vec<ScopeRef> {
    Names::new(db, Former::NONE).descendants_of(&[file.scope(class)])
}

/// The subclasses of one class, for flow, which asks about many.
#[salsa::tracked]
pub(crate) fn subclasses_within_budget(
    db: &dyn Db,
    file: File,
    class: ScopeId,
) -> Result<Vec<ScopeRef>, Limit> {
    let check = |files| db.shared().budgets.check(Limit::SubclassFiles, files);
    Names::without_offsets(db, Former::NONE).descend(&[file.scope(class)], check)
}

/// The classes of `file` that have bases, and the module's names that stand for another name.
#[salsa::tracked]
fn derived_classes(db: &dyn Db, file: File) -> (Vec<ScopeId>, Vec<(String, String)>) {
    let index = file_index(db, file);
    let classes = index.classes().filter(|&scope| !index[index[scope].bases].is_empty()).collect();
    let aliases = index.aliases().map(|(of, alias)| (of.to_owned(), alias.to_owned()));
    (classes, aliases.collect())
}
