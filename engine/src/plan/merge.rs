//! `--merge`: a package's contents go into a package that exists. Imports follow as for any move.

use std::collections::BTreeSet;

use ruff_text_size::TextRange;

use super::extras::{Edited, Extras};
use super::file::Block;
use super::job::Spec;
use super::moves::{self, Relocation};
use super::rework::{Insertion, Wanted, exports, lines};
use super::transfer::{Identity, MOVED_CODE, end_of_code, stringified};
use crate::db::{Db, File, Place, Revisions};
use crate::facts::{Role, Statement, global_uses, statements};
use crate::index::{ImportForm, ImportId, ScopeId};
use crate::names::{Names, is_aliased, is_builtin};
use crate::report::{Plan, Refusal, RefusalCode};
use crate::workspace::{Module, exists, is_file, layout, paths};

/// The files and folders that move, each with its destination, and the `__init__` files that are
/// joined with another.
#[derive(Default)]
pub(super) struct Merger {
    pub(super) moves: Vec<(String, String)>,
    joined: Vec<(String, String)>,
}

pub(super) fn of(db: &dyn Db, moved: &Relocation) -> Result<Merger, Refusal> {
    let mut merger = Merger::default();
    merger.add(db, &moved.from, (&moved.from, &moved.to))?;
    Ok(merger)
}

impl Merger {
    fn add(&mut self, db: &dyn Db, package: &str, (from, to): (&str, &str)) -> Result<(), Refusal> {
        Revisions::get(db).listing(db);
        let tree = db.shared().tree.read();
        let inside = tree.files.keys().filter_map(|it| paths::below(it, from)?.split('/').next());
        let children: BTreeSet<_> = inside.map(str::to_owned).collect();
        drop(tree);
        let layout = layout(db);
        for child in children {
            let (old, new) = (paths::join(from, &child), paths::join(to, &child));
            let stem = paths::join(to, child.split('.').next().unwrap_or(&child));
            let is_code = paths::is_python(&old) || layout.is_folder(&old);
            let is_taken = match is_code {
                true => layout.module_at(db, Place::Workspace, &stem).is_some() || exists(db, &new),
                false => exists(db, &new),
            };
            match () {
                () if child.starts_with("__init__.") && is_file(db, &new) => {
                    self.joined.push((old, new))
                }
                () if child.starts_with("__init__.") || !is_taken || stem == package => {
                    self.moves.push((old, new))
                }
                () if !is_code && !is_file(db, &old) && !is_file(db, &new) => {
                    self.add(db, package, (&old, &new))?
                }
                () => {
                    let message = format!(
                        "{old} cannot be merged, since {to} has `{child}` too; rename one of them first"
                    );
                    return Err(Refusal::new(RefusalCode::DestinationExists, message));
                }
            }
        }
        Ok(())
    }
}

pub(super) fn check(names: &Names, moved: &Relocation) -> Result<(), Refusal> {
    for (old, new) in of(names.db, moved)?.moves {
        let stem = |path: &str| path.strip_suffix(".py").unwrap_or(path).to_owned();
        if let Some(module) = names.layout.module_at(names.db, Place::Workspace, &stem(&old)) {
            moves::require_free_name(names, &stem(&new), Some(module), false)?;
        }
    }
    Ok(())
}

/// Puts the code of each merged package's `__init__` into that of its destination.
pub(super) fn join(
    db: &dyn Db,
    spec: &Spec,
    plan: &Plan,
    extras: &mut Extras,
) -> Result<(), Refusal> {
    let names = &Names::new(db, &spec.former);
    for moved in spec.relocations().filter(|it| it.is_merge) {
        for (old, new) in of(db, moved)?.joined {
            let [old, new] = [old, new].map(|it| db.file(Place::Workspace, &it));
            check_names(names, (old, new), moved)?;
            check_code(names, (old, new), extras);
            append(names, plan, (old, new), extras);
            extras.deletes.push(old.path(db).to_string());
        }
    }
    Ok(())
}

