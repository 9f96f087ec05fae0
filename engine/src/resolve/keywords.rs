//! Keyword arguments: which parameter or field each one fills.

use super::delivery::{Delivery, only_looks};
use super::{Judge, NodeRef, ScopeRef, Sink, Symbol, Tally, Value, Values, Verdict};
use super::{Resolver, Subject, family};
use crate::db::Db;
use crate::index::{Kind, NodeId, ParamKind, Parent};
use crate::report::Reason;

impl<'db> Judge<'db> {
    /// Whether a keyword can fill the target: it is a parameter, or a field of a record.
    pub(crate) fn takes_keywords(&self) -> bool {
        /// A query, because every file asks and a family can have hundreds of classes.
        #[salsa::tracked(returns(copy))]
        fn is_field<'db>(db: &'db dyn Db, subject: Subject<'db>) -> bool {
            let resolver = Resolver::new(db, subject.former(db));
            family(db, subject).classes.iter().any(|&class| resolver.generates_init(class))
        }

        !self.family.functions.is_empty() || is_field(self.db, self.subject)
    }

    pub(super) fn keyword(&self, node: NodeId) -> Verdict {
        if !self.takes_keywords() {
            return Verdict::OTHER;
        }
        match self.index[node].parent {
            Parent::Base(class) => {
                let class = self.file.scope(class);
                let ancestors = self.ancestry(class).order.clone();
                let hooks = ancestors
                    .into_iter()
                    .skip(1)
                    .flat_map(|base| self.defined_in(base, "__init_subclass__"));
                let made = self.metaclasses(class).into_iter().flat_map(|meta| {
                    ["__new__", "__init__"]
                        .into_iter()
                        .flat_map(move |special| self.defined_in(meta, special))
                });
                let takers: Vec<_> = hooks
                    .chain(made)
                    .filter(|hook| self.of(*hook).param(hook.scope, self.name).is_some())
                    .map(Symbol::In)
                    .take(1)
                    .collect();
                self.symbols(&takers)
            }
            Parent::Node(call) => self.keyword_of(self.here(call)),
            _ => Verdict::OTHER,
        }
    }

    /// The verdict for the name as a keyword of `call`, written there or unpacked into it.
    pub(crate) fn keyword_of(&self, call: NodeRef) -> Verdict {
        let count = |tally: &mut Tally| {
            Delivery::new(self, tally).run(call);
        };
        let callee = call.file.node(self.at(call).callee(call.node));
        self.climb(count, |_| None).unwrap_or_else(|tally| match tally.open {
            None if !tally.target => Verdict::OTHER,
            _ if self.is_in_broken_example(callee) => Verdict::Stays(self.prose_reason()),
            _ => self.doubt(
                &tally,
                &format!("the keyword of {}", self.source_of(callee)),
                &format!("`{}=` in calls of {}", self.name, self.source_of(callee)),
            ),
        })
    }

    /// Whether a mapping that has the name as a key can be unpacked into the target, given where
    /// the mapping goes.
    pub(crate) fn unpacks_into_target(&self, sinks: &[Sink]) -> bool {
        sinks.iter().any(|sink| match *sink {
            Sink::Unpacked(call) => self.keyword_of(call).may_be_target(),
            // As in `Thread(target=function, kwargs=mapping)`.
            Sink::Library(call) => self.at(call).arguments(call.node).iter().any(|&argument| {
                self.calling_fills_target(call, &self.eval(call.file.node(argument)))
            }),
            _ => false,
        })
    }

    pub(crate) fn calling_fills_target(&self, call: NodeRef, callees: &Values) -> bool {
        let mut tally = Tally::new();
        let mut delivery = Delivery::new(self, &mut tally);
        callees
            .known
            .iter()
            .filter(|callee| !matches!(callee, Value::Instance(..) | Value::Unresolved(_)))
            .for_each(|callee| delivery.callee(callee, call));
        tally.target
    }

    /// Whether `key` only reads from the `**kwargs` of `function`, which all go on to the target.
    pub(crate) fn reads_forwarded_keyword(&self, function: ScopeRef, key: NodeRef) -> bool {
        let sinks = self.uses_of_kwargs(function).unwrap_or_default();
        let mut onward = sinks
            .iter()
            .filter_map(|sink| if let Sink::Unpacked(call) = sink { Some(*call) } else { None })
            .peekable();
        sinks.iter().any(|&sink| self.key_at(sink) == Some(key) && only_looks(self, sink))
            && onward.peek().is_some()
            && onward.all(|call| self.keyword_of(call).is_target())
    }

    /// Whether `function` is the implementation of overloads that have the target.
    pub(crate) fn implements_overload(&self, function: ScopeRef) -> bool {
        self.siblings(function).into_iter().any(|sibling| {
            self.family.functions.contains(&sibling)
                && self.of(sibling).has_decorator(sibling.scope, "overload")
        })
    }

    /// Whether `function` overrides a method that has the target, or is overridden by one.
    pub(crate) fn stands_in_for_method(&self, function: ScopeRef) -> bool {
        let method = |function: ScopeRef| {
            let index = self.of(function);
            let class = function.file.scope(index.class_of(function.scope)?);
            Some((class, index.scope_name(function.scope).filter(|name| *name != "__init__")?))
        };
        method(function).is_some_and(|(class, name)| {
            self.family.functions.iter().filter_map(|&it| method(it)).any(|(ours, our_name)| {
                name == our_name && (self.derives(class, ours) || self.derives(ours, class))
            })
        })
    }

    /// Where the `**kwargs` of `function` go.
    pub(crate) fn uses_of_kwargs(&self, function: ScopeRef) -> Option<Vec<Sink>> {
        let index = self.of(function);
        let kwargs =
            index.params(function.scope).iter().find(|param| param.kind == ParamKind::Kwargs)?;
        Some(self.trace_all(self.reads(function, &index[kwargs.name])?))
    }

    /// The key that a use of a mapping reads, sets or tests for.
    pub(crate) fn key_at(&self, sink: Sink) -> Option<NodeRef> {
        let (Sink::Subscripted(at) | Sink::Searched(at) | Sink::Attribute(at)) = sink else {
            return None;
        };
        let index = self.at(at);
        let key = match index[at.node].kind {
            Kind::Subscript { index: key, .. } | Kind::Binary { left: key, .. } => key,
            Kind::Attr { name, .. } if matches!(&index[name], "get" | "pop" | "setdefault") => {
                index.positional(index.call_of(at.node)?, 0)?
            }
            _ => return None,
        };
        Some(at.file.node(key))
    }

    /// The verdict for a string that spells the name where only a keyword's key could matter.
    pub(crate) fn unpacked_key(&self) -> Verdict {
        Verdict::unsure(
            Reason::Dynamic,
            format!("the key `{}` may be unpacked into the target as a keyword", self.name),
        )
    }
}
