//! Names of other kinds, which resolve as dotted paths only by their spelling.

use super::{Literal, block, readers};
use crate::db::Db;
use crate::facts::mapping_with_key;
use crate::family::Subject;
use crate::index::{Index, NodeId, file_index};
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
    let why = if is_task(judge, path) {
        "a task has this name, which stays"
    } else {
        let (first, rest) = path.split_once([':', '.']).filter(|(_, rest)| !rest.contains('.'))?;
        let is_url = path.ends_with(&format!(":{rest}"));
        let kind =
            namespaces(judge.db).iter().find(|it| it.0 == first && it.1.is_url() == is_url)?;
        match kind.1 {
            Namespace::Urls => "this may be the name of a URL in its namespace",
            Namespace::Blueprint => "this may be the name of a blueprint's endpoint",
            Namespace::Table => "this may be the name of a table's column",
        }
    };
    Some(block(format!("{why}; it also reads as a path to the target")))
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

/// Whether a task is given `path` as its name.
pub(super) fn is_task(judge: &Judge, path: &str) -> bool {
    #[salsa::tracked]
    fn task_names<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Vec<String> {
        let in_file = |&file| {
            let index = file_index(db, file);
            let named = index.calls_of(&["task", "shared_task", "periodic_task"]);
            named.filter_map(|it| Some(index.string(index.keyword(it, "name")?)?.to_owned()))
        };
        files_with(db, subject.name(db), Among::Code).iter().flat_map(in_file).collect()
    }
    judge.family.is_global && task_names(judge.db, judge.subject).iter().any(|it| it == path)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Namespace {
    Urls,
    Blueprint,
    Table,
}

impl Namespace {
    fn is_url(self) -> bool {
        self == Self::Urls
    }

    fn declared_by(index: &Index, string: NodeId) -> Option<Self> {
        let callee = index.call_taking(string).and_then(|it| index.callee_name(it));
        match (readers::label(index, string), callee) {
            (Some(("app_name", _)), _) | (Some(("namespace", _)), Some("include")) => {
                Some(Self::Urls)
            }
            (Some(("__tablename__", _)), _) | (None, Some("Table")) => Some(Self::Table),
            (None | Some(("name", _)), Some("Blueprint")) => Some(Self::Blueprint),
            _ => None,
        }
    }
}

/// The first parts of such names that the workspace declares.
#[salsa::tracked]
fn namespaces(db: &dyn Db) -> Vec<(String, Namespace)> {
    #[salsa::tracked]
    fn in_file(db: &dyn Db, file: crate::db::File) -> Vec<(String, Namespace)> {
        let index = file_index(db, file);
        let declared =
            |node| Some((index.string(node)?.to_owned(), Namespace::declared_by(index, node)?));
        index.node_ids().filter_map(declared).collect()
    }
    let words = ["urlpatterns", "Blueprint", "__tablename__", "sqlalchemy"];
    crate::scan::prefetch(db, &words.map(|it| (it, Among::Code)));
    let files = words.iter().flat_map(|word| files_with(db, word, Among::Code));
    files.flat_map(|&file| in_file(db, file)).cloned().collect()
}
