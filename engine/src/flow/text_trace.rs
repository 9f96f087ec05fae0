//! Where a string goes: as itself, as a key of a mapping, as a keyword, and cut into parts.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Flow, Reads, Sink, Unknown, Value};
use crate::db::Place;
use crate::facts::whole_string;
use crate::index::{Kind, NodeId};
use crate::models::standard::{SPLITTING, TEXT_KEEPING};
use crate::names::NodeRef;

/// Where a string can come to count as a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TextSink {
    /// It is the key of this operation by name.
    Named(NodeRef),
    /// It is a keyword of this call.
    Keyword(NodeRef),
    /// It is compared with this, or looked for in it.
    Compared(NodeRef),
    /// This call cuts it into words.
    Split(NodeRef),
    /// This call, or this assignment's target, hands it to code outside the workspace.
    Library(NodeRef),
    Lost(Unknown),
}

/// How a node holds the string.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holding {
    /// As its value, inside this many containers.
    Value(u8),
    /// As a key of the mapping that it is.
    Key,
}

struct TextTrace<'f, 'db> {
    flow: &'f Flow<'db>,
    /// The name that the string spells.
    name: &'f str,
    pending: Vec<(NodeRef, Holding)>,
    sinks: IndexSet<TextSink, FxBuildHasher>,
    /// Whether it takes what becomes of a key from the solver, which keeps that for each mapping.
    is_client: bool,
}

/// Follows the string `start`, which spells `name`.
pub(crate) fn trace_text(flow: &Flow, start: NodeRef, name: &str) -> Vec<TextSink> {
    TextTrace { pending: vec![(start, Holding::Value(0))], ..TextTrace::new(flow, name) }.run()
}

/// Follows `name` as a keyword of `call`, which becomes a string if `**kwargs` takes it.
pub(crate) fn trace_keys(flow: &Flow, call: NodeRef, name: &str) -> Vec<TextSink> {
    let mut trace = TextTrace::new(flow, name);
    trace.keyword(call);
    trace.run()
}

pub(super) fn follow_key(flow: &Flow, mapping: NodeRef, name: &str) -> Vec<TextSink> {
    TextTrace {
        pending: vec![(mapping, Holding::Key)],
        is_client: false,
        ..TextTrace::new(flow, name)
    }
    .run()
}

impl<'f, 'db> TextTrace<'f, 'db> {
    fn new(flow: &'f Flow<'db>, name: &'f str) -> Self {
        Self { flow, name, pending: Vec::new(), sinks: IndexSet::default(), is_client: true }
    }

    fn note(&mut self, sink: TextSink) {
        self.sinks.insert(sink);
    }

    fn run(mut self) -> Vec<TextSink> {
        let mut seen = FxHashSet::default();
        while let Some((at, holding)) = self.pending.pop() {
            if !seen.insert((at, holding)) {
                continue;
            }
            if holding == Holding::Key && self.is_client {
                self.sinks.extend(self.flow.shared_key_uses(at, self.name));
            } else {
                let nesting = if let Holding::Value(nesting) = holding { nesting } else { 0 };
                let is_key = holding == Holding::Key;
                for sink in self.flow.trace_nested(Reads::all(vec![at]), nesting, !is_key) {
                    if let Sink::Lost(cut @ Unknown::Limit(_)) = sink {
                        return vec![TextSink::Lost(cut)];
                    }
                    if is_key { self.of_mapping(sink) } else { self.of_string(sink) }
                }
            }
        }
        self.sinks.into_iter().collect()
    }

    fn go(&mut self, reads: Reads, holding: Holding) {
        self.pending.extend(reads.found.into_iter().map(|at| (at, holding)));
        self.sinks.extend(reads.rest.map(TextSink::Lost));
    }

    fn of_string(&mut self, sink: Sink) {
        let names = &self.flow.names;
        match sink {
            Sink::Attribute(method) => {
                let index = names.for_node(method);
                let (name, call) =
                    (index.name_of(method.node).unwrap_or_default(), index.call_of(method.node));
                match call.map(|call| method.file.node(call)) {
                    Some(call) if SPLITTING.contains(&name) => {
                        self.note(TextSink::Split(call));
                        self.pending.push((call, Holding::Value(1)));
                    }
                    Some(call) if TEXT_KEEPING.contains(&name) => {
                        self.pending.push((call, Holding::Value(0)))
                    }
                    _ => {}
                }
            }
            // A name that is put in a sentence is a name no longer.
            Sink::Combined(at) if !self.is_sentence(at) => {
                self.pending.push((at, Holding::Value(0)))
            }
            Sink::Subscripted(part) => self.pending.push((part, Holding::Value(0))),
            Sink::Key(mapping) => self.put_in(mapping),
            Sink::Searched(test) => self.note(TextSink::Compared(test)),
            Sink::Compared(other) => self.note(TextSink::Compared(other)),
            other => self.end(other),
        }
    }

