//! pytest: fixtures and parameters that are named by strings, and names that it collects.

use super::{Convention, Definition, Literal, block, edit_if};
use crate::index::{Parent, ScopeId, ScopeKind};
use crate::judge::{Findings, Judge, Verdict};
use crate::names::ScopeRef;
use crate::workspace::paths;

/// Names that pytest or unittest look up in a test module or class.
const HOOKS: &[&str] = &[
    "pytestmark",
    "collect_ignore",
    "collect_ignore_glob",
    "setup_module",
    "teardown_module",
    "setup_function",
    "teardown_function",
    "setup_class",
    "teardown_class",
    "setup_method",
    "teardown_method",
    "setUpModule",
    "tearDownModule",
    "load_tests",
];

pub(super) struct Pytest;

fn is_collected(path: &str) -> bool {
    paths::is_test(path) || paths::name(path) == "conftest.py"
}

impl Convention for Pytest {
    fn rule(&self) -> &'static str {
        "pytest"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let index = judge.index;
        let (call, function) = site.call().filter(|_| index.is_plain(site.node))?;
        let argument = Some(index.or_its_sequence(site.node));
        match function {
            "parametrize"
                if index.argument(call, 0, "argnames") == argument
                    || index.keyword(call, "indirect") == argument =>
            {
                let tests =
                    index.scope_ids().map(|scope| judge.file.scope(scope)).filter(|&test| {
                        judge.names.is_test(test)
                            && judge.names.parametrize_marks(test).contains(&call)
                    });
                // A name that the test does not take overrides a fixture that it uses through
                // others.
                let filled = |test: ScopeRef| {
                    if index.param(test.scope, judge.name).is_some() {
                        judge.names.origins(test, judge.name)
                    } else {
                        judge.names.fixtures(test, judge.name)
                    }
                };
                Some(judge.symbols(&tests.flat_map(filled).collect::<Vec<_>>()))
            }
            "usefixtures" | "getfixturevalue" | "lazy_fixture" | "lf" if site.is_whole() => {
                let scope = if let Parent::Decorator(decorated) = index[call].parent {
                    decorated
                } else {
                    index[call].scope
                };
                // One that is not visible from here may be a plugin's, and so the target.
                let fixtures = judge.names.fixtures(judge.file.scope(scope), judge.name);
                let is_a_fixture = |owner| {
                    judge
                        .names
                        .defined_in(owner, judge.name)
                        .into_iter()
                        .any(|it| judge.names.fixture_name(it) == Some(judge.name))
                };
                let is_unseen =
                    judge.names.fixture_functions(judge.file.scope(scope), judge.name).is_empty()
                        && judge
                            .family
                            .scopes()
                            .any(|it| is_a_fixture(it) && !is_collected(it.file.path(judge.db)));
                Some(match is_unseen {
                    true => block(
                        "no `conftest.py` above this defines the fixture, so it may be the target",
                    ),
                    false => edit_if(fixtures.iter().any(|fixture| judge.family.has(fixture))),
                })
            }
            _ => None,
        }
    }

    fn contract(&self, judge: &Judge, definition: &Definition) -> Option<String> {
        let (index, name, owner) = (judge.index, judge.name, definition.owner);
        let is_test_case =
            |class| judge.names.derives_from_library(class, |_, base| base.ends_with("TestCase"));
        if index[owner.scope].kind == ScopeKind::Function {
            let is_hook = index
                .scope_name(owner.scope)
                .is_some_and(|function| function.starts_with("pytest_"))
                && index.param(owner.scope, name).is_some();
            let is_requested = judge.names.requests_fixture(owner, name)
                && !index
                    .class_of(owner.scope)
                    .is_some_and(|class| is_test_case(judge.file.scope(class)));
            return (is_hook || is_requested)
                .then(|| format!("pytest fills this parameter by the name `{name}`"));
        }
        let is_in_test = is_collected(judge.file.path(judge.db))
            || definition.class(judge).is_some_and(is_test_case);
        if (is_in_test && HOOKS.contains(&name))
            || (name.starts_with("pytest_")
                && (owner.scope == ScopeId::MODULE || definition.defined.is_some()))
        {
            return Some(format!("the test runner looks up `{name}` by its name"));
        }
        let defined = definition
            .defined
            .filter(|&defined| is_in_test && judge.names.fixture_name(defined).is_none())?;
        let is_class = index[defined.scope].kind == ScopeKind::Class;
        let prefix = if is_class { "Test" } else { "test" };
        (name.starts_with(prefix)
            && !definition.new.starts_with(prefix)
            && !(is_class && is_test_case(defined)))
        .then(|| format!("without the prefix `{prefix}`, the test runner no longer collects this"))
    }

    /// A plugin's fixture is seen everywhere, and a fixture may request one from a folder below it.
    fn unspelled(&self, judge: &Judge, findings: &mut Findings) {
        let (index, name, db) = (judge.index, judge.name, judge.db);
        let is_fixture = |owner: &ScopeRef| {
            judge
                .names
                .defined_in(*owner, name)
                .into_iter()
                .any(|function| judge.names.fixture_name(function) == Some(name))
        };
        for owner in
            judge.family.scopes().filter(|owner| owner.scope == ScopeId::MODULE).filter(is_fixture)
        {
            let is_below =
                paths::below(owner.file.path(db), paths::parent(judge.file.path(db))).is_some();
            for function in index.scope_ids().map(|scope| judge.file.scope(scope)) {
                if let Some(param) = index.param(function.scope, name)
                    && (!is_collected(owner.file.path(db))
                        || (is_below && judge.names.fixture_name(function).is_some()))
                    && judge.names.requests_fixture(function, name)
                    && judge.names.fixture_functions(function, name).is_empty()
                {
                    findings.sites.push((
                        index[param.node].range,
                        block(
                            "this requests a fixture that no `conftest.py` above it defines, and \
                             may get the target",
                        )
                        .in_form(None),
                    ));
                }
            }
        }
    }
}
