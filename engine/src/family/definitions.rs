//! The workspace's definitions, for choosing targets by their names.

use ruff_python_ast::name::Name;

use super::{Finder, Named};
use crate::db::{File, Place};
use crate::index::{Bound, NodeId, ScopeId, ScopeKind};
use crate::names::{ScopeRef, Symbol};
use crate::report::{Definition, Location, SymbolKind};
use crate::scan::normalize;
use crate::workspace::{Locator, Module, paths};

/// A symbol, where it is defined.
#[derive(Clone, Debug)]
pub(crate) struct Defined {
    pub(crate) named: Named,
    pub(crate) kind: SymbolKind,
    pub(crate) file: File,
    /// `None` for a module.
    pub(crate) node: Option<NodeId>,
}

impl Defined {
    pub(crate) fn scope(&self) -> Option<ScopeRef> {
        if let Symbol::In(scope) = self.named.symbol { Some(scope) } else { None }
    }
}

impl Finder<'_, '_> {
    /// What `file` defines under the names that are `wanted`, in order. An import defines only its
    /// alias, and a parameter that asks for a fixture nothing.
    pub(crate) fn defined_in(&self, file: File, wanted: impl Fn(&str) -> bool) -> Vec<Defined> {
        let index = self.names.index(file);
        let declared = index.scope_ids().flat_map(|scope| {
            let bound = index.bindings_in(scope).iter().map(|it| it.name);
            let all = bound.chain(index.fields_in(scope).iter().map(|it| it.name));
            all.map(move |name| (scope, &index[name]))
        });
        self.among(file, declared.collect(), wanted)
    }

    /// [`Finder::defined_in`] for one name, which reads no more of the file than spells it.
    pub(super) fn defined_as(&self, file: File, spelled: &str) -> Vec<Defined> {
        let (index, mut declared) = (self.names.index(file), Vec::new());
        // A private name is known by a longer one.
        let longer = spelled.starts_with("__").then(|| index.names_with(spelled.trim_matches('_')));
        for name in longer.into_iter().flatten().chain([spelled]) {
            let classes = index.classes().filter(|&it| !index.fields(it, name).is_empty());
            declared.extend(
                index.bindings_of(&[name]).map(|it| it.scope).chain(classes).map(|it| (it, name)),
            );
        }
        self.among(file, declared, |it| it == spelled)
    }

    fn among(
        &self,
        file: File,
        mut declared: Vec<(ScopeId, &str)>,
        wanted: impl Fn(&str) -> bool,
    ) -> Vec<Defined> {
        let index = self.names.index(file);
        declared.sort_unstable();
        declared.dedup();
        let mut found = Vec::new();
        for (scope, name) in declared.into_iter().filter(|it| !index.in_doctest(it.0)) {
            let Some(node) = index.definition(scope, name) else { continue };
            let (spelled, owner) = (normalize(index.text(index[node].focus())), file.scope(scope));
            if wanted(&spelled) && self.names.origins(owner, name).contains(&Symbol::In(owner)) {
                let named = Named { symbol: Symbol::In(owner), name: name.into(), spelled };
                found.push(Defined { kind: self.kind_of(&named), named, file, node: Some(node) });
            }
        }
        found.sort_by_key(|it| it.node.map(|node| index[node].range.start()));
        found
    }

    /// The modules and regular packages whose last name is `wanted`, by path.
    pub(crate) fn modules(&self, wanted: impl Fn(&str) -> bool) -> Vec<Defined> {
        let stems = self.names.layout.sources().filter(|it| paths::is_python(it));
        let stems =
            stems.filter_map(|it| Some(it.rsplit_once('.')?.0.trim_end_matches("/__init__")));
        let mut stems: Vec<_> = stems.filter(|it| wanted(paths::name(it))).collect();
        stems.sort_unstable();
        stems.dedup();
        let defined = |stem: &str| {
            let module = self.names.layout.module_at(self.db, Place::Workspace, stem)?;
            let name = Name::new(paths::name(stem));
            let named = Named { symbol: Symbol::Module(module), spelled: name.clone(), name };
            Some(Defined { named, kind: SymbolKind::Module, file: module.0, node: None })
        };
        stems.into_iter().filter_map(defined).collect()
    }

    pub(crate) fn kind_of(&self, named: &Named) -> SymbolKind {
        let scope = match named.symbol {
            Symbol::In(scope) => scope,
            Symbol::Module(_) => return SymbolKind::Module,
            Symbol::Unresolved(_) => return SymbolKind::Variable,
        };
        let index = self.names.for_scope(scope);
        let bound = index.bindings_named(scope.scope, &named.name).first().map(|it| it.bound);
        match (bound, index[scope.scope].kind == ScopeKind::Class) {
            (Some(Bound::Class(_)), _) => SymbolKind::Class,
            (Some(Bound::Function(_)), true) => SymbolKind::Method,
            (Some(Bound::Function(_)), false) => SymbolKind::Function,
            (Some(Bound::Param(_)), _) => SymbolKind::Parameter,
            (_, true) => SymbolKind::Attribute,
            (_, false) => SymbolKind::Variable,
        }
    }

