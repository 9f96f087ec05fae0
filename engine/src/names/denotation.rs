//! The modules, classes and functions that an expression stands for by its spelling alone.
//!
//! ```python
//! Base = compat.Model if NEW else legacy.Model[int]
//! class Order(Base): ...
//! ```

use super::imports::Symbols;
use super::{Names, NodeRef, ScopeRef, Symbol, is_builtin};
use crate::db::{File, Place};
use crate::index::{Binding, Bound, ImportForm, Kind, Resolution, ScopeId};
use crate::workspace::Module;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Denoted {
    Module(Module),
    Class(ScopeRef),
    Function(ScopeRef),
    /// Something that only flow could tell.
    Unknown,
}

struct Walk<'n, 'db> {
    names: &'n Names<'db>,
    /// The nodes under way.
    trail: Vec<NodeRef>,
}

impl Names<'_> {
    /// Every alternative of `at`, except `None`.
    pub(super) fn denoted(&self, at: NodeRef) -> Vec<Denoted> {
        Walk { names: self, trail: Vec::new() }.node(at)
    }

    pub(crate) fn may_denote(&self, at: NodeRef, module: Module) -> bool {
        self.denoted(at).contains(&Denoted::Module(module))
    }

    /// The module that `at` stands for, if it is one and nothing else.
    pub(crate) fn module_denoted(&self, at: NodeRef) -> Option<Module> {
        if let [Denoted::Module(module)] = self.denoted(at)[..] { Some(module) } else { None }
    }

    pub(super) fn member_symbols(&self, owner: Denoted, name: &str) -> Symbols {
        match owner {
            Denoted::Module(module) => self.module_member(module, name),
            Denoted::Class(class) => {
                self.owners(class, name).into_iter().take(1).map(Symbol::In).collect()
            }
            Denoted::Function(_) | Denoted::Unknown => Symbols::new(),
        }
    }

    /// The module that defines the builtin `name`.
    pub(crate) fn builtin_symbol(&self, name: &str) -> Option<Symbol> {
        let builtins = self.db.file(Place::Stdlib, "stdlib/builtins.pyi").scope(ScopeId::MODULE);
        (is_builtin(name) && self.for_scope(builtins).declares(ScopeId::MODULE, name))
            .then_some(Symbol::In(builtins))
    }

    /// The builtin class that stands for a base such as `List[int]` or `namedtuple(...)`.
    pub(super) fn builtin_base(&self, base: NodeRef) -> Option<Vec<Denoted>> {
        let callee = base.file.node(self.for_node(base).callee(base.node));
        let name = match self.qualified(callee)?.as_str() {
            "collections.namedtuple" | "typing.NamedTuple" if callee != base => "tuple".to_owned(),
            alias @ ("typing.List" | "typing.Dict" | "typing.Set" | "typing.Tuple"
            | "typing.FrozenSet") => alias["typing.".len()..].to_lowercase(),
            _ => return None,
        };
        Some(Walk { names: self, trail: Vec::new() }.symbols(self.builtin_symbol(&name), &name))
    }
}

impl Walk<'_, '_> {
    fn node(&mut self, at: NodeRef) -> Vec<Denoted> {
        if self.trail.contains(&at) {
            return Vec::new();
        }
        self.trail.push(at);
        let (names, index) = (self.names, self.names.for_node(at));
        let mut found = match index[at.node].kind {
            Kind::Name { .. } => self.variable(at),
            Kind::Attr { value, name, .. } => (self.node(at.file.node(value)).into_iter())
                .flat_map(|owner| {
                    self.symbols(names.member_symbols(owner, &index[name]), &index[name])
                })
                .collect(),
            Kind::Same(inner) => self.node(at.file.node(inner)),
            Kind::Subscript { value, .. } => (self.node(at.file.node(value)).into_iter())
                .map(
                    |generic| {
                        if let Denoted::Class(_) = generic { generic } else { Denoted::Unknown }
                    },
                )
                .collect(),
            Kind::Either(_, options) => {
                index[options].iter().flat_map(|&it| self.node(at.file.node(it))).collect()
            }
            Kind::Call { func, .. } => (self.node(at.file.node(func)).into_iter())
                .flat_map(|callee| self.returned(callee))
                .collect(),
            Kind::None => Vec::new(),
            _ => vec![Denoted::Unknown],
        };
        self.trail.pop();
        found.dedup();
        found
    }

