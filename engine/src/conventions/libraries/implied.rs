//! Classes and calls that take all the names of their subject, and so spell none.

use ruff_python_ast::name::Name;

use super::super::block;
use super::conditions::Defined;
use super::definitions::published;
use super::respelled::Respelled;
use super::uses::applies;
use crate::flow::Effort;
use crate::judge::{Judge, records};
use crate::libraries::{Entry, Use, catalog, fill};
use crate::names::ScopeRef;
use crate::scan::occurrences;

/// The last names of the calls that may take the target, if it is a record's, without naming it.
pub(super) fn callees<'db>(judge: &Judge<'db>) -> Vec<&'db str> {
    let takes_all = |it: &&Entry<Use>| {
        it.arguments.iter().any(|it| it == "...")
            && !judge.family.classes.is_empty()
            && judge.is_in_record_of(it.library)
            && applies(judge, it)
    };
    let uses = catalog(judge.db).uses.iter().filter(takes_all);
    uses.flat_map(|it| it.methods.iter().chain(it.call.last_names())).collect()
}

/// A block on each such class and call of the judge's file.
pub(super) fn sites(judge: &Judge) -> Vec<Respelled> {
    [classes(judge), calls(judge)].concat()
}

/// The calls like `values()`, where the objects are seen to have the target.
fn calls(judge: &Judge) -> Vec<Respelled> {
    let index = judge.index;
    let site = |callee| {
        let spots = judge.spots_in_call(judge.here(index.call_of(callee)?), "...");
        let spot = spots.iter().find(|it| applies(judge, it.usage))?;
        let verdict = judge.checked(|| {
            let owners = judge
                .flow
                .with_effort(Effort::File(judge.file), || judge.owners_at(spot, "", judge.name));
            let has_it = owners.any(|it| it.class().is_some_and(|it| judge.is_member_of(it)));
            let why = fill(spot.usage.why.as_deref()?, judge.name, |_| None)?;
            has_it.is_seen().then(|| block(why).in_form(None).by_rule(spot.usage.library))
        })?;
        Some(Respelled { range: index[callee].focus(), node: None, verdict, new: Name::empty() })
    };
    callees(judge).into_iter().flat_map(|it| index.nodes_named(it)).filter_map(site).collect()
}

/// The classes that have an option like `fields = "__all__"`.
fn classes(judge: &Judge) -> Vec<Respelled> {
    let (names, index, mut found) = (&judge.names, judge.index, Vec::new());
    if published(judge.db, judge.subject).is_empty() {
        return found;
    }
    let is_ours = |class| {
        judge.is_member_of(class) || Defined::all(judge).iter().any(|it| it.scope() == Some(class))
    };
    for usage in catalog(judge.db).uses.iter().filter(|it| {
        !it.implied_by.is_empty()
            && (it.names == "class") == judge.family.classes.is_empty()
            && applies(judge, it)
    }) {
        let classes = index.classes().map(|it| judge.file.scope(it));
        for class in classes.filter(|&it| {
            names.has_base(it, &usage.in_class) && names.owners(it, judge.name).is_empty()
        }) {
            let (Some(option), Some(title)) = (
                usage.implied_by.iter().find_map(|it| names.option(class, it)),
                index[class.scope].name,
            ) else {
                continue;
            };
            if usage.without.iter().any(|it| {
                names.inherited_option(class, it).is_some_and(|it| names.in_workspace(it.file))
            }) {
                continue;
            }
            let is_listed = index
                .strings_in(option.node)
                .0
                .iter()
                .any(|&it| index.string(it) == Some(judge.name));
            let verdict = judge.checked(|| {
                let has_it = judge.flow.subjects(class).any(|it| it.class().is_some_and(is_ours));
                let why = fill(usage.why.as_deref()?, judge.name, |_| None)?;
                // A method that stands in for the option may give any class that it names.
                let mut methods =
                    usage.implied_by.iter().flat_map(|it| names.defined_in(class, it));
                let is_named = |method: ScopeRef| {
                    let mut titles = records(judge.db, judge.subject)
                        .iter()
                        .filter_map(|it| names.for_scope(it.0).scope_name(it.0.scope));
                    titles.any(|it| {
                        occurrences(index.text(index[method.scope].range), it).next().is_some()
                    })
                };
                (option.file == judge.file
                    && !is_listed
                    && (has_it.is_seen() || methods.any(is_named)))
                .then(|| block(why).in_form(None).by_rule(usage.library))
            });
            found.extend(verdict.map(|verdict| Respelled {
                range: index[title].range,
                node: None,
                verdict,
                new: Name::empty(),
            }));
        }
    }
    found
}
