//! Which entries of a large request stand in the way of the rest.
//!
//! Renames can only help or hinder each other through a name that they share, old or new. So each
//! cluster of those is planned alone, and the whole once more. Verdicts are memoized by family, which
//! makes that second plan little more than a join.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::job::{self, Purpose, Rename, Spec};
use super::{Extent, is_plain_substitution, plan_to, replay, rewrites, search_ahead};
use crate::db::Db;
use crate::family::{Finder, Named};
use crate::judge::exposure::{has_several_words, seen_from_outside};
use crate::names::{Former, Names};
use crate::report::{
    EntryRefusal, Location, Obstacle, Plan, Reason, Refusal, RefusalCode, Residue, SymbolKind,
    Warning, WarningCode,
};
use crate::request::{Change, ChangeKind, Request};
use crate::scan::normalize;
use crate::workspace::paths;

/// In a cluster up to this size, each entry is tried as the only one at fault.
const SMALL_CLUSTER: usize = 8;

/// The entries that are left out, by position.
type Faults = Vec<(usize, Fault)>;

#[derive(Clone)]
enum Fault {
    Refused(Refusal),
    Blocked(Vec<Residue>),
    /// Why it would change what the outside sees, and where.
    Published(String, Option<Location>),
    /// A test has a string with the old name.
    Expected(Location),
}

struct Sieve<'a> {
    /// The rules and decisions, and the entries that are never left out.
    base: Request,
    entries: &'a [Change],
    /// Finds what is wrong with a plan of some entries, given the plan without them.
    test: fn(&Plan, &Plan) -> Option<Fault>,
    /// Finds what is wrong with an entry's target, before any plan.
    screen: fn(&dyn Db, &Named) -> Option<Fault>,
}

/// For each of `optional`, why it cannot land together with `request` and the others that can.
pub(crate) fn sift(
    db: &dyn Db,
    request: &Request,
    optional: &[Change],
) -> Result<Vec<Option<Obstacle>>, Refusal> {
    let base = Request { max_edits: None, max_bytes: None, ..request.clone() };
    let own = plan_to(db, Arc::new(base.clone()), Purpose::Rename, Extent::Whole);
    own.refusal.clone().map_or(Ok(()), Err)?;
    let screen = |db: &dyn Db, it: &Named| {
        Some(Fault::Published(seen_from_outside(db, it.subject(db))?, None))
    };
    let test = |plan: &Plan, own: &Plan| stop(plan, own).or_else(|| remark(plan, own));
    let sieve = Sieve { base, entries: optional, test, screen };
    let mut obstacles = vec![None; optional.len()];
    let (mut faults, rest) = sieve.by_cluster(db);
    let fault_of = |plan: &Plan| {
        let must_replay = plan.is_complete() && !is_plain_substitution(db, plan);
        let replayed = || rewrites(db, plan).and_then(|it| replay(db, plan, &it));
        stop(plan, &own).or_else(|| must_replay.then(replayed)?.err().map(Fault::Refused))
    };
    let whole =
        |entries: &[usize]| fault_of(&sieve.plan(db, &sieve.base.changes, entries, Extent::Whole));
    // If the request's own changes do not replay, leaving others out will not help.
    if fault_of(&own).is_none() {
        faults.extend(thin_out(rest, whole));
    }
    faults.into_iter().for_each(|(at, fault)| obstacles[at] = Some(fault.into()));
    Ok(obstacles)
}

/// What stops `plan`, other than the blocks of the request's `own` changes, which the user will settle.
fn stop(plan: &Plan, own: &Plan) -> Option<Fault> {
    let open: FxHashSet<_> = own.blocking().map(|it| (&it.at.path, it.at.start)).collect();
    let blocks: Vec<_> =
        plan.blocking().filter(|it| !open.contains(&(&it.at.path, it.at.start))).cloned().collect();
    plan.refusal
        .clone()
        .map(Fault::Refused)
        .or((!blocks.is_empty()).then_some(Fault::Blocked(blocks)))
}

/// What a single rename only remarks on, and leaves to its user. `plan` must be of one cluster,
/// since a remark does not say which target it is about.
fn remark(plan: &Plan, own: &Plan) -> Option<Fault> {
    let added = || plan.targets.iter().skip(own.targets.len());
    let is_published = |it: &&Warning| match it.code {
        _ if own.warnings.contains(it) => false,
        // A function's lookups are the screen's to judge.
        WarningCode::ComputedName => added().any(|it| it.kind == SymbolKind::Attribute),
        code => matches!(code, WarningCode::StoredData | WarningCode::ObservableName),
    };
    // It may be held against a `repr` or a message that has the definition's `__name__`.
    let has_own_name = added().any(|it| {
        matches!(it.kind, SymbolKind::Class | SymbolKind::Function | SymbolKind::Method)
            && has_several_words(crate::pack::path::last(&it.name))
    });
    let is_expected = |it: &&Residue| {
        has_own_name
            && it.reason == Reason::String
            && paths::is_test(&it.at.path)
            && !own.residue.contains(it)
    };
    let warning = plan.warnings.iter().find(is_published);
    let string = || plan.residue.iter().find(is_expected).map(|it| Fault::Expected(it.at.clone()));
    warning.map(|it| Fault::Published(it.message.clone(), it.at.clone())).or_else(string)
}

