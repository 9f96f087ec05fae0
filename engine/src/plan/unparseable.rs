//! The sites of a file that cannot be parsed, where they provably are not the target.

use ruff_text_size::TextRange;

use super::verdicts::{Occurrence, judge_file};
use crate::db::{Db, File};
use crate::family::Subject;
use crate::judge::{Judge, Verdict};
use crate::report::Reason;
use crate::scan::{is_word_char, occurrences};
use crate::workspace::Module;

/// Lifts the block from each of `sites` that cannot reach the subject. None is ever edited.
pub(super) fn release<'db>(
    db: &'db dyn Db,
    subject: Subject<'db>,
    file: File,
    sites: &mut [Occurrence],
) {
    let judge = &Judge::new(db, subject, file);
    let (family, text) = (judge.family, judge.index.source.text());
    if judge.index.is_recovered {
        let found: Vec<_> = sites.iter().map(|it| (it.word, it.range)).collect();
        for (site, judged) in sites.iter_mut().zip(judge_file(judge, &found).occurrences) {
            if !judged.verdict.may_be_target() {
                site.verdict = judged.verdict;
            }
        }
        return;
    }
    if family.scopes().any(|it| it.file == file) {
        return;
    }
    let may_have_it_bare = family.is_global && may_import_target(judge);
    let may_be_target = |word: TextRange| {
        let (before, after) =
            (text[..word.start().into()].trim_end(), text[word.end().into()..].trim_start());
        let line = text[..word.start().into()].rsplit(['\n', '\r']).next().unwrap_or_default();
        let last_word = before.rsplit(|c| !is_word_char(c)).next().unwrap_or_default();
        // An override, or what a class body binds.
        let may_be_defined = matches!(last_word, "def" | "class")
            || line.chars().all(|c| is_word_char(c) || " \t,(".contains(c))
                && after.starts_with([',', ')'])
            || after.starts_with(['=', ':']) && !after.starts_with("==");
        // The dot may be on an earlier line, and the name in a string.
        let may_be_member = before.ends_with(['.', '{', '$'])
            || before.ends_with("%(")
            || line.trim().is_empty()
            || line.contains(['"', '\''])
            || after.starts_with(['"', '\'']);
        may_have_it_bare
            || (family.is_attribute() && may_be_member)
            || (!family.classes.is_empty() && may_be_defined)
            || (judge.takes_keywords() && may_be_keyword(text, word))
    };
    for site in sites.iter_mut().filter(|it| !may_be_target(it.range)) {
        site.verdict = Verdict::Stays(Reason::Text);
    }
}

/// Whether the file can bind a name of the target's module: it has an import that is relative, or it
/// spells a module or package of the workspace.
fn may_import_target(judge: &Judge) -> bool {
    let (db, text) = (judge.db, judge.index.source.text());
    let is_ours = |word: &str| {
        let module = judge.names.top_level(judge.file, word);
        module
            .is_some_and(|it| judge.names.in_workspace(it.0) || judge.names.is_following_library())
    };
    let holders = judge.family.scopes().map(|it| Module(it.file)).chain(judge.family.modules());
    let names_holder =
        |it: Module| it.stem(db).split('/').any(|part| occurrences(text, part).next().is_some());
    let mut imports = text.lines().filter(|line| line.contains("import") || line.contains("from"));
    Module(judge.file).is_package(db)
        || crate::workspace::paths::is_test(judge.file.path(db))
        || holders.into_iter().any(names_holder)
        || imports.any(|line| {
            line.contains(" .")
                || line.split(|c| !is_word_char(c)).any(|it| !it.is_empty() && is_ours(it))
        })
}

/// Whether `word` can name a parameter, in code of any dialect: as `f(word=1)`, as a key, or as the
/// parameter of an override.
fn may_be_keyword(text: &str, word: TextRange) -> bool {
    let (before, after) =
        (text[..word.start().into()].trim_end(), text[word.end().into()..].trim_start());
    let line = before.rsplit('\n').next().unwrap_or_default();
    let is_listed = before.ends_with(['(', ',']) || line.contains('#');
    before.ends_with(['"', '\''])
        || (is_listed && (after.starts_with(['=', ':']) || line.contains("def ")))
}
