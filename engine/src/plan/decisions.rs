//! The user's answers for blocking sites.

use super::file::{Draft, Site};
use crate::facts::line_around;
use crate::index::{Index, Kind};
use crate::judge::Verdict;
use crate::report::{Evidence, Reason};
use crate::request::{self, Anchor, Answer, Decision};
use crate::workspace::paths;

const MAX_ANCHOR_CHARS: usize = 200;

pub(super) fn anchor(index: &Index, site: &Site) -> Anchor {
    let expression = match site.node.map(|node| (node, index[node].kind)) {
        Some((node, Kind::Keyword { .. })) => format!(
            "{}({}=)",
            index.parent(node).map_or("", |call| index.text(index[index.callee(call)].range)),
            index.text(site.range)
        ),
        Some((node, _)) if index[node].range.len() < 400.into() => {
            index.text(index[node].range).to_owned()
        }
        None if !site.is_candidate => index.text(site.range).to_owned(),
        _ => {
            let (before, after) = line_around(index, site.range);
            [before, index.text(site.range), after].concat()
        }
    };
    let expression: String = expression
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .take(MAX_ANCHOR_CHARS)
        .collect();
    let scope =
        site.node.map_or_else(|| index.scope_at(site.range.start()), |node| index[node].scope);
    Anchor::new(index.qualified_name(scope), expression)
}

/// How closely a decision names a site. The closest one holds.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Precision {
    Glob,
    File,
    Line,
    Position,
}

impl Precision {
    /// `site` is known to select something in the file at `path`.
    fn of(site: &request::Site, path: &str) -> Self {
        match site {
            request::Site::Position(..) => Self::Position,
            // An anchor is what was saved, and must not outrank a line that is typed now.
            request::Site::Line(..) | request::Site::Anchored(..) => Self::Line,
            request::Site::Glob(glob) => {
                let glob = glob.trim_start_matches("./").trim_start_matches('/');
                if glob == path || glob == globset::escape(path) { Self::File } else { Self::Glob }
            }
        }
    }
}

/// Settles the sites that the job's decisions select, and returns those decisions' positions. A
/// server's answer counts only in the pass `with_server`, and only where the user has given none.
pub(super) fn apply(draft: &mut Draft, with_server: bool) -> Vec<usize> {
    let (path, index) = (&**draft.file.path(draft.names.db), draft.index);
    let is_open = |site: &Site| matches!(site.verdict, Verdict::Unsure(_));
    let has_open = draft.sites.iter().any(is_open);
    let concerns_file = |decision: &Decision| match &decision.site {
        request::Site::Glob(glob) => {
            has_open
                && (glob == path || paths::globs(&[glob]).is_ok_and(|glob| glob.is_match(path)))
        }
        request::Site::Line(file, _)
        | request::Site::Position(file, ..)
        | request::Site::Anchored(file, _) => file == path,
    };
    let decisions: Vec<_> = draft
        .spec
        .decisions
        .iter()
        .enumerate()
        .filter(|(_, decision)| concerns_file(decision))
        .collect();
    let (mut used, mut locator) = (Vec::new(), draft.locator());
    for site in draft.sites.iter_mut().filter(|_| !decisions.is_empty()) {
        let at = locator.locate(site.range);
        let selects = |decision: &Decision, site: &Site| match &decision.site {
            request::Site::Glob(_) => true,
            request::Site::Line(_, line) => at.line == *line,
            request::Site::Position(_, line, column) => (at.line, at.column) == (*line, *column),
            request::Site::Anchored(_, wanted) => anchor(index, site) == *wanted,
        };
        let has = |from_server: bool| {
            decisions.iter().any(|(_, decision)| {
                (decision.answer == Answer::ServerEdits) == from_server && selects(decision, site)
            })
        };
        if with_server && has(true) && !(is_open(site) && has(false)) {
            match &site.verdict {
                Verdict::Unsure(doubt)
                    if let (Reason::Unresolved, Some(form)) = (doubt.reason, doubt.form) =>
                {
                    site.verdict = Verdict::Target { evidence: Evidence::Server, rule: None, form }
                }
                Verdict::Stays(Reason::OtherSymbol) => {
                    site.verdict = Verdict::unsure(
                        Reason::Unresolved,
                        "the other server edits this, and renym takes it for another symbol",
                    )
                }
                _ => {}
            }
        }
        let Verdict::Unsure(doubt) = &site.verdict else { continue };
        // A site with nothing to edit cannot be accepted.
        let answers = decisions.iter().filter(|(_, decision)| {
            (decision.answer == Answer::Reject
                || (decision.answer == Answer::Accept && doubt.form.is_some()))
                && selects(decision, site)
        });
        let answers: Vec<_> = answers.collect();
        // Of equals, `max_by_key` gives the last.
        let winner = answers.iter().max_by_key(|(_, decision)| Precision::of(&decision.site, path));
        let answer = winner.map(|(_, decision)| decision.answer);
        used.extend(answers.iter().filter(|(_, it)| Some(it.answer) == answer).map(|(at, _)| *at));
        site.verdict = match (answer, doubt.form) {
            (Some(Answer::Accept), Some(form)) => {
                Verdict::Target { evidence: Evidence::Decision, rule: doubt.rule, form }
            }
            (Some(_), _) => Verdict::Stays(Reason::Rejected),
            (None, _) => continue,
        };
    }
    used
}

/// The note for a decision that settled nothing.
pub(super) fn unmatched(decision: &Decision) -> Option<String> {
    let site = match &decision.site {
        request::Site::Glob(glob) => glob.clone(),
        request::Site::Line(path, line) => format!("{path}:{line}"),
        request::Site::Position(path, line, column) => format!("{path}:{line}:{column}"),
        request::Site::Anchored(path, anchor) => format!("`{}` in {path}", anchor.expression),
    };
    let (verb, sites) = match decision.answer {
        Answer::Accept => ("accept", "blocking site that has something to edit"),
        Answer::Reject => ("reject", "blocking site"),
        Answer::ServerEdits => return None,
    };
    Some(format!("the decision to {verb} {site} matches no {sites}, or another overrules it"))
}
