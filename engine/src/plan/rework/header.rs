//! Adds imports to the head of a file, among their like and in isort's order.

use ruff_text_size::{TextRange, TextSize};

use super::lines::{self, Insertion};
use crate::db::File;
use crate::facts::{Role, statements};
use crate::index::{ImportForm, ImportId, Index, ScopeId};
use crate::names::Names;
use crate::plan::file::Draft;
use crate::workspace::Layout;

/// The width past which the common formatters wrap a line.
pub(in crate::plan) const WIDTH: usize = 88;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::plan) enum Section {
    Future,
    Standard,
    Installed,
    Own,
    Relative,
}

/// One name to import.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::plan) struct Wanted {
    /// Whether it goes under `if TYPE_CHECKING:`.
    pub(in crate::plan) is_for_typing: bool,
    pub(in crate::plan) section: Section,
    /// What stands after `from`.
    pub(in crate::plan) path: Option<String>,
    /// What stands after `import`.
    pub(in crate::plan) entry: String,
}

impl Section {
    pub(in crate::plan) fn of(names: &Names, file: File, import: ImportId) -> Self {
        let written = names.written_path(file, import, 1);
        let is_own =
            names.import_prefix(file, import, 1).is_some_and(|it| names.in_workspace(it.0));
        match &*written {
            "__future__" if names.index(file)[import].form != ImportForm::Module => Self::Future,
            _ if written.starts_with('.') => Self::Relative,
            _ if is_own => Self::Own,
            _ if Layout::is_standard(&written) => Self::Standard,
            _ => Self::Installed,
        }
    }
}

impl Wanted {
    pub(in crate::plan) fn standard(path: Option<&str>, entry: impl Into<String>) -> Self {
        let section = if path == Some("__future__") { Section::Future } else { Section::Standard };
        Self { is_for_typing: false, section, path: path.map(str::to_owned), entry: entry.into() }
    }

    /// An import from the workspace. Without a `path`, the `entry` is a module.
    pub(in crate::plan) fn own(path: Option<String>, entry: impl Into<String>) -> Self {
        let is_relative = path.as_ref().is_some_and(|it| it.starts_with('.'));
        let section = if is_relative { Section::Relative } else { Section::Own };
        Self { is_for_typing: false, section, path, entry: entry.into() }
    }

    /// The statement that imports it alone.
    pub(in crate::plan) fn statement(&self) -> String {
        match &self.path {
            Some(path) => format!("from {path} import {}", self.entry),
            None => format!("import {}", self.entry),
        }
    }
}

/// Constants, then classes, then the rest.
fn rank(entry: &str) -> (u8, String) {
    let name = entry.split(' ').next().unwrap_or(entry);
    let kind = match () {
        () if name.len() > 1 && !name.contains(char::is_lowercase) => 0,
        () if name.starts_with(char::is_uppercase) => 1,
        () => 2,
    };
    (kind, entry.to_lowercase())
}

/// How a statement sorts in its section: `import` before `from`, and the furthest package first.
fn key(path: Option<&str>, entry: &str) -> (bool, std::cmp::Reverse<usize>, String) {
    let name = path.unwrap_or(entry).trim_start_matches('.');
    let dots = path.map_or(0, |it| it.len() - name.len());
    (path.is_some(), std::cmp::Reverse(dots), name.to_lowercase())
}

/// A `from` statement that starts in column `margin`, with a line for each entry if it needs that.
pub(in crate::plan) fn from_import(path: &str, entries: &[&str], margin: usize) -> String {
    let line = format!("from {path} import {}", entries.join(", "));
    if margin + line.len() <= WIDTH || entries == ["*"] { line } else { wrapped(path, entries) }
}

fn wrapped(path: &str, entries: &[&str]) -> String {
    let lines: String = entries.iter().map(|it| format!("    {it},\n")).collect();
    format!("from {path} import (\n{lines})")
}

/// The statements for `wanted`, in their order, each with the first name that it imports.
fn rendered<'a>(wanted: &[&'a Wanted], indent: &str) -> Vec<(&'a Wanted, String)> {
    let mut wanted = wanted.to_vec();
    wanted
        .sort_by_cached_key(|it| (it.section, key(it.path.as_deref(), &it.entry), rank(&it.entry)));
    let can_share = |a: &&Wanted, b: &&Wanted| {
        a.path.is_some() && a.path == b.path && a.entry != "*" && b.entry != "*"
    };
    let statement = |group: &[&'a Wanted]| {
        let entries: Vec<_> = group.iter().map(|it| &*it.entry).collect();
        let text = match &group[0].path {
            Some(path) => from_import(path, &entries, indent.len()),
            None => group[0].statement(),
        };
        (group[0], text.lines().map(|line| format!("{indent}{line}\n")).collect())
    };
    wanted.chunk_by(can_share).map(statement).collect()
}

