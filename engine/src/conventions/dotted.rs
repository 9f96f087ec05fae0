//! Dotted paths, such as `shop.cart.Cart` and `shop.cli:main`, in strings and configuration.

use ruff_text_size::{TextRange, TextSize};

use super::{Convention, Literal, block};
use crate::db::{Db, File};
use crate::facts::{is_fragment, line_around, mapping_with_key, widen};
use crate::flow::{Value, Values, shapes};
use crate::index::{Kind, NodeId};
use crate::judge::{Form, Judge, Verdict};
use crate::names::Symbol;
use crate::report::Reason;
use crate::scan::is_word_char;
use crate::workspace::{is_file, paths};

const IMPORTERS: &[&str] = &[
    "import_module",
    "__import__",
    "find_spec",
    "run_module",
    "importorskip",
    "get_data",
    "files",
    "resource_filename",
    "register_assert_rewrite",
];

pub(super) struct Dotted;

/// Who reads a path, which says how much of it must resolve and what its last part is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    /// Nobody known, so only a path that resolves in full counts.
    Unknown,
    /// An importer: every part before any `:` is a module.
    Module,
    /// A patcher: the last part is an attribute, which need not exist.
    Patch,
}

/// Whether `word` is in configuration or a script, and not in a comment there.
pub(super) fn is_configuration(judge: &Judge, word: TextRange) -> bool {
    let (path, source) = (judge.file.path(judge.db), &judge.index.source);
    let is_listed = matches!(
        paths::extension(path),
        "ini"
            | "cfg"
            | "conf"
            | "toml"
            | "yaml"
            | "yml"
            | "json"
            | "sh"
            | "bash"
            | "zsh"
            | "bat"
            | "ps1"
            | "mk"
            | "env"
            | "service"
            | "pyx"
            | "pxd"
            | "pxi"
            | "dockerfile"
            | "in"
            | "coveragerc"
            | "flaskenv"
            | "pylintrc"
    ) || [
        "Dockerfile",
        "Containerfile",
        "Makefile",
        "GNUmakefile",
        "Procfile",
        "justfile",
        "Justfile",
        "Jenkinsfile",
    ]
    .iter()
    .any(|kind| paths::name(path).starts_with(kind));
    let before = line_around(judge.index, word).0;
    (is_listed || source.text.starts_with("#!") || source.language.is_code())
        && !before.trim_start().starts_with(['#', ';'])
        && !before.contains(" # ")
}

/// The verdict for `word` as a part of the path that is all of `path`, if the path resolves.
pub(super) fn component(
    judge: &Judge,
    path: TextRange,
    word: TextRange,
    reading: Reading,
) -> Option<Verdict> {
    let verdict = part_of(
        judge,
        judge.index.text(path),
        word.start().checked_sub(path.start())?.into(),
        reading,
    )?;
    Some(verdict.in_form(Some(Form::Dotted(TextRange::new(path.start(), word.end())))))
}

/// The verdict for a part of `path` that may be the target.
pub(super) fn spelled_anywhere(judge: &Judge, path: &str, reading: Reading) -> Option<Verdict> {
    crate::scan::occurrences(path, judge.name)
        .filter_map(|word| part_of(judge, path, word.start().into(), reading))
        .find(Verdict::may_be_target)
}

fn part_of(judge: &Judge, path: &str, offset: usize, reading: Reading) -> Option<Verdict> {
    let parts: Vec<&str> = path.split(['.', ':']).collect();
    let is_name = |part: &&str| !part.is_empty() && part.chars().all(is_word_char);
    if !judge.family.is_attribute() || !parts.iter().all(is_name) || path.matches(':').count() > 1 {
        return None;
    }
    let position = path.get(..offset)?.matches(['.', ':']).count();
    let modules = path
        .find(':')
        .map(|colon| path[..colon].matches('.').count() + 1)
        .or((reading == Reading::Module).then_some(parts.len()));
    let top = judge
        .names
        .top_level(judge.file, parts[0])
        .filter(|top| judge.names.in_workspace(top.0) || judge.names.is_following_library())?;
    let mut steps: Vec<Values> = vec![Value::Module(top).into()];
    for (at, part) in parts.iter().enumerate().skip(1) {
        let owners = &steps[at - 1];
        let has = |owner: &Value| match *owner {
            Value::Module(module) if modules.is_some_and(|modules| at < modules) => {
                judge.names.submodule(module, part).is_some()
            }
            Value::Module(module) => !judge.names.module_member(module, part).is_empty(),
            Value::Class(class, _) | Value::Instance(class, _) => {
                !judge.names.owners(class, part).is_empty()
            }
            _ => false,
        };
        let must_resolve =
            reading == Reading::Unknown || (at <= position && reading == Reading::Module);
        if must_resolve && !judge.flow.seen(owners.clone()).any(|it| has(&it)) {
            return None;
        }
        let is_attribute = modules.is_some_and(|modules| at >= modules);
        steps.push(if is_attribute {
            judge.flow.attribute(owners, part)
        } else {
            judge.flow.step_into(owners, part)
        });
    }
    let Some(owners) = position.checked_sub(1).map(|previous| &steps[previous]) else {
        return Some(judge.symbols(&[Symbol::Module(top)]));
    };
    let as_attribute = || judge.member_of("the start of the path", || owners.clone());
    let submodule = judge.flow.seen(owners.clone()).find_map(|owner| {
        if let Value::Module(package) = owner {
            judge.names.submodule(package, judge.name)
        } else {
            None
        }
    });
    Some(
        match submodule
            .filter(|_| modules.is_none_or(|modules| position < modules))
            .map(|module| judge.symbols(&[Symbol::Module(module)]))
        {
            Some(as_module) if modules.is_some() || position + 1 < parts.len() => as_module,
            // The package may also bind the name, to something that hides its submodule.
            Some(as_module)
                if reading == Reading::Unknown
                    && as_module.is_target() != as_attribute().is_target() =>
            {
                Verdict::unsure(
                    Reason::Unresolved,
                    format!("`{path}` is both a module and a name in its package"),
                )
            }
            _ => as_attribute(),
        },
    )
}

