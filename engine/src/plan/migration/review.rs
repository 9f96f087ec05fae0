//! The sites of a migration that a person must look at, although the resolver could tell.

use ruff_text_size::TextRange;

use crate::index::{Ctx, Index, Kind, NodeId, ScopeKind};
use crate::pack::Flag;
use crate::plan::file::{Draft, Site};
use crate::plan::job::Rename;
use crate::report::Reason;
use crate::resolve::Verdict;

pub(in crate::plan) fn review(draft: &mut Draft) {
    for position in 0..draft.sites.len() {
        let site = &draft.sites[position];
        let Some(rename) = site.rename else { continue };
        let verdict = match &rename.flag {
            Some(flag) => Some(flagged(site.verdict.clone(), &rename.name, flag)),
            None => super::departures::verdict(draft, site, rename)
                .or_else(|| overriding(draft.index, site, rename)),
        };
        if let Some(verdict) = verdict {
            draft.sites[position].verdict = verdict;
        }
    }
}

fn flagged(verdict: Verdict, name: &str, flag: &Flag) -> Verdict {
    let (reason, detail, group) = match verdict {
        Verdict::Target { .. } if flag.is_implied => {
            (Reason::Unresolved, flag.advice.clone(), flag.message.clone())
        }
        Verdict::Target { .. } => {
            let group = format!("`{name}`: {}", flag.message);
            (Reason::Flagged, format!("{group} {}", flag.advice), group)
        }
        Verdict::Unsure(doubt) if doubt.reason == Reason::Unparseable => {
            return Verdict::Unsure(doubt);
        }
        Verdict::Unsure(_) if flag.is_implied => return Verdict::OTHER,
        Verdict::Unsure(doubt) => {
            let detail = format!(
                "{}. If it is the library's: {} {}",
                doubt.detail, flag.message, flag.advice
            );
            (doubt.reason, detail, doubt.group)
        }
        stays => return stays,
    };
    let mut verdict = Verdict::unsure(reason, detail).in_form(None);
    if let Verdict::Unsure(doubt) = &mut verdict {
        doubt.group = group;
    }
    verdict
}

/// A class that overrides the old name would take over the new one. That is right only if the
/// two were never apart, and the class does not already call the new one.
fn overriding(index: &Index, site: &Site, rename: &Rename) -> Option<Verdict> {
    let node = site.node.filter(|_| site.verdict.is_target())?;
    let class = index[node].scope;
    if index[class].kind != ScopeKind::Class
        || !matches!(index[node].kind, Kind::Name { ctx: Ctx::Store, .. })
    {
        return None;
    }
    let within = |range: TextRange, node: &NodeId| range.contains_range(index[*node].range);
    let is_apart = rename.is_alias
        || index.nodes_named(&rename.new).iter().any(|it| within(index[class].range, it));
    is_apart.then(|| {
        let why = format!(
            "this class defines its own `{}`, which under the new name would replace the library's `{}`",
            rename.name, rename.new
        );
        Verdict::unsure(Reason::Unresolved, why)
    })
}
