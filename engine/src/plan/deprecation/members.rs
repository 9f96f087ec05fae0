//! Shims for methods, attributes and keywords.

use super::shims::{
    ASYNC_KEYWORDS, ATTRIBUTE, FUNCTION_TYPE, KEYWORDS, OVERRIDE, Shims, block, warning,
};
use super::{Shimming, Unkept};
use crate::index::{Bound, Kind, ScopeId, ScopeKind};
use crate::names::{Record, ScopeRef};
use crate::plan::extras::{Edited, Extras};
use crate::plan::job::Rename;
use crate::plan::rework::lines;
use crate::report::WarningCode;
use crate::workspace::paths;

/// The dotted name of the class or function `scope` afterwards, unless it is local to a function.
fn title(edited: &Edited, scope: ScopeId) -> Option<String> {
    let index = edited.index;
    index.enclosing_function(index[scope].parent).is_none().then_some(())?;
    let mut parts: Vec<_> = index
        .enclosing(scope)
        .filter_map(|it| index[it].name)
        .map(|it| edited.text(index[it].range))
        .collect();
    parts.reverse();
    Some(parts.join("."))
}

impl Shimming<'_, '_> {
    /// Whether the project's own code uses the member, so that an override of the old name alone
    /// would go unnoticed.
    fn is_used(&self, rename: &Rename) -> bool {
        let db = self.names.db;
        self.plan
            .edits
            .iter()
            .filter(|it| *it.old == *rename.name && !paths::is_test(&it.at.path))
            .any(|it| {
                let source =
                    crate::workspace::source(db, db.file(crate::db::Place::Workspace, &it.at.path));
                source.text[..source.offset_of_byte(it.at.start as usize) as usize]
                    .ends_with(['.', '"', '\''])
            })
    }

