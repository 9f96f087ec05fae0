//! Dotted paths, such as `shop.cart.Cart` and `shop.cli:main`, in strings and in any file that a
//! machine may read.

use ruff_text_size::{TextRange, TextSize};

use super::{Convention, Literal, block, coincidence, holders, readers};
use crate::facts::{is_fragment, line_around, widen};
use crate::flow::{Value, Values, shapes};
use crate::index::NodeId;
use crate::judge::{Form, Judge, Verdict};
use crate::models::readers::Reader;
use crate::names::Symbol;
use crate::report::Reason;
use crate::scan::is_word_char;
use crate::workspace::{Language, Module, exists, is_file, kinds, paths, paths_named};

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
        .or_else(|| started_elsewhere(judge, parts[0]))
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

/// The one module of the workspace that is `name` to a program which starts in its folder.
///
/// ```dockerfile
/// COPY backend .
/// CMD uvicorn server:app
/// ```
fn started_elsewhere(judge: &Judge, name: &str) -> Option<Module> {
    let (db, layout) = (judge.db, judge.names.layout);
    (judge.index.source.language == Language::Text).then_some(())?;
    let tops = holders(judge).map(|it| it.stem(db));
    let top = tops
        .flat_map(|stem| [stem].into_iter().chain(paths::ancestors(stem)))
        .find(|it| paths::name(it) == name && !layout.is_package(paths::parent(it)))?;
    let is_rival = |path: &str| {
        let stem = path.strip_suffix(".py").unwrap_or(path);
        stem != top
            && !layout.is_package(paths::parent(stem))
            && (stem != path || layout.is_folder(stem))
    };
    // Of several, a file means the one that has the most of its own path.
    let own = judge.file.path(db);
    let distance =
        |path: &str| paths::ancestors(own).position(|it| paths::below(path, it).is_some());
    let rivals = paths_named(db, name).iter().filter(|it| is_rival(it));
    (rivals.map(|it| distance(it)).all(|it| it >= distance(top)))
        .then(|| layout.module_at(db, crate::db::Place::Workspace, top))?
}

/// The block for a `path` that leads to the target if a program starts inside one of its packages.
///
/// ```yaml
/// CodeUri: shop/
/// Handler: cart.checkout
/// ```
fn from_inside_a_package(judge: &Judge, path: &str) -> Option<Verdict> {
    let (first, _) = path.split_once(['.', ':'])?;
    let leads_there = |module: Module| {
        let name = module.name(judge.db);
        let package = format!("{name}.").find(&format!(".{first}.")).map(|end| &name[..end]);
        package
            .and_then(|it| spelled_anywhere(judge, &format!("{it}.{path}"), Reading::Unknown))
            .is_some()
    };
    (judge.names.top_level(judge.file, first).is_none() && holders(judge).any(leads_there)).then(
        || {
            block("this leads to the target if its reader starts inside the package")
                .in_form(Some(Form::Word))
        },
    )
}

