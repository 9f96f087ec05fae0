//! One rule for all reflection.
//!
//! If the target's owner may reach an operation by name whose key may spell the old or the new
//! name, the run blocks: at the operation if the key is built there, and otherwise at each spelling
//! of the name that is not proved to end elsewhere. A library that the owner derives from, or is
//! handed to, is such an operation, whose keys are the names that its code uses.

mod data_files;
mod definitions;
mod fate;
mod handover;
mod imports;
mod keys;
mod libraries;
mod library_code;
mod listings;
mod outside;
mod printed;
mod reach;
mod spelled_paths;
mod spellings;
mod standing;
mod travels;
mod unpacking;

pub(crate) use data_files::{in_text, is_renyms_own};
pub(crate) use definitions::at_definition;
pub(crate) use handover::paths_ending_in;
pub(crate) use listings::{module_listing, trims_its_slots};
pub(crate) use outside::{has_several_words, seen_from_outside};
pub(crate) use printed::{in_docstring, is_doctest_output};
pub(crate) use reach::descendants;
pub(crate) use spellings::{goes_out_of_sight, in_keyword, in_string};
pub(crate) use travels::{may_be_scanned, module_escapes};
pub(crate) use unpacking::{callables, is_set_as};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Findings, Judge, Verdict};
use crate::db::{Db, File};
use crate::facts::{Operation, files_operating, operations, outside_stores};
use crate::family::{Subject, family};
use crate::flow::{Truth, Unknown};
use crate::index::file_index;
use crate::models::readers::LOADERS;
use crate::models::{Action, words_for};
use crate::names::{Names, NodeRef};
use crate::scan::{Among, files_with};
use crate::workspace::{Module, paths};
use reach::reach;

/// The ways in which a string and the target's name can meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Channel {
    /// A string becomes a name: `getattr(owner, key)`, `import_module(key)`.
    Lookup,
    /// A string becomes a keyword: `function(**mapping)`.
    Unpacking,
    /// The owner's names become strings: `vars(owner)`, `signature(function)`.
    Listing,
    /// The target's own name becomes a string: `target.__name__`.
    OwnName,
    /// A string becomes code: `exec(text)`.
    Code,
}

/// An operation that the target's owner may reach.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Exposed {
    place: String,
    /// Never [`Truth::No`].
    truth: Truth,
}

impl Exposed {
    fn at(names: &Names, at: NodeRef, truth: Truth) -> Self {
        Self { place: names.place(at), truth }
    }
}

impl Channel {
    fn rule(self) -> &'static str {
        match self {
            Self::Lookup => "computed_name",
            Self::Unpacking => "unpacked_key",
            Self::Listing => "namespace",
            Self::OwnName => "own_name",
            Self::Code => "embedded_code",
        }
    }

    /// The block on a spelling that may meet the target at `exposed`. All such share one group.
    fn block(self, Exposed { place, truth }: &Exposed) -> Verdict {
        let mut why = match self {
            Self::Lookup => format!("the lookup at {place} may take this as the target's name"),
            Self::Unpacking => {
                format!("the mapping at {place} may unpack this into the target as a keyword")
            }
            Self::Listing => {
                format!("{place} may list the target by its name, which may be held against this")
            }
            Self::OwnName => {
                format!("{place} may read the target's own name, which may be held against this")
            }
            Self::Code => format!("{place} may run this as code"),
        };
        if let Truth::Unknown(Unknown::Limit(limit)) = truth {
            why += &format!(" (the search stopped at the budget `{limit}`)");
        }
        Verdict::dynamic(why).by_rule(self.rule())
    }
}

/// The files whose operations a spelling can meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Within {
    All,
    /// Those that something imports.
    Imported,
    File(File),
}

impl Within {
    fn holds(self, db: &dyn Db, file: File) -> bool {
        match self {
            Self::All => true,
            Self::Imported => !is_entry_point(db, file),
            Self::File(only) => file == only,
        }
    }
}

/// Whether `file` is a test or a script that nothing imports. Two such share no strings.
#[salsa::tracked(returns(copy))]
fn is_entry_point(db: &dyn Db, file: File) -> bool {
    let (path, module) = (file.path(db), Module(file));
    let stem = paths::name(module.stem(db));
    let is_outside =
        paths::is_test(path) || !crate::workspace::layout(db).is_package(paths::parent(path));
    is_outside
        && stem != "conftest"
        && !module.is_package(db)
        && files_with(db, stem, Among::Code)
            .iter()
            .all(|&user| user == file || !file_index(db, user).imports_name(stem))
}