    pub(super) fn member(&mut self, rename: &Rename, class: ScopeRef) -> Result<(), Unkept> {
        let (names, old, new) = (self.names, &*rename.name, &*rename.new);
        let (index, edited) =
            (names.index(class.file), Edited::new(names.db, self.plan, class.file));
        let bound = index.bindings_named(class.scope, old).first().map(|it| it.bound);
        let function = if let Some(Bound::Function(it)) = bound { Some(it) } else { None };
        let has = |decorator: &str| function.is_some_and(|it| index.has_decorator(it, decorator));
        let (record, is_root) = (names.record(class), names.introduces(class, old));
        if names.is_protocol(class) {
            return Ok(());
        }
        if record == Some(Record::TypedDict) {
            return Err("no shim can keep the key of a dictionary");
        }
        let title = title(&edited, class.scope);
        // Zero-argument `super` fails in a class that is made anew, as one with slots may be.
        let is_hookable = |it: ScopeRef| {
            let index = names.for_scope(it);
            names.in_workspace(it.file)
                && names.record(it).is_none()
                && !names.is_enum(it)
                && !names.is_protocol(it)
                && !index.has_decorator(it.scope, "final")
        };
        let is_value = matches!(bound, Some(Bound::Value(_)));
        let is_hooked = (function.is_some() || is_value)
            && title.is_some()
            && names.owners(class, old).into_iter().all(is_hookable)
            && (self.is_used(rename) || has("abstractmethod"));
        let is_field = record.is_some()
            && function.is_none()
            && index.bindings_named(class.scope, old).iter().any(|it| {
                it.annotation.is_none_or(|it| !index.text(index[it].range).contains("ClassVar"))
                    && (it.annotation.is_some() || record == Some(Record::Attrs))
            });
        let is_magic = names
            .metaclasses(class)
            .iter()
            .any(|it| it.file.place(names.db) != crate::db::Place::Stdlib)
            || names.ancestry(class).misses_an_import;
        let is_declared = function.is_none() && bound.is_some() && is_magic;
        if is_value && names.is_enum(class) {
            let at =
                index.definition(class.scope, old).map(|it| index[it].range).unwrap_or_default();
            let why =
                format!("looking the member up by its name, as in `[\"{old}\"]`, will not find it");
            self.extras.warn(names.db, (class.file, at), WarningCode::PublicApi, why);
        }
        let shims = self.of(class.file);
        let whole = shims.statements.innermost(index[class.scope].range.start()).ok_or(NO_ROOM)?;
        let defining = shims.defining(class.scope, old);
        let last = defining
            .filter(|_| function.is_some() || (is_value && !is_field && !is_magic))
            .or(shims.statements.body(whole).last());
        let last = last.filter(|it| lines::is_alone(index, it.range)).ok_or(NO_ROOM)?;
        if shims.is_stub() {
            let text =
                if function.is_some() { format!("{old} = {new}") } else { format!("{old}: $Any") };
            if is_root && !is_field {
                shims.append(last, &text, (0, 0));
            }
            return Ok(());
        }
        if is_root && is_hooked {
            let line = format!("{}(cls, \"{old}\", \"{new}\")\n", shims.helper(OVERRIDE));
            *shims.hooks.entry(class.scope).or_default() += &line;
        }
        if !(is_root || (is_hooked && function.is_some())) {
            return Ok(());
        }
        let (name, own) = (
            edited.text(index[index[class.scope].name.ok_or(NO_ROOM)?].range),
            title.as_deref().unwrap_or_default(),
        );
        let warn = warning(&format!("{name}.{old}"), &format!("{name}.{new}"), 2);
        // With the hook an override has both names, and its `super()` call must not come back to it.
        let slot = format!("vars({own})[\"{new}\"]");
        let method = |first: &str, call: String| {
            let header = format!("def {old}({first}, *args: $Any, **kwargs: $Any) -> $Any");
            block(&header, &format!("{warn}return {call}*args, **kwargs)"))
        };
        let is_plain = function.is_some_and(|it| {
            index[index[it].decorators].iter().all(|&it| {
                matches!(
                    index.callee_name(it),
                    Some("abstractmethod" | "overload" | "override" | "final")
                )
            })
        });
        let text = match function {
            Some(it) if !index.is_property(it) && (has("classmethod") || has("staticmethod")) => {
                let callee = if is_hooked {
                    format!("{slot}.__get__(None, cls)(")
                } else {
                    format!("cls.{new}(")
                };
                format!("@classmethod\n{}", method("cls", callee))
            }
            Some(_) if is_plain => method(
                "self",
                if is_hooked { format!("{own}.{new}(self, ") } else { format!("self.{new}(") },
            ),
            None if is_value && !is_field && !is_magic => {
                let text = format!("{old} = {}(\"{old}\", \"{new}\")", shims.helper(ATTRIBUTE));
                shims.append(last, &text, (0, 0));
                return Ok(());
            }
            // A decorator may have made anything of the function, and a property passes that on.
            _ => {
                let value = if is_hooked && function.is_some() {
                    format!("{slot}.__get__(self, type(self))")
                } else {
                    format!("self.{new}")
                };
                let getter = block(
                    &format!("@property\ndef {old}(self) -> $Any"),
                    &format!("{warn}return {value}"),
                );
                let mut own = names.defined_in(class, old).into_iter();
                let is_settable = function.is_none()
                    || has("cached_property")
                    || own.any(|it| index.has_decorator(it.scope, "setter"));
                let setter = block(
                    &format!("\n@{old}.setter\ndef {old}(self, value: $Any) -> None"),
                    &format!("{warn}self.{new} = value"),
                );
                if is_settable && record != Some(Record::NamedTuple) {
                    getter + &setter
                } else {
                    getter
                }
            }
        };
        shims.append(last, &text, (1, 1));
        match record {
            Some(Record::Dataclass | Record::Attrs | Record::NamedTuple) if is_field => {
                let heirs = names
                    .descendants_of(&[class])
                    .into_iter()
                    .filter(|it| names.generates_init(*it));
                let all: indexmap::IndexSet<_> = heirs
                    .chain([class])
                    .filter(|it| !paths::is_test(it.file.path(names.db)))
                    .collect();
                for it in all {
                    self.of(it.file)
                        .keywords
                        .entry(it.scope)
                        .or_default()
                        .push(format!("{old}=\"{new}\""));
                }
                Ok(())
            }
            _ if is_declared => Err(
                "the shim keeps the attribute, but not what a library makes of its name, such as a keyword or a key",
            ),
            _ => Ok(()),
        }
    }

