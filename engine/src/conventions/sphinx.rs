//! Sphinx roles and directives, in docstrings and in reStructuredText and Markdown.

use ruff_text_size::{TextRange, TextSize};

use super::dotted::{self, Reading};
use super::{Convention, Prose};
use crate::facts::{indent, line_around, widen};
use crate::flow::{Exactness, Value, Values};
use crate::index::Index;
use crate::judge::{Judge, Verdict};

const ROLES: &[&str] =
    &["func", "class", "meth", "attr", "mod", "data", "const", "exc", "obj", "any", "deco", "type"];
const OBJECTS: &[&str] = &[
    "module",
    "currentmodule",
    "class",
    "function",
    "method",
    "classmethod",
    "staticmethod",
    "attribute",
    "property",
    "data",
    "exception",
    "decorator",
];

pub(super) struct Sphinx;

/// The directive that `line` starts, without `py:` and `auto`, and the text after it.
fn directive(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = match line.trim_start().strip_prefix(".. ") {
        Some(rest) => rest.split_once("::")?,
        None => line.trim_start().strip_prefix("```{")?.split_once('}')?,
    };
    let name = name.trim().trim_start_matches("py:").trim_start_matches("auto");
    OBJECTS.contains(&name).then_some((name, rest.trim()))
}

/// The role that `before` opens, in the syntax of reStructuredText or of MyST.
fn role(before: &str) -> Option<&str> {
    let (head, inside) = before.rsplit_once('`')?;
    let inside = inside.trim_end_matches(['~', '!']);
    let name = head.strip_suffix([':', '}'])?.rsplit([':', '{']).next()?;
    (ROLES.contains(&name) && (inside.is_empty() || inside.ends_with('<'))).then_some(name)
}

/// The line that opens the block in which `word` stands: a fence, or one with less indentation.
pub(super) fn opener(index: &Index, word: TextRange) -> Option<&str> {
    let (text, end) = (index.source.text_before(word.start()), usize::from(word.start()));
    let own = indent(line_around(index, word).0);
    // No list of names is longer.
    let above = text[text.floor_char_boundary(end.saturating_sub(1 << 15))..end]
        .rsplit(['\n', '\u{feff}'])
        .skip(1);
    above
        .filter(|it| !it.trim().is_empty())
        .find(|it| indent(it) < own || it.trim_start().starts_with("```"))
}

impl Convention for Sphinx {
    fn rule(&self) -> &'static str {
        "sphinx"
    }

    fn prose(&self, judge: &Judge, site: &Prose) -> Option<Verdict> {
        let index = judge.index;
        let written = judge.family.is_attribute().then(|| widen(index, site.word, "."))?;
        let (before, after) = line_around(index, written);
        let kind = match directive(before) {
            Some((name, "")) => name,
            _ if [":members:", ":exclude-members:"]
                .iter()
                .any(|option| before.trim_start().starts_with(option)) =>
            {
                "members"
            }
            _ if before.trim().trim_start_matches('~').is_empty() && after.trim().is_empty() => {
                opener(index, written).filter(|it| it.contains("autosummary")).map(|_| "summary")?
            }
            _ => role(before).filter(|_| after.starts_with(['`', '>', '(']))?,
        };
        let is_suffix = index.text(written).starts_with('.');
        let path = written.add_start(TextSize::new(u32::from(is_suffix)));
        let reading = if matches!(kind, "mod" | "module" | "currentmodule") {
            Reading::Module
        } else {
            Reading::Unknown
        };
        let head = index.text(TextRange::new(path.start(), site.word.start()));
        let absolute =
            (index.text(path).contains('.') || reading == Reading::Module || kind == "summary")
                .then(|| dotted::component(judge, path, site.word, reading))
                .flatten();
        let relative = || {
            surroundings(judge, site).into_iter().find_map(|start| {
                let owners = head
                    .split_terminator('.')
                    .fold(start, |owners, name| judge.flow.step_into(&owners, name));
                let has = |owner: &Value| match *owner {
                    Value::Module(module) => {
                        !judge.names.module_member(module, judge.name).is_empty()
                    }
                    Value::Class(class, _) => !judge.names.owners(class, judge.name).is_empty(),
                    _ => false,
                };
                owners
                    .any(has)
                    .is_seen()
                    .then(|| judge.member_of("the reference", || owners.clone()))
            })
        };
        // A leading dot asks Sphinx for the one object whose name ends this way.
        let by_suffix = || {
            let ends = |scope| {
                judge
                    .names
                    .target_name(scope, judge.name)
                    .replace(':', ".")
                    .ends_with(&format!(".{head}{}", judge.name))
            };
            (is_suffix
                && judge.family.scopes().any(ends)
                && (!head.is_empty() || judge.is_alone_in_workspace()))
            .then(super::edit)
        };
        // A stale link breaks no program, so doubt never blocks.
        // An entry of a summary is looked for in the current module first.
        (kind == "summary")
            .then(relative)
            .flatten()
            .or(absolute)
            .or_else(relative)
            .or_else(by_suffix)
            .filter(|verdict| !matches!(verdict, Verdict::Unsure(_)))
    }
}

/// The class and the module that a reference is relative to, in that order.
fn surroundings(judge: &Judge, site: &Prose) -> Vec<Values> {
    let index = judge.index;
    if index.source.language.is_code() {
        let class = index
            .enclosing_class(site.scope)
            .map(|class| Value::Class(judge.file.scope(class), Exactness::Exact));
        return class
            .into_iter()
            .chain([Value::Module(judge.names.layout.module_of(judge.db, judge.file))])
            .map(Values::from)
            .collect();
    }
    let mut least = indent(line_around(index, site.word).0);
    let (mut class, mut module) = (None, None);
    for line in index
        .text(TextRange::up_to(site.word.start()))
        .lines()
        .rev()
        .skip(1)
        .filter(|line| !line.trim().is_empty())
    {
        match directive(line) {
            Some(("module" | "currentmodule", name)) => {
                module = Some(judge.flow.value_at_path(judge.file, name));
                break;
            }
            Some(("class" | "exception", name)) if indent(line) < least => {
                class = class.or(name.split('(').next())
            }
            _ => {}
        }
        least = least.min(indent(line));
    }
    let in_module = class.zip(module.clone()).map(|(class, module)| {
        class.split('.').fold(module, |owners, name| judge.flow.step_into(&owners, name))
    });
    in_module
        .into_iter()
        .chain(class.map(|class| judge.flow.value_at_path(judge.file, class)))
        .chain(module)
        .collect()
}
