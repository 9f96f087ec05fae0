//! What flow adds to a class's hierarchy: subclasses, and bases that are computed.

use super::{Effort, Flow, Truth, Unknown, Value, Values};
use crate::names::{ScopeRef, subclasses_within_budget};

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
                let classes = index.scope_ids().filter(|&it| !index[index[it].bases].is_empty());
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

    /// Whether an instance of `class`, or of a subclass, can also be one of `other`.
    pub(crate) fn may_meet(&self, class: ScopeRef, other: ScopeRef) -> bool {
        self.names.derives(other, class)
            || self.names.derives(class, other)
            || self
                .subclasses(class)
                .map_or(true, |all| all.iter().any(|&it| self.names.derives(it, other)))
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
