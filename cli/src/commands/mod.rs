//! One module for each command, and the two steps that several share: `planning` and `writing`.

mod apply;
mod bulk;
mod cache;
mod check;
mod copy;
mod daemon;
mod find;
mod generate;
mod literal;
mod mcp;
mod migrate;
mod r#move;
mod observing;
mod outdated;
mod pack;
mod planning;
mod refs;
mod rename;
mod run;
mod runs;
mod saving;
mod undo;
mod upgrade;
mod watch;
mod why;
mod writing;

use crate::args::{Command, Global};
use crate::exit::Exit;

pub(crate) fn dispatch(command: Command, global: &Global) -> anyhow::Result<Exit> {
    match command {
        Command::Rename(args) => rename::run(&args, global),
        Command::Bulk(args) => bulk::run(&args, global),
        Command::Move(args) => r#move::run(&args, global),
        Command::Copy(args) => copy::run(&args, global),
        Command::Literal(args) => literal::run(&args, global),
        Command::Find(args) => find::run(&args, global),
        Command::Refs(args) => refs::run(&args, global),
        Command::Why(args) => why::run(&args, global),
        Command::Run(args) => run::run(&args, global),
        Command::Check(args) => check::run(&args, global),
        Command::Watch(args) => watch::run(&args, global),
        Command::Daemon(args) => daemon::run(&args, global),
        Command::Cache(args) => cache::run(&args),
        Command::Lsp(args) => crate::lsp::serve(&args, global),
        Command::Mcp(args) => mcp::run(args, global),
        Command::Apply(args) => apply::run(&args, global),
        Command::Undo(args) => undo::run(&args, global),
        Command::Runs(args) => runs::run(&args, global),
        Command::Migrate(args) => migrate::run(&args, global),
        Command::Outdated(args) => outdated::run(&args, global),
        Command::Upgrade(args) => upgrade::run(&args, global),
        Command::Pack(args) => pack::run(&args),
        Command::Generate(args) => generate::run(&args),
    }
}
