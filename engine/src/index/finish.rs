//! The last step of lowering: what needs the whole file.

use std::sync::Arc;

use super::build::Builder;
use super::model::*;
use crate::db::Meter;
use crate::workspace::Language;

impl Builder<'_> {
    pub(super) fn finish(mut self, meter: &Arc<Meter>) -> Index {
        self.move_declared_bindings();
        self.index.comments.sort_by_key(|comment| comment.start());
        let mut guards = std::mem::take(&mut self.index.guards);
        guards
            .iter_mut()
            .for_each(|guard| guard.variable = self.index.root_variable(guard.subject));
        guards.sort_by_key(|guard| guard.variable);
        self.index.guards = guards;
        self.find_fields();
        self.index.exports = exports(&self.index);

        let (mut index, mut hasher) = (self.index, self.hasher);
        if index.source.language == Language::Python && index.fault.is_none() {
            let from_bodies = index.bindings.iter().filter(|binding| {
                index.node_is_in_body(binding.node) && binding.scope == ScopeId::MODULE
            });
            let from_bodies = from_bodies.map(|binding| (binding.scope, binding.name));
            let fields = index
                .fields
                .iter()
                .filter(|field| !index.scope_is_in_body(field.class))
                .map(|field| (field.class, field.name));
            // Name ids can shift with an edit to a body, so their order must not count.
            let hash = |(scope, name): (ScopeId, NameId)| {
                xxhash_rust::xxh3::xxh3_64_with_seed(index[name].as_bytes(), scope.0.into())
            };
            hasher.update(
                &from_bodies.chain(fields).map(hash).fold(0, u64::wrapping_add).to_le_bytes(),
            );
        } else {
            index.interface = (index.nodes.len(), index.scopes.len() as u32);
            hasher.update(&index.source.digest.to_le_bytes());
        }
        index.fingerprint = hasher.digest();
        index.nodes.pack(meter);
        index.names.shrink_to_fit();
        // Copies, because an allocator may keep a block that is only asked to shrink.
        index.lists = index.lists.to_vec();
        index.scopes = index.scopes.to_vec();
        index.params = index.params.to_vec();
        index.bindings = index.bindings.to_vec();
        index.imports = index.imports.to_vec();
        index.stores = index.stores.to_vec();
        index.fields = index.fields.to_vec();
        index
    }

    /// Gives each binding of a `global` or `nonlocal` name to the scope that owns the variable.
    fn move_declared_bindings(&mut self) {
        let index = &mut self.index;
        let sort = |index: &mut Index| {
            index.bindings.sort_unstable_by_key(|binding| {
                (binding.scope, binding.name, binding.reach.start(), binding.node)
            });
            let mut start = 0;
            for (id, scope) in (0..).map(ScopeId).zip(&mut index.scopes) {
                let own = index.bindings[start as usize..].iter().take_while(|it| it.scope == id);
                scope.bindings = start..start + own.count() as u32;
                start = scope.bindings.end;
            }
        };
        sort(index);
        if !index.declarations.is_empty() {
            let owners: Vec<_> = index
                .bindings
                .iter()
                .map(|binding| index.lookup(binding.scope, binding.name))
                .collect();
            index
                .bindings
                .iter_mut()
                .zip(owners)
                .for_each(|(binding, owner)| binding.scope = owner);
            sort(index);
        }
    }

    fn find_fields(&mut self) {
        let index = &self.index;
        let mut fields: Vec<_> = (index.stores.iter())
            .filter_map(|&store| match index[store.target].kind {
                Kind::Attr { value, name, .. } if !store.is_augmented => {
                    Some(Field { class: index.class_of_receiver(value)?, name, store })
                }
                _ => None,
            })
            .collect();

        let mut spelled = Vec::new();
        for function in
            ["setattr", "__setattr__"].into_iter().flat_map(|name| index.nodes_named(name))
        {
            let Some(call) = index.call_of(function) else { continue };
            if let (Some(class), Some(target)) = (
                index.positional(call, 0).and_then(|receiver| index.class_of_receiver(receiver)),
                index.positional(call, 1),
            ) {
                spelled.push((
                    class,
                    Store {
                        target,
                        is_augmented: false,
                        value: index.positional(call, 2),
                        annotation: None,
                    },
                ));
            }
        }
        let slots = index.name_id("__slots__");
        for binding in slots
            .iter()
            .flat_map(|&slots| index.bindings.iter().filter(move |binding| binding.name == slots))
        {
            if let (Bound::Value(value), ScopeKind::Class) =
                (binding.bound, index[binding.scope].kind)
            {
                let entries = index.strings_in(value).0;
                spelled.extend(entries.into_iter().map(|target| {
                    (
                        binding.scope,
                        Store { target, is_augmented: false, value: None, annotation: None },
                    )
                }));
            }
        }
        for (class, store) in spelled {
            let Some(name) = self.index.string(store.target) else { continue };
            let mangled = store
                .value
                .is_none()
                .then(|| super::mangle(self.index.scope_name(class)?, name))
                .flatten();
            let name = crate::scan::normalize(mangled.as_deref().unwrap_or(name));
            fields.push(Field { class, name: self.intern(&name), store });
        }
        fields.sort_by_key(|field| (field.class, field.name));
        self.index.fields = fields;
    }
}

