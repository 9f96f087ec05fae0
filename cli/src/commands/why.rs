//! `renym why`.

use anyhow::{bail, ensure};
use renym_engine::{Explanation, Site};

use crate::app::project::Project;
use crate::app::report::Report;
use crate::args::{Format, Global, ListFormat, Why};
use crate::exit::Exit;
use crate::output::json::document;
use crate::output::{Patch, View, explanation};
use crate::text::Clean;
use crate::{progress, terminal};

pub(super) fn run(args: &Why, global: &Global) -> anyhow::Result<Exit> {
    let mut project = Project::load(global, None)?;
    let (path, line, column) = match project.site(&args.site)? {
        Site::Line(path, line) => (path, line, None),
        Site::Position(path, line, column) => (path, line, Some(column)),
        _ => bail!("`{}` is not FILE:LINE or FILE:LINE:COLUMN", Clean(&args.site)),
    };
    ensure!(project.root.join(&path).is_file(), "the project has no file `{}`", Clean(&path));
    let target = project.target(&args.target);
    project.options.include_targets([&*target]);
    let workspace = project.open()?;
    let strict = args.strict || project.configured_request().strict;
    let format = if args.format == ListFormat::Json { Format::Json } else { Format::Full };
    let view = View::new(format, global, &project);
    let found = progress::showing(
        || "following the site".to_owned(),
        || workspace.explain(&target, strict, &path, line),
    );
    let mut sites = match found {
        Ok(sites) => sites,
        Err(refusal) => {
            return view.render(&Report::failed(refusal.into()), &Patch::default()).print();
        }
    };
    ensure!(
        !sites.is_empty(),
        "nothing on line {line} of `{}` spells `{}` or can reach it",
        Clean(&path),
        Clean(&args.target)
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
    terminal::print(&match args.format {
        ListFormat::Full => explanation::render(&view, &sites).into_bytes(),
        ListFormat::Json => document(serde_json::json!({ "sites": sites })),
    })?;
    Ok(Exit::Success)
}
