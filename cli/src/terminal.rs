//! Standard output and standard error.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use anstream::{AutoStream, ColorChoice};
use anyhow::Context;

use crate::args::Global;
use crate::text::{self, Lines};

static QUIET: AtomicBool = AtomicBool::new(false);

pub(crate) fn configure(global: &Global) {
    QUIET.store(global.quiet, Ordering::Relaxed);
    match global.color {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => ColorChoice::Never.write_global(),
    }
}

pub(crate) fn stdout_has_color() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

pub(crate) fn stderr_has_color() -> bool {
    AutoStream::choice(&io::stderr()) != ColorChoice::Never
}

/// Whether `stream` is a terminal that can move its cursor.
pub(crate) fn can_redraw(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub(crate) fn is_quiet() -> bool {
    QUIET.load(Ordering::Relaxed)
}

/// Writes a result. Returns `false` if the reader has gone, which is no error.
pub(crate) fn print(bytes: &[u8]) -> anyhow::Result<bool> {
    let mut out = AutoStream::always(io::stdout().lock());
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        result => result.map(|()| true).context("cannot write to standard output"),
    }
}

/// Writes to standard error, where a failure has nowhere left to be reported.
pub(crate) fn log(text: &str) {
    let _ = AutoStream::always(io::stderr().lock()).write_all(text.as_bytes());
}

pub(crate) fn error(message: &str) {
    labelled(text::ERROR, "error", message);
}

pub(crate) fn note(message: &str) {
    if !is_quiet() {
        labelled(text::NOTE, "note", message);
    }
}

fn labelled(style: anstyle::Style, label: &str, message: &str) {
    let mut lines = Lines::new(stderr_has_color());
    lines.message(style, label, message);
    log(&lines.finish());
}

/// The signals that ask a process to end.
pub(crate) const ENDING_SIGNALS: &[i32] = &[
    signal_hook::consts::SIGINT,
    signal_hook::consts::SIGTERM,
    #[cfg(unix)]
    signal_hook::consts::SIGHUP,
];

static SIGNALS_ARE_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Makes the [`ENDING_SIGNALS`] set the returned flag instead of ending the process.
pub(crate) fn defer_signals() -> io::Result<Arc<AtomicBool>> {
    SIGNALS_ARE_FATAL.store(false, Ordering::SeqCst);
    let flag = Arc::<AtomicBool>::default();
    for &signal in ENDING_SIGNALS {
        signal_hook::flag::register_conditional_default(signal, SIGNALS_ARE_FATAL.clone())?;
        signal_hook::flag::register(signal, flag.clone())?;
    }
    Ok(flag)
}

/// Lets those signals end the process again.
pub(crate) fn resume_signals() {
    SIGNALS_ARE_FATAL.store(true, Ordering::SeqCst);
}
