//! The ladder of evidence: a verdict for each identifier that spells the name.

use std::ops::Deref;

use super::escapes::module_escapes;
use super::rivals::member_rivals;
use super::verdict::{Doubt, Form, Gap, Tally, Verdict};
use super::{
    Effort, Exactness, Family, NodeRef, Resolver, ScopeRef, Subject, Symbol, Value, Values, family,
};
use crate::db::{Db, File};
use crate::index::{Ctx, Index, Kind, NodeId, ScopeId};
use crate::report::{Evidence, Reason};
use crate::scan::{Among, files_with};
use crate::workspace::paths;

/// With the name in more files than this, uniqueness is tried before types and flow are. It is
/// one question for all sites, and where it holds they could only agree with it.
const WIDE: usize = 100;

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
        if let Some((scope, why)) = self.family.doubts.iter().find(defines) {
            // Editing a stranger's definition alone would leave its own uses behind.
            let together =
                (!self.family.has_scope(*scope)).then(|| self.target_name(*scope, self.name));
            let form = together.is_none().then_some(Form::Word);
            return Verdict::Unsure(Box::new(Doubt {
                reason: Reason::Unresolved,
                rule: None,
                detail: why.clone(),
                group: why.clone(),
                form,
                together: together.into_iter().collect(),
            }));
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
            // What a test's parameter, a doctest or a star import leaves unbound comes from
            // somewhere.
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
                        "this doctest does not bind the name, and the project adds names to its \
                         doctests",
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
                Symbol::Unresolved(path) if self.is_following_library() => {
                    match self.may_name_target(path) {
                        true => tally.gap(Gap::Beyond(format!(
                            "comes from `{path}`, which the pack does not describe"
                        ))),
                        false => tally.other(None),
                    }
                }
                Symbol::Unresolved(path) if self.may_name_target(path) => {
                    tally.gap(Gap::Beyond(format!(
                        "comes from `{path}`, which does not resolve; if that is the target, add \
                         its folder to `roots`"
                    )))
                }
                _ => tally.other(None),
            }
        }
    }

    /// Whether an import that does not resolve could reach the target, given another search path.
    fn may_name_target(&self, path: &str) -> bool {
        if self.is_following_library() {
            let top = crate::pack::path::top(path);
            return self.family.is_global && self.db.shared().library.is_outlined(top);
        }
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
    pub(super) fn is_open_module(&self, module: crate::workspace::Module) -> bool {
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
        let verdict = self.member_of(&self.source_of(receiver), || {
            self.values(receiver).with(self.borrowers(receiver))
        });
        // Setting an attribute on an object of a known, unrelated class gives it one of its own.
        let sets_its_own = || {
            let values = self.with_effort(Effort::Flow, || self.eval(receiver));
            let is_stranger = |value: &Value| match *value {
                Value::Instance(class, Exactness::Exact)
                | Value::Class(class, Exactness::Exact) => {
                    self.owners(class, self.name).is_empty() && !self.forwards(class)
                }
                _ => false,
            };
            let same_object =
                |&store: &usize| match self.index[self.index.stores[store].target].kind {
                    Kind::Attr { value, .. } => {
                        self.with_effort(Effort::Flow, || self.eval(self.here(value))).known
                            == values.known
                    }
                    _ => false,
                };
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
            Verdict::Stays(_)
                if ctx == Ctx::Store
                    && let Some(class) = self.imitated_by_function(receiver) =>
            {
                let why = format!("with this a function may pass for a `{}`", self.title(class));
                Verdict::unsure(Reason::Unresolved, why)
            }
            Verdict::Unsure(_) if sets_its_own() => Verdict::OTHER,
            Verdict::Unsure(_) if self.is_in_broken_example(receiver) => {
                Verdict::Stays(self.prose_reason())
            }
            verdict => verdict,
        }
    }

    /// If `object` may be a function, a class of the family that a function can stand in for.
    fn imitated_by_function(&self, object: NodeRef) -> Option<ScopeRef> {
        let is_imitable = |&class: &ScopeRef| {
            self.is_protocol(class) || !self.owners(class, "__call__").is_empty()
        };
        let mut classes = self.family.classes.iter().copied();
        self.may_be_function(object).then(|| classes.find(is_imitable))?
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
            let rivals = may_guess.then(|| member_rivals(self.db, self.subject))?;
            // An unknown object is less likely to be a module than to be filled from a mapping.
            let is_outdone = self.family.classes.is_empty() && rivals.is_key;
            (rivals.is_empty() && !is_outdone).then(|| Verdict::target(Evidence::UniqueName))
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
        let inherits = |owner: &Value| match *owner {
            Value::Instance(class, exactness) | Value::Class(class, exactness) => {
                exactness != Exactness::Exact
                    && self.family.classes.iter().any(|&ours| self.derives(ours, class))
            }
            _ => false,
        };
        tally.target || owners.known.iter().any(inherits)
    }

    /// The verdict for the name if it were read as a variable in `scope`.
    pub(crate) fn variable_in(&self, scope: ScopeId) -> Verdict {
        let owner = self
            .index
            .name_id(self.name)
            .map_or(ScopeId::MODULE, |name| self.index.lookup(scope, name));
        let mut origins = self.origins(self.file.scope(owner), self.name);
        if origins.is_empty() {
            origins.extend(self.implicit_submodule(self.file, self.name));
        }
        self.symbols(&origins)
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
        // ty may narrow a declared union, but not away what flow has seen arrive.
        // Nor may it prefer a stub to the class that runs in its place.
        let is_stub =
            |it: &ScopeRef| self.is_ours(it.file) && it.file.path(self.db).ends_with(".pyi");
        let is_seen = flow.open.is_some()
            || flow.evidence >= Evidence::Flow
            || flow.others.iter().flatten().any(is_stub)
            || self.family.scopes().any(|it| is_stub(&it));
        let contradicts = |verdict: &Verdict| {
            is_seen && if verdict.is_target() { !flow.others.is_empty() } else { flow.target }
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
