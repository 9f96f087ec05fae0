//! From a name, through imports, to where it is defined.

use indexmap::IndexSet;
use ruff_python_ast::name::Name;
use ruff_python_stdlib::builtins::is_python_builtin;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Former, FormerName, Names, NodeRef, ScopeRef, Sharing, Symbol};
use crate::db::{Db, File};
use crate::index::{
    Binding, Bound, Ctx, ImportForm, ImportId, Index, Kind, Resolution, ScopeId, ScopeKind,
};
use crate::scan::{Among, files_with};
use crate::workspace::Module;

pub(super) type Symbols = SmallVec<[Symbol; 2]>;

/// One look-up on its way through the imports.
#[derive(Default)]
struct Trail {
    /// The files and names that it is inside, which ends import cycles.
    open: IndexSet<(File, Name), FxBuildHasher>,
    /// Answers that lack what the open ones will add. Without them a cycle costs exponential time.
    partial: FxHashMap<(File, Name), Symbols>,
    /// How often it has come back to an open one, and how often to a partial answer.
    returns: usize,
    reuses: usize,
}

/// What other files get as the variable `name` of `file`.
#[salsa::tracked]
fn exported(db: &dyn Db, former: Former, file: File, name: Name) -> Symbols {
    /// In a long chain or ring of star imports, one look-up passes through all the others.
    #[salsa::tracked]
    fn in_all_files(db: &dyn Db, former: Former, name: Name) -> FxHashMap<File, Symbols> {
        let names = Names { sharing: Sharing::Nothing, ..Names::without_offsets(db, &former) };
        let files = files_with(db, "import *", Among::Code).iter();
        files.map(|&file| (file, names.global(file, &name))).collect()
    }
    let names = Names { sharing: Sharing::Nothing, ..Names::without_offsets(db, &former) };
    let is_long = names.stars_lead_further(file, LONG_CHAIN, &mut FxHashSet::default());
    let together =
        is_long.then(|| in_all_files(db, former.clone(), name.clone()).get(&file).cloned());
    together.flatten().unwrap_or_else(|| names.global(file, &name))
}

const LONG_CHAIN: usize = 16;

pub(crate) fn is_builtin(name: &str) -> bool {
    is_python_builtin(name, 14, false)
}

fn extend(symbols: &mut Symbols, more: impl IntoIterator<Item = Symbol>) {
    for symbol in more {
        if !symbols.contains(&symbol) {
            symbols.push(symbol);
        }
    }
}

impl<'db> Names<'db> {
    pub(crate) fn submodule(&self, package: Module, name: &str) -> Option<Module> {
        self.layout
            .submodule(self.db, package, name)
            .map(|it| self.past_stand_in(it))
            .or_else(|| self.former_module(Some(package), name))
    }

    /// The module that `import dotted` gives in `importer`.
    pub(crate) fn module_named(&self, importer: File, dotted: &str) -> Option<Module> {
        let mut names = dotted.split('.');
        let first = self.top_level(importer, names.next().filter(|name| !name.is_empty())?)?;
        names.try_fold(first, |package, name| self.submodule(package, name))
    }

    /// The module that the first `depth` components of an import's path name.
    pub(crate) fn import_prefix(
        &self,
        file: File,
        import: ImportId,
        depth: usize,
    ) -> Option<Module> {
        let index = self.interface(file);
        let import = &index[import];
        let mut names =
            index[import.parts].iter().take(depth).filter_map(|&part| index.name_of(part));
        let first = match import.level {
            0 => self.top_level(file, names.next()?)?,
            level => self.layout.relative(self.db, file, level)?,
        };
        names.try_fold(first, |package, name| self.submodule(package, name))
    }

    pub(crate) fn import_source(&self, file: File, import: ImportId) -> Option<Module> {
        self.import_prefix(file, import, usize::MAX)
    }

