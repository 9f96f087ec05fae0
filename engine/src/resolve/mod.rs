//! The resolver: what each identifier refers to, and whether that is the target.
//!
//! A [`Resolver`] is scratch space for one query. It reads other files through salsa, and keeps
//! its own memos, so that recursion through cyclic code needs no salsa cycles and gives the same
//! answer at any thread count.

mod annotations;
mod attributes;
mod borrowing;
mod callers;
mod calls;
mod classes;
mod containers;
mod delivery;
mod escapes;
mod eval;
mod facades;
mod families;
mod fixtures;
mod former;
mod infer;
mod judge;
mod keywords;
mod members;
mod memo;
mod mocks;
mod names;
mod positions;
mod protocols;
mod qualified;
mod rivals;
mod targets;
mod trace;
mod value;
mod verdict;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use ruff_python_ast::name::Name;
use rustc_hash::FxHashMap;

pub(crate) use attributes::outside_stores;
pub(crate) use classes::Record;
pub(crate) use escapes::{exposure, unpacks_unseen};
pub(crate) use families::{Family, Subject, declaring_classes, family};
pub(crate) use former::{Former, FormerHome, FormerModule, FormerName};
pub(crate) use infer::InferenceSettings;
pub(crate) use judge::Judge;
pub(crate) use names::is_builtin;
pub(crate) use rivals::option_spelling;
pub(crate) use targets::{Named, Problem};
pub(crate) use trace::Sink;
pub(crate) use value::{Exactness, NodeRef, ScopeRef, Symbol, Value, Values};
pub(crate) use verdict::{Form, Tally, Verdict};

use crate::db::{Db, File, Place};
use crate::index::{Index, file_index, interface};
use crate::scan::{Among, files_with};
use crate::workspace::{Layout, layout};

/// How many steps one question may take, which bounds the time that any site costs.
const FUEL: u32 = 20_000;

/// How many steps one file may take before flow's fuel for its further questions is quartered,
/// and again after each as many.
const FILE_FUEL: u32 = 10 * FUEL;

/// The steps that looking through one file counts as.
const STEPS_PER_FILE: u32 = 20;

/// In a workspace with more Python files, flow searches only for sites that spell the name.
const LARGE_WORKSPACE: usize = 1500;

/// Flow gives up on a name that more files than this mention.
const MAX_FILES_FOLLOWED: usize = 120;

/// How hard a resolver tries. Each level is asked only about what the one before left open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Effort {
    /// Follow names, imports, annotations and returns, but search for nothing.
    Local,
    /// Ask ty about the expression itself, and otherwise as `Local`.
    Types,
    /// Search the workspace for call sites, assignments and subclasses.
    Flow,
    /// Flow, with ty's help wherever it loses track.
    FlowWithTypes,
}

pub(crate) struct Resolver<'db> {
    pub(crate) db: &'db dyn Db,
    pub(crate) layout: &'db Layout,
    former: &'db Former,
    effort: Cell<Effort>,
    fuel: Cell<u32>,
    spent: Cell<u32>,
    /// Each file that was read, and whether its function bodies were.
    indexes: RefCell<FxHashMap<File, (&'db Index, bool)>>,
    ancestries: RefCell<FxHashMap<ScopeRef, Rc<classes::Ancestry>>>,
    globals: RefCell<FxHashMap<(File, Name), names::Symbols>>,
    callers: RefCell<FxHashMap<(ScopeRef, Effort), Rc<callers::Callers>>>,

    memo: RefCell<memo::Memo>,
}

impl<'db> Resolver<'db> {
    pub(crate) fn new(db: &'db dyn Db, former: &'db Former) -> Self {
        Self {
            db,
            layout: layout(db),
            former,
            effort: Cell::new(Effort::Local),
            fuel: Cell::new(FUEL),
            spent: Cell::new(0),
            indexes: RefCell::default(),
            ancestries: RefCell::default(),
            globals: RefCell::default(),
            callers: RefCell::default(),

            memo: RefCell::default(),
        }
    }

