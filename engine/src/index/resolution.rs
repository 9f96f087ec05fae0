//! Python's scope rules: which variable a name means, and which of its bindings it can read.

use ruff_text_size::TextSize;

use super::model::*;

/// The variable that a bare name means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Resolution {
    /// One of this scope. For the module, it may also come from a star import or be a builtin.
    In(ScopeId),
    /// One of this class body if that has been bound by then, and otherwise the module's.
    ClassOrModule(ScopeId),
}

impl Index {
    /// The scope whose variable a name means in `scope`, where `binds` and `declared` say what
    /// each scope does with that name.
    pub(crate) fn find_scope(
        &self,
        scope: ScopeId,
        binds: impl Fn(ScopeId) -> bool,
        declared: impl Fn(ScopeId) -> Option<Declaration>,
    ) -> ScopeId {
        // A class body is seen only from itself, and from type parameters that stand in it.
        let mut sees_class = true;
        for outer in self.enclosing(scope) {
            let kind = self[outer].kind;
            if kind != ScopeKind::Class || sees_class {
                match declared(outer) {
                    Some(Declaration::Global) => break,
                    None if binds(outer) => return outer,
                    _ => {}
                }
            }
            sees_class &= kind == ScopeKind::TypeParams;
        }
        ScopeId::MODULE
    }

    pub(crate) fn declaration(&self, scope: ScopeId, name: NameId) -> Option<Declaration> {
        if self.declarations.is_empty() {
            None
        } else {
            self.declarations.get(&(scope, name)).copied()
        }
    }

    pub(crate) fn lookup(&self, scope: ScopeId, name: NameId) -> ScopeId {
        self.find_scope(
            scope,
            |scope| !self.bindings(scope, name).is_empty(),
            |scope| self.declaration(scope, name),
        )
    }

    /// Whether the name `id` may be the module's variable, or a builtin.
    pub(crate) fn may_be_global(&self, id: NodeId) -> bool {
        !matches!(self.resolve(id), Resolution::In(it) if it != ScopeId::MODULE)
    }

    /// The variable that a name node, or the name that an import binds, stands for.
    pub(crate) fn resolve(&self, id: NodeId) -> Resolution {
        let node = &self[id];
        let Some(name) = node.name() else { return Resolution::In(ScopeId::MODULE) };
        let scope = self.lookup(node.scope, name);
        let runs_in_order = matches!(self[scope].kind, ScopeKind::Class | ScopeKind::Doctest);
        if !runs_in_order
            || !matches!(node.kind, Kind::Name { ctx: Ctx::Load, .. })
            || self.enclosing_function(node.scope) != self.enclosing_function(scope)
        {
            return Resolution::In(scope);
        }
        // A class body reads the module's variable until it has bound its own.
        let at = node.range.start();
        let bindings = self.bindings(scope, name);
        let real = || bindings.iter().filter(|binding| binding.bound != Bound::Nothing);
        if self.is_annotation(id) {
            // Annotations may be evaluated late or never. In `date: date`, the type is not the
            // field.
            let is_type = |binding: &Binding| matches!(binding.bound, Bound::Class(_));
            let is_alias = |binding: &Binding| {
                matches!(binding.bound, Bound::Value(_) | Bound::Import(_))
                    && binding.reach.start() <= at
            };
            let module_has_it = !self.bindings(ScopeId::MODULE, name).is_empty();
            let local = bindings.iter().any(is_type)
                || real().any(|binding| {
                    is_alias(binding) && (binding.annotation.is_none() || !module_has_it)
                });
            return Resolution::In(if local {
                scope
            } else {
                self.lookup(self[scope].parent, name)
            });
        }
        if real().any(|binding| binding.reach.contains_inclusive(at)) {
            Resolution::In(scope)
        } else if real().any(|binding| {
            binding.reach.start() <= at || self.share_a_loop(binding.reach.start(), at)
        }) {
            if self.bindings(ScopeId::MODULE, name).is_empty() {
                Resolution::In(scope)
            } else {
                Resolution::ClassOrModule(scope)
            }
        } else {
            Resolution::In(ScopeId::MODULE)
        }
    }

    pub(crate) fn is_annotation(&self, node: NodeId) -> bool {
        std::iter::successors(Some(node), |&node| self.parent(node))
            .any(|node| self[node].parent == Parent::Annotation)
    }

    pub(crate) fn share_a_loop(&self, a: TextSize, b: TextSize) -> bool {
        self.loops.iter().any(|range| range.contains_inclusive(a) && range.contains_inclusive(b))
    }

    /// Whether a loop holds `a` and `b`, and not `outside`.
    pub(crate) fn is_in_loop_without(&self, a: TextSize, b: TextSize, outside: TextSize) -> bool {
        self.loops.iter().any(|it| it.contains(a) && it.contains(b) && !it.contains(outside))
    }

    /// The bindings in `scope` whose value the name node `id` can read.
    pub(crate) fn reaching(
        &self,
        id: NodeId,
        scope: ScopeId,
        name: NameId,
    ) -> impl Iterator<Item = &Binding> {
        let (at, bindings) = (self[id].range.start(), self.bindings(scope, name));
        let inline = move |from: ScopeId| {
            self.enclosing(from)
                .find(|&outer| self[outer].kind != ScopeKind::Comprehension || outer == scope)
                == Some(scope)
        };
        let in_order = inline(self[id].scope) && self[scope].kind != ScopeKind::Comprehension;
        let replaces = |binding: &&Binding| {
            !matches!(binding.bound, Bound::Nothing | Bound::Augmented(_))
                && inline(self[binding.node].scope)
        };
        let before = bindings.partition_point(|binding| binding.reach.start() <= at);
        let is_certain =
            |binding: &Binding| replaces(&binding) && binding.reach.contains_inclusive(at);
        let latest = in_order.then(|| bindings[..before].iter().rposition(is_certain)).flatten();
        let since = latest.map(|latest| bindings[latest].reach.start());
        // A later one counts if a loop comes round to the name without passing the latest.
        let until = since.filter(|_| before < bindings.len()).and_then(|since| {
            let loops = self.loops.iter().filter(|it| it.contains(at) && since < it.start());
            loops.map(|range| range.end()).max()
        });
        let near = match since {
            Some(since) if self.declarations.is_empty() => {
                let first = bindings.partition_point(|it| it.reach.start() < since);
                &bindings
                    [first..bindings.partition_point(|it| it.reach.start() <= until.unwrap_or(at))]
            }
            _ => bindings,
        };
        near.iter().filter(move |binding| {
            since.is_none_or(|since| (since..=until.unwrap_or(at)).contains(&binding.reach.start()))
                || !inline(self[binding.node].scope)
        })
    }
}
