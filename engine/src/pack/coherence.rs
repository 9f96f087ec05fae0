//! What makes a pack coherent, and several packs fit to run together.

use std::collections::HashMap;

use pep440_rs::Version;

use super::{Action, Changes, Entry, Flag, Only, Pack, PackError, Release, Role, path};
use crate::request::check_name;

const MAX_PARTS: usize = 32;

/// The error is the faulty value, and the cause.
pub(super) fn check_release(release: &Release) -> Result<(), (&str, String)> {
    for name in release.new_distribution.iter().chain([&release.distribution]) {
        let is_edge = |c: char| c.is_ascii_alphanumeric();
        let is_inner = |c: char| is_edge(c) || "-_.".contains(c);
        if !(name.starts_with(is_edge) && name.ends_with(is_edge) && name.chars().all(is_inner)) {
            return Err((name, format!("`{name}` is not the name of a distribution")));
        }
    }
    let [from, to] = [&release.from, &release.to].map(|text| {
        let version = text.parse::<Version>().ok().filter(|_| text.trim() == text);
        version.ok_or_else(|| (text.as_str(), format!("`{text}` is not a version such as `1.2`")))
    });
    // Another distribution counts its versions afresh.
    if from? >= to? && release.new_distribution.is_none() {
        let why = format!(
            "a pack must lead to a later version, and {} is not after {}",
            release.to, release.from
        );
        return Err((&release.to, why));
    }
    Ok(())
}

pub(super) fn check(changes: &Changes) -> Result<(), PackError> {
    let mut entries: Vec<_> = changes.entries.iter().collect();
    entries.sort_by_key(|(_, entry)| entry.line);
    for &(name, entry) in &entries {
        check_entry(name, entry).map_err(|why| PackError::at(entry.line, why))?;
    }
    let mut aliases = HashMap::new();
    for (name, (modules, line)) in &changes.exports {
        let is_module =
            |module: &String| check_path(module).and_then(|()| require_names(module, 0));
        let checked = check_path(name).and_then(|()| require_names(name, 1));
        checked
            .and_then(|()| modules.iter().try_for_each(is_module))
            .map_err(|why| PackError::at(*line, why))?;
        aliases
            .extend(modules.iter().map(|module| (format!("{module}:{}", path::last(name)), name)));
    }
    let canonical =
        |name: &str| match path::lineage(name).skip(1).find_map(|it| aliases.get_key_value(it)) {
            Some((alias, origin)) => {
                Err(format!("`{alias}` is an export of `{origin}`; spell `{name}` with that"))
            }
            None => Ok(()),
        };
    for (name, (class, line)) in &changes.types {
        let (name, (class, _)) = (name.strip_suffix("()").unwrap_or(name), path::element(class));
        for symbol in [name, class] {
            let in_module = || match path::is_module(symbol) {
                true => Err(format!("`{symbol}` needs a `:` after its module")),
                false => canonical(symbol),
            };
            check_path(symbol)
                .and_then(|()| in_module())
                .map_err(|why| PackError::at(*line, why))?;
        }
    }

    if let Some((name, fed)) = changes.feeding().min_by_key(|(name, _)| changes.entries[*name].line)
    {
        let why = format!(
            "`{name}` becomes `{}`, and the pack also has an entry for `{fed}`, so nothing would \
             tell old code from new; flag both, or split the pack",
            changes.forward(name)
        );
        return Err(PackError::at(changes.entries[name].line, why));
    }
    let (mut results, mut spellings) = (HashMap::new(), HashMap::new());
    for (name, entry) in entries {
        let fault = |why| Err(PackError::at(entry.line, why));
        canonical(name).or_else(fault)?;
        // Where two classes become one, their members' entries meet.
        let spelling = changes.beside(name, path::last(name));
        if let Some((other, _)) = spellings
            .insert(spelling.clone(), (name, &entry.action))
            .filter(|(_, it)| **it != entry.action)
        {
            return fault(format!(
                "`{other}` and `{name}` are both `{spelling}` afterwards, and their entries differ"
            ));
        }
        let Some(new) = result(changes, name, entry) else { continue };
        // Two methods or classes may have been aliases. Two modules, keywords or keys never were.
        let is_single = path::is_module(name)
            || entry.role.is_some_and(|role| !matches!(role, Role::Attribute | Role::Member));
        if let Some(other) = results.insert(new.clone(), name).filter(|other| {
            is_single && (path::is_module(name) || path::last(other) != path::last(name))
        }) {
            return fault(format!("`{other}` and `{name}` both become `{new}`; flag one of them"));
        }
    }
    Ok(())
}

