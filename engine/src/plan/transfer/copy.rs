//! The rules for a copy of a function, whose tokens are replaced and nothing else.

use heck::ToSnakeCase;
use ruff_python_ast::name::Name;

use super::needs::{Identity, Need, Supply};
use super::spec::{Transfer, unsupported};
use crate::db::File;
use crate::facts::{GlobalUse, global_uses, uses_within};
use crate::index::{Bound, Index, Kind, NodeId, Param, ParamKind, ScopeId, ScopeKind};
use crate::names::{Names, ScopeRef, Symbol};
use crate::plan::extras::Extras;
use crate::report::{Refusal, RefusalCode, WarningCode};

/// The need for the replacement of `it`, if that is replaced.
pub(super) fn substituted(
    names: &Names,
    transfer: &Transfer,
    file: File,
    it: &GlobalUse,
) -> Option<Need> {
    let old = names.index(file).name_of(it.node)?;
    let (_, new) = transfer.copy.as_ref()?.iter().find(|pair| pair.0 == old)?;
    let identity =
        transfer.home.module.map(|there| Identity::of(names, there.0, new)).unwrap_or_default();
    let supply = Supply::Module(transfer.home.stem().to_owned());
    Some(Need {
        file,
        node: it.node,
        name: new.clone(),
        identity,
        when: it.when,
        supply,
        respelled: Some(it.range),
    })
}

fn free_names<'db>(names: &Names<'db>, transfer: &Transfer) -> Vec<(&'db str, NodeId)> {
    let (db, file) = (names.db, transfer.source.0);
    let uses =
        transfer.lines(db, file).iter().flat_map(|it| uses_within(global_uses(db, file), *it));
    uses.filter_map(|it| Some((names.index(file).name_of(it.node)?, it.node))).collect()
}

pub(in crate::plan) fn check(names: &Names, transfer: &Transfer) -> Result<(), Refusal> {
    let (db, file, donor) = (names.db, transfer.source.0, &transfer.name);
    let (index, free) = (names.index(file), free_names(names, transfer));
    let Some(pairs) = &transfer.copy else { return Ok(()) };
    if !index
        .bindings_named(ScopeId::MODULE, donor)
        .iter()
        .all(|it| matches!(it.bound, Bound::Function(_)))
    {
        return Err(unsupported(format!("`{donor}` is not a function, and only those are copied")));
    }
    if free.iter().any(|it| it.0 == *donor) {
        return Err(unsupported(format!(
            "`{donor}` refers to itself, and a copy could mean either function"
        )));
    }
    let invalid = |message: String| Err(Refusal::new(RefusalCode::InvalidSubstitution, message));
    let is_free = |name: &str| free.iter().any(|it| it.0 == name);
    for (position, (old, new)) in pairs.iter().enumerate() {
        if let Some((other, its)) = pairs[..position].iter().find(|it| it.0 == *old || it.1 == *new)
        {
            return invalid(format!("`{other}={its}` and `{old}={new}` are not one-to-one"));
        }
        if !is_free(old) {
            return invalid(format!(
                "`{old}` is not a free name of `{donor}`; only globals and builtins are replaced"
            ));
        }
        if old == new || (is_free(new) && pairs.iter().all(|it| it.0 != *new)) {
            return invalid(format!(
                "`{donor}` uses `{new}` already, so `{old}={new}` is not one-to-one"
            ));
        }
        let there = names.layout.dotted(transfer.home.stem());
        let Some(is) = meaning(names, transfer.home.module.map(|it| it.0), new) else {
            return invalid(format!("`{there}` has no `{new}`; define or import it there first"));
        };
        let was = meaning(names, Some(file), old).unwrap_or(Meaning::Unknown);
        if was.kind() != is.kind() {
            return invalid(format!(
                "`{old}` is {}, and `{new}` in `{there}` is {}",
                was.kind(),
                is.kind()
            ));
        }
        let uses = free.iter().filter(|it| it.0 == old.as_str()).map(|it| it.1);
        if let Some(node) = uses.into_iter().find(|&it| !is.serves_like(names, &was, index, it)) {
            let place = names.place(file.node(node));
            return invalid(format!(
                "`{new}` cannot be used as `{old}` is at {place}, since their signatures differ"
            ));
        }
    }
    let written = uses_within(global_uses(db, file), transfer.lines(db, file)[0])
        .iter()
        .find(|it| it.is_write);
    match written.and_then(|it| index.name_of(it.node)) {
        Some(name)
            if transfer.home.module != Some(transfer.source)
                || pairs.iter().any(|it| it.0 == name) =>
        {
            Err(unsupported(format!(
                "`{donor}` rebinds the global `{name}`, which the copy would not share"
            )))
        }
        _ => Ok(()),
    }
}

