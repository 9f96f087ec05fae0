//! Where modules go, and whether they can.

use super::job::Spec;
use crate::db::{Db, File, Place, Revisions};
use crate::family::Named;
use crate::index::{Bound, ScopeId};
use crate::names::{Names, Symbol};
use crate::report::{Move, MoveMode, Refusal, RefusalCode};
use crate::request::{Change, ChangeKind};
use crate::scan::{Among, files_with};
use crate::workspace::{Layout, Module, is_file, layout, paths};

/// A module's path without an extension, before and after every move of the request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Relocation {
    pub(super) module: Module,
    pub(super) from: String,
    pub(super) to: String,
    /// Whether a package is there already, and takes in the contents.
    pub(super) is_merge: bool,
}

impl Spec {
    /// The path that `module` has once the job is done.
    pub(super) fn final_stem(&self, db: &dyn Db, module: Module) -> String {
        let stem = module.stem(db);
        let moves = self.relocations().filter(|moved| {
            !self.is_repair
                && module.0.place(db) == Place::Workspace
                && (moved.module.is_package(db)
                    || moved.from == stem && sources_of(db, moved).contains(&module.0))
        });
        paths::after_moves(stem, moves.map(|moved| (&*moved.from, &*moved.to)))
            .unwrap_or_else(|| stem.to_owned())
    }

    pub(super) fn relocation(&self, module: Module) -> Option<&Relocation> {
        self.relocations().find(|moved| moved.module == module)
    }

    /// Whether two names of the job can be one thing, so that importing both is no collision.
    pub(super) fn joins_names(&self) -> bool {
        self.is_repair || self.relocations().any(|it| it.is_merge)
    }

    /// Whether the module ends up in another package than the one that it is in now.
    pub(super) fn changes_parent(&self, moved: &Relocation) -> bool {
        let parent = paths::parent(&moved.from);
        paths::after_moves(parent, self.relocations().map(|moved| (&*moved.from, &*moved.to)))
            .as_deref()
            .unwrap_or(parent)
            != paths::parent(&moved.to)
    }
}

/// The relocation of each module among `entries`, in their order.
pub(super) fn relocations(
    names: &Names,
    spec: &Spec,
    entries: &[(Named, &Change)],
) -> Result<Vec<Relocation>, Refusal> {
    let (db, layout) = (names.db, names.layout);
    let modules: Vec<_> = entries
        .iter()
        .filter_map(|(named, change)| {
            if let Symbol::Module(module) = named.symbol { Some((module, *change)) } else { None }
        })
        .collect();
    let mut moves: Vec<_> = modules
        .iter()
        .map(|&(module, _)| Relocation {
            module,
            from: module.stem(db).to_owned(),
            to: module.stem(db).to_owned(),
            is_merge: false,
        })
        .collect();
    if spec.is_lookup {
        return Ok(moves);
    }
    if spec.is_repair {
        moves.iter_mut().zip(&modules).for_each(|(moved, (_, change))| {
            moved.from = paths::join(layout.root_of(&moved.to), &change.from.replace('.', "/"))
        });
        return Ok(moves);
    }
    // Outer packages first, since what they hold and what moves into them depends on where they go.
    let mut order: Vec<_> = (0..moves.len()).collect();
    order.sort_by_key(|&at| {
        if modules[at].1.kind == ChangeKind::Move {
            modules[at].1.to.matches('.').count()
        } else {
            layout.dotted(&moves[at].from).matches('.').count()
        }
    });
    for at in order {
        let (change, from) = (modules[at].1, &moves[at].from);
        let pairs = || {
            moves
                .iter()
                .filter(|moved| moved.from != moved.to)
                .map(|moved| (&*moved.from, &*moved.to))
        };
        let to = match change.kind {
            ChangeKind::Move => destination(layout, from, &change.to, &moves, change.parents)?,
            _ => paths::join(
                paths::after_moves(paths::parent(from), pairs())
                    .as_deref()
                    .unwrap_or(paths::parent(from)),
                &change.to,
            ),
        };
        if to == *from {
            return Err(Refusal::new(
                RefusalCode::SameName,
                format!("`{}` is already there", change.from),
            ));
        }
        let mapped = layout.mapped_package(from).or(layout.mapped_package(&to));
        if let Some((package, folder)) = mapped
            && (paths::parent(from) != paths::parent(&to) || change.from == package)
        {
            return Err(Refusal::new(
                RefusalCode::AmbiguousTarget,
                format!(
                    "the build makes the package `{package}` of the folder {folder}, so its \
                     modules have two names; first rename the folder to `{package}`"
                ),
            ));
        }
        moves[at].is_merge =
            change.merge && moves[at].module.is_package(db) && layout.is_folder(&to);
        moves[at].to = to;
    }
    moves.iter().try_for_each(|moved| check(names, moved, &moves))?;
    Ok(moves)
}

