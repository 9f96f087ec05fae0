//! Every name that a release of a library has, as plain data.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::forwarding::Body;
use super::notices::Notice;
use crate::index::ParamKind;
use crate::pack::{Role, path};

#[derive(Default)]
pub(crate) struct Surface {
    pub(super) modules: BTreeMap<String, Offered>,
    pub(super) definitions: Vec<Definition>,
    /// The files that could not be read, and why.
    pub(crate) faults: Vec<String>,
}

impl Surface {
    pub(crate) fn is_empty(&self) -> bool {
        self.modules.is_empty()
    }

    /// Each public module's own names, with their definitions.
    pub(super) fn offered(&self) -> impl Iterator<Item = (&str, &str, usize)> {
        let modules = self.modules.iter().filter(|(module, _)| is_public(module));
        modules.flat_map(|(module, names)| {
            public(names).map(move |(name, definition)| (module.as_str(), name, definition))
        })
    }

    /// The parameters of a function, or of a class's constructor.
    pub(super) fn signature(&self, definition: usize) -> &[Parameter] {
        let init = self.definitions[definition].members.get("__init__");
        &self.definitions[init.map_or(definition, |it| it.definition)].parameters
    }
}

/// A library may offer a package `test`, as Django does, but its own tests are no part of that.
pub(super) fn is_public(module: &str) -> bool {
    path::parts(module).all(|it| it == "test" || path::is_public(it))
        && !module.contains(".test.test_")
}

pub(super) fn public(names: &Offered) -> impl Iterator<Item = (&str, usize)> {
    let names = names.iter().filter(|(name, member)| member.is_offered && !name.starts_with('_'));
    names.map(|(name, member)| (name.as_str(), member.definition))
}

pub(super) type Offered = BTreeMap<String, Member>;

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) definition: usize,
    /// Whether users are meant to get it from here, rather than from where this got it.
    pub(super) is_offered: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Shape {
    Class,
    Function,
    #[default]
    Value,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) kind: ParamKind,
    /// Its default, without what a formatter may change.
    pub(super) default: Option<String>,
}

#[derive(Default)]
pub(super) struct Definition {
    pub(super) shape: Shape,
    /// A function's.
    pub(super) parameters: Vec<Parameter>,
    /// A variable's value, without what a formatter may change.
    pub(super) value: String,
    /// A class's, inherited ones included.
    pub(super) members: Offered,
    /// What it is, if it is a class's variable.
    pub(super) role: Option<Role>,
    pub(super) is_async: bool,
    pub(super) is_member: bool,
    pub(super) notice: Option<Notice>,
    pub(super) body: Body,
    /// The module that defines it.
    pub(super) module: String,
    /// The name that it is only another name for.
    pub(super) alias_of: Option<String>,
    /// A class's first base, if that is the library's own.
    pub(super) base: Option<usize>,
    /// The hashes of the words in a module's class or function.
    pub(super) words: FxHashSet<u64>,
}
