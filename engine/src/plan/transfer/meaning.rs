//! Whether one name can stand for another in a copy.

use crate::db::File;
use crate::index::{Binding, Bound, ImportForm, Index, Kind, NodeId, ParamKind};
use crate::names::{Names, Record, ScopeRef, Symbol};
use crate::workspace::Module;

pub(super) enum Meaning {
    Module(Module),
    /// With its overloads.
    Function(Vec<ScopeRef>),
    Class(ScopeRef),
    Variable,
    Unknown,
}

/// What `name` is in `file`, or among the builtins.
pub(super) fn meaning(names: &Names, file: Option<File>, name: &str) -> Option<Meaning> {
    let (mut symbols, mut name) = (file.map(|it| names.global(it, name)).unwrap_or_default(), name);
    symbols.extend(names.builtin_symbol(name).filter(|_| symbols.is_empty()));
    // An alias leads on to what it names.
    for _ in 0..8 {
        let owner = match *symbols.first()? {
            Symbol::Module(module) => return Some(Meaning::Module(module)),
            Symbol::Unresolved(_) => break,
            Symbol::In(owner) => owner,
        };
        let index = names.for_scope(owner);
        match index.bindings_named(owner.scope, name).last()?.bound {
            Bound::Function(_) => return Some(Meaning::Function(names.defined_in(owner, name))),
            Bound::Class(class) => return Some(Meaning::Class(owner.file.scope(class))),
            Bound::Import(import) => {
                symbols = names.imported(owner.file, import);
                if let ImportForm::Member(member) = index[import].form {
                    name = index.name_of(member)?;
                }
            }
            _ => return Some(Meaning::Variable),
        }
    }
    Some(Meaning::Unknown)
}

impl Meaning {
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Module(_) => "a module",
            Self::Function(_) => "a function",
            Self::Class(_) => "a class",
            Self::Variable => "a variable",
            Self::Unknown => "from a package that is not installed",
        }
    }

    /// Whether it can stand in the place of `node`, which `was` something else.
    pub(super) fn serves_like(
        &self,
        names: &Names,
        was: &Self,
        index: &Index,
        node: NodeId,
    ) -> bool {
        let member = index.attributes_on(node).next();
        match (was, self, member.and_then(|it| Some((it, index.name_of(it)?)))) {
            (Self::Module(old), Self::Module(new), Some((member, name))) => {
                let of = |it: &Module| {
                    (!it.is_namespace(names.db)).then(|| meaning(names, Some(it.0), name)).flatten()
                };
                !names.module_member(*new, name).is_empty()
                    && of(old)
                        .zip(of(new))
                        .is_none_or(|(was, is)| is.serves_like(names, &was, index, member))
            }
            (Self::Class(old), Self::Class(new), Some((_, name))) => {
                names.owners(*old, name).is_empty() || !names.owners(*new, name).is_empty()
            }
            (Self::Class(_), Self::Class(_), _) if index.call_of(node).is_none() => true,
            (Self::Function(old), Self::Function(new), _)
                if is_async(names, old) != is_async(names, new) =>
            {
                false
            }
            _ => {
                let new = self.signatures(names);
                let takes = |count: usize, keywords: &[&str]| {
                    new.is_empty() || new.iter().any(|it| accepts(it, count, keywords))
                };
                let is_unpacked =
                    |it: &NodeId| matches!(index[*it].kind, Kind::Star(_) | Kind::DoubleStar(_));
                if let Some(all) = index
                    .call_of(node)
                    .map(|it| index.arguments(it))
                    .filter(|it| !it.iter().any(is_unpacked))
                {
                    let labelled =
                        all.iter().filter(|&&it| matches!(index[it].kind, Kind::Keyword { .. }));
                    let keywords: Vec<_> = labelled.filter_map(|&it| index.name_of(it)).collect();
                    return takes(all.len() - keywords.len(), &keywords);
                }
                // The calls are out of sight, so it must take the shortest and the longest of them.
                was.signatures(names).iter().all(|params| {
                    let positional = || params.iter().filter(|it| it.kind.takes_position());
                    let only = params.iter().filter(|it| it.kind == ParamKind::KeywordOnly);
                    let keywords: Vec<_> = only.map(|it| it.name).collect();
                    takes(positional().filter(|it| it.is_required).count(), &keywords)
                        && takes(positional().count(), &keywords)
                })
            }
        }
    }

    /// The ways to call it, if they are known.
    fn signatures<'db>(&self, names: &Names<'db>) -> Vec<Vec<Parameter<'db>>> {
        let of = |function: ScopeRef, bound: usize| {
            let index = names.for_scope(function);
            let params = index.params(function.scope).iter().skip(bound);
            let is_single = |kind| !matches!(kind, ParamKind::Args | ParamKind::Kwargs);
            params
                .map(|it| Parameter {
                    name: &index[it.name],
                    kind: it.kind,
                    is_required: it.default.is_none() && is_single(it.kind),
                })
                .collect()
        };
        match self {
            Self::Function(all) => all.iter().map(|it| of(*it, 0)).collect(),
            Self::Class(class)
                if names.generates_init(*class)
                    && names.defined_in(*class, "__init__").is_empty() =>
            {
                vec![fields(names, *class)]
            }
            Self::Class(class) => {
                let all = names.nearest_definitions(*class, "__init__").into_iter();
                all.filter(|it| names.title(*it) != "object.__init__").map(|it| of(it, 1)).collect()
            }
            _ => Vec::new(),
        }
    }
}

