//! Rewrites import statements for modules and definitions that move. Nothing is sorted or hoisted.

use ruff_text_size::{TextRange, TextSize};

use super::file::{Draft, Replacement};
use super::rework::{header, lines};
use crate::facts::line_around;
use crate::index::{Bound, Import, ImportForm, ImportId};
use crate::judge::Verdict;
use crate::names::Symbol;
use crate::report::{Evidence, Reason, Refusal, RefusalCode};
use crate::workspace::{Module, paths};

pub(super) fn rewrite(draft: &mut Draft) -> Result<(), Refusal> {
    let index = draft.index;
    let ids: Vec<_> = index.import_ids().collect();
    let mut edits = Vec::new();
    for statement in ids.chunk_by(|a, b| index[*a].statement == index[*b].statement) {
        let is_left = |site: &super::file::Site| {
            matches!(site.verdict, Verdict::Stays(Reason::KeepPattern | Reason::Rejected))
                && index[statement[0]].statement.contains_range(site.range)
        };
        if (index[statement[0]].embedded && draft.sites.iter().any(is_left))
            || statement.iter().all(|it| draft.rework.dropped.contains(it))
            || statement.iter().any(|&it| is_of_outside_portion(draft, it))
        {
            continue;
        }
        match index[statement[0]].form {
            ImportForm::Module => {
                let goes: Vec<_> =
                    statement.iter().map(|it| draft.rework.dropped.contains(it)).collect();
                for (position, &import) in statement.iter().enumerate() {
                    match goes[position] {
                        true => edits.push((
                            removal(draft, statement, position, goes[position..].contains(&false))
                                .0,
                            String::new(),
                        )),
                        false => plain(draft, import, &mut edits)?,
                    }
                }
            }
            _ => from(draft, statement, &mut edits),
        }
    }
    // The path's own edit replaces those of its names.
    draft
        .replacements
        .retain(|word| !edits.iter().any(|(range, _)| range.contains_range(word.range)));
    draft.replacements.extend(edits.into_iter().map(|(range, text)| Replacement {
        range,
        text,
        evidence: Evidence::Binding,
        rule: None,
    }));
    Ok(())
}

/// Whether `statement` imports from a namespace package that moves what the workspace does not have.
pub(super) fn has_outside_portion(draft: &Draft, statement: TextRange) -> bool {
    let mut imports = draft.index.import_ids().filter(|&it| draft.index[it].statement == statement);
    imports.any(|it| is_of_outside_portion(draft, it))
}

fn is_of_outside_portion(draft: &Draft, id: ImportId) -> bool {
    let (index, names, import) = (draft.index, &draft.names, &draft.index[id]);
    let is_moved = |depth: &usize| {
        let module = names.import_prefix(draft.file, id, *depth);
        module.is_some_and(|it| it.is_namespace(names.db) && draft.spec.relocation(it).is_some())
    };
    let depth = (1..=index[import.parts].len()).find(is_moved);
    let Some(depth) = depth.filter(|_| !draft.spec.is_repair) else { return false };
    let member = if let ImportForm::Member(it) = import.form { Some(it) } else { None };
    let mut module = names.import_prefix(draft.file, id, depth);
    for name in
        index[import.parts].iter().chain(&member).skip(depth).filter_map(|&it| index.name_of(it))
    {
        let Some(namespace) = module.filter(|it| it.is_namespace(names.db)) else { break };
        module = names.submodule(namespace, name);
    }
    module.is_none_or(|it| !names.in_workspace(it.0))
}

type Edits = Vec<(TextRange, String)>;

