//! `renym find`.

use super::planning;
use crate::app::job::Task;
use crate::app::project::Project;
use crate::args::{Find, Format, Global, ListFormat};
use crate::exit::Exit;
use crate::output::View;

/// How many symbols are listed at a terminal, unless the user asks for more.
const SHOWN: usize = 20;

pub(super) fn run(args: &Find, global: &Global) -> anyhow::Result<Exit> {
    let project = Project::load(global, None)?;
    let format = if args.listing.format == ListFormat::Json { Format::Json } else { Format::Full };
    let usual = if format == Format::Json || global.verbose { usize::MAX } else { SHOWN };
    let limit = args.limit.unwrap_or(usual);
    let job = project.job(Task::Find { text: args.text.clone(), kinds: args.kind.clone(), limit });
    planning::read_only(&project, &job, &View::new(format, global, &project), global)
}
