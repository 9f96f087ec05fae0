//! The file path of a module that moves.

use ruff_text_size::{TextRange, TextSize};

use super::dotted::is_configuration;
use super::{Convention, Literal, block, edit, is_fragment, line_around, widen};
use crate::db::Revisions;
use crate::index::{Kind, Op};
use crate::resolve::{Form, Judge, Verdict};
use crate::workspace::{Module, paths};

pub(super) struct FilePaths;

fn own_module(judge: &Judge) -> Option<Module> {
    judge.family.modules().find(|module| judge.is_ours(module.0))
}

/// The verdict for `word` as the module's part of the file path that is all of `path`.
fn component(judge: &Judge, path: TextRange, word: TextRange) -> Option<Verdict> {
    let (index, db, module) = (judge.index, judge.db, own_module(judge)?);
    let head = TextRange::new(
        path.start() + TextSize::new(if index.text(path).starts_with("./") { 2 } else { 0 }),
        word.end(),
    );
    let (written, tail) = (index.text(head), index.text(TextRange::new(word.end(), path.end())));
    let former = judge.subject.former(db).modules.iter().find(|former| former.module == module);
    let stem = former.map_or(module.stem(db).to_owned(), |former| {
        paths::join(judge.layout.root_of(module.stem(db)), &former.old.replace('.', "/"))
    });
    let is_code = index.source.language.is_code();
    let names_it = if module.is_package(db) {
        // `polls/` in a URL, or `polls/index.html` in a template folder, is not the package
        // `polls`.
        Revisions::get(db).listing(db);
        let (tree, inside) = (
            db.shared().tree.read(),
            paths::join(module.stem(db), tail.split(['*', ':']).next()?.trim_matches('/')),
        );
        let is_path =
            written.contains('/') || (tail.starts_with('/') && (tail.len() > 1 || !is_code));
        is_path
            && (tail.is_empty() || tail.starts_with('/'))
            && (tree.files.contains_key(&*inside) || tree.is_folder(&inside))
    } else {
        matches!(tail.split("::").next(), Some(".py" | ".pyi"))
    };
    if names_it && written == stem {
        return Some(edit().in_form(Some(Form::Path(head))));
    }
    let is_relative =
        paths::ancestors(judge.file.path(db)).any(|folder| paths::join(folder, written) == stem);
    (names_it && is_relative).then(|| block("this may be the module's path, relative to this file"))
}

impl Convention for FilePaths {
    fn rule(&self) -> &'static str {
        "file_path"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let (index, module) = (judge.index, own_module(judge)?);
        let verdict = component(judge, site.content, site.word);
        let is_joined = index
            .parent(site.node)
            .is_some_and(|parent| matches!(index[parent].kind, Kind::Binary { op: Op::Other, .. }))
            || matches!(site.call(), Some((_, "join" | "joinpath" | "Path")));
        // In `join("shop", "cart.py")`, the part before says whose file it is.
        let names_parent = || {
            crate::scan::occurrences(
                line_around(index, site.word).0,
                paths::name(paths::parent(module.stem(judge.db))),
            )
            .next()
            .is_some()
        };
        let is_last_part =
            site.after() == ".py" && (is_joined || is_fragment(index, site.node)) && names_parent();
        match verdict {
            Some(verdict) if !is_fragment(index, site.node) => Some(verdict),
            _ => (verdict.is_some() || is_last_part)
                .then(|| block("this is a part of the module's path")),
        }
    }

    fn text(&self, judge: &Judge, word: TextRange) -> Option<Verdict> {
        is_configuration(judge, word)
            .then(|| component(judge, widen(judge.index, word, "./-*"), word))?
    }
}
