//! Follows one keyword from a call to what takes it, through any forwarding.

use std::sync::Arc;

use super::escapes::exposure;
use super::rivals::{keyword_rival, member_rivals};
use super::verdict::Gap;
use super::{
    Effort, Exactness, Judge, NodeRef, ScopeRef, Sink, Subject, Symbol, Tally, Value, Values,
};
use crate::index::{Kind, ParamKind};
use crate::pack::path;
use crate::report::Evidence;
use crate::scan::{Among, files_with};
use crate::workspace::Module;

/// Library functions, by their last name, that call their argument at this position with the
/// keywords that they do not know.
const CALLS_ITS_ARGUMENT: &[(&str, usize)] = &[
    ("partial", 0),
    ("partialmethod", 0),
    ("submit", 0),
    ("to_thread", 0),
    ("addCleanup", 0),
    ("addClassCleanup", 0),
    ("callback", 0),
    ("push_async_callback", 0),
    ("register", 0),
    ("runcall", 0),
    ("invoke", 0),
    ("run", 0),
    ("assertRaises", 1),
    ("assertWarns", 1),
    ("raises", 1),
    ("warns", 1),
    ("deprecated_call", 0),
    ("assertRaisesRegex", 2),
    ("assertWarnsRegex", 2),
    ("finalize", 1),
];

const MOCK_ASSERTIONS: &[&str] = &[
    "assert_called_with",
    "assert_called_once_with",
    "assert_any_call",
    "assert_awaited_with",
    "assert_awaited_once_with",
    "assert_any_await",
];

/// One keyword on its way to a parameter.
pub(super) struct Delivery<'j, 'db> {
    judge: &'j Judge<'db>,
    tally: &'j mut Tally,
    /// The functions that it has been passed through, each with the call that passed it.
    route: Vec<(ScopeRef, NodeRef)>,
    /// The calls on the way whose callee is unknown.
    unknown: Vec<NodeRef>,
}

/// Whether a use of a mapping reads a key and leaves it there.
pub(super) fn only_looks(judge: &Judge, sink: Sink) -> bool {
    match sink {
        Sink::Subscripted(at) => matches!(
            judge.at(at)[at.node].kind,
            Kind::Subscript { ctx: crate::index::Ctx::Load, .. }
        ),
        Sink::Attribute(at) => judge.at(at).name_of(at.node) == Some("get"),
        _ => true,
    }
}

impl<'j, 'db> Delivery<'j, 'db> {
    pub(super) fn new(judge: &'j Judge<'db>, tally: &'j mut Tally) -> Self {
        Self { judge, tally, route: Vec::new(), unknown: Vec::new() }
    }

    /// Counts everything that the keyword of `call` can fill.
    pub(super) fn run(mut self, call: NodeRef) {
        self.call(call);
        for callee in std::mem::take(&mut self.unknown) {
            self.by_elimination(callee);
        }
    }

