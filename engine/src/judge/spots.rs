//! The places where a library's model says that a name is taken.

use std::cell::OnceCell;

use super::Judge;
use crate::flow::{Effort, Truth, Value};
use crate::index::{Binding, Bound, Ctx, Index, Kind, NodeId, Op, ScopeId, ScopeKind};
use crate::libraries::{Entry, Use, catalog, fits};
use crate::names::{NodeRef, ScopeRef, entry_of};
use crate::scan::{Among, files_with};

/// A place that fits a [`Use`].
#[derive(Clone, Copy)]
pub(crate) struct Spot<'db> {
    pub(crate) usage: &'db Entry<Use>,
    /// The call, the mapping or the object that has the name, or the path that stands beside it.
    pub(crate) at: NodeRef,
    /// The class whose option it is, or that it stands in.
    pub(crate) class: Option<ScopeRef>,
    /// Whether only the name of a method suggests that it is one.
    pub(crate) is_guess: bool,
}

/// The outermost list or mapping that holds `node`, and the keys that lead back in, each after a dot.
fn outermost(index: &Index, node: NodeId) -> (NodeId, String) {
    let (mut inner, mut keys) = (node, String::new());
    while let Some(outer) = index.parent(inner) {
        match index[outer].kind {
            Kind::Pair { key, .. } if key != inner => {
                keys.insert_str(0, &format!(".{}", index.string(key).unwrap_or("?")))
            }
            Kind::Pair { .. }
            | Kind::Sequence(..)
            | Kind::Dict(_)
            | Kind::Either(..)
            | Kind::Star(_) => {}
            Kind::Binary { op: Op::Add, .. } if index.string(inner).is_none() => {}
            Kind::Call { func, .. }
                if func != inner
                    && matches!(index.name_of(func), Some("list" | "tuple" | "set")) => {}
            _ => break,
        }
        inner = outer;
    }
    (inner, keys)
}

/// What `node` is compared with, or what is looked for in the collection that holds it.
fn compared_with(index: &Index, node: NodeId) -> Option<NodeId> {
    let whole = index.or_its_sequence(node);
    let Kind::Binary { op, left, right } = index[index.parent(whole)?].kind else { return None };
    match op {
        Op::Equal | Op::NotEqual if whole == node => Some(if left == node { right } else { left }),
        Op::Contains if whole != node && whole == right => Some(left),
        _ => None,
    }
}

impl<'db> Judge<'db> {
    /// The reads of the variables that `value` is given to, if no other file can have any.
    pub(super) fn reads_of(&self, value: NodeRef) -> Option<Vec<NodeId>> {
        let index = self.names.index(value.file);
        let is_private = |it: &&Binding| match index[it.scope].kind {
            ScopeKind::Module => files_with(self.db, &index[it.name], Among::Code).len() == 1,
            kind => kind == ScopeKind::Function,
        };
        let variables: Vec<_> = index.bindings_of_value(value.node).collect();
        (!variables.is_empty()
            && variables.iter().all(is_private)
            && index.stores_of(value.node).next().is_none())
        .then_some(())?;
        let reads = variables
            .iter()
            .flat_map(|it| index.nodes_named_in(&index[it.name], index[it.scope].range));
        Some(
            reads
                .filter(|&it| matches!(index[it].kind, Kind::Name { ctx: Ctx::Load, .. }))
                .collect(),
        )
    }

    fn uses(&self) -> impl Iterator<Item = &'db Entry<Use>> + use<'db> {
        catalog(self.db).uses.iter()
    }

    fn spot(&self, usage: &'db Entry<Use>, at: NodeRef) -> Spot<'db> {
        let index = self.names.for_node(at);
        let class = index.enclosing_class(index[at.node].scope).map(|it| at.file.scope(it));
        Spot { usage, at, class, is_guess: false }
    }

    /// The uses that take `node`, which is a string, a keyword, an attribute or a class's variable.
    pub(crate) fn spots(&self, node: NodeId) -> Vec<Spot<'db>> {
        let index = self.index;
        match index[node].kind {
            Kind::Keyword { value, .. } => {
                let Some(call) = index.parent(node) else { return Vec::new() };
                let mut spots =
                    [self.spots_in_call(self.here(call), "**"), self.spots_beside(call)].concat();
                spots.retain(|it| {
                    it.usage.given.is_empty()
                        || self.names.is_one_of(self.here(value), &it.usage.given)
                });
                spots
            }
            Kind::Attr { value, .. } => {
                let object = self.names.provenance(self.here(value));
                let uses = self.uses().filter(|it| object.is_one_of(&it.attribute_of));
                uses.map(|it| self.spot(it, self.here(value))).collect()
            }
            Kind::Name { ctx: Ctx::Store, name }
                if index[index[node].scope].kind == ScopeKind::Class =>
            {
                self.spots_of_field(self.file.scope(index[node].scope), &index[name])
            }
            Kind::Str { .. } | Kind::Text => {
                let whole = crate::facts::whole_string(index, node);
                let mut spots = self.spots_of_value(whole);
                let (outer, keys) = outermost(index, whole);
                if spots.is_empty()
                    && keys.is_empty()
                    && index[index[outer].scope].kind == ScopeKind::Function
                    && let Some([read]) = self.reads_of(self.here(outer)).as_deref()
                {
                    spots = self.spots_of_value(*read);
                }
                if let Some(mapping) = crate::facts::mapping_with_key(index, node) {
                    let object = self.names.provenance(self.here(mapping));
                    let uses = self.uses().filter(|it| object.is_one_of(&it.key_of));
                    spots.extend(uses.map(|it| self.spot(it, self.here(mapping))));
                    spots.extend(self.spots_beside(mapping));
                }
                if let Some(other) = compared_with(index, node) {
                    let object = self.names.provenance(self.here(other));
                    let uses = self.uses().filter(|it| object.is_one_of(&it.compared_with));
                    spots.extend(uses.map(|it| self.spot(it, self.here(other))));
                }
                spots
            }
            _ => Vec::new(),
        }
    }