/// Whether the path's first part may also mean another module than the one that it was taken for.
fn is_contested(judge: &Judge, path: &str) -> bool {
    let first = path.split(['.', ':']).next().unwrap_or_default();
    let layout = judge.names.layout;
    let is_module = |it: &&std::sync::Arc<str>| {
        !layout.is_package(paths::parent(it)) && (it.ends_with(".py") || layout.is_folder(it))
    };
    let own = paths::parent(judge.file.path(judge.db));
    let is_near = |it: &&std::sync::Arc<str>| paths::below(it, own).is_some();
    let all = || paths_named(judge.db, first).iter().filter(is_module);
    judge.names.top_level(judge.file, first).is_none()
        && all().count() > 1
        && all().filter(is_near).count() != 1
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

/// The verdict for `word` in `path`, as `reader` takes that. `doubt` says why a path that nobody is
/// known to read may be a name of another kind.
fn as_read(
    judge: &Judge,
    (path, word): (TextRange, TextRange),
    reader: Option<Reader>,
    doubt: impl FnOnce() -> bool,
) -> Option<Verdict> {
    let text = judge.index.text(path);
    let read = |reading| component(judge, path, word, reading);
    // A folder of data is a package too, as `shop.templates` is to `importlib.resources`.
    let as_folder = || {
        let rest = judge.index.text(TextRange::new(word.end(), path.end())).replace('.', "/");
        let has_it = |it: Module| exists(judge.db, &format!("{}{rest}", it.stem(judge.db)));
        judge.family.modules().any(has_it).then_some(())?;
        component(judge, TextRange::new(path.start(), word.end()), word, Reading::Module)
    };
    match reader {
        Some(Reader::Importer) => return read(Reading::Module).or_else(as_folder),
        Some(Reader::Hierarchy) if !is_a_file(judge, text) => {
            return read(Reading::Module).or_else(|| read(Reading::Unknown)).or_else(as_folder);
        }
        _ if !text.contains(['.', ':']) || is_a_file(judge, text) => return None,
        _ => {}
    }
    let verdict = read(Reading::Unknown)?;
    let Verdict::Target { form, .. } = verdict else { return Some(verdict) };
    let is_last = word.end() == path.end();
    let doubted = match reader {
        Some(Reader::Loader) => None,
        // An endpoint that is given no name takes its function's.
        Some(Reader::Namer)
            if is_last && !super::libraries::published(judge.db, judge.subject).is_empty() =>
        {
            Some(block("this may be what a library publishes the target as"))
        }
        Some(Reader::Namer) => return None,
        _ => coincidence::declared(judge, text).or_else(|| {
            let is_short = text.matches(['.', ':']).count() == 1;
            let is_coined = matches!(reader, Some(Reader::Either | Reader::Label))
                && !text.contains(char::is_uppercase);
            ((is_short && coincidence::has_suffix(text))
                || is_coined
                || (!text.contains(':') && doubt()))
            .then(|| block("this reads as a path to the target, but may be a name of another kind"))
        }),
    };
    Some(doubted.map_or(verdict, |it| it.in_form(Some(form))))
}

/// Whether what follows `before` is a part of a file's path, an address, a longer name or a variable.
fn is_joined(before: &str) -> bool {
    let is_address = before.strip_suffix('@').is_some_and(|it| it.ends_with(is_word_char));
    (is_address || before.ends_with(['/', '\\', '-', '$']))
        && !["ext://", "py://", "python://", ":-", "[mypy-"].iter().any(|it| before.ends_with(it))
}

/// The block for a `path` such as `.cart.Cart` that leads to the target from the file's package.
fn from_own_package(judge: &Judge, path: &str) -> Option<Verdict> {
    let rest = path.trim_start_matches('.');
    let level = u32::try_from(path.len() - rest.len()).ok().filter(|it| *it > 0)?;
    let package = judge.names.layout.relative(judge.db, judge.file, level)?;
    let whole = format!("{}.{rest}", package.name(judge.db));
    (rest.contains(['.', ':']) && !coincidence::has_suffix(rest)).then_some(())?;
    let offset = whole.len() - rest.len();
    let mut verdicts = crate::scan::occurrences(rest, judge.name).filter_map(|it| {
        part_of(judge, &whole, offset + usize::from(it.start()), Reading::Unknown)
    });
    verdicts
        .any(|it| it.may_be_target())
        .then(|| block("this leads to the target from the file's package"))
}

/// The verdict for `word` in a file that is not Python, and who reads it there.
pub(super) fn in_text(judge: &Judge, word: TextRange) -> Option<(Verdict, Option<Reader>)> {
    let (index, file) = (judge.index, judge.file.path(judge.db));
    let mut path = (judge.family.is_attribute()
        && readers::is_read(judge, word)
        && !kinds::is_pattern_list(file))
    .then(|| token(judge, word))?;
    // The `:` of a label, of `file::name` or of `${NAME:=default}` starts no path.
    path = path.add_start(
        TextSize::of(index.text(path)) - TextSize::of(index.text(path).trim_start_matches(':')),
    );
    let (text, (before, after)) = (index.text(path), line_around(index, path));
    let has_own_expressions = kinds::has_own_expressions(file);
    let is_expression =
        !readers::is_literal(judge, word) || super::templates::is_in_expression(before);
    if is_expression
        || after.starts_with(['/', '-', '@'])
        || after.starts_with('\\') && !after.starts_with("\\\"") && after.len() > 1
    {
        return None;
    }
    let reader = readers::of_text(judge, path)
        .or_else(|| before.ends_with('[').then(|| readers::of_text(judge, word))?);
    let doubt = || {
        let is_short = text.matches('.').count() == 1 && !text.contains(char::is_uppercase);
        is_short && (has_own_expressions || readers::setting(judge, path).is_key)
    };
    // A label, as in `call:shop.cli:main`, is no part of the path, nor are the other fields of a
    // warning filter.
    let unlabelled = text
        .split_once(':')
        .map(|(label, _)| path.add_start(TextSize::of(label) + TextSize::of(':')));
    // As in the heading `[loggers.shop]`.
    let last_keys = (reader == Some(Reader::Hierarchy) && before.ends_with('['))
        .then(|| TextRange::new(word.start(), path.end()));
    let parts = [unlabelled, Some(widen(index, word, "."))].into_iter().flatten();
    let mut parts = parts
        .filter(|it| *it != path && it.contains_range(word) && index.text(*it).contains('.'))
        .chain(last_keys);
    let is_joined = is_joined(before);
    let whole = (!is_joined).then(|| as_read(judge, (path, word), reader, doubt)).flatten();
    let verdict = whole.or_else(|| {
        let reader = reader.filter(|it| *it != Reader::Importer);
        parts.find_map(|it| {
            (it.start() > path.start() || !is_joined)
                .then(|| as_read(judge, (it, word), reader, doubt))?
        })
    });
    let verdict = verdict.or_else(|| (!is_joined).then(|| from_own_package(judge, text))?);
    let is_loaded = !is_joined && matches!(reader, Some(Reader::Importer | Reader::Loader));
    let verdict = verdict.or_else(|| is_loaded.then(|| from_inside_a_package(judge, text))?)?;
    Some(match verdict {
        Verdict::Target { form, .. } if is_contested(judge, text) => (
            block("several folders have a module that this path can start with")
                .in_form(Some(form)),
            reader,
        ),
        _ => (verdict, reader),
    })
}

impl Convention for Dotted {
    fn rule(&self) -> &'static str {
        "dotted_path"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let index = judge.index;
        let value =
            index.string(site.node).filter(|it| it.len() <= 512 && judge.family.is_attribute())?;
        let reader = readers::of_string(judge, site);
        if reader == Some(Reader::Importer) && value.starts_with('.') {
            return relative_import(judge, site, site.call()?.0);
        }
        if super::joined_paths::is_part(index, site.node) && coincidence::has_suffix(value) {
            return None;
        }
        if is_warning_category(site) {
            return component(judge, widen(index, site.word, "."), site.word, Reading::Unknown);
        }
        if is_fragment(index, site.node) {
            let is_module = matches!(reader, Some(Reader::Importer | Reader::Hierarchy));
            let reading = if is_module { Reading::Module } else { Reading::Unknown };
            let is_path = is_module || (value.contains(['.', ':']) && !is_a_file(judge, value));
            return spelled_anywhere(judge, value, reading).filter(|_| is_path).map(|_| {
                block("this path names the target, but is not written as one plain string")
            });
        }
        let is_for_tasks = matches!(site.call(), Some((_, "send_task" | "signature" | "subtask")))
            || matches!(readers::label(index, site.node), Some(("task", false)));
        if is_for_tasks && coincidence::given_to(judge, value).is_some() {
            return None;
        }
        // A command has its paths among other words, and a pattern ends with a `*`.
        let token = token(judge, site.word).intersect(site.content)?;
        let (before, after) = crate::facts::text_around(index, site.content, token);
        let is_apart = (before.is_empty() || before.ends_with([' ', '=', ',']))
            && (after.is_empty() || after.starts_with([' ', ',', '*', '.']));
        let path = match reader {
            Some(Reader::Importer | Reader::Hierarchy | Reader::Loader) if is_apart => token,
            _ => site.content.add_start(TextSize::new(if value.starts_with("ext://") {
                6
            } else {
                0
            })),
        };
        as_read(judge, (path, site.word), reader, || coincidence::may_be_a_label(judge, site))
            .or_else(|| from_own_package(judge, value))
    }

    fn text(&self, judge: &Judge, word: TextRange) -> Option<Verdict> {
        Some(in_text(judge, word)?.0)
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
