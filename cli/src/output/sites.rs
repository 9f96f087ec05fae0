//! Blocking sites, in groups, each with the flags that settle it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use renym_engine::{Change, ChangeKind, Plan, Residue, SymbolKind};

use super::{Verbosity, View};
use crate::app::report::Report;
use crate::text::{self, Clean, Lines, count, quote};

/// How many sites of a group are shown with their source, unless `--verbose` asks for all.
const SHOWN: usize = 8;

/// The blocking sites under their headings, in the order in which the headings first appear.
pub(crate) fn groups(plan: &Plan) -> Vec<(&str, Vec<&Residue>)> {
    let mut groups: Vec<(&str, Vec<&Residue>)> = Vec::new();
    let mut places = HashMap::new();
    for site in plan.blocking() {
        let heading = site.remedy.as_ref().map(|remedy| remedy.group.as_str());
        let heading = heading.filter(|it| !it.is_empty()).unwrap_or(&site.detail);
        let place = *places.entry(heading).or_insert_with(|| {
            groups.push((heading, Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(site);
    }
    groups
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
    let mut per_file: HashMap<&str, usize> = HashMap::new();
    for site in report.plan.blocking() {
        *per_file.entry(&site.at.path).or_default() += 1;
    }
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
            let more = format!("  ... and {} more; --verbose shows them", sites.len() - shown);
            out.styled(text::FAINT, more).end();
        }

        if !super::is_references(report) && sites.iter().any(|site| site.remedy.is_some()) {
            let editable: Vec<_> =
                sites.iter().copied().filter(|it| replacement(it).is_some()).collect();
            if !editable.is_empty() {
                help(out, "to edit:  ", &flags("--accept", &editable, &per_file, view));
            }
            let leavable: Vec<_> =
                sites.iter().copied().filter(|it| can_leave(&report.plan, it)).collect();
            if !leavable.is_empty() {
                help(out, "to leave: ", &flags("--reject", &leavable, &per_file, view));
            }
        }
        if let Some(command) = rename_together(report, &sites) {
            help(out, "to rename the namesakes too: ", &command);
        }
        out.blank();
    }
}

fn help(out: &mut Lines, label: &str, advice: &str) {
    out.plain("  ").styled(text::NOTE, label).plain(advice).end();
}

/// Flags that select exactly `sites`. A file stands for its sites when they are all it has.
fn flags(flag: &str, sites: &[&Residue], per_file: &HashMap<&str, usize>, view: &View) -> String {
    let mut by_file: BTreeMap<&str, Vec<&Residue>> = BTreeMap::new();
    for site in sites {
        by_file.entry(&site.at.path).or_default().push(site);
    }
    let mut selectors = Vec::new();
    for (path, sites) in by_file {
        let typed = from_folder(path, view.folder.as_deref().unwrap_or_default());
        // A bare file name is a glob, which could also match that name in other folders.
        if sites.len() > 2 && per_file.get(path) == Some(&sites.len()) && path.contains('/') {
            selectors.push(typed);
        } else {
            selectors
                .extend(sites.iter().map(|it| format!("{typed}:{}:{}", it.at.line, it.at.column)));
        }
    }
    let flags: Vec<String> = selectors.iter().map(|it| format!("{flag} {}", quote(it))).collect();
    flags.join(" ")
}

/// `path` as it is typed in `folder`. Both are relative to the root.
fn from_folder(path: &str, folder: &str) -> String {
    let folder: Vec<&str> = folder.split('/').filter(|part| !part.is_empty()).collect();
    let parts: Vec<&str> = path.split('/').collect();
    let shared = folder.iter().zip(&parts).take_while(|(a, b)| a == b).count();
    let typed = "../".repeat(folder.len() - shared) + &parts[shared..].join("/");
    if typed.starts_with('-') { format!("./{typed}") } else { typed }
}

/// The command for this request, widened to the other targets that `sites` can reach.
fn rename_together(report: &Report, sites: &[&Residue]) -> Option<String> {
    let changes = crate::app::job::by_name(&report.request()?.changes, &report.plan);
    if changes.iter().any(|change| change.kind != ChangeKind::Rename) {
        return None;
    }
    let remedies = sites.iter().filter_map(|site| site.remedy.as_ref());
    let others: BTreeSet<&String> = remedies.flat_map(|remedy| &remedy.rename_together).collect();
    let last = crate::app::paths::last_name;
    let like =
        |other: &str| changes.iter().find(|it| last(&it.from) == last(other)).or(changes.first());
    let added: Vec<Change> = others
        .into_iter()
        .filter_map(|other| Some(Change::rename(other, &like(other)?.to)))
        .collect();
    let words =
        changes.iter().chain(&added).flat_map(|change| [quote(&change.from), quote(&change.to)]);
    (!added.is_empty()).then(|| format!("renym rename {}", words.collect::<Vec<_>>().join(" ")))
}
