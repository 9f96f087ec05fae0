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
        all.sort_by_key(|it| it.outcome);
        Self { tests: all.into_iter().map(|it| (it.test.clone(), it)).collect(), failure }
    }

    pub(super) fn count(&self, outcome: Ending) -> usize {
        self.tests.values().filter(|it| it.outcome == outcome).count()
    }

    fn passed(&self) -> impl Iterator<Item = &str> {
        self.tests.values().filter(|it| it.outcome == Ending::Passed).map(|it| &*it.test)
    }

    /// The tests that passed `before`, and did not in this run.
    pub(super) fn lost_since(&self, before: &Self) -> Vec<Test> {
        // A parameter's label may hold a renamed name or an address, so such cases are counted.
        let function = |test: &str| test.split('[').next().unwrap_or(test).to_owned();
        let mut fresh: BTreeMap<String, usize> = BTreeMap::new();
        for test in self.passed().filter(|it| !before.tests.contains_key(*it)) {
            *fresh.entry(function(test)).or_default() += 1;
        }
        let lost = before.passed().filter_map(|test| match self.tests.get(test) {
            Some(now) => (now.outcome != Ending::Passed).then(|| now.clone()),
            None if let Some(spare @ 1..) = fresh.get_mut(&function(test)) => {
                *spare -= 1;
                None
            }
            None => Some(Test {
                test: test.to_owned(),
                outcome: Ending::NotRun,
                message: String::new(),
            }),
        });
        lost.collect()
    }
}
