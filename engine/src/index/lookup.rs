//! Questions that an [`Index`] answers about its nodes, scopes and assignments.

use std::sync::Arc;

use ruff_text_size::{TextRange, TextSize};

use super::model::*;
use crate::workspace::{Locator, Sort, Sought, line_starts};

impl Index {
    pub(crate) fn name_id(&self, name: &str) -> Option<NameId> {
        self.reads.note_sought(Sought::Word(name));
        self.names.find(name)
    }

    pub(crate) fn import_ids(&self) -> impl Iterator<Item = ImportId> + use<> {
        (0..self.imports.len() as u32).map(ImportId)
    }

    pub(crate) fn node_is_in_body(&self, node: NodeId) -> bool {
        node.position() >= self.interface.0
    }

    pub(crate) fn scope_is_in_body(&self, scope: ScopeId) -> bool {
        scope.0 >= self.interface.1
    }

    /// Every node that spells `name`.
    pub(crate) fn nodes_named(&self, name: &str) -> Vec<NodeId> {
        let Some(name) = self.name_id(name) else { return Vec::new() };
        // A search is quick, so a table pays only for a file that is asked again and again.
        if self.by_name.get().is_none()
            && self.scans.fetch_add(1, std::sync::atomic::Ordering::Relaxed) < 64
        {
            let mut found: Vec<_> = self.nodes.named(name).collect();
            found.sort_unstable_by_key(|&node| (self[node].range.end(), node));
            return found;
        }
        self.postings(name).iter().map(|(_, node)| *node).collect()
    }

    /// Whether a string or a comment may have the word `name`, given the nodes that are `named` so.
    pub(crate) fn spells_elsewhere(&self, name: &str, named: &[NodeId]) -> bool {
        let mut starts: Vec<_> = named.iter().map(|&node| self[node].focus().start()).collect();
        starts.sort_unstable();
        self.reads.note_all(Sort::Escape);
        crate::scan::occurrences(self.source.text_around(name), name)
            .any(|word| starts.binary_search(&word.start()).is_err())
            || self.cooked.values().any(|text| text.contains(name))
    }

    /// Whether `name` is an identifier here, or the whole of a string. Comments do not count.
    pub(crate) fn uses_in_code(&self, name: &str) -> bool {
        self.name_id(name).is_some()
            || self.fault.is_some()
            || !self.strings_equal_to(name).is_empty()
    }

    /// The string literals, other than docstrings, whose value is `text`.
    pub(crate) fn strings_equal_to(&self, text: &str) -> Vec<NodeId> {
        self.reads.note_sought(Sought::Word(text));
        let source = self.source.text_unnoted();
        let is_quoted = |word: TextRange| source[..word.start().into()].ends_with(['"', '\'']);
        if self.by_text.get().is_none()
            && !crate::scan::occurrences(source, text).any(is_quoted)
            && self.cooked.values().all(|it| **it != *text)
        {
            return Vec::new();
        }
        let hash = |text: &str| xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as u32;
        let all = self.by_text.get_or_init(|| {
            let hashed = self.nodes.iter().filter_map(|(id, node)| match node.kind {
                _ if node.parent == Parent::Docstring => None,
                Kind::Str { plain: true, .. } => {
                    Some((hash(source.get(std::ops::Range::from(node.focus()))?), id))
                }
                Kind::Str { .. } => Some((hash(self.cooked.get(&id)?), id)),
                _ => None,
            });
            let mut all: Vec<_> = hashed.collect();
            all.sort_unstable();
            all.into()
        });
        let alike = equal_range(all, hash(text), |(hash, _)| *hash).iter().map(|(_, id)| *id);
        alike.filter(|&id| self.string(id) == Some(text)).collect()
    }

    /// Whether `name` is a part of any import.
    pub(crate) fn imports_name(&self, name: &str) -> bool {
        let is_imported = |&it: &NodeId| {
            matches!(self[it].kind, Kind::ImportPart { .. } | Kind::ImportMember { .. })
        };
        self.nodes_named(name).iter().any(is_imported)
            || self.fault.is_some()
            || !self.strings_equal_to(name).is_empty()
    }

    /// The features that the file's own code imports from `__future__`.
    pub(crate) fn futures(&self) -> impl Iterator<Item = &str> {
        let is_future = |it: &&Import| {
            it.form != ImportForm::Module && !it.embedded && self.text(it.path) == "__future__"
        };
        self.imports.iter().filter(is_future).map(|it| self.text(it.entry))
    }

    /// Whether `node` is in a comment, as the names of a type comment are.
    pub(crate) fn in_comment(&self, node: NodeId) -> bool {
        self.comment_around(self[node].range).is_some()
    }

