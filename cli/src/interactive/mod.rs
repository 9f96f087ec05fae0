//! `-i`: questions at the terminal. They go to standard error.

mod names;
mod sites;

use std::io::BufRead;

use anyhow::{Context, Result};

pub(crate) use names::pick;
pub(crate) use sites::decide;

use crate::terminal;

/// The answer in lower case. The end of the input is a wish to quit.
fn prompt(choices: &[String]) -> Result<String> {
    terminal::log(&format!("{}? ", choices.join(" / ")));
    let mut line = Vec::new();
    if std::io::stdin().lock().read_until(b'\n', &mut line).context("cannot read the answer")? == 0
    {
        terminal::log("\n");
        return Ok("quit".to_owned());
    }
    Ok(String::from_utf8_lossy(&line).trim().to_lowercase())
}
