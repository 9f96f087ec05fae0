//! Places that fetch an attribute or a global by a computed key.

use crate::db::{Db, File};
use crate::index::{Index, Kind, ScopeId};
use crate::resolve::{Effort, Judge, NodeRef, Value, Values};
use crate::scan::{Among, files_with};
use crate::workspace::{Locator, Module};

/// The words without which a file has no lookup that matters.
pub(super) const ACCESSORS: &[&str] = &["getattr", "setattr", "globals", "__getattribute__"];

pub(super) fn files_with_any(db: &dyn Db, words: &[&str]) -> Vec<File> {
    let mut files: Vec<File> =
        words.iter().flat_map(|word| files_with(db, word, Among::Code)).copied().collect();
    files.sort_by_cached_key(|file| file.path(db));
    files.dedup();
    files
}

/// An attribute or a global that is looked up by a key that is no plain string.
#[derive(Clone, Copy)]
pub(super) struct Lookup {
    /// `None` for the file's own globals.
    pub(super) receiver: Option<NodeRef>,
    pub(super) key: NodeRef,
}

pub(super) fn lookups(index: &Index, file: File) -> Vec<Lookup> {
    let accesses = index
        .calls_of(&["getattr", "hasattr", "setattr", "delattr"])
        .filter_map(|call| Some((Some(index.positional(call, 0)?), index.positional(call, 1)?)));
    // Both `object.__getattribute__(self, key)` and `self.__getattribute__(key)`.
    let hooks = index.calls_of(&["__getattribute__"]).filter_map(|call| {
        let first = index.positional(call, 0)?;
        Some(match index.positional(call, 1) {
            Some(key) => (Some(first), key),
            None => (Some(index.receiver(index.callee(call))?), first),
        })
    });
    let subscripts = ["globals", "vars", "__dict__"]
        .into_iter()
        .flat_map(|name| index.nodes_named(name))
        .filter_map(|namespace| {
            let mapping =
                index.call_of(namespace).or(index.receiver(namespace).map(|_| namespace))?;
            let parent = index.parent(mapping)?;
            let key = match index[parent].kind {
                Kind::Subscript { index: key, .. } => key,
                _ => index.positional(
                    index.call_of(parent).filter(|_| index.name_of(parent) == Some("get"))?,
                    0,
                )?,
            };
            Some((index.positional(mapping, 0).or(index.receiver(namespace)), key))
        });
    let computed = accesses.chain(hooks).chain(subscripts).filter(|(_, key)| !index.is_plain(*key));
    computed
        .map(|(receiver, key)| Lookup {
            receiver: receiver.map(|receiver| file.node(receiver)),
            key: file.node(key),
        })
        .collect()
}

impl Lookup {
    /// Its file and line, as a message gives them.
    pub(super) fn place(&self, judge: &Judge) -> String {
        let index = judge.at(self.key);
        let at = Locator::new(self.key.file.path(judge.db), &index.source)
            .locate(index[self.key.node].range);
        format!("{}:{}", at.path, at.line)
    }

    pub(super) fn receivers(&self, judge: &Judge, effort: Effort) -> Values {
        self.receiver.map_or_else(
            || Value::Module(Module(self.key.file)).into(),
            |receiver| judge.with_effort(effort, || judge.eval(receiver)),
        )
    }

    pub(super) fn is_on_owner(&self, judge: &Judge) -> bool {
        judge.with_effort(judge.speculative_effort(), || {
            judge.is_owned_by(&self.receivers(judge, judge.speculative_effort()))
        })
    }

    /// Whether the receiver is a module that has the target only for its own use. In a large
    /// workspace, so many do that it is no evidence.
    pub(super) fn only_imports_target(&self, judge: &Judge) -> bool {
        let exports = |module: Module| {
            !module.is_namespace(judge.db)
                && judge.outline(module.0).exports.is_some()
                && judge.star_exports(module, judge.name)
        };
        let is_user = |receiver: &Value| {
            let Value::Module(module) = *receiver else { return false };
            !judge.family.has_scope(module.0.scope(ScopeId::MODULE)) && !exports(module)
        };
        let is_own_globals = self.receiver.is_none();
        !is_own_globals
            && judge.speculative_effort() == Effort::Local
            && self.receivers(judge, Effort::Local).known.iter().all(is_user)
    }

    /// Whether a module's `__getattr__` fetches here from whichever module its table names.
    pub(super) fn is_lazy_export(&self, judge: &Judge) -> bool {
        let (receivers, index) = (self.receivers(judge, Effort::Local), judge.at(self.key));
        let function = index.enclosing_function(index[self.key.node].scope);
        judge.family.is_global
            && function.is_some_and(|function| {
                index.scope_name(function) == Some("__getattr__")
                    && index.owner(function) == ScopeId::MODULE
            })
            && (receivers.open || receivers.known.contains(&Value::AnyModule))
    }
}
