//! The ladder of evidence: a verdict for each identifier that spells the name.

use std::ops::Deref;

use ruff_text_size::TextRange;

use super::escapes::module_escapes;
use super::rivals::member_rivals;
use super::{
    Effort, Exactness, Family, NodeRef, Resolver, ScopeRef, Sink, Subject, Symbol, Value, Values,
    family,
};
use crate::db::{Db, File};
use crate::index::{Ctx, Index, Kind, NodeId, ScopeId};
use crate::report::{Evidence, Reason};
use crate::scan::{Among, files_with};
use crate::workspace::paths;

/// With the name in more files than this, uniqueness is tried before types and flow are. It is
/// one question for all sites, and where it holds they could only agree with it.
const WIDE: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Target {
        evidence: Evidence,
        rule: Option<&'static str>,
        form: Form,
    },
    /// It stays, for a reason that does not block.
    Stays(Reason),
    Unsure(Box<Doubt>),
}

/// How the target is spelled at a site, which says what replaces it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Word,
    /// As the end of this dotted path from the top level, which a moved module rewrites whole.
    Dotted(TextRange),
    /// As the end of this file path, likewise.
    Path(TextRange),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Doubt {
    pub(crate) reason: Reason,
    pub(crate) rule: Option<&'static str>,
    pub(crate) detail: String,
    pub(crate) group: String,
    /// How to edit the site if the user accepts it. `None` if there is nothing to edit.
    pub(crate) form: Option<Form>,
    /// The other targets that the site can reach.
    pub(crate) together: Vec<String>,
}

impl Verdict {
    pub(crate) const OTHER: Self = Self::Stays(Reason::OtherSymbol);

    pub(crate) fn target(evidence: Evidence) -> Self {
        Self::Target { evidence, rule: None, form: Form::Word }
    }

    pub(crate) fn unsure(reason: Reason, detail: impl Into<String>) -> Self {
        let detail = detail.into();
        Self::Unsure(Box::new(Doubt {
            reason,
            rule: None,
            group: detail.clone(),
            detail,
            form: Some(Form::Word),
            together: Vec::new(),
        }))
    }

    pub(crate) fn is_target(&self) -> bool {
        matches!(self, Self::Target { .. })
    }

    /// Whether the site is, or may be, the target.
    pub(crate) fn may_be_target(&self) -> bool {
        !matches!(self, Self::Stays(_))
    }

    pub(crate) fn in_form(mut self, new: Option<Form>) -> Self {
        match &mut self {
            Self::Target { form, .. } => *form = new.unwrap_or(*form),
            Self::Unsure(doubt) => doubt.form = new,
            Self::Stays(_) => {}
        }
        self
    }
}

/// What the alternatives of one site turn out to be.
#[derive(Debug)]
pub(crate) struct Tally {
    pub(crate) target: bool,
    /// What else it reaches: the scope that has the name, or something without one.
    pub(super) others: Vec<Option<ScopeRef>>,
    pub(super) open: Option<Gap>,
    evidence: Evidence,
}

/// Why an alternative could not be told. A later one is the better explanation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    Unknown,
    /// The reason, as the end of a sentence about the site.
    Because(String),
    /// Likewise, where a unique name proves nothing.
    Beyond(String),
}

impl Tally {
    pub(super) fn new() -> Self {
        Self { target: false, others: Vec::new(), open: None, evidence: Evidence::Binding }
    }

    pub(super) fn gap(&mut self, gap: Gap) {
        self.open = self.open.take().max(Some(gap));
    }

    pub(super) fn other(&mut self, scope: Option<ScopeRef>) {
        if !self.others.contains(&scope) {
            self.others.push(scope);
        }
    }

    pub(super) fn rests_on(&mut self, evidence: Evidence) {
        self.evidence = self.evidence.max(evidence);
    }

    pub(super) fn start(&mut self, values: &Values) {
        self.rests_on(values.evidence);
        if values.open {
            self.gap(Gap::Unknown);
        }
    }

    fn verdict(&self) -> Option<Verdict> {
        match (self.target, self.others.is_empty(), &self.open) {
            (true, true, None) => Some(Verdict::target(self.evidence)),
            (false, false, None) => Some(Verdict::OTHER),
            _ => None,
        }
    }
}

