//! The dependency lines that follow a migration.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pep440_rs::Version;
use ruff_text_size::TextRange;

use crate::db::{Db, Place};
use crate::dependencies::{Line, lists, normalize, raise};
use crate::pack::{Pack, Release, path};
use crate::report::{Edit, Evidence, Location, Plan, Reason};
use crate::scan::is_word_char;
use crate::workspace::{Locator, paths, source};

const RULE: &str = "requirement";

/// An upgrade leads to one known release, whether or not any code changes for it.
pub(super) fn follow(db: &dyn Db, packs: &[Pack], is_upgrade: bool, plan: &mut Plan) {
    let mut libraries: BTreeMap<String, Vec<&Pack>> = BTreeMap::new();
    for pack in packs.iter().filter(|pack| pack.release.distribution != "python") {
        libraries.entry(normalize(&pack.release.distribution)).or_default().push(pack);
    }
    let all = lists::all(db);
    let mut edits = Vec::new();
    for packs in libraries.values() {
        let Some(latest) = packs.iter().max_by_key(|pack| pack.release.to.parse::<Version>().ok())
        else {
            continue;
        };
        let usage = Usage::of(db, packs, plan);
        for list in &all {
            let text = source(db, db.file(Place::Workspace, list)).text();
            let mut state = usage.within(lists::served_by(db, list, &all));
            let (name, is_replaced) =
                (&latest.release.distribution, latest.release.new_distribution.is_some());
            state.has_migrated |= is_upgrade && !lists::is_sample(list);
            let is_rewritten = lists::is_plain(list) || (is_upgrade && !is_replaced);
            let changed = match plan.withheld.iter().any(|file| file.path == *list) {
                false if is_rewritten => rewrite(list, text, &latest.release, state, is_upgrade),
                _ => Err(()),
            };
            let handled = changed.as_ref().map_or(0, |(_, handled)| *handled);
            let (mentions, limits) = mentions(text, name);
            let is_missed =
                if is_replaced || changed.is_err() { mentions } else { limits } > handled;
            if state.has_migrated && is_missed {
                plan.notes.push(format!(
                    "{list} names `{name}` in a way that is not rewritten; the project now needs `{}`",
                    requirement(&latest.release)
                ));
            }
            let changed = changed.into_iter().flat_map(|(edits, _)| edits);
            edits.extend(changed.map(|(range, new)| edit(db, list, range, &new)));
        }
    }
    for edit in edits {
        let overlaps = |at: &Location| {
            at.path == edit.at.path && at.start < edit.at.end && edit.at.start < at.end
        };
        if !plan.edits.iter().any(|other| overlaps(&other.at)) {
            plan.residue.retain(|item| !overlaps(&item.at));
            plan.edits.push(edit);
        }
    }
    super::put_in_order(plan);
}

/// How often `text` names `distribution` outside comments, and how often with a version after it.
fn mentions(text: &str, distribution: &str) -> (usize, usize) {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let code = lines.map(|line| line.split(" #").next().unwrap_or(line));
    let is_end = |c: char| !is_word_char(c) && !"-.".contains(c);
    let rests = code.flat_map(|line| {
        let words = line
            .split_inclusive(is_end)
            .scan(0, |at, it| Some((std::mem::replace(at, *at + it.len()), it)));
        words.filter_map(move |(at, word)| {
            let word = word.trim_end_matches(is_end);
            // A table's heading ends with its key.
            [word, word.rsplit_once("dependencies.").map_or(word, |it| it.1)]
                .map(normalize)
                .contains(&normalize(distribution))
                .then(|| line[at + word.len()..].trim_start())
        })
    });
    rests.fold((0, 0), |(all, limits), rest| {
        (all + 1, limits + usize::from(rest.starts_with(['<', '>', '=', '~'])))
    })
}

fn edit(db: &dyn Db, path: &Arc<str>, range: TextRange, new: &str) -> Edit {
    let source = source(db, db.file(Place::Workspace, path));
    Edit {
        at: Locator::new(path, source).locate(range),
        old: source.spelling(range).into(),
        new: new.into(),
        evidence: Evidence::Convention,
        rule: Some(RULE.into()),
    }
}

/// Where a library's names change, and where its old release is still needed.
struct Usage<'a> {
    migrated: BTreeSet<&'a str>,
    needing: BTreeSet<&'a str>,
}

#[derive(Clone, Copy)]
struct State {
    has_migrated: bool,
    needs_old: bool,
}

