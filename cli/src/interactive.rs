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
    for (heading, group) in sites::groups(plan) {
        let mut rest = group.as_slice();
        while let [site, later @ ..] = rest {
            let title = format!("[{}/{}] {heading}", decided + 1, plan.summary.blocking);
            terminal::log(&describe(root, site, &title));
            let Some((answer, for_all)) = ask(&mut input, site, later.len())? else {
                return Ok(decisions);
            };
            let (covered, left) = rest.split_at(if for_all { rest.len() } else { 1 });
            for site in covered {
                let answer =
                    answer.filter(|&it| it != Answer::Accept || sites::replacement(site).is_some());
                let at = Site::Position(site.at.path.to_string(), site.at.line, site.at.column);
                decisions.extend(answer.map(|answer| Decision::new(answer, at)));
            }
            decided += covered.len();
            rest = left;
        }
    }
    Ok(decisions)
}

/// The answer, if any, and whether it covers the rest of the group. `None` is to quit.
fn ask(
    input: &mut impl BufRead,
    site: &Residue,
    like: usize,
) -> Result<Option<(Option<Answer>, bool)>> {
    let editable = sites::replacement(site).is_some();
    let mut choices = Vec::new();
    choices.extend(editable.then(|| "[y]es, edit it".to_owned()));
    choices.push("[n]o, leave it".to_owned());
    if like > 0 {
        choices.extend(editable.then(|| format!("edit [a]ll {} like this", like + 1)));
        choices.push(format!("[l]eave all {}", like + 1));
    }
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
            "n" | "no" => (Some(Answer::Reject), false),
            "l" | "leave" => (Some(Answer::Reject), true),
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
