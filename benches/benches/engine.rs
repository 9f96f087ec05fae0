//! The engine's steps on a generated tree, through its public API.
//!
//! `RENYM_BENCH_FILES` sets the size of the tree. Every plan is checked against the right answer.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use renym_benches::monorepo::{self, CLASS, FUNCTION, METHOD, Monorepo};
use renym_engine::apply::{self, ApplyOptions};
use renym_engine::{Change, Options, Plan, Request, Workspace};

/// The allocator that the binary ships with.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const TARGETS: [(&str, &str); 3] = [("function", FUNCTION), ("method", METHOD), ("class", CLASS)];

fn open(repo: &Monorepo) -> Workspace {
    let mut options = Options::new(&repo.root);
    options.roots = monorepo::ROOTS.map(String::from).into();
    Workspace::open(&options).unwrap()
}

/// Plans a rename of `target`, and adds the time of the planning alone to `total`.
fn plan(repo: &Monorepo, workspace: &Workspace, target: &str, total: &mut Duration) -> Plan {
    let request = Request::new([Change::rename(target, "renamed")]);
    let started = Instant::now();
    let plan = workspace.plan(&request).unwrap();
    *total += started.elapsed();
    let edited: BTreeSet<_> =
        plan.edits.iter().map(|it| (it.at.path.to_string(), it.at.start)).collect();
    assert!(
        plan.is_complete() && edited == repo.expected(&[target]),
        "`{target}` is planned wrongly"
    );
    plan
}

/// Benches `step`, which adds the time of the part that counts to its argument.
fn bench(criterion: &mut Criterion, name: &str, mut step: impl FnMut(&mut Duration)) {
    criterion.bench_function(name, |bencher| {
        bencher.iter_custom(|count| {
            let mut total = Duration::ZERO;
            (0..count).for_each(|_| step(&mut total));
            total
        });
    });
}

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    *total += started.elapsed();
    result
}

fn engine(criterion: &mut Criterion) {
    let files = std::env::var("RENYM_BENCH_FILES").map_or(2000, |it| it.parse().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let repo = &Monorepo::generate(folder.path(), files, 1).unwrap();
    let untimed = || Duration::ZERO;

    bench(criterion, "list", |total| drop(timed(total, || open(repo))));
    bench(criterion, "scan", |total| {
        let workspace = open(repo);
        timed(total, || workspace.preload());
    });
    // Asking for an identifier parses and indexes its file, and does nothing else.
    let indexed: BTreeSet<String> = repo.expected(&[FUNCTION]).into_iter().map(|it| it.0).collect();
    criterion.bench_function("index", |bencher| {
        let index = |workspace: &mut Workspace| {
            indexed.iter().filter_map(|path| workspace.identifier_at(path, 3, 8)).count()
        };
        bencher.iter_batched_ref(|| open(repo), index, BatchSize::PerIteration);
    });

    let busy = [PathBuf::from(&repo.busy_file)];
    let original = std::fs::read_to_string(repo.root.join(&repo.busy_file)).unwrap();
    for (name, target) in TARGETS {
        bench(criterion, &format!("cold/{name}"), |total| {
            plan(repo, &timed(total, || open(repo)), target, total);
        });
        bench(criterion, &format!("new_target/{name}"), |total| {
            let workspace = open(repo);
            workspace.preload();
            plan(repo, &workspace, &monorepo::helper(0), &mut untimed());
            plan(repo, &workspace, target, total);
        });

        let mut workspace = open(repo);
        workspace.preload();
        plan(repo, &workspace, target, &mut untimed());
        bench(criterion, &format!("no_change/{name}"), |total| {
            plan(repo, &workspace, target, total);
        });
        let mut revision = 0;
        bench(criterion, &format!("one_file_edit/{name}"), |total| {
            revision += 1;
            let text = format!("{original}\nREVISION = {revision}\n");
            std::fs::write(repo.root.join(&repo.busy_file), text).unwrap();
            timed(total, || workspace.refresh(&busy));
            plan(repo, &workspace, target, total);
        });
    }

    bench(criterion, "apply/function", |total| {
        let workspace = open(repo);
        let plan = plan(repo, &workspace, FUNCTION, &mut untimed());
        timed(total, || apply::apply(&workspace, &plan, &ApplyOptions::default())).unwrap();
        apply::undo(workspace.root(), None).unwrap();
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_secs(1));
    targets = engine
}
criterion_main!(benches);
