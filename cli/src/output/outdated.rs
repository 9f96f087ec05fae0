//! The table of `renym outdated`.

use crate::app::outdated::{Behind, Survey};
use crate::text::{self, Clean, Lines};

pub(crate) fn render(survey: &Survey, color: bool, is_verbose: bool) -> String {
    let mut out = Lines::new(color);
    let heading = ["dependency", "current", "latest", "pack", "from"].map(str::to_owned);
    let rows = Vec::from_iter(survey.dependencies.iter().map(cells));
    let width =
        |column: usize| rows.iter().chain([&heading]).map(|it| it[column].chars().count()).max();
    let widths = [0, 1, 2, 3].map(|it| width(it).unwrap_or(0) + 2);
    let line = |row: &[String; 5]| {
        let padded = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        padded.collect::<String>() + &row[4]
    };
    if !rows.is_empty() {
        out.styled(text::STRONG, line(&heading)).end();
    }
    rows.iter().for_each(|row| out.plain(line(row)).end());
    out.blank();
    for it in &survey.dependencies {
        // One that lies between is in nobody's way.
        let newer = it.newer.iter().filter(|newer| is_verbose || newer.version > it.latest);
        let newer = newer.filter_map(|it| Some((&it.version, it.withdrawn.as_ref()?)));
        for (version, reason) in it.withdrawn.iter().map(|why| (&it.current, why)).chain(newer) {
            let (style, which) = if *version == it.current {
                (text::ERROR, ", which is in use")
            } else {
                (text::FAINT, "")
            };
            let reason = if reason.is_empty() { String::new() } else { format!(": {reason}") };
            out.message(style, "withdrawn", &format!("{} {version}{which}{reason}", it.name));
        }
    }
    survey.notes.iter().for_each(|it| out.message(text::NOTE, "note", it));
    match (&survey.refusal, rows.len()) {
        (Some(refusal), _) => {
            out.message(text::ERROR, format_args!("error[{}]", refusal.code), &refusal.message)
        }
        (None, 0) if survey.checked == 0 => out.message(
            text::GOOD,
            "nothing to check",
            "no requirement or lock file names a dependency",
        ),
        (None, 0) => out.message(text::GOOD, "up to date", &format!("{} checked", survey.checked)),
        (None, behind) => {
            let message =
                format!("{behind} of {} checked; `renym upgrade NAME` plans one", survey.checked);
            out.message(text::WARNING, "behind", &message);
        }
    }
    out.finish()
}

fn cells(it: &Behind) -> [String; 5] {
    let pack = match &it.pack {
        None => "none".to_owned(),
        Some(pack) if pack.distribution != it.name => {
            format!("{} (to {} {})", pack.name, pack.distribution, pack.to)
        }
        Some(pack) if pack.covers => pack.name.clone(),
        Some(pack) => format!("{} (only to {})", pack.name, pack.to),
    };
    let sources = it.sources.join(", ") + if it.direct { "" } else { " (indirect)" };
    [it.name.clone(), it.current.to_string(), it.latest.to_string(), pack, sources]
        .map(|it| Clean(&it).to_string())
}
