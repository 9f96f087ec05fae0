//! Families: the symbols that must take a new name together.

mod constructors;
mod definitions;
mod members;
mod positions;
mod protocols;
mod shorthand;
mod targets;

pub(crate) use constructors::is_only_declared;
pub(crate) use definitions::Defined;
pub(crate) use protocols::{satisfies, uses_of_instances};
pub(crate) use targets::{Finder, Named, Problem};

use ruff_python_ast::name::Name;
use rustc_hash::FxHashSet;

use crate::budget::Limit;
use crate::db::{Db, File};
use crate::flow::Flow;
use crate::index::{Bound, ImportForm, ScopeId, ScopeKind, file_index};

use crate::names::{Former, Names, ScopeRef, Symbol};
use crate::scan::{Among, files_with};
use crate::workspace::{Module, is_generated};

/// One old name and the symbols that a request gives one new name.
#[salsa::interned(debug)]
pub(crate) struct Subject<'db> {
    pub(crate) name: Name,
    pub(crate) seeds: Vec<Symbol>,
    pub(crate) former: Former,
    #[returns(copy)]
    pub(crate) strict: bool,
}

/// It holds no offsets, so an edit that leaves the family as it is goes no further.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Family {
    pub(crate) symbols: Vec<Symbol>,
    set: FxHashSet<Symbol>,
    /// The classes that have the name as a member.
    pub(crate) classes: Vec<ScopeRef>,
    /// The functions that have it as a parameter that takes a keyword.
    pub(crate) functions: Vec<ScopeRef>,
    /// Whether it is a module, or a module's variable.
    pub(crate) is_global: bool,
    /// The file that alone can mention it, if it is a local.
    pub(crate) only_in: Option<File>,
    /// Why it is not the workspace's to rename.
    pub(crate) external: Option<String>,
    /// Definitions that may have to keep their name, or to take the new one, and why.
    pub(crate) doubts: Vec<(ScopeRef, String)>,
    /// The limit that kept it from being worked out in full.
    pub(crate) limit: Option<Limit>,
}

impl Family {
    pub(crate) fn has(&self, symbol: &Symbol) -> bool {
        self.set.contains(symbol)
    }

    /// Whether it can stand after a dot.
    pub(crate) fn is_attribute(&self) -> bool {
        self.is_global || !self.classes.is_empty()
    }

    pub(crate) fn has_scope(&self, scope: ScopeRef) -> bool {
        self.has(&Symbol::In(scope))
    }

    pub(crate) fn scopes(&self) -> impl Iterator<Item = ScopeRef> {
        self.symbols
            .iter()
            .filter_map(|symbol| if let Symbol::In(scope) = symbol { Some(*scope) } else { None })
    }

    pub(crate) fn modules(&self) -> impl Iterator<Item = crate::workspace::Module> {
        self.symbols.iter().filter_map(|symbol| {
            if let Symbol::Module(module) = symbol { Some(*module) } else { None }
        })
    }
}

#[salsa::tracked]
pub(crate) fn family<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Family {
    let flow = Flow::new(db, subject.former(db));
    let mut growth = Growth {
        flow: &flow,
        subject,
        name: subject.name(db),
        family: Family::default(),
        visited: 0,
        joined: FxHashSet::default(),
    };
    subject.seeds(db).iter().for_each(|seed| growth.join(seed.clone()));
    let grown = flow.checked(|| {
        while growth.visited < growth.family.symbols.len() {
            while let Some(symbol) = growth.family.symbols.get(growth.visited).cloned() {
                growth.visited += 1;
                growth.visit(&symbol);
            }
            growth.join_variables();
            growth.join_members();
            growth.join_constructors();
        }
    });
    growth.family.limit = grown.err();
    tracing::debug!(name = %growth.name, symbols = growth.family.symbols.len(), "found a family");
    growth.finish()
}

