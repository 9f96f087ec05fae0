//! `--prose`: the mentions in comments, docstrings and documentation that refer to the target.

use super::file::Draft;
use crate::conventions::Mentions;
use crate::judge::{Judge, Verdict};
use crate::report::{Evidence, Reason};
use crate::workspace::{Language, kinds};

impl Draft<'_> {
    pub(super) fn edit_prose(&mut self) {
        let (db, language) = (self.names.db, self.index.source.language);
        let path = self.file.path(db);
        let is_docs =
            language == Language::Prose || (kinds::is_in_docs(path) && !kinds::is_record(path));
        for &rename in &self.renames {
            let is_own =
                |site: &super::file::Site| site.rename.is_some_and(|it| std::ptr::eq(it, rename));
            let has = |test: fn(&Verdict) -> bool| {
                self.sites.iter().any(|it| is_own(it) && test(&it.verdict))
            };
            let judge = Judge::new(db, self.spec.subject(db, rename), self.file);
            let mentions =
                Mentions::new(&judge, has(Verdict::is_target), has(|it| *it == Verdict::OTHER));
            for site in self.sites.iter_mut().filter(|it| is_own(it)) {
                let is_prose = match site.verdict {
                    Verdict::Stays(Reason::Comment | Reason::Docstring) => true,
                    Verdict::Stays(Reason::Text) => is_docs,
                    _ => false,
                };
                if let Some(form) = is_prose.then(|| mentions.of_target(site.range)).flatten() {
                    site.verdict = Verdict::Target {
                        evidence: Evidence::Convention,
                        rule: Some("prose"),
                        form,
                    };
                }
            }
        }
    }
}
