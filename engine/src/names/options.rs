//! What a class tells its library: `Meta.db_table`, `model_config.frozen`, a keyword of its header.

use super::{Names, NodeRef, ScopeRef};
use crate::index::{Bound, Index, Kind, NodeId};
use crate::libraries::fits;

/// The value under `key` in a dict display, or in the keywords of a call.
pub(crate) fn entry_of(index: &Index, mapping: NodeId, key: &str) -> Option<NodeId> {
    let Kind::Dict(items) = index[mapping].kind else { return index.keyword(mapping, key) };
    index[items].iter().find_map(|&item| match index[item].kind {
        Kind::Pair { key: written, value } if index.string(written) == Some(key) => Some(value),
        _ => None,
    })
}

/// Whether `find` has the value that `wanted` asks for, as `key` or `key=text`.
fn has_value(
    names: &Names,
    wanted: &str,
    find: impl Fn(&str) -> Option<NodeRef>,
) -> Option<NodeRef> {
    let (key, text) = wanted.split_once('=').unwrap_or((wanted, "*"));
    find(key).filter(|&at| fits(text, names.text_of(at)))
}

impl<'db> Names<'db> {
    /// A string's value, or any other expression's source.
    pub(crate) fn text_of(&self, at: NodeRef) -> &'db str {
        let index = self.for_node(at);
        index.string(at.node).unwrap_or_else(|| index.text(index[at.node].range))
    }

    /// The value that the body or the header of `class` gives to the option `wanted`.
    pub(crate) fn option(&self, class: ScopeRef, wanted: &str) -> Option<NodeRef> {
        has_value(self, wanted, |path| self.option_at(class, path))
    }

    /// Likewise, or that the nearest ancestor does.
    pub(crate) fn inherited_option(&self, class: ScopeRef, wanted: &str) -> Option<NodeRef> {
        let ancestry = self.ancestry(class);
        has_value(self, wanted, |path| {
            ancestry.order.iter().find_map(|&it| self.option_at(it, path))
        })
    }

    /// The argument of `call` that `wanted` asks for: a keyword, or `0` for a leading string.
    pub(crate) fn given(&self, call: NodeRef, wanted: &str) -> Option<NodeRef> {
        let index = self.for_node(call);
        let is_text =
            |&it: &NodeId| matches!(index[it].kind, Kind::Str { .. } | Kind::Formatted(_));
        let argument = |key: &str| match key.parse() {
            Ok(position) => index
                .positional(call.node, position)
                .filter(|it| is_text(it) || wanted.ends_with("=*")),
            Err(_) => index.keyword(call.node, key).filter(|&it| index[it].kind != Kind::None),
        };
        has_value(self, wanted, |key| argument(key).map(|it| call.file.node(it)))
    }

    fn option_at(&self, class: ScopeRef, path: &str) -> Option<NodeRef> {
        let index = self.for_scope(class);
        let (first, rest) = path.split_once('.').unwrap_or((path, ""));
        let Some(binding) = index.bindings_named(class.scope, first).last() else {
            let keyword = |&it: &NodeId| match index[it].kind {
                Kind::Keyword { name, value } if &index[name] == path => {
                    Some(class.file.node(value))
                }
                _ => None,
            };
            return index[index[class.scope].bases].iter().find_map(keyword);
        };
        let found = match binding.bound {
            Bound::Value(value) => {
                rest.split_terminator('.').try_fold(value, |it, key| entry_of(index, it, key))
            }
            Bound::Class(inner) if !rest.is_empty() => {
                return self.inherited_option(class.file.scope(inner), rest);
            }
            _ => rest.is_empty().then_some(binding.node),
        };
        found.map(|it| class.file.node(it))
    }
}
