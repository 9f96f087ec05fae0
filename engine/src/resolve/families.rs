//! Families: the symbols that must take a new name together.

use std::sync::Arc;

use ruff_python_ast::name::Name;
use rustc_hash::FxHashSet;

use super::{Effort, Exactness, Former, Resolver, ScopeRef, Symbol, Value};
use crate::db::{Db, File};
use crate::index::{Bound, ImportForm, Kind, ScopeId, ScopeKind, file_index};
use crate::scan::{Among, files_with};
use crate::workspace::paths;

/// Subclasses are listed in full up to this many files. Past it, only if they can matter.
const CHEAP_DESCENT: usize = 150;

/// One old name and the symbols that a request gives one new name.
#[salsa::interned(debug)]
pub(crate) struct Subject<'db> {
    pub(crate) name: Name,
    pub(crate) seeds: Vec<Symbol>,
    pub(crate) former: Arc<Former>,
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
    let resolver = Resolver::new(db, subject.former(db));
    let mut growth = Growth {
        resolver: &resolver,
        subject,
        name: subject.name(db),
        family: Family::default(),
        visited: 0,
    };
    subject.seeds(db).iter().for_each(|seed| growth.join(seed.clone()));
    while growth.visited < growth.family.symbols.len() {
        while let Some(symbol) = growth.family.symbols.get(growth.visited).cloned() {
            growth.visited += 1;
            growth.visit(&symbol);
        }
        growth.join_variables();
        growth.join_members();
        growth.join_constructors();
    }
    growth.finish()
}

/// The classes of `file` that declare `name`.
#[salsa::tracked]
pub(crate) fn declaring_classes(db: &dyn Db, file: File, name: Name) -> Vec<ScopeId> {
    let index = file_index(db, file);
    index
        .scope_ids()
        .filter(|&scope| index[scope].kind == ScopeKind::Class && index.declares(scope, &name))
        .collect()
}

/// For each variable of `file` that has several origins, those origins.
#[salsa::tracked]
fn merged_origins<'db>(db: &'db dyn Db, subject: Subject<'db>, file: File) -> Vec<Vec<Symbol>> {
    let (index, name) = (file_index(db, file), subject.name(db));
    let resolver = Resolver::new(db, subject.former(db));
    let mut scopes: Vec<_> = index
        .name_id(name)
        .iter()
        .flat_map(|&name| index.all_bindings().iter().filter(move |binding| binding.name == name))
        .map(|binding| binding.scope)
        .collect();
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
        .map(|scope| resolver.origins(file.scope(scope), name));
    origins.filter(|origins| origins.len() > 1).map(|origins| origins.into_vec()).collect()
}

/// The classes whose methods pass the keyword `name` to `cls(...)` or `type(self)(...)`.
#[salsa::tracked]
fn constructing_themselves(db: &dyn Db, file: File, name: Name) -> Vec<ScopeRef> {
    let (index, resolver) = (file_index(db, file), Resolver::new(db, Former::NONE));
    let calls = index
        .nodes_named(&name)
        .into_iter()
        .filter(|&node| matches!(index[node].kind, Kind::Keyword { .. }))
        .filter_map(|node| index.parent(node));
    let callees = calls.flat_map(|call| resolver.eval(file.node(index.callee(call))).known);
    callees
        .filter_map(|callee| {
            if let Value::Class(class, Exactness::This | Exactness::OrSubclass) = callee {
                Some(class)
            } else {
                None
            }
        })
        .collect()
}

struct Growth<'r, 'db> {
    resolver: &'r Resolver<'db>,
    subject: Subject<'db>,
    name: &'db Name,
    family: Family,
    visited: usize,
}

