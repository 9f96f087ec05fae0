//! `renym-bench scale`: renym on generated monorepos. Every plan that is timed is also checked.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::{Context, Result, ensure};
use renym_benches::monorepo::{self, CLASS, FUNCTION, HELPERS, METHOD, MIN_FILES, Monorepo};
use serde::Serialize;

use crate::measure::{self, Cost, git, median, median_cost};
use crate::renym::{self, EditedFile, Place, Renym, Report};
use crate::results::{Results, memory, ratio, table, time};
use crate::{Common, peers};

const TARGETS: [(&str, &str); 3] = [("function", FUNCTION), ("method", METHOD), ("class", CLASS)];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many Python files each tree has
    #[arg(long, value_delimiter = ',', default_value = "1000,10000,100000")]
    files: Vec<usize>,
    /// The generator's seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many runs each median is taken from
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Leave out the comparison of start-up time, which needs ripgrep
    #[arg(long)]
    no_start_up: bool,
    #[command(flatten)]
    common: Common,
}

/// Times are in seconds.
#[derive(Default, Serialize)]
struct Figures {
    renames: Vec<Rename>,
    batches: Vec<Batch>,
    start_up: Option<StartUp>,
}

#[derive(Serialize)]
struct Rename {
    target: &'static str,
    files: usize,
    edits: usize,
    cold: Cost,
    again: f64,
    /// With the same edit, in turn with `again`.
    git_status: f64,
    warm: f64,
}

#[derive(Serialize)]
struct Batch {
    files: usize,
    slowest_entry: f64,
    manifest: f64,
    class_on_one_thread: f64,
    class_on_two_threads: f64,
}

#[derive(Serialize)]
struct StartUp {
    renym: f64,
    ripgrep: f64,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let mut versions = vec![peers::version(&options.common.renym)?];
    let mut figures = Figures::default();
    if !options.no_start_up {
        versions.push(peers::version("rg")?);
        figures.start_up = Some(Tree::generate(MIN_FILES, options)?.start_up()?);
    }
    for &files in &options.files {
        eprintln!("{files} files");
        let tree = Tree::generate(files, options)?;
        for (name, target) in TARGETS {
            figures.renames.push(tree.rename(name, target)?);
        }
        figures.batches.push(tree.batch()?);
    }
    let markdown = markdown(&figures);
    Results { part: "scale", versions, figures, markdown }.deliver(&options.common)
}

struct Tree {
    files: usize,
    runs: u32,
    repo: Monorepo,
    renym: Renym,
    _folder: tempfile::TempDir,
}

impl Tree {
    fn generate(files: usize, options: &Options) -> Result<Self> {
        ensure!(files >= MIN_FILES, "a tree has at least {MIN_FILES} files");
        let folder = tempfile::tempdir()?;
        let repo = Monorepo::generate(folder.path(), files, options.seed)?;
        for arguments in [
            &["init", "--template="][..],
            &["add", "--all"],
            &["commit", "--quiet", "--message=generated"],
        ] {
            measure::output(git(folder.path()).args(arguments))?;
        }
        let renym = Renym::new(&options.common.renym, folder.path(), None)?;
        Ok(Self { files, runs: options.runs, repo, renym, _folder: folder })
    }

    /// The cost of a plan, if it is exactly the right one.
    fn checked<S: AsRef<str>>(
        &self,
        targets: &[S],
        (cost, report): (Cost, Report),
    ) -> Result<Cost> {
        let edited: BTreeSet<_> =
            report.edits.into_iter().map(|it| (it.path, it.start as u64)).collect();
        let expected = self.repo.expected(targets);
        ensure!(
            edited == expected && report.summary.blocking == 0,
            "the plan for `{}` in {} files is wrong: {} sites block, the first missed site is {:?}, \
             and the first stray edit is {:?}",
            targets[0].as_ref(),
            self.files,
            report.summary.blocking,
            expected.difference(&edited).next(),
            edited.difference(&expected).next(),
        );
        Ok(cost)
    }

    fn cold(&self, target: &str, runs: u32, flags: &[&str]) -> Result<Cost> {
        median_cost(runs, || {
            self.checked(&[target], self.renym.first(&renym::rename(target), flags)?)
        })
    }

