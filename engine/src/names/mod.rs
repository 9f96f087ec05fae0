//! What a name refers to, by Python's rules for scopes, imports and inheritance.
//!
//! Nothing here follows a value. Only the search for subclasses that flow uses has a budget.

mod ancestry;
mod classes;
mod denotation;
mod facades;
mod fixtures;
mod former;
mod imports;
mod libraries;
mod options;
mod provenance;
mod qualified;
mod relations;
mod search_path;
mod subclasses;
mod symbols;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use ruff_python_ast::name::Name;
use rustc_hash::FxHashMap;

pub(crate) use classes::{Record, declaring_classes};
pub(crate) use former::{Former, FormerHome, FormerModule, FormerName, Renamed};
pub(crate) use imports::{is_aliased, is_builtin};
pub(crate) use libraries::{
    compiled_has, declared_in_library, declarer, imported_packages, is_named_in_code, takers,
};
pub(crate) use options::entry_of;

pub(crate) use relations::{App, history_of};
pub(crate) use search_path::is_imported;
pub(crate) use subclasses::{all_subclasses, subclasses_within_budget};
pub(crate) use symbols::{NodeRef, ScopeRef, Symbol};

use crate::db::{Db, File, Place};
use crate::index::{Index, facts, file_index, interface};
use crate::workspace::{Layout, layout};

/// Which answers come from salsa. The query behind one works with less, and follows cyclic code in
/// its own memos, so that no salsa cycle can make an answer depend on which thread came first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sharing {
    Nothing,
    Exports,
    Ancestries,
}

/// One query's view of the names.
pub(crate) struct Names<'db> {
    pub(crate) db: &'db dyn Db,
    pub(crate) layout: &'db Layout,
    former: &'db Former,
    sharing: Sharing,
    /// Whether the query's answer may hold an offset, and so depends on more than the [`facts`].
    has_offsets: bool,
    /// Each file that was read, and whether its function bodies were.
    indexes: RefCell<FxHashMap<File, (&'db Index, bool)>>,
    /// The one of those that was read last, which is most often the next.
    last: Cell<Option<(File, &'db Index, bool)>>,
    ancestries: RefCell<FxHashMap<ScopeRef, Arc<ancestry::Ancestry>>>,
    globals: RefCell<FxHashMap<(File, Name), imports::Symbols>>,
}

impl<'db> Names<'db> {
    pub(crate) fn new(db: &'db dyn Db, former: &'db Former) -> Self {
        Self {
            db,
            layout: layout(db),
            former,
            sharing: Sharing::Ancestries,
            has_offsets: true,
            indexes: RefCell::default(),
            last: Cell::new(None),
            ancestries: RefCell::default(),
            globals: RefCell::default(),
        }
    }

    /// For a query whose answer holds nodes and scopes, but no offset and no line.
    pub(crate) fn without_offsets(db: &'db dyn Db, former: &'db Former) -> Self {
        Self { has_offsets: false, ..Self::new(db, former) }
    }

    /// Works everything out itself, and so knows which files its answers rest on.
    pub(crate) fn unshared(db: &'db dyn Db, former: &'db Former) -> Self {
        Self { sharing: Sharing::Nothing, ..Self::new(db, former) }
    }

    #[inline]
    fn read(&self, file: File, bodies: bool) -> &'db Index {
        match self.last.get() {
            Some((last, index, read_bodies)) if last == file && (read_bodies || !bodies) => index,
            _ => self.read_another(file, bodies),
        }
    }

    fn read_another(&self, file: File, bodies: bool) -> &'db Index {
        if let Some(&(index, read_bodies)) = self.indexes.borrow().get(&file)
            && (read_bodies || !bodies)
        {
            self.last.set(Some((file, index, read_bodies)));
            return index;
        }
        self.db.unwind_if_cancelled();
        let index = match (bodies, self.has_offsets) {
            (false, _) => interface(self.db, file),
            (true, false) => facts(self.db, file),
            (true, true) => file_index(self.db, file),
        };
        self.indexes.borrow_mut().insert(file, (index, bodies));
        self.last.set(Some((file, index, bodies)));
        index
    }

    /// All of a file's index.
    pub(crate) fn index(&self, file: File) -> &'db Index {
        self.read(file, true)
    }

    /// A file's index, for looking outside its function bodies.
    pub(crate) fn interface(&self, file: File) -> &'db Index {
        self.read(file, false)
    }

    /// The index that holds `node`.
    pub(crate) fn for_node(&self, node: NodeRef) -> &'db Index {
        let index = self.interface(node.file);
        if index.node_is_in_body(node.node) { self.index(node.file) } else { index }
    }

    /// The index that holds `scope`, for its header or, if it is no function, its variables.
    pub(crate) fn for_scope(&self, scope: ScopeRef) -> &'db Index {
        let index = self.interface(scope.file);
        if index.scope_is_in_body(scope.scope) { self.index(scope.file) } else { index }
    }

    pub(crate) fn in_workspace(&self, file: File) -> bool {
        file.place(self.db) == Place::Workspace
    }

    /// A function or class as a message names it.
    pub(crate) fn title(&self, scope: ScopeRef) -> String {
        match self.for_scope(scope).qualified_name(scope.scope) {
            name if name.is_empty() => self.layout.module_of(self.db, scope.file).name(self.db),
            name => name,
        }
    }

    /// `name` in `scope`, as a target spells it.
    pub(crate) fn target_name(&self, scope: ScopeRef, name: &str) -> String {
        let module = self.layout.module_of(self.db, scope.file).name(self.db);
        match self.for_scope(scope).qualified_name(scope.scope) {
            owner if owner.is_empty() => format!("{module}:{name}"),
            owner => format!("{module}:{owner}.{name}"),
        }
    }

    /// The file and line of `at`, as a message gives them.
    pub(crate) fn place(&self, at: NodeRef) -> String {
        let (index, path) = (file_index(self.db, at.file), at.file.path(self.db));
        let line = index.line(path, index[at.node].range.start());
        match at.file.place(self.db) {
            Place::Workspace => format!("{path}:{line}"),
            // Where a library is installed is the machine's affair, and no part of a report.
            _ => format!("{}:{line}", self.db.shared().library.shorten(path)),
        }
    }
}
