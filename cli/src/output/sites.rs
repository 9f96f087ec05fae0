//! Blocking sites, in groups, each with the flags that settle it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use renym_engine::{
    Answer, Change, ChangeKind, Evidence, Location, Plan, Reason, Residue, Site, SymbolKind,
};

use super::invocation::flag;
use super::{Verbosity, View};
use crate::app::job::by_name;
use crate::app::paths::last_name;
use crate::app::report::Report;
use crate::text::{self, Clean, Lines, count};

/// How many sites of a group are shown with their source, unless `--verbose` asks for all.
const SHOWN: usize = 8;

/// A longer hint gives way to the group's id, unless `--verbose` asks for all.
const LONG_HINT: usize = 160;

/// The blocking sites under their headings, in the order in which the headings first appear.
pub(crate) fn groups(plan: &Plan) -> Vec<(&str, Vec<&Residue>)> {
    let mut groups: Vec<(&str, Vec<&Residue>)> = Vec::new();
    let mut places = HashMap::new();
    for site in plan.blocking() {
        let heading = heading(site);
        let place = *places.entry(heading).or_insert_with(|| {
            groups.push((heading, Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(site);
    }
    groups
}

pub(crate) fn heading(site: &Residue) -> &str {
    let group = site.remedy.as_ref().map(|remedy| remedy.group.as_str());
    group.filter(|it| !it.is_empty()).unwrap_or(&site.detail)
}

pub(crate) fn replacement(site: &Residue) -> Option<&str> {
    site.remedy.as_ref()?.replacement.as_deref()
}

/// A definition of a target cannot be left behind, so rejecting it is never offered.
pub(crate) fn can_leave(plan: &Plan, site: &Residue) -> bool {
    let mut symbols = plan.targets.iter().filter(|target| target.kind != SymbolKind::Module);
    !symbols.any(|target| target.family.binary_search(&site.at).is_ok())
}

pub(super) fn write(out: &mut Lines, view: &View, report: &Report) {
    let per_file = undecided_files(&report.plan);
    let mut has_offered_why = false;
    for (heading, sites) in groups(&report.plan) {
        out.styled(text::ERROR, format_args!("blocked[{}]", sites[0].reason));
        out.styled(text::STRONG, format_args!(": {}", Clean(heading)));
        if sites.len() > 1 {
            out.plain(format_args!(" ({})", count(sites.len(), "site")));
        }
        out.end();

        let shown = if view.verbosity == Verbosity::Verbose { sites.len() } else { SHOWN };
        let mut said = heading;
        for site in sites.iter().take(shown) {
            out.styled(text::GUTTER, "  --> ").plain(Clean(&site.at.to_string()));
            if let Some(cell) = site.at.cell {
                out.plain(format_args!(" (cell {cell})"));
            }
            out.end();
            out.styled(text::GUTTER, "   |  ").plain(Clean(&site.text)).end();
            if site.detail != said && site.detail != heading && !site.detail.is_empty() {
                said = &site.detail;
                out.styled(text::GUTTER, "   =  ").plain(Clean(said)).end();
            }
        }
        if sites.len() > shown {
            let instead =
                if view.verbosity == Verbosity::Quiet { " in place of --quiet" } else { "" };
            let more =
                format!("  ... and {} more; --verbose{instead} shows them", sites.len() - shown);
            out.styled(text::FAINT, more).end();
        }

        let is_decidable =
            !super::is_references(report) && sites.iter().any(|site| site.remedy.is_some());
        if is_decidable && view.invocation.decisions.is_none() {
            help(out, "to decide: ", "a saved plan takes no decisions, so plan its request again");
        } else if is_decidable {
            // The group's id also selects the sites that the answer `must_spare`.
            let short = |name, sites: &[&Residue], must_spare: &[&Residue]| {
                let listed = flags(name, sites, &per_file, view);
                let is_long = listed.len() > LONG_HINT && view.verbosity != Verbosity::Verbose;
                match is_long && sites.len() > 1 && must_spare.is_empty() {
                    true => format!("--{name} {}", Site::group(heading)),
                    false => listed,
                }
            };
            let editable: Vec<_> =
                sites.iter().copied().filter(|it| replacement(it).is_some()).collect();
            if !editable.is_empty() {
                help(out, "to edit:  ", &short("accept", &editable, &[]));
            }
            let (leavable, definitions): (Vec<_>, Vec<_>) =
                sites.iter().copied().partition(|it| can_leave(&report.plan, it));
            if !leavable.is_empty() {
                help(out, "to leave: ", &short("reject", &leavable, &definitions));
            }
        }
        if let Some(command) =
            why(view, report, sites[0]).filter(|_| !std::mem::replace(&mut has_offered_why, true))
        {
            help(out, "to see why: ", &command);
        }
        if let Some(command) = rename_together(view, report, &sites) {
            help(out, "to rename the namesakes too: ", &command);
        }
        out.blank();
    }
}

fn help(out: &mut Lines, label: &str, advice: &str) {
    out.plain("  ").styled(text::NOTE, label).plain(advice).end();
}

/// The sites that the user has decided, each with the name of its flag.
fn decided(plan: &Plan) -> impl Iterator<Item = (&'static str, &Location)> {
    let accepted = plan.edits.iter().filter(|edit| edit.evidence == Evidence::Decision);
    let rejected = plan.residue.iter().filter(|item| item.reason == Reason::Rejected);
    accepted.map(|edit| ("accept", &edit.at)).chain(rejected.map(|item| ("reject", &item.at)))
}

/// The number of blocking sites in each file whose name selects those and nothing else.
fn undecided_files(plan: &Plan) -> HashMap<&str, usize> {
    let mut per_file: HashMap<&str, usize> = HashMap::new();
    for site in plan.blocking() {
        *per_file.entry(&site.at.path).or_default() += 1;
    }
    // A file's name would overrule a wider decision, or a server, on the sites that those settled.
    let by_server = plan.edits.iter().filter(|edit| edit.evidence == Evidence::Server);
    for at in decided(plan).map(|(_, at)| at).chain(by_server.map(|edit| &edit.at)) {
        per_file.remove(&*at.path);
    }
    // It is read as a glob, which without a folder also matches that name in other folders.
    per_file.retain(|path, _| path.contains('/') && !path.contains(['\\', ':']));
    per_file
}

fn position(view: &View, at: &Location) -> String {
    format!("{}:{}:{}", view.invocation.path(&at.path), at.line, at.column)
}

/// Flags that select exactly `sites`. A file stands for its sites when they are all it has.
fn flags(name: &str, sites: &[&Residue], per_file: &HashMap<&str, usize>, view: &View) -> String {
    let mut by_file: BTreeMap<&str, Vec<&Residue>> = BTreeMap::new();
    for site in sites {
        by_file.entry(&site.at.path).or_default().push(site);
    }
    let mut selectors = Vec::new();
    for (path, sites) in by_file {
        if sites.len() > 2 && per_file.get(path) == Some(&sites.len()) {
            selectors.push(view.invocation.path(path));
        } else {
            selectors.extend(sites.iter().map(|site| position(view, &site.at)));
        }
    }
    flag(name, selectors).trim_start().to_owned()
}

/// The command that explains `site`, if flow has lost a value there.
fn why(view: &View, report: &Report, site: &Residue) -> Option<String> {
    let [target] = &report.plan.targets[..] else { return None };
    let is_planned = report.request().is_some() || super::is_references(report);
    (is_planned && site.reason == Reason::Unresolved && can_be_typed(&target.name, &report.plan))
        .then(|| view.invocation.why(&target.name, &position(view, &site.at)))?
}

/// The command for this request, widened to the other targets that `sites` can reach. Where no
/// command can repeat the request, only what to add to it.
fn rename_together(view: &View, report: &Report, sites: &[&Residue]) -> Option<String> {
    let request = report.request()?;
    let changes = by_name(&request.changes, &report.plan);
    if changes.iter().any(|change| change.kind != ChangeKind::Rename) {
        return None;
    }
    let remedies = sites.iter().filter_map(|site| site.remedy.as_ref());
    let others: BTreeSet<&String> = remedies.flat_map(|remedy| &remedy.rename_together).collect();
    let like = |other: &str| {
        changes.iter().find(|it| last_name(&it.from) == last_name(other)).or(changes.first())
    };
    let added: Vec<Change> = others
        .into_iter()
        .filter_map(|other| Some(Change::rename(other, &like(other)?.to)))
        .collect();
    if added.is_empty() {
        return None;
    }
    if added.len() > SHOWN && view.verbosity != Verbosity::Verbose {
        return Some(format!("there are {}; --verbose shows the command", added.len()));
    }
    // The decisions of the manifest and of `-i` were never typed, so they go by position.
    let given = request.decisions.iter().filter(|it| it.answer != Answer::ServerEdits).count();
    let untyped = decided(&report.plan).filter(|_| Some(given) != view.invocation.decisions);
    let untyped: String = untyped.map(|(name, at)| flag(name, [position(view, at)])).collect();
    let pairs: Vec<&str> =
        changes.iter().chain(&added).flat_map(|it| [it.from.as_str(), it.to.as_str()]).collect();
    let is_typable = changes.iter().chain(&added).all(|it| can_be_typed(&it.from, &report.plan));
    let is_typed = report.outcome.selection.is_none();
    Some(
        view.invocation.rename(&pairs, &untyped).filter(|_| is_typable && is_typed).unwrap_or_else(
            || {
                let added: Vec<String> = added.iter().map(super::describe).collect();
                let how = if is_typable { "" } else { ", giving targets as FILE:LINE:COLUMN" };
                format!("in the same request, {}{how}", Clean(&added.join(", and ")))
            },
        ),
    )
}

/// Whether a target's name leads back to it, which a dot or colon in its file's name prevents.
fn can_be_typed(target: &str, plan: &Plan) -> bool {
    let Some((module, _)) = target.rsplit_once(':') else { return true };
    let mut places = plan.edits.iter().map(|it| &it.at).chain(plan.residue.iter().map(|it| &it.at));
    !places.any(|at| {
        let stem = at.path.rsplit_once('.').map_or(&*at.path, |(stem, _)| stem);
        let stem = stem.trim_end_matches("/__init__");
        let tail = stem.len().checked_sub(module.len()).and_then(|start| stem.get(start..));
        tail.is_some_and(|tail| tail.contains(['.', ':']) && tail.replace('/', ".") == module)
    })
}
