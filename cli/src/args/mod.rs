//! Every command and flag. The help, the man page, the completions and `docs/commands.md` all
//! come from here.

mod planning;
mod upgrading;
mod values;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use renym_engine::SymbolKind;

pub(crate) use planning::{
    Bulk, Decisions, Literal, Move, OneRequest, Planning, Rename, Rules, Sibling, Writing,
};
pub(crate) use upgrading::{Outdated, Tool, Trial, Upgrade};
pub(crate) use values::{Format, ListFormat, LiteralKind, glob, kind_named};
use values::{kind, seconds};

/// Rename Python symbols and move modules. A rename is complete, or it stops before the first write.
///
/// Every command that plans is a dry run until you add --apply.
#[derive(Parser)]
#[command(name = "renym", version, max_term_width = 100, after_long_help = crate::exit::MEANINGS)]
#[command(after_help = "Example:\n  renym rename Cart.total subtotal --apply")]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

// Building the flags of every command would be much of a warm run. In return, a doc comment on a
// group of flags would take the place of its command's.
#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Rename symbols or modules, all at once
    #[command(after_help = "Examples:
  renym rename Cart.total subtotal
  renym rename Cart Basket --related
  renym rename shop/cart.py:12 subtotal --apply --verify 'pytest -q'
  renym rename wire.encode decode wire.decode encode --apply")]
    Rename(Rename),

    /// Rename many symbols by a naming style or a pattern
    ///
    /// A name that is a library's, collides or blocks is skipped, with its reason. The rest land together.
    #[command(after_help = "Examples:
  renym bulk --style snake_case --kind function,method
  renym bulk --match '^get_(.*)' --to 'fetch_$1' --in 'shop/**' --apply")]
    Bulk(Bulk),

    /// Move modules, packages, functions, classes or variables, and edit everything that names them
    #[command(after_help = "Examples:
  renym move shop.util shop.core.util --apply
  renym move shop.cart:Coupon shop.coupons:Coupon --with-dependencies
  renym move shop.core shop --merge")]
    Move(Move),
    /// Make a sibling of a function, with some of its free names replaced
    #[command(
        after_help = "Example:\n  renym copy shop.io:save_json shop.io:save_yaml --with to_json=to_yaml"
    )]
    Copy(Sibling),
    /// Rewrite the string literals whose whole value is OLD
    #[command(
        after_help = "Example:\n  renym literal --kind path data/prices.csv data/tariffs.csv"
    )]
    Literal(Literal),

    /// Search the project's symbols by name, best match first
    #[command(after_help = "Examples:\n  renym find total\n  renym find cart.tot --kind method")]
    Find(Find),

    /// List a symbol's definitions and uses, and say whether it can be renamed
    #[command(after_help = "Example:\n  renym refs shop.cart:Cart.total")]
    Refs(Refs),

    /// Show the facts behind one site's verdict, and where an unknown value was lost
    #[command(after_help = "Example:\n  renym why shop.cart:Cart.total shop/report.py:12")]
    Why(Why),

    /// Plan the manifest's pending entries as one transaction
    #[command(after_help = "Example:\n  renym run --apply")]
    Run(Run),

    /// Give the state of each manifest entry, and find code that still uses an old name
    #[command(after_help = "Examples:\n  renym check --format github\n  renym check --fix")]
    Check(Check),

    /// Run `check` again after every change, and answer other commands as the daemon does
    #[command(after_help = "Example:\n  renym watch")]
    Watch(Watch),

    /// Keep the analysis warm in the background, for other commands to use
    #[command(subcommand, after_help = "Example:\n  renym daemon start")]
    Daemon(Daemon),

    /// Show or clear the work that is kept on disk between runs
    #[command(subcommand, after_help = "Example:\n  renym cache clear")]
    Cache(Cache),

    /// Serve renames, references and stale uses to an editor, over standard input and output
    #[command(after_help = "Example:\n  renym lsp")]
    Lsp(Lsp),

    /// Serve searches, renames and moves to a coding agent, by the Model Context Protocol
    #[command(after_help = "Example:\n  renym mcp")]
    Mcp(Mcp),

    /// Derive a saved plan again, and write it if it is the same
    #[command(after_help = "Example:
  renym rename shop.cart.add put --save-plan plan.json
  renym apply plan.json")]
    Apply(Apply),

    /// Restore what a run wrote, unless it has been edited since
    #[command(after_help = "Examples:\n  renym undo\n  renym undo 3")]
    Undo(Undo),

    /// List the runs that have a journal
    #[command(after_help = "Example:\n  renym runs --format json")]
    Runs(Listing),

    /// Follow a library's renames in the code that uses it
    ///
    /// A file migrates wholly or not at all. The exit status is 1 if any file is withheld.
    #[command(
        after_help = "Examples:\n  renym migrate stdlib\n  renym migrate shop-2.0.toml --apply"
    )]
    Migrate(Migrate),

    /// List the dependencies that have newer releases, and the pack for each step
    ///
    /// It asks the package index, through your pip or uv.
    #[command(after_help = "Example:\n  renym outdated --format json")]
    Outdated(Outdated),

    /// Migrate to a newer release of a dependency, and write that if the tests still pass
    ///
    /// It gets both releases through your pip or uv. The exit status is 1 if any file is withheld.
    #[command(after_help = "Examples:
  renym upgrade django --to '4.2.*'
  renym upgrade django --to '4.2.*' --trial 'pytest -q' --apply")]
    Upgrade(Upgrade),

    /// Check, make and print packs, which say what a library renamed
    #[command(subcommand, after_help = "Example:\n  renym pack validate shop-2.0.toml")]
    Pack(Pack),

    /// Print shell completions, the man page, the manifest's schema or a reference page
    #[command(subcommand, after_help = "Example:\n  renym generate completions zsh")]
    Generate(Generate),
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// The project's root. By default the enclosing git work tree, else the nearest folder with
    /// renym.toml or pyproject.toml, else the current folder
    #[arg(long, global = true, value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// The interpreter or environment whose packages count. By default VIRTUAL_ENV, conda, .venv or
    /// venv, then the one on PATH
    #[arg(long, global = true, value_name = "PATH")]
    pub python: Option<PathBuf>,
    /// Leave these files out altogether
    #[arg(long, global = true, value_name = "GLOB", value_parser = glob)]
    pub exclude: Vec<String>,
    /// Plan in this process, even if a daemon is running
    #[arg(long, global = true)]
    pub no_daemon: bool,
    /// Neither read nor write the cache on disk. RENYM_NO_CACHE=1 does the same
    #[arg(long, global = true)]
    pub no_cache: bool,
    /// How many threads to use. By default one for each core
    #[arg(short, long, global = true, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// When to use colour. `auto` honours NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: clap::ColorChoice,
    /// Print the time taken and the work done to standard error
    #[arg(long, global = true)]
    pub stats: bool,
    /// Print no progress or notes, and in the full format only what stops the run
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// In the full format, list every blocking site, warning and occurrence that stays
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

