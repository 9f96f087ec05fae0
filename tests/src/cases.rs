//! Runs every `fixtures/cases/**/*.case`. A case is a few headers, then files that each start
//! with a line `-- path [crlf|cr|bom|noeol|CODEC]... --`.
//!
//! - `run:` holds the arguments. They are run as a dry run, and then with `--apply`.
//! - `expect:` is `applied`, `blocked`, `applied-or-blocked` or `refused CODE`.
//! - `moves:` lists `old/path -> new/path`, separated by commas.
//! - `«old»` must become the last argument's last dotted part, and `«old→new»` must become `new`.
//! - `‹text›` must stay, with its line in the residue. Every unmarked byte must stay too.
//!
//! Set `RENYM_CASE` to run only the cases whose path contains it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use serde_json::Value;

use crate::harness::{Output, Project, Tree, fixtures, list, number, walk, whole_words};

#[test]
fn every_case_gives_its_expected_result() {
    let filter = std::env::var("RENYM_CASE").unwrap_or_default();
    let mut cases = walk(&fixtures().join("cases"));
    cases.retain(|(name, _)| name.ends_with(".case") && name.contains(&filter));
    let total = cases.len();
    assert!(total > 0, "no case was found");

    let (queue, faults) = (Mutex::new(cases), Mutex::new(BTreeSet::new()));
    let next = || queue.lock().unwrap().pop();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some((name, path)) = next() {
                    if let Err(fault) = Case::parse(&std::fs::read_to_string(path).unwrap()).run() {
                        faults.lock().unwrap().insert(format!("{name}: {fault}"));
                    }
                }
            });
        }
    });
    let faults = Vec::from_iter(faults.into_inner().unwrap());
    assert!(faults.is_empty(), "{} of {total} cases failed:\n{}", faults.len(), faults.join("\n"));
}

struct Case {
    header: BTreeMap<String, String>,
    files: Vec<File>,
}

struct File {
    name: String,
    options: Vec<String>,
    marked: String,
}

fn require(holds: bool, fault: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.into()) }
}

impl Case {
    fn parse(text: &str) -> Self {
        let mut case = Self { header: BTreeMap::new(), files: Vec::new() };
        for line in text.replace("\r\n", "\n").split_inclusive('\n') {
            if let Some(title) = line.strip_prefix("-- ").and_then(|it| it.strip_suffix(" --\n")) {
                let mut words = title.split(' ').map(str::to_owned);
                let name = words.next().unwrap();
                case.files.push(File { name, options: words.collect(), marked: String::new() });
            } else if let Some(file) = case.files.last_mut() {
                file.marked.push_str(line);
            } else if let Some((key, value)) = line.trim_end().split_once(": ") {
                case.header.insert(key.to_owned(), value.to_owned());
            }
        }
        case
    }

    fn arguments(&self) -> Vec<String> {
        shlex::split(&self.header["run"]).unwrap()
    }

    fn before(&self) -> Tree {
        self.files.iter().map(|file| (file.name.clone(), file.bytes(&file.text(None)))).collect()
    }

    fn after(&self) -> Tree {
        let last = self.arguments().pop().unwrap();
        let new = last.rsplit('.').next();
        self.files
            .iter()
            .map(|file| (self.moved(&file.name), file.bytes(&file.text(new))))
            .collect()
    }

    fn moved(&self, name: &str) -> String {
        let moves = self.header.get("moves").into_iter().flat_map(|moves| moves.split(','));
        let moved = moves.filter_map(|it| it.split_once("->")).find_map(|(old, new)| {
            let rest =
                name.strip_prefix(old.trim()).filter(|it| it.is_empty() || it.starts_with('/'))?;
            Some(format!("{}{rest}", new.trim()))
        });
        moved.unwrap_or_else(|| name.to_owned())
    }

    fn run(&self) -> Result<(), String> {
        let (before, expect) = (self.before(), &self.header["expect"]);
        let project = Project::new(&before);
        let line = format!("{} --format json", self.header["run"]);
        let dry = Output::of(&mut project.command(&line));
        require(project.tree() == before && !project.has(".renym"), "the dry run wrote")?;
        let done = Output::of(project.command(&line).arg("--apply"));

        let outcome = match done.status {
            Some(0) => "applied",
            Some(1) => "blocked",
            Some(3) => "refused",
            other => return Err(format!("exit {other:?}: {}{}", done.text(), done.stderr)),
        };
        let report: Value =
            serde_json::from_slice(&done.stdout).map_err(|error| error.to_string())?;
        let (outcomes, code) = expect.split_once(' ').unwrap_or((expect, ""));
        let allowed = outcomes.split("-or-").any(|it| it == outcome);
        require(allowed, format!("{outcome}, expected {expect} ({})", report["refusal"]))?;
        let (tree, expected) =
            (project.tree(), if outcome == "applied" { self.after() } else { before });
        let differing: BTreeSet<_> = tree
            .keys()
            .chain(expected.keys())
            .filter(|name| tree.get(*name) != expected.get(*name))
            .collect();
        require(differing.is_empty(), format!("wrong bytes in {differing:?}"))?;
        require(dry.status == done.status, format!("the dry run exits {:?}", dry.status))?;

        require(report["status"] == outcome, format!("the status is {}", report["status"]))?;
        if outcome == "refused" {
            return require(
                report["refusal"]["code"] == code,
                format!("refused as {}", report["refusal"]),
            );
        }
        let blocks = list(&report, "residue").iter().any(|item| item["blocking"] == true);
        require(blocks == (outcome == "blocked"), "the blocking residue does not fit the status")?;
        require(
            outcome != "applied" || self.replay(&report) == tree,
            "the reported edits were not the ones written",
        )?;
        let missing = self.unlisted(&report, outcomes == "blocked");
        require(missing.is_empty(), format!("not in the residue: {missing:?}"))
    }

