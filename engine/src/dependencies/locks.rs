//! Lock files.

use serde::Deserialize;

use crate::workspace::paths;

pub(super) fn is_lock(path: &str) -> bool {
    let name = paths::name(path);
    ["poetry.lock", "uv.lock", "pdm.lock", "Pipfile.lock"].contains(&name)
        || (name.starts_with("pylock.") && name.ends_with(".toml"))
}

#[derive(Deserialize)]
struct Lock {
    #[serde(default, alias = "packages")]
    package: Vec<toml::Table>,
}

/// The name and version of each package that comes from an index, unless the file does not parse.
pub(super) fn pins(path: &str, text: &str) -> Option<Vec<(String, String)>> {
    let text = text.trim_start_matches('\u{feff}');
    if paths::name(path) == "Pipfile.lock" {
        let lock: serde_json::Value = serde_json::from_str(text).ok()?;
        let packages = ["default", "develop"].into_iter().filter_map(|it| lock[it].as_object());
        let pins = packages.flatten().filter_map(|(name, package)| {
            Some((name.clone(), package["version"].as_str()?.strip_prefix("==")?.to_owned()))
        });
        return Some(pins.collect());
    }
    let is_from_index = |package: &&toml::Table| {
        let is_index = |source: &toml::Value| {
            source.get("registry").is_some()
                || source.get("type").and_then(|it| it.as_str()) == Some("legacy")
        };
        package.get("source").is_none_or(is_index)
            && ["vcs", "directory", "archive", "git", "path"]
                .iter()
                .all(|it| !package.contains_key(*it))
    };
    let lock: Lock = toml::from_str(text).ok().filter(|_| !text.is_empty())?;
    let pins = lock.package.iter().filter(is_from_index).filter_map(|package| {
        let field = |key: &str| Some(package.get(key)?.as_str()?.to_owned());
        field("name").zip(field("version"))
    });
    Some(pins.collect())
}
