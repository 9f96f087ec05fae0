//! Calls that now keep a copy of their argument, where they once kept the argument itself. A change
//! that is made to it afterwards would be lost without an error.

use crate::index::{Binding, Bound, Ctx, Index, Kind, NodeId, Parent, ScopeKind};
use crate::pack::Flag;
use crate::plan::job::Rename;

/// How many variables in a row are followed to what an argument was taken from.
const MAX_STEPS: usize = 4;

/// The flag for the site `node`, if its argument may change after the call.
pub(super) fn flag(index: &Index, node: NodeId, rename: &Rename) -> Option<Flag> {
    let (keyword, new) = (rename.copies.as_ref()?, &rename.new);
    let (Kind::Attr { ctx: Ctx::Load, .. } | Kind::Name { ctx: Ctx::Load, .. }) = index[node].kind
    else {
        return None;
    };
    let call = index.call_of(node).map(|call| Call { index, call, name: &rename.name });
    let is_safe = call.is_some_and(|it| {
        index.argument(it.call, 0, keyword).is_some_and(|argument| it.is_last_use(argument))
    });
    (!is_safe).then(|| Flag {
        message: format!("As `{new}` it keeps a copy of the {keyword}, so later changes are lost."),
        advice: format!(
            "Make them before this call, or to the copy. If there are none, write `{new}` here."
        ),
        only: None,
    })
}

struct Call<'a> {
    index: &'a Index,
    call: NodeId,
    name: &'a str,
}

impl Call<'_> {
    fn is_last_use(&self, argument: NodeId) -> bool {
        let is_own = match self.index[argument].kind {
            Kind::Name { .. } => !self.is_shared(argument) && !self.is_used_again(argument),
            Kind::Call { .. } | Kind::Subscript { .. } => true,
            _ => false,
        };
        let sources = std::iter::successors(self.root(argument), |&it| self.source_of(it));
        let mut sources = sources.take(MAX_STEPS).filter(|&it| it != argument);
        is_own && sources.all(|it| !self.gives_more(it))
    }

    /// The variable that `node` is taken from.
    fn root(&self, mut node: NodeId) -> Option<NodeId> {
        let index = self.index;
        loop {
            node = match index[node].kind {
                Kind::Name { .. } => return Some(node),
                Kind::Attr { value, .. } | Kind::Subscript { value, .. } => value,
                // As for `enumerate(pages)`.
                Kind::Call { func, .. } if index.receiver(func).is_none() => {
                    index.positional(node, 0)?
                }
                Kind::Call { func, .. } => func,
                Kind::Element(of)
                | Kind::Item { of, .. }
                | Kind::Comprehension { element: of, .. } => of,
                _ => return None,
            }
        }
    }

    fn reaching(&self, variable: NodeId) -> impl Iterator<Item = &Binding> {
        let found = self.index.root_variable(variable).into_iter();
        found.flat_map(move |(scope, name)| self.index.reaching(variable, scope, name))
    }

    /// The variable that `variable` was taken from, unless a function made it afresh.
    fn source_of(&self, variable: NodeId) -> Option<NodeId> {
        let is_fresh = |it: NodeId| {
            self.index.callee(it) != it && self.index.receiver(self.index.callee(it)).is_none()
        };
        self.reaching(variable).find_map(|it| match it.bound {
            Bound::Value(value) if !is_fresh(value) => self.root(value),
            _ => None,
        })
    }

    /// Whether other code has the variable's value too.
    fn is_shared(&self, variable: NodeId) -> bool {
        let index = self.index;
        self.reaching(variable).any(|it| {
            let Bound::Value(value) = it.bound else { return true };
            index.enclosing_function(it.scope) != index.enclosing_function(index[variable].scope)
                || index[it.scope].kind == ScopeKind::Class
                || !matches!(
                    index[value].kind,
                    Kind::Call { .. }
                        | Kind::Subscript { .. }
                        | Kind::Element(_)
                        | Kind::Item { .. }
                )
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

    fn taker(&self, node: NodeId) -> Option<&str> {
        self.index.call_taking(node).and_then(|it| self.index.callee_name(it))
    }

    /// Whether the value of `variable` is read after the call, or has been put somewhere before it.
    fn is_used_again(&self, variable: NodeId) -> bool {
        let (index, start) = (self.index, |node: NodeId| self.index[node].range.start());
        self.reads(variable).filter(|&it| self.taker(it) != Some(self.name)).any(|read| {
            let is_kept = match index.parent(read).map(|it| index[it].kind) {
                // As in `box = page.box`, which is a part of the page.
                Some(Kind::Attr { .. } | Kind::Subscript { .. }) => {
                    let mut parts =
                        index.parent(read).into_iter().flat_map(|it| index.bindings_of_value(it));
                    parts.any(|it| self.reads(it.node).any(|it| self.is_after(it)))
                }
                Some(Kind::Call { .. }) => {
                    matches!(self.taker(read), Some("append" | "add" | "insert"))
                }
                _ => index[read].parent != Parent::Consumed,
            };
            self.reaching(read).any(|binding| {
                let comes_round =
                    index.is_in_loop_without(start(read), start(variable), binding.reach.start());
                self.reaching(variable).any(|it| it.node == binding.node)
                    && (self.is_after(read) || is_kept || comes_round)
            })
        })
    }

    /// Whether code after the call takes more out of `source`, other than to copy that too.
    fn gives_more(&self, source: NodeId) -> bool {
        let index = self.index;
        let is_part = |it: &NodeId| match index[*it].kind {
            Kind::Call { .. } => !index.arguments(*it).is_empty(),
            kind => matches!(kind, Kind::Subscript { .. } | Kind::Element(_)),
        };
        let is_copied = |value: NodeId| {
            let reaches_a_copy = |binding: &Binding| {
                let mut copies =
                    self.reads(binding.node).filter(|&it| self.taker(it) == Some(self.name));
                copies.any(|it| self.reaching(it).any(|it| it.node == binding.node))
            };
            self.taker(value) == Some(self.name)
                || index.bindings_of_value(value).any(reaches_a_copy)
        };
        let takes_more = |read: NodeId| {
            let outwards =
                |&it: &NodeId| index.parent(it).filter(|&outer| self.root(outer) == Some(read));
            let chain = Vec::from_iter(std::iter::successors(Some(read), outwards));
            let is_counted =
                chain.iter().any(|&it| matches!(self.taker(it), Some("len" | "print")));
            let is_whole = chain.len() == 1 && index[read].parent != Parent::Consumed;
            !is_counted
                && (is_whole || chain.iter().any(is_part))
                && !chain.iter().any(|&it| is_copied(it))
        };
        // A class or a module makes a new object each time.
        let is_variable =
            self.reaching(source).any(|it| matches!(it.bound, Bound::Value(_) | Bound::Param(_)));
        let is_same = |read: &NodeId| {
            self.reaching(*read).any(|it| self.reaching(source).any(|own| own.node == it.node))
        };
        is_variable
            && self.reads(source).filter(|&it| self.is_after(it)).filter(is_same).any(takes_more)
    }
}
