//! `renym.toml`, or `[tool.renym]` in `pyproject.toml`.

pub(crate) mod decisions;
pub(crate) mod edit;
mod schema;

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use renym_engine::{Answer, Change, ChangeKind, Decision, Location, Plan};
use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub(crate) use schema::Settings;

use crate::app::paths;

pub(crate) const FILE_NAME: &str = "renym.toml";
pub(crate) const PYPROJECT: &str = "pyproject.toml";
const BOM: &str = "\u{feff}";

pub(crate) struct Manifest {
    /// It may be a symbolic link.
    pub path: PathBuf,
    /// The file that holds the text, relative to the root if it is inside, else the path as typed.
    pub name: String,
    pub settings: Settings,
    /// In the order of their lines.
    pub entries: Vec<Entry>,
    /// The bytes of the file that are renym's own.
    spans: Vec<Range<usize>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub change: Change,
    pub decisions: Vec<Decision>,
    pub done: bool,
    pub manifest: String,
    pub line: u32,
}

impl Manifest {
    /// The root's own manifest, if it has one.
    pub(crate) fn find(root: &Path) -> Result<Option<Self>> {
        for name in [FILE_NAME, PYPROJECT] {
            let path = root.join(name);
            let bytes = match std::fs::read(&path) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
                result => result.with_context(|| format!("cannot read {name}"))?,
            };
            // A broken `pyproject.toml` that has nothing for renym is not renym's to complain of.
            if name == FILE_NAME || bytes.windows(5).any(|word| word == b"renym") {
                let name = paths::behind_links(root, &path).unwrap_or_else(|| name.to_owned());
                return Self::parse(path, name, &bytes);
            }
        }
        Ok(None)
    }

    pub(crate) fn named(root: &Path, typed: &Path) -> Result<Self> {
        let unreadable = || format!("cannot read the manifest `{}`", typed.display());
        let path = std::path::absolute(typed).with_context(unreadable)?;
        let bytes = std::fs::read(&path).with_context(unreadable)?;
        let name = paths::behind_links(root, &path).unwrap_or_else(|| typed.display().to_string());
        Self::parse(path, name, &bytes)?
            .with_context(|| format!("`{}` has no [tool.renym] table", typed.display()))
    }

    fn parse(path: PathBuf, name: String, bytes: &[u8]) -> Result<Option<Self>> {
        let whole = std::str::from_utf8(bytes).with_context(|| format!("{name} is not UTF-8"))?;
        let text = whole.strip_prefix(BOM).unwrap_or(whole);
        let explain = |error| explain(&name, text, &error);
        let mut spans = Vec::new();
        let settings: Settings = if path.ends_with(PYPROJECT) {
            let document = DeTable::parse(text).map_err(explain)?;
            let tool = document.get_ref().get("tool");
            let Some(table) = tool.and_then(|tool| tool.get_ref().get("renym")) else {
                return Ok(None);
            };
            collect_spans(table, whole.len() - text.len(), &mut spans);
            Settings::deserialize(toml::de::ValueDeserializer::from(table.clone()))
                .map_err(explain)?
        } else {
            spans.push(0..usize::MAX);
            toml::from_str(text).map_err(explain)?
        };

        let entry =
            |kind, from: &Spanned<String>, to: &str, done, sites: [&[schema::SavedSite]; 2]| {
                let answers = [Answer::Accept, Answer::Reject].into_iter().zip(sites);
                let decisions = answers.flat_map(|(answer, sites)| {
                    sites.iter().map(move |it| Decision::new(answer, it.site()))
                });
                Entry {
                    change: Change::new(kind, from.get_ref(), to),
                    decisions: decisions.collect(),
                    done,
                    manifest: name.clone(),
                    line: line_of(text, from.span().start),
                }
            };
        let mut entries = Vec::new();
        for (kind, list) in
            [(ChangeKind::Rename, &settings.rename), (ChangeKind::Move, &settings.moves)]
        {
            entries.extend(list.iter().map(|it| {
                let mut entry = entry(kind, &it.from, &it.to, it.done, [&it.accept, &it.reject]);
                let change = &mut entry.change;
                (change.pin, change.migration, change.deprecate) =
                    (it.pin, it.migration, it.deprecate);
                (change.parents, change.merge) = (it.parents, it.merge);
                change.with_dependencies = it.with_dependencies;
                entry
            }));
        }
        for it in &settings.copy {
            let mut entry = entry(ChangeKind::Copy, &it.from, &it.to, it.done, [&[], &it.reject]);
            entry.change.with = it.with.clone().into_iter().collect();
            entry.change.parents = it.parents;
            entries.push(entry);
        }
        for it in &settings.literal {
            entries.push(entry(
                it.kind.into(),
                &it.from,
                &it.to,
                it.done,
                [&it.accept, &it.reject],
            ));
        }
        entries.sort_by_key(|entry| entry.line);
        Ok(Some(Self { path, name, settings, entries, spans }))
    }

    pub(crate) fn shield(&self) -> Shield {
        Shield { path: self.name.clone(), spans: self.spans.clone() }
    }
}