    /// Whether it is a parameter, a function's variable or an import's alias.
    pub(crate) fn is_minor(&self, it: &Defined) -> bool {
        let is_shared = |scope: ScopeRef| scope.scope == ScopeId::MODULE && !self.is_alias(it);
        matches!(it.kind, SymbolKind::Variable | SymbolKind::Parameter)
            && !it.scope().is_some_and(is_shared)
    }

    pub(crate) fn is_alias(&self, it: &Defined) -> bool {
        matches!(self.bound(it), Some(Bound::Import(_)))
    }

    /// What its first definition binds it to.
    pub(crate) fn bound(&self, it: &Defined) -> Option<Bound> {
        let bindings = self.names.index(it.file).bindings_named(it.scope()?.scope, &it.named.name);
        Some(bindings.first()?.bound)
    }

    /// Whether code outside the workspace can be expected to use it.
    pub(crate) fn is_public(&self, named: &Named) -> bool {
        let (names, db, name, kind) =
            (self.names, self.db, self.full_name(named), self.kind_of(named));
        let file = match named.symbol {
            Symbol::In(scope) => {
                let index = names.for_scope(scope);
                let is_reachable = scope.scope == ScopeId::MODULE
                    || ((index[scope.scope].kind == ScopeKind::Class
                        || kind == SymbolKind::Parameter)
                        && index.enclosing_function(index[scope.scope].parent).is_none());
                is_reachable.then_some(scope.file)
            }
            Symbol::Module(module) => Some(module.0),
            Symbol::Unresolved(_) => None,
        };
        let is_hidden = |part: &str| {
            (part.starts_with('_') && !part.ends_with("__"))
                || matches!(part, "tests" | "test" | "conftest")
        };
        let is_packaged = |path: &str| {
            !paths::is_test(path)
                && names.layout.is_package(paths::parent(path.trim_end_matches('/')))
        };
        !name.split(['.', ':']).any(is_hidden)
            && file.is_some_and(|file| is_packaged(file.path(db)))
    }

    /// `module:qualified.name`, or a module's dotted path.
    pub(crate) fn full_name(&self, named: &Named) -> String {
        match &named.symbol {
            Symbol::In(scope) => self.names.target_name(*scope, &named.spelled),
            Symbol::Module(module) => module.name(self.db),
            Symbol::Unresolved(path) => path.to_string(),
        }
    }

    /// `it` for a report. Its target is its full name, or its place if that name leads elsewhere too.
    pub(crate) fn describe(&self, it: &Defined) -> Definition {
        let path = it.file.path(self.db);
        let at = it.node.map(|node| {
            let index = self.names.index(it.file);
            Locator::new(path, &index.source).locate(index[node].focus())
        });
        let leads_back = |found: Named| match (found.symbol, &it.named.symbol) {
            (Symbol::In(found), Symbol::In(own)) => {
                found == *own || self.names.siblings(*own).contains(&found)
            }
            (found, own) => found == *own,
        };
        let name = self.full_name(&it.named);
        let target = match &at {
            _ if self.find_target(&name).is_ok_and(leads_back) => name,
            Some(at) => at.to_string(),
            None => path.to_string(),
        };
        let Location { line, column, .. } =
            at.unwrap_or(Location { line: 1, column: 1, ..Location::default() });
        let name = it.named.spelled.to_string();
        Definition {
            target,
            name,
            kind: it.kind,
            public: self.is_public(&it.named),
            path: path.clone(),
            line,
            column,
        }
    }

    /// The definition of `named`, if the workspace has one.
    pub(super) fn definition_of(&self, named: Named) -> Option<Defined> {
        let (file, node) = match named.symbol {
            Symbol::In(ScopeRef { file, scope }) => {
                (file, Some(self.names.index(file).definition(scope, &named.name)?))
            }
            Symbol::Module(Module(file)) => (file, None),
            Symbol::Unresolved(_) => return None,
        };
        let kind = self.kind_of(&named);
        self.names.in_workspace(file).then_some(Defined { named, kind, file, node })
    }

    /// One of `all` for each family, lazily. A member stands for its overrides.
    pub(crate) fn one_of_each_family(
        &self,
        mut all: Vec<Defined>,
    ) -> impl Iterator<Item = Defined> {
        all.sort_by_cached_key(|it| {
            let is_member = matches!(it.kind, SymbolKind::Method | SymbolKind::Attribute);
            is_member
                && it.scope().is_some_and(|class| !self.names.introduces(class, &it.named.name))
        });
        let mut covered = rustc_hash::FxHashSet::default();
        all.into_iter().filter(move |Defined { named, .. }| {
            let is_new = !covered.contains(&(named.name.clone(), named.symbol.clone()));
            if is_new {
                let relatives = &named.family(self.db).symbols;
                covered.extend(relatives.iter().map(|it| (named.name.clone(), it.clone())));
            }
            is_new
        })
    }
}
