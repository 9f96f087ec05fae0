//! A verdict for each identifier that spells the name, and for whatever else can reach the target.

mod borrowing;
mod delivery;
mod explain;
pub(crate) mod exposure;
mod fit;
mod keywords;
mod levels;
mod members;
mod namesakes;
mod owners;
mod spots;
mod verdict;

use std::rc::Rc;

pub(crate) use namesakes::option_spelling;
pub(crate) use owners::records;
pub(crate) use spots::Spot;
pub(crate) use verdict::{Addition, Findings, Form, Seen, Tally, Verdict};

use crate::db::{Db, File};
use crate::facts::outside_stores;
use crate::family::{Family, Subject, family};
use crate::flow::{Effort, Exactness, Flow, Truth, Value, Values};
use crate::index::{Binding, Bound, Ctx, Index, Kind, NodeId, ScopeId};
use crate::judge::exposure::module_escapes;
use crate::names::{Names, NodeRef, ScopeRef, Symbol, is_builtin, is_named_in_code};
use crate::report::{Evidence, Reason};
use crate::workspace::paths;
use namesakes::{member_namesakes, outside_namesake};
use verdict::{Doubt, Gap};

/// Judges the sites of one file against one family.
pub(crate) struct Judge<'db> {
    pub(crate) db: &'db dyn Db,
    pub(crate) names: Rc<Names<'db>>,
    pub(crate) flow: Flow<'db>,
    pub(crate) subject: Subject<'db>,
    pub(crate) family: &'db Family,
    /// The name as the compiler sees it, which for a private one is mangled.
    pub(crate) name: &'db str,
    pub(crate) file: File,
    pub(crate) index: &'db Index,
}

impl<'db> Judge<'db> {
    pub(crate) fn new(db: &'db dyn Db, subject: Subject<'db>, file: File) -> Self {
        Self::with_flow(Flow::new(db, subject.former(db)), subject, file)
    }

    /// A judge of the first of the workspace's files that defines the subject.
    pub(crate) fn at_home(db: &'db dyn Db, subject: Subject<'db>) -> Option<Self> {
        let family = family(db, subject);
        let mut files = family.scopes().map(|it| it.file).chain(family.modules().map(|it| it.0));
        Some(Self::new(db, subject, files.find(|it| it.place(db) == crate::db::Place::Workspace)?))
    }

    /// A judge whose flow keeps the facts and the files that its answers rest on.
    pub(crate) fn retracing(db: &'db dyn Db, subject: Subject<'db>, file: File) -> Self {
        Self::with_flow(Flow::retracing(db, subject.former(db)), subject, file)
    }

    fn with_flow(flow: Flow<'db>, subject: Subject<'db>, file: File) -> Self {
        let db = flow.db;
        Self {
            db,
            index: flow.names.index(file),
            names: Rc::clone(&flow.names),
            flow,
            subject,
            family: family(db, subject),
            name: subject.name(db),
            file,
        }
    }

    pub(crate) fn here(&self, node: NodeId) -> NodeRef {
        self.file.node(node)
    }

    /// The verdict that `ask` gives, or a block if it rests on something that a budget cut short.
    pub(crate) fn checked(&self, ask: impl FnOnce() -> Option<Verdict>) -> Option<Verdict> {
        let mut verdict = None;
        match (self.flow.checked(|| verdict = ask()), verdict) {
            (Ok(()), verdict) | (_, verdict @ Some(Verdict::Unsure(_))) => verdict,
            (Err(limit), Some(Verdict::Target { form, .. })) => {
                Some(Verdict::cut_short(limit).in_form(Some(form)))
            }
            (Err(limit), _) => Some(Verdict::cut_short(limit)),
        }
    }

    /// The verdict for a node that spells the name.
    pub(crate) fn identifier(&self, node: NodeId) -> Verdict {
        let index = self.index;
        let defines = |(scope, _): &&(ScopeRef, String)| self.defines(&Symbol::In(*scope), node);
        if let Some((scope, why)) = self.family.doubts.iter().find(defines) {
            // Editing an unrelated class's definition alone would leave its own uses behind.
            let together =
                (!self.family.has_scope(*scope)).then(|| self.names.target_name(*scope, self.name));
            let form = together.is_none().then_some(Form::Word);
            return Verdict::Unsure(Box::new(Doubt {
                form,
                together: together.into_iter().collect(),
                ..Doubt::new(Reason::Unresolved, why.clone())
            }));
        }
        if let Some(limit) = self
            .family
            .limit
            .filter(|_| self.subject.seeds(self.db).iter().any(|seed| self.defines(seed, node)))
        {
            return Verdict::cut_short(limit);
        }
        match index[node].kind {
            Kind::Attr { value, ctx, .. } => self.attribute_site(self.here(value), ctx),
            Kind::PatternKeyword { class, .. } => self
                .member_of(&self.source_of(self.here(class)), || {
                    self.flow.instances(&self.flow.values(self.here(class)))
                }),
            Kind::Keyword { .. } => self.keyword(node),
            Kind::ImportPart { import, depth, .. } => {
                self.symbols(&[self.names.module_symbol(self.file, import, depth as usize + 1)])
            }
            Kind::ImportMember { import, .. }
                if index[import]
                    .alias
                    .is_some_and(|alias| index[alias].name() != index[node].name()) =>
            {
                self.symbols(&self.names.imported(self.file, import))
            }
            _ => self.bare_name(node),
        }
    }