impl<'db> Growth<'_, 'db> {
    fn join(&mut self, symbol: Symbol) {
        // A pack speaks for its own library, and not for one that code imports in its place.
        let is_stranger = || match symbol {
            Symbol::In(scope) => {
                !self.resolver.is_ours(scope.file) && scope.scope == ScopeId::MODULE
            }
            _ => true,
        };
        if self.resolver.is_following_library()
            && is_stranger()
            && !self.subject.seeds(self.resolver.db).contains(&symbol)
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
        files_with(self.resolver.db, self.name, Among::Code)
    }

    /// The files that may declare the member, which spell a private one without its class.
    fn member_files(&self) -> Vec<File> {
        let mut files: Vec<_> = self
            .family
            .classes
            .iter()
            .map(|class| class.file)
            .filter(|file| self.resolver.is_ours(*file) && !self.files().contains(file))
            .collect();
        files.dedup();
        files.extend(self.files());
        files
    }

    fn visit(&mut self, symbol: &Symbol) {
        let (resolver, name) = (self.resolver, self.name);
        let Symbol::In(scope) = *symbol else {
            self.family.is_global = true;
            return;
        };
        let index = resolver.of(scope);
        let is_param = |function: ScopeRef| {
            resolver
                .of(function)
                .param(function.scope, resolver.current_name(function, name))
                .is_some_and(|param| param.kind.takes_keyword())
        };
        match index[scope.scope].kind {
            ScopeKind::Module => self.family.is_global = true,
            ScopeKind::Class => self.family.classes.push(scope),
            _ if is_param(scope) => self.family.functions.push(scope),
            _ => {}
        }
        if !resolver.is_ours(scope.file) {
            return;
        }
        if index[scope.scope].kind == ScopeKind::Function {
            resolver.index(scope.file);
        }
        resolver.origins(scope, name).into_iter().for_each(|origin| self.join(origin));
        let has_namesake =
            |other: &ScopeRef| resolver.of(*other).param(other.scope, name).is_some();
        let relatives = match index[scope.scope].kind {
            ScopeKind::Module | ScopeKind::Class => resolver
                .siblings(scope)
                .into_iter()
                .chain(resolver.across_facades(scope, name))
                .filter(|sibling| resolver.declares(*sibling, name))
                .collect(),
            ScopeKind::Function if is_param(scope) => {
                self.alternatives(scope).into_iter().filter(|&other| is_param(other)).collect()
            }
            ScopeKind::Function if has_namesake(&scope) => {
                resolver.siblings(scope).into_iter().filter(has_namesake).collect()
            }
            _ => Vec::new(),
        };
        for relative in relatives {
            resolver.origins(relative, name).into_iter().for_each(|origin| self.join(origin));
        }
    }

    /// The functions that a call meant for `function` may run instead.
    fn alternatives(&mut self, function: ScopeRef) -> Vec<ScopeRef> {
        let (resolver, db) = (self.resolver, self.resolver.db);
        let index = resolver.of(function);
        let mut found = resolver.siblings(function);
        let owner = function.file.scope(index.owner(function.scope));
        let Some(name) = index.scope_name(function.scope).filter(|_| {
            index[owner.scope].kind != ScopeKind::Function && !resolver.is_test(function)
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
                    .flat_map(|special| resolver.defined_in(owner, special)),
            );
            return found;
        }
        // The same seed for each member of a hierarchy spares working it out for each.
        if self.family.functions.iter().any(|&other| {
            other != function
                && resolver.of(other).scope_name(other.scope) == Some(name)
                && !self.subject.seeds(db).contains(&Symbol::In(function))
        }) {
            return found;
        }
        let overrides = family(
            db,
            Subject::new(db, Name::new(name), vec![Symbol::In(owner)], Arc::default(), false),
        );
        if let Some((_, why)) = overrides.doubts.iter().find(|(doubted, _)| *doubted == owner) {
            self.doubt(function, why.clone());
        }
        found.extend(overrides.scopes().flat_map(|owner| resolver.defined_in(owner, name)));
        found
    }

    /// Joins the origins that share a variable with the family, as an import does with its
    /// fallback.
    fn join_variables(&mut self) {
        let (db, subject) = (self.resolver.db, self.subject);
        let has_fixture = || {
            self.family
                .classes
                .iter()
                .flat_map(|&class| self.resolver.defined_in(class, self.name))
                .any(|method| self.resolver.fixture_name(method).is_some())
        };
        let is_local_import = || {
            self.family.scopes().any(|scope| {
                self.resolver
                    .of(scope)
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

    fn join_members(&mut self) {
        let (resolver, db, name) = (self.resolver, self.resolver.db, self.name);
        if self.family.classes.is_empty() {
            return;
        }
        let files = self.member_files();
        db.warm(&files, |db, file| {
            declaring_classes(db, *file, name.clone());
        });
        let declarers: Vec<_> = files
            .iter()
            .flat_map(|&file| {
                declaring_classes(db, file, name.clone())
                    .iter()
                    .map(move |&scope| file.scope(scope))
            })
            .collect();
        let members = self.family.classes.clone();
        for &class in members.iter().chain(&declarers) {
            self.join_through(class);
        }
        if self.visited < self.family.symbols.len() {
            return;
        }

        // Classes that are no relatives can still meet in a subclass of both.
        let strangers: Vec<_> =
            declarers.into_iter().filter(|&class| !self.family.has_scope(class)).collect();
        let ours: Vec<_> =
            members.iter().copied().filter(|class| resolver.is_ours(class.file)).collect();
        let cheap = (files.len() <= CHEAP_DESCENT && !ours.is_empty())
            .then(|| resolver.descendants_of(&ours, CHEAP_DESCENT))
            .flatten();
        let heirs = cheap.or_else(|| {
            resolver.descendants_of(
                if !ours.is_empty() && super::rivals::in_library(db, name.clone(), false).is_some()
                {
                    &ours
                } else {
                    &strangers
                },
                usize::MAX,
            )
        });
        for &heir in heirs.iter().flatten() {
            self.join_through(heir);
        }
        for &stranger in &strangers {
            let imitated = if resolver.is_following_library() { &members } else { &ours };
            if let Some(why) = imitated.iter().find_map(|&member| {
                resolver.stands_in(stranger, member, name, strangers.len() + imitated.len())
            }) {
                self.doubt(stranger, why);
            }
            if resolver.is_following_library() && resolver.derives_from_outline(stranger) {
                let class = resolver.title(stranger);
                self.doubt(
                    stranger,
                    format!(
                        "the pack does not say what the base of `{class}` inherits, so this may \
                         override the library's `{name}`"
                    ),
                );
            }
            let bases = resolver.computed_bases(stranger);
            if bases.classes().any(|base| {
                resolver.owners(base, name).iter().any(|&owner| self.family.has_scope(owner))
            }) {
                self.join(Symbol::In(stranger));
            } else if bases.open && !ours.is_empty() {
                self.doubt(
                    stranger,
                    format!(
                        "the base of `{}` is computed at run time, so this may override the target",
                        resolver.title(stranger)
                    ),
                );
            }
        }
        self.family.doubts.retain(|(scope, _)| {
            members.contains(scope) || !self.family.set.contains(&Symbol::In(*scope))
        });
        for (class, why) in
            super::protocols::structural_relatives(resolver, name, &members, &strangers)
        {
            match why {
                Some(why) => self.doubt(class, why),
                None => self.join(Symbol::In(class)),
            }
        }
    }

    /// If `class` inherits the family's member, joins every other declaration that it inherits.
    fn join_through(&mut self, class: ScopeRef) {
        let mut owners = self.resolver.owners(class, self.name);
        // What a metaclass sets on `cls` is the class's own attribute.
        let metaclasses = self.resolver.metaclasses(class).into_iter();
        owners.extend(metaclasses.flat_map(|it| self.resolver.owners(it, self.name)).filter(
            |&it| {
                self.resolver.is_ours(it.file)
                    && !self.resolver.of(it).fields(it.scope, self.name).is_empty()
            },
        ));
        let Some(&own) = owners.iter().find(|&&owner| self.family.has_scope(owner)) else { return };
        owners.into_iter().for_each(|owner| self.join(Symbol::In(owner)));
        let ancestry = self.resolver.ancestry(class);
        let is_public = !self.name.starts_with('_') || self.name.ends_with("__");
        if let Some(base) =
            ancestry.unresolved.first().filter(|_| is_public && self.resolver.is_ours(own.file))
        {
            let is_field = self.resolver.record(class).is_some()
                && self.resolver.defined_in(own, self.name).is_empty();
            let computed = self.resolver.computed_bases(class);
            let is_followed = ancestry.unresolved.len() == 1
                && !computed.open
                && computed.classes().next().is_some()
                && computed.classes().all(|base| {
                    self.resolver.ancestry(base).unresolved.is_empty()
                        && self
                            .resolver
                            .owners(base, self.name)
                            .iter()
                            .all(|owner| self.resolver.is_ours(owner.file))
                });
            if !is_field && !is_followed && !self.resolver.is_enum(class) {
                let class = self.resolver.title(class);
                self.doubt(
                    own,
                    format!(
                        "`{class}` derives from `{base}`, which does not resolve, so this may \
                         override one of its members; pass --python with an environment that has \
                         it"
                    ),
                );
            }
        }
    }

    /// Joins the constructors that one `cls(name=...)` call can reach.
    fn join_constructors(&mut self) {
        let (resolver, db, name) = (self.resolver, self.resolver.db, self.name);
        let is_constructor = |function: &ScopeRef| {
            resolver.of(*function).scope_name(function.scope) == Some("__init__")
        };
        if !self.family.functions.iter().any(is_constructor) {
            return;
        }
        db.warm(self.files(), |db, file| {
            constructing_themselves(db, *file, name.clone());
        });
        let class_of = |function: &ScopeRef| {
            Some(function.file.scope(resolver.of(*function).class_of(function.scope)?))
        };
        let classes: Vec<_> = self.family.functions.iter().filter_map(class_of).collect();
        for &class in
            self.files().iter().flat_map(|&file| constructing_themselves(db, file, name.clone()))
        {
            if !classes
                .iter()
                .any(|&ours| resolver.derives(ours, class) || resolver.derives(class, ours))
            {
                continue;
            }
            let heirs = resolver
                .with_effort(Effort::Flow, || resolver.subclasses(class))
                .unwrap_or_default();
            let inits = heirs
                .iter()
                .chain([&class])
                .flat_map(|&heir| resolver.owners(heir, "__init__").into_iter().take(1))
                .flat_map(|owner| resolver.defined_in(owner, "__init__"));
            let reached: Vec<_> = inits
                .filter(|init| {
                    resolver
                        .of(*init)
                        .param(init.scope, name)
                        .is_some_and(|param| param.kind.takes_keyword())
                })
                .collect();
            if reached.iter().any(|&init| self.family.has_scope(init)) {
                reached.into_iter().for_each(|init| self.join(Symbol::In(init)));
            }
        }
    }

    fn finish(mut self) -> Family {
        let (resolver, db, name) = (self.resolver, self.resolver.db, self.name);
        let is_shared = self.family.is_global || !self.family.classes.is_empty();
        let foreign = |symbol: &Symbol| match symbol {
            Symbol::Unresolved(path) => {
                Some(format!("`{path}` is imported from outside the workspace"))
            }
            Symbol::Module(module) if !resolver.is_ours(module.0) => {
                Some(format!("the module `{}` is not part of the workspace", module.name(db)))
            }
            Symbol::In(scope) if !resolver.is_ours(scope.file) => Some(format!(
                "`{}` is defined outside the workspace",
                resolver.target_name(*scope, name)
            )),
            Symbol::In(ScopeRef { file, .. }) | Symbol::Module(crate::workspace::Module(file)) => {
                paths::is_generated(file.path(db)).then(|| {
                    format!("`{name}` is defined in {}, which is generated", file.path(db))
                })
            }
        };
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
