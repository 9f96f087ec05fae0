//! `renym pack`.

use anyhow::{Context, Result};
use renym_engine::pack::{Pack, Release};

use crate::app::packs;
use crate::args::{self, Synth};
use crate::exit::Exit;
use crate::text::{self, Lines};
use crate::{progress, terminal};

pub(super) fn run(command: &args::Pack) -> Result<Exit> {
    match command {
        args::Pack::Validate { packs } => validate(packs),
        args::Pack::Synth(args) => synthesize(args),
        args::Pack::Show { name } => {
            let text = packs::bundled(name).with_context(|| packs::no_such_pack(name))?;
            terminal::print(text.as_bytes()).map(|_| Exit::Success)
        }
    }
}

fn validate(names: &[String]) -> Result<Exit> {
    let mut exit = Exit::Success;
    for name in names {
        match packs::load(name) {
            Ok(pack) => {
                let mut out = Lines::new(terminal::stdout_has_color());
                out.message(text::GOOD, "valid", &format!("{name}: {}", packs::describe(&pack)));
                terminal::print(out.finish().as_bytes())?;
            }
            Err(error) => {
                terminal::error(&format!("{error:#}"));
                exit = Exit::Usage;
            }
        }
    }
    Ok(exit)
}

fn synthesize(args: &Synth) -> Result<Exit> {
    let mut release = Release::default();
    release.distribution = args.distribution.clone().unwrap_or_default();
    release.from = args.from.clone().unwrap_or_default();
    release.to = args.to.clone().unwrap_or_default();
    let compare = || Pack::synthesize(&args.old, &args.new, &release);
    let pack = progress::showing(|| "comparing".to_owned(), compare)?;
    match &args.output {
        Some(path) => {
            packs::require_replaceable(path, &pack)?;
            packs::save(path, &pack)?;
        }
        None => _ = terminal::print(pack.to_toml().as_bytes())?,
    }
    terminal::note(&packs::describe(&pack));
    Ok(Exit::Success)
}
