//! What `prose` and `keep` change in one file's verdicts.

use super::file::Draft;
use crate::index::{Kind, NodeId};
use crate::judge::Verdict;
use crate::report::Reason;
use crate::workspace::paths;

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
            self.edit_prose();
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