/// A pack spells old names on purpose.
#[salsa::tracked(returns(copy))]
fn is_pack(db: &dyn Db, file: File) -> bool {
    paths::extension(file.path(db)) == "toml"
        && crate::pack::is_pack(&crate::workspace::source(db, file).text)
}

fn is_a_file(judge: &Judge, text: &str) -> bool {
    paths::ancestors(judge.file.path(judge.db))
        .any(|folder| is_file(judge.db, &paths::join(folder, text)))
}

/// The token of dots, colons and names that `word` is in, without closing punctuation.
pub(super) fn token(judge: &Judge, word: TextRange) -> TextRange {
    let token = widen(judge.index, word, ".:");
    TextRange::at(token.start(), TextSize::of(judge.index.text(token).trim_end_matches(['.', ':'])))
}

impl Convention for Dotted {
    fn rule(&self) -> &'static str {
        "dotted_path"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let index = judge.index;
        let value = index.string(site.node).filter(|value| value.len() <= 512)?;
        let importer = site.call().filter(|&(call, function)| {
            IMPORTERS.contains(&function) && index.positional(call, 0) == Some(site.node)
        });
        if let Some((call, _)) = importer.filter(|_| value.starts_with('.')) {
            return relative_import(judge, site, call);
        }
        if is_warning_category(site) {
            return component(judge, widen(index, site.word, "."), site.word, Reading::Unknown);
        }
        let list = index.or_its_sequence(site.node);
        let in_modules = mapping_with_key(index, site.node)
            .is_some_and(|mapping| judge.names.refers_to(judge.here(mapping), &["sys.modules"]));
        let is_plugin = index.bindings_of_value(list).any(|binding| {
            &index[binding.name] == "pytest_plugins"
                || (&index[binding.name] == "INSTALLED_APPS" && !value.contains('.'))
        });
        let after_dash_m = match index[list].kind {
            Kind::Sequence(_, items) => index[items]
                .windows(2)
                .any(|pair| pair[1] == site.node && index.string(pair[0]) == Some("-m")),
            _ => false,
        };
        let reading = if importer.is_some() || in_modules || is_plugin || after_dash_m {
            Reading::Module
        } else {
            Reading::Unknown
        };
        if reading == Reading::Unknown && (!value.contains(['.', ':']) || is_a_file(judge, value)) {
            return None;
        }
        if is_fragment(index, site.node) {
            return spelled_anywhere(judge, value, reading).map(|_| {
                block("this path names the target, but is not written as one plain string")
            });
        }
        component(
            judge,
            site.content.add_start(TextSize::new(if value.starts_with("ext://") { 6 } else { 0 })),
            site.word,
            reading,
        )
    }

    fn text(&self, judge: &Judge, word: TextRange) -> Option<Verdict> {
        let is_read = is_configuration(judge, word) && !is_pack(judge.db, judge.file);
        let path = is_read.then(|| token(judge, word))?;
        let (text, (before, after)) = (judge.index.text(path), line_around(judge.index, path));
        if (before.ends_with(['/', '\\', '-', '@', '$']) && !before.ends_with("://"))
            || after.starts_with(['/', '\\', '-', '@'])
        {
            return None;
        }
        let is_module = before.trim_end_matches([' ', '"', '\'', ',', '=']).ends_with("-m");
        if !is_module && (!text.contains(['.', ':']) || is_a_file(judge, text)) {
            return None;
        }
        component(judge, path, word, if is_module { Reading::Module } else { Reading::Unknown })
            .or_else(|| {
                // A label, as in `call:shop.main`, is no part of the path, nor are the other fields
                // of a warning filter.
                let field = widen(judge.index, word, ".");
                (field != path && judge.index.text(field).contains('.'))
                    .then(|| component(judge, field, word, Reading::Unknown))?
            })
    }
}

/// Whether `site` is in the third field of a warning filter, as in `ignore::shop.Stale`.
fn is_warning_category(site: &Literal) -> bool {
    let actions = ["default", "error", "ignore", "always", "all", "module", "once"];
    let filter = site.before().trim_start_matches("-W");
    matches!(filter.split(':').collect::<Vec<_>>()[..], [action, _, _] if actions.contains(&action))
}

/// `import_module(".name", package)`.
fn relative_import(judge: &Judge, site: &Literal, call: NodeId) -> Option<Verdict> {
    judge.family.modules().next()?;
    let anchor = judge
        .index
        .argument(call, 1, "package")
        .map(|package| shapes::of(&judge.flow, judge.here(package)));
    let Some(package) =
        anchor.and_then(|shapes| if let [only] = &shapes[..] { only.constant() } else { None })
    else {
        return Some(block("this is relative to a package that is not known"));
    };
    let path = site.before().trim_start_matches('.');
    let package = package.rsplitn(site.before().len() - path.len(), '.').last()?;
    Some(judge.symbols(&[Symbol::Module(
        judge.names.module_named(judge.file, &format!("{package}.{path}{}", judge.name))?,
    )]))
}
