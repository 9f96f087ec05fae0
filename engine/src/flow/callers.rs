//! Who calls a function.

use std::sync::Arc;

use ruff_text_size::TextRange;
use rustc_hash::FxHashSet;

use super::loss::{Cause, Loss};
use super::{Effort, Exactness, Flow, Reads, Sink, Unknown, Value, Values};
use crate::db::{Db, File};
use crate::index::{Ctx, Kind, NodeId, ScopeKind, facts};
use crate::names::{NodeRef, ScopeRef};
use crate::scan::{Among, files_with, occurrences};
use crate::workspace::source;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CallSite {
    pub(crate) call: NodeRef,
    /// How many leading parameters the call does not pass, such as a bound `self`.
    pub(crate) bound: usize,
    /// Whether it is [relayed](Sink::Relayed).
    pub(crate) is_relayed: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Callers {
    /// Every call that may reach the function.
    pub(crate) calls: Vec<CallSite>,
    /// What the function decorates.
    pub(super) decorated: Vec<ScopeRef>,
    /// Why something else may call it.
    pub(crate) rest: Option<Unknown>,
    pub(super) loss: Loss,
}

impl Callers {
    fn lose(&mut self, rest: Option<Unknown>, cause: Cause, at: Option<NodeRef>) {
        if rest > self.rest {
            (self.rest, self.loss) = (rest, Loss { cause, at });
        }
    }
}

/// Each call of an `__init__` that is not how a constructor calls its base's.
#[salsa::tracked]
fn initialized_again(db: &dyn Db) -> Vec<NodeRef> {
    #[salsa::tracked]
    fn in_file(db: &dyn Db, file: File) -> Vec<NodeId> {
        let text = source(db, file).text_around("__init__");
        let is_to_base = |word: TextRange| text[..word.start().into()].ends_with("super()");
        if occurrences(text, ".__init__").all(is_to_base) {
            return Vec::new();
        }
        let index = facts(db, file);
        let is_on_object = |&node: &NodeId| {
            let Some(call) = index.call_of(node) else { return false };
            index.receiver(node).is_some_and(|it| index.callee_name(it) != Some("super"))
                && index.positional(call, 0).is_none_or(|it| index.class_of_receiver(it).is_none())
        };
        index.nodes_named("__init__").into_iter().filter(is_on_object).collect()
    }
    let files = files_with(db, ".__init__", Among::Code);
    db.warm(files, |db, file| _ = in_file(db, *file));
    files.iter().flat_map(|&file| in_file(db, file).iter().map(move |&it| file.node(it))).collect()
}

impl<'db> Flow<'db> {
    pub(crate) fn callers(&self, function: ScopeRef) -> Arc<Callers> {
        if let Some(callers) = self.shared_callers(function) {
            return callers;
        }
        let key = (function, self.edge_level());
        if let Some(known) = self.callers.borrow().get(&key) {
            self.recall(known.rest);
            return Arc::clone(known);
        }
        // A search that comes back to this function finds it incomplete.
        self.callers
            .borrow_mut()
            .insert(key, Arc::new(Callers { rest: Some(Unknown::Untraced), ..Callers::default() }));
        let ((mut callers, provisional), met) =
            self.watching_limits(|| self.noting_cycles(|| self.find_callers(function)));
        callers.rest = callers.rest.map(|cause| met.map_or(cause, Unknown::Limit));
        let callers = Arc::new(callers);
        if provisional && callers.rest.is_none() {
            self.callers.borrow_mut().remove(&key);
        } else {
            self.callers.borrow_mut().insert(key, Arc::clone(&callers));
        }
        callers
    }

    /// The calls of `function`, as the nodes that have its result.
    pub(super) fn calls(&self, function: ScopeRef) -> Reads {
        let callers = self.callers(function);
        Reads {
            rest: callers.rest,
            ..Reads::all(
                callers.calls.iter().filter(|it| !it.is_relayed).map(|it| it.call).collect(),
            )
        }
    }

    fn find_callers(&self, function: ScopeRef) -> Callers {
        let index = self.names.index(function.file);
        let class = index.class_of(function.scope).map(|class| function.file.scope(class));
        let takes_receiver =
            class.is_some() && !index.has_decorator(function.scope, "staticmethod");
        let mut callers = Callers::default();
        let mut is_complete = self.names.in_workspace(function.file) && self.keeps_result(function);
        let mentions = match (index.scope_name(function.scope), class) {
            (None, _) => Reads::all(
                index[function.scope].lambda.iter().map(|&it| function.file.node(it)).collect(),
            ),
            (Some(name @ ("__init__" | "__new__")), Some(class)) => {
                self.constructors_of(class, name)
            }
            (Some(name), Some(class)) => {
                let is_special = name.starts_with("__") && name.ends_with("__");
                let is_property = ["property", "cached_property", "setter"]
                    .iter()
                    .any(|decorator| index.has_decorator(function.scope, decorator));
                is_complete &= !is_special
                    && !is_property
                    && self.names.ancestry(class).unresolved.is_empty()
                    && self
                        .names
                        .owners(class, name)
                        .iter()
                        .all(|owner| self.names.in_workspace(owner.file));
                self.reads(class, name)
            }
            (Some(name), None) => {
                self.reads(function.file.scope(index.owner(function.scope)), name)
            }
        };
        callers.lose((!is_complete).then_some(Unknown::Untraced), Cause::Hook, None);
        let cause = if mentions.fetched_at.is_some() { Cause::Fetch } else { Cause::Unsearched };
        callers.lose(mentions.rest, cause, mentions.fetched_at);
        let mut seen = FxHashSet::default();
        for mention in mentions.found {
            if matches!(callers.rest, Some(Unknown::Limit(_))) {
                break;
            }
            // `Class.method(instance)` passes the receiver itself, as does a name in the class
            // body.
            let explicit = match self.names.for_node(mention)[mention.node].kind {
                Kind::Attr { value, name, .. }
                    if Some(&self.names.for_node(mention)[name])
                        == index.scope_name(function.scope) =>
                {
                    let owners = self.eval_for_edge(mention.file.node(value));
                    let on_class = owners.known.iter().any(|it| matches!(it, Value::Class(..)));
                    on_class && !index.has_decorator(function.scope, "classmethod")
                        || index.scope_name(function.scope) == Some("__new__")
                }
                _ => false,
            };
            let bound = usize::from(takes_receiver && !explicit);
            let sinks = match self.names.for_node(mention).call_of(mention.node) {
                Some(call) => vec![Sink::Called(mention.file.node(call))],
                None => self.trace(mention),
            };
            for sink in sinks {
                match sink {
                    Sink::Called(call) | Sink::Relayed(call) => {
                        let site =
                            CallSite { call, bound, is_relayed: sink == Sink::Relayed(call) };
                        callers.calls.extend(seen.insert(site).then_some(site));
                    }
                    Sink::Decorates(decorated) => callers.decorated.push(decorated),
                    Sink::Lost(cause) => callers.lose(Some(cause), Cause::Escape, Some(mention)),
                    // A class binds a plain function to its instances, and Python calls a special one.
                    Sink::Member { is_special } if is_special || bound == 0 => {
                        callers.lose(Some(Unknown::Untraced), Cause::Escape, Some(mention))
                    }
                    Sink::Library { .. } => {
                        callers.lose(Some(Unknown::Untraced), Cause::Escape, Some(mention))
                    }
                    _ => {}
                }
            }
        }
        callers
    }

    /// The nodes whose value, when called, runs the method `special` of `class`.
    pub(crate) fn constructors_of(&self, class: ScopeRef, special: &str) -> Reads {
        let mut reads = Reads::default();
        let subclasses = self
            .subclasses(class)
            .inspect_err(|cause| reads.rest = Some(*cause))
            .unwrap_or_default();
        for &subclass in std::iter::once(&class).chain(subclasses.iter()) {
            if matches!(reads.rest, Some(Unknown::Limit(_))) {
                return reads;
            }
            let index = self.names.index(subclass.file);
            if self
                .names
                .owners(subclass, special)
                .first()
                .is_none_or(|&owner| self.names.derives(class, owner))
            {
                reads.add(self.reads_of_definition(subclass));
            }

            for node in index
                .nodes_named_in(special, index[subclass.scope].range)
                .filter(|&node| matches!(index[node].kind, Kind::Attr { .. }))
            {
                let callees = self.eval_for_edge(subclass.file.node(node));
                let is_it = |callee: &Value| match callee {
                    Value::Function(function) | Value::Method(function, ..) => {
                        function.file == class.file
                            && self.names.for_scope(class).class_of(function.scope)
                                == Some(class.scope)
                    }
                    _ => false,
                };
                // In a mixin, `super()` leads wherever a subclass makes it lead.
                if callees.is_open() || callees.known.iter().any(is_it) {
                    reads.found.push(subclass.file.node(node));
                }
            }
        }
        if special == "__init__" && self.effort.get().searches() {
            let runs_it = |it: &Value| it.class().is_some_and(|it| self.names.derives(it, class));
            let is_in_sight =
                |it: &&NodeRef| !matches!(self.effort.get(), Effort::File(file) if file != it.file);
            let again = initialized_again(self.db).iter().filter(is_in_sight).filter(|it| {
                let receiver = self.names.for_node(**it).receiver(it.node);
                receiver.is_some_and(|receiver| {
                    self.eval_for_edge(it.file.node(receiver)).any(runs_it).is_possible()
                })
            });
            reads.found.extend(again);
        }
        for &relative in self
            .names
            .ancestry(class)
            .order
            .iter()
            .filter(|ancestor| self.names.in_workspace(ancestor.file))
            .chain(subclasses.iter())
        {
            reads.found.extend(self.own_class_mentions(relative));
        }
        reads
    }

    /// Each `cls`, `type(self)` and `self.__class__` in the methods of `class`.
    pub(crate) fn own_class_mentions(&self, class: ScopeRef) -> Vec<NodeRef> {
        let index = self.names.index(class.file);
        let named = |name| index.nodes_named_in(name, index[class.scope].range);
        let reads = named("cls")
            .filter(|&node| matches!(index[node].kind, Kind::Name { ctx: Ctx::Load, .. }));
        let mentions = reads
            .chain(named("__class__"))
            .chain(named("type").filter_map(|node| index.call_of(node)))
            .map(|node| class.file.node(node));
        mentions
            .filter(|&mention| {
                let values = self.with_effort(Effort::Local, || self.eval(mention));
                values.any(|it| *it == Value::Class(class, Exactness::This)).is_seen()
            })
            .collect()
    }

    /// The workspace functions that calling `callees` runs, each with its number of bound
    /// parameters, and whether those are all that it can run.
    pub(crate) fn functions_called(&self, callees: &Values) -> (Vec<(ScopeRef, usize)>, bool) {
        let (mut functions, mut only_ours) = (Vec::new(), !callees.is_open());
        for callee in &callees.known {
            let method = |class, name| {
                self.names
                    .nearest_definitions(class, name)
                    .into_iter()
                    .map(|function| (function, 1))
                    .collect()
            };
            let found: Vec<_> = match *callee {
                Value::Function(function) => vec![(function, 0)],
                Value::Method(function, _, Exactness::Exact) => vec![(function, 1)],
                Value::Method(function, class, _) => {
                    let name = self
                        .names
                        .for_scope(function)
                        .scope_name(function.scope)
                        .unwrap_or_default();
                    let overriders = if name.starts_with("__") {
                        Ok(Vec::new())
                    } else {
                        self.overriders(class, name)
                    };
                    only_ours &= overriders.is_ok();
                    (overriders.unwrap_or_default().into_iter())
                        .flat_map(|owner| self.names.defined_in(owner, name))
                        .chain([function])
                        .map(|function| (function, 1))
                        .collect()
                }
                Value::Class(class, _) => method(class, "__init__"),
                Value::Instance(class, _) => method(class, "__call__"),
                Value::None => continue,
                _ => Vec::new(),
            };
            let is_ours = |(function, _): &(ScopeRef, usize)| {
                self.names.in_workspace(function.file)
                    && self.names.for_scope(*function)[function.scope].kind == ScopeKind::Function
            };
            only_ours &= !found.is_empty() && found.iter().all(is_ours);
            functions.extend(found.into_iter().filter(is_ours));
        }
        (functions, only_ours)
    }
}
