//! What a plan does to the project around the code, although nothing there spells the target.

use ruff_text_size::{TextRange, TextSize};

use super::file::Block;
use super::job::Spec;
use super::moves::Relocation;
use crate::db::{Db, File, Place};
use crate::family::family;
use crate::report::{Plan, Warning, WarningCode};
use crate::workspace::{ImplicitPackage, is_file, kinds, layout, paths, paths_named, source};

pub(super) type Blocks = Vec<(File, Block)>;

/// The folder of the project that has `moved` at its top level.
fn project_of<'db>(db: &'db dyn Db, moved: &Relocation) -> Option<&'db str> {
    layout(db).project_of(paths::parent(&moved.from))
}

/// Blocks on the name of each project whose build would no longer find its package.
pub(super) fn lost_by_the_build(db: &dyn Db, spec: &Spec) -> Blocks {
    let lost = |moved: &Relocation| {
        let path = paths::join(project_of(db, moved)?, "pyproject.toml");
        let file = is_file(db, &path).then(|| db.file(Place::Workspace, &path))?;
        let (text, new) = (source(db, file).text(), paths::name(&moved.to));
        let build = ImplicitPackage::of(text)?;
        let is_top_level = !spec.changes_parent(moved);
        (build.finds(paths::name(&moved.from)) && !(is_top_level && build.finds(new)))
            .then_some(())?;
        let is_name = |&(at, _): &(usize, _)| {
            text[..at].trim_end_matches(['"', '\'', ' ', '\t', '=']).ends_with("name")
                && text[at + build.project.len()..].starts_with(['"', '\''])
        };
        let at = text
            .match_indices(&build.project)
            .find(is_name)
            .map(|(at, name)| TextRange::at(TextSize::new(at as u32), TextSize::of(name)));
        let why = format!(
            "the build finds the package by the project's name; rename the project too, or first name the package in `{}`",
            build.setting
        );
        let new = at.filter(|_| is_top_level).map(|_| new.into());
        Some((file, Block { new, ..Block::new(at.unwrap_or_default(), "packaging", why) }))
    };
    spec.relocations().filter_map(lost).collect()
}

/// Blocks on each snapshot, cassette or folder of data that is named after a renamed test.
pub(super) fn named_after_tests(db: &dyn Db, spec: &Spec) -> Blocks {
    let mut blocks = Vec::new();
    for rename in spec.renames.iter().filter(|it| it.name.to_lowercase().starts_with("test")) {
        let family = family(db, spec.subject(db, rename));
        let files = family.scopes().map(|it| it.file).chain(family.modules().map(|it| it.0));
        let Some(test) = files.map(|it| it.path(db)).find(|it| paths::is_test(it)) else {
            continue;
        };
        let module = paths::name(test).trim_end_matches(".py");
        let is_its_data = |path: &str| {
            paths::below(path, paths::parent(test))
                .is_some_and(|it| it.split(['/', '.']).any(|part| part == module))
                && !paths::is_python(path)
                && !layout(db).is_folder(path)
        };
        for path in paths_named(db, &rename.name).iter().filter(|it| is_its_data(it)) {
            let tree = db.shared().tree.read();
            let first =
                tree.files.keys().filter(|it| paths::below(it, path).is_some()).min().cloned();
            drop(tree);
            let why =
                "the test may find this file by its own name; leave it, and rename it by hand"
                    .to_owned();
            let block = Block::new(TextRange::default(), "located_name", why);
            blocks.extend(first.map(|it| (db.file(Place::Workspace, &it), block)));
        }
    }
    blocks
}

/// A warning for each project whose installed copy would keep old entry points or old packages.
pub(super) fn reinstalls(db: &dyn Db, spec: &Spec, plan: &Plan) -> Vec<Warning> {
    let listed = plan
        .edits
        .iter()
        .filter(|it| it.rule.as_deref() == Some("packaging") && kinds::is_build_file(&it.at.path));
    let is_built = |project: &&str| {
        ["pyproject.toml", "setup.py"].iter().any(|it| is_file(db, &paths::join(project, it)))
    };
    let moved = spec.relocations().filter_map(|it| project_of(db, it)).filter(is_built);
    let mut projects: Vec<_> = listed.map(|it| paths::parent(&it.at.path)).chain(moved).collect();
    projects.sort_unstable();
    projects.dedup();
    let warning = |project: &str| Warning {
        code: WarningCode::Reinstall,
        at: None,
        message: format!(
            "install the project in `{}` again afterwards: an installed one keeps its old entry points and packages",
            if project.is_empty() { "." } else { project }
        ),
    };
    projects.into_iter().map(warning).collect()
}
