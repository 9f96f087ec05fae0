//! The library boundary: a library that the target's owner derives from, or is handed to, may use
//! any name that its own code spells.

use ruff_python_ast::name::Name;
use rustc_hash::FxHashSet;

use super::definitions::is_unused;
use super::handover::{Receiver, handed_by_name, misses_a_library, receivers, unreadable};
use super::library_code::{Library, knows, library_of, line_using, spells};
use super::reach::descendants;
use super::travels::uses_of_class;
use super::{Exposed, module_escapes};
use crate::budget::Limit;
use crate::db::{Db, File, Place};
use crate::facts::operations_within;
use crate::family::Subject;
use crate::flow::{Effort, Sink, Truth, Unknown, annotation_mentions};
use crate::index::{Ctx, Kind, facts};
use crate::judge::Judge;
use crate::models::standard::{BAGS, PROTOCOL_MEMBERS};
use crate::names::{NodeRef, ScopeRef, compiled_has, declared_in_library, imported_packages};
use crate::pack::path;
use crate::scan::{Among, Word, files_with};
use crate::workspace::Module;

/// The target's classes and their subclasses, with all their ancestors.
fn relatives(judge: &Judge) -> Vec<ScopeRef> {
    let classes = judge.family.classes.iter().chain(descendants(judge.db, judge.subject));
    let mut seen = FxHashSet::default();
    classes
        .flat_map(|&it| judge.names.ancestry(it).order.clone())
        .filter(|it| seen.insert(*it))
        .collect()
}

/// How much it counts that the library of `class` is seen to go by names. A model says where a
/// record's takes them out of other text, so only a name by itself is left in doubt.
pub(super) fn as_seen(judge: &Judge, class: ScopeRef) -> Truth {
    let is_listed =
        judge.names.described(class).iter().any(|(_, it)| it.record && !it.members.is_empty());
    if is_listed { Truth::UNTRACED } else { Truth::Yes }
}

/// A library's base class that reads or sets attributes by keys which are not its own.
pub(super) fn reflective_base(judge: &Judge) -> Option<Exposed> {
    let names = &judge.names;
    let is_reflective = |base: ScopeRef| match base.file.place(judge.db) {
        Place::Workspace => false,
        Place::Stdlib => {
            BAGS.contains(&&*names.title(base))
                || names.is_enum(base)
                || names.title(base) == "Structure"
        }
        Place::Installed => {
            let index = names.index(base.file);
            operations_within(judge.db, base.file, base.scope)
                .any(|it| it.computed_key(index).is_some())
        }
    };
    let classes = || judge.family.classes.iter().chain(descendants(judge.db, judge.subject));
    let place = |class: ScopeRef, truth| {
        let at = names.place(class.file.node(names.for_scope(class)[class.scope].name?));
        Some(Exposed { place: format!("{at} (in a base of that class)"), truth })
    };
    let seen =
        classes().find(|&&class| names.ancestry(class).order.iter().any(|&it| is_reflective(it)));
    let unread = || classes().find(|&&class| !names.ancestry(class).unresolved.is_empty());
    seen.and_then(|&class| place(class, as_seen(judge, class)))
        .or_else(|| place(*unread()?, Truth::UNTRACED))
}

/// Why a library may use the target that `owner` defines, by its name.
pub(super) fn uses_target(judge: &Judge, owner: ScopeRef) -> Option<String> {
    #[salsa::tracked]
    fn of_family<'db>(
        db: &'db dyn Db,
        subject: Subject<'db>,
        file: File,
    ) -> Result<Option<String>, Limit> {
        let judge = &Judge::new(db, subject, file);
        judge.flow.checked(|| match () {
            () if !judge.family.classes.is_empty() => uses_member(judge),
            () if judge.family.is_global => uses_variable(judge),
            () => judge.family.functions.iter().find_map(|&it| passes_keyword(judge, it)),
        })
    }
    // One block for the family is one decision.
    let first = judge.family.scopes().find(|it| judge.names.in_workspace(it.file))?;
    (first == owner)
        .then(|| judge.flow.found(of_family(judge.db, judge.subject, judge.file).clone()))?
}

fn imported(db: &dyn Db) -> impl Iterator<Item = Library> {
    imported_packages(db).iter().cloned().map(Library::Installed)
}

/// Whether the target looks to be there for a library, which counts where that cannot be read.
fn is_hook(judge: &Judge) -> bool {
    PROTOCOL_MEMBERS.contains(&judge.name) || is_unused(judge.db, judge.subject)
}

