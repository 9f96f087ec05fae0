//! Reading the [`Surface`] of a release.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::notices::{Readings, readings};
use super::surface::{Definition, Member, Offered, Parameter, Shape, Surface};
use crate::db::{Db, File, Place};
use crate::index::{
    Binding, Bound, Ctx, ImportForm, Index, Kind, NodeId, Param, ScopeId, file_index,
};
use crate::names::{Former, Names, ScopeRef, Symbol};
use crate::pack::{Role, path};
use crate::workspace::{Layout, Module, paths};

/// Top-level names that a source folder has beside its library.
pub(super) const BESIDE: &[&str] = &[
    "test",
    "tests",
    "testing",
    "doc",
    "docs",
    "example",
    "examples",
    "benchmarks",
    "scripts",
    "build",
    "setup",
    "conftest",
    "noxfile",
];

/// `code` without what a formatter may change.
fn canonical(code: &str) -> String {
    let compact: String = code.split_whitespace().collect();
    compact.replace('\'', "\"").replace(",)", ")").replace(",]", "]").replace(",}", "}")
}

/// Whether the module `file` means to offer `name`, and does not just use it.
pub(super) fn is_offered(names: &Names, file: File, name: &str) -> bool {
    let index = names.index(file);
    let bindings = index.bindings_named(ScopeId::MODULE, name);
    let is_listed = index
        .exports
        .iter()
        .flat_map(|it| &it.entries)
        .any(|&entry| index.string(entry) == Some(name));
    let is_own = bindings.iter().any(|binding| match binding.bound {
        Bound::Value(value) => !matches!(index[value].kind, Kind::Element(_)),
        bound => !matches!(bound, Bound::Import(_) | Bound::Nothing),
    });
    is_listed || is_own || Module(file).is_package(names.db)
}

pub(crate) fn surface(db: &dyn Db) -> Surface {
    let names = Names::new(db, Former::NONE);
    let layout = names.layout;
    let files = layout.sources().map(|path| layout.module_of(db, db.file(Place::Workspace, path)));
    let mut modules: BTreeMap<String, Module> = files
        .filter(|module| matches!(layout.root_of(module.stem(db)), "" | "src"))
        .map(|module| (module.name(db), module))
        .filter(|(name, _)| !BESIDE.contains(&path::top(name).to_lowercase().as_str()))
        .filter(|(name, _)| path::parts(name).all(|part| crate::request::check_name(part).is_ok()))
        .collect();
    let packages =
        modules.iter().filter(|(name, module)| !name.contains('.') && module.is_package(db));
    let packages: BTreeSet<_> = packages.map(|(name, _)| name.clone()).collect();
    modules.retain(|name, _| packages.is_empty() || packages.contains(path::top(name)));
    db.warm(&modules.values().collect::<Vec<_>>(), |db, module| _ = file_index(db, module.0));

    let mut reader = Reader {
        names: &names,
        surface: Surface::default(),
        known: FxHashMap::default(),
        readings: FxHashMap::default(),
    };
    for (name, module) in modules {
        if let Some(fault) =
            names.index(module.0).fault.as_ref().filter(|_| !paths::is_test(module.0.path(db)))
        {
            reader.surface.faults.push(format!("{}: {fault}", module.0.path(db)));
        }
        let spelled = reader.module(module.0);
        reader.surface.modules.insert(name, spelled);
    }
    reader.surface
}