    fn of_mapping(&mut self, sink: Sink) {
        // `table[key]` holds that key against each of its own. No rename changes a plain one.
        let is_computed = |key: &NodeRef| !self.flow.names.for_node(*key).is_plain(key.node);
        let key = self.flow.key_at(sink).filter(is_computed);
        self.sinks.extend(key.map(TextSink::Compared));
        match sink {
            Sink::Iterated(key) => {
                let is_pair =
                    matches!(self.flow.names.for_node(key)[key.node].kind, Kind::Call { .. });
                self.pending.push((key, Holding::Value(if is_pair { 2 } else { 0 })))
            }
            Sink::Attribute(method) => {
                let index = self.flow.names.index(method.file);
                let Some(call) = index.call_of(method.node) else { return };
                let pair =
                    index.parent(call).filter(|&it| matches!(index[it].kind, Kind::Element(_)));
                // In `for key, value in mapping.items()`, the value is not the string.
                let is_first = |it: &NodeId| matches!(index[*it].kind, Kind::Item { of, index: 0 } if Some(of) == pair);
                let key = pair.and_then(|pair| index.parts_of(pair).find(is_first));
                self.pending.extend(match (index.name_of(method.node), key) {
                    (Some("items"), Some(key)) => Some((method.file.node(key), Holding::Value(0))),
                    (Some("items"), None) => Some((method.file.node(call), Holding::Value(2))),
                    (Some("keys" | "popitem"), _) => {
                        Some((method.file.node(call), Holding::Value(1)))
                    }
                    _ => None,
                });
            }
            Sink::Unpacked(call) => self.keyword(call),
            Sink::Compared(other) => self.note(TextSink::Compared(other)),
            other => self.end(other),
        }
    }

    fn end(&mut self, sink: Sink) {
        match sink {
            Sink::Named(operation) => self.note(TextSink::Named(operation)),
            Sink::Library { at, .. } if !self.is_message(at) => self.note(TextSink::Library(at)),
            Sink::Lost(cause) => self.note(TextSink::Lost(cause)),
            _ => {}
        }
    }

    /// The string has become a key of `mapping`, under whatever other names that goes by.
    fn put_in(&mut self, mapping: NodeRef) {
        let flow = self.flow;
        let index = flow.names.for_node(mapping);
        if matches!(index[mapping.node].kind, Kind::Dict(_) | Kind::Comprehension { .. }) {
            return self.pending.push((mapping, Holding::Key));
        }
        self.note(TextSink::Compared(mapping));
        let values = flow.eval(mapping);
        for value in &values.known {
            match *value {
                Value::Literal(display) => self.pending.push((display, Holding::Key)),
                Value::Kwargs(function) => {
                    self.go(flow.reads_of_kwargs(function).unwrap_or_default(), Holding::Key)
                }
                Value::None => {}
                _ => self.note(TextSink::Lost(Unknown::Untraced)),
            }
        }
        if let Some(cause) = values.rest {
            self.note(TextSink::Lost(cause));
            self.go(flow.holders(mapping), Holding::Key);
        }
    }

    fn keyword(&mut self, call: NodeRef) {
        if self.sinks.contains(&TextSink::Keyword(call)) {
            return;
        }
        self.note(TextSink::Keyword(call));
        let (flow, index) = (self.flow, self.flow.names.for_node(call));
        let callee = index.callee(call.node);
        let callees = flow.eval(call.file.node(callee));
        let (functions, only_ours) = flow.functions_called(&callees);
        match (index.name_of(callee), index.receiver(callee)) {
            _ if !functions.is_empty() => {}
            (Some("dict" | "OrderedDict"), _) => return self.pending.push((call, Holding::Key)),
            (Some("update"), Some(mapping)) => return self.put_in(call.file.node(mapping)),
            (Some("format"), Some(_)) => return,
            _ => {}
        }
        for (function, _) in functions {
            if flow.names.for_scope(function).param(function.scope, self.name).is_none() {
                self.go(flow.reads_of_kwargs(function).unwrap_or_default(), Holding::Key);
            }
        }
        let names_it = |callee: &Value| {
            let functions: Vec<_> = match *callee {
                Value::Class(class, _) if flow.names.generates_init(class) => {
                    return !flow.names.owners(class, self.name).is_empty();
                }
                Value::Class(class, _) => flow.names.nearest_definitions(class, "__init__"),
                _ => {
                    callee.definition().into_iter().flat_map(|it| flow.names.siblings(it)).collect()
                }
            };
            functions
                .iter()
                .any(|it| flow.names.for_scope(*it).param(it.scope, self.name).is_some())
        };
        if let Some(cause) = callees.rest {
            self.note(TextSink::Lost(cause));
        } else if !only_ours && !callees.known.iter().all(names_it) {
            self.note(TextSink::Library(call));
        }
    }

    /// Whether the expression that `part` helps to build has words with spaces between them.
    fn is_sentence(&self, part: NodeRef) -> bool {
        let index = self.flow.names.for_node(part);
        let text = index.text(index[whole_string(index, part.node)].range);
        let mut quoted = text.split(['"', '\'']).skip(1).step_by(2);
        quoted.any(|text| {
            text.split_whitespace().filter(|word| word.chars().all(char::is_alphabetic)).count() > 1
        })
    }

    /// Whether `call` makes one of Python's own exceptions, which only show their text.
    fn is_message(&self, call: NodeRef) -> bool {
        let (flow, names) = (self.flow, &self.flow.names);
        let is_exception = |callee: &Value| {
            let Value::Class(class, _) = *callee else { return false };
            let is_root = |it: &crate::names::ScopeRef| {
                it.file.place(flow.db) == Place::Stdlib && names.title(*it) == "BaseException"
            };
            names.ancestry(class).order.iter().any(is_root)
        };
        let callees = flow.eval(call.file.node(names.for_node(call).callee(call.node)));
        callees.closed().is_ok_and(|all| all.iter().all(is_exception))
    }
}
