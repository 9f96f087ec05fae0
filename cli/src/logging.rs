//! `RENYM_LOG`: the tracing events of renym and its libraries, on standard error.

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::terminal;

const VARIABLE: &str = "RENYM_LOG";

/// Without the variable there is no subscriber, so every event stays switched off.
pub(crate) fn configure() {
    let Some(filter) = std::env::var_os(VARIABLE).filter(|it| !it.is_empty()) else { return };
    match filter.to_string_lossy().parse::<Targets>() {
        Ok(targets) => {
            let lines = tracing_subscriber::fmt::layer()
                .with_timer(tracing_subscriber::fmt::time::uptime())
                // Its own complaint about a closed standard error would panic.
                .log_internal_errors(false)
                .with_writer(std::io::stderr);
            let _ = tracing_subscriber::registry().with(targets).with(lines).try_init();
        }
        Err(error) => terminal::note(&format!("{VARIABLE} is ignored: {error}")),
    }
}