fn check_names(names: &Names, (old, new): (File, File), moved: &Relocation) -> Result<(), Refusal> {
    let (db, index, there) = (names.db, names.index(old), names.index(new));
    if let Some((file, fault)) =
        [old, new].iter().find_map(|it| Some((it, names.index(*it).fault.as_ref()?)))
    {
        return Err(Refusal::new(
            RefusalCode::UnsupportedTarget,
            format!("{} cannot be analysed: {fault}", file.path(db)),
        ));
    }
    let is_other = |name: &str| {
        let (was, is) = (Identity::of(names, old, name), Identity::of(names, new, name));
        let is_module = names.submodule(Module(new), name).is_some_and(|it| it != moved.module)
            && is.is_builtin();
        !was.is_like(&is)
            && !was.is_builtin()
            && (is_module
                || !is.is_builtin()
                || there.name_id(name).is_some_and(|_| is_builtin(name)))
    };
    match index.names().chain(there.names()).find(|it| *it != "__all__" && is_other(it)) {
        Some(name) => {
            let message = format!(
                "{} and {} each have a `{name}`; rename one of them first",
                old.path(db),
                new.path(db)
            );
            Err(Refusal::new(RefusalCode::Collision, message))
        }
        None => Ok(()),
    }
}

/// Blocks on the code of `old` that would do something else in `new`.
fn check_code(names: &Names, (old, new): (File, File), extras: &mut Extras) {
    let index = names.index(old);
    let mut block = |range, why: String| extras.block(old, Block::new(range, MOVED_CODE, why));
    for it in global_uses(names.db, old) {
        if let Some(name @ ("__doc__" | "globals")) = index.name_of(it.node) {
            block(it.range, format!("`{name}` will give what the other package has"));
        }
    }
    if let Some(why) = stringified(names, (old, index[ScopeId::MODULE].range), new) {
        block(TextRange::default(), why);
    }
}

fn append(names: &Names, plan: &Plan, (old, new): (File, File), extras: &mut Extras) {
    let (db, index, there) = (names.db, names.index(old), names.index(new));
    let mut edited = Edited::new(db, plan, old);
    let has_code = statements(db, new).top().any(|it| it.role != Role::Text);
    let work = extras.rework(new);
    let futures = index.futures().filter(|it| there.futures().all(|known| known != *it));
    work.wanted.extend(futures.map(|it| Wanted::standard(Some("__future__"), it)));
    if exports::literal(there).is_some() {
        let listed =
            index.exports.iter().flat_map(|it| &it.entries).filter_map(|&it| index.string(it));
        work.listed
            .extend(listed.filter(|it| !names.lists_in_all(Module(new), it)).map(Into::into));
    }
    // Its docstring and its `__all__` describe a package that is no more.
    let stays_behind = |(position, it): &(usize, &Statement)| {
        let text = index.text(it.range);
        (*position == 0 && it.role == Role::Text)
            || text.starts_with("from __future__")
            || (has_code && text.starts_with("__all__"))
    };
    let behind: Vec<_> = statements(db, old).top().enumerate().filter(stays_behind).collect();
    behind.iter().for_each(|(_, it)| edited.replace(lines::around(index, it.range), ""));
    let whole = TextRange::new(lines::start(index), lines::end(index));
    let text = lines::normalized(edited.text(whole).trim_matches(['\n', '\r']));
    let is_from_it = |id: &ImportId| {
        let gives = match there[*id].form {
            ImportForm::Member(it) => {
                there.name_of(it).is_some_and(|it| !names.global(old, it).is_empty())
                    && !is_aliased(there, *id)
            }
            form => form == ImportForm::Star,
        };
        gives
            && there[*id].scope == ScopeId::MODULE
            && names.import_source(new, *id) == Some(names.layout.module_of(db, old))
    };
    work.dropped.extend(there.import_ids().filter(is_from_it));
    let is_inside = |id: &ImportId| {
        let source = names.import_source(new, *id).filter(|_| there[*id].scope == ScopeId::MODULE);
        source.is_some_and(|it| paths::below(it.stem(db), Module(old).stem(db)).is_some())
    };
    let first = there
        .import_ids()
        .find(is_inside)
        .and_then(|it| statements(db, new).around(there[it].statement.start()).last());
    let at =
        first.map_or(end_of_code(names, new), |it| lines::with_comments(there, it.range).start());
    let gap = if statements(db, old).top().any(|it| it.role == Role::Definition) { 2 } else { 0 };
    if statements(db, old).top().count() > behind.len() {
        work.insertions.push(Insertion {
            at,
            text,
            gaps: (gap.max(usize::from(first.is_none())), gap),
        });
    }
    extras.rework(old).replaced.push((TextRange::up_to(lines::end(index)), String::new()));
}
