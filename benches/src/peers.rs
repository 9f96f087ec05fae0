//! The language servers that renym is compared with. They are found on `PATH`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use renym_lsp::{Client, Settings};

use crate::corpus::Environment;
use crate::measure;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Tool {
    Renym,
    Ty,
    Pyrefly,
    Basedpyright,
}

impl Tool {
    pub(crate) const ALL: &str = "renym,ty,pyrefly,basedpyright";

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Renym => "renym",
            Self::Ty => "ty",
            Self::Pyrefly => "pyrefly",
            Self::Basedpyright => "basedpyright",
        }
    }

    /// `None` for renym, which is measured through its command line.
    pub(crate) fn server(self) -> Option<Server> {
        Some(Server(match self {
            Self::Renym => return None,
            Self::Ty => "ty server",
            // By default it answers before it has indexed, and indexes only part of a large tree.
            Self::Pyrefly => {
                "pyrefly lsp --indexing-mode lazy-blocking --workspace-indexing-limit 1000000"
            }
            Self::Basedpyright => "basedpyright-langserver --stdio",
        }))
    }
}

/// A server's command line.
#[derive(Clone, Copy)]
pub(crate) struct Server(&'static str);

impl Server {
    pub(crate) fn start(
        self,
        root: &Path,
        environment: Option<&Environment>,
        timeout: Duration,
    ) -> Result<Client, renym_lsp::Error> {
        let mut words = self.0.split(' ');
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).envs(environment.map(|it| ("VIRTUAL_ENV", &it.0)));
        let mut settings = Settings::new(root, timeout);
        settings.python = environment.map(Environment::python);
        let mut client = Client::start(command, settings)?;
        // It lists the project's files a few at a time, and meanwhile renames in those alone.
        if self.0.starts_with("basedpyright") {
            client.await_log(" source file")?;
        }
        Ok(client)
    }
}

/// The first line of `--version`. Asking early also finds a missing tool before a long run.
pub(crate) fn version(program: impl AsRef<Path>) -> Result<String> {
    let program = program.as_ref();
    let text = measure::output(Command::new(program).arg("--version")).with_context(|| {
        format!("`{}` is needed; install it, or leave it out", program.display())
    })?;
    Ok(text.lines().next().unwrap_or_default().to_owned())
}

pub(crate) fn versions(tools: &[Tool], renym: &Path) -> Result<Vec<String>> {
    let program = |tool: &Tool| if *tool == Tool::Renym { renym } else { Path::new(tool.name()) };
    tools.iter().map(program).map(version).collect()
}