impl Index {
    /// The class whose `self` or `cls` the name `node` is.
    pub(crate) fn class_of_receiver(&self, node: NodeId) -> Option<ScopeId> {
        let Kind::Name { name, .. } = self[node].kind else { return None };
        let function = self.lookup(self[node].scope, name);
        let class =
            self.class_of(function).filter(|_| self[function].kind == ScopeKind::Function)?;
        let is_first = self
            .params(function)
            .first()
            .is_some_and(|first| first.name == name && first.kind.takes_position());
        let made_in_new = self.scope_name(function) == Some("__new__")
            && matches!(&self[name], "self" | "obj" | "instance");
        ((is_first && !self.has_decorator(function, "staticmethod")) || made_in_new)
            .then_some(class)
    }

    /// The strings that `node` lists, and whether it may list more.
    pub(crate) fn strings_in(&self, node: NodeId) -> (Vec<NodeId>, bool) {
        let (mut strings, mut open, mut pending) = (Vec::new(), false, vec![node]);
        while let Some(node) = pending.pop() {
            match self[node].kind {
                Kind::Str { .. } => strings.push(node),
                Kind::Sequence(_, items) | Kind::Dict(items) | Kind::Either(_, items) => {
                    pending.extend(&self[items])
                }
                Kind::Pair { key: inner, .. } | Kind::Star(inner) => pending.push(inner),
                Kind::Binary { op: Op::Add, left, right } => pending.extend([left, right]),
                Kind::Call { func, args }
                    if matches!(self.name_of(func), Some("list" | "tuple" | "sorted")) =>
                {
                    pending.extend(&self[args])
                }
                // As in `"a b c".split()`, whose words are the entries.
                Kind::Call { func, .. } if self.name_of(func) == Some("split") => {
                    open = true;
                    if let Kind::Attr { value, .. } = self[func].kind {
                        pending.push(value);
                    }
                }
                _ => open = true,
            }
        }
        (strings, open)
    }
}

fn exports(index: &Index) -> Option<Exports> {
    let bindings = index.bindings_named(ScopeId::MODULE, "__all__");
    bindings.first()?;
    let mut exports = Exports::default();
    let mut values = Vec::new();
    for binding in bindings {
        match binding.bound {
            Bound::Value(value) | Bound::Augmented(value) => values.push(value),
            Bound::Nothing => {}
            _ => exports.open = true,
        }
    }
    for name in index
        .nodes_named("__all__")
        .into_iter()
        .filter(|&name| matches!(index[name].kind, Kind::Name { .. }))
    {
        let method = index.parent(name).filter(|&method| {
            matches!(index.name_of(method), Some("append" | "extend" | "insert" | "remove"))
        });
        if let Some(&argument) = method
            .and_then(|method| index.call_of(method))
            .and_then(|call| index.arguments(call).last())
        {
            if index.node_is_in_body(argument) {
                exports.open = true
            } else {
                values.push(argument)
            }
        }
    }
    for (entries, open) in values.into_iter().map(|value| index.strings_in(value)) {
        exports.entries.extend(entries);
        exports.open |= open;
    }
    Some(exports)
}
