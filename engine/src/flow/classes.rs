//! What flow adds to a class's hierarchy: subclasses, and bases that are computed.

use std::sync::Arc;

use indexmap::IndexSet;
use ruff_python_ast::name::Name;
use rustc_hash::FxBuildHasher;

use super::{Effort, Flow, Truth, Unknown, Value, Values};
use crate::db::Db;
use crate::names::{Former, ScopeRef, subclasses_within_budget};

type Classes = Arc<IndexSet<ScopeRef, FxBuildHasher>>;

#[salsa::tracked]
fn relatives(
    db: &dyn Db,
    former: Former,
    class: ScopeRef,
    effort: Effort,
) -> Result<Classes, Unknown> {
    let flow = Flow::without_offsets(db, &former);
    let subclasses = flow.with_effort(effort, || flow.subclasses(class))?;
    let mut all = IndexSet::default();
    for &class in std::iter::once(&class).chain(subclasses.iter()) {
        all.extend(&flow.names.ancestry(class).order);
    }
    Ok(Arc::new(all))
}

#[salsa::tracked]
fn overriders(
    db: &dyn Db,
    former: Former,
    class: ScopeRef,
    name: Name,
    effort: Effort,
) -> Result<Vec<ScopeRef>, Unknown> {
    let flow = Flow::without_offsets(db, &former);
    let relatives = flow.with_effort(effort, || flow.relatives(class))?;
    let others = relatives.iter().skip(flow.names.ancestry(class).order.len());
    Ok(others.copied().filter(|&it| flow.names.declares(it, &name)).collect())
}

impl<'db> Flow<'db> {
    /// The workspace classes that derive from `class`.
    pub(crate) fn subclasses(
        &self,
        class: ScopeRef,
    ) -> Result<std::borrow::Cow<'db, [ScopeRef]>, Unknown> {
        match self.effort.get() {
            Effort::Local | Effort::Types => Err(Unknown::Untraced),
            Effort::File(file) => {
                let index = self.names.index(file);
                let classes = index.classes().filter(|&it| !index[index[it].bases].is_empty());
                Ok(classes
                    .map(|it| file.scope(it))
                    .filter(|&it| it != class && self.names.derives(it, class))
                    .collect())
            }
            Effort::Flow | Effort::FlowWithTypes => {
                match subclasses_within_budget(self.db, class.file, class.scope) {
                    Ok(classes) => Ok(classes.into()),
                    Err(limit) => Err(self.give_up(*limit)),
                }
            }
        }
    }

    /// `class` and its ancestors, and then its subclasses with their other ancestors.
    pub(super) fn relatives(&self, class: ScopeRef) -> Result<Classes, Unknown> {
        let effort = self.searching_effort()?;
        let found = relatives(self.db, self.names.former().clone(), class, effort).clone();
        found.inspect_err(|cause| self.recall(Some(*cause)))
    }

    /// The classes that declare `name` for some subclass of `class`, and not for `class` itself.
    pub(crate) fn overriders(&self, class: ScopeRef, name: &str) -> Result<Vec<ScopeRef>, Unknown> {
        let (former, effort) = (self.names.former().clone(), self.searching_effort()?);
        let found = match self.subclasses(class)?.is_empty() {
            true => Ok(Vec::new()),
            false => overriders(self.db, former, class, name.into(), effort).clone(),
        };
        found.inspect_err(|cause| self.recall(Some(*cause)))
    }

    fn searching_effort(&self) -> Result<Effort, Unknown> {
        Some(self.edge_level().effort).filter(|it| it.searches()).ok_or(Unknown::Untraced)
    }

    /// Whether an instance of `class`, or of a subclass, can also be one of `other`.
    pub(crate) fn may_meet(&self, class: ScopeRef, other: ScopeRef) -> bool {
        self.names.derives(other, class)
            || self.names.derives(class, other)
            || self.relatives(class).map_or(true, |all| all.contains(&other))
    }

    /// Whether `class` inherits from a call of `namedtuple` whose fields are seen to include `name`.
    pub(crate) fn has_tuple_field(&self, class: ScopeRef, name: &str) -> bool {
        let lists_it = |value: &Value| {
            let Value::Literal(fields) = *value else { return false };
            let index = self.names.for_node(fields);
            let strings = index.strings_in(fields.node).0.into_iter();
            let mut texts = strings.filter_map(|string| index.string(string));
            texts.any(|text| crate::scan::occurrences(text, name).next().is_some())
        };
        self.names.ancestry(class).order.iter().any(|&ancestor| {
            let (index, file) = (self.names.for_scope(ancestor), ancestor.file);
            self.names
                .bases(ancestor)
                .filter(|&base| {
                    self.names.refers_to(file.node(index.callee(base)), &["collections.namedtuple"])
                })
                .filter_map(|base| index.argument(base, 1, "field_names"))
                .any(|fields| self.eval(file.node(fields)).any(lists_it) == Truth::Yes)
        })
    }

    /// What flow finds for the bases of `class` that are held in a variable or an attribute.
    pub(crate) fn computed_bases(&self, class: ScopeRef) -> Values {
        let bases = self
            .names
            .bases(class)
            .filter(|_| !self.names.ancestry(class).unresolved.is_empty())
            .map(|base| class.file.node(base));
        let computed = bases.filter(|&base| {
            self.names
                .qualified(base.file.node(self.names.for_node(base).callee(base.node)))
                .is_none()
                && self.names.for_node(base).name_of(base.node).is_some()
        });
        computed.map(|base| self.with_effort(Effort::Flow, || self.eval(base))).collect()
    }
}
