//! Makes a plan's edits in memory, and checks the result in a database of its own.

use std::sync::Arc;

use parking_lot::RwLock;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::db::{Database, Db, File, Meter, Place};
use crate::facts::{When, global_uses};
use crate::index::{Ctx, Index, Kind, NodeId, ScopeId, file_index};
use crate::names::{Former, Names, Symbol, is_builtin};
use crate::report::{Creation, Edit, Evidence, Plan, Reason, Refusal, RefusalCode, Rewrite};
use crate::scan::{Among, is_word_char, may_hold};
use crate::workspace::{Language, Locator, Module, Source, paths, source};

pub(crate) fn rewrites(db: &dyn Db, plan: &Plan) -> Result<Vec<Rewrite>, Refusal> {
    let files: Vec<_> = plan.edits.chunk_by(|a, b| a.at.path == b.at.path).collect();
    if let Some(edits) =
        files.iter().find(|edits| !db.shared().tree.read().files.contains_key(&edits[0].at.path))
    {
        return Err(Refusal::new(
            RefusalCode::PathEscape,
            format!("{} is not a file of the workspace", edits[0].at.path),
        ));
    }
    let sources: Vec<_> = files
        .iter()
        .map(|edits| &**source(db, db.file(Place::Workspace, &edits[0].at.path)))
        .collect();
    let tree = &*db.shared().tree.read();
    let rewrite = |(edits, source): (&&[Edit], &&Source)| {
        let path = Arc::clone(&edits[0].at.path);
        let stale = || {
            Refusal::new(
                RefusalCode::StalePlan,
                format!(
                    "{path} changed after the plan was made; nothing was written, run the command again"
                ),
            )
        };
        let before = tree
            .read(&path)
            .ok()
            .filter(|bytes| xxhash_rust::xxh3::xxh3_128(bytes) == source.digest)
            .ok_or_else(stale)?;
        let (mut after, mut done) = (Vec::with_capacity(before.len() + 64), 0);
        for edit in *edits {
            after.extend_from_slice(before.get(done..edit.at.start as usize).ok_or_else(stale)?);
            after.extend(source.encode(&edit.new).map_err(|_| stale())?);
            done = edit.at.end as usize;
        }
        after.extend_from_slice(before.get(done..).ok_or_else(stale)?);
        Ok(Rewrite { path: Arc::clone(&path), before, after })
    };
    tree.pool
        .install(|| files.par_iter().zip(&sources).map(rewrite).collect::<Vec<_>>())
        .into_iter()
        .collect()
}

/// Whether `plan` only puts, at proved sites, one word in place of another, in files that do not
/// have the new word. Such files parse and bind as before.
pub(crate) fn is_plain_substitution(db: &dyn Db, plan: &Plan) -> bool {
    let new_names: FxHashSet<_> = plan.targets.iter().map(|it| &*it.new).collect();
    let is_plain = |edit: &Edit| {
        !matches!(edit.evidence, Evidence::Decision | Evidence::Server | Evidence::Observed)
            && new_names.contains(&*edit.new)
            && !edit.old.is_empty()
            && edit.old.chars().all(is_word_char)
    };
    let lacks_the_new_words = |edits: &[Edit]| {
        let file = db.file(Place::Workspace, &edits[0].at.path);
        edits.chunk_by(|a, b| a.new == b.new).all(|it| !may_hold(db, file, &it[0].new, Among::Code))
    };
    plan.moves.is_empty()
        && plan.creates.is_empty()
        && plan.edits.iter().all(is_plain)
        && plan.edits.chunk_by(|a, b| a.at.path == b.at.path).all(lacks_the_new_words)
}

