//! Reads `fixtures/cases/**/*.case`. A case is a few headers, then files that each start
//! with a line `-- path [crlf|cr|bom|noeol|CODEC]... --`.
//!
//! - `run:` holds the arguments. They are run as a dry run, and then with `--apply`.
//! - `expect:` is `applied`, `blocked`, `applied-or-blocked` or `refused CODE`. With
//!   `blocked anywhere`, any site may block, and `‹›` is only a hint.
//! - `witness: none` says that there is no `main.py`, or that it needs a library or newer syntax.
//! - `witness: libraries` says that `main.py` needs those of `.ci/libraries.txt`.
//! - `creates:` lists the new files, whose text the witness answers for.
//! - A file with the option `new` is made by the run, and one with `deleted` goes. One with `outside`
//!   is a caller that renym does not see: it must print the same afterwards, and be warned.
//! - `moves:` lists `old/path -> new/path`, separated by commas.
//! - `«old»` must become the last argument's last dotted part, and `«old→new»` must become `new`.
//! - `‹text›` must stay, with its line in the residue. Every unmarked byte must stay too.
//!
//! Set `RENYM_CASE` to run only the cases whose path contains it.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::harness::{Tree, fixtures, walk};

/// What `work` gives for each case, by the case's name. The cases run on all cores.
pub(crate) fn each<T: Send>(work: impl Fn(&Case) -> T + Sync) -> BTreeMap<String, T> {
    let filter = std::env::var("RENYM_CASE").unwrap_or_default();
    let mut cases = walk(&fixtures().join("cases"));
    cases.retain(|(name, _)| name.ends_with(".case") && name.contains(&filter));
    assert!(!cases.is_empty(), "no case was found");

    let (queue, results) = (Mutex::new(cases), Mutex::new(BTreeMap::new()));
    let next = || queue.lock().unwrap().pop();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some((name, path)) = next() {
                    let result = work(&Case::parse(&std::fs::read_to_string(path).unwrap()));
                    results.lock().unwrap().insert(name, result);
                }
            });
        }
    });
    results.into_inner().unwrap()
}

/// Fails with the fault of every case for which `check` finds one.
#[track_caller]
pub(crate) fn assert_each(check: impl Fn(&Case) -> Result<(), String> + Sync) {
    let results = each(check);
    let faults: Vec<_> = results
        .iter()
        .filter_map(|(name, result)| Some(format!("{name}: {}", result.as_ref().err()?)))
        .collect();
    let (failed, total) = (faults.len(), results.len());
    assert!(faults.is_empty(), "{failed} of {total} cases failed:\n{}", faults.join("\n"));
}

pub(crate) fn require(holds: bool, fault: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.into()) }
}

pub(crate) struct Case {
    pub header: BTreeMap<String, String>,
    pub files: Vec<File>,
}

pub(crate) struct File {
    pub name: String,
    options: Vec<String>,
    marked: String,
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

    pub(crate) fn arguments(&self) -> Vec<String> {
        shlex::split(&self.header["run"]).unwrap()
    }

    pub(crate) fn before(&self) -> Tree {
        let files = self.files.iter().filter(|it| !it.has("new") && !it.has("outside"));
        files.map(|file| (file.name.clone(), file.bytes(&file.text(None)))).collect()
    }

    pub(crate) fn after(&self) -> Tree {
        let last = self.arguments().pop().unwrap();
        let new = last.rsplit('.').next();
        self.results().map(|(name, file)| (name, file.bytes(&file.text(new)))).collect()
    }

    /// The files that there are after the run, with their names then.
    pub(crate) fn results(&self) -> impl Iterator<Item = (String, &File)> {
        let files = self.files.iter().filter(|it| !it.has("deleted") && !it.has("outside"));
        files.map(|it| (if it.has("new") { it.name.clone() } else { self.moved(&it.name) }, it))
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
}

impl File {
    pub(crate) fn has(&self, option: &str) -> bool {
        self.options.iter().any(|it| it == option)
    }

    /// The text before the rename, or with the default new name, after it.
    pub(crate) fn text(&self, new: Option<&str>) -> String {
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

    pub(crate) fn bytes(&self, text: &str) -> Vec<u8> {
        let has = |option| self.has(option);
        let text = text.replace(['‹', '›'], "");
        let text = if has("noeol") { text.trim_end_matches('\n') } else { &text };
        let ending = [("crlf", "\r\n"), ("cr", "\r")].into_iter().find(|(option, _)| has(option));
        let text = text.replace('\n', ending.map_or("\n", |(_, ending)| ending));
        self.encode(&if has("bom") { format!("\u{feff}{text}") } else { text })
    }

    pub(crate) fn encode(&self, text: &str) -> Vec<u8> {
        let codec = self.options.iter().find(|it| {
            !["noeol", "crlf", "cr", "bom", "new", "deleted", "outside"].contains(&it.as_str())
        });
        match codec.map(String::as_str) {
            None => text.into(),
            Some("latin-1") => text.chars().map(|it| u8::try_from(it).unwrap()).collect(),
            Some(label) => {
                encoding_rs::Encoding::for_label(label.as_bytes()).unwrap().encode(text).0.into()
            }
        }
    }
}