/// Judges the sites of one file against one family.
pub(crate) struct Judge<'db> {
    resolver: Resolver<'db>,
    pub(crate) subject: Subject<'db>,
    pub(crate) family: &'db Family,
    /// The name as the compiler sees it, which for a private one is mangled.
    pub(crate) name: &'db str,
    pub(crate) file: File,
    pub(crate) index: &'db Index,
}

impl<'db> Deref for Judge<'db> {
    type Target = Resolver<'db>;

    fn deref(&self) -> &Resolver<'db> {
        &self.resolver
    }
}

impl<'db> Judge<'db> {
    pub(crate) fn new(db: &'db dyn Db, subject: Subject<'db>, file: File) -> Self {
        let resolver = Resolver::new(db, subject.former(db));
        Self {
            index: resolver.index(file),
            resolver,
            subject,
            family: family(db, subject),
            name: subject.name(db),
            file,
        }
    }

    pub(crate) fn here(&self, node: NodeId) -> NodeRef {
        self.file.node(node)
    }

    /// The verdict for a node that spells the name.
    pub(crate) fn identifier(&self, node: NodeId) -> Verdict {
        let index = self.index;
        let defines = |(scope, _): &&(ScopeRef, String)| {
            scope.file == self.file && index.definition(scope.scope, self.name) == Some(node)
        };
        if let Some((_, why)) = self.family.doubts.iter().find(defines) {
            return Verdict::unsure(Reason::Unresolved, why);
        }
        match index[node].kind {
            Kind::Attr { value, ctx, .. } => self.attribute_site(self.here(value), ctx),
            Kind::PatternKeyword { class, .. } => self
                .member_of(&self.source_of(self.here(class)), || {
                    self.instances(&self.values(self.here(class)))
                }),
            Kind::Keyword { .. } => self.keyword(node),
            Kind::ImportPart { import, depth, .. } => {
                self.symbols(&[self.module_symbol(self.file, import, depth as usize + 1)])
            }
            Kind::ImportMember { import, .. }
                if index[import]
                    .alias
                    .is_some_and(|alias| index[alias].name() != index[node].name()) =>
            {
                self.symbols(&self.imported(self.file, import))
            }
            _ => self.bare_name(node),
        }
    }

    fn bare_name(&self, node: NodeId) -> Verdict {
        let origins = self.name_origins(self.here(node));
        if origins.is_empty() && self.family.is_global && !super::names::is_builtin(self.name) {
            // What a test's parameter, a doctest or a star import leaves unbound comes from somewhere.
            let stars = self.index.import_ids().filter(|&import| {
                self.index[import].form == crate::index::ImportForm::Star
                    && self.import_source(self.file, import).is_none()
            });
            let mut paths = stars.map(|import| {
                format!("{}.{}", self.written_path(self.file, import, usize::MAX), self.name)
            });
            if let Some(path) = paths.find(|path| self.may_name_target(path)) {
                return self.symbols(&[Symbol::Unresolved(path.into())]);
            }
            if self.index.in_doctest(self.index[node].scope) {
                let is_injected = !files_with(self.db, "doctest_namespace", Among::Code).is_empty()
                    || !files_with(self.db, "extraglobs", Among::Code).is_empty();
                return if is_injected {
                    Verdict::unsure(
                        Reason::Unresolved,
                        "this doctest does not bind the name, and the project adds names to its doctests",
                    )
                } else {
                    Verdict::Stays(self.prose_reason())
                };
            }
        }
        self.symbols(&origins)
    }

    /// Why a site in an example that cannot run is left alone.
    pub(crate) fn prose_reason(&self) -> Reason {
        if self.index.source.language.is_code() { Reason::Docstring } else { Reason::Text }
    }

    /// The verdict for a site that refers to `symbols`.
    pub(crate) fn symbols(&self, symbols: &[Symbol]) -> Verdict {
        let mut tally = Tally::new();
        self.count_symbols(symbols, &mut tally);
        if symbols.is_empty() {
            Verdict::OTHER
        } else {
            tally.verdict().unwrap_or_else(|| self.doubt(&tally, "the name", "the name"))
        }
    }

