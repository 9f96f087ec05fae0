//! Which library a value is handed to.

use ruff_python_ast::name::Name;

use super::library_code::{Library, library_of};
use super::{Exposed, travels};
use crate::db::{Db, File, Place};
use crate::facts::operations_within;
use crate::flow::{Effort, Exactness, Sink, Truth, Unknown, Value};
use crate::index::{Kind, Node, NodeId, facts};
use crate::judge::Judge;
use crate::models::standard::{KEEPING, TEST_TOOLS, TRANSPARENT};
use crate::models::{Action, install_advice};
use crate::names::{NodeRef, ScopeRef, compiled_has, imported_packages};
use crate::pack::path;
use crate::scan::{Among, Word, files_with, occurrences};
use crate::workspace::{Module, source};

/// What a value is handed to.
pub(super) enum Receiver {
    /// With the annotations of the parameters that take it.
    Library(Library, Vec<Option<NodeRef>>),
    /// A package that is not installed.
    Unreadable(String),
}

/// `at` is a call, a decorator, an attribute that is assigned, or a variable of a class's body.
pub(super) fn receivers(judge: &Judge, at: NodeRef, argument: NodeRef) -> Vec<Receiver> {
    let (flow, names, index) = (&judge.flow, &judge.names, judge.names.for_node(at));
    let is_call = at != argument && matches!(index[at.node].kind, Kind::Call { .. });
    let values = flow.with_effort(Effort::Flow, || match index[at.node].kind {
        _ if at == argument || is_call => flow.eval(at.file.node(index.callee(at.node))),
        Kind::Attr { value, .. } => flow.eval(at.file.node(value)),
        _ => Value::Class(at.file.scope(index[at.node].scope), Exactness::Exact).into(),
    });
    let is_kept = index.callee_name(at.node).is_some_and(|it| KEEPING.contains(&it))
        && (is_call || at == argument);
    let unreadable = |path: &str| {
        let package = path
            .split(['.', '('])
            .next()
            .filter(|it| !it.is_empty() && !TEST_TOOLS.contains(it))?;
        (compiled_has(judge.db, path.to_owned(), judge.name.into()) != Some(false))
            .then(|| Receiver::Unreadable(package.to_owned()))
    };
    let of_value = |value: Value| -> Vec<Receiver> {
        let files = match value {
            Value::Unresolved(ref path) => return unreadable(path).into_iter().collect(),
            Value::Module(module) => vec![module.0],
            Value::Class(class, _) | Value::Instance(class, _)
                if names.in_workspace(class.file) =>
            {
                let ancestry = names.ancestry(class);
                let bases =
                    ancestry.order.iter().filter(|it| it.file.place(judge.db) == Place::Installed);
                let bases = bases.filter_map(|it| {
                    Some(Receiver::Library(library_of(judge.db, it.file)?, vec![None]))
                });
                return bases
                    .chain(ancestry.unresolved.iter().filter_map(|it| unreadable(it)))
                    .collect();
            }
            _ => value.definition().or(value.class()).map(|it| it.file).into_iter().collect(),
        };
        let annotations =
            if is_call { flow.annotations_for(&value, at, argument) } else { vec![None] };
        let is_test_tool =
            |file: &File| TEST_TOOLS.contains(&path::top(&Module(*file).name(judge.db)));
        // The standard decorators, such as `dataclass`, use special names alone.
        let is_standard_decorator =
            |file: &File| at == argument && file.place(judge.db) == Place::Stdlib;
        let libraries = files
            .into_iter()
            .filter(|it| !is_test_tool(it) && !is_standard_decorator(it))
            .filter_map(|file| library_of(judge.db, file));
        libraries.map(|it| Receiver::Library(it, annotations.clone())).collect()
    };
    if is_kept { Vec::new() } else { flow.seen(values).flat_map(of_value).collect() }
}