fn uses_member(judge: &Judge) -> Option<String> {
    let (names, name) = (&judge.names, judge.name);
    let has = |member| judge.family.classes.iter().any(|&it| !names.owners(it, member).is_empty());
    if name == "keys" && has("__getitem__") {
        return Some(
            "`dict` and `**` take whatever has `keys` and `__getitem__` for a mapping".to_owned(),
        );
    }
    // If no library knows the name, it does not matter where the owner goes.
    let bases = judge.family.classes.iter().flat_map(|&it| names.ancestry(it).order.clone());
    let mut libraries = bases
        .filter_map(|it| library_of(judge.db, it.file))
        .chain(imported(judge.db))
        .chain([Library::Standard(None)]);
    if !(is_hook(judge)
        || declared_in_library(judge.db, name.into(), false).is_some()
        || libraries.any(|it| knows(judge.db, &it, name)))
    {
        return None;
    }
    let relatives = relatives(judge);
    let by_base = |&base: &ScopeRef| {
        let (library, title) = (library_of(judge.db, base.file)?, names.title(base));
        let line = line_using(judge, &library, name, false, &relatives)?;
        Some(format!("the library of the base `{title}` uses `{name}` at {line}"))
    };
    let roots = judge.family.classes.iter().filter(|&&class| names.introduces(class, name));
    relatives.iter().find_map(by_base).or_else(|| by_unreadable_base(judge, &relatives)).or_else(
        || {
            let mut sinks: Vec<_> =
                roots.flat_map(|it| uses_of_class(judge.db, it.file, it.scope)).copied().collect();
            let ours = relatives.iter().filter(|it| names.in_workspace(it.file));
            if sinks.iter().all(|it| !matches!(it, Sink::Lost(Unknown::Limit(_)))) {
                sinks.extend(
                    ours.filter(|&&it| judge.is_member_of(it))
                        .flat_map(|&it| handed_by_name(judge, it)),
                );
            }
            at_boundary(judge, &sinks, &relatives)
        },
    )
}

/// A base cannot be read if it does not resolve, or if its package lacks modules that are imported.
fn by_unreadable_base(judge: &Judge, relatives: &[ScopeRef]) -> Option<String> {
    let names = &judge.names;
    let unresolved = relatives
        .iter()
        .filter(|&&it| !judge.family.has_scope(it) && names.ancestry(it).misses_an_import)
        .flat_map(|&it| names.ancestry(it).unresolved.clone());
    let mut unread = unresolved.filter(|base| {
        !judge.name.starts_with('_')
            && !names.base_lacks(base, judge.name)
            && compiled_has(judge.db, base.clone(), judge.name.into()) != Some(false)
    });
    if let Some(base) = unread.next().filter(|_| {
        is_hook(judge) && judge.family.classes.iter().all(|&it| names.record(it).is_none())
    }) {
        return Some(unreadable(judge.name, &base));
    }
    relatives.iter().filter(|it| it.file.place(judge.db) == Place::Installed).find_map(|base| {
        let package = path::top(&Module(base.file).name(judge.db)).to_owned();
        let is_missing = |id| {
            let import = names.written_path(judge.file, id, usize::MAX);
            path::top(&import) == package && names.import_source(judge.file, id).is_none()
        };
        (judge.index.import_ids().any(is_missing) && is_unused(judge.db, judge.subject))
            .then(|| unreadable(judge.name, &package))
    })
}

/// A module is handed over as a value, or by its dotted name.
fn uses_variable(judge: &Judge) -> Option<String> {
    let is_a_variable = judge.family.modules().next().is_none();
    (is_a_variable && module_escapes(judge.db, judge.subject))
        .then(|| at_boundary(judge, &[Sink::Lost(Unknown::Untraced)], &[]))?
}

/// The reads of `name` that do not call it, and so may hand it on, and whether any does call it.
#[salsa::tracked]
fn mentions<'db>(db: &'db dyn Db, word: Word<'db>) -> (Vec<NodeRef>, bool) {
    let name = word.text(db);
    let (mut values, mut is_called) = (Vec::new(), false);
    for &file in files_with(db, name, Among::Code) {
        let index = facts(db, file);
        for node in index.nodes_named(name) {
            if matches!(
                index[node].kind,
                Kind::Name { ctx: Ctx::Load, .. } | Kind::Attr { ctx: Ctx::Load, .. }
            ) {
                is_called |= index.call_of(node).is_some();
                values.extend(index.call_of(node).is_none().then(|| file.node(node)));
            }
        }
    }
    (values, is_called)
}

