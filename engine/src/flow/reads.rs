//! The places that read a variable or a member.

use super::{Effort, Exactness, Flow, Unknown, Value, Values};
use crate::facts::{Owner, operations};
use crate::index::{Binding, Bound, Ctx, Kind, NodeId, ParamKind, ScopeId, ScopeKind};
use crate::models::Action;
use crate::names::{NodeRef, ScopeRef, Symbol, is_aliased};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Reads {
    pub(super) found: Vec<NodeRef>,
    /// Why there may be others.
    pub(super) rest: Option<Unknown>,
    /// A computed key that may read it too.
    pub(super) fetched_at: Option<NodeRef>,
}

impl Reads {
    pub(crate) fn all(found: Vec<NodeRef>) -> Self {
        Self { found, ..Self::default() }
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.found.extend(other.found);
        self.rest = self.rest.max(other.rest);
        self.fetched_at = self.fetched_at.or(other.fetched_at);
    }
}

impl From<Unknown> for Reads {
    fn from(cause: Unknown) -> Self {
        Self { rest: Some(cause), ..Self::default() }
    }
}

impl Flow<'_> {
    /// The values of `at`, to decide whether an edge starts or ends there.
    pub(super) fn eval_for_edge(&self, at: NodeRef) -> Values {
        self.for_edge(|| {
            let effort = self.effort.replace(Effort::Local);
            let local = self.eval(at);
            self.effort.set(effort);
            if local.is_open() { self.eval(at) } else { local }
        })
    }

    /// The reads of the name that the function or class `scope` binds.
    pub(crate) fn reads_of_definition(&self, scope: ScopeRef) -> Reads {
        let index = self.names.for_scope(scope);
        match index.scope_name(scope.scope) {
            Some(name) => self.reads(scope.file.scope(index.owner(scope.scope)), name),
            None => Unknown::Untraced.into(),
        }
    }

    /// Every node that may read the variable or member `name` of `scope`. The target of `+=` does.
    pub(crate) fn reads(&self, scope: ScopeRef, name: &str) -> Reads {
        let shared = self.is_seen_from_outside(scope).then(|| self.shared_reads(scope, name));
        shared.flatten().unwrap_or_else(|| self.find_reads(scope, name))
    }

    fn is_seen_from_outside(&self, scope: ScopeRef) -> bool {
        matches!(
            self.names.for_scope(scope)[scope.scope].kind,
            ScopeKind::Class | ScopeKind::Module
        )
    }

    pub(super) fn find_reads(&self, scope: ScopeRef, name: &str) -> Reads {
        if self.is_seen_from_outside(scope) {
            return self.search_reads(scope, name).unwrap_or_else(Reads::from);
        }
        let index = self.names.index(scope.file);
        let reads = |&node: &NodeId| match index[node].kind {
            Kind::Name { name, ctx } => {
                (ctx == Ctx::Load || index.augmentation(node).is_some())
                    && index.lookup(index[node].scope, name) == scope.scope
            }
            _ => false,
        };
        let nodes = index.nodes_named_in(name, index[scope.scope].range);
        Reads::all(nodes.filter(reads).map(|node| scope.file.node(node)).collect())
    }

    /// The reads of the variable, or attribute of `self`, that `container` names.
    pub(super) fn holders(&self, container: NodeRef) -> Reads {
        let index = self.names.index(container.file);
        let scope = match index[container.node].kind {
            Kind::Name { name, .. } => {
                let scope = index.lookup(index[container.node].scope, name);
                // The caller still holds what it has passed.
                let is_own = |binding: &Binding| match binding.bound {
                    Bound::Param(position) => {
                        index.params(scope)[position as usize].kind == ParamKind::Kwargs
                    }
                    _ => true,
                };
                index.bindings(scope, name).iter().all(is_own).then_some(scope)
            }
            Kind::Attr { value, .. } => index.class_of_receiver(value),
            _ => None,
        };
        match scope.zip(index.name_of(container.node)) {
            Some((scope, name)) => self.reads(container.file.scope(scope), name),
            None => Unknown::Untraced.into(),
        }
    }

    /// The reads of the `**kwargs` of `function`, if it has any.
    pub(crate) fn reads_of_kwargs(&self, function: ScopeRef) -> Option<Reads> {
        let index = self.names.for_scope(function);
        let kwargs = index.params(function.scope).iter().find(|it| it.kind == ParamKind::Kwargs)?;
        Some(self.reads(function, &index[kwargs.name]))
    }

    fn search_reads(&self, scope: ScopeRef, name: &str) -> Result<Reads, Unknown> {
        let is_class = scope.scope != ScopeId::MODULE;
        let origins = self.names.origins(scope, name);
        let has = |symbols: &[Symbol]| {
            symbols.iter().any(|symbol| *symbol == Symbol::In(scope) || origins.contains(symbol))
        };
        let holds = |owner: &Value| match *owner {
            Value::Module(module) => has(&self.names.module_member(module, name)),
            Value::AnyModule => !is_class,
            Value::Instance(class, Exactness::Exact) | Value::Class(class, Exactness::Exact)
                if !self.names.forwards(class) =>
            {
                is_class && self.names.derives(class, scope)
            }
            Value::Instance(class, _) | Value::Class(class, _) | Value::Super(class) => {
                is_class
                    && (self.names.forwards(class)
                        || self.names.is_protocol(class)
                        || self.may_meet(scope, class))
            }
            _ => false,
        };
        let may_hold = |object: NodeRef| {
            let owners = self.eval_for_edge(object);
            let holds = owners.any(holds);
            // A module that is never used as a value is not what an unknown receiver holds.
            if is_class { holds.is_possible() } else { holds.is_seen() }
        };
        let files = self.search(name)?;
        let fetched_at = self.fetched_by_key(scope, name, &files);
        let rest = fetched_at.map(|_| Unknown::Untraced);
        let mut reads = Reads { found: Vec::new(), rest, fetched_at };
        for file in files {
            let index = self.names.index(file);
            let nodes = index.nodes_named(name);
            self.spend(nodes.len() as u32 / 4)?;
            for node in nodes {
                let is_read = |ctx| ctx == Ctx::Load || index.augmentation(node).is_some();
                match index[node].kind {
                    Kind::Name { ctx, .. }
                        if is_read(ctx) && has(&self.names.name_origins(file.node(node))) =>
                    {
                        reads.found.push(file.node(node))
                    }
                    Kind::Attr { value, ctx, .. } if is_read(ctx) && may_hold(file.node(value)) => {
                        reads.found.push(file.node(node))
                    }
                    Kind::ImportMember { import, .. }
                        if is_aliased(index, import) && has(&self.names.imported(file, import)) =>
                    {
                        self.step()?;
                        let alias = index[import]
                            .alias
                            .and_then(|it| index[it].name())
                            .ok_or(Unknown::Untraced)?;
                        reads.add(self.find_reads(
                            file.scope(index.lookup(index[import].scope, alias)),
                            &index[alias],
                        ));
                    }
                    _ => {}
                }
            }
            for operation in operations(self.db, file).iter().filter(|it| it.action == Action::Get)
            {
                match operation.owner {
                    _ if operation.key.and_then(|key| index.string(key)) != Some(name) => {}
                    Owner::Object(object) if may_hold(file.node(object)) => {
                        reads.found.push(file.node(operation.at))
                    }
                    Owner::Object(_) => {}
                    Owner::Scope(_) | Owner::Any => reads.add(Unknown::Untraced.into()),
                }
            }
        }
        Ok(reads)
    }
}
