//! Looking through a whole file. The narrower the sweep, the more edits leave its reader alone.

use std::ops::Range;

use ruff_text_size::{TextRange, TextSize};
use smallvec::SmallVec;

use super::lookup::equal_range;
use super::model::*;
use crate::scan::occurrences;
use crate::workspace::Sort;

impl Index {
    #[track_caller]
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.reads.note_all(Sort::Anything);
        self.names.iter()
    }

    /// The identifiers that have the words of `part`, in any case, between underscores or ends.
    pub(crate) fn names_with(&self, part: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.reads.note_part(part);
        let part = format!("_{}_", part.to_lowercase());
        self.names.iter().filter(move |it| format!("_{}_", it.to_lowercase()).contains(&part))
    }

    #[track_caller]
    pub(crate) fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        self.reads.note_all(Sort::Anything);
        (0..self.nodes.len()).map(NodeId::at)
    }

    /// A copy of every node. Reading them all by id instead would leave them all unpacked.
    #[track_caller]
    pub(crate) fn nodes(&self) -> impl Iterator<Item = (NodeId, Node)> {
        self.reads.note_all(Sort::Anything);
        self.nodes.iter()
    }

    /// A copy of each node that starts at or before `offset`.
    pub(crate) fn nodes_until(&self, offset: TextSize) -> impl Iterator<Item = (NodeId, Node)> {
        self.reads.note_located(offset);
        self.nodes.iter().filter(move |(_, it)| it.range.start() <= offset)
    }

    /// A copy of each string, slice or unpacking.
    pub(crate) fn nodes_of(&self, sort: Sort) -> impl Iterator<Item = (NodeId, Node)> {
        self.reads.note_all(sort);
        self.nodes.iter().filter(move |(_, it)| it.kind.sort() == Some(sort))
    }

    /// A copy of each string, or part of one, whose text or value may have `phrase` as whole words.
    pub(crate) fn strings_with(&self, phrase: &str) -> impl Iterator<Item = (NodeId, Node)> {
        self.reads.note_all(Sort::Escape);
        let text = self.source.text_around(phrase);
        let has_it = move |node: Node| {
            text.get(Range::from(node.range))
                .is_some_and(|it| occurrences(it, phrase).next().is_some())
        };
        let strings = self.nodes.iter().filter(|(_, it)| it.kind.sort() == Some(Sort::String));
        strings.filter(move |&(_, it)| has_it(it) || self.may_escape(it))
    }

    /// Whether `node` is a string whose value can have a word that its text lacks.
    pub(super) fn may_escape(&self, node: Node) -> bool {
        matches!(node.kind, Kind::Str { plain: false, .. })
    }

    /// The identifiers and strings of the file, by where they start. It is for finding the one at
    /// a place that the caller has read.
    pub(crate) fn sorted_leaves(&self) -> Vec<(TextRange, NodeId)> {
        let range = |node: Node| match node.kind {
            Kind::Str { .. } | Kind::Text | Kind::Bytes => Some(node.range),
            _ => node.name().map(|_| node.focus()),
        };
        let mut leaves: Vec<_> =
            self.nodes.iter().filter_map(|(id, node)| Some((range(node)?, id))).collect();
        leaves.sort_unstable_by_key(|(range, node)| (range.start(), *node));
        leaves
    }

    pub(crate) fn scope_ids(&self) -> impl Iterator<Item = ScopeId> + use<> {
        self.reads.note_all(Sort::Scope);
        (0..self.scopes.len() as u32).map(ScopeId)
    }

    /// The functions and classes that are called `name`.
    pub(crate) fn scopes_named(&self, name: &str) -> impl Iterator<Item = ScopeId> + use<'_> {
        let name = self.name_id(name);
        let all = (0..).map(ScopeId).zip(&self.scopes).take_while(move |_| name.is_some());
        all.filter(move |(_, it)| it.name.is_some_and(|it| self.nodes.get(it).name() == name))
            .map(|it| it.0)
    }

    /// The scopes whose text holds `node`.
    pub(crate) fn scopes_around(&self, node: NodeId) -> impl Iterator<Item = ScopeId> {
        let (all, range) = ((0..).map(ScopeId).zip(&self.scopes), self[node].range);
        all.filter(move |(_, it)| it.range.contains_range(range)).map(|it| it.0)
    }

    pub(crate) fn classes(&self) -> impl Iterator<Item = ScopeId> {
        self.reads.note_all(Sort::Class);
        let all = (0..).map(ScopeId).zip(&self.scopes);
        all.filter(|(_, it)| it.kind == ScopeKind::Class).map(|(id, _)| id)
    }

    #[track_caller]
    pub(crate) fn bindings_in(&self, scope: ScopeId) -> &[Binding] {
        let is_class = self[scope].kind == ScopeKind::Class;
        self.reads.note_all(if is_class { Sort::Member } else { Sort::Anything });
        self.own_bindings(scope)
    }

    #[track_caller]
    pub(crate) fn all_bindings(&self) -> &[Binding] {
        self.reads.note_all(Sort::Anything);
        &self.bindings
    }

    /// The bindings of `names`, in any scope.
    pub(crate) fn bindings_of(&self, names: &[&str]) -> impl Iterator<Item = &Binding> + use<'_> {
        let names = SmallVec::<[_; 2]>::from_iter(names.iter().filter_map(|it| self.name_id(it)));
        let all = if names.is_empty() { &[] } else { &*self.bindings };
        all.iter().filter(move |it| names.contains(&it.name))
    }

    /// The module's variables that stand for another name, each after that name.
    pub(crate) fn aliases(&self) -> impl Iterator<Item = (&str, &str)> {
        self.reads.note_all(Sort::Alias);
        let all = self.own_bindings(ScopeId::MODULE).iter();
        all.filter_map(|it| Some((&self[self.aliased(it)?], &self[it.name])))
    }

    pub(super) fn aliased(&self, binding: &Binding) -> Option<NameId> {
        let node = |id| self.nodes.get(id);
        let named = match binding.bound {
            _ if binding.scope != ScopeId::MODULE => return None,
            Bound::Import(import) => match self[import] {
                Import { form: ImportForm::Member(member), alias: Some(alias), .. } => {
                    Some(member).filter(|&it| node(it).name() != node(alias).name())?
                }
                _ => return None,
            },
            Bound::Value(value) => match node(value).kind {
                Kind::Subscript { value, .. } => value,
                _ => value,
            },
            _ => return None,
        };
        node(named).name()
    }

    pub(crate) fn fields_in(&self, class: ScopeId) -> &[Field] {
        self.reads.note_all(Sort::Field);
        equal_range(&self.fields, class, |field| field.class)
    }

    /// Assignments to attributes and subscripts, sorted by their targets' ids.
    pub(crate) fn stores(&self) -> &[Store] {
        self.reads.note_all(Sort::Store);
        &self.stores
    }

    /// The assignments to attributes that are called `name`.
    pub(crate) fn stores_named(&self, name: &str) -> impl Iterator<Item = &Store> + use<'_> {
        let name = self.name_id(name);
        let all = self.stores.iter().take_while(move |_| name.is_some());
        all.filter(move |it| self.nodes.get(it.target).name() == name)
    }

    /// In order.
    pub(crate) fn comments(&self) -> &[TextRange] {
        self.reads.note_all(Sort::Comment);
        &self.comments
    }
}
