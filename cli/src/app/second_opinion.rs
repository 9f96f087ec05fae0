//! `--second-opinion`: another language server's rename, held against renym's plan.
//!
//! The server is not trusted. Its edits are never written: each must fall on one of the plan's
//! candidates, and then counts only as a [`Decision`] for the engine to weigh.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use renym_engine::{
    Answer, Decision, Location, Plan, Reason, Refusal, RefusalCode, Site, SymbolKind, Target,
};
use renym_lsp::{Client, Edits, Encoding, Error, Settings, Text};

use super::paths;
use super::project::Project;
use super::report::Comparison;
use crate::terminal;

/// A server that has been silent for this long is taken to have read the files.
const QUIET: Duration = Duration::from_millis(300);

pub(crate) struct Server {
    command: String,
    program: PathBuf,
    arguments: Vec<String>,
    timeout: Duration,
}

pub(crate) struct Opinion {
    pub comparison: Comparison,
    /// One for each site that the server edits and the plan does not.
    pub decisions: Vec<Decision>,
    pub notes: Vec<String>,
}

impl Server {
    pub(crate) fn new(command: &str, timeout: Duration) -> Result<Self> {
        let words = shlex::split(command).context("--second-opinion has an unclosed quote")?;
        let (program, rest) = words.split_first().context("--second-opinion needs a command")?;
        // The server runs in the root, but its path was typed in the current folder.
        let program = match program.contains(std::path::is_separator) {
            true => std::path::absolute(program)?,
            false => program.into(),
        };
        Ok(Self { command: command.to_owned(), program, arguments: rest.to_vec(), timeout })
    }

    /// An error means that the server gave no answer, and a refusal that its answer is unsound.
    pub(crate) fn consult(
        &self,
        project: &Project,
        plan: &Plan,
    ) -> Result<Result<Opinion, Refusal>> {
        let root = &project.root;
        let sites = candidates(plan);
        let texts = read_sources(root, plan);
        let mut settings = Settings::new(root, self.timeout);
        settings.python = project.options.python.clone().filter(|it| it.is_file());
        // The server has its own process group, so Ctrl-C would end renym and leave it running.
        settings.interrupt = terminal::defer_signals()?;
        let answers = self.ask(settings, &plan.targets, &texts);
        terminal::resume_signals();
        let answers = answers.map_err(|error| anyhow!("the server `{}` {error}", self.command))?;

        let mut notes = Vec::new();
        let mut theirs = BTreeSet::new();
        for (target, answer) in plan.targets.iter().zip(answers) {
            match answer {
                Ok(edits) => match recheck(root, target, &edits, &sites) {
                    Ok(found) => theirs.extend(found),
                    Err(Refusal { code, message, .. }) => {
                        let message = format!(
                            "the server `{}` {message}; its answer cannot be used, so check its \
                             settings or leave out --second-opinion",
                            self.command
                        );
                        return Ok(Err(Refusal::new(code, message)));
                    }
                },
                Err(why) => notes.push(format!("no second opinion on `{}`: {why}", target.name)),
            }
        }
        let (both, only_renym): (Vec<_>, _) =
            plan.edits.iter().map(|it| it.at.clone()).partition(|at| theirs.remove(at));
        let only_server: Vec<Location> = theirs.into_iter().cloned().collect();
        let decide = |at: &Location| {
            Decision::new(
                Answer::ServerEdits,
                Site::Position(at.path.to_string(), at.line, at.column),
            )
        };
        let decisions = only_server.iter().map(decide).collect();
        let comparison =
            Comparison { command: self.command.clone(), both, only_renym, only_server };
        Ok(Ok(Opinion { comparison, decisions, notes }))
    }