    pub(crate) fn comment_around(&self, range: TextRange) -> Option<TextRange> {
        self.reads.note_at(range.start());
        let before = self.comments.partition_point(|it| it.start() <= range.start());
        self.comments[..before].last().copied().filter(|it| it.contains_range(range))
    }

    /// Whether a linter would take the name at `node` for no use.
    pub(crate) fn is_hidden_from_linters(&self, node: NodeId) -> bool {
        self.in_doctest(self[node].scope) || self.in_comment(node)
    }

    /// Whether the file imports `package`, or something from it.
    pub(crate) fn imports_package(&self, package: &str) -> bool {
        self.imports.iter().any(|import| {
            import.level == 0
                && self[import.parts].first().and_then(|&top| self.name_of(top)) == Some(package)
        })
    }

    /// The nodes inside `range` that spell `name`.
    pub(crate) fn nodes_named_in(
        &self,
        name: &str,
        range: TextRange,
    ) -> impl Iterator<Item = NodeId> + use<'_> {
        let all = self.name_id(name).map_or(&[][..], |name| self.postings(name));
        let rest = &all[all.partition_point(|(_, node)| self[*node].range.end() < range.start())..];
        rest.iter()
            .map(|(_, node)| *node)
            .take_while(move |&node| self[node].range.end() <= range.end())
    }

    /// The nodes that spell `name`, by where they end.
    fn postings(&self, name: NameId) -> &[(NameId, NodeId)] {
        let all = self.by_name.get_or_init(|| {
            let named = self
                .nodes
                .iter()
                .filter_map(|(id, node)| Some((node.name()?, node.range.end(), id)));
            let mut all: Vec<_> = named.collect();
            all.sort_unstable();
            all.iter().map(|&(name, _, id)| (name, id)).collect()
        });
        equal_range(all, name, |(name, _)| *name)
    }

    /// The line of `offset`, for a message. Unlike a `Locator`, it takes offsets in any order.
    pub(crate) fn line(&self, path: &Arc<str>, offset: TextSize) -> usize {
        if self.source.notebook.is_some() {
            return Locator::new(path, &self.source).locate(TextRange::empty(offset)).line as usize;
        }
        let starts =
            self.line_starts.get_or_init(|| line_starts(self.source.text_unnoted()).collect());
        self.reads.note_located(offset);
        starts.partition_point(|&start| start <= offset)
    }

    pub(crate) fn text(&self, range: TextRange) -> &str {
        self.reads.note_range(range);
        self.source.text_unnoted().get(std::ops::Range::<usize>::from(range)).unwrap_or_default()
    }

    /// The identifier of a name, attribute, keyword or import node.
    pub(crate) fn name_of(&self, node: NodeId) -> Option<&str> {
        self[node].name().map(|name| &self[name])
    }

    /// A string literal's value, unless it is long and not written plainly.
    pub(crate) fn string(&self, node: NodeId) -> Option<&str> {
        match self[node].kind {
            Kind::Str { plain: true, .. } => Some(self.text(self[node].focus())),
            Kind::Str { .. } => self.cooked.get(&node).map(|value| &**value),
            _ => None,
        }
    }

    /// Whether `node` is a string whose text is its value, so that an edit of one is an edit of
    /// the other.
    pub(crate) fn is_plain(&self, node: NodeId) -> bool {
        matches!(self[node].kind, Kind::Str { plain: true, .. })
    }

    pub(crate) fn parent(&self, node: NodeId) -> Option<NodeId> {
        match self[node].parent {
            Parent::Node(parent) => Some(parent),
            _ => None,
        }
    }

    pub(crate) fn params(&self, function: ScopeId) -> &[Param] {
        let range = &self[function].params;
        &self.params[range.start as usize..range.end as usize]
    }

    pub(crate) fn param(&self, function: ScopeId, name: &str) -> Option<&Param> {
        self.params(function).iter().find(|param| &self[param.name] == name)
    }

    /// Whether `function` has a parameter `name` that a keyword can fill.
    pub(crate) fn takes_keyword(&self, function: ScopeId, name: &str) -> bool {
        self.param(function, name).is_some_and(|param| param.kind.takes_keyword())
    }

    pub(crate) fn bindings(&self, scope: ScopeId, name: NameId) -> &[Binding] {
        if self.is_shared_scope(scope) {
            self.reads.note_sought(Sought::Variable(&self[name]));
        }
        equal_range(self.own_bindings(scope), name, |binding| binding.name)
    }

    pub(crate) fn bindings_named(&self, scope: ScopeId, name: &str) -> &[Binding] {
        let all = self.own_bindings(scope);
        if self.is_shared_scope(scope) {
            self.reads.note_sought(Sought::Variable(name));
        }
        self.names.find(name).map_or(&[], |name| equal_range(all, name, |binding| binding.name))
    }

    pub(super) fn own_bindings(&self, scope: ScopeId) -> &[Binding] {
        let range = &self[scope].bindings;
        &self.bindings[range.start as usize..range.end as usize]
    }

    /// Whether several pieces of the file's outline can bind names in `scope`.
    pub(super) fn is_shared_scope(&self, scope: ScopeId) -> bool {
        matches!(self[scope].kind, ScopeKind::Module | ScopeKind::Class)
    }

    pub(crate) fn fields(&self, class: ScopeId, name: &str) -> &[Field] {
        self.reads.note_sought(Sought::Variable(name));
        self.names.find(name).map_or(&[], |name| {
            equal_range(&self.fields, (class, name), |field| (field.class, field.name))
        })
    }

    /// Whether `scope` has a variable or, being a class, an instance attribute of this name.
    pub(crate) fn declares(&self, scope: ScopeId, name: &str) -> bool {
        !self.bindings_named(scope, name).is_empty() || !self.fields(scope, name).is_empty()
    }

    /// The node that first defines `name` in `scope`.
    pub(crate) fn definition(&self, scope: ScopeId, name: &str) -> Option<NodeId> {
        let field = || self.fields(scope, name).first().map(|field| field.store.target);
        self.bindings_named(scope, name).first().map(|binding| binding.node).or_else(field)
    }

    /// Whether a binding or import with this `reach` always runs when its scope's body does.
    pub(crate) fn is_unconditional(&self, scope: ScopeId, reach: TextRange) -> bool {
        reach.end() >= self[scope].range.end()
    }

    /// `scope` and those around it, out to the module.
    pub(crate) fn enclosing(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| {
            (scope != ScopeId::MODULE).then(|| self[scope].parent)
        })
    }

    /// The scope in which a `def` or `class` statement stands.
    pub(crate) fn owner(&self, scope: ScopeId) -> ScopeId {
        self.enclosing(self[scope].parent)
            .find(|&outer| self[outer].kind != ScopeKind::TypeParams)
            .unwrap_or(ScopeId::MODULE)
    }

    /// The class that has `function` as a method, or the class `function` as a member.
    pub(crate) fn class_of(&self, function: ScopeId) -> Option<ScopeId> {
        // A lambda in a table, or one that is passed on, gets no `self`.
        let is_member = |lambda: NodeId| {
            let wrapper = self.call_taking(lambda).and_then(|call| self.callee_name(call));
            self[lambda].parent == Parent::Assigned
                || wrapper.is_some_and(|it| it.ends_with("property"))
        };
        let owner = self.owner(function);
        (self[owner].kind == ScopeKind::Class && self[function].lambda.is_none_or(is_member))
            .then_some(owner)
    }

    pub(crate) fn enclosing_function(&self, scope: ScopeId) -> Option<ScopeId> {
        self.enclosing(scope).find(|&scope| self[scope].kind == ScopeKind::Function)
    }

    pub(crate) fn enclosing_class(&self, scope: ScopeId) -> Option<ScopeId> {
        self.enclosing(scope).find(|&scope| self[scope].kind == ScopeKind::Class)
    }

    pub(crate) fn in_doctest(&self, scope: ScopeId) -> bool {
        self.enclosing(scope).any(|scope| self[scope].kind == ScopeKind::Doctest)
    }

    pub(crate) fn scope_name(&self, scope: ScopeId) -> Option<&str> {
        self.name_of(self[scope].name?)
    }

    /// The names of the functions and classes that lead to `scope`, joined by dots.
    pub(crate) fn qualified_name(&self, scope: ScopeId) -> String {
        let mut names: Vec<_> =
            self.enclosing(scope).filter_map(|scope| self.scope_name(scope)).collect();
        names.reverse();
        names.join(".")
    }

    /// The innermost function or class that holds `offset`.
    pub(crate) fn scope_at(&self, offset: TextSize) -> ScopeId {
        self.reads.note_at(offset);
        let all = (0..).map(ScopeId).zip(&self.scopes);
        let holders = all.filter(|(_, it)| it.name.is_some() && it.range.contains(offset));
        holders.max_by_key(|(_, it)| it.range.start()).map_or(ScopeId::MODULE, |(id, _)| id)
    }

    /// Whether a function or class has a decorator whose last name is `name`.
    pub(crate) fn has_decorator(&self, scope: ScopeId, name: &str) -> bool {
        self[self[scope].decorators]
            .iter()
            .any(|&decorator| self.name_of(self.callee(decorator)) == Some(name))
    }

    /// Whether reading the method `scope` runs it, and gives its result.
    pub(crate) fn is_property(&self, scope: ScopeId) -> bool {
        ["property", "cached_property"].iter().any(|it| self.has_decorator(scope, it))
    }

    /// The `value` of `target op= value`.
    pub(crate) fn augmentation(&self, target: NodeId) -> Option<NodeId> {
        match self[target].kind {
            Kind::Name { name, ctx: Ctx::Store } => {
                let bindings = self.bindings(self.lookup(self[target].scope, name), name);
                let end = self[target].range.end();
                // Only an assignment expression in its value can take effect before it does.
                let later = &bindings[bindings.partition_point(|it| it.reach.start() < end)..];
                let bound = later
                    .iter()
                    .take_while(|it| it.node <= target)
                    .last()
                    .filter(|it| it.node == target)?
                    .bound;
                if let Bound::Augmented(value) = bound { Some(value) } else { None }
            }
            Kind::Attr { ctx: Ctx::Store, .. } | Kind::Subscript { ctx: Ctx::Store, .. } => {
                self.store_to(target).filter(|it| it.is_augmented)?.value
            }
            _ => None,
        }
    }

    /// The assignment to the attribute or subscript `target`.
    pub(crate) fn store_to(&self, target: NodeId) -> Option<&Store> {
        equal_range(&self.stores, target, |store| store.target).first()
    }

    /// The assignments that put `value` in an attribute or a subscript.
    pub(crate) fn stores_of(&self, value: NodeId) -> impl Iterator<Item = &Store> {
        // A value is lowered just before its targets. Those of `a.x = b.x, b.y = c.x = value` have
        // only its own parts between them.
        let later = &self.stores[self.stores.partition_point(|store| store.target < value)..];
        let range = self[value].range;
        let is_near = move |it: &&Store| it.value.is_some_and(|it| self[it].range == range);
        later.iter().take_while(is_near).filter(move |store| store.value == Some(value))
    }

    /// The parts that an assignment such as `a, b = whole` takes `whole` apart into.
    pub(crate) fn parts_of(&self, whole: NodeId) -> impl Iterator<Item = NodeId> {
        // Each part takes its turn as the parent, so the last one has stayed.
        let last = self.parent(whole).unwrap_or(whole);
        (whole.position()..=last.position()).map(NodeId::at).filter(move |&node| {
            matches!(self[node].kind, Kind::Item { of, .. } | Kind::Element(of) if of == whole)
        })
    }

    /// The bindings that give `value` to a name.
    pub(crate) fn bindings_of_value(&self, value: NodeId) -> impl Iterator<Item = &Binding> {
        let all = self.by_value.get_or_init(|| {
            let value = |binding: &Binding| {
                if let Bound::Value(value) | Bound::Augmented(value) = binding.bound {
                    Some(value)
                } else {
                    None
                }
            };
            let mut all: Vec<_> = self
                .bindings
                .iter()
                .zip(0..)
                .filter_map(|(binding, position)| Some((value(binding)?, position)))
                .collect();
            all.sort_unstable();
            all
        });
        equal_range(all, value, |(value, _)| *value)
            .iter()
            .map(|&(_, position)| &self.bindings[position as usize])
    }

    /// The variable that a name, or a chain of attributes and subscripts, starts with.
    pub(crate) fn root_variable(&self, node: NodeId) -> Option<(ScopeId, NameId)> {
        let name = match self[node].kind {
            Kind::Name { name, .. } => name,
            Kind::Attr { value, .. } | Kind::Subscript { value, .. } => {
                return self.root_variable(value);
            }
            Kind::Same(value) => self.bindings_of_value(value).next()?.name,
            _ => return None,
        };
        Some((self.lookup(self[node].scope, name), name))
    }

    pub(crate) fn has_guards(&self) -> bool {
        !self.guards.is_empty()
    }

    /// The `isinstance` tests of `variable`, or of something that starts with it.
    pub(crate) fn guards_of(&self, variable: (ScopeId, NameId)) -> &[Guard] {
        if self.is_shared_scope(variable.0) {
            self.reads.note_sought(Sought::Variable(&self[variable.1]));
        }
        equal_range(&self.guards, Some(variable), |guard| guard.variable)
    }
}

pub(super) fn equal_range<T, K: Ord>(sorted: &[T], wanted: K, key: impl Fn(&T) -> K) -> &[T] {
    let rest = &sorted[sorted.partition_point(|item| key(item) < wanted)..];
    &rest[..rest.partition_point(|item| key(item) == wanted)]
}