    fn call(&mut self, call: NodeRef) {
        let judge = self.judge;
        let index = judge.at(call);
        let callee = index.callee(call.node);
        let argument =
            |position| index.positional(call.node, position).map(|node| call.file.node(node));
        let receiver = match index[callee].kind {
            Kind::Attr { value, .. } => Some(call.file.node(value)),
            _ => None,
        };
        let copied = match index.name_of(callee).unwrap_or_default() {
            "_replace" | "__replace__" => receiver,
            _ if judge.is(
                call.file.node(callee),
                &["dataclasses.replace", "copy.replace", "attrs.evolve", "attrs.assoc"],
            ) =>
            {
                argument(0)
            }
            name if MOCK_ASSERTIONS.contains(&name) => {
                return self.callees(
                    &receiver.map_or_else(Values::unknown, |mock| judge.values(mock)),
                    call,
                    receiver,
                );
            }
            "call" if judge.is(call.file.node(callee), &["unittest.mock.call"]) => {
                return self.unknown.push(call);
            }
            // The keyword becomes a key, which the convention for keys follows.
            "dict" if judge.is(call.file.node(callee), &["builtins.dict"]) => {
                return self.tally.other(None);
            }
            _ => None,
        };
        if let Some(original) = copied {
            let instances = judge.values(original);
            self.tally.start(&instances);
            return instances
                .classes()
                .for_each(|class| self.construct(class, Exactness::Exact, call));
        }
        if let (Some("update"), Some(mapping)) = (index.name_of(callee), receiver)
            && let Some(class) = judge
                .eval(mapping)
                .classes()
                .find(|&class| judge.record(class) == Some(super::Record::TypedDict))
        {
            return self.construct(class, Exactness::Exact, call);
        }

        // Inside a function that was given the callee, this call's own argument says which it is.
        let mut callee = call.file.node(callee);
        for &(function, outer) in self.route.iter().rev() {
            let Some(given) = self.argument_for(callee, function, outer) else { break };
            callee = given;
        }
        let callees = judge.values(callee);
        let is_ours = judge.functions_called(&callees).1;
        let handed = CALLS_ITS_ARGUMENT
            .iter()
            .find(|(name, _)| !is_ours && index.callee_name(call.node) == Some(name))
            .and_then(|&(_, position)| argument(position));
        let is_its_own = |callee: &Value| match *callee {
            Value::Function(function) | Value::Method(function, ..) => judge
                .of(function)
                .param(function.scope, judge.name)
                .is_some_and(|param| param.kind.takes_keyword()),
            _ => false,
        };
        match handed.map(|handed| (handed, judge.values(handed))) {
            Some((handed, functions))
                if !callees.known.iter().any(is_its_own)
                    && (!callees.open || !judge.functions_called(&functions).0.is_empty()) =>
            {
                self.tally.rests_on(Evidence::Flow);
                self.callees(&functions, call, Some(handed));
            }
            _ => self.callees(&callees, call, Some(callee)),
        }
    }

    /// What `call` passes for `read`, if that is a parameter of `function`.
    fn argument_for(&self, read: NodeRef, function: ScopeRef, call: NodeRef) -> Option<NodeRef> {
        let judge = self.judge;
        let position =
            (function.file == read.file).then(|| judge.parameter_read(function, read.node))??;
        let header = judge.of(function);
        let bound = usize::from(header.class_of(function.scope).is_some());
        let label = &header[header.params(function.scope)[position].name];
        let argument = judge.at(call).argument(call.node, position.checked_sub(bound)?, label)?;
        Some(call.file.node(argument))
    }

    fn callees(&mut self, callees: &Values, call: NodeRef, written: Option<NodeRef>) {
        self.tally.rests_on(callees.evidence.max(Evidence::Hierarchy));
        if callees.open
            || callees.known.iter().all(|callee| matches!(callee, Value::None | Value::Mock(_)))
        {
            self.unknown.push(written.unwrap_or(call));
        }
        callees.known.iter().for_each(|callee| self.callee(callee, call));
    }

    pub(super) fn callee(&mut self, callee: &Value, call: NodeRef) {
        let judge = self.judge;
        match *callee {
            Value::Function(function) | Value::Method(function, _, Exactness::Exact) => {
                self.function(function, call)
            }
            Value::Method(function, class, _) => {
                self.function(function, call);
                // An override may name what this one leaves to `**kwargs`, or lacks.
                let name = judge.of(function).scope_name(function.scope);
                let is_override = |other: &ScopeRef| {
                    judge.of(*other).scope_name(other.scope) == name
                        && judge
                            .of(*other)
                            .class_of(other.scope)
                            .is_some_and(|owner| owner != class.scope || other.file != class.file)
                        && judge
                            .of(*other)
                            .class_of(other.scope)
                            .is_some_and(|owner| judge.derives(other.file.scope(owner), class))
                };
                let through_super =
                    judge.at(call).text(judge.at(call)[call.node].range).starts_with("super(");
                self.tally.target |= !through_super
                    && name != Some("__init__")
                    && judge.family.functions.iter().any(is_override);
            }
            Value::Partial(ref inner) => self.callee(inner, call),
            Value::Class(class, exactness) => self.construct(class, exactness, call),
            Value::Instance(class, _)
                if !judge.owners(class, "__call__").is_empty() && judge.step() =>
            {
                self.callees(&judge.attribute(&callee.clone().into(), "__call__"), call, None)
            }
            Value::Instance(..) => self.unknown.push(call),
            Value::None | Value::Mock(_) => {}
            Value::Unresolved(ref name)
                if judge.db.shared().library.is_outlined(path::top(name)) =>
            {
                self.enter_library()
            }
            _ => self.foreign(call),
        }
    }

