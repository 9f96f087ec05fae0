//! Which pytest fixture a parameter requests.

use ruff_python_ast::name::Name;

use super::imports::Symbols;
use super::{Former, Names, NodeRef, ScopeRef, Symbol};
use crate::db::{Db, File, Place};
use crate::index::{Binding, Bound, ImportForm, Index, Kind, NodeId, ScopeId, ScopeKind};
use crate::workspace::{is_file, paths, source};

/// The `@fixture` decorator of `function`. The name is distinctive enough not to be resolved.
fn fixture_decorator(index: &Index, function: ScopeId) -> Option<NodeId> {
    let is_fixture = |&decorator: &NodeId| {
        matches!(index.callee_name(decorator), Some("fixture" | "yield_fixture"))
    };
    index[index[function].decorators].iter().copied().find(is_fixture)
}

/// The fixtures that a module or a class defines, each with its name.
#[salsa::tracked]
fn fixtures_in(db: &dyn Db, file: File, scope: ScopeId) -> Vec<(Name, ScopeId)> {
    let names = Names::without_offsets(db, Former::NONE);
    let fixture = |binding: &Binding| match binding.bound {
        Bound::Function(it) => Some((names.fixture_name(file.scope(it))?.into(), it)),
        _ => None,
    };
    names.for_scope(file.scope(scope)).bindings_in(scope).iter().filter_map(fixture).collect()
}

/// Whether the option `python_files`, in pytest's settings above `file`, makes it a test.
#[salsa::tracked(returns(copy))]
fn is_collected_by_option(db: &dyn Db, file: File) -> bool {
    const SETTINGS: [&str; 6] =
        ["pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg"];
    let path = file.path(db);
    let all = paths::ancestors(path).flat_map(|folder| SETTINGS.map(|it| paths::join(folder, it)));
    all.filter(|it| is_file(db, it)).any(|it| {
        let lines = source(db, db.file(Place::Workspace, &it)).text().lines();
        let mut lines = lines.skip_while(|it| !it.trim_start().starts_with("python_files"));
        let value =
            lines.next().into_iter().chain(lines.take_while(|it| it.starts_with([' ', '\t'])));
        let mut globs = value.flat_map(|it| it.split([' ', '\t', '=', ',', '[', ']', '"', '\'']));
        globs.any(|it| crate::libraries::fits(paths::name(it), paths::name(path)))
    })
}

impl Names<'_> {
    /// The name under which `function` is a fixture.
    pub(crate) fn fixture_name(&self, function: ScopeRef) -> Option<&str> {
        let index = self.for_scope(function);
        match index.keyword(fixture_decorator(index, function.scope)?, "name") {
            Some(explicit) => index.string(explicit),
            None => index.scope_name(function.scope),
        }
    }

    pub(crate) fn is_test(&self, function: ScopeRef) -> bool {
        let index = self.for_scope(function);
        index.scope_name(function.scope).is_some_and(|name| name.starts_with("test"))
            && index.enclosing_function(index[function.scope].parent).is_none()
            && (paths::is_test(function.file.path(self.db))
                || index.name_id("pytest").is_some()
                || is_collected_by_option(self.db, function.file))
    }

    /// Whether pytest fills the parameter `name` of `function` from a fixture.
    pub(crate) fn requests_fixture(&self, function: ScopeRef, name: &str) -> bool {
        let index = self.for_scope(function);
        if !(self.is_test(function) || fixture_decorator(index, function.scope).is_some())
            || !self.in_workspace(function.file)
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
        let index = self.for_scope(function);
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
            Some([Binding { bound: Bound::Value(value), .. }]) => *value,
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
        let index = self.for_scope(function);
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
            let index = self.for_scope(*function);
            fixture_decorator(index, function.scope)
                .is_some_and(|decorator| index.keyword(decorator, "name").is_none())
        });
        implicit
            .map(|function| {
                Symbol::In(function.file.scope(self.for_scope(function).owner(function.scope)))
            })
            .collect()
    }

    pub(crate) fn fixture_functions(&self, scope: ScopeRef, name: &str) -> Vec<ScopeRef> {
        let mut holders = Vec::new();
        if let Some(class) = self.for_scope(scope).enclosing_class(scope.scope) {
            holders.extend(
                self.ancestry(scope.file.scope(class))
                    .order
                    .iter()
                    .filter(|class| self.in_workspace(class.file)),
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
            let index = self.for_scope(holder);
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
                let defined = fixtures_in(self.db, origin.file, origin.scope).iter();
                for &(_, function) in defined.filter(|(name, _)| name == current) {
                    if !found.contains(&origin.file.scope(function)) {
                        found.push(origin.file.scope(function));
                    }
                }
            }
        }
        found
    }

    /// The workspace modules that `file` lists in `pytest_plugins`.
    fn plugins(&self, file: File) -> Vec<File> {
        let index = self.interface(file);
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
            .filter(|file| self.in_workspace(*file) && paths::is_python(file.path(self.db)))
            .collect()
    }
}
