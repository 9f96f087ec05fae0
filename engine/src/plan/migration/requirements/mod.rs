//! The dependency lines that follow a migration.

mod files;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pep440_rs::{Operator, Version, VersionSpecifier, VersionSpecifiers};
use ruff_text_size::TextRange;

use crate::db::{Db, Place};
use crate::pack::{Pack, Release, path};
use crate::report::{Edit, Evidence, Location, Plan, Reason};
use crate::scan::is_word_char;
use crate::workspace::{Locator, layout, paths, source};
use files::{Line, normalize};

const RULE: &str = "requirement";

/// Files that name dependencies in ways that are not rewritten.
const OTHER_LISTS: &[&str] =
    &["setup.py", "setup.cfg", "Pipfile", "tox.ini", "environment.yml", "environment.yaml"];

pub(super) fn follow(db: &dyn Db, packs: &[Pack], plan: &mut Plan) {
    let mut libraries: BTreeMap<String, Vec<&Pack>> = BTreeMap::new();
    for pack in packs.iter().filter(|pack| pack.release.distribution != "python") {
        libraries.entry(normalize(&pack.release.distribution)).or_default().push(pack);
    }
    let mut lists: Vec<Arc<str>> = {
        let tree = db.shared().tree.read();
        let is_list = |path: &&Arc<str>| {
            files::is_rewritten(path) || OTHER_LISTS.contains(&paths::name(path))
        };
        tree.files.keys().filter(is_list).cloned().collect()
    };
    lists.sort();
    let mut edits = Vec::new();
    for packs in libraries.values() {
        let Some(latest) = packs.iter().max_by_key(|pack| pack.release.to.parse::<Version>().ok())
        else {
            continue;
        };
        let usage = Usage::of(db, packs, plan);
        for list in &lists {
            let text = source(db, db.file(Place::Workspace, list)).text();
            let state = usage.within(served_by(db, list, &lists));
            let changed = match plan.withheld.iter().any(|file| file.path == *list) {
                false if files::is_rewritten(list) => rewrite(list, text, &latest.release, state),
                _ => Err(()),
            };
            let (name, is_replaced) =
                (&latest.release.distribution, latest.release.new_distribution.is_some());
            let handled = changed.as_ref().map_or(0, |(_, handled)| *handled);
            let uncommented = text
                .lines()
                .map(|line| line.split(" #").next().unwrap_or(line))
                .filter(|line| !line.trim_start().starts_with('#'));
            let words =
                uncommented.flat_map(|line| line.split(|c| !is_word_char(c) && !"-.".contains(c)));
            let mentions = words.filter(|word| normalize(word) == normalize(name)).count();
            if state.has_migrated && mentions > handled && (is_replaced || changed.is_err()) {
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
    plan.edits.sort_by(|a, b| {
        (&a.at.path, a.at.start, a.at.end).cmp(&(&b.at.path, b.at.start, b.at.end))
    });
    plan.recount();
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

/// The folder whose code a list of dependencies is for.
fn served_by<'a>(db: &dyn Db, list: &'a str, lists: &[Arc<str>]) -> &'a str {
    let is_project = |folder: &&str| {
        lists.iter().any(|other| paths::parent(other) == *folder) && layout(db).is_folder(folder)
    };
    let is_side =
        |folder: &&str| matches!(paths::name(folder), "docs" | "doc" | "tests" | "test" | "ci");
    paths::ancestors(list).filter(|folder| !is_side(folder)).find(is_project).unwrap_or_default()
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

/// The edits of one list, and how many of its requirements name the old distribution. The error is
/// for a list that cannot be rewritten line by line.
fn rewrite(
    path: &str,
    text: &str,
    release: &Release,
    state: State,
) -> Result<(Vec<(TextRange, String)>, usize), ()> {
    let (old, new) = (normalize(&release.distribution), normalize(new_name(release)));
    let lines = files::lines(path, text).ok_or(())?;
    let named = |name: &str, line: &Line| normalize(&text[line.name]) == name;
    let mut edits = Vec::new();
    for line in &lines {
        if named(&new, line) && state.has_migrated {
            let raised = raise(&text[line.versions.ok_or(())?], &release.to, line.is_key);
            edits.extend(line.versions.zip(raised));
        } else if named(&old, line) && old != new {
            let stands_in =
                |other: &Line| [String::new(), line.markers(text)].contains(&other.markers(text));
            let has_new = lines
                .iter()
                .any(|other| other.list == line.list && named(&new, other) && stands_in(other));
            if !(state.has_migrated || (has_new && !state.needs_old)) {
                continue;
            }
            let versions = line.versions.ok_or(())?;
            let between = &text[TextRange::new(line.name.end(), versions.start())];
            let renewed = format!("{}{between}>={}", new_name(release), release.to);
            let range = line.name.cover(versions);
            edits.extend(match (has_new, state.needs_old) {
                (false, false) => Some((range, renewed)),
                (false, true) => Some(line.copied(text, range, &renewed)),
                (true, false) => Some((line.removal(text), String::new())),
                (true, true) => None,
            });
        }
    }
    Ok((edits, lines.iter().filter(|line| named(&old, line)).count()))
}

/// Version clauses that admit nothing before `to`, if `written` does. Limits that `to` meets stay.
fn raise(written: &str, to: &str, is_poetry: bool) -> Option<String> {
    let target: Version = to.parse().ok()?;
    let pinned = written.trim().trim_start_matches(['^', '~']).parse::<Version>().ok();
    if is_poetry && pinned.is_some_and(|version| version >= target) {
        return None;
    }
    let clauses = written.parse::<VersionSpecifiers>().unwrap_or_default();
    let is_limit = |it: &&VersionSpecifier| {
        matches!(
            it.operator(),
            Operator::LessThan
                | Operator::LessThanEqual
                | Operator::NotEqual
                | Operator::NotEqualStar
        )
    };
    if clauses.iter().any(|it| !is_limit(&it) && *it.version() >= target) {
        return None;
    }
    let limits = clauses
        .iter()
        .filter(is_limit)
        .filter(|it| it.contains(&target) && *it.version() >= target);
    Some(limits.fold(format!(">={to}"), |all, limit| format!("{all},{limit}")))
}
