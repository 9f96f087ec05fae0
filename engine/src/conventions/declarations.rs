//! Strings that declare a name: `__all__`, `__slots__`, `__match_args__`, and the name that
//! `TypeVar` and its kin are told.

use super::{Convention, Definition, Literal, block, edit_if};
use crate::facts::mapping_with_key;
use crate::flow::Value;
use crate::index::{Bound, NodeId, Parent, ScopeId};
use crate::judge::{Judge, Verdict, exposure};
use crate::names::is_builtin;
use crate::scan::occurrences;

const SELF_NAMING: &[&str] = &[
    "typing.TypeVar",
    "typing.ParamSpec",
    "typing.TypeVarTuple",
    "typing.NewType",
    "typing.NamedTuple",
    "typing.TypedDict",
    "typing.TypeAliasType",
    "collections.namedtuple",
    "enum.Enum",
    "enum.IntEnum",
    "enum.StrEnum",
    "enum.Flag",
    "enum.IntFlag",
    "dataclasses.make_dataclass",
    "attrs.make_class",
    "builtins.type",
    "types.new_class",
    "pydantic.create_model",
];

pub(super) struct Declarations;

impl Convention for Declarations {
    fn rule(&self) -> &'static str {
        "declaration"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let index = judge.index;
        if !site.is_whole() && !site.is_word_list() {
            return None;
        }
        if index.exports.as_ref().is_some_and(|exports| exports.entries.contains(&site.node)) {
            return Some(judge.member_of("`__all__`", || {
                Value::Module(judge.names.layout.module_of(judge.db, judge.file)).into()
            }));
        }
        let scope = index[site.node].scope;
        let is_listed_in = |list: &str| {
            index.bindings_named(scope, list).iter().any(|list| match list.bound {
                Bound::Value(value) | Bound::Augmented(value) => {
                    index.strings_in(value).0.contains(&site.node)
                }
                _ => false,
            })
        };
        let is_member = || judge.is_member_of(judge.file.scope(scope));
        if scope != ScopeId::MODULE && is_listed_in("__slots__") {
            let is_trimmed = is_member() && exposure::trims_its_slots(judge, scope);
            return Some(if is_trimmed {
                block("the class makes other names by trimming those of its slots")
            } else {
                edit_if(is_member())
            });
        }
        if scope != ScopeId::MODULE && is_listed_in("__match_args__") {
            return Some(edit_if(is_member()));
        }
        let mut fields = index.bindings_named(scope, "_fields_").iter();
        let holds = |value: NodeId| index[value].range.contains_range(site.word);
        if fields.any(|fields| matches!(fields.bound, Bound::Value(value) if holds(value))) {
            let why = "this declares the attribute as a field of the structure";
            return is_member().then(|| block(why));
        }
        if let Some(call) = mapping_with_key(index, site.node)
            .and_then(|members| index.call_taking(members))
            .filter(|&call| index.callee_name(call) == Some("type"))
        {
            let bases =
                judge.flow.elements(&judge.flow.eval(judge.here(index.positional(call, 1)?)));
            return judge.is_member_in(&bases).is_possible().then(|| {
                block("this key overrides the member in a class that is made at run time")
            });
        }
        let (call, _) = site.call().filter(|&(call, _)| {
            index.positional(call, 0) == Some(site.node)
                && judge.names.refers_to(judge.here(index.callee(call)), SELF_NAMING)
        })?;
        let variable = index
            .bindings_of_value(call)
            .find(|binding| &index[binding.name] == judge.name)
            .map(|binding| binding.node);
        // `class Point(namedtuple("Point", ...))` names its base after itself.
        let subclass = if let Parent::Base(class) = index[call].parent {
            index[class].name.filter(|&name| index.name_of(name) == Some(judge.name))
        } else {
            None
        };
        Some(judge.identifier(variable.or(subclass)?))
    }

    fn contract(&self, judge: &Judge, definition: &Definition) -> Option<String> {
        let index = judge.index;
        let is_certain = |binding: &crate::index::Binding| {
            index.is_unconditional(ScopeId::MODULE, binding.reach)
        };
        if definition.owner.scope == ScopeId::MODULE
            && is_builtin(judge.name)
            && !index.bindings_named(ScopeId::MODULE, judge.name).iter().any(is_certain)
        {
            return Some(format!(
                "where this branch does not run, `{}` is the builtin",
                judge.name
            ));
        }
        // A subclass of `namedtuple("Base", "name")` overrides a field that only a string declares.
        let bases = index[index[definition.class(judge)?.scope].bases].iter();
        let mut strings = bases
            .filter_map(|&base| index.positional(base, 1))
            .flat_map(|fields| index.strings_in(fields).0)
            .filter_map(|fields| index.string(fields));
        strings
            .any(|fields| occurrences(fields, judge.name).next().is_some())
            .then(|| "the class's base declares this field in a string".to_owned())
    }
}