/// For each variable of `file` that has several origins, those origins.
#[salsa::tracked]
fn merged_origins<'db>(db: &'db dyn Db, subject: Subject<'db>, file: File) -> Vec<Vec<Symbol>> {
    let (index, name) = (file_index(db, file), subject.name(db));
    let names = Names::new(db, subject.former(db));
    let mut scopes: Vec<_> = index.bindings_of(&[name]).map(|binding| binding.scope).collect();
    let lone_import = matches!(scopes[..], [ScopeId::MODULE]);
    if index.imports.iter().any(|import| import.form == ImportForm::Star) {
        scopes.insert(0, ScopeId::MODULE);
    } else if lone_import {
        // One binding merges nothing that its source does not merge itself.
        return Vec::new();
    }
    scopes.dedup();
    let origins = scopes
        .into_iter()
        .filter(|&scope| index[scope].kind != ScopeKind::Doctest)
        .map(|scope| names.origins(file.scope(scope), name));
    origins.filter(|origins| origins.len() > 1).map(|origins| origins.into_vec()).collect()
}

struct Growth<'r, 'db> {
    flow: &'r Flow<'db>,
    subject: Subject<'db>,
    name: &'db Name,
    family: Family,
    visited: usize,
    /// The classes whose declarations have all been joined.
    joined: FxHashSet<ScopeRef>,
}