/// The refusal of each entry of `request` that has one. A move can depend on another in any way, so
/// only its target and its destination's spelling are checked alone.
pub(crate) fn refusals(db: &dyn Db, request: &Request) -> Vec<EntryRefusal> {
    let entries: Vec<_> =
        request.changes.iter().filter(|it| it.kind.has_target()).cloned().collect();
    let base = Request { changes: Vec::new(), max_edits: None, max_bytes: None, ..request.clone() };
    let sieve = Sieve {
        base,
        entries: &entries,
        test: |plan, _| plan.refusal.clone().map(Fault::Refused),
        screen: |_, _| None,
    };
    let (mut faults, _) = sieve.by_cluster(db);
    faults.sort_by_key(|it| it.0);
    let refusal = |(at, fault): (usize, Fault)| match fault {
        Fault::Refused(refusal) => Some(EntryRefusal { target: entries[at].from.clone(), refusal }),
        _ => None,
    };
    faults.into_iter().filter_map(refusal).collect()
}

impl Sieve<'_> {
    fn plan(&self, db: &dyn Db, fixed: &[Change], entries: &[usize], extent: Extent) -> Plan {
        let changes = fixed.iter().chain(entries.iter().map(|&it| &self.entries[it])).cloned();
        let request = Request { changes: changes.collect(), ..self.base.clone() };
        plan_to(db, Arc::new(request), Purpose::Rename, extent)
    }

    /// The faults, and the renames that have none. Those of a cluster stay side by side, so that a
    /// part of them is likely to have been planned before.
    fn by_cluster(&self, db: &dyn Db) -> (Faults, Vec<usize>) {
        let all: Vec<_> = self.entries.iter().chain(&self.base.changes).collect();
        let found = db.map(&all, |db, change| job::target_of(db, change));
        let renames: Vec<(usize, &Named)> = (found.iter().enumerate())
            .filter(|(at, _)| all[*at].kind == ChangeKind::Rename)
            .filter_map(|(at, it)| Some((at, it.as_ref().ok()?)))
            .collect();
        let planned = |(at, it): &(usize, &Named)| {
            Rename::new(it.spelled.clone(), normalize(&all[*at].to), it.symbol.clone())
        };
        search_ahead(
            db,
            &Spec { renames: renames.iter().map(planned).collect(), ..Spec::default() },
        );

        let refused = found.iter().take(self.entries.len()).enumerate();
        let mut faults: Faults =
            refused.filter_map(|(at, it)| Some((at, Fault::Refused(it.clone().err()?)))).collect();
        let sift_one = |db: &dyn Db, cluster: &Vec<usize>| {
            let (mut entries, fixed): (Vec<usize>, Vec<_>) =
                cluster.iter().partition(|&&it| it < self.entries.len());
            let fixed: Vec<_> = fixed.into_iter().map(|it| all[it].clone()).collect();
            let plan = |entries: &[usize]| self.plan(db, &fixed, entries, Extent::Tracked);
            let own = if fixed.is_empty() { Plan::default() } else { plan(&[]) };
            let trial = |entries: &[usize]| (self.test)(&plan(entries), &own);
            let is_named = |at: usize, name: &str| {
                let other = Finder::new(&Names::new(db, Former::NONE)).find_target(name);
                found[at]
                    .as_ref()
                    .is_ok_and(|own| other.is_ok_and(|it| own.family(db).has(&it.symbol)))
            };
            let mut faults = Faults::new();
            entries.retain(|&at| {
                let fault = found[at].as_ref().ok().and_then(|it| (self.screen)(db, it));
                fault.map(|it| faults.push((at, it))).is_none()
            });
            faults.extend(within_cluster(entries, trial, is_named));
            faults
        };
        let names =
            renames.iter().map(|(at, it)| (*at, [it.spelled.clone(), normalize(&all[*at].to)]));
        let clusters = clusters(names);
        faults.extend(db.map(&clusters, sift_one).into_iter().flatten());
        let faulty: FxHashSet<_> = faults.iter().map(|it| it.0).collect();
        let rest = clusters
            .into_iter()
            .flatten()
            .filter(|it| *it < self.entries.len() && !faulty.contains(it));
        (faults, rest.collect())
    }
}

