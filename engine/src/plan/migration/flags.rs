//! The sites of a name that a pack flags.

use super::departures::module_at;
use crate::flow::Value;
use crate::index::{ImportForm, Kind, ScopeId};
use crate::judge::Verdict;
use crate::judge::exposure::has_several_words;
use crate::pack::{Flag, Only, path};
use crate::plan::file::{Draft, Site};
use crate::plan::job::Rename;
use crate::report::Reason;
use crate::scan::{Among, files_with};
use crate::workspace::Module;

pub(super) fn verdict(draft: &Draft, site: &Site, rename: &Rename, flag: &Flag) -> Verdict {
    let is_let_off = match (flag.only, &site.verdict) {
        (_, Verdict::Stays(_)) => false,
        (_, Verdict::Unsure(doubt)) if doubt.reason == Reason::Unparseable => false,
        (Some(Only::Here), Verdict::Target { .. }) if !comes_from_there(draft, site, rename) => {
            return Verdict::OTHER;
        }
        (Some(Only::Here), Verdict::Unsure(_)) => !comes_from_there(draft, site, rename),
        // Less effort must not lift a block, and a name of several words is a tie in itself.
        (Some(Only::Tied), Verdict::Unsure(doubt)) => {
            let is_plain =
                !doubt.is_cut_short && !doubt.has_target && !has_several_words(&rename.name);
            is_plain && (doubt.reason == Reason::Dynamic || !is_tied(draft, site, rename))
        }
        _ => false,
    };
    match is_let_off {
        true => Verdict::Stays(Reason::Unlikely),
        false => flagged(site.verdict.clone(), &rename.name, flag),
    }
}

/// Whether `site` gets the name from a module that the flag is on.
fn comes_from_there(draft: &Draft, site: &Site, rename: &Rename) -> bool {
    let (index, names) = (draft.index, &draft.names);
    let is_there = |module: Module| {
        let name = module.name(names.db);
        rename.entries.iter().any(|it| path::module(it) == name)
    };
    let is_bare = site.node.is_some_and(|it| matches!(index[it].kind, Kind::Name { .. }));
    let stars = index.import_ids().filter(|&it| index[it].form == ImportForm::Star);
    let mut starred = stars.filter_map(|it| names.import_source(draft.file, it));
    module_at(draft, site).is_some_and(is_there)
        || (is_bare && !index.declares(ScopeId::MODULE, &rename.name) && starred.any(is_there))
}

/// Whether a keyword goes to a function of the right name, or the project spells a member's class.
fn is_tied(draft: &Draft, site: &Site, rename: &Rename) -> bool {
    let index = draft.index;
    let keyword = site.node.filter(|&it| matches!(index[it].kind, Kind::Keyword { .. }));
    // An outline knows no subclasses, so whatever comes from its library may be one.
    let library = &draft.names.db.shared().library;
    let is_outlined = |it: &Value| match it {
        Value::Unresolved(name) => library.is_outlined(path::top(name)),
        _ => it.class().is_some_and(|it| draft.names.derives_from_outline(it)),
    };
    let owner = match keyword {
        Some(keyword) => index.parent(keyword).map(|call| index.callee(call)),
        None => site.node.and_then(|it| index.receiver(it)),
    };
    if owner.is_some_and(|it| draft.seen(it).iter().any(is_outlined)) {
        return true;
    }
    rename.entries.iter().any(|entry| {
        let Some(holder) = path::parent(entry).filter(|it| !path::is_module(it)) else {
            return true;
        };
        let holder = path::last(holder.trim_end_matches(".__init__"));
        match keyword.and_then(|it| index.parent(it)) {
            Some(call) => [Some(holder), Some("__init__").filter(|it| entry.contains(it))]
                .into_iter()
                .any(|it| it.is_some() && index.callee_name(call) == it),
            None => !files_with(draft.names.db, holder, Among::Code).is_empty(),
        }
    })
}

pub(super) fn flagged(verdict: Verdict, name: &str, flag: &Flag) -> Verdict {
    let (reason, detail, group) = match verdict {
        Verdict::Target { .. } if flag.only == Some(Only::Proved) => {
            (Reason::Unresolved, flag.advice.clone(), flag.message.clone())
        }
        Verdict::Target { .. } => {
            let group = format!("`{name}`: {}", flag.message);
            (Reason::Flagged, format!("{group} {}", flag.advice), group)
        }
        Verdict::Unsure(doubt) if doubt.reason == Reason::Unparseable => {
            return Verdict::Unsure(doubt);
        }
        Verdict::Unsure(_) if flag.only == Some(Only::Proved) => return Verdict::OTHER,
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
