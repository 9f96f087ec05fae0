//! Names that the world outside a program may know, although none of its files spells them.
//!
//! No name is assumed to come from outside, so this blocks no rename that a user asks for. It keeps
//! such a name out of those that a rule or a concept adds, which nobody has looked at.

use super::keys::takes_any_string;
use super::reach::reach;
use super::{callables, paths_ending_in, strongest};
use crate::db::{Db, File};
use crate::facts::Operation;
use crate::family::Subject;
use crate::flow::Truth;
use crate::index::{Bound, Index, NodeId, ScopeId, file_index};
use crate::judge::Judge;
use crate::models::Action;
use crate::models::standard::{PATCHERS, SETTINGS_MODULES};
use crate::names::{ScopeRef, Symbol};
use crate::scan::{Among, Word, files_with, prefetch};
use crate::workspace::{Module, paths};

/// Why something outside may know the subject by its name, if there is a sign of that.
pub(crate) fn seen_from_outside<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Option<String> {
    let judge = &Judge::at_home(db, subject).filter(|it| !it.name.starts_with('_'))?;
    let found = judge.flow.checked(|| {
        as_setting(judge)
            .or_else(|| as_key(judge))
            .or_else(|| as_keyword(judge))
            .or_else(|| served(judge))
    });
    found.unwrap_or_else(|limit| {
        Some(format!("the search for its readers passed the budget `{limit}`"))
    })
}

/// A tool runs a module such as Sphinx's `conf.py` or a `wsgi.py`, and reads its names.
fn as_setting(judge: &Judge) -> Option<String> {
    let is_for_a_tool = |file: &File| {
        let path = file.path(judge.db);
        let (name, folder) = (paths::name(path), paths::name(paths::parent(path)));
        let mut words = name.split(['.', '_']).chain([folder]);
        words.any(|it| it.ends_with("config") || SETTINGS_MODULES.contains(&it))
            && !paths::is_test(path)
            && !is_imported(judge, *file)
    };
    let globals = judge.family.scopes().filter(|it| it.scope == ScopeId::MODULE);
    let file = globals.map(|it| it.file).find(is_for_a_tool)?;
    Some(format!("nothing imports {}, so a tool may read its names", file.path(judge.db)))
}

/// An import of a namesake, such as Django's `settings`, does not count.
fn is_imported(judge: &Judge, file: File) -> bool {
    let (names, module) = (&judge.names, Module(file));
    let imports_it = |&user: &File| {
        names.index(user).import_ids().any(|it| {
            names.import_source(user, it) == Some(module)
                || names.imported(user, it).contains(&Symbol::Module(module))
        })
    };
    files_with(judge.db, paths::name(module.stem(judge.db)), Among::Code).iter().any(imports_it)
}

/// `json.dumps(vars(self))` makes a key of each attribute.
fn as_key(judge: &Judge) -> Option<String> {
    let is_field = |class: &ScopeRef| {
        !judge.names.for_scope(*class).fields(class.scope, judge.name).is_empty()
    };
    judge.family.classes.iter().any(is_field).then_some(())?;
    let lists = |there: &Judge, it: &Operation| match paths::is_test(there.file.path(judge.db)) {
        true => Truth::No,
        false => reach(there, it),
    };
    let listing = strongest(judge.db, judge.subject, &[Action::Namespace], lists)?;
    listing.truth.is_seen().then(|| format!("{} makes a key of it", listing.place))
}

/// `connect(**json.load(file))` takes its keywords from anywhere.
fn as_keyword(judge: &Judge) -> Option<String> {
    let unpacked = judge.takes_keywords().then(|| &callables(judge.db, judge.subject).unpacked)?;
    let at = unpacked.iter().find(|it| !paths::is_test(it.file.path(judge.db)))?;
    Some(format!(
        "the mapping at {} can fill it by a key that comes from outside",
        judge.names.place(*at)
    ))
}

/// An RPC server calls a function by the name in a request.
///
/// ```python
/// method = getattr(service, request.method)
/// return method(*request.params)
/// ```
fn served(judge: &Judge) -> Option<String> {
    let (db, subject) = (judge.db, judge.subject);
    let is_served = |owner: &ScopeRef| {
        let index = judge.names.for_scope(*owner);
        judge.names.in_workspace(owner.file)
            && !paths::is_test(owner.file.path(db))
            && index
                .bindings_named(owner.scope, judge.name)
                .iter()
                .any(|it| matches!(it.bound, Bound::Function(_)))
    };
    let owners: Vec<_> = judge.family.scopes().filter(is_served).collect();
    (judge.family.is_attribute() && !owners.is_empty()).then_some(())?;
    let dispatches =
        |there: &Judge, operation: &Operation| match !paths::is_test(there.file.path(db))
            && is_called(there.index, operation.at)
        {
            true => takes_any_string(there, operation),
            false => Truth::No,
        };
    let lookup = strongest(db, subject, &[Action::Get], dispatches)?;
    let place = &lookup.place;
    if lookup.truth.is_seen() {
        return Some(format!(
            "the lookup at {place} can call it by a name that comes from outside"
        ));
    }
    // Nearly anything may reach a lookup on an untraced value, so that takes more evidence.
    let owner = owners.into_iter().find(|it| is_addressed_by_strings(db, it.file, it.scope))?;
    let title = judge.names.title(owner);
    Some(format!(
        "strings name the functions of `{title}`, and the lookup at {place} may call it by one"
    ))
}

/// Whether the value of `lookup` is called, at once or by the variable that it is given to.
fn is_called(index: &Index, lookup: NodeId) -> bool {
    let is_called_later = |binding: &crate::index::Binding| {
        let mut uses = index.nodes_named_in(&index[binding.name], index[binding.scope].range);
        uses.any(|it| index.call_of(it).is_some())
    };
    index.call_of(lookup).is_some() || index.bindings_of_value(lookup).any(is_called_later)
}

/// Whether strings spell at least three, and a third, of the public functions of a class or module.
#[salsa::tracked(returns(copy))]
fn is_addressed_by_strings(db: &dyn Db, file: File, owner: ScopeId) -> bool {
    let index = file_index(db, file);
    let functions =
        index.bindings_in(owner).iter().filter(|it| matches!(it.bound, Bound::Function(_)));
    let is_telling = |name: &&str| !name.starts_with('_') && has_several_words(name);
    let mut names: Vec<_> = functions.map(|it| &index[it.name]).filter(is_telling).collect();
    names.dedup();
    prefetch(db, &names.iter().map(|it| (*it, Among::Code)).collect::<Vec<_>>());
    // These strings are references, which a rename edits.
    let is_loose = |file: File, string: NodeId| {
        let index = file_index(db, file);
        let taker = index.call_taking(string).and_then(|it| index.callee_name(it));
        !taker.is_some_and(|it| PATCHERS.contains(&it))
            && !index.exports.as_ref().is_some_and(|it| it.entries.contains(&string))
    };
    let is_spelled = |name: &&&str| {
        let is_in = |&file: &File| {
            file_index(db, file).strings_equal_to(name).into_iter().any(|it| is_loose(file, it))
        };
        files_with(db, name, Among::Code).iter().any(is_in)
            || paths_ending_in(db, Word::new(db, **name))
                .iter()
                .any(|it| is_loose(it.file, it.node))
    };
    let spelled = names.iter().filter(is_spelled).count();
    spelled >= 3 && 3 * spelled >= names.len()
}

/// A name of one word is too common in strings for one of them to tell anything.
pub(crate) fn has_several_words(name: &str) -> bool {
    name.trim_matches('_').chars().skip(1).any(|it| it == '_' || it.is_uppercase())
}
