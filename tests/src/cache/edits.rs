//! After any edit, a remembered answer is the one that a new workspace gives.
//!
//! Each case is edited at random, by edits that keep its files' sizes and times. A run tries a
//! fixed slice. `RENYM_EDITS` tries every case, with that many edits.

use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering};

use fastrand::Rng;
use renym_engine::{Cache, Change, Options, Request, Workspace};

use crate::case_file::{self, Case, require};
use crate::harness::Project;

const EDITS: u64 = 6;
/// One case in this many is in the slice.
const SHARE: u64 = 12;
/// Each file ends in a comment that takes up what an edit adds or removes.
const PADDING: usize = 600;

/// `$` stands for the old name, `£` for the new one, and `?` for any word of the project.
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "pass", "# ?", "", "spare = 1", "? = 1", "? = ?", "?.? = ?", "?(?)", "?.?(?)", "print('?')", "?(**?)",
    "£ = 1", "?.£ = 1", "getattr(?, ?)", "vars(?)", "f'?_{?}'", "'\\x61?'", "?[:2] == '?'", "del ?",
    "assert isinstance(?, ?)", "global ?", "import ?", "__slots__ = ('?',)", "return ?", "yield ?",
    "self.? = ?", "'''>>> ?\n'''", "? = lambda ?: ?", "?: ? = ?  # type: ?", "$_?= 1", "?.$",
    "def spare(?):\n    return ?", "def ?(self, ?):\n    self.? = ?", "class Spare(?):\n    ? = ?",
    "def __getattr__(self, name):\n    return getattr(self.?, name)", "for ? in ?:\n    ?.?()",
];

#[test]
fn a_remembered_answer_is_the_fresh_one() {
    let wanted = std::env::var("RENYM_EDITS").ok().map(|it| it.parse().unwrap());
    let counts: [AtomicU64; 3] = Default::default();
    case_file::assert_each(|case| {
        let bytes = case.before().into_values().flatten();
        let seed = bytes
            .fold(wanted.unwrap_or(0), |sum: u64, it| sum.wrapping_mul(31).wrapping_add(it.into()));
        let mut rng = Rng::with_seed(seed);
        match &case.arguments()[..] {
            [verb, target, new]
                if verb == "rename" && (wanted.is_some() || rng.u64(..SHARE) == 0) =>
            {
                compare(case, (target, new), wanted.unwrap_or(EDITS), &mut rng, &counts)
            }
            _ => Ok(()),
        }
    });
    let [all, in_memory, on_disk] = counts.map(AtomicU64::into_inner);
    println!("of {all} edits, {in_memory} left an answer in memory, and {on_disk} one on disk");
    if std::env::var_os("RENYM_CASE").is_none() {
        assert!([in_memory, on_disk].iter().all(|it| (all / 20..all).contains(it)));
    }
}

fn compare(
    case: &Case,
    (target, new): (&str, &str),
    edits: u64,
    rng: &mut Rng,
    counts: &[AtomicU64; 3],
) -> Result<(), String> {
    let project = Project::new(case.before());
    let python = case.before().into_iter().filter(|(path, _)| path.ends_with(".py"));
    let files = Vec::from_iter(python.filter_map(|it| Some((it.0, String::from_utf8(it.1).ok()?))));
    if files.is_empty() {
        return Ok(());
    }
    let padded = |code: &str, before: &str| {
        let room = (before.len() + PADDING).checked_sub(code.len())?;
        Some(format!("{code}\n{}", "#".repeat(room)))
    };
    files.iter().for_each(|(path, code)| project.write(path, padded(code, code).unwrap()));

    let request = Request::new([Change::rename(target, new)]);
    let mut plain = Options::new(&project.root);
    plain.python = Some(project.outside.join("environment"));
    let mut cached = plain.clone();
    cached.cache = Some(Cache::new(project.outside.join("cache")));
    let plan = |workspace: &Workspace, count: &AtomicU64| {
        let before = workspace.stats().recalled;
        let plan = workspace.plan(&request).unwrap();
        count.fetch_add(workspace.stats().recalled - before, Ordering::Relaxed);
        plan
    };
    let in_a_new_process = || {
        let workspace = Workspace::open(&cached).unwrap();
        (plan(&workspace, &counts[2]), workspace.save_cache()).0
    };
    let mut open = Workspace::open(&plain).unwrap();
    require(plan(&open, &counts[1]) == in_a_new_process(), "the first plans differ")?;

    let names = [target.rsplit(['.', ':']).next().unwrap(), new];
    let mut now = files.clone();
    for _ in 0..edits {
        let chosen = rng.usize(..files.len());
        let (path, original) = &files[chosen];
        // Edits pile up, but not so far that nothing parses any more.
        let from = if rng.bool() { original } else { &now[chosen].1 };
        let code = edited(from, &files, names, rng);
        let Some(text) = padded(&code, original) else { continue };
        let time = project.root.join(path).metadata().unwrap().modified().unwrap();
        project.write(path, text);
        File::open(project.root.join(path)).unwrap().set_modified(time).unwrap();
        open.refresh(&[path.into()]);

        counts[0].fetch_add(1, Ordering::Relaxed);
        let fresh = Workspace::open(&plain).unwrap().plan(&request).unwrap();
        let fault =
            |who| format!("{who} differs after {path} went from\n{}\nto\n{code}", now[chosen].1);
        require(plan(&open, &counts[1]) == fresh, fault("the open workspace"))?;
        require(in_a_new_process() == fresh, fault("the cache"))?;
        now[chosen].1 = code;
    }
    Ok(())
}

fn edited(code: &str, files: &[(String, String)], [old, new]: [&str; 2], rng: &mut Rng) -> String {
    let is_word = |it: char| it == '_' || it.is_alphanumeric();
    let other = &files[rng.usize(..files.len())].1;
    let all = [code, other].into_iter().flat_map(|it| it.split(|it| !is_word(it)));
    let words =
        Vec::from_iter(all.filter(|it| it.starts_with(char::is_alphabetic)).chain(["spare"]));
    let mut lines = Vec::from_iter(code.split('\n').map(str::to_owned));
    // Most of a small file is read, and what comes before a site moves it.
    let at = rng.usize(..lines.len()).max(rng.usize(..lines.len()));
    let at = if rng.bool() { lines.len() - 1 } else { at };
    let neighbour = &lines[at.saturating_sub(rng.usize(..3))];
    let indent = " ".repeat(neighbour.len() - neighbour.trim_start().len());
    match rng.u8(..8) {
        0 => drop(lines.remove(at.saturating_sub(1))),
        1 => {
            let [a, b] = [(); 2].map(|()| *rng.choice(&words).unwrap());
            lines.iter_mut().skip(at.saturating_sub(3)).for_each(|it| *it = it.replacen(a, b, 1));
        }
        2 => lines
            .insert(at, indent + rng.choice(Vec::from_iter(other.lines())).unwrap_or("").trim()),
        _ => {
            let statement = rng.choice(STATEMENTS).unwrap().replace('$', old).replace('£', new);
            let mut parts = statement.split('?');
            let first = parts.next().unwrap().to_owned();
            let filled = parts.fold(first, |text, it| text + rng.choice(&words).unwrap() + it);
            lines.splice(at..at, filled.split('\n').map(|it| format!("{indent}{it}")));
        }
    }
    lines.join("\n")
}
