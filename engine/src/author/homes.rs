//! Where a name has gone that its module no longer has.

use std::collections::BTreeMap;

use super::fates::{Fate, Releases};
use super::surface::{Shape, is_public, public};
use crate::judge::exposure::has_several_words;
use crate::pack::{Action, Changes, Flag, path};

pub(super) struct Homes<'a> {
    releases: Releases<'a>,
    /// The new release's public modules that offer each name, outermost first.
    by_name: BTreeMap<&'a str, Vec<&'a str>>,
    /// A package in which the new release carries a copy of the old one, as `pydantic.v1` does. Its
    /// objects do not mix with the new ones, so nothing moves there.
    copy: Option<&'a str>,
}

impl<'a> Homes<'a> {
    pub(super) fn new(releases: Releases<'a>) -> Self {
        let copy = releases.new.modules.keys().find(|it| is_copy(releases, it));
        let mut homes = Self { releases, by_name: BTreeMap::new(), copy: copy.map(|it| &**it) };
        for (module, name, _) in releases.new.offered() {
            if homes.can_be_one(module) {
                homes.by_name.entry(name).or_default().push(module);
            }
        }
        for modules in homes.by_name.values_mut() {
            modules.sort_by_key(|it| (it.matches('.').count(), *it));
        }
        homes
    }

    pub(super) fn can_be_one(&self, module: &str) -> bool {
        is_public(module) && path::lineage(module).all(|it| Some(it) != self.copy)
    }

    /// The entry for `old`, which was `name` in `module`, and the definition that stands for it now.
    pub(super) fn entry_for(
        &self,
        old: usize,
        name: &str,
        module: &str,
        changes: &Changes,
    ) -> (Option<Action>, Option<usize>) {
        if let Some((action, now)) = self.bequeathed(old, name, module, changes) {
            return (Some(action), Some(now));
        }
        let Some(home) = self.only_home(old, name).filter(|home| *home != module) else {
            return (Some(self.gone(old, name, module)), None);
        };
        let (before, after) =
            (&self.releases.old.modules[module], &self.releases.new.modules[home]);
        match self.releases.fate(old, name, before, after) {
            Fate::Renamed(new, now) => (Some(Action::Move(format!("{home}:{new}"))), Some(now)),
            Fate::Stays(now) if self.has_moved(old, now, (module, home), name) => {
                (Some(Action::Move(format!("{home}:{name}"))), Some(now))
            }
            Fate::Flagged(flag, now) => (Some(flag), now),
            Fate::Stays(_) | Fate::Served | Fate::Gone => {
                let advice = format!(
                    "`{home}.{name}` has the same name, but may be another thing; check each use against it."
                );
                let flag = Flag::action("It is gone from this module.", advice);
                (Some(flag), Some(after[name].definition))
            }
        }
    }

    /// The way to the heir that the old release names.
    fn bequeathed(
        &self,
        old: usize,
        name: &str,
        module: &str,
        changes: &Changes,
    ) -> Option<(Action, usize)> {
        let (releases, heir) = (self.releases, self.releases.heir(old, name)?);
        let (named, last) = (path::parent(heir), path::last(heir));
        let home = named.filter(|it| releases.old.modules.contains_key(*it)).unwrap_or(module);
        let before = &releases.old.modules[home];
        // What the old name calls must be what its notice names.
        let called = releases.old.modules[module].get(last).filter(|_| last != name);
        called
            .is_none_or(|it| {
                before.get(last).is_some_and(|named| named.definition == it.definition)
            })
            .then_some(())?;
        let new_home = changes.forward(home);
        let after = releases.new.modules.get(&new_home).filter(|_| self.can_be_one(&new_home))?;
        let (new, now) =
            releases.succeeds(old, last, before, after).filter(|it| after[it.0].is_offered)?;
        let action = match home == module {
            true => Action::Rename(new.to_owned()),
            false => Action::Move(format!("{new_home}:{new}")),
        };
        Some((action, now))
    }