struct Reader<'r, 'db> {
    names: &'r Names<'db>,
    surface: Surface,
    known: FxHashMap<(ScopeRef, &'db str), usize>,
    readings: FxHashMap<File, Readings>,
}

fn declared(index: &Index, scope: ScopeId) -> impl Iterator<Item = &str> {
    let bound = index.bindings_in(scope).iter().map(|binding| binding.name);
    bound.chain(index.fields_in(scope).iter().map(|field| field.name)).map(|name| &index[name])
}

/// The `function` of `partial(function, keyword=...)`.
fn partly_applied(index: &Index, value: NodeId) -> Option<&str> {
    let function = index.positional(value, 0).filter(|&it| index.receiver(it).is_none())?;
    let is_partial =
        index.callee_name(value) == Some("partial") && index.positional(value, 1).is_none();
    index.name_of(function).filter(|it| is_partial && index.declares(ScopeId::MODULE, it))
}

impl<'db> Reader<'_, 'db> {
    fn module(&mut self, file: File) -> Offered {
        let names = self.names;
        let (mut starred, mut spelled) = (vec![file], BTreeSet::new());
        for position in 0.. {
            let Some(&from) = starred.get(position) else { break };
            let index = names.index(from);
            spelled.extend(declared(index, ScopeId::MODULE));
            let stars = index.import_ids().filter(|&import| index[import].form == ImportForm::Star);
            for source in stars.filter_map(|import| names.import_source(from, import)) {
                if names.in_workspace(source.0)
                    && !source.is_namespace(names.db)
                    && !starred.contains(&source.0)
                {
                    starred.push(source.0);
                }
            }
        }
        // A stub declares what the module makes as it runs.
        let stub = names.layout.twin(names.db, file);
        let typed = stub.into_iter().map(|it| names.index(it)).flat_map(|index| {
            let own = index
                .bindings_in(ScopeId::MODULE)
                .iter()
                .filter(|it| !matches!(it.bound, Bound::Import(_)));
            own.map(move |it| &index[it.name])
        });
        spelled.extend(typed);
        let is_deleted = |name: &&str| {
            let last = names.index(file).bindings_named(ScopeId::MODULE, name).last();
            last.is_some_and(|it| {
                matches!(names.index(file)[it.node].kind, Kind::Name { ctx: Ctx::Delete, .. })
            })
        };
        let mut found = Offered::new();
        for name in spelled.into_iter().filter(|it| !is_deleted(it)) {
            let file = stub.filter(|_| names.global(file, name).is_empty()).unwrap_or(file);
            let origins = names.global(file, name);
            let own = origins.iter().find_map(|it| {
                if let Symbol::In(scope) = it { Some(*scope) } else { None }
                    .filter(|it| names.in_workspace(it.file))
            });
            let is_imported = |scope: &ScopeRef| {
                let index = names.index(scope.file);
                let from_outside = |binding: &Binding| match binding.bound {
                    Bound::Import(import) => {
                        index[import].form == ImportForm::Module
                            || names
                                .import_source(scope.file, import)
                                .is_none_or(|it| !names.in_workspace(it.0))
                    }
                    _ => false,
                };
                index.bindings_named(scope.scope, name).iter().any(from_outside)
            };
            let member = match own.filter(|scope| !is_imported(scope)) {
                Some(scope) => Member {
                    definition: self.define(scope, name),
                    is_offered: is_offered(names, file, name),
                },
                None if origins.is_empty() => continue,
                None => {
                    // A package may hand on another distribution's name.
                    let is_handed_on = origins.iter().any(|it| match it {
                        Symbol::In(scope) => scope.file.place(names.db) == Place::Installed,
                        Symbol::Unresolved(path) => {
                            path.contains('.')
                                && !path.starts_with('.')
                                && !Layout::is_standard(path::top(path))
                        }
                        Symbol::Module(_) => false,
                    });
                    let definition = self.define(file.scope(ScopeId::MODULE), name);
                    Member { definition, is_offered: is_handed_on && is_offered(names, file, name) }
                }
            };
            found.insert(name.to_owned(), member);
        }
        found
    }

