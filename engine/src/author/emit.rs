//! The public part of a plan, as a pack's entries.

use super::reader::is_offered;
use crate::db::Db;
use crate::family::{Finder, Subject, family};
use crate::index::{ScopeId, ScopeKind};
use crate::names::{Former, Names, ScopeRef, Symbol};
use crate::pack::Action;
use crate::pack::{Changes, Entry, Flag, Role, path};
use crate::report::{Location, Plan, Target};
use crate::scan::{Among, files_with};
use crate::workspace::paths;

pub(crate) fn changes_of(db: &dyn Db, plan: &Plan) -> Changes {
    let (names, mut changes) = (Names::new(db, Former::NONE), Changes::default());
    for target in &plan.targets {
        let Ok(named) = Finder::new(&names).find_target(&target.name) else { continue };
        if let Symbol::Module(module) = named.symbol {
            if path::is_public(&target.name) && !paths::is_test(module.0.path(db)) {
                changes.entries.insert(
                    target.name.clone(),
                    Entry::new(Action::Move(target.new.clone()), None),
                );
            }
            continue;
        }
        let new = path::last(&target.new);
        if let (Symbol::In(scope), false) = (&named.symbol, path::is_module(&target.new)) {
            add_move(&names, &mut changes, plan, (*scope, target));
            continue;
        }
        let subject =
            Subject::new(db, named.name.clone(), vec![named.symbol], Former::default(), false);
        for scope in family(db, subject).scopes().filter(|_| !path::is_private(&named.spelled)) {
            let Some(role) = role(&names, scope, &named.name) else { continue };
            let entry = Entry::new(Action::Rename(new.to_owned()), role);
            let defined = names.target_name(scope, &named.name);
            if add(&names, &mut changes, scope, &defined, &entry) {
                continue;
            }
            // What a private class has is public through its subclasses.
            let index = names.index(scope.file);
            let is_class = index[scope.scope].kind == ScopeKind::Class;
            let Some(class) =
                is_class.then_some(scope.scope).or_else(|| index.class_of(scope.scope))
            else {
                continue;
            };
            let class = scope.file.scope(class);
            let inside = &defined[names.target_name(class, "").len()..];
            for subclass in names.descendants_of(&[class]) {
                if names.owners(subclass, path::top(inside)).first() == Some(&class) {
                    add(
                        &names,
                        &mut changes,
                        subclass,
                        &names.target_name(subclass, inside),
                        &entry,
                    );
                }
            }
        }
    }

    // After a swap or a chain, a name alone does not tell old code from new.
    let flags: Vec<_> = (changes.feeding().flat_map(|(name, fed)| [name, fed]))
        .map(|name| {
            let message = format!(
                "It is now `{}`, and one of the two names meant something else before.",
                changes.forward(name)
            );
            (name.clone(), Flag::action(message, "Change each use by hand, and then reject it."))
        })
        .collect();
    for (name, action) in flags {
        changes.entries.entry(name).and_modify(|entry| entry.action = action);
    }
    changes
}

/// Adds the entries for a definition that `plan` takes out of `scope`, unless it only copies it.
fn add_move(
    names: &Names,
    changes: &mut Changes,
    plan: &Plan,
    (scope, target): (ScopeRef, &Target),
) {
    let (old, new) = (path::last(&target.name), path::last(&target.new));
    let is_cut = |at: &Location| {
        plan.edits
            .iter()
            .any(|it| it.at.path == at.path && (it.at.start..it.at.end).contains(&at.start))
    };
    if path::is_private(old) || !target.family.iter().any(is_cut) {
        return;
    }
    // A package that hands the name on goes on doing so.
    for module in offering(names, scope, old) {
        let action = match module == path::module(&target.name) {
            true => Action::Move(target.new.clone()),
            false if old == new => continue,
            false => Action::Rename(new.to_owned()),
        };
        changes.entries.insert(format!("{module}:{old}"), Entry::new(action, None));
    }
}

/// Adds `entry` for `defined`, which is in `scope`, by the path that users know. Returns whether it
/// has one.
fn add(
    names: &Names,
    changes: &mut Changes,
    scope: ScopeRef,
    defined: &str,
    entry: &Entry,
) -> bool {
    let (outer, inside) =
        (path::names(defined).next().unwrap_or_default(), &defined[path::module(defined).len()..]);
    let modules = offering(names, scope, outer);
    let Some((first, others)) = modules.split_first().filter(|_| path::is_public(inside)) else {
        return false;
    };
    changes.entries.insert(format!("{first}{inside}"), entry.clone());
    if !others.is_empty() {
        changes.exports.insert(format!("{first}:{outer}"), (others.to_vec(), 0));
    }
    true
}

/// What a pack must say that `name` in `scope` is. `None` if no other code can reach it.
fn role(names: &Names, scope: ScopeRef, name: &str) -> Option<Option<Role>> {
    let index = names.index(scope.file);
    match index[scope.scope].kind {
        ScopeKind::Module => Some(None),
        _ if index.enclosing_function(index[scope.scope].parent).is_some() => None,
        ScopeKind::Class if !names.defined_in(scope, name).is_empty() => Some(None),
        ScopeKind::Class => {
            let is_in_body = !index.bindings_named(scope.scope, name).is_empty();
            Some(Some(if is_in_body { names.role_in(scope) } else { Role::Attribute }))
        }
        _ => {
            let is_keyword = index.takes_keyword(scope.scope, name);
            (is_keyword && index.scope_name(scope.scope).is_some()).then_some(Some(Role::Parameter))
        }
    }
}

/// The public modules that offer `name` of the file of `scope`, that file's own first.
fn offering(names: &Names, scope: ScopeRef, name: &str) -> Vec<String> {
    let (db, origin) = (names.db, Symbol::In(scope.file.scope(ScopeId::MODULE)));
    // A package may pass the name on by a star import, without spelling it.
    let packages = paths::ancestors(scope.file.path(db)).filter_map(|folder| {
        names
            .layout
            .is_package(folder)
            .then(|| names.layout.module_at(db, scope.file.place(db), folder))?
    });
    let files =
        files_with(db, name, Among::Code).iter().copied().chain(packages.map(|package| package.0));
    let mut modules: Vec<_> = files
        .filter(|file| paths::is_python(file.path(db)) && !paths::is_test(file.path(db)))
        .filter(|&file| names.global(file, name).contains(&origin) && is_offered(names, file, name))
        .map(|file| (file != scope.file, names.layout.module_of(db, file).name(db)))
        .filter(|(_, module)| {
            path::is_public(module)
                && path::parts(module).all(|part| crate::request::check_name(part).is_ok())
        })
        .collect();
    modules.sort();
    modules.dedup_by(|a, b| a.1 == b.1);
    modules.into_iter().map(|(_, module)| module).collect()
}
