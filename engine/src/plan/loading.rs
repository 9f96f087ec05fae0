//! Plays through the imports of the workspace as Python runs them, to find a cycle that fails.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexSet;
use ruff_text_size::TextSize;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::calls;
use crate::db::{Db, File, Place};
use crate::facts::{When, global_uses, is_sure_import, statements, uses_within};
use crate::index::{Bound, ImportForm, NodeId, ScopeId, ScopeKind};
use crate::names::{Former, Names, ScopeRef};
use crate::report::Plan;
use crate::workspace::{Module, paths};

const FINISHED: TextSize = TextSize::new(u32::MAX);

/// One thing that code asks of a module, while the one that it stands in or is called from is imported.
struct Step {
    at: TextSize,
    act: Act,
}

enum Act {
    Load(File),
    /// Reads a name of a module, which has it from this offset on.
    Take(File, String, TextSize),
    Call(ScopeRef),
}

/// A module that takes a name from one which is still running, and does not have it yet.
struct Failure {
    /// The modules under way, from the one that lacks the name to the one that takes it.
    cycle: Vec<File>,
    name: String,
}

#[derive(Default)]
struct Run {
    /// How far each module has got.
    reached: FxHashMap<File, TextSize>,
    stack: Vec<File>,
    failures: Vec<Failure>,
    /// Calls are followed only while one of these is under way. They may not happen, and cannot fail
    /// anew at any other time.
    watched: Vec<File>,
}

pub(super) struct Loads<'db> {
    names: Names<'db>,
    /// Whether the imports under a condition are left out.
    is_certain: bool,
    steps: RefCell<FxHashMap<ScopeRef, Rc<[Step]>>>,
    calls: RefCell<FxHashMap<File, Rc<[Step]>>>,
    closures: RefCell<FxHashMap<File, Rc<FxHashSet<File>>>>,
}

impl<'db> Loads<'db> {
    pub(super) fn new(db: &'db dyn Db) -> Self {
        Self {
            names: Names::new(db, Former::NONE),
            is_certain: false,
            steps: RefCell::default(),
            calls: RefCell::default(),
            closures: RefCell::default(),
        }
    }

    /// What is imported on every platform, whatever is installed.
    pub(super) fn certain(db: &'db dyn Db) -> Self {
        Self { is_certain: true, ..Self::new(db) }
    }

    fn file(&self, path: &str) -> Option<File> {
        self.names.layout.has_source(path).then(|| self.names.db.file(Place::Workspace, path))
    }

    /// Whether importing the file at `importer` runs the one at `path`.
    pub(super) fn runs(&self, importer: &str, path: &str) -> bool {
        let pair = self.file(importer).zip(self.file(path));
        pair.is_none_or(|(importer, file)| self.closure(importer).contains(&file))
    }

