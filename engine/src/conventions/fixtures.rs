//! Which fixture, or which parameter of a test, a name means.

use super::{Convention, Definition, Literal, block, edit_if};
use crate::db::Db;
use crate::index::{NodeId, Parent, ScopeId, file_index};
use crate::judge::{Findings, Judge, Verdict};
use crate::libraries::catalog;
use crate::names::ScopeRef;
use crate::scan::{Among, files_with};
use crate::workspace::paths;

pub(super) struct Fixtures;

fn is_collected(path: &str) -> bool {
    paths::is_test(path) || paths::name(path) == "conftest.py"
}

/// The scopes that define the target as a fixture.
fn owners<'a>(judge: &'a Judge) -> impl Iterator<Item = ScopeRef> + 'a {
    let is_fixture = |function| judge.names.fixture_name(function) == Some(judge.name);
    judge
        .family
        .scopes()
        .filter(move |&it| judge.names.defined_in(it, judge.name).into_iter().any(is_fixture))
}

fn is_fixture(judge: &Judge) -> bool {
    owners(judge).next().is_some()
}

/// The verdict for the name as that of a fixture, which `at` requests.
pub(super) fn requested(judge: &Judge, at: NodeId) -> Option<Verdict> {
    let (db, index) = (judge.db, judge.index);
    let scope = if let Parent::Decorator(decorated) = index[at].parent {
        decorated
    } else {
        index[at].scope
    };
    let scope = judge.file.scope(scope);
    // One that is not visible from here may be a plugin's, or be meant for tests elsewhere.
    let is_unseen = judge.names.fixture_functions(scope, judge.name).is_empty()
        && owners(judge).any(|it| {
            !is_collected(it.file.path(db))
                || scope.scope == ScopeId::MODULE
                || !paths::is_test(judge.file.path(db))
        });
    Some(match is_unseen {
        true => block("no `conftest.py` above this defines the fixture, so it may be the target"),
        false => {
            edit_if(judge.names.fixtures(scope, judge.name).iter().any(|it| judge.family.has(it)))
        }
    })
}

/// The verdict for the name as that of a fixture, which a setting requests for every test.
pub(super) fn for_every_test(judge: &Judge) -> Option<Verdict> {
    is_fixture(judge).then(|| match judge.is_alone_in_workspace() {
        true => edit_if(true),
        false => {
            block("each test gets its own nearest fixture of this name, which may be the target")
        }
    })
}

/// The verdict for the name as one of the parameters that `call` gives values for.
pub(super) fn parametrized(judge: &Judge, call: NodeId) -> Option<Verdict> {
    let (index, names) = (judge.index, &judge.names);
    let tests = index.scope_ids().map(|scope| judge.file.scope(scope));
    let tests: Vec<_> = tests
        .filter(|&it| names.is_test(it) && names.parametrize_marks(it).contains(&call))
        .collect();
    // A name that the test does not take overrides a fixture that it uses through others.
    let filled = |&test: &ScopeRef| match index.param(test.scope, judge.name) {
        Some(_) => names.origins(test, judge.name),
        None => names.fixtures(test, judge.name),
    };
    if tests.is_empty() {
        requested(judge, call)
    } else {
        Some(judge.symbols(&tests.iter().flat_map(filled).collect::<Vec<_>>()))
    }
}

/// Whether any call requests a fixture by a name that it does not spell.
#[salsa::tracked(returns(copy))]
fn has_computed_requests(db: &dyn Db) -> bool {
    let uses = catalog(db).uses.iter().filter(|it| it.names == "fixture");
    uses.flat_map(|it| it.call.last_names()).any(|function| {
        files_with(db, function, Among::Code).iter().map(|&it| file_index(db, it)).any(|index| {
            let mut calls =
                index.nodes_named(function).into_iter().filter_map(|it| index.call_of(it));
            calls.any(|it| index.positional(it, 0).is_some_and(|it| index.string(it).is_none()))
        })
    })
}

impl Convention for Fixtures {
    fn rule(&self) -> &'static str {
        "pytest"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        (site.is_whole() && is_fixture(judge) && has_computed_requests(judge.db))
            .then(|| block("fixtures are requested by computed names, and this may become one"))
    }

    fn contract(&self, judge: &Judge, Definition { owner, .. }: &Definition) -> Option<String> {
        let is_test_case = |class| {
            judge
                .names
                .derives_from_library(judge.file.scope(class), |_, base| base.ends_with("TestCase"))
        };
        (judge.index.param(owner.scope, judge.name).is_some()
            && judge.names.requests_fixture(*owner, judge.name)
            && !judge.index.class_of(owner.scope).is_some_and(is_test_case))
        .then(|| format!("pytest fills this parameter by the name `{}`", judge.name))
    }

    /// A plugin's fixture is seen everywhere, a fixture may request one from a folder below it, and
    /// a test may request one that only a subclass has.
    fn unspelled(&self, judge: &Judge, findings: &mut Findings) {
        let (index, names, name, db) = (judge.index, &judge.names, judge.name, judge.db);
        for owner in owners(judge) {
            let path = owner.file.path(db);
            let is_below = paths::below(path, paths::parent(judge.file.path(db))).is_some();
            let may_reach = |function: ScopeRef| match owner.scope {
                ScopeId::MODULE => {
                    (!is_collected(path) || (is_below && names.fixture_name(function).is_some()))
                        && names.fixture_functions(function, name).is_empty()
                }
                _ => {
                    index
                        .class_of(function.scope)
                        .is_some_and(|it| names.derives(owner, judge.file.scope(it)))
                        && !names.fixtures(function, name).iter().any(|it| judge.family.has(it))
                }
            };
            for function in index.scope_ids().map(|scope| judge.file.scope(scope)) {
                if let Some(param) = index.param(function.scope, name)
                    && names.requests_fixture(function, name)
                    && may_reach(function)
                {
                    let why = "this requests a fixture that is not visible from here, and may get the target";
                    findings.sites.push((index[param.node].range, block(why).in_form(None)));
                }
            }
        }
    }
}
