//! What `prose` and `keep` change in one file's verdicts.

use super::file::Draft;
use crate::facts::line_around;
use crate::index::{Kind, NodeId};
use crate::judge::{Form, Verdict};
use crate::report::{Evidence, Reason};
use crate::workspace::{Language, paths};

impl Draft<'_> {
    /// Whether `node` is code as it stands, rather than a string or code inside one.
    fn is_plain_code(&self, node: NodeId) -> bool {
        let index = self.index;
        let is_quoted = |node: NodeId| {
            matches!(index[node].kind, Kind::Same(_))
                && index.text(index[node].range).ends_with(['"', '\''])
                && !index.text(index[node].range).contains(":=")
        };
        index[node].name().is_some()
            && !index.in_doctest(index[node].scope)
            && !std::iter::successors(Some(node), |&node| index.parent(node)).any(is_quoted)
    }

    pub(super) fn apply_options(&mut self) {
        let index = self.index;
        if self.spec.prose && !self.spec.is_lookup {
            // Where the name only ever means something else, so does the prose.
            let means_other = !self.sites.iter().any(|site| site.verdict.is_target())
                && self
                    .sites
                    .iter()
                    .any(|site| site.verdict == Verdict::OTHER && index.source.language.is_code());
            let is_docs = index.source.language == Language::Prose
                || self
                    .file
                    .path(self.names.db)
                    .split('/')
                    .any(|folder| folder == "docs" || folder == "doc");
            for site in self.sites.iter_mut().filter(|site| site.rename.is_some() && !means_other) {
                let (before, after) = line_around(index, site.range);
                let is_dotted =
                    |dot: Option<&str>, beside: fn(&str) -> bool| dot.is_some_and(beside);
                let is_code = (before.contains('`')
                    && before.rsplit('`').next().is_some_and(|inside| !inside.contains(' '))
                    && after.contains('`')
                    && !before.split_whitespace().last().is_some_and(|word| {
                        word.trim_start_matches(['(', '`']).contains('`') && !word.ends_with('`')
                    }))
                    || after.starts_with("()")
                    || is_dotted(before.strip_suffix('.'), |rest| {
                        rest.ends_with(crate::scan::is_word_char)
                    })
                    || is_dotted(after.strip_prefix('.'), |rest| {
                        rest.starts_with(|c: char| c.is_alphabetic() || c == '_')
                    });
                if is_code
                    && (matches!(site.verdict, Verdict::Stays(Reason::Comment | Reason::Docstring))
                        || (site.verdict == Verdict::Stays(Reason::Text) && is_docs))
                {
                    site.verdict = Verdict::Target {
                        evidence: Evidence::Convention,
                        rule: Some("prose"),
                        form: Form::Word,
                    };
                }
            }
        }
        if !self.spec.keep.is_empty()
            && paths::globs(&self.spec.keep)
                .is_ok_and(|keep| keep.is_match(&**self.file.path(self.names.db)))
        {
            for position in 0..self.sites.len() {
                let site = &self.sites[position];
                let is_text =
                    matches!(site.verdict, Verdict::Stays(Reason::Comment | Reason::OutOfScope))
                        || index.fault.is_some();
                if site.is_candidate
                    && !is_text
                    && !site.node.is_some_and(|node| self.is_plain_code(node))
                {
                    self.sites[position].verdict = Verdict::Stays(Reason::KeepPattern);
                }
            }
        }
    }
}