/// The path for the dotted name `to`: under the module's own root if its package is there.
pub(super) fn destination(
    layout: &Layout,
    from: &str,
    to: &str,
    moves: &[Relocation],
    makes_parents: bool,
) -> Result<String, Refusal> {
    let (own, rest) = (layout.root_of(from), to.replace('.', "/"));
    let has_parent = |root: &&str| {
        let parent = paths::join(root, paths::parent(&rest));
        let arrives = moves.iter().any(|moved| {
            moved.from != moved.to
                && paths::below(&parent, &moved.to)
                    .is_some_and(|inside| layout.is_folder(&paths::join(&moved.from, inside)))
        });
        let leaves = moves
            .iter()
            .any(|moved| moved.from != moved.to && paths::below(&parent, &moved.from).is_some());
        !rest.contains('/') || arrives || (layout.is_folder(&parent) && !leaves)
    };
    // A package whose folder is no root, such as one among a project's tests, counts from above it.
    let above_packages = rest.contains('/').then(|| layout.above_packages(from));
    let mut roots: Vec<_> =
        [own].into_iter().chain(above_packages).filter(has_parent).take(1).collect();
    if roots.is_empty() {
        roots.extend(layout.roots().into_iter().filter(has_parent));
    }
    let package = to.rsplit_once('.').map_or("", |(package, _)| package);
    match roots[..] {
        [root] => Ok(paths::join(root, &rest)),
        [] if paths::below(&paths::join(own, &rest), from).is_some() => Ok(paths::join(own, &rest)),
        [] if makes_parents => {
            let top = crate::pack::path::top(to);
            let mut all = [own].into_iter().chain(above_packages).chain(layout.roots());
            Ok(paths::join(
                all.find(|it| layout.is_folder(&paths::join(it, top))).unwrap_or(own),
                &rest,
            ))
        }
        [] => Err(Refusal::new(
            RefusalCode::DestinationPackageMissing,
            format!(
                "there is no package `{package}` to move into; create it first, or pass --parents"
            ),
        )),
        _ => Err(Refusal::new(
            RefusalCode::AmbiguousTarget,
            format!(
                "the package `{package}` exists under several source roots: {}",
                roots.join(", ")
            ),
        )),
    }
}

fn check(names: &Names, moved: &Relocation, moves: &[Relocation]) -> Result<(), Refusal> {
    let (db, layout) = (names.db, names.layout);
    let (old, new, leaf) =
        (layout.dotted(&moved.from), layout.dotted(&moved.to), paths::name(&moved.to));
    let refuse = |code, message: String| Err(Refusal::new(code, message));
    if moved.from.is_empty() {
        return refuse(
            RefusalCode::PathEscape,
            "the root itself cannot be moved; give `--project` the folder above it".to_owned(),
        );
    }
    if paths::below(&moved.to, &moved.from).is_some()
        && moves.iter().all(|other| other.to != moved.from)
    {
        return refuse(RefusalCode::MoveIntoItself, format!("`{old}` cannot move into itself"));
    }
    if let Some(other) =
        moves.iter().find(|other| (other.to == moved.to) != (other.from == moved.from))
    {
        return refuse(
            RefusalCode::Collision,
            format!(
                "the request moves {} to {} and {} to {}",
                moved.from, moved.to, other.from, other.to
            ),
        );
    }
    if moved.is_merge {
        return super::merge::check(names, moved);
    }

    // What is at the destination afterwards is what moves there with a package, or else what stays.
    let arriving = moves
        .iter()
        .filter(|other| other.to != moved.to)
        .find_map(|other| Some(paths::join(&other.from, paths::below(&moved.to, &other.to)?)));
    let occupant = arriving.unwrap_or_else(|| moved.to.clone());
    let pairs = || moves.iter().map(|other| (&*other.from, &*other.to));
    Revisions::get(db).listing(db);
    let is_taken = {
        let tree = db.shared().tree.read();
        let holds_files = || tree.files.keys().any(|path| paths::below(path, &occupant).is_some());
        [".py", ".pyi", ".pyw"]
            .iter()
            .any(|extension| layout.has_source(&format!("{occupant}{extension}")))
            || layout.is_folder(&occupant)
            || (moved.module.is_package(db) && holds_files())
    };
    if is_taken && paths::after_moves(&occupant, pairs()).is_none_or(|after| after == moved.to) {
        let can_merge = moved.module.is_package(db) && layout.is_folder(&occupant);
        let other = if can_merge { ", or pass --merge" } else { "" };
        return refuse(
            RefusalCode::DestinationExists,
            format!(
                "`{new}` already exists at {occupant}; move that away first, or in the same request{other}"
            ),
        );
    }
    let is_freed = moves.iter().any(|other| {
        paths::name(&other.from) == leaf && paths::parent(&other.from) == paths::parent(&moved.to)
    });
    require_free_name(names, &moved.to, Some(moved.module), is_freed)
}

