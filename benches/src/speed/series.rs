//! The runs of one tool on one job, and their medians.

use anyhow::Result;
use serde::Serialize;

use crate::measure::median;

/// Times are in seconds. A figure is missing if the tool has no such thing.
#[derive(Default, Serialize)]
pub(super) struct Figures {
    pub cold: Option<f64>,
    pub warm: Option<f64>,
    pub megabytes: Option<f64>,
    pub edits: Option<usize>,
    pub blocking: Option<usize>,
    pub cold_on_one_thread: Option<f64>,
    pub cold_on_two_threads: Option<f64>,
    pub unseen: Option<f64>,
    pub warm_summary: Option<f64>,
    pub failure: Option<String>,
}

pub(super) struct Run {
    pub figures: Figures,
    /// The most edits that the tool gave in any answer, timed or not.
    pub fullest: usize,
}

#[derive(Default)]
pub(super) struct Series {
    runs: Vec<Figures>,
    /// An answer with fewer edits than this is partial.
    pub fullest: usize,
    failure: Option<String>,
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
                self.runs.retain(|run| run.edits == Some(self.fullest));
            }
            Err(error) => self.failure = Some(format!("{error:#}")),
        }
    }

    pub(super) fn medians(self) -> Figures {
        if self.failure.is_some() {
            return Figures { failure: self.failure, ..Figures::default() };
        }
        let middle = |get: fn(&Figures) -> Option<f64>| median(self.runs.iter().filter_map(get));
        Figures {
            cold: middle(|it| it.cold),
            warm: middle(|it| it.warm),
            megabytes: middle(|it| it.megabytes),
            edits: Some(self.fullest),
            blocking: self.runs.first().and_then(|it| it.blocking),
            cold_on_one_thread: middle(|it| it.cold_on_one_thread),
            cold_on_two_threads: middle(|it| it.cold_on_two_threads),
            unseen: middle(|it| it.unseen),
            warm_summary: middle(|it| it.warm_summary),
            failure: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_that_timed_a_partial_answer_is_made_again() {
        let mut series = Series::default();
        let mut add = |cold, edits, fullest| {
            let figures = Figures { cold: Some(cold), edits: Some(edits), ..Figures::default() };
            series.add(Ok(Run { figures, fullest }));
            series.is_short_of(3)
        };
        assert!(add(1.0, 5, 5) && add(2.0, 5, 90) && add(20.0, 90, 90) && add(22.0, 90, 90));
        assert!(!add(21.0, 90, 90));
        let figures = series.medians();
        assert_eq!((figures.cold, figures.edits), (Some(21.0), Some(90)));
    }
}
