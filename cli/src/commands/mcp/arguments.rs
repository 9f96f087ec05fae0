//! What the tools take. The comments become the schemas that a model reads.
//!
//! An unknown argument is an error, so that no client believes a `verify` of its own to have run.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Find {
    /// A name, a part of one, or its letters in order. What stands before a dot selects the module or class.
    pub text: String,
    /// Any of module, class, function, method, attribute, parameter and variable. By default all.
    #[serde(default)]
    pub kinds: Vec<String>,
    /// The `next_offset` of the page before.
    #[serde(default)]
    pub offset: usize,
    /// How many items a page has: by default 25, at most 200.
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Uses {
    /// A name, a dotted path such as `Cart.total` or `shop.cart:Cart.total`, or FILE:LINE.
    pub target: String,
    /// The `next_offset` of the page before.
    #[serde(default)]
    pub offset: usize,
    /// How many items a page has: by default 25, at most 200.
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(super) struct Pair {
    pub target: String,
    pub new: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Rename {
    /// A name, a dotted path such as `Cart.total` or `shop.cart:Cart.total`, or FILE:LINE.
    pub target: String,
    /// The new name alone, without its module or class.
    pub new: String,
    /// More renames for the same transaction, all spelled with today's names.
    #[serde(default)]
    pub also: Vec<Pair>,
    /// Also rename the names that are built from the target's words and tied to it, such as `cart_id` and `TestCart`.
    #[serde(default)]
    pub related: bool,
    /// Keep the name that the outside sees, such as a column or a JSON key, by writing it down.
    #[serde(default)]
    pub pin: bool,
    /// Let a Django table or column follow the rename, and write the migration.
    #[serde(default)]
    pub migration: bool,
    /// Leave the old name working, with a DeprecationWarning.
    #[serde(default)]
    pub deprecate: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Move {
    /// A module or package by its dotted name or path, or a definition as MODULE:NAME.
    pub target: String,
    /// The new dotted path, or for a definition MODULE:NAME.
    pub new: String,
    /// More moves for the same transaction, all spelled with today's names.
    #[serde(default)]
    pub also: Vec<Pair>,
    /// Make the packages that the destination lacks.
    #[serde(default)]
    pub parents: bool,
    /// Move a package's contents into a package that exists.
    #[serde(default)]
    pub merge: bool,
    /// Take along the definitions that only the moved code needs.
    #[serde(default)]
    pub with_dependencies: bool,
    /// Keep the name that the outside sees, such as a task's, by writing it down.
    #[serde(default)]
    pub pin: bool,
    /// Leave the old path working, with a DeprecationWarning.
    #[serde(default)]
    pub deprecate: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Show {
    /// A plan's id.
    pub plan: String,
    pub list: List,
    /// The `next_offset` of the page before.
    #[serde(default)]
    pub offset: usize,
    /// How many items a page has: by default 25, or 100 lines of a diff, and at most 200.
    pub limit: Option<usize>,
}

/// `unchanged` has the places that spell an old name and stay. `chosen` and `skipped` are those of `related`.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub(super) enum List {
    Blocking,
    Edits,
    Diff,
    Moves,
    Warnings,
    Unchanged,
    Chosen,
    Skipped,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Explain {
    /// The symbol that the site may mean.
    pub target: String,
    /// FILE:LINE or FILE:LINE:COLUMN.
    pub site: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Decide {
    /// A plan's id.
    pub plan: String,
    /// The sites that are the target, and are edited: each FILE:LINE:COLUMN, FILE:LINE, a glob or a group's `id`.
    #[serde(default)]
    pub accept: Vec<String>,
    /// The sites that are something else, and stay as they are.
    #[serde(default)]
    pub reject: Vec<String>,
    /// The `target` of each related rename to leave out.
    #[serde(default)]
    pub leave_out: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Apply {
    /// The id of a plan whose status is `dry_run`.
    pub plan: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Undo {
    /// The `run` that `apply` gave. By default the last one of this server.
    pub run: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Check {
    /// The `next_offset` of the page before.
    #[serde(default)]
    pub offset: usize,
    /// How many findings a page has: by default 25, at most 200.
    pub limit: Option<usize>,
}
