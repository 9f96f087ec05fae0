//! Recognises an old name that only leads to its successor, whoever wrote it.

use crate::facts::{Role, Statement, statements};
use crate::index::{
    Binding, Bound, ImportForm, Kind, NodeId, Param, ParamKind, Parent, ScopeId, ScopeKind,
};
use crate::models::standard::TRANSPARENT;
use crate::names::{Names, ScopeRef, Symbol};
use crate::workspace::Module;

pub(super) fn speaks_of_deprecation(text: &str) -> bool {
    let text = text.to_lowercase();
    ["deprecat", "renamed", "warn", "_follow_override"].iter().any(|it| text.contains(it))
}

/// An old name that may only lead to `new`, which `successor` has.
struct Alias<'a, 'db> {
    names: &'a Names<'db>,
    owner: ScopeRef,
    successor: ScopeRef,
    new: &'a str,
}

impl Alias<'_, '_> {
    /// Whether `node` is the successor: by its name, or as an attribute or a key of what has it.
    fn is_new(&self, node: NodeId) -> bool {
        let (names, file) = (self.names, self.owner.file);
        let index = names.index(file);
        let has_it = |it: NodeId| {
            let own = index.scope_name(self.owner.scope);
            index.class_of_receiver(it) == Some(self.owner.scope)
                || (own.is_some() && index.name_of(it) == own)
                || names.module_denoted(file.node(it)).is_some_and(|it| names.in_workspace(it.0))
        };
        match index[node].kind {
            Kind::Name { name, .. } => index[name] == *self.new,
            Kind::Attr { value, name, .. } => index[name] == *self.new && has_it(value),
            Kind::Subscript { value, index: key, .. } => {
                index.string(key) == Some(self.new)
                    && matches!(index.callee_name(value), Some("vars" | "globals"))
            }
            Kind::Call { func, .. } => {
                index.name_of(func) == Some("__get__")
                    && index.receiver(func).is_some_and(|it| self.is_new(it))
            }
            _ => false,
        }
    }

    /// Whether `function` warns at most, and then does nothing but what the successor does.
    fn passes_on(&self, function: ScopeId) -> bool {
        let (index, all) =
            (self.names.index(self.owner.file), statements(self.names.db, self.owner.file));
        let is_aside = |it: &&Statement| match it.role {
            Role::Text | Role::Import | Role::Pass => true,
            Role::Expression => speaks_of_deprecation(index.text(it.range)),
            _ => false,
        };
        let is_harmless = |&it: &NodeId| {
            index
                .callee_name(it)
                .is_some_and(|it| TRANSPARENT.contains(&it) || speaks_of_deprecation(it))
        };
        let body =
            all.innermost(index[function].range.start()).into_iter().flat_map(|it| all.body(it));
        let [only] = body.filter(|it| !is_aside(it)).collect::<Vec<_>>()[..] else { return false };
        let mut inside = index.nodes().filter(|(_, it)| only.range.contains_range(it.range));
        let Some((named, _)) = inside.find(|(id, _)| self.is_new(*id)) else { return false };
        let call = index.call_of(named);
        let awaited = call
            .and_then(|it| index.parent(it))
            .filter(|&it| matches!(index[it].kind, Kind::Await(_)));
        let whole = awaited.or(call).unwrap_or(named);
        let successors = self.names.defined_in(self.successor, self.new);
        let gives_nothing = |it: &ScopeRef| {
            let index = self.names.index(it.file);
            index[it.scope].kind == ScopeKind::Function
                && index[index[it.scope].results].iter().all(|&it| index[it].kind == Kind::None)
        };
        let is_all = match only.role {
            Role::Return => index[whole].parent == Parent::Returned,
            Role::Expression => {
                index[whole].range == only.range && successors.iter().all(gives_nothing)
            }
            Role::Assignment => {
                index.store_to(named).is_some() && index.has_decorator(function, "setter")
            }
            _ => false,
        };
        is_all
            && index[index[function].decorators].iter().all(is_harmless)
            && index[function].is_async == awaited.is_some()
            && match call {
                Some(call) => self.hands_over(function, call, &successors),
                None => index.is_property(function) || only.role == Role::Assignment,
            }
    }