enum Meaning {
    Module(crate::workspace::Module),
    /// With its overloads.
    Function(Vec<ScopeRef>),
    Class(Vec<ScopeRef>),
    Variable,
    Unknown,
}

/// What `name` is in `file`, or among the builtins.
fn meaning(names: &Names, file: Option<File>, name: &str) -> Option<Meaning> {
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
            Bound::Class(class) => {
                return Some(Meaning::Class(
                    names.nearest_definitions(owner.file.scope(class), "__init__"),
                ));
            }
            Bound::Import(import) => {
                symbols = names.imported(owner.file, import);
                if let crate::index::ImportForm::Member(member) = index[import].form {
                    name = index.name_of(member)?;
                }
            }
            _ => return Some(Meaning::Variable),
        }
    }
    Some(Meaning::Unknown)
}

impl Meaning {
    fn kind(&self) -> &'static str {
        match self {
            Self::Module(_) => "a module",
            Self::Function(_) => "a function",
            Self::Class(_) => "a class",
            Self::Variable => "a variable",
            Self::Unknown => "from a package that is not installed",
        }
    }

    /// Whether it can stand in the place of `node`, which `was` something else.
    fn serves_like(&self, names: &Names, was: &Self, index: &Index, node: NodeId) -> bool {
        let (old, new, bound) = match (was, self) {
            (Self::Function(old), Self::Function(new)) => (old, new, 0),
            (Self::Class(old), Self::Class(new)) => (old, new, 1),
            (Self::Module(old), Self::Module(new)) => {
                let Some(member) = index.parent(node).filter(|&it| index.receiver(it).is_some())
                else {
                    return true;
                };
                let name = index.name_of(member).unwrap_or_default();
                let of = |it: &crate::workspace::Module| {
                    (!it.is_namespace(names.db)).then(|| meaning(names, Some(it.0), name)).flatten()
                };
                return !names.module_member(*new, name).is_empty()
                    && of(old)
                        .zip(of(new))
                        .is_none_or(|(was, is)| is.serves_like(names, &was, index, member));
            }
            _ => return true,
        };
        let header = |it: &ScopeRef| names.for_scope(*it);
        let is_async = |all: &[ScopeRef]| all.iter().any(|it| header(it)[it.scope].is_async);
        let is_own_init = |it: &&ScopeRef| bound == 0 || names.title(**it) != "object.__init__";
        let takes = |count: usize, keywords: &[&str], is_open: bool| {
            let mut all = new.iter().filter(is_own_init).peekable();
            all.peek().is_none()
                || all.any(|it| accepts(header(it), it.scope, bound + count, keywords, is_open))
        };
        let arguments = index.call_of(node).map(|it| index.arguments(it));
        let is_unpacked =
            |it: &NodeId| matches!(index[*it].kind, Kind::Star(_) | Kind::DoubleStar(_));
        is_async(old) == is_async(new)
            && match arguments.filter(|it| !it.iter().any(is_unpacked)) {
                Some(all) => {
                    let labelled =
                        all.iter().filter(|&&it| matches!(index[it].kind, Kind::Keyword { .. }));
                    let keywords: Vec<_> = labelled.filter_map(|&it| index.name_of(it)).collect();
                    takes(all.len() - keywords.len(), &keywords, false)
                }
                None if bound == 1 && arguments.is_none() => true,
                // The calls are out of sight, so it must take the shortest and the longest of them.
                None => old.iter().all(|it| {
                    let params = header(it).params(it.scope).iter().skip(bound);
                    let positional: Vec<_> =
                        params.clone().filter(|it| it.kind.takes_position()).collect();
                    let required = positional.iter().filter(|it| it.default.is_none()).count();
                    let only = params.filter(|it| it.kind == ParamKind::KeywordOnly);
                    let keywords: Vec<_> = only.map(|param| &header(it)[param.name]).collect();
                    takes(required, &keywords, false) && takes(positional.len(), &keywords, false)
                }),
            }
    }
}

