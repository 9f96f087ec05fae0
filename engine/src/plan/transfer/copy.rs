//! The rules for a copy of a function, whose tokens are replaced and nothing else.

use heck::ToSnakeCase;
use ruff_python_ast::name::Name;

use super::effects::{effects, is_rebound};
use super::hazards::RULE;
use super::meaning::{Meaning, meaning};
use super::needs::{Identity, Need, Supply};
use super::spec::{Transfer, unsupported};
use crate::db::File;
use crate::facts::{GlobalUse, global_uses, uses_within};
use crate::index::{Binding, Bound, NodeId, ScopeId, ScopeKind};
use crate::names::Names;
use crate::plan::extras::Extras;
use crate::plan::file::Block;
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
    if free.iter().any(|it| it.0 == *donor && !index.in_doctest(index[it.1].scope)) {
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
                "`{new}` cannot be used as `{old}` is at {place}, since their signatures or members differ"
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

/// Blocks where the copy would act at import, or would not follow a global that is rebound.
pub(super) fn block(names: &Names, transfer: &Transfer, extras: &mut Extras) {
    let (db, file) = (names.db, transfer.source.0);
    let is_inside = |range| transfer.lines(db, file).iter().any(|it| it.contains_range(range));
    for effect in effects(db, file).iter().filter(|it| is_inside(it.range)) {
        let why = "this acts when it is imported, and will do so for the copy too";
        extras.block(file, Block::new(effect.range, RULE, why));
    }
    let is_replaced = |name: &str| transfer.copy.iter().flatten().any(|it| it.0 == name);
    for (name, node) in free_names(names, transfer) {
        if transfer.home.module != Some(transfer.source)
            && !is_replaced(name)
            && is_rebound(names, file, name)
        {
            let why = format!(
                "a function rebinds `{name}`, and the copy would keep the value that it imports"
            );
            extras.block(file, Block::new(names.index(file)[node].range, RULE, why));
        }
    }
}

/// Warns of the copy's locals that have a word which the donor's names have and the copy's do not,
/// and of its doctest.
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
    if let Some((donor, node)) =
        free_names(names, transfer).into_iter().find(|it| it.0 == transfer.name)
    {
        let message = format!("the doctest of `{}` will still call `{donor}`", transfer.new);
        extras.warn(names.db, (file, index[node].range), WarningCode::RelatedName, message);
    }
    let lines = transfer.lines(names.db, file);
    let is_local = |it: &&Binding| {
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
