//! The name and version that a project or an unpacked wheel gives itself.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use pep440_rs::Version;
use regex::Regex;

use crate::db::{Db, Place};
use crate::pack::path;
use crate::report::Plan;
use crate::workspace::{is_file, paths, source};

#[derive(Default)]
pub(crate) struct Identity {
    pub(crate) name: Option<String>,
    pub(crate) version: Option<String>,
}

/// `name` or `version` with a plain value: in a metadata header, TOML, INI or Python.
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?mi)(?:^|setup\()[ \t]*(?:__)?(name|version)(?:__)?(?:: *str)?[ \t]*[:=][ \t]*(["']?)([a-z0-9][\w.+!-]*)["']?[ \t]*,?[ \t]*\r?$"#)
        .expect("the pattern is valid")
});

/// The folders of the innermost projects that hold what `plan` changes for their users.
pub(crate) fn projects_of(db: &dyn Db, plan: &Plan) -> Vec<String> {
    let is_project = |folder: &&str| {
        ["pyproject.toml", "setup.py", "setup.cfg"]
            .iter()
            .any(|it| is_file(db, &paths::join(folder, it)))
            && identity(db, folder).name.is_some()
    };
    let defined = plan.targets.iter().filter(|it| it.public).filter_map(|target| {
        let own = path::module(&target.name).replace('.', "/");
        target.family.iter().find(|it| it.path.contains(&own)).or(target.family.first())
    });
    let folders = defined.map(|it| paths::ancestors(&it.path).find(is_project).unwrap_or_default());
    let all: BTreeSet<_> = folders.map(str::to_owned).collect();
    all.into_iter().collect()
}

/// What the project in `folder` says of itself.
pub(crate) fn identity(db: &dyn Db, folder: &str) -> Identity {
    let rank = |path: &str| {
        let path = paths::below(path, folder)?;
        let depth = path.trim_start_matches("src/").matches('/').count();
        match (paths::name(path), depth) {
            ("METADATA", 1) | ("PKG-INFO", 0) => Some(0),
            ("pyproject.toml", 0) => Some(1),
            ("setup.cfg" | "setup.py", 0) => Some(2),
            ("_version.py" | "version.py" | "__about__.py" | "__init__.py", 1) => Some(3),
            _ => None,
        }
    };
    let tree = db.shared().tree.read();
    let mut files: Vec<_> =
        tree.files.keys().filter_map(|path| Some((rank(path)?, path.clone()))).collect();
    drop(tree);
    files.sort();

    let mut identity = Identity::default();
    for (rank, path) in files {
        let text =
            source(db, db.file(Place::Workspace, &path)).text().trim_start_matches('\u{feff}');
        let fields: Vec<(String, String)> = match text.parse::<toml::Table>() {
            Ok(document) if rank == 1 => {
                let poetry = || document.get("tool")?.get("poetry");
                let tables = document
                    .get("project")
                    .into_iter()
                    .chain(poetry())
                    .filter_map(|it| it.as_table());
                tables
                    .flatten()
                    .filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())))
                    .collect()
            }
            _ => {
                let plain = FIELD
                    .captures_iter(text)
                    .filter(|it| !paths::is_python(&path) || !it[2].is_empty());
                plain.map(|it| (it[1].to_lowercase(), it[3].to_owned())).collect()
            }
        };
        for (key, value) in fields {
            match key.as_str() {
                "name" if rank < 3 => _ = identity.name.get_or_insert(value),
                "version" if value.parse::<Version>().is_ok() => {
                    _ = identity.version.get_or_insert(value)
                }
                _ => {}
            }
        }
    }
    identity
}

/// The minor release after `version`, or the release that it is a preview of.
pub(crate) fn next_version(version: &str) -> Option<String> {
    let version: Version = version.parse().ok()?;
    let part = |position| version.release().get(position).copied().unwrap_or(0);
    Some(match version.any_prerelease() {
        true => version.only_release().to_string(),
        false => format!("{}.{}", part(0), part(1).checked_add(1)?),
    })
}