    pub(super) fn count_symbols(&self, symbols: &[Symbol], tally: &mut Tally) {
        for symbol in symbols {
            match symbol {
                _ if self.family.has(symbol) => tally.target = true,
                Symbol::In(scope) => tally.other(Some(*scope)),
                Symbol::Unresolved(path) if self.may_name_target(path) => tally.gap(Gap::Beyond(format!("comes from `{path}`, which does not resolve; if that is the target, add its folder to `roots`"))),
                _ => tally.other(None),
            }
        }
    }

    /// Whether an import that does not resolve could reach the target, given another search path.
    fn may_name_target(&self, path: &str) -> bool {
        let path = path.trim_start_matches('.').replace('.', "/");
        let is_tail = |stem: &str, tail: &str| {
            !tail.is_empty()
                && stem
                    .strip_suffix(tail)
                    .is_some_and(|head| head.is_empty() || head.ends_with('/'))
        };
        let module = paths::parent(&path);
        let holders = self
            .family
            .scopes()
            .filter(|scope| scope.scope == ScopeId::MODULE)
            .map(|scope| crate::workspace::Module(scope.file).stem(self.db));
        // A lazy package hands out what its modules define.
        let in_package =
            |stem: &str| paths::ancestors(stem).chain([stem]).any(|stem| is_tail(stem, module));
        let is_lazy = || {
            self.module_named(self.file, &module.replace('/', "."))
                .is_none_or(|module| self.is_open_module(module))
        };
        self.family.modules().any(|moved| is_tail(moved.stem(self.db), &path))
            || (holders.into_iter().any(in_package) && is_lazy())
    }

    /// Whether `module` may have names that it does not visibly bind.
    fn is_open_module(&self, module: crate::workspace::Module) -> bool {
        !module.is_namespace(self.db) && self.is_ours(module.0) && {
            let index = self.outline(module.0);
            index.declares(ScopeId::MODULE, "__getattr__")
                || index.fault.is_some()
                || ["globals", "modules"]
                    .iter()
                    .any(|word| self.index(module.0).name_id(word).is_some())
        }
    }

    /// The verdict for the attribute of the expression `receiver`.
    pub(crate) fn attribute_site(&self, receiver: NodeRef, ctx: Ctx) -> Verdict {
        let verdict = self.member_of(&self.source_of(receiver), || self.values(receiver));
        // Setting an attribute on an object of a known, unrelated class gives it one of its own.
        let sets_its_own = || {
            let values = self.with_effort(Effort::Flow, || self.eval(receiver));
            let is_stranger = |value: &Value| matches!(*value, Value::Instance(class, Exactness::Exact) | Value::Class(class, Exactness::Exact) if self.owners(class, self.name).is_empty() && !self.forwards(class));
            let same_object = |&store: &usize| matches!(self.index[self.index.stores[store].target].kind, Kind::Attr { value, .. } if self.with_effort(Effort::Flow, || self.eval(self.here(value))).known == values.known);
            let is_set = ctx == Ctx::Store
                || super::attributes::outside_stores(self.db, self.file, self.name.into())
                    .iter()
                    .any(same_object);
            !values.open
                && !values.known.is_empty()
                && values.known.iter().all(is_stranger)
                && is_set
        };
        match verdict {
            Verdict::Unsure(_) if sets_its_own() => Verdict::OTHER,
            Verdict::Unsure(_) if self.is_in_broken_example(receiver) => {
                Verdict::Stays(self.prose_reason())
            }
            verdict => verdict,
        }
    }

    /// Whether `at` is in a doctest and starts with a name that nothing binds, so it never runs.
    pub(super) fn is_in_broken_example(&self, at: NodeRef) -> bool {
        let index = self.at(at);
        let inner = |&node: &NodeId| match index[node].kind {
            Kind::Attr { value, .. }
            | Kind::Subscript { value, .. }
            | Kind::Call { func: value, .. }
            | Kind::Await(value) => Some(value),
            _ => None,
        };
        let root = std::iter::successors(Some(at.node), inner).last().unwrap_or(at.node);
        index.in_doctest(index[root].scope)
            && index.name_of(root).is_some_and(|name| !super::names::is_builtin(name))
            && self.name_origins(at.file.node(root)).is_empty()
            && files_with(self.db, "doctest_namespace", Among::Code).is_empty()
    }

