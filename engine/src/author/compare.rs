//! The entries that lead from one release's names to another's. A rename needs the library's own
//! word for it, and a move an unchanged signature. Whatever else is gone gets a flag.

use std::collections::{BTreeMap, BTreeSet};

use super::fates::{Fate, MAX_STEPS, Releases};
use super::homes::Homes;
use super::surface::{Offered, Shape, Surface, is_public, public};
use crate::index::ParamKind;
use crate::pack::{Action, Changes, Entry, Flag, Only, Role, path};

pub(crate) fn changes_between(old: &Surface, new: &Surface) -> Changes {
    let releases = Releases { old, new };
    let mut comparison = Comparison {
        releases,
        homes: Homes::new(releases),
        handed_down: handed_down(releases),
        changes: Changes::default(),
    };
    old.modules.keys().filter(|name| is_public(name)).for_each(|name| comparison.module(name));

    let mut symbols: BTreeMap<(usize, &str), Vec<&str>> = BTreeMap::new();
    for (module, name, definition) in old.offered() {
        symbols.entry((definition, name)).or_default().push(module);
    }
    symbols
        .into_iter()
        .for_each(|((definition, name), modules)| comparison.symbol(definition, name, modules));
    comparison.changes.made_coherent()
}

struct Comparison<'a> {
    releases: Releases<'a>,
    homes: Homes<'a>,
    handed_down: BTreeSet<usize>,
    changes: Changes,
}

/// The old release's members that a subclass, which inherited them, still has in the new one.
fn handed_down(Releases { old, new }: Releases) -> BTreeSet<usize> {
    let both = old.offered().filter_map(|(module, name, class)| {
        let now = new.modules.get(module)?.get(name)?.definition;
        Some((&old.definitions[class].members, &new.definitions[now].members))
    });
    let kept = both.flat_map(|(was, is)| {
        was.iter().filter(|(name, it)| !it.is_offered && is.contains_key(*name))
    });
    kept.map(|(_, it)| it.definition).collect()
}

impl<'a> Comparison<'a> {
    fn add(&mut self, name: String, mut action: Action, role: Option<Role>) {
        // Nobody has chosen these flags, and most are on names that few users have ever met.
        if let Action::Flag(flag) = &mut action {
            flag.only.get_or_insert(Only::Tied);
        }
        self.changes.entries.insert(name, Entry::new(action, role));
    }

    fn module(&mut self, name: &'a str) {
        let Releases { old, new } = self.releases;
        if new.modules.contains_key(&self.changes.forward(name)) {
            return;
        }
        let has_all = |names: &Offered| {
            let same = |(name, was): (&str, usize)| {
                names.get(name).is_some_and(|it| {
                    it.is_offered && self.releases.is_unchanged(was, it.definition)
                })
            };
            public(&old.modules[name]).next().is_some() && public(&old.modules[name]).all(same)
        };
        let tops = |surface: &'a Surface| {
            surface.modules.keys().map(|it| path::top(it)).collect::<BTreeSet<_>>()
        };
        let is_only_top = !name.contains('.') && tops(old).len() == 1 && tops(new).len() == 1;
        let taken: BTreeSet<_> = old.modules.keys().map(|it| self.changes.forward(it)).collect();
        let arrivals =
            new.modules.iter().filter(|(it, _)| self.homes.can_be_one(it) && !taken.contains(*it));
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
        let releases = self.releases;
        let fate_in = |this: &Self, module: &str| {
            let after = releases.new.modules.get(&this.changes.forward(module));
            let before = &releases.old.modules[module];
            after.map_or(Fate::Gone, |after| releases.fate(old, name, before, after))
        };
        modules.sort_by_cached_key(|module| {
            (matches!(fate_in(self, module), Fate::Gone), module.matches('.').count())
        });
        let (first, before) = (format!("{}:{name}", modules[0]), self.changes.entries.len());
        let lives_on = !matches!(fate_in(self, modules[0]), Fate::Gone);
        let (mut counterpart, mut exports) = (None, Vec::new());
        for module in modules {
            let fate = fate_in(self, module);
            let is_gone = matches!(fate, Fate::Gone);
            let (mut action, now) = match fate {
                Fate::Stays(now) => (None, Some(now)),
                Fate::Renamed(new, now) => (Some(Action::Rename(new.to_owned())), Some(now)),
                Fate::Flagged(flag, now) => (Some(flag), now),
                Fate::Served => (None, None),
                Fate::Gone if releases.new.modules.contains_key(&format!("{module}.{name}")) => {
                    (None, None)
                }
                Fate::Gone => self.homes.entry_for(old, name, module, &self.changes),
            };
            let here = format!("{module}:{name}");
            if here == first {
                counterpart = now;
            } else if now == counterpart && matches!(action, None | Some(Action::Rename(_))) {
                exports.push(module.to_owned());
                continue;
            }
            if let Some(Action::Flag(flag)) = &mut action
                && lives_on
                && is_gone
            {
                flag.only = Some(Only::Here);
            }
            action.into_iter().for_each(|action| self.add(here.clone(), action, None));
        }
        // Whoever uses a deprecated class is sent to its advice, and needs no flag on each member.
        counterpart.take_if(|now| releases.new.definitions[*now].notice.is_some());
        counterpart.into_iter().for_each(|now| self.inside(&first, old, now));
        if self.changes.entries.len() > before && !exports.is_empty() {
            self.changes.exports.insert(first, (exports, 0));
        }
    }

    /// The entries for the members or the parameters of `old`, which is at `holder` and has become
    /// `new`.
    fn inside(&mut self, holder: &str, old: usize, new: usize) {
        let releases = self.releases;
        let (old, new) = (&releases.old.definitions[old], &releases.new.definitions[new]);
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
        // An inherited member is listed at its own class. A flag here would be one on that class's.
        for (name, was) in public(&old.members) {
            let (member, role) = (format!("{holder}.{name}"), releases.old.definitions[was].role);
            let now = match releases.fate(was, name, &old.members, &new.members) {
                Fate::Stays(now) => now,
                Fate::Renamed(new, now) => {
                    self.add(member.clone(), Action::Rename(new.to_owned()), role);
                    now
                }
                Fate::Flagged(flag, _) => {
                    self.add(member, flag, role);
                    continue;
                }
                Fate::Served => continue,
                Fate::Gone if self.handed_down.contains(&was) => continue,
                Fate::Gone => {
                    self.add(member, releases.gone(was, name), role);
                    continue;
                }
            };
            self.inside(&member, was, now);
        }
    }
}
