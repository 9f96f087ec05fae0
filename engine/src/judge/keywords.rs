//! Keyword arguments: which parameter or field each one fills.

use super::delivery::{Delivery, only_looks};
use super::verdict::Gap;
use super::{Judge, Tally, Verdict};
use crate::db::Db;
use crate::family::{Subject, family};
use crate::flow::{Effort, Sink, Truth, Value, Values};
use crate::index::{NodeId, Parent};
use crate::names::{Names, NodeRef, ScopeRef, Symbol};
use crate::report::Evidence;

impl<'db> Judge<'db> {
    /// Whether a keyword can fill the target: it is a parameter, or a field of a record.
    pub(crate) fn takes_keywords(&self) -> bool {
        /// A query, because every file asks and a family can have hundreds of classes.
        #[salsa::tracked(returns(copy))]
        fn is_field<'db>(db: &'db dyn Db, subject: Subject<'db>) -> bool {
            let names = Names::new(db, subject.former(db));
            family(db, subject).classes.iter().any(|&class| names.generates_init(class))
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
                let ancestors = self.names.ancestry(class).order.clone();
                let hooks = ancestors
                    .into_iter()
                    .skip(1)
                    .flat_map(|base| self.names.defined_in(base, "__init_subclass__"));
                let made = self.names.metaclasses(class).into_iter().flat_map(|meta| {
                    ["__new__", "__init__"]
                        .into_iter()
                        .flat_map(move |special| self.names.defined_in(meta, special))
                });
                let takers: Vec<_> = hooks
                    .chain(made)
                    .filter(|hook| {
                        self.names.for_scope(*hook).param(hook.scope, self.name).is_some()
                    })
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
        let callee = call.file.node(self.names.for_node(call).callee(call.node));
        self.settle(count, |_| None).unwrap_or_else(|tally| {
            if self.is_in_broken_example(callee) {
                return Verdict::Stays(self.prose_reason());
            }
            let source = self.source_of(callee);
            self.doubt(
                &tally,
                &format!("the keyword of {source}"),
                &format!("the keyword `{}`", self.name),
            )
        })
    }

    /// Whether the name, as a keyword of `call`, can fill the target, whatever else it can.
    pub(crate) fn keyword_reach(&self, call: NodeRef) -> Truth {
        let tally = self.tally(Effort::Flow, |tally| Delivery::new(self, tally).run(call));
        Truth::from(tally.target).or(match tally.open {
            Some(Gap::Limit(limit)) => Truth::Unknown(limit.into()),
            Some(_) => Truth::UNTRACED,
            None => Truth::No,
        })
    }

    /// Whether one of the `callees` is seen to take the keyword for the target.
    pub(crate) fn calling_fills_target(&self, call: NodeRef, callees: Values) -> bool {
        let mut tally = Tally::new();
        let mut delivery = Delivery::new(self, &mut tally);
        let callees = self
            .flow
            .seen(callees)
            .filter(|it| !matches!(it, Value::Instance(..) | Value::Unresolved(_)));
        let ((), met) =
            self.flow.watching_limits(|| callees.for_each(|callee| delivery.callee(&callee, call)));
        self.flow.found(met.filter(|_| !tally.target).map_or(Ok(tally.target), Err))
    }

    /// The verdict for `key` if it only reads from the `**kwargs` of `function`, which may go on to
    /// the target.
    pub(crate) fn forwarded_key(&self, function: ScopeRef, key: NodeRef) -> Option<Verdict> {
        let sinks = self.uses_of_kwargs(function)?;
        let mut onward = Vec::new();
        for &sink in &sinks {
            match sink {
                Sink::Unpacked(call) => onward.push(call),
                Sink::Lost(cause) => self.flow.assume_nothing(cause),
                _ => {}
            }
        }
        sinks
            .iter()
            .find(|&&sink| self.flow.key_at(sink) == Some(key) && only_looks(self, sink))?;
        let verdicts: Vec<_> = onward.into_iter().map(|call| self.keyword_of(call)).collect();
        verdicts.iter().any(Verdict::may_be_target).then(|| {
            match verdicts.iter().all(Verdict::is_target) {
                true => Verdict::target(Evidence::Convention),
                false => Verdict::dynamic("this reads a keyword that may go on to the target"),
            }
        })
    }

    /// Whether `function` is the implementation of overloads that have the target.
    pub(crate) fn implements_overload(&self, function: ScopeRef) -> bool {
        self.names.siblings(function).into_iter().any(|sibling| {
            self.family.functions.contains(&sibling)
                && self.names.for_scope(sibling).has_decorator(sibling.scope, "overload")
        })
    }

    /// Whether `function` overrides a method that has the target, or is overridden by one.
    pub(crate) fn stands_in_for_method(&self, function: ScopeRef) -> bool {
        let method = |function: ScopeRef| {
            let index = self.names.for_scope(function);
            let class = function.file.scope(index.class_of(function.scope)?);
            Some((class, index.scope_name(function.scope).filter(|name| *name != "__init__")?))
        };
        method(function).is_some_and(|(class, name)| {
            self.family.functions.iter().filter_map(|&it| method(it)).any(|(ours, our_name)| {
                name == our_name
                    && (self.names.derives(class, ours) || self.names.derives(ours, class))
            })
        })
    }

    /// Where the `**kwargs` of `function` go, if it has any.
    pub(crate) fn uses_of_kwargs(&self, function: ScopeRef) -> Option<Vec<Sink>> {
        Some(self.flow.trace_all(self.flow.reads_of_kwargs(function)?))
    }
}