impl<'db> Growth<'_, 'db> {
    fn join(&mut self, symbol: Symbol) {
        // A pack speaks for its own library, and not for one that code imports in its place.
        let is_unrelated = || match symbol {
            Symbol::In(scope) => {
                !self.flow.names.in_workspace(scope.file) && scope.scope == ScopeId::MODULE
            }
            _ => true,
        };
        if self.flow.names.is_following_library()
            && is_unrelated()
            && !self.subject.seeds(self.flow.db).contains(&symbol)
        {
            return;
        }
        if self.family.set.insert(symbol.clone()) {
            self.family.symbols.push(symbol);
        }
    }

    fn doubt(&mut self, scope: ScopeRef, why: String) {
        if self.family.doubts.iter().all(|(doubted, _)| *doubted != scope) {
            self.family.doubts.push((scope, why));
        }
    }

    fn files(&self) -> &'db [File] {
        files_with(self.flow.db, self.name, Among::Code)
    }

    fn visit(&mut self, symbol: &Symbol) {
        let (flow, name) = (self.flow, self.name);
        let Symbol::In(scope) = *symbol else {
            self.family.is_global = true;
            return;
        };
        let index = flow.names.for_scope(scope);
        let is_param = |function: ScopeRef| {
            flow.names
                .for_scope(function)
                .takes_keyword(function.scope, flow.names.current_name(function, name))
        };
        match index[scope.scope].kind {
            ScopeKind::Module => self.family.is_global = true,
            ScopeKind::Class => self.family.classes.push(scope),
            _ if is_param(scope) => self.family.functions.push(scope),
            _ => {}
        }
        if !flow.names.in_workspace(scope.file) {
            return;
        }
        if index[scope.scope].kind == ScopeKind::Function {
            flow.names.index(scope.file);
        }
        flow.names.origins(scope, name).into_iter().for_each(|origin| self.join(origin));
        let has_namesake =
            |other: &ScopeRef| flow.names.for_scope(*other).param(other.scope, name).is_some();
        let relatives = match index[scope.scope].kind {
            ScopeKind::Module | ScopeKind::Class => flow
                .names
                .siblings(scope)
                .into_iter()
                .chain(flow.names.across_facades(scope, name))
                .filter(|sibling| flow.names.declares(*sibling, name))
                .collect(),
            ScopeKind::Function if is_param(scope) => {
                self.alternatives(scope).into_iter().filter(|&other| is_param(other)).collect()
            }
            ScopeKind::Function if has_namesake(&scope) => {
                flow.names.siblings(scope).into_iter().filter(has_namesake).collect()
            }
            _ => Vec::new(),
        };
        for relative in relatives {
            flow.names.origins(relative, name).into_iter().for_each(|origin| self.join(origin));
        }
    }

    /// The functions that a call meant for `function` may run instead.
    fn alternatives(&mut self, function: ScopeRef) -> Vec<ScopeRef> {
        let (flow, db) = (self.flow, self.flow.db);
        let index = flow.names.for_scope(function);
        let mut found = flow.names.siblings(function);
        let owner = function.file.scope(index.owner(function.scope));
        let Some(name) = index.scope_name(function.scope).filter(|_| {
            index[owner.scope].kind != ScopeKind::Function && !flow.names.is_test(function)
        }) else {
            return found;
        };
        if ["singledispatch", "singledispatchmethod"]
            .iter()
            .any(|decorator| index.has_decorator(function.scope, decorator))
        {
            for &file in files_with(db, name, Among::Code) {
                let index = file_index(db, file);
                let registers = |&decorator: &_| {
                    index.callee_name(decorator) == Some("register")
                        && index
                            .receiver(index.callee(decorator))
                            .and_then(|generic| index.name_of(generic))
                            == Some(name)
                };
                found.extend(
                    index
                        .scope_ids()
                        .filter(|&scope| index[index[scope].decorators].iter().any(registers))
                        .map(|scope| file.scope(scope)),
                );
            }
        }
        if matches!(name, "__init__" | "__new__") {
            // One call fills both.
            found.extend(
                ["__init__", "__new__"]
                    .into_iter()
                    .flat_map(|special| flow.names.defined_in(owner, special)),
            );
            return found;
        }
        // The same seed for each member of a hierarchy spares working it out for each.
        if self.family.functions.iter().any(|&other| {
            other != function
                && flow.names.for_scope(other).scope_name(other.scope) == Some(name)
                && !self.subject.seeds(db).contains(&Symbol::In(function))
        }) {
            return found;
        }
        let overrides = family(
            db,
            Subject::new(db, Name::new(name), vec![Symbol::In(owner)], Former::default(), false),
        );
        flow.found(overrides.limit.map_or(Ok(()), Err));
        if let Some((_, why)) = overrides.doubts.iter().find(|(doubted, _)| *doubted == owner) {
            self.doubt(function, why.clone());
        }
        found.extend(overrides.scopes().flat_map(|owner| flow.names.defined_in(owner, name)));
        found
    }

    /// Joins the origins that share a variable with the family, as an import does with its
    /// fallback.
    fn join_variables(&mut self) {
        let (db, subject) = (self.flow.db, self.subject);
        let has_fixture = || {
            self.family
                .classes
                .iter()
                .flat_map(|&class| self.flow.names.defined_in(class, self.name))
                .any(|method| self.flow.names.fixture_name(method).is_some())
        };
        let is_local_import = || {
            self.family.scopes().any(|scope| {
                self.flow
                    .names
                    .for_scope(scope)
                    .bindings_named(scope.scope, self.name)
                    .iter()
                    .any(|binding| matches!(binding.bound, Bound::Import(_)))
            })
        };
        if !(self.family.is_global
            || has_fixture()
            || (self.family.symbols.len() > 1 && is_local_import()))
        {
            return;
        }
        db.warm(self.files(), |db, file| {
            merged_origins(db, subject, *file);
        });
        for origins in self.files().iter().flat_map(|&file| merged_origins(db, subject, file)) {
            if origins.iter().any(|origin| self.family.has(origin)) {
                origins.iter().for_each(|origin| self.join(origin.clone()));
            }
        }
    }

    fn finish(mut self) -> Family {
        let (flow, name) = (self.flow, self.name);
        let is_shared = self.family.is_global || !self.family.classes.is_empty();
        let foreign = |symbol| why_foreign(&flow.names, symbol, name);
        let is_special =
            is_shared && name.len() > 4 && name.starts_with("__") && name.ends_with("__");
        self.family.external = self.family.symbols.iter().find_map(foreign).or_else(|| {
            is_special.then(|| {
                format!(
                    "`{name}` is a special name, which Python and tools look up by its spelling"
                )
            })
        });
        let files: Vec<_> = self.family.scopes().map(|scope| scope.file).collect();
        self.family.only_in = files.first().copied().filter(|first| {
            !is_shared && self.family.functions.is_empty() && files.iter().all(|file| file == first)
        });
        self.family
    }
}

/// Why the workspace cannot give `symbol` another name, if it cannot.
fn why_foreign(names: &Names, symbol: &Symbol, name: &str) -> Option<String> {
    let db = names.db;
    match symbol {
        Symbol::Unresolved(path) => {
            Some(format!("`{path}` is imported from outside the workspace"))
        }
        Symbol::Module(module) if !names.in_workspace(module.0) => {
            Some(format!("the module `{}` is not part of the workspace", module.name(db)))
        }
        Symbol::In(scope) if !names.in_workspace(scope.file) => {
            Some(format!("`{}` is defined outside the workspace", names.target_name(*scope, name)))
        }
        Symbol::In(ScopeRef { file, .. }) | Symbol::Module(Module(file)) => {
            let why = "which is generated from something else that must change first";
            is_generated(db, *file)
                .then(|| format!("`{name}` is defined in {}, {why}", file.path(db)))
        }
    }
}