/// Refuses a module at `stem` whose name its package or the top level has for something else. It
/// is `module` now, unless it is new. If the name `is_freed`, what has it moves away.
pub(super) fn require_free_name(
    names: &Names,
    stem: &str,
    module: Option<Module>,
    is_freed: bool,
) -> Result<(), Refusal> {
    let (db, layout) = (names.db, names.layout);
    let (folder, leaf, new) = (paths::parent(stem), paths::name(stem), layout.dotted(stem));
    let what = module.map_or_else(|| format!("{stem}.py"), |it| it.0.path(db).to_string());
    let refuse = |code, message: String| Err(Refusal::new(code, message));
    if layout.is_package(folder) {
        let package = layout.module_at(db, Place::Workspace, folder).map(|package| package.0);
        let index = package.map(|package| names.interface(package));
        let is_from_it = |bound: Bound| match (bound, package, module) {
            (Bound::Import(import), Some(package), Some(module)) => {
                names.import_source(package, import) == Some(module)
                    || names.imported(package, import).contains(&Symbol::Module(module))
            }
            _ => false,
        };
        let is_taken = index.is_some_and(|index| {
            index
                .bindings_named(ScopeId::MODULE, leaf)
                .iter()
                .any(|binding| !is_from_it(binding.bound))
        });
        if is_taken && !is_freed {
            return refuse(
                RefusalCode::Collision,
                format!(
                    "{folder}/__init__.py binds `{leaf}`, which importing {what} as `{new}` would replace; choose another name"
                ),
            );
        }
    } else if (layout.is_root(folder) || !new.contains('.')) && !is_freed {
        let importer = files_with(db, leaf, Among::Code).iter().find(|&&file| {
            names.index(file).imports_package(leaf)
                && (paths::below(
                    file.path(db),
                    folder.strip_suffix("src").unwrap_or(folder).trim_end_matches('/'),
                )
                .is_some()
                    || names.top_level(file, leaf).is_none_or(|top| !names.in_workspace(top.0)))
        });
        if Layout::is_standard(leaf) || importer.is_some() {
            let hidden = importer.map_or("the standard library's".to_owned(), |file| {
                format!("the one that {} imports", file.path(db))
            });
            return refuse(
                RefusalCode::Capture,
                format!(
                    "as a top-level module `{leaf}`, {what} would hide {hidden}; choose another name"
                ),
            );
        }
    }
    Ok(())
}

/// The folders of the packages that the job's destinations lack.
pub(super) fn missing_packages(names: &Names, spec: &Spec) -> Result<Vec<String>, Refusal> {
    let (layout, homes) = (names.layout, spec.transfers.iter().map(|it| it.home.stem()));
    let stems: Vec<_> =
        spec.relocations().map(|it| &*it.to).chain(homes).filter(|_| !spec.is_repair).collect();
    let arrives = |folder: &&str| {
        spec.relocations().any(|it| {
            paths::below(folder, &it.to)
                .is_some_and(|inside| layout.is_folder(&paths::join(&it.from, inside)))
        })
    };
    let folders = stems
        .iter()
        .flat_map(|it| paths::ancestors(it))
        .filter(|it| !it.is_empty() && !layout.is_folder(it) && !arrives(it));
    let mut missing: Vec<_> = folders.map(str::to_owned).collect();
    missing.sort();
    missing.dedup();
    for folder in &missing {
        let leaves = spec.relocations().any(|it| it.from == *folder);
        if (layout.has_source(&format!("{folder}.py")) && !leaves) || stems.contains(&&**folder) {
            let message =
                format!("`{}` is a module, so no package can have its name", layout.dotted(folder));
            return Err(Refusal::new(RefusalCode::DestinationExists, message));
        }
        require_free_name(names, folder, None, leaves)?;
    }
    Ok(missing)
}

/// The Python files that move.
pub(super) fn sources_of(db: &dyn Db, moved: &Relocation) -> Vec<File> {
    let layout = layout(db);
    if !moved.module.is_package(db) {
        return std::iter::once(moved.module.0).chain(layout.twin(db, moved.module.0)).collect();
    }
    layout
        .sources()
        .filter(|path| paths::below(path, &moved.from).is_some())
        .map(|path| db.file(Place::Workspace, path))
        .collect()
}

/// The files and folders that move.
pub(super) fn files(db: &dyn Db, spec: &Spec) -> Vec<Move> {
    let of = |moved: &Relocation| {
        if moved.is_merge {
            let all = super::merge::of(db, moved).unwrap_or_default().moves.into_iter();
            return all.map(|(from, to)| Move { from, to, mode: MoveMode::Filesystem }).collect();
        }
        let endings = if moved.module.is_package(db) {
            vec![""]
        } else {
            // Cython finds these by the module's name.
            let companions = [".pxd", ".pyx"]
                .into_iter()
                .filter(|it| is_file(db, &format!("{}{it}", moved.from)));
            sources_of(db, moved)
                .into_iter()
                .filter_map(|file| file.path(db).strip_prefix(&moved.from))
                .chain(companions)
                .collect()
        };
        endings
            .into_iter()
            .map(|ending| Move {
                from: format!("{}{ending}", moved.from),
                to: format!("{}{ending}", moved.to),
                mode: MoveMode::Filesystem,
            })
            .collect::<Vec<_>>()
    };
    let mut moves: Vec<_> =
        spec.relocations().filter(|_| !spec.is_lookup && !spec.is_repair).flat_map(of).collect();
    moves.sort_by(|a, b| a.from.cmp(&b.from));
    moves
}
