//! The definitions that moved code needs, and those of them that go along with it.

use indexmap::IndexSet;
use ruff_python_ast::name::Name;
use ruff_text_size::TextRange;

use super::accesses::{is_got_by_star, is_taken_by_code};
use super::definition::{Definition, definition, is_plain_import};
use super::spec::{Cargo, Home, Transfer};
use crate::facts::{global_uses, uses_within};
use crate::names::Names;
use crate::plan::job::Spec;
use crate::workspace::Module;

/// The definitions that stay in `source`, and that the code going to `home` needs, directly or
/// through others that are `wanted`.
pub(super) fn needed<'db>(
    names: &Names<'db>,
    spec: &Spec,
    (source, home): (Module, &Home),
    wanted: impl Fn(&str, &Definition) -> bool,
) -> Vec<(Name, &'db Definition)> {
    let (db, file) = (names.db, source.0);
    let (index, uses) = (names.index(file), global_uses(db, file));
    let read_in = |lines: &TextRange| {
        uses_within(uses, *lines).iter().filter_map(|it| index.name_of(it.node)).map(Name::new)
    };
    let cargo = Cargo::of(db, spec, file);
    let own = cargo.0.iter().filter(|it| it.1.home == *home);
    let mut seen: IndexSet<Name> = own.flat_map(|it| read_in(&it.0)).collect();
    let (mut found, mut done) = (Vec::new(), 0);
    while let Some(name) = seen.get_index(done).cloned() {
        done += 1;
        if let Ok(defined) = definition(db, file, name.clone())
            && !defined.lines.is_empty()
            && !is_plain_import(db, file, &name)
            && spec.transfer(source, &name).is_none()
            && wanted(&name, defined)
        {
            seen.extend(
                defined.lines.iter().flat_map(read_in).chain(defined.others.iter().cloned()),
            );
            found.push((name, defined));
        }
    }
    found
}

/// Those of the needed definitions that nothing else needs: imports with fallbacks, or `any` kind.
pub(super) fn private<'db>(
    names: &Names<'db>,
    spec: &Spec,
    (source, home): (Module, &Home),
    any: bool,
) -> Vec<(Name, &'db Definition)> {
    let (db, index) = (names.db, names.index(source.0));
    let cargo = Cargo::of(db, spec, source.0);
    // A test of a helper follows it, but other code that has it is a user like any other.
    let is_unshared = |name: &str, defined: &Definition| {
        (defined.is_fallback || any)
            && !name.ends_with("__")
            && !names.lists_in_all(source, name)
            && !is_got_by_star(names, source, name)
            && !is_taken_by_code(names, source, name)
    };
    let mut taken = needed(names, spec, (source, home), is_unshared);
    loop {
        let has = |name: &str| taken.iter().any(|it| it.0 == name);
        let goes = |at: TextRange| {
            cargo.home_at(at.start()) == Some(home)
                || taken.iter().flat_map(|it| &it.1.lines).any(|it| it.contains_range(at))
        };
        let staying = global_uses(db, source.0).iter().filter(|it| !goes(it.range));
        let shared: IndexSet<_> = staying.filter_map(|it| index.name_of(it.node)).collect();
        let fewer = needed(names, spec, (source, home), |name, defined| {
            has(name) && !shared.contains(name) && defined.others.iter().all(|it| has(it))
        });
        if std::mem::replace(&mut taken, fewer).len() == taken.len() {
            return taken;
        }
    }
}

/// The transfers of what goes along with those of `spec`, each with whether it is an import.
pub(in crate::plan) fn taken_along(names: &Names, spec: &Spec) -> Vec<(Transfer, bool)> {
    let routes: IndexSet<_> = spec.departing().map(|it| (it.source, &it.home)).collect();
    let mut all = Vec::new();
    for (source, home) in routes.into_iter().filter(|_| !spec.is_repair) {
        let asking = || {
            spec.departing()
                .filter(|it| (it.source, &it.home) == (source, home) && it.with_dependencies)
        };
        let deprecate = asking().any(|it| it.deprecate);
        let taken = private(names, spec, (source, home), asking().next().is_some());
        all.extend(taken.into_iter().map(|(name, defined)| {
            let deprecate = deprecate && !defined.is_fallback && !name.starts_with('_');
            let (new, home) = (name.clone(), home.clone());
            let transfer = Transfer {
                source,
                name,
                new,
                home,
                copy: None,
                deprecate,
                way_back: Default::default(),
                with_dependencies: false,
            };
            (transfer, defined.is_fallback)
        }));
    }
    all
}
