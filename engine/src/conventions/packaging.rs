//! Entry points and module lists in `pyproject.toml`, `setup.cfg` and `setup.py`.

use ruff_text_size::{TextRange, TextSize};

use super::dotted::{self, Reading};
use super::{Convention, Literal};
use crate::db::{Db, File};
use crate::facts::{is_fragment, line_around};
use crate::judge::{Judge, Verdict};
use crate::workspace::{paths, source};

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
        let parts = parts(judge.db, judge.file);
        let part = parts[..parts.partition_point(|it| it.start <= word.start())].last()?;
        (part.lists_modules || part.has_entries).then(|| entry(judge, word, part.lists_modules))?
    }
}

/// A section's heading, or a key with its value.
#[derive(PartialEq, Eq)]
struct Part {
    start: TextSize,
    lists_modules: bool,
    has_entries: bool,
}

#[salsa::tracked]
fn parts(db: &dyn Db, file: File) -> Vec<Part> {
    let (mut parts, mut start) = (Vec::<Part>::new(), TextSize::default());
    for whole in source(db, file).text.split_inclusive('\n') {
        let line = whole.trim_start_matches('\u{feff}');
        if line.starts_with('[') {
            let has_entries = ["scripts", "entry-points", "entry_points", "plugins"]
                .iter()
                .any(|kind| line.contains(kind))
                && !line.contains("hatch.envs")
                && !line.contains("pdm");
            parts.push(Part { start, lists_modules: false, has_entries });
        } else if let Some((key, _)) =
            line.split_once('=').filter(|_| !line.starts_with([' ', '\t']))
            && let Some(&Part { has_entries, .. }) = parts.last()
        {
            let start = start + TextSize::of(key);
            parts.push(Part {
                start,
                lists_modules: MODULE_LISTS.contains(&key.trim()),
                has_entries,
            });
        }
        start += TextSize::of(whole);
    }
    parts
}