    /// The first `depth` components of an import's path, as they are written.
    pub(crate) fn written_path(&self, file: File, import: ImportId, depth: usize) -> String {
        let index = self.interface(file);
        let names: Vec<_> = index[index[import].parts]
            .iter()
            .take(depth)
            .filter_map(|&part| index.name_of(part))
            .collect();
        ".".repeat(index[import].level as usize) + &names.join(".")
    }

    pub(crate) fn module_symbol(&self, file: File, import: ImportId, depth: usize) -> Symbol {
        self.import_prefix(file, import, depth).map_or_else(
            || Symbol::Unresolved(self.written_path(file, import, depth).into()),
            Symbol::Module,
        )
    }

    /// What an import statement gives, whatever name it is bound to.
    pub(crate) fn imported(&self, file: File, import: ImportId) -> Symbols {
        self.imported_along(file, import, &mut Trail::default())
    }

    fn imported_along(&self, file: File, id: ImportId, trail: &mut Trail) -> Symbols {
        let index = self.interface(file);
        let import = &index[id];
        let ImportForm::Member(member) = import.form else {
            return smallvec::smallvec![self.module_symbol(
                file,
                id,
                if import.alias.is_some() { usize::MAX } else { 1 }
            )];
        };
        let name = index.name_of(member).unwrap_or_default();
        let module = self.import_source(file, id);
        // A package that imports from itself gets the submodule until it has bound the name.
        let mut is_unbound_yet = || {
            let bindings = index.bindings_named(ScopeId::MODULE, name);
            import.scope == ScopeId::MODULE
                && is_aliased(index, id)
                && bindings.iter().all(|binding| binding.reach.start() > import.reach.start())
                && self.starred(file, name, trail).is_empty()
        };
        if let Some(submodule) = module
            .filter(|module| module.0 == file && is_unbound_yet())
            .and_then(|package| self.submodule(package, name))
        {
            return smallvec::smallvec![Symbol::Module(submodule)];
        }
        let mut found =
            module.map(|module| self.member_along(module, name, trail)).unwrap_or_default();
        // A package's own `from . import name` comes back here, and adds nothing.
        let in_cycle =
            module.is_some_and(|module| trail.open.contains(&(module.0, Name::new(name))));
        if found.is_empty() && !in_cycle {
            found.push(Symbol::Unresolved(
                format!("{}.{name}", self.written_path(file, id, usize::MAX)).into(),
            ));
        }
        found
    }

    /// What `module.name` is: what the module binds, or else its submodule.
    pub(crate) fn module_member(&self, module: Module, name: &str) -> Symbols {
        self.member_along(module, name, &mut Trail::default())
    }

    fn member_along(&self, module: Module, name: &str, trail: &mut Trail) -> Symbols {
        let mut found = Symbols::new();
        if !module.is_namespace(self.db) {
            for file in std::iter::once(module.0).chain(self.layout.twin(self.db, module.0)) {
                extend(&mut found, self.export_along(file, name, trail));
            }
        }
        if found.iter().all(|symbol| matches!(symbol, Symbol::Unresolved(_)))
            && let Some(submodule) = self.submodule(module, name)
        {
            return smallvec::smallvec![Symbol::Module(submodule)];
        }
        // A module that a star import brings gives way once the package's own is imported.
        if matches!(found[..], [Symbol::Module(_)])
            && !self.interface(module.0).declares(ScopeId::MODULE, name)
        {
            extend(&mut found, self.submodule(module, name).map(Symbol::Module));
        }
        found
    }

    /// Where the module variable `name` of `file` is defined, by the file itself or a star import.
    pub(crate) fn global(&self, file: File, name: &str) -> Symbols {
        self.global_along(file, name, &mut Trail::default())
    }

    /// [`Names::global`] for a file that many others ask about.
    pub(crate) fn export(&self, file: File, name: &str) -> Symbols {
        self.export_along(file, name, &mut Trail::default())
    }

    fn export_along(&self, file: File, name: &str, trail: &mut Trail) -> Symbols {
        if self.sharing == Sharing::Nothing || trail.open.iter().any(|(open, _)| *open == file) {
            return self.global_along(file, name, trail);
        }
        exported(self.db, self.former.clone(), file, name.into()).clone()
    }

