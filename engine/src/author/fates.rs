//! What has become of a name in the module or class that had it, by the library's own word.

use super::calls::{is_only_a_name_for, stands_in};
use super::notices::Notice;
use super::surface::{Definition, Offered, Shape, Surface};
use crate::pack::{Action, Flag, path};

/// How many deprecations in a row lead to a successor, and how deep classes nest.
pub(super) const MAX_STEPS: usize = 8;

const ASK_CHANGELOG: &str = "Look for its replacement in the library's changelog.";

pub(super) enum Fate<'a> {
    Stays(usize),
    Renamed(&'a str, usize),
    Flagged(Action, Option<usize>),
    /// The module's `__getattr__` gives something for it.
    Served,
    Gone,
}

#[derive(Clone, Copy)]
pub(super) struct Releases<'a> {
    pub(super) old: &'a Surface,
    pub(super) new: &'a Surface,
}

impl<'a> Releases<'a> {
    pub(super) fn is_unchanged(self, old: usize, new: usize) -> bool {
        let (was, is) = (&self.old.definitions[old], &self.new.definitions[new]);
        (was.shape, self.old.signature(old), &was.value)
            == (is.shape, self.new.signature(new), &is.value)
    }

    /// The flag for a name that the new release lacks, with what the old one said of it.
    pub(super) fn gone(self, old: usize, name: &str) -> Action {
        let advice = self.old.definitions[old].notice.as_ref().and_then(|it| it.advice(name));
        Flag::action("It is gone.", advice.as_deref().unwrap_or(ASK_CHANGELOG))
    }

    /// Whether what stands before a successor's name places it in this library.
    fn is_own(self, successor: &str, is_member: bool) -> bool {
        let Some(qualifier) = path::parent(successor) else { return true };
        let is_module = |name: &String| path::parts(name).any(|part| part == path::top(qualifier));
        // Before a member it may be any name for an instance.
        (is_member && !qualifier.contains('.')) || self.new.modules.keys().any(is_module)
    }