    /// A short form of an expression, which like sites share.
    pub(crate) fn source_of(&self, at: NodeRef) -> String {
        let index = self.at(at);
        // The calls of a chain seldom change what kind of thing it is, so its start stands for it.
        let chain = std::iter::successors(Some(at.node), |&node| {
            index.receiver(index.callee(node)).filter(|_| index.callee(node) != node)
        });
        let start = chain
            .take_while(|&node| !matches!(index.callee_name(node), Some("self" | "cls" | "super")))
            .last();
        if let Some(start) = start.filter(|&start| start != at.node) {
            return format!("a call on {}", self.source_of(at.file.node(start)));
        }
        match (index[at.node].kind, index.callee_name(at.node)) {
            (Kind::Name { .. }, Some(name)) => format!("`{name}`"),
            (Kind::Attr { value, .. }, Some(name)) if index.name_of(value) == Some("self") => {
                format!("`self.{name}`")
            }
            (Kind::Attr { .. }, Some(name)) => format!("`….{name}`"),
            (_, Some(name)) => format!("the result of `{name}()`"),
            _ => "the expression".to_owned(),
        }
    }

    /// The verdict for the member of whatever `receivers` gives at each rung. `what` names it.
    pub(crate) fn member_of(&self, what: &str, receivers: impl Fn() -> Values) -> Verdict {
        if !self.family.is_attribute() {
            return Verdict::OTHER;
        }
        let count = |tally: &mut Tally| self.count_members(&receivers(), tally);
        let is_unique = |tally: &Tally| {
            let may_guess = !self.subject.strict(self.db)
                && tally.others.is_empty()
                && !matches!(tally.open, Some(Gap::Beyond(_)));
            (may_guess && member_rivals(self.db, self.subject).is_empty())
                .then(|| Verdict::target(Evidence::UniqueName))
        };
        let early = |tally: &Tally| {
            let is_no_module = self.family.classes.is_empty()
                && !tally.target
                && tally.open <= Some(Gap::Unknown)
                && !member_rivals(self.db, self.subject).is_empty()
                && !module_escapes(self.db, self.subject);
            if is_no_module {
                Some(Verdict::OTHER)
            } else {
                self.is_wide().then(|| is_unique(tally))?
            }
        };
        self.climb(count, early).unwrap_or_else(|tally| {
            is_unique(&tally)
                .unwrap_or_else(|| self.doubt(&tally, what, &format!("`.{}` on {what}", self.name)))
        })
    }

    /// Whether the name, as a member of one of the known `owners`, is the target.
    pub(crate) fn is_owned_by(&self, owners: &Values) -> bool {
        let mut tally = Tally::new();
        self.count_members(owners, &mut tally);
        let inherits = |owner: &Value| matches!(*owner, Value::Instance(class, exactness) | Value::Class(class, exactness) if exactness != Exactness::Exact && self.family.classes.iter().any(|&ours| self.derives(ours, class)));
        tally.target || owners.known.iter().any(inherits)
    }

    /// The verdict for the name if it were read as a variable in `scope`.
    pub(crate) fn variable_in(&self, scope: ScopeId) -> Verdict {
        let owner = self
            .index
            .name_id(self.name)
            .map_or(ScopeId::MODULE, |name| self.index.lookup(scope, name));
        self.symbols(&self.origins(self.file.scope(owner), self.name))
    }

    /// Whether nothing else in the workspace has the name as a member or a module's variable.
    pub(crate) fn is_alone_in_workspace(&self) -> bool {
        member_rivals(self.db, self.subject).ours.is_empty()
    }

    /// Whether the family has the member that instances of `class` have under the name.
    pub(crate) fn is_member_of(&self, class: ScopeRef) -> bool {
        self.owners(class, self.name).iter().any(|&owner| self.family.has_scope(owner))
    }

    fn is_wide(&self) -> bool {
        files_with(self.db, self.name, Among::Code).len() > WIDE
    }

