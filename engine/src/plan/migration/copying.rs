//! Calls that now keep a copy of their argument, where they once kept the argument itself. A change
//! that is made to it afterwards would be lost without an error.

use crate::index::{Binding, Bound, Ctx, Index, Kind, NodeId, Parent, ScopeId, ScopeKind};
use crate::pack::Flag;
use crate::plan::job::Rename;

/// How many variables in a row are followed to what an argument was taken from.
const MAX_STEPS: usize = 4;

/// The flag for the site `node`, if its argument may change after the call.
pub(super) fn flag(index: &Index, node: NodeId, rename: &Rename) -> Option<Flag> {
    let keyword = rename.copies.as_ref()?;
    if !matches!(
        index[node].kind,
        Kind::Attr { ctx: Ctx::Load, .. } | Kind::Name { ctx: Ctx::Load, .. }
    ) {
        return None;
    }
    let call = index.call_of(node);
    let argument = call.and_then(|call| index.argument(call, 0, keyword));
    let is_safe = call.zip(argument).is_some_and(|(call, argument)| {
        !Call { index, call, name: &rename.name }.may_see_a_change(argument)
    });
    (!is_safe).then(|| Flag {
        message: format!("As `{}` it keeps a copy of the {keyword}, so later changes to the {keyword} are lost.", rename.new),
        advice: format!("Change the {keyword} before this call, or change the copy. If nothing changes it later, write `{}` here.", rename.new),
        only: None,
    })
}

struct Call<'a> {
    index: &'a Index,
    call: NodeId,
    name: &'a str,
}

impl Call<'_> {
    fn may_see_a_change(&self, argument: NodeId) -> bool {
        let index = self.index;
        let is_held_elsewhere = match index[argument].kind {
            Kind::Name { .. } => self.is_shared(argument) || self.is_used_again(argument),
            Kind::Attr { .. } => true,
            _ => false,
        };
        let sources = std::iter::successors(self.root(argument), |&it| self.source_of(it));
        is_held_elsewhere || sources.take(MAX_STEPS).any(|it| self.changes_a_part(it, argument))
    }

    /// The variable that `node` starts with.
    fn root(&self, mut node: NodeId) -> Option<NodeId> {
        loop {
            node = match self.index[node].kind {
                Kind::Name { .. } => return Some(node),
                Kind::Attr { value, .. } | Kind::Subscript { value, .. } => value,
                Kind::Call { func, .. } => func,
                Kind::Element(of) | Kind::Item { of, .. } => of,
                _ => return None,
            }
        }
    }

    fn reaching(&self, variable: NodeId) -> impl Iterator<Item = &Binding> {
        let found = self.index.root_variable(variable).into_iter();
        found.flat_map(move |(scope, name)| self.index.reaching(variable, scope, name))
    }

    fn source_of(&self, variable: NodeId) -> Option<NodeId> {
        self.reaching(variable).find_map(|it| match it.bound {
            Bound::Value(value) => self.root(value),
            _ => None,
        })
    }

    /// Whether other code has the variable's value too.
    fn is_shared(&self, variable: NodeId) -> bool {
        let index = self.index;
        let function = |scope: ScopeId| index.enclosing_function(scope);
        self.reaching(variable).any(|it| match it.bound {
            Bound::Value(value) => {
                function(it.scope) != function(index[variable].scope)
                    || index[it.scope].kind == ScopeKind::Class
                    || matches!(index[value].kind, Kind::Name { .. } | Kind::Attr { .. })
            }
            _ => true,
        })
    }

    /// The reads of the variable that `node` names.
    fn reads(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let index = self.index;
        let named = index.name_of(node).map(|it| index.nodes_named(it)).unwrap_or_default();
        named.into_iter().filter(move |&it| {
            matches!(index[it].kind, Kind::Name { ctx: Ctx::Load, .. })
                && index.root_variable(it) == index.root_variable(node)
        })
    }

    fn is_after(&self, node: NodeId) -> bool {
        self.index[node].range.start() >= self.index[self.call].range.end()
    }

    /// Whether `node` is itself given to a call like this one.
    fn is_copied(&self, node: NodeId) -> bool {
        self.index.call_taking(node).and_then(|it| self.index.callee_name(it)) == Some(self.name)
    }

    /// Whether the value of `variable` is read after the call, or has been given away before it.
    fn is_used_again(&self, variable: NodeId) -> bool {
        let (index, start) = (self.index, |node: NodeId| self.index[node].range.start());
        self.reads(variable).filter(|&it| !self.is_copied(it)).any(|read| {
            let comes_round = |binding: &Binding| {
                index.is_in_loop_without(start(read), start(variable), binding.reach.start())
            };
            let is_kept = index[read].parent == Parent::Assigned
                || index
                    .call_taking(read)
                    .is_some_and(|it| index.callee_name(it) == Some("append"));
            self.reaching(read).any(|binding| {
                self.reaching(variable).any(|it| it.node == binding.node)
                    && (self.is_after(read) || is_kept || comes_round(binding))
            })
        })
    }

    /// Whether something that comes out of `source` is changed after the call, and not copied again.
    fn changes_a_part(&self, source: NodeId, argument: NodeId) -> bool {
        let index = self.index;
        // A change is an assignment, or a call for its effect, at least this many steps down.
        let is_changed = |read: NodeId, depth: usize| {
            let chain = std::iter::successors(Some(read), |&it| {
                index.parent(it).filter(|&outer| self.root(outer) == Some(read))
            });
            let chain: Vec<_> = chain.collect();
            let last = index[chain[chain.len() - 1]];
            let steps = chain.iter().filter(|&&it| {
                matches!(index[it].kind, Kind::Attr { .. } | Kind::Subscript { .. })
            });
            let has_effect = match last.kind {
                Kind::Attr { ctx, .. } | Kind::Subscript { ctx, .. } => ctx != Ctx::Load,
                Kind::Call { .. } => last.parent == Parent::Consumed && self.starts_a_line(read),
                _ => false,
            };
            has_effect && steps.count() >= depth && self.is_after(read)
        };
        let is_changed_and_left = |binding: &Binding| {
            self.reads(binding.node).any(|read| {
                let is_later = |it: NodeId| index[it].range.start() > index[read].range.start();
                is_changed(read, 1)
                    && !self.reads(read).any(|it| is_later(it) && self.is_copied(it))
            })
        };
        let is_part = |binding: &&Binding| {
            let root =
                if let Bound::Value(value) = binding.bound { self.root(value) } else { None };
            root.is_some_and(|it| index.root_variable(it) == index.root_variable(source))
                && index.root_variable(binding.node) != index.root_variable(argument)
        };
        // A class or a module makes a new object each time.
        let is_variable =
            self.reaching(source).any(|it| matches!(it.bound, Bound::Value(_) | Bound::Param(_)));
        is_variable
            && (self.reads(source).any(|it| is_changed(it, 2))
                || index
                    .bindings_in(index[self.call].scope)
                    .iter()
                    .filter(is_part)
                    .any(is_changed_and_left))
    }

    fn starts_a_line(&self, node: NodeId) -> bool {
        crate::facts::line_around(self.index, self.index[node].range).0.trim().is_empty()
    }
}
