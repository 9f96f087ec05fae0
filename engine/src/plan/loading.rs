//! Plays through the imports of the workspace as Python runs them, to find a cycle that fails.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexSet;
use ruff_text_size::TextSize;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::db::{Db, File, Place};
use crate::facts::{When, global_uses, statements};
use crate::index::{Bound, Ctx, ImportForm, Kind, NodeId, ScopeId};
use crate::names::{Former, Names};
use crate::report::Plan;
use crate::workspace::{Module, paths};

const FINISHED: TextSize = TextSize::new(u32::MAX);

/// One thing that a module's own statements ask of another module.
struct Step {
    at: TextSize,
    module: File,
    /// `None` imports the module. A name is read from it, and it has that from this offset on.
    takes: Option<(String, TextSize)>,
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
}

pub(super) struct Loads<'db> {
    names: Names<'db>,
    steps: RefCell<FxHashMap<File, Rc<[Step]>>>,
    closures: RefCell<FxHashMap<File, FxHashSet<File>>>,
}

impl<'db> Loads<'db> {
    pub(super) fn new(db: &'db dyn Db) -> Self {
        Self {
            names: Names::new(db, Former::NONE),
            steps: RefCell::default(),
            closures: RefCell::default(),
        }
    }

    fn file(&self, path: &str) -> Option<File> {
        self.names.layout.has_source(path).then(|| self.names.db.file(Place::Workspace, path))
    }

    /// Whether importing the file at `importer` runs the one at `path`.
    pub(super) fn runs(&self, importer: &str, path: &str) -> bool {
        let Some((importer, file)) = self.file(importer).zip(self.file(path)) else { return true };
        let mut closures = self.closures.borrow_mut();
        closures
            .entry(importer)
            .or_insert_with(|| self.run(importer).reached.into_keys().collect())
            .contains(&file)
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
        let own = own.filter(|it| self.is_run(module.0, it.node)).map(|it| it.reach.start());
        let gives = |it: &&(_, Module)| {
            names.star_exports(it.1, name) && !names.export(it.1.0, name).is_empty()
        };
        own.chain(
            names.star_imports(module.0).iter().filter(gives).map(|it| index[it.0].reach.start()),
        )
        .min()
    }

    fn is_run(&self, file: File, node: NodeId) -> bool {
        let index = self.names.index(file);
        let has_guards = ["TYPE_CHECKING", "__name__"].iter().any(|it| index.name_id(it).is_some());
        let is_guarded = || {
            statements(self.names.db, file)
                .innermost(index[node].range.start())
                .is_some_and(|it| it.guard.is_some())
        };
        index.enclosing_function(index[node].scope).is_none()
            && !index.in_doctest(index[node].scope)
            && !(has_guards && is_guarded())
    }

    fn steps(&self, file: File) -> Rc<[Step]> {
        if let Some(known) = self.steps.borrow().get(&file) {
            return Rc::clone(known);
        }
        let (names, index, mut steps) = (&self.names, self.names.index(file), Vec::new());
        let load = |at, module| {
            self.with_packages(module).into_iter().map(move |module| Step {
                at,
                module,
                takes: None,
            })
        };
        let take = |at, module: Module, name: &str, from| Step {
            at,
            module: module.0,
            takes: Some((name.to_owned(), from)),
        };
        let mut has_modules = false;
        for id in index.import_ids() {
            let (import, at) = (&index[id], index[id].statement.start());
            let member = if let ImportForm::Member(it) = import.form { Some(it) } else { None };
            let node = member.or(index[import.parts].first().copied());
            let Some(source) = names
                .import_source(file, id)
                .filter(|_| node.is_none_or(|it| self.is_run(file, it)))
            else {
                continue;
            };
            steps.extend(load(at, source));
            has_modules |= import.form == ImportForm::Module && names.in_workspace(source.0);
            match member.and_then(|it| index.name_of(it)) {
                Some(name) if let Some(submodule) = names.submodule(source, name) => {
                    has_modules = true;
                    steps.extend(load(at, submodule));
                }
                Some(name) => steps
                    .extend(self.bound_from(source, name).map(|from| take(at, source, name, from))),
                None if import.form == ImportForm::Star => {
                    steps.push(take(at, source, "*", FINISHED))
                }
                None => {}
            }
        }
        let eager = has_modules.then(|| global_uses(names.db, file)).into_iter().flatten();
        for root in eager.filter(|it| it.when == When::Import && self.is_run(file, it.node)) {
            let outer = |&it: &NodeId| {
                index
                    .parent(it)
                    .filter(|&it| matches!(index[it].kind, Kind::Attr { ctx: Ctx::Load, .. }))
            };
            for node in std::iter::successors(outer(&root.node), outer) {
                let Some(module) =
                    index.receiver(node).and_then(|it| names.module_denoted(file.node(it)))
                else {
                    break;
                };
                let (at, name) = (root.range.start(), index.name_of(node).unwrap_or_default());
                // A package gets its submodule as an attribute once that has run to its end.
                steps.extend(match names.submodule(module, name) {
                    Some(submodule) => Some(take(at, submodule, name, FINISHED)),
                    None => self.bound_from(module, name).map(|from| take(at, module, name, from)),
                });
            }
        }
        steps.sort_by_key(|it| it.at);
        Rc::clone(self.steps.borrow_mut().entry(file).or_insert(steps.into()))
    }

    /// What happens when `entry` is the first module to be imported.
    fn run(&self, entry: File) -> Run {
        let mut run = Run::default();
        self.with_packages(Module(entry)).into_iter().for_each(|it| self.enter(it, &mut run));
        run
    }

    fn enter(&self, file: File, run: &mut Run) {
        if run.reached.contains_key(&file) {
            return;
        }
        run.stack.push(file);
        for step in self.steps(file).iter() {
            run.reached.insert(file, step.at);
            match &step.takes {
                None => self.enter(step.module, run),
                Some((name, from)) if run.reached.get(&step.module).is_some_and(|it| it < from) => {
                    let cycle =
                        run.stack.iter().copied().skip_while(|it| *it != step.module).collect();
                    run.failures.push(Failure { cycle, name: name.clone() });
                }
                Some(_) => {}
            }
        }
        run.stack.pop();
        run.reached.insert(file, FINISHED);
    }

    /// The modules that lie on a way of imports from one of `changed` back to one of them.
    fn entangled(&self, changed: &[File]) -> IndexSet<File, FxBuildHasher> {
        let mut reached: IndexSet<File, FxBuildHasher> =
            changed.iter().flat_map(|it| self.with_packages(Module(*it))).collect();
        let (mut importers, mut done) = (FxHashMap::<File, Vec<File>>::default(), 0);
        while let Some(&file) = reached.get_index(done) {
            done += 1;
            for step in self.steps(file).iter().filter(|it| it.takes.is_none()) {
                importers.entry(step.module).or_default().push(file);
                reached.insert(step.module);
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
        self.entangled(&starts).into_iter().find_map(|entry| {
            let failures = Some(self.run(entry).failures).filter(|it| !it.is_empty())?;
            let known = earlier(entry.path(db)).map(|it| before.run(it).failures).unwrap_or_default();
            let is_known = |it: &&Failure| {
                let taker = it.cycle.last().and_then(|it| earlier(it.path(db)));
                known.iter().any(|old| old.name == it.name && old.cycle.last().copied() == taker)
            };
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