    fn global_along(&self, file: File, name: &str, trail: &mut Trail) -> Symbols {
        let key = (file, Name::new(name));
        if trail.open.contains(&key) {
            trail.returns += 1;
            return Symbols::new();
        }
        if let Some(found) = self.globals.borrow().get(&key) {
            return found.clone();
        }
        if let Some(found) = trail.partial.get(&key) {
            trail.returns += 1;
            trail.reuses += 1;
            return found.clone();
        }
        let returns = trail.returns;
        trail.open.insert(key.clone());
        let mut found = self.bound_along(file.scope(ScopeId::MODULE), name, trail);
        extend(&mut found, self.starred(file, name, trail));
        if found.is_empty() && self.new_home(file.scope(ScopeId::MODULE), name).is_some() {
            found.push(Symbol::In(file.scope(ScopeId::MODULE)));
        }
        if found.iter().all(|symbol| matches!(symbol, Symbol::Unresolved(_))) {
            for former in self.successors(name) {
                let mut renamed = self.global_along(file, &former.new, trail);
                renamed.retain(|symbol| former.symbols.contains(symbol));
                if !renamed.is_empty() {
                    found = renamed;
                }
            }
        }
        trail.open.pop();
        if trail.open.is_empty() {
            trail.partial.clear();
        }
        if trail.open.is_empty() || trail.returns == returns {
            self.globals.borrow_mut().insert(key, found.clone());
        } else {
            trail.partial.insert(key, found.clone());
        }
        found
    }

