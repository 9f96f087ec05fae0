//! Shims for methods and attributes.

use indexmap::IndexSet;

use super::shims::{ATTRIBUTE, OVERRIDE, Shims, block, warning, wrapper};
use super::{Shimming, Unkept};
use crate::db::Place;
use crate::index::{Binding, Bound, Index, ScopeId};
use crate::names::{Names, Record, ScopeRef};
use crate::plan::extras::Edited;
use crate::plan::job::Rename;
use crate::plan::rework::lines;
use crate::workspace::{paths, source};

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

/// Whether `class` can have an `__init_subclass__`. Its zero-argument `super` fails in a class that
/// a decorator makes anew.
fn is_hookable(names: &Names, class: ScopeRef) -> bool {
    let index = names.for_scope(class);
    let keeps_it = |&it: &_| index.callee_name(it) == Some("total_ordering");
    names.in_workspace(class.file)
        && names.record(class).is_none()
        && !names.is_enum(class)
        && !names.is_protocol(class)
        && index[index[class.scope].decorators].iter().all(keeps_it)
}

/// A renamed member, as its shim sees it.
struct Member<'a> {
    index: &'a Index,
    old: &'a str,
    new: &'a str,
    function: Option<ScopeId>,
    /// The class's dotted name, if a hook gives an override both names. The `super()` call of that
    /// must not come back to it, so the shim then goes to this class's own member.
    hooked: Option<String>,
    warning: String,
}

impl Member<'_> {
    /// The shim of a method that a plain function can stand in for.
    fn method(&self) -> Option<String> {
        let (index, new, function) = (self.index, self.new, self.function?);
        let has = |decorator| index.has_decorator(function, decorator);
        let wrap = |first, call: String| {
            wrapper(&index[function], (self.old, first), &self.warning, &call)
        };
        if !index.is_property(function) && (has("classmethod") || has("staticmethod")) {
            let own =
                self.hooked.as_ref().map(|it| format!("vars({it})[\"{new}\"].__get__(None, cls)("));
            let first = if has("staticmethod") && index.takes_keyword(function, "cls") {
                "cls, /, "
            } else {
                "cls, "
            };
            return Some(format!(
                "@classmethod\n{}",
                wrap(first, own.unwrap_or(format!("cls.{new}(")))
            ));
        }
        let is_mark = |&it: &_| {
            matches!(
                index.callee_name(it),
                Some("abstractmethod" | "overload" | "override" | "final")
            )
        };
        let own = self.hooked.as_ref().map(|it| format!("{it}.{new}(self, "));
        index[index[function].decorators]
            .iter()
            .all(is_mark)
            .then(|| wrap("self, ", own.unwrap_or(format!("self.{new}("))))
    }

    /// A decorator may have made anything of a function, and a property passes that on.
    fn property(&self, is_settable: bool) -> String {
        let Self { old, new, warning, .. } = self;
        let value = match self.hooked.as_ref().filter(|_| self.function.is_some()) {
            Some(own) => format!("vars({own})[\"{new}\"].__get__(self, type(self))"),
            None => format!("self.{new}"),
        };
        let getter = block(
            &format!("@property\ndef {old}(self) -> $Any"),
            &format!("{warning}return {value}"),
        );
        let setter = block(
            &format!("\n@{old}.setter\ndef {old}(self, value: $Any) -> None"),
            &format!("{warning}self.{new} = value"),
        );
        if is_settable { getter + &setter } else { getter }
    }
}

