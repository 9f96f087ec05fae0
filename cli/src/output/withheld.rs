//! The files that a migration leaves, each with the site that held it back.

use renym_engine::Plan;

use crate::text::{self, Lines, count};

pub(super) fn write(out: &mut Lines, plan: &Plan) {
    for file in &plan.withheld {
        let Some((first, others)) = file.held_by.split_first() else { continue };
        let rest = match others.len() {
            _ if first.path != file.path => ", since the two files must change together".to_owned(),
            0 => String::new(),
            more => format!(" and {}", count(more, "more site")),
        };
        out.message(text::WARNING, "withheld", &format!("{}, by {first}{rest}", file.path));
    }
}