    /// The library that a pack describes takes the keyword where it cannot be followed.
    fn enter_library(&mut self) {
        self.tally.gap(Gap::Beyond(
            "goes to the library, which may pass it on to the changed parameter".to_owned(),
        ));
    }

    /// A library keeps the keyword, unless it is also given something that takes it.
    fn foreign(&mut self, call: NodeRef) {
        let (judge, index) = (self.judge, self.judge.at(call));
        let callables = index.arguments(call.node).iter().filter(|&&argument| {
            matches!(index[argument].kind, Kind::Name { .. } | Kind::Attr { .. })
        });
        let is_callable = |value: &Value| {
            matches!(
                value,
                Value::Function(_) | Value::Method(..) | Value::Class(..) | Value::Partial(_)
            )
        };
        let given: Values = callables
            .flat_map(|&argument| judge.eval(call.file.node(argument)).known)
            .filter(is_callable)
            .map(Values::from)
            .collect();
        // Without arguments of its own, the probe cannot come back here.
        if !given.known.is_empty()
            && judge.step()
            && judge.calling_fills_target(call.file.node(index.callee(call.node)), &given)
        {
            return self.tally.gap(Gap::Beyond(
                "goes to a library that is also given the target's function, and may call it"
                    .to_owned(),
            ));
        }
        self.tally.other(None);
    }

    fn construct(&mut self, class: ScopeRef, exactness: Exactness, call: NodeRef) {
        let judge = self.judge;
        let ancestry = judge.ancestry(class);
        let fields = || {
            judge
                .owners(class, judge.name)
                .into_iter()
                .filter(|&owner| {
                    judge.record(owner).is_some()
                        && !judge
                            .of(owner)
                            .bindings_named(owner.scope, judge.current_name(owner, judge.name))
                            .is_empty()
                })
                .collect::<Vec<_>>()
        };
        let maker = ancestry.order.iter().find(|&&ancestor| {
            judge.declares(ancestor, "__init__")
                || (judge.generates_init(ancestor) && !fields().is_empty())
        });
        let inits = maker.map(|&maker| judge.defined_in(maker, "__init__")).unwrap_or_default();
        let names_it = |function: &ScopeRef| {
            judge
                .of(*function)
                .param(function.scope, judge.current_name(*function, judge.name))
                .is_some()
        };
        let news = judge
            .owners(class, "__new__")
            .into_iter()
            .take(1)
            .flat_map(|owner| judge.defined_in(owner, "__new__"));
        let news: Vec<_> = news
            .filter(|new| names_it(new) || (maker.is_none() && judge.is_ours(new.file)))
            .collect();
        // A model's own `__init__` hands its keywords on to the fields. Another record's takes
        // their place.
        let has_own_init = !inits.is_empty()
            && !matches!(
                judge.record(class),
                Some(super::Record::Model | super::Record::NamedTuple)
            );
        if !fields().is_empty() && !has_own_init && !inits.iter().chain(&news).any(names_it) {
            judge.count_owners(&fields(), self.tally);
        } else if inits.is_empty() && news.is_empty() {
            if maker.is_some() {
                self.unknown.push(call)
            } else if judge.derives_from_outline(class) {
                self.enter_library()
            } else if !ancestry.unresolved.is_empty() {
                self.foreign(call)
            }
        } else {
            inits.iter().chain(&news).for_each(|&function| self.function(function, call));
        }
        if exactness != Exactness::Exact {
            self.construct_heirs(class);
        }
    }

