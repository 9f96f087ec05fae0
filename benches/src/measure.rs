//! Running programs, and measuring their time and memory.

use std::ffi::OsString;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use renym_lsp::ProcessTree;
use serde::{Deserialize, Serialize};
use wait4::Wait4;

const MEGABYTE: f64 = 1024.0 * 1024.0;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Cost {
    pub seconds: f64,
    pub megabytes: f64,
}

pub(crate) struct Measured {
    pub cost: Cost,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// Runs `command` from start to exit, whatever its status.
///
/// On Linux a child's peak memory starts at that of its parent, and this process grows large.
/// A fresh copy of it, running [`stopwatch`], therefore stands between the two.
pub(crate) fn run(command: &Command) -> Result<Measured> {
    let mut outer = Command::new(std::env::current_exe()?);
    outer.args(["stopwatch", "--"]).arg(command.get_program()).args(command.get_args());
    outer.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    outer.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
    let output = outer.stdin(Stdio::null()).output()?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", log.trim());
    let (stderr, cost) = log.rsplit_once('\n').context("the stopwatch gave no figures")?;
    Ok(Measured {
        cost: serde_json::from_str(cost)?,
        stdout: output.stdout,
        stderr: stderr.to_owned(),
    })
}

/// Runs `command`, and adds its [`Cost`] to standard error as the last line.
pub(crate) fn stopwatch(command: &[OsString]) -> Result<()> {
    let (program, arguments) = command.split_first().context("no command")?;
    let started = Instant::now();
    let child = Command::new(program).args(arguments).spawn();
    let usage = child.with_context(|| format!("cannot run {program:?}"))?.wait4()?.rusage;
    let cost = Cost {
        seconds: started.elapsed().as_secs_f64(),
        megabytes: usage.maxrss as f64 / MEGABYTE,
    };
    eprint!("\n{}", serde_json::to_string(&cost)?);
    Ok(())
}

/// The summed peak memory of a running process group. Only Linux tells.
pub(crate) fn group_megabytes(group: u32) -> Option<f64> {
    let member = |process: std::fs::DirEntry| {
        let stat = std::fs::read_to_string(process.path().join("stat")).ok()?;
        // After the name come the state, the parent and the group.
        stat.rsplit_once(')')?.1.split_whitespace().nth(2).filter(|it| it.parse() == Ok(group))?;
        kilobytes(&process.path().join("status"), "VmHWM:")
    };
    Some(std::fs::read_dir("/proc").ok()?.flatten().filter_map(member).sum::<f64>() / 1024.0)
}

/// A field of one of Linux's tables of memory.
pub(crate) fn kilobytes(table: &Path, field: &str) -> Option<f64> {
    let text = std::fs::read_to_string(table).ok()?;
    text.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().next()?.parse().ok()
}

/// Git, with the settings that a throwaway repository needs.
pub(crate) fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder);
    for setting in [
        "user.name=bench",
        "user.email=bench@example.invalid",
        "commit.gpgsign=false",
        "core.autocrlf=false",
        "gc.auto=0",
    ] {
        command.args(["-c", setting]);
    }
    command
}

/// The standard output of a command that must succeed.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {:?}", command.get_program()))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed ({})\n{stderr}", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

/// The exit status and all output of a command. There is no status if it had to be killed.
pub(crate) fn bounded(command: &mut Command, limit: Duration) -> Result<(Option<i32>, String)> {
    let mut log = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    let mut process = ProcessTree::spawn(command)
        .with_context(|| format!("cannot run {:?}", command.get_program()))?;
    let started = Instant::now();
    while process.child.try_wait()?.is_none() && started.elapsed() < limit {
        std::thread::sleep(Duration::from_millis(5));
    }
    let status = process.end().and_then(|status| status.code());
    let mut bytes = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut bytes)?;
    Ok((status, String::from_utf8_lossy(&bytes).into_owned()))
}

/// A program's path that stays right in another folder. A bare name is left for `PATH`.
pub(crate) fn anchored(program: &Path) -> Result<PathBuf> {
    let is_bare = program.components().count() == 1;
    Ok(if is_bare { program.to_owned() } else { std::path::absolute(program)? })
}

/// The upper median, so that it is always a value that was measured.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// The median of some figures, with the least and the most of them.
pub(crate) struct Spread {
    pub least: f64,
    pub median: f64,
    pub most: f64,
}

impl Spread {
    pub(crate) fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let values = Vec::from_iter(values);
        let [least, most] = [f64::min, f64::max].map(|it| values.iter().copied().reduce(it));
        Some(Self { least: least?, most: most?, median: median(values)? })
    }

    pub(crate) fn show(&self, unit: impl Fn(f64) -> String) -> String {
        format!("{} ({} to {})", unit(self.median), unit(self.least), unit(self.most))
    }
}

/// The median time and the median memory of `count` runs.
pub(crate) fn median_cost(count: u32, mut run: impl FnMut() -> Result<Cost>) -> Result<Cost> {
    let costs = (0..count).map(|_| run()).collect::<Result<Vec<_>>>()?;
    let middle =
        |field: fn(&Cost) -> f64| median(costs.iter().map(field)).context("there were no runs");
    Ok(Cost { seconds: middle(|it| it.seconds)?, megabytes: middle(|it| it.megabytes)? })
}

/// `rg -w` over a tree, which is the least that any search of it can cost.
pub(crate) fn ripgrep(root: &Path, word: &str) -> Result<Cost> {
    let arguments = ["--no-config", "--word-regexp", "--only-matching", word, "."];
    Ok(run(Command::new("rg").args(arguments).current_dir(root))?.cost)
}
