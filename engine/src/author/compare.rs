//! The entries that lead from one release's names to another's. A rename needs the library's own
//! word for it, and a move an unchanged signature. Whatever else is gone gets a flag.

use std::collections::{BTreeMap, BTreeSet};

use super::surface::{Definition, Offered, Parameter, Shape, Surface};
use crate::index::ParamKind;
use crate::pack::{Action, Changes, Entry, Flag, Role, path};

/// How many deprecations in a row lead to a successor, and how deep classes nest.
const MAX_STEPS: usize = 8;

const ASK_CHANGELOG: &str = "Look for its replacement in the library's changelog.";

pub(crate) fn changes_between(old: &Surface, new: &Surface) -> Changes {
    let mut homes: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (module, name, _) in offered(new) {
        homes.entry(name).or_default().push(module);
    }
    homes.values_mut().for_each(|modules| modules.sort_by_key(|it| (it.matches('.').count(), *it)));
    let mut comparison = Comparison { old, new, homes, changes: Changes::default() };
    old.modules
        .keys()
        .filter(|name| path::is_public(name))
        .for_each(|name| comparison.module(name));

    let mut symbols: BTreeMap<(usize, &str), Vec<&str>> = BTreeMap::new();
    for (module, name, definition) in offered(old) {
        symbols.entry((definition, name)).or_default().push(module);
    }
    symbols
        .into_iter()
        .for_each(|((definition, name), modules)| comparison.symbol(definition, name, modules));
    comparison.changes
}

/// Each public module's own names, with their definitions.
fn offered(surface: &Surface) -> impl Iterator<Item = (&str, &str, usize)> {
    let modules = surface.modules.iter().filter(|(module, _)| path::is_public(module));
    modules.flat_map(|(module, names)| {
        public(names).map(move |(name, definition)| (module.as_str(), name, definition))
    })
}

fn public(names: &Offered) -> impl Iterator<Item = (&str, usize)> {
    let names = names.iter().filter(|(name, member)| member.is_offered && !name.starts_with('_'));
    names.map(|(name, member)| (name.as_str(), member.definition))
}

/// What has become of a name, in the module or class that had it.
enum Fate<'a> {
    Stays(usize),
    Renamed(&'a str, usize),
    Flagged(Action, Option<usize>),
    Gone,
}

struct Comparison<'a> {
    old: &'a Surface,
    new: &'a Surface,
    /// The new release's public modules that offer each name, outermost first.
    homes: BTreeMap<&'a str, Vec<&'a str>>,
    changes: Changes,
}

fn constructor<'a>(surface: &'a Surface, definition: &'a Definition) -> &'a [Parameter] {
    let init = definition.members.get("__init__").map(|it| &surface.definitions[it.definition]);
    &init.unwrap_or(definition).parameters
}

impl<'a> Comparison<'a> {
    fn add(&mut self, name: String, action: Action, role: Option<Role>) {
        self.changes.entries.insert(name, Entry::new(action, role));
    }

    fn is_unchanged(&self, old: usize, new: usize) -> bool {
        let (old, new) = (&self.old.definitions[old], &self.new.definitions[new]);
        (old.shape, constructor(self.old, old), &old.value)
            == (new.shape, constructor(self.new, new), &new.value)
    }

