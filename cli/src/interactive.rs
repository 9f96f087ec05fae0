//! `-i`: deciding blocking sites at the terminal. Questions go to standard error.

use std::io::BufRead;
use std::path::Path;

use anyhow::{Context, Result};
use renym_engine::{Answer, Decision, Plan, Residue, Site};

use crate::output::sites;
use crate::terminal;
use crate::text::{self, Clean, Lines};

const CONTEXT_LINES: u32 = 2;

/// Walks the blocking sites of `plan`, group by group, until the user quits or the input ends.
pub(crate) fn decide(root: &Path, plan: &Plan) -> Result<Vec<Decision>> {
    let mut input = std::io::stdin().lock();
    let mut decisions = Vec::new();
    let mut decided = 0;
    for (heading, mut rest) in sites::groups(plan) {
        while let [site, later @ ..] = rest.as_slice() {
            let title = format!("[{}/{}] {heading}", decided + 1, plan.summary.blocking);
            terminal::log(&describe(root, site, &title));
            let allows = |site: &Residue, answer| match answer {
                Answer::Accept => sites::replacement(site).is_some(),
                _ => sites::can_leave(plan, site),
            };
            let like = |answer| {
                allows(site, answer).then(|| later.iter().filter(|it| allows(it, answer)).count())
            };
            let (edit, leave) = (like(Answer::Accept), like(Answer::Reject));
            let Some((answer, for_all)) = ask(&mut input, edit, leave)? else {
                return Ok(decisions);
            };
            // A site that cannot take the group's answer is still asked about.
            let (covered, left): (Vec<_>, Vec<_>) = later
                .iter()
                .copied()
                .partition(|it| for_all && answer.is_some_and(|answer| allows(it, answer)));
            for site in std::iter::once(site).chain(&covered) {
                let at = Site::Position(site.at.path.to_string(), site.at.line, site.at.column);
                decisions.extend(answer.map(|answer| Decision::new(answer, at)));
            }
            decided += 1 + covered.len();
            rest = left;
        }
    }
    Ok(decisions)
}

/// The answer, if any, and whether it covers the rest of the group. `None` is to quit.
///
/// `edit` and `leave` say if the site can take that answer, and how many later ones can too.
fn ask(
    input: &mut impl BufRead,
    edit: Option<usize>,
    leave: Option<usize>,
) -> Result<Option<(Option<Answer>, bool)>> {
    let (editable, leavable) = (edit.is_some(), leave.is_some());
    let all = |like: Option<usize>| like.filter(|&like| like > 0).map(|like| like + 1);
    let mut choices = Vec::new();
    choices.extend(editable.then(|| "[y]es, edit it".to_owned()));
    choices.extend(leavable.then(|| "[n]o, leave it".to_owned()));
    choices.extend(all(edit).map(|all| format!("edit [a]ll {all} like this")));
    choices.extend(all(leave).map(|all| format!("[l]eave all {all}")));
    choices.extend(["[s]kip".to_owned(), "[q]uit".to_owned()]);
    loop {
        terminal::log(&format!("{}? ", choices.join(" / ")));
        let mut line = Vec::new();
        if input.read_until(b'\n', &mut line).context("cannot read the answer")? == 0 {
            terminal::log("\n");
            return Ok(None);
        }
        return Ok(Some(match String::from_utf8_lossy(&line).trim().to_lowercase().as_str() {
            "y" | "yes" if editable => (Some(Answer::Accept), false),
            "a" | "all" if editable => (Some(Answer::Accept), true),
            "n" | "no" if leavable => (Some(Answer::Reject), false),
            "l" | "leave" if leavable => (Some(Answer::Reject), true),
            "s" | "skip" => (None, false),
            "q" | "quit" => return Ok(None),
            _ => continue,
        }));
    }
}

fn describe(root: &Path, site: &Residue, title: &str) -> String {
    let mut out = Lines::new(terminal::stderr_has_color());
    out.blank();
    out.styled(text::STRONG, Clean(title)).end();
    out.styled(text::GUTTER, "  --> ").plain(Clean(&site.at.to_string())).end();
    let source = std::fs::read(root.join(&*site.at.path)).unwrap_or_default();
    let source = String::from_utf8_lossy(&source);
    let mut shown = false;
    for (number, line) in (1u32..).zip(source.lines()) {
        if number.abs_diff(site.at.line) <= CONTEXT_LINES {
            let here = number == site.at.line;
            shown |= here;
            out.styled(
                text::GUTTER,
                format_args!("{}{number:>5} | ", if here { '>' } else { ' ' }),
            );
            out.styled(if here { text::STRONG } else { text::FAINT }, Clean(text::head(line, 200)))
                .end();
        }
    }
    if !shown {
        out.plain("  ").plain(Clean(&site.text)).end();
    }
    out.plain("  ").plain(Clean(&site.detail)).end();
    if let Some(replacement) = sites::replacement(site) {
        out.plain("  yes writes ").styled(text::ADDED, Clean(replacement)).end();
    }
    out.finish()
}