/// How the file must spell the module of `import` afterwards, or the package that holds `member`
/// if that module leaves it. Empty for the top level, and `None` if the path is not concerned.
fn new_path(draft: &Draft, id: ImportId, member: Option<Module>) -> Option<String> {
    let (names, db, import) = (&draft.names, draft.names.db, &draft.index[id]);
    let parts: Vec<_> =
        draft.index[import.parts].iter().filter_map(|&part| draft.index.name_of(part)).collect();
    let (depth, module) = (0..=parts.len())
        .rev()
        .find_map(|depth| Some((depth, names.import_prefix(draft.file, id, depth)?)))?;
    let is_through_move = (1..=depth).any(|depth| {
        names
            .import_prefix(draft.file, id, depth)
            .is_some_and(|module| draft.spec.relocation(module).is_some())
    });
    let (importer, residence) = (Module(draft.file), draft.residence(import.statement.start()));
    let importer_stem = &residence.stem;
    if member.is_none()
        && !is_through_move
        && (import.level == 0 || importer_stem == importer.stem(db))
    {
        return None;
    }
    let with_rest = |head: String| {
        [head.as_str()]
            .iter()
            .chain(&parts[depth..])
            .filter(|part| !part.is_empty())
            .copied()
            .collect::<Vec<_>>()
            .join(if head.ends_with('.') { "" } else { "." })
    };
    let spelled =
        if let ImportForm::Member(it) = import.form { draft.index.name_of(it) } else { None };
    let absolute = |depth: usize| match member {
        Some(member) => draft
            .final_name(
                member,
                &parts[..depth]
                    .iter()
                    .copied()
                    .chain(spelled.filter(|_| depth > 0))
                    .collect::<Vec<_>>(),
            )
            .rsplit_once('.')
            .map_or(String::new(), |(package, _)| package.to_owned()),
        None => with_rest(draft.final_name(module, &parts[..depth])),
    };
    if import.level == 0 {
        return Some(absolute(depth));
    }
    let target = member.map_or_else(
        || draft.spec.final_stem(db, module),
        |member| paths::parent(&draft.spec.final_stem(db, member)).to_owned(),
    );
    let package = residence.folder();
    let as_written = paths::ancestors(&paths::join(package, "_"))
        .nth(import.level as usize - 1)
        .map(|base| paths::join(base, &parts[..depth].join("/")));
    let root = names.layout.root_of(importer_stem);
    let shared = std::iter::once(package)
        .chain(paths::ancestors(package))
        .enumerate()
        .find(|(_, folder)| paths::below(&target, folder).is_some());
    match shared.filter(|(_, folder)| folder.len() > root.len() || names.layout.is_package(folder))
    {
        Some(_) if as_written.as_ref() == Some(&target) => None,
        Some((up, folder)) => {
            Some(with_rest(".".repeat(up + 1) + &paths::below(&target, folder)?.replace('/', ".")))
        }
        None => Some(absolute(0)),
    }
}

/// Edits the module path of `import`: name by name where its shape stays, and otherwise whole.
fn set_path(draft: &Draft, import: &Import, new: &str, edits: &mut Edits) {
    let (index, written) = (draft.index, new.trim_start_matches('.'));
    let parts = &index[import.parts];
    let changed: Vec<_> = parts
        .iter()
        .zip(written.split('.'))
        .filter(|(part, name)| index.name_of(**part) != Some(name))
        .collect();
    if new.len() - written.len() == import.level as usize
        && written.split_terminator('.').count() == parts.len()
        && changed.len() <= 1
    {
        edits.extend(changed.into_iter().map(|(&part, name)| (index[part].range, name.to_owned())));
    } else {
        // `from.a import b` and `from . import b` may need the spaces that dots did not.
        let (before, after) = line_around(index, import.path);
        let gap = |is_tight: bool| if is_tight { " " } else { "" };
        edits.push((
            import.path,
            format!("{}{new}{}", gap(before.ends_with("from")), gap(after.starts_with("import"))),
        ));
    }
}

fn plain(draft: &Draft, id: ImportId, edits: &mut Edits) -> Result<(), Refusal> {
    let (index, import) = (draft.index, &draft.index[id]);
    let Some(new) = new_path(draft, id, None) else { return Ok(()) };
    set_path(draft, import, &new, edits);
    // The statement now binds another top-level name, which must be free wherever it is used.
    let (root, old) = (
        new.split('.').next().unwrap_or_default(),
        index[import.parts].first().and_then(|&part| index.name_of(part)).unwrap_or_default(),
    );
    let Some(name) = index.name_id(root).filter(|_| {
        import.alias.is_none()
            && root != old
            && draft.spec.renames.iter().all(|rename| rename.name != root)
    }) else {
        return Ok(());
    };
    let mut scopes = index
        .nodes_named(old)
        .into_iter()
        .filter(|&node| {
            draft.replacements.iter().any(|edit| edit.range.contains_range(index[node].range))
        })
        .map(|node| index[node].scope)
        .chain([import.scope]);
    let is_plain = |bound| match bound {
        Bound::Import(other) => {
            index[other].form == ImportForm::Module && index[other].alias.is_none()
        }
        _ => false,
    };
    match scopes.find_map(|scope| {
        index
            .bindings(index.lookup(scope, name), name)
            .iter()
            .find(|binding| !is_plain(binding.bound))
    }) {
        Some(taken) => Err(Refusal::new(
            RefusalCode::Capture,
            format!(
                "the import at {} would bind `{root}`, which is bound at {}; import it under an alias first",
                draft.place(import.entry),
                draft.place(index[taken.node].range)
            ),
        )),
        None => Ok(()),
    }
}