/// The sections of `wanted`, with a blank line between them.
pub(in crate::plan) fn sections(wanted: &[&Wanted], indent: &str) -> String {
    let all = rendered(wanted, indent);
    let texts = all.chunk_by(|a, b| a.0.section == b.0.section);
    texts.map(|it| it.iter().map(|it| &*it.1).collect::<String>()).collect::<Vec<_>>().join("\n")
}

fn type_checking() -> Wanted {
    Wanted::standard(Some("typing"), "TYPE_CHECKING")
}

fn guarded(wanted: &[&Wanted]) -> String {
    format!("if TYPE_CHECKING:\n{}", sections(wanted, "    "))
}

/// The imports of a new file.
pub(in crate::plan) fn of_new_file(wanted: &[Wanted]) -> String {
    let (typing, mut plain): (Vec<_>, Vec<_>) = wanted.iter().partition(|it| it.is_for_typing);
    let flag = type_checking();
    plain.extend((!typing.is_empty() && !plain.contains(&&flag)).then_some(&flag));
    let guard = (!typing.is_empty()).then(|| format!("\n{}", guarded(&typing)));
    sections(&plain, "") + &guard.unwrap_or_default()
}

/// Where the code starts, after any docstring.
pub(in crate::plan) fn top(names: &Names, file: File) -> TextSize {
    let index = names.index(file);
    match statements(names.db, file).top().next() {
        Some(first) if first.role == Role::Text => lines::around(index, first.range).end(),
        Some(first) => lines::with_comments(index, first.range).start(),
        None => lines::end_of_text(index),
    }
}

/// The import statements of the module itself that stand before its first definition and `limit`,
/// each by its entries.
fn leading(draft: &Draft, limit: TextSize) -> Vec<Vec<ImportId>> {
    let (index, all) = (draft.index, statements(draft.names.db, draft.file));
    let head = all.top().take_while(|it| it.role != Role::Definition && it.range.end() <= limit);
    let imports = head.filter(|it| it.role == Role::Import && lines::is_alone(index, it.range));
    imports
        .map(|it| index.import_ids().filter(|&id| index[id].statement == it.range).collect())
        .filter(|it: &Vec<_>| !it.is_empty())
        .collect()
}

fn path_of(index: &Index, import: ImportId) -> Option<&str> {
    (index[import].form != ImportForm::Module).then(|| index.text(index[import].path))
}

/// Whether the file gives each name a statement of its own, even where they come from one module.
fn has_one_to_a_line(index: &Index, statements: &[Vec<ImportId>]) -> bool {
    let paths: Vec<_> = statements.iter().map(|it| path_of(index, it[0])).collect();
    statements.iter().all(|it| it.len() == 1)
        && paths.windows(2).any(|it| it[0].is_some() && it[0] == it[1])
}

/// Whether at most the names in `statement` are edited, and it can be written anew with nothing lost.
fn is_plain(draft: &Draft, statement: &[ImportId]) -> bool {
    let (index, range) = (draft.index, draft.index[statement[0]].statement);
    let meets = |other: TextRange| other.start() < range.end() && range.start() < other.end();
    let is_wrapped = index.text(range).contains(['\n', '\r']);
    !index.text(lines::around(index, range)).contains(['#', '*'])
        && draft.replacements.iter().filter(|it| meets(it.range)).all(|it| {
            !it.text.is_empty()
                && statement.iter().any(|&own| index[own].entry.contains_range(it.range))
        })
        && !draft.replacements.iter().any(|it| it.range == TextRange::empty(range.end()))
        && !draft.rework.removals.iter().any(|it| meets(*it))
        && (!is_wrapped || statement.iter().all(|&it| lines::is_alone(index, index[it].entry)))
}

