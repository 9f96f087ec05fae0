//! Less effort can only block more: every [case](crate::case_file), with each budget at its minimum.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::case_file::{self, Case};
use crate::harness::{Output, Project, list};

const BUDGETS: &[&str] = &[
    "steps",
    "depth",
    "rounds",
    "alternatives",
    "files",
    "store_files",
    "subclass_files",
    "shapes",
];

#[derive(Debug, PartialEq)]
enum Outcome {
    /// The edits and the moves.
    Complete(Value),
    Blocked,
    Refused,
    Failed(String),
}

struct Runs {
    rejects: bool,
    normal: Outcome,
    /// One for each of [`BUDGETS`].
    low: Vec<Outcome>,
}

static RUNS: LazyLock<BTreeMap<String, Runs>> = LazyLock::new(|| case_file::each(runs));

fn runs(case: &Case) -> Runs {
    let project = Project::new(case.before());
    let line = format!("{} --format json", case.header["run"]);
    let dry_run = |budget: Option<&str>| {
        let variable = budget.map(|name| ("RENYM_BUDGET", format!("{name}=0")));
        outcome(&Output::of(project.command_with_cache(&line).envs(variable)))
    };
    Runs {
        rejects: line.contains("--reject"),
        normal: dry_run(None),
        low: BUDGETS.iter().map(|name| dry_run(Some(name))).collect(),
    }
}

fn outcome(output: &Output) -> Outcome {
    match output.status {
        Some(0) => {
            let report = output.json();
            let edit = |it: &Value| json!([it["path"], it["start"], it["end"], it["new"]]);
            let edits: Vec<_> = list(&report, "edits").iter().map(edit).collect();
            Outcome::Complete(json!({ "edits": edits, "moves": report["moves"] }))
        }
        Some(1) => Outcome::Blocked,
        Some(3) => Outcome::Refused,
        other => Outcome::Failed(format!("exit {other:?}: {}", output.stderr)),
    }
}

#[test]
fn a_low_budget_never_changes_an_edit_and_never_unblocks() {
    let mut faults = Vec::new();
    // A wide `--reject` also leaves the sites that a low budget opens, as the user has asked.
    for (name, Runs { normal, low, .. }) in RUNS.iter().filter(|(_, runs)| !runs.rejects) {
        for (budget, low) in BUDGETS.iter().zip(low) {
            let is_sound = match low {
                Outcome::Complete(_) => low == normal,
                Outcome::Blocked | Outcome::Refused => true,
                Outcome::Failed(_) => false,
            };
            if !is_sound {
                faults.push(format!("{name} with {budget}=0: {low:?}, and without: {normal:?}"));
            }
        }
    }
    assert!(faults.is_empty(), "{} runs failed:\n{}", faults.len(), faults.join("\n"));
}

/// Otherwise the test above would pass for a budget that nothing reads.
#[test]
fn every_budget_blocks_some_complete_case() {
    let blocks = |position: usize| {
        RUNS.values().any(|runs| {
            matches!(runs.normal, Outcome::Complete(_)) && runs.low[position] == Outcome::Blocked
        })
    };
    let idle: Vec<_> = (0..BUDGETS.len()).filter(|&it| !blocks(it)).map(|it| BUDGETS[it]).collect();
    assert!(idle.is_empty(), "no case depends on {idle:?}");
}

#[test]
fn a_key_from_a_class_name_needs_no_search_to_spare_a_method() {
    let kinds = "class Shelf:\n    def stock(self): return 1\nclass Stock:\n    stock = 2\n\
                 def put(holder, thing): setattr(holder, thing.__class__.__name__.lower(), 1)\n";
    let main = "from kinds import *\nput(Stock(), Stock())\n";
    let project = Project::new([("kinds.py", kinds), ("main.py", main)]);
    let mut command = project.command("rename kinds.Shelf.stock fill");
    Output::of(command.env("RENYM_BUDGET", "files=0")).expect(0);
}
