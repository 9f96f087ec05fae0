//! `renym refs`.

use super::planning;
use crate::app::job::Task;
use crate::app::project::Project;
use crate::args::{Global, Refs};
use crate::exit::Exit;
use crate::output::{self, View};

pub(super) fn run(args: &Refs, global: &Global) -> anyhow::Result<Exit> {
    output::require_no_diff(args.format, "refs")?;
    let mut project = Project::load(global, None)?;
    let strict = args.strict || project.configured_request().strict;
    let target = project.target(&args.target);
    project.options.include_targets([&*target]);
    let job = project.job(Task::References { target, strict });
    planning::read_only(&project, &job, &View::new(args.format, global, &project), global)
}