/// Where `definition` goes by way of its decorators, and of strings such as `"app.guards.Guard"`.
pub(super) fn handed_by_name(judge: &Judge, definition: ScopeRef) -> Vec<Sink> {
    let index = judge.names.for_scope(definition);
    let decorators = index[index[definition.scope].decorators]
        .iter()
        .filter(|&&it| !index.callee_name(it).is_some_and(|it| TRANSPARENT.contains(&it)));
    let mut sinks: Vec<_> = decorators
        .map(|&it| definition.file.node(it))
        .map(|at| Sink::Library { at, argument: at })
        .collect();
    let name = index.scope_name(definition.scope).unwrap_or_default();
    for &string in paths_ending_in(judge.db, Word::new(judge.db, Name::new(name))) {
        sinks.push(Sink::Lost(Unknown::Untraced));
        sinks
            .extend(judge.flow.with_effort(Effort::File(string.file), || judge.flow.trace(string)));
    }
    sinks
}

/// The strings that may be dotted paths of something called `name`.
#[salsa::tracked]
pub(crate) fn paths_ending_in<'db>(db: &'db dyn Db, word: Word<'db>) -> Vec<NodeRef> {
    let name = word.text(db);
    let (ending, mut found) = (format!(".{name}"), Vec::new());
    for &file in files_with(db, name, Among::Code) {
        let text = source(db, file).text_around(name);
        if !occurrences(text, &ending).any(|it| text[it.end().into()..].starts_with(['"', '\''])) {
            continue;
        }
        let index = facts(db, file);
        let is_path = |it: &(NodeId, Node)| {
            let text = index.text(it.1.focus());
            matches!(it.1.kind, Kind::Str { .. }) && text.ends_with(&ending) && !text.contains(' ')
        };
        found.extend(
            index.strings_with(&ending).filter(is_path).map(|(string, _)| file.node(string)),
        );
    }
    found
}

/// Whether a file that names the target's class or function imports something that does not resolve.
pub(super) fn misses_a_library(judge: &Judge) -> bool {
    let names = &judge.names;
    let titles = judge.family.scopes().map(|it| names.title(it)).collect::<Vec<_>>();
    let words = titles.iter().flat_map(|it| it.split('.')).filter(|it| !it.starts_with("__"));
    words.flat_map(|it| files_with(judge.db, it, Among::Code)).any(|&file| {
        let index = names.index(file);
        let is_missing = |id| {
            !TEST_TOOLS.contains(&path::top(&names.written_path(file, id, 1)))
                && names.import_source(file, id).is_none()
        };
        index.import_ids().any(is_missing)
    })
}

pub(super) fn unreadable(name: &str, package: &str) -> String {
    format!(
        "`{package}` may use `{name}` by its name, and cannot be read; {}",
        install_advice(package)
    )
}

/// A call that hands the target's owner to a library's function which has an operation by name.
///
/// ```python
/// app.config.from_object(Settings)    # lists it with `dir`
/// ```
pub(super) fn to_reflection(judge: &Judge) -> Option<Exposed> {
    let (flow, names) = (&judge.flow, &judge.names);
    let travels =
        judge.family.is_attribute().then(|| travels::of_owners(judge.db, judge.subject))?;
    let reflects = |callee: &Value| {
        let (Value::Function(function) | Value::Method(function, ..)) = *callee else {
            return false;
        };
        let index = names.index(function.file);

        function.file.place(judge.db) == Place::Installed
            && operations_within(judge.db, function.file, function.scope)
                .any(|it| Action::LISTING.contains(&it.action) || it.computed_key(index).is_some())
    };
    let is_reflective = |call: &&NodeRef| {
        let callee = call.file.node(names.for_node(**call).callee(call.node));
        flow.with_effort(Effort::Flow, || flow.eval(callee)).any(reflects).is_seen()
    };
    let place = match travels.handed.iter().find(is_reflective) {
        Some(call) => names.place(*call),
        None if matches!(travels.rest, Some(Unknown::Limit(_)))
            && !imported_packages(judge.db).is_empty() =>
        {
            "a library past a budget".to_owned()
        }
        None => return None,
    };
    Some(Exposed { place, truth: Truth::UNTRACED })
}
