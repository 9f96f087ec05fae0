//! The file path of a module that moves.

use ruff_text_size::TextRange;

use super::joined_paths::{IN_PARTS, in_parts, joined_parts, names_parent};
use super::path_goal::{Fit, Goal, is_copy_line};
use super::written_path::{Lead, WrittenPath};
use super::{Convention, Literal, block, edit, readers};
use crate::facts::{is_fragment, line_around, text_around};
use crate::judge::{Form, Judge, Verdict};
use crate::models::readers::Reader;
use crate::report::Reason;
use crate::workspace::{Module, is_file, kinds, paths, paths_named};

pub(super) struct FilePaths;

impl Convention for FilePaths {
    fn rule(&self) -> &'static str {
        "file_path"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let (index, goal) = (judge.index, Goal::of(judge)?);
        if let Some(parts) = joined_parts(index, site.node).filter(|it| it.len() > 1) {
            return in_parts(&goal, site, &parts);
        }
        let (before, after) = text_around(index, site.content, site.word);
        // A field or another string may stand before a fragment.
        let is_cut = is_fragment(index, site.node);
        let path = WrittenPath::around(
            &format!("{}{before}", if is_cut && before.starts_with('/') { "*" } else { "" }),
            after,
        )?;
        let reader = readers::of_string(judge, site);
        let (fit, form) = (goal.fit(&path, reader)?, goal.form(&path, site.word));
        let is_alone = !before.contains(' ') && !after.contains(' ');
        let has_file_name = paths::name(path.plain_tail()).contains('.');
        let is_spelled_out = path.lead == Lead::Bare
            && path.shared_with(&goal.stem) > path.folders.len()
            && (!path.folders.is_empty() || goal.has(path.plain_tail()));
        match fit {
            Fit::Other => (!site.is_whole()).then_some(Verdict::Stays(Reason::String)),
            // A name alone, such as `cart.py`, is that of many files.
            _ if path.folders.is_empty()
                && !goal.module.is_package(judge.db)
                && !goal.is_top_level() =>
            {
                let is_beside = fit == Fit::Exact && is_alone;
                (is_beside || (before.is_empty() && names_parent(&goal, site)))
                    .then(|| block(IN_PARTS))
            }
            // As `shop/cart` of an address, or of a folder of templates.
            Fit::Exact if path.is_two_words() && reader != Some(Reader::Files) => {
                goal.doubt(IN_PARTS, form)
            }
            Fit::Exact | Fit::FromItsRoot
                if !is_cut && (is_alone || reader == Some(Reader::Files)) =>
            {
                (!site.is_whole() || goal.is_top_level()).then(|| edit().in_form(Some(form)))
            }
            Fit::Possible
                if !has_file_name
                    && !is_spelled_out
                    && !path.tail.contains("/*")
                    && (path.plain_tail().is_empty()
                        || path.lead == Lead::Absolute
                        || after.ends_with('/')) =>
            {
                None
            }
            _ => goal.doubt(IN_PARTS, form),
        }
    }

    fn text(&self, judge: &Judge, word: TextRange) -> Option<Verdict> {
        let (index, goal) = (judge.index, Goal::of(judge)?);
        let (file, (before, after)) = (judge.file.path(judge.db), line_around(index, word));
        let path = readers::is_read(judge, word).then(|| WrittenPath::around(before, after))??;
        let is_foreign = kinds::has_own_expressions(file);
        if !readers::is_literal(judge, word) {
            return None;
        }
        if goal.is_among_choices(before) {
            return goal.doubt(
                "this may be one of several ends of a path, which leads to the module",
                Form::Word,
            );
        }
        let reader = readers::of_text(judge, crate::facts::widen(index, word, "./\\-"));
        let (fit, form) = (goal.fit(&path, reader)?, goal.form(&path, word));
        let is_name_alone =
            path.lead == Lead::Bare && path.folders.is_empty() && path.tail.is_empty();
        let has_file_name = paths::name(path.plain_tail()).contains('.');
        let is_deep_inside =
            path.plain_tail().matches('/').count() > 1 && goal.has(path.plain_tail());
        let is_for_files = has_file_name
            || (fit == Fit::Exact && is_deep_inside)
            || path.tail.contains('*')
            || reader == Some(Reader::Files);
        // What a `COPY` makes of something else only shares the module's name.
        let is_new_copy = is_copy_line(before)
            && path.plain_tail().is_empty()
            && !after.trim_end().contains(' ')
            && !after.trim_end().ends_with('\\')
            && before
                .split(' ')
                .any(|it| !matches!(it, "" | "COPY" | "ADD") && !it.starts_with('-'))
            && crate::scan::occurrences(before, judge.name).next().is_none();
        // An image, an action, a repository or a branch is written as `owner/name`.
        let may_be_a_name = path.is_two_words() && reader != Some(Reader::Files);
        let end = after.get(path.tail.len()..).unwrap_or_default();
        let is_tagged = (end.strip_prefix([':', '@']))
            .is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit() || end.starts_with('@')));
        let is_named = reader == Some(Reader::Label)
            || ["== ", "!= ", "git "].iter().any(|it| before.contains(it));
        match fit {
            _ if may_be_a_name && is_tagged => Some(Verdict::Stays(Reason::Text)),
            Fit::Exact | Fit::FromItsRoot if may_be_a_name && is_named => {
                goal.doubt("this may be the module's path, or a name with an owner", form)
            }
            Fit::Exact | Fit::FromItsRoot if is_new_copy => {
                goal.doubt("this line copies something else to the module's path", form)
            }
            Fit::Exact | Fit::FromItsRoot if !is_foreign || is_for_files => {
                Some(edit().in_form(Some(form)))
            }
            _ if goal.is_destination(&path, before) => Some(edit().in_form(Some(form))),
            _ if path.lead == Lead::Bare
                && path.folders.is_empty()
                && !goal.is_top_level()
                && !is_foreign
                && goal.is_in_working_folder(word) =>
            {
                goal.doubt("this may lead to the module from the working folder", form)
            }
            // As in `subdir("core")` of a build file beside the package.
            _ if is_name_alone && !kinds::is_pattern_list(file) => {
                let is_beside =
                    paths::parent(file) == paths::parent(&goal.stem) && !goal.is_top_level();
                (is_beside && before.ends_with(['"', '\'']) && reader.is_none())
                    .then(|| goal.doubt(IN_PARTS, form))?
            }
            Fit::Other => Some(Verdict::Stays(Reason::Text)),
            // A page's address, a module of that language, or a pattern with a wildcard for a name.
            _ if (is_foreign && !is_for_files && fit != Fit::Exact)
                || path.tail.starts_with('*') && reader.is_some() =>
            {
                None
            }
            _ if matches!(reader, Some(Reader::Label)) && path.lead == Lead::Bare => None,
            _ if path.lead == Lead::Absolute && path.folders.is_empty() => goal
                .doubt("this folder at the top of a file system may be a copy of the module", form),
            _ if path.lead == Lead::Absolute => {
                goal.doubt("this absolute path may lead to the module, or to a copy of it", form)
            }
            _ => goal.doubt("this path may lead to the module", form),
        }
    }
}

/// The module whose file `written` is, from the judge's file or from a folder that is not known.
pub(super) fn module_at(judge: &Judge, written: &str) -> Option<Module> {
    let (db, layout) = (judge.db, judge.names.layout);
    let starts = paths::ancestors(judge.file.path(db));
    let mut places = starts.filter_map(|folder| paths::cleaned(&paths::join(folder, written)));
    let path = places.find(|it| is_file(db, it)).or_else(|| {
        let all = paths_named(db, paths::name(written)).iter();
        let mut alike = all.filter(|it| {
            paths::before_tail(it, written).or(paths::before_tail(written, it)).is_some()
        });
        alike.next().filter(|_| alike.next().is_none()).map(|it| it.to_string())
    })?;
    layout
        .has_source(&path)
        .then(|| layout.module_of(db, db.file(crate::db::Place::Workspace, &path)))
}