    fn rename(&self, name: &'static str, target: &str) -> Result<Rename> {
        let cold = self.cold(target, self.runs, &[])?;
        let mut file = EditedFile::new(self.repo.root.join(&self.repo.busy_file), Place::End)?;
        let (mut again, mut git_status) = (Vec::new(), Vec::new());
        for _ in 0..self.runs * 3 {
            file.edit()?;
            again.push(
                self.checked(&[target], self.renym.again(&renym::rename(target), &[])?)?.seconds,
            );
            git_status.push(measure::run(git(&self.repo.root).arg("status"))?.cost.seconds);
        }
        let daemon = self.renym.daemon()?;
        let plan = || self.checked(&[target], daemon.plan(&renym::rename(target))?);
        plan()?;
        let warm = median_cost(self.runs * 3, || file.edit().and_then(|()| plan()))?.seconds;
        Ok(Rename {
            target: name,
            files: self.files,
            edits: self.repo.expected(&[target]).len(),
            cold,
            again: median(again).context("there were no runs")?,
            git_status: median(git_status).context("there were no runs")?,
            warm,
        })
    }

    fn batch(&self) -> Result<Batch> {
        let helpers: Vec<String> = (0..HELPERS).map(monorepo::helper).collect();
        // Outside the tree, so that the single renames do not see it.
        let mut manifest = tempfile::Builder::new().suffix(".toml").tempfile()?;
        for helper in &helpers {
            writeln!(
                manifest,
                "[[rename]]\nfrom = {helper:?}\nto = {:?}",
                renym::new_name(helper)
            )?;
        }
        let run = ["run".to_owned(), manifest.path().display().to_string()];
        let together =
            median_cost(self.runs, || self.checked(&helpers, self.renym.first(&run, &[])?))?;

        // The entry with the most edits stands for the slowest. Timing them all and taking the
        // longest would pick out a hiccup, and flatter the manifest.
        let largest = helpers.iter().max_by_key(|it| self.repo.expected(&[it]).len());
        Ok(Batch {
            files: self.files,
            slowest_entry: self.cold(largest.context("no entries")?, self.runs, &[])?.seconds,
            manifest: together.seconds,
            class_on_one_thread: self.cold(CLASS, self.runs, &["--jobs", "1"])?.seconds,
            class_on_two_threads: self.cold(CLASS, self.runs, &["--jobs", "2"])?.seconds,
        })
    }

    /// These take milliseconds, so they get many more runs.
    fn start_up(&self) -> Result<StartUp> {
        let (runs, word) = (self.runs * 10, monorepo::name_of(FUNCTION));
        Ok(StartUp {
            renym: self.cold(FUNCTION, runs, &[])?.seconds,
            ripgrep: median_cost(runs, || measure::ripgrep(&self.repo.root, word))?.seconds,
        })
    }
}

fn markdown(Figures { renames, batches, start_up }: &Figures) -> String {
    let mut rows = Vec::new();
    for (name, _) in TARGETS {
        let mut smaller: Option<&Rename> = None;
        for rename in renames.iter().filter(|it| it.target == name) {
            let cell = |get: fn(&Rename) -> f64, show: fn(f64) -> String| match smaller {
                Some(smaller) => {
                    format!("{} ({})", show(get(rename)), ratio(get(rename), get(smaller)))
                }
                None => show(get(rename)),
            };
            rows.push([
                name.to_owned(),
                rename.files.to_string(),
                rename.edits.to_string(),
                cell(|it| it.cold.seconds, time),
                cell(|it| it.cold.megabytes, memory),
                cell(|it| it.again, time),
                time(rename.git_status),
                cell(|it| it.warm, time),
            ]);
            smaller = Some(rename);
        }
    }
    let batches = batches.iter().map(|it| {
        let (one, two) = (it.class_on_one_thread, it.class_on_two_threads);
        [
            it.files.to_string(),
            time(it.slowest_entry),
            format!("{} ({})", time(it.manifest), ratio(it.manifest, it.slowest_entry)),
            time(one),
            format!("{} ({} as fast)", time(two), ratio(one, two)),
        ]
    });
    let manifest = format!("Manifest of {HELPERS}");
    let mut text = table(
        [
            "Target",
            "Files",
            "Edits",
            "First run",
            "Peak memory",
            "Run again",
            "`git status`",
            "Warm",
        ],
        rows,
    );
    text += &table(
        ["Files", "Largest entry", &manifest, "`class`, one thread", "`class`, two threads"],
        batches,
    );
    if let Some(StartUp { renym, ripgrep }) = *start_up {
        text += &format!(
            "In a project of {MIN_FILES} files a rename takes {}, which is {} the {} of `rg -w`.\n\n",
            time(renym),
            ratio(renym, ripgrep),
            time(ripgrep),
        );
    }
    text
}