    /// The star imports of `file` that resolve, each with its module.
    pub(crate) fn star_imports(&self, file: File) -> &'db [(ImportId, Module)] {
        #[salsa::tracked]
        fn stars(db: &dyn Db, former: Former, file: File) -> Vec<(ImportId, Module)> {
            let names = Names::without_offsets(db, &former);
            let index = names.interface(file);
            let stars = index.import_ids().filter(|&id| index[id].form == ImportForm::Star);
            stars.filter_map(|id| Some((id, names.import_source(file, id)?))).collect()
        }
        let has_any = self.interface(file).imports.iter().any(|it| it.form == ImportForm::Star);
        if has_any { stars(self.db, self.former.clone(), file) } else { &[] }
    }

    /// Whether star imports lead from `file` through `depth` modules, none of them `seen`.
    fn stars_lead_further(&self, file: File, depth: usize, seen: &mut FxHashSet<File>) -> bool {
        let mut sources =
            self.star_imports(file).iter().filter(|(_, it)| !it.is_namespace(self.db));
        depth == 0
            || sources
                .any(|(_, it)| seen.insert(it.0) && self.stars_lead_further(it.0, depth - 1, seen))
    }

    /// What the star imports of `file` give as `name`, unless something always rebinds it first.
    fn starred(&self, file: File, name: &str, trail: &mut Trail) -> Symbols {
        let index = self.interface(file);
        // A doctest's star import must not count as the module's own.
        let stars = self.star_imports(file).iter().filter(|&&(id, _)| {
            index[id].scope == ScopeId::MODULE || !index.declares(ScopeId::MODULE, name)
        });
        let reuses = trail.reuses;
        let supplies: Vec<_> = stars
            .filter(|(_, module)| self.star_exports(*module, name))
            .filter_map(|&(id, module)| {
                let listed =
                    !module.is_namespace(self.db) && self.interface(module.0).exports.is_some();
                let found = if listed {
                    self.member_along(module, name, trail)
                } else {
                    self.export_along(module.0, name, trail)
                };
                (!found.is_empty()).then_some((index[id].reach, found))
            })
            .collect();
        if supplies.is_empty() {
            return Symbols::new();
        }
        let own = index
            .bindings_named(ScopeId::MODULE, name)
            .iter()
            .filter(|binding| !matches!(binding.bound, Bound::Nothing | Bound::Augmented(_)));
        let own = own
            .filter(|binding| index[binding.node].scope == ScopeId::MODULE)
            .map(|binding| binding.reach);
        let certain = own
            .chain(supplies.iter().map(|(reach, _)| *reach))
            .filter(|&reach| index.is_unconditional(ScopeId::MODULE, reach));
        let last = certain.map(|reach| reach.start()).max().unwrap_or_default();
        let is_early_read = |&node: &crate::index::NodeId| {
            !index.node_is_in_body(node)
                && matches!(index[node].kind, Kind::Name { ctx: Ctx::Load, .. })
                && index[node].range.start() < last
        };
        // In a tangle of cycles, the order in which the modules run decides which supply is last.
        let keeps_all = trail.reuses > reuses || index.nodes_named(name).iter().any(is_early_read);
        let mut found = Symbols::new();
        extend(
            &mut found,
            supplies
                .into_iter()
                .filter(|(reach, _)| keeps_all || reach.start() >= last)
                .flat_map(|(_, found)| found),
        );
        found
    }

    pub(crate) fn lists_in_all(&self, module: Module, name: &str) -> bool {
        let index = self.interface(module.0);
        index
            .exports
            .iter()
            .flat_map(|it| &it.entries)
            .any(|&entry| index.string(entry) == Some(name))
    }

    /// Whether `from module import *` passes on `name`, if the module has it.
    pub(crate) fn star_exports(&self, module: Module, name: &str) -> bool {
        if module.is_namespace(self.db) {
            return false;
        }
        let index = self.interface(module.0);
        let Some(exports) = &index.exports else { return !name.starts_with('_') };
        let lists = |name: &str| self.lists_in_all(module, name);
        lists(name)
            || (exports.open && !name.starts_with('_'))
            || self.successors(name).any(|former| lists(&former.new))
            || self.new_home(module.0.scope(ScopeId::MODULE), name).is_some()
    }

    /// Where the variable `name` of `scope` is defined. An un-aliased import and a fixture's
    /// parameter lead on to what they name; any other binding makes the variable its own origin.
    pub(crate) fn origins(&self, scope: ScopeRef, name: &str) -> Symbols {
        if scope.scope == ScopeId::MODULE {
            return self.global(scope.file, name);
        }
        self.bound_along(scope, name, &mut Trail::default())
    }

    fn bound_along(&self, scope: ScopeRef, name: &str, trail: &mut Trail) -> Symbols {
        let index = self.for_scope(scope);
        let bindings = index.bindings_named(scope.scope, name);
        let mut found = Symbols::new();
        // A module's `del` alone removes what something else put there.
        let deletes = |binding: &Binding| {
            matches!(index[binding.node].kind, Kind::Name { ctx: Ctx::Delete, .. })
        };
        if scope.scope == ScopeId::MODULE && bindings.iter().all(deletes) {
            return found;
        }
        for binding in bindings {
            match binding.bound {
                Bound::Import(import)
                    if !is_aliased(self.for_node(scope.file.node(binding.node)), import) =>
                {
                    extend(&mut found, self.imported_along(scope.file, import, trail))
                }
                Bound::Nothing | Bound::Augmented(_) if bindings.len() > 1 => {}
                Bound::Param(_) if self.requests_fixture(scope, name) => {
                    match self.fixtures(scope, name) {
                        fixtures if fixtures.is_empty() => extend(&mut found, [Symbol::In(scope)]),
                        fixtures => extend(&mut found, fixtures),
                    }
                }
                _ => extend(&mut found, [Symbol::In(scope)]),
            }
        }
        let imports = bindings.iter().any(|binding| matches!(binding.bound, Bound::Import(_)));
        if (found.is_empty() && !bindings.is_empty() && !imports)
            || !index.fields(scope.scope, name).is_empty()
        {
            extend(&mut found, [Symbol::In(scope)]);
        }
        found
    }

    /// What the name node `at` refers to. Nothing, for a builtin or an unbound name.
    pub(crate) fn name_origins(&self, at: NodeRef) -> Symbols {
        let index = self.for_node(at);
        let name = index.name_of(at.node).unwrap_or_default();
        match index.resolve(at.node) {
            Resolution::ClassOrModule(class) => {
                let mut found = self.origins(at.file.scope(class), name);
                extend(&mut found, self.global(at.file, name));
                found
            }
            Resolution::In(ScopeId::MODULE) => self.global_at(at, name),
            Resolution::In(scope) => self.origins(at.file.scope(scope), name),
        }
    }

    fn global_at(&self, at: NodeRef, name: &str) -> Symbols {
        let index = self.for_node(at);
        let node = &index[at.node];
        let mut found = self.global(at.file, name);
        // In `_open = open` above `def open`, the module has not bound its own yet.
        let later = |binding: &Binding| {
            binding.reach.start() > node.range.start()
                && !index.share_a_loop(binding.reach.start(), node.range.start())
        };
        let bindings = index.bindings_named(ScopeId::MODULE, name);
        if !bindings.is_empty()
            && bindings.iter().all(later)
            && matches!(node.kind, Kind::Name { ctx: Ctx::Load, .. })
            && index
                .enclosing(node.scope)
                .all(|scope| !matches!(index[scope].kind, ScopeKind::Function | ScopeKind::Doctest))
            && !index.is_annotation(at.node)
            && is_builtin(name)
            && self.starred(at.file, name, &mut Trail::default()).is_empty()
        {
            found.clear();
        }
        if found.is_empty() {
            let renamed = |former: &FormerName| {
                let scope = Symbol::In(
                    at.file.scope(index.lookup(node.scope, index.name_id(&former.new)?)),
                );
                former.symbols.contains(&scope).then_some(scope)
            };
            found.extend(self.successors(name).filter_map(renamed));
        }
        if found.is_empty() {
            found.extend(self.implicit_submodule(at.file, name));
        }
        found
    }

    /// What `name` is if `file` does not bind it: importing a submodule also sets it in its package.
    pub(crate) fn implicit_submodule(&self, file: File, name: &str) -> Option<Symbol> {
        let is_possible = Module(file).is_package(self.db) && !is_builtin(name);
        let package = is_possible.then(|| self.layout.module_of(self.db, file))?;
        self.submodule(package, name).map(Symbol::Module)
    }

    /// The bindings that finally define what a name or a module's attribute refers to.
    pub(crate) fn definitions(&self, at: NodeRef) -> Vec<(File, &'db Binding)> {
        let index = self.for_node(at);
        let Some(name) = index.name_of(at.node) else { return Vec::new() };
        let symbols = match index[at.node].kind {
            Kind::Attr { value, .. } => {
                let owners = self.denoted(at.file.node(value)).into_iter();
                owners.flat_map(|owner| self.member_symbols(owner, name)).collect()
            }
            _ => self.name_origins(at),
        };
        let mut pending: Vec<_> = symbols.into_iter().map(|symbol| (symbol, name)).collect();
        let (mut found, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
        while let Some((symbol, name)) = pending.pop() {
            let Symbol::In(scope) = symbol else { return Vec::new() };
            if !seen.insert((scope, name)) {
                continue;
            }
            let index = self.for_scope(scope);
            for binding in index.bindings_named(scope.scope, self.current_name(scope, name)) {
                match binding.bound {
                    Bound::Import(import) if is_aliased(index, import) => {
                        let ImportForm::Member(member) = index[import].form else { continue };
                        pending.extend(
                            self.imported(scope.file, import)
                                .into_iter()
                                .zip(std::iter::repeat(index.name_of(member).unwrap_or_default())),
                        );
                    }
                    Bound::Import(_) => {}
                    _ => found.push((scope.file, binding)),
                }
            }
        }
        found
    }
}

/// Whether an import binds a name of its own. `from a import x as x` only re-exports.
pub(crate) fn is_aliased(index: &Index, import: ImportId) -> bool {
    match (index[import].form, index[import].alias) {
        (ImportForm::Member(member), Some(alias)) => index[member].name() != index[alias].name(),
        (_, alias) => alias.is_some(),
    }
}
