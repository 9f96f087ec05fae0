//! `--format github`: workflow commands, which GitHub Actions shows as annotations.

use super::findings::{Checkout, Finding, findings};
use crate::app::report::Report;
use crate::text::Clean;

pub(super) fn render(report: &Report, checkout: &Checkout) -> String {
    findings(report).iter().map(|it| annotation(it, checkout)).collect()
}

fn annotation(finding: &Finding, checkout: &Checkout) -> String {
    let place = finding.place.as_ref().map(|place| {
        let file = escape(&checkout.path(place)).replace(':', "%3A").replace(',', "%2C");
        format!(",file={file},line={},col={}", place.line, place.column)
    });
    let (level, rule, message) = (finding.level.as_str(), finding.rule, escape(&finding.message));
    format!("::{level} title=renym ({rule}){}::{message}\n", place.unwrap_or_default())
}

/// A line break would end the command, and let the rest of the text begin another.
fn escape(text: &str) -> String {
    Clean(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).to_string()
}
