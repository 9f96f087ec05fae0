//! Entry points and module lists in `pyproject.toml`, `setup.cfg` and `setup.py`.

use ruff_text_size::TextRange;

use super::dotted::{self, Reading};
use super::{Convention, Literal, readers};
use crate::facts::is_fragment;
use crate::judge::{Judge, Verdict};
use crate::models::readers::Reader;
use crate::report::Reason;
use crate::workspace::{kinds, paths};

pub(super) struct Packaging;

impl Convention for Packaging {
    fn rule(&self) -> &'static str {
        "packaging"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let index = judge.index;
        if paths::name(judge.file.path(judge.db)) != "setup.py" || is_fragment(index, site.node) {
            return None;
        }
        let keyword = std::iter::successors(Some(site.node), |&node| index.parent(node))
            .find_map(|node| index.name_of(node));
        let is_entry_point =
            keyword == Some("entry_points") || index.text(site.content).contains(':');
        if is_entry_point && site.after().trim_start().starts_with('=') {
            return Some(Verdict::Stays(Reason::String));
        }
        let is_module = (is_entry_point && site.before().contains('='))
            || (site.is_whole() && readers::of_string(judge, site) == Some(Reader::Importer));
        is_module.then(|| {
            dotted::component(judge, dotted::token(judge, site.word), site.word, Reading::Module)
        })?
    }

    fn text(&self, judge: &Judge, word: TextRange) -> Option<Verdict> {
        let (verdict, reader) = kinds::is_build_file(judge.file.path(judge.db))
            .then(|| dotted::in_text(judge, word))??;
        matches!(reader, Some(Reader::Importer | Reader::Hierarchy)).then_some(verdict)
    }
}