    /// Asks each rung in turn, and gives the last tally if none can tell. `early` may settle what
    /// the cheapest rung leaves open.
    pub(super) fn climb(
        &self,
        count: impl Fn(&mut Tally),
        early: impl Fn(&Tally) -> Option<Verdict>,
    ) -> Result<Verdict, Tally> {
        let at = |effort| {
            let mut tally = Tally::new();
            self.with_effort(effort, || count(&mut tally));
            tally
        };
        let local = at(Effort::Local);
        if let Some(verdict) = local.verdict().or_else(|| early(&local)) {
            return Ok(verdict);
        }
        // Flow sees assignments that ty does not, so it goes first wherever it can finish.
        let flow = at(Effort::Flow);
        let contradicts = |verdict: &Verdict| {
            flow.open.is_some()
                && if verdict.is_target() {
                    !flow.target && !flow.others.is_empty()
                } else {
                    flow.target
                }
        };
        if let Some(verdict) = flow
            .verdict()
            .or_else(|| at(Effort::Types).verdict().filter(|verdict| !contradicts(verdict)))
        {
            return Ok(verdict);
        }
        let last = at(Effort::FlowWithTypes);
        last.verdict().filter(|verdict| !contradicts(verdict)).ok_or(if last.open.is_some() {
            last
        } else {
            flow
        })
    }

