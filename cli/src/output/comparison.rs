//! How a second opinion compares with the plan.

use renym_engine::Location;

use crate::app::report::Comparison;
use crate::text::{self, Clean, Lines};

/// How many sites of each kind are shown, unless `--verbose` asks for all.
const SITES_SHOWN: usize = 10;

pub(super) fn write_sites(out: &mut Lines, comparison: &Comparison, verbose: bool) {
    let limit = if verbose { usize::MAX } else { SITES_SHOWN };
    let mut list = |heading: &str, sites: &[Location]| {
        if !sites.is_empty() {
            out.styled(text::STRONG, heading).end();
        }
        for at in sites.iter().take(limit) {
            out.plain("  ").plain(Clean(&at.to_string())).end();
        }
        out.more(sites.len(), limit);
    };
    if verbose {
        list("Found by both", &comparison.both);
    }
    list("Found by renym alone", &comparison.only_renym);
    list("Found by the server alone", &comparison.only_server);
}

pub(super) fn write_counts(out: &mut Lines, comparison: &Comparison) {
    let Comparison { command, both, only_renym, only_server } = comparison;
    let message = format!(
        "{} found by both, {} by renym alone, {} by `{command}` alone",
        both.len(),
        only_renym.len(),
        only_server.len()
    );
    out.message(text::FAINT, "second opinion", &message);
}
