//! Members that a library uses on whatever object it is handed, as `json.dump` does `write`.

use super::{Convention, Definition};
use crate::resolve::{Judge, Sink};

/// What the standard library asks of files, mappings, loaders and the like.
const DUCK_TYPED: &[&str] = &[
    "read",
    "read1",
    "readinto",
    "readline",
    "readlines",
    "write",
    "writelines",
    "flush",
    "close",
    "aclose",
    "closed",
    "seek",
    "tell",
    "truncate",
    "fileno",
    "isatty",
    "readable",
    "writable",
    "seekable",
    "encoding",
    "buffer",
    "keys",
    "items",
    "filter",
    "format",
    "find_spec",
    "create_module",
    "exec_module",
    "load_module",
    "acquire",
    "release",
    "put",
    "put_nowait",
];

pub(super) struct DuckTyping;

impl Convention for DuckTyping {
    fn rule(&self) -> &'static str {
        "duck_typing"
    }

    fn contract(&self, judge: &Judge, definition: &Definition) -> Option<String> {
        let (class, name) =
            (definition.class(judge).filter(|_| DUCK_TYPED.contains(&judge.name))?, judge.name);
        if name == "keys" && !judge.owners(class, "__getitem__").is_empty() {
            return Some(
                "`dict` and `**` take whatever has `keys` and `__getitem__` for a mapping"
                    .to_owned(),
            );
        }
        judge.uses_of_instances(class).into_iter().find_map(|sink| {
            let (Sink::Library(at) | Sink::Unpacked(at)) = sink else { return None };
            let index = judge.at(at);
            let is_asked = match (sink, index.callee_name(at.node).unwrap_or_default()) {
                (Sink::Unpacked(_), _) => name == "keys",
                // These only keep the object, or hand it back.
                (
                    _,
                    "dumps" | "copy" | "deepcopy" | "partial" | "ref" | "proxy" | "dir" | "vars"
                    | "object" | "Mock" | "MagicMock" | "append" | "add" | "put" | "next"
                    | "enter_context",
                ) => false,
                (_, "closing") => name == "close",
                _ => true,
            };
            let taker = index.text(index[index.callee(at.node)].range);
            is_asked.then(|| {
                format!(
                    "a `{}` is handed to `{taker}` in {}, and that library may use its `{name}`",
                    judge.title(class),
                    at.file.path(judge.db)
                )
            })
        })
    }
}