/// The entries, grouped so that no two groups share a name. The largest come first, to end together.
fn clusters<N: Eq + std::hash::Hash>(
    entries: impl Iterator<Item = (usize, [N; 2])>,
) -> Vec<Vec<usize>> {
    let (mut ids, mut parents) = (FxHashMap::default(), Vec::new());
    let root = |parents: &mut Vec<usize>, mut at: usize| {
        while parents[at] != at {
            parents[at] = parents[parents[at]];
            at = parents[at];
        }
        at
    };
    let mut joined = Vec::new();
    for (entry, names) in entries {
        let [old, new] = names.map(|name| {
            let id = *ids.entry(name).or_insert(parents.len());
            if id == parents.len() {
                parents.push(id);
            }
            root(&mut parents, id)
        });
        parents[new] = old;
        joined.push((entry, old));
    }
    let mut groups: IndexMap<usize, Vec<usize>> = IndexMap::new();
    joined
        .into_iter()
        .for_each(|(entry, id)| groups.entry(root(&mut parents, id)).or_default().push(entry));
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|it| std::cmp::Reverse(it.len()));
    groups
}

/// Namesakes often land together where none does alone, as do the two sides of a swap.
fn within_cluster(
    entries: Vec<usize>,
    trial: impl Fn(&[usize]) -> Option<Fault>,
    is_named: impl Fn(usize, &str) -> bool,
) -> Faults {
    let Some(fault) = (!entries.is_empty()).then(|| trial(&entries)).flatten() else {
        return Vec::new();
    };
    if let [only] = entries[..] {
        return vec![(only, fault)];
    }
    let alone: Vec<_> = entries.iter().map(|&it| trial(&[it])).collect();
    let failing = || entries.iter().zip(&alone).filter_map(|(&at, it)| Some((at, it.as_ref()?)));
    let without =
        |left: usize| entries.iter().copied().filter(|&it| it != left).collect::<Vec<_>>();
    if entries.len() <= SMALL_CLUSTER
        && failing().count() > 1
        && let Some((at, fault)) = failing().find(|(at, _)| trial(&without(*at)).is_none())
    {
        return vec![(at, fault.clone())];
    }
    let (mut rescued, mut tried) = (FxHashSet::default(), FxHashSet::default());
    for (at, fault) in failing().filter(|_| entries.len() > 2) {
        let Fault::Blocked(sites) = fault else { continue };
        let remedies = sites.iter().filter_map(|it| it.remedy.as_ref());
        let wanted: FxHashSet<_> = remedies.flat_map(|it| &it.rename_together).collect();
        let is_partner = |&it: &usize| it == at || wanted.iter().any(|name| is_named(it, name));
        let partners: Vec<_> = entries.iter().copied().filter(is_partner).collect();
        if partners.len() > 1 && tried.insert(partners.clone()) && trial(&partners).is_none() {
            rescued.extend(partners);
        }
    }
    let mut faults: Faults = failing()
        .filter(|(at, _)| !rescued.contains(at))
        .map(|(at, it)| (at, it.clone()))
        .collect();
    let rest = entries.iter().zip(&alone).filter(|(at, it)| it.is_none() || rescued.contains(at));
    faults.extend(thin_out(rest.map(|it| *it.0).collect(), trial));
    faults
}

/// Takes entries out until the rest pass: each time the one at which a run from the start first fails.
fn thin_out(mut entries: Vec<usize>, trial: impl Fn(&[usize]) -> Option<Fault>) -> Faults {
    let (mut faults, mut passing) = (Vec::new(), 0);
    while entries.len() > passing
        && let Some(mut fault) = trial(&entries)
    {
        let mut failing = entries.len();
        while failing - passing > 1 {
            let middle = passing.midpoint(failing);
            match trial(&entries[..middle]) {
                Some(found) => (failing, fault) = (middle, found),
                None => passing = middle,
            }
        }
        faults.push((entries.remove(passing), fault));
    }
    faults
}

impl From<Fault> for Obstacle {
    fn from(fault: Fault) -> Self {
        let new = |reason: &str, message, at: Option<Location>| Self {
            reason: reason.to_owned(),
            message,
            at,
        };
        match fault {
            Fault::Refused(Refusal { code, message }) => {
                // The advice is for one who chose the name.
                let is_advised = matches!(
                    code,
                    RefusalCode::Collision | RefusalCode::Capture | RefusalCode::InvalidName
                );
                let cause =
                    message.rsplit_once("; ").filter(|_| is_advised).map_or(&*message, |it| it.0);
                new(code.as_str(), cause.to_owned(), None)
            }
            Fault::Published(message, at) => new("published", message, at),
            Fault::Expected(at) => new(
                Reason::String.as_str(),
                "this test may expect the old name in a text".to_owned(),
                Some(at),
            ),
            Fault::Blocked(sites) => {
                let has_flags =
                    |it: &&Residue| it.remedy.as_ref().is_some_and(|it| !it.flags.is_empty());
                let (reason, site) = match sites.iter().find(has_flags) {
                    Some(site) => ("published", site),
                    None => (sites[0].reason.as_str(), &sites[0]),
                };
                let more = match sites.len() - 1 {
                    0 => String::new(),
                    1 => " (1 more site blocks)".to_owned(),
                    more => format!(" ({more} more sites block)"),
                };
                new(reason, format!("{}{more}", site.detail), Some(site.at.clone()))
            }
        }
    }
}