/// Refuses packs of which one changes what another leaves, or what another changes too.
pub(crate) fn check_together(packs: &[Pack]) -> Result<(), String> {
    for (first, second) in
        packs.iter().flat_map(|first| packs.iter().map(move |second| (first, second)))
    {
        if std::ptr::eq(first, second) {
            continue;
        }
        let (a, b) = (&first.name, &second.name);
        let mut results = HashMap::new();
        for (name, entry) in &first.changes.entries {
            if second.changes.entries.contains_key(name) {
                return Err(format!(
                    "{a} and {b} both have an entry for `{name}`; give one of them"
                ));
            }
            results.extend(result(&first.changes, name, entry).map(|new| (new, name)));
        }
        let later = |name: &str| second.changes.entries.get_key_value(name).map(|(name, _)| name);
        let inside = second
            .changes
            .entries
            .keys()
            .find_map(|fed| Some((*path::lineage(fed).find_map(|it| results.get(it))?, fed)));
        let around = results
            .iter()
            .filter_map(|(new, name)| Some((*name, path::lineage(new).find_map(later)?)))
            .min();
        if let Some((name, fed)) = inside.or(around) {
            return Err(format!(
                "{a} feeds {b}: `{name}` becomes `{}`, and {b} has an entry for `{fed}`; migrate \
                 with one, and then with the other",
                first.changes.forward(name)
            ));
        }
    }
    Ok(())
}

impl Changes {
    /// Without what [`check`] objects to. Such a rename or move becomes a flag, and the rest goes.
    pub(crate) fn made_coherent(mut self) -> Self {
        let lines = self.entries.values_mut().map(|it| &mut it.line);
        let lines = lines.chain(self.exports.values_mut().map(|it| &mut it.1));
        lines.zip(1..).for_each(|(line, number)| *line = number);
        while let Some(line) = check(&self).err().and_then(|it| it.line) {
            self.exports.retain(|_, (_, at)| *at != line);
            let faulty = self.entries.iter().find(|(_, it)| it.line == line);
            let Some((name, entry)) = faulty else { continue };
            let flag = result(&self, name, entry).map(|new| {
                let advice = format!("It became `{}`; check each use.", new.replace(':', "."));
                let action = Flag::action("Its new name clashes with another change.", advice);
                Entry { action, ..entry.clone() }
            });
            let name = name.clone();
            self.entries.remove(&name);
            self.entries.extend(flag.map(|flag| (name, flag)));
        }
        self.entries.values_mut().for_each(|it| it.line = 0);
        self.exports.values_mut().for_each(|it| it.1 = 0);
        self
    }

    /// The entries that lead to a name that has an entry itself, each with that name.
    pub(crate) fn feeding(&self) -> impl Iterator<Item = (&String, &String)> {
        let spellings = |name: &String| [name.clone(), self.beside(name, path::last(name))];
        let sources: HashMap<_, _> = self
            .entries
            .keys()
            .flat_map(|name| spellings(name).map(|spelling| (spelling, name)))
            .collect();
        // A flag on a class or a module does not stand in the way of what it holds.
        let is_fed = |new: &str, path: &str, fed: &String| {
            path == new || !matches!(self.entries[fed].action, Action::Flag(_))
        };
        self.entries.iter().filter_map(move |(name, entry)| {
            let new = result(self, name, entry)?;
            let fed = path::lineage(&new)
                .find_map(|path| sources.get(path).filter(|fed| is_fed(&new, path, fed)))?;
            Some((name, *fed))
        })
    }
}

fn result(changes: &Changes, name: &str, entry: &Entry) -> Option<String> {
    (!matches!(entry.action, Action::Flag(_))).then(|| changes.forward(name))
}

fn check_path(name: &str) -> Result<(), String> {
    if name.matches(':').count() > 1 || path::parts(name).count() > MAX_PARTS {
        return Err(format!("`{name}` is not a path such as `package.module:Class.member`"));
    }
    path::parts(name).try_for_each(check_name).map_err(|why| format!("in `{name}`, {why}"))
}

/// Requires `name` to be a module, or with `count` 1, one name in a module.
fn require_names(name: &str, count: usize) -> Result<(), String> {
    match count {
        _ if path::names(name).count() == count => Ok(()),
        0 => Err(format!("`{name}` must be a module")),
        _ => Err(format!(
            "`{name}` must be a module's own class, function or variable, as in `module:name`"
        )),
    }
}

fn check_entry(name: &str, entry: &Entry) -> Result<(), String> {
    check_path(name)?;
    entry
        .copies
        .as_deref()
        .map_or(Ok(()), check_name)
        .map_err(|why| format!("in `copies`, {why}"))?;
    if entry.role.is_some() && path::names(name).count() < 2 {
        return Err(format!(
            "`kind` is for a name inside a class or a function, which `{name}` is not"
        ));
    }
    match &entry.action {
        Action::Rename(new) if new == path::last(name) => {
            Err(format!("`{name}` already has that name"))
        }
        Action::Rename(new) if new.contains(['.', ':']) => {
            Err(format!("a rename gives one name, not the path `{new}`; make this entry a move"))
        }
        Action::Rename(new) => check_name(new),
        Action::Move(to) => {
            let count = usize::from(!path::is_module(name));
            check_path(to).and(require_names(name, count)).and(require_names(to, count))?;
            match count {
                0 if path::lineage(to).any(|it| it == name) => {
                    Err(format!("`{name}` cannot move into itself"))
                }
                1 if path::module(to) == path::module(name) => {
                    Err(format!("`{name}` stays in its module; make this entry a rename"))
                }
                _ => Ok(()),
            }
        }
        Action::Flag(flag) if flag.message.trim().is_empty() || flag.advice.trim().is_empty() => {
            Err(format!("the flag on `{name}` needs a message and advice"))
        }
        Action::Flag(Flag { only: Some(Only::Here), .. }) => require_names(name, 1),
        Action::Flag(_) => Ok(()),
    }
}