/// The operation through which a spelling in the judge's file may meet the target.
fn exposed_to(judge: &Judge, channel: Channel) -> Option<Exposed> {
    // A project cannot choose a library's names, and has its own uses for words such as `json` and
    // `url`. So a spelling of one counts only if it is followed to an operation.
    if judge.names.is_following_library() && !has_several_words(judge.name) {
        return None;
    }
    let within = |files| exposed(judge.db, judge.subject, channel, files).clone();
    let path = judge.file.path(judge.db);
    if paths::is_packaging(path) && is_entry_point(judge.db, judge.file) {
        return within(Within::File(judge.file));
    }
    if paths::is_test(path) && is_entry_point(judge.db, judge.file) {
        return stronger(within(Within::File(judge.file)), within(Within::Imported));
    }
    within(Within::All)
}

/// The operation that best shows `channel` to be open for the subject.
#[salsa::tracked]
fn exposed<'db>(
    db: &'db dyn Db,
    subject: Subject<'db>,
    channel: Channel,
    within: Within,
) -> Option<Exposed> {
    let family = family(db, subject);
    let strongest = |actions: &[Action], test: &dyn Fn(&Judge, &Operation) -> Truth| {
        let mut files = files_for(db, subject, actions);
        files.retain(|&file| within.holds(db, file));
        strongest_in(db, subject, files, actions, test)
    };
    let judge = || {
        Some(Judge::new(
            db,
            subject,
            family.scopes().map(|it| it.file).chain(family.modules().map(|it| it.0)).next()?,
        ))
    };
    let found = match channel {
        Channel::Lookup => {
            let actions = [Action::KEYED, &[Action::Import]].concat();
            let found =
                family.is_attribute().then(|| strongest(&actions, &keys::takes_any_string))?;
            stronger(found, judge().and_then(|judge| libraries::reflective_base(&judge)))
                .or_else(|| handover::to_reflection(&judge()?))
        }
        Channel::Unpacking => {
            judge()?.takes_keywords().then(|| unpacking::exposed(db, subject, within))?
        }
        Channel::Listing => {
            let actions = [Action::LISTING, Action::KEYED, &[Action::Signature]].concat();
            let implied = judge().and_then(|judge| listings::implied(&judge));
            implied
                .or_else(|| strongest(&actions, &listings::lists_target))
                .or_else(|| handover::to_reflection(&judge()?))
        }
        Channel::OwnName if reach::definitions(&judge()?).is_empty() => None,
        Channel::OwnName => strongest(&[Action::OwnName], &reach),
        Channel::Code => strongest(&[Action::Evaluate], &keys::runs_any_string),
    };
    tracing::debug!(name = %subject.name(db), ?channel, ?found, "looked for an operation by name");
    found
}

fn stronger(a: Option<Exposed>, b: Option<Exposed>) -> Option<Exposed> {
    if b.as_ref().map(|it| it.truth) > a.as_ref().map(|it| it.truth) { b } else { a }
}

/// The files that may have an operation with one of these `actions` on the subject. Its own come
/// first, since they are the likeliest to end a search.
fn files_for<'db>(db: &'db dyn Db, subject: Subject<'db>, actions: &[Action]) -> Vec<File> {
    let family = family(db, subject);
    let others = if family.only_in.is_some() { &[] } else { files_operating(db, actions) };
    db.warm(others, |db, file| _ = operations(db, *file));
    let mut files: IndexSet<File, FxBuildHasher> = family.scopes().map(|it| it.file).collect();
    files.extend(others);
    files.retain(|&file| operations(db, file).iter().any(|it| actions.contains(&it.action)));
    files.into_iter().collect()
}

/// The first operation for which `test` is seen to hold, or else the first for which it may.
fn strongest<'db>(
    db: &'db dyn Db,
    subject: Subject<'db>,
    actions: &[Action],
    test: impl Fn(&Judge, &Operation) -> Truth,
) -> Option<Exposed> {
    strongest_in(db, subject, files_for(db, subject, actions), actions, test)
}

fn strongest_in<'db>(
    db: &'db dyn Db,
    subject: Subject<'db>,
    files: Vec<File>,
    actions: &[Action],
    test: impl Fn(&Judge, &Operation) -> Truth,
) -> Option<Exposed> {
    let mut best = None;
    for file in files {
        let judge = &Judge::new(db, subject, file);
        for operation in operations(db, file).iter().filter(|it| actions.contains(&it.action)) {
            let truth = judge.flow.checked_truth(|| test(judge, operation));
            if truth.is_seen() {
                return Some(Exposed::at(&judge.names, judge.here(operation.at), truth));
            }
            if truth.is_possible() && best.is_none() {
                best = Some(Exposed::at(&judge.names, judge.here(operation.at), truth));
            }
        }
    }
    best
}

