//! Who reads a string, or a word of a file that is not Python, as far as its surroundings show.

use ruff_text_size::TextRange;

use super::Literal;
use crate::facts::{Setting, is_in_comment, is_quoted, line_around, mapping_with_key, widen};
use crate::index::{Index, Kind, NodeId, Op};
use crate::judge::{Judge, exposure};
use crate::models::readers::{
    COMMAND_OPTIONS, COMMANDS, FUNCTIONS, KEY_ENDINGS, KEYS, MAPPINGS, OPTIONS, Reader, SWITCHES,
    reader_in,
};
use crate::scan::is_word_char;
use crate::workspace::{kinds, paths};

/// Whether a machine may read `word`, which is in no Python code and no prose.
pub(super) fn is_read(judge: &Judge, word: TextRange) -> bool {
    !kinds::is_record(judge.file.path(judge.db))
        && !is_in_comment(line_around(judge.index, word).0)
        && !exposure::is_renyms_own(judge.db, judge.file)
}

/// Whether `word` is text to its file, and no part of an expression of another language.
pub(super) fn is_literal(judge: &Judge, word: TextRange) -> bool {
    let token = widen(judge.index, word, "./");
    let (before, text) = (line_around(judge.index, token).0, judge.index.text(token));
    // A string of several lines shows no quote on this one.
    let is_in_command = before.ends_with(" -m ") || (text.ends_with(".py") && text.contains('/'));
    !kinds::has_own_expressions(judge.file.path(judge.db)) || is_quoted(before) || is_in_command
}

pub(super) fn setting(judge: &Judge, word: TextRange) -> Setting {
    Setting::at(judge.db, judge.file, judge.index, word)
}

/// The reader of the `token` of a file that is not Python.
pub(super) fn of_text(judge: &Judge, token: TextRange) -> Option<Reader> {
    let (path, before) = (judge.file.path(judge.db), line_around(judge.index, token).0);
    if kinds::is_requirements(path) {
        return Some(Reader::Label);
    }
    if before.starts_with("[mypy-") {
        return Some(Reader::Hierarchy);
    }
    // As in `{% url "shop:cart" %}` and `url_for("auth.login")`.
    let callee = before.strip_suffix(['"', '\'']).and_then(|it| it.strip_suffix(['(', ' ']));
    let callee = callee.and_then(|it| it.rsplit(|c| !is_word_char(c)).next());
    let by_callee = match callee {
        Some("PyImport_ImportModule") => Some(Reader::Importer),
        _ => callee.and_then(|it| reader_in(FUNCTIONS, it)).filter(|it| *it == Reader::Namer),
    };
    if kinds::has_own_expressions(path) && paths::extension(path) != "tf" {
        return by_callee;
    }
    let setting = setting(judge, token);
    let mut words = command_before(judge.index, token);
    // The key of a setting is no program.
    if words.first().is_some_and(|it| it.trim_end_matches(':') == setting.key()) {
        words.remove(0);
    }
    // In `--chown=a:b`, all is the option's value.
    let own = before.rsplit(' ').next().unwrap_or_default().trim_start_matches(['"', '\'']);
    if let Some((option, _)) = own.split_once('=').filter(|(it, _)| it.starts_with("--")) {
        words.truncate(words.iter().rposition(|it| *it == option).map_or(0, |it| it + 1));
    } else if own.ends_with(").") || own.ends_with("}.") {
        // The variable of `$(PACKAGE).cart` is a part of the argument.
        words.pop();
    }
    words.splice(..0, setting.is_under(&["addopts"]).then_some("addopts"));
    let is_bare =
        judge.index.text(token).chars().all(is_word_char) && !before.ends_with(['/', '.']);
    by_callee
        .or_else(|| by_command(&words, is_bare).filter(|_| !setting.is_key))
        .or_else(|| by_setting(path, &setting, is_bare))
}

fn by_setting(path: &str, setting: &Setting, is_bare: bool) -> Option<Reader> {
    let is_pythons =
        matches!(paths::extension(path), "toml" | "cfg" | "ini") || path.ends_with("rc");
    let has_entries = kinds::is_build_file(path)
        && setting.is_under(&["scripts", "gui_scripts", "entry_points", "plugins"])
        && !setting.is_under(&["envs", "pdm"]);
    if setting.is_key {
        return if has_entries { Some(Reader::Label) } else { reader_in(MAPPINGS, setting.key()) };
    }
    match setting.key() {
        _ if has_entries => Some(Reader::Importer),
        "name" if setting.is_under(&["flit"]) && setting.is_under(&["module"]) => {
            Some(Reader::Importer)
        }
        "name"
            if kinds::is_build_file(path)
                || setting.is_under(&["jobs"])
                || setting.is_outermost() =>
        {
            Some(Reader::Label)
        }
        "packages" | "package" | "containers" | "module" | "modules" | "layers" | "attr"
            if is_pythons =>
        {
            Some(Reader::Hierarchy)
        }
        "deps" if is_pythons => Some(Reader::Label),
        "include" | "exclude" if setting.is_under(&["packages"]) => Some(Reader::Hierarchy),
        "source" if setting.is_under(&["run"]) => Some(Reader::Hierarchy),
        "imports" if setting.is_under(&["test"]) => Some(Reader::Importer),
        "keys" if setting.is_under(&["loggers"]) => Some(Reader::Label),
        _ if setting.is_under(&[
            "optional_dependencies",
            "dependency_groups",
            "extras_require",
        ]) =>
        {
            Some(Reader::Label)
        }
        "paths" | "files" | "include" | "exclude" | "src" | "sources" | "targets" => {
            Some(Reader::Files)
        }
        key => by_key(key, is_bare),
    }
}

