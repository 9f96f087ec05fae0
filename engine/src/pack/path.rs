//! A pack's names: `a.b` is a module, and `a.b:C.d` something in one.

const SEPARATORS: [char; 2] = ['.', ':'];

pub(crate) fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split(SEPARATORS)
}

pub(crate) fn top(path: &str) -> &str {
    parts(path).next().unwrap_or(path)
}

pub(crate) fn last(path: &str) -> &str {
    path.rsplit(SEPARATORS).next().unwrap_or(path)
}

pub(crate) fn parent(path: &str) -> Option<&str> {
    path.rfind(SEPARATORS).map(|at| &path[..at])
}

/// `path`, and then each path that holds it.
pub(crate) fn lineage(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| parent(path))
}

pub(crate) fn module(path: &str) -> &str {
    path.split_once(':').map_or(path, |(module, _)| module)
}

/// The names after the module.
pub(crate) fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split_once(':').into_iter().flat_map(|(_, names)| names.split('.'))
}

pub(crate) fn is_module(path: &str) -> bool {
    !path.contains(':')
}

pub(crate) fn is_private(name: &str) -> bool {
    name.starts_with('_') && !name.ends_with("__")
}

/// Whether code outside a library can be expected to use `path`.
pub(crate) fn is_public(path: &str) -> bool {
    !parts(path).any(|part| is_private(part) || matches!(part, "tests" | "test" | "conftest"))
}

/// The class in a value of `[types]`, and whether the value is a list of it.
pub(super) fn element(annotation: &str) -> (&str, bool) {
    let inner = annotation.strip_prefix("list[").and_then(|rest| rest.strip_suffix(']'));
    (inner.unwrap_or(annotation), inner.is_some())
}
