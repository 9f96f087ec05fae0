//! The tables and the chart of `renym-bench speed`.

use super::jobs::Job;
use super::{Figures, Row};
use crate::chart;
use crate::results::{memory, ratio, table, time};

/// The name of the row that only searches.
pub(super) const FLOOR: &str = "rg -w";

/// A figure's name, how to get it, and how to show it.
type Measure = (&'static str, fn(&Figures) -> Option<f64>, fn(f64) -> String);

const MEASURES: [Measure; 3] = [
    ("cold time", |it| it.cold, time),
    ("warm time", |it| it.warm, time),
    ("peak memory", |it| it.megabytes, memory),
];

pub(super) fn markdown(jobs: &[&Job], rows: &[Row]) -> String {
    let targets = jobs
        .iter()
        .map(|job| [job.name.to_owned(), job.project.release.label(), format!("`{}`", job.target)]);
    [
        table(["Job", "Project", "Target"], targets),
        table(
            ["Job", "Tool", "Cold", "Warm", "Peak memory", "Edits"],
            rows.iter().map(|it| beside(it, rows)),
        ),
        losses(rows),
        renym_alone(rows),
    ]
    .concat()
}

fn renym<'a>(job: &str, rows: &'a [Row]) -> Option<&'a Row> {
    rows.iter().find(|row| row.job == job && row.tool == "renym")
}

fn beside(row: &Row, rows: &[Row]) -> [String; 6] {
    let ours = renym(row.job, rows).filter(|it| it.tool != row.tool);
    let [cold, warm, peak] = MEASURES.map(|(_, get, show)| {
        match (get(&row.figures), ours.and_then(|it| get(&it.figures))) {
            (Some(value), Some(base)) => format!("{} ({})", show(value), ratio(value, base)),
            (value, _) => value.map(show).unwrap_or_default(),
        }
    });
    let edits = match &row.figures {
        Figures { failure: Some(why), .. } => {
            format!("failed: {}", why.lines().next().unwrap_or_default())
        }
        Figures { edits: Some(edits), blocking: Some(sites @ 1..), .. } => {
            format!("{edits}, and {sites} to decide")
        }
        Figures { edits: Some(matches), .. } if row.tool == FLOOR => format!("{matches} matches"),
        Figures { edits, .. } => edits.map(|it| it.to_string()).unwrap_or_default(),
    };
    [row.job.to_owned(), row.tool.to_owned(), cold, warm, peak, edits]
}

/// Every figure in which another rename tool does better.
fn losses(rows: &[Row]) -> String {
    let mut lost = Vec::new();
    for row in rows.iter().filter(|row| row.tool != FLOOR) {
        let Some(ours) = renym(row.job, rows) else { return String::new() };
        for (name, get, show) in MEASURES {
            let (Some(theirs), ours) = (get(&row.figures), get(&ours.figures)) else { continue };
            if ours.is_none_or(|ours| theirs < ours) {
                let ours = ours.map_or_else(|| "failed".to_owned(), show);
                lost.push([
                    row.job.into(),
                    name.into(),
                    ours,
                    format!("{}: {}", row.tool, show(theirs)),
                ]);
            }
        }
    }
    match lost.is_empty() {
        true => "No server in this run beat renym on any of these figures.\n\n".to_owned(),
        false => {
            format!("Where renym loses:\n\n{}", table(["Job", "Figure", "renym", "Better"], lost))
        }
    }
}

fn renym_alone(rows: &[Row]) -> String {
    let cells = |Row { job, figures, .. }: &Row| {
        let (one, two) = (figures.cold_on_one_thread?, figures.cold_on_two_threads?);
        Some([
            (*job).to_owned(),
            time(one),
            format!("{} ({} as fast)", time(two), ratio(one, two)),
            format!(
                "{} ({} as fast as cold)",
                time(figures.unseen?),
                ratio(figures.cold?, figures.unseen?)
            ),
            time(figures.warm_summary?),
        ])
    };
    let headings = [
        "Job",
        "Cold, one thread",
        "Cold, two threads",
        "Daemon, unseen target",
        "Warm, counts only",
    ];
    format!("renym alone:\n\n{}", table(headings, rows.iter().filter_map(cells)))
}

pub(super) fn chart(rows: &[Row]) -> String {
    let group = |rows: &[Row]| {
        let bars = rows.iter().filter_map(|row| Some((row.tool, row.figures.cold?)));
        (format!("{}: cold time", rows[0].job), bars.collect())
    };
    chart::bars(&rows.chunk_by(|a, b| a.job == b.job).map(group).collect::<Vec<_>>(), "renym")
}