    fn defines(&self, symbol: &Symbol, node: NodeId) -> bool {
        matches!(symbol, Symbol::In(scope) if scope.file == self.file && self.index.definition(scope.scope, self.name) == Some(node))
    }

    fn bare_name(&self, node: NodeId) -> Verdict {
        let origins = self.names.name_origins(self.here(node));
        if origins.is_empty() && self.family.is_global && !is_builtin(self.name) {
            // What a test's parameter, a doctest or a star import leaves unbound comes from
            // somewhere.
            let stars = self.index.import_ids().filter(|&import| {
                self.index[import].form == crate::index::ImportForm::Star
                    && self.names.import_source(self.file, import).is_none()
            });
            let mut paths = stars.map(|import| {
                format!("{}.{}", self.names.written_path(self.file, import, usize::MAX), self.name)
            });
            if let Some(path) = paths.find(|path| self.may_name_target(path)) {
                return self.symbols(&[Symbol::Unresolved(path.into())]);
            }
            if self.index.in_doctest(self.index[node].scope) {
                return if self.has_injected_doctests() {
                    Verdict::unsure(
                        Reason::Unresolved,
                        "this doctest does not bind the name, and the project adds names to its \
                         doctests",
                    )
                } else {
                    Verdict::Stays(self.prose_reason())
                };
            }
            return Verdict::unsure(
                Reason::Unresolved,
                "nothing visible binds this name, so something may put the target here at run time",
            );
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
                Symbol::Unresolved(path) if self.names.is_following_library() => {
                    match self.may_name_target(path) {
                        true => tally.gap(Gap::Outside(format!(
                            "comes from `{path}`, which the pack does not describe"
                        ))),
                        false => tally.other(None),
                    }
                }
                Symbol::Unresolved(path) if self.may_name_target(path) => {
                    tally.gap(Gap::Outside(format!(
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
        if self.names.is_following_library() {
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
            self.names.module_named(self.file, &module.replace('/', ".")).is_none_or(|module| {
                // From the file that imports it, the path may not resolve as it does from here.
                self.is_open_module(module)
                    || self
                        .names
                        .module_member(module, self.name)
                        .iter()
                        .any(|it| self.family.has(it))
            })
        };
        self.family.modules().any(|moved| is_tail(moved.stem(self.db), &path))
            || (holders.into_iter().any(in_package) && is_lazy())
    }

    /// Whether `module` may have names that it does not visibly bind.
    pub(super) fn is_open_module(&self, module: crate::workspace::Module) -> bool {
        !module.is_namespace(self.db) && self.names.in_workspace(module.0) && {
            let index = self.names.interface(module.0);
            index.declares(ScopeId::MODULE, "__getattr__")
                || index.fault.is_some()
                || ["globals", "modules"]
                    .iter()
                    .any(|word| self.names.index(module.0).name_id(word).is_some())
        }
    }

    /// The verdict for the attribute of the expression `receiver`.
    pub(crate) fn attribute_site(&self, receiver: NodeRef, ctx: Ctx) -> Verdict {
        let verdict =
            self.used_member_of(&self.source_of(receiver), self.call_on(receiver), || {
                self.flow.values(receiver).with(self.borrowers(receiver))
            });
        // Setting an attribute on an object of a known, unrelated class gives it one of its own.
        let sets_its_own = || {
            let values = self.flow.with_effort(Effort::Flow, || self.flow.eval(receiver));
            let Ok(known) = values.closed() else { return false };
            let is_unrelated = |value: &Value| match *value {
                Value::Instance(class, Exactness::Exact)
                | Value::Class(class, Exactness::Exact) => {
                    self.names.owners(class, self.name).is_empty() && !self.names.forwards(class)
                }
                _ => false,
            };
            let same_object = |store: &crate::index::Store| match self.index[store.target].kind {
                Kind::Attr { value, .. } => {
                    self.flow
                        .with_effort(Effort::Flow, || self.flow.eval(self.here(value)))
                        .closed()
                        == Ok(known)
                }
                _ => false,
            };
            let is_set = ctx == Ctx::Store
                || outside_stores(self.db, self.file, self.name.into()).iter().any(same_object);
            !known.is_empty() && known.iter().all(is_unrelated) && is_set
        };
        match verdict {
            Verdict::Stays(_)
                if ctx == Ctx::Store
                    && let Some(class) = self.imitated_by_function(receiver) =>
            {
                let why =
                    format!("with this a function may pass for a `{}`", self.names.title(class));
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
            self.names.is_protocol(class) || !self.names.owners(class, "__call__").is_empty()
        };
        let mut classes = self.family.classes.iter().copied();
        self.flow.is_function(object).is_seen().then(|| classes.find(is_imitable))?
    }

    /// Whether `at` is in a doctest and starts with a name that nothing binds, so it never runs.
    pub(super) fn is_in_broken_example(&self, at: NodeRef) -> bool {
        let index = self.names.for_node(at);
        let inner = |&node: &NodeId| match index[node].kind {
            Kind::Attr { value, .. }
            | Kind::Subscript { value, .. }
            | Kind::Call { func: value, .. }
            | Kind::Await(value) => Some(value),
            _ => None,
        };
        let root = std::iter::successors(Some(at.node), inner).last().unwrap_or(at.node);
        let Some(name) = index.name_of(root).filter(|_| index.in_doctest(index[root].scope)) else {
            return false;
        };
        // What such an example assigns is never bound either.
        let is_broken = |it: &Binding| matches!(it.bound, Bound::Value(value) if index[value].range.end() < index[root].range.start() && self.is_in_broken_example(at.file.node(value)));
        match index[root]
            .name()
            .map(|it| index.reaching(root, index[root].scope, it).collect::<Vec<_>>())
            .as_deref()
        {
            Some([only]) => is_broken(only),
            _ => {
                !is_builtin(name)
                    && self.names.name_origins(at.file.node(root)).is_empty()
                    && !self.has_injected_doctests()
            }
        }
    }

    fn has_injected_doctests(&self) -> bool {
        ["doctest_namespace", "extraglobs"].iter().any(|word| is_named_in_code(self.db, word))
    }

    /// A short form of an expression, which like sites share.
    pub(crate) fn source_of(&self, at: NodeRef) -> String {
        let index = self.names.for_node(at);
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

    /// The verdict for the member of whatever `receivers` gives at each effort. `what` names it.
    pub(crate) fn member_of(&self, what: &str, receivers: impl Fn() -> Values) -> Verdict {
        self.used_member_of(what, None, receivers)
    }

    /// [`Judge::member_of`] for a member that may have a `call`.
    fn used_member_of(
        &self,
        what: &str,
        call: Option<NodeRef>,
        receivers: impl Fn() -> Values,
    ) -> Verdict {
        if !self.family.is_attribute() {
            return Verdict::OTHER;
        }
        let count = |tally: &mut Tally| self.count_members(&receivers(), tally);
        let by_elimination = |local: &Tally| {
            let namesakes = member_namesakes(self.db, self.subject);
            // A proxy may hand the call on with other arguments.
            let is_proxy = |it: &Value| it.class().is_some_and(|it| self.names.forwards(it));
            let call = call.filter(|_| {
                self.flow.with_effort(Effort::Local, &receivers).any(is_proxy) != Truth::Yes
            });
            let fits = |owner: ScopeRef| call.is_none_or(|call| self.fits(owner, call));
            if !local.target
                && !namesakes.is_empty()
                && call.is_some_and(|it| self.rules_out_target(it))
            {
                return Some(Verdict::OTHER);
            }
            // An unknown object is less likely to be a module than to be filled from a mapping.
            let is_unique = namesakes.other.is_none()
                && !(self.family.classes.is_empty() && namesakes.is_key)
                && !namesakes.ours.iter().copied().any(fits)
                && (namesakes.ours.is_empty() || outside_namesake(self.db, self.subject).is_none());
            let is_no_module = self.family.classes.is_empty()
                && !local.target
                && local.open <= Some(Gap::Untraced)
                && !namesakes.is_empty()
                && !module_escapes(self.db, self.subject);
            if is_no_module {
                return Some(Verdict::OTHER);
            }
            (is_unique && !self.subject.strict(self.db) && self.nothing_contradicts(count))
                .then(|| Verdict::target(Evidence::UniqueName))
        };
        self.settle(count, by_elimination).unwrap_or_else(|tally| {
            // A call and a plain read seldom take the same answer.
            let brackets = if call.is_some() { "()" } else { "" };
            self.doubt(&tally, what, &format!("`.{}{brackets}` on a value that", self.name))
        })
    }

    /// The verdict for the name if it were read as a variable in `scope`.
    pub(crate) fn variable_in(&self, scope: ScopeId) -> Verdict {
        let owner = self
            .index
            .name_id(self.name)
            .map_or(ScopeId::MODULE, |name| self.index.lookup(scope, name));
        let mut origins = self.names.origins(self.file.scope(owner), self.name);
        if origins.is_empty() {
            origins.extend(self.names.implicit_submodule(self.file, self.name));
        }
        self.symbols(&origins)
    }

    /// Whether nothing else in the workspace has the name as a member or a module's variable.
    pub(crate) fn is_alone_in_workspace(&self) -> bool {
        member_namesakes(self.db, self.subject).ours.is_empty()
    }

    /// Whether the family has the member that instances of `class` have under the name.
    pub(crate) fn is_member_of(&self, class: ScopeRef) -> bool {
        self.names.owners(class, self.name).iter().any(|&owner| self.family.has_scope(owner))
    }
}