    /// The fate of `old`, which was `name` among the names `before`.
    pub(super) fn fate(
        self,
        old: usize,
        name: &str,
        before: &Offered,
        after: &'a Offered,
    ) -> Fate<'a> {
        let (was, now) = (&self.old.definitions[old], after.get(name).map(|it| it.definition));
        // An alias takes the calls of what it stands for.
        let aliased = was.alias_of.as_ref().and_then(|it| before.get(it));
        let called = aliased.map_or(was, |it| &self.old.definitions[it.definition]);
        let next = |name: &str| self.next_name(name, was, before, after);
        let last = std::iter::successors(next(name), |name| next(name)).take(MAX_STEPS).last();
        let last = last.filter(|last| self.notice(last, after).is_none() && *last != name);
        let last = last.map(|last| (last, after[last].definition));
        if let Some((last, new)) = last.filter(|it| {
            [was, called].iter().any(|was| stands_in(was, &self.new.definitions[it.1]))
        }) {
            return Fate::Renamed(last, new);
        }
        match (self.notice(name, after), now.map(|it| &self.new.definitions[it])) {
            (Some(notice), _) => {
                let advice = notice.advice(name);
                let advice = advice.as_deref().unwrap_or("The library names no successor.");
                let message = "It is deprecated, and no new name alone replaces it.";
                Fate::Flagged(Flag::action(message, advice), now)
            }
            (None, Some(it))
                if was.shape == Shape::Function
                    && it.shape == Shape::Value
                    && it.value.is_empty()
                    && it.alias_of.is_none()
                    && after[name].is_offered =>
            {
                Fate::Flagged(Flag::action("It is no longer a function.", ASK_CHANGELOG), None)
            }
            (None, None) if was.is_member => {
                let heir = self.heir(old, name).map(path::last);
                let heir = heir.and_then(|it| self.succeeds(old, it, before, after));
                heir.map_or(Fate::Gone, |(new, now)| Fate::Renamed(new, now))
            }
            (None, None) if self.is_served(name, after) => Fate::Served,
            _ => now.map_or(Fate::Gone, Fate::Stays),
        }
    }

    fn is_served(self, name: &str, after: &Offered) -> bool {
        let hook = after.get("__getattr__").map(|it| &self.new.definitions[it.definition]);
        hook.is_some_and(|it| it.body.served.iter().any(|it| it == name))
    }

    fn notice(self, name: &str, after: &Offered) -> Option<Notice> {
        let definition = |name| after.get(name).map(|it| &self.new.definitions[it.definition]);
        match definition(name) {
            Some(it) => it.notice.clone(),
            None => definition("__getattr__")?.notice.as_ref()?.about(name),
        }
    }

    /// The name beside it that the new release sends users of `name` to.
    fn next_name(
        self,
        name: &str,
        was: &Definition,
        before: &Offered,
        after: &'a Offered,
    ) -> Option<&'a str> {
        let shim = after.get(name).map(|it| &self.new.definitions[it.definition]);
        let alias = shim.and_then(|shim| {
            let new = shim.alias_of.clone().filter(|it| !before.contains_key(it))?;
            // A wrapper such as `deprecated(new)` is the library's word for it.
            (shim.value.contains('(') || is_former_name(name, &new, was, before)).then_some(new)
        });
        let named = self.notice(name, after).and_then(|notice| {
            let new =
                path::last(notice.successor(name).filter(|it| self.is_own(it, was.is_member))?);
            let heir = after.get(new).filter(|_| new != name)?.definition;
            shim.is_none_or(|it| is_only_a_name_for(self.new, it, new, heir))
                .then(|| new.to_owned())
        });
        let (new, _) = after.get_key_value(&named.or(alias)?)?;
        (!new.starts_with('_')).then_some(new)
    }

    /// The name, as dotted as it is written, that the old release already had in the place of `old`.
    pub(super) fn heir(self, old: usize, name: &str) -> Option<&'a str> {
        let was = &self.old.definitions[old];
        let Some(notice) = &was.notice else {
            // A class's `delete = post` says nothing of what is to be called.
            return was.alias_of.as_deref().filter(|_| !was.is_member);
        };
        let leads_there =
            |new: &&str| was.shape == Shape::Class || was.body.forwards_to(path::last(new));
        notice.successor(name).filter(|it| self.is_own(it, was.is_member)).filter(leads_there)
    }

    /// What has become of the `heir` among the names `before`, if it can take the place of `old`.
    pub(super) fn succeeds(
        self,
        old: usize,
        heir: &str,
        before: &Offered,
        after: &'a Offered,
    ) -> Option<(&'a str, usize)> {
        let position = before.get(heir).filter(|_| !heir.starts_with('_'))?.definition;
        let (was, then) = (&self.old.definitions[old], &self.old.definitions[position]);
        // An heir that has an heir itself could lead in a circle.
        (position != old && then.notice.is_none()).then_some(())?;
        let (new, now) = match self.fate(position, heir, before, after) {
            Fate::Stays(now) => (after.get_key_value(heir)?.0.as_str(), now),
            Fate::Renamed(new, now) => (new, now),
            Fate::Flagged(..) | Fate::Served | Fate::Gone => return None,
        };
        let is = &self.new.definitions[now];
        let fits = match was.shape {
            _ if was.alias_of.is_some() => then.shape != Shape::Value && stands_in(then, is),
            _ if !is_only_a_name_for(self.old, was, heir, position) => false,
            // Something that a call made, as `lazy(function)` does, and that was called in turn.
            Shape::Function if then.shape == Shape::Value && !then.value.is_empty() => {
                self.is_unchanged(position, now)
            }
            _ => stands_in(was, is),
        };
        fits.then_some((new, now))
    }
}

/// Whether an alias that nothing deprecates is an old spelling, and not a name in its own right.
fn is_former_name(name: &str, new: &str, was: &Definition, before: &Offered) -> bool {
    let letters = |it: &str| it.replace('_', "").to_lowercase();
    // One of a family, such as `as_sqlite` and `as_oracle`, may be found by its start.
    let start = name.split_inclusive('_').next().filter(|it| !new.starts_with(it));
    let is_in_family =
        start.is_some_and(|it| before.keys().any(|other| other != name && other.starts_with(it)));
    letters(name) == letters(new) || (was.shape != Shape::Value && !(was.is_member && is_in_family))
}