    /// The call may make any subclass of `class`. If that can fill the target, it can also fill
    /// the namesakes in other subclasses' constructors.
    fn construct_heirs(&mut self, class: ScopeRef) {
        let judge = self.judge;
        let is_heir = |heir: ScopeRef| heir != class && judge.derives(heir, class);
        let makes_heir = |function: &ScopeRef| {
            let index = judge.of(*function);
            matches!(index.scope_name(function.scope), Some("__init__" | "__new__"))
                && index.class_of(function.scope).is_some_and(|it| is_heir(function.file.scope(it)))
        };
        let is_record = |&record: &ScopeRef| judge.generates_init(record) && is_heir(record);
        if !judge.family.functions.iter().any(makes_heir)
            && !judge.family.classes.iter().any(is_record)
        {
            return;
        }
        self.tally.target = true;
        for &file in files_with(judge.db, judge.name, Among::Code) {
            let index = judge.index(file);
            let takers = index.scope_ids().filter(|&function| {
                index.param(function, judge.name).is_some_and(|param| param.kind.takes_keyword())
            });
            takers
                .map(|function| file.scope(function))
                .filter(|function| !judge.family.has_scope(*function) && makes_heir(function))
                .for_each(|function| self.tally.other(Some(function)));
        }
    }

    fn function(&mut self, function: ScopeRef, call: NodeRef) {
        let judge = self.judge;
        let (index, name) = (judge.of(function), judge.current_name(function, judge.name));
        if self.route.iter().any(|(passed, _)| *passed == function) {
            return;
        }
        // A wrapper that names the parameter itself gets the keyword first.
        for &decorator in
            index[index[function.scope].decorators].iter().filter(|_| judge.is_ours(function.file))
        {
            for (_, wrapper) in judge.wrappers(function.file.node(decorator)).unwrap_or_default() {
                if judge
                    .of(wrapper)
                    .param(wrapper.scope, name)
                    .is_some_and(|param| param.kind.takes_keyword())
                {
                    judge.count_symbols(&[Symbol::In(wrapper)], self.tally);
                }
            }
        }
        if index.param(function.scope, name).is_some_and(|param| param.kind.takes_keyword()) {
            return judge.count_symbols(
                &judge
                    .origins(function, name)
                    .into_iter()
                    .chain(judge.family.has_scope(function).then_some(Symbol::In(function)))
                    .collect::<Vec<_>>(),
                self.tally,
            );
        }
        if index.params(function.scope).iter().all(|param| param.kind != ParamKind::Kwargs) {
            return;
        }
        let (true, true, Some(sinks)) =
            (judge.is_ours(function.file), self.route.len() < 12, judge.uses_of_kwargs(function))
        else {
            let top = |scope: ScopeRef| path::top(&Module(scope.file).name(judge.db)).to_owned();
            let is_its_library = judge.is_following_library()
                && judge.family.scopes().any(|it| top(it) == top(function));
            return if is_its_library { self.enter_library() } else { self.foreign(call) };
        };
        self.tally.rests_on(Evidence::Flow);
        self.route.push((function, call));
        let (mut is_looked_at, implements) = (false, judge.implements_overload(function));
        self.tally.target |= implements;
        for sink in sinks {
            match sink {
                Sink::Unpacked(onward)
                    if judge.at(onward).keyword(onward.node, judge.name).is_none() =>
                {
                    self.call(onward)
                }
                Sink::Lost => self.lost(function),
                _ if judge
                    .key_at(sink)
                    .is_some_and(|key| judge.at(key).string(key.node) == Some(judge.name)) =>
                {
                    // A key that is only looked at follows the keyword, if that goes on to the
                    // target.
                    if implements || only_looks(judge, sink) {
                        is_looked_at = true
                    } else {
                        self.tally.other(None)
                    }
                }
                _ => {}
            }
        }
        if is_looked_at && !self.tally.target {
            self.tally.other(None);
        }
        self.route.pop();
    }

    /// The keyword is in a mapping that cannot be followed. That matters only if the target is ever
    /// called with such a mapping.
    fn lost(&mut self, function: ScopeRef) {
        let judge = self.judge;
        if judge.effort.get() < Effort::Flow {
            self.tally.gap(Gap::Unknown);
        } else if !exposure(judge.db, judge.subject).unpacked.is_empty() {
            self.tally.gap(Gap::Beyond(format!(
                "is kept by `{}`, and the target is called with a mapping of unknown keys",
                judge.title(function)
            )));
        }
    }

