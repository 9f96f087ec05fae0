//! Whose member the name at a [`Spot`] is.

use super::exposure::descendants;
use super::spots::Spot;
use super::{Judge, Verdict};
use crate::db::Db;
use crate::family::{Subject, family};
use crate::flow::{Effort, Exactness, Value, Values};
use crate::index::{Kind, NodeId, Parent, ScopeKind};
use crate::libraries::catalog;
use crate::names::{Names, NodeRef, ScopeRef};
use crate::report::{Evidence, Reason};

/// The libraries' records that are the target or have it, each with its library.
#[salsa::tracked]
pub(crate) fn records<'db>(
    db: &'db dyn Db,
    subject: Subject<'db>,
) -> Vec<(ScopeRef, &'static str)> {
    let (names, family, name) =
        (Names::new(db, subject.former(db)), family(db, subject), subject.name(db));
    let libraries = |class: ScopeRef| {
        let described = names.described(class).into_iter().filter(|(_, it)| it.record);
        described.map(move |(_, it)| (class, it.library))
    };
    let defined = family.scopes().flat_map(|it| names.defined_in(it, name));
    let defined = defined.filter(|it| names.for_scope(*it)[it.scope].kind == ScopeKind::Class);
    let mut found: Vec<_> =
        family.classes.iter().copied().chain(defined).flat_map(libraries).collect();
    // A plain mixin lends its attributes to the records that derive from it.
    let is_attribute = |&it: &ScopeRef| {
        !names.for_scope(it).bindings_named(it.scope, name).is_empty()
            && names.defined_in(it, name).is_empty()
    };
    if found.is_empty() && family.classes.iter().any(is_attribute) {
        found.extend(descendants(db, subject).iter().copied().flat_map(libraries));
    }
    found
}

fn instances(classes: impl IntoIterator<Item = ScopeRef>) -> Values {
    let all: Values =
        classes.into_iter().map(|it| Value::Instance(it, Exactness::OrSubclass).into()).collect();
    if all.closed() == Ok(&[]) { Values::unknown() } else { all }
}

