//! A rename engine for Python: a rename is complete, or it stops before the first write.
//!
//! Open a [`Workspace`], ask it for the [`Plan`] of a [`Request`], and apply the plan if it is
//! complete. The workspace remembers its work, so the next plan recomputes only what changed.

#![warn(missing_docs)]

mod api;
pub mod apply;
mod author;
mod budget;
mod cache;
mod conventions;
mod db;
mod dependencies;
mod explanation;
mod facts;
mod family;
mod flow;
mod index;
mod judge;
mod libraries;
mod models;
mod names;
mod observation;
pub mod pack;
mod plan;
mod recall;
mod report;
mod request;
mod scan;
mod select;
pub mod watch;
mod workspace;

pub use api::{Cancelled, Canceller, Migration, OpenError, Options, Stats, Workspace};
pub use author::Sources;
pub use cache::Cache;
pub use dependencies::{Dependencies, Pin, Requirement};
pub use explanation::{Chain, Explanation, Fact};
pub use libraries::{ModelError, check_model, model_schema};
pub use observation::{ObservationError, Observations, Probes};
pub use plan::migration::{Advice, Question};
pub use report::{
    Creation, Definition, Edit, EntryRefusal, Evidence, Found, Location, Move, MoveMode, Obstacle,
    Plan, Proposal, Reason, Refusal, RefusalCode, Relink, Remedy, Residue, Rewrite, Risk, Summary,
    SymbolKind, Target, Warning, WarningCode, Withheld,
};
pub use request::{Anchor, Answer, Change, ChangeKind, Decision, Request, Site};
pub use select::{Naming, Rule, RuleError, Style};
