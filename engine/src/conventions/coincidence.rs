//! Names of other kinds, which resolve as dotted paths only by their spelling.

use super::{Literal, block, readers};
use crate::db::{Db, File};
use crate::facts::mapping_with_key;
use crate::libraries::{Entry, Namespace, catalog};

use crate::index::{Bound, file_index};
use crate::judge::{Judge, Verdict};
use crate::scan::{Among, files_with};

/// What ends the name of a file or a host more often than that of a module.
const SUFFIXES: &[&str] = &[
    "json", "yaml", "yml", "toml", "ini", "cfg", "conf", "txt", "csv", "xml", "html", "md", "rst",
    "js", "css", "png", "svg", "ico", "log", "db", "sqlite", "sqlite3", "sql", "pid", "sock",
    "service", "env", "sh", "zip", "tar", "exe", "spec", "egg", "pot", "po", "mo", "tex", "pdf",
    "com", "org", "net", "io", "dev",
];

/// Whether `path` reads as the name of a file or a host, as `shop.json` does.
pub(super) fn has_suffix(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, last)| SUFFIXES.contains(&last))
}

/// The block for a `path` that the workspace also gives to something else.
pub(super) fn declared(judge: &Judge, path: &str) -> Option<Verdict> {
    let starts = |(first, it): &&(String, Entry<Namespace>)| {
        let rest = path
            .strip_prefix(&**first)
            .and_then(|rest| rest.strip_prefix(it.separator.as_deref()?));
        rest.is_some_and(|it| !it.contains('.'))
    };
    let what = given_to(judge, path)
        .or_else(|| Some(&namespaces(judge.db).iter().find(starts)?.1.what))?;
    Some(block(format!("this may be the name of {what}; it also reads as a path to the target")))
}

/// Whether a string with dots may be the name of a metric, an event, a message or a setting.
pub(super) fn may_be_a_label(judge: &Judge, site: &Literal) -> bool {
    let (index, text) = (judge.index, judge.index.text(site.content));
    let is_lookup = mapping_with_key(index, site.node).is_some() && text.matches('.').count() == 1;
    let argument = index.or_its_sequence(site.node);
    let to_library = index.call_taking(argument).is_some_and(|call| {
        let is_named = readers::label(index, site.node)
            .is_some_and(|(it, _)| matches!(it.rsplit('_').next(), Some("name" | "key")));
        // Two short words resolve by chance far more often than three.
        let is_open =
            index.positional(call, 0) == Some(site.node) || text.matches('.').count() == 1;
        let is_ours = || {
            let callee = judge.flow.with_effort(crate::flow::Effort::Local, || {
                judge.flow.eval(judge.here(index.callee(call)))
            });
            callee.any(|it| it.definition().is_some_and(|it| judge.names.in_workspace(it.file)))
                == crate::flow::Truth::Yes
        };
        let callee = index.callee_name(call).unwrap_or_default().to_lowercase();
        let is_loader = ["import", "load", "resolve", "assert", "task", "signature"]
            .iter()
            .any(|it| callee.contains(it));
        is_named || (is_open && !is_loader && !is_ours())
    });
    !text.contains(char::is_uppercase) && (is_lookup || to_library)
}

/// What is given all of `path` as its name, as a task may be.
pub(super) fn given_to<'db>(judge: &Judge<'db>, path: &str) -> Option<&'db String> {
    let files =
        files_with(judge.db, judge.name, Among::Code).iter().filter(|_| judge.family.is_global);
    let mut declared = files.flat_map(|&file| declared_in(judge.db, file));
    Some(&declared.find(|(name, it)| name == path && it.separator.is_none())?.1.what)
}

#[salsa::tracked]
fn declared_in(db: &dyn Db, file: File) -> Vec<(String, Entry<Namespace>)> {
    let (index, mut found) = (file_index(db, file), Vec::new());
    for entry in &catalog(db).namespaces {
        let named = |name| index.nodes_named(name).into_iter();
        let calls = entry.call.last_names().flat_map(named).filter_map(|it| index.call_of(it));
        let arguments = calls.flat_map(|call| {
            let argument = move |it: &str| {
                it.parse().map_or_else(|_| index.keyword(call, it), |it| index.positional(call, it))
            };
            entry.arguments.iter().filter_map(argument)
        });
        let bindings = entry.options.iter().flat_map(named).flat_map(|it| {
            index.bindings_named(index[it].scope, index.name_of(it).unwrap_or_default())
        });
        let values = bindings
            .filter_map(|it| if let Bound::Value(value) = it.bound { Some(value) } else { None });
        found.extend(
            arguments
                .chain(values)
                .filter_map(|it| Some((index.string(it)?.to_owned(), entry.clone()))),
        );
    }
    found
}

/// The first parts of such names that the workspace declares.
#[salsa::tracked]
fn namespaces(db: &dyn Db) -> Vec<(String, Entry<Namespace>)> {
    let entries = catalog(db).namespaces.iter().filter(|it| it.separator.is_some());
    let words: Vec<_> =
        entries.flat_map(|it| it.spells.iter()).map(|it| (it, Among::Code)).collect();
    crate::scan::prefetch(db, &words);
    let files = words.iter().flat_map(|it| files_with(db, it.0, it.1));
    files.flat_map(|&file| declared_in(db, file)).cloned().collect()
}