    /// Asks one question, with fresh fuel.
    pub(crate) fn with_effort<T>(&self, effort: Effort, ask: impl FnOnce() -> T) -> T {
        let fuel = if effort < Effort::Flow {
            FUEL
        } else {
            FUEL.checked_shr(2 * (self.spent.get() / FILE_FUEL)).unwrap_or(0)
        };
        let outer = (self.effort.replace(effort), self.fuel.replace(fuel));
        let answer = ask();
        self.effort.set(outer.0);
        self.fuel.set(outer.1);
        answer
    }

    /// Takes one step's fuel, if there is any.
    fn step(&self) -> bool {
        self.spend(1)
    }

    fn spend(&self, steps: u32) -> bool {
        let left = self.fuel.replace(self.fuel.get().saturating_sub(steps));
        self.spent.set(self.spent.get().saturating_add(steps.min(left)));
        left >= steps
    }

    /// The effort for a place that does not spell the name, and only might reach the target.
    pub(crate) fn speculative_effort(&self) -> Effort {
        if self.layout.sources().len() > LARGE_WORKSPACE { Effort::Local } else { Effort::Flow }
    }

    fn read(&self, file: File, bodies: bool) -> &'db Index {
        if let Some(&(index, read_bodies)) = self.indexes.borrow().get(&file)
            && (read_bodies || !bodies)
        {
            return index;
        }
        self.db.unwind_if_cancelled();
        let index = if bodies { file_index(self.db, file) } else { interface(self.db, file) };
        self.indexes.borrow_mut().insert(file, (index, bodies));
        index
    }

    /// All of a file's index.
    pub(crate) fn index(&self, file: File) -> &'db Index {
        self.read(file, true)
    }

    /// A file's index, for looking outside its function bodies.
    pub(crate) fn outline(&self, file: File) -> &'db Index {
        self.read(file, false)
    }

    /// The index that holds `node`.
    pub(crate) fn at(&self, node: NodeRef) -> &'db Index {
        let index = self.outline(node.file);
        if index.node_is_in_body(node.node) { self.index(node.file) } else { index }
    }

    /// The index that holds `scope`, for its header or, if it is no function, its variables.
    pub(crate) fn of(&self, scope: ScopeRef) -> &'db Index {
        let index = self.outline(scope.file);
        if index.scope_is_in_body(scope.scope) { self.index(scope.file) } else { index }
    }

    pub(crate) fn is_ours(&self, file: File) -> bool {
        file.place(self.db) == Place::Workspace
    }

    /// The Python files that mention `word`, if the effort allows a search and they are few enough.
    fn search(&self, word: &str) -> Option<&'db [File]> {
        let files = (self.effort.get() >= Effort::Flow && self.spend(5 * STEPS_PER_FILE))
            .then(|| files_with(self.db, word, Among::Code))?;
        (files.len() <= MAX_FILES_FOLLOWED && self.spend(files.len() as u32 * STEPS_PER_FILE)).then(
            || {
                self.db.warm(files, |db, file| {
                    file_index(db, *file);
                });
                files
            },
        )
    }

    /// A function or class as a message names it.
    pub(crate) fn title(&self, scope: ScopeRef) -> String {
        match self.of(scope).qualified_name(scope.scope) {
            name if name.is_empty() => self.layout.module_of(self.db, scope.file).name(self.db),
            name => name,
        }
    }

    /// `name` in `scope`, as a target spells it.
    pub(crate) fn target_name(&self, scope: ScopeRef, name: &str) -> String {
        let module = self.layout.module_of(self.db, scope.file).name(self.db);
        match self.of(scope).qualified_name(scope.scope) {
            owner if owner.is_empty() => format!("{module}:{name}"),
            owner => format!("{module}:{owner}.{name}"),
        }
    }
}
