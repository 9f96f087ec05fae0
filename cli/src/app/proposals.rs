//! `--propose`: what is sent to the user's program, and what is made of its answers.

use std::sync::atomic::AtomicBool;

use renym_engine::apply::Verify;
use renym_engine::{Location, Migration, Plan, Question, Refusal, RefusalCode, Request, Sources};
use serde::{Deserialize, Serialize};

use super::step::Summary;

const VERSION: u32 = 1;
/// Well past any answer that the guard would take.
const MAX_OUTPUT: u64 = 1 << 20;

const TASK: &str = "Rewrite `source` so that it works with the new release, as `flagged` advises. \
    Change nothing else, and keep its indentation. A function or class keeps its name. Other code \
    is out of reach, so import what is missing inside it, or for a statement before it. From an \
    import, take out or redirect the flagged names. Answer with the new code alone.";

/// What became of one place.
#[derive(Serialize)]
pub(crate) struct Outcome {
    pub path: String,
    pub line: u32,
    /// Why there is no proposal for it in the plan.
    pub dropped: Option<String>,
}

/// The bytes that the program gets: one JSON document on one line.
pub(crate) fn message(step: &Summary, question: &Question) -> Vec<u8> {
    #[derive(Serialize)]
    struct Message<'a> {
        version: u32,
        task: &'a str,
        old: String,
        new: String,
        path: &'a str,
        line: u32,
        #[serde(flatten)]
        question: &'a Question,
    }
    let message = Message {
        version: VERSION,
        task: TASK,
        old: format!("{} {}", step.distribution, step.from),
        new: format!("{} {}", step.new_distribution, step.to),
        path: &question.at.path,
        line: question.at.line,
        question,
    };
    let mut bytes = serde_json::to_vec(&message).expect("a question is strings, numbers and lists");
    bytes.push(b'\n');
    bytes
}

pub(crate) struct Proposer<'a> {
    pub command: &'a Verify,
    pub step: &'a Summary,
    pub interrupt: &'a AtomicBool,
}

impl Proposer<'_> {
    /// The plan with the answers that pass the guard.
    pub(crate) fn plan(
        &self,
        migration: &Migration,
        rules: &Request,
        new: &Sources,
    ) -> Result<(Plan, Vec<Outcome>), Refusal> {
        let (questions, unasked) = migration.questions(rules)?;
        let outcome =
            |at: &Location, dropped| Outcome { path: at.path.to_string(), line: at.line, dropped };
        let why =
            "it is in a notebook, in too large a definition, or on a line with other statements";
        let mut outcomes =
            Vec::from_iter(unasked.iter().map(|at| outcome(at, Some(why.to_owned()))));
        let mut answers = Vec::new();
        for question in &questions {
            let (root, input) = (migration.workspace().root(), message(self.step, question));
            match self.command.ask(root, &input, MAX_OUTPUT, self.interrupt) {
                Err(refusal) if refusal.code == RefusalCode::Interrupted => return Err(refusal),
                printed => {
                    match printed.map_err(|it| it.message).and_then(|(it, _)| replacement(it)) {
                        Ok(text) => answers.push((question, text)),
                        Err(why) => outcomes.push(outcome(&question.at, Some(why))),
                    }
                }
            }
        }
        let given = Vec::from_iter(answers.iter().map(|(question, text)| (*question, &**text)));
        let (plan, faults) = migration.plan_with(rules, &given, new)?;
        outcomes.extend(given.iter().zip(faults).map(|((it, _), fault)| outcome(&it.at, fault)));
        outcomes.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
        Ok((plan, outcomes))
    }
}

/// The code in what a program has `printed`: bare, in a Markdown fence, or as JSON's `replacement`.
fn replacement(printed: Vec<u8>) -> Result<String, String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Answer {
        replacement: String,
    }
    let text = String::from_utf8(printed).map_err(|_| "it is not UTF-8")?.replace("\r\n", "\n");
    let fenced =
        text.trim().strip_prefix("```").and_then(|it| it.strip_suffix("```")?.split_once('\n'));
    let text = fenced.map_or(&*text, |(_, inner)| inner);
    let code = match text.trim_start().chars().next() {
        None => return Err("the program gave no answer".to_owned()),
        Some('{') => {
            serde_json::from_str::<Answer>(text)
                .map_err(|it| format!("its JSON is wrong: {it}"))?
                .replacement
        }
        Some(_) => text.to_owned(),
    };
    Ok(code.replace("\r\n", "\n").trim_start_matches('\n').trim_end().to_owned())
}
