//! The runs of one tool on one job.

use anyhow::Result;
use serde::Serialize;

use crate::measure::Spread;

/// Times are in seconds. A figure is missing if the tool has no such thing.
#[derive(Clone, Default, Serialize)]
pub(super) struct Figures {
    pub first: Option<f64>,
    pub again: Option<f64>,
    pub warm: Option<f64>,
    /// After an edit that moves the sites, so that no whole answer is remembered.
    pub again_anew: Option<f64>,
    pub warm_anew: Option<f64>,
    pub unseen: Option<f64>,
    pub megabytes: Option<f64>,
    pub edits: usize,
    pub blocking: usize,
}

pub(super) struct Run {
    pub figures: Figures,
    /// The most edits that the tool gave in any answer, timed or not.
    pub fullest: usize,
}

#[derive(Default, Serialize)]
pub(super) struct Series {
    pub tool: &'static str,
    pub runs: Vec<Figures>,
    /// An answer with fewer edits than this is partial.
    #[serde(skip)]
    pub fullest: usize,
    pub failure: Option<String>,
}

impl Series {
    pub(super) fn is_short_of(&self, runs: u32) -> bool {
        self.failure.is_none() && self.runs.len() < runs as usize
    }

    /// Adds a run, and drops each run that now turns out to have timed a partial answer.
    pub(super) fn add(&mut self, run: Result<Run>) {
        match run {
            Ok(Run { figures, fullest }) => {
                self.fullest = self.fullest.max(fullest);
                self.runs.push(figures);
                self.runs.retain(|run| run.edits == self.fullest);
            }
            Err(error) => (self.failure, self.runs) = (Some(format!("{error:#}")), Vec::new()),
        }
    }

    pub(super) fn spread(&self, get: fn(&Figures) -> Option<f64>) -> Option<Spread> {
        Spread::of(self.runs.iter().filter_map(get))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_that_timed_a_partial_answer_is_made_again() {
        let mut series = Series::default();
        let mut add = |first, edits, fullest| {
            let figures = Figures { first: Some(first), edits, ..Figures::default() };
            series.add(Ok(Run { figures, fullest }));
            series.is_short_of(3)
        };
        assert!(add(1.0, 5, 5) && add(2.0, 5, 90) && add(20.0, 90, 90) && add(22.0, 90, 90));
        assert!(!add(21.0, 90, 90));
        let Spread { least, median, most } = series.spread(|it| it.first).unwrap();
        assert_eq!([least, median, most], [20.0, 21.0, 22.0]);
    }
}