/// Whether `function` can be called with `count` positional arguments and these `keywords`.
fn accepts(
    index: &Index,
    function: ScopeId,
    count: usize,
    keywords: &[&str],
    is_open: bool,
) -> bool {
    let params = index.params(function);
    let has = |kind| params.iter().any(|it| it.kind == kind);
    let filled = params.iter().take_while(|it| it.kind.takes_position()).count().min(count);
    let is_named = |it: &Param, name: &str| it.kind.takes_keyword() && index[it.name] == *name;
    let is_given = |it: &Param| {
        it.default.is_some()
            || matches!(it.kind, ParamKind::Args | ParamKind::Kwargs)
            || keywords.iter().any(|name| is_named(it, name))
    };
    (filled == count || has(ParamKind::Args))
        && (is_open || params[filled..].iter().all(is_given))
        && keywords.iter().all(|name| match params.iter().position(|it| is_named(it, name)) {
            Some(position) => position >= filled,
            None => has(ParamKind::Kwargs),
        })
}

/// Warns of the copy's locals that have a word which the donor's names have and the copy's do not.
pub(super) fn warn(names: &Names, transfer: &Transfer, extras: &mut Extras) {
    let (file, index) = (transfer.source.0, names.index(transfer.source.0));
    let words = |name: &str| -> Vec<String> {
        name.to_snake_case().split('_').map(str::to_owned).collect()
    };
    let pairs = transfer
        .copy
        .iter()
        .flatten()
        .map(|it| (&it.0, &it.1))
        .chain([(&transfer.name, &transfer.new)]);
    let lost: Vec<_> = pairs
        .flat_map(|(old, new): (&Name, &Name)| {
            let kept = words(new);
            words(old).into_iter().filter(move |it| it.len() > 1 && !kept.contains(it))
        })
        .collect();
    let lines = transfer.lines(names.db, file);
    let is_local = |it: &&crate::index::Binding| {
        index[it.scope].kind != ScopeKind::Module
            && lines.iter().any(|lines| lines.contains_range(index[it.node].range))
            && index.bindings(it.scope, it.name)[0].node == it.node
    };
    for binding in index.all_bindings().iter().filter(is_local) {
        let name = &index[binding.name];
        if let Some(word) = words(name).iter().find(|it| lost.contains(it)) {
            let message = format!("`{name}` keeps the donor's word `{word}` in `{}`", transfer.new);
            extras.warn(
                names.db,
                (file, index[binding.node].range),
                WarningCode::RelatedName,
                message,
            );
        }
    }
}

/// Whether the copy exists: a function with the donor's names, as replaced, in the same order.
pub(in crate::plan) fn has_landed(names: &Names, transfer: &Transfer) -> bool {
    let Some(source) = transfer.home.module else { return false };
    let copy = Transfer { source, name: transfer.new.clone(), ..transfer.clone() };
    let replaced = |(name, _): (&'_ str, NodeId)| {
        let pair = transfer.copy.iter().flatten().find(|it| it.0 == name);
        pair.map_or(name.to_owned(), |it| it.1.to_string())
    };
    let length = |it: &Transfer| {
        let lines = it.lines(names.db, it.source.0).iter();
        lines
            .map(|lines| names.index(it.source.0).text(*lines).split_whitespace().count())
            .sum::<usize>()
    };
    length(&copy) == length(transfer)
        && free_names(names, transfer)
            .into_iter()
            .map(replaced)
            .eq(free_names(names, &copy).into_iter().map(|it| it.0))
}
