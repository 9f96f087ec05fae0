//! `renym bulk`.

use anyhow::{Context, Result};
use renym_engine::{Naming, Rule, Site};

use super::planning;
use crate::app::project::Project;
use crate::app::selection::Source;
use crate::args::{Bulk, Global};
use crate::exit::Exit;

pub(super) fn run(args: &Bulk, global: &Global) -> Result<Exit> {
    let pattern = args.pattern.clone().zip(args.to.clone());
    let naming = args.style.map(|it| Naming::Style(it.into()));
    let naming = naming.or(pattern.map(|(pattern, template)| Naming::Pattern(pattern, template)));
    let mut rule = Rule::new(naming.context("give --style, or --match with --to")?);
    rule.kinds.clone_from(&args.kind);
    let project = Project::load(global, None)?;
    for typed in &args.within {
        rule.within.push(match project.site(typed)? {
            Site::Glob(glob) => glob,
            _ => typed.clone(),
        });
    }
    rule.check()?;
    planning::one_request(&args.request, global, Some(Source::Rule(rule)), |_| Vec::new())
}
