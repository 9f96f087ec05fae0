//! The name in a file that is not Python, which the program may read.

use ruff_text_size::TextRange;

use super::Channel;
use super::spellings::{as_data, through};
use super::standing::{Standing, is_code, is_field};
use crate::db::{Db, File};
use crate::facts::{Setting, is_in_comment, line_around};
use crate::flow::Truth;
use crate::index::{Kind, Node, Parent, file_index};
use crate::judge::{Judge, Verdict};
use crate::scan::{Among, files_with, is_word_char};
use crate::workspace::{Sort, kinds, paths, source};

/// The verdict for `word` in a file that is not Python, which the program may read.
pub(crate) fn in_text(judge: &Judge, word: TextRange) -> Option<Verdict> {
    let (before, after) = line_around(judge.index, word);
    let is_comment = is_in_comment(before);
    // A dot file at the top is more often a tool's than the program's.
    let is_dot_file = judge.file.path(judge.db).starts_with('.')
        && paths::parent(judge.file.path(judge.db)).is_empty();
    let is_read = may_be_read(judge.db, judge.file);
    let is_an_extra = || {
        Setting::at(judge.db, judge.file, judge.index, word).is_under(&[
            "extras_require",
            "optional_dependencies",
            "dependency_groups",
        ])
    };
    if is_comment
        || !(is_read || is_dot_file)
        || (kinds::is_build_file(judge.file.path(judge.db)) && is_an_extra())
    {
        return None;
    }
    let owner =
        before.strip_suffix('.').map(|it| it.trim_end_matches(|c| is_word_char(c) || c == '.'));
    if is_read
        && !judge.family.classes.is_empty()
        && owner.is_some_and(|it| is_field(it, after) && it.ends_with('{') && !it.ends_with("${"))
    {
        return Some(
            Verdict::dynamic("this may be a format field that reads the attribute")
                .by_rule("template"),
        );
    }
    // As in `name: 1`, `"name",` and `hook = name`.
    let is_cell = before
        .trim_end_matches([' ', '\t', '"', '\'', '-'])
        .chars()
        .next_back()
        .is_none_or(|c| ":=,[{".contains(c))
        && after
            .trim_start_matches([' ', '\t', '"', '\''])
            .chars()
            .next()
            .is_none_or(|c| ":=,]}".contains(c));
    // As in `"#/definitions/name"`, which points at such a key.
    let is_pointer = before.ends_with('/')
        && before.rsplit(['"', '\'']).next().is_some_and(|it| it.starts_with("#/"));
    let is_cell = is_cell || (is_pointer && after.starts_with(['"', '\'', '/']));
    let is_in_tag = ["${", "<%", "{{", "{%"].iter().any(|it| before.contains(it))
        || before.trim_start().starts_with('%');
    None.or_else(|| {
        is_cell.then(|| {
            as_data(judge, if is_read { Truth::is_possible } else { Truth::is_seen })
                .or_else(|| through(judge, Channel::Listing, Truth::is_seen))
        })?
    })
    .or_else(|| {
        (is_read && Standing::of(before, after) > Standing::Sentence)
            .then(|| as_data(judge, Truth::is_seen))?
    })
    .or_else(|| {
        is_field(before, after).then(|| through(judge, Channel::Listing, Truth::is_seen))?
    })
    .or_else(|| {
        (is_in_tag && is_code(judge, before, after))
            .then(|| through(judge, Channel::Code, Truth::is_possible))?
    })
}

/// Whether the program may read `file`. One that is for people or tools counts if code names it.
#[salsa::tracked(returns(copy))]
pub(super) fn may_be_read(db: &dyn Db, file: File) -> bool {
    let path = file.path(db);
    let name = paths::name(path);
    // `index.html` alone is the name of too many files.
    let is_its_path = |text: &str| {
        let text = text.trim_start_matches("./").trim_start_matches("../");
        **path == *text || (text.contains('/') && path.ends_with(text))
    };
    let names_it = |user: &File| {
        let index = file_index(db, *user);
        let is_path = |it: Node| {
            matches!(it.kind, Kind::Str { .. })
                && it.parent != Parent::Docstring
                && is_its_path(index.text(it.focus()))
        };
        !paths::is_packaging(user.path(db))
            && index.nodes_of(Sort::String).any(|(_, it)| is_path(it))
    };
    !is_renyms_own(db, file)
        && (!paths::is_for_people_or_tools(path)
            || files_with(db, name, Among::Code).iter().any(names_it))
}

/// A manifest or a pack spells old names on purpose.
#[salsa::tracked(returns(copy))]
pub(crate) fn is_renyms_own(db: &dyn Db, file: File) -> bool {
    let path = file.path(db);
    paths::name(path) == "renym.toml"
        || db.shared().tree.read().models.iter().any(|it| **it == **path)
        || (paths::extension(path) == "toml" && crate::pack::is_pack(source(db, file).text()))
}