#[derive(Args)]
pub(crate) struct Find {
    /// A name, a part of one, or its letters in order. What stands before a dot selects the module or class
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub text: String,
    /// List only these kinds
    #[arg(long, value_delimiter = ',', value_parser = kind())]
    pub kind: Vec<SymbolKind>,
    /// List at most this many. By default 20, and with --verbose or in JSON all
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    #[command(flatten)]
    pub listing: Listing,
}

#[derive(Args)]
pub(crate) struct Refs {
    /// A name, a dotted path, FILE:LINE, FILE:LINE:COLUMN or FILE::Class::name
    pub target: String,
    /// Do not take a name's being unique as evidence
    #[arg(long)]
    pub strict: bool,
    /// What to print
    #[arg(long, default_value = "full")]
    pub format: Format,
}

#[derive(Args)]
pub(crate) struct Why {
    /// A name, a dotted path, FILE:LINE, FILE:LINE:COLUMN or FILE::Class::name
    pub target: String,
    /// FILE:LINE for every site on that line, or FILE:LINE:COLUMN for one
    pub site: String,
    /// Do not take a name's being unique as evidence
    #[arg(long)]
    pub strict: bool,
    /// What to print
    #[arg(long, default_value = "full")]
    pub format: ListFormat,
}

#[derive(Args)]
pub(crate) struct Run {
    /// By default renym.toml in the root, else the root's pyproject.toml
    pub manifest: Option<PathBuf>,
    #[command(flatten)]
    pub planning: Planning,
}

#[derive(Args)]
pub(crate) struct Checking {
    /// By default renym.toml in the root, else the root's pyproject.toml
    pub manifest: Option<PathBuf>,
    /// What to print
    #[arg(long, default_value = "full")]
    pub format: Format,
    #[command(flatten)]
    pub decisions: Decisions,
    #[command(flatten)]
    pub rules: Rules,
}

#[derive(Args)]
pub(crate) struct Check {
    /// Edit the code that still uses an old name
    #[arg(long)]
    pub fix: bool,
    #[command(flatten)]
    pub checking: Checking,
}

#[derive(Args)]
pub(crate) struct Watch {
    /// Look for changes every second instead of waiting for events
    #[arg(long)]
    pub poll: bool,
    #[command(flatten)]
    pub checking: Checking,
}

#[derive(Subcommand)]
pub(crate) enum Cache {
    /// Say where the cache is, how large it is, and how large it may grow
    #[command(after_help = "Example:\n  renym cache status --format json")]
    Status(Listing),
    /// Remove all that the cache holds, for every project
    #[command(after_help = "Example:\n  renym cache clear")]
    Clear,
}

