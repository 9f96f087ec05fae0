//! The class that another is about: a form's, an admin's or a manager's model.

use super::{Exactness, Flow, Value, Values};
use crate::index::{Bound, Ctx, Kind, NodeId, Parent, ScopeKind};
use crate::names::{NodeRef, ScopeRef};
use crate::scan::{Among, files_with};

impl Flow<'_> {
    /// Instances of what `class` is about, as a form is about its model.
    pub(crate) fn subjects(&self, class: ScopeRef) -> Values {
        self.answer(super::memo::Question::Subjects(class))
    }

    pub(super) fn find_subjects(&self, class: ScopeRef) -> Values {
        let described = self.names.described(class);
        let mut options = described.iter().flat_map(|(_, it)| it.subject.iter());
        if described.iter().any(|(_, it)| it.record) {
            return Value::Instance(class, Exactness::This).into();
        }
        if let Some(option) = options.find_map(|it| {
            self.names.inherited_option(class, it).filter(|it| self.names.in_workspace(it.file))
        }) {
            return self.rows_of(&self.eval(option));
        }
        let is_held = described.iter().any(|(_, it)| it.name.is_some());
        let registers = |call: NodeRef| {
            described.iter().any(|(_, it)| self.names.is_one_of(call, &it.registered_by))
        };
        let index = self.names.for_scope(class);
        let first = |call: NodeRef| {
            let index = self.names.for_node(call);
            let given = (0..).map_while(|it| index.positional(call.node, it));
            let given = given.take(if matches!(index[call.node].parent, Parent::Decorator(_)) {
                usize::MAX
            } else {
                1
            });
            given.map(|it| self.rows_of(&self.eval(call.file.node(it)))).collect::<Values>()
        };
        let decorators = index[index[class.scope].decorators].iter().map(|&it| class.file.node(it));
        let mut found: Values = decorators.filter(|&it| registers(it)).map(first).collect();
        let name = index.scope_name(class.scope).unwrap_or_default();
        let is_registered = described.iter().any(|(_, it)| !it.registered_by.is_empty());
        for &file in
            files_with(self.db, name, Among::Code).iter().filter(|_| is_held || is_registered)
        {
            let index = self.names.index(file);
            let is_mention = |&node: &NodeId| {
                matches!(
                    index[node].kind,
                    Kind::Name { ctx: Ctx::Load, .. } | Kind::Attr { ctx: Ctx::Load, .. }
                ) && !index.is_annotation(node)
                    && self
                        .names
                        .definitions(file.node(node))
                        .iter()
                        .any(|it| (it.0, it.1.bound) == (class.file, Bound::Class(class.scope)))
            };
            for node in index.nodes_named(name).into_iter().filter(is_mention) {
                let (scope, call) = (index[node].scope, index.call_taking(node));
                found.add(match index[node].parent {
                    _ if let Some(call) = call.filter(|&it| registers(file.node(it))) => {
                        first(file.node(call))
                    }
                    _ if call.is_some_and(|it| index.callee_name(it) == Some("super")) => {
                        Values::default()
                    }
                    Parent::Base(derived) => self.subjects(file.scope(derived)),
                    _ if !is_held => Values::default(),
                    _ => match index.enclosing_class(scope).map(|it| file.scope(it)) {
                        Some(holder) if holder == class => Values::default(),
                        Some(holder)
                            if index[scope].kind == ScopeKind::Class
                                || self
                                    .names
                                    .described(holder)
                                    .iter()
                                    .any(|(_, it)| it.name.is_some()) =>
                        {
                            self.subjects(holder)
                        }
                        _ => Values::unknown(),
                    },
                });
            }
        }
        let found = found.then(|it| match *it {
            Value::Instance(class, Exactness::This) => {
                Value::Instance(class, Exactness::OrSubclass).into()
            }
            _ => it.clone().into(),
        });
        if found.known.is_empty() { found.with(Values::unknown()) } else { found }
    }
}
