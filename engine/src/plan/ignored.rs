//! What a plan means for the files that git ignores.
//!
//! Nothing follows those files, so these are no queries: each plan looks at the disk again.

use std::path::Path;

use ruff_text_size::{TextRange, TextSize};

use super::file::Block;
use super::job::Spec;
use super::surroundings::Blocks;
use crate::db::{Db, File, Place};
use crate::family::family;
use crate::names::is_imported;
use crate::report::{Move, Plan, Warning, WarningCode};
use crate::scan::occurrences;
use crate::workspace::{
    IGNORE_FILE, Locator, MAX_IGNORED_ENTRIES, Module, Rules, Source, Tree, is_file, layout, paths,
    source,
};

/// The ignore files before and after a plan.
struct Ignoring<'a> {
    tree: &'a Tree,
    plan: &'a Plan,
}

/// The rules in a folder, and the file and text of the pattern that ignores the folder, if any does.
#[derive(Clone)]
struct Folder(Rules, Option<(Option<String>, String)>);

impl Ignoring<'_> {
    /// Where the file that is at `path` after the plan is now.
    fn origin(&self, path: &str) -> String {
        let moves = self.plan.moves.iter().map(|it| (&*it.to, &*it.from));
        paths::after_moves(path, moves).unwrap_or_else(|| path.to_owned())
    }

    fn pattern(
        &self,
        folder: &Folder,
        path: &str,
        is_folder: bool,
    ) -> Option<(Option<String>, String)> {
        folder.1.clone().or_else(|| {
            let pattern = folder.0.pattern(&self.tree.root.join(path), is_folder)?;
            let file = pattern.from().and_then(|it: &Path| paths::from_disk(&self.tree.root, it));
            Some((file, pattern.original().to_owned()))
        })
    }

    fn enter(&self, parent: &Folder, path: &str, is_after: bool) -> Folder {
        let file = paths::join(path, IGNORE_FILE);
        let file = if is_after { self.origin(&file) } else { file };
        let mut bytes = self.tree.read(&file).unwrap_or_default();
        for edit in self.plan.edits.iter().rev().filter(|it| is_after && *it.at.path == *file) {
            let range = edit.at.start as usize..edit.at.end as usize;
            if range.end <= bytes.len() {
                bytes.splice(range, edit.new.bytes());
            }
        }
        let (root, text) = (&self.tree.root, String::from_utf8_lossy(&bytes));
        let rules = parent.0.clone().with_text(&root.join(path), &root.join(&file), &text);
        Folder(rules, (!path.is_empty()).then(|| self.pattern(parent, path, true)).flatten())
    }

    /// The folder that holds `path`.
    fn around(&self, path: &str, is_after: bool) -> Folder {
        let folders: Vec<_> = paths::ancestors(path).collect();
        let above = Folder(Rules::above(&self.tree.root), None);
        folders.iter().rev().fold(above, |parent, it| self.enter(&parent, it, is_after))
    }

    /// For each file that `moved` carries into or out of git's sight: the pattern's file and text, and what happens.
    fn changes(&self, moved: &Move) -> Vec<(Option<String>, String, String)> {
        // No pattern helps a move that is refused because ignored files are in its way.
        let is_vacated =
            self.plan.moves.iter().any(|it| paths::below(&moved.to, &it.from).is_some());
        if !is_vacated && !self.tree.children_on_disk(&moved.to, 1).is_empty() {
            return Vec::new();
        }
        let is_folder = self.tree.is_folder(&moved.from);
        let folders = (self.around(&moved.from, false), self.around(&moved.to, true));
        let (mut pending, mut found) =
            (vec![(moved.from.clone(), moved.to.clone(), is_folder, folders)], Vec::new());
        while let Some((from, to, is_folder, (before, after))) = pending.pop() {
            match (self.pattern(&before, &from, is_folder), self.pattern(&after, &to, is_folder)) {
                (None, Some((file, pattern))) => {
                    found.push((file, pattern, format!("git would ignore {to}; change this pattern first, or choose another name")));
                }
                (Some((file, pattern)), None) if !self.tree.is_tracked(&from) => {
                    found.push((file, pattern, format!("git ignores {from}, but would not ignore {to}; add a pattern for that first")));
                }
                (None, None) if is_folder => {
                    let folders =
                        (self.enter(&before, &from, false), self.enter(&after, &to, true));
                    let children = self.tree.children_on_disk(&from, usize::MAX).into_iter();
                    pending.extend(children.map(|(name, is_folder)| {
                        (
                            paths::join(&from, &name),
                            paths::join(&to, &name),
                            is_folder,
                            folders.clone(),
                        )
                    }));
                }
                _ => {}
            }
        }
        found
    }
}