/// A database of the workspace as `plan` leaves it.
pub(crate) fn afterwards(db: &dyn Db, plan: &Plan, rewrites: &[Rewrite]) -> Database {
    let moves: Vec<_> = plan.moves.iter().map(|moved| (&*moved.from, &*moved.to)).collect();
    let mut tree = db.shared().tree.read().after(
        rewrites.iter().map(|file| (Arc::clone(&file.path), file.after.as_slice().into())),
        &moves,
    );
    plan.deletes.iter().for_each(|it| tree.forget(it));
    plan.creates.iter().for_each(|it| tree.add_unwritten(&it.path, &it.text));
    Database::new(
        Arc::new(RwLock::new(tree)),
        Arc::clone(&db.shared().library),
        Arc::new(Meter { cancelled: Arc::clone(&db.shared().meter.cancelled), ..Meter::default() }),
    )
}

pub(crate) fn replay(db: &dyn Db, plan: &Plan, rewrites: &[Rewrite]) -> Result<(), Refusal> {
    let moves: Vec<_> = plan.moves.iter().map(|moved| (&*moved.from, &*moved.to)).collect();
    let later = afterwards(db, plan, rewrites);
    for Creation { path, .. } in &plan.creates {
        let later: &dyn Db = &later;
        if let Some(fault) = &file_index(later, later.file(Place::Workspace, path)).fault {
            return Err(Refusal::new(
                RefusalCode::ReplayFailed,
                format!("the new file {path} could not be analysed: {fault}; nothing was written"),
            ));
        }
    }
    let edits: FxHashMap<_, _> = plan
        .edits
        .chunk_by(|a, b| a.at.path == b.at.path)
        .map(|edits| (&*edits[0].at.path, edits))
        .collect();
    let moved = crate::workspace::layout(db)
        .sources()
        .filter(|path| paths::after_moves(path, moves.iter().copied()).is_some());
    let mut touched: Vec<&str> = edits.keys().copied().chain(moved.map(|path| &**path)).collect();
    touched.sort_unstable();
    touched.dedup();
    touched.retain(|path| plan.deletes.iter().all(|it| it != path));
    let words = plan
        .edits
        .iter()
        .flat_map(|edit| [&*edit.old, &*edit.new])
        .collect::<FxHashSet<_>>()
        .into_iter()
        .flat_map(|text| text.split(|c| !is_word_char(c)));
    let replay = Replay {
        before: db,
        after: &later,
        moves: &moves,
        successions: &plan.successions,
        names: words.filter(|word| !word.is_empty()).collect(),
        left: plan
            .residue
            .iter()
            .filter(|item| item.reason.is_waived() || item.reason == Reason::KeepPattern)
            .map(|item| (&*item.at.path, item.at.start as usize))
            .collect(),
    };
    let files: Vec<_> = touched
        .iter()
        .map(|path| {
            (
                db.file(Place::Workspace, path),
                replay.after.file(Place::Workspace, &replay.moved(path)),
            )
        })
        .collect();
    replay.after.warm(&files, |db, (_, file)| {
        file_index(db, *file);
    });
    let checked = files.iter().zip(touched).try_for_each(|(&(before, after), path)| {
        replay.file(before, after, edits.get(path).copied().unwrap_or_default())
    });
    let is_checked = !plan.successions.is_empty() && replay.left.is_empty();
    let checked =
        checked.and_then(|()| if is_checked { replay.bindings(plan, &files) } else { Ok(()) });
    checked.map_err(|why| {
        Refusal::new(RefusalCode::ReplayFailed, format!("{why}; nothing was written"))
    })
}

struct Replay<'a> {
    before: &'a dyn Db,
    after: &'a dyn Db,
    moves: &'a [(&'a str, &'a str)],
    successions: &'a [(String, String)],
    /// The old and the new names.
    names: FxHashSet<&'a str>,
    /// The sites that the user chose to leave, by path and byte.
    left: FxHashSet<(&'a str, usize)>,
}

