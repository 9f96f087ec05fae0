//! One tool's attempt at one rename.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use renym_lsp::{Client, Edits, Encoding, Error, Text};
use serde_json::{Value, json};

use super::grading::Plan;
use super::subject::Subject;
use crate::measure;
use crate::peers::{Server, Tool};
use crate::renym::{self, Renym, Report};
use crate::symbols::{Kind, Symbol};

const TIMEOUT: Duration = Duration::from_secs(120);
const QUIET: Duration = Duration::from_millis(1500);

/// What a tool says of its own attempt.
pub(super) enum Claim {
    Planned(Plan),
    Declined(String),
    Failed(String),
}

pub(super) enum Renamer {
    Renym(Renym),
    Peer(Box<Peer>),
}

impl Renamer {
    pub(super) fn new(tool: Tool, binary: &Path, subject: &Subject) -> Result<Self> {
        Ok(match tool.server() {
            None => Self::Renym(Renym::new(binary, &subject.root, subject.environment.as_ref())?),
            Some(server) => Self::Peer(Box::new(Peer::new(server, tool.name(), subject)?)),
        })
    }

    pub(super) fn plan(&mut self, subject: &Subject, symbol: &Symbol) -> Result<Claim> {
        match self {
            Self::Renym(renym) => with_renym(renym, symbol),
            Self::Peer(peer) => Ok(match peer.plan(subject, symbol) {
                Ok(edits) if edits.count() == 0 => Claim::Declined("no edits".to_owned()),
                Ok(edits) => match peer.as_plan(&edits) {
                    Ok(plan) => Claim::Planned(plan),
                    Err(error) => Claim::Declined(error.to_string()),
                },
                Err(Error::Declined(why)) => Claim::Declined(why),
                Err(error) => {
                    peer.client = None;
                    Claim::Failed(error.to_string())
                }
            }),
        }
    }
}

fn with_renym(renym: &Renym, symbol: &Symbol) -> Result<Claim> {
    let mut command = renym.command(&renym::rename(&symbol.target()));
    let (status, output) =
        measure::bounded(command.args(["--no-daemon", "--quiet", "--format", "json"]), TIMEOUT)?;
    let report: Value = serde_json::from_str(&output).unwrap_or_default();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let (refusal, mut residue) =
        (&report["refusal"], report["residue"].as_array().into_iter().flatten());
    Ok(match (status, residue.find(|item| item["blocking"] == true)) {
        (Some(0), _) => {
            let Report { edits, moves, .. } = serde_json::from_str(&output)?;
            Claim::Planned(Plan {
                edits: edits
                    .into_iter()
                    .map(|it| (it.path.into(), it.start..it.end, it.new))
                    .collect(),
                moves: moves.into_iter().map(|it| (it.from, it.to)).collect(),
            })
        }
        (Some(1), Some(site)) => Claim::Declined(format!(
            "{}:{}: {}",
            text(&site["path"]),
            site["line"],
            text(&site["detail"])
        )),
        (Some(3), _) if refusal["code"] != "internal_error" => {
            Claim::Declined(text(&refusal["message"]))
        }
        _ if refusal.is_object() => Claim::Failed(text(&refusal["message"])),
        _ => Claim::Failed(output),
    })
}

/// A server with its own checkout, which never changes.
pub(super) struct Peer {
    server: Server,
    root: PathBuf,
    files: Vec<(PathBuf, Text)>,
    /// Started at the first need, and again after a failure.
    client: Option<Client>,
}

impl Peer {
    fn new(server: Server, name: &str, subject: &Subject) -> Result<Self> {
        let root = subject.copy(name)?;
        // A project's own settings often leave its tests out, which would count against the server.
        let mut roots = vec![subject.source_root.as_str(), "."];
        roots.dedup();
        let roots = json!(roots);
        fs::write(root.join("ty.toml"), format!("[environment]\nroot = {roots}\n"))?;
        fs::write(root.join("pyrefly.toml"), format!("search-path = {roots}\n"))?;
        fs::write(root.join("pyrightconfig.json"), json!({ "extraPaths": roots }).to_string())?;
        let read = |file: String| {
            Some((root.join(&file), Text::new(fs::read_to_string(root.join(file)).ok()?)))
        };
        let files = subject.python_files()?.into_iter().filter_map(read).collect();
        Ok(Self { server, root, files, client: None })
    }

    fn plan(&mut self, subject: &Subject, symbol: &Symbol) -> Result<Edits, Error> {
        let client = match &mut self.client {
            Some(client) => client,
            None => {
                let mut client =
                    self.server.start(&self.root, subject.environment.as_ref(), TIMEOUT)?;
                // With every file open and the server at rest, lazy indexing costs it nothing.
                self.files.iter().try_for_each(|(path, text)| client.open(path, text.visible()))?;
                client.settle(QUIET)?;
                self.client.insert(client)
            }
        };
        let (file, new_name) = (self.root.join(&symbol.file), symbol.new_name());
        if symbol.kind != Kind::Module {
            let text = self.files.iter().find(|(path, _)| *path == file);
            let position = text.and_then(|(_, text)| text.position(symbol.offset, Encoding::Utf16));
            return client.rename(&file, position.unwrap_or_default(), &new_name);
        }

        let moved = (file, self.root.join(symbol.new_file()));
        let edits = client.will_move(&moved.0, &moved.1)?;
        if edits.count() > 0 {
            return Ok(Edits { moves: vec![moved], ..edits });
        }
        // Other servers rename a module from an import of it.
        for (path, text) in &self.files {
            for offset in in_imports(text.as_str(), symbol.name()) {
                let position = text.position(offset, Encoding::Utf16).unwrap_or_default();
                match client.rename(path, position, &new_name) {
                    Ok(edits) if edits.moves.contains(&moved) => return Ok(edits),
                    Ok(_) | Err(Error::Declined(_)) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Err(Error::Declined("it offers no rename of a module".to_owned()))
    }

    fn as_plan(&self, edits: &Edits) -> Result<Plan> {
        let inside = |path: &Path| {
            let inside =
                path.strip_prefix(&self.root).ok().filter(|it| it.iter().all(|part| part != ".."));
            inside.map(Path::to_owned).context("it edits outside the project")
        };
        let mut plan = Plan::default();
        for (path, edits) in &edits.files {
            let (file, text) = (inside(path)?, Text::new(fs::read_to_string(path)?));
            for edit in edits {
                let range =
                    text.span(edit.range, Encoding::Utf16).context("an edit runs backwards")?;
                plan.edits.push((file.clone(), range, edit.new_text.clone()));
            }
        }
        for (from, to) in &edits.moves {
            plan.moves.push((inside(from)?, inside(to)?));
        }
        Ok(plan)
    }
}

/// The offsets of `word` on lines that start an import.
fn in_imports<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_word = |it: char| it == '_' || it.is_alphanumeric();
    text.match_indices(word).map(|(at, _)| at).filter(move |&at| {
        let before = text[..at].rsplit('\n').next().unwrap_or_default().trim_start();
        (before.starts_with("from ") || before.starts_with("import "))
            && !before.ends_with(is_word)
            && !text[at + word.len()..].starts_with(is_word)
    })
}