    /// The uses that take any string.
    pub(crate) fn spots_anywhere(&self, node: NodeId) -> Vec<Spot<'db>> {
        self.uses().filter(|it| it.anywhere).map(|it| self.spot(it, self.here(node))).collect()
    }

    /// Whether a library fills the mapping at `node` with the names of members, which follow a rename.
    pub(super) fn has_members_as_keys(&self, node: NodeId) -> bool {
        let mapping =
            if let Kind::DoubleStar(inner) = self.index[node].kind { inner } else { node };
        self.uses()
            .any(|it| it.names == "member" && self.names.is_one_of(self.here(mapping), &it.key_of))
    }

    fn spots_of_value(&self, value: NodeId) -> Vec<Spot<'db>> {
        let index = self.index;
        let (outer, keys) = outermost(index, value);
        let Some(parent) = index.parent(outer) else { return self.spots_of_option(outer, &keys) };
        let (call, label) = match index[parent].kind {
            Kind::Keyword { name, .. } => (index.parent(parent), index[name].to_owned()),
            Kind::DoubleStar(_) => (index.parent(parent), "**".to_owned()),
            Kind::Call { args, .. } => match index[args].iter().position(|&it| it == outer) {
                Some(position) => (Some(parent), position.to_string()),
                None => return Vec::new(),
            },
            _ => return Vec::new(),
        };
        call.map(|it| self.spots_in_call(self.here(it), &(label + &keys))).unwrap_or_default()
    }

    /// The uses that take the argument `label` of `call`: a keyword, a position, `**` or `...`.
    pub(crate) fn spots_in_call(&self, call: NodeRef, label: &str) -> Vec<Spot<'db>> {
        let index = self.names.for_node(call);
        let takes = |word: &str| match word {
            "*" => label.parse::<u32>().is_ok(),
            _ if word == "**" || label.starts_with("**") || label == "..." => word == label,
            _ => fits(word, label),
        };
        let (method, callee) = (index.callee_name(call.node).unwrap_or_default(), OnceCell::new());
        let fitting = |usage: &'db Entry<Use>| {
            let is_ruled_out =
                || usage.without.iter().any(|it| self.names.given(call, it).is_some());
            (usage.arguments.iter().any(takes) && !is_ruled_out()).then_some(())?;
            if !usage.methods.has(method) {
                let callee = callee.get_or_init(|| self.names.provenance(call));
                return callee.is_one_of(&usage.call).then(|| self.spot(usage, call));
            }
            let receiver = call.file.node(index.receiver(index.callee(call.node))?);
            let is_guess = match self.is_query(receiver, usage) {
                Truth::Yes => false,
                Truth::No => return None,
                Truth::Unknown(_) if self.is_in_record_of(usage.library) => {
                    !self.is_telling(call, usage.library)
                }
                Truth::Unknown(_) => return None,
            };
            Some(Spot { is_guess, ..self.spot(usage, call) })
        };
        self.uses().filter_map(fitting).collect()
    }

    /// Whether `receiver` is one of the kinds of query that `usage` is for.
    fn is_query(&self, receiver: NodeRef, usage: &Entry<Use>) -> Truth {
        let is_kind = |it: &Entry<crate::libraries::Class>| {
            it.library == usage.library && it.name.as_ref().is_some_and(|it| usage.query.has(it))
        };
        let index = self.names.for_node(receiver);
        let method =
            index.parent(receiver.node).and_then(|it| index.name_of(it)).unwrap_or_default();
        let test = |value: &Value| match *value {
            // The workspace's own method takes its own parameters.
            Value::Rows(kind, class, _) => Truth::from(
                is_kind(&catalog(self.db)[kind])
                    && self.flow.custom_owners(class, method).is_empty(),
            ),
            Value::Instance(class, _) | Value::Super(class) => {
                let owners = self.names.owners(class, method);
                let is_own = matches!(value, Value::Instance(..))
                    && owners.first().is_some_and(|it| self.names.in_workspace(it.file));
                Truth::from(
                    !is_own && self.names.described(class).iter().any(|(_, it)| is_kind(it)),
                )
            }
            Value::Unresolved(_) => Truth::UNTRACED,
            _ => Truth::No,
        };
        let at = |effort| self.flow.with_effort(effort, || self.flow.eval(receiver)).any(test);
        match at(Effort::Local) {
            Truth::Unknown(_) if self.is_in_record_of(usage.library) => at(Effort::Flow),
            known => known,
        }
    }

    /// Whether the chain of calls that ends in `call` has a name that only queries have.
    fn is_telling(&self, call: NodeRef, library: &str) -> bool {
        let index = self.names.for_node(call);
        let chain = std::iter::successors(Some(call.node), |&it| index.receiver(index.callee(it)));
        let mut names = chain
            .filter(|&it| index.receiver(index.callee(it)).is_some())
            .filter_map(|it| index.callee_name(it));
        let kinds = || catalog(self.db).classes().filter(|(_, it)| it.library == library);
        names.any(|name| kinds().any(|(_, it)| it.telling.has(name)))
    }

    /// Whether the target is one of the records of `library`, or a member of one.
    pub(crate) fn is_in_record_of(&self, library: &str) -> bool {
        super::owners::records(self.db, self.subject).iter().any(|(_, it)| *it == library)
    }

    fn spots_of_option(&self, value: NodeId, keys: &str) -> Vec<Spot<'db>> {
        let index = self.index;
        let mut places: Vec<_> = index
            .bindings_of_value(value)
            .map(|it| (it.scope, index[it.name].to_owned()))
            .collect();
        places.extend(index.stores_of(value).filter_map(|store| {
            let (object, name) = (index.receiver(store.target)?, index.name_of(store.target)?);
            Some(match index.class_of_receiver(object) {
                Some(class) => (class, name.to_owned()),
                None => (index[value].scope, index.text(index[store.target].range).to_owned()),
            })
        }));
        let nested = |(scope, name): &(ScopeId, String)| {
            let outer =
                index.class_of(*scope).filter(|_| index[*scope].kind == ScopeKind::Class)?;
            Some((outer, format!("{}.{name}", index.scope_name(*scope)?)))
        };
        places.extend(places.iter().filter_map(nested).collect::<Vec<_>>());
        let mut spots = Vec::new();
        for (scope, name) in places {
            let (class, name) = (self.file.scope(scope), name + keys);
            let is_here = |usage: &&Entry<Use>| match index[scope].kind {
                ScopeKind::Class => self.is_in_class(class, &usage.in_class),
                _ => usage.in_class.is_empty(),
            };
            let uses = self.uses().filter(|it| it.options.has(&name)).filter(is_here);
            let class = (index[scope].kind == ScopeKind::Class).then_some(class);
            spots.extend(uses.map(|it| Spot { class, ..self.spot(it, self.here(value)) }));
        }
        spots
    }

    fn is_in_class(&self, class: ScopeRef, bases: &crate::libraries::Words) -> bool {
        bases.is_empty() || self.names.has_base(class, bases)
    }

    fn spots_of_field(&self, class: ScopeRef, name: &str) -> Vec<Spot<'db>> {
        let value = |name: &str| match self.index.bindings_named(class.scope, name).last()?.bound {
            Bound::Value(value) => Some(self.here(value)),
            Bound::Nothing => self.index.definition(class.scope, name).map(|it| self.here(it)),
            _ => None,
        };
        let fitting = |usage: &'db Entry<Use>| {
            let is_made = |&made: &NodeRef| {
                !usage.declares.is_empty()
                    && self.is_in_class(class, &usage.in_class)
                    && self.names.is_one_of(made, &usage.declares)
                    && usage.without.iter().all(|it| self.names.given(made, it).is_none())
            };
            let at = value(name).filter(is_made).or_else(|| usage.beside.iter().find_map(value))?;
            Some(Spot { class: Some(class), ..self.spot(usage, at) })
        };
        self.uses().filter_map(fitting).collect()
    }

    /// The uses of a key of `mapping`, which has a path under another key or stands beside one.
    fn spots_beside(&self, mapping: NodeId) -> Vec<Spot<'db>> {
        let index = self.index;
        let holder = index.parent(mapping).and_then(|pair| Some((pair, index.parent(pair)?)));
        let fitting = |usage: &'db Entry<Use>| {
            let beside = match (usage.setting.is_empty(), holder) {
                (true, _) => mapping,
                (false, Some((pair, outer))) => {
                    let key = if let Kind::Pair { key, .. } = index[pair].kind {
                        index.string(key)
                    } else {
                        index.name_of(pair)
                    };
                    usage.setting.has(key?).then_some(outer)?
                }
                (false, None) => return None,
            };
            Some(self.spot(
                usage,
                self.here(usage.beside.iter().find_map(|it| entry_of(index, beside, it))?),
            ))
        };
        self.uses().filter(|it| !it.beside.is_empty()).filter_map(fitting).collect()
    }
}
