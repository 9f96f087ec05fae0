//! Methods that a library finds by a prefix or a suffix.

use super::{Convention, Definition};
use crate::resolve::{Effort, Judge};

/// A library's package and class, and the patterns by which it finds its subclasses' methods.
const DISPATCHERS: &[(&str, &str, &[&str])] = &[
    ("ast", "NodeVisitor", &["visit_*"]),
    ("cmd", "Cmd", &["do_*", "help_*", "complete_*"]),
    ("http", "BaseHTTPRequestHandler", &["do_*"]),
    ("urllib", "BaseHandler", &["*_open", "*_request", "*_response", "http_error_*"]),
    ("reprlib", "Repr", &["repr_*"]),
    ("libcst", "CSTVisitor", &["visit_*", "leave_*"]),
    ("libcst", "CSTTransformer", &["visit_*", "leave_*"]),
    ("docutils", "NodeVisitor", &["visit_*", "depart_*"]),
];

pub(super) struct Dispatch;

impl Convention for Dispatch {
    fn rule(&self) -> &'static str {
        "prefix_dispatch"
    }

    fn contract(&self, judge: &Judge, definition: &Definition) -> Option<String> {
        let class = definition.class(judge)?;
        let fits = |pattern: &&str| {
            pattern.split_once('*').is_some_and(|(prefix, suffix)| {
                judge.name.starts_with(prefix) && judge.name.ends_with(suffix)
            })
        };
        let dispatches = |package: &str, base: &str| {
            let heirs =
                judge.with_effort(Effort::Flow, || judge.subclasses(class)).unwrap_or_default();
            heirs.iter().chain([&class]).any(|&heir| {
                judge.derives_from_library(heir, |from, name| from == package && name == base)
            })
        };
        let (package, base, _) = DISPATCHERS.iter().find(|(package, base, patterns)| {
            patterns.iter().any(fits) && dispatches(package, base)
        })?;
        Some(format!("`{package}`'s `{base}` finds this method by its name"))
    }
}
