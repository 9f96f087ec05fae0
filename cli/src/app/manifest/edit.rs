//! Changing a manifest while keeping its comments, layout, BOM and line endings.

use std::path::Path;

use anyhow::{Context, Result};
use renym_engine::{Answer, Change, ChangeKind, Decision, Site};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, value};

use super::{BOM, PYPROJECT, schema};

const MISSHAPEN: &str = "the manifest changed while renym was running";

pub(crate) struct Editor {
    document: DocumentMut,
    in_pyproject: bool,
    bom: bool,
    crlf: bool,
}

impl Editor {
    /// `bytes` is `None` for a manifest that does not exist yet.
    pub(crate) fn new(path: &Path, bytes: Option<&[u8]>) -> Result<Self> {
        let fresh = format!("version = {}\n", schema::VERSION);
        let whole = bytes.map_or(Ok(fresh.as_str()), std::str::from_utf8)?;
        let text = whole.strip_prefix(BOM).unwrap_or(whole);
        Ok(Self {
            document: text.replace("\r\n", "\n").parse()?,
            in_pyproject: path.ends_with(PYPROJECT),
            bom: text.len() != whole.len(),
            crlf: text.matches("\r\n").count() * 2 > text.matches('\n').count(),
        })
    }

    pub(crate) fn finish(self) -> Vec<u8> {
        let text = self.document.to_string();
        let text = if self.crlf { text.replace('\n', "\r\n") } else { text };
        [if self.bom { BOM } else { "" }, &text].concat().into_bytes()
    }

    /// Adds `change`, or updates the pending entry that has the same target.
    pub(crate) fn save(&mut self, change: &Change, decisions: &[Decision]) -> Result<()> {
        if self.pending(change)?.is_none() {
            self.append(change)?;
        }
        let entry = self.pending(change)?.context(MISSHAPEN)?;
        if text(entry, "to") != Some(&change.to) {
            set(entry, "to", change.to.as_str());
        }
        let flags = [
            ("pin", change.pin),
            ("migration", change.migration),
            ("deprecate", change.deprecate),
            ("parents", change.parents),
            ("merge", change.merge),
            ("with_dependencies", change.with_dependencies),
        ];
        flags.iter().filter(|it| it.1).for_each(|(key, _)| set(entry, key, true));
        if !change.with.is_empty() {
            set(entry, "with", change.with.iter().cloned().collect::<InlineTable>());
        }
        decisions.iter().try_for_each(|decision| save_decision(entry, decision))
    }

    /// Marks the pending entry for `change`, if there is one. Its target becomes `full`, since a short
    /// form of a name that is gone leads nowhere.
    pub(crate) fn mark_done(&mut self, change: &Change, full: &str) -> Result<()> {
        if let Some(entry) = self.pending(change)?.filter(|it| text(*it, "to") == Some(&change.to))
        {
            if full != change.from {
                set(entry, "from", full);
            }
            set(entry, "done", true);
        }
        Ok(())
    }

    /// Adds to one of the top-level lists of globs.
    pub(crate) fn extend(&mut self, key: &str, globs: &[String]) -> Result<()> {
        for glob in globs {
            let list = self.settings()?.entry(key).or_insert(value(Array::new()));
            let list = list.as_array_mut().context(MISSHAPEN)?;
            if !list.iter().any(|known| known.as_str() == Some(glob)) {
                list.push(glob);
            }
        }
        Ok(())
    }

    pub(crate) fn turn_on(&mut self, key: &str) -> Result<()> {
        set(self.settings()?, key, true);
        Ok(())
    }

    fn settings_item(&mut self) -> Result<&mut Item> {
        let top = self.document.as_item_mut();
        match self.in_pyproject {
            true => top.get_mut("tool").and_then(|tool| tool.get_mut("renym")).context(MISSHAPEN),
            false => Ok(top),
        }
    }

    fn settings(&mut self) -> Result<&mut dyn TableLike> {
        self.settings_item()?.as_table_like_mut().context(MISSHAPEN)
    }