    /// The tree that the report's own edits describe.
    fn replay(&self, report: &Value) -> Tree {
        let replayed = self.files.iter().map(|file| {
            let mut bytes = file.bytes(&file.text(None));
            let mut edits: Vec<_> =
                list(report, "edits").iter().filter(|it| it["path"] == file.name).collect();
            edits.sort_by_key(|edit| (number(edit, "start"), number(edit, "end")));
            for edit in edits.into_iter().rev() {
                let new = file.encode(edit["new"].as_str().unwrap());
                bytes.splice(number(edit, "start")..number(edit, "end"), new);
            }
            (self.moved(&file.name), bytes)
        });
        replayed.collect()
    }

    /// Marked lines that the residue lacks, and lines of edited files where the old name is
    /// neither an edit nor residue.
    fn unlisted(&self, report: &Value, must_block: bool) -> Vec<(&str, usize)> {
        let arguments = self.arguments();
        let old = arguments[1].rsplit(['.', ':']).next().unwrap();
        let is_name = old.starts_with(|it: char| !it.is_ascii_digit())
            && old.chars().all(|it| it.is_alphanumeric() || it == '_');
        let mut missing = Vec::new();
        for file in &self.files {
            let of_file = |key| list(report, key).iter().filter(|it| it["path"] == file.name);
            let listed = |line, blocking: bool| {
                of_file("residue")
                    .any(|it| number(it, "line") == line && (!blocking || it["blocking"] == true))
            };
            let text = file.text(None);
            let marked = (1..)
                .zip(text.split('\n'))
                .filter(|(_, line)| line.contains('‹'))
                .map(|(at, _)| at);
            missing.extend(
                marked.filter(|&line| !listed(line, must_block)).map(|line| (&*file.name, line)),
            );

            let bytes = file.bytes(&text);
            if is_name
                && bytes.is_ascii()
                && file.name.ends_with(".py")
                && of_file("edits").next().is_some()
            {
                let text = String::from_utf8(bytes).unwrap();
                for at in whole_words(&text, old) {
                    let line = text[..at].replace("\r\n", "\n").split(['\r', '\n']).count();
                    let edited = of_file("edits")
                        .any(|it| (number(it, "start")..number(it, "end")).contains(&at));
                    missing
                        .extend((!edited && !listed(line, false)).then_some((&*file.name, line)));
                }
            }
        }
        missing
    }
}

impl File {
    /// The text before the rename, or with the default new name, after it.
    fn text(&self, new: Option<&str>) -> String {
        let mut parts = self.marked.split('«');
        let mut text = parts.next().unwrap().to_owned();
        for part in parts {
            let (marker, rest) = part.split_once('»').unwrap();
            let (old, own) =
                marker.split_once('→').map_or((marker, None), |(old, new)| (old, Some(new)));
            text += new.map_or(old, |new| own.unwrap_or(new));
            text += rest;
        }
        text
    }

    fn bytes(&self, text: &str) -> Vec<u8> {
        let has = |option: &str| self.options.iter().any(|it| it == option);
        let text = text.replace(['‹', '›'], "");
        let text = if has("noeol") { text.trim_end_matches('\n') } else { &text };
        let ending = [("crlf", "\r\n"), ("cr", "\r")].into_iter().find(|(option, _)| has(option));
        let text = text.replace('\n', ending.map_or("\n", |(_, ending)| ending));
        self.encode(&if has("bom") { format!("\u{feff}{text}") } else { text })
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        let codec =
            self.options.iter().find(|it| !["noeol", "crlf", "cr", "bom"].contains(&it.as_str()));
        match codec.map(String::as_str) {
            None => text.into(),
            Some("latin-1") => text.chars().map(|it| u8::try_from(it).unwrap()).collect(),
            Some(label) => {
                encoding_rs::Encoding::for_label(label.as_bytes()).unwrap().encode(text).0.into()
            }
        }
    }
}