impl Replay<'_> {
    fn moved(&self, path: &str) -> String {
        paths::after_moves(path.trim_end_matches('/'), self.moves.iter().copied())
            .unwrap_or_else(|| path.trim_end_matches('/').to_owned())
    }

    /// A repair, or a definition that gains an import, may add to what a name reaches.
    fn is_kept(&self, meant: &[Origin], means: &[Origin]) -> bool {
        let is_there = |(place, path, depth): &Origin| {
            let path = if *place == Place::Workspace { self.moved(path) } else { path.clone() };
            let heirs = self
                .successions
                .iter()
                .filter_map(|(old, new)| Some(paths::join(new, paths::below(&path, old)?)));
            // Inside its new module, a name does not lead to the stub.
            let forms = heirs.flat_map(|heir| {
                let source = heir.strip_suffix('i').unwrap_or(&heir).to_owned();
                [paths::join(&heir, "__init__.py"), source, heir]
            });
            std::iter::once(path.clone())
                .chain(forms)
                .any(|it| means.contains(&(*place, it, *depth)))
        };
        meant.iter().all(is_there) && meant.is_empty() == means.is_empty()
    }

    /// Moved code has no place to be compared at, so each name that it reads must at least be bound.
    fn bindings(&self, plan: &Plan, files: &[(File, File)]) -> Result<(), String> {
        let (old, new) =
            (Names::new(self.before, Former::NONE), Names::new(self.after, Former::NONE));
        let givers = plan
            .successions
            .iter()
            .map(|it| &it.0)
            .chain(&plan.deletes)
            .filter(|it| old.layout.has_source(it));
        let earlier = files
            .iter()
            .map(|it| it.0)
            .chain(givers.map(|it| self.before.file(Place::Workspace, it)));
        let known: FxHashSet<_> = earlier.flat_map(|it| unbound(&old, it)).collect();
        let created = plan.creates.iter().map(|it| self.after.file(Place::Workspace, &it.path));
        for file in files.iter().map(|it| it.1).chain(created) {
            if let Some(name) = unbound(&new, file).find(|it| !known.contains(it)) {
                return Err(format!(
                    "after the edits, nothing would bind `{name}` in {}",
                    file.path(self.after)
                ));
            }
        }
        Ok(())
    }

    fn file(&self, before: File, after: File, edits: &[Edit]) -> Result<(), String> {
        let (old, new) =
            (Names::new(self.before, Former::NONE), Names::new(self.after, Former::NONE));
        let (was, is, path) = (old.index(before), new.index(after), before.path(self.before));
        if let (None, Some(fault)) = (&was.fault, &is.fault) {
            return Err(format!("after the edits, {path} could not be analysed: {fault}"));
        }
        let broken = |names: &Names, file, index: &Index| {
            index.import_ids().filter(|&import| names.import_source(file, import).is_none()).count()
        };
        if !self.moves.is_empty()
            && was.imports.len() == is.imports.len()
            && self.left.is_empty()
            && broken(&new, after, is) > broken(&old, before, was)
        {
            return Err(format!("after the moves, an import in {path} would not resolve"));
        }
        let mentions = |index: &Index| {
            let wanted: FxHashSet<_> =
                self.names.iter().filter_map(|name| index.name_id(name)).collect();
            let nodes = index.node_ids().filter(|&node| {
                matches!(
                    index[node].kind,
                    Kind::Name { .. }
                        | Kind::Attr { ctx: Ctx::Load, .. }
                        | Kind::ImportMember { .. }
                ) && index[node].name().is_some_and(|name| wanted.contains(&name))
            });
            nodes
                .map(|node| (index.source.bytes(index[node].focus()).end, node))
                .collect::<Vec<_>>()
        };
        let ends: FxHashMap<_, _> = mentions(is).into_iter().collect();
        let mut shift = 0;
        let shifts: Vec<i64> = (edits.iter().map(|edit| {
            shift += was.source.encode(&edit.new).map_or(0, |bytes| bytes.len() as i64)
                - (edit.at.end - edit.at.start) as i64;
            shift
        }))
        .collect();
        for (end, node) in mentions(was) {
            let passed = edits
                .partition_point(|edit| edit.at.end <= end as u64 && edit.at.start < end as u64);
            let is_inside = edits.get(passed).is_some_and(|edit| edit.at.start < end as u64)
                || passed.checked_sub(1).is_some_and(|last| {
                    // A list of imports that is written anew may end in another name.
                    let new = &edits[last].new;
                    let is_anew = new.contains(',') || edits[last].evidence == Evidence::Proposed;
                    edits[last].at.end == end as u64 && (new.is_empty() || is_anew)
                });
            let Some(&later) = ends
                .get(
                    &((end as i64 + passed.checked_sub(1).map_or(0, |last| shifts[last])) as usize),
                )
                .filter(|_| !is_inside)
            else {
                continue;
            };
            let Some(meant) = meaning(&old, before, node).filter(|meant| {
                !meant.is_empty() || is_builtin(was.name_of(node).unwrap_or_default())
            }) else {
                continue;
            };
            let means = meaning(&new, after, later).unwrap_or_default();
            // A module is the same under an alias, which is a variable of its own.
            let modules = || module_at(&old, before, node).zip(module_at(&new, after, later));
            let is_kept = self.is_kept(&meant, &means)
                || modules().is_some_and(|(meant, means)| self.is_kept(&[meant], &[means]));
            // A migration leads from one of a library's names to another, which may not be
            // installed yet.
            let is_foreign =
                |origins: &[Origin]| origins.iter().all(|(place, ..)| *place != Place::Workspace);
            let is_kept = is_kept
                || (self.before.shared().library.is_migrating
                    && !meant.is_empty()
                    && (is_foreign(&means) || !is_foreign(&meant)));
            if !is_kept
                && !self.left.contains(&(&**path, was.source.bytes(was[node].focus()).start))
            {
                return Err(format!(
                    "after the edits, `{}` at {} would mean something else",
                    was.text(was[node].focus()),
                    Locator::new(path, &was.source).locate(was[node].focus())
                ));
            }
        }
        Ok(())
    }
}