fn from(draft: &Draft, statement: &[ImportId], edits: &mut Edits) {
    let (index, names, first) = (draft.index, &draft.names, &draft.index[statement[0]]);
    let own = new_path(draft, statement[0], None);
    let source = names.import_source(draft.file, statement[0]);
    // For each name that leaves the package, the path of its new one.
    let leaves = |&id: &ImportId| {
        let ImportForm::Member(member) = index[id].form else { return None };
        if let Some((_, path)) = draft.rework.leaving.iter().find(|it| it.0 == id) {
            return Some(path.clone());
        }
        if let Some(departure) = draft.spec.departure(source?, index.name_of(member)?) {
            return Some(departure.home().to_owned());
        }
        let module = names
            .submodule(source?, index.name_of(member)?)
            .filter(|module| names.imported(draft.file, id).contains(&Symbol::Module(*module)))?;
        draft.spec.relocation(module).filter(|moved| draft.spec.changes_parent(moved))?;
        Some(new_path(draft, id, Some(module)).unwrap_or_else(|| index.text(first.path).to_owned()))
    };
    let mut paths: Vec<_> = statement.iter().map(leaves).collect();
    let is_dropped = |position: usize| draft.rework.dropped.contains(&statement[position]);
    let has_stayer = |paths: &[Option<String>]| {
        (0..paths.len()).any(|it| paths[it].is_none() && !is_dropped(it))
    };
    let stays = if has_stayer(&paths) {
        own
    } else {
        paths.iter().flatten().find(|path| !path.is_empty()).cloned()
    };
    let staying = stays.clone().unwrap_or_else(|| index.text(first.path).to_owned());
    paths.iter_mut().filter(|path| path.as_ref() == Some(&staying)).for_each(|path| *path = None);

    let entry = |id: ImportId| {
        let (range, mut text) = (index[id].entry, index.text(index[id].entry).to_owned());
        for edit in draft.replacements.iter().rev().filter(|edit| range.contains_range(edit.range))
        {
            text.replace_range(
                std::ops::Range::<usize>::from(edit.range - range.start()),
                &edit.text,
            );
        }
        text.replace(['\\', '\r', '\n'], " ")
    };
    if !has_stayer(&paths) {
        return edits.push((
            first.statement,
            format!(
                "import {}",
                statement.iter().map(|&id| entry(id)).collect::<Vec<_>>().join(", ")
            ),
        ));
    }
    stays.iter().for_each(|path| set_path(draft, first, path, edits));
    // Two old names may have become one, or the new one may be there already.
    let is_repeated = |position: usize| {
        let is_same = |earlier: usize| {
            paths[earlier] == paths[position]
                && entry(statement[earlier]) == entry(statement[position])
                && index.text(index[statement[earlier]].entry)
                    != index.text(index[statement[position]].entry)
        };
        draft.spec.joins_names() && (0..position).any(is_same)
    };
    let goes: Vec<_> = (0..paths.len())
        .map(|position| paths[position].is_some() || is_repeated(position) || is_dropped(position))
        .collect();
    let mut leaving = Vec::new();
    for position in (0..paths.len()).filter(|&position| goes[position]) {
        let (range, comment) =
            removal(draft, statement, position, goes[position..].contains(&false));
        edits.push((range, String::new()));
        if let Some(path) =
            paths[position].as_ref().filter(|_| !is_repeated(position) && !is_dropped(position))
        {
            leaving.push((path.as_str(), entry(statement[position]), comment));
        }
    }
    let added = match draft.rework.leaving.is_empty() {
        true => leaving
            .iter()
            .map(|(path, entry, comment)| {
                let head = if path.is_empty() { String::new() } else { format!("from {path} ") };
                (format!("{head}import {entry}"), *comment)
            })
            .collect(),
        false => together(draft, first, leaving),
    };
    if !added.is_empty() {
        edits.push(insertion(draft, first, &added));
    }
}