    fn define(&mut self, scope: ScopeRef, name: &'db str) -> usize {
        if let Some(&known) = self.known.get(&(scope, name)) {
            return known;
        }
        let (names, position) = (self.names, self.surface.definitions.len());
        self.known.insert((scope, name), position);
        self.surface.definitions.push(Definition::default());

        let index = names.index(scope.file);
        let bindings = index.bindings_named(scope.scope, name);
        let is_overload = |binding: &&Binding| match binding.bound {
            Bound::Function(it) => index.has_decorator(it, "overload"),
            _ => false,
        };
        let first = bindings.iter().find(|it| !is_overload(it)).or(bindings.first());
        let mut definition =
            Definition { is_member: scope.scope != ScopeId::MODULE, ..Definition::default() };
        if !definition.is_member {
            definition.module = Module(scope.file).name(names.db);
        }
        if let Some(first) =
            first.filter(|_| names.in_workspace(scope.file) && index.fault.is_none())
        {
            let all =
                self.readings.entry(scope.file).or_insert_with(|| readings(index.source.text()));
            (definition.notice, definition.body) =
                all.remove(&index[first.node].range.start()).unwrap_or_default();
        }
        match first.map(|binding| binding.bound) {
            Some(Bound::Function(function)) => {
                let rebound = bindings.iter().filter_map(|it| {
                    if let Bound::Value(value) = it.bound { Some(value) } else { None }
                });
                let mut wrappers = index[index[function].decorators].iter().copied().chain(rebound);
                let is_property = wrappers
                    .any(|it| index.callee_name(it).is_some_and(|it| it.ends_with("property")));
                let receiver = usize::from(
                    index.class_of(function).is_some()
                        && !index.has_decorator(function, "staticmethod")
                        && bindings.iter().all(|it| matches!(it.bound, Bound::Function(_))),
                );
                let parameter = |it: &Param| Parameter {
                    name: index[it.name].to_owned(),
                    kind: it.kind,
                    default: it.default.map(|it| canonical(index.text(index[it].range))),
                };
                definition.is_async = index[function].is_async;
                definition.shape = if is_property { Shape::Value } else { Shape::Function };
                definition.parameters =
                    index.params(function).iter().skip(receiver).map(parameter).collect();
            }
            Some(Bound::Class(class)) => {
                definition.shape = Shape::Class;
                definition.members = self.members(scope.file.scope(class));
                let base = names.ancestry(scope.file.scope(class)).order.get(1).copied();
                definition.base = base.filter(|it| names.in_workspace(it.file)).and_then(|base| {
                    let there = names.index(base.file);
                    let holder = base.file.scope(there[base.scope].parent);
                    Some(self.define(holder, there.scope_name(base.scope)?))
                });
            }
            Some(Bound::Value(value)) => {
                // As in `old = deprecated(new)`.
                let wraps = index.callee(value) != value
                    && index.callee_name(value).is_some_and(|it| {
                        ["deprecat", "renamed", "replaced", "alias"]
                            .iter()
                            .any(|word| it.to_lowercase().contains(word))
                    });
                let wrapped = index.arguments(value).iter().copied().find(|&it| {
                    wraps
                        && index.receiver(it).is_none()
                        && matches!(index[it].kind, Kind::Name { .. })
                });
                let plain = Some(value).filter(|&it| matches!(index[it].kind, Kind::Name { .. }));
                definition.alias_of = wrapped
                    .or(plain)
                    .and_then(|it| index.name_of(it))
                    .map(str::to_owned)
                    .filter(|_| bindings.len() == 1);
                definition.value = canonical(index.text(index[value].range));
                if let Some(function) = partly_applied(index, value) {
                    let function = self.define(scope.file.scope(ScopeId::MODULE), function);
                    let function = &self.surface.definitions[function];
                    if function.shape == Shape::Function {
                        (definition.shape, definition.is_async) =
                            (Shape::Function, function.is_async);
                        definition.parameters.clone_from(&function.parameters);
                    }
                }
            }
            Some(Bound::Import(import)) => {
                if let ImportForm::Member(member) = index[import].form {
                    definition.alias_of =
                        index.name_of(member).filter(|it| *it != name).map(str::to_owned);
                }
            }
            _ => {}
        }
        if let Some(Bound::Class(body) | Bound::Function(body)) =
            first.map(|it| it.bound).filter(|_| !definition.is_member)
        {
            let words = index.text(index[body].range).split(|c| !crate::scan::is_word_char(c));
            definition.words = words.map(|it| xxh3_64(it.as_bytes())).collect();
        }
        if definition.is_member && definition.shape == Shape::Value {
            let is_variable = first.is_some_and(|it| !matches!(it.bound, Bound::Function(_)));
            definition.role = Some(if is_variable && names.in_workspace(scope.file) {
                names.role_in(scope)
            } else {
                Role::Attribute
            });
        }
        self.surface.definitions[position] = definition;
        position
    }

    fn members(&mut self, class: ScopeRef) -> Offered {
        let (names, mut members) = (self.names, Offered::new());
        for &owner in &names.ancestry(class).order {
            let index = names.index(owner.file);
            // What a public base has is listed there.
            let is_offered = owner == class
                || (names.in_workspace(owner.file)
                    && index.scope_name(owner.scope).is_some_and(path::is_private));
            for name in declared(index, owner.scope) {
                if !members.contains_key(name) {
                    members.insert(
                        name.to_owned(),
                        Member { definition: self.define(owner, name), is_offered },
                    );
                }
            }
        }
        members
    }
}