    fn gone(&self, old: usize, name: &str, module: &str) -> Action {
        let copied = self.copy.map(|it| [it, &module[path::top(module).len()..]].concat());
        let has_it =
            |it: &String| self.releases.new.modules.get(it).is_some_and(|it| it.contains_key(name));
        let mut flag = self.releases.gone(old, name);
        if let (Action::Flag(flag), Some(copied)) = (&mut flag, copied.filter(has_it)) {
            flag.advice += &format!(" `{copied}` has it in a copy of the old release.");
        }
        flag
    }

    /// The outermost module that offers the new release's one definition of `name`.
    fn only_home(&self, old: usize, name: &str) -> Option<&'a str> {
        let Releases { old: before, new: after } = self.releases;
        let homes = self.by_name.get(name)?;
        let definition = |home: &str| after.modules[home][name].definition;
        // Where the old release had a namesake, what is there now is that.
        let is_namesake = |home: &&&str| {
            before
                .modules
                .get(**home)
                .and_then(|it| it.get(name))
                .is_some_and(|it| it.definition != old)
        };
        let taken: Vec<_> = homes.iter().filter(is_namesake).map(|it| definition(it)).collect();
        let mut free = homes.iter().copied().filter(|it| !taken.contains(&definition(it)));
        let first =
            free.next().filter(|&it| free.all(|other| definition(other) == definition(it)))?;
        // A package elsewhere may only have imported it for its own use.
        let holders = || path::lineage(&after.definitions[definition(first)].module);
        homes.iter().copied().find(|it| holders().any(|holder| holder == *it)).or(Some(first))
    }

    /// Whether `new`, in the module `to`, is the `old` of `from`, and not a namesake.
    fn has_moved(&self, old: usize, new: usize, (from, to): (&str, &str), name: &str) -> bool {
        let Releases { old: before, new: after } = self.releases;
        let was_there = |name: &str| before.modules.get(to).and_then(|it| it.get(name));
        let is_alike = |old: usize, new: usize| {
            let (was, is) = (&before.definitions[old].words, &after.definitions[new].words);
            // It may have gained annotations and a docstring.
            let shared = was.intersection(is).count();
            self.releases.is_unchanged(old, new)
                && 2 * shared >= was.len()
                && 5 * shared >= is.len()
        };
        // Any module may have its own `object()`, `0` or `class Error(Exception)`.
        let is_telling = match &before.definitions[old] {
            it if it.shape == Shape::Value => it.value.len() > "object()".len(),
            it if it.shape == Shape::Class => {
                it.members.values().any(|it| it.is_offered || has_several_words(name))
            }
            _ => true,
        };
        let has_company = || {
            public(&before.modules[from]).filter(|(other, _)| *other != name).any(|(other, old)| {
                let has_left = after.modules.get(from).is_none_or(|it| !it.contains_key(other));
                let arrived = after.modules[to].get(other).filter(|_| was_there(other).is_none());
                has_left && arrived.is_some_and(|it| is_alike(old, it.definition))
            })
        };
        match was_there(name) {
            Some(it) => it.definition == old && self.releases.is_unchanged(old, new),
            None => is_alike(old, new) && (is_telling || has_company()),
        }
    }
}

/// Whether the new `package` has most of the old release's modules, beside namesakes of what they define.
fn is_copy(Releases { old, new }: Releases, package: &str) -> bool {
    if !package.contains('.') {
        return false;
    }
    let top = path::top(package);
    let is_original = |it: &&String| {
        path::top(it) == top && is_public(it) && path::lineage(it).all(|it| it != package)
    };
    let modules = || old.modules.keys().filter(is_original);
    let copy_of = |module: &str| new.modules.get(&[package, &module[top.len()..]].concat());
    let is_defined_twice = |module: &String| {
        new.modules.get(module).zip(copy_of(module)).is_some_and(|(own, copy)| {
            public(own).any(|(name, it)| copy.get(name).is_some_and(|other| other.definition != it))
        })
    };
    let has_same_names = |module: &&String| {
        copy_of(module)
            .is_some_and(|it| public(&old.modules[*module]).all(|(name, _)| it.contains_key(name)))
    };
    let is_package = || modules().any(|it| it != top && copy_of(it).is_some());
    (modules().count() == 1 || is_package())
        && 2 * modules().filter(has_same_names).count() > modules().count()
        && modules().any(is_defined_twice)
}
