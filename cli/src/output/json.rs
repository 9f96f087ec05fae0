//! `--format json`: one document on one line.

use renym_engine::Plan;
use serde::Serialize;

use crate::app::job::Work;
use crate::app::report::{EntryReport, Outcome, Report, Status};

/// Rises only when a field is removed or changes its meaning.
const SCHEMA: u32 = 1;

/// What watch mode adds to each report.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Revision {
    pub revision: u64,
    pub stats: Work,
}

pub(crate) fn render(report: &Report, revision: Option<Revision>) -> Vec<u8> {
    #[derive(Serialize)]
    struct Body<'a> {
        status: Status,
        #[serde(skip_serializing_if = "Option::is_none")]
        entries: Option<&'a [EntryReport]>,
        #[serde(flatten)]
        plan: &'a Plan,
        #[serde(flatten)]
        outcome: &'a Outcome,
        #[serde(flatten)]
        revision: Option<Revision>,
    }
    let Report { status, plan, outcome, .. } = report;
    document(Body { status: *status, entries: report.entries(), plan, outcome, revision })
}

/// The fields of `body`, after `schema`.
pub(crate) fn document(body: impl Serialize) -> Vec<u8> {
    #[derive(Serialize)]
    struct Document<T> {
        schema: u32,
        #[serde(flatten)]
        body: T,
    }
    let mut bytes = serde_json::to_vec(&Document { schema: SCHEMA, body })
        .expect("a report is an object of strings, numbers and lists");
    bytes.push(b'\n');
    bytes
}
