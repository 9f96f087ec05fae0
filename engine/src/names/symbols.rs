//! Places in the program, and what a name refers to.

use std::sync::Arc;

use crate::db::File;
use crate::index::{NodeId, ScopeId};
use crate::workspace::Module;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ScopeRef {
    pub(crate) file: File,
    pub(crate) scope: ScopeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NodeRef {
    pub(crate) file: File,
    pub(crate) node: NodeId,
}

/// What a name refers to. The name itself is known from the context.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    /// The variable, member or parameter of that name in a scope.
    In(ScopeRef),
    Module(Module),
    /// What an import that does not resolve would give, by its dotted path.
    Unresolved(Arc<str>),
}

impl File {
    pub(crate) fn scope(self, scope: ScopeId) -> ScopeRef {
        ScopeRef { file: self, scope }
    }

    pub(crate) fn node(self, node: NodeId) -> NodeRef {
        NodeRef { file: self, node }
    }
}
