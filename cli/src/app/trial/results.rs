//! How each test ended in a run, and what two runs say together.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The worst comes last, and counts if a test ran twice.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    Skipped,
    Passed,
    Failed,
    NotRun,
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Test {
    pub test: String,
    pub outcome: Ending,
    /// The first line of its error.
    pub message: String,
    /// For a subtest, the test that it is a part of.
    #[serde(default, skip_serializing)]
    part_of: Option<String>,
}

pub(super) struct Run {
    tests: BTreeMap<String, Test>,
    /// How the command failed, and the end of what it printed.
    pub failure: Option<String>,
}

impl Run {
    pub(super) fn new(log: &str, failure: Option<String>) -> Self {
        // A line that a crash has cut short leaves its test as not run.
        let mut all: Vec<Test> = log.lines().flat_map(serde_json::from_str).collect();
        // pytest can report a test as passed although one of its subtests has failed.
        let failed = all.iter().filter(|it| it.outcome == Ending::Failed);
        let wholes = failed
            .filter_map(|it| Some(Test { test: it.part_of.clone()?, part_of: None, ..it.clone() }));
        all.extend(Vec::from_iter(wholes));
        all.sort_by_key(|it| it.outcome);
        Self { tests: all.into_iter().map(|it| (it.test.clone(), it)).collect(), failure }
    }

    /// The whole tests that had this `outcome`.
    pub(super) fn ending(&self, outcome: Ending) -> impl Iterator<Item = &Test> {
        self.tests.values().filter(move |it| it.outcome == outcome && it.part_of.is_none())
    }

    fn passed(&self) -> impl Iterator<Item = &Test> {
        self.tests.values().filter(|it| it.outcome == Ending::Passed)
    }

    /// The tests that passed `before`, and did not in this run.
    pub(super) fn lost_since(&self, before: &Self) -> Vec<Test> {
        // A parameter's label may hold a renamed name or an address, so such cases are counted.
        let function = |test: &str| test.split('[').next().unwrap_or(test).to_owned();
        let mut fresh: BTreeMap<String, usize> = BTreeMap::new();
        for it in self.passed().filter(|it| !before.tests.contains_key(&it.test)) {
            *fresh.entry(function(&it.test)).or_default() += 1;
        }
        // A subtest counts only where its test did not pass as a whole.
        let counts = |it: &&Test| {
            let whole = it.part_of.as_ref().and_then(|it| before.tests.get(it));
            whole.is_none_or(|it| it.outcome != Ending::Passed)
        };
        let lost =
            before.passed().filter(counts).filter_map(|was| match self.tests.get(&was.test) {
                Some(now) => (now.outcome != Ending::Passed).then(|| now.clone()),
                None if let Some(spare @ 1..) = fresh.get_mut(&function(&was.test)) => {
                    *spare -= 1;
                    None
                }
                None => Some(Test { outcome: Ending::NotRun, ..was.clone() }),
            });
        lost.collect()
    }
}
