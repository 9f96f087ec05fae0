//! Which pytest fixture a parameter requests. Binding and flow both need to know.

use super::names::Symbols;
use super::{Effort, NodeRef, Resolver, ScopeRef, Symbol, Value, Values};
use crate::db::{File, Place};
use crate::index::{Bound, ImportForm, Index, Kind, NodeId, ScopeId, ScopeKind};
use crate::workspace::paths;

/// The `@fixture` decorator of `function`. The name is distinctive enough not to be resolved.
fn fixture_decorator(index: &Index, function: ScopeId) -> Option<NodeId> {
    let is_fixture = |&decorator: &NodeId| {
        matches!(index.callee_name(decorator), Some("fixture" | "yield_fixture"))
    };
    index[index[function].decorators].iter().copied().find(is_fixture)
}

impl Resolver<'_> {
    /// The name under which `function` is a fixture.
    pub(crate) fn fixture_name(&self, function: ScopeRef) -> Option<&str> {
        let index = self.of(function);
        match index.keyword(fixture_decorator(index, function.scope)?, "name") {
            Some(explicit) => index.string(explicit),
            None => index.scope_name(function.scope),
        }
    }

    pub(crate) fn is_test(&self, function: ScopeRef) -> bool {
        let index = self.of(function);
        index.scope_name(function.scope).is_some_and(|name| name.starts_with("test"))
            && index.enclosing_function(index[function.scope].parent).is_none()
            && (paths::is_test(function.file.path(self.db)) || index.name_id("pytest").is_some())
    }

    /// Whether pytest fills the parameter `name` of `function` from a fixture.
    pub(crate) fn requests_fixture(&self, function: ScopeRef, name: &str) -> bool {
        let index = self.of(function);
        if !(self.is_test(function) || fixture_decorator(index, function.scope).is_some())
            || !self.is_ours(function.file)
        {
            return false;
        }
        // `self` comes first, and then one mock for each `@patch` that is given no replacement.
        let class = index.class_of(function.scope);
        let decorators = std::iter::once(function.scope)
            .chain(class)
            .flat_map(|scope| &index[index[scope].decorators]);
        let injects = |&&decorator: &&NodeId| match index.callee_name(decorator) {
            Some("patch") => index.argument(decorator, 1, "new").is_none(),
            Some("object") => index.argument(decorator, 2, "new").is_none(),
            _ => false,
        };
        let filled =
            usize::from(class.is_some() && !index.has_decorator(function.scope, "staticmethod"))
                + decorators.filter(injects).count();
        let mut requests = index
            .params(function.scope)
            .iter()
            .skip(filled)
            .filter(|param| param.kind.takes_keyword() && param.default.is_none());
        requests.any(|param| &index[param.name] == name)
            && self
                .parametrized(function, name)
                .is_none_or(|(mark, _)| index.keyword(mark.node, "indirect").is_some())
    }

    /// The `parametrize` marks that apply to the test `function`.
    pub(crate) fn parametrize_marks(&self, function: ScopeRef) -> Vec<NodeId> {
        let index = self.of(function);
        let mut marks = Vec::new();
        for scope in index.enclosing(function.scope) {
            marks.extend(&index[index[scope].decorators]);
            for binding in index
                .bindings_named(scope, "pytestmark")
                .iter()
                .filter(|_| index[scope].kind != ScopeKind::Function)
            {
                let Bound::Value(value) = binding.bound else { continue };
                match index[value].kind {
                    Kind::Sequence(_, items) => marks.extend(&index[items]),
                    _ => marks.push(value),
                }
            }
        }
        // A mark may be kept in a variable and used on several tests.
        let stored = |mark: NodeId| match index
            .name_of(mark)
            .map(|name| index.bindings_named(ScopeId::MODULE, name))
        {
            Some([crate::index::Binding { bound: Bound::Value(value), .. }]) => *value,
            _ => mark,
        };
        marks
            .into_iter()
            .map(stored)
            .filter(|&mark| index.callee_name(mark) == Some("parametrize"))
            .collect()
    }

    /// The mark that fills the parameter `name`, and its position unless it is the only one.
    pub(crate) fn parametrized(
        &self,
        function: ScopeRef,
        name: &str,
    ) -> Option<(NodeRef, Option<u32>)> {
        let index = self.of(function);
        self.parametrize_marks(function).into_iter().find_map(|mark| {
            let listed = index.argument(mark, 0, "argnames")?;
            let mut strings = index.strings_in(listed).0;
            strings.sort();
            let names: Vec<_> = strings
                .iter()
                .filter_map(|&names| index.string(names))
                .flat_map(|names| names.split(','))
                .map(str::trim)
                .filter(|name| !name.is_empty())
                .collect();
            let position = names.iter().position(|listed| *listed == name)?;
            let alone = names.len() == 1 && strings == [listed];
            Some((function.file.node(mark), (!alone).then_some(position as u32)))
        })
    }

    /// The fixtures called `name` that code in `scope` can see, nearest first. Those that are
    /// published under an explicit name are left out: their functions' names are free.
    pub(crate) fn fixtures(&self, scope: ScopeRef, name: &str) -> Symbols {
        let functions = self.fixture_functions(scope, name).into_iter();
        let implicit = functions.take_while(|function| {
            let index = self.of(*function);
            fixture_decorator(index, function.scope)
                .is_some_and(|decorator| index.keyword(decorator, "name").is_none())
        });
        implicit
            .map(|function| {
                Symbol::In(function.file.scope(self.of(function).owner(function.scope)))
            })
            .collect()
    }

    pub(crate) fn fixture_functions(&self, scope: ScopeRef, name: &str) -> Vec<ScopeRef> {
        let mut holders = Vec::new();
        if let Some(class) = self.of(scope).enclosing_class(scope.scope) {
            holders.extend(
                self.ancestry(scope.file.scope(class))
                    .order
                    .iter()
                    .filter(|class| self.is_ours(class.file)),
            );
        }
        let conftests = paths::ancestors(scope.file.path(self.db))
            .map(|folder| paths::join(folder, "conftest.py"));
        let conftests = conftests
            .filter(|path| self.layout.has_source(path))
            .map(|path| self.db.file(Place::Workspace, &path));
        let mut files: Vec<File> = std::iter::once(scope.file)
            .chain(conftests.filter(|file| *file != scope.file))
            .collect();
        files.extend(files.iter().flat_map(|&file| self.plugins(file)).collect::<Vec<_>>());
        holders.extend(files.iter().map(|file| file.scope(ScopeId::MODULE)));

        let mut found = Vec::new();
        for holder in holders {
            let index = self.of(holder);
            let imports = index.imports.iter().any(|import| import.form == ImportForm::Star)
                || index.declares(holder.scope, name);
            let origins = if holder.scope == ScopeId::MODULE
                && (imports || self.successors(name).next().is_some())
            {
                self.global(holder.file, name)
            } else {
                Symbols::new()
            };
            let origins = origins.into_iter().filter_map(|symbol| {
                if let Symbol::In(origin) = symbol { Some(origin) } else { None }
            });
            for origin in std::iter::once(holder).chain(origins) {
                let current = self.current_name(origin, name);
                for binding in self.of(origin).bindings_in(origin.scope) {
                    if let Bound::Function(function) = binding.bound
                        && let function = origin.file.scope(function)
                        && self.fixture_name(function) == Some(current)
                        && !found.contains(&function)
                    {
                        found.push(function);
                    }
                }
            }
        }
        found
    }

    /// The workspace modules that `file` lists in `pytest_plugins`.
    fn plugins(&self, file: File) -> Vec<File> {
        let index = self.outline(file);
        let values =
            index.bindings_named(ScopeId::MODULE, "pytest_plugins").iter().filter_map(|binding| {
                match binding.bound {
                    Bound::Value(value) | Bound::Augmented(value) => Some(value),
                    _ => None,
                }
            });
        let names = values
            .flat_map(|value| index.strings_in(value).0)
            .filter_map(|name| index.string(name));
        names
            .filter_map(|name| self.module_named(file, name))
            .map(|module| module.0)
            .filter(|file| self.is_ours(*file) && paths::is_python(file.path(self.db)))
            .collect()
    }

    /// The fixtures called `name` that take the nearest one's place when `function` serves a
    /// subclass or another module. `None` if only a search could tell.
    fn overriding_fixtures(&self, function: ScopeRef, name: &str) -> Option<Vec<ScopeRef>> {
        let class = self.of(function).class_of(function.scope).map(|it| function.file.scope(it));
        if class.is_none() && self.is_test(function) {
            return Some(Vec::new());
        }
        if self.effort.get() < Effort::Flow {
            return None;
        }
        let nearest = |place: ScopeRef| {
            self.fixture_functions(place, name).into_iter().find(|fixture| *fixture != function)
        };
        if let Some(class) = class {
            let heirs = self.subclasses(class).unwrap_or_default();
            return Some(heirs.iter().copied().filter_map(nearest).collect());
        }
        // A fixture that requests its own name gets the one further out, never a nearer one.
        let Some(own) = self.fixture_name(function).filter(|own| *own != name) else {
            return Some(Vec::new());
        };
        let feeds_it = |fixture: &ScopeRef| {
            self.fixture_name(*fixture) == Some(name)
                && self.fixture_functions(*fixture, own).contains(&function)
        };
        let files = self.search(name).unwrap_or_default().iter();
        let scopes =
            files.flat_map(|&file| self.index(file).scope_ids().map(move |it| file.scope(it)));
        Some(scopes.filter(feeds_it).collect())
    }

    /// What pytest passes for the parameter `name`, if it is pytest that calls `function`.
    pub(super) fn injected(&self, function: ScopeRef, name: &str) -> Option<Values> {
        if self.requests_fixture(function, name) {
            let nearest = self
                .fixture_functions(function, name)
                .into_iter()
                .find(|fixture| *fixture != function);
            let given = |fixture: ScopeRef| {
                let result = self.result(fixture);
                if self.index(fixture.file)[fixture.scope].is_generator
                    || self.of(fixture)[fixture.scope].is_async
                {
                    self.elements(&result)
                } else {
                    result
                }
            };
            let overriding = match self.overriding_fixtures(function, name) {
                Some(fixtures) => fixtures.into_iter().map(given).collect(),
                None => Values::unknown(),
            };
            return Some(nearest.map_or_else(Values::unknown, given).with(overriding));
        }
        let (mark, position) =
            self.is_test(function).then(|| self.parametrized(function, name))??;
        let rows = self.elements(&self.eval(mark.file.node(self.at(mark).argument(
            mark.node,
            1,
            "argvalues",
        )?)));
        Some(match position {
            Some(position) => rows.then(|row: &Value| self.item(row, position)),
            // With one name, a row is the value itself, unless `pytest.param` wraps it.
            None => rows.then(|row| match row {
                Value::Collection(crate::index::Container::Tuple, parts) if parts.len() == 1 => {
                    parts[0].clone()
                }
                _ => row.clone().into(),
            }),
        })
    }
}
