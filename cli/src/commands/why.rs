//! `renym why`.

use anyhow::{Result, bail, ensure};
use renym_engine::{Explanation, Refusal, Site, Workspace};

use crate::app::paths::behind_links;
use crate::app::project::Project;
use crate::app::report::Report;
use crate::args::{Format, Global, ListFormat, Why};
use crate::exit::Exit;
use crate::output::json::document;
use crate::output::{Patch, View, explanation};
use crate::text::Clean;
use crate::{progress, terminal};

pub(super) fn run(args: &Why, global: &Global) -> Result<Exit> {
    let mut project = Project::load(global, None)?;
    project.options.include_targets([&*project.target(&args.target)]);
    let workspace = project.open_to_read()?;
    let strict = args.strict || project.configured_request().strict;
    let format = if args.format == ListFormat::Json { Format::Json } else { Format::Full };
    let view = View::new(format, global, &project);
    let found = progress::showing(
        || "following the site".to_owned(),
        || sites(&project, &workspace, &args.target, &args.site, strict),
    );
    let sites = match found? {
        Ok(sites) => sites,
        Err(refusal) => {
            return view.render(&Report::failed(refusal.into()), &Patch::default()).print();
        }
    };
    terminal::print(&match args.format {
        ListFormat::Full => explanation::render(&view, &sites).into_bytes(),
        ListFormat::Json => document(serde_json::json!({ "sites": sites })),
    })?;
    Ok(Exit::Success)
}

/// The explanations of `target` at `site`, both as they were typed.
pub(super) fn sites(
    project: &Project,
    workspace: &Workspace,
    target: &str,
    site: &str,
    strict: bool,
) -> Result<Result<Vec<Explanation>, Refusal>> {
    let (path, line, column) = match project.site(site)? {
        Site::Line(path, line) => (path, line, None),
        Site::Position(path, line, column) => (path, line, Some(column)),
        _ => bail!("`{}` is not FILE:LINE or FILE:LINE:COLUMN", Clean(site)),
    };
    let on_disk = project.root.join(&path);
    let is_inside = on_disk.is_file() && behind_links(&project.root, &on_disk).is_some();
    ensure!(is_inside, "the project has no file `{}`", Clean(&path));
    let mut sites = match workspace.explain(&project.target(target), strict, &path, line) {
        Ok(sites) => sites,
        refused => return Ok(refused),
    };
    ensure!(
        !sites.is_empty(),
        "nothing on line {line} of `{}` spells `{}` or can reach it",
        Clean(&path),
        Clean(target)
    );
    if let Some(column) = column {
        let columns: Vec<_> = sites.iter().map(|site| site.at.column.to_string()).collect();
        sites.retain(|Explanation { at, .. }| {
            column.checked_sub(at.column).is_some_and(|past| u64::from(past) <= at.end - at.start)
        });
        ensure!(
            !sites.is_empty(),
            "no site is at column {column}; that line has sites at {}",
            columns.join(", ")
        );
    }
    Ok(Ok(sites))
}