/// Writes the draft's wanted imports.
pub(super) fn add(draft: &mut Draft) {
    let mut wanted = std::mem::take(&mut draft.rework.wanted);
    let (index, all) = (draft.index, statements(draft.names.db, draft.file));
    let limit = draft.rework.imports_before.unwrap_or(lines::end(index));
    let guard = all.top().find(|it| it.role == Role::TypingGuard);
    let last_guarded =
        guard.and_then(|it| all.body(it).last()).filter(|it| lines::is_alone(index, it.range));
    let needs_guard = last_guarded.is_none() && wanted.iter().any(|it| it.is_for_typing);
    let has_flag = index.declares(ScopeId::MODULE, "TYPE_CHECKING");
    wanted.extend((needs_guard && !has_flag).then(type_checking));
    wanted.sort();
    wanted.dedup();
    // `name as name` imports the name too.
    let handed_on = |it: &Wanted| Wanted { entry: format!("{0} as {0}", it.entry), ..it.clone() };
    let repeated: Vec<_> =
        wanted.iter().filter(|it| wanted.contains(&handed_on(it))).cloned().collect();
    wanted.retain(|it| !repeated.contains(it));
    let (typing, mut plain): (Vec<_>, Vec<_>) = wanted.iter().partition(|it| it.is_for_typing);

    let (present, top) = (leading(draft, limit), top(&draft.names, draft.file));
    if !has_one_to_a_line(index, &present) {
        present.iter().for_each(|it| merge(draft, it, &mut plain));
    }
    let lines_of = |it: &Vec<ImportId>| lines::around(index, index[it[0]].statement);
    let section = |it: &Vec<ImportId>| Section::of(&draft.names, draft.file, it[0]);
    let sorts = |it: &Vec<ImportId>| key(path_of(index, it[0]), index.text(index[it[0]].entry));
    let mut added = Vec::new();
    for group in rendered(&plain, "").chunk_by(|a, b| a.0.section == b.0.section) {
        let own = group[0].0.section;
        let alike: Vec<_> = present.iter().filter(|it| section(it) == own).collect();
        let Some(first) = alike.first() else {
            let earlier = present.iter().rfind(|it| section(it) < own);
            let later = present.first().filter(|_| own != Section::Future);
            let before =
                later.map(|it| lines::with_comments(index, index[it[0]].statement).start());
            let at = earlier.map(|it| lines_of(it).end()).or(before).unwrap_or(top);
            let text = group.iter().map(|it| &*it.1).collect();
            added.push(Insertion { at, text, gaps: (1, 1) });
            continue;
        };
        for (wanted, text) in group {
            let own = key(wanted.path.as_deref(), &wanted.entry);
            let previous = alike.iter().rfind(|it| sorts(it) <= own);
            let at = previous.map_or(lines_of(first).start(), |it| lines_of(it).end());
            added.push(Insertion { at, text: text.clone(), gaps: (0, 0) });
        }
    }
    let end = present.last().map_or(top, |it| lines_of(it).end());
    match last_guarded.filter(|_| !typing.is_empty()) {
        Some(last) => {
            let text = sections(&typing, lines::margin(index, last.range));
            added.push(Insertion {
                at: lines::around(index, last.range).end(),
                text,
                gaps: (0, 0),
            });
        }
        None if needs_guard => {
            added.push(Insertion { at: end, text: guarded(&typing), gaps: (1, 1) })
        }
        None => {}
    }
    let next = all.top().find(|it| it.range.start() >= end);
    if let Some(last) = added.last_mut().filter(|it| it.at == end)
        && next.is_some_and(|it| it.role == Role::Definition)
    {
        last.gaps.1 = 2;
    }
    draft.rework.insertions.splice(..0, added);
}

/// Moves into `statement` those of `wanted` that come from the same module.
fn merge(draft: &mut Draft, statement: &[ImportId], wanted: &mut Vec<&Wanted>) {
    let (index, range) = (draft.index, draft.index[statement[0]].statement);
    let Some(path) = path_of(index, statement[0]).filter(|_| is_plain(draft, statement)) else {
        return;
    };
    let whole = |entry: TextRange| {
        draft.edited(entry)
            + draft
                .replacements
                .iter()
                .find(|it| it.range == TextRange::empty(entry.end()))
                .map_or("", |it| &it.text)
    };
    let own: Vec<_> = statement.iter().map(|&it| whole(index[it].entry)).collect();
    let mut entries: Vec<_> = own.iter().map(String::as_str).collect();
    for new in wanted.extract_if(.., |it| it.path.as_deref() == Some(path) && it.entry != "*") {
        let at = entries.iter().position(|it| rank(it) > rank(&new.entry));
        entries.insert(at.unwrap_or(entries.len()), &new.entry);
    }
    if entries.len() > statement.len() {
        let is_wrapped = index.text(range).contains(['\n', '\r']);
        let text =
            if is_wrapped { wrapped(path, &entries) } else { from_import(path, &entries, 0) };
        draft.replacements.retain(|it| {
            !range.contains_range(it.range) || it.range == TextRange::empty(range.start())
        });
        draft.write(range, text.replace('\n', lines::newline(index)));
    }
}
