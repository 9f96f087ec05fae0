//! Following packs: the repair of stale uses, with the definitions outside the workspace.

mod copying;
mod departures;
mod flags;
mod proposals;
mod questions;
mod requirements;
mod review;
mod spec;
mod withhold;

use std::sync::Arc;

pub(super) use departures::{Departure, replace_departed};
pub(crate) use proposals::{faults_of, with_answers};
pub use questions::{Advice, Question};
pub(crate) use questions::{past, questions};
pub(super) use review::review;
pub(crate) use spec::is_described_by_library;
pub(super) use spec::prepare;

use super::{Purpose, plan};
use crate::db::Db;
use crate::pack::{Changes, Pack};
use crate::report::Plan;
use crate::request::Request;

/// `changes` is what `packs` say together.
pub(crate) fn migrate(
    db: &dyn Db,
    request: Request,
    packs: &[Pack],
    changes: &Arc<Changes>,
    is_upgrade: bool,
) -> Plan {
    let request = Arc::new(request);
    let purpose = |held| Purpose::Migrate { changes: Arc::clone(changes), held };
    let attempt = plan(db, Arc::clone(&request), purpose(Vec::new()));
    let Ok((spec, _)) = super::job::prepare(db, Arc::clone(&request), purpose(Vec::new())) else {
        return attempt;
    };
    let withheld = withhold::files(db, spec, changes, &attempt);
    let held = withheld.iter().map(|file| Arc::clone(&file.path)).collect();
    let mut plan = plan(db, request, purpose(held));
    if plan.refusal.is_none() {
        plan.withheld = withheld;
        requirements::follow(db, packs, is_upgrade, &mut plan);
    }
    plan
}

/// Restores the order of the edits, and the summary, after edits were added to a finished plan.
fn put_in_order(plan: &mut Plan) {
    plan.edits.sort_by(|a, b| {
        (&a.at.path, a.at.start, a.at.end).cmp(&(&b.at.path, b.at.start, b.at.end))
    });
    plan.recount();
}
