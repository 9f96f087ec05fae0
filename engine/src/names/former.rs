//! Names that a rename has already replaced.
//!
//! To find stale uses, `Names` acts as if each renamed definition still had its old name
//! too. A real binding of the old name always comes first.

use ruff_python_ast::name::Name;

use super::{Names, ScopeRef, Symbol};
use crate::db::File;
use crate::index::ScopeId;
use crate::pack::path;
use crate::workspace::Module;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Former {
    pub(crate) names: Vec<FormerName>,
    pub(crate) modules: Vec<FormerModule>,
    pub(crate) homes: Vec<FormerHome>,
    /// Whether the names are a library's, and not the workspace's own.
    pub(crate) in_library: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FormerName {
    pub(crate) old: Name,
    pub(crate) new: Name,
    /// The family that has the new name now.
    pub(crate) symbols: Vec<Symbol>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FormerModule {
    /// The dotted name that it had.
    pub(crate) old: String,
    pub(crate) module: Module,
}

/// A symbol that has `left` a module. There it is a symbol of its own, with the moved one's value,
/// so that code which already uses its new `home` is no stale use.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FormerHome {
    pub(crate) left: Module,
    pub(crate) old: Name,
    pub(crate) home: Module,
    pub(crate) new: Name,
}

impl Former {
    pub(crate) const NONE: &Self =
        &Self { names: Vec::new(), modules: Vec::new(), homes: Vec::new(), in_library: false };

    pub(crate) fn is_empty(&self) -> bool {
        self == Self::NONE
    }
}

impl<'db> Names<'db> {
    pub(super) fn successors(&self, old: &str) -> impl Iterator<Item = &'db FormerName> {
        self.former.names.iter().filter(move |former| former.old == old)
    }

    /// Where `name` has gone, if it has left the module `scope`.
    pub(crate) fn new_home(&self, scope: ScopeRef, name: &str) -> Option<&'db FormerHome> {
        let left = self
            .former
            .homes
            .iter()
            .find(|it| it.old == name && it.left.0.scope(ScopeId::MODULE) == scope);
        left.filter(|_| !self.for_scope(scope).declares(scope.scope, name))
    }

    pub(crate) fn former(&self) -> &'db Former {
        self.former
    }

    pub(crate) fn is_following_library(&self) -> bool {
        self.former.in_library
    }

    /// Whether `class` may inherit from any class of an outlined library, for all that can be seen.
    pub(crate) fn derives_from_outline(&self, class: ScopeRef) -> bool {
        let (ancestry, library) = (self.ancestry(class), &self.db.shared().library);
        ancestry.order.iter().any(|it| Module(it.file).is_outline(self.db))
            || ancestry.unresolved.iter().any(|base| library.is_outlined(path::top(base)))
    }

    /// The workspace files that the answers so far rest on.
    pub(crate) fn workspace_files_read(&self) -> Vec<File> {
        self.indexes.borrow().keys().copied().filter(|&file| self.in_workspace(file)).collect()
    }

    /// What `name` is called in `scope` today.
    pub(crate) fn current_name<'a>(&self, scope: ScopeRef, name: &'a str) -> &'a str
    where
        'db: 'a,
    {
        let renamed =
            self.successors(name).find(|former| former.symbols.contains(&Symbol::In(scope)));
        renamed
            .filter(|_| !self.for_scope(scope).declares(scope.scope, name))
            .map_or(name, |former| &former.new)
    }

    /// The module that `name` used to be, in `package` or at the top level.
    pub(crate) fn former_module(&self, package: Option<Module>, name: &str) -> Option<Module> {
        let was_here = |old: &str| match (old.rsplit_once('.'), package) {
            (None, None) => old == name,
            (Some((parent, leaf)), Some(package)) if leaf == name => {
                package.name(self.db) == parent
                    || self
                        .former
                        .modules
                        .iter()
                        .any(|moved| moved.module == package && moved.old == parent)
            }
            _ => false,
        };
        self.former.modules.iter().find(|moved| was_here(&moved.old)).map(|moved| moved.module)
    }
}