    pub(super) fn keyword(&mut self, rename: &Rename, function: ScopeRef) -> Result<(), Unkept> {
        let (index, shims) = (self.names.index(function.file), self.of(function.file));
        let is_declaration = shims.is_stub() || index.has_decorator(function.scope, "overload");
        if is_declaration || !index.takes_keyword(function.scope, &rename.name) {
            return Ok(());
        }
        index[function.scope].name.ok_or("a lambda takes no decorator to keep its keyword")?;
        shims
            .keywords
            .entry(function.scope)
            .or_default()
            .push(format!("{}=\"{}\"", rename.name, rename.new));
        let counts =
            |word: &&str| index.nodes_named_in(word, index[function.scope].range).next().is_some();
        match ["stacklevel", "_getframe", "currentframe"].iter().any(counts) {
            true => Err("this function counts its callers' frames, and the shim adds one"),
            false => Ok(()),
        }
    }
}

const NO_ROOM: Unkept = "a shim needs a line of its own, and this block is written on one line";

impl Shims<'_, '_> {
    /// Writes what several renames of one class or function share.
    pub(super) fn finish_members(&mut self, edited: &Edited, extras: &mut Extras) -> Option<()> {
        let (index, all) = (self.index, self.statements);
        for (class, lines) in std::mem::take(&mut self.hooks) {
            match self.names.defined_in(self.file.scope(class), "__init_subclass__").first() {
                Some(hook) => {
                    let cls = &index[index.params(hook.scope).first()?.name];
                    self.prepend_to(hook.scope, &lines.replace("(cls,", &format!("({cls},")))?;
                }
                None => {
                    let header = "def __init_subclass__(cls, **kwargs: $Any) -> None";
                    let text =
                        block(header, &format!("super().__init_subclass__(**kwargs)\n{lines}"));
                    self.append(
                        all.body(all.innermost(index[class].range.start())?).last()?,
                        &text,
                        (1, 1),
                    );
                }
            }
        }
        for (scope, pairs) in std::mem::take(&mut self.keywords) {
            let (statement, pairs) = (all.innermost(index[scope].range.start())?, pairs.join(", "));
            let is_awaited = index[scope].is_async && !index[scope].is_generator;
            self.helper(FUNCTION_TYPE);
            let helper = self.helper(if is_awaited { ASYNC_KEYWORDS } else { KEYWORDS });
            let decorators = &index[index[scope].decorators];
            if index[scope].kind == ScopeKind::Class {
                let is_tuple =
                    self.names.record(self.file.scope(scope)) == Some(Record::NamedTuple);
                let (class, method) = (
                    edited.text(index[index[scope].name?].range),
                    if is_tuple { "__new__" } else { "__init__" },
                );
                let text = format!(
                    "{class}.{method} = {helper}({pairs})({class}.{method})  # type: ignore[method-assign]"
                );
                let gap = if statement.is_top() { 2 } else { 1 };
                self.append(statement, &text, (gap, gap));
            } else if let Some(&known) = decorators.iter().find(|&&it| {
                index.callee_name(it) == Some(helper) && matches!(index[it].kind, Kind::Call { .. })
            }) {
                let first = ruff_text_size::TextRange::empty(
                    index[*index.arguments(known).first()?].range.start(),
                );
                extras.rework(self.file).replaced.push((first, format!("{pairs}, ")));
            } else {
                // The warning skips one frame, so nothing that wraps the function should come after it.
                let is_wrapping = |it: &&_| {
                    index.callee_name(**it).is_some_and(|it| it.ends_with("contextmanager"))
                };
                let below = decorators
                    .iter()
                    .rev()
                    .take_while(is_wrapping)
                    .last()
                    .copied()
                    .or(index[scope].name)?;
                self.insert(
                    lines::around(index, index[below].range).start(),
                    Some(statement),
                    &format!("@{helper}({pairs})"),
                    (0, 0),
                );
            }
        }
        Some(())
    }
}