/// How a key ends is too weak a sign to take a name that `is_bare` for a folder.
fn by_key(key: &str, is_bare: bool) -> Option<Reader> {
    let key = key.to_lowercase();
    let ending = key.trim_matches('_').rsplit('_').next()?;
    reader_in(KEYS, &key)
        .or_else(|| reader_in(KEY_ENDINGS, ending).filter(|it| *it != Reader::Files || !is_bare))
}

/// The words of the command line that leads up to `token`, which may span lines.
pub(super) fn command_before(index: &Index, token: TextRange) -> Vec<&str> {
    let (text, end) = (index.source.text_before(token.start()), usize::from(token.start()));
    let above = &text[text.floor_char_boundary(end.saturating_sub(1000))..end];
    let mut start = above.len();
    for line in above.split_inclusive('\n').rev() {
        let (is_own, later) = (start == above.len(), above[start..].trim_start());
        let line_end = line.trim_end();
        // A list of arguments in YAML has one on each line.
        let is_option_above = later.trim_end_matches([' ', '"', '\'']) == "-"
            && line_end
                .trim_start()
                .strip_prefix("- ")
                .is_some_and(|it| it.trim_start_matches(['"', '\'']).starts_with('-'));
        if !((is_own && !line.ends_with('\n'))
            || line_end.ends_with(['\\', '`', '^'])
            || is_option_above)
        {
            break;
        }
        start -= line.len();
    }
    words(&above[start..])
}

fn words(line: &str) -> Vec<&str> {
    let command = line.rsplit([';', '|', '&']).next().unwrap_or_default();
    // The earlier items of `--source=a,b` are values of the same option.
    let command = match command.rsplit_once(['=', ' ']) {
        Some((head, items)) if items.ends_with(',') && !items.contains(['"', '\'']) => head,
        _ => command,
    };
    let words = command.split(|c: char| c.is_whitespace() || "\"',=[]\\`".contains(c));
    words.filter(|it| !matches!(*it, "" | "-")).collect()
}

/// The program that `word` runs, without what a Makefile or a script puts before it.
pub(super) fn program(word: &str) -> &str {
    word.rsplit(['/', '}', ')', '@']).next().unwrap_or_default()
}

/// The reader of the argument that follows `words`.
fn by_command(words: &[&str], is_bare: bool) -> Option<Reader> {
    let last = *words.last()?;
    let programs = || words.iter().rev().map(|it| program(it));
    let is_python = |it: &str| it.starts_with("python") || it == "coverage";
    let by_own_option = programs().take_while(|it| !is_python(it)).find_map(|program| {
        let (_, options) = COMMAND_OPTIONS.iter().find(|(names, _)| names.contains(&program))?;
        reader_in(options, last)
    });
    // Many programs have an `-m`.
    let runs_modules = words.len() == 1
        || words.iter().any(|it| {
            it.to_lowercase().contains("py")
                || it.starts_with(['$', '{'])
                || matches!(*it, "coverage" | "uv")
        });
    let by_option = || reader_in(OPTIONS, last).filter(|_| last != "-m" || runs_modules);
    // An option that is not known may take the name as its value.
    let is_value = is_bare && last.starts_with('-') && !SWITCHES.split(' ').any(|it| it == last);
    let takes_folder = matches!(last, "build" | "cp");
    by_own_option.or_else(by_option).or_else(|| {
        let mut own = programs().take_while(|it| !is_python(it) && !matches!(*it, "run" | "exec"));
        own.find_map(|program| reader_in(COMMANDS, program)).filter(|it| match it {
            Reader::Label => !takes_folder,
            _ => !is_value,
        })
    })
}

