//! Finds what a pack's entries name in the library.

use ruff_python_ast::name::Name;

use super::Departure;
use crate::db::Db;
use crate::family::Finder;
use crate::names::{Former, FormerHome, FormerModule, FormerName, Names, Renamed, Symbol};
use crate::pack::Action;
use crate::pack::{Changes, path};
use crate::plan::job::{Rename, Spec};
use crate::plan::moves::Relocation;
use crate::report::{Refusal, RefusalCode};
use crate::scan::{Among, files_with, prefetch};
use crate::workspace::{Layout, Module};

/// Whether the library, in whichever release is installed, has a definition for every entry.
pub(crate) fn is_described_by_library(db: &dyn Db, changes: &Changes) -> bool {
    let former = former(db, changes);
    let names = Names::new(db, &former);
    changes.entries.keys().all(|old| !Finder::new(&names).in_library(old).is_empty())
}

fn module_of(symbol: &Symbol) -> Option<Module> {
    if let Symbol::Module(module) = symbol { Some(*module) } else { None }
}

/// Gives the new release its old names again. With only the old one installed, that is nothing.
fn former(db: &dyn Db, changes: &Changes) -> Former {
    let names = Names::new(db, Former::NONE);
    let module = |dotted: &str| Finder::new(&names).in_library(dotted).iter().find_map(module_of);
    let mut former = Renamed { in_library: true, ..Renamed::default() };
    for (old, entry) in
        changes.entries.iter().filter(|(_, it)| !matches!(it.action, Action::Flag(_)))
    {
        let path = changes.forward(old);
        let (name, new) = (Name::new(path::last(old)), Name::new(path::last(&path)));
        if path::is_module(old) {
            let old = changes.beside(old, &name);
            former.modules.extend(module(&path).map(|module| FormerModule {
                old,
                module,
                stand_in: None,
            }));
            continue;
        }
        let symbols = Finder::new(&names).in_library(&path);
        if let (Action::Move(_), false, Some(home)) =
            (&entry.action, symbols.is_empty(), module(path::module(&path)))
        {
            let holders = [path::module(old), &changes.forward(path::module(old))].map(module);
            former.homes.extend(holders.into_iter().flatten().map(|left| FormerHome {
                left,
                old: name.clone(),
                home,
                new: new.clone(),
            }));
        }
        if !symbols.is_empty() && name != new {
            former.names.push(FormerName { old: name, new, symbols });
        }
    }
    former.into()
}

/// Adds to `spec` a rename for each entry whose old name the workspace spells.
pub(in crate::plan) fn prepare(
    db: &dyn Db,
    changes: &Changes,
    mut spec: Spec,
) -> Result<Spec, Refusal> {
    let former = former(db, changes);
    let (names, today) = (Names::new(db, &former), Names::new(db, Former::NONE));
    spec.former = former.clone();
    let tops = changes.tops();
    let foreign = || tops.iter().filter(|top| !Layout::is_standard(top));
    let own =
        foreign().flat_map(|top| names.layout.all_named(db, top)).find(|it| !it.is_namespace(db));
    if let Some(module) = own {
        return Err(in_workspace(db, module));
    }
    let listed = changes.entries.keys().map(|old| (path::last(old), Among::All));
    let mut words: Vec<_> =
        listed.chain(foreign().map(|top| (top.as_str(), Among::Code))).collect();
    words.sort_by_key(|(word, among)| (*word, *among == Among::All));
    words.dedup();
    prefetch(db, &words);

    // The standard library's objects can arrive through any other library.
    let is_used = |path: &str| {
        Layout::is_standard(path::top(path))
            || !files_with(db, path::top(path), Among::Code).is_empty()
    };
    for (old, entry) in &changes.entries {
        let new = changes.forward(old);
        if files_with(db, path::last(old), Among::All).is_empty()
            || !(is_used(old) || is_used(&new))
        {
            continue;
        }
        let mut seeds = Finder::new(&names).in_library(old);
        if seeds.is_empty() {
            let message =
                format!("the standard library's stubs have neither `{old}` nor what it became");
            return Err(Refusal::new(RefusalCode::TargetNotFound, message));
        }
        let (name, new_name) = (Name::new(path::last(old)), Name::new(path::last(&new)));
        // Half-migrated code has the old name on the new release, and both may be installed.
        let successors = Finder::new(&today).in_library(&new);
        let is_alias = !successors.is_empty()
            && path::top(old) == path::top(&new)
            && !Finder::new(&today).in_library(old).is_empty();
        if name != new_name || path::is_module(old) {
            seeds.extend(successors);
        }
        if let Action::Move(to) = &entry.action
            && !path::is_module(old)
        {
            let holders = [path::module(old).to_owned(), changes.forward(path::module(old))];
            let left = holders
                .iter()
                .flat_map(|it| Finder::new(&names).in_library(it))
                .filter_map(|it| module_of(&it));
            let left: Vec<_> = left.collect();
            seeds.extend(left.iter().flat_map(|&module| names.module_member(module, &name)));
            spec.departures.push(Departure { name: name.clone(), left, to: to.clone() });
        }
        for seed in seeds {
            let file = match seed {
                Symbol::In(scope) => scope.file,
                Symbol::Module(module) => module.0,
                Symbol::Unresolved(_) => continue,
            };
            if names.in_workspace(file) {
                return Err(in_workspace(db, Module(file)));
            }
            let flag =
                if let Action::Flag(flag) = &entry.action { Some(flag.clone()) } else { None };
            let relocation = module_of(&seed).filter(|_| flag.is_none()).map(|module| Relocation {
                module,
                from: old.replace('.', "/"),
                to: new.replace('.', "/"),
                is_merge: false,
            });
            spec.add(Rename {
                relocation,
                // A module, or a name that only moves, changes nowhere but in a path to it.
                needs: (path::is_module(old) || (name == new_name && flag.is_none()))
                    .then(|| path::top(old).into()),
                entries: flag.iter().map(|_| old.clone()).collect(),
                flag,
                copies: entry.copies.as_ref().map(Name::new),
                is_alias,
                // What an outline leaves out, nobody can show to be unique.
                strict: db.shared().library.is_outlined(path::top(old)),
                ..Rename::new(name.clone(), new_name.clone(), seed)
            });
        }
    }
    crate::plan::search_ahead(db, &spec);
    Ok(spec)
}

fn in_workspace(db: &dyn Db, module: Module) -> Refusal {
    let message = format!(
        "the library that the pack describes is part of this workspace, at {}; a pack is for the \
         code that uses it, so leave the library out with --exclude",
        module.0.path(db)
    );
    Refusal::new(RefusalCode::PackConflict, message)
}