impl Usage<'_> {
    fn of<'db>(db: &'db dyn Db, packs: &[&Pack], plan: &Plan) -> Usage<'db> {
        let names: BTreeSet<_> = packs
            .iter()
            .flat_map(|pack| pack.changes.entries.keys())
            .flat_map(|it| path::parts(it))
            .collect();
        let tops: BTreeSet<_> = packs.iter().flat_map(|pack| pack.changes.moved_tops()).collect();
        let spells = |at: &Location, wanted: &BTreeSet<&str>| {
            let file = db.file(Place::Workspace, &at.path);
            let source = source(db, file);
            let [start, end] =
                [at.start, at.end].map(|byte| source.offset_of_byte(byte as usize) as usize);
            let mut words =
                source.text().get(start..end).unwrap_or_default().split(|c| !is_word_char(c));
            // A file that cannot be read has an empty place, and may need anything.
            (source.text().is_empty() || words.any(|word| wanted.contains(word)))
                .then(|| &**file.path(db))
        };
        let needing = plan.residue.iter().filter_map(|item| match item.reason {
            Reason::Rejected | Reason::KeepPattern | Reason::OutOfScope => spells(&item.at, &tops),
            // As in `importlib.metadata.version("name")`.
            Reason::String
                if ["version(", "distribution(", "metadata(", "require("]
                    .iter()
                    .any(|it| item.text.contains(it)) =>
            {
                spells(&item.at, &tops)
            }
            reason if reason.blocks() || reason == Reason::Withheld => spells(&item.at, &names),
            _ => None,
        });
        Usage {
            migrated: plan.edits.iter().filter_map(|edit| spells(&edit.at, &names)).collect(),
            needing: needing.collect(),
        }
    }

    fn within(&self, folder: &str) -> State {
        let any =
            |files: &BTreeSet<&str>| files.iter().any(|path| paths::below(path, folder).is_some());
        State { has_migrated: any(&self.migrated), needs_old: any(&self.needing) }
    }
}

fn new_name(release: &Release) -> &str {
    release.new_distribution.as_ref().unwrap_or(&release.distribution)
}

fn requirement(release: &Release) -> String {
    format!("{}>={}", new_name(release), release.to)
}

/// The edits of one list, and how many of its requirements of the old distribution they see to. The error is
/// for a list that cannot be rewritten line by line.
fn rewrite(
    path: &str,
    text: &str,
    release: &Release,
    state: State,
    keeps_pins: bool,
) -> Result<(Vec<(TextRange, String)>, usize), ()> {
    let (old, new) = (normalize(&release.distribution), normalize(new_name(release)));
    let lines = lists::lines(path, text).ok_or(())?;
    let named = |name: &str, line: &Line| normalize(&text[line.name]) == name;
    let (mut edits, mut kept) = (Vec::new(), 0);
    for line in &lines {
        let floor = |it: &Line| raise::floor(&text[it.versions?]);
        let is_later =
            |it: &Line| it.list == line.list && named(&new, it) && floor(it) > floor(line);
        if named(&new, line) && !line.markers().is_empty() && lines.iter().any(is_later) {
            // It is there for a Python that cannot have the later releases.
            kept += 1;
        } else if named(&new, line) && state.has_migrated {
            let raised = raise::at_least(&text[line.versions.ok_or(())?], &release.to, keeps_pins);
            edits.extend(line.versions.zip(raised));
        } else if named(&old, line) && old != new {
            let stands_in =
                |other: &Line| [String::new(), line.markers()].contains(&other.markers());
            let has_new = lines
                .iter()
                .any(|other| other.list == line.list && named(&new, other) && stands_in(other));
            if !(state.has_migrated || (has_new && !state.needs_old)) {
                continue;
            }
            let versions = line.versions.filter(|_| !line.is_spread).ok_or(())?;
            let between = &text[TextRange::new(line.name.end(), versions.start())];
            let renewed = raise::restyled(&text[versions], &release.to, keeps_pins);
            let renewed = format!("{}{between}{renewed}", new_name(release));
            let range = line.name.cover(versions);
            edits.extend(match (has_new, state.needs_old) {
                (false, false) => Some((range, renewed)),
                (false, true) => Some(line.copied(text, range, &renewed)),
                (true, false) => Some((line.removal(text), String::new())),
                (true, true) => None,
            });
        }
    }
    Ok((edits, lines.iter().filter(|line| named(&old, line)).count().saturating_sub(kept)))
}