/// The globals that the code of `file` reads, and that nothing is seen to bind.
pub(super) fn unbound<'db>(names: &Names<'db>, file: File) -> impl Iterator<Item = &'db str> {
    let (db, index) = (names.db, names.index(file));
    let uses = global_uses(db, file).iter().filter(|it| it.when >= When::Call && !it.is_write);
    uses.filter_map(|it| index.name_of(it.node)).filter(move |it| {
        index.source.language == Language::Python
            && !is_builtin(it)
            && !index.declares(ScopeId::MODULE, it)
            && names.global(file, it).is_empty()
            && names.implicit_submodule(file, it).is_none()
    })
}

/// A file, and the depth of a scope in it. A module has no depth.
type Origin = (Place, String, Option<usize>);

fn of_module(db: &dyn Db, Module(file): Module) -> Origin {
    (file.place(db), file.path(db).trim_end_matches('/').to_owned(), None)
}

fn module_at(names: &Names, file: File, node: NodeId) -> Option<Origin> {
    Some(of_module(names.db, names.module_denoted(file.node(node))?))
}

/// What a name, or an attribute of a module, binds to. `None` where binding alone does not say.
fn meaning(names: &Names, file: File, node: NodeId) -> Option<Vec<Origin>> {
    let (db, index) = (names.db, names.index(file));
    let symbols = match index[node].kind {
        Kind::ImportMember { import, .. } => names.imported(file, import),
        Kind::Attr { value, name, .. } if index.class_of_receiver(value).is_none() => {
            names.module_member(names.module_denoted(file.node(value))?, &index[name])
        }
        Kind::Attr { .. } => return None,
        _ => names.name_origins(file.node(node)),
    };
    let origin = |symbol: &Symbol| match *symbol {
        Symbol::In(scope) => {
            // Edits may add and remove scopes, and a name's own differ in their depth.
            let depth = names.for_scope(scope).enclosing(scope.scope).count();
            Some((scope.file.place(db), scope.file.path(db).to_string(), Some(depth)))
        }
        Symbol::Module(module) => Some(of_module(db, module)),
        Symbol::Unresolved(_) => None,
    };
    symbols.iter().map(origin).collect()
}