/// A library that calls `function` may pass the target by its name.
///
/// ```python
/// @receiver(post_save)
/// def audit(sender, instance, **kwargs): ...
/// ```
fn passes_keyword(judge: &Judge, function: ScopeRef) -> Option<String> {
    let (names, index) = (&judge.names, judge.names.for_scope(function));
    let class = index.class_of(function.scope).map(|it| function.file.scope(it));
    let method = index.scope_name(function.scope)?;
    let ancestors = class.map(|it| names.ancestry(it).order.clone()).unwrap_or_default();
    let by_base = |base: &ScopeRef| {
        let library = library_of(judge.db, base.file).filter(|_| !method.starts_with("__"))?;
        line_using(judge, &library, method, false, &ancestors)?;
        let line = line_using(judge, &library, judge.name, true, &[])?;
        Some(format!(
            "the library of the base `{}` calls `{method}`, and passes `{}` at {line}",
            names.title(*base),
            judge.name
        ))
    };
    ancestors.iter().find_map(by_base).or_else(|| {
        let called = class.filter(|_| method == "__init__").unwrap_or(function);
        let title = index.scope_name(called.scope)?;
        let (values, is_called) = mentions(judge.db, Word::new(judge.db, Name::new(title)));
        let (mut sinks, is_called) = (Vec::new(), *is_called);
        for &value in values {
            let is_it = judge
                .flow
                .with_effort(Effort::Local, || judge.flow.eval(value))
                .any(|it| it.definition() == Some(called));
            if is_it.is_possible() {
                sinks.extend(judge.flow.with_effort(Effort::Flow, || judge.flow.trace(value)));
            }
        }
        sinks.extend(handed_by_name(judge, called));
        let by_sink = |sink: &Sink| match *sink {
            Sink::Library { at, argument } => {
                receivers(judge, at, argument).into_iter().find_map(|it| match it {
                    Receiver::Library(library @ Library::Installed(_), _) => {
                        let line = line_using(judge, &library, judge.name, true, &[])?;
                        Some(format!(
                            "{} hands `{method}` to a library, which passes `{}` at {line}",
                            names.place(at),
                            judge.name
                        ))
                    }
                    Receiver::Unreadable(package) if !is_called && misses_a_library(judge) => {
                        Some(unreadable(method, &package))
                    }
                    _ => None,
                })
            }
            Sink::Lost(cause @ Unknown::Limit(_)) => {
                let mut libraries = imported(judge.db);
                if libraries.any(|it| line_using(judge, &it, judge.name, true, &[]).is_some())
                    || (!is_called && misses_a_library(judge))
                {
                    judge.flow.assume_nothing(cause);
                }
                None
            }
            _ => None,
        };
        sinks.iter().find_map(by_sink)
    })
}

/// Why a library that one of `sinks` hands the owner to may use the target.
fn at_boundary(judge: &Judge, sinks: &[Sink], relatives: &[ScopeRef]) -> Option<String> {
    let (names, name) = (&judge.names, judge.name);
    let is_unused = || is_unused(judge.db, judge.subject);

    // A key such as `"get_" + field` fits too many names to count for every object that comes by.
    let spelling = |library: &Library| {
        line_using(judge, library, name, false, relatives)
            .filter(|_| spells(judge.db, library, name) || is_hook(judge))
    };
    let handed = |at: NodeRef, receiver: Receiver| {
        let (library, annotations) = match receiver {
            Receiver::Unreadable(package) => {
                return (is_hook(judge) && misses_a_library(judge))
                    .then(|| unreadable(judge.name, &package));
            }
            Receiver::Library(library, annotations) => (library, annotations),
        };
        let mentions: Vec<_> =
            annotations.iter().flatten().flat_map(|&it| annotation_mentions(names, it)).collect();
        let asks = mentions
            .iter()
            .filter_map(|(_, class)| *class)
            .find(|&it| !names.owners(it, name).is_empty());
        // The standard library's stubs say all that it asks of a value, except where they say `Any`.
        let is_standard = matches!(library, Library::Standard(_));
        let is_vague = !is_standard
            || annotations.contains(&None)
            || mentions.iter().any(|(it, _)| *it == "Any");
        let how = match asks {
            Some(class) => format!("asks for a `{}`, which has `{name}`", names.title(class)),
            None if is_vague && is_standard && PROTOCOL_MEMBERS.contains(&name) => {
                format!("may use its `{name}`")
            }
            None => format!("uses `{name}` at {}", is_vague.then(|| spelling(&library))??),
        };
        Some(format!("{} hands the target's owner to a library that {how}", names.place(at)))
    };

    let by_sink = |sink: &Sink| match *sink {
        Sink::Library { at, argument } => {
            receivers(judge, at, argument).into_iter().find_map(|it| handed(at, it))
        }
        Sink::Unpacked(at) if name == "keys" => {
            Some(format!("{} unpacks the target's owner, by its `keys`", names.place(at)))
        }
        _ => None,
    };
    sinks.iter().find_map(by_sink).or_else(|| {
        let cause = Sink::loss(sinks)?;
        if let Unknown::Limit(_) = cause {
            // With more effort it could have been seen to reach any library.
            let is_spelled = || {
                imported(judge.db)
                    .chain([Library::Standard(None)])
                    .any(|it| spelling(&it).is_some())
            };
            if declared_in_library(judge.db, name.into(), false).is_some()
                || is_spelled()
                || (is_hook(judge) && misses_a_library(judge))
            {
                judge.flow.assume_nothing(cause);
            }
            return None;
        }
        let line = is_unused().then(|| imported(judge.db).find_map(|it| spelling(&it)))??;
        Some(format!(
            "nothing in the workspace uses `{name}`, and its owner may reach the library that \
             does at {line}"
        ))
    })
}
