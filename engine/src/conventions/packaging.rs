//! Entry points and module lists in `pyproject.toml`, `setup.cfg` and `setup.py`.

use ruff_text_size::TextRange;

use super::dotted::{self, Reading};
use super::{Convention, Literal};
use crate::facts::{is_fragment, line_around};
use crate::judge::{Judge, Verdict};
use crate::workspace::paths;

/// The keys whose values are modules, where even a name without a dot is one.
const MODULE_LISTS: &[&str] = &[
    "packages",
    "py_modules",
    "py-modules",
    "module-name",
    "source_pkgs",
    "known_first_party",
    "known-first-party",
];

pub(super) struct Packaging;

/// `word` as a part of the module or object that an entry names.
fn entry(judge: &Judge, word: TextRange, lists_modules: bool) -> Option<Verdict> {
    let path = dotted::token(judge, word);
    let (before, after) = line_around(judge.index, path);
    let is_value = !after.trim_start_matches(['"', '\'', ' ']).starts_with(['=', '/', '-'])
        && !before.ends_with(['/', '-'])
        && (lists_modules || before.contains(['=', ':']));
    is_value.then(|| dotted::component(judge, path, word, Reading::Module))?
}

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
        let lists_modules = keyword.is_some_and(|keyword| MODULE_LISTS.contains(&keyword));
        let is_entry_point = site.before().contains('=')
            && (keyword == Some("entry_points") || index.text(site.content).contains(':'));
        (lists_modules || is_entry_point).then(|| entry(judge, site.word, lists_modules))?
    }

    fn text(&self, judge: &Judge, word: TextRange) -> Option<Verdict> {
        if !matches!(paths::name(judge.file.path(judge.db)), "pyproject.toml" | "setup.cfg")
            || !dotted::is_configuration(judge, word)
        {
            return None;
        }
        let above = || {
            judge
                .index
                .text(TextRange::up_to(word.start()))
                .trim_start_matches('\u{feff}')
                .lines()
                .rev()
        };
        let section = above().find(|line| line.starts_with('['))?;
        let key = above()
            .take_while(|line| !line.starts_with('['))
            .find_map(|line| line.split_once('=').filter(|_| !line.starts_with([' ', '\t'])))
            .map(|(key, _)| key.trim());
        let lists_modules = key.is_some_and(|key| MODULE_LISTS.contains(&key));
        let has_entries = ["scripts", "entry-points", "entry_points", "plugins"]
            .iter()
            .any(|kind| section.contains(kind))
            && !section.contains("hatch.envs")
            && !section.contains("pdm");
        (lists_modules || has_entries).then(|| entry(judge, word, lists_modules))?
    }
}
