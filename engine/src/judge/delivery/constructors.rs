//! What takes a keyword when a class is called: a field, `__init__` or `__new__`.

use super::Delivery;
use crate::family::is_only_declared;
use crate::flow::Exactness;
use crate::names::{NodeRef, Record, ScopeRef, takers};
use crate::scan::{Among, files_with};

impl Delivery<'_, '_> {
    pub(super) fn construct(&mut self, class: ScopeRef, exactness: Exactness, call: NodeRef) {
        let names = &self.judge.names;
        let order = &names.ancestry(class).order;
        let runs = |it: &ScopeRef| {
            !names
                .defined_in(*it, "__init__")
                .first()
                .is_some_and(|&it| is_only_declared(names, it))
        };
        // The keyword must suit both what runs and what a type checker sees.
        if order.iter().find(|&&it| names.declares(it, "__init__")).is_some_and(|it| !runs(it)) {
            self.initialize(class, &Vec::from_iter(order.iter().copied().filter(runs)), call);
        }
        self.initialize(class, order, call);
        if exactness != Exactness::Exact {
            self.construct_subclasses(class);
        }
    }

    /// `order` has the ancestors of `class` whose `__init__` counts.
    fn initialize(&mut self, class: ScopeRef, order: &[ScopeRef], call: NodeRef) {
        let judge = self.judge;
        let has_field = |&owner: &ScopeRef| {
            let name = judge.names.current_name(owner, judge.name);
            judge.names.record(owner).is_some()
                && !judge.names.for_scope(owner).bindings_named(owner.scope, name).is_empty()
        };
        let fields: Vec<_> =
            judge.names.owners(class, judge.name).into_iter().filter(has_field).collect();
        let maker = order.iter().find(|&&ancestor| {
            judge.names.declares(ancestor, "__init__")
                || (judge.names.generates_init(ancestor) && !fields.is_empty())
        });
        let inits =
            maker.map(|&maker| judge.names.defined_in(maker, "__init__")).unwrap_or_default();
        let names_it = |function: &ScopeRef| {
            judge
                .names
                .for_scope(*function)
                .param(function.scope, judge.names.current_name(*function, judge.name))
                .is_some()
        };
        let news = judge.names.nearest_definitions(class, "__new__").into_iter();
        let news: Vec<_> = news
            .filter(|new| names_it(new) || (maker.is_none() && judge.names.in_workspace(new.file)))
            .collect();
        // A model's own `__init__` hands its keywords on to the fields. Another record's takes
        // their place.
        let has_own_init = !inits.is_empty()
            && !matches!(judge.names.record(class), Some(Record::Model | Record::NamedTuple));
        if !fields.is_empty() && !has_own_init && !inits.iter().chain(&news).any(names_it) {
            judge.count_owners(&fields, self.tally);
        } else if inits.is_empty() && news.is_empty() {
            if maker.is_some() {
                self.unknown.push(call)
            } else if judge.names.derives_from_outline(class) {
                self.enter_library()
            } else {
                self.foreign(call)
            }
        } else {
            inits.iter().chain(&news).for_each(|&function| self.function(function, call));
        }
    }

    /// The call may make any subclass of `class`. If that can fill the target, it can also fill
    /// the namesakes in other subclasses' constructors.
    fn construct_subclasses(&mut self, class: ScopeRef) {
        let judge = self.judge;
        let is_subclass =
            |subclass: ScopeRef| subclass != class && judge.names.derives(subclass, class);
        let makes_subclass = |function: &ScopeRef| {
            let index = judge.names.for_scope(*function);
            matches!(index.scope_name(function.scope), Some("__init__" | "__new__"))
                && index
                    .class_of(function.scope)
                    .is_some_and(|it| is_subclass(function.file.scope(it)))
        };
        let is_record =
            |&record: &ScopeRef| judge.names.generates_init(record) && is_subclass(record);
        if !judge.family.functions.iter().any(makes_subclass)
            && !judge.family.classes.iter().any(is_record)
        {
            return;
        }
        self.tally.target = true;
        for &file in files_with(judge.db, judge.name, Among::Code) {
            takers(judge.names.index(file), judge.name)
                .map(|function| file.scope(function))
                .filter(|function| !judge.family.has_scope(*function) && makes_subclass(function))
                .for_each(|function| self.tally.other(Some(function)));
        }
    }
}
