//! The user's answers for blocking sites.

use globset::GlobSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::file::{Draft, Site};
use super::job::Job;
use crate::db::Db;
use crate::facts::line_around;
use crate::index::{Index, Kind};
use crate::judge::{Seen, Verdict};
use crate::report::{Evidence, Location, Reason};
use crate::request::{self, Anchor, Answer, Decision};
use crate::workspace::{layout, paths};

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
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precision {
    Glob,
    File,
    Group,
    Line,
    Position,
}

/// The positions of a job's decisions, by what they select.
#[derive(Default)]
struct Selectors {
    /// All but the globs.
    exact: FxHashMap<request::Site, Vec<usize>>,
    /// The files that those name.
    files: FxHashSet<String>,
    has_groups: bool,
    /// The globs that are plain paths, each with a folder.
    paths: FxHashMap<String, Vec<usize>>,
    patterns: Vec<(GlobSet, usize)>,
}

#[salsa::tracked(no_eq)]
fn selectors<'db>(db: &'db dyn Db, job: Job<'db>) -> Selectors {
    let mut all = Selectors::default();
    for (position, Decision { site, .. }) in job.spec(db).decisions.iter().enumerate() {
        match site {
            request::Site::Glob(glob) => {
                let path = glob.trim_start_matches("./").trim_start_matches('/');
                all.paths.entry(path.to_owned()).or_default().push(position);
                let is_one_file = !paths::parent(path).is_empty()
                    && globset::escape(path) == path
                    && layout(db).has_source(path);
                let pattern = (!is_one_file).then(|| paths::globs(&[glob]).ok()).flatten();
                all.patterns.extend(pattern.map(|it| (it, position)));
                continue;
            }
            request::Site::Line(file, _)
            | request::Site::Position(file, ..)
            | request::Site::Anchored(file, _) => _ = all.files.insert(file.clone()),
            request::Site::Group(_) => all.has_groups = true,
        }
        all.exact.entry(site.clone()).or_default().push(position);
    }
    all
}

impl Selectors {
    /// The decisions that select every site of the file at `path`.
    fn of_file(&self, path: &str) -> Vec<(Precision, usize)> {
        let spellings = [path.to_owned(), globset::escape(path)];
        let named = spellings.iter().filter_map(|it| self.paths.get(it)).flatten();
        let matched = self.patterns.iter().filter(|(glob, _)| glob.is_match(path));
        named
            .map(|&it| (Precision::File, it))
            .chain(matched.map(|&(_, it)| (Precision::Glob, it)))
            .collect()
    }

    /// The decisions that select `site`, which is `at` this place, and not its whole file.
    fn of_site(&self, index: &Index, site: &Site, at: &Location) -> Vec<(Precision, usize)> {
        let path = || at.path.to_string();
        let mut selectors = vec![
            (Precision::Position, request::Site::Position(path(), at.line, at.column)),
            (Precision::Line, request::Site::Line(path(), at.line)),
        ];
        if let Verdict::Unsure(doubt) = &site.verdict {
            // An anchor is what was saved, and must not outrank a line that is typed now.
            selectors.push((Precision::Line, request::Site::Anchored(path(), anchor(index, site))));
            selectors
                .push((Precision::Group, request::Site::Group(request::Site::group(&doubt.group))));
        }
        let found =
            selectors.iter().filter_map(|(precision, it)| Some((*precision, self.exact.get(it)?)));
        found.flat_map(|(precision, all)| all.iter().map(move |&it| (precision, it))).collect()
    }
}

/// Settles the sites that the job's decisions select, and returns those decisions' positions. A
/// server's answer counts only in the pass `with_server`, and only where the user has given none
/// and no run has met another symbol.
pub(super) fn apply<'db>(draft: &mut Draft<'db>, job: Job<'db>, with_server: bool) -> Vec<usize> {
    let (db, index, decisions) = (draft.names.db, draft.index, &draft.spec.decisions);
    if decisions.is_empty() {
        return Vec::new();
    }
    let (path, selectors) = (&**draft.file.path(db), selectors(db, job));
    let is_open = |site: &Site| matches!(site.verdict, Verdict::Unsure(_));
    let has_open = draft.sites.iter().any(is_open);
    let of_file = if has_open { selectors.of_file(path) } else { Vec::new() };
    if of_file.is_empty() && !selectors.files.contains(path) && !(has_open && selectors.has_groups)
    {
        return Vec::new();
    }
    let (mut used, mut locator) = (Vec::new(), draft.locator());
    for site in &mut draft.sites {
        let mut selected = selectors.of_site(index, site, &locator.locate(site.range));
        selected.extend(&of_file);
        let has = |from_server: bool| {
            selected
                .iter()
                .any(|&(_, it)| (decisions[it].answer == Answer::ServerEdits) == from_server)
        };
        if with_server && has(true) && !(is_open(site) && has(false)) {
            match &site.verdict {
                Verdict::Unsure(doubt) if matches!(doubt.seen, Seen::Mixed | Seen::OnlyOthers) => {}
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
        // What a run settles does not block, so a glob or a group that means "the rest" spares it.
        if matches!(doubt.seen, Seen::OnlyTarget | Seen::OnlyOthers) {
            selected.retain(|(precision, _)| *precision >= Precision::Line);
        }
        // A site with nothing to edit cannot be accepted.
        selected.retain(|&(_, it)| match decisions[it].answer {
            Answer::Accept => doubt.form.is_some(),
            answer => answer == Answer::Reject,
        });
        // Of equals, the last one holds.
        let answer = selected.iter().max().map(|&(_, winner)| decisions[winner].answer);
        used.extend(
            selected.iter().map(|&(_, it)| it).filter(|&it| Some(decisions[it].answer) == answer),
        );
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
        request::Site::Glob(text) | request::Site::Group(text) => text.clone(),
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