    /// For each target, the server's edits or why it has none.
    fn ask(
        &self,
        settings: Settings,
        targets: &[Target],
        texts: &BTreeMap<&str, Text>,
    ) -> Result<Vec<Result<Edits, String>>, Error> {
        let root = settings.root.clone();
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        let mut client = Client::start(command, settings)?;
        // Some servers index lazily, and would miss the files that are not open.
        for (path, text) in texts {
            client.open(&root.join(path), text.visible())?;
        }
        client.settle(QUIET)?;

        let mut answers = Vec::new();
        for target in targets {
            let definition = target.family.iter().find_map(|at| {
                let position =
                    texts.get(&*at.path)?.position(at.start as usize, Encoding::Utf16)?;
                Some((root.join(&*at.path), position))
            });
            answers.push(match definition {
                _ if target.kind == SymbolKind::Module => Err("it is a module".to_owned()),
                None => Err("it is not defined in a UTF-8 Python file".to_owned()),
                Some((path, position)) => match client.rename(&path, position, &target.new) {
                    Ok(edits) if edits.count() == 0 => Err("the server offers no edit".to_owned()),
                    Ok(edits) => Ok(edits),
                    Err(error @ Error::Declined(_)) => Err(format!("the server {error}")),
                    Err(error) => return Err(error),
                },
            });
        }
        client.shut_down();
        Ok(answers)
    }
}

type Candidates<'a> = BTreeMap<&'a str, Vec<&'a Location>>;

fn candidates(plan: &Plan) -> Candidates<'_> {
    let mut by_file = Candidates::new();
    for at in plan.edits.iter().map(|it| &it.at).chain(plan.residue.iter().map(|it| &it.at)) {
        by_file.entry(&at.path).or_default().push(at);
    }
    by_file
}

/// The Python files in which an old name is code.
fn read_sources<'a>(root: &Path, plan: &'a Plan) -> BTreeMap<&'a str, Text> {
    let code = plan.residue.iter().filter(|it| it.blocking || it.reason == Reason::OtherSymbol);
    let places = plan.edits.iter().map(|it| &it.at).chain(code.map(|it| &it.at));
    let paths: BTreeSet<&str> = places.map(|at| &*at.path).collect();
    let python = paths.into_iter().filter(|path| path.ends_with(".py") || path.ends_with(".pyi"));
    let read = |path| Some((path, Text::new(std::fs::read_to_string(root.join(path)).ok()?)));
    python.filter_map(read).collect()
}

/// The candidate under each of the server's edits. A refusal reads on from the server's name.
fn recheck<'a>(
    root: &Path,
    target: &Target,
    edits: &Edits,
    candidates: &Candidates<'a>,
) -> Result<Vec<&'a Location>, Refusal> {
    let unsound = |message| Refusal::new(RefusalCode::CorruptPlan, message);
    if let Some((from, _)) = edits.moves.first() {
        return Err(unsound(format!("moves `{}` to rename a symbol", from.display())));
    }
    let mut found = Vec::new();
    for (file, edits) in &edits.files {
        let real = file.canonicalize().ok();
        let Some(path) = real.and_then(|real| paths::relative(root, &real)) else {
            let message = format!("edits `{}`, which is not a file of the project", file.display());
            return Err(Refusal::new(RefusalCode::PathEscape, message));
        };
        let text = std::fs::read_to_string(file)
            .map(Text::new)
            .map_err(|error| unsound(format!("edits `{path}`, which cannot be read: {error}")))?;
        let sites = candidates.get(path.as_str()).map_or(&[][..], Vec::as_slice);
        for edit in edits {
            let span = text.span(edit.range, Encoding::Utf16).unwrap_or_default();
            let (start, end) = (span.start as u64, span.end as u64);
            let covers = |at: &&&Location| at.start <= start && start < end && end <= at.end;
            let place = || {
                let (line, column) = text.line_and_column(span.start).unwrap_or((1, 1));
                format!("{path}:{line}:{column}")
            };
            let Some(&site) = sites.iter().find(covers) else {
                return Err(unsound(format!("edits {}, where renym sees no old name", place())));
            };
            // A private name's mangled spelling has the class's name before it.
            if !edit.new_text.ends_with(&target.new) {
                return Err(unsound(format!("writes {:?} at {}", edit.new_text, place())));
            }
            found.push(site);
        }
    }
    Ok(found)
}
