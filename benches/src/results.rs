//! Results as Markdown and JSON, and their place in the manual.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::{Common, measure};

/// Options whose values are paths on one machine, and have no bearing on the figures.
const LOCAL_OPTIONS: [&str; 4] = ["--renym", "--cache", "--json", "--repository"];

/// What one part of the harness found.
pub(crate) struct Results<T> {
    pub part: &'static str,
    pub versions: Vec<String>,
    pub figures: T,
    pub markdown: String,
}

impl<T: Serialize> Results<T> {
    pub(crate) fn deliver(self, common: &Common) -> Result<()> {
        let Self { part, versions, figures, markdown } = self;
        let (command, hardware) = (command_line(), hardware());
        let section = format!(
            "{markdown}Command: `{command}`\n\nVersions: {}.\n\nHardware: {hardware}.\n",
            versions.join(", ")
        );
        println!("{section}");
        let document = serde_json::json!({
            "command": command, "versions": versions, "hardware": hardware, "figures": figures,
        });
        let json = format!("{document:#}\n");
        if let Some(path) = &common.json {
            fs::write(path, &json)?;
        }
        if common.publish {
            let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
            fs::create_dir_all(docs.join("benchmarks"))?;
            fs::write(docs.join(format!("benchmarks/{part}.json")), json)?;
            let page = docs.join("benchmarks.md");
            fs::write(&page, splice(&fs::read_to_string(&page)?, part, &section)?)?;
        }
        Ok(())
    }
}

/// `page`, with `section` between the markers of `part`.
fn splice(page: &str, part: &str, section: &str) -> Result<String> {
    let [begin, end] = ["begin", "end"].map(|edge| format!("<!-- {edge} {part} -->"));
    let around =
        page.split_once(&begin).and_then(|(before, rest)| Some((before, rest.split_once(&end)?.1)));
    let (before, after) =
        around.with_context(|| format!("the page has no `{begin}` and `{end}`"))?;
    Ok(format!("{before}{begin}\n{section}{end}{after}"))
}

fn command_line() -> String {
    let mut words = vec!["renym-bench".to_owned()];
    let mut arguments = std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned());
    while let Some(word) = arguments.next() {
        match word.split_once('=') {
            None if LOCAL_OPTIONS.contains(&word.as_str()) => drop(arguments.next()),
            Some((option, _)) if LOCAL_OPTIONS.contains(&option) => {}
            _ => words.push(word),
        }
    }
    words.join(" ")
}

fn hardware() -> String {
    let processor = fs::read_to_string("/proc/cpuinfo").ok().and_then(|text| {
        let line = text.lines().find(|line| line.starts_with("model name"))?;
        Some(line.split_once(':')?.1.trim().to_owned())
    });
    let cores = std::thread::available_parallelism().ok().map(|count| format!("{count} cores"));
    let memory = measure::kilobytes(Path::new("/proc/meminfo"), "MemTotal:");
    let memory = memory.map(|kilobytes| format!("{:.0} GB of memory", kilobytes / 1024.0 / 1024.0));
    let system = format!("{} on {}", std::env::consts::OS, std::env::consts::ARCH);
    [processor, cores, memory, Some(system)].into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// A Markdown table, and the blank line after it.
pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let line = |cells: [String; N]| {
        format!(
            "| {} |\n",
            cells.map(|cell| cell.replace('|', "\\|").replace('\n', " ")).join(" | ")
        )
    };
    let head = [headings.map(String::from), ["---"; N].map(String::from)];
    head.into_iter().chain(rows).map(line).collect::<String>() + "\n"
}

pub(crate) fn time(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.1} ms", seconds * 1000.0),
        ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        _ => format!("{seconds:.2} s"),
    }
}

pub(crate) fn memory(megabytes: f64) -> String {
    format!("{megabytes:.0} MB")
}

pub(crate) fn ratio(value: f64, base: f64) -> String {
    match value / base {
        ratio @ ..0.1 => format!("{ratio:.3}×"),
        ratio => format!("{ratio:.2}×"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_part_has_its_place_in_the_manual_and_replaces_only_that() {
        let page = include_str!("../../docs/benchmarks.md");
        for part in ["spread", "speed", "memory", "scale", "sweep", "observe"] {
            let once = super::splice(page, part, "first draft\n").unwrap();
            let twice = super::splice(&once, part, "second draft\n").unwrap();
            assert_eq!(twice, once.replace("first draft", "second draft"));
        }
    }
}