/// The first objection to an operation with one of these `actions`, after the operation's place.
fn objection(
    judge: &Judge,
    actions: &[Action],
    why: impl Fn(&Judge, &Operation) -> Option<String>,
) -> Option<String> {
    files_for(judge.db, judge.subject, actions).into_iter().find_map(|file| {
        let there = &Judge::new(judge.db, judge.subject, file);
        operations(judge.db, file).iter().filter(|it| actions.contains(&it.action)).find_map(
            |operation| {
                let why = judge.flow.found(there.flow.checked(|| why(there, operation)))?;
                Some(format!("{} {why}", there.names.place(there.here(operation.at))))
            },
        )
    })
}

/// The searches that the rule is sure to need for a member, a variable or a module.
pub(crate) fn searches(name: &str) -> Vec<(String, Among)> {
    let actions = [Action::KEYED, Action::LISTING, &[Action::Import, Action::OwnName]].concat();
    let words = words_for(&actions)
        .chain(LOADERS.iter().copied())
        .map(str::to_owned)
        .chain(definitions::other_spellings(name));
    words.map(|word| (word, Among::Code)).chain([(name.to_owned(), Among::Fragments)]).collect()
}

/// The files that may reach the subject without spelling its name.
#[salsa::tracked]
pub(crate) fn files_reaching<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Vec<File> {
    let family = family(db, subject);
    let mut files: Vec<_> =
        callables(db, subject).unpacked.iter().map(|mapping| mapping.file).collect();
    // A file may put another function in the place of the parameter's.
    for &function in family.functions.iter().filter(|_| callables(db, subject).is_named) {
        let name = file_index(db, function.file)
            .scope_name(function.scope)
            .filter(|it| !it.starts_with("__"));
        let replaces = |file: &&File| {
            let index = file_index(db, **file);
            name.is_some_and(|name| {
                !outside_stores(db, **file, name.into()).is_empty()
                    || index.calls_of(crate::models::standard::PATCHERS).next().is_some()
            })
        };
        files.extend(
            name.into_iter().flat_map(|it| files_with(db, it, Among::Code)).filter(replaces),
        );
    }
    if family.is_attribute() {
        let of_modules = family.modules().next().map(|_| Action::Import);
        let actions: Vec<_> =
            Action::KEYED.iter().chain(Action::LISTING).copied().chain(of_modules).collect();
        let is_computed = |file: &File| {
            let mut all = operations(db, *file).iter().filter(|it| actions.contains(&it.action));
            all.any(|it| it.key.is_none_or(|key| !file_index(db, *file).is_plain(key)))
        };
        files.extend(files_for(db, subject, &actions).into_iter().filter(is_computed));
        files.extend(files_with(db, subject.name(db), Among::Fragments));
        let loaders = LOADERS
            .iter()
            .filter(|_| family.is_global)
            .flat_map(|it| files_with(db, it, Among::Code));
        files.extend(
            loaders.filter(|&&it| imports::computed_paths(file_index(db, it)).next().is_some()),
        );
        if of_modules.is_some() {
            files.extend(files_with(db, &format!("{}.py", subject.name(db)), Among::Fragments));
        }
    } else if !family.functions.is_empty() {
        files.extend(files_for(db, subject, &[Action::Namespace]));
    }
    files
}

/// What the judge's file does with the target without spelling its name.
pub(crate) fn unspelled(judge: &Judge, new: &str, findings: &mut Findings) {
    for operation in operations(judge.db, judge.file) {
        let verdict = judge.checked(|| match operation.action {
            Action::Import => imports::at_operation(judge, operation, findings),
            Action::Namespace => listings::at_operation(judge, operation),
            Action::List => listings::beside_a_namesake(judge, operation).map(listings::block),
            Action::Unpack => spellings::at_unpacking(judge, operation),
            _ => keys::at_operation(judge, operation, new, findings),
        });
        let at =
            operation.key.filter(|_| operation.action != Action::Unpack).unwrap_or(operation.at);
        findings.sites.extend(verdict.map(|it| (judge.index[at].range, it.in_form(None))));
    }
    keys::passed_on(judge, findings);
    imports::at_loaders(judge, findings);
    printed::warn(judge, findings);
}
