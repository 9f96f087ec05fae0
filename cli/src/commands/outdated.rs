//! `renym outdated`.

use anyhow::Result;
use renym_engine::{Dependencies, Refusal};

use crate::app::installer::Installer;
use crate::app::outdated::{Survey, survey};
use crate::app::packs;
use crate::app::project::Project;
use crate::app::step::Finder;
use crate::args::{Global, ListFormat, Outdated, Tool};
use crate::exit::Exit;
use crate::output::{self, json};
use crate::{progress, terminal};

pub(super) fn run(args: &Outdated, global: &Global) -> Result<Exit> {
    let project = Project::load(global, None)?;
    let found = project.open_to_read()?.dependencies()?;
    let surveyed = match found.requirements.is_empty() && found.pins.is_empty() {
        true => Ok(Survey { notes: found.notes.clone(), ..Survey::default() }),
        false => installer(args.asking.installer, global, &found)?.and_then(|installer| {
            let finder = Finder { installer: &installer, cache: project.options.cache.as_ref() };
            let packs = packs::known(&project.root, &found.packs);
            progress::showing(|| "asking the index".to_owned(), || survey(&finder, &found, &packs))
        }),
    };
    let survey = surveyed.unwrap_or_else(|it| Survey { refusal: Some(it), ..Survey::default() });
    terminal::print(&match args.format {
        ListFormat::Full => {
            output::outdated::render(&survey, terminal::stdout_has_color(), global.verbose).into()
        }
        ListFormat::Json => json::document(&survey),
    })?;
    Ok(if survey.refusal.is_some() { Exit::Refused } else { Exit::Success })
}

/// From here on a signal ends the installer's work and not the process, so temporary folders go.
pub(super) fn installer(
    wanted: Option<Tool>,
    global: &Global,
    found: &Dependencies,
) -> Result<Result<Installer, Refusal>> {
    let active = std::env::var_os("VIRTUAL_ENV").and_then(|it| std::fs::canonicalize(it).ok());
    let own = found.environment.as_ref().and_then(|it| it.canonicalize().ok());
    let is_named = global.python.is_some() || (active.is_some() && active == own);
    Ok(Installer::find(wanted, found, is_named, terminal::defer_signals()?))
}
