//! Deciding blocking sites.

use std::path::Path;

use anyhow::Result;
use renym_engine::{Answer, Decision, Plan, Residue, Site};

use super::prompt;
use crate::output::sites;
use crate::terminal;
use crate::text::{self, Clean, Lines};

const CONTEXT_LINES: u32 = 2;

const HELP: &str = "\
y  edit this site
n  leave this site as it is
a  edit this site and the rest of its group
l  leave this site and the rest of its group
s  skip this site, which then still blocks
v  view all sites of this group
b  go back, and undo the last answer
q  quit, and keep the answers so far
";

enum Reply {
    /// The answer, if any, and whether it covers the rest of the group.
    Answer(Option<Answer>, bool),
    View,
    Back,
    Quit,
}

/// Walks the blocking sites of `plan`, group by group, until the user quits or the input ends.
pub(crate) fn decide(root: &Path, plan: &Plan) -> Result<Vec<Decision>> {
    let groups = sites::groups(plan).into_iter();
    let all: Vec<(&str, &Residue)> = groups
        .flat_map(|(heading, sites)| sites.into_iter().map(move |it| (heading, it)))
        .collect();
    // For each site that has been dealt with, its answer; and for each reply, the sites that it covered.
    let mut answers: Vec<Option<Option<Answer>>> = vec![None; all.len()];
    let mut history: Vec<Vec<usize>> = Vec::new();
    let allows = |at: usize, answer| match answer {
        Answer::Accept => sites::replacement(all[at].1).is_some(),
        _ => sites::can_leave(plan, all[at].1),
    };
    while let Some(current) = answers.iter().position(Option::is_none) {
        let (heading, site) = all[current];
        let group: Vec<_> = (0..all.len()).filter(|&at| all[at].0 == heading).collect();
        // A site that cannot take the group's answer is still asked about.
        let like = |answer| -> Vec<usize> {
            let open = group.iter().copied().filter(|&at| answers[at].is_none());
            open.filter(|&at| allows(current, answer) && allows(at, answer)).collect()
        };
        let number = answers.iter().flatten().count() + 1;
        terminal::log(&describe(root, site, &format!("[{number}/{}] {heading}", all.len())));
        let (edit, leave) = (like(Answer::Accept).len(), like(Answer::Reject).len());
        let reply = loop {
            match ask(edit, leave, !history.is_empty())? {
                Reply::View => {
                    terminal::log(&list(group.iter().map(|&at| (all[at].1, answers[at]))))
                }
                reply => break reply,
            }
        };
        match reply {
            Reply::Answer(answer, for_all) => {
                let covered = answer.filter(|_| for_all).map_or(vec![current], like);
                covered.iter().for_each(|&at| answers[at] = Some(answer));
                history.push(covered);
            }
            Reply::Back => history.pop().into_iter().flatten().for_each(|at| answers[at] = None),
            Reply::View | Reply::Quit => break,
        }
    }
    let decision = |((_, site), answer): (&(&str, &Residue), Option<Option<Answer>>)| {
        let at = Site::Position(site.at.path.to_string(), site.at.line, site.at.column);
        Some(Decision::new(answer??, at))
    };
    Ok(all.iter().zip(answers).filter_map(decision).collect())
}

/// `edit` and `leave` say how many sites of the group can take that answer, or none if this cannot.
fn ask(edit: usize, leave: usize, can_go_back: bool) -> Result<Reply> {
    let mut choices = Vec::new();
    choices.extend((edit > 0).then(|| "[y]es, edit it".to_owned()));
    choices.extend((leave > 0).then(|| "[n]o, leave it".to_owned()));
    choices.extend((edit > 1).then(|| format!("edit [a]ll {edit} like this")));
    choices.extend((leave > 1).then(|| format!("[l]eave all {leave}")));
    choices.extend((edit.max(leave) > 1).then(|| "[v]iew them".to_owned()));
    choices.push("[s]kip".to_owned());
    choices.extend(can_go_back.then(|| "[b]ack".to_owned()));
    choices.extend(["[h]elp".to_owned(), "[q]uit".to_owned()]);
    loop {
        return Ok(match prompt(&choices)?.as_str() {
            "y" | "yes" if edit > 0 => Reply::Answer(Some(Answer::Accept), false),
            "a" | "all" if edit > 0 => Reply::Answer(Some(Answer::Accept), true),
            "n" | "no" if leave > 0 => Reply::Answer(Some(Answer::Reject), false),
            "l" | "leave" if leave > 0 => Reply::Answer(Some(Answer::Reject), true),
            "s" | "skip" => Reply::Answer(None, false),
            "v" | "view" => Reply::View,
            "b" | "back" if can_go_back => Reply::Back,
            "q" | "quit" => Reply::Quit,
            "h" | "help" | "?" => {
                terminal::log(HELP);
                continue;
            }
            _ => continue,
        });
    }
}

/// One line for each site, with what has been answered for it.
fn list<'a>(sites: impl Iterator<Item = (&'a Residue, Option<Option<Answer>>)>) -> String {
    let mut out = Lines::new(terminal::stderr_has_color());
    for (site, answer) in sites {
        let state = match answer {
            Some(Some(Answer::Accept)) => "edit",
            Some(Some(_)) => "leave",
            Some(None) => "skip",
            None => "",
        };
        out.plain(format_args!("{state:>6}  ")).styled(text::GUTTER, Clean(&site.at.to_string()));
        out.plain("  ").plain(Clean(&site.text)).end();
    }
    out.finish()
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