    fn module(&mut self, name: &'a str) {
        let (old, new) = (self.old, self.new);
        if new.modules.contains_key(&self.changes.forward(name)) {
            return;
        }
        let has_all = |names: &Offered| {
            let same = |(name, was): (&str, usize)| {
                names
                    .get(name)
                    .is_some_and(|it| it.is_offered && self.is_unchanged(was, it.definition))
            };
            public(&old.modules[name]).next().is_some() && public(&old.modules[name]).all(same)
        };
        let tops = |surface: &'a Surface| {
            surface.modules.keys().map(|it| path::top(it)).collect::<BTreeSet<_>>()
        };
        let is_only_top = !name.contains('.') && tops(old).len() == 1 && tops(new).len() == 1;
        let taken: BTreeSet<_> = old.modules.keys().map(|it| self.changes.forward(it)).collect();
        let arrivals =
            new.modules.iter().filter(|(it, _)| path::is_public(it) && !taken.contains(*it));
        let mut homes = arrivals
            .filter(|(it, names)| if is_only_top { !it.contains('.') } else { has_all(names) });
        let action = match (homes.next(), homes.next()) {
            (Some((home, _)), None) if !path::lineage(home).any(|it| it == name) => {
                Action::Move(home.clone())
            }
            _ => Flag::action("The module is gone.", "Import each name from where it is now."),
        };
        self.add(name.to_owned(), action, None);
    }

    /// A module's class, function or variable, which the old release offers in each of `modules`.
    fn symbol(&mut self, old: usize, name: &'a str, mut modules: Vec<&'a str>) {
        let fate_in =
            |this: &Self, module: &str| match this.new.modules.get(&this.changes.forward(module)) {
                Some(names) => this.fate(old, name, &this.old.modules[module], names),
                None => Fate::Gone,
            };
        modules.sort_by_cached_key(|module| {
            (matches!(fate_in(self, module), Fate::Gone), module.matches('.').count())
        });
        let (first, before) = (format!("{}:{name}", modules[0]), self.changes.entries.len());
        let (mut counterpart, mut exports) = (None, Vec::new());
        for module in modules {
            let (action, now) = match fate_in(self, module) {
                Fate::Stays(now) => (None, Some(now)),
                Fate::Renamed(new, now) => (Some(Action::Rename(new.to_owned())), Some(now)),
                Fate::Flagged(flag, now) => (Some(flag), now),
                Fate::Gone => self.elsewhere(old, name, module),
            };
            let here = format!("{module}:{name}");
            if here == first {
                counterpart = now;
            } else if now == counterpart && matches!(action, None | Some(Action::Rename(_))) {
                exports.push(module.to_owned());
                continue;
            }
            action.into_iter().for_each(|action| self.add(here.clone(), action, None));
        }
        counterpart.into_iter().for_each(|now| self.inside(&first, old, now));
        if self.changes.entries.len() > before && !exports.is_empty() {
            self.changes.exports.insert(first, (exports, 0));
        }
    }

    /// The entry for a name that `module` no longer has, and the one definition that has it now.
    fn elsewhere(
        &self,
        old: usize,
        name: &'a str,
        module: &str,
    ) -> (Option<Action>, Option<usize>) {
        let homes = self.homes.get(name).map_or(&[][..], Vec::as_slice);
        let definition = |home: &str| self.new.modules[home][name].definition;
        // A namesake that the old release already had there is another thing.
        let is_namesake = |home: &str| {
            self.old
                .modules
                .get(home)
                .and_then(|it| it.get(name))
                .is_some_and(|it| it.definition != old)
        };
        let mut homes = homes.iter().copied().filter(|home| !is_namesake(home));
        let home =
            homes.next().filter(|&first| homes.all(|other| definition(other) == definition(first)));
        let Some(home) = home.filter(|home| *home != module) else {
            return (Some(Flag::action("It is gone.", ASK_CHANGELOG)), None);
        };
        match self.fate(old, name, &self.old.modules[module], &self.new.modules[home]) {
            Fate::Renamed(new, now) => (Some(Action::Move(format!("{home}:{new}"))), Some(now)),
            Fate::Stays(now) if self.is_unchanged(old, now) => {
                (Some(Action::Move(format!("{home}:{name}"))), Some(now))
            }
            Fate::Flagged(flag, now) => (Some(flag), now),
            Fate::Stays(_) | Fate::Gone => {
                let advice = format!(
                    "`{home}.{name}` has the same name but is not the same; check each use against it."
                );
                (Some(Flag::action("It is gone from this module.", advice)), Some(definition(home)))
            }
        }
    }

    /// Whether what stands before a successor's name places it in this library.
    fn is_own(&self, qualifier: &str, is_member: bool) -> bool {
        let is_module = |name: &String| path::parts(name).any(|part| part == path::top(qualifier));
        // Before a member it may be any name for an instance.
        (is_member && !qualifier.contains('.')) || self.new.modules.keys().any(is_module)
    }

    fn fate(&self, old: usize, name: &str, before: &Offered, after: &'a Offered) -> Fate<'a> {
        let is_member = self.old.definitions[old].is_member;
        let definition =
            |name: &str| after.get(name).map(|it| &self.new.definitions[it.definition]);
        let notice = |name: &str| match definition(name) {
            Some(it) => it.notice.clone(),
            None => definition("__getattr__")?.notice.as_ref()?.about(name),
        };
        let next = |name: &str| {
            let alias = definition(name)
                .and_then(|it| it.alias_of.clone())
                .filter(|it| !before.contains_key(it));
            let named = notice(name).and_then(|notice| {
                let new = notice.successor(name, |qualifier| self.is_own(qualifier, is_member))?;
                // "Use x" alone may mean anything. The old name must lead there, or take the same
                // arguments.
                let is_same = |(was, is): (&Definition, &Definition)| {
                    was.shape != Shape::Function
                        || notice.calls(new)
                        || was.parameters == is.parameters
                };
                definition(name).zip(definition(new)).is_none_or(is_same).then(|| new.to_owned())
            });
            after
                .get_key_value(&named.or(alias)?)
                .map(|(name, _)| name)
                .filter(|it| !it.starts_with('_'))
        };
        let last = std::iter::successors(next(name), |name| next(name))
            .take(MAX_STEPS)
            .last()
            .filter(|last| notice(last).is_none() && *last != name);
        let (was, now) = (&self.old.definitions[old], after.get(name).map(|it| it.definition));
        if let Some(last) =
            last.filter(|last| definition(last).is_some_and(|it| self.stands_in(was, it)))
        {
            return Fate::Renamed(last, after[last].definition);
        }
        match (notice(name), definition(name)) {
            (Some(notice), _) => Fate::Flagged(
                Flag::action(
                    "It is deprecated, and no new name alone replaces it.",
                    notice.advice(name),
                ),
                now,
            ),
            (None, Some(it))
                if was.shape == Shape::Function
                    && it.shape == Shape::Value
                    && it.value.is_empty()
                    && it.alias_of.is_none()
                    && after[name].is_offered =>
            {
                Fate::Flagged(Flag::action("It is no longer a function.", ASK_CHANGELOG), None)
            }
            _ => now.map_or(Fate::Gone, Fate::Stays),
        }
    }

    /// Whether `new` can be written wherever `old` was.
    fn stands_in(&self, old: &Definition, new: &Definition) -> bool {
        let positional = |all: &'_ [Parameter]| {
            all.iter().filter(|it| it.kind.takes_position()).cloned().collect::<Vec<_>>()
        };
        let (was, is) = (positional(&old.parameters), positional(&new.parameters));
        let is_open = old.parameters.iter().any(|it| it.kind == ParamKind::Args);
        // A place may have a new name, but not the name that another place had.
        let keeps_place = |(was_here, is_here): (&Parameter, &Parameter)| {
            was_here.name == is_here.name || was.iter().all(|it| it.name != is_here.name)
        };
        let needs_more = !is_open && is.iter().filter(|it| !it.has_default).count() > was.len();
        (old.shape, old.is_async) == (new.shape, new.is_async)
            && (old.shape != Shape::Function
                || (!needs_more && was.iter().zip(&is).all(keeps_place)))
    }

    /// The entries for the members or the parameters of `old`, which is at `holder` and has become
    /// `new`.
    fn inside(&mut self, holder: &str, old: usize, new: usize) {
        let (old, new) = (&self.old.definitions[old], &self.new.definitions[new]);
        if old.shape != new.shape || path::names(holder).count() > MAX_STEPS {
            return;
        }
        let takes = |name: &str| {
            new.parameters.iter().any(|it| {
                it.kind == ParamKind::Kwargs || (it.name == name && it.kind.takes_keyword())
            })
        };
        for lost in old.parameters.iter().filter(|it| {
            old.shape == Shape::Function && it.kind.takes_keyword() && !takes(&it.name)
        }) {
            let now: Vec<_> = new.parameters.iter().map(|it| it.name.as_str()).collect();
            let flag = Flag::action(
                "The keyword is gone.",
                format!("The parameters are now ({}).", now.join(", ")),
            );
            if !lost.name.starts_with('_') {
                self.add(format!("{holder}.{}", lost.name), flag, Some(Role::Parameter));
            }
        }
        let init =
            old.members.get("__init__").filter(|it| it.is_offered).zip(new.members.get("__init__"));
        init.into_iter().for_each(|(was, is)| {
            self.inside(&format!("{holder}.__init__"), was.definition, is.definition)
        });
        // What a base class changes is listed there, but a class can also lose a base.
        let inherited =
            old.members.iter().filter(|(name, it)| !it.is_offered && !name.starts_with('_'));
        for (name, was) in inherited.filter(|(name, _)| !new.members.contains_key(*name)) {
            self.add(
                format!("{holder}.{name}"),
                Flag::action("It is gone.", ASK_CHANGELOG),
                self.old.definitions[was.definition].role,
            );
        }
        for (name, was) in public(&old.members) {
            let (member, role) = (format!("{holder}.{name}"), self.old.definitions[was].role);
            let now = match self.fate(was, name, &old.members, &new.members) {
                Fate::Stays(now) => now,
                Fate::Renamed(new, now) => {
                    self.add(member.clone(), Action::Rename(new.to_owned()), role);
                    now
                }
                Fate::Flagged(flag, _) => {
                    self.add(member, flag, role);
                    continue;
                }
                Fate::Gone => {
                    self.add(member, Flag::action("It is gone.", ASK_CHANGELOG), role);
                    continue;
                }
            };
            self.inside(&member, was, now);
        }
    }
}