/// The keyword, key or variable whose value has `node` in it, and whether `node` is a key there.
pub(super) fn label(index: &Index, node: NodeId) -> Option<(&str, bool)> {
    let (mut inner, mut is_key) = (node, false);
    while let Some(outer) = index.parent(inner) {
        match index[outer].kind {
            Kind::Keyword { .. } => return Some((index.name_of(outer)?, is_key)),
            Kind::Pair { key, .. } if key == inner => is_key = true,
            Kind::Pair { key, .. } => return Some((index.string(key)?, is_key)),
            // The default or the value of a variable, as in `environ.setdefault("NAME", value)`.
            Kind::Call { .. }
                if index.positional(outer, 1) == Some(inner)
                    && matches!(
                        index.callee_name(outer),
                        Some("setdefault" | "get" | "getenv" | "setenv" | "putenv")
                    ) =>
            {
                return Some((index.string(index.positional(outer, 0)?)?, is_key));
            }
            Kind::Sequence(..) | Kind::Dict(_) | Kind::Binary { .. } | Kind::Formatted(_) => {}
            _ => return None,
        }
        inner = outer;
    }
    let variable = index.bindings_of_value(inner).next().map(|it| &index[it.name]);
    Some((variable.or_else(|| index.name_of(index.stores_of(inner).next()?.target))?, is_key))
}

/// Whether `string` is the name that a decorator gives to a task.
pub(super) fn names_task(index: &Index, string: NodeId) -> bool {
    index.call_taking(string).is_some_and(|call| {
        index.keyword(call, "name") == Some(string)
            && index.callee_name(call).is_some_and(|it| it.ends_with("task"))
    })
}

/// Whether `call` is of a function that may come from one of Python's packages for resources and builds.
fn is_importers(index: &Index, call: NodeId) -> bool {
    const PACKAGES: &[&str] =
        &["importlib", "importlib_resources", "pkgutil", "setuptools", "distutils"];
    let owner = index.receiver(index.callee(call)).map(|it| index.name_of(it).unwrap_or_default());
    owner.is_none_or(|it| it.contains("resources") || PACKAGES.contains(&it))
        && PACKAGES.iter().any(|it| index.imports_package(it))
}

/// The reader of the string that `site` is in.
pub(super) fn of_string(judge: &Judge, site: &Literal) -> Option<Reader> {
    let (index, node) = (judge.index, crate::facts::whole_string(judge.index, site.node));
    let (list, label) = (index.or_its_sequence(node), label(index, node));
    let call = index.call_taking(list);
    let callee = call.and_then(|it| index.callee_name(it)).unwrap_or_default();
    if mapping_with_key(index, node)
        .is_some_and(|it| judge.names.refers_to(judge.here(it), &["sys.modules"]))
    {
        return Some(Reader::Importer);
    }
    let siblings = match index[list].kind {
        Kind::Sequence(_, items) => &index[items],
        _ => call.map_or(&[][..], |it| index.arguments(it)),
    };
    let position =
        siblings.partition_point(|&it| index[it].range.start() < index[node].range.start());
    let earlier =
        siblings[position.saturating_sub(16)..position].iter().filter_map(|&it| index.string(it));
    let token_start = site.before().trim_end_matches(|c| is_word_char(c) || "./:".contains(c));
    let command: Vec<_> = earlier.chain(words(token_start)).collect();
    let by_label = || match label? {
        (mapping, true) => reader_in(MAPPINGS, &mapping.to_lowercase()),
        ("name", _)
            if names_task(index, node) || reader_in(FUNCTIONS, callee) == Some(Reader::Namer) =>
        {
            Some(Reader::Namer)
        }
        ("name", _) if callee == "setup" => Some(Reader::Label),
        ("include" | "exclude", _) if callee.ends_with("packages") => Some(Reader::Hierarchy),
        ("packages", _) if callee == "setup" => Some(Reader::Importer),
        ("package" | "package_name" | "name" | "anchor", _)
            if reader_in(FUNCTIONS, callee) == Some(Reader::Importer) =>
        {
            Some(Reader::Importer)
        }
        (key, _) => by_key(key, site.is_whole()),
    };
    let by_callee = || match callee {
        "import_module" if index.positional(call?, 1) == Some(node) => Some(Reader::Importer),
        "ForeignKey" | "ForeignKeyConstraint" => Some(Reader::Namer),
        // Any class may have a method of such a name.
        "files" | "get_data" | "read_text" | "read_binary" | "open_text" | "open_binary"
        | "Extension"
            if !is_importers(index, call?) =>
        {
            None
        }
        _ => (index.positional(call?, 0) == Some(list)).then(|| reader_in(FUNCTIONS, callee))?,
    };
    // As in `request.endpoint == "auth.login"`.
    let by_comparison = || match index[index.parent(list)?].kind {
        Kind::Binary { op: Op::Equal | Op::NotEqual | Op::Contains, left, right } => {
            let other = index.name_of(if left == list { right } else { left })?;
            by_key(other, true).filter(|it| matches!(it, Reader::Namer | Reader::Either))
        }
        _ => None,
    };
    let is_option = command.last().is_some_and(|it| it.starts_with('-'));
    // Outside an option, only a line that starts with the program is taken for a command.
    let is_command =
        is_option || command.first().is_some_and(|it| reader_in(COMMANDS, it).is_some());
    is_command
        .then(|| by_command(&command, site.is_whole() || !site.after().contains(['/', '.'])))
        .flatten()
        .or_else(by_label)
        .or_else(by_callee)
        .or_else(by_comparison)
}
