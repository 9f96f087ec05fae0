//! A pack's file.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Deserialize;
use toml::{Spanned, Value};

use super::{Action, Changes, Entry, Flag, Only, PackError, Release, Role, coherence, path};
use crate::scan::normalize;

const VERSION: u32 = 1;
const MAX_BYTES: usize = 8 << 20;

/// Read first and alone, so that a later format is refused for its version and not for its keys.
#[derive(Deserialize)]
struct Head {
    version: Spanned<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "version")]
    _version: u32,
    distribution: Spanned<String>,
    new_distribution: Option<Spanned<String>>,
    from: Spanned<String>,
    to: Spanned<String>,
    #[serde(default)]
    rename: Vec<RenameTable>,
    #[serde(default, rename = "move")]
    moves: Vec<MoveTable>,
    #[serde(default)]
    flag: Vec<FlagTable>,
    #[serde(default)]
    exports: BTreeMap<String, Spanned<Vec<String>>>,
    #[serde(default)]
    types: BTreeMap<String, Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RenameTable {
    from: Spanned<String>,
    to: String,
    kind: Option<Role>,
    copies: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MoveTable {
    from: Spanned<String>,
    to: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FlagTable {
    name: Spanned<String>,
    message: String,
    advice: String,
    kind: Option<Role>,
    only: Option<Only>,
}

pub(crate) fn is_pack(text: &str) -> bool {
    text.contains("distribution") && read(text.as_bytes()).is_ok()
}

pub(super) fn read(bytes: &[u8]) -> Result<(Release, Changes), PackError> {
    if bytes.len() > MAX_BYTES {
        return Err(PackError::new(format!("a pack is limited to {} MiB", MAX_BYTES >> 20)));
    }
    let text = std::str::from_utf8(bytes).map_err(|_| PackError::new("a pack must be UTF-8"))?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let breaks: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let line =
        |span: std::ops::Range<usize>| breaks.partition_point(|&at| at < span.start) as u32 + 1;
    let unreadable = |error: toml::de::Error| {
        PackError::at(line(error.span().unwrap_or_default()), error.message().to_owned())
    };

    let Head { version } = toml::from_str(text).map_err(unreadable)?;
    if *version.get_ref() != VERSION {
        let message =
            format!("the pack has version {version}, and this renym reads version {VERSION}");
        return Err(PackError::at(line(version.span()), message));
    }
    let document: Document = toml::from_str(text).map_err(unreadable)?;
    let release = Release {
        distribution: document.distribution.get_ref().clone(),
        new_distribution: document.new_distribution.as_ref().map(|name| name.get_ref().clone()),
        from: document.from.get_ref().clone(),
        to: document.to.get_ref().clone(),
    };
    coherence::check_release(&release).map_err(|(value, why)| {
        let keys = [&document.to, &document.from, &document.distribution];
        let key =
            keys.into_iter().chain(&document.new_distribution).find(|it| it.get_ref() == value);
        PackError::at(key.map_or(1, |key| line(key.span())), why)
    })?;

    let clean = |name: &str| normalize(name).to_string();
    let renames = document.rename.into_iter().map(|it| {
        (it.from, Entry { copies: it.copies, ..Entry::new(Action::Rename(clean(&it.to)), it.kind) })
    });
    let moves = document
        .moves
        .into_iter()
        .map(|it| (it.from, Entry::new(Action::Move(clean(&it.to)), None)));
    let flags = document.flag.into_iter().map(|it| {
        let flag = Flag { message: it.message, advice: it.advice, only: it.only };
        (it.name, Entry::new(Action::Flag(flag), it.kind))
    });
    let mut listed: Vec<_> = renames.chain(moves).chain(flags).collect();
    listed.sort_by_key(|(name, ..)| name.span().start);
    let mut changes = Changes::default();
    for (name, entry) in listed {
        let (line, name) = (line(name.span()), clean(name.get_ref()));
        if !matches!(entry.action, Action::Move(_)) && may_hide_a_class(&name) {
            let message = format!("`{name}` would be read as a module; put `:` after the module");
            return Err(PackError::at(line, message));
        }
        let name = name.strip_suffix(':').unwrap_or(&name);
        if let Some(first) = changes.entries.insert(name.to_owned(), Entry { line, ..entry }) {
            let message = format!("`{name}` already has an entry, on line {}", first.line);
            return Err(PackError::at(line, message));
        }
    }
    for (name, modules) in document.exports {
        let line = line(modules.span());
        changes
            .exports
            .insert(clean(&name), (modules.get_ref().iter().map(|it| clean(it)).collect(), line));
    }
    for (name, class) in document.types {
        changes.types.insert(clean(&name), (clean(class.get_ref()), line(class.span())));
    }
    Ok((release, changes))
}

/// A manifest may leave out the `:`, since the workspace says where the module ends. A pack cannot.
fn may_hide_a_class(name: &str) -> bool {
    path::is_module(name)
        && path::parts(name).skip(1).any(|part| part.starts_with(char::is_uppercase))
}

pub(super) fn write(release: &Release, changes: &Changes) -> String {
    let mut out = format!("version = {VERSION}\n");
    let set = |out: &mut String, key: &str, value: &str| {
        _ = writeln!(out, "{key} = {}", Value::from(value))
    };
    set(&mut out, "distribution", &release.distribution);
    release.new_distribution.iter().for_each(|name| set(&mut out, "new_distribution", name));
    set(&mut out, "from", &release.from);
    set(&mut out, "to", &release.to);

    let mut entries: Vec<_> = changes.entries.iter().collect();
    entries.sort_by_key(|(_, entry)| entry.action.position());
    for (name, entry) in entries {
        let closed = if may_hide_a_class(name) { format!("{name}:") } else { name.clone() };
        let (table, keys) = match &entry.action {
            Action::Rename(to) => ("rename", vec![("from", &closed), ("to", to)]),
            Action::Move(to) => ("move", vec![("from", name), ("to", to)]),
            Action::Flag(Flag { message, advice, .. }) => {
                ("flag", vec![("name", &closed), ("message", message), ("advice", advice)])
            }
        };
        _ = writeln!(out, "\n[[{table}]]");
        keys.into_iter().for_each(|(key, value)| set(&mut out, key, value));
        entry.copies.iter().for_each(|name| set(&mut out, "copies", name));
        if let Action::Flag(Flag { only: Some(only), .. }) = entry.action
            && let Ok(only) = Value::try_from(only)
        {
            _ = writeln!(out, "only = {only}");
        }
        if let Some(Ok(kind)) = entry.role.map(Value::try_from) {
            _ = writeln!(out, "kind = {kind}");
        }
    }
    let exports =
        changes.exports.iter().map(|(name, (modules, _))| (name, Value::from(modules.clone())));
    let types = changes.types.iter().map(|(name, (class, _))| (name, Value::from(class.as_str())));
    for (table, rows) in [("exports", exports.collect::<Vec<_>>()), ("types", types.collect())] {
        if !rows.is_empty() {
            _ = writeln!(out, "\n[{table}]");
        }
        for (name, value) in rows {
            _ = writeln!(out, "{} = {value}", Value::from(name.as_str()));
        }
    }
    out
}