    /// What a factory gives, as in `def make(): class Base: ...; return Base`.
    fn returned(&mut self, callee: Denoted) -> Vec<Denoted> {
        let Denoted::Function(function) = callee else { return vec![Denoted::Unknown] };
        let index = self.names.index(function.file);
        let scope = &index[function.scope];
        if index[scope.results].is_empty() || !index[scope.decorators].is_empty() {
            return vec![Denoted::Unknown];
        }
        index[scope.results].iter().flat_map(|&it| self.node(function.file.node(it))).collect()
    }

    fn variable(&mut self, at: NodeRef) -> Vec<Denoted> {
        let (names, index) = (self.names, self.names.for_node(at));
        let Some(name) = index[at.node].name() else { return vec![Denoted::Unknown] };
        // In `class Model(Model)` the base is the binding that comes before.
        if let Resolution::In(scope) = index.resolve(at.node)
            && (scope != ScopeId::MODULE
                || (index[at.node].scope == scope
                    && index.bindings(scope, name).len() > 1
                    && index.imports.iter().all(|import| import.form != ImportForm::Star)))
        {
            return index
                .reaching(at.node, scope, name)
                .flat_map(|it| self.binding(at.file, it))
                .collect();
        }
        let mut origins = names.name_origins(at);
        if origins.is_empty() {
            origins.extend(names.builtin_symbol(&index[name]));
        }
        self.symbols(origins, &index[name])
    }

    fn symbols(&mut self, symbols: impl IntoIterator<Item = Symbol>, name: &str) -> Vec<Denoted> {
        let names = self.names;
        let mut symbols = symbols.into_iter().peekable();
        if symbols.peek().is_none() {
            return vec![Denoted::Unknown];
        }
        let one = |symbol| match symbol {
            Symbol::Module(module) => vec![Denoted::Module(module)],
            Symbol::Unresolved(_) => vec![Denoted::Unknown],
            Symbol::In(scope) if let Some(moved) = names.new_home(scope, name) => {
                self.symbols(names.module_member(moved.home, &moved.new), &moved.new)
            }
            Symbol::In(scope) => match names
                .for_scope(scope)
                .bindings_named(scope.scope, names.current_name(scope, name))
            {
                [] => vec![Denoted::Unknown],
                bindings => bindings.iter().flat_map(|it| self.binding(scope.file, it)).collect(),
            },
        };
        symbols.flat_map(one).collect()
    }

    fn binding(&mut self, file: File, binding: &Binding) -> Vec<Denoted> {
        let at = file.node(binding.node);
        match binding.bound {
            Bound::Class(class) => vec![Denoted::Class(file.scope(class))],
            Bound::Function(function) => vec![Denoted::Function(file.scope(function))],
            Bound::Value(value) => self.node(file.node(value)),
            Bound::Import(_) if self.trail.contains(&at) => Vec::new(),
            Bound::Import(import) => {
                let index = self.names.for_node(at);
                let name = match index[import].form {
                    ImportForm::Member(member) => index.name_of(member).unwrap_or_default(),
                    _ => "",
                };
                self.trail.push(at);
                let found = self.symbols(self.names.imported(file, import), name);
                self.trail.pop();
                found
            }
            Bound::Nothing if binding.annotation.is_none() => Vec::new(),
            Bound::Nothing | Bound::Augmented(_) | Bound::Param(_) => vec![Denoted::Unknown],
        }
    }
}