impl Judge<'_> {
    /// The objects that have `word` at `spot`, where `before` is the text that leads up to it.
    pub(crate) fn owners_at(&self, spot: &Spot, before: &str, word: &str) -> Values {
        let separator = spot.usage.separator.as_deref().unwrap_or("\0");
        let path =
            before.rsplit(|c| !crate::scan::is_word_char(c) && !separator.contains(c)).next();
        let parts: Vec<_> = path.unwrap_or_default().split_terminator(separator).collect();
        let first = parts.first().unwrap_or(&word);
        let has_it = |all: &Values| {
            all.any(|it| {
                it.class().is_some_and(|it| {
                    self.names.owners(it, first).iter().any(|it| self.names.in_workspace(it.file))
                })
            })
        };
        let mut owners = Values::unknown();
        for of in spot.usage.of.iter() {
            owners = self.owner(spot, of, before);
            if has_it(&owners).is_seen() {
                break;
            }
        }
        parts.iter().fold(owners, |owners, part| self.flow.along(&owners, part))
    }

    fn owner(&self, spot: &Spot, of: &str, before: &str) -> Values {
        let (flow, at, index) = (&self.flow, spot.at, self.names.for_node(spot.at));
        let rows = |node: Option<NodeId>| {
            node.map_or_else(Values::unknown, |it| flow.rows_of(&flow.values(at.file.node(it))))
        };
        match (of, spot.class) {
            ("receiver", _) => rows(index.receiver(index.callee(at.node))),
            ("argument", _) => rows(index.positional(at.node, 0)),
            ("class", Some(class)) => Value::Instance(class, Exactness::This).into(),
            ("subject", Some(class)) => flow.subjects(class),
            ("context", _) => self.context(at, spot.usage.library, &mut Vec::new()),
            ("related", _) => self.related(at).unwrap_or_else(Values::unknown),
            ("label", _) => {
                let path = before.rsplit(|c| !crate::scan::is_word_char(c) && c != '.').next();
                let label = path.and_then(|it| it.strip_suffix('.')).unwrap_or_default();
                instances(self.names.labelled(at.file, label, spot.usage.library))
            }
            _ => Values::unknown(),
        }
    }

    /// What the relation that `call` makes leads to, if it makes one.
    fn related(&self, call: NodeRef) -> Option<Values> {
        let binding = self.names.for_node(call).bindings_of_value(call.node).next()?;
        Some(instances(self.names.link_of(call.file.scope(binding.scope), binding)?.to))
    }

    /// The rows that an expression such as `F("price")` is applied to.
    fn context(&self, at: NodeRef, library: &str, seen: &mut Vec<NodeId>) -> Values {
        let index = self.names.index(at.file);
        let is_of_a_query = |method: &str| {
            catalog(self.db).uses.iter().any(|it| it.library == library && it.methods.has(method))
        };
        let mut inner = at.node;
        while let Some(outer) = index.parent(inner) {
            if let Kind::Call { func, .. } = index[outer].kind
                && func != inner
            {
                if let Some(related) = self.related(at.file.node(outer)) {
                    return related;
                }
                let given = |node| self.flow.rows_of(&self.flow.values(at.file.node(node)));
                let takes_class = |it: &Spot| it.usage.of.has("argument");
                match (index.receiver(func), index.positional(outer, 0)) {
                    (Some(receiver), _) if index.name_of(func).is_some_and(is_of_a_query) => {
                        return given(receiver);
                    }
                    (_, Some(first))
                        if self
                            .spots_in_call(at.file.node(outer), "**")
                            .iter()
                            .any(takes_class) =>
                    {
                        return given(first);
                    }
                    // The workspace's function may apply it to anything.
                    _ if !self
                        .names
                        .definitions(at.file.node(func))
                        .iter()
                        .all(|it| !self.names.in_workspace(it.0)) =>
                    {
                        return Values::unknown();
                    }
                    _ => {}
                }
            }
            inner = outer;
        }
        let scope = index[inner].scope;
        match index[inner].parent {
            Parent::Consumed => Values::default(),
            Parent::Assigned if index[scope].kind == ScopeKind::Class => {
                self.flow.subjects(at.file.scope(index.class_of(scope).unwrap_or(scope)))
            }
            Parent::Assigned if let Some(mut reads) = self.reads_of(at.file.node(inner)) => {
                reads.retain(|it| !seen.contains(it));
                seen.extend(&reads);
                reads.into_iter().map(|it| self.context(at.file.node(it), library, seen)).collect()
            }
            _ => Values::unknown(),
        }
    }

    /// Whether all of `owners` are known, and none can be of a class that has the target.
    pub(super) fn are_strangers(&self, owners: &Values) -> bool {
        let is_stranger = |owner: &Value| {
            owner.class().is_none_or(|class| {
                !self.is_member_of(class)
                    && !self.family.classes.iter().any(|&it| self.names.derives(it, class))
            })
        };
        owners.closed().is_ok_and(|all| !all.is_empty() && all.iter().all(is_stranger))
    }

    /// The verdict for the name as a member at `spot`, after the text `before`.
    pub(crate) fn member_at(&self, spot: &Spot, before: &str) -> Verdict {
        let owners = || self.owners_at(spot, before, self.name);
        let is_other = |effort| self.are_strangers(&self.flow.with_effort(effort, owners));
        if self.family.classes.is_empty() || is_other(Effort::Local) || is_other(Effort::Flow) {
            return Verdict::OTHER;
        }
        match self.member_of("the class that this is about", owners) {
            Verdict::Target { evidence: Evidence::UniqueName, .. } if spot.is_guess => {
                Verdict::unsure(
                    Reason::Unresolved,
                    "this names the target if it is given to a query, which is not known",
                )
            }
            verdict => verdict,
        }
    }

    /// The spot at which the keywords of `call` are the members of a class.
    pub(super) fn keywords_as_members(&self, call: NodeRef) -> Option<Spot<'_>> {
        let is_plain = |it: &Spot| {
            matches!(&*it.usage.names, "member" | "nothing")
                && it.usage.why.is_none()
                && !it.usage.of.has("object")
        };
        self.spots_in_call(call, "**").into_iter().find(is_plain)
    }
}
