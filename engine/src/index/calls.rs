//! Calls and their arguments.

use ruff_text_size::TextRange;

use super::model::*;

impl Index {
    /// What `node` calls, or `node` itself if it is no call.
    pub(crate) fn callee(&self, node: NodeId) -> NodeId {
        match self[node].kind {
            Kind::Call { func, .. } => func,
            _ => node,
        }
    }

    /// The last name of what `node` calls, or of `node` itself if it is no call.
    pub(crate) fn callee_name(&self, node: NodeId) -> Option<&str> {
        self.name_of(self.callee(node))
    }

    /// What stands before the dot of an attribute.
    pub(crate) fn receiver(&self, node: NodeId) -> Option<NodeId> {
        if let Kind::Attr { value, .. } = self[node].kind { Some(value) } else { None }
    }

    /// The attributes that are read on `node`, each on the one before.
    pub(crate) fn attributes_on(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let outer = |&it: &NodeId| {
            self.parent(it).filter(|&it| matches!(self[it].kind, Kind::Attr { ctx: Ctx::Load, .. }))
        };
        std::iter::successors(outer(&node), outer)
    }

    /// The whole expression that `node` is a part of.
    pub(crate) fn outermost(&self, node: NodeId) -> NodeId {
        std::iter::successors(Some(node), |&it| self.parent(it)).last().unwrap_or(node)
    }

    /// Where `scope` first defines `name`, or else the start of the file.
    pub(crate) fn defined_at(&self, scope: ScopeId, name: &str) -> TextRange {
        self.definition(scope, name).map(|it| self[it].range).unwrap_or_default()
    }

    /// The calls of anything whose last name is one of `names`.
    pub(crate) fn calls_of<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = NodeId> + 'a {
        names
            .iter()
            .flat_map(|name| self.nodes_named(name))
            .filter_map(|callee| self.call_of(callee))
    }

    pub(crate) fn arguments(&self, call: NodeId) -> &[NodeId] {
        match self[call].kind {
            Kind::Call { args, .. } => &self[args],
            _ => &[],
        }
    }

    /// The argument of `call` at `position`, unless unpacking hides it.
    pub(crate) fn positional(&self, call: NodeId, position: usize) -> Option<NodeId> {
        let plain = |arg: &NodeId| {
            !matches!(self[*arg].kind, Kind::Star(_) | Kind::DoubleStar(_) | Kind::Keyword { .. })
        };
        self.arguments(call).iter().copied().take_while(plain).nth(position)
    }

    pub(crate) fn keyword(&self, call: NodeId, label: &str) -> Option<NodeId> {
        self.arguments(call).iter().find_map(|&arg| match self[arg].kind {
            Kind::Keyword { name, value } if &self[name] == label => Some(value),
            _ => None,
        })
    }

    /// The argument of `call` for the parameter at `position` that is named `label`.
    pub(crate) fn argument(&self, call: NodeId, position: usize, label: &str) -> Option<NodeId> {
        self.positional(call, position).or_else(|| self.keyword(call, label))
    }

    /// What `argument` passes, with or without a keyword.
    pub(crate) fn passed(&self, argument: NodeId) -> NodeId {
        if let Kind::Keyword { value, .. } = self[argument].kind { value } else { argument }
    }

    /// The call that has `node` as an argument, by position or by keyword.
    pub(crate) fn call_taking(&self, node: NodeId) -> Option<NodeId> {
        let parent = self.parent(node)?;
        match self[parent].kind {
            Kind::Call { func, .. } if func != node => Some(parent),
            Kind::Keyword { .. } => self.call_taking(parent),
            _ => None,
        }
    }

    /// The call that calls `node`.
    pub(crate) fn call_of(&self, node: NodeId) -> Option<NodeId> {
        self.parent(node)
            .filter(|&parent| matches!(self[parent].kind, Kind::Call { func, .. } if func == node))
    }

    /// The list, tuple or set that holds `node`, or else `node`.
    pub(crate) fn or_its_sequence(&self, node: NodeId) -> NodeId {
        self.parent(node)
            .filter(|&parent| matches!(self[parent].kind, Kind::Sequence(..)))
            .unwrap_or(node)
    }
}
