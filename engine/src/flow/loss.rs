//! Where flow lost a value, and why.

use crate::db::{File, Place};
use crate::index::Kind;
use crate::models::stubs_of;
use crate::names::{Names, NodeRef};
use crate::pack::path;
use crate::workspace::Module;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Loss {
    pub(super) cause: Cause,
    /// Until it is set, the innermost expression that has the unknown value takes it.
    pub(crate) at: Option<NodeRef>,
}

/// Each says what stands at the place of the loss.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Cause {
    /// An expression for which flow has no rule.
    #[default]
    Expression,
    /// An annotation that names no class.
    Annotation,
    /// The annotation `Any`.
    Any,
    /// A use of something in this file of a library, whose code or stub does not say what it gives.
    Library(File),
    /// A parameter of a function that nothing calls.
    Uncalled,
    /// A parameter of a function that Python, a library or a decorator may call.
    Hook,
    /// A parameter of a function whose calls were not all found.
    Unsearched,
    /// A mention of a function, which is passed on from there.
    Escape,
    /// A computed key that may fetch a function.
    Fetch,
    /// A computed key that may set an attribute.
    Set,
    /// An attribute that its class does not declare.
    Undeclared,
    /// An attribute that a descriptor or a metaclass supplies.
    Supplied,
    /// An attribute whose assignments were not all found.
    Stores,
    /// A call of a function that a decorator has replaced.
    Decorated,
    /// A container that code out of sight can fill.
    Filled,
}

/// An expression that is longer than this is named by its last word.
const MAX_QUOTED: usize = 40;

impl Names<'_> {
    /// `at` in backticks, short enough for a sentence.
    pub(crate) fn quoted(&self, at: NodeRef) -> String {
        let index = self.for_node(at);
        let text = index.text(index[at.node].range);
        match (index.callee_name(at.node), index[at.node].kind) {
            _ if text.len() <= MAX_QUOTED && !text.contains(['\n', '\r']) => format!("`{text}`"),
            (Some(name), Kind::Call { .. }) => format!("`{name}(…)`"),
            (Some(name), _) => format!("`….{name}`"),
            (None, _) => "the expression".to_owned(),
        }
    }
}

impl Loss {
    pub(super) fn new(cause: Cause, at: NodeRef) -> Self {
        Self { cause, at: Some(at) }
    }

    /// Whether the value has no type there either, so that ty is of no help on the way.
    pub(crate) fn is_beyond_ty(self, names: &Names) -> bool {
        let is_lambda = |at: NodeRef| matches!(names.for_node(at)[at.node].kind, Kind::Lambda(_));
        matches!(
            self.cause,
            Cause::Any | Cause::Uncalled | Cause::Hook | Cause::Escape | Cause::Fetch
        ) && !self.at.is_some_and(is_lambda)
    }

    /// The place and what happens there, as the end of a sentence.
    pub(crate) fn describe(self, names: &Names) -> Option<String> {
        Some(format!("is lost at {}, where {}", names.place(self.at?), self.reason(names)?))
    }

    /// The same words for all losses that have one cause. A cause that comes with a name, such as an
    /// attribute that no class declares, is one wherever that name stands.
    pub(crate) fn heading(self, names: &Names) -> Option<String> {
        match self.cause {
            Cause::Fetch | Cause::Set | Cause::Filled => self.describe(names),
            _ => Some(format!("is lost where {}", self.reason(names)?)),
        }
    }

    /// What happens there, as a clause.
    pub(super) fn reason(self, names: &Names) -> Option<String> {
        let at = self.at?;
        let text = names.quoted(at);
        let index = names.for_node(at);
        let name = match index.callee_name(at.node) {
            Some("getattr") => index
                .positional(at.node, 1)
                .and_then(|key| index.string(key))
                .filter(|it| it.len() <= MAX_QUOTED),
            name => name,
        };
        let name = name.map_or_else(|| text.clone(), |name| format!("`{name}`"));
        Some(match self.cause {
            Cause::Expression if index.callee(at.node) != at.node => {
                format!("the result of {name} is not known")
            }
            Cause::Expression => format!("the value of {name} is not known"),
            Cause::Annotation | Cause::Any => format!("the annotation {text} names no class"),
            Cause::Library(file) => {
                let module = Module(file).name(names.db);
                let package = path::top(&module);
                let has_none = file.place(names.db) == Place::Installed
                    && !file.path(names.db).ends_with(".pyi");
                let stubs = stubs_of(package).filter(|_| has_none);
                let advice = stubs.map(|it| format!(" (install `{it}` for its types)"));
                format!("`{package}` does not say what {name} gives{}", advice.unwrap_or_default())
            }
            Cause::Uncalled => format!("{name} is a parameter of a function that nothing calls"),
            Cause::Hook => format!("Python, a library or a decorator passes the parameter {name}"),
            Cause::Unsearched => {
                format!("not every call that passes the parameter {name} was found")
            }
            Cause::Escape if matches!(index[at.node].kind, Kind::Lambda(_)) => {
                "a lambda is handed on, and may be called with anything".to_owned()
            }
            Cause::Escape => format!("{name} is handed on, and may be called with anything"),
            Cause::Fetch => {
                "a computed name fetches a function, which may be called with anything".to_owned()
            }
            Cause::Set => "a computed name may set the attribute".to_owned(),
            Cause::Undeclared => format!("{name} is an attribute that its class does not declare"),
            Cause::Supplied => format!("a descriptor or a metaclass supplies {name}"),
            Cause::Stores => format!("not every assignment to {name} was found"),
            Cause::Decorated => format!("a decorator has replaced {name}"),
            Cause::Filled => "a container goes where other code can fill it".to_owned(),
        })
    }
}