struct Parameter<'db> {
    name: &'db str,
    kind: ParamKind,
    is_required: bool,
}

fn is_async(names: &Names, functions: &[ScopeRef]) -> bool {
    functions.iter().any(|it| names.for_scope(*it)[it.scope].is_async)
}

/// The parameters of the constructor that is made for the record `class`.
fn fields<'db>(names: &Names<'db>, class: ScopeRef) -> Vec<Parameter<'db>> {
    let mut all = indexmap::IndexMap::new();
    for &owner in names.ancestry(class).order.iter().rev().filter(|it| names.generates_init(**it)) {
        let index = names.for_scope(owner);
        let is_field = |it: &&Binding| {
            it.annotation.is_some_and(|it| !index.text(index[it].range).contains("ClassVar"))
        };
        let mut own: Vec<_> = index.bindings_in(owner.scope).iter().filter(is_field).collect();
        own.sort_by_key(|it| index[it.node].range.start());
        let is_set = |call: NodeId, label: &str, to: bool| {
            index.keyword(call, label).is_some_and(|it| index[it].kind == Kind::Bool(to))
        };
        let mut is_labelled =
            index[index[owner.scope].decorators].iter().any(|&it| is_set(it, "kw_only", true));
        for binding in own {
            let value = if let Bound::Value(it) = binding.bound { Some(it) } else { None };
            let options =
                value.filter(|&it| matches!(index.callee_name(it), Some("field" | "Field" | "ib")));
            let is_mark = binding.annotation.is_some_and(|it| index.name_of(it) == Some("KW_ONLY"));
            is_labelled |= is_mark;
            if is_mark || options.is_some_and(|it| is_set(it, "init", false)) {
                continue;
            }
            let has_default = |call: NodeId| {
                index.positional(call, 0).is_some_and(|it| index[it].kind != Kind::Ellipsis)
                    || ["default", "default_factory", "factory"]
                        .iter()
                        .any(|it| index.keyword(call, it).is_some())
            };
            let is_keyword = is_labelled
                || names.record(class) == Some(Record::Model)
                || options.is_some_and(|it| is_set(it, "kw_only", true));
            let kind = if is_keyword { ParamKind::KeywordOnly } else { ParamKind::Either };
            let (name, is_required) =
                (&index[binding.name], !options.map_or(value.is_some(), has_default));
            all.insert(name, Parameter { name, kind, is_required });
        }
    }
    let mut all: Vec<_> = all.into_values().collect();
    all.sort_by_key(|it| it.kind == ParamKind::KeywordOnly);
    all
}

/// Whether `params` take `count` positional arguments and these `keywords`.
fn accepts(params: &[Parameter], count: usize, keywords: &[&str]) -> bool {
    let has = |kind| params.iter().any(|it| it.kind == kind);
    let filled = params.iter().take_while(|it| it.kind.takes_position()).count().min(count);
    let is_named = |it: &Parameter, name: &str| it.kind.takes_keyword() && it.name == name;
    let is_given =
        |it: &Parameter| !it.is_required || keywords.iter().any(|name| is_named(it, name));
    (filled == count || has(ParamKind::Args))
        && params[filled..].iter().all(is_given)
        && keywords.iter().all(|name| match params.iter().position(|it| is_named(it, name)) {
            Some(position) => position >= filled,
            None => has(ParamKind::Kwargs),
        })
}