    fn pending(&mut self, change: &Change) -> Result<Option<&mut dyn TableLike>> {
        let (key, kind) = key_and_kind(change);
        let entries: Vec<&mut dyn TableLike> = match self.settings()?.get_mut(key) {
            Some(Item::ArrayOfTables(tables)) => tables.iter_mut().map(|it| it as _).collect(),
            Some(Item::Value(toml_edit::Value::Array(values))) => {
                values.iter_mut().filter_map(|it| Some(it.as_inline_table_mut()? as _)).collect()
            }
            _ => Vec::new(),
        };
        Ok(entries.into_iter().find(|entry| {
            text(*entry, "from").is_some_and(|from| same_target(change, from))
                && text(*entry, "kind") == kind
                // A function can have many copies.
                && (change.kind != ChangeKind::Copy || text(*entry, "to") == Some(&change.to))
                && entry.get("done").and_then(Item::as_bool) != Some(true)
        }))
    }

    fn append(&mut self, change: &Change) -> Result<()> {
        let (key, kind) = key_and_kind(change);
        let mut entry = Table::new();
        entry.extend(kind.map(|kind| ("kind", kind)));
        entry.extend([("from", change.from.as_str()), ("to", change.to.as_str())]);
        let empty = match self.settings_item()?.is_inline_table() {
            true => value(Array::new()),
            false => Item::ArrayOfTables(ArrayOfTables::new()),
        };
        match self.settings()?.entry(key).or_insert(empty) {
            Item::ArrayOfTables(tables) => tables.push(entry),
            list => list.as_array_mut().context(MISSHAPEN)?.push(entry.into_inline_table()),
        }
        Ok(())
    }
}

/// Whether `from` spells the target of `change`, with or without the colon.
pub(crate) fn same_target(change: &Change, from: &str) -> bool {
    from == change.from
        || change.kind.has_target() && from.replace(':', ".") == change.from.replace(':', ".")
}

fn key_and_kind(change: &Change) -> (&'static str, Option<&'static str>) {
    match change.kind {
        ChangeKind::Rename => ("rename", None),
        ChangeKind::Move => ("move", None),
        ChangeKind::Copy => ("copy", None),
        ChangeKind::PathLiteral => ("literal", Some("path")),
        ChangeKind::DottedLiteral => ("literal", Some("dotted")),
        _ => ("literal", Some("exact")),
    }
}

fn text<'a>(table: &'a dyn TableLike, key: &str) -> Option<&'a str> {
    table.get(key)?.as_str()
}

/// Sets a value, and keeps any comment that follows the old one.
fn set(table: &mut dyn TableLike, key: &str, new: impl Into<toml_edit::Value>) {
    let mut new = new.into();
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => drop(table.insert(key, value(new))),
    }
}

fn save_decision(entry: &mut dyn TableLike, decision: &Decision) -> Result<()> {
    let fields = match &decision.site {
        Site::Anchored(file, anchor) => [file.as_str(), &anchor.scope, &anchor.expression],
        Site::Glob(glob) => [glob.as_str(), "", ""],
        _ => return Ok(()),
    };
    let fields = ["file", "scope", "expression"].into_iter().zip(fields);
    let same =
        |site: &dyn TableLike| fields.clone().all(|(key, it)| text(site, key).unwrap_or("") == it);
    let same_value =
        |site: &toml_edit::Value| site.as_inline_table().is_some_and(|site| same(site));
    let (key, opposite) =
        if decision.answer == Answer::Reject { ("reject", "accept") } else { ("accept", "reject") };
    match entry.get_mut(opposite) {
        Some(Item::ArrayOfTables(sites)) => sites.retain(|site| !same(site)),
        Some(Item::Value(toml_edit::Value::Array(sites))) => sites.retain(|site| !same_value(site)),
        _ => {}
    }

    let site: InlineTable = fields.clone().filter(|(_, text)| !text.is_empty()).collect();
    match entry.entry(key).or_insert(value(Array::new())) {
        Item::ArrayOfTables(sites) if sites.iter().any(|site| same(site)) => {}
        Item::ArrayOfTables(sites) => sites.push(site.into_table()),
        list => {
            let sites = list.as_array_mut().context(MISSHAPEN)?;
            if sites.is_empty() {
                sites.set_trailing("\n");
                sites.set_trailing_comma(true);
            }
            if !sites.iter().any(same_value) {
                sites.push_formatted(toml_edit::Value::from(site).decorated("\n    ", ""));
            }
        }
    }
    Ok(())
}
