//! Picking among the renames that `--related` or `bulk` found.

use anyhow::Result;
use renym_engine::Proposal;

use super::prompt;
use crate::app::report::Selection;
use crate::output::selection::{write_chosen, write_proposal};
use crate::terminal;
use crate::text::Lines;

/// For each chosen rename, whether the user wants it. Those without an answer are left out.
pub(crate) fn pick(selection: &Selection) -> Result<Vec<bool>> {
    let all = &selection.chosen;
    let mut list = Lines::new(terminal::stderr_has_color());
    write_chosen(&mut list, selection);
    terminal::log(&list.finish());
    let mut answers: Vec<Option<bool>> = vec![None; all.len()];
    let mut history: Vec<Vec<usize>> = Vec::new();
    while let Some(current) = answers.iter().position(Option::is_none) {
        let open: Vec<_> = (current..all.len()).filter(|&at| answers[at].is_none()).collect();
        let is_namesake = |at: &usize| all[*at].definition.name == all[current].definition.name;
        let namesakes: Vec<_> = open.iter().copied().filter(is_namesake).collect();
        show(&all[current], all.len() - open.len() + 1, all.len());
        let mut choices = vec!["[y]es, rename it".to_owned(), "[n]o".to_owned()];
        if namesakes.len() > 1 {
            choices.push(format!("rename [e]very one of the {} with this name", namesakes.len()));
            choices.push("[l]eave those".to_owned());
        }
        choices.push(format!("rename [a]ll {} that remain", open.len()));
        choices.extend((!history.is_empty()).then(|| "[b]ack".to_owned()));
        choices.push("[q]uit, and leave the rest".to_owned());
        let (covered, answer) = match prompt(&choices)?.as_str() {
            "y" | "yes" => (vec![current], true),
            "n" | "no" => (vec![current], false),
            "e" | "every" => (namesakes, true),
            "l" | "leave" => (namesakes, false),
            "a" | "all" => (open, true),
            "q" | "quit" => (open, false),
            "b" | "back" => {
                history.pop().into_iter().flatten().for_each(|at| answers[at] = None);
                continue;
            }
            _ => continue,
        };
        covered.iter().for_each(|&at| answers[at] = Some(answer));
        history.push(covered);
    }
    Ok(answers.into_iter().flatten().collect())
}

fn show(proposal: &Proposal, number: usize, total: usize) {
    let mut out = Lines::new(terminal::stderr_has_color());
    write_proposal(out.plain(format_args!("[{number}/{total}] ")), proposal);
    terminal::log(&out.finish());
}
