//! `--format sarif`: SARIF 2.1.0.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use super::findings::{Checkout, Finding, Place, findings};
use crate::app::report::Report;

pub(super) fn render(report: &Report, checkout: &Checkout) -> Vec<u8> {
    // GitHub rejects a result that has no place.
    let definition = report
        .plan
        .targets
        .iter()
        .flat_map(|it| &it.family)
        .find(|it| Path::new(&*it.path).is_relative());
    let general =
        definition.map_or(Place { path: &checkout.front, line: 1, column: 1 }, Place::from);
    let result = |it: &Finding| result(it, &it.place.unwrap_or(general), checkout);
    let findings = findings(report);
    let rules: BTreeSet<&str> = findings.iter().map(|finding| finding.rule).collect();
    let rules: Vec<Value> = rules.into_iter().map(|id| json!({ "id": id })).collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "renym", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "columnKind": "unicodeCodePoints",
            "results": findings.iter().map(result).collect::<Vec<_>>(),
        }],
    });
    format!("{log:#}\n").into_bytes()
}

fn result(finding: &Finding, place: &Place, checkout: &Checkout) -> Value {
    let location = json!({ "physicalLocation": {
        "artifactLocation": { "uri": uri(&checkout.path(place)), "uriBaseId": "%SRCROOT%" },
        "region": { "startLine": place.line, "startColumn": place.column },
    }});
    json!({
        "ruleId": finding.rule,
        "level": finding.level.as_str(),
        // In a SARIF message, brackets make a link and braces a placeholder.
        "message": { "text": finding.message.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}") },
        "locations": [location],
    })
}

fn uri(path: &str) -> String {
    let encode =
        |part: &str| url::form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>();
    // Form encoding writes a space as `+`, and a real `+` as `%2B`.
    path.split('/').map(encode).collect::<Vec<_>>().join("/").replace('+', "%20")
}
