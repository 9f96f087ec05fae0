//! What flow claims about every attribute of a file, for holding against a real run.

use serde::Serialize;

use super::Workspace;
use crate::db::Place;
use crate::flow::{Exactness, Flow, Value};
use crate::index::Kind;
use crate::names::{Former, ScopeRef};
use crate::report::Evidence;

/// All that flow says can stand before the dot of one attribute.
#[derive(Debug, Serialize)]
struct Claim {
    /// The offset at which the attribute ends.
    end: u32,
    evidence: Evidence,
    values: Vec<Alternative>,
}

#[derive(Debug, Default, Serialize)]
struct Alternative {
    kind: &'static str,
    /// The file that defines it, if that is in the workspace.
    path: Option<String>,
    name: String,
    is_exact: bool,
}

impl Workspace {
    /// The attributes in the file at `path` whose receivers flow takes to be known in full.
    ///
    /// This serves the benchmarks, and may change in any release.
    #[doc(hidden)]
    pub fn claims(&self, path: &str) -> Vec<impl Serialize + use<>> {
        let claims = self.ask(|db| {
            let (flow, file) = (Flow::new(db, Former::NONE), db.file(Place::Workspace, path));
            let index = flow.names.index(file);
            let claim = |(_, node): (_, crate::index::Node)| {
                let Kind::Attr { value, .. } = node.kind else { return None };
                let effort = flow.least_effort(file.node(value))?;
                let values = flow.with_effort(effort, || flow.values(file.node(value)));
                // No verdict rests on a set that is empty.
                let known = values
                    .closed()
                    .ok()
                    .filter(|it| !it.is_empty())?
                    .iter()
                    .map(|it| alternative(&flow, it))
                    .collect();
                Some(Claim {
                    end: node.range.end().into(),
                    evidence: values.evidence,
                    values: known,
                })
            };
            flow.checked(|| index.nodes().filter_map(claim).collect::<Vec<_>>()).unwrap_or_default()
        });
        claims.unwrap_or_default()
    }
}

fn alternative(flow: &Flow, value: &Value) -> Alternative {
    let named = |kind, scope: ScopeRef, exactness| Alternative {
        kind: if flow.names.is_protocol(scope) { "any" } else { kind },
        path: flow.names.in_workspace(scope.file).then(|| scope.file.path(flow.db).to_string()),
        name: flow.names.title(scope),
        is_exact: exactness == Exactness::Exact,
    };
    let of_kind = |kind| Alternative { kind, ..Alternative::default() };
    match *value {
        Value::Instance(class, exactness) => named("instance", class, exactness),
        Value::Class(class, exactness) => named("class", class, exactness),
        Value::Module(_) | Value::AnyModule => of_kind("module"),
        Value::Function(_) | Value::Method(..) | Value::Partial(_) => of_kind("function"),
        Value::Literal(_) | Value::Collection(..) | Value::Kwargs(_) | Value::Scalar => {
            of_kind("builtin")
        }
        Value::Super(_) => of_kind("super"),
        Value::Mock(_) => of_kind("mock"),
        Value::None => of_kind("none"),
        Value::Unresolved(_) | Value::Rows(..) => of_kind("any"),
    }
}
