//! When a workspace that stays open forgets its analysis.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashSet};

/// How many bytes of memos a database may hold, by its own estimate.
const BYTES: usize = 80 << 20;

/// After this many rounds without them, the first plans no longer excuse their size.
const PATIENCE: u32 = 4;

/// The account of one database. A round is the plans between two calls of [`Budget::is_spent`].
///
/// The first round may need more than the budget. Forgetting it would make every repeat cold, so
/// it may stay for as long as it is repeated.
#[derive(Default)]
pub(super) struct Budget {
    first_bytes: usize,
    first_requests: FxHashSet<u64>,
    rounds_without_first: u32,
    requests: FxHashSet<u64>,
}

impl Budget {
    pub(super) fn note(&mut self, request: &impl Hash) {
        self.requests.insert(FxBuildHasher.hash_one(request));
    }

    /// Ends a round, after which the database holds `bytes`.
    pub(super) fn is_spent(&mut self, bytes: usize) -> bool {
        let requests = std::mem::take(&mut self.requests);
        if self.first_requests.is_empty() {
            (self.first_bytes, self.first_requests) = (bytes, requests);
        } else if !requests.is_disjoint(&self.first_requests) {
            self.rounds_without_first = 0;
        } else if !requests.is_empty() {
            self.rounds_without_first += 1;
        }
        let is_excused = self.rounds_without_first < PATIENCE
            && bytes <= self.first_bytes + self.first_bytes / 4;
        bytes > BYTES && !is_excused
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first round, counted from one, that spends the budget.
    fn spent_at(rounds: &[(char, usize)]) -> Option<usize> {
        let mut budget = Budget::default();
        let is_spent = |(request, megabytes): &(char, usize)| {
            budget.note(request);
            budget.is_spent(megabytes << 20)
        };
        rounds.iter().position(is_spent).map(|round| round + 1)
    }

    #[test]
    fn small_plans_add_up() {
        assert_eq!(spent_at(&[('a', 10), ('b', 80), ('c', 81)]), Some(3));
    }

    #[test]
    fn a_large_plan_stays_while_it_is_repeated() {
        let rounds = |requests: &str| requests.chars().map(|it| (it, 400)).collect::<Vec<_>>();
        assert_eq!(spent_at(&rounds("abcdabcda")), None);
        assert_eq!(spent_at(&rounds("abcde")), Some(5));
        assert_eq!(spent_at(&[('a', 400), ('a', 500), ('a', 501)]), Some(3));
    }
}
