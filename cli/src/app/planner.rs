//! Plans that leave the manifests' own text alone.

use renym_engine::{Cancelled, Plan, Request, Workspace};
use serde::{Deserialize, Serialize};

use super::manifest::Shield;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Planner {
    pub shields: Vec<Shield>,
}

impl Planner {
    pub(crate) fn plan(&self, workspace: &Workspace, request: &Request) -> Result<Plan, Cancelled> {
        match request.changes.is_empty() {
            true => Ok(Plan::default()),
            false => Ok(self.shielded(workspace.plan(request)?)),
        }
    }

    pub(crate) fn shielded(&self, mut plan: Plan) -> Plan {
        self.shields.iter().for_each(|shield| shield.protect(&mut plan));
        plan
    }
}
