//! Which of the sites that stay deserve a look.

use super::file::{Draft, Site};
use crate::facts::{is_in_comment, line_around, text_around};
use crate::report::{Reason, Risk};
use crate::scan::is_word_char;
use crate::workspace::{Language, kinds};

impl Draft<'_> {
    pub(super) fn risk(&self, site: &Site, reason: Reason) -> Option<Risk> {
        let (index, path) = (self.index, self.file.path(self.names.db));
        let rename = site.rename.filter(|it| !it.is_local && !self.spec.is_repair)?;
        let (before, after) = match (reason, site.node) {
            (Reason::String, Some(node)) if index[node].focus().contains_range(site.range) => {
                text_around(index, index[node].focus(), site.range)
            }
            (Reason::Text, _) if !kinds::is_record(path) && !kinds::is_history(path) => {
                line_around(index, site.range)
            }
            _ => return None,
        };
        let in_path = |c| is_word_char(c) || c == '.' || c == ':';
        let (start, end) = (before.trim_end_matches(in_path), after.trim_start_matches(in_path));
        match index.source.language {
            Language::Prose => {
                let statement = before.trim_start_matches([' ', '\t', '>']);
                let is_import = (statement.starts_with("from ")
                    || statement.starts_with("import "))
                    && [before, after].iter().any(|it| it.contains("import "));
                (is_import || (rename.relocation.is_some() && start.ends_with("-m ")))
                    .then_some(Risk::Example)
            }
            Language::Text => {
                let is_value = start.trim_end_matches([' ', '"', '\'']).ends_with([':', '='])
                    || start.trim_end_matches(['"', '\'']).ends_with(": ");
                let is_value = (is_value || before.ends_with(": "))
                    && end.trim_matches([' ', '"', '\'', ',']).is_empty();
                (is_value && !is_in_comment(before)).then_some(Risk::Setting)
            }
            _ => (start.is_empty() && end.is_empty()).then_some(Risk::String),
        }
    }
}
