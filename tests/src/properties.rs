//! Laws that hold for any project. Each failure names its seed.

use fastrand::Rng;

use crate::generator;
use crate::harness::{list, number, whole_words};

const SEEDS: std::ops::Range<u64> = 0..20;

#[test]
fn renaming_there_and_back_restores_every_byte() {
    for seed in SEEDS {
        let project = generator::project(&mut Rng::with_seed(seed));
        let before = project.tree();
        project.renym("rename core.target résumé --apply", 0);
        assert_ne!(project.tree(), before, "seed {seed}");
        project.renym("rename core.résumé target --apply", 0);
        assert_eq!(project.tree(), before, "seed {seed}");
    }
}

#[test]
fn every_candidate_is_exactly_one_edit_or_one_residue_item() {
    for seed in SEEDS {
        let project = generator::project(&mut Rng::with_seed(seed));
        let report = project.json("rename core.target goal", 0);
        let items: Vec<_> = list(&report, "edits").iter().chain(list(&report, "residue")).collect();
        let mut candidates = 0;
        for (path, bytes) in project.tree() {
            for at in whole_words(std::str::from_utf8(&bytes).unwrap(), "target") {
                let covers = |it: &&&serde_json::Value| {
                    it["path"] == path && (number(it, "start")..number(it, "end")).contains(&at)
                };
                assert_eq!(items.iter().filter(covers).count(), 1, "seed {seed}: {path} at {at}");
                candidates += 1;
            }
        }
        assert_eq!(report["summary"]["candidates"], candidates, "seed {seed}");
    }
}

#[test]
fn the_report_is_the_same_at_any_thread_count() {
    for seed in SEEDS.take(5) {
        let project = generator::project(&mut Rng::with_seed(seed));
        let report = |jobs| {
            project.renym(&format!("rename core.target goal --format json -j {jobs}"), 0).text()
        };
        assert_eq!(report(1), report(7), "seed {seed}");
    }
}