#[derive(Subcommand)]
pub(crate) enum Daemon {
    /// Start this project's daemon, and return once it serves
    #[command(after_help = "Example:\n  renym daemon start --idle-timeout 600")]
    Start(Serve),
    /// Stop this project's daemon
    #[command(after_help = "Example:\n  renym daemon stop")]
    Stop,
    /// Say whether a daemon serves this project. The exit status is 1 if none does
    #[command(after_help = "Example:\n  renym daemon status --format json")]
    Status(Listing),
    /// Serve in the foreground, for a service manager
    #[command(after_help = "Example:\n  renym daemon serve")]
    Serve(Serve),
}

#[derive(Args)]
pub(crate) struct Serve {
    /// Exit after this long without a question
    #[arg(long, value_name = "SECONDS", default_value = "10800", value_parser = seconds)]
    pub idle_timeout: Duration,
    /// Leave a question to the command's own process if it would take the daemon past this much memory
    #[arg(long, value_name = "MB", default_value = "880")]
    pub max_memory: NonZeroUsize,
    /// Sweep the tree before each answer instead of waiting for events
    #[arg(long)]
    pub poll: bool,
}

#[derive(Args)]
pub(crate) struct Lsp {
    /// Sweep the tree before each answer instead of waiting for events
    #[arg(long)]
    pub poll: bool,
    /// Some clients add this to every server's command line
    #[arg(long, hide = true)]
    pub stdio: bool,
    #[command(flatten)]
    pub rules: Rules,
}

#[derive(Args)]
pub(crate) struct Mcp {
    /// Sweep the tree before each answer instead of waiting for events
    #[arg(long)]
    pub poll: bool,
    #[command(flatten)]
    pub rules: Rules,
}

#[derive(Args)]
pub(crate) struct Apply {
    /// A file from --save-plan, or a review packet's plan.json
    pub plan: PathBuf,
    /// Plan again on today's tree, and go on if the targets are still the same
    #[arg(long)]
    pub rebase: bool,
    /// What to print
    #[arg(long, default_value = "full")]
    pub format: Format,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(Args)]
pub(crate) struct Migrate {
    /// A pack's file, or a bundled pack: pypdf or stdlib
    #[arg(required = true, value_name = "PACK")]
    pub packs: Vec<String>,
    /// What to print
    #[arg(long, default_value = "full")]
    pub format: Format,
    #[command(flatten)]
    pub decisions: Decisions,
    /// Decide the blocking sites at the terminal, like sites together
    #[arg(short, long)]
    pub interactive: bool,
    #[command(flatten)]
    pub rules: Rules,
    /// Write the files that can migrate
    #[arg(long, help_heading = "Writing")]
    pub apply: bool,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(Subcommand)]
pub(crate) enum Pack {
    /// Check that packs are coherent. The exit status is 2 if one is not
    #[command(after_help = "Example:\n  renym pack validate shop-2.0.toml")]
    Validate {
        /// A pack's file, or a bundled pack
        #[arg(required = true, value_name = "PACK")]
        packs: Vec<String>,
    },
    /// Make a pack by comparing two releases of a library, without running them
    #[command(
        after_help = "Example:\n  renym pack synth shop-1.4/ shop-2.0-py3-none-any.whl -o shop-2.0.toml"
    )]
    Synth(Synth),
    /// Print a bundled pack
    #[command(after_help = "Example:\n  renym pack show stdlib")]
    Show {
        /// pypdf or stdlib
        name: String,
    },
}

#[derive(Args)]
pub(crate) struct Synth {
    /// The old release: a source folder, a wheel or a source distribution
    pub old: PathBuf,
    /// The new release: a source folder, a wheel or a source distribution
    pub new: PathBuf,
    /// Write the pack to this file instead of printing it
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The distribution's name. By default the one in the old release's metadata
    #[arg(long, value_name = "NAME")]
    pub distribution: Option<String>,
    /// The old release's version. By default the one in its metadata
    #[arg(long, value_name = "VERSION")]
    pub from: Option<String>,
    /// The new release's version. By default the one in its metadata
    #[arg(long, value_name = "VERSION")]
    pub to: Option<String>,
}

#[derive(Args)]
pub(crate) struct Undo {
    /// A number from `renym runs`. By default the newest applied run
    pub run: Option<u64>,
    /// Restore files that changed after the run too, and keep their later contents in the run's folder
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub listing: Listing,
}

#[derive(Args)]
pub(crate) struct Listing {
    /// What to print
    #[arg(long, default_value = "full")]
    pub format: ListFormat,
}

#[derive(Subcommand)]
pub(crate) enum Generate {
    /// Completions for a shell
    #[command(after_help = "Example:\n  renym generate completions bash")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// The man page
    #[command(after_help = "Example:\n  renym generate man > renym.1")]
    Man,
    /// The JSON schema of renym.toml
    #[command(after_help = "Example:\n  renym generate schema")]
    Schema,
    /// The JSON schema of a library model
    #[command(after_help = "Example:\n  renym generate library-schema")]
    LibrarySchema,
    /// The command reference, in Markdown
    #[command(hide = true)]
    Commands,
    /// The manifest reference, in Markdown
    #[command(hide = true)]
    Configuration,
    /// The reference of library models, in Markdown
    #[command(hide = true)]
    Vocabulary,
}
