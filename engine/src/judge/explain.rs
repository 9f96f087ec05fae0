//! The facts behind the verdict for one site.

use super::namesakes::member_namesakes;
use super::verdict::Gap;
use super::{Judge, Tally};
use crate::facts::{Owner, operations, whole_string};
use crate::flow::{Chain, Effort, Step, TextSink, Value, trace_text};
use crate::index::{Bound, Kind, NodeId};
use crate::names::{NodeRef, ScopeRef, Symbol};

impl Judge<'_> {
    /// The judge must be [retracing](Judge::retracing).
    pub(crate) fn explain(&self, node: NodeId) -> Vec<Chain> {
        let index = self.index;
        let chains = || match index[node].kind {
            Kind::Attr { value: receiver, .. } | Kind::PatternKeyword { class: receiver, .. } => {
                self.owners(receiver)
            }
            Kind::Keyword { .. } => {
                index.parent(node).map(|call| self.values(index.callee(call))).unwrap_or_default()
            }
            Kind::Str { .. } | Kind::Text | Kind::Bytes => {
                let operation =
                    operations(self.db, self.file).iter().find(|it| it.key == Some(node));
                match operation.map(|it| it.owner) {
                    Some(Owner::Object(object)) => self.owners(object),
                    _ => self.destinations(node).into_iter().collect(),
                }
            }
            _ => self.definitions(node),
        };
        // The chains say where a budget has cut them short.
        let mut found = Vec::new();
        _ = self.flow.checked(|| found = chains());
        found
    }

    /// The values of `node`, by the least effort that knows them all.
    fn values(&self, node: NodeId) -> Vec<Chain> {
        let (flow, at) = (&self.flow, self.here(node));
        flow.with_effort(flow.least_effort(at).unwrap_or(Effort::Flow), || flow.chains(at))
    }

    /// The values of `receiver`, each with what the name is on it.
    fn owners(&self, receiver: NodeId) -> Vec<Chain> {
        let mut chains = self.values(receiver);
        for chain in &mut chains {
            let Some(value) = chain.value.clone().filter(|it| *it != Value::None) else { continue };
            let count = |tally: &mut Tally| self.count_members(&value.clone().into(), tally);
            let (tally, name) = (self.tally(Effort::Flow, count), self.name);
            chain.claim += &match (tally.target, tally.others.is_empty(), &tally.open) {
                (true, true, _) => format!(", whose `{name}` is the target"),
                (true, false, _) => format!(", whose `{name}` is the target in some subclasses"),
                (_, _, Some(Gap::Because(why) | Gap::Outside(why))) => format!("; it {why}"),
                (false, false, _) => format!(", whose `{name}` is not the target"),
                (false, true, _) => format!(", which has no `{name}`"),
            };
        }
        let is_open = chains.iter().any(|it| it.value.is_none());
        chains.extend(
            self.call_on(self.here(receiver)).filter(|_| is_open).and_then(|it| self.ruled_out(it)),
        );
        chains
    }

    /// The members of this name that could not take `call`.
    fn ruled_out(&self, call: NodeRef) -> Option<Chain> {
        let (claim, owners) = match self.rules_out_target(call) {
            true => ("the call cannot be of the target", self.family.scopes().collect()),
            false => (
                "the call cannot be of these namesakes",
                member_namesakes(self.db, self.subject).ours.clone(),
            ),
        };
        let step = |owner: ScopeRef| {
            let defined = self.names.index(owner.file).definition(owner.scope, self.name)?;
            let fact = match self.names.defined_in(owner, self.name).is_empty() {
                true => "it holds only data, which cannot be called",
                false => "it does not take these arguments",
            };
            Some(Step { at: owner.file.node(defined), fact: fact.to_owned() })
        };
        let steps: Vec<_> =
            owners.into_iter().filter(|&it| !self.fits(it, call)).filter_map(step).collect();
        (!steps.is_empty()).then(|| Chain { claim: claim.to_owned(), value: None, steps })
    }

    /// What a bare name, or a name in an import, refers to.
    fn definitions(&self, node: NodeId) -> Vec<Chain> {
        let (index, names, name) = (self.index, &self.names, self.name);
        let symbols = match index[node].kind {
            Kind::ImportPart { import, depth, .. } => {
                vec![names.module_symbol(self.file, import, depth as usize + 1)]
            }
            Kind::ImportMember { import, .. } => names.imported(self.file, import).into_vec(),
            _ => names.name_origins(self.here(node)).into_vec(),
        };
        let scope = index[node].name().map(|name| index.lookup(index[node].scope, name));
        let imports = || {
            let bindings = scope.iter().flat_map(|&scope| index.bindings_named(scope, name));
            let imports =
                bindings.filter(|it| matches!(it.bound, Bound::Import(_)) && it.node != node);
            imports.map(|it| Step { at: self.here(it.node), fact: "this imports it".to_owned() })
        };
        let chain = |symbol: &Symbol| {
            let (what, defined) = match symbol {
                Symbol::In(scope) => {
                    let defined = names.index(scope.file).definition(scope.scope, name);
                    (
                        format!("`{}`", names.target_name(*scope, name)),
                        defined.map(|it| scope.file.node(it)),
                    )
                }
                Symbol::Module(module) => (format!("the module `{}`", module.name(self.db)), None),
                Symbol::Unresolved(path) => (format!("`{path}`, which does not resolve"), None),
            };
            let relation = if self.family.has(symbol) { ", the target" } else { "" };
            let defined = defined.map(|at| Step { at, fact: "this defines it".to_owned() });
            let steps = imports().chain(defined).collect();
            Chain { claim: format!("`{name}` is {what}{relation}"), value: None, steps }
        };
        symbols.iter().map(chain).collect()
    }

    /// Where the string `node` goes.
    fn destinations(&self, node: NodeId) -> Option<Chain> {
        let start = self.here(whole_string(self.index, node));
        let sinks =
            self.flow.with_effort(Effort::Flow, || trace_text(&self.flow, start, self.name));
        let step = |at: NodeRef, fact: &str| Some(Step { at, fact: fact.to_owned() });
        let steps = sinks.iter().filter_map(|sink| match *sink {
            TextSink::Named(at) => step(at, "it is the key of this operation by name"),
            TextSink::Keyword(at) => step(at, "it becomes a keyword of this call"),
            TextSink::Compared(at) => step(at, "it is compared with this, or looked for in it"),
            TextSink::Split(at) => step(at, "this cuts it into words"),
            TextSink::Library(at) => step(at, "this hands it to a library"),
            TextSink::Lost(_) => None,
        });
        let mut steps: Vec<_> = steps.collect();
        steps.dedup_by_key(|step| step.at);
        let is_lost = sinks.iter().any(|sink| matches!(sink, TextSink::Lost(_)));
        let claim = match (is_lost, steps.is_empty()) {
            (true, _) => "the string goes where it cannot be followed",
            (false, false) => "the string is followed to its end",
            (false, true) => return None,
        };
        Some(Chain { claim: claim.to_owned(), value: None, steps })
    }
}
