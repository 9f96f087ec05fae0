//! What the name is, as a member of each kind of value.

use super::verdict::Gap;
use super::{Judge, Tally};
use crate::db::File;
use crate::family::satisfies;
use crate::flow::{Exactness, Sink, Truth, Value, Values};
use crate::index::{Container, Kind, ScopeId};
use crate::libraries::catalog;
use crate::models::install_advice;
use crate::models::standard::{BAGS, MOCK_MAKERS};
use crate::names::{NodeRef, ScopeRef, Symbol};
use crate::report::Evidence;
use crate::scan::{Among, files_with};
use crate::workspace::paths_named;

impl Judge<'_> {
    pub(super) fn count_members(&self, receivers: &Values, tally: &mut Tally) {
        let receivers = tally.start(receivers);
        // Flow joins what the code keeps apart, so beside a class that has the name, one without is no lie.
        let has_it = |it: &Value| matches!(*it, Value::Instance(class, _) if !self.names.owners(class, self.name).is_empty());
        let is_bystander = |it: &Value| {
            matches!(*it, Value::Instance(class, Exactness::OrSubclass) if self.names.in_workspace(class.file) && !self.names.may_have_library_base(class))
                && !has_it(it)
                && self.has_member(it) == Truth::No
                && receivers.iter().any(has_it)
                && receivers.iter().all(|it| self.has_member(it) == Truth::No)
        };
        for receiver in receivers.iter().filter(|it| !is_bystander(it)) {
            self.count_member(receiver, tally);
        }
        if tally.target || !tally.others.is_empty() {
            return;
        }
        let lost = || Gap::Because("is a mock that goes where it cannot be followed".to_owned());
        let is_put_on_a_mock = |at: NodeRef, argument: NodeRef| {
            let index = self.names.for_node(at);
            let is_answer = |it: NodeRef| {
                matches!(index.name_of(it.node), Some("return_value" | "side_effect"))
            };
            let is_mock = |it| {
                self.flow.eval(at.file.node(it)).any(|it| matches!(it, Value::Mock(_))).is_seen()
            };
            is_answer(at)
                || is_answer(argument)
                || index.receiver(at.node).is_some_and(is_mock)
                || index.callee_name(at.node).is_some_and(|it| MOCK_MAKERS.contains(&it))
        };
        // A mock's attribute means whatever it means at the other sites that the mock reaches.
        for receiver in receivers.iter().filter(|_| self.flow.effort().searches()) {
            let Value::Mock(made) = *receiver else { continue };
            for sink in self.flow.trace(made) {
                match sink {
                    Sink::Attribute(at)
                        if let Kind::Attr { value, name, .. } =
                            self.names.for_node(at)[at.node].kind
                            && &self.names.for_node(at)[name] == self.name =>
                    {
                        let shared = self.flow.eval(at.file.node(value));
                        tally
                            .start(&shared)
                            .iter()
                            .for_each(|receiver| self.count_member(receiver, tally));
                    }
                    Sink::Lost(_) => tally.gap(lost()),
                    // Another mock hands it to the code under test.
                    Sink::Library { at, argument } if is_put_on_a_mock(at, argument) => {
                        tally.gap(lost())
                    }
                    _ => {}
                }
            }
            if !tally.target {
                tally.other(None);
            }
            if tally.open.is_some() {
                tally.others.retain(Option::is_some);
            }
        }
    }

    fn count_member(&self, receiver: &Value, tally: &mut Tally) {
        let name = self.name;
        match *receiver {
            Value::Module(module) => match self.names.module_member(module, name) {
                symbols if !symbols.is_empty() => self.count_symbols(&symbols, tally),
                _ if self.family.is_global && module.is_outline(self.db) => {
                    tally.gap(Gap::Outside(format!(
                        "is the module `{}`, for which the pack does not list the name",
                        module.name(self.db)
                    )))
                }
                _ if self.family.is_global && self.is_open_module(module) => {
                    tally.gap(Gap::Outside(format!(
                        "is the module `{}`, which makes up its attributes at run time",
                        module.name(self.db)
                    )))
                }
                _ => tally.other(None),
            },
            Value::AnyModule if self.family.is_global => tally
                .gap(Gap::Because("is a module that is imported by a computed name".to_owned())),
            Value::Instance(class, exactness) | Value::Class(class, exactness) => {
                self.count_class_member(receiver, class, exactness, tally)
            }
            Value::Rows(_, class, _) => match self.flow.custom_owners(class, name) {
                customs if customs.is_empty() => self.count_member_of_query(tally),
                customs => customs
                    .iter()
                    .for_each(|&it| self.count_owners(&self.names.owners(it, name), tally)),
            },
            Value::Super(class) => match self.names.owners(class, name) {
                owners if owners.is_empty() => {
                    self.count_class_member(receiver, class, Exactness::This, tally)
                }
                owners => self.count_owners(&owners, tally),
            },
            Value::Unresolved(ref path)
                if self.family.classes.is_empty() || !path.contains(['.', '(']) =>
            {
                self.count_symbols(&[Symbol::Unresolved(format!("{path}.{name}").into())], tally)
            }
            Value::Unresolved(ref path) if self.is_lazy_export(path) => tally.gap(Gap::Because(
                "comes from a module that makes up its attributes at run time".to_owned(),
            )),
            Value::Unresolved(ref path)
                if path
                    .strip_suffix(Value::MADE_OF_NOTHING)
                    .is_some_and(|it| !self.may_be_our_class(it)) =>
            {
                tally.other(None)
            }
            Value::Unresolved(ref path) => {
                let package = path.split(['.', '(']).find(|part| !part.is_empty()).unwrap_or(path);
                tally.gap(Gap::Outside(format!(
                    "comes from `{package}`, which does not resolve; {}",
                    install_advice(package)
                )));
            }
            Value::Literal(_) | Value::Collection(..) | Value::Kwargs(_) | Value::Scalar => {
                let types: &[&str] = match self.flow.container(receiver) {
                    Some(Container::Dict) => &["dict"],
                    Some(_) => &["list", "set"],
                    None => &["str", "bytes", "int", "float"],
                };
                let has = |builtin: &&str| {
                    self.flow.builtin(builtin).is_some_and(|class| {
                        class.any(|it| {
                            it.class().is_some_and(|it| !self.names.owners(it, name).is_empty())
                        }) == Truth::Yes
                    })
                };
                if self.family.classes.is_empty()
                    || types.iter().any(has)
                    || matches!(
                        name,
                        "send" | "throw" | "close" | "aclose" | "popleft" | "appendleft"
                    )
                {
                    tally.other(None);
                }
            }
            Value::Function(function) | Value::Method(function, ..)
                if !self.family.classes.is_empty() && self.flow.may_be_replaced(function) =>
            {
                let objects = self.flow.decorated(function);
                let objects = tally.start(&objects);
                tally.rests_on(Evidence::Flow);
                if objects.is_empty() || !objects.iter().all(|it| matches!(it, Value::Instance(..)))
                {
                    tally.gap(Gap::Because(
                        "is decorated, and the decorator may put an object in its place".to_owned(),
                    ));
                }
                let instances = objects.iter().filter(|it| matches!(it, Value::Instance(..)));
                instances.for_each(|object| self.count_member(object, tally));
            }
            Value::None | Value::Mock(_) => {}
            Value::AnyModule | Value::Function(_) | Value::Method(..) | Value::Partial(_) => {
                tally.other(None)
            }
        }
    }

    /// Whether the import `path`, which does not resolve, starts or ends as one of the workspace's
    /// does, or is one that an outline leaves out.
    fn may_be_our_class(&self, path: &str) -> bool {
        let (top, name) =
            (crate::pack::path::top(path), path.rsplit('.').next().unwrap_or_default());
        let defines =
            |it: &File| !self.names.defined_in(it.scope(ScopeId::MODULE), name).is_empty();
        top.is_empty()
            || self.db.shared().library.is_outlined(top)
            || !paths_named(self.db, top).is_empty()
            || files_with(self.db, name, Among::Code).iter().any(defines)
    }

    /// A query has the members of its library, and those of a class that it may have been made of.
    fn count_member_of_query(&self, tally: &mut Tally) {
        let mut kinds = catalog(self.db).classes().filter(|(_, it)| it.name.is_some());
        let is_listed = kinds.any(|(_, it)| {
            it.members.has(self.name) || it.returns.values().any(|it| it.has(self.name))
        });
        let is_query =
            |&it: &ScopeRef| self.names.described(it).iter().any(|(_, it)| it.name.is_some());
        match self.family.classes.is_empty()
            || (is_listed && !self.family.classes.iter().any(is_query))
        {
            true => tally.other(None),
            false => tally.gap(Gap::Untraced),
        }
    }

    /// Whether the import `path` ends at a module of the workspace that may supply any name.
    fn is_lazy_export(&self, path: &str) -> bool {
        let dotted = path.split('(').next().unwrap_or(path);
        let mut holders = dotted.rmatch_indices('.').map(|(at, _)| &dotted[..at]);
        let holder = holders.find_map(|holder| self.names.module_named(self.file, holder));
        holder.is_some_and(|holder| self.is_open_module(holder))
    }

    /// One object has all of `owners` as ancestors, so they are one family or none of them is ours.
    pub(super) fn count_owners(&self, owners: &[ScopeRef], tally: &mut Tally) {
        tally.rests_on(Evidence::Hierarchy);
        let is_ours = |owner: &ScopeRef| {
            self.family.has_scope(*owner)
                || (self.family.is_global
                    && self
                        .names
                        .origins(*owner, self.name)
                        .iter()
                        .any(|origin| self.family.has(origin)))
        };
        if owners.iter().any(is_ours) {
            tally.target = true
        } else {
            tally.other(owners.first().copied())
        }
    }

    /// Whether `class` is the workspace's stub of a class that makes up its attributes.
    fn is_stub_of_forwarder(&self, class: ScopeRef) -> bool {
        self.names.in_workspace(class.file)
            && class.file.path(self.db).ends_with(".pyi")
            && self.names.siblings(class).into_iter().any(|real| {
                real.file != class.file
                    && self.names.forwards(real)
                    && !self.names.declares(real, self.name)
            })
    }

    fn count_class_member(
        &self,
        receiver: &Value,
        class: ScopeRef,
        exactness: Exactness,
        tally: &mut Tally,
    ) {
        let name = self.name;
        // The family has every declaration that a class inherits, or none.
        let nearest = self
            .names
            .ancestry(class)
            .order
            .iter()
            .copied()
            .find(|&it| self.names.declares(it, name));
        let mut owners = match nearest {
            Some(nearest)
                if self.family.has_scope(nearest) && !self.is_stub_of_forwarder(nearest) =>
            {
                vec![nearest]
            }
            _ => self.names.owners(class, name),
        };
        if owners.is_empty() && matches!(receiver, Value::Class(..)) {
            owners = self
                .names
                .metaclasses(class)
                .into_iter()
                .flat_map(|metaclass| self.names.owners(metaclass, name))
                .collect();
        }
        let is_structural = exactness == Exactness::OrSubclass && self.names.is_protocol(class);
        let title = || self.names.title(class);
        if !owners.is_empty() {
            let may_be_ours = || {
                if self.names.in_workspace(class.file) {
                    self.family.classes.is_empty()
                } else {
                    self.family.classes.iter().any(|&ours| satisfies(&self.flow, ours, class))
                }
            };
            if is_structural
                && !owners.iter().any(|&owner| self.family.has_scope(owner))
                && may_be_ours()
            {
                return tally.gap(Gap::Because(format!(
                    "is any `{}`, a protocol that the target may satisfy",
                    title()
                )));
            }
            if owners.iter().all(|&owner| self.is_stub_of_forwarder(owner)) {
                return tally.gap(Gap::Outside(format!(
                    "is a `{}`, which has the name only in its stub, and runs `__getattr__` for it",
                    title()
                )));
            }
            return self.count_owners(&owners, tally);
        }
        if !self.names.in_workspace(class.file) && BAGS.contains(&title().as_str()) {
            return tally.other(None);
        }
        if self.names.invents_attributes(class) {
            return tally.gap(Gap::Outside(format!(
                "is a `{}`, whose `__getattr__` may have an answer of its own for the name",
                title()
            )));
        }
        if self.names.forwards(class) {
            return tally.gap(Gap::Because(format!(
                "is a `{}`, whose `__getattr__` may hand the name on",
                title()
            )));
        }
        if self.family.classes.is_empty() && !is_structural {
            return tally.other(None);
        }
        if exactness == Exactness::This {
            // A mixin's `self` is one of its subclasses.
            let subclasses = match self.flow.subclasses(class) {
                Ok(subclasses) => subclasses,
                Err(cause) => return tally.gap(cause.into()),
            };
            let inherited: Vec<_> = subclasses
                .iter()
                .map(|&subclass| self.names.owners(subclass, name))
                .filter(|owners| !owners.is_empty())
                .collect();
            if !inherited.is_empty() {
                return inherited.iter().for_each(|owners| self.count_owners(owners, tally));
            }
            if !subclasses.is_empty()
                && subclasses.iter().all(|&subclass| self.flow.has_tuple_field(subclass, name))
            {
                return tally.other(None);
            }
        }
        // What a model says that a library gives may be the very member that a pack is about.
        let is_given = || {
            self.names.described(class).iter().any(|(_, it)| it.members.has(name))
                && !self.names.derives_from_outline(class)
        };
        if self.names.reverse_if_record(class, name).is_some()
            || (is_given() && !self.family.classes.iter().any(|&it| self.names.derives(it, class)))
        {
            return tally.other(None);
        }
        if let Some(base) =
            self.names.ancestry(class).unresolved.iter().find(|it| !self.names.base_lacks(it, name))
        {
            let why = format!("is a `{}`, whose base `{base}` does not resolve", title());
            tally.gap(if base.contains('(') || !self.names.ancestry(class).misses_an_import {
                Gap::Because(why)
            } else {
                Gap::Outside(format!("{why}; {}", install_advice(base)))
            });
        } else if exactness != Exactness::Exact {
            tally
                .gap(Gap::Because(format!("is a `{}`, which has no `{name}` of its own", title())));
        }
    }
}
