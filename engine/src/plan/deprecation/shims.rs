//! Writes the shims of one file, with the imports and the helpers that they share.

use std::cmp::Reverse;

use indexmap::IndexMap;
use ruff_text_size::{TextRange, TextSize};

use crate::db::File;
use crate::facts::{Role, Statement, Statements, indent, statements};
use crate::index::{Binding, Bound, ImportForm, Index, NodeId, Scope, ScopeId};
use crate::names::Names;
use crate::plan::extras::Extras;
use crate::plan::rework::{Insertion, Wanted, header, lines};
use crate::plan::transfer::{end_of_code, stars_of};
use crate::workspace::Module;

/// What a template can name as `$name`, with the module that has it.
const TOOLS: &[(&str, Option<&str>)] = &[
    ("warnings", None),
    ("functools", None),
    ("sys", None),
    ("Any", Some("typing")),
    ("TypeVar", Some("typing")),
    ("cast", Some("typing")),
    ("Callable", Some("collections.abc")),
];

/// Code that a module gets once, by the name that it defines.
pub(super) type Helper = (&'static str, &'static str);

pub(super) const FUNCTION_TYPE: Helper = ("_Function", include_str!("helpers/function_type.py.in"));
pub(super) const KEYWORDS: Helper = ("_renamed_keywords", include_str!("helpers/keywords.py.in"));
pub(super) const ASYNC_KEYWORDS: Helper = ("_renamed_async_keywords", KEYWORDS.1);
pub(super) const ATTRIBUTE: Helper = ("_Renamed", include_str!("helpers/attribute.py.in"));
pub(super) const OVERRIDE: Helper = ("_follow_override", include_str!("helpers/override.py.in"));

pub(super) struct Shims<'a, 'db> {
    pub(super) names: &'a Names<'db>,
    pub(super) file: File,
    pub(super) index: &'db Index,
    pub(super) statements: &'db Statements,
    insertions: Vec<Insertion>,
    helpers: Vec<Helper>,
    /// For the module's `__getattr__`: each old name, and the statements that give it.
    fallbacks: Vec<(String, String)>,
    /// The lines for the `__init_subclass__` of a class.
    pub(super) hooks: IndexMap<ScopeId, String>,
    /// The old and new keywords of a function, or of a class's generated constructor.
    pub(super) keywords: IndexMap<ScopeId, Vec<String>>,
}

/// The statement that warns of `old`, in a block that is `depth` levels deep.
pub(super) fn warning(old: &str, new: &str, depth: usize) -> String {
    let arguments =
        [&format!("\"{old} is deprecated; use {new}\""), "DeprecationWarning", "stacklevel=2"];
    match format!("$warnings.warn({})", arguments.join(", ")) {
        line if line.len() + 4 * depth <= header::WIDTH => line + "\n",
        _ => format!("$warnings.warn(\n    {},\n)\n", arguments.join(",\n    ")),
    }
}

/// Whether `function` looks at its callers' frames, to which a wrapper would add one.
pub(super) fn counts_frames(index: &Index, function: ScopeId) -> bool {
    let range = index[function].range;
    let has_level =
        |it: NodeId| range.contains_range(index[it].range) && index.positional(it, 2).is_some();
    ["stacklevel", "_getframe", "currentframe"]
        .iter()
        .any(|it| index.nodes_named_in(it, range).next().is_some())
        || index.calls_of(&["warn"]).any(has_level)
}

/// The function `old`, which runs `body` and then hands its arguments to the `call` that is begun.
/// It has the `first` parameters for itself, and is a coroutine function if `like` is.
pub(super) fn wrapper(like: &Scope, (old, first): (&str, &str), body: &str, call: &str) -> String {
    let free = |name: &str| {
        if call.starts_with(&format!("{name}(")) { format!("{name}_") } else { name.to_owned() }
    };
    let (args, kwargs) = (free("args"), free("kwargs"));
    let (asynchronous, awaiting) =
        if like.is_async && !like.is_generator { ("async ", "await ") } else { ("", "") };
    block(
        &format!("{asynchronous}def {old}({first}*{args}: $Any, **{kwargs}: $Any) -> $Any"),
        &format!("{body}return {awaiting}{call}*{args}, **{kwargs})"),
    )
}