/// One statement for each path among the definitions that leave `import`, with what that tells linters.
fn together<'a>(
    draft: &Draft<'a>,
    import: &Import,
    mut leaving: Vec<(&str, String, &'a str)>,
) -> Vec<(String, &'a str)> {
    let (index, start) = (draft.index, TextRange::empty(import.statement.start()));
    let (before, line) = line_around(index, start);
    let directive = line
        .find('#')
        .map(|it| &line[line[..it].trim_end().len()..])
        .filter(|it| it.contains(": ") || it.contains("noqa"));
    let is_inline = import.embedded || !lines::is_alone(index, import.statement);
    leaving.sort_by_key(|it| it.0);
    let statement = |group: &[(&str, String, &'a str)]| {
        let (path, entries): (_, Vec<_>) = (group[0].0, group.iter().map(|it| &*it.1).collect());
        let comment =
            Some(group[0].2).filter(|it| !it.is_empty()).or(directive).unwrap_or_default();
        match comment.is_empty() && !is_inline {
            true => (
                header::from_import(path, &entries, before.len())
                    .replace('\n', &format!("{}{before}", lines::newline(index))),
                comment,
            ),
            false => (format!("from {path} import {}", entries.join(", ")), comment),
        }
    };
    leaving.chunk_by(|a, b| (a.0, a.2) == (b.0, b.2)).map(statement).collect()
}

/// The text that goes with the name at `position`, and the comment in it.
fn removal<'a>(
    draft: &Draft<'a>,
    statement: &[ImportId],
    position: usize,
    one_stays_after: bool,
) -> (TextRange, &'a str) {
    let (index, entry) = (draft.index, draft.index[statement[position]].entry);
    let (before, after) = line_around(index, entry);
    let rest = after.trim_start().strip_prefix(',').unwrap_or(after);
    let is_parenthesized = index.text(index[statement[position]].statement).ends_with(')');
    if is_parenthesized
        && before.trim().is_empty()
        && (rest.trim().is_empty() || rest.trim_start().starts_with('#'))
    {
        let end = line_end(draft, entry.end());
        let comment = index.text(TextRange::new(
            entry.end() + TextSize::of(after) - TextSize::of(rest),
            end.start(),
        ));
        return (
            TextRange::new(entry.start() - TextSize::of(before), end.end()),
            comment.trim_end(),
        );
    }
    let previous = position
        .checked_sub(1)
        .map(|previous| TextRange::new(index[statement[previous]].entry.end(), entry.end()));
    match previous.filter(|range| !one_stays_after && !index.text(*range).contains('#')) {
        Some(range) => (range, ""),
        None => (
            entry.add_end(
                TextSize::of(after)
                    - TextSize::of(
                        if rest.trim().is_empty() || rest.trim_start().starts_with('#') {
                            rest
                        } else {
                            rest.trim_start()
                        },
                    ),
            ),
            "",
        ),
    }
}

/// The line break that follows `offset`, or the empty range at the end of the file.
fn line_end(draft: &Draft, offset: TextSize) -> TextRange {
    let rest = &draft.index.source.text()[offset.into()..];
    let at = rest.find(['\r', '\n']).unwrap_or(rest.len());
    TextRange::at(
        offset + TextSize::new(at as u32),
        TextSize::new(if rest[at..].starts_with("\r\n") { 2 } else { u32::from(at < rest.len()) }),
    )
}

/// Puts new statements after `import`: on lines of their own, unless it shares its line.
pub(super) fn insertion(
    draft: &Draft,
    import: &Import,
    added: &[(String, &str)],
) -> (TextRange, String) {
    let index = draft.index;
    let (before, after) = line_around(index, import.statement);
    let indent = before.trim_start_matches('\u{feff}');
    if import.embedded || !indent.trim().is_empty() || after.trim_start().starts_with(';') {
        return (
            TextRange::empty(import.statement.end()),
            added.iter().map(|(statement, _)| format!("; {statement}")).collect(),
        );
    }
    let end = line_end(draft, import.statement.end());
    let newline = [end, line_end(draft, 0.into())]
        .into_iter()
        .map(|range| index.text(range))
        .find(|newline| !newline.is_empty())
        .unwrap_or("\n");
    let line = |(statement, comment): &(String, &str)| {
        if end.is_empty() {
            format!("{newline}{indent}{statement}{comment}")
        } else {
            format!("{indent}{statement}{comment}{newline}")
        }
    };
    (TextRange::empty(end.end()), added.iter().map(line).collect())
}
