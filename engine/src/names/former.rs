//! Names that a rename has already replaced.
//!
//! To find stale uses, `Names` acts as if each renamed definition still had its old name
//! too. A real binding of the old name always comes first.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use ruff_python_ast::name::Name;
use rustc_hash::FxBuildHasher;

use super::{Names, ScopeRef, Symbol};
use crate::db::File;
use crate::index::ScopeId;
use crate::pack::path;
use crate::workspace::Module;

/// It is a key of every query about names or values, so it is cheap to clone, hash and compare.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Former {
    table: Option<Arc<Table>>,
    /// The dotted name of an entry that does not count.
    ignored: Option<Arc<str>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Renamed {
    pub(crate) names: Vec<FormerName>,
    pub(crate) modules: Vec<FormerModule>,
    pub(crate) homes: Vec<FormerHome>,
    /// Whether the names are a library's, and not the workspace's own.
    pub(crate) in_library: bool,
}

/// Each list is sorted by the last part of the old name.
#[derive(Debug, PartialEq, Eq)]
struct Table {
    digest: u64,
    renamed: Renamed,
}

impl Hash for Table {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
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
    /// The module that has the old name now, only to hand on the new one.
    pub(crate) stand_in: Option<Module>,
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

fn leaf(dotted: &str) -> &str {
    dotted.rsplit(['.', ':']).next().unwrap_or(dotted)
}

impl From<Renamed> for Former {
    fn from(mut renamed: Renamed) -> Self {
        if renamed == Renamed::default() {
            return Self::default();
        }
        renamed.names.sort_by(|a, b| a.old.cmp(&b.old));
        renamed.homes.sort_by(|a, b| a.old.cmp(&b.old));
        renamed.modules.sort_by(|a, b| leaf(&a.old).cmp(leaf(&b.old)));
        let table = Table { digest: FxBuildHasher.hash_one(&renamed), renamed };
        Self { table: Some(Arc::new(table)), ignored: None }
    }
}

impl Former {
    pub(crate) const NONE: &Self = &Self { table: None, ignored: None };

    pub(crate) fn is_empty(&self) -> bool {
        self.table.is_none()
    }

    pub(crate) fn is_in_library(&self) -> bool {
        self.renamed().in_library
    }

    /// As if what was called `dotted` had not been renamed.
    pub(crate) fn without(&self, dotted: &str) -> Self {
        Self { table: self.table.clone(), ignored: Some(dotted.into()) }
    }

    fn ignores(&self, old: &str) -> bool {
        self.ignored.as_ref().is_some_and(|it| old.ends_with(leaf(it)))
    }

    pub(crate) fn modules(&self) -> &[FormerModule] {
        &self.renamed().modules
    }

    fn renamed(&self) -> &Renamed {
        static NOTHING: Renamed = Renamed {
            names: Vec::new(),
            modules: Vec::new(),
            homes: Vec::new(),
            in_library: false,
        };
        self.table.as_ref().map_or(&NOTHING, |table| &table.renamed)
    }

    fn modules_called(&self, name: &str) -> impl Iterator<Item = &FormerModule> + use<'_> {
        let all = self.modules();
        let rest = &all[all.partition_point(|it| leaf(&it.old) < name)..];
        let called = &rest[..rest.partition_point(|it| leaf(&it.old) == name)];
        called.iter().filter(|it| self.ignored.as_deref() != Some(&it.old))
    }
}

impl<'db> Names<'db> {
    pub(super) fn successors(&self, old: &str) -> impl Iterator<Item = &'db FormerName> {
        let all = if self.former.ignores(old) { &[] } else { &self.former.renamed().names[..] };
        all[all.partition_point(|it| it.old.as_str() < old)..]
            .iter()
            .take_while(move |it| it.old == old)
    }

    /// Where `name` has gone, if it has left the module `scope`.
    pub(crate) fn new_home(&self, scope: ScopeRef, name: &str) -> Option<&'db FormerHome> {
        let all = &self.former.renamed().homes;
        let mut called = all[all.partition_point(|it| it.old.as_str() < name)..]
            .iter()
            .take_while(|it| it.old == name);
        let left = called.find(|it| it.left.0.scope(ScopeId::MODULE) == scope);
        left.filter(|_| {
            !self.former.ignores(name) && !self.for_scope(scope).declares(scope.scope, name)
        })
    }

    pub(crate) fn former(&self) -> &'db Former {
        self.former
    }

    pub(crate) fn is_following_library(&self) -> bool {
        self.former.is_in_library()
    }

    /// Whether `class` may inherit from any class of an outlined library, for all that can be seen.
    pub(crate) fn derives_from_outline(&self, class: ScopeRef) -> bool {
        let (ancestry, library) = (self.ancestry(class), &self.db.shared().library);
        ancestry.order.iter().any(|it| Module(it.file).is_outline(self.db))
            || ancestry.unresolved.iter().any(|base| library.is_outlined(path::top(base)))
    }

    /// The workspace files that the answers so far rest on, if none of them was shared.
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

    /// The module that `found` only stands in for, or else `found`.
    pub(crate) fn past_stand_in(&self, found: Module) -> Module {
        let name = crate::workspace::paths::name(found.stem(self.db));
        let mut all = self.former.modules_called(name);
        all.find(|it| it.stand_in == Some(found)).map_or(found, |it| it.module)
    }

    /// The module that `name` used to be, in `package` or at the top level.
    pub(crate) fn former_module(&self, package: Option<Module>, name: &str) -> Option<Module> {
        let was_here = |old: &str| match (old.rsplit_once('.'), package) {
            (None, None) => true,
            (Some((parent, _)), Some(package)) => {
                package.name(self.db) == parent
                    || self
                        .former
                        .modules_called(leaf(parent))
                        .any(|moved| moved.module == package && moved.old == parent)
            }
            _ => false,
        };
        self.former
            .modules_called(name)
            .find(|moved| was_here(&moved.old))
            .map(|moved| moved.module)
    }
}