    /// The paths of the files that importing the one at `importer` runs, sorted.
    pub(super) fn all_run_by(&self, importer: &str) -> Vec<&'db str> {
        let closure = self.file(importer).map(|it| self.closure(it)).unwrap_or_default();
        let mut paths: Vec<_> = closure.iter().map(|it| &**it.path(self.names.db)).collect();
        paths.sort_unstable();
        paths
    }

    fn closure(&self, importer: File) -> Rc<FxHashSet<File>> {
        let all = || Rc::new(self.run(importer, &[]).reached.into_keys().collect());
        Rc::clone(self.closures.borrow_mut().entry(importer).or_insert_with(all))
    }

    /// `module` after the packages that hold it, as far as they have code in the workspace.
    fn with_packages(&self, module: Module) -> Vec<File> {
        let (db, layout) = (self.names.db, self.names.layout);
        if !self.names.in_workspace(module.0) {
            return Vec::new();
        }
        let (stem, root) = (module.stem(db), layout.root_of(module.stem(db)));
        let folders = paths::ancestors(stem).take_while(|it| it.len() > root.len());
        let packages = folders.filter_map(|it| self.file(&paths::join(it, "__init__.py")));
        let mut all: Vec<_> = std::iter::once(module.0)
            .filter(|it| it.path(db).ends_with(".py"))
            .chain(packages)
            .collect();
        all.reverse();
        all
    }

    /// From where on the running `module` has `name`, if it binds that at all.
    fn bound_from(&self, module: Module, name: &str) -> Option<TextSize> {
        let names = &self.names;
        (names.in_workspace(module.0) && !module.is_namespace(names.db)).then_some(())?;
        let index = names.index(module.0);
        let own = index
            .bindings_named(ScopeId::MODULE, name)
            .iter()
            .filter(|it| it.bound != Bound::Nothing);
        let own = own
            .filter(|it| self.is_run(module.0.scope(ScopeId::MODULE), it.node))
            .map(|it| it.reach.start());
        let gives = |it: &&(_, Module)| {
            names.star_exports(it.1, name) && !names.export(it.1.0, name).is_empty()
        };
        own.chain(
            names.star_imports(module.0).iter().filter(gives).map(|it| index[it.0].reach.start()),
        )
        .min()
    }

    /// Whether `node` runs with `code`, which is a module or a function.
    fn is_run(&self, code: ScopeRef, node: NodeId) -> bool {
        let index = self.names.index(code.file);
        let has_guards = ["TYPE_CHECKING", "__name__"].iter().any(|it| index.name_id(it).is_some());
        let guard = || statements(self.names.db, code.file).guard_at(index[node].range.start());
        index.enclosing_function(index[node].scope).unwrap_or(ScopeId::MODULE) == code.scope
            && !index.in_doctest(index[node].scope)
            && !(has_guards && guard().is_some())
    }

    fn load(&self, at: TextSize, module: Module) -> impl Iterator<Item = Step> {
        self.with_packages(module).into_iter().map(move |it| Step { at, act: Act::Load(it) })
    }

    fn take(&self, at: TextSize, module: Module, name: &str) -> Option<Step> {
        let from = if name == "*" { FINISHED } else { self.bound_from(module, name)? };
        Some(Step { at, act: Act::Take(module.0, name.to_owned(), from) })
    }

    /// The steps of a function, or those of a module but for its calls.
    fn steps(&self, code: ScopeRef) -> Rc<[Step]> {
        if let Some(known) = self.steps.borrow().get(&code) {
            return Rc::clone(known);
        }
        let (names, file, is_module) = (&self.names, code.file, code.scope == ScopeId::MODULE);
        let (index, mut steps, mut has_modules) = (names.index(file), Vec::new(), false);
        for id in index.import_ids() {
            let (import, at) = (&index[id], index[id].statement.start());
            let member = if let ImportForm::Member(it) = import.form { Some(it) } else { None };
            let node = member.or(index[import.parts].first().copied());
            let is_run = node.map_or(is_module, |it| self.is_run(code, it))
                && (!self.is_certain || is_sure_import(names.db, file, id));
            let Some(source) = is_run.then(|| names.import_source(file, id)).flatten() else {
                continue;
            };
            steps.extend(self.load(at, source));
            has_modules |= import.form == ImportForm::Module && names.in_workspace(source.0);
            match member.and_then(|it| index.name_of(it)) {
                Some(name) if let Some(submodule) = names.submodule(source, name) => {
                    has_modules = true;
                    steps.extend(self.load(at, submodule));
                }
                Some(name) => steps.extend(self.take(at, source, name)),
                None if import.form == ImportForm::Star => steps.extend(self.take(at, source, "*")),
                None => {}
            }
        }
        if has_modules || !is_module {
            steps.extend(self.reads(code));
        }
        if !is_module {
            steps.extend(self.calls_by(code));
        }
        steps.sort_by_key(|it| it.at);
        Rc::clone(self.steps.borrow_mut().entry(code).or_insert(steps.into()))
    }

    /// What `code` reads of other modules and, being a function, of its own.
    fn reads(&self, code: ScopeRef) -> Vec<Step> {
        let (names, file, mut steps) = (&self.names, code.file, Vec::new());
        let (index, is_module) = (names.index(file), code.scope == ScopeId::MODULE);
        let when = if is_module { When::Import } else { When::Call };
        let uses = uses_within(global_uses(names.db, file), index[code.scope].range)
            .iter()
            .filter(|it| it.when == when && !it.is_write);
        for root in uses.filter(|it| self.is_run(code, it.node)) {
            let at = root.range.start();
            if !is_module && !index.is_annotation(root.node) {
                steps.extend(
                    index.name_of(root.node).and_then(|it| self.take(at, Module(file), it)),
                );
            }
            for node in index.attributes_on(root.node) {
                let Some(module) =
                    index.receiver(node).and_then(|it| names.module_denoted(file.node(it)))
                else {
                    break;
                };
                let name = index.name_of(node).unwrap_or_default();
                // A package gets its submodule as an attribute once that has run to its end.
                steps.extend(match names.submodule(module, name) {
                    Some(it) => Some(Step { at, act: Act::Take(it.0, name.to_owned(), FINISHED) }),
                    None => self.take(at, module, name),
                });
            }
        }
        steps
    }

    /// The calls of `code`, with its decorators and the hooks of its classes.
    fn calls_by(&self, code: ScopeRef) -> Vec<Step> {
        let (names, file, mut steps) = (&self.names, code.file, Vec::new());
        let index = names.index(file);
        let call = |at, function| Step { at, act: Act::Call(function) };
        for node in calls::within(names.db, code).filter(|&it| self.is_run(code, it)) {
            let at = index[node].range.start();
            steps.extend(
                calls::run_by(names, file, node).into_iter().flatten().map(|it| call(at, it)),
            );
            if index.callee_name(node) == Some("import_module") {
                let dotted = index.positional(node, 0).and_then(|it| index.string(it));
                let module = dotted.and_then(|it| names.module_named(file, it));
                steps.extend(module.into_iter().flat_map(|it| self.load(at, it)));
            }
        }
        for class in index.scope_ids().filter(|&it| index[it].kind == ScopeKind::Class) {
            if let Some(name) = index[class].name.filter(|&it| self.is_run(code, it)) {
                let own = calls::hooks(names, file.scope(class))
                    .into_iter()
                    .filter(|it| names.in_workspace(it.file));
                steps.extend(own.map(|it| call(index[name].range.start(), it)));
            }
        }
        steps
    }

    /// What happens when `entry` is the first module to be imported.
    fn run(&self, entry: File, watched: &[File]) -> Run {
        let mut run = Run { watched: watched.to_vec(), ..Run::default() };
        self.with_packages(Module(entry)).into_iter().for_each(|it| self.enter(it, &mut run));
        run
    }

    fn enter(&self, file: File, run: &mut Run) {
        if run.reached.contains_key(&file) {
            return;
        }
        run.stack.push(file);
        let code = file.scope(ScopeId::MODULE);
        let calls = run.stack.iter().any(|it| run.watched.contains(it)).then(|| {
            Rc::clone(
                self.calls.borrow_mut().entry(file).or_insert_with(|| self.calls_by(code).into()),
            )
        });
        let own = self.steps(code);
        let mut steps: Vec<_> = own.iter().chain(calls.iter().flat_map(|it| it.iter())).collect();
        steps.sort_by_key(|it| it.at);
        for step in steps {
            run.reached.insert(file, step.at);
            self.act(&step.act, run, &mut FxHashSet::default(), calls::DEPTH);
        }
        run.stack.pop();
        run.reached.insert(file, FINISHED);
    }

    fn act(&self, act: &Act, run: &mut Run, called: &mut FxHashSet<ScopeRef>, depth: usize) {
        match act {
            Act::Load(file) => self.enter(*file, run),
            Act::Take(module, name, from)
                if run.reached.get(module).is_some_and(|it| it < from) =>
            {
                let cycle = run.stack.iter().copied().skip_while(|it| it != module).collect();
                run.failures.push(Failure { cycle, name: name.clone() });
            }
            Act::Call(function) if depth > 0 && called.insert(*function) => {
                self.steps(*function)
                    .iter()
                    .for_each(|it| self.act(&it.act, run, called, depth - 1));
            }
            _ => {}
        }
    }

    /// The modules that lie on a way of imports from one of `changed` back to one of them.
    fn entangled(&self, changed: &[File]) -> IndexSet<File, FxBuildHasher> {
        let mut reached: IndexSet<File, FxBuildHasher> =
            changed.iter().flat_map(|it| self.with_packages(Module(*it))).collect();
        let (mut importers, mut done) = (FxHashMap::<File, Vec<File>>::default(), 0);
        while let Some(&file) = reached.get_index(done) {
            done += 1;
            for step in self.steps(file.scope(ScopeId::MODULE)).iter() {
                if let Act::Load(module) = step.act {
                    importers.entry(module).or_default().push(file);
                    reached.insert(module);
                }
            }
        }
        let (mut found, mut done): (IndexSet<_, _>, _) = (changed.iter().copied().collect(), 0);
        while let Some(file) = found.get_index(done) {
            done += 1;
            found.extend(importers.get(file).into_iter().flatten().copied().collect::<Vec<_>>());
        }
        found
    }

    /// Describes an import that fails here and not `before` the `plan`. Each of the `changed` files
    /// comes with the one that had its code.
    pub(super) fn new_failure(
        &self,
        before: &Loads,
        plan: &Plan,
        changed: &[(String, String)],
    ) -> Option<String> {
        let db = self.names.db;
        let earlier = |path: &str| {
            let back = plan.moves.iter().map(|it| (&*it.to, &*it.from));
            let path = paths::after_moves(path, back).unwrap_or_else(|| path.to_owned());
            before.file(&path).or_else(|| before.file(&changed.iter().find(|it| it.0 == path)?.1))
        };
        let starts: Vec<_> = changed.iter().filter_map(|it| self.file(&it.0)).collect();
        let old_starts: Vec<_> = changed.iter().filter_map(|it| before.file(&it.0)).collect();
        self.entangled(&starts).into_iter().find_map(|entry| {
            let failures = Some(self.run(entry, &starts).failures).filter(|it| !it.is_empty())?;
            let known = earlier(entry.path(db)).map(|it| before.run(it, &old_starts).failures);
            // The code that fails may have moved, so only the name tells.
            let is_known = |it: &&Failure| known.iter().flatten().any(|old| old.name == it.name);
            let Failure { cycle, name } = failures.iter().find(|it| !is_known(it))?;
            let titles: Vec<_> = cycle.iter().chain(cycle.first()).map(|it| Module(*it).name(db)).collect();
            Some(format!(
                "importing `{}` would fail in the cycle {}, where `{}` needs `{name}` before `{}` has it",
                Module(entry).name(db),
                titles.join(" -> "),
                titles[titles.len().checked_sub(2)?],
                titles[0],
            ))
        })
    }
}