    /// Whether each call of `function` gives one of the `successors` the same arguments by `call`.
    fn hands_over(&self, function: ScopeId, call: NodeId, successors: &[ScopeRef]) -> bool {
        let (index, given) =
            (self.names.index(self.owner.file), self.names.index(self.owner.file).arguments(call));
        let params = index.params(function);
        let is_bound = index.class_of(function).is_some() && params.len() == given.len() + 1;
        let is_handed = |(param, &argument): (&Param, &NodeId)| {
            let value = match (param.kind, index[argument].kind) {
                (ParamKind::Args, Kind::Star(it)) | (ParamKind::Kwargs, Kind::DoubleStar(it)) => it,
                (ParamKind::Args | ParamKind::Kwargs, _) => return false,
                (_, Kind::Keyword { name, value }) if name == param.name => value,
                _ => argument,
            };
            matches!(index[value].kind, Kind::Name { name, .. } if name == param.name)
        };
        let labels = |it: ScopeRef| -> Vec<_> {
            let index = self.names.for_scope(it);
            let default = |it: &Param| it.default.map(|it| index.text(index[it].range));
            index.params(it.scope).iter().map(|it| (&index[it.name], default(it))).collect()
        };
        let is_open = matches!(&params[index.class_of(function).map_or(0, |_| 1).min(params.len())..], [args, kwargs]
            if (args.kind, kwargs.kind) == (ParamKind::Args, ParamKind::Kwargs));
        let own = &params[usize::from(is_bound)..];
        own.len() == given.len()
            && own.iter().zip(given).all(is_handed)
            && (is_open
                || successors
                    .iter()
                    .any(|it| labels(*it) == labels(self.owner.file.scope(function))))
    }
}

/// Whether `old` of `owner` is there only to lead to `new`, which `successor` has.
pub(in crate::plan) fn forwards(
    names: &Names,
    (owner, old): (ScopeRef, &str),
    (successor, new): (ScopeRef, &str),
) -> bool {
    let (index, alias) = (names.index(owner.file), Alias { names, owner, successor, new });
    let leads_on = |bound: Bound| match bound {
        Bound::Value(value) => {
            let takes_it = |&it: &NodeId| alias.is_new(it) || index.string(it) == Some(new);
            alias.is_new(value)
                || (speaks_of_deprecation(index.text(index[index.callee(value)].range))
                    && (index.arguments(value).iter().any(takes_it)))
        }
        Bound::Function(function) => alias.passes_on(function),
        Bound::Class(class) => {
            matches!(index[index[class].bases], [base] if alias.is_new(base))
                && speaks_of_deprecation(index.text(index[class].range))
                && index.bindings_in(class).iter().all(|it| {
                    matches!(
                        &index[it.name],
                        "__init__" | "__new__" | "__init_subclass__" | "__slots__"
                    )
                })
        }
        Bound::Import(import) => {
            matches!(index[import].form, ImportForm::Member(it) if index.name_of(it) == Some(new))
        }
        _ => false,
    };
    let bindings = index.bindings_named(owner.scope, old);
    !bindings.is_empty() && bindings.iter().all(|it| leads_on(it.bound))
}

/// Whether the module `old` defines nothing, and hands on all of `new`.
pub(in crate::plan) fn stands_in(names: &Names, old: Module, new: Module) -> bool {
    if old == new || old.is_namespace(names.db) || !names.in_workspace(old.0) {
        return false;
    }
    let index = names.index(old.0);
    let is_own = |it: &Binding| match it.bound {
        Bound::Import(_) => false,
        _ => !index[it.name].starts_with("__"),
    };
    let imports_it = |id| {
        names.import_source(old.0, id) == Some(new)
            || names.imported(old.0, id).contains(&Symbol::Module(new))
    };
    !index.bindings_in(ScopeId::MODULE).iter().any(is_own) && index.import_ids().any(imports_it)
}