/// Keeps a manifest's own text out of plans. Its entries spell old names on purpose, and would
/// otherwise be rewritten like any other dotted path in a configuration file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shield {
    path: String,
    spans: Vec<Range<usize>>,
}

impl Shield {
    pub(crate) fn protect(&self, plan: &mut Plan) {
        let covers = |at: &Location| {
            *at.path == *self.path
                && self.spans.iter().any(|span| span.contains(&(at.start as usize)))
        };
        let before = plan.edits.len() + plan.residue.len();
        plan.edits.retain(|edit| !covers(&edit.at));
        plan.residue.retain(|item| !covers(&item.at));
        plan.warnings.retain(|warning| !warning.at.as_ref().is_some_and(covers));
        let removed = before - plan.edits.len() - plan.residue.len();
        if removed > 0 {
            plan.summary.candidates = plan.summary.candidates.saturating_sub(removed);
            plan.recount();
        }
    }
}

fn collect_spans(value: &Spanned<DeValue>, offset: usize, spans: &mut Vec<Range<usize>>) {
    match value.get_ref() {
        DeValue::Table(table) => {
            for (key, value) in table {
                spans.push(key.span().start + offset..key.span().end + offset);
                collect_spans(value, offset, spans);
            }
        }
        DeValue::Array(values) => {
            values.iter().for_each(|value| collect_spans(value, offset, spans))
        }
        _ => spans.push(value.span().start + offset..value.span().end + offset),
    }
}

fn line_of(text: &str, offset: usize) -> u32 {
    let breaks = text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    u32::try_from(breaks + 1).unwrap_or(u32::MAX)
}

fn explain(name: &str, text: &str, error: &toml::de::Error) -> anyhow::Error {
    fault(name, Some(line_of(text, error.span().map_or(0, |span| span.start))), error.message())
}

/// A fault in a TOML file, with its line, and for an unknown key or value, the closest known one.
pub(crate) fn fault(name: &str, line: Option<u32>, message: &str) -> anyhow::Error {
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    let message =
        message.replace("unknown field", "unknown key").replace("missing field", "missing key");
    // serde words these as "unknown field `typed`, expected one of `a`, `b`".
    let mut quoted = message.split('`').skip(1).step_by(2);
    let closest = quoted.next().filter(|_| message.starts_with("unknown")).and_then(|typed| {
        let scored = quoted.map(|known| (strsim::jaro_winkler(typed, known), known));
        scored.filter(|(score, _)| *score > 0.7).max_by(|a, b| a.0.total_cmp(&b.0))
    });
    match closest {
        Some((_, known)) => anyhow!("{name}{line}: {message}\ndid you mean `{known}`?"),
        None => anyhow!("{name}{line}: {message}"),
    }
}