    pub(super) fn count_members(&self, receivers: &Values, tally: &mut Tally) {
        tally.start(receivers);
        for receiver in &receivers.known {
            self.count_member(receiver, tally);
        }
        if tally.target || !tally.others.is_empty() {
            return;
        }
        // A mock's attribute means whatever it means at the other sites that the mock reaches.
        for receiver in receivers.known.iter().filter(|_| self.effort.get() >= Effort::Flow) {
            let Value::Mock(made) = *receiver else { continue };
            for sink in self.trace(made) {
                match sink {
                    Sink::Attribute(at)
                        if let Kind::Attr { value, name, .. } = self.at(at)[at.node].kind
                            && &self.at(at)[name] == self.name =>
                    {
                        let shared = self.eval(at.file.node(value));
                        tally.start(&shared);
                        shared.known.iter().for_each(|receiver| self.count_member(receiver, tally));
                    }
                    Sink::Lost => tally.gap(Gap::Because(
                        "is a mock that goes where it cannot be followed".to_owned(),
                    )),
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
            Value::Module(module) => match self.module_member(module, name) {
                symbols if !symbols.is_empty() => self.count_symbols(&symbols, tally),
                _ if self.family.is_global && self.is_open_module(module) => {
                    tally.gap(Gap::Beyond(format!(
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
            Value::Super(class) => match self.owners(class, name) {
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
            Value::Unresolved(ref path) => {
                let package = path.split(['.', '(']).find(|part| !part.is_empty()).unwrap_or(path);
                tally.gap(Gap::Beyond(format!("comes from `{package}`, which does not resolve; pass --python with an environment that has it")));
            }
            Value::Literal(_) | Value::Collection(..) | Value::Kwargs(_) | Value::Scalar => {
                let types: &[&str] = if self.container(receiver).is_some() {
                    &["list", "dict", "set"]
                } else {
                    &["str", "bytes", "int", "float"]
                };
                let has = |builtin: &&str| {
                    self.builtin(builtin).is_some_and(|class| {
                        class.classes().any(|class| !self.owners(class, name).is_empty())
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
            Value::None | Value::Mock(_) => {}
            Value::AnyModule | Value::Function(_) | Value::Method(..) | Value::Partial(_) => {
                tally.other(None)
            }
        }
    }

    /// One object has all of `owners` as ancestors, so they are one family or none of them is ours.
    pub(super) fn count_owners(&self, owners: &[ScopeRef], tally: &mut Tally) {
        tally.rests_on(Evidence::Hierarchy);
        let is_ours = |owner: &ScopeRef| {
            self.family.has_scope(*owner)
                || (self.family.is_global
                    && self.origins(*owner, self.name).iter().any(|origin| self.family.has(origin)))
        };
        if owners.iter().any(is_ours) {
            tally.target = true
        } else {
            tally.other(owners.first().copied())
        }
    }

    fn count_class_member(
        &self,
        receiver: &Value,
        class: ScopeRef,
        exactness: Exactness,
        tally: &mut Tally,
    ) {
        let name = self.name;
        let mut owners = self.owners(class, name);
        if owners.is_empty() && matches!(receiver, Value::Class(..)) {
            owners = self
                .metaclasses(class)
                .into_iter()
                .flat_map(|metaclass| self.owners(metaclass, name))
                .collect();
        }
        let is_structural = exactness == Exactness::OrSubclass && self.is_protocol(class);
        let title = || self.title(class);
        if !owners.is_empty() {
            let may_be_ours = || {
                if self.is_ours(class.file) {
                    self.family.classes.is_empty()
                } else {
                    self.family.classes.iter().any(|&ours| self.satisfies(ours, class))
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
            return self.count_owners(&owners, tally);
        }
        if !self.is_ours(class.file)
            && matches!(
                title().as_str(),
                "SimpleNamespace" | "Namespace" | "Values" | "local" | "_local"
            )
        {
            return tally.other(None);
        }
        if self.forwards(class) {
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
            let Some(heirs) = self.subclasses(class) else { return tally.gap(Gap::Unknown) };
            let inherited: Vec<_> = heirs
                .iter()
                .map(|&heir| self.owners(heir, name))
                .filter(|owners| !owners.is_empty())
                .collect();
            if !inherited.is_empty() {
                return inherited.iter().for_each(|owners| self.count_owners(owners, tally));
            }
        }
        if let Some(base) = self.ancestry(class).unresolved.first() {
            let why = format!("is a `{}`, whose base `{base}` does not resolve", title());
            tally.gap(if base.contains('(') { Gap::Because(why) } else { Gap::Beyond(why) });
        } else if exactness != Exactness::Exact {
            tally
                .gap(Gap::Because(format!("is a `{}`, which has no `{name}` of its own", title())));
        }
    }

    /// Words what `tally` leaves open about `what`, at a site of the kind that `group` describes.
    pub(super) fn doubt(&self, tally: &Tally, what: &str, group: &str) -> Verdict {
        let titles = |scopes: &mut dyn Iterator<Item = ScopeRef>| {
            scopes
                .take(3)
                .map(|scope| format!("`{}`", self.title(scope)))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let mut rivals: Vec<ScopeRef> = tally.others.iter().flatten().copied().collect();
        let detail = if tally.target && !tally.others.is_empty() {
            let others = titles(&mut rivals.iter().copied());
            format!(
                "{what} can reach both the target and {}",
                if others.is_empty() { "something else of that name" } else { &others }
            )
        } else {
            let why = match &tally.open {
                Some(Gap::Because(why) | Gap::Beyond(why)) => why,
                _ => "could not be traced to a definition",
            };
            let known = member_rivals(self.db, self.subject);
            if self.family.functions.is_empty() && rivals.is_empty() {
                rivals.extend(&known.ours);
            }
            let also = Some(titles(&mut rivals.iter().copied()))
                .filter(|titles| !titles.is_empty())
                .or_else(|| known.other.clone().filter(|_| self.family.functions.is_empty()));
            format!(
                "{what} {why}{}",
                also.map(|also| format!("; `{}` may also mean {also}", self.name))
                    .unwrap_or_default()
            )
        };
        // Renaming them too settles the site only if nothing else is left that it could mean.
        let is_closed =
            tally.others.iter().all(|other| other.is_some_and(|other| self.is_ours(other.file)))
                && match tally.open {
                    None => true,
                    Some(Gap::Beyond(_)) => false,
                    Some(_) => {
                        rivals.len() <= 8
                            && member_rivals(self.db, self.subject).other.is_none()
                            && super::rivals::in_library(
                                self.db,
                                self.subject.name(self.db).clone(),
                                false,
                            )
                            .is_none()
                    }
                };
        let together = rivals
            .iter()
            .filter(|_| is_closed)
            .map(|&rival| self.target_name(rival, self.name))
            .collect();
        Verdict::Unsure(Box::new(Doubt {
            reason: Reason::Unresolved,
            rule: None,
            detail,
            group: group.to_owned(),
            form: Some(Form::Word),
            together,
        }))
    }
}
