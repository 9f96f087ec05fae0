//! Methods that a library, or the project itself, finds by a prefix or a suffix.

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
        if let Some(why) = filtered_listing(judge, definition) {
            return Some(why);
        }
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

/// A listing of the owner's names, as by `dir`, that keeps those with an affix which the new name
/// lacks.
fn filtered_listing(judge: &Judge, definition: &Definition) -> Option<String> {
    let mut owners = vec![definition.owner];
    if let Some(class) = definition.class(judge) {
        owners.extend(
            judge
                .ancestry(class)
                .order
                .iter()
                .copied()
                .chain(judge.metaclasses(class))
                .filter(|class| judge.is_ours(class.file)),
        );
    }
    owners.into_iter().filter(|_| judge.family.is_attribute()).find_map(|owner| {
        let index = judge.index(owner.file);
        index.calls_of(&["startswith", "endswith"]).find_map(|test| {
            let affix = index
                .string(index.positional(test, 0)?)
                .filter(|affix| affix.contains(char::is_alphanumeric))?;
            let fits = |name: &str| {
                if index.callee_name(test) == Some("startswith") {
                    name.starts_with(affix)
                } else {
                    name.ends_with(affix)
                }
            };
            let around =
                index[index.enclosing_function(index[test].scope).unwrap_or(owner.scope)].range;
            let lists = || {
                ["dir", "vars", "globals", "getmembers", "__dict__"]
                    .iter()
                    .any(|listing| index.nodes_named_in(listing, around).next().is_some())
            };
            (fits(judge.name) && !fits(definition.new) && lists()).then(|| {
                format!(
                    "{} picks out names with `{affix}` from a listing, and would miss the new one",
                    owner.file.path(judge.db)
                )
            })
        })
    })
}
