//! The file path of a module that moves.

use ruff_text_size::{TextRange, TextSize};

use super::dotted::is_configuration;
use super::{Convention, Literal, block, edit};
use crate::facts::{is_fragment, line_around, widen};
use crate::index::{Kind, Op};
use crate::judge::{Form, Judge, Verdict};
use crate::workspace::{Module, is_file, is_folder, paths};

pub(super) struct FilePaths;

fn own_module(judge: &Judge) -> Option<Module> {
    judge.family.modules().find(|module| judge.names.in_workspace(module.0))
}

/// The verdict for `word` as the module's part of the file path that is all of `path`.
fn component(judge: &Judge, path: TextRange, word: TextRange) -> Option<Verdict> {
    let (index, db, module) = (judge.index, judge.db, own_module(judge)?);
    let head = TextRange::new(
        path.start() + TextSize::new(if index.text(path).starts_with("./") { 2 } else { 0 }),
        word.end(),
    );
    let (written, tail) = (index.text(head), index.text(TextRange::new(word.end(), path.end())));
    let former = judge.subject.former(db).modules().iter().find(|former| former.module == module);
    let stem = former.map_or(module.stem(db).to_owned(), |former| {
        paths::join(judge.names.layout.root_of(module.stem(db)), &former.old.replace('.', "/"))
    });
    let is_code = index.source.language.is_code();
    let names_it = if module.is_package(db) {
        // `polls/` in a URL, or `polls/index.html` in a template folder, is not the package
        // `polls`.
        let inside = paths::join(module.stem(db), tail.split(['*', ':']).next()?.trim_matches('/'));
        let is_path =
            written.contains('/') || (tail.starts_with('/') && (tail.len() > 1 || !is_code));
        is_path
            && (tail.is_empty() || tail.starts_with('/'))
            && (is_file(db, &inside) || is_folder(db, &inside))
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

/// Whether `word` is in the end of the path of one of the module's files, inside other text.
///
/// ```python
/// expected = 'File "{root}shop/cart.py", line 3'
/// ```
fn ends_a_path(judge: &Judge, module: Module, word: TextRange) -> bool {
    let (index, stem) = (judge.index, module.stem(judge.db));
    let token = widen(index, word, "./");
    let (head, tail) = (
        index.text(TextRange::new(token.start(), word.end())),
        index.text(TextRange::new(word.end(), token.end())),
    );
    let parent = head.rsplit('/').nth(1).filter(|it| !it.is_empty());
    let is_in_place =
        parent.map_or(tail.starts_with('/'), |it| it == paths::name(paths::parent(stem)));
    is_in_place
        && paths::is_python(tail.trim_end_matches('.'))
        && is_file(judge.db, &format!("{stem}{}", tail.trim_end_matches('.')))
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
        let is_beside_parent = || {
            let parent = paths::name(paths::parent(module.stem(judge.db)));
            site.before().is_empty() && !index.strings_equal_to(parent).is_empty()
        };
        let is_last_part = site.after() == ".py"
            && (((is_joined || is_fragment(index, site.node)) && names_parent())
                || is_beside_parent());
        match verdict {
            Some(verdict) if !is_fragment(index, site.node) => Some(verdict),
            _ => (verdict.is_some() || is_last_part || ends_a_path(judge, module, site.word))
                .then(|| block("this is a part of the module's path")),
        }
    }

    fn text(&self, judge: &Judge, word: TextRange) -> Option<Verdict> {
        is_configuration(judge, word)
            .then(|| component(judge, widen(judge.index, word, "./-*"), word))?
    }
}