    /// Decides about a callee of unknown value by what it cannot be. `written` is the callee, or
    /// the call if there is no expression for it.
    fn by_elimination(&mut self, written: NodeRef) {
        let (judge, db) = (self.judge, self.judge.db);
        if judge.effort.get() < Effort::Flow {
            return self.tally.gap(Gap::Unknown);
        }
        let (index, exposure) = (judge.at(written), exposure(db, judge.subject));
        let named = |callable: &ScopeRef| {
            let header = judge.of(*callable);
            let special = header
                .scope_name(callable.scope)
                .filter(|name| name.starts_with("__"))
                .and(header.class_of(callable.scope));
            let scope = special.unwrap_or(callable.scope);
            Some((header.scope_name(scope)?, callable.file.scope(header.owner(scope))))
        };
        let attribute = matches!(index[written.node].kind, Kind::Attr { .. })
            .then(|| index.name_of(written.node))
            .flatten();
        let owners: Vec<_> = exposure
            .callables
            .iter()
            .filter_map(named)
            .filter(|(name, _)| Some(*name) == attribute)
            .map(|(_, owner)| Symbol::In(owner))
            .collect();
        let may_guess = !judge.subject.strict(db)
            && self.tally.others.is_empty()
            && judge.effort.get() == Effort::FlowWithTypes;
        let is_unique = match attribute {
            Some(name) if !owners.is_empty() => {
                may_guess
                    && (member_rivals(
                        db,
                        Subject::new(
                            db,
                            ruff_python_ast::name::Name::new(name),
                            owners,
                            Arc::default(),
                            false,
                        ),
                    )
                    .is_empty()
                        || (keyword_rival(db, judge.subject).is_none()
                            && !judge.takes_any_keyword(name, &exposure.callables)))
            }
            // Under another name, it can only be the target if the target was stored there.
            Some(name) if !exposure.escapes || !judge.is_ever_assigned(name) => {
                return self.tally.other(None);
            }
            None if index.callee_name(written.node) == Some("call")
                || index.name_of(written.node).is_some_and(|name| name.contains("mock")) =>
            {
                let mentions = |(name, _): (&str, ScopeRef)| {
                    crate::scan::occurrences(&index.source.text, name).next().is_some()
                };
                if !exposure.callables.iter().filter_map(named).any(mentions) {
                    return self.tally.other(None);
                }
                may_guess && keyword_rival(db, judge.subject).is_none()
            }
            None if !exposure.escapes => return self.tally.other(None),
            _ => may_guess && keyword_rival(db, judge.subject).is_none(),
        };
        if is_unique {
            self.tally.target = true;
            self.tally.rests_on(Evidence::UniqueName);
        } else {
            self.tally.gap(Gap::Unknown);
        }
    }
}

impl Judge<'_> {
    /// Whether the workspace gives an attribute called `name` a value other than by `def` or
    /// `class`.
    fn is_ever_assigned(&self, name: &str) -> bool {
        self.search(name).is_none_or(|files| {
            files.iter().any(|&file| {
                let index = self.index(file);
                let shared = index.all_bindings().iter().filter(|binding| {
                    &index[binding.name] == name
                        && index.enclosing_function(binding.scope) != Some(binding.scope)
                });
                let is_property = |function| {
                    index.has_decorator(function, "property")
                        || index.has_decorator(function, "cached_property")
                };
                let holds_value = |binding: &crate::index::Binding| match binding.bound {
                    crate::index::Bound::Function(function) => is_property(function),
                    crate::index::Bound::Class(_) | crate::index::Bound::Import(_) => false,
                    _ => true,
                };
                shared.into_iter().any(holds_value)
                    || index.stores.iter().any(|store| index.name_of(store.target) == Some(name))
            })
        })
    }

    /// Whether a function called `name`, other than `known`, or a library's, may take any keyword.
    fn takes_any_keyword(&self, name: &str, known: &[ScopeRef]) -> bool {
        let takes = |file: crate::db::File| {
            let index = self.index(file);
            index.scope_ids().any(|scope| {
                index.scope_name(scope) == Some(name)
                    && !known.contains(&file.scope(scope))
                    && index.params(scope).iter().any(|param| param.kind == ParamKind::Kwargs)
            })
        };
        matches!(name, "format" | "update" | "render")
            || self.search(name).is_none_or(|files| files.iter().copied().any(takes))
    }
}