/// Blocks on each pattern that would start or cease to ignore what `plan` moves.
pub(super) fn changes_of_status(db: &dyn Db, spec: &Spec, plan: &Plan) -> Blocks {
    let tree = db.shared().tree.read();
    let ignoring = Ignoring { tree: &tree, plan };
    let changes: Vec<_> = plan.moves.iter().flat_map(|it| ignoring.changes(it)).collect();
    drop(tree);
    let block = |(path, pattern, why): (Option<String>, String, String)| {
        let in_file = path.filter(|it| is_file(db, it)).map(|it| db.file(Place::Workspace, &it));
        let place = in_file.and_then(|file| Some((file, line_of(db, file, &pattern)?)));
        // A pattern from outside the workspace has no place to show, so the module stands for it.
        let why = if place.is_some() { why } else { format!("{why} (the pattern is `{pattern}`)") };
        let any_source = || {
            spec.relocations()
                .flat_map(|it| super::moves::sources_of(db, it))
                .min_by_key(|it| it.path(db))
        };
        let (file, range) = place.or_else(|| Some((any_source()?, TextRange::default())))?;
        Some((file, Block::new(range, "ignored", why)))
    };
    changes.into_iter().filter_map(block).collect()
}

fn line_of(db: &dyn Db, file: File, pattern: &str) -> Option<TextRange> {
    let text = source(db, file).text();
    let is_line = |&(at, _): &(usize, _)| {
        let before = text[..at].trim_start_matches('\u{feff}');
        (before.is_empty() || before.ends_with('\n'))
            && text[at + pattern.len()..].lines().next().is_none_or(|it| it.trim().is_empty())
    };
    let (at, _) = text.rmatch_indices(pattern).find(is_line)?;
    Some(TextRange::at(TextSize::new(at as u32), TextSize::of(pattern)))
}

/// Warns of each ignored Python file that imports from a target's package and spells its name. One
/// that the workspace imports in turn blocks.
pub(super) fn users(db: &dyn Db, spec: &Spec, plan: &mut Plan) -> Blocks {
    let mut wanted = Vec::new();
    for rename in spec.renames.iter().filter(|it| !it.is_local) {
        let family = family(db, spec.subject(db, rename));
        let holders = family.scopes().map(|it| Module(it.file)).chain(family.modules());
        let tops = holders.filter_map(|it| Some(it.name(db).split('.').next()?.to_owned()));
        wanted.extend(tops.map(|top| (top, &rename.words[0].0)));
    }
    wanted.dedup();
    if wanted.is_empty() {
        return Vec::new();
    }
    // A folder that is named as the package is holds a build's copy of it.
    let is_copy = |name: &str| wanted.iter().any(|(top, _)| top == name);
    let footprint = &db.shared().ledger.ignored;
    let (sources, too_large) = db.shared().tree.read().ignored_sources(is_copy, footprint);
    plan.notes.extend(too_large.iter().map(|it| {
        format!("git ignores {it}, and only its first {MAX_IGNORED_ENTRIES} entries were searched")
    }));
    let mut blocks = Vec::new();
    for path in sources {
        let Ok(bytes) = db.shared().tree.read().read_ignored(&path, footprint) else { continue };
        let source = Source::decode(&path, bytes, false);
        let imports = |top: &str| {
            let mut lines = source.text().lines().map(str::trim_start);
            lines.any(|it| {
                (it.starts_with("from ") || it.starts_with("import "))
                    && occurrences(it, top).next().is_some()
            })
        };
        let spelled = |(top, name): &(String, &ruff_python_ast::name::Name)| {
            occurrences(source.text(), name).next().filter(|_| imports(top))
        };
        let Some(word) = wanted.iter().find_map(spelled) else { continue };
        let message = format!(
            "git ignores this file, so it is not edited, but it may use `{}`",
            &source.text()[word]
        );
        let at = Some(Locator::new(&path.as_str().into(), &source).locate(word));
        plan.warnings.push(Warning { code: WarningCode::IgnoredFile, at, message });
        blocks.extend(importer_of(db, &path));
    }
    blocks
}

/// A block on an import of the ignored module at `path`, by a file in a folder above it.
fn importer_of(db: &dyn Db, path: &str) -> Option<(File, Block)> {
    let name = paths::name(path.trim_end_matches(".py").trim_end_matches("/__init__"));
    let files = is_imported(db, name)
        .then(|| crate::scan::files_with(db, name, crate::scan::Among::Code))?;
    let names = crate::names::Names::new(db, crate::names::Former::NONE);
    let dotted = layout(db).dotted(path.trim_end_matches(".py").trim_end_matches("/__init__"));
    files.iter().find_map(|&file| {
        let index = names.index(file);
        let is_it = |&import: &crate::index::ImportId| {
            let written = names.written_path(file, import, usize::MAX);
            let is_beside = paths::parent(path) == paths::parent(file.path(db)) && written.trim_start_matches('.') == name;
            names.import_source(file, import).is_none() && (is_beside || written == dotted)
        };
        let range = index[index.import_ids().find(is_it)?].path;
        let why = format!("this imports {path}, which git ignores and which may use the target; change that file by hand");
        Some((file, Block::new(range, "ignored", why)))
    })
}
