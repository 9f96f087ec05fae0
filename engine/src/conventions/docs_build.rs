//! What a docs build resolves beyond Sphinx's own objects: mkdocstrings, included files, and the
//! directives of extensions.

use ruff_text_size::TextRange;

use super::dotted::{self, Reading};
use super::file_paths;
use super::path_goal::{Fit, Goal};
use super::sphinx::opener;
use super::written_path::WrittenPath;
use super::{Convention, Prose, block, edit};
use crate::facts::line_around;
use crate::flow::{Value, Values};
use crate::index::Index;
use crate::judge::{Judge, Verdict};
use crate::models::readers::Reader;
use crate::workspace::Language;

pub(super) struct DocsBuild;

/// The directives whose argument is a sentence.
const ADMONITIONS: &[&str] = &[
    "note",
    "warning",
    "tip",
    "hint",
    "important",
    "caution",
    "danger",
    "attention",
    "admonition",
    "seealso",
    "todo",
    "deprecated",
    "versionadded",
    "versionchanged",
    "rubric",
    "index",
    "replace",
];

/// The name of the directive, or of the option of one, whose first argument follows `before`.
fn directive(before: &str) -> Option<&str> {
    let line = before.trim();
    let name = match line.strip_prefix(".. ") {
        Some(rest) => rest.strip_suffix("::")?,
        None => line.trim_start_matches(['`', ':']).strip_prefix('{')?.strip_suffix('}')?,
    };
    (!name.contains(' ') && !ADMONITIONS.contains(&name)).then_some(name)
}

/// The verdict for `word` in the path of a file that the page includes.
fn included(judge: &Judge, word: TextRange) -> Option<Verdict> {
    let (goal, (before, after)) = (Goal::of(judge)?, line_around(judge.index, word));
    let lead = before.trim_end_matches(|c: char| !c.is_whitespace() && !"\"'!".contains(c));
    let is_include = directive(lead).is_some()
        || ["--8<--", "{!", "{*", "{% include", ":file:", ":diff:", ":filename:"]
            .iter()
            .any(|it| lead.trim_start().starts_with(it));
    let path = is_include.then(|| WrittenPath::around(before, after))??;
    let form = Some(goal.form(&path, word));
    let is_path = !path.folders.is_empty() || !path.tail.is_empty();
    match goal.fit(&path, Some(Reader::Files)).filter(|_| is_path)? {
        Fit::Exact | Fit::FromItsRoot => Some(edit().in_form(form)),
        Fit::Possible => {
            Some(block("the docs build may include the module from this path").in_form(form))
        }
        Fit::Other => None,
    }
}

/// The lines that open the blocks around `word`, innermost first.
fn openers(index: &Index, word: TextRange) -> impl Iterator<Item = &str> {
    let outer = move |line: &&str| {
        let start = line.trim_start().as_ptr() as usize - index.source.text().as_ptr() as usize;
        opener(index, TextRange::empty(u32::try_from(start).ok()?.into()))
    };
    std::iter::successors(opener(index, word), outer).take(4)
}

/// What the name at `word` is a member of, if it is an option of a block that gives an owner.
fn owners(judge: &Judge, word: TextRange) -> Option<Values> {
    let before = line_around(judge.index, word).0.trim();
    let mut openers = openers(judge.index, word).map(str::trim);
    if let Some(path) = before.strip_prefix(":pyobject:") {
        let module = file_paths::module_at(
            judge,
            openers.next()?.rsplit(' ').next()?.trim_start_matches("../"),
        )?;
        let names = path.trim().split_terminator('.');
        return Some(
            names
                .fold(Value::Module(module).into(), |owners, it| judge.flow.attribute(&owners, it)),
        );
    }
    if before.starts_with(":func:") && !before.contains('`') {
        let block = judge.index.text(TextRange::up_to(word.start())).lines().rev().take(8);
        let module = block
            .map(str::trim)
            .take_while(|it| !it.starts_with(".."))
            .find_map(|it| it.strip_prefix(":module:"))?;
        return Some(judge.flow.value_at_path(judge.file, module.trim()));
    }
    let is_member =
        before.starts_with("members:") || (before == "-" && is_in_members(judge.index, word));
    let owner = is_member.then(|| openers.find_map(|it| it.strip_prefix("::: ")))??;
    Some(judge.flow.value_at_path(judge.file, owner.trim()))
}

/// Whether the item of a YAML list at `word` belongs to `members:`.
fn is_in_members(index: &Index, word: TextRange) -> bool {
    let above = index.text(TextRange::up_to(word.start())).lines().rev().take(500);
    above.map(str::trim).find(|it| !it.starts_with('-')) == Some("members:")
}

impl Convention for DocsBuild {
    fn rule(&self) -> &'static str {
        "docs_build"
    }

    fn prose(&self, judge: &Judge, site: &Prose) -> Option<Verdict> {
        let (index, word) = (judge.index, judge.family.is_attribute().then_some(site.word)?);
        let path = dotted::token(judge, word);
        let (before, after) = line_around(index, path);
        let (before, after) = (before.trim_end_matches('`'), after.trim_start_matches('`'));
        let is_link = (before.ends_with("][") && after.starts_with(']'))
            || (before.ends_with('[') && after.starts_with("][]"));
        let is_page = index.source.language == Language::Prose;
        let is_module = is_page
            && (matches!(before.trim(), ":::" | ":module:")
                || directive(before).is_some_and(|it| it.contains("mod")));
        let is_later =
            || before.find("::").is_some_and(|it| directive(&before[..it + 2]).is_some());
        let is_option = before.trim().strip_prefix(':').is_some_and(|it| {
            it.split(' ').next().is_some_and(|it| it.ends_with("ref:") || it.ends_with("classes:"))
                && !it.contains('`')
        });
        let is_argument = is_page && (directive(before).is_some() || is_later() || is_option);
        let is_path = is_module
            || ((is_link || is_argument)
                && index.text(path).contains(['.', ':'])
                && !after.starts_with('/'));
        let verdict =
            is_path.then(|| dotted::component(judge, path, word, Reading::Unknown)).flatten();
        let as_member = || {
            let owners = is_page.then(|| owners(judge, word))??;
            Some(judge.member_of("the block's object", || owners.clone()))
                .filter(Verdict::is_target)
        };
        verdict.or_else(|| included(judge, word)).or_else(as_member)
    }
}