/// Whether an instance of `class` lets its attribute `name` be assigned.
fn is_settable(names: &Names, class: ScopeRef, name: &str) -> bool {
    let (index, parts) = (names.index(class.file), names.defined_in(class, name));
    let freezes = |&it: &_| {
        index.callee_name(it) == Some("frozen")
            || index.keyword(it, "frozen").is_some_and(|it| index.text(index[it].range) == "True")
    };
    let sets = |it: &ScopeRef| {
        ["cached_property", "setter"].iter().any(|mark| index.has_decorator(it.scope, mark))
    };
    (parts.is_empty() || parts.iter().any(sets))
        && names.record(class) != Some(Record::NamedTuple)
        && !index[index[class.scope].decorators].iter().any(freezes)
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
                let source = source(db, db.file(Place::Workspace, &it.at.path));
                source.text()[..source.offset_of_byte(it.at.start as usize) as usize]
                    .ends_with(['.', '"', '\''])
            })
    }

    pub(super) fn member(&mut self, rename: &Rename, class: ScopeRef) -> Result<(), Unkept> {
        let (names, old, new) = (self.names, &*rename.name, &*rename.new);
        let (index, edited) =
            (names.index(class.file), Edited::new(names.db, self.plan, class.file));
        let (bindings, record) = (index.bindings_named(class.scope, old), names.record(class));
        if names.is_protocol(class) {
            return Err("a class outside that only matches this protocol inherits no shim");
        }
        if record == Some(Record::TypedDict) {
            return Err("no shim can keep the key of a dictionary");
        }
        let bound = bindings.first().map(|it| it.bound);
        let function = if let Some(Bound::Function(it)) = bound { Some(it) } else { None };
        let (is_value, is_root) =
            (matches!(bound, Some(Bound::Value(_))), names.introduces(class, old));
        let declares_field = |it: &Binding| match it.annotation {
            Some(it) => !index.text(index[it].range).contains("ClassVar"),
            None => record == Some(Record::Attrs),
        };
        let is_field =
            record.is_some() && function.is_none() && bindings.iter().any(declares_field);
        let is_magic =
            names.metaclasses(class).iter().any(|it| it.file.place(names.db) != Place::Stdlib)
                || names.ancestry(class).misses_an_import;
        let is_constant = is_value && !is_field && !is_magic;
        let hooked = title(&edited, class.scope).filter(|_| {
            (function.is_some() || is_value)
                && names.owners(class, old).into_iter().all(|it| is_hookable(names, it))
                && (self.is_used(rename)
                    || function.is_some_and(|it| index.has_decorator(it, "abstractmethod")))
        });
        if is_value && names.is_enum(class) {
            self.warn(
                class,
                old,
                format!("looking the member up by its name, as in `[\"{old}\"]`, will not find it"),
            );
        } else if is_constant && is_root {
            self.warn(
                class,
                old,
                format!("assigning to `{old}` on the class itself will not change `{new}`"),
            );
        }
        let shims = self.of(class.file);
        let whole = shims.statements.innermost(index[class.scope].range.start()).ok_or(NO_ROOM)?;
        let defining =
            shims.defining(class.scope, old).filter(|_| function.is_some() || is_constant);
        let last = defining.or(shims.statements.body(whole).last());
        let last = last.filter(|it| lines::is_alone(index, it.range)).ok_or(NO_ROOM)?;
        if shims.is_stub() {
            if is_root && !is_field {
                shims.append(last, &format!("{old} = {new}"), (0, 0));
            }
            return Ok(());
        }
        if is_root && hooked.is_some() {
            let line = format!("{}(cls, \"{old}\", \"{new}\")\n", shims.helper(OVERRIDE));
            *shims.hooks.entry(class.scope).or_default() += &line;
        }
        if !(is_root || (hooked.is_some() && function.is_some())) {
            return Ok(());
        }
        if is_constant {
            let text = format!("{old} = {}(\"{old}\", \"{new}\")", shims.helper(ATTRIBUTE));
            shims.append(last, &text, (0, 0));
            return Ok(());
        }
        let name = edited.text(index[index[class.scope].name.ok_or(NO_ROOM)?].range);
        let warning = warning(&format!("{name}.{old}"), &format!("{name}.{new}"), 2);
        let member = Member { index, old, new, function, hooked, warning };
        let text =
            member.method().unwrap_or_else(|| member.property(is_settable(names, class, old)));
        shims.append(last, &text, (1, 1));
        match record {
            Some(Record::Dataclass | Record::Attrs | Record::NamedTuple) if is_field => {
                self.field(rename, class)
            }
            _ if function.is_none() && bound.is_some() && is_magic => {
                return Err(
                    "the shim keeps the attribute, but not what a library makes of its name, such as a keyword or a key",
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// Keeps the field's keyword in each constructor that is made with it.
    fn field(&mut self, rename: &Rename, class: ScopeRef) {
        let names = self.names;
        let heirs =
            names.descendants_of(&[class]).into_iter().filter(|it| names.generates_init(*it));
        let all: IndexSet<_> =
            heirs.chain([class]).filter(|it| !paths::is_test(it.file.path(names.db))).collect();
        all.into_iter().for_each(|it| self.keep_keyword(rename, it));
    }
}

const NO_ROOM: Unkept = "a shim needs a line of its own, and this block is written on one line";

impl Shims<'_, '_> {
    /// Writes the `__init_subclass__` that the renames of one class share.
    pub(super) fn finish_hooks(&mut self) -> Option<()> {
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
        Some(())
    }
}
