//! Paths as the engine spells them: relative to the root, with `/`, the root itself being `""`.

use std::path::{MAIN_SEPARATOR, Path};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// The engine's spelling of `path`, if it lies under `root`.
pub(crate) fn from_disk(root: &Path, path: &Path) -> Option<String> {
    Some(spelled(path.strip_prefix(root).ok()?))
}

/// The relative path from the folder `from` to `to`. Both are absolute.
pub(crate) fn way(from: &Path, to: &Path) -> String {
    let way = spelled(&pathdiff::diff_paths(to, from).unwrap_or_else(|| to.to_owned()));
    if way.is_empty() { ".".to_owned() } else { way }
}

fn spelled(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

pub(crate) fn parent(path: &str) -> &str {
    last(path, b'/').map_or("", |slash| &path[..slash])
}

pub(crate) fn name(path: &str) -> &str {
    last(path, b'/').map_or(path, |slash| &path[slash + 1..])
}

pub(crate) fn extension(path: &str) -> &str {
    match path.bytes().rposition(|byte| byte == b'.' || byte == b'/') {
        Some(dot) if path.as_bytes()[dot] == b'.' => &path[dot + 1..],
        _ => "",
    }
}

/// Names are short, so a plain loop beats `rfind`, and this runs for every file.
fn last(path: &str, byte: u8) -> Option<usize> {
    path.bytes().rposition(|found| found == byte)
}

pub(crate) fn join(folder: &str, rest: &str) -> String {
    if folder.is_empty() || rest.is_empty() {
        [folder, rest].concat()
    } else {
        [folder, "/", rest].concat()
    }
}

/// The rest of `path` if it is `folder` or lies inside it.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    match path.strip_prefix(folder)? {
        rest if folder.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

/// The folders that hold `path`, from the nearest to the root.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| parent(path))).skip(1)
}

/// Where `path` is after the simultaneous `moves`. The most specific move holds.
pub(crate) fn after_moves<'a>(
    path: &str,
    moves: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Option<String> {
    let inside = moves.into_iter().filter_map(|(from, to)| Some((below(path, from)?, to)));
    inside.min_by_key(|(rest, _)| rest.len()).map(|(rest, to)| join(to, rest))
}

/// `path` without its `.` and `..` parts, unless it leaves the root.
pub(crate) fn cleaned(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// What stands before `tail` in `path`, without the `/`, if its last parts are those of `tail`.
pub(crate) fn before_tail<'a>(path: &'a str, tail: &str) -> Option<&'a str> {
    let head = path.strip_suffix(tail)?;
    if head.is_empty() { Some(head) } else { head.strip_suffix('/') }
}

/// Whether `path` is the source or the stub of a module.
pub(crate) fn is_python(path: &str) -> bool {
    matches!(extension(path), "py" | "pyi" | "pyw")
}

/// Whether `path` is an extension module.
pub(crate) fn is_compiled(path: &str) -> bool {
    matches!(extension(path), "so" | "pyd")
}

/// Whether the program itself is not what reads `path`: it is prose, a record of a build, or the
/// settings of a development tool.
pub(crate) fn is_for_people_or_tools(path: &str) -> bool {
    let stem = name(path).split('.').next().unwrap_or_default();
    let is_capitals = !stem.is_empty() && !stem.contains(char::is_lowercase);
    matches!(name(path), "pyproject.toml" | "setup.cfg" | "tox.ini")
        || (is_capitals && matches!(extension(path), "" | "txt" | "in"))
        || matches!(extension(path), "lock" | "po" | "pot" | "css" | "svg" | "map")
        || path.split('/').any(|part| {
            matches!(part, "doc" | "docs")
                || part.ends_with(".egg-info")
                || (part.starts_with('.') && !part.starts_with(".env"))
        })
}

/// Whether `path` builds the project or its manual, and so reads its files only to copy from them.
pub(crate) fn is_packaging(path: &str) -> bool {
    name(path) == "setup.py"
        || (name(path) == "conf.py" && path.split('/').any(|it| it.starts_with("doc")))
}

pub(crate) fn is_test(path: &str) -> bool {
    let name = name(path);
    is_python(path)
        && (name.starts_with("test") || name.ends_with("_test.py") || name.ends_with("_tests.py"))
}

/// Globs that match whole paths from the root.
pub(crate) fn anchored_globs(patterns: &[String]) -> Result<GlobSet, String> {
    build(patterns.iter().map(|pattern| {
        (pattern.as_str(), pattern.trim_start_matches("./").trim_matches('/').to_owned())
    }))
}

/// Globs as people write them for git: one without a `/` matches at any depth, and a folder
/// matches with all that it holds.
pub(crate) fn globs<S: AsRef<str>>(patterns: &[S]) -> Result<GlobSet, String> {
    build(patterns.iter().map(AsRef::as_ref).flat_map(|pattern| {
        let trimmed = pattern.trim_end_matches('/');
        let anchor = if trimmed.contains('/') { "" } else { "**/" };
        let trimmed = trimmed.trim_start_matches("./").trim_start_matches('/');
        [format!("{anchor}{trimmed}"), format!("{anchor}{trimmed}/**")].map(|glob| (pattern, glob))
    }))
}

/// Each glob comes with the pattern that the user typed for it.
fn build<'a>(globs: impl Iterator<Item = (&'a str, String)>) -> Result<GlobSet, String> {
    let mut set = GlobSetBuilder::new();
    for (pattern, glob) in globs {
        let glob = GlobBuilder::new(&glob).literal_separator(true).build();
        set.add(
            glob.map_err(|error| format!("`{pattern}` is not a valid glob: {}", error.kind()))?,
        );
    }
    set.build().map_err(|error| error.to_string())
}
