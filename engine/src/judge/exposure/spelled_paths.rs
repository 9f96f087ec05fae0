//! Whether anything spells the path of a module, so that an import by a computed one can get it.

use ruff_text_size::TextRange;

use crate::db::{Db, File};
use crate::family::{Subject, family};
use crate::flow::{Effort, TextSink, trace_text};
use crate::index::{NodeId, file_index};
use crate::judge::Judge;
use crate::scan::{Among, files_with, occurrences};
use crate::workspace::{Language, Module, layout, paths, source};

/// Whether a string or a file that is not Python has the `dotted` name of a module.
///
/// A string that only names an app, or only goes to a library, is on its way to no import of the workspace's.
pub(super) fn is_spelled_as_path<'db>(
    db: &'db dyn Db,
    subject: Subject<'db>,
    dotted: &str,
) -> bool {
    let taken = |file: File| {
        let judge = Judge::new(db, subject, file);
        let is_taken = |&it: &NodeId| {
            let sinks = || {
                judge
                    .flow
                    .with_effort(Effort::Flow, || trace_text(&judge.flow, file.node(it), dotted))
            };
            let ends_outside = |sinks: Vec<TextSink>| {
                !sinks.is_empty() && sinks.iter().all(|it| matches!(it, TextSink::Library(_)))
            };
            judge.flow.checked(|| {
                judge.spots(it).iter().any(|it| it.usage.names == "module") || ends_outside(sinks())
            }) == Ok(true)
        };
        judge.index.strings_equal_to(dotted).iter().filter(|it| is_taken(it)).count()
    };
    files_with(db, dotted, Among::All).iter().any(|&file| {
        let source = source(db, file);
        let text = source.text_around(dotted);
        let is_whole = |it: TextRange| !text[it.end().into()..].starts_with('.');
        let is_quoted = |it: TextRange| text[..it.start().into()].ends_with(['"', '\'']);
        match source.language {
            Language::Prose => false,
            Language::Text => {
                !paths::is_for_people_or_tools(file.path(db))
                    && occurrences(text, dotted).any(is_whole)
            }
            _ => {
                match occurrences(text, dotted).filter(|&it| is_quoted(it) && is_whole(it)).count()
                {
                    0 => false,
                    all => all > taken(file),
                }
            }
        }
    })
}

/// Whether the bare name of a module of the family can become its path, out of an import's sight.
/// Inside a package, something must supply the path of that.
#[salsa::tracked(returns(copy))]
pub(super) fn may_become_a_path<'db>(db: &'db dyn Db, subject: Subject<'db>) -> bool {
    family(db, subject).modules().any(|module| {
        let (folder, name) = (paths::parent(module.stem(db)), module.name(db));
        let Some((package, _)) = name
            .rsplit_once('.')
            .filter(|_| layout(db).is_package(folder) && !layout(db).is_root(folder))
        else {
            return true;
        };
        let is_a_start = |file: &File| {
            let text = source(db, *file).text_around(package);
            occurrences(text, package).any(|it| {
                [".\"", ".'", ".{", ".%", ".$"]
                    .iter()
                    .any(|end| text[it.end().into()..].starts_with(end))
            })
        };
        let knows_its_package = |word: &str| {
            let mut inside = files_with(db, word, Among::Code)
                .iter()
                .filter(|it| paths::parent(it.path(db)) == folder);
            inside.any(|&file| {
                let index = file_index(db, file);
                let is_for_a_logger = |it| {
                    index.call_taking(it).and_then(|it| index.callee_name(it)) == Some("getLogger")
                };
                let mut reads =
                    index.nodes_named(word).into_iter().filter(|&it| index.receiver(it).is_none());
                (word != "__name__" || Module(file).is_package(db))
                    && reads.any(|it| !is_for_a_logger(it))
            })
        };
        files_with(db, package, Among::All).iter().any(is_a_start)
            || ["__package__", "__name__", "__path__", "__spec__"]
                .into_iter()
                .any(knows_its_package)
            || is_spelled_as_path(db, subject, package)
    })
}
