//! Code blocks of the documentation, where the project or its docs build runs them.

use ruff_text_size::{TextRange, TextSize};

use super::{Convention, Prose, block};
use crate::db::{Db, File};
use crate::facts::{files_operating, indent, line_around, operations};
use crate::index::{Kind, Node, NodeId, Parent, file_index};
use crate::judge::{Judge, Verdict};
use crate::models::Action;
use crate::scan::{Among, files_with, prefetch};
use crate::workspace::{Language, Sort, paths, source};

/// Packages that run the code blocks of whatever pages they are pointed at.
const TESTERS: &[&str] = &["sybil", "mktestdocs", "pytest_examples", "phmdoctest"];

pub(super) struct Examples;

/// The endings of the pages that `file` may run: a file's name, or only an extension.
#[salsa::tracked]
fn pages_run_by(db: &dyn Db, file: File) -> Vec<String> {
    let index = file_index(db, file);
    if TESTERS.iter().any(|tester| index.imports_package(tester)) {
        return vec![".md".to_owned(), ".rst".to_owned()];
    }

    if paths::is_packaging(file.path(db))
        || operations(db, file).iter().all(|it| it.action != Action::Evaluate)
    {
        return Vec::new();
    }
    let page = |(_, node): (NodeId, Node)| {
        let is_text = matches!(node.kind, Kind::Str { .. } | Kind::Text);
        let text =
            (is_text && node.parent != Parent::Docstring).then(|| index.text(node.focus()))?;
        let ending = text.rsplit(['/', '\\', '*']).next()?;
        matches!(paths::extension(ending), "md" | "rst").then(|| ending.to_owned())
    };
    index.nodes_of(Sort::String).filter_map(page).collect()
}

/// A file that may run the code blocks of `page`.
#[salsa::tracked(returns(copy))]
fn runner_of(db: &dyn Db, page: File) -> Option<File> {
    prefetch(db, &TESTERS.iter().map(|word| (*word, Among::Code)).collect::<Vec<_>>());
    let name = paths::name(page.path(db));
    let is_it =
        |ending: &String| name == ending || name.ends_with(ending) && ending.starts_with('.');
    let mut files = TESTERS
        .iter()
        .flat_map(|word| files_with(db, word, Among::Code))
        .chain(files_operating(db, &[Action::Evaluate]))
        .copied();
    files.find(|&file| pages_run_by(db, file).iter().any(is_it))
}

/// The directives whose code a docs build runs.
const RUN_BY_THE_BUILD: &[&str] = &[
    "testcode",
    "testsetup",
    "testcleanup",
    "ipython",
    "plot",
    "jupyter-execute",
    "code-cell",
    "python",
];

/// The lines of `page` that are in a fenced block of Python, or in an indented block of code, and
/// whether a docs build runs each.
#[salsa::tracked]
fn code_lines(db: &dyn Db, page: File) -> Vec<(TextRange, bool)> {
    let (mut lines, mut end) = (Vec::new(), TextSize::default());
    // Whether the open fence is Python's, and the indentation of the line that opened a block.
    let (mut fence, mut opener, mut is_run) = (None, None, false);
    let runs = |name: Option<&str>| name.is_some_and(|it| RUN_BY_THE_BUILD.contains(&it));
    for line in source(db, page).text().split_inclusive('\n') {
        let (range, text) =
            (TextRange::at(end, TextSize::of(line)), line.trim_start_matches('\u{feff}').trim());
        end = range.end();
        opener.take_if(|opener| !text.is_empty() && indent(line) <= *opener);
        if let Some(language) = text.strip_prefix("```") {
            is_run = language.contains(" exec=")
                || runs(language.strip_prefix('{').and_then(|it| it.split(['}', ' ']).next()));
            fence = fence.xor(Some(is_run || language.is_empty() || language.contains("py")));
        } else if fence.unwrap_or(opener.is_some()) {
            lines.push((range, is_run));
        } else {
            let directive = text.strip_prefix(".. ");
            is_run = runs(directive.and_then(|it| it.split("::").next()));
            if is_run || directive.map_or(text.ends_with("::"), |it| it.contains("code")) {
                opener = Some(indent(line));
            }
        }
    }
    lines
}

/// Whether a docs build runs the code that has `word`, if that is in code.
fn in_code(judge: &Judge, word: TextRange) -> Option<bool> {
    let lines = code_lines(judge.db, judge.file);
    let line = lines.get(lines.partition_point(|(line, _)| line.end() <= word.start()));
    line.filter(|(line, _)| line.contains_range(word)).map(|(_, is_run)| *is_run)
}

impl Convention for Examples {
    fn rule(&self) -> &'static str {
        "example"
    }

    fn prose(&self, judge: &Judge, site: &Prose) -> Option<Verdict> {
        let (before, after) = line_around(judge.index, site.word);
        let is_keyword = after.starts_with('=') && !after.starts_with("==");
        // An import names modules and their variables, and no member of a class.
        let is_import = matches!(before.split_whitespace().next(), Some("from" | "import"))
            && !before.contains(';');
        let may_be_target = match before.ends_with('.') {
            _ if is_import => judge.family.is_global,
            true => judge.family.is_attribute(),
            false if before.ends_with("def ") => !judge.family.classes.is_empty(),
            false => judge.family.is_global || (is_keyword && judge.takes_keywords()),
        };
        let is_code = judge.index.source.language == Language::Prose
            && may_be_target
            && !before.contains("# ");
        if is_code.then(|| in_code(judge, site.word))?? {
            return Some(block("the docs build runs this example"));
        }
        let runner = runner_of(judge.db, judge.file)?;
        Some(block(format!("{} may run this example", runner.path(judge.db))))
    }
}