/// `header` with `body` as its block.
pub(super) fn block(header: &str, body: &str) -> String {
    format!("{header}:\n{}", indented(body, "    "))
}

fn indented(text: &str, margin: &str) -> String {
    let line = |it: &str| if it.is_empty() { "\n".to_owned() } else { format!("{margin}{it}\n") };
    text.lines().map(line).collect()
}

impl<'a, 'db> Shims<'a, 'db> {
    pub(super) fn new(names: &'a Names<'db>, file: File) -> Self {
        Self {
            names,
            file,
            index: names.index(file),
            statements: statements(names.db, file),
            insertions: Vec::new(),
            helpers: Vec::new(),
            fallbacks: Vec::new(),
            hooks: IndexMap::new(),
            keywords: IndexMap::new(),
        }
    }

    pub(super) fn is_stub(&self) -> bool {
        self.file.path(self.names.db).ends_with(".pyi")
    }

    /// Asks for `helper`, and gives its name.
    pub(super) fn helper(&mut self, helper: Helper) -> &'static str {
        if !self.helpers.contains(&helper) && !self.index.declares(ScopeId::MODULE, helper.0) {
            self.helpers.push(helper);
        }
        helper.0
    }

    /// Lets the module's `__getattr__` answer for `old` with `value`, after `body`.
    pub(super) fn fall_back(&mut self, old: &str, body: &str, value: &str) {
        let hooks = self.names.defined_in(self.file.scope(ScopeId::MODULE), "__getattr__");
        let is_hidden =
            value == "name" || hooks.iter().any(|it| self.index.declares(it.scope, value));
        let value = match is_hidden && !body.contains(" import ") {
            true => format!("globals()[\"{value}\"]"),
            false => value.to_owned(),
        };
        self.fallbacks.push((old.to_owned(), format!("{body}return {value}")));
    }

    /// Inserts `text`, which is indented by fours, at the depth of `like` and in the file's manner.
    pub(super) fn insert(
        &mut self,
        at: TextSize,
        like: Option<&Statement>,
        text: &str,
        gaps: (usize, usize),
    ) {
        let is_outer = |it: &&Statement| self.statements.parent(it).is_some_and(Statement::is_top);
        let mut margins = self
            .statements
            .all()
            .iter()
            .filter(is_outer)
            .map(|it| lines::margin(self.index, it.range));
        let unit = margins.find(|it| it.trim().is_empty()).unwrap_or("    ");
        let line = |it: &str| format!("{}{}\n", unit.repeat(indent(it) / 4), it.trim_start());
        let text: String = text.lines().map(line).collect();
        let text = indented(&text, like.map_or("", |it| lines::margin(self.index, it.range)));
        self.insertions.push(Insertion { at, text, gaps });
    }

    /// Inserts `text` after `statement`, and after the docstring that follows that.
    pub(super) fn append(&mut self, statement: &Statement, text: &str, gaps: (usize, usize)) {
        let rest = TextRange::new(statement.range.end(), statement.block.end());
        let next = self
            .statements
            .within(rest)
            .first()
            .filter(|it| it.role == Role::Text && statement.role == Role::Assignment);
        let at = lines::with_comments(self.index, next.unwrap_or(statement).range).end();
        self.insert(at, Some(statement), text, gaps);
    }

    /// Inserts `text` at the start of what `function` does.
    pub(super) fn prepend_to(&mut self, function: ScopeId, text: &str) -> Option<()> {
        let all = self.statements;
        let first = all
            .body(all.innermost(self.index[function].range.start())?)
            .find(|it| it.role != Role::Text)?;
        lines::margin(self.index, first.range).trim().is_empty().then_some(())?;
        self.insert(
            lines::with_comments(self.index, first.range).start(),
            Some(first),
            text,
            (0, 0),
        );
        Some(())
    }

    /// The statement of `scope` itself that holds the last binding of `name`.
    pub(super) fn defining(&self, scope: ScopeId, name: &str) -> Option<&'db Statement> {
        let (index, all) = (self.index, self.statements);
        let last =
            index.bindings_named(scope, name).iter().rfind(|it| index[it.node].scope == scope)?;
        let is_own = |it: &&Statement| match all.parent(it) {
            Some(parent) => scope != ScopeId::MODULE && parent.range == index[scope].range,
            None => true,
        };
        all.around(index[last.node].range.start()).find(is_own)
    }

    /// Fails if a `__getattr__` that the module has cannot be added to.
    pub(super) fn finish(mut self, extras: &mut Extras) -> Option<()> {
        let branches = |name: &str, all: &[(String, String)]| -> String {
            all.iter().map(|(old, body)| block(&format!("if {name} == \"{old}\""), body)).collect()
        };
        let (index, fallbacks) = (self.index, std::mem::take(&mut self.fallbacks));
        match index.bindings_named(ScopeId::MODULE, "__getattr__") {
            _ if fallbacks.is_empty() => {}
            [] => {
                let missing =
                    "raise AttributeError(f\"module {__name__!r} has no attribute {name!r}\")";
                let text = block(
                    "def __getattr__(name: str) -> $Any",
                    &(branches("name", &fallbacks) + missing),
                );
                self.insert(end_of_code(self.names, self.file), None, &text, (2, 2));
            }
            [only] if let Bound::Function(function) = only.bound => {
                self.prepend_to(
                    function,
                    &branches(&index[index.params(function).first()?.name], &fallbacks),
                )?;
            }
            _ => return None,
        }
        let earliest = self.insertions.iter().map(|it| it.at).min();
        let first = self.statements.top().find(|it| {
            it.role == Role::Definition || earliest.is_some_and(|at| at < it.range.end())
        });
        let start =
            first.map_or(lines::end(index), |it| lines::with_comments(index, it.range).start());
        let own = self.insertions.len();
        for (name, text) in std::mem::take(&mut self.helpers) {
            let (asynchronous, awaiting) =
                if name == ASYNC_KEYWORDS.0 { ("async ", "await ") } else { ("", "") };
            let text = text
                .replace("$name", name)
                .replace("$async ", asynchronous)
                .replace("$await ", awaiting);
            self.insert(start, None, &text, (if name == FUNCTION_TYPE.0 { 1 } else { 2 }, 2));
        }
        let helpers = self.insertions.len() - own;
        self.insertions.rotate_right(helpers);
        // What ends an inner block comes before what follows the outer one.
        self.insertions.sort_by_key(|it| (it.at, Reverse(indent(&it.text))));
        let work = extras.rework(self.file);
        for &(name, module) in TOOLS {
            let mark = format!("${name}");
            if self.insertions.iter().any(|it| it.text.contains(&mark)) {
                let (spelled, wanted) = self.tool(name, module, start);
                self.insertions
                    .iter_mut()
                    .for_each(|it| it.text = it.text.replace(&mark, &spelled));
                work.retained.push(spelled.into());
                work.wanted.extend(wanted);
            }
        }
        work.imports_before = work.imports_before.into_iter().chain([start]).min();
        work.insertions.append(&mut self.insertions);
        Some(())
    }

    /// How the file can spell a standard `name` from `start` on, and the import that it lacks for that.
    fn tool(&self, name: &str, module: Option<&str>, start: TextSize) -> (String, Option<Wanted>) {
        let (index, own) = (self.index, Module(self.file));
        let is_standard = |it: &Binding, entry: &str| {
            let Bound::Import(import) = it.bound else { return false };
            let path =
                (index[import].form != ImportForm::Module).then(|| index.text(index[import].path));
            index.text(index[import].entry) == entry
                && (path == module || (name, path) == ("Callable", Some("typing")))
        };
        let is_there = |spelled: &str, entry: &str| {
            matches!(index.bindings_named(ScopeId::MODULE, spelled), [only] if is_standard(only, entry)
                && only.reach.start() <= start
                && index.is_unconditional(ScopeId::MODULE, only.reach))
        };
        let is_taken = index.all_bindings().iter().any(|it| {
            index[it.name] == *name && (it.scope == ScopeId::MODULE || !is_standard(it, name))
        }) || !self.names.global(self.file, name).is_empty()
            || self.names.submodule(own, name).is_some()
            || (index.exports.is_none() && !stars_of(self.names, own).is_empty());
        let (spelled, entry) = match is_taken && !is_there(name, name) {
            true => (format!("_{name}"), format!("{name} as _{name}")),
            false => (name.to_owned(), name.to_owned()),
        };
        let wanted = (!is_there(&spelled, &entry)).then(|| Wanted::standard(module, entry));
        (spelled, wanted)
    }
}
